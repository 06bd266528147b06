"""Bessel functions of the orders 0 and 1: a polynomial near zero, and another for the envelope beyond.

Y and K of other small whole orders follow from those, since their recurrences are stable upwards.
"""

import math
from functools import partial

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isfinite, signbit, sqrt
from shaderray._numpy.math.transcendental import cos, exp, log, sin
from shaderray._scipy.special.ufuncs import fitted, negated_where, special

_WAVES, _GROWTH, _DECAY = 3, 6, 1  # where the far forms of J and Y, of I, and of K start
_SMALL_ORDERS = range(17)  # each takes a shader, which holds its steps


def _near_j(order: int, x: Array) -> Array:
    series = 1 + x * x * fitted(f"j{order}_near", x * x - 4)
    return 0.5 * x * series if order else series


def _far_wave(order: int, x: Array, quarters: int) -> Array:
    """Return Hankel's form, which lags J's of order 0 by some quarter turns. `sin` and `cos` reduce `x` exactly."""
    t = 1 / (x + 2) - 0.09375
    cosine, sine = cos(x) + sin(x), sin(x) - cos(x)  # of x - pi / 4, times the root of 2
    for _ in range(quarters):
        cosine, sine = sine, -cosine
    wave = cosine + (cosine * fitted(f"hankel{order}_real", t) - sine * fitted(f"hankel{order}_imag", t))
    return wave * (1 / math.sqrt(math.pi)) / sqrt(x)


def _j(order: int, x: Array) -> Array:
    far = _far_wave(order, abs(x), order)
    return where(abs(x) < _WAVES, _near_j(order, x), negated_where(x < 0, far) if order else far)


def _y(order: int, x: Array) -> Array:
    singular, regular = (log(x) - math.log(2)) * _near_j(order, x), fitted(f"y{order}_near", x * x - 4)
    near = 2 / math.pi * singular + x * regular - 2 / math.pi / x if order else 2 / math.pi * singular + regular
    return where(x == 0, -math.inf, where(x < _WAVES, near, _far_wave(order, x, order + 1)))


def _near_i(order: int, x: Array) -> Array:
    series = 1 + x * x * fitted(f"i{order}_near", x * x)
    return 0.5 * x * series if order else series


def _i(order: int, x: Array, is_scaled: bool) -> Array:
    size = abs(x)
    near, far = _near_i(order, size), fitted(f"i{order}_far", 1 / (size + 4) - 0.046875) / sqrt(size)
    if is_scaled:
        near = near * exp(-size)
    else:  # the result is in range a little longer than `exp(x)` is
        root = exp(0.5 * size)
        far = where(size == math.inf, math.nan, root * far * root)
    result = where(size < _GROWTH, near, far)
    return negated_where(signbit(x), result) if order else result


def _k(order: int, x: Array, is_scaled: bool) -> Array:
    singular, regular = log(x) * _near_i(order, x), fitted(f"k{order}_near", x * x)
    near = 1 / x + (singular + x * regular) if order else regular - singular
    far = fitted(f"k{order}_far", 1 / (x + 2) - 0.15625) / sqrt(x)
    result = where(x < _DECAY, near * exp(x), far) if is_scaled else where(x < _DECAY, near, far * exp(-x))
    return where(x == 0, math.inf, result)


def _upwards(order: int, x: Array, lower: Array, upper: Array, sign: int) -> Array:
    for n in range(1, order):
        grown = 2 * n / x * upper
        lower, upper = upper, where(isfinite(upper), grown + lower if sign > 0 else grown - lower, upper)
    return upper if order else lower


def _small_y(order: int, x: Array) -> Array:
    return _upwards(order, x, _y(0, x), _y(1, x), -1)


def _small_k(order: int, x: Array, is_scaled: bool) -> Array:
    scaled = _upwards(order, x, _k(0, x, is_scaled=True), _k(1, x, is_scaled=True), 1)
    return where(x == math.inf, math.nan, scaled) if is_scaled else scaled * exp(-x)


def _small_i(order: int, x: Array, is_scaled: bool) -> Array:
    return where(isfinite(x), _i(order, x, is_scaled), math.nan)


# The functions of any order, at 0, 1 and so on. Their values at infinity are those of SciPy's `ive` and `kve`.
J = [partial(_j, order) for order in (0, 1)]
Y = [partial(_small_y, order) for order in _SMALL_ORDERS]
I_PLAIN, I_SCALED = ([partial(_small_i, order, is_scaled=each) for order in (0, 1)] for each in (False, True))
K_PLAIN, K_SCALED = ([partial(_small_k, order, is_scaled=each) for order in _SMALL_ORDERS] for each in (False, True))


@special()
def j0(x: Array) -> Array:
    """Return the Bessel function of the first kind and of order 0."""
    return _j(0, x)


@special()
def j1(x: Array) -> Array:
    """Return the Bessel function of the first kind and of order 1."""
    return _j(1, x)


@special()
def y0(x: Array) -> Array:
    """Return the Bessel function of the second kind and of order 0."""
    return _y(0, x)


@special()
def y1(x: Array) -> Array:
    """Return the Bessel function of the second kind and of order 1."""
    return _y(1, x)


@special()
def i0(x: Array) -> Array:
    """Return the modified Bessel function of the first kind and of order 0."""
    return _i(0, x, is_scaled=False)


@special()
def i0e(x: Array) -> Array:
    """Return `exp(-abs(x)) * i0(x)`."""
    return _i(0, x, is_scaled=True)


@special()
def i1(x: Array) -> Array:
    """Return the modified Bessel function of the first kind and of order 1."""
    return _i(1, x, is_scaled=False)


@special()
def i1e(x: Array) -> Array:
    """Return `exp(-abs(x)) * i1(x)`."""
    return _i(1, x, is_scaled=True)


@special()
def k0(x: Array) -> Array:
    """Return the modified Bessel function of the second kind and of order 0."""
    return _k(0, x, is_scaled=False)


@special()
def k0e(x: Array) -> Array:
    """Return `exp(x) * k0(x)`."""
    return _k(0, x, is_scaled=True)


@special()
def k1(x: Array) -> Array:
    """Return the modified Bessel function of the second kind and of order 1."""
    return _k(1, x, is_scaled=False)


@special()
def k1e(x: Array) -> Array:
    """Return `exp(x) * k1(x)`."""
    return _k(1, x, is_scaled=True)
