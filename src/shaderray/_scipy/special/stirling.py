"""The parts of Stirling's formula, in forms that do not cancel. The gamma, beta and Bessel families share them."""

import math

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import maximum, rint
from shaderray._numpy.math.transcendental import log, log1p
from shaderray._scipy.special.ufuncs import by_width, fitted, looped

LOG_ROOT_TAU = math.log(math.tau) / 2
SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)  # B(2k) / (2k (2k - 1))


def reciprocal_factorial(t: Array) -> Array:
    """Return `1 / gamma(1 + t)`, for `|t|` up to 1/2."""
    return 1 + t * fitted("rgamma_near_1", t)


def over_factorial(x: Array, order: Array, is_needed: Array) -> Array:
    """Return `x / gamma(1 + order)`, for an order from 0 to 170."""
    whole = rint(order)
    return x * reciprocal_factorial(order - whole) / looped("falling_product", is_needed, whole, order)


def log_factorial(a: Array) -> Array:
    """Return `gammaln(1 + a)`, for `a` from 0 to 1."""
    return (a - 1) * where(a < 0.5, a * fitted("gammaln_near_1", a), fitted("gammaln_near_2", a - 1))


def remainder(a: Array) -> Array:
    """Return what Stirling's formula lacks of `gammaln(a)`, from 1 up."""
    return fitted("stirling_rest", 1 / (a + 1) - 0.25) / a


def log_excess(a: Array) -> Array:
    """Return the logarithm of `gamma(1 + a) / (a / e) ** a`, for a positive `a`."""
    logarithm = log(a)
    return where(a < 1, log_factorial(a) + a - a * logarithm, 0.5 * logarithm + (LOG_ROOT_TAU + remainder(a)))


def log_poisson(a: Array, mean: Array, lag: Array) -> Array:
    """Return the logarithm of `mean ** a * exp(-mean) / gamma(1 + a)`, given `lag = a - mean` too."""
    floored = maximum(a, 1)
    direct = a * log(mean / floored)
    w = 0.5 * lag / (0.5 * a + 0.5 * mean)
    # Loader's form of the deviance
    deviance = where(abs(w) < 0.5, w * (lag + a * (2 * w * w * fitted("arctanh_rest", w * w))), -direct - lag)
    return where(a < 1, direct - mean - log_factorial(a), -deviance - (0.5 * log(a) + (LOG_ROOT_TAU + remainder(a))))


def log_rising(b: Array, a: Array, x: Array, is_needed: Array) -> Array:
    """Return the logarithm of `x ** a * gamma(b + a) / gamma(b)`, with an error in proportion to `a`, up to 1."""
    shift = by_width(a, 4, 16)
    start = b + shift
    u, v = 1 / start, 1 / (start + a)
    # Horner's rule, for the series at u and for its divided difference between u and v
    *others, last = SERIES[: int(by_width(a, 3, 5))]
    at_u: Array | float = last
    slope: Array | float = 0
    for coefficient in reversed(others):
        slope, at_u = slope * (v * v) + at_u, at_u * (u * u) + coefficient
    change = a * u * v * (at_u + slope * v * (u + v))
    w = a / (2 * start + a)
    # `(start + a / 2) * log1p(a / start) - a`, and then the rest of Stirling's terms
    bend = a * w * w * fitted("arctanh_rest", w * w) + 0.5 * (a - 1) * log1p(a * u)
    return a * log(x * start) + (bend - change) - log1p(looped("rising_excess", is_needed, shift, a, b))
