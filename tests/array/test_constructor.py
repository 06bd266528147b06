"""`ndarray(...)`, and assignment to `shape`."""

import numpy as np
import pytest

import shaderray as sr

from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")


@pytest.mark.parametrize(
    "arguments",
    [(3,), ((),), ((2, 0), "i1"), ([2, 3], None), ((2, 3), "c8", None, 0, None, "F"), ((2, 3), "f4", None, 8, (4, 8))],
)
def test_a_new_array_has_numpys_form(device, arguments):
    ours, theirs = sr.ndarray(*arguments), np.ndarray(*arguments)
    assert (ours.device, ours.dtype, ours.base) == (device, theirs.dtype, None)
    assert not theirs.size or ours.strides == theirs.strides
    ours[...] = theirs[...] = np.arange(theirs.size).reshape(theirs.shape)
    assert_same(ours, theirs)


VIEWS = [
    {"shape": (2, 3), "dtype": "i4"},
    {"shape": (2, 3), "dtype": "i2", "offset": 6, "order": "F"},
    {"shape": (2, 2), "dtype": "i4", "offset": 24, "strides": (-16, 4)},
    {"shape": (), "dtype": "u1", "offset": 4},
]


@pytest.mark.parametrize("form", VIEWS)
def test_one_of_our_arrays_as_the_buffer_is_shared(device, form):
    wholes = [xp.arange(12, dtype="i4") for xp in (sr, np)]
    ours, theirs = (xp.ndarray(buffer=whole[2:], **form) for xp, whole in zip((sr, np), wholes))
    assert_same(ours, theirs)
    ours += 7
    theirs += 7
    assert_same(*wholes)
    assert ours.base is wholes[0]


@pytest.mark.parametrize("form", [*VIEWS, {"shape": 2, "dtype": "i4", "offset": 1}])
def test_host_bytes_are_copied(device, form):
    data = bytes(range(48))
    assert_same(sr.ndarray(buffer=data, **form), np.ndarray(buffer=data, **form))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda xp: xp.ndarray()),
        (TypeError, lambda xp: xp.ndarray(2.0)),
        (ValueError, lambda xp: xp.ndarray(-2)),
        (ValueError, lambda xp: xp.ndarray(2, order="Z")),
        (ValueError, lambda xp: xp.ndarray(2, strides=(16,))),
        (ValueError, lambda xp: xp.ndarray(2, strides=(8, 8))),
        (TypeError, lambda xp: xp.ndarray(3, buffer=xp.ones(2))),
        (TypeError, lambda xp: xp.ndarray(3, buffer=b"few")),
        (ValueError, lambda xp: xp.ndarray(2, buffer=xp.ones(4)[::2])),
        (ValueError, lambda xp: xp.ndarray(2, buffer=xp.ones(4)[2:], strides=(-8,))),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp)


def test_views_that_shaders_cannot_write_or_read(device):
    whole = sr.arange(4.0)
    windows = sr.ndarray((3, 2), buffer=whole, strides=(8, 8))
    assert windows.tolist() == [[0, 1], [1, 2], [2, 3]]
    assert not windows.flags.writeable
    with pytest.raises(NotImplementedError, match="unaligned"):
        sr.ndarray(2, buffer=whole, offset=3)


def test_setting_the_shape_changes_one_array_and_keeps_its_memory(device):
    def program(xp):
        whole = xp.arange(24).reshape(4, 6) + 1
        part, pending = whole[:, ::2], whole * 2
        part.shape = -1
        whole.shape = [2, -1, 3]
        part[4] = 0
        return whole, part, pending

    for ours, theirs in zip(program(sr), program(np)):
        assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("error", "select", "shape"),
    [(AttributeError, lambda x: x.T, 6), (AttributeError, lambda x: x.sum(), 1), (ValueError, lambda x: x, (4, -1))],
)
def test_a_shape_that_cannot_be_set(device, error, select, shape):
    for xp in (np, sr):
        x = select(xp.ones((2, 3)))
        before = x.shape
        with pytest.raises(error):
            x.shape = shape
        assert x.shape == before


def _row_sums(x):
    squares = sr.ndarray(x.shape, x.dtype)
    squares[...] = x * x
    squares.shape = (2, -1)
    return squares.sum(1)


def test_both_work_under_transforms(device):
    data, jitted = np.arange(12.0).reshape(3, 4), sr.jit(_row_sums)
    expected = (data**2).reshape(3, 2, 2).sum(2)
    for row, sums in zip(data, expected):
        assert_same(jitted(sr.asarray(row)), sums)
    assert_same(sr.vmap(_row_sums)(sr.asarray(data)), expected)
    assert sr.grad(lambda x: _row_sums(x)[1])(sr.arange(4.0)).tolist() == [0, 0, 4, 6]


def test_the_shape_of_a_traced_argument(device):
    def last_row(x):
        x.shape = (2, 2)
        return x[1].sum()

    x = sr.arange(4.0)
    assert sr.grad(last_row)(x).tolist() == [0, 0, 1, 1]
    assert sr.vmap(last_row)(sr.stack([x, x + 1])).tolist() == [5, 7]
    with pytest.raises(TypeError, match="sets the shape of an argument"):
        sr.jit(last_row)(x)
    assert x.shape == (4,)
