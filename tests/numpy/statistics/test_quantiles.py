import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu, with_nan
from support import agree, assert_close, assert_same, each_dtype, moderate

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen weibull linear
median_unbiased normal_unbiased lower higher midpoint nearest""".split()
FRACTIONS = [0, 0.01, 0.125, 0.25, 1 / 3, 0.5, 0.7, 0.875, 0.99, 1]


@pytest.mark.sampled
def test_each_function(device):
    def quantiles(xp, x, holed, q):
        plain = xp.median(x, 1), xp.median(holed, 1), xp.quantile(x, 0.3, 1), xp.percentile(holed, [10, 50], 1)
        return *plain, xp.quantile(x, q, 1), xp.nanpercentile(holed, 30, 1), xp.nanquantile(holed, q, 1)

    holed = np.concatenate([with_nan((3, 8), "f4"), moderate((1, 8), "f4")])
    agree(quantiles, moderate((4, 8), "f4"), holed, np.array([0.25, 0.625], "f4"), check=assert_close)


@on_cpu
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [1, 2, 4, 9, 20])
def test_each_method(device, method, length):
    def quantiles(xp, x, holed, q):
        given = [xp.quantile(x, given, 1, method=method) for given in (FRACTIONS, q, 0.4, 1)]
        return *given, xp.nanquantile(holed, FRACTIONS, 1, method=method)

    x = moderate((3, length), "f8")
    agree(quantiles, x, np.concatenate([x, with_nan((3, 5), "f8")], 1), np.array(FRACTIONS), check=assert_close)


@on_cpu
@each_dtype("iuf")
@pytest.mark.parametrize("q", [30, 30.0, [30, 60], np.float32(25)], ids=repr)
def test_result_dtypes(device, dtype, q):
    def quantiles(xp, x):
        return xp.median(x), xp.percentile(x, q), xp.nanpercentile(x, q), xp.percentile(x, q, method="lower")

    agree(quantiles, moderate(10, dtype), check=assert_close)


@on_cpu
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1)], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes(device, axis, keepdims):
    def quantiles(xp, x):
        several = [xp.quantile(x, q, axis, keepdims=keepdims) for q in (0.2, [0.2, 0.9], [[0.1], [0.6]])]
        return *several, xp.median(x, axis, keepdims=keepdims), xp.nanquantile(x, [0.4], axis, keepdims=keepdims)

    agree(quantiles, moderate((3, 4, 5), "f8"), check=assert_close)


@pytest.mark.sampled
def test_weights(device):
    def quantiles(xp, x, holed, weights):
        options = {"axis": 1, "method": "inverted_cdf"}
        along = xp.quantile(x, FRACTIONS, weights=weights[0], **options)
        return along, xp.nanpercentile(holed, 40, weights=weights, **options)

    agree(quantiles, moderate((3, 9), "f4"), with_nan((3, 9), "f4"), moderate((3, 9), "u4") % 4)


@on_cpu
def test_out_scalars_and_nothing(device):
    agree(lambda xp, x: xp.percentile(x, [5, 9], 0, xp.zeros((2, 4))), moderate((3, 4), "f8"), check=assert_close)
    agree(lambda xp, x: (xp.median(x), xp.quantile(x, 0.5)), np.float32(3))
    agree(lambda xp, x: (xp.median(x, 1), xp.quantile(x, [0.5], 1)), np.ones((0, 3)))
    with pytest.warns(RuntimeWarning, match="empty"):
        assert_same(sr.median(sr.ones((2, 0)), 1), [np.nan] * 2, any_nan=True)


@pytest.mark.sampled
def test_a_million_elements(device):
    agree(lambda xp, x: (xp.median(x), xp.percentile(x, 99.9)), moderate(MILLION, "f4"), check=assert_close)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.quantile(xp.ones(2), 1.5)),
        (ValueError, lambda xp: xp.percentile(xp.ones(2), xp.asarray([50, 101]))),
        (ValueError, lambda xp: xp.quantile(xp.ones(2), 0.5, method="middle")),
        (TypeError, lambda xp: xp.quantile(xp.ones(2, complex), 0.5)),
        (IndexError, lambda xp: xp.quantile(xp.ones(0), 0.5)),
        (ValueError, lambda xp: xp.quantile(xp.ones(2), 0.5, weights=[1, 1])),
        (ValueError, lambda xp: xp.quantile(xp.ones(2), 0.5, method="inverted_cdf", weights=[2, -1])),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)
