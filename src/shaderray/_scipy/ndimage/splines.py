"""B-splines: the coefficients that interpolate an array, and their weights around a place.

SciPy finds the coefficients by recursive filters. Their response falls geometrically, so here it is cut where it is
below the precision, and applied as a correlation, in which no element waits for another.
"""

from fractions import Fraction
from functools import cache
from math import ceil, comb, factorial, log
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import DType
from shaderray._scipy.ndimage.arguments import image, one_mode, output_for, working_float
from shaderray._scipy.ndimage.correlation import along_axis

# How the array goes on for its coefficients. In any other mode it is mirrored.
_EXTENSIONS = {"reflect": "reflect", "nearest": "reflect", "grid-wrap": "grid-wrap"}


def require_order(name: str, order: int, least: int = 0) -> None:
    if order not in range(least, 6):
        raise RuntimeError(f"{name}: spline order not supported: {order} is not from {least} to 5")


@cache
def _piece(order: int, tap: int) -> tuple[Fraction, ...]:
    """Return the weight of a tap as a polynomial, lowest power first, in how far the place is into its cell."""
    knots = range(order - tap + 1)
    return tuple(
        Fraction(comb(order, power), factorial(order))
        * sum((-1) ** k * comb(order + 1, k) * (order - tap - k) ** (order - power) for k in knots)
        for power in range(order + 1)
    )


def weights_at(fraction: Array, order: int) -> list[Array]:
    """Return the weight of each tap. Two taps mirror each other, so both take the shorter of their polynomials."""
    weights, rest = [], 1 - fraction
    for tap in range(order + 1):
        forms = (_piece(order, tap), fraction), (_piece(order, order - tap), rest)
        (*lower, highest), x = max(forms, key=lambda form: form[0].count(Fraction()))
        weight = x if highest == 1 else x * float(highest)
        for coefficient in lower[:0:-1]:
            weight = (weight + float(coefficient) if coefficient else weight) * x
        weights.append(weight + float(lower[0]) if lower[0] else weight)
    return weights


@cache
def _response(order: int, dtype: DType) -> NDArray[Any]:
    """Return the inverse of the spline's samples: a sum of powers of the roots within the unit circle."""
    at = Fraction(1 - order % 2, 2)
    pieces = (_piece(order, tap) for tap in range(order + 1))
    samples = np.trim_zeros([float(sum(c * at**power for power, c in enumerate(piece))) for piece in pieces])
    poles, slope = np.array([z for z in np.roots(samples).real if abs(z) < 1]), np.polyder(samples)
    poles -= np.polyval(samples, poles) / np.polyval(slope, poles)
    radius = ceil(log(np.finfo(dtype).eps / 8) / log(abs(poles).max()))
    powers = abs(np.arange(-radius, radius + 1))[:, None] + len(poles) - 1
    response: NDArray[Any] = (poles**powers / np.polyval(slope, poles)).sum(axis=1)
    return response


def coefficients(name: str, x: Array, order: int, axis: int, mode: str, dtype: DType) -> Array:
    if x.shape[axis] <= 1:
        return x
    response = _response(order, working_float(x.dtype, dtype))
    return along_axis(name, x, response, axis, _EXTENSIONS.get(one_mode(name, mode), "mirror"), 0, dtype)


def spline_filter1d(
    input: ArrayLike, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """Return the coefficients of the spline through each line along an axis.

    >>> sr.scipy.ndimage.spline_filter1d(sr.asarray([1, 4, 1])).round(6)
    Array([-2.,  7., -2.])
    """
    name = "spline_filter1d"
    require_order(name, order)
    x = image(name, input, output)
    out = output_for(name, output, x)
    if order > 1:
        x = coefficients(name, x, order, normalize_axis_index(axis, x.ndim, name), mode, out.dtype)
    return out.of(x)


def spline_filter(input: ArrayLike, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> Array:
    """Return the coefficients of the spline through all elements, for functions that are given `prefilter=False`.

    >>> sr.scipy.ndimage.spline_filter(sr.asarray([[1, 4, 1]])).round(6).tolist()
    [[-2.0, 7.0, -2.0]]
    """
    name = "spline_filter"
    require_order(name, order, 2)
    x = image(name, input, output)
    out = output_for(name, output, x)
    for axis in range(x.ndim):
        x = coefficients(name, x, order, axis, mode, out.dtype)
    return out.of(x)
