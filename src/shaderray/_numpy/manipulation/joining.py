"""Joining arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.assignment import deliver, write
from shaderray._array.conversion import as_arrays, asarray, cast, common_device, on_device, require_cast
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType, supported
from shaderray._graph.view import Shape, View
from shaderray._numpy.manipulation.shapes import atleast_3d, with_rank
from shaderray._runtime.backend import Device

__all__ = [
    "append", "block", "column_stack", "concat", "concatenate", "dstack", "hstack", "row_stack", "stack", "vstack",
]  # fmt: skip

_FUSED_PIECES = 4  # a fused join reads every piece for every element, so longer ones are written in turn


def place(piece: Array, corner: Sequence[int], background: Array, shape: Shape) -> Array:
    """Return `background`, broadcast to `shape`, with `piece` lying on it at `corner`."""
    if piece.shape == shape or not piece.size:
        return build.stretch(piece if piece.size else background, shape).copy()
    inputs = (background._cell, background._view.broadcast_to(shape)), build.operand(piece)
    return build.make(primitives.PAD, piece.dtype, shape, piece.device, inputs, tuple(corner))


def _pieces(arrays: Any, operation: str) -> list[Array]:
    if not hasattr(arrays, "__getitem__") or isinstance(arrays, dict):
        raise TypeError(f"{operation}: the arrays must come as a sequence, not as {type(arrays).__name__}")
    if not len(arrays):
        raise ValueError(f"{operation}: need at least one array")
    return as_arrays(operation, *arrays)


def _fused(pieces: list[Array], axis: int, shape: Shape, dtype: DType) -> Array:
    result, corner = build.constant(0, dtype, pieces[0].device), [0] * len(shape)
    for piece in pieces:
        result = place(cast(piece, dtype), corner, result, shape)
        corner[axis] += piece.shape[axis]
    return result


def _evenly_spaced(pieces: list[Array]) -> Iterator[tuple[Array, int, int]]:
    """Yield the runs of like pieces that lie a fixed step apart in one memory: the first, their number and the step."""
    first, count, step = pieces[0], 1, 0
    for piece in pieces[1:]:
        gap = piece._view.offset - first._view.offset
        if piece._cell is first._cell and piece._view[:3] == first._view[:3] and (count == 1 or gap == count * step):
            count, step = count + 1, gap // count
        else:
            yield first, count, step
            first, count, step = piece, 1, 0
    yield first, count, step


def _written(pieces: list[Array], axis: int, shape: Shape, dtype: DType) -> Array:
    """Write the pieces in turn. A run of them, such as the rows of one matrix, is one view and takes one write."""
    result, start = build.make(primitives.EMPTY, dtype, shape, pieces[0].device), 0
    strides = result._view.strides
    for piece, count, step in _evenly_spaced(pieces):
        source, spacing = piece._view, piece.shape[axis] * strides[axis]
        target = View(dtype, source.shape, strides, start)
        if count > 1:
            source, target = (
                View(view.dtype, (count, *view.shape), (gap, *view.strides), view.offset)
                for view, gap in ((source, step), (target, spacing))
            )
        write(view_of(result, target), view_of(piece, source))
        start += count * spacing
    return result


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
) -> Array:
    """Join arrays along an existing axis; or, for None, flattened.

    >>> sr.concatenate([sr.arange(2), [7.5]])
    Array([0. , 1. , 7.5])
    """
    pieces = _pieces(arrays, "concatenate")
    if axis is None:
        pieces, axis = [piece.ravel() for piece in pieces], 0
    first = pieces[0]
    if not first.ndim:
        raise ValueError("concatenate: zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, first.ndim, "concatenate")
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for piece in pieces:
        if piece.ndim != first.ndim or (piece.shape[:axis], piece.shape[axis + 1 :]) != (before, after):
            raise ValueError(f"concatenate: shapes {first.shape} and {piece.shape} differ outside axis {axis}")
    if out is not None and dtype is not None:
        raise TypeError("concatenate: takes out or dtype, but not both")
    dtype = getattr(out, "dtype", dtype)
    wanted = np.result_type(*{piece.dtype for piece in pieces}) if dtype is None else supported(dtype, "concatenate")
    for given in dict.fromkeys(piece.dtype for piece in pieces):
        require_cast(given, wanted, casting, "concatenate")

    shape = (*before, sum(piece.shape[axis] for piece in pieces), *after)
    join = _fused if len(pieces) <= _FUSED_PIECES else _written
    return deliver(join(pieces, axis, shape, wanted), out, "concatenate")


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
) -> Array:
    """Join arrays of one shape along a new axis.

    >>> sr.stack([sr.arange(2), sr.arange(2)], axis=1).tolist()
    [[0, 0], [1, 1]]
    """
    pieces = _pieces(arrays, "stack")
    for piece in pieces:
        if piece.shape != pieces[0].shape:
            raise ValueError(f"stack: all arrays must have one shape, not {pieces[0].shape} and {piece.shape}")
    axis = normalize_axis_index(axis, pieces[0].ndim + 1, "stack")
    slabs = [view_of(piece, piece._view.insert_axes(axis, 1)) for piece in pieces]
    return concatenate(slabs, axis, out, dtype=dtype, casting=casting)


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: Any = "same_kind") -> Array:
    """Join arrays along the first axis, taking vectors as rows.

    >>> sr.vstack([[1, 2], [3, 4]]).tolist()
    [[1, 2], [3, 4]]
    """
    return concatenate([with_rank(piece, 2) for piece in _pieces(tup, "vstack")], dtype=dtype, casting=casting)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: Any = "same_kind") -> Array:
    """Join arrays along the second axis, or vectors end to end.

    >>> sr.hstack([[1, 2], 3])
    Array([1, 2, 3])
    """
    pieces = [with_rank(piece, 1) for piece in _pieces(tup, "hstack")]
    return concatenate(pieces, 0 if pieces[0].ndim == 1 else 1, dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along the third axis.

    >>> sr.dstack([[1, 2], [3, 4]]).tolist()
    [[[1, 3], [2, 4]]]
    """
    return concatenate([atleast_3d(piece) for piece in _pieces(tup, "dstack")], 2)


