"""Minimum and maximum filters, on which grey morphology rests."""

import warnings
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.conversion import on_device
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import BOOL, FLOAT64, UINT8, DType
from shaderray._graph.view import Shape
from shaderray._numpy.math.arithmetic import maximum, minimum
from shaderray._scipy.ndimage.arguments import (
    chosen_axes,
    fill_value,
    holds,
    host_mask,
    one_mode,
    output_for,
    per_axis,
    reach_before,
    reaches_before,
    real_image,
    spread_axes,
    truncated,
)
from shaderray._scipy.ndimage.windows import Run, extended, fold_runs, is_constant, on_axis, runs_of, sliding, tap

_COMBINE = {"minimum": minimum, "maximum": maximum}


@macro
def _of_lines(op: str, x: Array, fill: Array, axis: int, size: int, before: int, mode: str) -> Array:
    window, reaches = on_axis(size, axis, x.ndim, 1), on_axis(before, axis, x.ndim)
    return sliding(_COMBINE[op], extended(x, window, reaches, mode, fill, size), axis, size).copy("K")


def _along(name: str, op: str, x: Array, axis: int, size: int, before: int, mode: Any, cval: Any) -> Array:
    mode = one_mode(name, mode)
    cval = cval if is_constant(mode) else 0
    x = x if holds(x.dtype, cval) else build.cast(x, FLOAT64)
    return _of_lines(op, x, fill_value(name, cval, x), axis, size, before, mode) if x.size else x


@macro
def _of_runs(op: str, x: Array, fill: Array, runs: tuple[Run, ...], window: Shape, before: Shape, mode: str) -> Array:
    padded = extended(x, window, before, mode, fill, sum(length for _, length in runs))
    return fold_runs(_COMBINE[op], padded, runs, x.shape).copy("K")


def over_footprint(op: str, x: Array, footprint: NDArray[np.bool_], before: Shape, mode: str, fill: Array) -> Array:
    """Return the "minimum" or the "maximum" under a footprint of the rank of `x`, which has a true element."""
    if not x.size or not x.ndim:
        return x
    if not footprint.all():
        return _of_runs(op, x, fill, tuple(runs_of(footprint, x.ndim - 1)), footprint.shape, before, mode)
    for axis, size in enumerate(footprint.shape):
        x = _of_lines(op, x, fill, axis, size, before[axis], mode) if size > 1 else x
    return x


@macro
def _of_sums(
    op: str, x: Array, fill: Array, heights: Array, used: tuple[Shape, ...], before: Shape, mode: str
) -> Array:
    """With integers SciPy makes the first sum in float64, and lets the others wrap."""
    x = build.cast(x, UINT8) if x.dtype == BOOL else x
    padded, combine = extended(x, heights.shape, before, mode, fill, len(used)), _COMBINE[op]
    heights = build.cast(heights, x.dtype if x.dtype.kind == "f" else FLOAT64)
    heights = heights if op == "maximum" else -heights
    whole = truncated(heights, x.dtype)
    first = tap(padded, used[0], x.shape) + heights[(*used[0], ...)]
    others = (tap(padded, corner, x.shape) + whole[(*corner, ...)] for corner in used[1:])
    return combine(first, reduce(combine, others)) if used[1:] else first


def warn_of_both(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=4)


def filtered(
    name: str,
    op: str,
    x: Array,
    shapes: tuple[Any, Any, Any],
    dtype: DType,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    is_flipped: bool = False,
) -> Array:
    """Return the extreme of each window. `shapes` holds the arguments `size`, `footprint` and `structure`."""
    (size, footprint, structure), axes = shapes, chosen_axes(name, axes, x.ndim)
    warn_of_both(size, footprint)
    if footprint is not None:
        footprint = host_mask(name, footprint)
        if not footprint.any():
            raise ValueError(f"{name}: All-zero footprint is not supported")
        if structure is None and footprint.all():
            size, footprint = footprint.shape, None
    elif structure is None and size is None:
        raise RuntimeError(f"{name}: no footprint provided, and no size")
    if footprint is None and structure is None:
        options = {"size": size, "origin": origin, "mode": mode}
        for axis, length, shift, edge in zip(axes, *(per_axis(name, *item, len(axes)) for item in options.items())):
            if length > 1:
                before = reach_before(name, int(length), shift, is_flipped)
                x = truncated(_along(name, op, x, axis, int(length), before, edge, cval), dtype)
        return truncated(x, dtype)

    order = (*(slice(None, None, -1 if is_flipped else 1),) * x.ndim, ...)
    if structure is not None:
        structure = on_device(structure, x.device, name)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
        if footprint.shape != structure.shape:
            raise RuntimeError(f"{name}: footprint and structure differ in shape: {footprint.shape}, {structure.shape}")
    footprint = spread_axes(name, "footprint", footprint, axes, x.ndim)[order]
    reaches, mode = reaches_before(name, footprint.shape, origin, axes, is_flipped), one_mode(name, mode)
    fill = fill_value(name, cval if is_constant(mode) else 0, x)
    if structure is None or not x.size:
        return truncated(over_footprint(op, x, footprint, reaches, mode, fill), dtype)
    used = tuple(map(tuple, np.argwhere(footprint).tolist()))
    return truncated(_of_sums(op, x, fill, structure.reshape(footprint.shape)[order], used, reaches, mode), dtype)


def _of_axis(op: str, input: ArrayLike, size: int, axis: int, output: Any, mode: str, cval: Any, origin: int) -> Array:
    name = f"{op}_filter1d"
    x = real_image(name, input, output)
    out, axis = output_for(name, output, x), normalize_axis_index(axis, x.ndim, name)
    if size < 1:
        raise RuntimeError(f"{name}: incorrect filter size {size}")
    return out.of(_along(name, op, x, axis, int(size), reach_before(name, int(size), origin), mode, cval))


def _of_axes(op: str, input: ArrayLike, size: Any, footprint: Any, output: Any, *options: Any) -> Array:
    name = f"{op}_filter"
    x = real_image(name, input, output)
    out = output_for(name, output, x)
    return out.of(filtered(name, op, x, (size, footprint, None), out.dtype, *options))


def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Return the least of each `size` neighbours along an axis.

    >>> sr.scipy.ndimage.minimum_filter1d(sr.asarray([3, 1, 4, 2]), 3)
    Array([1, 1, 1, 2])
    """
    return _of_axis("minimum", input, size, axis, output, mode, cval, origin)


def minimum_filter(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the least element of each window of `size`, or under a `footprint`.

    >>> sr.scipy.ndimage.minimum_filter(sr.asarray([[3, 1], [4, 2]]), 2).tolist()
    [[3, 1], [3, 1]]
    """
    return _of_axes("minimum", input, size, footprint, output, mode, cval, origin, axes)


def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Return the largest of each `size` neighbours along an axis.

    >>> sr.scipy.ndimage.maximum_filter1d(sr.asarray([3, 1, 4, 2]), 3)
    Array([3, 4, 4, 4])
    """
    return _of_axis("maximum", input, size, axis, output, mode, cval, origin)


def maximum_filter(
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the largest element of each window of `size`, or under a `footprint`.

    >>> sr.scipy.ndimage.maximum_filter(sr.asarray([[3, 1], [4, 2]]), 2).tolist()
    [[3, 3], [4, 4]]
    """
    return _of_axes("maximum", input, size, footprint, output, mode, cval, origin, axes)
