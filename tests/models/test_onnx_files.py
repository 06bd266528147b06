"""Where weights lie, and what a bad file raises."""

import random
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import shaderray as sr

from onnx_files import parsed, saved
from support import assert_same, moderate
from systems import needs_links

WEIGHTS, X = moderate(600, "f4"), np.ones(600, "f4")


@pytest.fixture(autouse=True)
def on_cpu():
    with sr.default_device("cpu"):
        yield


def adder():
    return parsed("g (float[600] x) => (float[600] y) { y = Add(x, w) }", w=WEIGHTS)


def external(folder, shape=(600,), **entries):
    model = adder()
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=shape, data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    model.graph.initializer[0].CopyFrom(tensor)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def assert_adds(path):
    assert_same(sr.models.load(path)(X)["y"], X + WEIGHTS)


def assert_refused(path, cause, error=ValueError):
    with pytest.raises(error, match=cause) as raised:
        sr.models.load(path)
    assert str(raised.value).startswith(f"{path}: ")


def test_weights_in_any_field(tmp_path):
    model = adder()
    assert_adds(saved(model, tmp_path))
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, [600], WEIGHTS.tolist()))
    assert_adds(saved(model, tmp_path))
    model.graph.node.append(helper.make_node("Constant", [], ["w"], value=model.graph.initializer.pop()))
    assert_adds(saved(model, tmp_path))


def test_external_data(tmp_path):
    assert_adds(saved(adder(), tmp_path, save_as_external_data=True, location="all.bin"))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "w 1").write_bytes(b"abc" + WEIGHTS.tobytes() + b"more")
    for location in ("data/w 1", "data\\w 1", "./data/../data/w 1"):
        assert_adds(external(tmp_path, location=location, offset=3))


@needs_links
def test_the_links_of_a_download_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    for folder in (blobs, snapshot):
        folder.mkdir()
    (blobs / "1234").write_bytes(WEIGHTS.tobytes())
    (snapshot / "w.bin").symlink_to(blobs / "1234")
    (snapshot / "model.onnx").symlink_to(external(blobs, location="w.bin"))
    assert_adds(snapshot)


@needs_links
def test_a_path_may_not_leave_the_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    (folder / "link").symlink_to(tmp_path / "w.bin")
    for location in ("../w.bin", "..\\w.bin", tmp_path / "w.bin", "C:w.bin", "link"):
        assert_refused(external(folder, location=location), "outside the model's folder")


def test_missing_and_short_weights(tmp_path):
    assert_refused(external(tmp_path, location="w.bin"), "'w.bin' is missing", FileNotFoundError)
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes()[:-1])
    assert_refused(external(tmp_path, location="w.bin"), "2,400 bytes .* 'w.bin', which has 2,399")
    assert_refused(external(tmp_path, (10**7, 10**7), location="w.bin"), "400,000,000,000,000 bytes are declared")
    assert_refused(external(tmp_path, (2,), location="w.bin", offset=-8), "offset -8")
    assert_refused(external(tmp_path, (-1,), location="w.bin"), "not a shape")
    assert_refused(external(tmp_path, location="w.bin", length=8), "needs 2,400 bytes, but it has 8")
    assert_refused(external(tmp_path, (2,)), "no location")


