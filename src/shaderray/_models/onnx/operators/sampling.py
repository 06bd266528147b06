"""Reading pictures at places that are data, and choosing among boxes."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import inf
from typing import Any, Literal, TypeAlias

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.operators.resizing import cubic
from shaderray._models.onnx.table import Number, operator
from shaderray._numpy.indexing.gather import gather_elements, in_range
from shaderray._numpy.manipulation.shapes import along

Taps: TypeAlias = list[tuple[Array, Array]]  # along one axis: whole positions, and their weights


def _taps(places: Array, mode: str) -> Taps:
    if mode == "nearest":
        return [(sr.rint(places), sr.ones_like(places))]
    low = sr.floor(places)
    fraction = places - low
    if mode.endswith("linear"):
        return [(low, 1 - fraction), (low + 1, fraction)]
    return [(low + step, cubic(abs(fraction - step), -0.75)) for step in (-1, 0, 1, 2)]


def _sampled(x: Array, batch: Array, axes: Sequence[Taps]) -> Array:
    """Return the weighted sum over the taps of all spatial axes, with the channels last. Positions are clamped."""
    source, terms = sr.moveaxis(widened(x), 1, -1), []
    for corner in product(*axes):
        positions = [sr.clip(place, 0, size - 1).astype(sr.int32) for (place, _), size in zip(corner, x.shape[2:])]
        weight = reduce(sr.multiply, [weight for _, weight in corner])[..., None]
        values = gather_elements(source, [index[..., None] for index in (batch, *positions)], "sampling")
        terms.append(sr.where(weight == 0, 0, values * weight))
    return reduce(sr.add, terms)


def _reflected(places: Array, low: float, high: float) -> Array:
    span = high - low
    return high - abs((places - low) % (2 * span) - span) if span else sr.zeros_like(places)


@operator("GridSample")
def grid_sample(
    x: Array,
    grid: Array,
    *,
    align_corners: int = 0,
    mode: Literal["nearest", "linear", "bilinear", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Array:
    if grid.ndim != x.ndim or (len(grid), grid.shape[-1]) != (len(x), x.ndim - 2):
        raise ValueError(f"a grid of shape {grid.shape} does not suit an array of shape {x.shape}")
    axes, margin = [], 0 if align_corners else 0.5
    for axis, size in enumerate(x.shape[2:]):
        low, high = -margin, size - 1 + margin
        places = (widened(grid[..., -1 - axis]) + 1) * ((high - low) / 2) + low
        if padding_mode == "reflection" and mode == "nearest":  # ties are rounded after the reflection
            places = _reflected(places, low, high)
        taps = _taps(places, mode)
        if padding_mode == "zeros":
            taps = [(place, sr.where((place >= 0) & (place < size), weight, 0)) for place, weight in taps]
        elif padding_mode == "reflection":
            taps = [(_reflected(place, low, high), weight) for place, weight in taps]
        axes.append(taps)
    batch = along(sr.arange(len(x), dtype=sr.int32), 0, grid.ndim - 1)
    return sr.moveaxis(_sampled(x, batch, axes), -1, 1).astype(x.dtype, copy=False)


def _bin_taps(start: Array, length: Array, bins: int, ratio: int, size: int) -> Taps:
    """Return taps of shape (boxes, bins, samples). Those of a bin weigh 1 in all, less what lies outside."""
    step = (length / bins)[:, None, None]
    count = sr.full_like(step, ratio) if ratio else sr.ceil(step)
    samples = sr.arange(ratio or int(count.max(initial=1)), dtype=step.dtype)
    places = start[:, None, None] + step * (sr.arange(bins, dtype=step.dtype)[:, None] + (samples + 0.5) / count)
    is_counted = (samples < count) & (places >= -1) & (places <= size)
    return [(at, sr.where(is_counted, weight / count, 0)) for at, weight in _taps(places, "linear")]


@operator("RoiAlign")
def roi_align(
    x: Array,
    boxes: Array,
    batch: Array,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel",
    mode: Literal["avg"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
    opset: int,
) -> Array:
    if boxes.shape != (len(batch), 4):
        raise ValueError(f"{len(batch)} batch indices need boxes of shape ({len(batch)}, 4), not {boxes.shape}")
    is_centred = opset >= 16 and coordinate_transformation_mode == "half_pixel"
    corners = widened(boxes) * spatial_scale - 0.5 * is_centred
    lengths = sr.maximum(corners[:, 2:] - corners[:, :2], -inf if is_centred else 1)
    rows = _bin_taps(corners[:, 1], lengths[:, 1], output_height, sampling_ratio, x.shape[2])
    columns = _bin_taps(corners[:, 0], lengths[:, 0], output_width, sampling_ratio, x.shape[3])
    axes = [
        [(sr.expand_dims(at, new), sr.expand_dims(weight, new)) for at, weight in taps]
        for taps, new in ((rows, (3, 4)), (columns, (1, 2)))
    ]
    values = _sampled(x, along(in_range(batch, len(x), 0, x.device, "RoiAlign"), 0, 5), axes)
    return sr.moveaxis(values.sum((2, 4)), -1, 1).astype(x.dtype, copy=False)


@operator("NonMaxSuppression")
def non_max_suppression(
    boxes: Array,
    scores: Array,
    limit: Number = None,
    overlap: Number = None,
    least: Number = None,
    *,
    center_point_box: int = 0,
) -> Array:
    if center_point_box:
        boxes = sr.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)
    options: dict[str, Any] = {"iou_threshold": overlap or 0, "score_threshold": -inf if least is None else least}
    rows = [sr.zeros((0, 3), sr.int64)]
    for batch, label in product(*map(range, scores.shape[:2])):
        chosen, _ = sr.image.non_max_suppression(boxes[batch], scores[batch, label], max(limit or 0, 0), **options)
        rows.append(sr.stack([sr.full_like(chosen, batch), sr.full_like(chosen, label), chosen], -1))
    return sr.concatenate(rows)
