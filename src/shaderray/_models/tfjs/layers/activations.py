"""Activations, by their names and as layers."""

from functools import partial
from typing import Any

import shaderray as sr
from shaderray._models.shared.arithmetic import hard_sigmoid, hard_swish, mish, softsign
from shaderray._models.tfjs.layers.options import Activation, Dialect, Weight
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value


def linear(x: Value) -> Value:
    return x


_BY_NAME: dict[str, Operator] = {
    **dict.fromkeys(("hard_silu", "hard_swish"), hard_swish),
    **dict.fromkeys(("silu", "swish"), sr.nn.silu),
    "elu": sr.nn.elu,
    "exponential": sr.exp,
    "gelu": sr.nn.gelu,
    "gelu_new": partial(sr.nn.gelu, approximate=True),
    "leaky_relu": partial(sr.nn.leaky_relu, slope=0.2),
    "linear": linear,
    "log_softmax": sr.nn.log_softmax,
    "mish": mish,
    "relu": sr.nn.relu,
    "relu6": sr.nn.relu6,
    "selu": sr.nn.selu,
    "sigmoid": sr.nn.sigmoid,
    "softmax": sr.nn.softmax,
    "softplus": sr.nn.softplus,
    "softsign": softsign,
    "tanh": sr.tanh,
}


def named(name: Any, dialect: Dialect) -> Operator | None:
    if name == "hard_sigmoid":
        return partial(hard_sigmoid, alpha=1 / 6 if dialect == "keras3" else 0.2)
    return _BY_NAME.get(name) if isinstance(name, str) else None


def apply(x: Value, *, activation: Activation = linear) -> Value:
    return activation(x)


def relu(x: Value, *, max_value: float | None = None, negative_slope: float = 0, threshold: float = 0) -> Value:
    y = sr.where(x <= threshold, negative_slope * (x - threshold), x) if negative_slope or threshold else sr.nn.relu(x)
    return y if max_value is None else sr.minimum(y, max_value)


def leaky_relu(x: Value, *, alpha: float = 0.3, negative_slope: float | None = None) -> Value:
    return sr.nn.leaky_relu(x, alpha if negative_slope is None else negative_slope)


def prelu(x: Value, *, alpha: Weight) -> Value:
    return sr.nn.leaky_relu(x, alpha)


def softmax(x: Value, *, axis: Any = -1, mask: Value = None) -> Value:
    scores = x if mask is None else sr.where(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), x, x - 1e9)
    return sr.nn.softmax(scores, tuple(axis) if isinstance(axis, list) else axis)


LAYERS: dict[str, Operator] = {
    "Activation": apply,
    "ELU": lambda x, *, alpha=1.0: sr.nn.elu(x, alpha),
    "LeakyReLU": leaky_relu,
    "PReLU": prelu,
    "ReLU": relu,
    "Softmax": softmax,
    "ThresholdedReLU": lambda x, *, theta=1.0: sr.where(x <= theta, 0, x),
}
