import mpmath
import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, assert_within_ulp, each, each_dtype, emulated_in_full_only


def windows(xp, count):
    return xp.bartlett(count), xp.blackman(count), xp.hamming(count), xp.hanning(count), xp.kaiser(count, 6)


@on_cpu
@each("count", -1, 0, 1, 2, 11, 64, np.uint8(5), 4.0, 4.7, 9001)
def test_windows(device, count):
    agree(lambda xp: windows(xp, count), check=assert_close, ulp=16)


@emulated_in_full_only
def test_a_window_is_symmetric(device):
    agree(lambda xp: xp.blackman(9001), check=assert_close)
    assert sr.array_equal(sr.blackman(9001), sr.blackman(9001)[::-1])


@pytest.mark.sampled
@pytest.mark.parametrize(("dtype", "top"), [("f4", 91), pytest.param("f8", 713, marks=pytest.mark.full_only)])
def test_i0_is_accurate_on_both_sides_of_its_seam(device, dtype, top):
    x = np.r_[np.linspace(-25, 25, 401), np.linspace(25, top, 50)].astype(dtype)
    with mpmath.workdps(30):
        exact = np.array([np.longdouble(str(mpmath.besseli(0, float(value)))) for value in x])
    assert_within_ulp(sr.i0(x), exact, 12)
    assert sr.isposinf(sr.i0(np.array([top + 2, -np.inf], dtype))).all()


@on_cpu
@each_dtype("biuf")
def test_i0_in_every_dtype(device, dtype):
    agree(lambda xp, x: xp.i0(x), np.array([0, 1, 5, 10]).astype(dtype), check=assert_close)
    with pytest.raises(TypeError, match="complex"):
        sr.i0(1j)
