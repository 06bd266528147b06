"""Chooses the edges of a histogram's bins."""

import operator
from collections.abc import Callable
from math import log2, sqrt
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import on_device
from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64
from shaderray._graph.tracing import running
from shaderray._numpy.creation.arrays import linspace
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isfinite, maximum, minimum
from shaderray._numpy.reductions.sums_extremes import max as max_of
from shaderray._numpy.reductions.sums_extremes import min as min_of
from shaderray._numpy.reductions.sums_extremes import ptp
from shaderray._numpy.statistics.averages import mean, std
from shaderray._numpy.statistics.moments import inexact
from shaderray._numpy.statistics.quantiles import percentile

_FEW_EDGES = 1 << 14  # uploading so many takes less time than the launches that would make and check them


def _doane(x: Array) -> Any:
    n, spread = x.size, std(x)
    if n <= 2:
        return spread * 0
    skewness, its_error = mean(((x - mean(x)) / spread) ** 3), sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return where(spread > 0, ptp(x) / (1 + log2(n) + np.log2(1 + abs(skewness) / its_error)), 0)


def _freedman_diaconis(x: Array) -> Array:
    low, high = percentile(x, [25, 75])
    return (high - low) * 2 * float(x.size ** (-1 / 3))


# The rules for the width of a bin.
_WIDTHS: dict[str, Callable[[Array], Array]] = {
    "auto": lambda x: minimum(maximum(_freedman_diaconis(x), _WIDTHS["sqrt"](x) / 2), _WIDTHS["sturges"](x)),
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x: ptp(x) / (2 * x.size ** (1 / 3)),
    "scott": lambda x: (24 * sqrt(np.pi) / x.size) ** (1 / 3) * std(x),
    "sqrt": lambda x: ptp(x) / sqrt(x.size),
    "sturges": lambda x: ptp(x) / (log2(x.size) + 1),
}


def _ends(operation: str, x: Array, limits: Any) -> tuple[Any, Any]:
    """Return the outer edges, which are numbers on the host unless they depend on the data."""
    if limits is None and not x.size:
        return 0, 1
    low, high = (min_of(x), max_of(x)) if limits is None else limits
    if isinstance(low, Array) or isinstance(high, Array):
        dtype = inexact(np.result_type(*(getattr(end, "dtype", end) for end in (low, high, x))))
        low, high = (on_device(end, x.device, operation, dtype) for end in (low, high))
        is_wrong = ~(isfinite(low) & isfinite(high) & (low <= high))
        low = unless(is_wrong, low, ValueError(f"{operation}: the range is not finite and ascending"))
        return where(low == high, low - 0.5, low), where(low == high, high + 0.5, high)
    if not (decide(-np.inf < low) and decide(low <= high) and decide(high < np.inf)):
        raise ValueError(f"{operation}: the range [{low}, {high}] is not finite and ascending")
    return (low - 0.5, high + 0.5) if decide(low == high) else (low, high)


def _count_by_rule(operation: str, x: Array, rule: str, low: Any, high: Any, is_trimmed: bool) -> int:
    if rule == "stone":
        raise NotImplementedError(f"{operation}: shaderray does not support the argument bins='stone'")
    if rule not in _WIDTHS:
        raise ValueError(f"{operation}: bins={rule!r} is none of the rules {', '.join(_WIDTHS)}")
    x = x[(x >= low) & (x <= high)] if is_trimmed else x
    if not x.size:
        return 1
    width = _WIDTHS[rule](build.cast(x, inexact(x.dtype)))
    bins = (high - low) / (maximum(width, 1) if x.dtype.kind in "iu" else width)
    return int(np.ceil(where(width > 0, bins, 1)))


def edges_for(operation: str, x: Array, bins: Any, limits: Any, is_weighted: bool = False) -> Array:
    """Return the edges for values in one dimension. `bins` is those, their number, or the name of a rule."""
    if x.dtype.kind == "c":
        raise NotImplementedError(f"{operation}: shaderray does not support values of dtype {x.dtype}")
    edges: Any
    if not isinstance(bins, str | int) and (edges := on_device(bins, x.device, operation)).ndim:
        if edges.ndim > 1:
            raise ValueError(f"{operation}: edges must have one dimension, not shape {edges.shape}")
        is_wrong, cause = edges[:-1] > edges[1:], "the edges must not decrease"
    else:
        edges = _even_edges(operation, x, bins, limits, is_weighted)
        is_wrong, cause = edges[:-1] >= edges[1:], f"the range is too narrow for {len(edges) - 1} bins"
    return on_device(unless(is_wrong, edges, ValueError(f"{operation}: {cause}")), x.device, operation)


def _even_edges(operation: str, x: Array, bins: Any, limits: Any, is_weighted: bool) -> Any:
    """Return them as a NumPy array, if they are few and depend on nothing but the arguments."""
    low, high = _ends(operation, x, limits)
    if isinstance(bins, str):
        if is_weighted:
            raise TypeError(f"{operation}: the rule bins={bins!r} cannot take weights")
        bins = _count_by_rule(operation, x, bins, low, high, limits is not None)
    if operator.index(bins) < 1:
        raise ValueError(f"{operation}: the number of bins must be positive, not {bins}")
    dtype = np.result_type(*(getattr(end, "dtype", end) for end in (low, high, x)))
    dtype, count = dtype if dtype.kind == "f" else FLOAT64, operator.index(bins) + 1
    if count <= _FEW_EDGES and not running and not isinstance(low, Array):
        with np.errstate(all="ignore"):
            return np.linspace(low, high, count, dtype=dtype)
    return linspace(low, high, count, dtype=dtype, device=x.device)
