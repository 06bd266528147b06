"""A loaded model as a function: its arguments, replay and transforms, and the commands."""

import copy
import gc
import pickle
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest

import shaderray as sr
from shaderray._cli.main import main

from onnx_files import assert_as_onnxruntime, parsed, saved
from support import assert_close, assert_same, counting, moderate

ROOT = Path(__file__).parents[2]
W, X, IDS = moderate((6, 5), "f4") / 9, moderate((4, 2, 3), "f4", seed=1), np.array([4, 0], "i4")
TEXT = """g (float[batch, 2, 3] x, int32[?] ids) => (float[batch, 5] y, float[?, ?] chosen)
    <int64[1] zero = {0}, int64[1] rest = {-1}> {
    shape = Shape(x)  rows = Gather(shape, zero)  wanted = Concat<axis = 0>(rows, rest)
    flat = Reshape(x, wanted)  product = MatMul(flat, w)  y = Tanh(product)  chosen = Gather<axis = 1>(y, ids)
}"""


def expected(x):
    return np.tanh(x.reshape(len(x), 6) @ W)


@pytest.fixture
def path(tmp_path):
    return saved(parsed(TEXT, w=W), tmp_path)


@pytest.fixture
def model(path):
    return sr.models.load(path, device="cpu")


def test_inputs_and_outputs_are_described(model):
    assert [(port.name, port.shape, port.dtype) for port in model.inputs] == [
        ("x", ("batch", 2, 3), np.float32),
        ("ids", (None,), np.int32),
    ]
    assert [port.name for port in model.outputs] == ["y", "chosen"]


def test_a_call_by_position_or_by_name(model):
    for outputs in (model(X, IDS), model(ids=[4, 0], x=X.astype("f8")), model(X, ids=IDS), model({"x": X}, ids=IDS)):
        assert list(outputs) == ["y", "chosen"]
        assert_close(outputs["chosen"], expected(X)[:, IDS])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda model: model(X), TypeError, "'ids' is missing"),
        (lambda model: model(X, IDS, IDS), TypeError, "3 are given by position"),
        (lambda model: model(X, IDS, x=X, z=X), TypeError, "'x' is given twice, 'z' is unknown"),
        (lambda model: model(X[0], IDS), ValueError, r"float32\[batch, 2, 3\] cannot take .* shape \(2, 3\)"),
        (lambda model: model(X, [0.5]), TypeError, "cannot take float64"),
        (lambda model: model(X, [1 << 32]), ValueError, "cannot hold values"),
        (lambda model: model(sr.asarray(X, device="webgpu"), IDS), ValueError, "move it with to_device"),
        (lambda model: model(X, [5])["chosen"].tolist(), IndexError, "index 5"),
    ],
)
def test_a_wrong_call(model, call, error, cause):
    with pytest.raises(error, match=cause):
        call(model)


@pytest.mark.sampled
def test_shapes_fold_on_the_host_and_a_second_call_is_replayed(shader_device, path):
    model, ids = sr.models.load(path), sr.asarray(IDS)
    for x in (X, X[:3]):
        given = sr.asarray(x)
        with counting() as first:
            model(given, ids)
        with counting() as second:
            y = model(given, ids)["y"]
        assert (first.bytes_downloaded, second.bytes_downloaded, second.bytes_uploaded, second.plans) == (0, 0, 0, 0)
        assert 0 < second.launches <= 3
        assert_close(y, expected(x))


def test_a_shape_that_depends_on_data(device, tmp_path):
    model = sr.models.load(
        saved(parsed("g (float[6] x, int64[2] s) => (float[?, ?] y) { y = Reshape(x, s) }"), tmp_path)
    )
    for shape in ((2, 3), (6, 1)):
        assert_same(model(W[:, 0], shape)["y"], W[:, 0].reshape(shape))
    with pytest.raises(ValueError, match=r"model\.onnx: Reshape 'y'"):
        model(W[:, 0], (4, 4))
    with pytest.raises(TypeError, match="needs the values of a traced array"):
        sr.jit(model)(W[:, 0], np.array([2, 3]))


