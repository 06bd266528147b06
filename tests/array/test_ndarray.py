"""The array's methods and attributes, and the questions that can be asked of it."""

import io
import math

import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import DTYPES, agree, assert_close, assert_same, counting, each_dtype, moderate, random_bits

METHODS = {
    "sum": lambda x: x.sum(0, "f8", None, True, initial=2),
    "prod": lambda x: x.prod(axis=1, where=x > 0),
    "max": lambda x: x.max(1, keepdims=True),
    "min": lambda x: x.min(initial=-50),
    "all": lambda x: (x > -2).all(0),
    "any": lambda x: (x > 2).any(1, keepdims=True),
    "argmax": lambda x: x.argmax(),
    "argmin": lambda x: x.argmin(1, keepdims=True),
    "mean": lambda x: x.mean(0),
    "var": lambda x: x.var(1, None, None, 1),
    "std": lambda x: x.std(ddof=1),
    "cumsum": lambda x: x.cumsum(1),
    "cumprod": lambda x: x.cumprod(0, "f8"),
    "argsort": lambda x: x.argsort(0, stable=True),
    "argpartition": lambda x: x.argpartition(2)[:, 2],
    "dot": lambda x: x.dot(x.T),
    "round": lambda x: x.round(1),
    "nonzero": lambda x: (x > 0).nonzero(),
    "searchsorted": lambda x: abs(x).cumsum().searchsorted(x + 9, "right"),
    "compress": lambda x: x.compress([True, False, True], 1),
    "clip": lambda x: x.clip(-1, 1, dtype="f8"),
    "take": lambda x: x.take([2, 0], 1),
    "@": lambda x: (x @ x.T, [1, 2, 3] @ x, np.ones(3, "f4") @ x),
}


@on_cpu
@pytest.mark.parametrize("name", METHODS)
def test_a_method_does_what_numpys_does(device, name):
    agree(lambda xp, x: METHODS[name](x), moderate((3, 4), "f4"), check=assert_close)


@pytest.mark.sampled
def test_methods_that_work_in_place_are_seen_through_views(device):
    def program(xp, x):
        row, square = x[0], x[:, 1:]
        assert row.sort() is None
        square @= square.T
        parted = x[1].copy()
        parted.partition(2)
        return x, row, parted[2]

    agree(program, moderate((3, 4), "i4"))


@on_cpu
def test_a_host_array_can_be_multiplied_in_place_by_ours(device):
    host = same = np.ones((2, 2))
    host @= sr.full((2, 2), 3.0)
    assert host is same
    assert host.tolist() == [[6, 6], [6, 6]]


@pytest.mark.sampled
@each_dtype("iufc")
@pytest.mark.parametrize("other", ["u1", "i2", "f4", "u8", "c8"])
def test_a_view_reads_and_writes_the_bytes_as_another_dtype(device, dtype, other):
    def program(xp, x):
        view = x[1:, 8:].view(other)
        before = view[::-1].copy()
        view[0, 1:] = view[1, :-1]
        return before, view, x, x[::-1].copy().view(other)

    agree(program, random_bits((3, 24), dtype))


@pytest.mark.sampled
def test_a_view_of_a_value_that_is_not_in_memory_yet(device):
    def program(xp, x):
        number = xp.asarray(1.5, "f4")
        bits = number.view("u4")
        bits += 1
        return (x * 2).view("i4") >> 23, number, xp.ones(2, "c8").view("f4"), x[0].view("i4"), (x > 0).view("u1")

    agree(program, moderate(5, "f4"))


@on_cpu
def test_views_that_cannot_be_made(device):
    x = sr.zeros((4, 6), "u1")
    for source in (x, x.T, x[0, 0, ...]):
        with pytest.raises(ValueError, match="cannot be viewed as uint32"):
            source.view("u4")
    with pytest.raises(NotImplementedError, match="unaligned"):
        x[:, 1:5].view("u2")
    with pytest.raises(NotImplementedError, match="type"):
        x.view(type=np.matrix)


