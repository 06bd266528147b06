import pytest

from chapters import assert_both_raise, on_cpu
from support import agree, assert_close, each_dtype, moderate


@pytest.mark.sampled
def test_each_function(device):
    def statistics(xp, x, weights):
        weighted = xp.cov(x, aweights=weights, dtype="f4").astype("f4")
        return *xp.average(x, 1, weights, True), xp.cov(x, dtype="f4"), weighted, xp.corrcoef(x, dtype="f4"), xp.cov(x)

    agree(statistics, moderate((3, 20), "f4"), abs(moderate(20, "f4")), check=assert_close)


@on_cpu
@each_dtype()
def test_each_dtype(device, dtype):
    def statistics(xp, x, weights):
        return *xp.average(x, 0, returned=True), *xp.average(x, None, weights, True), xp.cov(x), xp.corrcoef(x)

    agree(statistics, moderate((3, 8), dtype), moderate((3, 8), "u1"), check=assert_close)


@on_cpu
@pytest.mark.parametrize(("axis", "shape"), [(0, (2,)), (-1, (4,)), ((2, 0), (4, 2)), ((0, 1), (2, 3, 4))], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_average_along_axes(device, axis, shape, keepdims):
    x, weights = moderate((2, 3, 4), "f8"), abs(moderate(shape, "f8"))
    agree(lambda xp, x, weights: xp.average(x, axis, weights, True, keepdims=keepdims), x, weights, check=assert_close)


@on_cpu
@pytest.mark.parametrize(
    "options",
    [
        {"bias": True},
        {"ddof": 2},
        {"fweights": [1, 2, 3, 1, 0]},
        {"aweights": [0.5, 2, 3, 1, 1], "ddof": 0},
        {"fweights": [1.0, 2, 3, 1, 2], "aweights": [0.5, 2, 3, 1, 1]},
    ],
    ids=str,
)
def test_covariance_options(device, options):
    def covariances(xp, x):
        return [xp.cov(*args, **options) for args in ((x,), (x[0],), (x, x[0] ** 2), (x.T, x.T[:, :2] ** 2, False))]

    agree(covariances, moderate((3, 5), "c16"), check=assert_close)


@on_cpu
def test_correlation_of_pairs_columns_and_one_variable(device):
    def correlations(xp, x):
        return xp.corrcoef(x[0], x[1]), xp.corrcoef(x, rowvar=False), xp.corrcoef(x[0]), xp.cov(x[:0])

    agree(correlations, moderate((3, 5), "f8"), check=assert_close)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ZeroDivisionError, lambda xp: xp.average(xp.ones(2), weights=[1, -1])),
        (TypeError, lambda xp: xp.average(xp.ones((2, 2)), weights=[1, 1])),
        (ValueError, lambda xp: xp.average(xp.ones((2, 3)), 1, [1, 1])),
        (ValueError, lambda xp: xp.cov(xp.ones((2, 2, 2)))),
        (ValueError, lambda xp: xp.cov(xp.ones(3), ddof=0.5)),
        (TypeError, lambda xp: xp.cov(xp.ones(2), fweights=[1.5, 1])),
        (ValueError, lambda xp: xp.cov(xp.ones(2), aweights=[2, -1])),
        (RuntimeError, lambda xp: xp.cov(xp.ones(2), aweights=[1, 1, 1])),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)
