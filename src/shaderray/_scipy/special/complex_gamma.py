"""The gamma family of complex numbers: Stirling's series after a shift, and the reflection left of the origin."""

import math
from collections.abc import Sequence

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isfinite, rint, signbit
from shaderray._numpy.math.complex_parts import from_parts, scaled
from shaderray._numpy.math.transcendental import exp, expm1, log
from shaderray._scipy.special.stirling import LOG_ROOT_TAU, SERIES
from shaderray._scipy.special.ufuncs import by_width, is_whole

_NAN = complex(math.nan, math.nan)


def _is_pole(z: Array) -> Array:
    return (z.imag == 0) & (z.real <= 0) & is_whole(z.real)


def _shift(z: Array) -> int:
    return int(by_width(z, 4, 10))


def _series(coefficients: Sequence[float], inverse: Array) -> Array:
    *others, last = coefficients[: int(by_width(inverse, 4, 7))]
    square = inverse * inverse
    total = scaled(square, last) + others.pop()
    for coefficient in reversed(others):
        total = total * square + coefficient
    return total


def _mirrored(z: Array, given: Array) -> Array:
    """Return the conjugate of `z` where the `given` number is below the real axis."""
    return where(signbit(given.imag), z.conj(), z)


def _folded(given: Array) -> tuple[Array, Array, Array]:
    """Return the mirror image above the real axis; whether that is on the left; and its reflection if so."""
    z = _mirrored(given, given)
    return z, z.real < 0, where(z.real < 0, 1 - z, z)


def _turn_less_one(z: Array) -> Array:
    """Return `exp(2j * pi * z) - 1`, which is bounded above the real axis."""
    return expm1(from_parts(z.imag * -math.tau, (z.real - rint(z.real)) * math.tau))


def loggamma(given: Array) -> Array:
    z, is_left, w = _folded(given)
    is_near = abs(w) < _shift(z)
    far = where(is_near, w + _shift(z), w)
    # Two factors turn by less than pi, so the logarithm of their product is on the right branch.
    steps = sum(log((w + k) * (w + (k + 1))) for k in range(0, _shift(z), 2))
    inverse = 1 / far
    right = (far - 0.5) * (log(far) - 1) + (inverse * _series(SERIES, inverse) + (LOG_ROOT_TAU - 0.5))
    right = right - where(is_near, steps, 0)
    line = from_parts(math.log(math.tau) - math.pi * z.imag, math.pi * (z.real - 0.5))
    result = _mirrored(where(is_left, line - log(-_turn_less_one(z)) - right, right), given)
    return where(_is_pole(z) | ~isfinite(z), _NAN, result)


def gamma(z: Array) -> Array:
    return exp(loggamma(z))


def rgamma(z: Array) -> Array:
    return where(_is_pole(z), 0, exp(-loggamma(z)))


def digamma(given: Array) -> Array:
    z, is_left, w = _folded(given)
    far = w + _shift(z)
    inverse = 1 / far
    slopes = [(2 * k + 1) * coefficient for k, coefficient in enumerate(SERIES)]
    right = log(far) - inverse * (0.5 + inverse * _series(slopes, inverse)) - sum(1 / (w + k) for k in range(_shift(z)))
    cotangent = 1j + 2j / _turn_less_one(z)
    return where(_is_pole(z), _NAN, _mirrored(where(is_left, right - scaled(cotangent, math.pi), right), given))


def trigamma(given: Array) -> Array:
    z, is_left, w = _folded(given)
    inverse, turn = 1 / (w + _shift(z)), _turn_less_one(z)
    bends = [(2 * k + 1) * (2 * k + 2) * coefficient for k, coefficient in enumerate(SERIES)]
    right = inverse * (1 + inverse * (0.5 + inverse * _series(bends, inverse)))
    right = right + sum(1 / ((w + k) * (w + k)) for k in range(_shift(z)))
    return _mirrored(where(is_left, -(math.tau**2) * (turn + 1) / (turn * turn) - right, right), given)
