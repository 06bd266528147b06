"""Counting values into bins."""

import operator
import warnings
from math import prod
from typing import Any

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays, common_device, on_device, promote, require_cast, widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import index_dtype
from shaderray._graph.dtypes import FLOAT64, INT32, INTP, UINT8, UINT64
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.creation.arrays import zeros, zeros_like
from shaderray._numpy.indexing import scatter
from shaderray._numpy.indexing.scatter_reduce import can_scatter_reduce, scatter_reduce
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import add
from shaderray._numpy.reductions.cumulative import diff
from shaderray._numpy.reductions.sums_extremes import max as max_of
from shaderray._numpy.reductions.sums_extremes import sum as sum_of
from shaderray._numpy.sorting.sorts import sorted_rows
from shaderray._numpy.statistics.bin_edges import edges_for

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

_FEW_BINS = 32  # up to here, a pass over the values for each bin is cheaper than sorting them
_FEW_EDGES = 7  # these are bisected in no more steps than a guess takes
_FEW_PAIRS = 1 << 13  # of a value and a bin; comparing so few takes no shader of its own


def _insertion_points(operation: str, ordered: Array, x: Array, side: str, is_even: bool = False) -> Array:
    ordered, x = promote(operation, ordered, x)
    if not ordered.size or not x.size:
        return zeros_like(x, INT32)
    return algorithms.search(ordered, x, side, is_even and x.dtype.kind == "f" and ordered.size > _FEW_EDGES)


def _tally(numbers: Array, size: int, weights: Array | None, is_counted: Array | None = None) -> Array:
    """Return the count or the weight in each of `size` bins, of the values that are counted: by default, all."""
    device = numbers.device
    if not numbers.size or not size:
        return zeros(size, INTP if weights is None else weights.dtype, device=device)
    counting = index_dtype(numbers.size)
    terms = build.constant(1, counting, device) if weights is None else weights
    if can_scatter_reduce("add", terms.dtype, size, device) and size * numbers.size > _FEW_PAIRS:
        terms = terms if is_counted is None else where(is_counted, terms, terms.dtype.type(0))
        none = build.stretch(build.constant(0, terms.dtype, device), (size, 1))
        totals = reshaped(scatter_reduce("add", none, [numbers], build.stretch(terms, numbers.shape)), (size,))
    else:
        totals = _tally_plainly(numbers if is_counted is None else where(is_counted, numbers, size), size, weights)
    return build.cast(totals, INTP) if weights is None else totals


def _tally_plainly(numbers: Array, size: int, weights: Array | None) -> Array:
    """As `_tally`, without atomics. Those that are numbered `size` fall into no bin."""
    if size <= _FEW_BINS or size * numbers.size <= _FEW_PAIRS:
        is_inside = numbers == build.iota(size, numbers.device)[:, None]
        if weights is None:
            return sum_of(is_inside, 1, index_dtype(numbers.size))
        return sum_of(where(is_inside, weights, weights.dtype.type(0)), 1, weights.dtype)
    if weights is None:
        return diff(algorithms.search(sorted_rows(numbers), build.iota(size + 1, numbers.device), "left"))
    totals = zeros(size + 1, widened(weights).dtype, device=numbers.device)
    scatter.combine_at(totals, numbers, widened(weights), add)
    return totals[:size].astype(weights.dtype)


