"""What onnxruntime's optimiser makes of several standard operators: norms, activations and products."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.operators import elementwise, norms, products, windows
from shaderray._models.onnx.table import operator
from shaderray._models.shared import arithmetic

_ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "": lambda x: x,
    "Clip": sr.clip,
    "Elu": sr.nn.elu,
    "HardSigmoid": arithmetic.hard_sigmoid,
    "HardSwish": arithmetic.hard_swish,
    "LeakyRelu": elementwise.leaky_relu,
    "Relu": sr.nn.relu,
    "Sigmoid": sr.nn.sigmoid,
    "Softplus": sr.nn.softplus,
    "Softsign": arithmetic.softsign,
    "Tanh": sr.tanh,
    "ThresholdedRelu": elementwise.thresholded_relu,
}
Activation = Literal[
    "", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh",
    "ThresholdedRelu",
]  # fmt: skip


def biased(x: Array, bias: Array | None) -> Array:
    return x if bias is None else x + bias


@operator("com.microsoft.Gelu", "com.microsoft.BiasGelu")
def gelu(x: Array, bias: Array | None = None) -> Array:
    return sr.nn.gelu(biased(x, bias))


@operator("com.microsoft.FastGelu")
def fast_gelu(x: Array, bias: Array | None = None) -> Array:
    return sr.nn.gelu(biased(x, bias), approximate=True)


@operator("com.microsoft.QuickGelu")
def quick_gelu(x: Array, *, alpha: float = 1.702) -> Array:
    return (x * sr.nn.sigmoid(alpha * widened(x))).astype(x.dtype, copy=False)


@operator("com.microsoft.BiasSplitGelu")
def split_gelu(x: Array, bias: Array) -> Array:
    left, right = sr.split(x + bias, 2, -1)
    return left * sr.nn.gelu(right)


def _inverse_root(squares: Array, axes: Any, epsilon: float) -> Array:
    return 1 / sr.sqrt(squares.mean(axes, keepdims=True) + epsilon)


@operator("SimplifiedLayerNormalization", vendor=True)
def simplified_layer_norm(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: Literal[1] = 1, outputs: int
) -> Any:
    y = norms.rms_norm(x, scale, axis=axis, epsilon=epsilon)
    return y if outputs == 1 else (y, _inverse_root(widened(x) ** 2, tuple(range(axis % x.ndim, x.ndim)), epsilon))


@operator("com.microsoft.SkipLayerNormalization")
def skip_layer_norm(
    x: Array,
    skip: Array,
    scale: Array,
    offset: Array | None = None,
    bias: Array | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Array, ...]:
    total = biased(widened(x) + sr.broadcast_to(skip, x.shape), bias)
    y, mean = sr.nn.layer_norm(total, scale, offset, epsilon=epsilon), total.mean(-1, keepdims=True)
    inverse = _inverse_root((total - mean) ** 2, -1, epsilon)
    return y.astype(x.dtype, copy=False), mean, inverse, total.astype(x.dtype, copy=False)


@operator("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_rms_norm(
    x: Array, skip: Array, scale: Array, bias: Array | None = None, *, epsilon: float = 1e-12
) -> tuple[Array, ...]:
    total = biased(widened(x) + sr.broadcast_to(skip, x.shape), bias)
    y, inverse = sr.nn.rms_norm(total, scale, epsilon=epsilon), _inverse_root(total**2, -1, epsilon)
    return y.astype(x.dtype, copy=False), sr.zeros_like(inverse), inverse, total.astype(x.dtype, copy=False)


@operator("com.microsoft.EmbedLayerNormalization")
def embed_layer_norm(
    ids: Array,
    segment_ids: Array | None,
    words: Array,
    positions: Array,
    segments: Array | None,
    scale: Array,
    offset: Array,
    mask: Array | None = None,
    position_ids: Array | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,  # says only whether the second output is used
) -> tuple[Array, ...]:
    if position_ids is None and ids.shape[1] > len(positions):
        raise ValueError(f"it has {len(positions)} positions, too few for ids of shape {ids.shape}")
    placed = positions[: ids.shape[1]] if position_ids is None else sr.take(positions, position_ids, 0)
    total = widened(sr.take(words, ids, 0)) + placed
    if segments is not None and segment_ids is not None:
        total = total + sr.take(segments, segment_ids, 0)
    lengths = np.zeros(len(ids), np.int32) if mask is None else sr.sum(mask == 1, -1, np.int32)
    y = sr.nn.layer_norm(total, scale, offset, epsilon=epsilon)
    return y.astype(words.dtype, copy=False), sr.asarray(lengths), total.astype(words.dtype, copy=False)


def _factor(x: Array, is_transposed: int, has_rows_first: int) -> Array:
    x = sr.moveaxis(x, 0, -2) if has_rows_first else x
    return x.mT if is_transposed and x.ndim > 1 else x


@operator("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(
    a: Array,
    b: Array,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Array:
    product = widened(_factor(a, transA, transBatchA)) @ widened(_factor(b, transB, transBatchB))
    return sr.asarray(product if alpha == 1 else product * alpha, a.dtype)


@operator("com.microsoft.FusedGemm")
def fused_gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    activation: Activation = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    **options: Any,
) -> Array:
    parameters = [number for number in (activation_alpha, activation_beta) if number is not None]
    return _ACTIVATIONS[activation](products.gemm(a, b, c, **options), *parameters)


@operator("com.microsoft.FusedConv")
def fused_conv(
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    residual: Array | None = None,
    *,
    activation: Activation = "",
    activation_params: Sequence[float] = (),
    auto_pad: windows.AutoPad = "NOTSET",
    **options: Any,
) -> Array:
    y = windows.conv(x, kernel, bias, auto_pad=auto_pad, **options)
    return _ACTIVATIONS[activation](biased(y, residual), *activation_params)
