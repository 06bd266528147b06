"""Shards, quantisation and signatures; files as editors save them; and files that are broken."""

import json
import tracemalloc

import numpy as np
import pytest

import shaderray as sr

from systems import needs_links
from tensorflowjs import assert_agree, run_in_node
from tfjs_files import GraphFile, shape

rng = np.random.default_rng(0)
X, KERNEL = rng.standard_normal((2, 5)).astype("f4"), rng.standard_normal((5, 4)).astype("f4")


def load(folder):
    return sr.models.load(folder, device="cpu")


def edited(folder, change):
    """Save a model of one product, with `change(saved)` made to it."""
    g = GraphFile()
    g("Placeholder", name="x", dtype="DT_FLOAT", shape=shape(-1, 5))
    file = g.save(folder, g("MatMul", "x", g.const(KERNEL), name="product"))["file"]
    saved = json.loads(file.read_text())
    change(saved)
    file.write_text(json.dumps(saved, indent=1))
    return file


def group(saved):
    return saved["weightsManifest"][0]


def nodes(saved):
    return saved["modelTopology"]["node"]


def test_quantised_weights_across_shards_and_groups(tmp_path):
    levels = {"scale": 0.37, "min": -40.5}
    stored = [
        ("bool", None, rng.random(3) < 0.5),  # which leaves all behind it unaligned
        ("float32", {"dtype": "uint8", **levels}, rng.integers(0, 256, (5, 7), "u1")),
        ("float32", {"dtype": "uint16", **levels}, rng.integers(0, 65536, 21, "u2")),
        ("float32", {"dtype": "float16"}, np.array([0.1, -65504, 6e-8, np.inf], "f2")),
        ("float32", None, np.zeros((0, 2), "f4")),
        ("int32", {"dtype": "uint8", "scale": 0.5, "min": -3}, np.arange(12, dtype="u1")),
        ("int32", None, np.array(2**31 - 1, "i4")),
    ]
    g = GraphFile()
    job = g.save(tmp_path, *(g.const(0) for _ in stored))
    saved = json.loads(job["file"].read_text())
    declared = [
        {"name": name, "shape": x.shape, "dtype": dtype, **({"quantization": how} if how else {})}
        for name, (dtype, how, x) in zip(g.weights, stored)
    ]
    text = {"name": "text", "shape": [2], "dtype": "string"}, b"\x02\0\0\0hi\0\0\0\0"
    pairs = [text, *zip(declared, (x.tobytes() for *_, x in stored))]
    saved["weightsManifest"] = []
    (tmp_path / "parts").mkdir()
    for number, members in enumerate((pairs[:5], pairs[5:])):
        data = b"".join(data for _, data in members)
        shards = {f"parts/group {number}-{start}": data[start : start + 13] for start in range(0, len(data), 13)}
        for name, part in shards.items():
            (tmp_path / name).write_bytes(part)
        saved["weightsManifest"].append({"paths": list(shards), "weights": [entry for entry, _ in members]})
    job["file"].write_text(json.dumps(saved))
    assert_agree(load(tmp_path)(), run_in_node([job])[0], tolerance=0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_byte_order_marks_and_line_ends_change_nothing(tmp_path, encoding, newline):
    file = edited(tmp_path, lambda saved: saved["signature"].update(outputs={"größe": {"name": "product"}}))
    file.write_text(json.dumps(json.loads(file.read_text()), indent=1, ensure_ascii=False), encoding, newline=newline)
    assert_agree({"y": load(file)(X)["größe"]}, [X @ KERNEL])


def test_ports_come_from_the_signature(tmp_path):
    signature = {
        "inputs": {"rows:0": {"name": "x:0"}},
        "outputs": {"scores": {"name": "product:0", "dtype": "DT_FLOAT", "tensorShape": shape(-1, 4)["shape"]}},
    }
    model = load(
        edited(tmp_path, lambda saved: saved.update(signature=None, userDefinedMetadata={"signature": signature}))
    )
    assert [*map(str, model.inputs + model.outputs)] == ["rows: float32[?, 5]", "scores: float32[?, 4]"]
    assert_agree(model(rows=X), [X @ KERNEL])


def test_without_a_signature_the_ports_are_the_ends_of_the_graph(tmp_path):
    model = load(edited(tmp_path, lambda saved: saved.pop("signature")))
    assert [port.name for port in model.inputs + model.outputs] == ["x", "output0"]


def test_a_signature_may_feed_a_node_within_the_graph(tmp_path):
    model = load(edited(tmp_path, lambda saved: saved["signature"].update(inputs={"y": {"name": "product"}})))
    assert_agree(model(y=X), [X])


def test_all_unsupported_operators_are_listed_at_once(tmp_path):
    g = GraphFile()
    g("Unused", X)
    branch = g.function(["DT_FLOAT"], lambda f, x: [f("Svd", x)])
    text = g("StringSplit", g("Placeholder", dtype="DT_STRING"))
    fused = g("_FusedMatMul", X, KERNEL, fused_ops=["Swirl"])
    g.save(tmp_path, text, g("If", True, g("Qr", g("Qr", fused)), then_branch=branch, else_branch=branch))
    listed = "Placeholder of DT_STRING, Qr, StringSplit, Svd, _FusedMatMul with Swirl"
    with pytest.raises(NotImplementedError, match=rf"model\.json: unsupported operators: {listed}$"):
        load(tmp_path)


def weight(**changes):
    return lambda saved: group(saved)["weights"][0].update(changes)


def paths(*names):
    return lambda saved: group(saved).update(paths=names)


def product(**changes):
    return lambda saved: nodes(saved)[2].update(changes)


def recursion(saved):
    call = {"name": "call", "op": "PartitionedCall", "input": ["x"], "attr": {"f": {"func": {"name": "f"}}}}
    signature = {"name": "f", "inputArg": [{"name": "x"}], "outputArg": [{"name": "y"}]}
    saved["modelTopology"]["library"]["function"] = [{"signature": signature, "nodeDef": [call], "ret": {"y": "call"}}]
    nodes(saved)[2].update(call, name="product")


def frame_without_a_condition(saved):
    wiring = {"Enter": ["x"], "Merge": ["Enter", "NextIteration"], "NextIteration": ["Merge"]}
    nodes(saved).extend({"name": op, "op": op, "input": inputs} for op, inputs in wiring.items())
    nodes(saved)[2].update(op="Exit", input=["Merge"])


BROKEN = [
    (weight(shape=[2**40, 2**40]), r"too short: [\d,]{30,} bytes are declared.*'weights.bin' has 80"),
    (weight(shape=[2**60], dtype="string"), "too short"),
    (weight(shape=[5, 3]), "too long: 60 bytes are declared.*'weights.bin' has 80"),
    (weight(shape=[-5, -4]), r"the weight 'Const_1': \[-5, -4\] is not a shape"),
    (weight(dtype="O"), "the format has no dtype 'O'"),
    (weight(quantization={"dtype": "int4"}), "no dtype 'float32' quantised to 'int4'"),
    (weight(shape=[80], quantization={"dtype": "uint8"}), "the weight 'Const_1': 'scale' is missing"),
    (weight(name="other"), "the weightsManifest lacks the weight 'Const_1'"),
    (lambda saved: group(saved)["weights"].append(group(saved)["weights"][0]), "declared twice"),
    (paths("weights.bin", "./weights.bin"), "names one file twice"),
    (paths("../outside.bin"), "'../outside.bin' is outside the model's folder"),
    (paths("link.bin"), "'link.bin' is outside the model's folder"),
    (product(input=["output0", "Const_1"]), "a cycle through"),
    (product(input=["nothing", "Const_1"]), "MatMul 'product' needs 'nothing:0', which nothing makes"),
    (product(input=["x:99999999999", "Const_1"]), "no operator has the output"),
    (product(input="x"), "a list of names for its input, unlike .*'product'"),
    (product(op="Neg"), "Neg 'product': with 2 inputs"),
    (product(op="Conv2D"), "Conv2D 'product': .*'strides'"),
    (product(name="x"), "two nodes are called 'x'"),
    (product(op="PartitionedCall", attr={"f": {"func": {"name": "g"}}}), "the function 'g': the library lacks it"),
    (recursion, "cycle: the function 'f' calls itself"),
    (frame_without_a_condition, "cycle in the frame"),
    (lambda saved: saved["signature"].update(outputs={"y": {"name": "y"}}), "signature: 'y' is no node"),
    (lambda saved: saved.pop("modelTopology"), "not a TensorFlow.js model"),
]


@pytest.mark.parametrize(("change", "message"), BROKEN, ids=[message for _, message in BROKEN])
@needs_links
def test_a_broken_model_is_refused_with_its_file_and_the_cause(tmp_path, change, message):
    file = edited(tmp_path / "model", change)
    (tmp_path / "outside.bin").write_bytes(KERNEL.tobytes())
    (tmp_path / "model" / "link.bin").symlink_to(tmp_path / "outside.bin")
    with pytest.raises(ValueError, match=rf"model\.json: .*{message}"):
        load(file)


def test_a_missing_or_short_shard_is_named(tmp_path):
    file = edited(tmp_path, paths("a", "b", "c"))
    for name, size in (("a", 32), ("c", 16)):
        (tmp_path / name).write_bytes(bytes(size))
    with pytest.raises(FileNotFoundError, match=r"model\.json: the weight file 'b' is missing"):
        load(file)
    (tmp_path / "b").write_bytes(bytes(7))
    with pytest.raises(ValueError, match=r"model\.json: weightsManifest: .* short: 80 bytes.*'b' has 7"):
        load(file)


@pytest.mark.parametrize("data", [b"", b'{"modelTopology": {', b"<!doctype html>", b"\x80\x81\x82\x83", b"[" * 10**5])
def test_malformed_json_is_refused(tmp_path, data):
    (tmp_path / "model.json").write_bytes(data)
    with pytest.raises(ValueError, match=r"model\.json: malformed JSON"):
        load(tmp_path)


def test_names_reach_no_shader(shader_device, tmp_path):
    g = GraphFile("*/ marker /*")
    g.save(tmp_path, g("Relu", g("MatMul", X, g.const(KERNEL))))
    plans = []
    sr.grad(lambda x: plans.append(sr.explain(y := sr.models.load(tmp_path)(x)["output0"])) or y.sum())(sr.asarray(X))
    assert plans[0].kernels
    assert not any("marker" in kernel.source for kernel in plans[0].kernels)


@pytest.mark.parametrize("quantization", [None, {"dtype": "uint8", "scale": 0.5, "min": 0}, {"dtype": "float16"}])
def test_loading_takes_at_most_twice_the_weights(tmp_path, quantization):
    """Even where they are one array, and the device's memory is the host's."""
    count = 4_000_000
    file = edited(tmp_path, weight(shape=[5, count // 5], quantization=quantization))
    (tmp_path / "weights.bin").write_bytes(bytes(count * np.dtype((quantization or {"dtype": "f4"})["dtype"]).itemsize))
    load(file)  # so that nothing is left to import
    tracemalloc.start()
    load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 4 * count + 2**18