def test_transforms(path):
    with sr.default_device("cpu"):
        model = sr.models.load(path)
        gradient = sr.grad(lambda x: model(x, IDS)["y"].sum())
        for function in (gradient, sr.jit(gradient)):
            assert_close(function(sr.asarray(X)), ((1 - expected(X) ** 2) @ W.T).reshape(X.shape))
        assert_close(sr.vmap(lambda x: model(x[None], IDS)["y"][0])(sr.asarray(X)), expected(X))


def test_outputs_share_no_memory_and_weights_go_with_the_model(tmp_path):
    path = saved(parsed("g (float[2] x) => (float[2] x, float[6, 5] w) {}", w=W), tmp_path)
    gc.collect()
    with sr.default_device("cpu"):
        x, before = sr.ones(2, "f4"), sr.stats().bytes_in_use
        model = sr.models.load(path)
        for output in model(x).values():
            output += 1
        assert_same(model(x)["w"], W)
        assert x.tolist() == [1, 1]
        del model, output, x
        gc.collect()
        assert sr.stats().bytes_in_use == before


def test_a_long_graph_in_any_order(tmp_path):
    body = " ".join(f"t{n + 1} = Neg(t{n})" for n in reversed(range(3001)))
    path = saved(parsed(f"g (float[1] t0) => (float[1] t3001) {{ {body} }}"), tmp_path)
    assert sr.models.load(path, device="cpu")([2])["t3001"].tolist() == [-2]


def test_finding_the_file(path, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert sr.models.load(tmp_path, device="cpu").inputs[0].name == "x"
    (tmp_path / "other.ONNX").write_bytes(path.read_bytes())
    with pytest.raises(ValueError, match=r"several models; name one of model\.onnx, other\.ONNX"):
        sr.models.load(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"none\.onnx"):
        sr.models.load(tmp_path / "none.onnx")
    with pytest.raises(ValueError, match=r"a model is a TensorFlow\.js"):
        sr.models.load(__file__)


def test_the_run_command(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X.astype(">f8"))
    np.save("i.npy", IDS)
    for inputs in (["x.npy", "i.npy"], ["ids=i.npy", "x=x.npy"]):
        assert main(["run", str(path), *inputs, "--device", "cpu", "--save", "out.npz"]) == 0
        with np.load("out.npz") as outputs:
            np.testing.assert_allclose(outputs["y"], expected(X), atol=1e-6)
    assert "chosen: float32[4, 2]" in capsys.readouterr().out
    assert main(["run", ".", "--device", "cpu", "--shape", "ids=7"]) == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("x: float32[batch, 2, 3]", "chosen: float32[1, 7]", " ms"))
    for arguments, cause in {
        ("x.npy",): "'ids' is missing",
        ("x.npy", "model.onnx"): "model.onnx: it is not a .npy file",
        ("x.npy", "none.npy"): "none.npy",
        ("--shape", "z=1"): "--shape takes",
        ("--save", "x.npy"): "--save takes a .npz file",
    }.items():
        assert main(["run", ".", *arguments, "--device", "cpu"]) == 2
        assert cause in capsys.readouterr().err


def test_a_vision_model_of_the_zoo(tmp_path):
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_shufflenet.onnx")
    shapes, rng = {x.name: onnx.numpy_helper.to_array(x) for x in model.graph.initializer}, np.random.default_rng(0)
    for node in model.graph.node:
        if node.op_type == "ConstantOfShape":  # the file has these in place of its weights
            shape = shapes[node.input[0]]
            data = rng.normal(0, shape[1:].prod() ** -0.5, shape) if len(shape) > 1 else rng.uniform(0.5, 1.5, shape)
            weights = onnx.numpy_helper.from_array(data.astype("f4"))
            node.CopyFrom(onnx.helper.make_node("Constant", [], node.output, value=weights))
    with sr.default_device("cpu"):
        assert_as_onnxruntime(saved(model, tmp_path), moderate((1, 3, 224, 224), "f4"), tolerance=1e-4)


