import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from differences import check_gradient
from pictures import suppressed
from support import assert_close, assert_same, counting

suppress = sr.image.non_max_suppression


def scene(count, dtype="f4"):
    """Return boxes, some with their corners swapped, and scores."""
    rng = np.random.default_rng(count)
    return rng.random((count, 4)).astype(dtype), rng.random(count).astype(dtype)


def check(boxes, scores, limit, **options):
    for found, expected in zip(suppress(boxes, scores, limit, **options), suppressed(boxes, scores, limit, **options)):
        assert_close(found, expected)


@pytest.mark.sampled
def test_soft_suppression_follows_its_definition(device):
    check(*scene(30), 4, iou_threshold=0.4, sigma=0.3)


@on_cpu
@pytest.mark.parametrize("limit", [0, 1, 20, 2**63 - 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"iou_threshold": 0},
        {"iou_threshold": 0.2, "score_threshold": 0.5},
        {"iou_threshold": 1, "sigma": 0.1, "score_threshold": 0.2},
    ],
)
def test_limits_and_thresholds(device, limit, options):
    for count in (0, 1, 60):
        check(*scene(count), limit, **options)


@on_cpu
def test_ties_empty_boxes_and_scores_that_are_no_numbers(device):
    boxes = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 2], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1]], "f4")
    indices, _ = suppress(boxes, np.float32([1, 1, 1, 1, -5, np.nan]), 9)
    assert indices.tolist() == [0, 2, 3, 4]  # an overlap of just the threshold is kept


@on_cpu
def test_padded_results_need_no_download(device):
    boxes, scores = scene(8)
    with counting() as moved:
        found = suppress(boxes, scores, 10, iou_threshold=0.1, pad=True)
    assert moved.bytes_downloaded == 0
    compiled = sr.jit(lambda boxes, scores: suppress(boxes, scores, 10, iou_threshold=0.1, pad=True))
    for results in (found, compiled(sr.asarray(boxes), sr.asarray(scores))):
        for ours, expected, fill in zip(results, suppressed(boxes, scores, 10, 0.1), (-1, 0)):
            assert_same(ours, np.pad(expected, (0, 10 - len(expected)), constant_values=fill))


@on_cpu
def test_soft_scores_pass_finite_differences(device):
    check_gradient(lambda boxes, scores: suppress(boxes, scores, 5, sigma=0.3)[1], *scene(12, "f8"))


@on_cpu
def test_wrong_arguments_are_named(device):
    boxes, scores = scene(3)
    with pytest.raises(ValueError, match=r"non_max_suppression: .*\(3, 4\) and \(2,\)"):
        suppress(boxes, scores[:2], 1)
    for name, value in (("iou_threshold", 50), ("sigma", -1), ("score_threshold", np.nan)):
        with pytest.raises(ValueError, match=name):
            suppress(boxes, scores, 1, **{name: value})
