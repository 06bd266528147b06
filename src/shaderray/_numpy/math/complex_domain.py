"""The functions of `emath`, whose results are complex if any element is outside the real domain.

The dtype rests on the values, so each waits for them, unless its operand is complex already.
"""

from collections.abc import Callable

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import COMPLEX64, COMPLEX128, FLOAT32
from shaderray._numpy.math import arithmetic, transcendental


def _operand(value: ArrayLike, operation: str, is_outside: Callable[[Array], Array] = lambda x: x < 0) -> Array:
    (x,) = as_arrays(operation, value)
    if x.dtype.kind == "c" or not is_outside(x).any():
        return x
    is_narrow = x.dtype == FLOAT32 or (x.dtype.kind in "iu" and x.itemsize <= 2)
    return build.cast(x, COMPLEX64 if is_narrow else COMPLEX128)


def _is_beyond_one(x: Array) -> Array:
    return abs(x) > 1


def sqrt(x: ArrayLike) -> Array:
    """Return the square root, complex if any element is negative.

    >>> sr.emath.sqrt([4, -1])
    Array([2.+0.j, 0.+1.j])
    """
    return arithmetic.sqrt(_operand(x, "sqrt"))


def log(x: ArrayLike) -> Array:
    """Return the natural logarithm, complex if any element is negative.

    >>> sr.emath.log([-1]).round(2)
    Array([0.+3.14j])
    """
    return transcendental.log(_operand(x, "log"))


def log2(x: ArrayLike) -> Array:
    """Return the logarithm to base 2, complex if any element is negative.

    >>> sr.emath.log2([8])
    Array([3.])
    """
    return transcendental.log2(_operand(x, "log2"))


def log10(x: ArrayLike) -> Array:
    """Return the logarithm to base 10, complex if any element is negative.

    >>> sr.emath.log10([100])
    Array([2.])
    """
    return transcendental.log10(_operand(x, "log10"))


def logn(n: ArrayLike, x: ArrayLike) -> Array:
    """Return the logarithm to base `n`, complex if any element of either is negative.

    >>> sr.emath.logn(3, [9])
    Array([2.])
    """
    base, number = as_arrays("logn", n, x)
    return log(number) / log(base)


def power(x: ArrayLike, p: ArrayLike) -> Array:
    """Return `x ** p`: complex if any element of `x` is negative, and no integer if any of `p` is.

    >>> sr.emath.power([2, 4], -1)
    Array([0.5 , 0.25])
    """
    base, exponent = as_arrays("power", x, p)
    if exponent.dtype.kind == "i" and (exponent < 0).any():
        exponent = exponent * 1.0
    return transcendental.power(_operand(base, "power"), exponent)


def arccos(x: ArrayLike) -> Array:
    """Return the inverse cosine, complex if any element is beyond 1 in size.

    >>> sr.emath.arccos([1])
    Array([0.])
    """
    return transcendental.arccos(_operand(x, "arccos", _is_beyond_one))


def arcsin(x: ArrayLike) -> Array:
    """Return the inverse sine, complex if any element is beyond 1 in size.

    >>> sr.emath.arcsin([0])
    Array([0.])
    """
    return transcendental.arcsin(_operand(x, "arcsin", _is_beyond_one))


def arctanh(x: ArrayLike) -> Array:
    """Return the inverse hyperbolic tangent, complex if any element is beyond 1 in size.

    >>> sr.emath.arctanh([0])
    Array([0.])
    """
    return transcendental.arctanh(_operand(x, "arctanh", _is_beyond_one))
