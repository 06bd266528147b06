"""Distinct elements, and arrays as sets. A length that depends on the data is downloaded."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import as_arrays, asarray, promote
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import MOST_ELEMENTS
from shaderray._graph.dtypes import BOOL, INT32, INTP
from shaderray._numpy import algorithms
from shaderray._numpy.creation.arrays import empty_like, full_like
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.scatter_reduce import can_scatter_reduce, scatter_reduce
from shaderray._numpy.manipulation.joining import concatenate, place, stack
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import isnan, minimum
from shaderray._numpy.reductions.cumulative import cumsum, diff
from shaderray._numpy.reductions.sums_extremes import any as any_of
from shaderray._numpy.reductions.sums_extremes import max as max_of
from shaderray._numpy.reductions.sums_extremes import min as min_of
from shaderray._numpy.sorting.sorts import order_by_keys, order_of, sorted_rows

__all__ = [
    "intersect1d", "isin", "setdiff1d", "setxor1d", "union1d", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip

_MANY = 1 << 12  # elements; fewer are sorted in one launch, which costs less than a download of their range


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _run_starts(ordered: Array, equal_nan: bool) -> Array:
    """Tell which of the sorted elements, or rows, begin a run of equals."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = any_of(differs, 1)
    elif decide(equal_nan) and ordered.dtype.kind in "fc":
        differs = differs & ~isnan(ordered[:-1])
    return place(differs, (1,), build.constant(True, BOOL, ordered.device), ordered.shape[:1])


def _grouped(x: Array, equal_nan: bool) -> tuple[Array, Array]:
    """Return the order that sorts the first axis, and which places in that order begin a run of equals."""
    if x.ndim == 1:
        order = order_of(x)
    else:
        x = reshaped(x, (len(x), prod(x.shape[1:])))
        order = order_by_keys(x.T[::-1]) if x.size else build.iota(len(x), x.device)
    return order, _run_starts(pick(x, 0, order), equal_nan)


def _run_lengths(starts: Array, length: int) -> Array:
    return build.cast(diff(starts, append=np.int32(length)), INTP)


def _by_counting(x: Array, return_inverse: bool, return_counts: bool) -> list[Array] | None:
    """Return the results of `unique` with no sort, if `x` is a vector of many integers that lie close together."""
    if x.dtype.kind not in "iu" or not _MANY <= x.size < MOST_ELEMENTS:
        return None
    if not can_scatter_reduce("add", INT32, x.size, x.device):
        return None
    low, high = stack([min_of(x), max_of(x)]).tolist()
    if high - low >= x.size:
        return None
    none, one = (build.constant(number, INT32, x.device) for number in (0, 1))
    numbers = build.cast(x - low, np.dtype(f"u{min(x.itemsize, 4)}"))  # a signed difference may have wrapped
    counts = scatter_reduce("add", build.stretch(none, (high - low + 1, 1)), [numbers], build.stretch(one, x.shape))
    is_met = minimum(counts[:, 0], 1)  # summed apart: to read the end of a short scan is to download all of it
    ranks = algorithms.scan("add", is_met)
    found = algorithms.search(ranks, build.iota(int(is_met.sum()), x.device), "right")
    results = [build.cast(found, x.dtype) + low]
    if return_inverse:
        results.append(build.cast(pick(ranks, 0, numbers) - 1, INTP))
    if return_counts:
        results.append(build.cast(pick(counts[:, 0], 0, found), INTP))
    return results


