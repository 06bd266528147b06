"""Views that read the bytes of an array as another dtype."""

from shaderray._array import build
from shaderray._array.ndarray import SCALAR, Array, new_array, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType
from shaderray._graph.node import in_use
from shaderray._graph.view import View, contiguous


def reinterpret(x: Array, view: View) -> Array:
    """As `view_of`, for a view whose dtype may differ from that of `x`."""
    result = view_of(x, view)
    cell = in_use(result._cell)
    if cell.node.op == primitives.SCALAR:  # it has no memory to view
        cell.point_at(build.copy_in_order(new_array(cell, contiguous(cell.node.dtype, ())), ())._cell.node)
    return result


def view_as(x: Array, dtype: DType) -> Array:
    """Do `x.view(dtype)`."""
    _, shape, strides, offset = x._view
    old, new = x.itemsize, dtype.itemsize
    if old != new:
        wanted = f"view: an array of {x.dtype}, shape {shape} and strides {x.strides} cannot be viewed as {dtype}"
        if not shape or shape[-1] * old % new:
            raise ValueError(f"{wanted}, since the bytes of its last axis do not divide evenly")
        if shape[-1] != 1 and x.size and strides[-1] != 1:
            raise ValueError(f"{wanted}, since its last axis is not contiguous")
        steps = [offset, *(stride for size, stride in zip(shape[:-1], strides) if size > 1)]
        if x.size and any(step * old % new for step in steps):
            raise NotImplementedError(f"{wanted}, since shaderray has no unaligned arrays; view a copy")
        shape, offset = (*shape[:-1], shape[-1] * old // new), offset * old // new
        strides = (*(stride * old // new for stride in strides[:-1]), 1)
    result = reinterpret(x, View(dtype, shape, strides, offset))
    return build.as_result(result.copy()) if x._mode == SCALAR else result
