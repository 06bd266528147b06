"""The terms of an entropy, and of the divergence of one distribution from another."""

from math import inf, nan

import numpy as np

from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isnan
from shaderray._numpy.math.transcendental import log, log1p
from shaderray._scipy.special.ufuncs import special


@special()
def entr(x: Array) -> Array:
    """Return `-x * log(x)`, which is 0 at 0 and `-inf` below.

    >>> sr.special.entr([0.0, -1.0]).tolist()
    [0.0, -inf]
    """
    return where(x < 0, -inf, where(x == 0, 0, -x * log(x)))


def log_ratio(x: Array, y: Array) -> Array:
    """Return `log(x / y)`, also where the quotient would round to 1, or leave the range."""
    ratio = x / y
    is_near, is_in_range = (ratio > 0.5) & (ratio < 2), (ratio > float(np.finfo(x.dtype).tiny)) & (ratio < inf)
    return where(is_near, log1p((x - y) / y), where(is_in_range, log(ratio), log(x) - log(y)))


def _divergence(x: Array, y: Array, inside: Array, at_zero: Array | float) -> Array:
    found = where((x > 0) & (y > 0), inside, inf)
    return where(isnan(x) | isnan(y), nan, where((x == 0) & (y >= 0), at_zero, found))


@special()
def rel_entr(x: Array, y: Array) -> Array:
    """Return `x * log(x / y)`, which is 0 where `x` is, and `inf` if either is negative.

    >>> sr.special.rel_entr([0.0, 0.5, 0.5], [0.5, 0.5, 0.0]).tolist()
    [0.0, 0.0, inf]
    """
    return _divergence(x, y, x * log_ratio(x, y), 0)


@special()
def kl_div(x: Array, y: Array) -> Array:
    """Return `rel_entr(x, y) - x + y`.

    >>> sr.special.kl_div([0.0, 0.5], 0.5).tolist()
    [0.5, 0.0]
    """
    return _divergence(x, y, x * log_ratio(x, y) - (x - y), y)
