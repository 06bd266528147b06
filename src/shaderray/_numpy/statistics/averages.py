"""Averages, variances and correlations."""

import warnings
from typing import Any, Literal, overload

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays, cast, common_device, on_device, widened
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64, real_dtype, supported
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import clip
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import floor, maximum, sqrt
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.reductions.sums_extremes import sum as sum_of
from shaderray._numpy.statistics.moments import inexact, mean_of, spread_of, spread_weights

__all__ = ["average", "corrcoef", "cov", "mean", "std", "var"]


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


@overload
def average(
    a: ArrayLike, axis: Any = ..., weights: ArrayLike = ..., returned: Literal[False] = ..., *, keepdims: bool = ...
) -> Array: ...
@overload
def average(
    a: ArrayLike, axis: Any = ..., weights: ArrayLike = ..., returned: bool = ..., *, keepdims: bool = ...
) -> Any: ...
def average(
    a: ArrayLike, axis: Any = None, weights: ArrayLike = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """Return the weighted mean along some axes; and if `returned`, the sum of the weights too.

    >>> sr.average([[1, 5], [2, 6]], axis=1, weights=[3, 1])
    Array([2., 3.])
    """
    x = on_device(a, common_device((a, weights), "average"), "average")
    if weights is None:
        result = mean_of("average", x, axis, None, None, keepdims, True)
        total = build.constant(x.size / max(result.size, 1), result.dtype, x.device)
    else:
        weights = spread_weights("average", weights, x, axis)
        dtype = np.result_type(inexact(x.dtype), weights.dtype)
        x, weights = widened(build.cast(x, dtype)), widened(build.cast(weights, dtype))
        total = sum_of(weights, axis, keepdims=keepdims)
        total = unless(total == 0, total, ZeroDivisionError("average: the weights sum to zero"))
        result = build.as_result(build.cast(sum_of(x * weights, axis, keepdims=keepdims) / total, dtype))
    if not decide(returned):
        return result
    return result, build.as_result(build.stretch(total, result.shape).astype(result.dtype))


def _variables(operation: str, m: ArrayLike, y: ArrayLike, rowvar: bool, dtype: DTypeLike) -> Array:
    """Return one table, with a row for each variable."""
    arrays = as_arrays(operation, m, *([] if y is None else [y]))
    wanted = np.result_type(FLOAT64, *(x.dtype for x in arrays)) if dtype is None else supported(dtype, operation)
    if any(x.ndim > 2 for x in arrays):
        raise ValueError(f"{operation}: takes two dimensions at most, not shapes {[x.shape for x in arrays]}")
    tables = [x.reshape(1, x.size) if x.ndim < 2 else x if decide(rowvar) else x.T for x in arrays]
    if y is not None and arrays[1].shape[:-1] == (1,):
        tables[1] = arrays[1]  # NumPy takes a second array of one row as one variable, whatever `rowvar` says
    return cast(tables[0] if y is None else concatenate(tables), wanted)


def _observation_weights(name: str, given: ArrayLike, table: Array) -> Array:
    _, weights = as_arrays("cov", table, given)
    if weights.shape != table.shape[1:]:
        raise RuntimeError(f"cov: {name} of shape {weights.shape} do not match {table.shape[1]} observations")
    result: Array = unless(
        weights < 0, cast(weights, real_dtype(table.dtype)), ValueError(f"cov: {name} must not be negative")
    )
    if name == "fweights" and weights.dtype.kind == "f":
        result = unless(weights != floor(weights), result, TypeError("cov: fweights must be whole numbers"))
    return result


def _products(first: Array, second: Array) -> Array:
    """Return the inner product of each row of `first` with each of `second`."""
    if not first.size:
        return sum_of(first[:, None] * second, -1)
    return algorithms.matmul(first, second.conj().T)


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """Return the covariance matrix of the rows, or else the columns. As in NumPy, `dtype` is float64 by default.

    >>> sr.cov([[0, 1, 2], [4, 2, 0]]).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, not {ddof}")
    ddof = int(not decide(bias) if ddof is None else ddof)
    variables = _variables("cov", m, y, rowvar, dtype)
    table = widened(variables)
    if not len(table):
        return build.cast(_products(table, table), FLOAT64)
    if fweights is None and aweights is None:
        if table.shape[1] <= ddof:
            warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)
        centred = table - mean(table, 1, keepdims=True)
        result = _products(centred, centred) / max(table.shape[1] - ddof, 0)
    else:
        repeats: Any = 1 if fweights is None else _observation_weights("fweights", fweights, table)
        trust: Any = 1 if aweights is None else _observation_weights("aweights", aweights, table)
        weights = repeats * trust
        centred, total = table - average(table, 1, weights, keepdims=True), sum_of(weights)
        freedom = total - ddof * sum_of(weights * trust) / total
        result = _products(centred * weights, centred) / maximum(freedom, 0)
    return build.cast(result, variables.dtype).squeeze()


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None) -> Array:
    """Return the matrix of Pearson's correlation coefficients of the rows, or else the columns.

    >>> sr.corrcoef([0, 1, 2], [4, 2, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    covariance = cov(_variables("corrcoef", x, y, rowvar, dtype), dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    diagonal = build.iota(len(covariance), covariance.device)
    deviations = sqrt(gather_elements(covariance, [diagonal, diagonal], "corrcoef").real)
    result = covariance / deviations[:, None] / deviations
    if result.dtype.kind == "c":
        return from_parts(clip(result.real, -1, 1), clip(result.imag, -1, 1))
    return clip(result, -1, 1)
