"""The gamma function, its reciprocal and its logarithm."""

import math
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.checks import checked, largest
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64, UINT32
from shaderray._graph.primitives import GAMMA_FARTHEST, GAMMA_NEAREST
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import copysign, floor, isfinite, isnan, minimum, rint
from shaderray._numpy.math.transcendental import exp, log, sin_of_half_turns
from shaderray._numpy.reductions import sums_extremes
from shaderray._scipy.special import complex_gamma
from shaderray._scipy.special.stirling import reciprocal_factorial, remainder
from shaderray._scipy.special.ufuncs import (
    by_width,
    common_or_double,
    fitted,
    is_odd,
    is_whole,
    looped,
    negated_where,
    number,
    special,
)


def is_pole(x: Array) -> Array:
    return (x <= 0) & is_whole(x)


def is_modest(x: Array) -> Array:
    """Tell where `gamma` is a product, which is exact for each factorial that the dtype holds."""
    return abs(x) < by_width(x, 14.5, 23.5)


def as_quotient(x: Array) -> tuple[Array, Array]:
    """Return a numerator and a denominator of `gamma(x)`, where `x` is modest."""
    whole = rint(x)
    t, is_above = x - whole, whole > 0
    product = looped("falling_product", is_modest(x), abs(whole - 1), where(is_above, x - 1, where(whole == 0, x, t)))
    return where(is_above, product, 1), reciprocal_factorial(t) * where(is_above, 1, product)


def _gamma(x: Array, is_reciprocal: bool) -> Array:
    top, bottom = as_quotient(x)
    size = minimum(abs(x), by_width(x, 44, 200))
    # gamma(size) is `rest * root`. Neither overflows, even where the reciprocal is subnormal.
    root = size ** (0.5 * size - 0.25)
    rest = root * exp(-size) * (math.sqrt(math.tau) * exp(remainder(size)))
    rest = where(x < 0, rest * (sin_of_half_turns(x) * size * (1 / math.pi)), rest)
    far = where(x > 0 if is_reciprocal else x < 0, 1 / rest / root, rest * root)
    return where(is_modest(x), bottom / top if is_reciprocal else top / bottom, far)


@special(takes_complex=True)
def gamma(x: Array) -> Array:
    """Return the gamma function, which is `(x - 1)!` for a whole number."""
    if x.dtype.kind == "c":
        return complex_gamma.gamma(x)
    return where(is_pole(x) & (x != 0), math.nan, _gamma(x, is_reciprocal=False))


@special(takes_complex=True)
def rgamma(x: Array) -> Array:
    """Return `1 / gamma(x)`, which is 0 at the poles."""
    if x.dtype.kind == "c":
        return complex_gamma.rgamma(x)
    return where(is_pole(x) & (x != 0), 0, _gamma(x, is_reciprocal=True))


def sign_of_gamma(x: Array) -> Array:
    return negated_where((x < 0) & is_odd(floor(x)), number(1, x))


@special()
def gammasgn(x: Array) -> Array:
    """Return the sign of the gamma function."""
    return where(x == 0, copysign(1, x), where(is_pole(x) | isnan(x), math.nan, sign_of_gamma(x)))


@special(promotion=common_or_double)
def gammaln(x: Array) -> Array:
    """Return the logarithm of the magnitude of the gamma function."""
    size = abs(x)
    logarithm, inverse, is_small = log(size), 1 / size, size < 0.5
    # Each polynomial leaves out the zeros near it, at 1 and 2, which keeps the error relative.
    t = where(is_small, x, size - 1)
    near_1 = t * (t - 1) * fitted("gammaln_near_1", t)
    past_2 = size - 2
    middle = past_2 * where(size < 3, fitted("gammaln_near_2", past_2), fitted("gammaln_near_5", size - 5))
    correction = inverse * fitted("gammaln_tail", inverse * inverse) + (math.log(2 * math.pi) - 1) / 2
    stirling = (size - 0.5) * (logarithm - 1) + correction
    of_size = where(size < 1.5, near_1, where(size < 8, middle, stirling))
    reflected = -log(abs(sin_of_half_turns(x)) * size * (1 / math.pi)) - of_size
    is_cancelling = (size > GAMMA_NEAREST) & (size < GAMMA_FARTHEST)
    reflected = where(is_cancelling, build.apply("gammaln_negative", x.dtype, x), reflected)
    result = where(is_small, near_1 - logarithm, where(x < 0, reflected, of_size))
    # Adding zero makes the zeros positive. A pole stays infinite, even where the other term overflows.
    return where(isfinite(x), where(is_pole(x), math.inf, result + 0), x)


@special(takes_complex=True)
def loggamma(z: Array) -> Array:
    """Return the principal branch of the logarithm of the gamma function, which is NaN for a negative float."""
    return complex_gamma.loggamma(z) if z.dtype.kind == "c" else where(z < 0, math.nan, gammaln(z))


def multigammaln(a: ArrayLike, d: Any) -> Array:
    """Return the logarithm of the multivariate gamma function of dimension `d`.

    >>> sr.special.multigammaln(sr.asarray([2.0, 3.0]), 2).round(4)
    Array([0.4516, 1.5502])
    """
    (x,) = as_arrays("multigammaln", a)
    if np.ndim(d) or math.floor(d) != d:
        raise ValueError(f"multigammaln: d should be a positive integer (dimension), not {d}")
    count = int(d)
    halves = build.cast(build.iota(max(count, 0), x.device), FLOAT64) * 0.5
    total = sums_extremes.sum(gammaln(x[..., None] - halves), -1) + count * (count - 1) / 4 * math.log(math.pi)
    if x.size:
        error = ValueError(f"multigammaln: condition a > 0.5 * (d - 1) ({0.5 * (count - 1)}) not met")
        total = checked(total, largest(build.cast(x <= 0.5 * (count - 1), UINT32)), 1, lambda _: error)
    return build.as_result(total)
