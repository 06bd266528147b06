"""References for `sr.image`: SciPy's interpolation, and suppression as its definition reads."""

import math

import numpy as np
from scipy import ndimage


def sampled(picture, y, x, method="bilinear", mode="nearest", fill=0):
    """Return SciPy's values of one picture at the places (y, x)."""
    places, order = np.broadcast_arrays(y, x), int(method == "bilinear")
    planes = np.moveaxis(picture.astype("f8"), -1, 0)
    values = [ndimage.map_coordinates(plane, places, order=order, mode=mode, cval=fill) for plane in planes]
    return np.stack(values, -1).astype(picture.dtype)


def transformed(picture, matrix, size, **options):
    rows, columns = np.indices(size)
    x, y, depth = np.tensordot(matrix, [columns, rows, np.ones(size)], 1)
    return sampled(picture, y / depth, x / depth, **options)


def cropped(images, boxes, indices, size, method="bilinear", fill=0):
    crops = []
    for box, index in zip(boxes, indices):
        rows, columns = (
            (np.linspace(*ends, count) if count > 1 else ends.mean(keepdims=True)) * (side - 1)
            for ends, count, side in zip(box.reshape(2, 2).T, size, images.shape[1:])
        )
        crops.append(sampled(images[index], rows[:, None], columns, method, "constant", fill))
    return np.stack(crops)


def _overlap(one, other):
    (a, b), (c, d) = (np.sort(box.reshape(2, 2), axis=0) for box in (one, other))
    shared = np.prod(np.maximum(np.minimum(b, d) - np.maximum(a, c), 0))
    return shared and shared / (np.prod(b - a) + np.prod(d - c) - shared)


def suppressed(boxes, scores, limit, iou_threshold=0.5, score_threshold=-np.inf, sigma=0):
    left, kept = dict(enumerate(scores.tolist())), {}
    while (left := {index: score for index, score in left.items() if score > score_threshold}) and len(kept) < limit:
        best = max(left, key=left.get)
        kept[best] = left.pop(best)
        overlaps = {index: _overlap(boxes[index], boxes[best]) for index in left}
        left = {
            index: left[index] * (math.exp(-(overlap**2) / (2 * sigma)) if sigma else 1)
            for index, overlap in overlaps.items()
            if overlap <= iou_threshold
        }
    return np.array(list(kept), "i8"), np.array(list(kept.values()), scores.dtype)
