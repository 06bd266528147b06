"""Medians and quantiles, read from sorted rows.

Positions in a row are worked out by NumPy's ufuncs. They depend on the length and on `q`, which are usually
on the host; where one of the two is on the device, the same calls come back to our own ufuncs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import arrays_within, common_device, on_device, widened
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64, INT32, DType
from shaderray._numpy.algorithms import permute_last
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.arithmetic import isfinite, isnan
from shaderray._numpy.reductions.cumulative import cumsum
from shaderray._numpy.reductions.reduce import as_rows, axes_of, finish
from shaderray._numpy.reductions.sums_extremes import count_true
from shaderray._numpy.sorting.sorts import order_of, sorted_rows
from shaderray._numpy.statistics.moments import inexact, mean_of, spread_weights

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]


def _plotting(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where the quantile q lies among n sorted elements, counting from 0. The names are those of Hyndman and Fan's survey.
_AT_AN_ELEMENT: dict[str, Callable[[Any, Any], Any]] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_BETWEEN_ELEMENTS: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.floor(n * q) + np.ceil(n * q) - 1) / 2,
    "interpolated_inverted_cdf": _plotting(0, 1),
    "hazen": _plotting(1 / 2, 1 / 2),
    "weibull": _plotting(0, 0),
    "median_unbiased": _plotting(1 / 3, 1 / 3),
    "normal_unbiased": _plotting(3 / 8, 3 / 8),
}


def _skips_nan(operation: str, x: Array) -> bool:
    return operation.startswith("nan") and x.dtype.kind in "fc"


def _count(operation: str, rows: Array) -> Any:
    """Return how many elements of each row count. Sorting puts those first."""
    return count_true(~isnan(rows), (rows.ndim - 1,)) if _skips_nan(operation, rows) else rows.shape[-1]


def _element(ordered: Array, position: Any, count: Any) -> Array:
    """Return each row's element at a whole `position`, or the nearest among its first `count`."""
    index = on_device(np.maximum(np.minimum(position, count - 1), 0), ordered.device, "quantile", INT32)
    return gather_elements(moveaxis(ordered, -1, 0), [index], "quantile")


def _spoiled_by_nan(operation: str, result: Array, ordered: Array) -> Array:
    if ordered.dtype.kind not in "fc" or _skips_nan(operation, ordered):
        return result
    return where(isnan(ordered[..., -1]), ordered[..., -1], result)


