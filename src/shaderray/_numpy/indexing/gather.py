"""Reading elements at positions that are given as arrays."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build, checks
from shaderray._array.arguments import mode_name
from shaderray._array.assignment import as_value, deliver
from shaderray._array.conversion import common_device, from_host, on_device
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array, ArrayLike, new_array, view_of
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import index_dtype
from shaderray._graph import primitives
from shaderray._graph.dtypes import INT32, INT64, UINT32, UINT64
from shaderray._graph.node import Cell, Node, in_use
from shaderray._graph.tracing import running
from shaderray._graph.view import View, broadcast_strides, contiguous
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._runtime.backend import Device

__all__ = ["gather", "take", "take_along_axis"]

_MOST_INDICES = 4  # in one node; every device can bind that many beside the source and the output
_VIEWS = 24  # of one array of indices, after which all of it is checked


def gather_elements(source: Array, indices: Sequence[Array], operation: str) -> Array:
    """Return `out[c] = source[indices[0][c], ..., indices[k - 1][c], c]`.

    The axes of `source` after the first k broadcast with the indices. An index out of range reads any element.
    """
    return _gathered(gather_inputs(source, indices, operation))


def gather_inputs(source: Array, indices: Sequence[Array], operation: str) -> tuple[build.Operand, ...]:
    count = len(indices)
    if count > _MOST_INDICES and source.size:
        dtype, sizes, strides, offset = source._view
        low, high = View(dtype, sizes[:count], strides[:count], 0).extent()
        spanned = View(dtype, (high - low, *sizes[count:]), (1, *strides[count:]), offset + low)
        source, indices = view_of(source, spanned), [flat_positions(indices, sizes[:count], strides[:count]) - low]
    views = _spread(operation, source._view, *[index._view for index in indices])
    return tuple([(x._cell, view) for x, view in zip([source, *indices], views)])


def flat_positions(indices: Sequence[Array], sizes: Sequence[int], strides: Sequence[int]) -> Array:
    """Return the sum of each index times its stride. Indices are wrapped and clamped as a gather does."""
    spanned = 1 + sum((size - 1) * abs(stride) for size, stride in zip(sizes, strides))
    dtype = index_dtype(max(spanned, *sizes, *map(abs, strides)))
    narrowed = (build.cast(index, dtype) for index in indices)
    first, *rest = (
        clip(where(index < 0, index + size, index), 0, size - 1) * stride
        for index, size, stride in zip(narrowed, sizes, strides)
    )
    return sum(rest, first)


def _gathered(inputs: tuple[build.Operand, ...]) -> Array:
    (cell, source), (_, index) = inputs[:2]
    return build.make(primitives.GATHER, source.dtype, index.shape, in_use(cell).node.device, inputs)


def _spread(operation: str, source: View, *indices: View) -> list[View]:
    """Broadcast the operands of a gather to its shape."""
    count, (dtype, sizes, strides, offset) = len(indices), source
    shape = build.broadcast_shapes([sizes[count:], *(index.shape for index in indices)], operation, IndexError)
    steps = strides[:count] + broadcast_strides(sizes[count:], strides[count:], len(shape))
    return [View(dtype, sizes[:count] + shape, steps, offset), *(index.broadcast_to(shape) for index in indices)]


def _at_axis(indices: View, rank: int, axis: int, batch_dims: int) -> View:
    """Return `indices` with axes of size 1 in the places of the other axes of the array that they index."""
    return indices.insert_axes(batch_dims, axis - batch_dims).insert_axes(
        len(indices.shape) + axis - batch_dims, rank - axis - 1
    )


@lru_cache(maxsize=4096)
def _picking(x: View, axis: int, indices: View, batch_dims: int) -> list[View]:
    rank = len(x.shape)
    source = x.transpose([axis, *range(axis), *range(axis + 1, rank)])
    source = source.insert_axes(axis + 1, len(indices.shape) - batch_dims)
    return _spread("gather", source, _at_axis(indices, rank, axis, batch_dims))


def pick(x: Array, axis: int, indices: Array, batch_dims: int = 0) -> Array:
    """Return `x` with `axis` replaced by the axes of `indices` that follow the batch. Nothing is checked."""
    source, spread = _picking(x._view, axis, indices._view, batch_dims)
    return _gathered(((x._cell, source), (indices._cell, spread)))


def in_range(indices: Any, size: int, axis: int, device: Device, operation: str) -> Array:
    """Return `indices` on the device, checked: at once if they are on the host, and else when read."""

    def error(index: int) -> IndexError:
        return IndexError(f"{operation}: index {index} is out of bounds for axis {axis} with size {size}")

    if not isinstance(indices, Array):
        indices = indices.astype(np.intp, copy=False)
        for index in (indices.max(), indices.min()) if indices.size else ():
            if not -size <= index < size:
                raise error(index)
        return from_host(indices.astype(index_dtype(size)), device, operation)
    if not indices.size or (indices.dtype.kind == "u" and np.iinfo(indices.dtype).max < size):
        return indices
    if not size:
        raise IndexError(f"{operation}: cannot take elements from axis {axis}, which is empty")
    cell, is_signed = in_use(indices._cell), _is_signed(indices)
    limit, found = size << is_signed, cell.as_index
    if type(found) is not _Range:
        found = cell.as_index = _Range()
    if found.view != indices._view:
        found.views += 1
        is_plain = cell.node.op == primitives.DATA and cell.node.dtype == indices.dtype and not cell.node.checks
        if found.views == _VIEWS and is_plain and not running:
            farthest = _farthest(new_array(cell, contiguous(indices.dtype, (cell.node.size,))))
            found.of_all = int(new_array(Cell(farthest), contiguous(farthest.dtype, ())))
        if found.of_all < limit and is_plain and not running:
            return indices
        found.view, found.of_view = None, _farthest(indices)
        found.view = indices._view
    return checks.checked(indices, found.of_view, limit, lambda n: error(n >> 1 ^ -(n & 1) if is_signed else n))


class _Range:
    """How far the indices in a cell reach. A loop over many slices of them waits once, and then needs no checks."""

    view: View | None = None
    of_view: Node
    views = 0
    of_all = inf


def _is_signed(indices: Array) -> bool:
    return indices.dtype.kind == "i" or indices.dtype == UINT64  # which NumPy casts to int64


def _farthest(indices: Array) -> Node:
    """Number signed indices in the order 0, -1, 1, -2 ..., in which those that fit an axis of any size come first."""
    if indices.dtype == UINT32:
        return checks.largest(indices)
    wide = _widened(indices)
    codes = (wide << 1) ^ (wide >> 63) if _is_signed(indices) else wide
    return checks.largest(build.cast(codes, UINT32 if wide.dtype == INT32 else UINT64))


def _widened(indices: Array, size: int = 0) -> Array:
    """Return `indices` in a signed dtype that can hold `size` too."""
    return build.cast(indices, index_dtype(size) if np.can_cast(indices.dtype, INT32) else INT64)


def _pick_or_fill(x: Array, axis: int, indices: Array, lowest: int, fill: Array, batch_dims: int = 0) -> Array:
    """As `pick`, with `fill` for indices below `lowest` or past the end."""
    if not x.shape[axis]:
        x = build.stretch(fill, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    is_valid = (indices >= lowest) & (indices < x.shape[axis])
    is_valid = view_of(is_valid, _at_axis(is_valid._view, x.ndim, axis, batch_dims))
    return where(is_valid, pick(x, axis, indices, batch_dims), fill)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    mode: Any = "raise",
    *,
    fill_value: ArrayLike = 0,
) -> Array:
    """Return the elements at `indices` along an axis; by default, of the flattened array.

    An index out of range raises, or with another `mode` it wraps, is clipped, or gives `fill_value`.

    >>> sr.take(sr.asarray([10, 20, 30]), [-1, 0, 3], mode="fill", fill_value=-1)
    Array([30, 10, -1])
    """
    if (mode := mode_name(mode)) not in ("raise", "wrap", "clip", "fill"):
        raise ValueError(f"take: mode must be 'raise', 'wrap', 'clip' or 'fill', not {mode!r}")
    device = common_device((a, indices), "take")
    x, given = on_device(a, device, "take"), as_indices(indices, device, "take")
    if axis is None or not x.ndim:
        x = reshaped(x, (x.size,))
    axis = normalize_axis_index(0 if axis is None or not decide(axis) else axis, x.ndim, "take")
    size = x.shape[axis]
    given = given.astype(np.int32) if given.dtype.kind == "b" else given
    if mode == "fill":
        fill = as_value(fill_value, x, "take").reshape(())
        return deliver(_pick_or_fill(x, axis, on_device(given, device, "take"), -size, fill), out, "take")
    if mode == "raise" or not size:
        positions = in_range(given, size, axis, device, "take")
    else:
        wide = _widened(on_device(given, device, "take"), size)
        positions = wide % size if mode == "wrap" else clip(wide, 0, size - 1)
    return deliver(pick(x, axis, positions), out, "take")


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """Return elements along an axis, with separate `indices` for each position on the other axes.

    >>> sr.take_along_axis(sr.asarray([[1, 2], [3, 4]]), sr.asarray([[1], [0]]), axis=1).tolist()
    [[2], [3]]
    """
    name = "take_along_axis"
    device = common_device((arr, indices), name)
    x, given = on_device(arr, device, name), as_indices(indices, device, name, IndexError)
    if axis is None:
        x, axis = reshaped(x, (x.size,)), 0
    axis = normalize_axis_index(axis, x.ndim, name)
    if given.dtype.kind == "b":
        raise IndexError(f"{name}: indices must be integers, not bool")
    if given.ndim != x.ndim:
        raise ValueError(f"{name}: indices of shape {given.shape} and an array of shape {x.shape} differ in rank")
    others = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if 0 in build.broadcast_shapes([others, given.shape], name, IndexError):
        positions = on_device(given, device, name)
    else:
        positions = in_range(given, x.shape[axis], axis, device, name)
    return gather_elements(reshaped(moveaxis(x, axis, 0), (x.shape[axis], *others)), [positions], name)


def gather(x: ArrayLike, indices: ArrayLike, axis: int = 0, batch_dims: int = 0) -> Array:
    """TensorFlow's gather: `take`, for each position on the first `batch_dims` axes, which both arrays share.

    Any index outside `[0, n)` gives 0.

    >>> sr.gather(sr.asarray([[1, 2], [3, 4]]), [[1, 1], [0, -1]], axis=1, batch_dims=1).tolist()
    [[2, 2], [3, 0]]
    """
    device = common_device((x, indices), "gather")
    x = on_device(x, device, "gather")
    positions = on_device(as_indices(indices, device, "gather"), device, "gather")
    if positions.dtype.kind == "b":
        raise TypeError("gather: indices must be integers, not bool")
    axis = normalize_axis_index(axis, x.ndim, "gather")
    batch = batch_dims + positions.ndim if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(axis, positions.ndim):
        raise ValueError(
            f"gather: batch_dims={batch_dims} must not pass axis={axis} or the rank of indices of shape "
            f"{positions.shape}"
        )
    if x.shape[:batch] != positions.shape[:batch]:
        raise ValueError(f"gather: shapes {x.shape} and {positions.shape} differ in their {batch} batch axes")
    return build.as_result(_pick_or_fill(x, axis, positions, 0, build.constant(0, x.dtype, device), batch))
