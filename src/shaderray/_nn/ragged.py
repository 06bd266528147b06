"""Rows of different lengths, on plain arrays.

A ragged array is its `values`, row after row, and `splits`: row `i` is `values[splits[i]:splits[i + 1]]`. A sparse one
is the coordinates of its elements, and their values. Where a shape depends on the data, one number is downloaded.
"""

from typing import Any

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.assignment import as_value
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._compiler.limits import MOST_ELEMENTS, require_countable
from shaderray._graph.dtypes import INT32, INT64
from shaderray._nn.gather_scatter import segment_sum
from shaderray._nn.operands import host_or_device_indices, index_array, real_arrays, require_fit, whole_number
from shaderray._numpy.algorithms import search
from shaderray._numpy.indexing.gather import in_range, pick, take
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import ceil, isfinite, maximum
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.reductions.cumulative import cumulative_sum
from shaderray._numpy.sorting.sorts import order_of


def _ragged(operation: str, values: ArrayLike, splits: ArrayLike, *others: Any) -> tuple[Array, Array]:
    """Return the values, and the checked splits as int32."""
    device = common_device((values, splits, *others), operation)
    values, given = on_device(values, device, operation), host_or_device_indices(operation, "splits", splits, device)
    if not values.ndim or given.ndim != 1 or not given.size:
        raise ValueError(
            f"{operation}: needs values with an axis, and a vector of splits that is not empty, not shapes "
            f"{values.shape} and {given.shape}"
        )
    require_countable(len(values), operation, MOST_ELEMENTS - 1)
    is_wrong = (given[1:] < given[:-1]).any() | (given[0] != 0) | (given[-1] != len(values))
    error = ValueError(f"{operation}: splits must rise from 0 to {len(values)}, for values of shape {values.shape}")
    return values, unless(is_wrong, build.cast(on_device(given, device, operation), INT32), error)


def _laid_out(operation: str, lengths: Array) -> tuple[Array, Array, Array]:
    """Return the splits of rows of `lengths`, and for each value its row and its place in that row."""
    splits = cumulative_sum(lengths, dtype=INT64, include_initial=True)
    if not 0 <= (total := int(splits[-1])) < 1 << 31:
        raise ValueError(f"{operation}: the rows would hold more than 2**31 - 1 values; take fewer at a time")
    places, starts = build.iota(total, splits.device), build.cast(splits, INT32)
    rows = search(starts, places, "right") - 1
    return splits, rows, places - pick(starts, 0, rows)


