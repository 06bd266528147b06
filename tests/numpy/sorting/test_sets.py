import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu
from support import agree, assert_same, counting, each_dtype, moderate


def repetitive(shape, dtype, seed=0):
    return np.asarray(np.random.default_rng(seed).choice(moderate(12, dtype), shape))


@pytest.mark.sampled
@each_dtype()
def test_each_dtype(device, dtype):
    x, members = repetitive((5, 8), dtype), repetitive(5, dtype, 1)
    agree(lambda xp, x, members: (*xp.unique_all(x), xp.isin(x, members)), x, members)


@on_cpu
@pytest.mark.parametrize("shape", [(), (0,), (1,), (30,), (0, 2), (2, 0), (30, 2), (3, 2, 20)], ids=str)
def test_every_shape_and_axis(device, shape):
    x = np.asarray(repetitive(shape, "i2") % 2)
    for axis in (None, *range(-len(shape), len(shape))):
        agree(lambda xp, x, axis=axis: (xp.unique(x, axis=axis), *xp.unique(x, True, True, True, axis)), x)


@pytest.mark.sampled
def test_distinct_rows(device):
    agree(lambda xp, x: xp.unique(x, True, True, True, 0), repetitive((50, 3), "i4") % 2)


@pytest.mark.sampled
@pytest.mark.parametrize("equal_nan", [False, True])
def test_nan_and_signed_zeros(device, equal_nan):
    x = np.array([np.nan, -0.0, 2, 0.0, np.nan, -np.inf, 2], "f4")
    agree(lambda xp, x: (*xp.unique(x, True, True, True, equal_nan=equal_nan), xp.isin(x, x[:2])), x)


@on_cpu
@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
def test_the_standards_results_have_names(device, name):
    x = repetitive((4, 5), "f4")
    assert getattr(sr, name)(x)._fields == getattr(np, name)(x)._fields
    agree(lambda xp, x: getattr(xp, name)(x), x)
    assert_same(sr.unique_values(x), np.unique(x))


@on_cpu
@pytest.mark.parametrize(
    ("x", "members"),
    [
        (np.array([-1, 255, 3]), np.array([255, 3], "u1")),
        (np.array([2**62 + 1, 2**62]), np.array([2**62], "u8")),
        (np.array([1, 2]), np.array([1.5, 2])),
        (np.array([0, 1, 2]), np.array([True])),
        (np.array(2), np.array([[1], [2]])),
        (np.array([1, 2]), np.array([])),
        (np.array([]), np.array(1)),
    ],
)
def test_isin_compares_by_value(device, x, members):
    expected = np.reshape([value in members.ravel().tolist() for value in x.ravel().tolist()], x.shape).astype(bool)
    assert_same(sr.isin(x, members), expected)
    assert_same(sr.isin(x, members, invert=True), ~expected)


@pytest.mark.sampled
@pytest.mark.parametrize("sizes", [(15, 9), (0, 4), (4, 0)], ids=str)
def test_operations_on_sets(device, sizes):
    def operations(xp, a, b):
        plain = xp.intersect1d(a, b), xp.union1d(a, b), xp.setdiff1d(a, b), xp.setxor1d(a, b)
        return *plain, *xp.intersect1d(a, b, return_indices=True), xp.setdiff1d(xp.unique(a)[::-1], b, True)

    agree(operations, repetitive(sizes[0], "i4"), repetitive(sizes[1], "i4", 1))


@pytest.mark.sampled
def test_a_million_elements_and_one_small_download(device):
    host = moderate(MILLION, "i4")
    x = sr.asarray(host)
    with counting() as moved:
        found = sr.unique_counts(x)
        sr.compute(*found)
    assert moved.bytes_downloaded <= 16
    for ours, expected in zip(found, np.unique_counts(host)):
        assert_same(ours, expected)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (np.exceptions.AxisError, lambda xp: xp.unique(xp.ones(2), axis=1)),
        (ValueError, lambda xp: xp.isin(xp.ones(2), xp.ones(2), kind="table")),
        (ValueError, lambda xp: xp.isin(xp.ones(2), xp.ones(2), kind="hash")),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)


@pytest.mark.sampled
@each_dtype("iu")
@pytest.mark.parametrize("end", ["min", "max"])
def test_unique_of_many_integers_that_lie_close_together(device, dtype, end):
    span = min(np.iinfo(dtype).max - np.iinfo(dtype).min, 3000)
    steps = np.random.default_rng(0).integers(0, span + 1, 5000) // 3 * 3
    x = np.array([getattr(np.iinfo(dtype), end) + (k if end == "min" else -k) for k in steps.tolist()], dtype)
    agree(lambda xp, x: (*xp.unique(x, return_counts=True), *xp.unique(x.reshape(50, 100), False, True, True)), x)
    agree(lambda xp, x: (xp.intersect1d(x, x[:4200] // 2 * 2), xp.setxor1d(x, x[:4200] // 2 * 2)), x)
