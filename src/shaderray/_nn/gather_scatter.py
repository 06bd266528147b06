"""Gathers and scatters by rows of coordinates, and sums by segment."""

from math import prod
from typing import Any

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._compiler.limits import require_countable
from shaderray._graph.dtypes import INT32, INT64
from shaderray._nn.operands import (
    finished,
    floats,
    host_or_device_indices,
    index_array,
    require_choice,
    require_fit,
    whole_number,
)
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.indexing.gather import gather_elements, in_range
from shaderray._numpy.indexing.segments import segment_sums
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import add, maximum, minimum, multiply

_COMBINERS = {"add": add, "multiply": multiply, "maximum": maximum, "minimum": minimum}


def _coordinates(operation: str, x: ArrayLike, indices: ArrayLike, batch_dims: int) -> tuple[Array, list[Array]]:
    """Return `x`, and for each axis that is indexed its checked positions."""
    device = common_device((x, indices), operation)
    x, rows = on_device(x, device, operation), host_or_device_indices(operation, "indices", indices, device)
    batch = whole_number(operation, "batch_dims", batch_dims)
    if batch >= rows.ndim or not 0 < rows.shape[-1] <= x.ndim - batch or rows.shape[:batch] != x.shape[:batch]:
        shared = f", after the {batch} that they share" if batch else ""
        raise ValueError(
            f"{operation}: the last axis of indices of shape {rows.shape} must hold coordinates on one or more leading "
            f"axes of an array of shape {x.shape}{shared}"
        )
    axes = range(batch, batch + rows.shape[-1])
    return x, [in_range(rows[..., axis - batch], x.shape[axis], axis, device, operation) for axis in axes]


def gather_nd(x: ArrayLike, indices: ArrayLike, *, batch_dims: int = 0) -> Array:
    """Return the elements or slices of `x` at the coordinates in the last axis of `indices`.

    Both arrays share their first `batch_dims` axes. As in indexing, negative coordinates count from the end, and one
    out of range raises.

    >>> sr.nn.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, -1]])
    Array([3, 2])
    """
    x, positions = _coordinates("gather_nd", x, indices, batch_dims)
    count = len(positions)
    source = moveaxis(x, range(batch_dims, batch_dims + count), range(count))
    source = view_of(source, source._view.insert_axes(count + batch_dims, positions[0].ndim - batch_dims))
    spread = [view_of(p, p._view.insert_axes(p.ndim, x.ndim - batch_dims - count)) for p in positions]
    return build.as_result(gather_elements(source, spread, "gather_nd"))


def scatter_nd(x: ArrayLike, indices: ArrayLike, updates: ArrayLike, *, combine: str | None = None) -> Array:
    """Return a copy of `x` with `updates` at the places that `gather_nd` would read. The last write wins.

    With `combine`, which is "add", "multiply", "maximum" or "minimum", all updates are folded into the old values.

    >>> sr.nn.scatter_nd(sr.zeros(3), [[2], [0], [2]], [1, 2, 3], combine="add")
    Array([2., 0., 4.])
    """
    name = "scatter_nd"
    require_choice(name, "combine", combine, (None, *_COMBINERS))
    x, positions = _coordinates(name, on_device(x, common_device((x, indices, updates), name), name), indices, 0)
    result: Array = x.copy()
    values = as_value(updates, x, name)
    require_fit(name, "updates", values, positions[0].shape + x.shape[len(positions) :])
    if combine is None:
        result[tuple(positions)] = values
    else:
        _COMBINERS[combine].at(result, tuple(positions), values)
    return result


def _totals(x: Array, ids: Array, count: int) -> Array:
    shape = (count, *x.shape[1:])
    if not x.size:
        return zeros(shape, x.dtype, device=x.device)
    require_countable(count + 1, "segments")
    numbers = where((ids >= 0) & (ids < count), build.cast(ids, INT32), count)  # one more takes what is left out
    totals = segment_sums(reshaped(x, (1, len(x), x.size // len(x))), numbers[None], count + 1)
    return reshaped(totals[0, :count].copy(), shape)


def _segments(operation: str, x: ArrayLike, ids: ArrayLike, count: Any) -> tuple[Array, Array, int]:
    """Return the rows of `x`, and a vector of their segments."""
    device = common_device((x, ids), operation)
    x, ids = on_device(x, device, operation), index_array(operation, "ids", ids, device)
    if x.shape[: ids.ndim] != ids.shape:
        raise ValueError(
            f"{operation}: ids of shape {ids.shape} must match the first axes of an array of shape {x.shape}"
        )
    rows = reshaped(x, (prod(ids.shape), *x.shape[ids.ndim :]))
    return rows, ids.ravel(), whole_number(operation, "count", count)


def segment_sum(x: ArrayLike, ids: ArrayLike, count: int) -> Array:
    """Return, for each of `count` segments, the sum of the rows of `x` that `ids` assigns to it.

    The ids need not be sorted. A row whose id is outside `[0, count)` is left out. Bools are counted in int64.

    >>> sr.nn.segment_sum([1, 2, 4, 8], [2, 0, 2, -1], 3)
    Array([2, 0, 5])
    """
    rows, ids, count = _segments("segment_sum", x, ids, count)
    dtype = INT64 if rows.dtype.kind == "b" else rows.dtype
    return _totals(build.cast(rows, dtype), ids, count)


def segment_mean(x: ArrayLike, ids: ArrayLike, count: int) -> Array:
    """As `segment_sum`, for the mean. A segment with no rows gives 0.

    >>> sr.nn.segment_mean([1.0, 2.0, 4.0], [2, 0, 2], 3)
    Array([2. , 0. , 2.5])
    """
    rows, ids, count = _segments("segment_mean", x, ids, count)
    dtype, (rows,) = floats("segment_mean", rows)
    ones = build.stretch(build.constant(1, INT32, ids.device), (len(ids),) + (1,) * (rows.ndim - 1))
    sizes = build.cast(maximum(_totals(ones, ids, count), 1), rows.dtype)
    return finished(_totals(rows, ids, count) / sizes, dtype)
