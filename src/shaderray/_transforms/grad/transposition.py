"""The transpose of a strided view: from the cotangent of its elements to that of the memory beneath.

The cotangent of a node is an array of any shape whose elements, in C order, match the node's memory.
"""

from itertools import pairwise, product
from math import prod
from typing import NamedTuple

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array, new_array, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.view import Shape, View, collapse, contiguous, inverse_permutation, is_part
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.manipulation.shapes import reshaped, section
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.reductions.reduce import fold, restore_axes

_FUSED_SHIFTS = 16  # up to so many overlapping copies are added in one expression; more, by a reduction
_LONG_HOP = 4  # windows that start this far apart are cut into hops, of which few overlap


class Spread(NamedTuple):
    """Values that belong at the places of a view, whose axes are longer than 1 and have falling, positive strides."""

    values: Array
    view: View


def zero(like: Array) -> Array:
    return build.constant(0, like.dtype, like.device)


def permuted(x: Array, axes: Shape | list[int]) -> Array:
    return view_of(x, x._view.transpose(axes))


def summed(x: Array, axes: Shape) -> Array:
    """Return the sum over `axes`, which stay with size 1."""
    return restore_axes(build.cast(fold("add", widened(x), axes), x.dtype), axes) if axes else x


def is_rearrangement(view: View, size: int) -> bool:
    """Tell whether `view` is a reshape and a permutation of all of some memory."""
    return view.size == size and view.transpose(view.memory_order()).is_contiguous()


def viewed(memory: Array, view: View) -> Array:
    """Return `view` of the elements of `memory` in C order. The dtype of the view is passed over."""
    if view == contiguous(view.dtype, memory.shape):
        return memory
    if is_rearrangement(view, memory.size):
        order = view.memory_order()
        return permuted(reshaped(memory, view.transpose(order).shape), inverse_permutation(order))
    return new_array(memory.copy()._cell, view._replace(dtype=memory.dtype))


def overwritten(memory: Array, region: View, values: Array) -> Array:
    """Return `memory` with `values` in the place of `region`. That is done in place, if nothing else reads it."""
    shape, (steps, value_steps) = collapse(region.shape, [region.strides, values._view.strides])
    old = memory.copy()._cell, View(memory.dtype, shape, steps, region.offset)
    new = values._cell, View(memory.dtype, shape, value_steps, values._view.offset)
    return build.make(primitives.UPDATE, memory.dtype, (memory.size,), memory.device, [old, new])


def normalized(values: Array, view: View) -> Spread:
    """Sum over the axes that `view` broadcasts, and put the others in the order of memory."""
    values = summed(
        values, tuple(axis for axis, size in enumerate(values.shape) if size > 1 and not view.strides[axis])
    )
    backward = [axis for axis, stride in enumerate(view.strides) if stride < 0]
    axes = [axis for axis in view.memory_order() if values.shape[axis] > 1]
    return Spread(view_of(values, values._view.flip(backward).transpose(axes)), view.flip(backward).transpose(axes))


def is_nested(view: View, axes: list[int] | None = None) -> bool:
    """Tell whether each of `axes`, in order, steps over all that the later ones span. Then no place is hit twice."""
    span = 1
    for axis in reversed(range(len(view.shape)) if axes is None else axes):
        if view.strides[axis] < span:
            return False
        span += (view.shape[axis] - 1) * view.strides[axis]
    return True


