"""A model's weights can be read, replaced and trained, and quantised ones stay as small as in their file."""

import copy
import gc
import json

import ml_dtypes
import numpy as np
import pytest
import torch
from onnx import TensorProto

import shaderray as sr

from onnx_files import assert_as_onnxruntime, one_node, parsed, saved
from support import assert_close, assert_same, counting, moderate
from tfjs_files import GraphFile, save_model, shape

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
X, KERNEL, BIAS = moderate((4, 6), "f4") / 9, moderate((6, 5), "f4", seed=1) / 9, moderate(5, "f4", seed=2) / 9


def as_onnx(folder):
    text = """g (float[N, 6] x) => (float[N, 5] y) <float one = {1}, float[2] scales = {1, 1}> {
        k = Identity(kernel)  p = MatMul(x, k)  s = Add(p, bias)  r = Resize(s, , scales)  m = Mul(r, one)  y = Tanh(m)
    }"""
    return saved(parsed(text, kernel=KERNEL, bias=BIAS, unused=KERNEL), folder)


def as_graph(folder, kernel=KERNEL):
    g = GraphFile()
    g("Placeholder", name="x", dtype="DT_FLOAT", shape=shape(-1, len(kernel)))
    g.weights |= {g("Const", name=name, dtype="DT_FLOAT"): x for name, x in (("kernel", kernel), ("bias", BIAS))}
    return g.save(folder, g("Tanh", g("BiasAdd", g("MatMul", "x", "kernel"), "bias")))["file"]


def as_layers(folder):
    dense = {"class_name": "Dense", "config": {"name": "d", "activation": "tanh", "batch_input_shape": [None, 6]}}
    topology = {"class_name": "Sequential", "config": {"layers": [dense]}}
    return save_model(folder, {"modelTopology": topology}, {"d/kernel": KERNEL, "d/bias": BIAS})


def result(model, x=X):
    (y,) = model(x).values()
    return y


each_format = pytest.mark.parametrize("write", [as_onnx, as_graph, as_layers])


@pytest.mark.sampled
@each_format
def test_fine_tuning_takes_pytorchs_steps(device, tmp_path, write):
    model = sr.models.load(write(tmp_path))
    assert [name.removeprefix("d/") for name in model.weights] == ["kernel", "bias"]

    @sr.jit
    def step(weights):
        gradients = sr.grad(lambda weights: (result(model.with_weights(weights)) ** 2).sum())(weights)
        return {name: x - 0.1 * gradients[name] for name, x in weights.items()}

    kernel, bias = (torch.tensor(x, requires_grad=True) for x in (KERNEL, BIAS))
    optimiser = torch.optim.SGD([kernel, bias], 0.1)
    for _ in range(3):
        model.weights = step(model.weights)
        optimiser.zero_grad()
        (torch.tanh(torch.tensor(X) @ kernel + bias) ** 2).sum().backward()
        optimiser.step()
        wanted = np.tanh(X @ kernel.detach().numpy() + bias.detach().numpy())
        np.testing.assert_allclose(np.asarray(result(model)), wanted, atol=1e-5)


@on_cpu
@each_format
def test_each_way_of_changing_a_weight_reaches_a_replayed_call(device, tmp_path, write):
    model = sr.models.load(write(tmp_path))
    (kernel, bias), twin = model.weights, copy.deepcopy(model)
    assert_same(model.weights[kernel], KERNEL)
    result(model)
    model.weights[bias] *= 2
    assert_close(result(model), np.tanh(X @ KERNEL + 2 * BIAS))
    model.weights[kernel] = -KERNEL.astype("f8")
    assert_close(result(model), np.tanh(X @ -KERNEL + 2 * BIAS))
    with counting() as moved:
        model.weights = {kernel: KERNEL / 2}
        assert_close(result(model), np.tanh(X @ KERNEL / 2 + 2 * BIAS))
    assert moved.plans == 0
    assert_close(result(twin), np.tanh(X @ KERNEL + BIAS))