def _median(operation: str, a: ArrayLike, axis: Any, out: Array | None, keepdims: bool) -> Array:
    x = on_device(a, common_device((a, out), operation), operation)
    if not x.size:
        return mean_of(operation, x, axis, None, out, keepdims, True)
    axes, dtype = axes_of(x, axis, operation), inexact(x.dtype)
    ordered = sorted_rows(as_rows(x, axes))
    count = _count(operation, ordered)
    low, high = (widened(build.cast(_element(ordered, n // 2, count), dtype)) for n in (count - 1, count))
    middle = build.cast(where(count % 2 == 1, low, (low + high) / 2), dtype)
    return finish(_spoiled_by_nan(operation, middle, ordered), axes, keepdims, out, operation)


def _fractions(operation: str, x: Array, q: ArrayLike, method: str, is_weighted: bool) -> tuple[Any, DType]:
    """Return `q` on the scale of 0 to 1, and the result's dtype. NumPy judges the arguments, on a stand-in for `x`."""
    whole = 100 if operation.endswith("percentile") else 1
    given: Any
    if next(arrays_within(q), None) is None:
        given, stand_in = np.asarray(q), q
    else:
        given = on_device(q, x.device, operation)
        stand_in = np.zeros((1,) * given.ndim, given.dtype)
        given = unless(
            ~((given >= 0) & (given <= whole)), given, ValueError(f"{operation}: q must be in the range [0, {whole}]")
        )
    try:
        model = getattr(np, operation)(
            np.ones(1, x.dtype), stand_in, method=method, weights=[1] if is_weighted else None
        )
    except (TypeError, ValueError) as error:
        raise type(error)(f"{operation}: {error}") from None
    return given / whole, model.dtype


def _interpolated(ordered: Array, position: Any, count: Any, dtype: DType) -> Array:
    whole = np.floor(position)
    low, high = (_element(ordered, whole + step, count) for step in (0, 1))
    gap = high - low if low.dtype.kind == "f" else build.cast(high, dtype) - build.cast(low, dtype)
    part, rest = (
        on_device(share, ordered.device, "quantile", dtype) for share in (position - whole, whole + 1 - position)
    )
    # Starting from the nearer end keeps the result between the two.
    return where(part < rest, low + gap * part, high - gap * rest)


def _weighted(operation: str, rows: Array, weights: Array, q: Any) -> tuple[Array, Array]:
    """Return the sorted rows, and the first position in each at which the weights reach the fraction `q`."""
    order = order_of(rows)
    weights = unless(weights < 0, weights, ValueError(f"{operation}: weights must not be negative"))
    if _skips_nan(operation, rows):
        weights = where(isnan(rows), 0, weights)
    running = cumsum(permute_last(weights, order), -1, FLOAT64)
    total, ordered = running[..., -1:], permute_last(rows, order)
    is_useless = (~isfinite(total) | (total == 0)) & ~isnan(ordered[..., :1])
    reached = build.cast(
        running / unless(is_useless, total, ValueError(f"{operation}: weights are not finite, or all zero")), q.dtype
    )
    is_short = (reached < q[..., None]) | (reached == 0)
    return ordered, count_true(is_short, (is_short.ndim - 1,))


def _quantile(
    operation: str,
    a: ArrayLike,
    q: ArrayLike,
    axis: Any,
    out: Array | None,
    method: str,
    keepdims: bool,
    weights: ArrayLike,
) -> Array:
    x = on_device(a, common_device((a, q, out, weights), operation), operation)
    q, dtype = _fractions(operation, x, q, method, weights is not None)
    if not x.size and operation.startswith("nan"):
        return mean_of(operation, x, axis, None, out, keepdims, True)
    axes, leading = axes_of(x, axis, operation), q.ndim
    rows = as_rows(x, axes)
    if not rows.shape[-1]:
        raise IndexError(f"{operation}: an array of shape {x.shape} has no elements along axis={axis}")
    q, count = q.reshape(q.shape + (1,) * (rows.ndim - 1)), _count(operation, rows)
    if weights is not None:
        ordered, position = _weighted(operation, rows, as_rows(spread_weights(operation, weights, x, axis), axes), q)
    else:
        ordered, position = sorted_rows(rows), (_AT_AN_ELEMENT | _BETWEEN_ELEMENTS)[method](count, q.astype(FLOAT64))
    if method in _AT_AN_ELEMENT or dtype.kind != "f":
        result = build.cast(_element(ordered, position, count), dtype)
    else:
        result = _interpolated(ordered, position, count, dtype)
    result = _spoiled_by_nan(operation, result, ordered)
    return finish(result, tuple(leading + place for place in axes), keepdims, out, operation)


def median(
    a: ArrayLike, axis: Any = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """Return the median along some axes.

    >>> sr.median([[1, 9, 2], [3, 4, 5]], axis=1)
    Array([2., 4.])
    """
    return _median("median", a, axis, out, keepdims)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """Return the quantiles `q`, from 0 to 1, along some axes.

    >>> sr.quantile([4, 0, 2], [0.25, 1])
    Array([1., 4.])
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """Return the percentiles `q`, from 0 to 100, along some axes.

    >>> sr.percentile([4, 0, 2], [25, 100])
    Array([1., 4.])
    """
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


def nanmedian(
    a: ArrayLike, axis: Any = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """Return the median of the elements that are not NaN, along some axes.

    >>> sr.nanmedian([[1, sr.nan, 3], [3, 4, 5]], axis=1)
    Array([2., 4.])
    """
    return _median("nanmedian", a, axis, out, keepdims)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """Return the quantiles `q`, from 0 to 1, of the elements that are not NaN, along some axes.

    >>> sr.nanquantile([4, 0, sr.nan, 2], [0.25, 1])
    Array([1., 4.])
    """
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike = None,
) -> Array:
    """Return the percentiles `q`, from 0 to 100, of the elements that are not NaN, along some axes.

    >>> sr.nanpercentile([4, 0, sr.nan, 2], [25, 100])
    Array([1., 4.])
    """
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)
