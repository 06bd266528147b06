"""Products of sparse arrays with dense ones, and the sums of their lines, balanced for lines of any lengths.

One reduction takes the *head* of every line, its first few entries, through a window of one width. So lines of like
lengths need one launch, into which the work around it fuses. The rest of a longer line is cut into *chunks* of one
width, which another reduction sums; and the sums of a line that has several are cut likewise, level after level. Each
reduction has a thread for every few terms however they lie, the entries are read where they are, and the bits are the
same on every run.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple
from weakref import ref

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.dtypes import UINT32
from shaderray._graph.node import in_use
from shaderray._graph.tracing import running, untraced
from shaderray._graph.view import View
from shaderray._numpy.algorithms import scan
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.segments import segment_sums
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import minimum
from shaderray._numpy.unused_gradients import weighted
from shaderray._scipy.sparse.patterns import Pattern, constant, coordinates, derived, expanded, grouped, taken

_SPARE_TERMS = 1 << 14  # of padding, which cost less than another launch
_NARROWEST = 8  # of a chunk

is_steady = ContextVar("is_steady", default=False)  # no data will change for as long as the present trace is replayed


class _Layout(NamedTuple):
    """With chunks, `tables` has the place of each line's rest among their sums, and then the bounds of each level."""

    widths: tuple[int, ...]  # of the head, and of each level
    tables: tuple[Array, ...]


def _power_below(number: int) -> int:
    return 1 << max(number, 1).bit_length() - 1


