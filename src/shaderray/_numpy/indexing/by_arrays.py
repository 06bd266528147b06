"""`x[index]` and `x[index] = value`."""

from typing import Any

from shaderray._array import build
from shaderray._array.assignment import as_value, write
from shaderray._array.indexing import basic_view, has_ellipsis, select
from shaderray._array.ndarray import SCALAR, WRITEABLE, Array, ArrayLike, new_array, view_of
from shaderray._graph.tracing import running
from shaderray._numpy.indexing.alignment import align
from shaderray._numpy.indexing.gather import gather_elements, in_range, pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.scatter import assign
from shaderray._numpy.indexing.traced_places import assign_at_traced_place, has_traced_place


def _is_integer_scalar(item: Any) -> bool:
    return type(item) is Array and item._mode == SCALAR and item.dtype.kind in "iu"


def getitem(x: Array, index: Any) -> Array:
    view = basic_view(x._view, index)
    if view is not None:
        return view_of(x, view) if view[1] or has_ellipsis(index) else build.element(x, view)
    if type(index) is Array and index.ndim and x.ndim and index.device is x.device:
        if index.dtype.kind in "iu":
            return pick(x, 0, in_range(index, x.shape[0], 0, x.device, "indexing"))
        if index.dtype.kind == "b" and index.shape == x.shape and x.size and (flat := x._view.reshape((x.size,))):
            return pick(view_of(x, flat), 0, true_places(index))
    view, arrays, _, is_element = selection = select(x, index)
    if not arrays:
        return view_of(x, view) if view[1] or not is_element else build.element(x, view)
    keeps_axes = len(view.shape) > len(arrays) or not is_element
    if keeps_axes and all(_is_integer_scalar(array.indices) for array in arrays):
        # To NumPy these are plain integers, and a view needs their values on the host.
        items = index if isinstance(index, tuple) else (index,)
        return getitem(x, tuple(int(item) if _is_integer_scalar(item) else item for item in items))
    source, indices, _ = align(x, selection)
    result = gather_elements(source, indices, "indexing")
    return build.as_result(result) if is_element else result


def setitem(x: Array, index: Any, value: ArrayLike) -> None:
    if running and has_traced_place(x, index):
        assign_at_traced_place(x, index, value)
        return
    view = basic_view(x._view, index)
    if view is not None:
        is_element = not view[1] and not has_ellipsis(index)
    else:
        view, arrays, _, is_element = selection = select(x, index)
        if arrays:
            assign(x, selection, value)
            return
    if type(value) is Array and value._cell is x._cell and value._view == view and x._mode == WRITEABLE:
        return  # how `x[index] += ...` ends
    if is_element and not view[1] and (type(value) is not Array or value._view[1]):
        value = as_value(value, x)
        if value.ndim:
            raise ValueError(f"assignment: setting an array element with a sequence of shape {value.shape}")
    write(new_array(x._cell, view, x._mode), value)
