"""Gathers, scatters and selections."""

from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._models.onnx.table import Number, operator
from shaderray._models.shared.ranks import require_updates
from shaderray._models.values import Value
from shaderray._numpy.manipulation.shapes import along

Reduction = Literal["none", "add", "mul", "max", "min"]
_COMBINERS = {"add": sr.add, "mul": sr.multiply, "max": sr.maximum, "min": sr.minimum}


def _positions(size: int, axis: int, rank: int) -> Array:
    return along(sr.arange(size, dtype=sr.int32), normalize_axis_index(axis, rank), rank)


@operator("Gather")
def gather(x: Array, indices: Value, *, axis: int = 0) -> Array:
    if isinstance(indices, Array) or indices.ndim:
        return sr.take(x, indices, axis)
    return sr.moveaxis(x, axis, 0)[indices.item(), ...]


@operator("GatherElements")
def gather_elements(x: Array, indices: Value, *, axis: int = 0) -> Array:
    corner = [slice(size) for size in indices.shape]
    corner[axis] = slice(None)
    return sr.take_along_axis(x[tuple(corner)], indices, axis)


@operator("GatherND")
def gather_nd(x: Array, indices: Value, *, batch_dims: int = 0) -> Array:
    if not indices.shape[-1]:  # no coordinates choose the whole
        whole = sr.expand_dims(x, tuple(range(batch_dims, indices.ndim - 1)))
        return sr.broadcast_to(whole, indices.shape[:-1] + x.shape[batch_dims:])
    return sr.nn.gather_nd(x, indices, batch_dims=batch_dims)


def _scattered(x: Array, index: tuple[Any, ...], updates: Array, reduction: str = "none") -> Array:
    result: Array = x.copy()
    if reduction == "none":
        result[index] = updates
    else:
        _COMBINERS[reduction].at(result, index, updates)
    return result


@operator("Scatter", "ScatterElements")
def scatter_elements(x: Array, indices: Value, updates: Array, *, axis: int = 0, reduction: Reduction = "none") -> Any:
    index = [_positions(size, other, x.ndim) for other, size in enumerate(indices.shape)]
    index[axis] = indices
    return _scattered(x, tuple(index), updates, reduction)


@operator("ScatterND")
def scatter_nd(x: Array, indices: Value, updates: Array, *, reduction: Reduction = "none") -> Array:
    require_updates(x, indices, updates)
    if not indices.shape[-1]:
        return _scattered(x[None], (sr.zeros(indices.shape[:-1], sr.int32),), updates, reduction)[0, ...]
    return _scattered(x, tuple(indices[..., axis] for axis in range(indices.shape[-1])), updates, reduction)


@operator("TensorScatter")
def tensor_scatter(
    cache: Array,
    update: Array,
    starts: Array | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Array:
    first = 0 if starts is None else along(starts, 0, cache.ndim)
    places = sr.broadcast_to(first + _positions(update.shape[axis], axis, cache.ndim), update.shape)
    result: Array = scatter_elements(
        cache, places if mode == "linear" else places % cache.shape[axis], update, axis=axis
    )
    return result


@operator("Compress")
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    return sr.take(x, sr.nonzero(condition)[0], axis)


@operator("NonZero")
def nonzero(x: Array) -> Array:
    return sr.stack(sr.nonzero(sr.atleast_1d(x)))[: x.ndim]


@operator("OneHot")
def one_hot(indices: Array, depth: Number, values: Array, *, axis: int = -1) -> Array:
    labels = indices.astype(sr.int64, copy=False)
    is_hot = sr.nn.one_hot(sr.where(labels < 0, labels + int(depth), labels), int(depth), axis=axis, dtype=bool)
    return sr.where(is_hot, values[1], values[0])


@operator("ReverseSequence")
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Array:
    if len(lengths) != x.shape[batch_axis]:
        raise ValueError(
            f"needs a length for each place along axis {batch_axis} of shape {x.shape}, not {len(lengths)}"
        )
    times, lengths = _positions(x.shape[time_axis], time_axis, x.ndim), along(lengths, batch_axis, x.ndim)
    return sr.take_along_axis(x, sr.where(times < lengths, lengths - 1 - times, times), time_axis)
