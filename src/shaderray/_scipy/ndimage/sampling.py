"""The values of a spline at any places, with SciPy's edges."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import getitem
from typing import NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, view_of
from shaderray._graph.dtypes import FLOAT64, DType
from shaderray._graph.view import Shape
from shaderray._numpy.custom_gradients import is_differentiated
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.math.arithmetic import add, bitwise_and, floor, isfinite, multiply, trunc
from shaderray._scipy.ndimage.arguments import truncated
from shaderray._scipy.ndimage.blending import blended, cell_of
from shaderray._scipy.ndimage.splines import coefficients, weights_at
from shaderray._scipy.ndimage.windows import extended, stored

_RUN_UP = 12  # elements that SciPy adds before it finds coefficients, in the modes that they cannot follow exactly


class Spline(NamedTuple):
    order: int
    mode: str
    prefilter: bool
    axes: Shape  # along the others, each plane stands for itself
    is_separable: bool  # each axis has a vector of places of its own
    dtype: DType  # of the result


def _folded(place: Array, size: int, mode: str, beyond: int) -> tuple[Array, Array]:
    """Return a place near the array with the same value, and where that is not simply the fill value."""
    if mode == "constant":
        return place, (place >= 0) & (place <= size - 1)
    if mode in ("nearest", "grid-constant"):
        return clip(place, -beyond, size - 1 + beyond), place == place
    if size == 1:
        return place * 0, isfinite(place)
    place = build.cast(place, FLOAT64)
    is_early = place < 0
    if mode == "wrap":
        turns = where(place == size - 1, 0, trunc(place / (size - 1)) - is_early)
        return place - turns * (size - 1), isfinite(place)
    if mode == "grid-wrap":
        return place - floor(place / size) * size, isfinite(place)
    gap = int(mode == "reflect")  # between the last element and its image, less one
    period, ahead = 2 * (size - 1 + gap), where(is_early, -gap - place, place)
    ahead = ahead - trunc(ahead / period) * period
    is_past = (ahead >= size) | (is_early & (ahead > size - 1))
    return where(is_past, period - gap - ahead, ahead), isfinite(place)


def _weighted(weights: list[Array], *values: Array) -> Array:
    return reduce(add, map(multiply, values, weights))


def _evaluated(padded: Array, axes: Shape, places: Sequence[Array], order: int, margin: int) -> Array:
    """All taps have the same indices, each into a view of its own."""
    starts, weights = [], []
    for place in places:
        start, fraction = cell_of(place if order % 2 else place + 0.5)
        starts.append(start + (margin - order // 2))
        if order:
            weights.append(weights_at(build.cast(fraction, padded.dtype), order))
    _, sizes, strides, offset = padded._view
    kept = [1 if axis in axes else size for axis, size in enumerate(sizes)] * (len(axes) < padded.ndim)
    shape, steps = (*(sizes[axis] - order for axis in axes), *kept), (*(strides[axis] for axis in axes), *strides)

    def read(*taps: int) -> Array:
        first = offset + sum(k * step for k, step in zip(taps, steps))
        source = view_of(padded, padded._view._replace(shape=shape, strides=steps[: len(shape)], offset=first))
        return gather_elements(source, starts, "interpolation")

    if order != 1 or padded.dtype != FLOAT64:
        return blended(read, order + 1, [partial(_weighted, own) for own in weights])
    # Lines between integers often pass through halves. With SciPy's very steps, those are rounded as it rounds them.
    weights, corners = [[low, 1 - low] for low, _ in weights], np.ndindex((2,) * len(axes))
    return reduce(add, (reduce(multiply, map(getitem, weights, taps), read(*taps)) for taps in corners))


def _bordered(x: Array, axes: Shape, width: int, mode: str, fill: Array) -> Array:
    before = tuple(width * (axis in axes) for axis in range(x.ndim))
    return extended(x, tuple(2 * reach + 1 for reach in before), before, mode, fill, 1)


def _rounded(x: Array, dtype: DType) -> Array:
    """Round halves away from zero, and keep within the range of integers."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return truncated(x, dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = clip(x + where(x > 0, 0.5, -0.5), float(low), float(high) if high < 2**53 else np.nextafter(high + 1.0, 0))
    return truncated(whole, dtype) if high < 2**53 else where(x >= high, high, truncated(whole, dtype))


@macro
def sampled(x: Array, fill: Array, *places: Array, spline: Spline) -> Array:
    """Return the spline's values at `places`, one array for each of its axes. Compute in the dtype of `fill`."""
    order, mode, prefilter, axes, is_separable, dtype = spline
    prefilter, is_flat = prefilter and order > 1, mode in ("nearest", "grid-constant")
    run_up = _RUN_UP * (prefilter and is_flat)
    x = build.cast(_bordered(x, axes, run_up, mode, truncated(fill, x.dtype)), fill.dtype)
    for axis in axes if prefilter else ():
        x = coefficients("interpolation", x, order, axis, mode, x.dtype)
    beyond = order // 2 + 2  # a place this far out has no tap on the array
    margin = order // 2 + 1 + (beyond if is_flat else 1)
    folds = [_folded(p + run_up if run_up else p, x.shape[axis], mode, beyond) for axis, p in zip(axes, places)]
    # A place that is not used may be NaN, which must not reach a gradient.
    near = [where(is_used, place, 0) if is_differentiated(x, place) else place for place, is_used in folds]
    values = _bordered(x, axes, margin, "mirror" if mode in ("constant", "wrap") else mode, fill)
    for some, at in zip(zip(axes), zip(near)) if is_separable and order > 1 else [(axes, tuple(near))]:
        values = _evaluated(stored(values) if order else values, some, at, order, margin)
    return _rounded(where(reduce(bitwise_and, (is_used for _, is_used in folds)), values, fill), dtype)
