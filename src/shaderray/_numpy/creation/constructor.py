"""What `ndarray(...)` makes: new memory, or a view of a buffer's bytes."""

import operator
from typing import Any

import numpy as np

from shaderray._array.arguments import as_shape, integers
from shaderray._array.conversion import asarray
from shaderray._array.dtype_views import reinterpret
from shaderray._array.flags import overlaps_itself
from shaderray._array.ndarray import READ_ONLY, Array, DTypeLike
from shaderray._graph.dtypes import DType, supported
from shaderray._graph.view import View, contiguous
from shaderray._numpy.creation.arrays import empty


def initialize(
    x: Array, shape: Any, dtype: DTypeLike, buffer: Any, offset: int, strides: Any, order: str | None
) -> None:
    made = _made(shape, dtype, buffer, offset, strides, order)
    x._cell, x._view, x._mode = made._cell, made._view, made._mode
    x._base = made._base if isinstance(buffer, Array) else None


def _made(shape: Any, dtype: DTypeLike, buffer: Any, offset: int, strides: Any, order: str | None) -> Array:
    if order not in (None, *"CFAKcfak"):
        raise ValueError(f"ndarray: order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    sizes, order = as_shape(shape, "ndarray"), "F" if order in ("F", "f") else "C"
    if buffer is not None and not isinstance(buffer, Array):
        return asarray(np.ndarray(sizes, dtype, buffer, offset, strides, "F" if order == "F" else "C"), order="K")
    dtype = supported(float if dtype is None else dtype, "ndarray", reads_bytes=buffer is not None)
    if buffer is None and strides is None:
        return empty(sizes, dtype, order)
    if buffer is None:
        buffer, offset = empty(sizes, dtype), 0
    view = (
        contiguous(dtype, sizes) if order == "C" else contiguous(dtype, sizes[::-1]).transpose(range(len(sizes))[::-1])
    )
    if strides is not None:
        steps = integers(strides)
        if len(steps) != len(sizes):
            raise ValueError(f"ndarray: strides {steps} must have as many axes as shape {sizes}")
        view = view._replace(strides=tuple(_in_elements(step, dtype) for step in steps))
    return _within(buffer, view, operator.index(offset), TypeError if strides is None else ValueError)


def _in_elements(nbytes: int, dtype: DType) -> int:
    if nbytes % dtype.itemsize:
        raise NotImplementedError(
            f"ndarray: shaderray has no unaligned arrays, and {nbytes} bytes are no whole number of {dtype}"
        )
    return nbytes // dtype.itemsize


def _within(buffer: Array, view: View, offset: int, too_small: type[Exception]) -> Array:
    """Return `view`, moved to `offset` bytes from the start of `buffer`."""
    if not buffer.flags.forc:
        raise ValueError(f"ndarray: a buffer of shape {buffer.shape} and strides {buffer.strides} is not contiguous")
    low, high = view.byte_extent() if view.size else (0, 0)
    if offset + low < 0 or offset + high > buffer.nbytes:
        raise (ValueError if offset < 0 else too_small)(
            f"ndarray: shape {view.shape} needs bytes {offset + low} to {offset + high} of a buffer of {buffer.nbytes}"
        )
    start = buffer._view.offset * buffer.itemsize + offset
    result = reinterpret(buffer, view._replace(offset=_in_elements(start, view.dtype)))
    if overlaps_itself(result):
        result._mode = READ_ONLY
    return result
