import numpy as np
import pytest

import shaderray as sr

from chapters import LONG_AXES, assert_both_raise, on_cpu
from support import agree, assert_same, each_dtype, edge_values, moderate


def shuffled_edges(dtype):
    return np.random.default_rng(0).permutation(np.tile(edge_values(dtype), 2))


@pytest.mark.sampled
@each_dtype()
def test_each_dtype_sorts_stably_with_nan_last(device, dtype):
    host = shuffled_edges(dtype)
    order = np.argsort(host, stable=True)
    assert_same(sr.argsort(host), order)
    assert_same(sr.sort(host), host[order])


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f4"])
def test_descending_is_stable_with_nan_last(device, dtype):
    host = shuffled_edges(dtype)
    values = host.tolist()
    order = sorted((k for k, v in enumerate(values) if v == v), key=values.__getitem__, reverse=True)
    order += [k for k, v in enumerate(values) if v != v]
    assert_same(sr.argsort(host, descending=True), order)
    assert_same(sr.sort(host, descending=True, stable=False), host[order])


@on_cpu
@pytest.mark.parametrize("shape", [(1,), (0,), (2, 0), (3, 1), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_axes_and_shapes(device, shape, axis):
    agree(lambda xp, x: (xp.sort(x.T, axis, "heapsort"), xp.argsort(x, axis, "stable")), moderate(shape, "i2"))


def test_a_partition_parts_at_each_kth(device):
    host, kth = moderate((3, 40), "f4"), [5, -3]
    for parted in (
        np.asarray(sr.partition(host, kth)),
        np.take_along_axis(host, np.asarray(sr.argpartition(host, kth)), 1),
    ):
        assert np.array_equal(parted[:, kth], np.partition(host, kth)[:, kth])
        assert np.array_equal(np.sort(parted[:, :5]), np.sort(host)[:, :5])
        assert np.array_equal(np.sort(parted), np.sort(host))


@on_cpu
def test_a_descending_partition_keeps_nan_last(device):
    x = sr.asarray([1, np.nan, 3, 2], "f4")
    assert x.argpartition(1, descending=True).tolist()[:2] == [2, 3]
    x.partition(1, descending=True)
    assert_same(x[1::2], np.array([2, np.nan], "f4"))


@pytest.mark.sampled("device mode", "dtype axis")
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4"])
@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_top_k(device, mode, axis, dtype):
    host = moderate((5, 7), dtype)
    if dtype == "f4":
        host[::2, 1:] = np.nan
    order = np.argsort(host.astype(float) * (-1 if mode == "largest" else 1), axis, stable=True)
    for k in (0, 3):
        values, positions = sr.top_k(host, k, axis=axis, mode=mode)
        assert_same(positions, order.take(range(k), axis))
        assert_same(values, np.take_along_axis(host, order, axis).take(range(k), axis))


@on_cpu
@pytest.mark.parametrize(("k", "mode"), [(-1, "largest"), (3, "largest"), (1, "best")])
def test_top_k_refuses(device, k, mode):
    with pytest.raises(ValueError, match=r"top_k: (k|mode)"):
        sr.top_k([1, 2], k, mode=mode)


@pytest.mark.sampled
def test_lexsort(device):
    def orders(xp, keys, last):
        return xp.lexsort(keys), xp.lexsort((keys[0], last), axis=0), xp.lexsort(keys[:, :, :0])

    agree(orders, moderate((3, 9, 20), "i4") % 3, moderate((9, 20), "f4").round())


@on_cpu
@each_dtype()
def test_sort_complex(device, dtype):
    agree(lambda xp, x: xp.sort_complex(x), moderate(9, dtype))


@pytest.mark.sampled
@LONG_AXES
def test_axes_of_a_million_elements(device, shape, axis):
    agree(lambda xp, x: (xp.sort(x, axis), xp.argsort(x, axis, stable=True)), moderate(shape, "f4"))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (np.exceptions.AxisError, lambda xp: xp.sort(xp.ones(()))),
        (ValueError, lambda xp: xp.sort(xp.ones(2), kind="bubble")),
        (ValueError, lambda xp: xp.argsort(xp.ones(2), kind="stable", stable=True)),
        (ValueError, lambda xp: xp.sort(xp.ones(2), order="name")),
        (ValueError, lambda xp: xp.partition(xp.ones(2), 2)),
        (TypeError, lambda xp: xp.argpartition(xp.ones(2), 0.5)),
        (TypeError, lambda xp: xp.lexsort(())),
        (ValueError, lambda xp: xp.lexsort((xp.ones(2), xp.ones(3)))),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)


def test_the_methods_sort_in_descending_order(device):
    x = sr.asarray([2, 5, 1], "i4")
    assert x.argsort(descending=True).tolist() == [1, 0, 2]
    x.sort(descending=True)
    assert x.tolist() == [5, 2, 1]