def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """Join arrays along the second axis, taking vectors as columns.

    >>> sr.column_stack([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]
    """
    return concatenate([x if x.ndim > 1 else with_rank(x, 2).T for x in _pieces(tup, "column_stack")], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """Return `arr` followed by `values`; by default, both flattened.

    >>> sr.append([1, 2], 3)
    Array([1, 2, 3])
    """
    return concatenate(as_arrays("append", arr, values), axis)


def _assembled(blocks: Any, device: Device) -> tuple[Array, int]:
    """Return nested lists of blocks as one array, and how deep the lists go."""
    if isinstance(blocks, tuple):
        raise TypeError(f"block: only lists can arrange blocks, not a tuple, as of these {len(blocks)}")
    if not isinstance(blocks, list):
        return on_device(blocks, device, "block"), 0
    if not blocks:
        raise ValueError("block: a list of blocks cannot be empty")
    pieces, depths = zip(*(_assembled(inner, device) for inner in blocks))
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists must be nested to one depth, not to {sorted(set(depths))}")
    depth = depths[0] + 1
    rank = max(depth, *(piece.ndim for piece in pieces))
    return concatenate([with_rank(piece, rank) for piece in pieces], -depth), depth


def block(arrays: Any) -> Array:
    """Assemble an array from nested lists of blocks. The innermost lists join along the last axis.

    >>> sr.block([[sr.eye(1), 2], [3, 4]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    result, depth = _assembled(arrays, common_device([arrays], "block"))
    return result if depth else asarray(result, copy=True)


row_stack = vstack
