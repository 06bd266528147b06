"""The logistic function, its inverse, and the term of an entropy."""

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import copysign, isnan, minimum
from shaderray._numpy.math.transcendental import exp, log, log1p
from shaderray._scipy.special.ufuncs import common_or_double, special


@special(promotion=common_or_double)
def expit(x: Array) -> Array:
    """Return the logistic function, `1 / (1 + exp(-x))`."""
    small = exp(-abs(x))
    return where(x < 0, small, 1) / (1 + small)


@special(promotion=common_or_double)
def logit(p: Array) -> Array:
    """Return `log(p / (1 - p))`, the inverse of `expit`."""
    lead = 2 * p - 1
    return where(p < 0.25, log(p / (1 - p)), copysign(log1p(abs(lead) / minimum(p, 1 - p)), lead))


@special(takes_complex=True, promotion=common_or_double)
def xlogy(x: Array, y: Array) -> Array:
    """Return `x * log(y)`, or 0 where `x` is 0 and `y` is not NaN."""
    return where((x == 0) & ~isnan(y), 0, x * log(y))