def laid_out(spread: Spread, dtype: DType, size: int) -> Array:
    """Return the cotangent of `size` elements of `dtype`, which the view may read as complex or as real numbers."""
    values, view = spread
    if view.dtype == dtype:
        return _added_up(values, view, size)
    if is_part(view, dtype):
        part = _added_up(values, View(dtype, view.shape, tuple(s // 2 for s in view.strides), view.offset // 2), size)
        return from_parts(zero(part), -part) if view.offset % 2 else from_parts(part, zero(part))
    if dtype.kind == "c":
        pairs = reshaped(_added_up(values, view, 2 * size), (size, 2))
        return from_parts(pairs[:, 0], -pairs[:, 1])
    whole = _added_up(values, view, -(-size // 2))
    whole = reshaped(whole, (whole.size,))
    return _resized(whole.conj().view(real_dtype(view.dtype)), 0, size)


def _resized(x: Array, axis: int, size: int) -> Array:
    """Cut an axis, or pad it with zeros."""
    if size <= x.shape[axis]:
        return section(x, axis, 0, size)
    return place(x, (0,) * x.ndim, zero(x), (*x.shape[:axis], size, *x.shape[axis + 1 :]))


def _fitted(memory: Array, size: int) -> Array:
    return memory if memory.size == size else _resized(reshaped(memory, (memory.size,)), 0, size)


def _added_up(values: Array, view: View, size: int) -> Array:
    if view.size == size and view.is_contiguous():
        return values
    return _embedded(values, view, size) if is_nested(view) else _overlapped(*_in_hops(values, view), size)


def _embedded(values: Array, view: View, size: int) -> Array:
    """Return memory that is zero but for a nested view."""
    strides = (*view.strides, 1)
    if not any(outer % inner for outer, inner in pairwise(strides)):
        # Seen in the shape that the strides suggest, a slice with any steps is one box.
        shape = (-(-size // strides[0]), *(outer // inner for outer, inner in pairwise(strides)))
        corner = [view.offset // strides[0], *(view.offset % outer // inner for outer, inner in pairwise(strides))]
        if all(start + length <= whole for start, length, whole in zip(corner, (*view.shape, 1), shape)):
            return _fitted(place(values[..., None], corner, zero(values), shape), size)
    run = values[..., None]
    for stride in reversed(view.strides):
        # What this cuts off is padding from the step before.
        run = _resized(run, run.ndim - 1, stride)
        run = reshaped(run, (*run.shape[:-2], prod(run.shape[-2:])))
    return place(run[: size - view.offset], (view.offset,), zero(values), (size,))


def _in_hops(values: Array, view: View) -> Spread:
    """Split each axis of a window that reaches several long hops into the hop and the place within it."""
    for outer, inner in product(range(len(view.shape)), repeat=2):
        hop, rest = divmod(view.strides[outer], view.strides[inner])
        if not rest and _LONG_HOP <= hop < view.shape[inner] and view.shape[inner] * hop > _FUSED_SHIFTS:
            count = -(-view.shape[inner] // hop)
            shape = (*view.shape[:inner], count, hop, *view.shape[inner + 1 :])
            strides = (*view.strides[:inner], view.strides[outer], *view.strides[inner:])
            values = reshaped(_resized(values, inner, count * hop), shape)
            return normalized(values, View(view.dtype, shape, strides, view.offset))
    return Spread(values, view)


def _overlapped(values: Array, view: View, size: int) -> Array:
    """Add up shifted copies of the largest part of the view that is nested."""
    nested: list[int] = []
    for axis in sorted(range(values.ndim), key=lambda axis: -view.shape[axis]):
        if is_nested(view, tried := sorted([*nested, axis])):
            nested = tried
    shifts = [axis for axis in range(values.ndim) if axis not in nested]
    values, part, moves = permuted(values, shifts + nested), view.transpose(nested), view.transpose(shifts)
    room = max(size, view.extent()[1])
    if moves.size <= _FUSED_SHIFTS:
        total = None
        for at in product(*map(range, moves.shape)):
            offset = view.offset + sum(count * stride for count, stride in zip(at, moves.strides))
            term = reshaped(_embedded(values[at], part._replace(offset=offset), room), (room,))
            total = widened(term) if total is None else total + term
        assert total is not None
        return _fitted(build.cast(total, values.dtype), size)
    # Each place gathers from each copy, so nothing is sorted or stored.
    rest = build.iota(size, values.device) - view.offset
    for axis, (length, stride) in enumerate(zip(moves.shape, moves.strides)):
        rest = rest - (build.iota(length, values.device) * stride)[(..., *(None,) * (len(shifts) - axis))]
    is_inside, indices = rest >= 0, []
    for length, stride in zip(part.shape, part.strides):
        indices.append(rest if stride == 1 else rest // stride)
        is_inside, rest = is_inside & (indices[-1] < length), rest % stride
    source = permuted(values, [*range(len(shifts), values.ndim), *range(len(shifts))])[..., None]
    terms = where(is_inside & (rest == 0), gather_elements(source, indices, "grad"), 0)
    return summed(terms, tuple(range(len(shifts))))
