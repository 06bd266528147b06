"""Repeating, rolling, inserting and deleting elements."""

from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import as_shape, integers, unless
from shaderray._array.assignment import as_value, fitted
from shaderray._array.conversion import asarray, common_device, on_device
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._compiler.limits import MOST_POSITIONS
from shaderray._graph.dtypes import BOOL, INT32, INT64, UINT64
from shaderray._graph.view import contiguous
from shaderray._numpy import algorithms
from shaderray._numpy.creation.arrays import ones, zeros
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped, section, with_rank
from shaderray._numpy.math.arithmetic import minimum

__all__ = ["delete", "insert", "repeat", "resize", "roll"]


def _with_axis(name: str, axis: int | None, a: ArrayLike, *others: ArrayLike) -> tuple[Array, int]:
    """Return `a` on the device of the arguments, flattened for an `axis` of None, and the axis to work along."""
    x = on_device(a, common_device((a, *others), name), name)
    return (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim, name))


def _resized_axis(x: Array, axis: int, size: int) -> tuple[int, ...]:
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


def _not_negative(counts: Any) -> Any:
    return unless(counts < 0, counts, ValueError("repeat: repeats may not contain negative values"))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Return each element along an axis several times; by default, of the flattened array.

    For `repeats` on the device, their sum is downloaded, since it sets the shape.

    >>> sr.repeat(sr.asarray([7, 8, 9]), [2, 0, 1])
    Array([7, 7, 9])
    """
    x, axis = _with_axis("repeat", None if getattr(a, "ndim", 1) == 0 and axis in (0, -1) else axis, a, repeats)
    size, counts = x.shape[axis], as_indices(repeats, x.device, "repeat")
    if counts.shape not in ((), (1,), (size,)):
        raise ValueError(f"repeat: repeats of shape {counts.shape} do not match axis {axis} of shape {x.shape}")
    counts = counts.astype(INT64).reshape(-1)
    if counts.size == 1 or not size:
        count = _not_negative(counts).item() if counts.size else 0
        stretched = (*x.shape[: axis + 1], count, *x.shape[axis + 1 :])
        copies = build.stretch(reshaped(x, (*x.shape[: axis + 1], 1, *x.shape[axis + 1 :])), stretched).copy()
        return reshaped(copies, _resized_axis(x, axis, size * count))
    if isinstance(counts, Array):
        # A negative count wraps to one that is too large, so the download of the sum finds that too.
        ends = algorithms.scan("add", minimum(build.cast(counts, UINT64), MOST_POSITIONS + 1))
        total = int(ends[-1])
        total = total if total <= MOST_POSITIONS else int(_not_negative(counts).sum())
    else:
        ends = _not_negative(counts).cumsum()
        total = int(ends[-1])
    places = build.iota(total, x.device)
    if places.size:
        places = algorithms.search(on_device(ends, x.device, "repeat", places.dtype), places, "right")
    return pick(x, axis, places)


def roll(a: ArrayLike, shift: Any, axis: Any = None) -> Array:
    """Return the elements moved along some axes, around the end; by default, of the flattened array.

    >>> sr.roll(sr.arange(4), 1)
    Array([3, 0, 1, 2])
    """
    x = asarray(a)
    if axis is None:
        return reshaped(roll(x.ravel(), shift, 0), x.shape)
    shifts, axes = integers(shift), integers(axis)
    (count,) = build.broadcast_shapes([(len(shifts),), (len(axes),)], "roll")
    totals = [0] * x.ndim
    for number in range(count):
        totals[normalize_axis_index(axes[number % len(axes)], x.ndim, "roll")] += shifts[number % len(shifts)]
    rolled = x
    for place, (total, size) in enumerate(zip(totals, x.shape)):
        # A whole turn is gathered like any other, so that a loop over shifts needs one shader.
        if total and x.size:
            rolled = pick(rolled, place, build.iota(size, x.device) - total % size)
    return x.copy("K") if rolled is x else rolled


def resize(a: ArrayLike, new_shape: Any) -> Array:
    """Return the elements in a new shape, repeated or cut short as it needs.

    >>> sr.resize(sr.arange(3), (2, 2)).tolist()
    [[0, 1], [2, 0]]
    """
    x, shape = asarray(a).ravel(), as_shape(new_shape, "resize")
    if not x.size:
        return zeros(shape, x.dtype, device=x.device)
    copies = build.stretch(x, (-(-prod(shape) // x.size), x.size)).copy()
    return view_of(copies, contiguous(x.dtype, shape))


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """Return `arr` without the positions that `obj` indexes along an axis; by default, flattened.

    >>> sr.delete(sr.arange(5), [0, -1])
    Array([1, 2, 3])
    """
    x, axis = _with_axis("delete", axis, arr, obj)
    size = x.shape[axis]
    if isinstance(obj, slice):
        gone = range(size)[obj]
    else:
        obj = as_indices(obj, x.device, "delete", IndexError)
        if obj.dtype == BOOL and obj.shape != (size,):
            raise ValueError(f"delete: a mask of shape {obj.shape} does not match axis {axis} of shape {x.shape}")
        is_one = obj.size == 1 and obj.dtype != BOOL and not isinstance(obj, Array) and -size <= obj.item() < size
        gone = range(size)[obj.item() :][:1] if is_one else range(0)
    if gone and abs(gone.step) == 1:
        first, last = sorted((gone[0], gone[-1]))
        return concatenate([section(x, axis, 0, first), section(x, axis, last + 1, size)], axis)
    is_kept = ones(size, BOOL, device=x.device) if isinstance(obj, Array) else np.ones(size, BOOL)
    is_kept[obj] = False
    return x[(slice(None),) * axis + (is_kept,)]


def _insertion_points(obj: Any, x: Array, axis: int) -> Any:
    """Return `obj` as checked positions from 0 to the size of the axis, on the host or on the device."""
    size = x.shape[axis]
    points = np.arange(*obj.indices(size)) if isinstance(obj, slice) else as_indices(obj, x.device, "insert")
    if points.ndim > 1 or (points.dtype == BOOL and not points.ndim):
        raise ValueError(f"insert: needs one index or a vector, not {points.dtype} of shape {points.shape}")
    points = points.nonzero()[0] if points.dtype == BOOL else points.astype(INT64)
    error = IndexError(f"insert: an index is out of bounds for axis {axis} with size {size}")
    points = unless((points < -size) | (points > size), points, error)
    return points + (points < 0) * size


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """Return `arr` with `values` before the positions `obj` along an axis; by default, flattened.

    >>> sr.insert(sr.arange(3), [1, 3], [-1, -2])
    Array([ 0, -1,  1,  2, -2])
    """
    x, axis = _with_axis("insert", axis, arr, obj, values)
    size, points = x.shape[axis], _insertion_points(obj, x, axis)
    new = with_rank(as_value(values, x, "insert"), x.ndim)
    if not points.ndim:
        new = moveaxis(new, 0, axis)
    count = new.shape[axis] if points.size == 1 else points.size
    new = fitted(new, _resized_axis(x, axis, count), "insert")
    if not count:
        return x.copy()
    if points.size == 1 and not isinstance(points, Array):
        return concatenate([section(x, axis, 0, points.item()), new, section(x, axis, points.item(), size)], axis)
    points = build.stretch(on_device(points, x.device, "insert", INT32), (count,))
    order = algorithms.argsort(points)
    landings = pick(points, 0, order) + build.iota(count, x.device)
    places = build.iota(size + count, x.device)
    passed = algorithms.search(landings, places, "left")
    is_new = (passed < count) & (pick(landings, 0, passed) == places)
    return pick(concatenate([x, new], axis), axis, where(is_new, size + pick(order, 0, passed), places - passed))
