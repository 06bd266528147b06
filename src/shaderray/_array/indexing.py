"""Reads an index expression into a view, and the index arrays that apply to that."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shaderray._array.arguments import MOST_DIMENSIONS
from shaderray._array.conversion import arrays_within, common_device, on_device
from shaderray._array.ndarray import SCALAR, Array, ArrayLike
from shaderray._graph import primitives
from shaderray._graph.tracing import running
from shaderray._graph.view import Shape, View, new_view
from shaderray._runtime.backend import Device

INDEXING = "indexing"


class IndexArray(NamedTuple):
    indices: Any  # integers or a mask, in a NumPy array or in ours
    axis: int  # in the view that the basic items leave
    named_axis: int  # in the array that was indexed


class Selection(NamedTuple):
    view: View  # after the integers, slices and new axes
    arrays: list[IndexArray]
    place: int  # where among the remaining axes those of the index arrays go
    is_element: bool  # NumPy would return a scalar, if nothing else is left


def _parse(item: Any, x: Array) -> Any:
    """Return an item as None, ..., a slice, an int, or an array of integers or bools."""
    if type(item) is int or type(item) is slice or item is None or item is Ellipsis:
        return item
    if hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | np.ndarray | Array):
        return operator.index(item)
    return as_indices(item, common_device((x, item), INDEXING), INDEXING, IndexError)


def is_mask(item: Any) -> bool:
    return hasattr(item, "dtype") and item.dtype.kind == "b"


def basic_view(old: View, index: Any) -> View | None:
    """Return the view that integers, slices, new axes and an ellipsis select; or None, if there is any other item."""
    dtype, old_shape, old_strides, offset = old
    items = index if type(index) is tuple else (index,)
    shape: Shape = ()
    strides: Shape = ()
    axis, rank = 0, len(old_shape)
    for item in items:
        if type(item) is slice and axis < rank and (item.step is None or operator.index(item.step)):
            start, stop, step = item.indices(old_shape[axis])
            stride = old_strides[axis]
            if step == 1 and stop > start:
                shape += (stop - start,)
                offset += stride * start
            else:
                size = len(range(start, stop, step))
                shape += (size,)
                offset += stride * start if size else 0
                stride *= step if size > 1 else 1
            strides += (stride,)
            axis += 1
        elif type(item) is int and axis < rank:
            size = old_shape[axis]
            if not -size <= item < size:
                return None
            offset += old_strides[axis] * (item % size)
            axis += 1
        elif item is None and len(shape) + rank < MOST_DIMENSIONS:
            shape += (1,)
            strides += (0,)
        elif item is Ellipsis and (stop := _end_of_ellipsis(items, rank)) >= axis:
            shape += old_shape[axis:stop]
            strides += old_strides[axis:stop]
            axis = stop
        elif (number := _host_integer(item)) is not None and axis < rank:
            size = old_shape[axis]
            if not -size <= number < size:
                return None
            offset += old_strides[axis] * (number % size)
            axis += 1
        else:
            return None
    if axis < rank:
        shape, strides = shape + old_shape[axis:], strides + old_strides[axis:]
    return new_view((dtype, shape, strides, offset))


def _host_integer(item: Any) -> int | None:
    """Return the value of NumPy's integer, or of our integer scalar if the host has that."""
    if type(item) is Array and item._mode == SCALAR and not running and item._cell.node.op == primitives.SCALAR:
        item = item._cell.node.attr[()] if item._view[0] == item._cell.node.dtype else None
    return int(item) if isinstance(item, np.integer) else None


def _end_of_ellipsis(items: Sequence[Any], rank: int) -> int:
    """Return the axis after those that it stands for; or -1, if there are two."""
    first, *others = [place for place, item in enumerate(items) if item is Ellipsis]
    return -1 if others else rank - sum(item is not None for item in items[first + 1 :])


def select(x: Array, index: Any) -> Selection:
    """Read any index expression, or raise NumPy's error for it."""
    items = [_parse(item, x) for item in (index if isinstance(index, tuple) else (index,))]
    widths = [0 if item is None or item is Ellipsis else item.ndim if is_mask(item) else 1 for item in items]
    ellipses, shape = sum(item is Ellipsis for item in items), x.shape
    if ellipses > 1:
        raise IndexError(f"{INDEXING}: an index can only have a single ellipsis")
    if sum(widths) > len(shape):
        raise IndexError(f"{INDEXING}: too many indices, {sum(widths)}, for an array of shape {shape}")

    basic: list[Any] = []  # with whole slices for the index arrays, and with no new axes
    new_axes: list[int] = []
    arrays: list[IndexArray] = []
    advanced: list[tuple[int, int]] = []  # (number of the item, axis of the view); beside arrays, ints count too
    kept = 0  # axes of the view so far
    for number, (item, width) in enumerate(zip(items, widths)):
        axis, width = len(basic), len(shape) - sum(widths) if item is Ellipsis else width
        _require_fit(item, shape, axis)
        if type(item) is int or hasattr(item, "dtype"):
            advanced.append((number, kept))
        if hasattr(item, "dtype"):
            arrays.append(IndexArray(item, kept, axis))
        basic += [item if type(item) in (int, slice) else slice(None)] * width
        if not width and item is not Ellipsis:  # None, or a lone True or False
            new_axes.append(kept)
            width = 1
        kept += 0 if type(item) is int else width
    view = basic_view(x._view, tuple(basic))
    assert view is not None
    for place in new_axes:
        view = view.insert_axes(place, 1)
    if len(view.shape) > MOST_DIMENSIONS:
        raise IndexError(f"{INDEXING}: the result would have {len(view.shape)} dimensions, more than {MOST_DIMENSIONS}")
    is_adjacent = bool(arrays) and advanced[-1][0] - advanced[0][0] < len(advanced)
    return Selection(view, arrays, advanced[0][1] if is_adjacent else 0, not ellipses)


def _require_fit(item: Any, shape: Shape, axis: int) -> None:
    if type(item) is int and not -shape[axis] <= item < shape[axis]:
        raise IndexError(f"{INDEXING}: index {item} is out of bounds for axis {axis} with size {shape[axis]}")
    if type(item) is slice and item.step is not None and not operator.index(item.step):
        raise ValueError(f"{INDEXING}: slice step cannot be zero, as it is for axis {axis} of shape {shape}")
    if is_mask(item) and any(a not in (0, b) for a, b in zip(item.shape, shape[axis:])):
        raise IndexError(f"{INDEXING}: a mask of shape {item.shape} does not fit {shape} at axis {axis}")


def has_ellipsis(index: Any) -> bool:
    """Tell whether a basic index has one, which makes a 0-d view of what would be a scalar."""
    return index is Ellipsis or (type(index) is tuple and Ellipsis in index)


def as_indices(value: ArrayLike, device: Device, operation: str, error: type[Exception] = TypeError) -> Any:
    """Return `value` as integers or bools, and leave them where they are: in a NumPy array, or in ours."""
    if next(arrays_within(value), None) is not None:
        indices: Any = on_device(value, device, operation)
    else:
        indices = np.asarray(value)
        if not indices.size and not isinstance(value, np.ndarray):
            indices = indices.astype(np.intp)
    if indices.dtype.kind not in "biu":
        raise error(f"{operation}: indices must be integers, not {indices.dtype}")
    return indices
