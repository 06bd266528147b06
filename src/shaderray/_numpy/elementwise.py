"""Arithmetic, comparisons and bit operations."""

import numpy as np

from shaderray._graph import primitives
from shaderray._graph.dtypes import UINT32
from shaderray._numpy import build
from shaderray._numpy.ndarray import Array
from shaderray._numpy.ufuncs import Comparison, ufunc

__all__ = [
    "abs",
    "absolute",
    "add",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "divide",
    "equal",
    "exp",
    "floor",
    "floor_divide",
    "fmod",
    "greater",
    "greater_equal",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "not_equal",
    "positive",
    "pow",
    "power",
    "remainder",
    "right_shift",
    "signbit",
    "sin",
    "sqrt",
    "square",
    "subtract",
    "tanh",
    "true_divide",
    "trunc",
]  # fmt: skip


def _power(base: Array, exponent: Array) -> Array:
    node = exponent._cell.node
    number = node.attr.item() if node.op == primitives.SCALAR and not exponent.shape else None
    if number == 1:
        return base
    if number in (2, 3, 4):
        squared = base * base
        return squared if number == 2 else squared * (base if number == 3 else squared)
    if base.dtype.kind in "fc" and number in (0.5, -1):
        return sqrt(base) if number == 0.5 else 1 / base
    if base.dtype.kind == "c":
        raise NotImplementedError("power: a complex base takes the exponents 0.5, -1, 1, 2, 3 and 4 only")
    if base.dtype.kind == "i" and exponent.size:
        error = ValueError("power: integers to negative integer powers are not allowed")
        if number is None:
            any_negative = build.largest(build.cast(exponent < 0, UINT32))
            exponent = build.checked(exponent, any_negative, 1, lambda _: ValueError(*error.args))
        elif number < 0:
            raise error
    return build.apply("power", base.dtype, base, exponent)


add = ufunc(np.add, "Return `x1 + x2`.")
subtract = ufunc(np.subtract, "Return `x1 - x2`.")
multiply = ufunc(np.multiply, "Return `x1 * x2`.")
divide = true_divide = ufunc(np.divide, "Return `x1 / x2`.")
floor_divide = ufunc(np.floor_divide, "Return `x1 // x2`.")
remainder = mod = ufunc(np.remainder, "Return `x1 % x2`, which has the sign of `x2`.")
fmod = ufunc(np.fmod, "Return the remainder that has the sign of `x1`.")
power = pow = ufunc(np.power, "Return `x1 ** x2`.", _power)
square = ufunc(np.square, "Return `x * x`.", lambda x: x * x)
negative = ufunc(np.negative, "Return `-x`.")
positive = ufunc(np.positive, "Return `+x`.")
absolute = abs = ufunc(np.absolute, "Return the magnitude.")
conjugate = conj = ufunc(np.conjugate, "Return the complex conjugate.")
copysign = ufunc(np.copysign, "Return the magnitude of `x1` with the sign of `x2`.")
maximum = ufunc(np.maximum, "Return the larger of two elements, or NaN if either is.")
minimum = ufunc(np.minimum, "Return the smaller of two elements, or NaN if either is.")
floor = ufunc(np.floor, "Round down to a whole number.")
ceil = ufunc(np.ceil, "Round up to a whole number.")
trunc = ufunc(np.trunc, "Round toward zero to a whole number.")

sqrt = ufunc(np.sqrt, "Return the square root.")
hypot = ufunc(np.hypot, "Return `sqrt(x1**2 + x2**2)`, without overflow on the way.")
exp = ufunc(np.exp, "Return `e ** x`.")
tanh = ufunc(np.tanh, "Return the hyperbolic tangent.")
sin = ufunc(np.sin, "Return the sine of an angle in radians.")
cos = ufunc(np.cos, "Return the cosine of an angle in radians.")

equal = Comparison(np.equal, "Return `x1 == x2`.")
not_equal = Comparison(np.not_equal, "Return `x1 != x2`.")
less = Comparison(np.less, "Return `x1 < x2`.")
less_equal = Comparison(np.less_equal, "Return `x1 <= x2`.")
greater = Comparison(np.greater, "Return `x1 > x2`.")
greater_equal = Comparison(np.greater_equal, "Return `x1 >= x2`.")
isnan = ufunc(np.isnan, "Tell which elements are NaN.")
isinf = ufunc(np.isinf, "Tell which elements are infinite.")
isfinite = ufunc(np.isfinite, "Tell which elements are neither infinite nor NaN.")
signbit = ufunc(np.signbit, "Tell which elements have their sign bit set.")

logical_and = ufunc(np.logical_and, "Tell where both elements are true.")
logical_or = ufunc(np.logical_or, "Tell where either element is true.")
logical_xor = ufunc(np.logical_xor, "Tell where just one element is true.")
logical_not = ufunc(np.logical_not, "Tell where the element is false.")
bitwise_and = ufunc(np.bitwise_and, "Return `x1 & x2`.")
bitwise_or = ufunc(np.bitwise_or, "Return `x1 | x2`.")
bitwise_xor = ufunc(np.bitwise_xor, "Return `x1 ^ x2`.")
invert = bitwise_invert = bitwise_not = ufunc(np.invert, "Return `~x`.")
left_shift = bitwise_left_shift = ufunc(np.left_shift, "Return `x1 << x2`.")
right_shift = bitwise_right_shift = ufunc(np.right_shift, "Return `x1 >> x2`.")