@pytest.mark.sampled
def test_flat(device):
    def program(xp, x):
        read = x.T.flat[1::2], x.flat[[[5, 0]]], x.T.flat[-2], x.T.flat.copy()
        x.T.flat[1::2] = [7, 8]
        x.flat[4] = 9
        x[:, ::2].flat[[0, 3]] = -1
        other = xp.zeros_like(x)
        other.flat = x[0]
        return *read, x, other

    agree(program, moderate((2, 3), "i4"))


@on_cpu
def test_flat_is_an_iterator(device):
    flat = sr.arange(4).reshape(2, 2).T.flat
    assert (len(flat), next(flat), [int(x) for x in flat]) == (4, 0, [2, 1, 3])
    assert np.asarray(flat).tolist() == [0, 2, 1, 3]
    with pytest.raises(IndexError, match="index 4"):
        flat[4]


FORMS = [
    lambda xp, x: x,
    lambda xp, x: x.T,
    lambda xp, x: x[:1],
    lambda xp, x: x[:, ::2],
    lambda xp, x: x[:0],
    lambda xp, x: x[1:][:, 1:].view(),
    lambda xp, x: x.T.copy("K"),
    lambda xp, x: x + 1,
    lambda xp, x: xp.broadcast_to(x, (2, 3, 4)),
]


@on_cpu
@pytest.mark.parametrize("form", FORMS)
def test_flags_base_and_bytes(device, form):
    host = moderate((3, 4), "f4")
    x = sr.asarray(host)
    ours, theirs = form(sr, x), form(np, host)
    assert repr(ours.flags) == repr(theirs.flags)
    assert (ours.flags.forc, ours.flags["FNC"]) == (theirs.flags.forc, theirs.flags["FNC"])
    assert (ours.base is x, ours.base is None) == (theirs.base is host, theirs.base is None)
    assert [ours.tobytes(order) for order in "CFA"] == [theirs.tobytes(order) for order in "CFA"]


@on_cpu
def test_an_array_can_be_made_read_only(device):
    x = sr.zeros(3)
    x.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        x[1:].flags.writeable = True
    x.flags["WRITEABLE"] = True
    x[0] = 1
    assert x.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="overlap"):
        sr.broadcast_to(x, (2, 3)).setflags(write=True)


@on_cpu
def test_in_and_round(device):
    x = sr.asarray([[1.5, 2.5], [3.25, np.nan]])
    assert [value in x for value in (2.5, 2, np.nan, [0, 2.5], None)] == [True, False, False, True, False]
    assert (round(x[0, 1]), type(round(x[0, 1]))) == (2, int)
    assert_same(round(x[1, 0], 1), round(np.float64(3.25), 1))
    with pytest.raises(TypeError, match="scalar"):
        round(x)


@pytest.mark.sampled
def test_a_scalar_acts_as_a_python_number(device):
    n, half = sr.arange(3, dtype="i4")[2], sr.asarray([-2.5], "f4")[0]
    assert ([0] * n, n * (1,)) == ([0, 0], (1, 1))
    assert ([1, 2] * sr.asarray(n)).tolist() == (n + [0, 2]).tolist() == [2, 4]  # noqa: RUF005
    assert (math.trunc(half), half.is_integer(), n.is_integer()) == (-2, False, True)


@on_cpu
def test_comparisons_give_arrays(device):
    def program(xp, x):
        with_others = x == None, None != x, x[0, 0] == None, x != "auto"  # noqa: E711, SIM300
        return *with_others, x.T.flat == x[0, 1], x.flat != 0, x.flat < 0, x.flat >= x.T.flat

    agree(program, moderate((2, 3), "i4"))


@on_cpu
def test_what_we_cannot_do_is_refused_by_name(device):
    x = sr.ones(2)
    with pytest.raises(TypeError, match="filled"):
        x + np.ma.masked_less([1, 2], 2)
    with pytest.raises(NotImplementedError, match="same_value"):
        x.astype(int, casting="same_value")
    with pytest.raises(NotImplementedError, match="ndmax"):
        sr.array(x, ndmax=1)


