"""The parts of complex arrays."""

import math

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.dtype_views import reinterpret
from shaderray._array.ndarray import READ_ONLY, SCALAR, Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph import primitives
from shaderray._graph.dtypes import real_dtype
from shaderray._graph.view import View

__all__ = ["angle", "imag", "iscomplex", "isreal", "real"]


def from_parts(real: Array, imag: Array) -> Array:
    """Join two arrays, both float32 or both float64. Unlike `real + 1j * imag`, this keeps zeros and infinities."""
    return build.apply(primitives.COMPLEX, np.result_type(real.dtype, 1j), real, imag)


def scaled(z: Array, factor: float) -> Array:
    """Return `z * factor`, or `z` itself for 1. A complex product would cost more, and put NaN beside an infinity."""
    return z if factor == 1 else from_parts(z.real * factor, z.imag * factor)


def _part(z: Array, number: int) -> Array:
    dtype = real_dtype(z.dtype)
    if z._mode == SCALAR:
        return build.as_result(build.apply(("real", "imag")[number], dtype, z))
    view = View(dtype, z.shape, tuple(2 * stride for stride in z._view.strides), 2 * z._view.offset + number)
    return reinterpret(z, view)


def real(val: ArrayLike) -> Array:
    """Return the real parts, as a view.

    >>> sr.real(sr.asarray([1 + 2j]))
    Array([1.])
    """
    (x,) = as_arrays("real", val)
    return _part(x, 0) if x.dtype.kind == "c" else x


def imag(val: ArrayLike) -> Array:
    """Return the imaginary parts, as a view.

    >>> sr.imag(sr.asarray([1 + 2j]))
    Array([2.])
    """
    (x,) = as_arrays("imag", val)
    if x.dtype.kind == "c":
        return _part(x, 1)
    zeros = build.stretch(build.constant(0, x.dtype, x.device), x.shape)
    zeros._mode = SCALAR if x._mode == SCALAR else READ_ONLY
    return zeros


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """Return the angle from the positive real axis, in radians or else in degrees.

    >>> sr.angle(sr.asarray([1j, -1]), deg=True)
    Array([ 90., 180.])
    """
    (x,) = as_arrays("angle", z)
    dtype = np.arctan2.resolve_dtypes((int, real_dtype(x.dtype), None))[-1]
    radians = build.apply("arctan2", dtype, build.cast(imag(x), dtype), build.cast(real(x), dtype))
    return build.as_result(radians * (180 / math.pi) if decide(deg) else radians)


def isreal(x: ArrayLike) -> Array:
    """Tell which elements have no imaginary part.

    >>> sr.isreal(sr.asarray([1, 1j]))
    Array([ True, False])
    """
    return imag(x) == 0


def iscomplex(x: ArrayLike) -> Array:
    """Tell which elements have an imaginary part.

    >>> sr.iscomplex(sr.asarray([1, 1j]))
    Array([False,  True])
    """
    return imag(x) != 0
