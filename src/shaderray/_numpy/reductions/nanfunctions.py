"""Reductions that skip NaN. A slice that holds nothing else gives NumPy's result, but no warning."""

from typing import Any

import numpy as np

from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._numpy.indexing import where_clip
from shaderray._numpy.math.arithmetic import add, fmax, fmin, isnan, multiply
from shaderray._numpy.reductions.cumulative import accumulate_by
from shaderray._numpy.reductions.reduce import reduce_by
from shaderray._numpy.reductions.sums_extremes import all as all_of
from shaderray._numpy.reductions.sums_extremes import position_of
from shaderray._numpy.statistics.moments import mean_of, spread_of

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd", "nansum",
    "nanvar",
]  # fmt: skip


def _filled(a: ArrayLike, value: float, operation: str) -> Array:
    (x,) = as_arrays(operation, a)
    return _without_nan(x, value) if x.dtype.kind in "fc" else x


@macro
def _without_nan(x: Array, value: float) -> Array:
    return where_clip.where(isnan(x), value, x)


@macro
def _is_all_nan(x: Array, axis: int | None) -> Array:
    return all_of(isnan(x), axis)


def _position_of(op: str, operation: str, a: ArrayLike, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    (x,) = as_arrays(operation, a)
    if x.dtype.kind not in "fc":
        return position_of(op, operation, x, axis, out, keepdims)
    filled = _without_nan(x, -np.inf if op == "maximum" else np.inf)
    filled = unless(_is_all_nan(x, axis), filled, ValueError(f"{operation}: a slice holds nothing but NaN"))
    return position_of(op, operation, filled, axis, out, keepdims)


def nansum(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum along some axes, with NaN as 0.

    >>> sr.nansum([[1, sr.nan], [3, 4]], axis=1)
    Array([1., 7.])
    """
    return reduce_by(add, "nansum", _filled(a, 0, "nansum"), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product along some axes, with NaN as 1.

    >>> sr.nanprod([[1, sr.nan], [3, 4]], axis=1)
    Array([ 1., 12.])
    """
    return reduce_by(multiply, "nanprod", _filled(a, 1, "nanprod"), axis, dtype, out, keepdims, initial, where)


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """Return the running sum along an axis, with NaN as 0.

    >>> sr.nancumsum([2, sr.nan, 3])
    Array([2., 2., 5.])
    """
    return accumulate_by(add, "nancumsum", _filled(a, 0, "nancumsum"), axis, dtype, out)


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """Return the running product along an axis, with NaN as 1.

    >>> sr.nancumprod([2, sr.nan, 3])
    Array([2., 2., 6.])
    """
    return accumulate_by(multiply, "nancumprod", _filled(a, 1, "nancumprod"), axis, dtype, out)


def nanmax(
    a: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the largest element that is not NaN, along some axes.

    >>> sr.nanmax([[1, sr.nan], [3, 4]], axis=1)
    Array([1., 4.])
    """
    return reduce_by(fmax, "nanmax", a, axis, None, out, keepdims, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the smallest element that is not NaN, along some axes.

    >>> sr.nanmin([[1, sr.nan], [3, 4]], axis=1)
    Array([1., 3.])
    """
    return reduce_by(fmin, "nanmin", a, axis, None, out, keepdims, initial, where)


def nanargmax(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Return the first position of the largest element that is not NaN. If a slice has none, reading raises.

    >>> sr.nanargmax([[1, sr.nan], [3, 4]], axis=1)
    Array([0, 1])
    """
    return _position_of("maximum", "nanargmax", a, axis, out, keepdims)


def nanargmin(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Return the first position of the smallest element that is not NaN. If a slice has none, reading raises.

    >>> sr.nanargmin([[1, sr.nan], [3, 4]], axis=1)
    Array([0, 0])
    """
    return _position_of("minimum", "nanargmin", a, axis, out, keepdims)


def nanmean(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Return the mean of the elements that are not NaN, along some axes.

    >>> sr.nanmean([[1, sr.nan], [3, 4]], axis=1)
    Array([1. , 3.5])
    """
    return mean_of("nanmean", a, axis, dtype, out, keepdims, where)


def nanvar(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """Return the variance of the elements that are not NaN, along some axes.

    >>> sr.nanvar([[1, sr.nan], [3, 4]], axis=1)
    Array([0.  , 0.25])
    """
    return spread_of("nanvar", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanstd(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Array:
    """Return the standard deviation of the elements that are not NaN, along some axes.

    >>> sr.nanstd([[1, sr.nan], [3, 4]], axis=1)
    Array([0. , 0.5])
    """
    return spread_of("nanstd", a, axis, dtype, out, ddof, keepdims, where, mean, correction)