def _weights_for(operation: str, weights: ArrayLike, x: Array) -> Array | None:
    if weights is None:
        return None
    _, given = as_arrays(operation, x, weights)
    if given.shape != x.shape:
        raise ValueError(f"{operation}: weights of shape {given.shape} do not match values of shape {x.shape}")
    return given.ravel()


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Array:
    """Count how often each of 0, 1, 2 ... occurs, or sum its weights. The largest value is downloaded.

    >>> sr.bincount([1, 3, 1])
    Array([0, 2, 0, 1])
    """
    numbers = on_device(x, common_device((x, weights), "bincount"), "bincount")
    if numbers.dtype.kind not in "biu" and (numbers.size or hasattr(x, "dtype")):
        raise TypeError(f"bincount: counts integers, not {numbers.dtype}")
    if numbers.ndim != 1:
        raise ValueError(f"bincount: the array must have one dimension, not shape {numbers.shape}")
    if operator.index(minlength) < 0:
        raise ValueError(f"bincount: minlength must not be negative, but is {minlength}")
    weights = _weights_for("bincount", weights, numbers)
    if not numbers.size:
        return zeros(minlength, INTP, device=numbers.device)
    if weights is not None:
        require_cast(weights.dtype, FLOAT64, "safe", "bincount, weights")
        weights = build.cast(weights, FLOAT64)
    largest = int(max_of(build.cast(numbers, UINT64)))  # a negative number wraps, so one download finds that too
    if largest >> 63:
        raise ValueError(f"bincount: cannot count the negative number {largest - (1 << 64)}")
    if largest + 1 >= 1 << 31:
        raise MemoryError(f"bincount: cannot count up to {largest:,}; the limit is 2**31 - 2, so use unique_counts")
    return _tally(build.cast(numbers, INT32), max(largest + 1, operator.index(minlength)), weights)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """Return the number of the bin that each value lies in. The edges `bins` may ascend or descend.

    >>> sr.digitize([0.5, 2, 7], [1, 2, 3])
    Array([0, 2, 3])
    """
    values, edges = as_arrays("digitize", x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError(f"digitize: complex numbers have no bins, and the dtypes are {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must have one dimension, not shape {edges.shape}")
    unsorted = ValueError("digitize: bins must ascend or descend throughout")
    return build.as_result(
        unless(_are_unsorted(edges, shape=values.shape), _bins_of(values, edges, decide(right)), unsorted)
    )


def _ascending(edges: Array) -> tuple[ArrayLike, Array]:
    """Return whether the edges descend, and the edges turned round if so."""
    descends = edges[0, ...] > edges[-1, ...] if edges.size else False
    return descends, where(descends, edges[::-1], edges)


@macro
def _are_unsorted(edges: Array, shape: Shape) -> Array:
    _, edges = _ascending(edges)
    return edges[:-1] > edges[1:]


@macro
def _bins_of(values: Array, edges: Array, right: bool) -> Array:
    descends, edges = _ascending(edges)
    below = _insertion_points("digitize", edges, values, "left" if right else "right")
    return build.cast(where(descends, len(edges) - below, below), INTP)


def _bin_numbers(operation: str, x: Array, edges: Array) -> tuple[Array, Array]:
    """Return the bin of each value, and whether it lies in one at all. The last bin holds its upper edge too."""
    numbers = _insertion_points(operation, edges[1:-1], x, "right", is_even=True)
    return numbers, ((x >= edges[0]) & (x <= edges[-1]) if len(edges) > 1 else zeros_like(x, bool))


def _flattened(operation: str, a: ArrayLike, bins: Any, weights: ArrayLike) -> tuple[Array, Array | None]:
    x = on_device(a, common_device((a, bins, weights), operation), operation)
    if x.dtype.kind == "b":
        warnings.warn(f"{operation}: converting input from bool to uint8", RuntimeWarning, stacklevel=3)
        x = build.cast(x, UINT8)
    return x.ravel(), _weights_for(operation, weights, x)


def histogram_bin_edges(a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None) -> Array:
    """Return the edges that `histogram` would use. For a rule such as "auto", their number is downloaded.

    >>> sr.histogram_bin_edges([1, 2, 5], bins=2)
    Array([1., 3., 5.])
    """
    x, weights = _flattened("histogram_bin_edges", a, bins, weights)
    return edges_for("histogram_bin_edges", x, bins, range, weights is not None)


def histogram(
    a: ArrayLike, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike = None
) -> tuple[Array, Array]:
    """Return the count, weight or density in each bin, and the edges. `bins` is those, a number, or a rule.

    >>> sr.histogram([1, 2, 5], bins=2)
    (Array([2, 1]), Array([1., 3., 5.]))
    """
    x, weights = _flattened("histogram", a, bins, weights)
    edges = edges_for("histogram", x, bins, range, weights is not None)
    numbers, is_inside = _bin_numbers("histogram", x, edges)
    size = max(len(edges) - 1, 0)
    counts = _tally(numbers, size, weights, is_inside)
    return counts / build.cast(diff(edges), FLOAT64) / sum_of(counts) if decide(density) else counts, edges


def _is_sequence(bins: Any) -> bool:
    return hasattr(bins, "__len__") and getattr(bins, "ndim", None) != 0


def _histogramdd(
    operation: str, table: Array, bins: Any, limits: Any, density: bool | None, weights: ArrayLike
) -> tuple[Array, list[Array]]:
    """`table` has a row for each dimension."""
    bins = bins if _is_sequence(bins) else [bins] * len(table)
    limits = [None] * len(table) if limits is None else limits
    if not len(bins) == len(limits) == len(table):
        raise ValueError(f"{operation}: {len(table)} dimensions, but {len(bins)} bins and {len(limits)} ranges")
    edges = [edges_for(operation, x, count, ends) for x, count, ends in zip(table, bins, limits)]
    shape = tuple(len(row) - 1 for row in edges)
    cells: Any = 0
    is_counted: Any = True
    for x, row in zip(table, edges):
        numbers, is_inside = _bin_numbers(operation, x, row)
        cells, is_counted = cells * (len(row) - 1) + numbers, is_counted & is_inside
    weights = _weights_for(operation, weights, table[0])
    weights = None if weights is None else build.cast(weights, FLOAT64)
    counts = reshaped(build.cast(_tally(cells, prod(shape), weights, is_counted), FLOAT64), shape)
    if decide(density):
        counts = counts / sum_of(counts)
        for later, row in enumerate(reversed(edges)):
            counts = counts / diff(row)[(..., *(None,) * later)]
    return counts, edges


def histogramdd(
    sample: ArrayLike, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike = None
) -> tuple[Array, list[Array]]:
    """Return the histogram of points, and its edges. `sample` has a row a point, or is a list of coordinates.

    >>> sr.histogramdd(sr.asarray([[0, 0], [1, 1], [1, 1]]), bins=2)[0].tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """
    x = on_device(sample, common_device((sample, bins, weights), "histogramdd"), "histogramdd")
    if x.ndim > 2:
        raise ValueError(f"histogramdd: the sample must have two dimensions at most, not shape {x.shape}")
    table = x.reshape(1, x.size) if x.ndim < 2 else x.T if hasattr(sample, "shape") else x
    return _histogramdd("histogramdd", table, bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """Return the histogram of points in a plane, and its edges along `x` and along `y`.

    >>> sr.histogram2d([0, 1, 1], [0, 1, 1], bins=2)[0].tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """
    table = stack(as_arrays("histogram2d", x, y))
    are_edges = _is_sequence(bins) and len(bins) > 2
    counts, (across, down) = _histogramdd(
        "histogram2d", table, [bins] * 2 if are_edges else bins, range, density, weights
    )
    return counts, across, down
