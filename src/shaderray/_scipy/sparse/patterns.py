"""Where the entries of a sparse array lie, and what follows from that alone.

A pattern never changes. So what is derived from it is found once, apart from any trace, and serves all the arrays that
share it. Only a pattern made of traced arrays is *hidden*: no count can be read from it.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from shaderray._array import build
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import READ_ONLY, Array
from shaderray._compiler.limits import index_dtype
from shaderray._graph.dtypes import INT32, INT64
from shaderray._graph.tracing import hiding, running, untraced
from shaderray._numpy.algorithms import argsort, scan, search
from shaderray._numpy.creation.arrays import ones, zeros
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._runtime.backend import Device

_T = TypeVar("_T")

MOST_INDEX = 2**31 - 1  # indices are int32


class Axis:
    """The places of the entries along one axis: a coordinate for each, or if compressed, where each line starts."""

    def __init__(self, size: int, places: Array, is_compressed: bool = False) -> None:
        self.size, self.places, self.is_compressed = size, constant(places), is_compressed
        self.kept: dict[str, Any] = {}  # what is known of the pattern that has this as its major axis


class Pattern(NamedTuple):
    """A *line* is the entries that share their coordinate on the major axis, such as a row."""

    major: Axis
    minor: Axis

    @property
    def T(self) -> "Pattern":
        return Pattern(self.minor, self.major)

    @property
    def shape(self) -> tuple[int, int]:
        return self.major.size, self.minor.size

    @property
    def entries(self) -> int:
        return (self.major if self.minor.is_compressed else self.minor).places.size

    @property
    def device(self) -> Device:
        return self.major.places.device

    @property
    def is_hidden(self) -> bool:
        return bool(running) and any(is_hidden(axis.places) for axis in self)


def is_hidden(x: Array) -> bool:
    """Tell whether an array that never changes has no values under the present traces."""
    return hiding(x._cell.node) is not None


def apart_from_traces(*patterns: Pattern) -> AbstractContextManager[None]:
    return untraced() if running and not any(pattern.is_hidden for pattern in patterns) else nullcontext()


def beside(pattern: Pattern, other: Pattern) -> Pattern:
    """Return `pattern` on the device of `other`. They differ only if an export closes over just one of them."""
    if pattern.device is other.device:
        return pattern
    return Pattern(*(Axis(x.size, asarray(x.places, device=other.device), x.is_compressed) for x in pattern))


def constant(x: Array) -> Array:
    """Return indices as int32, stored and read-only."""
    result = build.cast(x, INT32).copy()
    compute(result)
    result._mode = READ_ONLY
    return result


def derived(function: Callable[[Pattern], _T]) -> Callable[[Pattern], _T]:
    """Keep the result with the pattern. It must not hold that pattern, or neither would be freed at once."""

    @wraps(function)
    def kept(pattern: Pattern) -> _T:
        found = pattern.major.kept
        if function.__name__ not in found:
            with apart_from_traces(pattern):
                found[function.__name__] = function(pattern)
        result: _T = found[function.__name__]
        return result

    return kept


def taken(x: Array, places: Array | None) -> Array:
    """Return `x[places]`, unchecked; or for None, `x`."""
    if places is None:
        return x
    return pick(x, 0, places) if len(x) else zeros((*places.shape, *x.shape[1:]), x.dtype, device=x.device)


def places_in(ordered: Array, values: Array, side: str = "left") -> Array:
    """As `searchsorted`, in int32."""
    if not ordered.size or not values.size:
        return zeros(values.shape, INT32, device=values.device)
    return search(ordered, build.cast(values, ordered.dtype), side)


def pointers_of(lengths: Array) -> Array:
    """Return where each of some runs starts when they lie end to end, and where the last ends."""
    padded = concatenate([zeros(1, lengths.dtype, device=lengths.device), lengths])
    return scan("add", padded) if lengths.size else padded


def spread(pointers: Array, count: int) -> tuple[Array, Array]:
    """Return, for each of the `count` elements of some runs, the number of its run and its place within that."""
    numbers = build.iota(count, pointers.device)
    owners = places_in(pointers[1:], numbers, "right")
    return owners, numbers - taken(pointers, owners)


def expanded(lengths: Array, operation: str) -> tuple[Array, Array, Array]:
    """Return the pointers of runs of these lengths, and `spread` of them. This waits for their total."""
    count = require_indexable(int(lengths.sum(dtype=INT64)), operation)
    pointers = constant(pointers_of(lengths))
    return pointers, *spread(pointers, count)


def require_indexable(count: int, operation: str) -> int:
    if count > MOST_INDEX:
        raise ValueError(f"{operation}: {count} rows, columns or entries are too many, since indices are int32")
    return count


def compressed(shape: tuple[int, int], pointers: Array, indices: Array, is_canonical: bool = False) -> Pattern:
    pattern = Pattern(Axis(shape[0], pointers, is_compressed=True), Axis(shape[1], indices))
    if is_canonical:
        pattern.major.kept.update(is_sorted=True, is_canonical=True)
    return pattern


@derived
def coordinates(pattern: Pattern) -> Array:
    """Return the line of each entry."""
    places = pattern.major.places
    return constant(spread(places, pattern.entries)[0]) if pattern.major.is_compressed else places


def keys(pattern: Pattern) -> Array:
    """Return the place that each entry would have in a dense array, line after line."""
    return key_of(pattern.shape, coordinates(pattern), coordinates(pattern.T))


def key_of(shape: tuple[int, int], major: Array, minor: Array) -> Array:
    return build.cast(major, index_dtype(shape[0] * shape[1] + 1)) * shape[1] + minor


def from_keys(shape: tuple[int, int], ascending: Array) -> Pattern:
    starts = build.cast(build.iota(shape[0] + 1, ascending.device), ascending.dtype) * shape[1]
    return compressed(shape, places_in(ascending, starts), ascending % max(shape[1], 1), is_canonical=True)


@derived
def is_sorted(pattern: Pattern) -> bool:
    found = keys(pattern)
    return not pattern.is_hidden and (found.size < 2 or bool((found[:-1] <= found[1:]).all()))


@derived
def is_canonical(pattern: Pattern) -> bool:
    """Tell whether the entries are known to be sorted, with no two in one place."""
    found = keys(pattern)
    return not pattern.is_hidden and (found.size < 2 or bool((found[:-1] < found[1:]).all()))


def grouped(pattern: Pattern) -> tuple[Pattern, Array | None]:
    """Return a compressed pattern of the same entries, and their order in it, if that is another."""
    return (pattern, None) if pattern.major.is_compressed else _grouped(pattern)


@derived
def _grouped(pattern: Pattern) -> tuple[Pattern, Array | None]:
    lines = coordinates(pattern)
    is_in_order = lines.size < 2 or (not pattern.is_hidden and bool((lines[:-1] <= lines[1:]).all()))
    order = None if is_in_order else constant(argsort(lines))
    pointers = places_in(taken(lines, order), build.iota(pattern.major.size + 1, lines.device))
    is_known = pattern.minor.kept.get("is_canonical", False)  # the sort is stable
    return compressed(pattern.shape, pointers, taken(coordinates(pattern.T), order), is_known), order


@derived
def in_order(pattern: Pattern) -> tuple[Pattern, Array | None]:
    """As `grouped`, with each line sorted."""
    order = None if pattern.entries < 2 or is_sorted(pattern) else constant(argsort(keys(pattern)))
    lines = taken(coordinates(pattern), order)
    pointers = places_in(lines, build.iota(pattern.major.size + 1, lines.device))
    return compressed(pattern.shape, pointers, taken(coordinates(pattern.T), order)), order


@derived
def merged(pattern: Pattern) -> tuple[Pattern, Array | None, Pattern | None]:
    """Return the canonical pattern; the order of the entries; and if some share a place, a line for each place."""
    found = keys(pattern)
    if is_canonical(pattern):
        return from_keys(pattern.shape, found), None, None
    order = constant(argsort(found))
    found = taken(found, order)
    compute(found)
    is_end = ones(1, bool, device=found.device)
    bounds = true_places(concatenate([is_end, found[1:] != found[:-1], is_end]))
    if bounds.size > found.size:
        return from_keys(pattern.shape, found), order, None
    sharing = compressed((bounds.size - 1, found.size), bounds, order)
    return from_keys(pattern.shape, taken(found, bounds[:-1])), order, sharing


def selected(pattern: Pattern, places: Array) -> Pattern:
    """Return the pattern of the entries at these ascending places."""
    major, minor = (
        Axis(axis.size, places_in(places, axis.places), True)
        if axis.is_compressed
        else Axis(axis.size, taken(axis.places, places))
        for axis in pattern
    )
    for old, new in zip(pattern, (major, minor)):
        new.kept.update({name: True for name in ("is_sorted", "is_canonical") if old.kept.get(name)})
    return Pattern(major, minor)


def union(a: Pattern, b: Pattern) -> Pattern:
    """Merge two canonical patterns of one shape, with no sort."""
    first, second = keys(a), keys(beside(b, a))
    compute(first, second)
    before = places_in(first, second)
    new = true_places((before == first.size) | (taken(first, before) != second))
    if not new.size:
        return a
    targets = taken(before, new) + build.iota(new.size, new.device)
    numbers = build.iota(require_indexable(first.size + new.size, "sparse"), new.device)
    passed = places_in(targets, numbers)
    is_new = taken(targets, passed) == numbers
    result = where(is_new, taken(second, taken(new, passed)), taken(first, numbers - passed))
    compute(result)
    return from_keys(a.shape, result)


def values_at(pattern: Pattern, data: Array, wanted: Array) -> Array:
    """Return the elements that have the keys `wanted`, of a canonical pattern."""
    own = keys(pattern)
    places = places_in(own, wanted)
    return where(taken(own, places) == wanted, taken(data, places), data.dtype.type(0))
