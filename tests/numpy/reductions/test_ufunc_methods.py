from itertools import accumulate

import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu
from support import agree, assert_close, assert_same, counting, moderate

ASSOCIATIVE = "add multiply maximum minimum fmax fmin logical_and logical_or logical_xor".split()
ON_INTEGERS = "bitwise_and bitwise_or bitwise_xor gcd lcm".split()
CASES = [
    *((name, dtype) for name in ASSOCIATIVE for dtype in ("?", "i2", "f8")),
    *((name, "i8") for name in ON_INTEGERS),
    ("hypot", "f8"),
    ("logaddexp", "f4"),
]
IN_ORDER = [("subtract", "i4"), ("subtract", "f8"), ("divide", "f8"), ("arctan2", "f4"), ("equal", "?")]


def running_fold(f, x, axis):
    """Fold by one plain call a step. NumPy's own `reduce` of a float32 `arctan2` is wrong on a CPU with AVX-512."""
    rows = np.moveaxis(x, axis, 0).astype(f.resolve_dtypes((None, x.dtype, None), reduction=True)[0])
    return np.stack(list(accumulate(rows, f)), axis)


def masked_fold(f, x, mask, initial):
    total = np.full(x.shape[1:], initial, running_fold(f, x, 0).dtype)
    for row, is_taken in zip(x, mask):
        total = np.where(is_taken, f(total, row.astype(total.dtype)), total)
    return total


@on_cpu
@pytest.mark.parametrize(("name", "dtype"), CASES + IN_ORDER)
@pytest.mark.parametrize("shape", [(7, 3), (1, 4)], ids=str)
def test_reduce_accumulate_and_outer(device, name, dtype, shape):
    host, mask = moderate(shape, dtype), moderate(shape, bool)
    f, ours, x = getattr(np, name), getattr(sr, name), sr.asarray(host)
    down, across = running_fold(f, host, 0), running_fold(f, host, 1)
    # `reduce` begins at the identity, which `accumulate` does not: the gcd of a lone -4 is 4.
    assert_close(ours.reduce(x), down[-1] if f.identity is None else masked_fold(f, host, [True] * len(x), f.identity))
    assert_close(ours.reduce(x, -1, keepdims=True), across[:, -1:])
    assert_close(ours.reduce(x, initial=1, where=sr.asarray(mask)), masked_fold(f, host, mask, 1))
    assert_close(ours.accumulate(x), down)
    assert_close(ours.accumulate(x, 1), across)
    assert_close(ours.outer(x, x[0]), f(host[..., None], host[0]))


@on_cpu
@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_several_axes_and_reduceat(device, name, dtype):
    def methods(xp, x):
        f = getattr(xp, name)
        slices = f.reduceat(x, [0, 7, 7, 3, 8, 2], 1), f.reduceat(x, [1]), f.reduceat(x, xp.zeros(0, int))
        return f.reduce(x[:, :3], 1 if name == "lcm" else None), *slices  # NumPy's lcm takes one axis only

    agree(methods, moderate((2, 9), dtype), check=assert_close)


@on_cpu
@pytest.mark.parametrize(("name", "dtype"), CASES + IN_ORDER)
@pytest.mark.parametrize("index", [[0, 2, 0, -4, 3], ([1, 1, 3], [2, 2, 0]), (slice(1, 3), [0, 0]), 1, []], ids=str)
def test_at(device, name, dtype, index):
    def at(xp, x, values):
        assert getattr(xp, name).at(x, index, values) is None
        return x

    x = moderate((4, 3), dtype)
    agree(at, x, moderate(x[index].shape, dtype, 1), check=assert_close)


@on_cpu
@pytest.mark.parametrize(("dtype", "value"), [("u1", 100), ("i4", 1.5), ("f4", 0.1), ("?", True), ("c8", 2)])
def test_at_casts_as_numpy_does(device, dtype, value):
    def at(xp, x):
        xp.add.at(x[::2], [0, 0, 0, 2], value)
        return x

    agree(at, moderate(6, dtype), check=assert_close)


