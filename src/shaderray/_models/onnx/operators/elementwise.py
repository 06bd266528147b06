"""Arithmetic, comparisons, activations and casts."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Literal

import numpy as np

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._graph.dtypes import DType
from shaderray._models.onnx.table import Number, operator
from shaderray._models.shared import arithmetic
from shaderray._models.values import Value, known_item


def leaky_relu(x: Array, alpha: float = 0.01) -> Array:
    return sr.nn.leaky_relu(x, alpha)


def thresholded_relu(x: Array, alpha: float = 1) -> Array:
    return sr.where(x > alpha, x, 0)


_EXACT: dict[str, Callable[..., Array]] = {
    "Abs": sr.abs, "Add": sr.add, "And": sr.logical_and, "BitwiseAnd": sr.bitwise_and, "BitwiseNot": sr.invert,
    "BitwiseOr": sr.bitwise_or, "BitwiseXor": sr.bitwise_xor, "Ceil": sr.ceil, "Equal": sr.equal, "Floor": sr.floor,
    "Greater": sr.greater, "GreaterOrEqual": sr.greater_equal, "IsNaN": sr.isnan, "Less": sr.less,
    "LessOrEqual": sr.less_equal, "Mul": sr.multiply, "Neg": sr.negative, "Not": sr.logical_not, "Or": sr.logical_or,
    "PRelu": arithmetic.prelu, "Relu": sr.nn.relu, "Round": sr.rint, "Sign": sr.sign, "Sub": sr.subtract,
    "Where": sr.where, "Xor": sr.logical_xor,
}  # fmt: skip

# Of one input. They take their attributes by name, and round once, to the type of that input.
_FORMULAS: dict[str, Callable[..., Array]] = {
    "Acos": sr.acos, "Acosh": sr.acosh, "Asin": sr.asin, "Asinh": sr.asinh, "Atan": sr.atan, "Atanh": sr.atanh,
    "Cos": sr.cos, "Cosh": sr.cosh, "Erf": sr.special.erf, "Exp": sr.exp, "Expm1": sr.expm1, "Log": sr.log,
    "Log1p": sr.log1p, "Reciprocal": sr.reciprocal, "Sin": sr.sin, "Sinh": sr.sinh, "Sqrt": sr.sqrt, "Tan": sr.tan,
    "Tanh": sr.tanh,
    "Celu": lambda x, alpha=1: sr.where(x > 0, x, alpha * sr.expm1(sr.minimum(x, 0) / alpha)),
    "Elu": sr.nn.elu,
    "HardSigmoid": arithmetic.hard_sigmoid,
    "HardSwish": arithmetic.hard_swish,
    "LeakyRelu": leaky_relu,
    "Mish": arithmetic.mish,
    "Selu": lambda x, alpha=1.6732632, gamma=1.050701: gamma * sr.nn.elu(x, alpha),
    "Shrink": lambda x, bias=0, lambd=0.5: sr.where(x < -lambd, x + bias, sr.where(x > lambd, x - bias, 0)),
    "Sigmoid": sr.nn.sigmoid,
    "Softplus": sr.nn.softplus,
    "Softsign": arithmetic.softsign,
    "Swish": lambda x, alpha=1: x * sr.nn.sigmoid(alpha * x),
    "ThresholdedRelu": thresholded_relu,
}  # fmt: skip


def _exact(function: Callable[..., Array]) -> Callable[..., Array]:
    def apply(*arrays: Array) -> Array:
        return function(*arrays)

    return apply


def _formula(function: Callable[..., Array]) -> Callable[..., Array]:
    def apply(x: Array, **attributes: float) -> Array:
        return function(widened(x), **attributes).astype(x.dtype, copy=False)

    return apply


for _name, _function in _EXACT.items():
    operator(_name)(_exact(_function))
for _name, _function in _FORMULAS.items():
    operator(_name)(_formula(_function))
operator("Max")(_exact(lambda *arrays: reduce(sr.maximum, arrays)))
operator("Min")(_exact(lambda *arrays: reduce(sr.minimum, arrays)))
operator("Sum")(_exact(lambda *arrays: reduce(sr.add, arrays)))
operator("Mean")(_exact(lambda *arrays: reduce(sr.add, arrays) / len(arrays)))


@operator("Div")
def divide(a: Array, b: Array) -> Array:
    return arithmetic.truncated_divide(a, b) if a.dtype.kind in "iu" else a / b


@operator("Mod")
def modulo(a: Array, b: Array, *, fmod: Literal[0, 1] = 0) -> Array:
    return sr.fmod(a, b) if fmod else a % b


@operator("Pow")
def power(base: Array, exponent: Value) -> Array:
    if base.dtype.kind != "f":
        return sr.asarray(base**exponent, base.dtype)
    if isinstance(exponent, np.ndarray) and exponent.size == 1 and exponent.ndim <= base.ndim:
        return base ** float(exponent.item())  # as a number, 2 and 0.5 have their own formulas
    return (widened(base) ** sr.asarray(exponent, widened(base).dtype)).astype(base.dtype, copy=False)


@operator("BitShift")
def shift(x: Array, bits: Array, *, direction: Literal["LEFT", "RIGHT"]) -> Array:
    return x << bits if direction == "LEFT" else x >> bits


@operator("IsInf")
def is_infinite(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    return sr.isinf(x) & sr.where(x < 0, bool(detect_negative), bool(detect_positive))


@operator("Clip")
def clip(x: Array, min: Value = None, max: Value = None) -> Array:
    x = x if min is None else sr.maximum(x, min)
    return x if max is None else sr.minimum(x, max)


@operator("Gelu")
def gelu(x: Array, *, approximate: Literal["none", "tanh"] = "none") -> Array:
    return sr.nn.gelu(x, approximate=approximate == "tanh")


@operator("Dropout")
def dropout(x: Array, ratio: Value = None, training: Number = None, *, seed: int = 0) -> tuple[Array, Array]:
    if training and known_item(ratio, 0.5):
        raise NotImplementedError("training mode is unsupported")
    return x, sr.ones(x.shape, bool)


# `saturate` and `round_mode` matter only to 8-bit floats.
@operator("Cast")
def cast(x: Value, *, to: DType, saturate: int = 1, round_mode: str = "up") -> Any:
    return x.astype(to, copy=False)


@operator("CastLike")
def cast_like(x: Value, like: Value, **options: Any) -> Any:
    return cast(x, to=like.dtype, **options)


@operator("BitCast")
def bit_cast(x: Array, *, to: DType) -> Array:
    if to.itemsize != x.itemsize:
        raise ValueError(f"{x.dtype} and {to} differ in size")
    return x.view(to)
