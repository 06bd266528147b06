"""Exporting, as Python sees it. tests/browser runs what it writes."""

import gzip
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shaderray as sr
from shaderray._shader.tuning import TIGHT
from shaderray._transforms.export.targets import TARGETS
from shaderray._transforms.export.weights import HEADER_BYTES

from support import moderate

FILES = ["index.d.ts", "index.html", "index.js", "webgl.json", "webgpu.json", "weights.bin"]
VECTOR = np.arange(4, dtype="f4")

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.parametrize("device", ["cpu"], indirect=True)]


def state_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_needs_no_device_and_gives_the_same_files_as_on_any(tmp_path):
    code = """
import sys, numpy as np, shaderray as sr
from shaderray._devices.registry import opened_devices
sr.export(lambda x: sr.sort(x + sr.asarray([1, 2, 3, 4], "f4")), np.ones(4, "f4"), path=sys.argv[1])
print(opened_devices(), {"wgpu", "moderngl"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a"], text=True).split() == ["[]", "set()"]
    for name in ("webgpu", "webgl"):
        table = sr.arange(4, dtype="f4", device=name) + 1
        sr.export(lambda x: sr.sort(x + table), sr.ones(4, "f4", device=name), path=tmp_path / name)  # noqa: B023
        assert state_of(tmp_path / name)["weights.bin"] == state_of(tmp_path / "a")["weights.bin"]
    assert state_of(tmp_path / "webgpu") == state_of(tmp_path / "webgl")
    assert sorted(state_of(tmp_path / "a")) == FILES


def test_the_plan_is_for_the_baseline_and_the_runtime_is_small(tmp_path):
    baseline = sr.zeros(0, device="webgpu-baseline").device._backend.target
    assert TARGETS["webgpu"] == replace(baseline, tuning=TIGHT)
    sr.export(sr.exp, VECTOR, path=tmp_path)
    assert len(gzip.compress((tmp_path / "index.js").read_bytes())) < 11_000


def test_static_arguments_are_frozen_and_names_stay_in_comments(tmp_path):
    class Model:
        @sr.jit(static_argnames="size")
        def head(self, tree, size, is_doubled, rate):
            return {"*/ x": tree["a\n"][:size] * (2 if is_doubled else 1), "z": tree["a\n"].astype("c16") * rate}

    sr.export(Model().head, {"a\n": VECTOR}, 3, True, 0.5, path=tmp_path)
    assert (tmp_path / "index.d.ts").read_text().splitlines()[1:13] == [
        "type Inputs = [",
        "  /** \"tree['a\\\\n']\": float32 [4] */",
        "  input0: Float32Array | GPUBuffer,",
        '  /** "rate": float64 [] */',
        "  input1: Float64Array | GPUBuffer | number | bigint | boolean,",
        "];",
        "type Data = [",
        "  /** \"result['*\\/ x']\": float32 [3] */",
        "  output0: Float32Array,",
        "  /** \"result['z']\": complex128 [4] */",
        "  output1: Float64Array,",
        "];",
    ]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: sr.nonzero(x), TypeError, "export: nonzero needs the values of a traced array"),
        (lambda x: x[x > 0], TypeError, "export: indexing needs the values"),
        (lambda x: np.linalg.eig(x.reshape(2, 2)), TypeError, "export: eig needs the values"),
        (lambda x: sr.zeros(1 << 33, "f4") + x[0], MemoryError, r"export, result: 8,589,934,592 elements .* 2\*\*32"),
        (lambda x: (sr.zeros((4, 1 << 31), "f4") + x[0]).cumsum(1)[-1, 0], MemoryError, "scan: 8,589,934,592 elem"),
        (lambda x: (sr.zeros(1 << 28, "f4") + x[0]).cumsum()[x.astype("i4")], MemoryError, "limit of 8 bindings"),
        (lambda x: sr.kernel("(x: f32) -> f32", "x")(x), sr.DeviceError, "kernel: an export's webgl plan cannot run"),
        (lambda x: [x, "text"], TypeError, r"export: result\[1\] is a str"),
        (lambda x: 1 / 0, ZeroDivisionError, "division"),
        (3, TypeError, "export: takes a function, not a int"),
    ],
)
def test_what_cannot_be_exported_is_named_and_the_earlier_export_stays(tmp_path, function, error, message):
    sr.export(sr.negative, VECTOR, path=tmp_path)
    before = state_of(tmp_path)
    with pytest.raises(error, match=message):
        sr.export(function, VECTOR, path=tmp_path)
    assert state_of(tmp_path) == before


def test_arguments_that_cannot_be_exported(tmp_path):
    large = sr.zeros((1 << 32) + 1, "f4")
    for function, example, error, message in [
        (lambda x: x[0], large, MemoryError, "export, x: 4,294,967,297 elements"),
        (lambda x: large[:: 1 << 32] + x, 0, MemoryError, "export, an array .* closes over: 4,294,967,297"),
        (lambda x: x, [np.random.default_rng()], TypeError, r"argument x\[0\] is a Generator"),
        (lambda x: x, np.array(["a"]), TypeError, "export, x: dtype <U1 is not supported"),
        (lambda x: x.append(x[0] + 1), [VECTOR], TypeError, "puts new items in a list"),
        (lambda n: sr.zeros(n), 3, TypeError, "export: zeros needs the value of a traced int"),
    ]:
        with pytest.raises(error, match=message):
            sr.export(function, example, path=tmp_path / "out")
    with pytest.raises(RuntimeError, match="export: cannot be called while jit traces"):
        sr.jit(lambda x: sr.export(sr.negative, x, path=tmp_path / "out"))(VECTOR)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("functions", "options", "error", "message"),
    [
        ({}, {}, ValueError, "the dict of functions is empty"),
        ([], {}, ValueError, "the list of sizes of a function is empty"),
        ({"f": [VECTOR]}, {}, TypeError, r"each size of the function 'f' is a tuple \(function, .* not a ndarray"),
        ({"f": (VECTOR, sr.exp)}, {}, TypeError, "a tuple that begins with no function"),
        ({1: (sr.exp, VECTOR)}, {}, TypeError, "the name of a function is a string, not 1"),
        ({"then": (sr.exp, VECTOR)}, {}, ValueError, "no function can be named 'then'"),
        ([(sr.exp, VECTOR), (sr.sin, VECTOR)], {}, ValueError, r"two sizes of exp take the shapes \[\(4,\)\]"),
        ([(sr.exp, VECTOR), (sr.exp, np.ones(5))], {}, ValueError, r"inputs of one are \['float32'\] and of another"),
        ([(sr.exp, VECTOR), (sr.isnan, VECTOR[1:])], {}, ValueError, "may differ only in shapes, but the outputs"),
        ((sr.exp, VECTOR), {"backend": "cuda"}, ValueError, "backend is 'webgpu', 'webgl' or None for both"),
    ],
)
def test_a_module_that_cannot_be_exported(tmp_path, functions, options, error, message):
    with pytest.raises(error, match=message):
        sr.export(functions, path=tmp_path, **options)
    with pytest.raises(TypeError, match="example arguments go in tuples"):
        sr.export(functions, VECTOR, path=tmp_path)
    assert not os.listdir(tmp_path)


def test_functions_and_sizes_share_one_copy_of_the_weights(tmp_path):
    host = moderate((64, 50), "f4")
    table, zeros = sr.asarray(host), sr.zeros(1000, "f4")
    sizes = [(lambda x: x @ table[: len(x)], np.ones(n, "f4")) for n in (16, 32, 64)]
    sr.export({"a": sizes, "b": lambda: table.T + zeros[:64], "c": lambda: sr.exp(host)}, path=tmp_path)
    assert (tmp_path / "weights.bin").stat().st_size == HEADER_BYTES + host.nbytes


@pytest.mark.parametrize("placed", [sr.asarray, np.asarray])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "f2"])
def test_weights_keep_their_dtype(tmp_path, placed, dtype):
    packed = placed(moderate((64, 64), dtype))

    def function(x):
        unpacked = (sr.asarray(packed).astype("f4") - 3) * 0.1
        return x @ unpacked, unpacked.T @ x, x @ packed, x * packed, sr.nn.conv(x[None, None], packed[None])

    sr.export(function, np.ones(64, "f4"), path=tmp_path)
    assert (tmp_path / "weights.bin").stat().st_size == HEADER_BYTES + packed.nbytes


def test_exporting_changes_no_state_and_no_generator(tmp_path):
    state, rng = sr.ones(4, "f4"), sr.random.default_rng(0)

    def step():
        state[...] += rng.random(4, "f4") + sr.random.default_rng().random(4, "f4")

    for name in "ab":
        sr.export(step, path=tmp_path / name)
    assert state_of(tmp_path / "a") == state_of(tmp_path / "b")
    assert (state.tolist(), rng.random().item()) == ([1] * 4, sr.random.default_rng(0).random().item())


@pytest.mark.parametrize(("backend", "other"), [("webgpu", "webgl"), ("webgl", "webgpu")])
def test_a_back_end_that_is_left_out_leaves_no_file(tmp_path, backend, other):
    sr.export(sr.exp, VECTOR, path=tmp_path)
    both = state_of(tmp_path)
    sr.export(sr.exp, VECTOR, path=tmp_path, backend=backend)
    one = state_of(tmp_path)
    assert (both.keys() - one.keys(), one[f"{backend}.json"]) == ({f"{other}.json"}, both[f"{backend}.json"])
    assert f"{other}.json".encode() not in one["index.js"]  # a bundler would look for it
    assert len(one["index.js"]) < 0.85 * len(both["index.js"])
    (tmp_path / f"{other}.json").write_text("mine")
    sr.export(sr.exp, VECTOR, path=tmp_path, backend=backend)
    assert state_of(tmp_path) == one | {f"{other}.json": b"mine"}


def test_other_files_stay(tmp_path):
    sr.export(sr.negative, VECTOR, path=tmp_path)
    first = state_of(tmp_path)
    mine = {"notes.txt": b"notes", "index.html": b"<p>My own page"}
    for name, text in mine.items():
        (tmp_path / name).write_bytes(text)
    sr.export(sr.exp, VECTOR, path=str(tmp_path))
    second = state_of(tmp_path)
    assert (sorted(second), second | mine) == (sorted([*FILES, "notes.txt"]), second)
    assert second["index.js"] != first["index.js"]
    (tmp_path / "index.d.ts").write_text("// mine")
    with pytest.raises(FileExistsError, match=r"index\.d\.ts is not from an earlier export"):
        sr.export(sr.negative, VECTOR, path=tmp_path)
    assert state_of(tmp_path) == second | {"index.d.ts": b"// mine"}
    with pytest.raises(FileExistsError):
        sr.export(sr.negative, VECTOR, path=tmp_path / "notes.txt")


@pytest.mark.parametrize(("method", "failing"), [("write_bytes", 2), ("replace", 3), ("replace", 7)])
def test_a_failure_of_the_disk_leaves_the_earlier_export_whole(tmp_path, monkeypatch, method, failing):
    sr.export(sr.negative, VECTOR, path=tmp_path)
    before, original, calls = state_of(tmp_path), getattr(Path, method), iter(range(99))

    def sometimes(*args):
        if next(calls) == failing:
            raise OSError("no space left")
        return original(*args)

    monkeypatch.setattr(Path, method, sometimes)
    with pytest.raises(OSError, match="no space left"):
        sr.export(lambda x: x + VECTOR, VECTOR, path=tmp_path)
    assert state_of(tmp_path) == before
