"""Median and rank filters. A small window is sorted in registers; larger ones are sorted in slabs of the array."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import from_host
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, INT32, UINT8
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.custom_gradients import detached, is_differentiated
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.manipulation.sliding_windows import sliding_window_view
from shaderray._scipy.ndimage.arguments import (
    chosen_axes,
    fill_value,
    host_mask,
    one_mode,
    output_for,
    per_axis,
    reaches_before,
    real_image,
    spread_axes,
)
from shaderray._scipy.ndimage.extremes import filtered, warn_of_both
from shaderray._scipy.ndimage.windows import extended, is_constant, stored, tap

_REGISTERS = 128  # words of a thread, for its window
_SLAB_BYTES = 1 << 25  # of windows that are sorted at a time, counting 8 for each element at least


@macro
def _in_registers(
    x: Array, fill: Array, rank: Array, used: tuple[Shape, ...], window: Shape, before: Shape, mode: str
) -> Array:
    padded = stored(extended(x, window, before, mode, fill, len(used)))
    values = detached(padded)
    found = build.apply(primitives.ORDER_STATISTIC, x.dtype, rank, *(tap(values, at, x.shape) for at in used))
    if not is_differentiated(padded):
        return found
    taps = (tap(padded, corner, x.shape) for corner in reversed(used))  # the first that holds it gets the gradient
    return reduce(lambda later, own: where(own == found, own, later), taps, found)


def _by_sorting(padded: Array, rank: int, footprint: Any, shape: Shape) -> Array:
    corners = [from_host(at.astype(INT32), padded.device, "rank_filter") for at in footprint.nonzero()]
    result = build.stretch(build.constant(0, padded.dtype, padded.device), shape).copy()
    room = max(_SLAB_BYTES // 8 // corners[0].size, 1)
    slab: list[int] = []
    for size in reversed(shape):
        slab.insert(0, min(size, room))
        room //= slab[0]
    for number in np.ndindex(*(-(-size // step) for size, step in zip(shape, slab))):
        start = [min(k * step, size - step) for k, step, size in zip(number, slab, shape)]  # so all have one shape
        part = tap(padded, start, tuple(step + taps - 1 for step, taps in zip(slab, footprint.shape)))
        windows = sliding_window_view(part, footprint.shape)
        if footprint.all():
            rows = windows.reshape(*slab, -1)
        else:
            source = moveaxis(windows, range(len(slab), windows.ndim), range(len(slab)))
            rows = gather_elements(source[..., None], corners, "rank_filter")
        result[tuple(slice(at, at + step) for at, step in zip(start, slab))] = algorithms.sort(rows)[..., rank]
    return result


def _ranked(
    name: str,
    rank_among: Callable[[int], int],
    input: ArrayLike,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Array:
    warn_of_both(size, footprint)
    x = real_image(name, input, output)
    out, axes = output_for(name, output, x), chosen_axes(name, axes, x.ndim)
    if footprint is None and size is None:
        raise RuntimeError(f"{name}: no footprint or filter size provided")
    given = np.ones(per_axis(name, "size", size, len(axes)), bool) if footprint is None else host_mask(name, footprint)
    footprint, count = spread_axes(name, "footprint", given, axes, x.ndim), int(given.sum())
    before, rank = reaches_before(name, footprint.shape, origin, axes), rank_among(count)
    if not -count <= rank < count:
        raise RuntimeError(f"{name}: rank not within filter footprint size: {rank}, among {count} elements")
    rank %= count
    if rank in (0, count - 1):
        op, order = "maximum" if rank else "minimum", sorted(axes)
        origins = [before[axis] - footprint.shape[axis] // 2 for axis in order]
        return out.of(filtered(name, op, x, (None, given, None), out.dtype, mode, cval, origins, order))
    mode = one_mode(name, mode)
    fill = fill_value(name, cval if is_constant(mode) else 0, x)
    x = build.cast(x, UINT8) if x.dtype == BOOL else x
    if not x.size:
        return out.of(x)
    if count * max(x.itemsize // 4, 1) > _REGISTERS:
        return out.of(_by_sorting(extended(x, footprint.shape, before, mode, fill, count), rank, footprint, x.shape))
    used = tuple(map(tuple, np.argwhere(footprint).tolist()))
    return out.of(_in_registers(x, fill, build.constant(rank, INT32, x.device), used, footprint.shape, before, mode))


def rank_filter(
    input: ArrayLike,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the element of a `rank` in each window. A negative one counts from the largest.

    >>> sr.scipy.ndimage.rank_filter(sr.asarray([3, 1, 4, 2, 9]), -2, 5)
    Array([3, 3, 4, 9, 9])
    """
    rank = operator.index(rank)
    return _ranked("rank_filter", lambda _: rank, input, size, footprint, output, mode, cval, origin, axes)


def median_filter(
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
    """Return the median of each window; of an even number of elements, the upper one.

    >>> sr.scipy.ndimage.median_filter(sr.asarray([3, 1, 4, 2, 9]), 3)
    Array([3, 3, 2, 4, 9])
    """
    return _ranked("median_filter", lambda count: count // 2, input, size, footprint, output, mode, cval, origin, axes)


def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the element at a `percentile` of each window. A negative one counts from 100.

    >>> sr.scipy.ndimage.percentile_filter(sr.asarray([3, 1, 4, 2, 9]), 25, 5)
    Array([1, 2, 2, 2, 2])
    """
    name, share = "percentile_filter", percentile + 100.0 if percentile < 0 else percentile
    if not 0 <= share <= 100:
        raise RuntimeError(f"{name}: invalid percentile {percentile}; it must be from -100 to 100")

    def rank_among(count: int) -> int:
        return min(int(count * float(share) / 100), count - 1)

    return _ranked(name, rank_among, input, size, footprint, output, mode, cval, origin, axes)
