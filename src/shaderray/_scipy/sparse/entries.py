"""Operations that make the entries of one sparse array from those of others, whatever its format."""

from collections.abc import Callable
from typing import NamedTuple

from shaderray._array import build
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array
from shaderray._graph.tracing import stack
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.segments import segment_sums
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import add
from shaderray._scipy.sparse import patterns
from shaderray._scipy.sparse.patterns import Axis, Pattern, apart_from_traces, coordinates, taken
from shaderray._scipy.sparse.products import line_sums


class Entries(NamedTuple):
    pattern: Pattern
    data: Array

    @property
    def T(self) -> "Entries":
        return Entries(self.pattern.T, self.data)


def from_dense(x: Array) -> Entries:
    """This waits for the count of the elements that are not zero."""
    flat = x.ravel()
    places = true_places(flat != 0)
    return Entries(patterns.from_keys((x.shape[0], x.shape[1]), places), taken(flat, places))


def to_dense(a: Entries) -> Array:
    (pattern, data), size = a, a.pattern.major.size * a.pattern.minor.size
    if not data.size:
        return zeros(pattern.shape, data.dtype, device=data.device)
    return reshaped(segment_sums(data[None, :, None], patterns.keys(pattern)[None], size), pattern.shape)


def grouped(a: Entries) -> Entries:
    pattern, order = patterns.grouped(a.pattern)
    return Entries(pattern, taken(a.data, order))


def in_order(a: Entries) -> Entries:
    pattern, order = patterns.in_order(a.pattern)
    return Entries(pattern, taken(a.data, order))


def summed(a: Entries) -> Entries:
    """Return the entries compressed and sorted, with one for each place. A hidden pattern keeps its duplicates."""
    if a.pattern.is_hidden:
        return in_order(a)
    if a.pattern.major.is_compressed and patterns.is_canonical(a.pattern):
        return a
    if a.pattern.minor.kept.get("is_canonical"):  # a shorter sort will do
        return grouped(a)
    pattern, order, sharing = patterns.merged(a.pattern)
    return Entries(pattern, taken(a.data, order) if sharing is None else line_sums(taken(a.data, order), sharing))


def canonical(a: Entries, operation: str) -> Entries:
    """As `summed`, for an operation that would be wrong with duplicates."""
    require_known(operation, a.pattern)
    return summed(a)


def require_known(operation: str, *given: Pattern) -> None:
    if any(pattern.is_hidden for pattern in given):
        raise TypeError(
            f"{operation}: this needs the indices of a sparse array, and these are traced; "
            "make the array outside of the function, and pass only its data"
        )


def without_zeros(a: Entries) -> Entries:
    places = true_places(a.data != 0)
    return a if places.size == a.data.size else Entries(patterns.selected(a.pattern, places), taken(a.data, places))


def pruned(a: Entries) -> Entries:
    """Drop the zeros of a result, as SciPy does; but not under a trace, where they may change or have a gradient."""
    return a if stack() else without_zeros(a)


def looked_up(a: Entries, major: Array, minor: Array, operation: str) -> Array:
    """Return the elements at some coordinates, which are in range."""
    pattern, data = canonical(a, operation)
    return patterns.values_at(pattern, data, patterns.key_of(pattern.shape, major, minor))


def combined(function: Callable[[Array, Array], Array], a: Entries, b: Entries, operation: str) -> Entries:
    """Apply an elementwise function that makes zero of two zeros, to arrays of one shape."""
    if a.pattern.is_hidden or b.pattern.is_hidden:
        if function is add:
            return _joined(a, b)
        require_known(operation, a.pattern, b.pattern)
    a, b = summed(a), summed(b)
    with apart_from_traces():
        pattern = a.pattern if a.pattern == b.pattern else patterns.union(a.pattern, b.pattern)
    left, right = (
        x.data if x.pattern.entries == pattern.entries else patterns.values_at(*x, patterns.keys(pattern))
        for x in (a, b)
    )
    return pruned(Entries(pattern, function(left, right)))


def _joined(a: Entries, b: Entries) -> Entries:
    major, minor = (
        Axis(first.major.size, concatenate([coordinates(first), coordinates(second)]))
        for first, second in ((a.pattern, b.pattern), (a.pattern.T, b.pattern.T))
    )
    return in_order(Entries(Pattern(major, minor), concatenate([a.data, b.data])))


def _of_lines(pattern: Pattern, lines: Array, operation: str) -> tuple[Array, Array, Array]:
    """List the entries of some lines of a compressed pattern: their pointers, and the line and the place of each."""
    starts = taken(pattern.major.places, lines)
    pointers, owners, numbers = patterns.expanded(taken(pattern.major.places, lines + 1) - starts, operation)
    return pointers, owners, patterns.constant(taken(starts, owners) + numbers)


def lines_of(a: Entries, lines: Array) -> Entries:
    """Return the lines with these numbers, which never change."""
    pattern, data = grouped(a)
    require_known("indexing", pattern)
    if patterns.is_hidden(lines):
        raise TypeError("indexing: the rows or columns of a sparse array cannot be chosen by a traced array")
    with apart_from_traces():
        lines = asarray(lines, device=pattern.device)
        pointers, _, places = _of_lines(pattern, lines, "indexing")
        indices, is_known = taken(pattern.minor.places, places), pattern.major.kept.get("is_canonical", False)
        result = patterns.compressed((lines.size, pattern.minor.size), pointers, indices, is_known)
    return Entries(result, taken(data, places))


def multiplied(a: Entries, b: Entries) -> Entries:
    """Return the matrix product: all the products of entries are listed, and those of one place are summed."""
    require_known("matmul", a.pattern, b.pattern)
    b = grouped(b)
    with apart_from_traces():
        second = patterns.beside(b.pattern, a.pattern)
        _, left, right = _of_lines(second, coordinates(a.pattern.T), "matmul")
        rows = Axis(a.pattern.major.size, taken(coordinates(a.pattern), left))
        pattern = Pattern(rows, Axis(second.minor.size, taken(second.minor.places, right)))
    return pruned(summed(Entries(pattern, taken(a.data, left) * taken(b.data, right))))


def kronecker(a: Entries, b: Entries) -> Entries:
    """Return Kronecker's product. Each entry finds its factors from its place in its line, so nothing is sorted."""
    a, b = summed(a), summed(b)
    (m, n), (p, q) = a.pattern.shape, b.pattern.shape
    count = a.data.size * b.data.size
    patterns.require_indexable(max(m * p, n * q, count), "kron")
    with apart_from_traces(a.pattern, b.pattern):
        second = patterns.beside(b.pattern, a.pattern)
        outer, inner = a.pattern.major.places, second.major.places
        starts = outer[:-1, None] * b.data.size + (outer[1:] - outer[:-1])[:, None] * inner[:-1]
        end = build.constant(count, outer.dtype, outer.device)
        pointers = patterns.constant(concatenate([starts, end], axis=None))
        lines, numbers = patterns.spread(pointers, count)
        within = lines % max(p, 1)
        lengths = taken(inner[1:] - inner[:-1], within)
        left = patterns.constant(taken(outer, lines // max(p, 1)) + numbers // lengths)
        right = patterns.constant(taken(inner, within) + numbers % lengths)
        indices = taken(a.pattern.minor.places, left) * q + taken(second.minor.places, right)
        is_known = not (a.pattern.is_hidden or b.pattern.is_hidden)
        pattern = patterns.compressed((m * p, n * q), pointers, indices, is_known)
    return Entries(pattern, taken(a.data, left) * taken(b.data, right))
