"""Products, convolutions, pooling and norms, and the operators that the converter fuses of them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import shaderray as sr
from shaderray._models.tfjs.operators import elementwise
from shaderray._models.tfjs.signatures import Operator, unary
from shaderray._models.tfjs.spatial import depthwise_conv, grouped_conv, is_channels_first, with_channels_last
from shaderray._models.values import Value, known_list

# What may follow a product in a fused operator: how many more inputs it takes, and its function.
FUSED: dict[str, tuple[int, Operator]] = {
    **{name: (0, elementwise.OPERATORS[name]) for name in ("Elu", "Relu", "Relu6", "Sigmoid", "Softplus", "Tanh")},
    "Add": (1, sr.add),
    "BiasAdd": (1, sr.add),
    "FusedBatchNorm": (
        4,
        lambda x, a, b, mean, var, **rest: sr.nn.batch_norm(x, a, b, mean=mean, variance=var, **rest),
    ),
    "GeluApproximate": (0, partial(sr.nn.gelu, approximate=True)),
    "GeluExact": (0, sr.nn.gelu),
    "LeakyRelu": (0, sr.nn.leaky_relu),
    "NoOp": (0, lambda x: x),
    "Prelu": (1, sr.nn.leaky_relu),
}


def _followed(x: Value, operands: Sequence[Value], fused_ops: Sequence[str], slope: float, epsilon: float) -> Value:
    if (needed := sum(FUSED[name][0] for name in fused_ops)) != len(operands):
        raise ValueError(f"the fused operators {list(fused_ops)} need {needed} more inputs, not {len(operands)}")
    options = {"LeakyRelu": {"slope": slope}, "FusedBatchNorm": {"epsilon": epsilon}}
    for name in fused_ops:
        count, function = FUSED[name]
        x, operands = function(x, *operands[:count], **options.get(name, {})), operands[count:]
    return x


def matmul(
    a: Value,
    b: Value,
    *operands: Value,
    transpose_a: bool = False,
    transpose_b: bool = False,
    fused_ops: Sequence[str] = (),
    leakyrelu_alpha: float = 0.2,
    epsilon: float = 1e-4,
) -> Value:
    product = sr.matmul(a.mT if transpose_a else a, b.mT if transpose_b else b)
    return _followed(product, operands, fused_ops, leakyrelu_alpha, epsilon)


def batch_matmul(a: Value, b: Value, *, adj_x: bool = False, adj_y: bool = False) -> Value:
    return matmul(a.conj() if adj_x else a, b.conj() if adj_y else b, transpose_a=adj_x, transpose_b=adj_y)


def _spatial(values: Sequence[Any], data_format: str, neutral: Any = 1) -> Any:
    """Return the spatial part of an attribute that has an item for every axis."""
    first = is_channels_first(data_format)
    if values[0] != neutral or values[1 if first else -1] != neutral:
        raise NotImplementedError(f"windows move only along the spatial axes, and not by {values} in {data_format}")
    return values[2:] if first else values[1:-1]


def _sliding(
    strides: Sequence[int], padding: str, explicit: Sequence[int], dilations: Sequence[int], data_format: str
) -> dict[str, Any]:
    """Return the options of a function of `sr.nn`."""
    pairs = list(zip(explicit[::2], explicit[1::2]))
    return {
        "stride": _spatial(strides, data_format),
        "padding": _spatial(pairs, data_format, (0, 0)) if padding.upper() == "EXPLICIT" else padding.lower(),
        "dilation": _spatial(dilations, data_format) if dilations else 1,
    }


def _convolution(function: Operator) -> Operator:
    def convolution(
        x: Value,
        kernel: Value,
        *operands: Value,
        strides: Sequence[int],
        padding: str,
        explicit_paddings: Sequence[int] = (),
        dilations: Sequence[int] = (),
        data_format: str = "NHWC",
        fused_ops: Sequence[str] = (),
        leakyrelu_alpha: float = 0.2,
        epsilon: float = 1e-4,
    ) -> Value:
        options = _sliding(strides, padding, explicit_paddings, dilations, data_format)
        if is_channels_first(data_format):  # all but the vectors, which are for the channels, broadcast against that
            operands = tuple(sr.moveaxis(y[(None,) * (x.ndim - y.ndim)], 1, -1) if y.ndim > 1 else y for y in operands)
        finish = partial(_followed, operands=operands, fused_ops=fused_ops, slope=leakyrelu_alpha, epsilon=epsilon)
        return with_channels_last(data_format, x, lambda x: finish(function(x, kernel, **options)))

    return convolution


def conv_backprop_input(
    shape: Value,
    kernel: Value,
    x: Value,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    dilations: Sequence[int] = (),
    data_format: str = "NHWC",
) -> Value:
    options, size = _sliding(strides, padding, explicit_paddings, dilations, data_format), known_list(shape)
    if len(size) == x.ndim:  # and else it has only the spatial sizes
        channels, size = (size[1], size[2:]) if is_channels_first(data_format) else (size[-1], size[1:-1])
        options["groups"] = channels // kernel.shape[-2]
    return with_channels_last(data_format, x, lambda x: sr.nn.conv_transpose(x, kernel, size=size, **options))


def _pooling(function: Operator) -> Operator:
    def pooling(
        x: Value,
        *,
        ksize: Sequence[int],
        strides: Sequence[int],
        padding: str,
        explicit_paddings: Sequence[int] = (),
        data_format: str = "NHWC",
    ) -> Value:
        options = _sliding(strides, padding, explicit_paddings, (), data_format)
        return with_channels_last(data_format, x, lambda x: function(x, _spatial(ksize, data_format), **options))

    return pooling


_max_pool = _pooling(sr.nn.max_pool)


def max_pool_v2(x: Value, window: Value, strides: Value, *, padding: str, data_format: str = "NHWC") -> Value:
    return _max_pool(x, ksize=known_list(window), strides=known_list(strides), padding=padding, data_format=data_format)


def max_pool_with_argmax(
    x: Value, *, ksize: Sequence[int], strides: Sequence[int], padding: str, include_batch_in_index: bool = False
) -> tuple[Value, Value]:
    options = {"ksize": ksize, "strides": strides, "padding": padding}
    places = _pooling(sr.nn.argmax_pool)(x, **options).astype(sr.int32) * x.shape[-1]
    firsts = sr.arange(len(x), dtype=sr.int32).reshape(-1, 1, 1, 1) * (x[0].size * include_batch_in_index)
    return _max_pool(x, **options), firsts + places + sr.arange(x.shape[-1], dtype=sr.int32)


def dilation(x: Value, kernel: Value, *, strides: Sequence[int], rates: Sequence[int], padding: str) -> Value:
    return sr.nn.morphological_dilation(x, kernel, **_sliding(strides, padding, (), rates, "NHWC"))


def batch_norm(
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-4,
    data_format: str = "NHWC",
    is_training: bool = False,
) -> Value:
    moments = {} if is_training or not mean.size else {"mean": mean, "variance": variance}
    return with_channels_last(data_format, x, lambda x: sr.nn.batch_norm(x, scale, offset, epsilon=epsilon, **moments))


def response_norm(x: Value, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5) -> Value:
    return sr.nn.local_response_norm(x, 2 * depth_radius + 1, bias=bias, alpha=alpha, beta=beta)


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(("AvgPool", "AvgPool3D"), _pooling(sr.nn.avg_pool)),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"), batch_matmul),
    **dict.fromkeys(("Conv2D", "Conv3D", "_FusedConv2D"), _convolution(grouped_conv)),
    **dict.fromkeys(("Conv2DBackpropInput", "Conv3DBackpropInputV2"), conv_backprop_input),
    **dict.fromkeys(
        ("DepthwiseConv2d", "DepthwiseConv2dNative", "FusedDepthwiseConv2dNative", "_FusedDepthwiseConv2dNative"),
        _convolution(depthwise_conv),
    ),
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), batch_norm),
    **dict.fromkeys(("MatMul", "_FusedMatMul"), matmul),
    **dict.fromkeys(("MaxPool", "MaxPool3D"), _max_pool),
    "BiasAdd": lambda x, bias, *, data_format="NHWC": with_channels_last(data_format, x, lambda x: x + bias),
    "Dilation2D": dilation,
    "Einsum": lambda *inputs, equation: sr.einsum(equation, *inputs),
    "LRN": response_norm,
    "LogSoftmax": unary(sr.nn.log_softmax),
    "MaxPoolV2": max_pool_v2,
    "MaxPoolWithArgmax": max_pool_with_argmax,
    "Softmax": unary(sr.nn.softmax),
}
