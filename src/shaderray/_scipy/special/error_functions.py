"""The error function and the normal distribution, with their complements and inverses."""

import math

from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT32
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import copysign, maximum, minimum, rint, sqrt
from shaderray._numpy.math.transcendental import exp, expm1, log, log1p
from shaderray._scipy.special import complex_erf
from shaderray._scipy.special.ufuncs import common_or_double, fitted, special

_ERF_CENTRE = 0.75  # the error function has one polynomial up to here, and its complement another beyond
_ERF_END, _ERFC_END = 6, 28  # past these they are 1 and 0 in every dtype
_HEADROOM = 2.0**32  # keeps the steps toward a tiny result from underflowing


def _short(x: Array) -> Array:
    """Round `x`, which is within `_ERFC_END`, so that its square is exact."""
    grid = 2.0 ** (7 if x.dtype == FLOAT32 else 20)
    return rint(x * grid) * (1 / grid)


def _erf_excess(x: Array) -> Array:
    """Return `erf(x) - x` in the centre."""
    return x * fitted("erf_centre", x * x)


def _erfc_tail(size: Array, rate: float = 1, weight: float = 1) -> Array:
    """Return `weight * erfc(sqrt(rate) * size)` beyond the centre, for a `rate` that is a power of two.

    exp would magnify any rounding of its large argument, so that is built from a short number, exactly.
    """
    stretch = math.sqrt(rate)
    x = minimum(size, _ERFC_END / stretch)
    short = _short(x)
    # The polynomial is centred by 0.75. The part of the constant factor that is not short joins its argument.
    factor = weight / stretch * _HEADROOM
    short_offset = round(math.log(factor) * 128) / 128 - 0.75
    offset_rest = math.log(factor / math.exp(short_offset + 0.75))
    leading = exp(short_offset - rate * short * short)
    fit = fitted("erfc_tail", (x - 2 / stretch) / (x + 2 / stretch))
    rest = expm1(fit + (offset_rest - rate * (x - short) * (x + short)))
    return (leading + leading * rest) / x * (1 / _HEADROOM)


def _complement(x: Array, rate: float = 1, weight: float = 1) -> Array:
    """Return `weight * erfc(sqrt(rate) * x)`."""
    z = x if rate == 1 else x * math.sqrt(rate)
    tail = _erfc_tail(abs(x), rate, weight)
    return where(abs(z) < _ERF_CENTRE, weight * (1 - z - _erf_excess(z)), where(x < 0, 2 * weight - tail, tail))


@special(takes_complex=True, promotion=common_or_double)
def erf(x: Array) -> Array:
    """Return the error function."""
    if x.dtype.kind == "c":
        return complex_erf.erf(x)
    # Near underflow the excess is flushed, or rounded coarsely.
    size = abs(x)
    centre = where(size < 2.0**-30, x * (2 / math.sqrt(math.pi)), x + _erf_excess(x))
    # Beside 1 the complement needs few digits where it is small, which is much cheaper than `_erfc_tail`.
    tail = 1 - exp(fitted("erf_tail", minimum(size, _ERF_END) - _ERF_CENTRE))
    return where(size < _ERF_CENTRE, centre, copysign(tail, x))


@special(takes_complex=True, promotion=common_or_double)
def erfc(x: Array) -> Array:
    """Return `1 - erf(x)`, accurately where that is tiny."""
    if x.dtype.kind == "c":
        return complex_erf.erfc(x)
    return _complement(x)


@special(takes_complex=True, promotion=common_or_double)
def ndtr(x: Array) -> Array:
    """Return the distribution function of the standard normal distribution."""
    if x.dtype.kind == "c":
        return complex_erf.ndtr(x)
    return _complement(-x, rate=0.5, weight=0.5)


def _scaled_complement(size: Array) -> Array:
    near = 1 + size * fitted("erfcx_near", size - 0.5)
    return where(size < _ERF_CENTRE, near, fitted("erfcx_far", 1 / (size + 3) - 0.125) / size)


@special(takes_complex=True)
def erfcx(x: Array) -> Array:
    """Return `exp(x**2) * erfc(x)`, which does not underflow."""
    if x.dtype.kind == "c":
        return complex_erf.erfcx(x)
    bounded = maximum(x, -_ERFC_END)
    short = _short(bounded)
    leading, rest = exp(short * short), expm1((bounded - short) * (bounded + short))
    mirrored = _scaled_complement(abs(x))
    return where(x < 0, 2 * where(leading < math.inf, leading + leading * rest, leading) - mirrored, mirrored)


@special(takes_complex=True)
def log_ndtr(x: Array) -> Array:
    """Return `log(ndtr(x))`, accurately in both tails."""
    if x.dtype.kind == "c":
        return complex_erf.log_ndtr(x)
    lower = log(0.5 * _scaled_complement(x * -math.sqrt(0.5))) - 0.5 * x * x
    return where(x < 0, lower, log1p(-_complement(x, rate=0.5, weight=0.5)))


def _inverse(size: Array, rest: Array, is_deep: bool = True) -> Array:
    """Return `erfinv(size)`, given `1 - size` too. Only if that `is_deep` may it be below an epsilon."""
    w = -where(size < 0.5, log1p(-size * size), log(rest * (1 + size)))
    root = sqrt(w)
    centre = where(size < 2.0**-30, size * (math.sqrt(math.pi) / 2), size + size * fitted("erfinv_centre", w))
    excess = fitted("erfinv_tail", 1 / root - 0.25)
    if is_deep:
        excess = where(w < 36, excess, fitted("erfinv_far", 1 / root - 0.09375))
    return where(w < 5, centre, root + excess)


@special(promotion=common_or_double)
def erfinv(y: Array) -> Array:
    """Return the inverse of the error function."""
    return copysign(_inverse(abs(y), 1 - abs(y), is_deep=False), y)


def _inverse_complement(y: Array) -> Array:
    return copysign(_inverse(abs(1 - y), minimum(y, 2 - y)), -(y - 1))


@special()
def erfcinv(y: Array) -> Array:
    """Return the inverse of `erfc`."""
    return _inverse_complement(y)


@special()
def ndtri(p: Array) -> Array:
    """Return the inverse of `ndtr`: the quantiles of the standard normal distribution."""
    return 0 - math.sqrt(2) * _inverse_complement(2 * p)
