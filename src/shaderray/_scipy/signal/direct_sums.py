"""Convolution by sums of products, which is exact for integers."""

from functools import reduce
from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import SMALL
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.manipulation.padding import pad
from shaderray._numpy.manipulation.shapes import flip, moveaxis
from shaderray._numpy.manipulation.sliding_windows import sliding_window_view
from shaderray._numpy.math.arithmetic import add
from shaderray._numpy.math.sliding_products import sliding_products

_MOST_TERMS = 64  # whole arrays that are added up: one for each tap, or else for each line of taps


def _along_line(x: Array, kernel: Array, axis: int, start: int, count: int) -> Array:
    """The zeros beyond the ends take no part here, as in `numpy.convolve`."""
    x, taps = moveaxis(x, axis, -1), kernel.ravel()
    n, width = x.shape[-1], len(taps)
    is_mode = (start, count) in ((width - 1, n - width + 1), ((width - 1) // 2, n))
    y = sliding_products(x, build.stretch(taps[::-1], (*x.shape[:-1], width)), count if is_mode else n + width - 1)
    return moveaxis(y if is_mode else y[..., start : start + count].copy(), -1, axis)


@macro
def _of_windows(x: Array, kernel: Array) -> Array:
    """Return the sum of the products of each window that fits with `kernel`."""
    shape = tuple(n - taps + 1 for n, taps in zip(x.shape, kernel.shape))
    if prod(shape) < SMALL or prod(kernel.shape[:-1]) > _MOST_TERMS:
        return algorithms.matmul(sliding_window_view(x, kernel.shape), kernel, x.ndim, x.ndim, 0)
    dtype, x, kernel = x.dtype, widened(x), widened(kernel)

    def term(corner: Shape) -> Array:
        shifted = x[tuple(slice(at, at + size) for at, size in zip(corner, shape))]
        if len(corner) == x.ndim:
            return shifted * kernel[(*corner, ...)]
        return sliding_products(shifted, build.stretch(kernel[corner], (*shape[:-1], kernel.shape[-1])), shape[-1])

    corners = np.ndindex(kernel.shape if kernel.size <= _MOST_TERMS else kernel.shape[:-1])
    return build.cast(reduce(add, map(term, corners)), dtype)


def by_sums(x: Array, kernel: Array, starts: Shape, counts: Shape, mode: str | None = None, **fill: Any) -> Array:
    """Return `counts` results from `starts` on, of the full convolution. Given a `mode` of `pad`, that extends `x`."""
    axis = kernel.shape.index(max(kernel.shape))
    others = [(start, count == n) for start, count, n in zip(starts, counts, x.shape)]
    is_line = kernel.size == kernel.shape[axis] <= x.shape[axis] and set(others[:axis] + others[axis + 1 :]) <= {
        (0, True)
    }
    if is_line and mode is None:
        return _along_line(x, kernel, axis, starts[axis], counts[axis])
    widths = [(taps - 1 - at, at + count - n) for n, taps, at, count in zip(x.shape, kernel.shape, starts, counts)]
    x = pad(x, np.maximum(widths, 0), mode or "constant", **fill)
    mark_reused(x._cell.node)  # or each tap would work out the edges again
    x = x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)]
    return _of_windows(x, flip(kernel))
