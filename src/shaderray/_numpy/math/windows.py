"""The windows that taper a signal, and the Bessel function on which Kaiser's rests."""

import math
from collections.abc import Callable

from shaderray._array import build
from shaderray._array.arguments import as_float
from shaderray._array.conversion import as_arrays, common_device, on_device, widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64
from shaderray._graph.view import Shape
from shaderray._numpy.creation.arrays import ones
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import minimum, sqrt
from shaderray._numpy.math.transcendental import cos, exp

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser"]

# By the bytes of a float: the argument up to which the power series serves, its terms, and those of the asymptotic
# series beyond. The first term that is left out of either is below the rounding error.
_SERIES = {4: (9.0, 16, 9), 8: (20.0, 36, 23)}
_PAST_OVERFLOW = 1000


def _horner(x: Array, coefficients: list[float]) -> Array:
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


@macro
def _bessel(given: Array) -> Array:
    """Both series have only positive terms (Abramowitz and Stegun, 9.6.12 and 9.7.1)."""
    x = widened(given)
    seam, near_terms, far_terms = _SERIES[x.itemsize]
    is_near = abs(x) <= seam
    # Each series sees only arguments of its own, so that neither puts an infinity into a gradient.
    small, large = where(is_near, x, 0), where(is_near, seam, minimum(abs(x), _PAST_OVERFLOW))
    near = _horner(small * small * 0.25, [1 / math.factorial(k) ** 2 for k in range(near_terms)])
    far = _horner(1 / large, [math.comb(2 * k, k) ** 2 * math.factorial(k) / 32**k for k in range(far_terms)])
    root = exp(0.5 * large)  # the whole would overflow before the result does
    return build.cast(where(is_near, near, root * (far / sqrt(large * math.tau)) * root), given.dtype)


def i0(x: ArrayLike) -> Array:
    """Return the modified Bessel function of the first kind and of order 0.

    >>> sr.i0([0.0, 1.0]).round(4)
    Array([1.    , 1.2661])
    """
    (given,) = as_arrays("i0", x)
    if given.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return _bessel(given if given.dtype.kind == "f" else build.cast(given, FLOAT64))


def _window(operation: str, formula: Callable[..., Array], count: ArrayLike, *others: ArrayLike) -> Array:
    length, device = as_float(count, operation), common_device((count, *others), operation)
    if length <= 1:
        return ones(int(length == 1), device=device)
    if not math.isfinite(length):
        raise ValueError(f"{operation}: cannot make a window of {length} points")
    operands = [on_device(x, device, operation, FLOAT64) for x in (length - 1, *others)]
    return formula(*operands, shape=(math.ceil(length - 0.5),))


def _positions(span: Array, shape: Shape) -> Array:
    """Return points from -1 to 1, in `span` steps."""
    return (2 * build.cast(build.iota(shape[0], span.device), FLOAT64) - span) / span


@macro
def _bartlett(span: Array, shape: Shape) -> Array:
    return 1 - abs(_positions(span, shape))


@macro
def _hanning(span: Array, shape: Shape) -> Array:
    return 0.5 + 0.5 * cos(math.pi * _positions(span, shape))


@macro
def _hamming(span: Array, shape: Shape) -> Array:
    return 0.54 + 0.46 * cos(math.pi * _positions(span, shape))


@macro
def _blackman(span: Array, shape: Shape) -> Array:
    angles = math.pi * _positions(span, shape)
    return 0.42 + 0.5 * cos(angles) + 0.08 * cos(2 * angles)


@macro
def _kaiser(span: Array, width: Array, shape: Shape) -> Array:
    points = _positions(span, shape)
    return i0(width * sqrt(1 - points * points)) / i0(width)


def bartlett(M: int) -> Array:
    """Return the triangular window of `M` points.

    >>> sr.bartlett(5)
    Array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _window("bartlett", _bartlett, M)


def hanning(M: int) -> Array:
    """Return the Hann window of `M` points, a raised cosine.

    >>> sr.hanning(5)
    Array([0. , 0.5, 1. , 0.5, 0. ])
    """
    return _window("hanning", _hanning, M)


def hamming(M: int) -> Array:
    """Return the Hamming window of `M` points.

    >>> sr.hamming(3)
    Array([0.08, 1.  , 0.08])
    """
    return _window("hamming", _hamming, M)


def blackman(M: int) -> Array:
    """Return the Blackman window of `M` points.

    >>> sr.blackman(5)[1:4]
    Array([0.34, 1.  , 0.34])
    """
    return _window("blackman", _blackman, M)


def kaiser(M: int, beta: ArrayLike) -> Array:
    """Return the Kaiser window of `M` points, which is narrower for a larger `beta`.

    >>> sr.kaiser(3, 1).round(4)
    Array([0.7898, 1.    , 0.7898])
    """
    return _window("kaiser", _kaiser, M, beta)
