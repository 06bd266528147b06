"""Comparisons within a tolerance or of whole arrays, and tests and replacements of values that are not finite."""

from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import as_value, fitted, write
from shaderray._array.conversion import WEAK, as_arrays, common_device, on_device
from shaderray._array.macros import macro
from shaderray._array.ndarray import SCALAR, Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import real_dtype
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import absolute, equal, isfinite, isinf, isnan, logical_and, signbit, subtract
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.reductions import sums_extremes

__all__ = ["allclose", "array_equal", "array_equiv", "isclose", "isneginf", "isposinf", "nan_to_num"]


@macro
def _is_close(x: Any, y: Any, rtol: Any, atol: Any, equal_nan: bool) -> Array:
    is_finite = isfinite(y) if isinstance(y, Array) else decide(np.isfinite(y))
    result: Array = (absolute(subtract(x, y)) <= atol + rtol * abs(y)) & is_finite | equal(x, y)
    return result | (x != x) & (y != y) if equal_nan else result


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> Array:
    """Tell where `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.

    >>> sr.isclose(sr.asarray([1.0, 2.0]), [1.000001, 2.1])
    Array([ True, False])
    """
    device = common_device((a, b, rtol, atol), "isclose")
    x: Any
    y: Any
    x, y, rtol, atol = (v if type(v) in WEAK else on_device(v, device, "isclose") for v in (a, b, rtol, atol))
    y = y * 1.0 if not isinstance(y, Array) else build.cast(y, np.result_type(y.dtype, 1.0))
    # Python's numbers stay on the host, where they take the dtype of whatever they meet.
    if isinstance(y, Array) and {type(rtol), type(atol)} <= {int, float}:
        rtol, atol = (build.constant(tolerance, real_dtype(y.dtype), device) for tolerance in (rtol, atol))
    if not isinstance(x, Array) and not isinstance(y, Array):
        x = on_device(x, device, "isclose")
    return _is_close(x, y, rtol, atol, equal_nan=decide(equal_nan))


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> bool:
    """Tell whether all elements are close, in the sense of `isclose`.

    >>> sr.allclose(sr.asarray([1.0, 2.0]), [1.000001, 2.0])
    True
    """
    return bool(sums_extremes.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Tell whether two arrays have the same shape and equal elements.

    >>> sr.array_equal(sr.arange(2), [0, 1])
    True
    """
    arrays = _numeric("array_equal", a1, a2)
    if arrays is None or arrays[0].shape != arrays[1].shape:
        return False
    a, b = arrays
    return bool(sums_extremes.all((a == b) | isnan(a) & isnan(b) if decide(equal_nan) else a == b))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Tell whether two arrays can be broadcast together, and are then equal.

    >>> sr.array_equiv(sr.ones((2, 2)), [1, 1])
    True
    """
    arrays = _numeric("array_equiv", a1, a2)
    if arrays is None or any(m != n and 1 not in (m, n) for m, n in zip(*(x.shape[::-1] for x in arrays))):
        return False
    return bool(sums_extremes.all(equal(*arrays)))


def _numeric(operation: str, *values: ArrayLike) -> list[Array] | None:
    """Return `values` as arrays, or None if one is ragged or holds no numbers, and so equals no array."""
    device = common_device(values, operation)
    try:
        return [on_device(value, device, operation) for value in values]
    except (TypeError, ValueError):
        return None


def _is_infinity(operation: str, x: ArrayLike, is_negative: bool, out: Array | None) -> Array:
    (array,) = as_arrays(operation, x)
    if array.dtype.kind == "c":
        raise TypeError(f"{operation}: an infinity of {array.dtype} has no one sign")
    return logical_and(isinf(array), signbit(array) == is_negative, out=out)


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Tell which elements are positive infinity.

    >>> sr.isposinf(sr.asarray([sr.inf, -sr.inf]))
    Array([ True, False])
    """
    return _is_infinity("isposinf", x, False, out)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Tell which elements are negative infinity.

    >>> sr.isneginf(sr.asarray([sr.inf, -sr.inf]))
    Array([False,  True])
    """
    return _is_infinity("isneginf", x, True, out)


@macro
def _made_finite(x: Array, nan: Array, above: Array, below: Array) -> Array:
    return where(isinf(x), where(signbit(x), below, above), where(isnan(x), nan, x))


def nan_to_num(
    x: ArrayLike, copy: bool | None = True, nan: ArrayLike = 0.0, posinf: ArrayLike = None, neginf: ArrayLike = None
) -> Array:
    """Replace NaN, and the infinities: by default with zero and with the largest finite numbers.

    >>> sr.nan_to_num(sr.asarray([sr.nan, sr.inf, 1]), posinf=9)
    Array([0., 9., 1.])
    """
    (array,) = as_arrays("nan_to_num", x)
    if array.dtype.kind not in "fc":
        return build.as_result(array.copy("K")) if decide(copy) or not array.shape else array
    most = np.finfo(real_dtype(array.dtype)).max
    above, below = most if posinf is None else posinf, -most if neginf is None else neginf

    def replaced(part: Array) -> Array:
        values = [as_value(value, part, "nan_to_num") for value in (nan, above, below)]
        return _made_finite(part, *(fitted(v, part.shape, "nan_to_num") if v.shape else v for v in values))

    result = from_parts(replaced(array.real), replaced(array.imag)) if array.dtype.kind == "c" else replaced(array)
    if not decide(copy) and array._mode != SCALAR:
        write(array, result, "nan_to_num")
    return build.as_result(result) if decide(copy) or not array.shape else array
