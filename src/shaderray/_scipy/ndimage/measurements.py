"""Measurements of the elements that share a label.

Without `labels` all elements are one group, and without `index` all with a label above zero are. One number gives a
0-d array. Where SciPy returns a list of tuples, their numbers are read from the device, unless a transform is running.
"""

from math import nan
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import to_host, unless
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph import tracing
from shaderray._graph.dtypes import FLOAT64, INT32, INTP
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import along
from shaderray._numpy.math import arithmetic
from shaderray._scipy.lacking import lacking
from shaderray._scipy.ndimage.groups import Groups, folded_at


def _means(groups: Groups, values: Array) -> Array:
    return groups.sums(values) / build.cast(groups.counts(), FLOAT64)


def _variances(name: str, input: ArrayLike, labels: ArrayLike, index: Any) -> Array:
    groups = Groups(name, input, labels, index)
    gaps = groups.x - groups.of_members(_means(groups, groups.x))
    return groups.listed(_means(groups, gaps * gaps.conj() if gaps.dtype.kind == "c" else gaps * gaps))


def _ordered_groups(name: str, input: ArrayLike, labels: ArrayLike, index: Any) -> Groups:
    groups = Groups(name, input, labels, index)
    if groups.x.dtype.kind == "c":
        raise lacking(name, "an order of complex numbers by label")
    return groups


def _extremes(groups: Groups, is_least: bool) -> Array:
    """As in SciPy, the minima of a sequence of labels pass over NaN."""
    least = arithmetic.minimum if groups.is_single or groups.x.dtype.kind != "f" else arithmetic.fmin
    return groups.extremes(least if is_least else arithmetic.maximum, groups.x, groups.is_member)


def _unless_empty(groups: Groups, table: Array) -> Array:
    """List the values, with 0 for a label that no element has. A single group must have one."""
    is_empty = groups.counts() == 0
    if groups.is_single:
        return groups.listed(unless(is_empty, table, ValueError(f"{groups.name}: no element has this label")))
    return groups.listed(where(is_empty, build.constant(0, table.dtype, table.device), table))


def _as_points(groups: Groups, coordinates: list[Array]) -> Any:
    if groups.is_single:
        return tuple(coordinates)
    table = stack([column.ravel() for column in coordinates], axis=1)
    return [tuple(row) for row in (table if tracing.stack() else to_host(table, groups.name))]


def _positions(groups: Groups, extremes: Array, is_least: bool) -> Any:
    """Of equal elements SciPy finds the first; but for the maxima of a sequence of labels, the last."""
    x, function = groups.x, arithmetic.minimum if is_least or groups.is_single else arithmetic.maximum
    wanted = groups.of_members(extremes)
    is_found = groups.is_member & ((x == wanted) | (arithmetic.isnan(x) & arithmetic.isnan(wanted)))
    rest = build.cast(_unless_empty(groups, groups.extremes(function, build.iota(x.size, x.device), is_found)), INTP)
    coordinates: list[Array] = []
    for size in reversed(groups.shape):
        coordinates.insert(0, rest % size)
        rest = rest // size
    return _as_points(groups, coordinates)


