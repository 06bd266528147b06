"""Slices, gathers and scatters, and sparse arrays."""

from typing import Any

import numpy as np

import shaderray as sr
from shaderray._models.shared.ranks import require_updates
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value, known_item, known_list


def strided_slice(
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """Index by the expression that the masks encode. Bit `k` of each is about item `k` of the expression."""
    items: list[Any] = []
    for k, (start, stop, step) in enumerate(zip(*map(known_list, (begin, end, strides)), strict=True)):
        if ellipsis_mask >> k & 1:
            items.append(...)
        elif new_axis_mask >> k & 1:
            items.append(None)
        elif shrink_axis_mask >> k & 1:
            items.append(start)
        else:
            items.append(slice(None if begin_mask >> k & 1 else start, None if end_mask >> k & 1 else stop, step))
    return x[tuple(items)]


def slice_of(x: Value, begin: Value, size: Value) -> Value:
    starts, counts = known_list(begin), known_list(size)
    stops = [own if count == -1 else start + count for start, count, own in zip(starts, counts, x.shape, strict=True)]
    if not all(0 <= start <= stop <= own for start, stop, own in zip(starts, stops, x.shape)):
        raise ValueError(f"a slice of size {counts} at {starts} does not lie in an array of shape {x.shape}")
    return x[tuple(map(slice, starts, stops))]


def gather(x: Value, indices: Value, axis: Value = None, *, batch_dims: int = 0) -> Value:
    return sr.gather(x, indices, known_item(axis, 0), batch_dims + indices.ndim * (batch_dims < 0))


def _scatter(combine: str | None) -> Operator:
    def scatter(x: Value, indices: Value, updates: Value) -> Value:
        require_updates(x, indices, updates)
        return sr.nn.scatter_nd(x, indices, updates, combine=combine)

    return scatter


def scatter_nd(indices: Value, updates: Value, shape: Value) -> Value:
    return _scatter("add")(sr.zeros(known_list(shape), updates.dtype), indices, updates)


def sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    return sr.nn.scatter_nd(sr.broadcast_to(default, known_list(shape)), indices.reshape(-1, shape.size), values)


def sparse_reshape(indices: Value, old: Value, new: Value) -> tuple[Value, Value]:
    shape = np.broadcast_to(False, known_list(old)).reshape(known_list(new)).shape
    moved = sr.unravel_index(sr.ravel_multi_index(tuple(indices.T), known_list(old)), shape)
    return sr.stack(moved, axis=1).astype(sr.int32), np.array(shape, np.int32)


def sparse_fill_empty_rows(indices: Value, values: Value, shape: Value, default: Value) -> tuple[Value, ...]:
    places, filled, empty, moved = sr.nn.sparse_fill_empty_rows(
        indices, values, known_list(shape)[0], fill_value=default
    )
    return places.astype(sr.int32), filled, empty, moved.astype(sr.int32)


def band_part(x: Value, below: Value, above: Value) -> Value:
    """Keep the diagonal, and so many below and above it; all of them for a negative number."""
    offsets = sr.arange(x.shape[-1], dtype=sr.int32) - sr.arange(x.shape[-2], dtype=sr.int32)[:, None]
    is_kept = ((below < 0) | (-offsets <= below)) & ((above < 0) | (offsets <= above))
    return sr.where(is_kept, x, x.dtype.type(0))


OPERATORS: dict[str, Operator] = {
    "Gather": gather,
    "GatherNd": lambda x, indices: sr.nn.gather_nd(x, indices),
    "GatherV2": gather,
    "MatrixBandPart": band_part,
    "ScatterNd": scatter_nd,
    "Slice": slice_of,
    "SparseFillEmptyRows": sparse_fill_empty_rows,
    "SparseReshape": sparse_reshape,
    "SparseToDense": sparse_to_dense,
    "StridedSlice": strided_slice,
    "TensorScatterAdd": _scatter("add"),
    "TensorScatterMax": _scatter("maximum"),
    "TensorScatterMin": _scatter("minimum"),
    "TensorScatterUpdate": _scatter(None),
    "Where": lambda x: sr.argwhere(x).astype(sr.int32),
}
