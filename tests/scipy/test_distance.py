"""`cdist` against SciPy's."""

import numpy as np
import pytest
import scipy.spatial.distance

import shaderray as sr
from shaderray.scipy.spatial.distance import cdist

from differences import check_gradient
from support import assert_close, by_default_on, counting, each, moderate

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
        ({"p": 3}, TypeError, "no argument 'p'"),
        ({"w": [1, -1]}, ValueError, "non-negative"),
        ({"w": [1]}, ValueError, r"shape \(2,\)"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with sr.default_device("cpu"), pytest.raises(error, match=message):
        cdist(np.eye(2), np.eye(2), **options)