def test_each_kind_of_method_on_each_device(device):
    def methods(xp, x, index):
        sums, signs, quotients = x.copy(), x.copy(), x.copy()
        xp.subtract.at(sums, index, x[:6])
        xp.negative.at(signs, index)
        xp.divide.at(quotients, index, x[:6])
        folds = xp.hypot.reduce(x), xp.subtract.reduce(x), xp.fmax.accumulate(x), xp.minimum.accumulate(x)
        return sums, signs, quotients, *folds, xp.add.reduceat(x, index), xp.multiply.outer(x, x)

    agree(methods, moderate(9, "f4"), np.array([1, 4, 1, 1, 8, 4], "i4"), check=assert_close)


@pytest.mark.sampled
@pytest.mark.parametrize("step", [1, 2, 3, 16, 17])
def test_reduceat_takes_passes_for_its_longest_slice_only(device, step):
    host, starts = moderate(20_000, "i4"), np.arange(0, 20_000, step)
    x = sr.asarray(host)
    with counting() as counts:
        assert_same(sr.add.reduceat(x, starts, dtype="i4"), np.add.reduceat(host, starts, dtype="i4"))
    assert counts.launches <= 2 * step.bit_length() + 4


@pytest.mark.sampled
def test_a_million_elements(device):
    def methods(xp, x, index):
        totals = xp.zeros(200, "i4")
        xp.add.at(totals, index, x)
        return totals, xp.bitwise_xor.reduce(x), xp.maximum.accumulate(x + xp.arange(len(x), dtype="i4"))

    agree(methods, moderate(MILLION, "i4"), moderate(MILLION, "i4", 1))


@on_cpu
def test_numpys_own_ufuncs_come_to_us(device):
    host = moderate((3, 4), "f8")
    x, sums, whole = sr.asarray(host), np.zeros(4), np.zeros((3, 4))
    assert_same(np.maximum.reduce(x, axis=1), host.max(1))
    assert np.add.reduce(x, out=sums) is sums and np.allclose(sums, host.sum(0))
    fraction, same = np.modf(x, out=(None, whole))
    assert same is whole and np.array_equal(whole, np.trunc(host))
    assert_same(fraction, np.modf(host)[0])


@on_cpu
def test_an_ellipsis_for_out_asks_for_an_array_and_no_scalar(device):
    result = sr.add(1, 2, out=...)
    result[...] += 1
    assert_same(result, 4)


@on_cpu
def test_reduceat_needs_an_associative_function(device):
    with pytest.raises(NotImplementedError, match="subtract"):
        sr.subtract.reduceat(sr.ones(3), [0])


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.negative.reduce(xp.ones(2))),
        (ValueError, lambda xp: xp.negative.outer(xp.ones(2), xp.ones(2))),
        (ValueError, lambda xp: xp.subtract.reduce(xp.ones((2, 2)), None)),
        (ValueError, lambda xp: xp.subtract.reduce(xp.ones(0))),
        (TypeError, lambda xp: xp.bitwise_or.reduce(xp.ones(2))),
        (TypeError, lambda xp: xp.add.accumulate(xp.ones(()))),
        (ValueError, lambda xp: xp.add.accumulate(xp.ones((2, 2)), None)),
        (IndexError, lambda xp: xp.add.reduceat(xp.ones(2), [2])),
        (IndexError, lambda xp: xp.add.at(xp.ones(2), [2], 1)),
        (ValueError, lambda xp: xp.add.at(xp.ones(2), [0])),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)


@on_cpu
def test_outer_types_a_python_number_as_the_installed_numpy_does(device):
    agree(lambda xp, x: (xp.subtract.outer(2, x), xp.subtract.outer(x, 0.5)), moderate((2, 3), "f4"))
