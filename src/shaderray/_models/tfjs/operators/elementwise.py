"""Arithmetic, comparisons, activations and casts."""

from functools import reduce

import shaderray as sr
from shaderray._models.shared.arithmetic import softsign, truncated_divide
from shaderray._models.tfjs.nodes import Type
from shaderray._models.tfjs.signatures import Operator, binary, unary
from shaderray._models.values import Value

_UNARY: dict[str, Operator] = {
    "Abs": sr.abs, "Acos": sr.acos, "Acosh": sr.acosh, "Angle": sr.angle, "Asin": sr.asin, "Asinh": sr.asinh,
    "Atan": sr.atan, "Atanh": sr.atanh, "Ceil": sr.ceil, "ComplexAbs": sr.abs, "Conj": sr.conj, "Cos": sr.cos,
    "Cosh": sr.cosh, "Elu": sr.nn.elu, "Erf": sr.special.erf, "Erfc": sr.special.erfc, "Exp": sr.exp,
    "Expm1": sr.expm1, "Floor": sr.floor, "Imag": sr.imag, "Inv": sr.reciprocal, "Invert": sr.invert,
    "IsFinite": sr.isfinite, "IsInf": sr.isinf, "IsNan": sr.isnan, "Lgamma": sr.special.gammaln, "Log": sr.log,
    "Log1p": sr.log1p, "LogicalNot": sr.logical_not, "Neg": sr.negative, "Real": sr.real, "Reciprocal": sr.reciprocal,
    "Relu": sr.nn.relu, "Relu6": sr.nn.relu6, "Rint": sr.rint, "Round": sr.round, "Selu": sr.nn.selu,
    "Sigmoid": sr.nn.sigmoid, "Sign": sr.sign, "Sin": sr.sin, "Sinh": sr.sinh, "Softplus": sr.nn.softplus,
    "Softsign": softsign, "Sqrt": sr.sqrt, "Square": sr.square, "Tan": sr.tan, "Tanh": sr.tanh,
}  # fmt: skip
_BINARY: dict[str, Operator] = {
    "Add": sr.add, "AddV2": sr.add, "Atan2": sr.atan2, "BitwiseAnd": sr.bitwise_and, "BitwiseOr": sr.bitwise_or,
    "BitwiseXor": sr.bitwise_xor, "Equal": sr.equal, "FloorDiv": sr.floor_divide, "FloorMod": sr.remainder,
    "Greater": sr.greater, "GreaterEqual": sr.greater_equal, "Less": sr.less, "LessEqual": sr.less_equal,
    "LogicalAnd": sr.logical_and, "LogicalOr": sr.logical_or, "Maximum": sr.maximum, "Minimum": sr.minimum,
    "Mod": sr.fmod, "Mul": sr.multiply, "NotEqual": sr.not_equal, "Pow": sr.pow, "Prelu": sr.nn.leaky_relu,
    "Sub": sr.subtract, "TruncateMod": sr.fmod, "Xlogy": sr.special.xlogy,
}  # fmt: skip


def divide(x: Value, y: Value) -> Value:
    """Divide; integers round towards zero."""
    return truncated_divide(x, y) if x.dtype.kind == "i" else sr.divide(x, y)


def divide_no_nan(x: Value, y: Value) -> Value:
    # The inner choice keeps the gradient finite too.
    return sr.where(y == 0, 0, sr.divide(x, sr.where(y == 0, 1, y)))


def select(condition: Value, x: Value, y: Value) -> Value:
    """Choose elements, or with a vector for a condition, rows."""
    if 1 < condition.ndim < x.ndim:
        raise ValueError(f"a condition of shape {condition.shape} chooses neither rows nor elements of {x.shape}")
    return sr.where(sr.reshape(condition, condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


def cast(x: Value, *, DstT: Type) -> Value:
    x = sr.real(x) if x.dtype.kind == "c" and DstT.dtype.kind != "c" else sr.asarray(x)
    return x.astype(DstT.narrowest, copy=False).astype(DstT.dtype, copy=False)


def complex_of(real: Value, imag: Value) -> Value:
    return sr.stack(sr.broadcast_arrays(real, imag), axis=-1).view(sr.complex64)[..., 0]


def fake_quant(x: Value, low: Value, high: Value, *, num_bits: int = 8, narrow_range: bool = False) -> Value:
    """Round to evenly spaced levels from about `low` to about `high`, which are shifted so that one of them is 0."""
    if not 2 <= num_bits <= 16:
        raise ValueError(f"num_bits must be from 2 to 16, not {num_bits}")
    steps = 2**num_bits - 1 - narrow_range
    scale = sr.subtract(high, low) / steps
    start = -sr.floor(sr.clip(-low / scale, 0, steps) + 0.5) * scale
    return sr.where(scale == 0, 0, sr.clip(sr.floor((x - start) / scale + 0.5), 0, steps) * scale + start)


OPERATORS: dict[str, Operator] = {
    **{name: unary(function) for name, function in _UNARY.items()},
    **{name: binary(function) for name, function in _BINARY.items()},
    "AddN": lambda x, *others: reduce(sr.add, others, x),
    "Cast": cast,
    "ClipByValue": lambda x, low, high: sr.clip(x, low, high),
    "Complex": complex_of,
    "Div": divide,
    "DivNoNan": divide_no_nan,
    "FakeQuantWithMinMaxVars": fake_quant,
    "FakeQuantWithMinMaxVarsPerChannel": fake_quant,
    "LeakyRelu": lambda x, *, alpha=0.2: sr.nn.leaky_relu(x, alpha),
    "MulNoNan": lambda x, y: sr.where(y == 0, 0, sr.multiply(x, y)),
    "RealDiv": divide,
    "Rsqrt": lambda x: 1 / sr.sqrt(x),
    "Select": select,
    "SelectV2": lambda condition, x, y: sr.where(condition, x, y),
    "SquaredDifference": lambda x, y: sr.square(sr.subtract(x, y)),
}
