"""What onnxruntime's quantisers write. Weights stay as they are stored, and are unpacked as a product loads them."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.operators import recurrent
from shaderray._models.onnx.operators.attention import HIDDEN_SCORE, Scoring, self_attention
from shaderray._models.onnx.operators.fused import biased, embed_layer_norm
from shaderray._models.onnx.operators.quantization import dequantize, matmul_integer, of_matrices
from shaderray._models.onnx.operators.shapes import padded
from shaderray._models.onnx.table import operator
from shaderray._models.shared.packing import fields, unpacked
from shaderray._numpy import algorithms

Bits = Literal[2, 4, 8]


@operator("com.microsoft.MatMulNBits")
def matmul_in_blocks(
    a: Array,
    packed: Array,
    scales: Array,
    zeros: Array | None = None,
    g_idx: None = None,
    bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Bits = 4,
    accuracy_level: int = 0,  # allows `a` to be rounded, which we never do
    weight_prepacked: Literal[0] = 0,
) -> Array:
    blocks, words = -(-K // block_size), block_size * bits // 32
    if a.shape[-1] != K or packed.dtype != sr.uint8 or packed.size != 4 * N * blocks * words or block_size % 16:
        raise ValueError(
            f"K={K}, N={N} and blocks of {block_size} numbers of {bits} bits do not suit an input of shape {a.shape} "
            f"and {packed.dtype} weights of shape {packed.shape}"
        )
    if not a.size:
        return biased(sr.zeros((*a.shape[:-1], N), a.dtype), bias)
    # The inner axis stays three, so that neighbours in a word share its load, and those of their block's scale.
    numbers = fields(packed.reshape(N, blocks, 4 * words).view(sr.uint32), bits).astype(sr.float32)
    if zeros is not None and zeros.dtype.kind != "f":
        zeros = unpacked(zeros.reshape(N, -1), bits, blocks)
    centre = 2 ** (bits - 1) if zeros is None else zeros.astype(sr.float32, copy=False).reshape(N, blocks, 1, 1)
    weights = (numbers - centre) * widened(scales).reshape(N, blocks, 1, 1)
    rows = padded(a.astype(weights.dtype, copy=False).reshape(-1, K), [(0, 0), (0, blocks * block_size - K)])
    product = algorithms.matmul(rows.reshape(-1, *weights.shape[1:]), sr.moveaxis(weights, 0, -1), inner=3)
    return biased(product, bias).astype(a.dtype, copy=False).reshape(*a.shape[:-1], N)


@operator("com.microsoft.GatherBlockQuantized")
def gather_in_blocks(
    data: Array,
    indices: Array,
    scales: Array,
    zeros: Array | None = None,
    *,
    bits: Bits = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Array:
    """uint8 data packs numbers along its last axis. Tensors of ONNX's own 4-bit types come as int8."""
    axis, blocked = (normalize_axis_index(axis, data.ndim) for axis in (gather_axis, quantize_axis))
    if data.dtype == sr.uint8:
        data = unpacked(data, bits, data.shape[-1] * 8 // bits)
        zeros = sr.asarray(2 ** (bits - 1), sr.int32) if zeros is None else unpacked(zeros, bits, scales.shape[-1])
    if axis == blocked:
        return sr.take(dequantize(data, scales, zeros, axis=axis, block_size=block_size), indices, axis, mode="fill")
    data, scales = (sr.take(x, indices, axis, mode="fill") for x in (data, scales))
    zeros = sr.take(zeros, indices, axis, mode="fill") if zeros is not None and zeros.ndim else zeros
    return dequantize(data, scales, zeros, axis=blocked + (indices.ndim - 1) * (blocked > axis), block_size=block_size)


@operator("com.microsoft.MatMulIntegerToFloat")
def matmul_to_float(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    a_zero: Array | None = None,
    b_zero: Array | None = None,
    bias: Array | None = None,
) -> Array:
    scales = widened(a_scale) * of_matrices(b_scale, b, -1)
    product = matmul_integer(a, b, a_zero, b_zero).astype(sr.float32) * scales
    return biased(product, bias).astype(a_scale.dtype, copy=False)


@operator("com.microsoft.DynamicQuantizeMatMul")
def dynamic_matmul(a: Array, b: Array, b_scale: Array, b_zero: Array | None = None, bias: Array | None = None) -> Array:
    """`a` is rounded to 256 levels, which span its range and include zero."""
    low, high = widened(a).min(initial=0), widened(a).max(initial=0)
    scale = sr.where(high == low, 1, (high - low) / 255)
    zero = sr.rint(-low / scale)
    centred = sr.clip(sr.rint(a / scale), -zero, 255 - zero).astype(sr.int32)
    return matmul_to_float(centred, b, scale, b_scale, None, b_zero, bias).astype(a.dtype, copy=False)


@dataclass(frozen=True)
class _Matrices:
    """Stands for a recurrent layer's weights, (sides, outputs, inputs), in `x @ weights[side].T`."""

    transposed: Array
    scale: Array
    zero: Array

    __array_ufunc__ = None  # so that an array leaves the product to this

    @property
    def shape(self) -> tuple[int, ...]:
        return self.transposed.mT.shape

    @property
    def T(self) -> "_Matrices":
        return self

    def __getitem__(self, side: int) -> "_Matrices":
        return _Matrices(self.transposed[side], self.scale[side], self.zero[side])

    def __rmatmul__(self, x: Array) -> Array:
        return dynamic_matmul(x, self.transposed, self.scale, self.zero)


@operator("com.microsoft.DynamicQuantizeLSTM")
def dynamic_lstm(
    x: Array,
    weights: Array,
    recurrent_weights: Array,
    bias: Array | None,
    lengths: Array | None,
    hidden: Array | None,
    cell: Array | None,
    peepholes: Array | None,
    scale: Array,
    zero: Array,
    recurrent_scale: Array,
    recurrent_zero: Array,
    *,
    direction: recurrent.Direction = "forward",
    input_forget: Literal[0] = 0,
    **options: Any,
) -> Any:
    matrices = _Matrices(weights, scale, zero), _Matrices(recurrent_weights, recurrent_scale, recurrent_zero)
    inputs: tuple[Any, ...] = (x, *matrices, bias, lengths, hidden, cell, peepholes)
    return recurrent.lstm(*inputs, direction=direction, **options)


@operator("com.microsoft.QAttention")
def quantized_attention(
    x: Array,
    weights: Array,
    bias: Array,
    x_scale: Array,
    weight_scale: Array,
    mask: Array | None = None,
    x_zero: Array | None = None,
    zero: Array | None = None,
    past: Array | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
    mask_filter_value: float = HIDDEN_SCORE,
    scale: float = 0,
    unidirectional: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    projected = matmul_to_float(x, weights, x_scale, weight_scale, x_zero, zero, bias)
    return self_attention(
        projected, mask, past, None, Scoring(num_heads, scale, unidirectional, mask_filter_value), outputs
    )


@operator("com.microsoft.QEmbedLayerNormalization", most_outputs=2)
def quantized_embedding(ids: Array, segment_ids: Array | None, *others: Array | None, epsilon: float = 1e-12) -> Any:
    """The others are three tables, the norm's scale and offset, and a mask; then five scales, and five zero points."""
    if len(others) != 16:
        raise ValueError(f"it takes 18 inputs, not {len(others) + 2}")
    tensors: list[Any] = [
        None if x is None or scale is None else dequantize(x, scale, zero)
        for x, scale, zero in zip(others[:5], others[6:11], others[11:])
    ]
    return embed_layer_norm(ids, segment_ids, *tensors, mask=others[5], epsilon=epsilon)[:2]  # type: ignore[misc]