def sum_labels(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the sum of the elements with each label in `index`.

    >>> sr.scipy.ndimage.sum_labels(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([4., 8.])
    """
    groups = Groups("sum_labels", input, labels, index)
    return groups.listed(groups.sums(groups.x))


def sum(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Another name for `sum_labels`.

    >>> sr.scipy.ndimage.sum(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([4., 8.])
    """
    return sum_labels(input, labels, index)


def mean(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the mean of the elements with each label in `index`.

    >>> sr.scipy.ndimage.mean(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([2., 4.])
    """
    groups = Groups("mean", input, labels, index)
    return groups.listed(_means(groups, groups.x))


def variance(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the variance of the elements with each label in `index`.

    >>> sr.scipy.ndimage.variance(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([1., 0.])
    """
    return _variances("variance", input, labels, index)


def standard_deviation(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the standard deviation of the elements with each label in `index`.

    >>> sr.scipy.ndimage.standard_deviation(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([1., 0.])
    """
    return arithmetic.sqrt(_variances("standard_deviation", input, labels, index))


def minimum(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the least element with each label in `index`.

    >>> sr.scipy.ndimage.minimum(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([1, 4])
    """
    groups = _ordered_groups("minimum", input, labels, index)
    return _unless_empty(groups, _extremes(groups, is_least=True))


def maximum(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the largest element with each label in `index`.

    >>> sr.scipy.ndimage.maximum(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([3, 4])
    """
    groups = _ordered_groups("maximum", input, labels, index)
    return _unless_empty(groups, _extremes(groups, is_least=False))


def median(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Array:
    """Return the median of the elements with each label in `index`, or NaN if there is none.

    >>> sr.scipy.ndimage.median(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])
    Array([2., 4.])
    """
    groups = _ordered_groups("median", input, labels, index)
    x = groups.x if groups.x.dtype.kind == "f" else build.cast(groups.x, FLOAT64)
    if not x.size:
        return groups.listed(build.stretch(build.constant(nan, x.dtype, x.device), (groups.count,)))
    order, bounds = groups.in_order(algorithms.argsort(groups.x))
    first, last = bounds[:-1], bounds[1:] - 1
    half = (last - first) >> 1
    low, high, top = (pick(x, 0, pick(order, 0, at)) for at in (first + half, last - half, last))
    is_undefined = (last < first) | arithmetic.isnan(top) if groups.is_single else last < first
    return groups.listed(where(is_undefined, nan, (low + high) / 2))


def minimum_position(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Any:
    """Return the coordinates of the least element with each label in `index`.

    >>> [int(x) for (x,) in sr.scipy.ndimage.minimum_position(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])]
    [0, 2]
    """
    groups = _ordered_groups("minimum_position", input, labels, index)
    return _positions(groups, _extremes(groups, is_least=True), is_least=True)


def maximum_position(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Any:
    """Return the coordinates of the largest element with each label in `index`.

    >>> [int(x) for (x,) in sr.scipy.ndimage.maximum_position(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])]
    [1, 3]
    """
    groups = _ordered_groups("maximum_position", input, labels, index)
    return _positions(groups, _extremes(groups, is_least=False), is_least=False)


def extrema(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> tuple[Array, Array, Any, Any]:
    """Return the results of `minimum`, `maximum`, `minimum_position` and `maximum_position`.

    >>> sr.scipy.ndimage.extrema(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])[:2]
    (Array([1, 4]), Array([3, 4]))
    """
    groups = _ordered_groups("extrema", input, labels, index)
    least, most = _extremes(groups, is_least=True), _extremes(groups, is_least=False)
    values = _unless_empty(groups, least), _unless_empty(groups, most)
    return *values, _positions(groups, least, is_least=True), _positions(groups, most, is_least=False)


def center_of_mass(input: ArrayLike, labels: ArrayLike = None, index: Any = None) -> Any:
    """Return the mean coordinates of the elements with each label in `index`, weighted by their values.

    >>> [float(x) for (x,) in sr.scipy.ndimage.center_of_mass(sr.asarray([1, 3, 4, 4]), [1, 1, 2, 2], [1, 2])]
    [0.75, 2.5]
    """
    groups = Groups("center_of_mass", input, labels, index)
    x, rank = groups.x, len(groups.shape)
    total, centres = groups.sums(x), []
    for axis, size in enumerate(groups.shape):
        places = groups.flat(along(build.iota(size, x.device), axis, rank))
        is_exact = x.dtype.kind in "biu" and x.itemsize <= 2 and size <= 1 << 15
        centres.append(groups.listed(groups.sums(x * (places if is_exact else build.cast(places, FLOAT64))) / total))
    return _as_points(groups, centres)


def histogram(input: ArrayLike, min: float, max: float, bins: int, labels: ArrayLike = None, index: Any = None) -> Any:
    """Count the elements with each label in `index`, in `bins` equal bins from `min` to `max`.

    A sequence of labels gives a NumPy array of objects: the counts on the device, or None if no element has the label.

    >>> sr.scipy.ndimage.histogram(sr.asarray([1, 3, 4, 4]), 0, 4, 2, [1, 1, 2, 2], [1, 2]).tolist()
    [Array([1, 1]), Array([0, 2])]
    """
    name = "histogram"
    groups = _ordered_groups(name, input, labels, index)
    edges, device = np.linspace(float(min), float(max), bins + 1), groups.x.device
    if bins < 1 or not edges[0] <= edges[-1] or (labels is None and index is not None):
        raise ValueError(
            f"{name}: needs bins above 0, min up to max, and labels for an index; not {bins}, {min}, {max}"
        )
    counts = build.stretch(build.constant(0, INT32, device), (groups.count * bins,))
    if groups.x.size:
        x = build.cast(groups.x, FLOAT64)
        found = clip(algorithms.search(from_host(edges, device, name), x, "right", is_even=True) - 1, 0, bins - 1)
        is_counted = groups.is_member & (x >= edges[0]) & (x <= edges[-1])
        counts = folded_at(arithmetic.add, counts, groups.slots * bins + found, build.cast(is_counted, INT32))
    table = build.cast(counts, INTP).reshape(groups.count, bins)
    if index is None:
        return table[0]
    is_present = to_host(groups.listed(groups.counts()), name) > 0
    if groups.is_single:
        return table[0] if is_present else None
    rows, result = groups.listed(table), np.full(is_present.shape, None)
    for place in map(tuple, np.argwhere(is_present).tolist()):
        result[place] = rows[place]
    return result
