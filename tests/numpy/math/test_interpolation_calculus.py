import numpy as np
import pytest

from chapters import MILLION, assert_both_raise, on_cpu
from support import agree, assert_close, each_dtype, moderate


@pytest.mark.sampled
def test_interp(device):
    x = np.array([[-9, 0, 0.5, 1], [2.5, 4, 7, np.nan]])
    agree(lambda xp, *arrays: xp.interp(*arrays), x, [0.0, 1, 1, 4], [3.0, -1, 2, 8], check=assert_close)


@on_cpu
@pytest.mark.parametrize("options", [{}, {"left": -7, "right": 7}, {"period": 3.5}, {"period": -20}], ids=str)
@pytest.mark.parametrize("fp", [[3, -1, 2, 8], [1j, 2, 3 - 1j, 0], [np.inf, np.inf, 1, -np.inf], [5.0]], ids=str)
def test_interp_options(device, fp, options):
    def values(xp, x, points, fp):
        return [xp.interp(given, points, fp, **options) for given in (x, 1.25, x[:0])]

    agree(values, np.arange(-2, 6, 0.5, "f4"), [0, 1, 3, 4][: len(fp)], fp, check=assert_close)


@pytest.mark.sampled
def test_gradient_trapezoid_and_convolution(device):
    def results(xp, f, x):
        slopes = *xp.gradient(f), xp.gradient(f, x, axis=1, edge_order=2)
        return *slopes, xp.trapezoid(f, x), xp.convolve(f[0], x[:3]), xp.correlate(f[0], x[:4], "same")

    agree(results, moderate((4, 9), "f4"), np.arange(9, dtype="f4") ** 1.5, check=assert_close)


@on_cpu
@each_dtype("iufc")
@pytest.mark.parametrize("edge_order", [1, 2])
@pytest.mark.parametrize("spacings", [(), (0.5,), (2, [0, 1, 3, 4, 8]), ([1, 2, 3], np.float64(3))], ids=str)
def test_gradient_options(device, dtype, edge_order, spacings):
    agree(lambda xp, f: xp.gradient(f, *spacings, edge_order=edge_order), moderate((3, 5), dtype), check=assert_close)


@on_cpu
@pytest.mark.parametrize("dtype", ["i4", "f4", "c16"])
@pytest.mark.parametrize("axis", [0, -1])
def test_trapezoid_options(device, dtype, axis):
    def integrals(xp, y, x):
        return [xp.trapezoid(y, *args, axis=axis) for args in ((), (None, 0.5), (x,), (x[0],))]

    agree(integrals, moderate((4, 4), dtype), moderate((4, 4), "f4", 1), check=assert_close)


@on_cpu
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("sizes", [(1, 1), (6, 3), (7, 4), (4, 7), (3, 6), (2, 6), (4, 4), (5, 5)], ids=str)
@pytest.mark.parametrize("dtypes", [("?", "?"), ("i1", "u1"), ("f2", "f2"), ("c16", "c8")], ids=str)
def test_convolution_modes(device, mode, sizes, dtypes):
    a, v = (moderate(size, dtype, seed) for seed, (size, dtype) in enumerate(zip(sizes, dtypes)))
    agree(lambda xp, a, v: (xp.convolve(a, v, mode), xp.correlate(a[::-1], v, mode)), a, v, check=assert_close)


@pytest.mark.sampled
def test_a_million_samples(device):
    agree(lambda xp, a: (xp.convolve(a, a[:5]), xp.correlate(a, a[2:])), moderate(MILLION, "i4"))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.interp(1, [1, 2], [1])),
        (ValueError, lambda xp: xp.interp(1, [], [])),
        (ValueError, lambda xp: xp.interp(1, [1], [1], period=0)),
        (TypeError, lambda xp: xp.interp(xp.asarray([1j]), [1], [1])),
        (ValueError, lambda xp: xp.gradient([1])),
        (ValueError, lambda xp: xp.gradient([1, 2], edge_order=2)),
        (ValueError, lambda xp: xp.gradient([1, 2], [1, 2, 3])),
        (TypeError, lambda xp: xp.gradient([1, 2], 1, 1)),
        (ValueError, lambda xp: xp.convolve([], [1])),
        (ValueError, lambda xp: xp.convolve([[1]], [1])),
        (ValueError, lambda xp: xp.correlate([1], [1], "wide")),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)


@pytest.mark.sampled
def test_unwrap(device):
    agree(lambda xp, x: xp.unwrap(x, axis=0), moderate((3, 3000), "f4"), check=assert_close)


@on_cpu
@each_dtype("ifc")
@pytest.mark.parametrize("options", [{}, {"period": 4}, {"period": 5}, {"period": 4, "discont": 3.5}], ids=str)
def test_unwrap_keeps_the_direction_of_half_a_period(device, dtype, options):
    if dtype.kind == "c":
        assert_both_raise(TypeError, lambda xp: xp.unwrap(xp.ones(2, dtype), **options))
    else:
        x = np.array([0, 2, 0, 3, 9, -1, 5], dtype)
        agree(lambda xp, x: (xp.unwrap(x, **options), xp.unwrap(x[:1]), xp.unwrap(x[:0])), x, check=assert_close)
