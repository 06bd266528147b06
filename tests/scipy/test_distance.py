"""`cdist`, `pdist` and `squareform` against SciPy's."""

import numpy as np
import pytest
import scipy.spatial.distance

import shaderray as sr
from shaderray.scipy.spatial.distance import cdist, pdist, squareform

from differences import check_gradient
from support import assert_close, assert_same, by_default_on, counting, each, each_dtype, moderate

SMOOTH = "braycurtis canberra chebyshev cityblock correlation cosine euclidean minkowski sqeuclidean".split()
UNWEIGHTED = "jensenshannon mahalanobis seuclidean".split()
BOOLEAN = "dice hamming jaccard rogerstanimoto russellrao sokalsneath yule".split()


def points(metric, count, seed):
    x = moderate((count, 5), "f4", seed)
    return x > 0 if metric in BOOLEAN else abs(x) if metric == "jensenshannon" else x


def agree(metric, **options):
    a, b = points(metric, 9, 0), points(metric, 7, 1)
    options |= {"p": 3} if metric == "minkowski" else {}
    expected = scipy.spatial.distance.cdist(a, b, metric, **options)
    assert_close(
        cdist(sr.asarray(a), sr.asarray(b), metric, **options), expected, ulp=1e10 if metric in UNWEIGHTED else 32
    )


@by_default_on("cpu")
@each("metric", *SMOOTH, *UNWEIGHTED, *BOOLEAN)
def test_every_metric(device, metric):
    agree(metric)


@each("metric", *SMOOTH, *BOOLEAN)
def test_weights(metric):
    with sr.default_device("cpu"):
        agree(metric, w=np.array([1, 0, 2.5, 1, 3]))


@by_default_on("cpu", "webgpu")
def test_equal_points_are_at_zero_and_no_pair_is_stored_by_coordinates(device):
    x = moderate((200, 30), "f8") + 1e6
    points = sr.asarray(x)
    with counting() as moved:
        sr.compute(found := cdist(points, points))
    assert not np.diagonal(np.asarray(found)).any()
    assert_close(found, scipy.spatial.distance.cdist(x, x))
    assert moved.peak_bytes < 2 * found.nbytes


@each("metric", *SMOOTH, *UNWEIGHTED)
def test_transforms(metric):
    a, b = (points(metric, 4, seed).astype(float) for seed in (0, 1))
    with sr.default_device("cpu"):
        check_gradient(lambda a, b: cdist(a, b, metric), a, b)
        assert_close(sr.jit(cdist)(a, b, metric), scipy.spatial.distance.cdist(a, b, metric), ulp=100)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"metric": "near"}, ValueError, "Unknown Distance Metric: near"),
        ({"metric": max}, NotImplementedError, "lacks metrics that are functions"),
        ({"metric": "minkowski", "p": 0}, ValueError, "p must be greater than 0"),
        ({"p": 3}, TypeError, "no argument 'p'"),
        ({"w": [1, -1]}, ValueError, "non-negative"),
        ({"w": [1]}, ValueError, r"shape \(2,\)"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with sr.default_device("cpu"), pytest.raises(error, match=message):
        cdist(np.eye(2), np.eye(2), **options)


@by_default_on("cpu")
@each("metric", *SMOOTH, *UNWEIGHTED, *BOOLEAN)
def test_pdist_by_every_metric(device, metric):
    x = points(metric, 11, 0).astype(bool if metric in BOOLEAN else float)
    assert_close(pdist(sr.asarray(x), metric), scipy.spatial.distance.pdist(x, metric), ulp=32)


@each("shape", (0, 3), (1, 3), (2, 1), (3, 0))
@each("dtype", "i2", "f4")
def test_pdist_of_few_points(shape, dtype):
    x = moderate(shape, dtype)
    with sr.default_device("cpu"):
        expected = scipy.spatial.distance.pdist(x, "minkowski", p=3)
        out = sr.zeros(expected.shape)
        assert pdist(x, "minkowski", p=3, out=out) is out
        assert_close(out, expected)


def assert_squareforms(n, dtype):
    x = moderate(n * (n - 1) // 2, dtype)
    square = squareform(sr.asarray(x))
    assert_same(square, scipy.spatial.distance.squareform(x))
    assert_same(squareform(square.T), x)


@by_default_on("cpu", "webgpu")
def test_squareform_on_every_device(device):
    assert_squareforms(131, "f4")


@pytest.mark.sampled
@each("n", 1, 2, 3, 10)
@each_dtype()
def test_squareform_keeps_the_dtype(n, dtype):
    with sr.default_device("cpu"):
        assert_squareforms(n, dtype)


def test_squareform_without_checks_reads_the_upper_triangle():
    with sr.default_device("cpu"):
        for x in moderate((4, 4), "f8"), np.empty((0, 0)), np.float32(2):
            assert_same(squareform(x, checks=False), scipy.spatial.distance.squareform(x, checks=False))


@each("metric", "euclidean", "cosine", "seuclidean", "mahalanobis")
def test_pdist_and_squareform_under_transforms(metric):
    x, expected = moderate((9, 3), "f8"), scipy.spatial.distance.pdist(moderate((9, 3), "f8"), metric)
    with sr.default_device("cpu"):
        check_gradient(lambda x: squareform(pdist(x, metric)), x)
        assert_close(sr.jit(lambda x: squareform(squareform(pdist(x, metric))))(x), expected, ulp=32)
        assert_close(sr.vmap(lambda x: pdist(x, metric))(sr.stack([-x, x]))[1], expected, ulp=32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.pdist(np.ones(3)), "pdist: X must be 2-dimensional"),
        (lambda m: m.pdist(np.eye(3), "near"), "pdist: Unknown Distance Metric"),
        (lambda m: m.pdist(np.eye(3), "mahalanobis"), "pdist: the covariance of 3 points"),
        (lambda m: m.squareform(np.ones(4)), "Incompatible vector size"),
        (lambda m: m.squareform(np.ones((2, 3))), "square matrix"),
        (lambda m: m.squareform(np.ones(3), "ToVector"), "does not suit"),
        (lambda m: m.squareform(np.eye(2)), "diagonal"),
        (lambda m: m.squareform(np.eye(2, k=1)), "symmetric"),
    ],
)
def test_bad_arguments_of_pdist_and_squareform_raise_as_in_scipy(call, message):
    with pytest.raises(ValueError):
        call(scipy.spatial.distance)
    with sr.default_device("cpu"), pytest.raises(ValueError, match=message):
        call(sr.scipy.spatial.distance)
