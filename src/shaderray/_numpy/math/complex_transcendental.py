"""The elementary functions of a complex array, composed of real ones, with C99's special values.

As one operation each would be too much code for a driver where float64 is emulated. Composed, the planner can
split it into several kernels.
"""

import math
from collections.abc import Callable

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import is_among
from shaderray._graph.dtypes import INT32, real_dtype
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import (
    copysign,
    fmin,
    hypot,
    isfinite,
    isinf,
    maximum,
    minimum,
    rint,
    signbit,
    sqrt,
)
from shaderray._numpy.math.complex_parts import from_parts

# Below this size a number's square is lost beside 1, and above the other 1 is lost beside it.
_TINY, _HUGE = 2.0**-30, 2.0**30
# NumPy multiplies out whole powers below this, which makes those of small Gaussian integers exact.
_MOST_MULTIPLIED = 100


def _operation(name: str) -> Callable[..., Array]:
    """Return an operation of the kernels, whose ufunc depends on this module."""
    return lambda *arrays: build.apply(name, arrays[0].dtype, *arrays)


_exp, _expm1, _log, _log1p = map(_operation, ("exp", "expm1", "log", "log1p"))
_modest_power, _complete_power = map(_operation, ("modest_power", "complete_power"))
_sin, _cos, _arctan2 = map(_operation, ("sin", "cos", "arctan2"))
_sinh, _cosh, _tanh, _arcsinh = map(_operation, ("sinh", "cosh", "tanh", "arcsinh"))


def _parts(z: Array) -> tuple[Array, Array]:
    dtype = real_dtype(z.dtype)
    return build.apply("real", dtype, z), build.apply("imag", dtype, z)


def _swapped(z: Array) -> Array:
    """Mirror in the diagonal. That turns an odd hyperbolic function into its circular twin, signed zeros and all."""
    return from_parts(*reversed(_parts(z)))


def _times(a: Array, b: Array) -> Array:
    """Return `a * b`, except that zero times infinity or NaN is zero."""
    zero = copysign(0, where(signbit(a), -b, b))
    return where((a == 0) | (b == 0), zero, a * b)


def _larger_part(x: Array, y: Array) -> Array:
    """Return the larger magnitude. Infinity wins over NaN."""
    return where(isinf(x) | isinf(y), math.inf, maximum(abs(x), abs(y)))


def _log_length(x: Array, y: Array) -> Array:
    larger = _larger_part(x, y)
    ratio = fmin(minimum(abs(x), abs(y)) / larger, 1)
    return _log(larger) + 0.5 * _log1p(ratio * ratio)


def log(z: Array, unit: float = 1) -> Array:
    """Return the natural logarithm times `unit`."""
    x, y = _parts(z)
    parts = _log_length(x, y), _arctan2(y, x)
    return from_parts(*(part if unit == 1 else part * unit for part in parts))


def log1p(z: Array) -> Array:
    x, y = _parts(z)
    moved = 1 + x
    lost = where(abs(x) < 0.5, x - (moved - 1), 0)
    return from_parts(_log_length(moved, y) + lost, _arctan2(y, moved))


def expm1(z: Array) -> Array:
    x, y = _parts(z)
    real, imag = _parts(_exp(z))
    half = _sin(0.5 * y)
    versine = 2 * half * half
    near = _expm1(x) * (1 - versine) - versine
    return from_parts(where((abs(x) < 1) & (real > 0.5), near, real - 1), imag)


def _hyperbolic(z: Array, is_cosine: bool) -> Array:
    x, y = _parts(z)
    # Near overflow the growth is applied in two halves, since a small factor may bring it back in range.
    is_large = abs(x) > math.log(np.finfo(x.dtype).max)
    t = where(is_large, 0.5 * x, x)
    odd, even = _sinh(t), _cosh(t)
    again = where(is_large, 2 * even, 1)
    along, across = (even, odd) if is_cosine else (odd, even)
    real, imag = (_times(_times(size, turn), again) for size, turn in ((along, _cos(y)), (across, _sin(y))))
    return from_parts(where(isinf(x) & ~isfinite(y), math.inf, real), imag)


def sinh(z: Array) -> Array:
    return _hyperbolic(z, is_cosine=False)


def cosh(z: Array) -> Array:
    return _hyperbolic(z, is_cosine=True)


def sin(z: Array) -> Array:
    return _swapped(sinh(_swapped(z)))


