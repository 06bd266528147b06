"""The borders of `pad` that are computed from the elements, rather than copied. Each function pads one axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._numpy.creation.arrays import linspace
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import flip, moveaxis, section
from shaderray._numpy.math.arithmetic import rint
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.statistics import averages, quantiles

STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": sums_extremes.max,
    "minimum": sums_extremes.min,
    "mean": averages.mean,
    "median": quantiles.median,
}


def with_ramps(x: Array, axis: int, widths: list[int], ends: Any) -> Array:
    before, after = (
        linspace(end, moveaxis(x, axis, 0)[edge], width, endpoint=False, dtype=x.dtype, axis=axis)
        for end, edge, width in zip(ends, (0, -1), widths)
    )
    return concatenate([before, x, flip(after, axis)], axis)


def with_statistic(x: Array, axis: int, widths: list[int], lengths: list[int | None], mode: str) -> Array:
    size = x.shape[axis]
    first, last = (size if length is None else min(length, size) for length in lengths)

    def statistic(start: int, stop: int) -> Array:
        value = STATISTICS[mode](section(x, axis, start, stop), axis, keepdims=True)
        return build.cast(rint(value) if x.dtype.kind in "iu" and value.dtype.kind == "f" else value, x.dtype)

    leading = statistic(0, first)
    trailing = leading if first == last == size else statistic(size - last, size)
    before, after = (
        build.stretch(value, (*x.shape[:axis], width, *x.shape[axis + 1 :]))
        for value, width in zip((leading, trailing), widths)
    )
    return concatenate([before, x, after], axis)


def with_odd_reflections(x: Array, axis: int, widths: list[int], skipped: int) -> Array:
    """Mirror the array through its ends, less the `skipped` outermost elements, and again until it is wide enough."""

    def mirrored(inward: Array, count: int) -> Array:
        turned = 2 * section(inward, axis, 0, 1) - section(inward, axis, skipped, skipped + count)
        return build.cast(turned, x.dtype)

    period, (before, after) = x.shape[axis] - skipped, widths
    while before or after:
        most = (x.shape[axis] - skipped) // period * period
        leading, trailing = mirrored(x, min(before, most)), mirrored(flip(x, axis), min(after, most))
        x = concatenate([flip(leading, axis), x, trailing], axis)
        before, after = max(before - most, 0), max(after - most, 0)
    return x


def fill_by_function(padded: Array, widths: list[list[int]], function: Callable[..., Any], options: Any) -> None:
    for axis, pair in enumerate(widths):
        rows = moveaxis(padded, axis, -1)
        for index in np.ndindex(rows.shape[:-1]):
            function(rows[(*index, ...)], tuple(pair), axis, options)
