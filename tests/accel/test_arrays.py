"""An accelerated array does what NumPy's does, wherever its memory is."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from numpy.testing import assert_array_equal

import shaderray.accel.numpy as np
from shaderray._accel import catalog, lines

from accelerating import accelerated, assert_alike, is_on_device
from generator.programs import check
from support import despite_deprecation

MODULES = {name: __import__(name) for name in "collections copy hashlib io numpy pickle sys".split()}
DATA = numpy.random.default_rng(0).integers(1, 9, (6, 6)).astype(numpy.float32) + 9 * numpy.eye(6, dtype="f")
DECLINING = {"__array_ufunc__": None, "__rdivmod__": lambda *_: "its own"}


def on_device():
    x = np.array(DATA) * 1
    assert is_on_device(x)
    return x


def outcome(text, xp, x):
    *steps, last = text.split("; ")
    names = {**MODULES, "DATA": DATA, "DECLINING": DECLINING, "np": xp, "x": x}
    try:
        exec("\n".join(steps), names)
        return [eval(last, names), x]
    except Exception as error:
        if text not in MISTAKES:
            raise
        return [type(error), str(error).replace("AcceleratedArray", "numpy.ndarray"), x]


MISTAKES = """
x.flags.writeable = False; x[0] = 1; x
x.setflags(write=False); x[1:] += 1; x
np.broadcast_to(x, (2, 6, 6))[0] = 1; x
y = x.T; y.shape = -1; y
x[6]
x[np.full(9, 7) * 1]
x[np.full(9, 7) * 1] = 0; x
x[0.5:]
x["a"]
x + x[:5]
x.astype(int).__iadd__(0.5)
bool(x)
float(x)
hash(x)
x.nothing
del x[0]; x
x.sum(axis=2)
np.linalg.inv(x * 0)
np.asarray(x, int, copy=False)
np.seterr(all="raise"); (x - x) / 0
np.array([x[0], x])
""".strip().splitlines()
USES = """
isinstance(x, np.ndarray), isinstance(x[0], numpy.ndarray), np.isscalar(x[0, 0]), len(x), x.nbytes, x.T.strides
x.sum(), x[1, 2], x.argmax(), x.any(), x.sum(0), x.max(1, keepdims=True), x.item(7), x[1, 2, ...]
repr(x), str(x[1]), f"{x[0, 0, ...]:.2f}", x.tolist(), x.T.tobytes(), 3 in x, -3 in x
y = x[1:, ::-2]; y += 1; y[0] = 0; y.base is x, x.base, y.flags.owndata, x.flags["OWNDATA"], y
x.flags.c_contiguous, x.T.flags["F"], x[::2].flags.forc, repr(x.flags)
x.setflags(write=False); np.asarray(x).flags.writeable, numpy.asarray(x).flags.writeable, x[1:].flags.writeable
x.shape = 4, -1; x[1], x.shape
x.dtype = np.int32; x + 1
y = x.copy(); y.resize(40, refcheck=False); y
x.view(np.recarray)[0] = 1; x.view(np.uint8)[3::4] = 0; x.view(np.uint8).sum()
x.view([("a", "f"), ("b", "f")])["b"] = 0; x + 1
z = x + 1j; z.imag = x; z.real[0] = 0; z, x.imag, z.conj()
x.flat = [1, 2]; x.flat[3] = 9; x * 2
x[x > 4] = 0; x[[1, 2], [0, 3]] += 1; x[x > 2], x[[0, 0]], x[np.ix_([1, 2], [3])], x[:0], x[None, ..., 2]
np.linalg.slogdet(x), np.unique_counts(x), np.linalg.eigh(x + x.T), np.nonzero(x > 4), np.split(x, 2)
x == None, x != "a", [1] * 6 - x, 2**x, divmod(x, 2), divmod(9, x), -x, x @ x, DATA - x, x > DATA[0]
y = DATA.copy(); y += x; y[0] = x[1]; y, np.add(x, 1, out=y) is y, DATA.ravel()[x.astype(int)]
y = x * 0; np.add(x, 1, y) is y, np.clip(x, 2, 3, y) is y, y.copy(), x.cumsum(0, None, y) is y, y
y = x * 0; np.dot(x, x, y) is y, y.copy(), np.add(DATA, 1, out=y, where=x > 4) is y, y
x.sort(); x.partition(2, axis=0); np.add.at(x, [0, 0], 1); np.fill_diagonal(x, 0); np.putmask(x, x > 7, 1); x
np.copyto(dst=x, src=2); np.place(x, DATA > 5, [1, 3]); x.put([0], 5); x * 2
np.nan_to_num(x, copy=False) is x, np.asarray(x) is x, np.array(x) is x, np.ascontiguousarray(x.T).strides
np.array([x, x + 1]), np.array((x, DATA), int), np.array(x, ndmin=3), np.asfortranarray(x).strides
np.random.default_rng(x.astype(int)[0]).random(2), divmod(x, type("T", (), DECLINING)()), divmod(x, [2] * 6)
x.astype(str), x.astype(object) + 1, np.where(x > 3, "a", "b"), x.astype("m8[s]"), x.astype(">f4") + 1
(x + 1).astype(">f4").tobytes(), (x + 1).astype(np.dtype(">i2")).tobytes(), (x + 1).view(">u2").tolist()
np.array(x + 1, ">f4").tobytes(), np.ones(9, ">u2").tobytes(), np.add(x, 1).cumsum(dtype="f8").view(">u8").tolist()
np.concatenate(collections.deque([x, x])), np.vectorize(round)(x), np.apply_along_axis(np.sum, 0, x)
np.frompyfunc(abs, 1, 1)(x), np.ma.log(x).mean(), str(np.ma.sqrt(x)), x.__array_wrap__(x + 1)
rows = [x + k for k in range(5)]; np.random.default_rng(0).shuffle(rows); rows, np.asarray(x, copy=False) is x
np.meshgrid(x[0], x[1], copy=False, sparse=True)[0][0, 0] = 5; np.random.default_rng(0).random(6, "f", x[2]), x + 1
x + np.ma.masked_less(DATA, 3), np.ma.masked_less(DATA, 3) * x, np.ma.array(x).sum(), np.shares_memory(x, x[1])
[row for row in x], list(x[0]), list(reversed(x)), sum(x), max(x[0]), list(np.ndenumerate(x))
for row in x: row[0] = 0; x * 1
for each in np.nditer(x, op_flags=["readwrite"]): each[...] = 3; x * 1
pickle.loads(pickle.dumps(x.T)), b"shaderray" in pickle.dumps(x, 5), copy.copy(x), copy.deepcopy([x])
file = io.BytesIO(); np.save(file, x); file.seek(0); np.load(file)
memoryview(x).shape, bytes(x.data), hashlib.sha1(x).digest(), np.from_dlpack(x), sys.getsizeof(x) > x.nbytes
io.BytesIO(bytes(8)).readinto(x); x + 1
np.zeros_like(x.T).strides, np.ones_like(x), np.full((3, 4), 2), np.ones((3, 4), "U1"), np.mgrid[:3, :4], np.r_[x, x]
np.random.seed(1); np.random.shuffle(x); np.random.rand(9) + 1, np.random.choice(x[0], 9), np.random.permutation(x)
rng = np.random.default_rng(1); rng.shuffle(x); rng.random(out=x[:2], dtype="f"); x + 1, rng.normal(x), rng.integers(9)
""".strip().splitlines()
BEHAVIOURS = USES + MISTAKES


@pytest.mark.sampled
@pytest.mark.parametrize("text", BEHAVIOURS)
@despite_deprecation("Setting the")
def test_behaviour(eager, text):
    assert_alike(outcome(text, np, on_device()), outcome(text, numpy, DATA.copy()))


@pytest.mark.parametrize("text", BEHAVIOURS)
@despite_deprecation("Setting the")
def test_behaviour_while_memory_moves(text):
    for seed in range(4):
        with accelerated("cpu", large=8, seed=seed), numpy.errstate():
            assert_alike(outcome(text, np, np.array(DATA)), outcome(text, numpy, DATA.copy()))


# Arguments of the functions in the catalog, where they are not one matrix.
ARGUMENTS = {
    "x, x": "vdot array_equal allclose isclose append outer kron dot matmul inner tensordot copyto isin linalg.matmul "
    "linalg.solve linalg.tensordot",
    "x.ravel(), x.ravel()": "convolve correlate histogram2d linalg.outer",
    "x[0, :3], x": "polyval",
    "x[:, :3], x[:, 3:]": "cross linalg.cross",
    "[x, x]": "concatenate concat stack hstack vstack dstack column_stack block",
    "x, 2": "roll pad tile repeat full_like percentile linalg.matrix_power fill_diagonal",
    "x, 0.3": "quantile",
    "x, 2, 5": "clip",
    "x > 4, x, 0": "where",
    "x > 4, x": "extract",
    "[1, 0, 1], x": "compress",
    "[x > 4], [x]": "select",
    "x > 4, [x, -x]": "choose",
    "x, x > 4, 1": "putmask place",
    "x, [1], 1": "put",
    "x, x.argsort(kind='stable'), 1": "take_along_axis",
    "x, x.argsort(kind='stable'), x * 2, 1": "put_along_axis",
    "x, x.astype(int)": "take",
    "x.astype(int).ravel()": "bincount",
    "x + numpy.arange(6) / 8": "argsort",
    "x, int": "astype",
    "x / 7": "sinc",
    "numpy.arange(9), x": "searchsorted",
    "x, numpy.arange(9)": "digitize",
    "x, [0, 20], [1, 2]": "interp",
    "x[:, :2]": "histogramdd",
    "x @ x.T": "linalg.cholesky",
    "'ij,jk', x, x": "einsum",
    "(3, 4), 2": "full",
    "(3, 4)": "ones",
}
CALLS = {name: f"np.{name}({arguments})" for arguments, names in ARGUMENTS.items() for name in names.split()}
CALLS |= {name: f"np.{name}(x, axis=0)" for name in ("cumulative_sum", "cumulative_prod")}
CALLS |= {"fill": "x.fill(2)", "flatten": "x.flatten()"}
ON_DEVICE = [
    name
    for name, (kind, _) in catalog.FUNCTIONS.items()
    if kind.name in ("ELEMENTWISE", "COMPUTING", "WRITING") and (name != "minmax" or hasattr(numpy, name))
]


@pytest.mark.parametrize("name", ON_DEVICE)
@despite_deprecation("numpy.fix")
def test_the_catalog_runs_on_the_device(name):
    text = CALLS.get(name, f"np.{name}(x)")
    with accelerated("cpu", large=8):
        x = on_device()
        lines.seen.clear()
        found = outcome(text, np, x)
        assert [line.reasons for line in lines.seen.values() if line.on_device] == [{}]
        assert_alike(found, outcome(text, numpy, DATA.copy()))


def test_all_of_numpys_names_are_there_and_small_things_are_numpys_own(thrifty):
    assert set(dir(numpy)) <= set(dir(np))
    assert all(
        getattr(np, name) == getattr(numpy, name) for name in ("ndarray", "float32", "add", "sum", "zeros", "ma")
    )
    assert type(np.zeros(1000)) is type(np.random.rand(1000)) is type(np.ones(10**6)[:5]) is numpy.ndarray
    assert pickle.loads(pickle.dumps([np, np.zeros, np.random.rand]))[:2] == [numpy, numpy.zeros]
    assert isinstance(numpy.random.default_rng(), np.random.Generator)
    assert isinstance(pickle.loads(pickle.dumps(np.random.RandomState(1))), numpy.random.RandomState)


def test_numpys_warnings_name_the_users_line(thrifty):
    with warnings.catch_warnings(record=True, action="always") as caught:
        np.zeros(10**5) / 0
    assert [(x.filename, x.lineno) for x in caught] == [(__file__, sys._getframe().f_lineno - 1)]


def test_threads_write_their_own_rows():
    def work(row):
        for _ in range(50):
            x[row] += 1
            numpy.asarray(x[row])[:] += 1

    with accelerated("cpu", large=8, seed=0), ThreadPoolExecutor(4) as threads:
        x = np.zeros((4, 5000))
        list(threads.map(work, range(4)))
        assert_array_equal(x, 100)


@pytest.mark.parametrize("first", [0, 1000])
def test_random_programs(device, first, full):
    count = 150 if full else 20 if device.kind == "cpu" else 2
    faults = [
        check(seed, [str(device)], device.kind != "cpu", is_accelerated=True) for seed in range(first, first + count)
    ]
    assert not [report for fault in faults for report in fault.values()]


def test_match_sees_what_it_sees_in_numpys_array(eager):
    def rest(x):
        match x:
            case [_, *others]:
                return len(others)

    assert rest(on_device()) == rest(DATA)
