"""Averages, variances and correlations."""

from typing import Any

from shaderray._numpy.moments import mean_of, spread_of
from shaderray._numpy.ndarray import Array, ArrayLike, DTypeLike

__all__ = ["mean", "std", "var"]


def mean(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Return the arithmetic mean along some axes; by default, all.

    >>> sr.mean([[1, 2], [3, 5]], axis=0)
    Array([2. , 3.5])
    """
    return mean_of("mean", a, axis, dtype, out, keepdims, where)


def var(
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
    """Return the variance along some axes. The divisor is the count less `ddof`, also called `correction`.

    >>> sr.var([[1, 3], [0, 4]], axis=1, ddof=1)
    Array([2., 8.])
    """
    return spread_of("var", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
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
    """Return the standard deviation along some axes: the root of `var`.

    >>> sr.std([[1, 3], [0, 4]], axis=1)
    Array([1., 2.])
    """
    return spread_of("std", a, axis, dtype, out, ddof, keepdims, where, mean, correction)
