"""Non-maximum suppression: a step on the device for each box that is kept."""

from math import inf

from shaderray._array import build
from shaderray._array.arguments import as_float
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import INT64
from shaderray._nn.operands import floats, whole_number
from shaderray._numpy.creation.arrays import full
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import maximum, minimum
from shaderray._numpy.math.transcendental import exp
from shaderray._numpy.reductions import sums_extremes

_STEPS_A_LOOK = 16  # between downloads of whether any box is left


def _overlaps(low: Array, high: Array, chosen: Array) -> Array:
    """Return the intersection over union of each box with the `chosen` one, and 0 if either has no area."""
    own_low, own_high = pick(low, 0, chosen), pick(high, 0, chosen)
    shared, area, own_area = (
        sides[..., 0] * sides[..., 1]
        for sides in (maximum(minimum(high, own_high) - maximum(low, own_low), 0), high - low, own_high - own_low)
    )
    return shared / where(shared > 0, area + own_area - shared, 1)


def non_max_suppression(
    boxes: ArrayLike,
    scores: ArrayLike,
    limit: int,
    *,
    iou_threshold: float = 0.5,
    score_threshold: float = -inf,
    sigma: float = 0,
    pad: bool = False,
) -> tuple[Array, Array]:
    """Choose up to `limit` of `boxes`, (n, 4), best score first, and return their indices and scores.

    A box is two opposite corners. It is dropped if its score is not above `score_threshold`, or if its intersection
    over union with a chosen box is above `iou_threshold`. With a `sigma`, each lesser overlap multiplies its score by
    `exp(-iou**2 / (2 * sigma))`. With `pad`, the results have length `limit`, ending in indices of -1 and scores of 0;
    then nothing is downloaded, so it works under `jit`.

    >>> sr.image.non_max_suppression([[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]], [0.5, 0.9, 0.1], 10)
    (Array([1, 2]), Array([0.9, 0.1]))
    """
    name = "non_max_suppression"
    dtype, (boxes, scores) = floats(name, boxes, scores)
    limit = whole_number(name, "limit", limit)
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise ValueError(
            f"{name}: boxes and scores need the shapes (n, 4) and (n,), not {boxes.shape} and {scores.shape}"
        )
    if not (0 <= iou_threshold <= 1 and decide(sigma >= 0) and score_threshold == score_threshold):
        raise ValueError(
            f"{name}: needs an iou_threshold in [0, 1], a sigma that is not negative and a score_threshold that is a "
            f"number, not {iou_threshold}, {sigma} and {score_threshold}"
        )
    low, high = minimum(boxes[:, :2], boxes[:, 2:]), maximum(boxes[:, :2], boxes[:, 2:])
    numbers, steps = build.iota(len(scores), scores.device), min(limit, len(scores))
    indices, kept = (
        full(limit if decide(pad) else steps, v, t, device=scores.device) for v, t in ((-1, INT64), (0, dtype))
    )
    for step in range(steps):
        scores = where(scores > as_float(score_threshold, "non_max_suppression"), scores, -inf)
        chosen = sums_extremes.argmax(scores)
        best = pick(scores, 0, chosen)
        indices[step], kept[step] = where(best > -inf, chosen, -1), where(best > -inf, best, 0)
        if not decide(pad) and step % _STEPS_A_LOOK == _STEPS_A_LOOK - 1 and indices[step] < 0:
            break
        overlaps = _overlaps(low, high, chosen)
        is_dropped = (
            (overlaps > as_float(iou_threshold, "non_max_suppression")) | (numbers == chosen) | (scores == -inf)
        )
        scores = (
            where(is_dropped, 0, scores) * exp(overlaps * overlaps * (-0.5 / as_float(sigma, "non_max_suppression")))
            if decide(sigma)
            else scores
        )
        scores = where(is_dropped, -inf, scores)
    count = limit if decide(pad) else int(sums_extremes.count_nonzero(indices >= 0))
    return indices[:count], kept[:count]
