"""Layers over one, two or three spatial axes. Each function is given its channels last, whatever the data_format."""

from typing import Any

import shaderray as sr
from shaderray._models.tfjs.layers.activations import linear
from shaderray._models.tfjs.layers.core import biased
from shaderray._models.tfjs.layers.options import Activation, Dialect, Weight, each_axis
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.tfjs.spatial import cropped, depthwise_conv, grouped_conv
from shaderray._models.values import Value


def sliding(kernel: Value, strides: Any, padding: str, dilation_rate: Any) -> dict[str, Any]:
    """Return the options of a convolution. "causal" pads so that no step sees a later one."""
    stride, dilation = (each_axis(value, kernel.ndim - 2) for value in (strides, dilation_rate))
    widths = [(dilation[0] * (len(kernel) - 1), 0)] if padding == "causal" else padding
    return {"stride": stride, "padding": widths, "dilation": dilation}


def conv(
    x: Value,
    *,
    kernel: Weight,
    bias: Weight = None,
    activation: Activation = linear,
    strides: Any = 1,
    padding: str = "valid",
    dilation_rate: Any = 1,
) -> Value:
    return activation(biased(grouped_conv(x, kernel, **sliding(kernel, strides, padding, dilation_rate)), bias))


def separable_conv(
    x: Value,
    *,
    depthwise_kernel: Weight,
    pointwise_kernel: Weight = None,
    bias: Weight = None,
    activation: Activation = linear,
    strides: Any = 1,
    padding: str = "valid",
    dilation_rate: Any = 1,
) -> Value:
    """Convolve each channel alone, and then mix them if there is a `pointwise_kernel`."""
    y = depthwise_conv(x, depthwise_kernel, **sliding(depthwise_kernel, strides, padding, dilation_rate))
    return activation(biased(y if pointwise_kernel is None else sr.nn.conv(y, pointwise_kernel), bias))


def conv_transpose(
    x: Value,
    *,
    kernel: Weight,
    bias: Weight = None,
    activation: Activation = linear,
    strides: Any = 1,
    padding: str = "valid",
    dilation_rate: Any = 1,
    output_padding: Any = None,
) -> Value:
    options, size = sliding(kernel, strides, padding, dilation_rate), []
    extras = each_axis(output_padding, kernel.ndim - 2)
    for length, taps, stride, rate, extra in zip(
        x.shape[1:], kernel.shape, options["stride"], options["dilation"], extras
    ):
        reach = (taps - 1) * rate + 1
        if extra is None:
            size.append(length * stride + max(reach - stride, 0) * (padding == "valid"))
        else:
            size.append((length - 1) * stride + extra + (reach if padding == "valid" else reach % 2))
    return activation(biased(sr.nn.conv_transpose(x, kernel, size=size, **options), bias))


def _pooling(function: Operator) -> Operator:
    def pooling(x: Value, *, pool_size: Any = 2, strides: Any = None, padding: str = "valid") -> Value:
        window, stride = (each_axis(value, x.ndim - 2) for value in (pool_size, strides or pool_size))
        return function(x, window, stride=stride, padding=padding)

    return pooling


def global_max(x: Value, *, keepdims: bool = False) -> Value:
    return sr.max(x, tuple(range(1, x.ndim - 1)), keepdims=keepdims)


def global_average(x: Value, *, keepdims: bool = False, mask: Value = None) -> Value:
    if mask is None or x.ndim != 3:
        return sr.mean(x, tuple(range(1, x.ndim - 1)), keepdims=keepdims)
    counts = sr.sum(mask[..., None], 1, x.dtype, keepdims=keepdims)
    return sr.sum(sr.where(mask[..., None], x, 0), 1, keepdims=keepdims) / counts


def _margins(x: Value, given: Any) -> list[list[int]]:
    """Return a (before, after) pair for each spatial axis. With only one, two numbers are that pair."""
    is_one_pair = x.ndim == 3 and isinstance(given, list) and not isinstance(given[0], list)
    return [each_axis(pair, 2) for pair in each_axis([given] if is_one_pair else given, x.ndim - 2)]


def up_sampling(x: Value, *, size: Any = 2, interpolation: str = "nearest", dialect: Dialect) -> Value:
    factors = each_axis(size, x.ndim - 2)
    if interpolation != "nearest":
        sizes = [length * factor for length, factor in zip(x.shape[1:], factors)]
        return sr.image.resize(x, sizes, align="origin" if dialect == "tfjs" else "centers")
    for axis, factor in enumerate(factors, 1):
        x = sr.repeat(x, factor, axis)
    return x


def _middle(x: Value, height: int, width: int) -> Value:
    spare = (x.shape[1] - height, x.shape[2] - width)
    return cropped(x, [(count // 2, count - count // 2) for count in spare])


def resizing(
    x: Value,
    *,
    height: int,
    width: int,
    interpolation: str = "bilinear",
    crop_to_aspect_ratio: bool = False,
    dialect: Dialect,
) -> Value:
    if dialect == "tfjs":
        align = "origin" if crop_to_aspect_ratio else "corners"
    else:
        align, (_, rows, columns, _) = "centers", x.shape
        if crop_to_aspect_ratio:
            x = _middle(x, min(columns * height // width, rows), min(rows * width // height, columns))
    return sr.image.resize(x.astype(sr.float32, copy=False), (height, width), method=interpolation, align=align)


def center_crop(x: Value, *, height: int, width: int, dialect: Dialect) -> Value:
    if height <= x.shape[1] and width <= x.shape[2]:
        return _middle(x, height, width)
    return resizing(x, height=height, width=width, crop_to_aspect_ratio=True, dialect=dialect)


_IN_ANY_RANK: dict[str, Operator] = {
    **dict.fromkeys(("AveragePooling{}", "AvgPool{}"), _pooling(sr.nn.avg_pool)),
    **dict.fromkeys(("Conv{}", "Convolution{}"), conv),
    **dict.fromkeys(("DepthwiseConv{}", "SeparableConv{}"), separable_conv),
    **dict.fromkeys(("MaxPool{}", "MaxPooling{}"), _pooling(sr.nn.max_pool)),
    "Conv{}Transpose": conv_transpose,
    "Cropping{}": lambda x, *, cropping: cropped(x, _margins(x, cropping)),
    "GlobalAveragePooling{}": global_average,
    "GlobalMaxPooling{}": global_max,
    "UpSampling{}": up_sampling,
    "ZeroPadding{}": lambda x, *, padding=1: sr.pad(x, [(0, 0), *_margins(x, padding), (0, 0)]),
}
LAYERS: dict[str, Operator] = {
    **{name.format(f"{rank}D"): function for name, function in _IN_ANY_RANK.items() for rank in (1, 2, 3)},
    "CenterCrop": center_crop,
    "Resizing": resizing,
}
