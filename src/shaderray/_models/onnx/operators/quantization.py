"""Linear quantisation, and the products of integers."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._graph.dtypes import DType
from shaderray._models.onnx.operators.windows import AutoPad, conv
from shaderray._models.onnx.table import operator
from shaderray._numpy.manipulation.shapes import along


def _spread(parameter: Array, x: Array, axis: int, block_size: int = 0) -> Array:
    """Return a scale or a zero point, which is for the whole, an axis or blocks, such that it broadcasts with `x`."""
    if parameter.size == 1:
        return parameter.reshape(())
    if parameter.ndim != (rank := x.ndim if block_size else 1):
        raise ValueError(f"a scale or zero point needs one element or {rank} dimensions, not shape {parameter.shape}")
    if block_size:
        return sr.take(parameter, sr.arange(x.shape[axis], dtype=sr.int32) // block_size, axis, mode="clip")
    return along(parameter, normalize_axis_index(axis, x.ndim), x.ndim)


def _centred(x: Array, zero: Array | None, axis: int, block_size: int = 0) -> Array:
    wide = x.astype(sr.int32, copy=False)
    return wide if zero is None else wide - _spread(zero, x, axis, block_size)


def of_matrices(parameter: Array, x: Array, axis: int) -> Array:
    """As `_spread`, for the rows (-2) or the columns (-1) of matrices. Each matrix of a stack may have its own."""
    if parameter.ndim < 2 or parameter.size == 1:
        return _spread(parameter, x, axis)
    if parameter.ndim > x.ndim or parameter.shape[-3 - axis] != 1:
        raise ValueError(f"shape {parameter.shape} is no scale or zero point for axis {axis} of shape {x.shape}")
    return parameter


def _saturated(x: Array, zero: Array | int, dtype: DType) -> Array:
    return sr.clip(widened(sr.rint(x)) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
    precision: DType | None = None,
    saturate: int = 1,  # matters only to 8-bit floats
) -> Array:
    precision = scale.dtype if precision is None else precision
    steps = x.astype(precision, copy=False) / _spread(scale, x, axis, block_size).astype(precision, copy=False)
    if zero is None:
        return _saturated(steps, 0, np.dtype(np.uint8) if output_dtype is None else output_dtype)
    return _saturated(steps, _spread(zero, x, axis, block_size), zero.dtype)


@operator("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
) -> Array:
    if block_size and scale.ndim == x.ndim and x.shape[axis] == block_size * scale.shape[axis]:
        # Whole blocks broadcast, which unlike a gather is cheap enough to fuse into a product.
        axis = normalize_axis_index(axis, x.ndim)
        blocks = x.reshape(*x.shape[:axis], scale.shape[axis], block_size, *x.shape[axis + 1 :]).astype(sr.int32)
        if zero is not None:
            blocks = blocks - (sr.expand_dims(zero, axis + 1) if zero.size > 1 else zero.reshape(()))
        y = (blocks.astype(sr.float32) * sr.expand_dims(scale, axis + 1)).reshape(x.shape)
    else:
        y = _centred(x, zero, axis, block_size).astype(sr.float32) * _spread(scale, x, axis, block_size)
    return y.astype(scale.dtype if output_dtype is None else output_dtype, copy=False)


@operator("MatMulInteger")
def matmul_integer(a: Array, b: Array, a_zero: Array | None = None, b_zero: Array | None = None) -> Array:
    left, right = (
        x.astype(sr.int32) if zero is None else x.astype(sr.int32) - of_matrices(zero, x, axis)
        for x, zero, axis in ((a, a_zero, -2), (b, b_zero, -1))
    )
    return left @ right


@operator("ConvInteger")
def conv_integer(
    x: Array,
    kernel: Array,
    x_zero: Array | None = None,
    kernel_zero: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    **options: Any,
) -> Array:
    return conv(_centred(x, x_zero, 1), _centred(kernel, kernel_zero, 0), auto_pad=auto_pad, **options)


def _requantized(totals: Array, first: Array, second: Array, scale: Array, zero: Array) -> Array:
    return _saturated(totals.astype(sr.float32) * (widened(first) * second / scale), zero, zero.dtype)


@operator("QLinearMatMul")
def quantized_matmul(
    a: Array, a_scale: Array, a_zero: Array, b: Array, b_scale: Array, b_zero: Array, scale: Array, zero: Array
) -> Array:
    rows, columns = of_matrices(a_scale, a, -2), of_matrices(b_scale, b, -1)
    return _requantized(matmul_integer(a, b, a_zero, b_zero), rows, columns, scale.reshape(()), zero.reshape(()))


@operator("QLinearConv")
def quantized_conv(
    x: Array,
    x_scale: Array,
    x_zero: Array,
    kernel: Array,
    kernel_scale: Array,
    kernel_zero: Array,
    scale: Array,
    zero: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    **options: Any,
) -> Array:
    totals = conv_integer(x, kernel, x_zero, kernel_zero, auto_pad=auto_pad, bias=bias, **options)
    return _requantized(totals, x_scale, _spread(kernel_scale, totals, 1), scale, zero)