def _distinct(x: Array, return_counts: bool, equal_nan: bool) -> Any:
    """As `unique` of a vector, where no position is asked for, so that the order need not be found."""
    ordered = sorted_rows(x)
    starts = true_places(_run_starts(ordered, equal_nan))
    values = pick(ordered, 0, starts)
    return (values, _run_lengths(starts, len(x))) if return_counts else values


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or slices along `axis`. They are in order, whatever `sorted` says.

    >>> sr.unique([3, 1, 3, 2], return_counts=True)
    (Array([1, 2, 3]), Array([1, 1, 2]))
    """
    (x,) = as_arrays("unique", ar)
    items = x.ravel() if axis is None else moveaxis(x, normalize_axis_index(axis, x.ndim, "unique"), 0)
    if items.ndim == 1 and not decide(return_index):
        if counted := _by_counting(items, decide(return_inverse), decide(return_counts)):
            if decide(return_inverse):
                counted[1] = reshaped(counted[1], x.shape)
            return tuple(counted) if len(counted) > 1 else counted[0]
        if not decide(return_inverse):
            return _distinct(items, decide(return_counts), equal_nan)
    order, is_first = _grouped(items, equal_nan)
    starts = true_places(is_first)
    firsts = pick(order, 0, starts)
    results = [moveaxis(pick(items, 0, firsts), 0, axis or 0)]
    if decide(return_index):
        results.append(build.cast(firsts, INTP))
    if decide(return_inverse):
        inverse = empty_like(order)
        inverse[order] = cumsum(is_first, dtype=INT32) - 1
        results.append(reshaped(build.cast(inverse, INTP), x.shape if axis is None else order.shape))
    if decide(return_counts):
        results.append(_run_lengths(starts, len(order)))
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: ArrayLike) -> UniqueAllResult:
    """Return the distinct elements, their first positions, the inverse and the counts. No NaN equals another.

    >>> sr.unique_all([3, 1, 3]).indices
    Array([1, 0])
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike) -> UniqueCountsResult:
    """Return the distinct elements, and how often each occurs. No NaN equals another.

    >>> sr.unique_counts([3, 1, 3]).counts
    Array([1, 2])
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike) -> UniqueInverseResult:
    """Return the distinct elements, and the positions among them that rebuild `x`. No NaN equals another.

    >>> sr.unique_inverse([3, 1, 3]).inverse_indices
    Array([1, 0, 1])
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike) -> Array:
    """Return the distinct elements. No NaN equals another.

    >>> sr.unique_values([3, 1, 3])
    Array([1, 3])
    """
    values: Array = unique(x, equal_nan=False)
    return values


def _is_among(x: Array, ordered: Array, invert: bool = False) -> Array:
    """As `isin`, for a sorted vector. Neither array is empty."""
    places = algorithms.search(ordered, build.cast(x, ordered.dtype), "left")
    nearest = pick(ordered, 0, minimum(places, len(ordered) - 1))
    return nearest != x if invert else nearest == x


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Tell which elements are among `test_elements`. Every `kind` sorts those, and searches them.

    >>> sr.isin([1, 2, 3], [3, 1]).tolist()
    [True, False, True]
    """
    x, members = as_arrays("isin", element, test_elements)
    are_integers = x.dtype.kind in "biu" and members.dtype.kind in "biu"
    if kind not in (None, "sort", "table") or (kind == "table" and not are_integers):
        raise ValueError(f"isin: kind must be None, 'sort' or, for integers, 'table'; not {kind!r} for {x.dtype}")
    if not (x.size and members.size):
        return full_like(x, decide(invert), BOOL)
    if not are_integers:  # one of those may wrap for the search, since the comparison after it is exact
        x, members = promote("isin", x, members)
    return asarray(_is_among(x, sorted_rows(members.ravel()), decide(invert)))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """Return in order the distinct elements that both arrays have, and if asked, their first positions in each.

    >>> sr.intersect1d([3, 1, 3, 2], [4, 3, 1])
    Array([1, 3])
    """
    first, second = as_arrays("intersect1d", ar1, ar2)
    joined = concatenate([first, second], None)
    if not decide(return_indices):
        values, others = unique(joined[: first.size]), unique(joined[first.size :])
        return values[_is_among(values, others)] if values.size and others.size else joined[:0].copy()
    values, places = unique(joined[: first.size], return_index=True)
    shared = true_places(isin(values, joined[first.size :]))
    common = pick(values, 0, shared)
    others, other_places = unique(joined[first.size :], return_index=True)
    among_others = algorithms.search(others, common, "left") if common.size else shared
    return common, pick(places, 0, shared), pick(other_places, 0, among_others)


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """Return in order the distinct elements that either array has.

    >>> sr.union1d([3, 1], [2, 3])
    Array([1, 2, 3])
    """
    values: Array = unique(concatenate(as_arrays("union1d", ar1, ar2), None))
    return values


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct elements that only the first array has: in order, unless `assume_unique`.

    >>> sr.setdiff1d([3, 1, 2, 1], [2])
    Array([1, 3])
    """
    first, second = as_arrays("setdiff1d", ar1, ar2)
    values: Array = first.ravel() if decide(assume_unique) else unique(first)
    return values[isin(values, second, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return in order the distinct elements that just one of the arrays has.

    >>> sr.setxor1d([3, 1], [2, 3])
    Array([1, 2])
    """
    sets = [x if decide(assume_unique) else unique(x) for x in as_arrays("setxor1d", ar1, ar2)]
    ordered = sorted_rows(concatenate(sets, None))
    is_first = _run_starts(ordered, equal_nan=False)
    is_last = place(is_first[1:], (0,), build.constant(True, BOOL, ordered.device), ordered.shape)
    return ordered[is_first & is_last]
