"""The windows of a filter. Each tap is a shifted view of one extended array, so a filter is elementwise work."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.node import in_use
from shaderray._graph.view import Shape
from shaderray._numpy.manipulation.padding import pad

Combine: TypeAlias = Callable[[Array, Array], Array]
Run: TypeAlias = tuple[Shape, int]  # neighbouring taps along one axis: the first, and how many

_PAD_MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap", "grid-wrap": "wrap"}
_FEW_TAPS, _FEW_GUARDED_TAPS = 3, 9  # up to these, finding an edge for each tap costs less than a pass over memory
_BLOCK, _DIRECT = 12, 32


def stored(x: Array) -> Array:
    """Return `x`, which its readers will load rather than compute."""
    if (node := in_use(x._cell).node).pending:
        mark_reused(node)
    return x


def is_constant(mode: str) -> bool:
    return mode not in _PAD_MODES


def extended(x: Array, window: Shape, before: Shape, mode: str, fill: Array, taps: int) -> Array:
    """Return `x` with the border that a `window` needs, of which so many `taps` will be read."""
    widths = [(reach, size - 1 - reach) for size, reach in zip(window, before)]
    if not any(map(any, widths)):
        return x
    if is_constant(mode):
        padded = pad(x, widths, constant_values=build.cast(fill, x.dtype))
    else:
        padded = pad(x, widths, _PAD_MODES[mode])
    return stored(padded) if taps > (_FEW_GUARDED_TAPS if is_constant(mode) else _FEW_TAPS) else padded


def tap(padded: Array, corner: Sequence[int], shape: Shape) -> Array:
    """Return the box of `shape` that starts at `corner`."""
    view = padded._view
    offset = view.offset + sum(start * stride for start, stride in zip(corner, view.strides))
    return view_of(padded, view._replace(shape=shape, offset=offset))


def on_axis(value: int, axis: int, rank: int, others: int = 0) -> Shape:
    return tuple(value if other == axis else others for other in range(rank))


def moved(corner: Shape, axis: int, steps: int) -> Shape:
    return (*corner[:axis], corner[axis] + steps, *corner[axis + 1 :])


def runs_of(footprint: NDArray[Any], axis: int) -> Iterator[Run]:
    """Yield the runs of true elements along an axis; in C order, if that is the last."""
    rims = np.diff(np.moveaxis(footprint, axis, -1), prepend=False, append=False)
    found = np.argwhere(rims).tolist()
    for (*line, start), (*_, stop) in zip(found[::2], found[1::2]):
        yield (*line[:axis], start, *line[axis:]), stop - start


def sliding(combine: Combine, x: Array, axis: int, size: int, step: int = 1) -> Array:
    """Fold each `size` elements that lie `step` apart along an axis, where all exist. Long folds share their blocks."""
    shape = moved(x.shape, axis, -(size - 1) * step)
    done = size // _BLOCK * _BLOCK if size > _DIRECT else 0
    terms = [tap(x, on_axis(k * step, axis, x.ndim), shape) for k in range(done, size)]
    if done:
        blocks = stored(sliding(combine, x, axis, _BLOCK, step))
        terms.append(tap(sliding(combine, blocks, axis, done // _BLOCK, step * _BLOCK), (0,) * x.ndim, shape))
    return reduce(combine, terms)


def fold_runs(combine: Combine, padded: Array, runs: Sequence[Run], shape: Shape) -> Array:
    """Fold a footprint's runs along the last axis, by a `combine` that does not mind a term coming twice.

    If there are many taps, each run is covered by at most four blocks, which all runs share.
    """
    last, blocks = padded.ndim - 1, {1: padded}
    is_blocked = sum(length for _, length in runs) > _DIRECT

    def terms() -> Iterator[Array]:
        for corner, length in runs:
            size = 1
            while is_blocked and 4 * size <= length:
                if 4 * size not in blocks:
                    blocks[4 * size] = stored(sliding(combine, blocks[size], last, 4, size))
                size *= 4
            for start in range(0, length, size):
                yield tap(blocks[size], moved(corner, last, min(start, length - size)), shape)

    return reduce(combine, terms())
