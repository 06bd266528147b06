"""Reads an index expression into a view, and the index arrays that apply to that."""

import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shaderray._array.arguments import MOST_DIMENSIONS
from shaderray._array.conversion import arrays_within, common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.view import View
from shaderray._runtime.backend import Device

INDEXING = "indexing"


class _IndexArray(NamedTuple):
    indices: Any  # integers or a mask, in a NumPy array or in ours
    axis: int  # in the view that the basic items leave
    named_axis: int  # in the array that was indexed


class Selection(NamedTuple):
    view: View  # after the integers, slices and new axes
    arrays: list[_IndexArray]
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


def select(x: Array, index: Any) -> Selection:
    # Loops repeat their slices, and looking them up is several times faster than applying them.
    items = index if isinstance(index, tuple) else (index,)
    key: tuple[Any, ...] = ()
    for item in items:
        if type(item) is slice:
            start, stop, step = bounds = item.start, item.stop, item.step
            if (
                (start is None or type(start) is int)
                and (stop is None or type(stop) is int)
                and (step is None or type(step) is int)
            ):
                key += (bounds,)
                continue
        elif type(item) is int or item is None or item is Ellipsis:
            key += (item,)
            continue
        return _select(x._view, [_parse(item, x) for item in items])
    return _select_basic(x._view, key)


@lru_cache(maxsize=4096)
def _select_basic(view: View, key: tuple[Any, ...]) -> Selection:
    return _select(view, [slice(*item) if type(item) is tuple else item for item in key])


def _select(old: View, items: Sequence[Any]) -> Selection:
    dtype, old_shape, old_strides, offset = old
    used = ellipses = 0
    for item in items:
        if item is Ellipsis:
            ellipses += 1
        elif item is not None:
            used += 1 if type(item) is slice or not is_mask(item) else item.ndim
    if ellipses > 1:
        raise IndexError(f"{INDEXING}: an index can only have a single ellipsis")
    if used > len(old_shape):
        raise IndexError(f"{INDEXING}: too many indices, {used}, for an array of shape {old_shape}")

    shape: list[int] = []
    strides: list[int] = []
    arrays: list[_IndexArray] = []
    advanced: list[tuple[int, int]] = []  # (number of the item, axis of the view); beside arrays, ints count too
    axis = 0
    for number, item in enumerate(items):
        if type(item) is slice:
            if item.step is not None and not operator.index(item.step):
                raise ValueError(
                    f"{INDEXING}: slice step cannot be zero, as it is for axis {axis} of shape {old_shape}"
                )
            start, stop, step = item.indices(old_shape[axis])
            shape.append(len(range(start, stop, step)))
            strides.append(old_strides[axis] * (step if shape[-1] > 1 else 1))
            offset += old_strides[axis] * (start if shape[-1] else 0)
            axis += 1
        elif type(item) is int:
            if not -old_shape[axis] <= item < old_shape[axis]:
                raise IndexError(
                    f"{INDEXING}: index {item} is out of bounds for axis {axis} with size {old_shape[axis]}"
                )
            advanced.append((number, len(shape)))
            offset += old_strides[axis] * (item % old_shape[axis])
            axis += 1
        elif item is None:
            shape.append(1)
            strides.append(0)
        else:
            if item is Ellipsis:
                count = len(old_shape) - used
            else:
                count = item.ndim if is_mask(item) else 1
                if is_mask(item) and any(a not in (0, b) for a, b in zip(item.shape, old_shape[axis:])):
                    raise IndexError(
                        f"{INDEXING}: a mask of shape {item.shape} does not fit {old_shape} at axis {axis}"
                    )
                arrays.append(_IndexArray(item, len(shape), axis))
                advanced.append((number, len(shape)))
            is_new_axis = count == 0 and item is not Ellipsis  # a lone True or False
            shape += [1] if is_new_axis else old_shape[axis : axis + count]
            strides += [0] if is_new_axis else old_strides[axis : axis + count]
            axis += count
    view = View(dtype, (*shape, *old_shape[axis:]), (*strides, *old_strides[axis:]), offset)
    if len(view.shape) > MOST_DIMENSIONS:
        raise IndexError(f"{INDEXING}: the result would have {len(view.shape)} dimensions, more than {MOST_DIMENSIONS}")
    is_adjacent = bool(arrays) and advanced[-1][0] - advanced[0][0] < len(advanced)
    return Selection(view, arrays, advanced[0][1] if is_adjacent else 0, not ellipses)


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
