"""Moves blocks of space into the channels or the batch, and back. Each is one lazy copy."""

from math import prod
from typing import Any

from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.view import Shape, inverse_permutation
from shaderray._nn.operands import per_axis, space_of
from shaderray._numpy.manipulation.shapes import reshaped, transpose


def _operands(operation: str, x: ArrayLike, block: Any) -> tuple[Array, Shape]:
    (x,) = as_arrays(operation, x)
    return x, per_axis(operation, "block", block, x.shape, len(space_of(operation, x)))


def _layout(shape: Shape, block: Shape, axis: int) -> tuple[Shape, list[int], Shape]:
    """Return `shape` with each spatial axis split, the order that puts the blocks before `axis`, and that merged."""
    batch, *space, channels = shape
    counts, last = [size // side for size, side in zip(space, block)], 2 * len(block) + 1
    split = (batch, *(size for pair in zip(counts, block) for size in pair), channels)
    outer, inner = range(1, last, 2), range(2, last, 2)
    if axis == 0:
        return split, [*inner, 0, *outer, last], (batch * prod(block), *counts, channels)
    return split, [0, *outer, *inner, last], (batch, *counts, channels * prod(block))


def _from_space(operation: str, x: ArrayLike, block: Any, axis: int) -> Array:
    x, block = _operands(operation, x, block)
    if any(size % side for size, side in zip(x.shape[1:], block)):
        raise ValueError(f"{operation}: blocks of shape {block} do not tile an array of shape {x.shape}; pad it first")
    split, order, merged = _layout(x.shape, block, axis)
    return reshaped(transpose(reshaped(x, split), order).copy(), merged)


def _to_space(operation: str, x: ArrayLike, block: Any, axis: int) -> Array:
    x, block = _operands(operation, x, block)
    if x.shape[axis] % prod(block):
        what = "batch" if axis == 0 else "channels"
        raise ValueError(
            f"{operation}: blocks of shape {block} do not divide the {what} of an array of shape {x.shape}"
        )
    sizes = [len(x), *(count * side for count, side in zip(x.shape[1:], block)), x.shape[-1]]
    sizes[axis] //= prod(block)
    split, order, _ = _layout(tuple(sizes), block, axis)
    moved = reshaped(x, tuple(split[place] for place in order))
    return reshaped(transpose(moved, inverse_permutation(order)).copy(), tuple(sizes))


def space_to_depth(x: ArrayLike, block: Any) -> Array:
    """Move each block of the spatial axes into the channels, in the order (*block, channels).

    >>> sr.nn.space_to_depth(sr.arange(4).reshape(1, 4, 1), 2).tolist()
    [[[0, 1], [2, 3]]]
    """
    return _from_space("space_to_depth", x, block, -1)


def depth_to_space(x: ArrayLike, block: Any) -> Array:
    """Undo `space_to_depth`.

    >>> sr.nn.depth_to_space(sr.arange(4).reshape(1, 1, 1, 4), 2)[0, :, :, 0].tolist()
    [[0, 1], [2, 3]]
    """
    return _to_space("depth_to_space", x, block, -1)


def space_to_batch(x: ArrayLike, block: Any) -> Array:
    """Move each block of the spatial axes into the batch, in the order (*block, batch).

    >>> sr.nn.space_to_batch(sr.arange(4).reshape(1, 4, 1), 2).tolist()
    [[[0], [2]], [[1], [3]]]
    """
    return _from_space("space_to_batch", x, block, 0)


def batch_to_space(x: ArrayLike, block: Any) -> Array:
    """Undo `space_to_batch`.

    >>> sr.nn.batch_to_space(sr.arange(4).reshape(2, 2, 1), 2).ravel()
    Array([0, 2, 1, 3])
    """
    return _to_space("batch_to_space", x, block, 0)