@pytest.mark.parametrize("size", [0, 8, 2400])
def test_a_declared_size_beyond_the_data(tmp_path, size):
    model = adder()
    model.graph.initializer[0].dims[:], model.graph.initializer[0].raw_data = [10**7, 10**7], bytes(size)
    assert_refused(saved(model, tmp_path), "the tensor 'w'.*10000000")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no graph"),
        (b"<!DOCTYPE html><html>Not found</html>", "malformed protobuf"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (bytes(100), "malformed protobuf"),
        (b"\x3a\xff\xff\xff\xff\xff\xff\x7f", "declares 562,949,953,421,311 bytes"),
        (adder().SerializeToString()[:-900], "malformed protobuf"),
    ],
    ids=["empty", "page", "pointer", "zeros", "long", "cut"],
)
def test_what_is_no_model(tmp_path, content, cause):
    (tmp_path / "a.onnx").write_bytes(content)
    assert_refused(tmp_path / "a.onnx", cause)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Add(x, b)  b = Neg(a)  y = Abs(b)", "cycle through"),
        ("y = Add(x, z)", "needs 'z', which nothing makes"),
        ("y = Neg(x)  y = Abs(x)", "'y' is made by both"),
        ("y = Add(x)", "Add 'y': it cannot take 1 inputs"),
        ('y = Add(x, "")', "its input B is missing"),
        ("y = Concat(x, x)", "attribute axis must be given as int"),
        ('y = Softmax<axis = "1">(x)', "attribute axis must be given as int"),
        ('y = own.f(x) } <domain: "own", opset_import: ["own": 1]> f (a) => (b) { b = own.f(a)', "calls itself"),
    ],
)
def test_a_malformed_graph(tmp_path, body, cause):
    assert_refused(saved(parsed(f"g (float[2] x) => (float[2] y) {{ {body} }}"), tmp_path), cause)


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    text = """g (float[2] x, bool c) => (string[2] y) {
        a = ImageDecoder(x)  b = ImageDecoder(a)  d = own.Secret(b)  e = Cast<to = 16>(d)
        f = Pad<mode = "mirror">(e, w)  h = Relu<leak = 1>(f)  k = Cast<to = 0>(x)
        y = If(c) <then_branch = t () => (string[2] p) { p = StringConcat(h, h) },
                   else_branch = e () => (string[2] q) { q = Identity(h) }>
    }"""
    listed = (
        r"unsupported operators: Cast \(type bfloat16\), Cast \(type undefined\), ImageDecoder, "
        r"Pad \(mode='mirror'\), Relu \(attribute leak\), StringConcat, own.Secret, tensors of type string$"
    )
    assert_refused(saved(parsed(text), tmp_path), listed, NotImplementedError)


@pytest.mark.parametrize("opset", [6, onnx.defs.onnx_opset_version() + 1])
def test_an_opset_out_of_range(tmp_path, opset):
    model = parsed("g (float[2] x) => (float[2] y) { y = Add(x, x) }", opset)
    assert_refused(saved(model, tmp_path), f"opset {opset}", NotImplementedError)


def test_a_damaged_file_raises_only_our_errors(tmp_path, full):
    text = """g (float[1, 2, 4, 4] x) => (float[1, 2, 4, 4] y) <int64[4] shape = {1, 2, 4, -1}> {
        a = Conv<pads = [1, 1, 1, 1]>(x, w)  b = Reshape(a, shape)  c = Attention<is_causal = 1>(b, b, b)
        y = Cast<to = 1>(c)
    }"""
    content, rng = parsed(text, 23, w=np.ones((2, 2, 3, 3), "f4")).SerializeToString(), random.Random(0)
    path = tmp_path / "a.onnx"
    for _ in range(4000 if full else 400):
        damaged = bytearray(content)
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            sr.models.load(path)(np.ones((1, 2, 4, 4)))
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            assert str(error).startswith(f"{path}: ")


def test_names_do_not_reach_shaders(shader_device, tmp_path):
    model, name = adder(), "*/ marker \x1b[2J"
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = name
    loaded = sr.models.load(saved(model, tmp_path), device=shader_device)
    with sr.profile() as profile:
        assert_same(loaded(X)[name], X + WEIGHTS)
    assert profile.kernels
    assert not any("marker" in kernel.source for kernel in profile.kernels)
    assert "\x1b" not in repr(loaded)


def test_weights_are_read_one_at_a_time(tmp_path):
    weights = {f"w{n}": np.full(1 << 18, n, "f4") for n in range(8)}
    path = saved(parsed(f"g (float x) => (float[N] y) {{ y = Sum(x, {', '.join(weights)}) }}", **weights), tmp_path)
    sr.models.load(path)  # for its imports
    tracemalloc.start()
    model = sr.models.load(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * path.stat().st_size  # of which 1 is the cpu device's own memory
    assert model(1)["y"][-1] == 29
