"""Folding the values that share a number, once they are sorted by it. This serves wherever atomics cannot."""

from collections.abc import Callable

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.dtypes import INT32
from shaderray._graph.node import in_use
from shaderray._graph.tracing import stack
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import add, maximum
from shaderray._runtime.evaluation import compute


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
