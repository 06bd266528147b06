"""The beta function, its logarithm, and the ratio of two gamma functions."""

import math

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isfinite, isnan, maximum, minimum
from shaderray._numpy.math.transcendental import exp, log, log1p, sin_of_half_turns
from shaderray._scipy.special.gamma import as_quotient, gammaln, is_modest, is_pole, sign_of_gamma
from shaderray._scipy.special.stirling import log_excess
from shaderray._scipy.special.ufuncs import is_odd, is_whole, looped, negated_where, number, special

_MOST_FACTORS = 400  # a product of more has overflowed


def log_beta(a: Array, b: Array) -> Array:
    """For positive numbers: Stirling's formula, whose large terms are joined before they can cancel."""
    small, large = minimum(a, b), maximum(a, b)
    total, growth = small + large, log1p(small / large)
    log_small, ratio = log(small), small / large
    log_ratio = where(ratio > 2.0**-100, log(ratio), log_small - log(large))
    excess = log_excess(small) + (log_excess(large) - log_excess(total))
    return small * log_ratio - (total - 1) * growth + (excess - log_small)


def _ordered(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return the smaller, the larger, and their sum."""
    small, large = minimum(a, b), maximum(a, b)
    return small, large, small + large


def _by_logarithm(small: Array, large: Array, total: Array) -> tuple[Array, Array]:
    """Return the logarithm of the magnitude, and the sign. Reflection leads every case to one of positive numbers."""
    is_positive, is_across, is_negative = small > 0, total > 0, large <= 0
    first = where(is_positive, small, where(is_across | is_negative, 1 - small, 1 - total))
    inner = log_beta(first, where(is_positive, large, where(is_across, total, where(is_negative, 1 - large, large))))
    sine, of_large, of_total = (sin_of_half_turns(x) for x in (small, large, total))
    # Between two poles, the ratio of the sines has a limit.
    has_limit = is_pole(small) & is_whole(large) & ~is_across & ~is_negative
    ratio = where(has_limit, negated_where(is_odd(large), number(1, small)), of_total / sine)
    factor = where(
        is_across, math.pi / (sine * large), where(is_negative, ratio * math.pi / (of_large * (1 - total)), ratio)
    )
    logarithm = where(is_positive, inner, log(abs(factor)) + negated_where(is_across | is_negative, inner))
    is_infinite = (is_pole(small) | is_pole(large)) & ~has_limit & ~isnan(total)
    logarithm = where((large == math.inf) & isfinite(small), negated_where(small > 0, large), logarithm)
    signs = where(is_positive | is_infinite, 1, negated_where(where(is_across, sine, factor) < 0, number(1, small)))
    return where(is_infinite, math.inf, logarithm), signs


def _direct(small: Array, large: Array, total: Array) -> tuple[Array, Array]:
    """Return a quotient of three gamma functions, and where that is the better."""
    (p, q), (r, s), (t, u) = map(as_quotient, (small, large, total))
    quotient = (r * u) / (s * t) * (p / q)
    return quotient, is_modest(small) & is_modest(large) & is_modest(total) & isfinite(quotient) & (quotient != 0)


@special()
def beta(a: Array, b: Array) -> Array:
    """Return the beta function, `gamma(a) * gamma(b) / gamma(a + b)`."""
    terms = _ordered(a, b)
    (logarithm, sign), (quotient, is_direct) = _by_logarithm(*terms), _direct(*terms)
    return where(is_direct, quotient, sign * exp(logarithm))


@special()
def betaln(a: Array, b: Array) -> Array:
    """Return the logarithm of the magnitude of the beta function."""
    terms = _ordered(a, b)
    (logarithm, _), (quotient, is_direct) = _by_logarithm(*terms), _direct(*terms)
    return where(is_direct, log(abs(quotient)), logarithm)


@special()
def poch(z: Array, m: Array) -> Array:
    """Return the rising factorial, `gamma(z + m) / gamma(z)`."""
    count = minimum(abs(m), _MOST_FACTORS)
    # With the signs turned, the factors fall from -z, or from z - 1 for a negative m.
    product = looped("falling_product", is_whole(m), count, where(m < 0, z - 1, -z))
    has_zero = is_whole(z) & where(m < 0, (z > 0) & (z + m <= 0), (z <= 0) & (z + m > 0))
    of_whole = where(m < 0, 1 / where(has_zero, 0, product), where(has_zero, 0, negated_where(is_odd(count), product)))
    logarithm, sign = _by_logarithm(*_ordered(z, m))
    (p, q), (r, s) = as_quotient(z + m), as_quotient(z)
    quotient = (p * s) / (q * r)
    is_direct = is_modest(z) & is_modest(z + m) & isfinite(quotient) & (quotient != 0)
    far = sign_of_gamma(m) * sign * exp(gammaln(m) - logarithm)
    result = where(is_direct, quotient, where(is_pole(z), 0, where(is_pole(z + m), math.inf, far)))
    return where(is_whole(m) & isfinite(m), of_whole, result)
