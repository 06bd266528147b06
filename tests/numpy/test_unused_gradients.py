"""The products in which zero times anything is zero."""

import numpy as np
import pytest

import shaderray as sr
from shaderray._numpy.unused_gradients import if_used, times

from support import assert_same

VALUES = [0.0, -0.0, 2.0, -3.0, np.inf, np.nan]


@pytest.mark.sampled
@pytest.mark.parametrize("dtypes", ["f2 f2", "f4 f4", "f8 f8", "c8 c8", "c16 f4", "f8 f4"])
def test_only_a_nan_beside_a_zero_is_replaced(device, dtypes):
    a, b = (np.array(VALUES, dtype) for dtype in dtypes.split())
    a = a[:, None]
    x, y = sr.asarray(a), sr.asarray(b)
    product = np.asarray(x * y)
    assert_same(times(x, y), np.where(np.isnan(product) & ((a == 0) | (b == 0)), 0, product), any_nan=True)
    assert_same(if_used(x, y), np.where(np.isnan(b) & (a == 0), 0, b))


def test_a_cotangent_too_small_for_the_terms_dtype_is_still_used(device):
    found = if_used(sr.asarray([1e-300, 0]), sr.asarray([np.nan, np.nan], "f4"))
    assert_same(found, np.array([np.nan, 0], "f4"))


def test_the_zero_is_a_true_zero_to_what_follows(device):
    zero, infinite = sr.asarray([0], "f4"), sr.asarray([np.inf], "f4")
    assert np.isnan(np.asarray(times(zero, infinite) * infinite)).all()
