"""Vectors of coefficients, and the intervals on which series are defined: the functions of `polyutils`."""

import operator
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import WEAK, as_arrays, asarray, with_rank
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.node import in_use
from shaderray._graph.tracing import hiding
from shaderray._numpy.custom_gradients import is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.inspection import common_type
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.trimming import span
from shaderray._numpy.math.complex_parts import from_parts


def may_decide(x: Array) -> bool:
    """Tell whether the values of `x` may decide a degree or a dtype.

    Under `jit` and `vmap` there are none, and under `grad` a coefficient that is zero still has a gradient.
    """
    return not (hiding(in_use(x._cell).node) or is_differentiated(x))


def real_if_all_are(z: Array) -> Array:
    return z.real.copy() if may_decide(z) and not z.imag.any() else z


def as_count(value: Any, what: str) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an integer, received {value}") from None
    if count < 0:
        raise ValueError(f"{what} must be non-negative, as {count} is not")
    return count


def trimseq(seq: Any) -> Any:
    """Return a sequence without its trailing zeros, but for one if all are.

    >>> sr.polynomial.polyutils.trimseq(sr.asarray([1, 2, 0]))
    Array([1, 2])
    """
    x = asarray(seq)
    length = max(span(x != 0, "trimseq")[1], 1) if len(x) > 1 and may_decide(x) else len(x)
    return seq if length == len(x) else seq[:length]


def as_series(alist: Any, trim: bool = True) -> list[Array]:
    """Return copies of some vectors in one inexact dtype; by default, without trailing zeros.

    >>> sr.polynomial.polyutils.as_series([[1, 0], 2])
    [Array([1.]), Array([2.])]
    """
    vectors = [with_rank(x, 1) for x in as_arrays("as_series", *alist)]
    for x in vectors:
        if not x.size or x.ndim != 1:
            raise ValueError(f"Coefficient array is {'not 1-d' if x.size else 'empty'}: it has shape {x.shape}")
        if x.dtype.kind == "b":
            raise ValueError("Coefficient arrays have no common type, since one is of bool")
    dtype = common_type(*vectors)
    return [(trimseq(x) if trim else x).astype(dtype) for x in vectors]


def trimcoef(c: ArrayLike, tol: float = 0) -> Array:
    """Return the coefficients without the trailing ones that are at most `tol` in size.

    >>> sr.polynomial.polyutils.trimcoef([1, 2, 1e-9], 1e-6)
    Array([1., 2.])
    """
    if tol < 0:
        raise ValueError(f"trimcoef: tol must be non-negative, as {tol} is not")
    (series,) = as_series([c], trim=False)
    length = span(abs(series) > tol, "trimcoef")[1]
    return series[:length].copy() if length else series[:1] * 0


def getdomain(x: ArrayLike) -> Array:
    """Return the ends of the least interval that holds some points; for complex ones, the corners of a rectangle.

    >>> sr.polynomial.polyutils.getdomain([3, 1, 2])
    Array([1., 3.])
    """
    (points,) = as_series([x], trim=False)
    if points.dtype.kind == "c":
        return from_parts(getdomain(points.real), getdomain(points.imag))
    return stack([points.min(), points.max()])


def mapparms(old: Any, new: Any) -> tuple[Any, Any]:
    """Return the offset and the scale of the linear map from one interval to another.

    >>> sr.polynomial.polyutils.mapparms((0, 4), (-1, 1))
    (-1.0, 0.5)
    """
    length = old[1] - old[0]
    return (old[1] * new[0] - old[0] * new[1]) / length, (new[1] - new[0]) / length


def mapdomain(x: ArrayLike, old: Any, new: Any) -> Array:
    """Return points of the interval `old`, mapped linearly to `new`.

    >>> sr.polynomial.polyutils.mapdomain([0, 1], (0, 4), (-1, 1))
    Array([-1. , -0.5])
    """
    offset, scale = mapparms(old, new)
    return build.as_result(asarray(offset + scale * (x if type(x) in WEAK else asarray(x))))


def linear_map(table: Any, c: Array) -> Array:
    """Return `table @ c` along the first axis of `c`, where a NaN spoils only the results that rest on it."""
    factors = asarray(table.reshape(table.shape + (1,) * (c.ndim - 1)), np.finfo(c.dtype).dtype, device=c.device)
    return where(factors != 0, factors * c, 0).sum(axis=1)
