"""Questions about arrays and dtypes. Only `min_scalar_type` needs an element."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array.arguments import to_host
from shaderray._array.conversion import arrays_within, asarray
from shaderray._array.ndarray import SCALAR, Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import TracedNumber, type_of
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import Shape, host_view

__all__ = [
    "can_cast", "common_type", "finfo", "iinfo", "iscomplexobj", "isdtype", "isrealobj", "isscalar", "may_share_memory",
    "min_scalar_type", "ndim", "result_type", "shape", "shares_memory", "size",
]  # fmt: skip


def where_it_is(value: ArrayLike) -> Any:
    """Return `value` with a shape and a dtype, without moving it to or from a device."""
    return np.asarray(value) if next(arrays_within(value), None) is None else asarray(value)


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value


def shape(a: ArrayLike) -> Shape:
    """Return the size of each axis.

    >>> sr.shape([[1, 2, 3]])
    (1, 3)
    """
    return tuple(where_it_is(a).shape)


def ndim(a: ArrayLike) -> int:
    """Return the number of axes.

    >>> sr.ndim([[1, 2, 3]])
    2
    """
    return len(shape(a))


def size(a: ArrayLike, axis: Any = None) -> int:
    """Return the number of elements; by default, along all axes.

    >>> sr.size(sr.ones((2, 3)), 1)
    3
    """
    sizes = shape(a)
    return prod(sizes if axis is None else (sizes[place] for place in normalize_axis_tuple(axis, len(sizes), "size")))


def isscalar(element: Any) -> bool:
    """Tell whether `element` is a number, or an array that stands where NumPy would return a scalar.

    >>> sr.isscalar(sr.arange(3)[0]), sr.isscalar(sr.asarray(0))
    (True, False)
    """
    if isinstance(element, TracedNumber):
        return type_of(element) is not np.ndarray
    return element._mode == SCALAR if isinstance(element, Array) else np.isscalar(element)


def iscomplexobj(x: ArrayLike) -> bool:
    """Tell whether the dtype of `x` is complex.

    >>> sr.iscomplexobj(sr.asarray([1 + 0j]))
    True
    """
    return bool(where_it_is(x).dtype.kind == "c")


def isrealobj(x: ArrayLike) -> bool:
    """Tell whether the dtype of `x` is not complex.

    >>> sr.isrealobj(sr.asarray([1 + 0j]))
    False
    """
    return not iscomplexobj(x)


def _overlap(solve: Any, a: ArrayLike, b: ArrayLike, max_work: int) -> bool:
    if not isinstance(a, Array) and not isinstance(b, Array):
        return bool(solve(a, b, max_work))
    if not (isinstance(a, Array) and isinstance(b, Array) and a._cell is b._cell and a.size and b.size):
        return False
    # NumPy looks only at the addresses, so this memory is never touched, and never becomes real.
    memory = np.empty(a._cell.node.nbytes, np.uint8)
    return a._mode != SCALAR and bool(solve(host_view(memory, a._view), host_view(memory, b._view), max_work))


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = -1) -> bool:
    """Tell whether a write to one array could change the other.

    >>> x = sr.arange(4)
    >>> sr.shares_memory(x[::2], x[1::2]), sr.shares_memory(x[::2], x[2:])
    (False, True)
    """
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Tell whether the stretches of memory that two arrays span overlap.

    >>> x = sr.arange(4)
    >>> sr.may_share_memory(x[::2], x[1::2])
    True
    """
    return _overlap(np.may_share_memory, a, b, max_work)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Return the dtype to which arrays, dtypes and Python numbers promote.

    >>> sr.result_type(sr.ones(1, sr.int16), sr.float16, 1.0)
    dtype('float32')
    """
    return np.result_type(*map(_dtype_of, arrays_and_dtypes))


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Tell whether a dtype, or that of an array, can be cast to another under a rule.

    >>> sr.can_cast(sr.ones(1), sr.float32)
    False
    """
    return np.can_cast(_dtype_of(from_), to, casting)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Tell whether a dtype is of a kind, such as "integral" or "real floating", or of one of several.

    >>> sr.isdtype(sr.int8, ("bool", "integral"))
    True
    """
    return np.isdtype(_dtype_of(dtype), kind)


def finfo(dtype: Any) -> np.finfo[Any]:
    """Return the limits of a floating-point dtype, or of that of an array.

    >>> sr.finfo(sr.ones(1, sr.complex64)).bits
    32
    """
    return np.finfo(_dtype_of(dtype))


def iinfo(int_type: Any) -> np.iinfo[Any]:
    """Return the limits of an integer dtype, or of that of an array.

    >>> sr.iinfo(sr.int8).max
    127
    """
    return np.iinfo(_dtype_of(int_type))


def common_type(*arrays: Array) -> type[np.inexact[Any]]:
    """Return the inexact scalar type that suits all the arrays. For integers that is float64.

    >>> sr.common_type(sr.ones(1, sr.float32), sr.ones(1, sr.complex64))
    <class 'numpy.complex64'>
    """
    return np.common_type(*(np.empty(0, x.dtype) for x in arrays))


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """Return the smallest dtype that holds a number, for which this waits; or the dtype of an array with axes.

    >>> sr.min_scalar_type(sr.asarray(-200))
    dtype('int16')
    """
    x = where_it_is(a)
    return np.result_type(x.dtype) if x.ndim else np.min_scalar_type(to_host(x, "min_scalar_type", Purpose.LOOKING))