def ragged_range(start: ArrayLike, stop: ArrayLike, step: ArrayLike = 1) -> tuple[Array, Array]:
    """Return the values and the splits of one `arange` for each row. The arguments are vectors or scalars.

    >>> sr.nn.ragged_range([0, 5, 7], [2, 5, 10])
    (Array([0, 1, 7, 8, 9]), Array([0, 2, 2, 5]))
    """
    name = "ragged_range"
    given = real_arrays(name, start, stop, step)
    shape = build.broadcast_shapes([(1,), *(x.shape for x in given)], name)
    if len(shape) > 1 or given[0].dtype.kind == "b":
        raise ValueError(f"{name}: needs vectors of numbers, not {given[0].dtype} of shape {shape}")
    start, stop, step = (build.stretch(x, shape) for x in given)
    if step.dtype.kind == "f":
        counts = ceil((stop - start) / step)
    else:
        counts = -((build.cast(start, INT64) - build.cast(stop, INT64)) // build.cast(step, INT64))
    is_wrong = (step == 0) | ~isfinite(counts) | (counts >= 1 << 31)
    counts = unless(is_wrong, counts, ValueError(f"{name}: a step is zero, or a row would hold 2**31 values or more"))
    splits, rows, places = _laid_out(name, build.cast(maximum(counts, 0), INT32))
    return pick(start, 0, rows) + build.cast(places, step.dtype) * pick(step, 0, rows), splits


def ragged_gather(values: ArrayLike, splits: ArrayLike, indices: ArrayLike) -> tuple[Array, Array]:
    """Return the values and the splits of the rows at a vector of `indices`.

    >>> sr.nn.ragged_gather([1, 2, 3, 4], [0, 3, 3, 4], [2, 0])
    (Array([4, 1, 2, 3]), Array([0, 1, 4]))
    """
    name = "ragged_gather"
    values, splits = _ragged(name, values, splits, indices)
    given = host_or_device_indices(name, "indices", indices, values.device)
    if given.ndim != 1:
        raise ValueError(f"{name}: indices must be a vector, not of shape {given.shape}")
    chosen = in_range(given, len(splits) - 1, 0, values.device, name)
    starts = pick(splits[:-1], 0, chosen)
    new_splits, rows, places = _laid_out(name, pick(splits[1:], 0, chosen) - starts)
    return pick(values, 0, pick(starts, 0, rows) + places), new_splits


def ragged_to_dense(
    values: ArrayLike, splits: ArrayLike, width: int | None = None, *, fill_value: ArrayLike = 0
) -> Array:
    """Return the rows, each cut or filled to `width`; by default, that of the longest.

    >>> sr.nn.ragged_to_dense([1, 2, 3, 4], [0, 3, 3, 4], fill_value=-1).tolist()
    [[1, 2, 3], [-1, -1, -1], [4, -1, -1]]
    """
    name = "ragged_to_dense"
    values, splits = _ragged(name, values, splits, fill_value)
    fill = as_value(fill_value, values, name)
    require_fit(name, "fill_value", fill, values.shape[1:])
    lengths = splits[1:] - splits[:-1]
    width = int(sums_extremes.max(lengths, initial=0)) if width is None else whole_number(name, "width", width)
    places = build.iota(width, values.device)
    is_value = reshaped(places < lengths[:, None], (len(lengths), width) + (1,) * (values.ndim - 1))
    return where(is_value, take(values, splits[:-1, None] + places, 0, mode="fill"), fill)


def sparse_fill_empty_rows(
    indices: ArrayLike, values: ArrayLike, rows: int, *, fill_value: ArrayLike = 0
) -> tuple[Array, Array, Array, Array]:
    """Give each of the `rows` of a sparse array that has no element one, in column 0, and put the rows in order.

    `indices` is (elements, rank). Returns the new indices and values, which rows were empty, and where each of the
    old elements went.

    >>> sr.nn.sparse_fill_empty_rows([[1, 3]], [7], 2, fill_value=-1)[:2]
    (Array([[0, 0], [1, 3]]), Array([-1, 7]))
    """
    name = "sparse_fill_empty_rows"
    device, rows = common_device((indices, values, fill_value), name), whole_number(name, "rows", rows)
    indices, values = build.cast(index_array(name, "indices", indices, device), INT64), on_device(values, device, name)
    if indices.ndim != 2 or not indices.shape[1] or values.shape != indices.shape[:1]:
        raise ValueError(
            f"{name}: needs indices of shape (elements, rank) and a value for each element, not shapes "
            f"{indices.shape} and {values.shape}"
        )
    fill = as_value(fill_value, values, name)
    require_fit(name, "fill_value", fill, ())
    owners = indices[:, 0]
    owners = unless(
        (owners < 0) | (owners >= rows), owners, IndexError(f"{name}: an element lies outside the {rows} rows")
    )
    is_empty = segment_sum(build.stretch(build.constant(1, INT32, device), owners.shape), owners, rows) == 0
    empty = true_places(is_empty)
    indices = concatenate([indices, pad_to(empty[:, None], (len(empty), indices.shape[1]))])
    order = order_of(concatenate([build.cast(owners, INT32), empty]))
    filled = pick(concatenate([values, build.stretch(fill, empty.shape)]), 0, order)
    return pick(indices, 0, order), filled, is_empty, build.cast(order_of(order)[: len(values)], INT64)
