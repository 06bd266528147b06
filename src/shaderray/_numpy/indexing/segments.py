"""Folding the values that share a number. There are no float atomics, so they are sorted first."""

from collections.abc import Callable

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.dtypes import INT32
from shaderray._graph.node import in_use
from shaderray._graph.tracing import stack
from shaderray._numpy.algorithms import argsort, search
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import add, maximum
from shaderray._numpy.reductions.reduce import fold
from shaderray._runtime.evaluation import compute

# With so few values or segments, or so few pairs of them, comparing every pair is cheaper than sorting.
_FEW, _FEW_PAIRS = 16, 1 << 20


def running_folds(values: Array, ordered: Array, axis: int, longest: int, combine: Callable[..., Array]) -> Array:
    """Fold along `axis`, pairwise, starting anew wherever the sorted numbers change. No run exceeds `longest`."""
    if combine is add:
        return _running_sums(values, ordered, axis, longest)
    return _doubled(values, ordered, axis, longest, combine)


def _doubled(values: Array, ordered: Array, axis: int, longest: int, combine: Callable[..., Array]) -> Array:
    def stored(x: Array) -> Array:
        if stack():
            mark_reused(in_use(ordered._cell).node)
            mark_reused(in_use(x._cell).node)
        else:
            compute(x.device, [ordered._cell.node, x._cell.node])  # so that every step has one plan
        return x

    def step(x: Array, distance: int) -> Array:
        places = build.cast(build.iota(ordered.size, x.device), INT32)
        earlier = maximum(places - distance, 0)
        is_same = (places >= distance) & (pick(ordered, 0, earlier) == ordered)
        return where(is_same[(..., *(None,) * (x.ndim - axis - 1))], combine(pick(x, axis, earlier), x), x)

    for level in range((longest - 1).bit_length()):
        values = stored(step(values if level else stored(values), 1 << level))
    return values


def _sums_from_the_end(
    cotangent: Array, result: Array, values: Array, ordered: Array, axis: int, longest: int
) -> Array:
    backward = (*(slice(None),) * axis, slice(None, None, -1))
    return _running_sums(cotangent[backward], ordered[::-1], axis, longest)[backward]


@has_gradient(_sums_from_the_end, None)
def _running_sums(values: Array, ordered: Array, axis: int, longest: int) -> Array:
    return _doubled(values, ordered, axis, longest, add)


@has_gradient(lambda cotangent, result, values, numbers, count: pick(cotangent, 1, numbers, batch_dims=1), None)
def segment_sums(values: Array, numbers: Array, count: int) -> Array:
    """Return `out[b, k]`, the sum of the rows `values[b, i]` whose `numbers[b, i]`, below `count`, are k."""
    batch, length, width = values.shape
    if min(length, count) <= _FEW or values.size * count <= _FEW_PAIRS:
        is_member = numbers[:, None, :, None] == build.iota(count, values.device)[:, None, None]
        terms = where(is_member, widened(values)[:, None], 0)
        return build.cast(terms[:, :, 0] if length == 1 else fold("add", terms, (2,)), values.dtype)
    order = argsort(numbers)
    ordered = pick(numbers, 1, order, batch_dims=1) + count * build.iota(batch, values.device)[:, None]
    ordered, rows = reshaped(ordered, (batch * length,)), pick(widened(values), 1, order, batch_dims=1)
    totals = _doubled(reshaped(rows, (batch * length, width)), ordered, 0, length, add)
    wanted = build.iota(batch * count, values.device)
    last = maximum(search(ordered, wanted, "right") - 1, 0)
    sums = where((pick(ordered, 0, last) == wanted)[:, None], pick(totals, 0, last), 0)
    return reshaped(build.cast(sums, values.dtype), (batch, count, width))