@on_cpu
def test_a_bad_weight_is_named(device, tmp_path):
    model = sr.models.load(as_onnx(tmp_path))
    with pytest.raises(ValueError, match=r"no weight 'kernal'; the nearest are \['kernel'"):
        model.weights = {"bias": 0 * BIAS, "kernal": KERNEL}
    with pytest.raises(ValueError, match=r"weight bias: float32\[5\] cannot take an array of shape \(6, 5\)"):
        model.with_weights({"bias": KERNEL})
    assert_close(result(model), np.tanh(X @ KERNEL + BIAS))
    model.weights["bias"] = 1j * BIAS
    with pytest.raises(TypeError, match=r"weight bias.*cannot take complex64"):
        model(X)
    del model.weights["bias"]
    with pytest.raises(ValueError, match="weight 'bias' has been removed"):
        model(X)


ROWS, COLUMNS = 512, 768
rng = np.random.default_rng(0)
CODES, SCALES = rng.integers(0, 16, (ROWS, COLUMNS)), rng.uniform(0.5, 1, (ROWS // 32, COLUMNS)).astype("f4")
ZEROS = rng.integers(0, 16, SCALES.shape)
BLOCKED = (CODES - ZEROS.repeat(32, 0)) * SCALES.repeat(32, 0)


def product(folder, body, **weights):
    text = f"g (float[N, {ROWS}] x) => (float[N, {COLUMNS}] y) {{ {body}  y = MatMul(x, w) }}"
    return saved(parsed(text, 21, **weights), folder)


def in_blocks(folder):
    def paired(x):
        return (x.T[:, ::2] | x.T[:, 1::2] << 4).astype("u1")

    inputs = paired(CODES).reshape(COLUMNS, -1, 16), SCALES.T, paired(ZEROS)
    options = {"K": ROWS, "N": COLUMNS, "block_size": 32, "domain": "com.microsoft"}
    model = one_node("MatMulNBits", np.zeros((1, ROWS), "f4"), *inputs, **options)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "N"
    return saved(model, folder), BLOCKED


def as_4_bits(dtype, shift):
    weights = {"q": (CODES - shift).astype(dtype), "s": SCALES, "z": (ZEROS - shift).astype(dtype)}
    body = "w = DequantizeLinear<axis = 0, block_size = 32>(q, s, z)"
    return lambda folder: (product(folder, body, **weights), BLOCKED)


def as_8_bits(folder):
    weights = {"q": CODES.T.astype("i1"), "s": SCALES[0], "z": ZEROS[0].astype("i1")}
    body = "t = DequantizeLinear<axis = 0>(q, s, z)  w = Transpose(t)"
    return product(folder, body, **weights), (CODES - ZEROS[0]) * SCALES[0]


def as_floats(dtype):
    return lambda folder: (product(folder, "w = Cast<to = 1>(h)", h=BLOCKED.astype(dtype)), BLOCKED.astype(dtype))


def quantised_graph(dtype, **levels):
    def write(folder):
        g = GraphFile()
        g("Placeholder", name="x", dtype="DT_FLOAT", shape=shape(-1, ROWS))
        file = g.save(folder, g("MatMul", "x", g.const(np.zeros(CODES.shape, "f4"))))["file"]
        described = json.loads(file.read_text())
        described["weightsManifest"][0]["weights"][0]["quantization"] = {"dtype": dtype, **levels}
        file.write_text(json.dumps(described))
        (folder / "weights.bin").write_bytes(CODES.astype(dtype).tobytes())
        return file, CODES * levels.get("scale", 1) + levels.get("min", 0)

    return write


PACKED = {
    "MatMulNBits": in_blocks,
    "int4": as_4_bits(ml_dtypes.int4, 8),
    "uint4": as_4_bits(ml_dtypes.uint4, 0),
    "int8": as_8_bits,
    "float16": as_floats(np.float16),
    "bfloat16": as_floats(ml_dtypes.bfloat16),
    "TF.js uint8": quantised_graph("uint8", scale=0.37, min=-2.5),
    "TF.js uint16": quantised_graph("uint16", scale=0.37, min=-2.5),
    "TF.js float16": quantised_graph("float16"),
}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.sampled
@pytest.mark.parametrize("rows", [1, 8])
@pytest.mark.parametrize("name", PACKED)
def test_a_product_unpacks_weights_as_it_loads_them(device, tmp_path, name, rows):
    (path, dense), x = PACKED[name](tmp_path), moderate((rows, ROWS), "f4")
    gc.collect()
    with counting() as loading:
        model = sr.models.load(path)
    with counting() as running:
        found, wanted = np.asarray(result(model, x)), x.astype("f8") @ dense.astype("f8")
    np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())
    assert loading.bytes_in_use + running.bytes_in_use <= 1.3 * size_of(tmp_path)  # the pool rounds sizes up
    assert running.peak_bytes < 2 * CODES.size or device.kind == "cpu"  # half a float32 copy; cpu fuses nothing


@on_cpu
@pytest.mark.parametrize("name", PACKED)
def test_an_export_keeps_the_size_of_the_weights(device, tmp_path, tmp_path_factory, name):
    model, out = sr.models.load(PACKED[name](tmp_path)[0]), tmp_path_factory.mktemp("exported")
    sr.export(lambda x: result(model, x), sr.zeros((1, ROWS), sr.float32), path=out, backend="webgpu")
    assert (out / "weights.bin").stat().st_size <= 1.01 * size_of(tmp_path)


@on_cpu
@pytest.mark.parametrize("name", ["bfloat16", "TF.js uint8"])
def test_a_packed_weight_is_read_as_floats_and_replaced_whole(device, tmp_path, name):
    path, dense = PACKED[name](tmp_path)
    model, x = sr.models.load(path), np.eye(1, ROWS, dtype="f4")
    ((key, weight),) = model.weights.items()
    assert_same(weight, dense.astype("f4"))
    with pytest.raises(ValueError, match="read-only"):
        weight += 1
    model.weights[key] = weight + 1
    assert_same(result(model, x), dense[:1].astype("f4") + 1)


@on_cpu
@pytest.mark.parametrize("count", [0, 1, 7, 2049])
def test_4_bit_tensors_of_any_length_and_either_field(device, tmp_path, count):
    values = rng.integers(-8, 8, count).astype(ml_dtypes.int4)
    text = "g (float[1] x) => (float[?] y) { y = DequantizeLinear(q, x) }"
    model = parsed(text, 21, q=values)
    assert_as_onnxruntime(saved(model, tmp_path), np.float32([0.5]))
    model.graph.initializer[0].int32_data.extend(model.graph.initializer[0].raw_data)
    model.graph.initializer[0].ClearField("raw_data")
    assert_as_onnxruntime(saved(model, tmp_path), np.float32([0.5]))


@on_cpu
@pytest.mark.parametrize("count", [6, 6000])
@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.BFLOAT16])
def test_a_packed_tensor_that_is_too_short_is_refused(device, tmp_path, kind, count):
    model = parsed("g (float[1] x) => (float[?] y) { w = Cast<to = 1>(q)  y = Add(x, w) }", 21)
    model.graph.initializer.add(name="q", data_type=kind, dims=[count], raw_data=bytes(count // 2 - 1))
    with pytest.raises(ValueError, match=rf"model.onnx: the tensor 'q': \w+ of shape \({count},\) needs .* bytes"):
        sr.models.load(saved(model, tmp_path))


@on_cpu
@pytest.mark.parametrize("name", ["MatMulNBits", "int4", "bfloat16", "TF.js uint8"])
def test_a_truncated_file_is_refused(device, tmp_path, name):
    path, _ = PACKED[name](tmp_path)
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    content = largest.read_bytes()
    for length in (len(content) - 1, len(content) // 2, 100):
        largest.write_bytes(content[:length])
        with pytest.raises(ValueError, match=rf"{path.name}: .*(past the end|ends within|too short)"):
            sr.models.load(path)
