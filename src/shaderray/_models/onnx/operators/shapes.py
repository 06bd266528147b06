"""Constants, shapes, and the operators that only move elements."""

from itertools import accumulate
from math import ceil, prod
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._graph.dtypes import DType
from shaderray._models.onnx.table import Number, Numbers, operator
from shaderray._models.shared.ranks import tiled
from shaderray._models.values import Value, known_item


@operator("Constant")
def constant(
    *,
    value: Value = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Value:
    forms = ((value_float, np.float32), (value_floats, np.float32), (value_int, np.int64), (value_ints, np.int64))
    given = [np.array(numbers, dtype) for numbers, dtype in forms if numbers is not None]
    if len(given) + (value is not None) != 1:
        raise ValueError("it must have exactly one value")
    return given[0] if given else value


@operator("ConstantOfShape")
def constant_of_shape(shape: Numbers, *, value: Value = None) -> Array:
    return sr.broadcast_to(np.float32(0) if value is None else value.reshape(()), shape)


@operator("Range")
def range_of(start: Value, limit: Number, delta: Value, *, stash_type: Literal[1] = 1) -> Array:
    first, step = known_item(start), known_item(delta)
    count = -((first - limit) // step) if start.dtype.kind == "i" else ceil((limit - first) / step)
    steps = sr.arange(max(count, 0), dtype=np.float32 if start.dtype == np.float16 else start.dtype)
    return sr.asarray(steps * step + first, start.dtype)


@operator("EyeLike")
def eye_like(x: Value, *, dtype: DType | None = None, k: int = 0) -> Array:
    rows, columns = x.shape
    return sr.eye(rows, columns, k, x.dtype if dtype is None else dtype)


@operator("Identity")
def identity(x: Value) -> Value:
    return x


@operator("Shape")
def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return np.array(x.shape[start:end], np.int64)


@operator("Size")
def size_of(x: Value) -> Value:
    return np.int64(x.size)


@operator("Reshape")
def reshape(x: Array, shape: Numbers, *, allowzero: int = 0) -> Array:
    return x.reshape(tuple(size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)))


@operator("Flatten")
def flatten(x: Array, *, axis: int = 1) -> Array:
    if abs(axis) > x.ndim:
        raise ValueError(f"an array of shape {x.shape} has no axis {axis}")
    return x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:]))


@operator("Squeeze")
def squeeze(x: Array, axes: Numbers = None) -> Array:
    return sr.squeeze(x, None if axes is None else tuple(axes))


@operator("Unsqueeze")
def unsqueeze(x: Array, axes: Numbers) -> Array:
    return sr.expand_dims(x, tuple(axes))


@operator("Transpose")
def transpose(x: Array, *, perm: list[int] | None = None) -> Array:
    return sr.transpose(x, perm)


@operator("Expand")
def expand(x: Array, shape: Numbers) -> Array:
    return sr.broadcast_to(x, sr.broadcast_shapes(x.shape, tuple(shape)))


@operator("Tile")
def tile(x: Array, repeats: Numbers) -> Array:
    return tiled(x, repeats)


@operator("Concat")
def concat(*arrays: Array, axis: int) -> Array:
    return sr.concatenate(arrays, axis)


@operator("Split")
def split(x: Array, split: Numbers = None, *, axis: int = 0, num_outputs: int = 0, outputs: int) -> tuple[Array, ...]:
    size = x.shape[axis]
    if split is not None and (sum(split) != size or min(split) < 0):
        raise ValueError(f"the sizes {split} do not divide axis {axis} of shape {x.shape}")
    if num_outputs not in (0, outputs):
        raise ValueError(f"num_outputs is {num_outputs}, but it has {outputs} outputs")
    return tuple(sr.split(x, list(accumulate(split or [-(-size // outputs)] * outputs))[:-1], axis))


@operator("Slice")
def slice_of(x: Array, starts: Numbers, ends: Numbers, axes: Numbers = None, steps: Numbers = None) -> Array:
    index = [slice(None)] * x.ndim
    axes, steps = axes or range(len(starts)), steps or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Going backwards from before the first element, Python takes nothing and ONNX takes that element.
        size = x.shape[normalize_axis_index(axis, x.ndim)]
        index[axis] = slice(max(start, -size), end, max(-size - 1, min(step, size + 1)))
    return x[tuple(index)]


def padded(x: Array, pairs: list[tuple[int, int]], mode: str = "constant", **options: Any) -> Array:
    """As `pad`, but a negative width removes elements."""
    kept = [slice(max(-low, 0), max(size + min(high, 0), 0)) for (low, high), size in zip(pairs, x.shape)]
    # A removal that passes all the elements goes on into the padding of the other side.
    widths = [
        (max(low + min(size + high, 0), 0), max(high + min(size + low, 0), 0))
        for (low, high), size in zip(pairs, x.shape)
    ]
    x = x[(*kept, ...)]
    return sr.pad(x, widths, mode, **options) if any(map(any, widths)) else x


@operator("Pad")
def pad(
    x: Array,
    pads: Numbers,
    value: Value = None,
    axes: Numbers = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Array:
    pairs, axes = [(0, 0)] * x.ndim, range(x.ndim) if axes is None else axes
    for axis, low, high in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        pairs[axis] = low, high
    if mode != "constant" or value is None or not np.size(value):
        return padded(x, pairs, mode)
    return padded(x, pairs, constant_values=sr.asarray(value, x.dtype).reshape(()))


@operator("Trilu")
def triangle(x: Array, k: Number = None, *, upper: int = 1) -> Array:
    return (sr.triu if upper else sr.tril)(x, k or 0)


@operator("DepthToSpace")
def depth_to_space(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    batch, depth, height, width = x.shape
    if mode == "CRD":
        x = x.reshape(batch, depth // blocksize**2, blocksize**2, height, width).swapaxes(1, 2).reshape(x.shape)
    return sr.moveaxis(sr.nn.depth_to_space(sr.moveaxis(x, 1, -1), blocksize), -1, 1)


@operator("SpaceToDepth")
def space_to_depth(x: Array, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Array:
    y = sr.moveaxis(sr.nn.space_to_depth(sr.moveaxis(x, 1, -1), blocksize), -1, 1)
    if mode == "CRD":
        return y.reshape(len(y), blocksize**2, x.shape[1], *y.shape[2:]).swapaxes(1, 2).reshape(y.shape)
    return y