@derived
def _layout(pattern: Pattern) -> _Layout:
    pointers, (lines, _), entries = pattern.major.places, pattern.shape, pattern.entries
    lengths = pointers[1:] - pointers[:-1]
    longest, head = int(lengths.max()), _power_below(2 * entries // lines)
    if lines * longest <= lines * head + entries + _SPARE_TERMS:
        return _Layout((longest,), ())
    spare = max(entries // 2, _SPARE_TERMS)
    slots, widths, bounds = _chunks(pointers[:-1] + head, lengths - head, 0, longest - head, 1, spare)
    return _Layout((head, *widths), (constant(slots), *bounds))


def _chunks(
    starts: Array, lengths: Array, least: int, longest: int, first: int, spare: int
) -> tuple[Array, list[int], list[Array]]:
    """Cut the runs that are longer than `least`. Return where the sum of each will lie, or 0, and all the levels.

    The sums of this level lie from `first` on. Its chunks are as wide as they can be with `spare` terms of padding.
    """
    is_long = lengths > least
    long = true_places(is_long)
    starts, lengths = taken(starts, long), taken(lengths, long)
    width = min(longest, max(_NARROWEST, _power_below(spare // long.size)))
    counts = (lengths - 1) // width + 1
    pointers, owners, numbers = expanded(counts, "sparse")
    begins = taken(starts, owners) + numbers * width
    slots, widths, bounds = (
        pointers[:-1] + first,
        [width],
        [constant(begins), constant(taken(starts + lengths, owners))],
    )
    if width < longest:
        further, later, more = _chunks(pointers[:-1], counts, 1, -(-longest // width), first + owners.size, spare)
        slots, widths, bounds = where(counts > 1, further, slots), widths + later, bounds + more
    ranks = scan("add", build.cast(is_long, slots.dtype)) - 1
    return where(is_long, taken(slots, ranks), 0), widths, bounds


def _windows(x: Array, firsts: Array, width: int) -> Array:
    """Return `x[first : first + width]` for each of `firsts`."""
    dtype, (length, *rest), strides, offset = x._view
    return pick(view_of(x, View(dtype, (length - width + 1, width, *rest), (strides[0], *strides), offset)), 0, firsts)


def _run_sums(terms: Callable[[Array, Array], Array], count: int, starts: Array, ends: Array, width: int) -> Array:
    """Sum up to `width` of the `count` terms from each start. `terms` takes the windows' starts, and their mask."""
    firsts = minimum(starts, count - width)
    places = build.iota(width, starts.device) + (firsts - starts)[:, None]
    is_meant = build.cast(places, UINT32) < build.cast(ends - starts, UINT32)[:, None]
    found = terms(firsts, is_meant)
    found = where(is_meant if found.ndim == 2 else is_meant[..., None], found, found.dtype.type(0))
    return build.reduce("add", found if found.ndim == 2 else found.mT, 1) if width > 1 else found[:, 0].copy()


def _values(x: Array, firsts: Array, is_meant: Array) -> Array:
    return _windows(x, firsts, is_meant.shape[1])


def _products(data: Array, indices: Array, x: Array, firsts: Array, is_meant: Array) -> Array:
    factors = _values(data, firsts, is_meant)
    picked = pick(x, 0, where(is_meant, _values(indices, firsts, is_meant), 0))  # the padding reads one cached place
    return (factors if x.ndim == 1 else factors[..., None]) * picked


@macro
def _line_sums(
    data: Array, x: Array | None, pointers: Array, indices: Array, *tables: Array, widths: tuple[int, ...]
) -> Array:
    terms = partial(_values, data) if x is None else partial(_products, data, indices, x)
    count, sums = data.size, list[Array]()
    head = partial(_run_sums, terms, count, pointers[:-1], pointers[1:], widths[0])
    if not tables:
        return head()
    for width, starts, ends in zip(widths[1:], tables[1::2], tables[2::2]):
        sums.append(_run_sums(terms, count, starts, ends, width))
        terms, count = partial(_values, sums[-1]), len(sums[-1])
    nothing = zeros((1, *sums[0].shape[1:]), sums[0].dtype, device=data.device)
    rests = pick(concatenate([nothing, *sums]), 0, tables[0])
    return head() + rests


def _reordered(data: Array, pattern: Pattern, order: Array | None) -> Array:
    """Return `data[order]`. It is kept while the data stay as they are, which halves the scattered loads."""
    if order is None or (running and not is_steady.get()):
        return taken(data, order)
    key, kept = (ref(data._cell.node), data._view), pattern.major.kept.get("reordered")
    if kept is None or kept[0] != key:
        with untraced():
            kept = pattern.major.kept["reordered"] = key, taken(data, order)
            compute(kept[1])
    result: Array = kept[1]
    return result


def _sums(data: Array, x: Array | None, pattern: Pattern) -> Array:
    lines, columns = pattern.major.size, () if x is None else x.shape[1:]
    dtype = data.dtype if x is None else x.dtype
    if not data.size or 0 in columns:
        return zeros((lines, *columns), dtype, device=data.device)
    if pattern.is_hidden:
        terms = (
            data[:, None]
            if x is None
            else data[:, None] * taken(reshaped(x, (len(x), x[0].size)), coordinates(pattern.T))
        )
        return reshaped(segment_sums(terms[None], coordinates(pattern)[None], lines), (lines, *columns))
    ordered, order = grouped(pattern)
    widths, tables = _layout(ordered)
    if x is not None and (node := in_use(x._cell).node).pending:
        mark_reused(node)  # fused, each of its operands would be gathered
    data = _reordered(data, pattern, order)
    return _line_sums(data, x, ordered.major.places, ordered.minor.places, *tables, widths=widths)


def _of_data(cotangent: Array, result: Array, data: Array, x: Array, pattern: Pattern) -> Array:
    terms = weighted(taken(cotangent, coordinates(pattern)), taken(x, coordinates(pattern.T)))
    return terms if x.ndim == 1 else terms.sum(axis=1)


def _of_operand(cotangent: Array, result: Array, data: Array, x: Array, pattern: Pattern) -> Array:
    return product(data, cotangent, pattern.T)


@has_gradient(_of_data, _of_operand)
def product(data: Array, x: Array, pattern: Pattern) -> Array:
    """Multiply by a vector or a matrix, which has the dtype of the result. The lines are the rows."""
    return _sums(data, x, pattern)


@has_gradient(lambda cotangent, result, data, pattern: taken(cotangent, coordinates(pattern)))
def line_sums(data: Array, pattern: Pattern) -> Array:
    return _sums(data, None, pattern)