@on_cpu
def test_shared_memory(device):
    def answers(xp):
        x = xp.zeros((4, 4), "f4")
        views = [x, x[::2], x[1::2], x[3, ::-1], x.view("u1")[1, 3:5], x.copy(), x[0, 0], x[:0], np.zeros(2)]
        return [(xp.shares_memory(a, b), xp.may_share_memory(a, b)) for a in views for b in views]

    assert answers(sr) == answers(np)


@on_cpu
def test_questions_about_shapes_and_dtypes_move_no_data(device):
    def answers(xp, x):
        values = [x, x[0, 0], x[0, 0, ...], 1j, [[1, 2]], [x, x], np.float32(1)]
        questions = xp.shape, xp.ndim, xp.size, xp.isscalar, xp.iscomplexobj, xp.isrealobj
        found = [question(value) for question in questions for value in values]
        found += [
            (xp.result_type(x, dtype, 1.0), xp.can_cast(x, dtype), xp.isdtype(dtype, "integral")) for dtype in DTYPES
        ]
        return [*found, xp.size(x, -1)]

    x = sr.ones((2, 3), "c8")
    with counting() as moved:
        assert answers(sr, x) == answers(np, np.ones((2, 3), "c8"))
        assert (sr.finfo(x).eps, sr.iinfo(x.view("i2")).max) == (np.finfo("f4").eps, 32767)
    assert moved.bytes_downloaded == moved.bytes_uploaded == 0


def test_the_error_state_has_no_effect(device):
    with sr.errstate(all="raise"):
        assert sr.geterr()["divide"] == "raise"
        assert (1 / sr.zeros(1, "f4")).tolist() == [np.inf]


@on_cpu
def test_print_options_apply(device):
    host = moderate((40, 30), "f8")
    x = sr.asarray(host)
    with sr.printoptions(precision=2, edgeitems=2):
        assert sr.get_printoptions()["precision"] == 2
        assert (str(x), repr(x)[1:]) == (str(host), repr(host)[1:])
    sr.set_printoptions(**np.get_printoptions())
    assert np.array2string(x, threshold=9, separator=";") == np.array2string(host, threshold=9, separator=";")


def test_files_are_numpys(device, tmp_path):
    host = moderate((2, 3), "f4")
    x = sr.asarray(host)
    sr.save(tmp_path / "one", x)
    assert_same(sr.load(tmp_path / "one.npy"), np.load(tmp_path / "one.npy"))
    for save in (sr.savez, sr.savez_compressed):
        save(tmp_path / "two", x.T, named=x[0, 0])
        with sr.load(tmp_path / "two.npz") as archive:
            assert (sorted(archive), len(archive), "named" in archive) == (["arr_0", "named"], 2, True)
            assert_same(archive["arr_0"], host.T)
            assert_same(archive["named"], host[0, 0])
            assert_same(archive.f.named, host[0, 0])
    sr.savetxt(text := io.StringIO(), x, delimiter=",")
    assert_same(sr.loadtxt(text.getvalue().splitlines(), "f4", delimiter=","), host)
    x.tofile(tmp_path / "raw")
    assert_same(sr.frombuffer((tmp_path / "raw").read_bytes(), "f4", offset=4), host.ravel()[1:])
    with pytest.raises(NotImplementedError, match="mmap_mode"):
        sr.load(tmp_path / "one.npy", "r")


@pytest.mark.parametrize("size", [3, 2000])
def test_printing_follows_a_formatter_and_an_override(device, size):
    data = np.arange(size, dtype="f4")
    x = sr.asarray(data)
    with sr.printoptions(formatter={"float": "{:.2f}".format}):
        assert (str(x), repr(x)) == (str(data), repr(data).replace("array", "Array"))
    with sr.printoptions(override_repr=lambda a: f"<{a.shape}>"):
        assert (str(x), repr(x)) == (str(data), repr(data))
