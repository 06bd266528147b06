"""Asking for shapes, which stays on the host, and changing them."""

from itertools import accumulate

import numpy as np

import shaderray as sr
from shaderray._models.shared.ranks import tiled
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.tfjs.spatial import cropped, with_channels_last
from shaderray._models.values import Value, known, known_item, known_list


def shape_of(x: Value) -> Value:
    return np.array(x.shape, np.int32)


def ensure_shape(x: Value, *, shape: tuple[int | None, ...] | None = None) -> Value:
    sizes = x.shape if shape is None else shape
    if len(sizes) != x.ndim or any(size not in (None, own) for size, own in zip(sizes, x.shape)):
        raise ValueError(f"needs an array of shape {shape}, not {x.shape}")
    return x


def concatenate(*inputs: Value) -> Value:
    return sr.concatenate(inputs[:-1], known_item(inputs[-1]))


def split_v(x: Value, sizes: Value, axis: Value) -> tuple[Value, ...]:
    given, length = known_list(sizes), x.shape[known_item(axis)]
    lengths = [length - sum(given) - 1 if size == -1 else size for size in given]
    if sum(lengths) != length or min(lengths) < 0 or given.count(-1) > 1:
        raise ValueError(f"cannot split an axis of {length} into {given}")
    return tuple(sr.split(x, list(accumulate(lengths))[:-1], known_item(axis)))


def split(axis: Value, x: Value, *, num_split: int) -> tuple[Value, ...]:
    return tuple(sr.split(x, num_split, known_item(axis)))


def pad(x: Value, widths: Value, fill: Value = 0) -> Value:
    return sr.pad(x, known(widths), constant_values=fill) if x.ndim else x


def mirror_pad(x: Value, widths: Value, *, mode: str) -> Value:
    return sr.pad(x, known(widths), {"REFLECT": "reflect", "SYMMETRIC": "symmetric"}[mode.upper()])


def _block(x: Value, block: Value) -> list[int]:
    """Return a size for each axis of `x` but the batch. So with one more axis for channels, all of them are spatial."""
    return [*known_list(block), *[1] * (x.ndim - 1 - block.size)]


def space_to_batch(x: Value, block: Value, widths: Value) -> Value:
    padded = sr.pad(x, [(0, 0), *known(widths), *[(0, 0)] * (x.ndim - 1 - block.size)])
    return sr.nn.space_to_batch(padded[..., None], _block(x, block))[..., 0]


def batch_to_space(x: Value, block: Value, crops: Value) -> Value:
    return cropped(sr.nn.batch_to_space(x[..., None], _block(x, block))[..., 0], known(crops))


def _in_blocks(function: Operator) -> Operator:
    def in_blocks(x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
        return with_channels_last(data_format, x, lambda x: function(x, block_size))

    return in_blocks


OPERATORS: dict[str, Operator] = {
    "BatchToSpaceND": batch_to_space,
    "BroadcastArgs": lambda a, b: np.array(np.broadcast_shapes(known_list(a), known_list(b)), np.int32),
    "BroadcastTo": lambda x, shape: sr.broadcast_to(x, known_list(shape)),
    "Concat": lambda axis, *inputs: concatenate(*inputs, axis),
    "ConcatV2": concatenate,
    "DepthToSpace": _in_blocks(sr.nn.depth_to_space),
    "EnsureShape": ensure_shape,
    "ExpandDims": lambda x, axis: sr.expand_dims(x, known_item(axis)),
    "MirrorPad": mirror_pad,
    "Pack": lambda *inputs, axis=0: sr.stack(inputs, axis),
    "Pad": pad,
    "PadV2": pad,
    "Rank": lambda x: np.int32(x.ndim),
    "Reshape": lambda x, shape: sr.reshape(x, known_list(shape)),
    "Reverse": lambda x, flags: sr.flip(x, tuple(np.flatnonzero(known_list(flags)).tolist())),
    "ReverseV2": lambda x, axes: sr.flip(x, tuple(known_list(axes))),
    "Shape": shape_of,
    "ShapeN": lambda *inputs: tuple(map(shape_of, inputs)),
    "Size": lambda x: np.int32(x.size),
    "SpaceToBatchND": space_to_batch,
    "SpaceToDepth": _in_blocks(sr.nn.space_to_depth),
    "Split": split,
    "SplitV": split_v,
    "Squeeze": lambda x, *, squeeze_dims=(): sr.squeeze(x, tuple(squeeze_dims) or None),
    "Tile": lambda x, counts: tiled(x, known_list(counts)),
    "Transpose": lambda x, order: sr.transpose(x, known_list(order)),
    "Unpack": lambda x, *, axis=0: tuple(sr.unstack(x, axis=axis)),
}
