"""The derivatives of the logarithm of the gamma function."""

import math

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import ceil, rint
from shaderray._numpy.math.transcendental import exp, log, log1p, sin_of_half_turns, tan
from shaderray._scipy.special import complex_gamma
from shaderray._scipy.special.gamma import gamma, is_pole
from shaderray._scipy.special.ufuncs import (
    by_width,
    elementwise,
    fitted,
    is_odd,
    is_whole,
    looped,
    negated_where,
    number,
    special,
)

_ROOT, _ROOT_REST = 1.4616321449683622, 9.549995429965697e-17  # the positive zero of digamma


@special(takes_complex=True)
def psi(x: Array) -> Array:
    """Return the digamma function, the derivative of `gammaln`."""
    if x.dtype.kind == "c":
        return complex_gamma.digamma(x)
    is_reflected = x < -0.5
    y = where(is_reflected, 1 - x, where(x < 0, 1 + x, x))
    # This polynomial leaves out the zero and the two nearest poles, which keeps the error relative.
    root = x.dtype.type(_ROOT).item()
    near = (y - root - (_ROOT - root + _ROOT_REST)) * fitted("digamma_near", y - 1) / (y + y * y)
    right = where(y < 2.5, near, log(y) + fitted("digamma_far", 1 / (y + 1) - 0.125) / y)
    t = x - rint(x)
    is_steep = abs(t) > 0.25
    tangent = tan(math.pi * where(is_steep, negated_where(t < 0, 0.5 - abs(t)), t))
    term = where(is_reflected, where(is_steep, math.pi * tangent, math.pi / tangent), 1 / x)
    return where(x > 0, right, where(x == 0, -term, where(is_pole(x), math.nan, right - term)))


def _positive_zeta(s: Array, x: Array, weight: Array, is_needed: Array) -> Array:
    """Return Hurwitz's zeta function times a weight: some terms, and then Euler and Maclaurin's formula."""
    terms = by_width(x, 5, 10)
    far = x + terms
    last = exp(-s * log1p(terms / x))
    tail = last * (far / (s - 1) - 0.5 + looped("hurwitz_tail", is_needed & (last > 0), 1, s, 1 / far))
    root, total = x ** (-0.5 * s), 1 + (looped("hurwitz_terms", is_needed, terms, s, x) + tail)
    return where(x == math.inf, 0, (root * weight) * (total * root))


@elementwise
def polygamma_of_floats(n: Array, x: Array) -> Array:
    s, is_negative, steps = n + 1, x < 0, ceil(-x)
    weight, is_turned = gamma(s), is_odd(s)
    above = _positive_zeta(s, where(is_negative, x + steps, x), weight, n > 0)
    # The terms below zero are those of one sum, less those of another.
    nearest, beyond = (_positive_zeta(s, y, weight, is_negative & (n > 0)) for y in (-(x + (steps - 1)), 1 - x))
    size = where(is_negative, above + negated_where(is_turned, nearest) - negated_where(is_turned, beyond), above)
    result = negated_where(is_turned, where(is_pole(x), math.inf, size))
    return where(n == 0, psi(x), where((n > 0) & is_whole(n), result, math.nan))


@elementwise
def _trigamma(x: Array) -> Array:
    is_negative = x < 0
    right = _positive_zeta(number(2, x), where(is_negative, 1 - x, x), number(1, x), ~is_pole(x))
    return where(is_pole(x), math.inf, where(is_negative, (math.pi / sin_of_half_turns(x)) ** 2 - right, right))


def trigamma(x: Array) -> Array:
    """Return `polygamma(1, x)` for the gradient of `digamma`: at a third of the work, and of complex numbers too."""
    return complex_gamma.trigamma(x) if x.dtype.kind == "c" else _trigamma(x)


def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """Return the derivative of `digamma` of the order `n`.

    >>> sr.special.polygamma([0, 1, 2], sr.asarray(1.0)).round(4)
    Array([-0.5772,  1.6449, -2.4041])
    """
    order, point = as_arrays("polygamma", n, x)
    if "c" in (order.dtype.kind, point.dtype.kind):
        raise TypeError("polygamma: shaderray cannot compute this of complex numbers")
    dtype = order.dtype if order.dtype == point.dtype == "f4" else FLOAT64
    build.broadcast_shapes([order.shape, point.shape], "polygamma")
    return polygamma_of_floats(build.cast(order, dtype), build.cast(point, dtype))