def test_a_transformer_layer_is_a_handful_of_launches(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    encoder = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "encoder.py")))
    with sr.default_device("cpu"):
        path = saved(encoder.onnx_model(encoder.random_weights(1, 9), 1), tmp_path)
        inputs = np.array([[1, 8, 3], [2, 0, 0]]), np.array([[1, 1, 1], [1, 0, 0]])
        assert_as_onnxruntime(path, *inputs)
    model = sr.models.load(path, device="webgpu")
    # Under grad nothing is replayed, so the plan can be seen without running it.
    states, _ = sr.vjp(lambda _: model(*[np.ones((32, 128), int)] * 2)["states"], 0.0)
    assert len(sr.explain(states).kernels) <= 16


def test_minilm_matches_onnxruntime_and_finds_a_sentence(monkeypatch, capsys):
    search = SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "search.py")))
    session = onnxruntime.InferenceSession(search.hf_hub_download(search.REPOSITORY, "onnx/model.onnx"))
    with sr.default_device("webgpu"):
        tokenizer, model = search.read_model()
        inputs = search.tokens(tokenizer, ["A cat sleeps.", "Rain!"])
        assert np.abs(np.asarray(model(inputs)["last_hidden_state"]) - session.run(None, inputs)[0]).max() < 1e-4
    monkeypatch.setattr(sys, "argv", ["search.py", "Will I need an umbrella?"])
    with sr.default_device("cpu"):
        search.main()
    assert "Heavy rain" in capsys.readouterr().out.splitlines()[1]


def test_a_port_is_no_tuple(model):
    assert [name for name in dir(model.inputs[0]) if not name.startswith("_")] == ["dtype", "name", "shape"]


def test_an_input_loses_neither_its_mask_nor_its_high_bits(model):
    with pytest.raises(TypeError, match="would lose the mask"):
        model(np.ma.masked_less(X, 0), IDS)
    x, wide = sr.asarray(X, device="cpu"), sr.asarray([4, 0], device="cpu")
    for call in (model, sr.jit(model)):
        assert_close(call(x, wide)["chosen"], expected(X)[:, IDS])
        assert_close(call(x, wide.astype("u8"))["chosen"], expected(X)[:, IDS])
        with pytest.raises(ValueError, match=r"ids: int32\[\?\] cannot hold"):
            call(x, wide + 2**32)["chosen"].tolist()


def test_a_copy_of_a_model_gives_the_same(model):
    assert_close(copy.deepcopy(model)(X, IDS)["y"], expected(X))
    with pytest.raises(TypeError, match="pass its path"):
        pickle.dumps(model)


def test_export_names_the_operator_that_needs_a_value(tmp_path, capsys):
    file = saved(parsed("g (float[3] x) => (int64[1, ?] y) { y = NonZero(x) }"), tmp_path)
    assert main(["export", str(file), str(tmp_path / "out")]) == 2
    assert "NonZero 'y'" in capsys.readouterr().err


def test_files_may_follow_options_and_hold_an_equals_sign_but_not_come_twice(path, tmp_path, capsys):
    x, ids, out = tmp_path / "rate=0.1.npy", tmp_path / "ids.npy", tmp_path / "out.npz"
    np.save(x, X)
    np.save(ids, IDS)
    command = ["run", str(path), "--device", "cpu", f"x={x}", "--save", str(out), f"ids={ids}"]
    assert main(command) == 0
    with np.load(out) as found:
        np.testing.assert_allclose(found["y"], expected(X), atol=1e-5)
    assert main([*command, f"ids={ids}"]) == 2
    assert main([*command[:4], "--shape", "ids=1", "--shape", "ids=2"]) == 2
    assert capsys.readouterr().err.count("given twice for 'ids'") == 2
