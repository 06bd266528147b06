"""Layers that shift and scale."""

from typing import Any

import numpy as np

import shaderray as sr
from shaderray._models.tfjs.layers.options import Weight, each_axis
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value


def _along(x: Value, axis: Any, *weights: Value) -> list[Value]:
    """Return `weights`, which have a value for each place on some axes of `x`, such that they broadcast against it."""
    axes = np.lib.array_utils.normalize_axis_tuple(each_axis(axis, 1), x.ndim)
    shape = [size if k in axes else 1 for k, size in enumerate(x.shape)]
    return [None if weight is None else weight.reshape(shape) for weight in weights]


def batch_norm(
    x: Value,
    *,
    moving_mean: Weight,
    moving_variance: Weight,
    gamma: Weight = None,
    beta: Weight = None,
    axis: Any = -1,
    epsilon: float = 1e-3,
) -> Value:
    scale, offset, mean, variance = _along(x, axis, gamma, beta, moving_mean, moving_variance)
    return sr.nn.batch_norm(x, scale, offset, mean=mean, variance=variance, epsilon=epsilon)


def layer_norm(x: Value, *, gamma: Weight = None, beta: Weight = None, axis: Any = -1, epsilon: float = 1e-3) -> Value:
    return sr.nn.layer_norm(x, *_along(x, axis, gamma, beta), axis=tuple(each_axis(axis, 1)), epsilon=epsilon)


def group_norm(
    x: Value, *, gamma: Weight = None, beta: Weight = None, groups: int = 32, axis: int = -1, epsilon: float = 1e-3
) -> Value:
    moved = sr.moveaxis(x, axis, -1)
    count = moved.shape[-1] if groups == -1 else groups
    grouped = moved.reshape(len(x), -1, count, moved.shape[-1] // count)
    scale, offset = (None if weight is None else weight.reshape(count, -1) for weight in (gamma, beta))
    normal = sr.nn.layer_norm(grouped, scale, offset, axis=(1, 3), epsilon=epsilon)
    return sr.moveaxis(normal.reshape(moved.shape), -1, axis)


def normalization(
    x: Value, *, mean: Weight, variance: Weight, count: Weight = None, axis: Any = (), invert: bool = False
) -> Value:
    """Standardise by the moments of the data that the layer was adapted to. Their `count` is of no more use."""
    mean, variance = _along(x, axis or [], mean, variance)
    spread = sr.maximum(sr.sqrt(variance), 1e-7)
    return mean + x.astype(sr.float32) * spread if invert else (x.astype(sr.float32) - mean) / spread


def rescaling(x: Value, *, scale: Any, offset: Any = 0) -> Value:
    return x.astype(sr.float32, copy=False) * np.float32(scale) + np.float32(offset)


LAYERS: dict[str, Operator] = {
    **dict.fromkeys(("BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"), batch_norm),
    "GroupNormalization": group_norm,
    "LayerNormalization": layer_norm,
    "Normalization": normalization,
    "Rescaling": rescaling,
}
