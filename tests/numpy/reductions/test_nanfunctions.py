import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu, with_nan
from support import agree, assert_close, assert_same, assert_within_ulp, each_dtype, moderate

NAMES = [f"nan{name}" for name in "sum prod max min mean var std argmax argmin cumsum cumprod median".split()]


@pytest.mark.sampled
@pytest.mark.parametrize("name", NAMES)
def test_each_function(device, name):
    agree(lambda xp, x: getattr(xp, name)(x, axis=1), with_nan((5, 9), "f4"), check=assert_close)


@on_cpu
@each_dtype()
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axis", [None, 0])
def test_each_dtype(device, name, dtype, axis):
    x = (with_nan if dtype.kind in "fc" else moderate)((7, 2), dtype)
    agree(lambda xp, x: getattr(xp, name)(x, axis=axis), x / 2 if dtype == "f2" else x, check=assert_close)


@pytest.mark.sampled
@pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy", "ignore:All-NaN|Mean of empty|Degrees of freedom")
def test_slices_of_nothing_but_nan(device):
    def reduce(xp, x):
        plain = [getattr(xp, name)(x, axis=1) for name in NAMES if "arg" not in name]
        return *plain, xp.nanvar(x, 1, ddof=2), xp.nanmax(x, 1, initial=0)

    agree(reduce, np.array([[np.nan] * 3, [1, np.nan, 3], [-4, -2, -9]], "f4"), check=assert_close)
    assert_same(sr.nanmax(np.array([np.nan, -np.inf], "f4")), np.float32(-np.inf))
    assert_both_raise(ValueError, lambda xp: xp.nanargmax(xp.asarray([[np.nan], [1]], "f4"), 1))


@on_cpu
def test_keywords(device):
    def reduce(xp, x, mask):
        return (
            xp.nansum(x, (0, 2), "f4", keepdims=True, initial=2, where=mask),
            xp.nanmin(x, 2, initial=1, where=mask),
            xp.nanmean(x, (1, 2), out=xp.zeros(2), where=mask),
            xp.nanstd(x, 2, correction=1, where=mask, mean=xp.nanmean(x, 2, keepdims=True)),
            xp.nanargmin(x, 2, keepdims=True),
        )

    agree(reduce, with_nan((2, 3, 30), "f8"), moderate(30, bool), check=assert_close)
    assert_both_raise(TypeError, lambda xp: xp.nanmean(xp.ones(2), dtype=int))


@pytest.mark.sampled
@pytest.mark.full_only
def test_a_million_elements(device):
    host = with_nan(MILLION, "f4") + 9
    x = sr.asarray(host)
    for name in ("nanmax", "nanmin", "nanargmax", "nanargmin", "nanmedian"):
        assert_same(getattr(sr, name)(x), getattr(np, name)(host))
    for name in ("nansum", "nanmean", "nanvar", "nanstd"):
        assert_within_ulp(getattr(sr, name)(x), getattr(np, name)(host, dtype="f8"), 8)
    agree(lambda xp, signs: (xp.nanprod(signs), xp.nancumprod(signs), xp.nancumsum(signs)), np.sign(host - 9.0001))
