import numpy as np
import pytest

import shaderray as sr

from chapters import LONG_AXES, MILLION, assert_both_raise, on_cpu
from support import agree, assert_close, assert_same, assert_within_ulp, each_dtype, moderate


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "diff"])
def test_each_dtype(device, name, dtype):
    agree(lambda xp, x: getattr(xp, name)(x, axis=1), moderate((3, 6), dtype), check=assert_close)


@on_cpu
@pytest.mark.parametrize("shape", [(), (1,), (0,), (5,), (2, 0), (3, 1), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_axes_and_shapes(device, shape, axis):
    def scans(xp, x):
        results = [xp.cumsum(x, axis), xp.cumprod(x.T, axis, "i2")]
        if axis is not None or x.ndim < 2:
            results += [f(x, axis=axis, include_initial=True) for f in (xp.cumulative_sum, xp.cumulative_prod)]
        return results

    agree(scans, moderate(shape, "i1"))


@on_cpu
def test_out_and_memory_order(device):
    agree(lambda xp, x: xp.cumsum(x, 0, out=x), moderate((3, 4), "i4"))
    agree(lambda xp, x: xp.cumulative_sum(x, out=xp.zeros(5, "f4"), include_initial=True), moderate(4, "i4"))
    for host in (np.ones((3, 4)), np.ones((3, 4)).T):
        assert [sr.cumsum(host, axis).strides for axis in (0, 1)] == [host.strides] * 2


@pytest.mark.sampled
@LONG_AXES
def test_axes_of_a_million_elements(device, shape, axis):
    agree(lambda xp, x: (xp.cumsum(x, axis, "i4"), xp.cumprod(x | 1, axis, "i4")), moderate(shape, "i4"))
    agree(lambda xp, x: xp.cumulative_sum(x, axis=axis, include_initial=True), moderate(shape, bool))


@pytest.mark.sampled
def test_a_long_running_sum_stays_accurate_and_repeats(device):
    host = np.random.default_rng(0).random(MILLION, "f4")
    first, second = (sr.cumsum(host) for _ in range(2))
    assert_within_ulp(first, host.cumsum(dtype="f8"), 16)
    assert_same(second, np.asarray(first))


@pytest.mark.sampled
def test_float16_accumulates_in_float32(device):
    assert_same(sr.cumsum(sr.ones(5000, "f2")), np.arange(1, 5001).astype("f2"))


@pytest.mark.sampled
def test_differences(device):
    def differences(xp, x):
        return (
            xp.diff(x, 2, 0),
            xp.diff(x, 0),
            xp.diff(x, 9),
            xp.diff(x, prepend=0, append=x[:, :2]),
            xp.ediff1d(x, [1, 2], 7),
        )

    agree(differences, moderate((4, 5), "i4"))


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.cumulative_sum(xp.ones((2, 2)))),
        (np.exceptions.AxisError, lambda xp: xp.cumsum(xp.ones(2), 1)),
        (ValueError, lambda xp: xp.cumsum(xp.ones(2), out=xp.ones(3))),
        (ValueError, lambda xp: xp.diff(xp.ones(2), -1)),
        (ValueError, lambda xp: xp.diff(xp.ones(()))),
        (TypeError, lambda xp: xp.ediff1d(xp.arange(3), to_end=0.5)),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)
