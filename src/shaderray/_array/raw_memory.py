"""The methods that treat an array as bytes in memory."""

import operator
from math import prod

from shaderray._array import build
from shaderray._array.assignment import require_writeable, write
from shaderray._array.conversion import asarray
from shaderray._array.dtype_views import reinterpret
from shaderray._array.ndarray import SCALAR, Array
from shaderray._graph.dtypes import UINT8, DType, real_dtype
from shaderray._graph.tracing import stack
from shaderray._graph.view import Shape, View, contiguous


def field(x: Array, dtype: DType, offset: int, operation: str) -> Array:
    """Return a view of `dtype`, at `offset` bytes into each element."""
    offset, size = operator.index(offset), dtype.itemsize
    if not 0 <= offset <= x.itemsize - size:
        raise ValueError(f"{operation}: {dtype} at offset {offset} does not lie within an element of {x.dtype}")
    if offset % size:
        raise NotImplementedError(f"{operation}: shaderray has no unaligned arrays, such as {dtype} at offset {offset}")
    _, shape, strides, start = x._view
    ratio = x.itemsize // size
    return reinterpret(x, View(dtype, shape, tuple(ratio * step for step in strides), ratio * start + offset // size))


def byteswap(x: Array, inplace: bool) -> Array:
    result, width = asarray(x).copy("A"), real_dtype(x.dtype).itemsize
    words = reinterpret(result, contiguous(UINT8, (x.nbytes // width, width)))
    write(words, words[:, ::-1], "byteswap")
    if inplace:
        write(x, result, "byteswap")
        return x
    return build.as_result(result) if x._mode == SCALAR else result


def resize(x: Array, shape: Shape) -> None:
    """Give `x` another shape, in its memory order. If the size changes, it gets new memory, filled up with zeros."""
    if not x.flags.forc:
        raise ValueError(f"resize: an array of shape {x.shape} and strides {x.strides} is not contiguous")
    order = "F" if x.flags.fnc else "C"
    if prod(shape) == x.size and x._mode != SCALAR:
        x._view = x.reshape(shape, order=order)._view
        return
    require_writeable(x, "resize")
    if x.base is not None:
        raise ValueError("resize: cannot resize this array: it does not own its data")
    if stack():
        raise TypeError(f"resize: an array cannot change its size under {stack()[-1].name}; use the function resize")
    kept = x.ravel(order)[: prod(shape)]
    grown = build.stretch(build.constant(0, x.dtype, x.device), (prod(shape),)).copy()
    write(grown[: kept.size], kept, "resize")
    x._cell, x._view = grown._cell, grown.reshape(shape, order=order)._view