def cos(z: Array) -> Array:
    x, y = _parts(z)
    return cosh(from_parts(-y, x))


def tan(z: Array) -> Array:
    return _swapped(_tanh(_swapped(z)))


def _cosine_and_height(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the real part of `sqrt(1 - z**2)`, and the magnitude of the imaginary part of `arcsin(z)`.

    Both come from the roots of `1 - z` and `1 + z` (Kahan's method), by sums of terms of one sign.
    """
    larger = _larger_part(x, y)
    is_huge = larger > _HUGE
    shrink = where(is_huge, x.dtype.type(0.25), 1)
    across, up = x * shrink, abs(y) * shrink
    (a, b), (c, d) = (_parts(sqrt(from_parts(side, up))) for side in (1 - across, 1 + across))
    height = _arcsinh(a * d + b * c)
    height = where(is_huge, where(isinf(larger), math.inf, height + math.log(4)), height)
    # On the imaginary axis any positive number gives the right angle, and NaN would not.
    cosine = where(x == 0, 1, where(is_huge, abs(y), a * c + b * d))
    return cosine, where(larger < _TINY, abs(y), height)


def arcsin(z: Array) -> Array:
    x, y = _parts(z)
    cosine, height = _cosine_and_height(x, y)
    return from_parts(_arctan2(x, cosine), copysign(height, y))


def arccos(z: Array) -> Array:
    x, y = _parts(z)
    cosine, height = _cosine_and_height(x, y)
    return from_parts(_arctan2(cosine, x), copysign(height, -y))


def arcsinh(z: Array) -> Array:
    return _swapped(arcsin(_swapped(z)))


def arccosh(z: Array) -> Array:
    angle, height = _parts(arccos(z))
    return from_parts(abs(height), copysign(angle, _parts(z)[1]))


def arctanh(z: Array) -> Array:
    x, y = _parts(z)
    size = abs(x)
    gap = hypot(1 - size, y)
    # Beside the pole the quotient would overflow.
    real = where(gap < _TINY**2, 0.5 * (math.log(2) - _log(gap)), 0.25 * _log1p(4 * (size / gap) / gap))
    real = where(isinf(x) | isinf(y) | (x == 0), 0, real)
    imag = 0.5 * _arctan2(y, 0.5 * ((1 - size) * (1 + size) - y * y))
    return from_parts(copysign(real, x), where(isinf(y), copysign(math.pi / 2, y), imag))


def arctan(z: Array) -> Array:
    return _swapped(arctanh(_swapped(z)))


def _limit_of_power(base: Array, exponent: Array) -> Array:
    """Return the power where an operand is not finite. Only the signs of the parts of `log(base)` count."""
    (x, y), (real, imag) = _parts(base), _parts(exponent)
    angle = where((y == 0) & (x > 0), 0, copysign(1, y))
    growth = real * (abs(base) - 1) - imag * angle
    return where(growth < 0, 0, from_parts(abs(growth), x * math.nan))


def power(base: Array, exponent: Array, number: complex | None) -> Array:
    """Return `base ** exponent`. `number` is the exponent, if the host knows it."""
    if is_among(number, 0):  # the first term of a series, which need not pay for the sixty nodes below
        return where(exponent == 0, 1, base)
    real, imag = _parts(exponent)
    result = _complete_power(_modest_power(base, exponent), base, exponent)
    result = where(isfinite(base) & isfinite(exponent), result, _limit_of_power(base, exponent))
    if number is None or is_among(number, *range(1 - _MOST_MULTIPLIED, _MOST_MULTIPLIED)):
        is_whole = (imag == 0) & (real == rint(real)) & (abs(real) < _MOST_MULTIPLIED)
        count = where(is_whole, real, 1)
        product = build.apply("whole_power", base.dtype, build.cast(abs(count), INT32), base)
        # Multiplying out lets the error grow with the exponent, unless nothing is rounded.
        is_exact = (base == rint(base)) & (_larger_part(*_parts(product)) < 1 / np.finfo(base.dtype).eps)
        is_multiplied = is_whole & (is_exact | ~isfinite(base) | (count == 2) | (abs(count) == 1))
        result = where(is_multiplied, where(count < 0, 1 / product, product), result)
    of_zero = where(real > 0, base.dtype.type(0), complex(math.nan, math.nan))
    return where(exponent == 0, 1, where(base == 0, of_zero, result))
