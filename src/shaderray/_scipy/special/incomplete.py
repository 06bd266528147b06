"""The incomplete gamma and beta functions: the tails of the distributions of those names.

Each method gives the logarithm of the tail that lies away from the mean, and `expm1` then gives the other tail.
"""

import math
from typing import NamedTuple

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import hypot, isnan, maximum, minimum, sqrt
from shaderray._numpy.math.transcendental import exp, expm1, log, log1p
from shaderray._scipy.special.stirling import log_factorial, log_poisson, log_rising
from shaderray._scipy.special.ufuncs import by_width, elementwise, looped, negated_where, number, special

_NARROW = 1000  # from this curvature of the logarithm of the density, sums are too long, and the tail is integrated


class Tail(NamedTuple):
    """The density is that of `log(x)` for gamma, and of `logit(x)` for beta. Its logarithm is concave."""

    logarithm: Array
    is_lower: Array
    log_density: Array
    slope: Array  # of that

    def lower(self) -> Array:
        return where(self.is_lower, exp(self.logarithm), 0 - expm1(self.logarithm))

    def upper(self) -> Array:
        return where(self.is_lower, 0 - expm1(self.logarithm), exp(self.logarithm))


def _integral(is_needed: Array, slope: Array, size: Array, chance: Array, is_falling: Array) -> Array:
    """Return a narrow distribution's tail over its density. That has vanished where its parabola falls by `depth`."""
    depth, steepness = by_width(slope, 19, 41), abs(slope)
    reach = depth / (0.5 * steepness + hypot(0.5 * steepness, sqrt(size * (1 - chance)) * math.sqrt(depth / 2)))
    return reach * looped("tail_integral", is_needed, 1, negated_where(is_falling, reach), steepness, size, chance)


def gamma_tail(a: Array, x: Array) -> Tail:
    lag, share = a - x, by_width(x, 0.6, 1)
    is_lower, is_narrow = x < maximum(a, 1), x >= _NARROW
    is_small = is_lower & (a < 1)
    leading = log_poisson(a, x, lag)
    small = log1p(a * looped("small_shape_series", is_small, 19 * share, a, number(0, x), x))
    series = looped("gamma_series", is_lower & ~is_small & ~is_narrow, (8.6 * sqrt(x) + 12) * (0.3 + 0.7 * share), a, x)
    turns = (115 / x + 14) * share**2 + 2.6 * share * sqrt(minimum(a, x))
    fraction = looped("gamma_fraction", ~is_lower & ~is_narrow, turns, a, -lag)
    narrow = _integral(is_narrow, lag, x, number(0, x), is_lower)
    ratio = where(is_narrow, a * narrow, where(is_lower, series, a / fraction))
    logarithm = where(is_small, a * log(x) - log_factorial(a) + small, leading + log(ratio))
    return Tail(logarithm, is_lower, leading + log(a), lag)


def _log_binomial(a: Array, b: Array, x: Array, y: Array, lag: Array) -> tuple[Array, Array]:
    """Return the logarithm of the binomial chance of `a` and `b`, and the factor from that to the density.

    It is a product and a quotient of three of Poisson's chances, whose means may have any scale.
    """
    total = a + b
    scale, gap = maximum(total, 1), where(total < 1, a - x, lag)
    parts = log_poisson(a, scale * x, gap) + log_poisson(b, scale * y, -gap)
    return parts - log_poisson(total, scale, total - scale), minimum(a, b) * (maximum(a, b) / total)


def beta_tail(a: Array, b: Array, x: Array, y: Array) -> Tail:
    """`y` is `1 - x`. The smaller of the two has all its digits."""
    slope, total, share = a * y - b * x, a + b, by_width(x, 0.6, 1)
    is_narrow = total * x * y >= _NARROW
    is_lower = where(is_narrow, slope > 0, slope > x - y)
    a, b, x, y = (where(is_lower, *pair) for pair in ((a, b), (b, a), (x, y), (y, x)))
    lag, is_small = negated_where(~is_lower, slope), (a < 1) & ~is_narrow
    leading, weight = _log_binomial(a, b, x, y, lag)
    series = looped("small_shape_series", is_small, (26 + 160 * x * x) * share, a, x, b * x)
    small = log_rising(b, a, x, is_small) - log_factorial(a) + log1p(a * series)
    turns = 115 * share**2 / hypot(a * y, sqrt(115 * y)) + (6 + 2.6 * sqrt(total * x * y)) * share + 2
    fraction = looped("beta_fraction", ~is_small & ~is_narrow, turns, a, b, x, lag)
    chance = minimum(x, y)
    narrow = _integral(is_narrow, lag, total * chance, chance, x <= y)
    logarithm = where(is_small, small, leading + log(where(is_narrow, weight * narrow, weight / fraction)))
    return Tail(logarithm, is_lower, leading + log(weight), slope)


def _at_end(a: Array, if_flat: Array | float) -> Array:
    return where(a == 1, if_flat, where(a < 1, math.inf, number(0, a)))


@elementwise
def gamma_density(a: Array, x: Array) -> Array:
    inside = exp(log_poisson(a, x, a - x) - log(x)) * a
    return where(x == 0, _at_end(a, 1), where(x == math.inf, 0, inside))


@elementwise
def beta_density(a: Array, b: Array, x: Array) -> Array:
    y = 1 - x
    logarithm, weight = _log_binomial(a, b, x, y, a * y - b * x)
    return where(x == 0, _at_end(a, b), where(x == 1, _at_end(b, a), exp(logarithm - log(x * y)) * weight))


def _of_gamma(a: Array, x: Array, is_upper: bool) -> Array:
    tail = gamma_tail(a, x)
    is_none, is_all = (x == 0) | (a == math.inf), (a == 0) | (x == math.inf)
    result = where(is_none, is_upper, where(is_all, not is_upper, tail.upper() if is_upper else tail.lower()))
    is_undefined = ~((a >= 0) & (x >= 0)) | (a == x) & is_none
    return where(is_undefined, math.nan, result)


@special()
def gammainc(a: Array, x: Array) -> Array:
    """Return the regularised lower incomplete gamma function: the distribution function of gamma numbers."""
    return _of_gamma(a, x, is_upper=False)


@special()
def gammaincc(a: Array, x: Array) -> Array:
    """Return `1 - gammainc(a, x)`, accurately where that is tiny."""
    return _of_gamma(a, x, is_upper=True)


def _of_beta(a: Array, b: Array, x: Array, is_upper: bool) -> Array:
    tail = beta_tail(a, b, x, 1 - x)
    is_at_0, is_at_1 = (a == 0) | (b == math.inf), (b == 0) | (a == math.inf)  # all of the distribution
    is_none, is_all = (x == 0) | is_at_1 & (x < 1), (x == 1) | is_at_0 & (x > 0)
    result = where(is_none, is_upper, where(is_all, not is_upper, tail.upper() if is_upper else tail.lower()))
    is_undefined = (a < 0) | (b < 0) | (x < 0) | (x > 1) | isnan(a + b + x) | (a == b) & is_at_0
    return where(is_undefined, math.nan, result)


@special()
def betainc(a: Array, b: Array, x: Array) -> Array:
    """Return the regularised incomplete beta function: the distribution function of beta numbers."""
    return _of_beta(a, b, x, is_upper=False)


@special()
def betaincc(a: Array, b: Array, x: Array) -> Array:
    """Return `1 - betainc(a, b, x)`, accurately where that is tiny."""
    return _of_beta(a, b, x, is_upper=True)
