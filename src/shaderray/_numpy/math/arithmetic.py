"""Arithmetic, comparisons and bit operations."""

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._array.ufuncs import Comparison, ufunc

__all__ = [
    "abs", "absolute", "add", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "ceil", "conj", "conjugate", "copysign", "divide", "equal", "fabs", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "gcd", "greater", "greater_equal", "heaviside", "hypot", "invert",
    "isfinite", "isinf", "isnan", "lcm", "left_shift", "less", "less_equal", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply", "negative", "nextafter", "not_equal",
    "positive", "reciprocal", "remainder", "right_shift", "rint", "sign", "signbit", "sqrt", "square", "subtract",
    "true_divide", "trunc",
]  # fmt: skip


def _reciprocal(x: Array) -> Array:
    return 1 / x if x.dtype.kind in "fc" else x * (abs(x) == 1)


@macro
def _lcm(a: Array, b: Array) -> Array:
    # The magnitude of the lowest integer fits only the unsigned dtype.
    x, y = (build.cast(abs(number), np.dtype(f"u{a.itemsize}")) for number in (a, b))
    return build.cast(x // gcd(x, y) * y, a.dtype)


add = ufunc(np.add, "Return `x1 + x2`.")
subtract = ufunc(np.subtract, "Return `x1 - x2`.")
multiply = ufunc(np.multiply, "Return `x1 * x2`.")
divide = true_divide = ufunc(np.divide, "Return `x1 / x2`.")
floor_divide = ufunc(np.floor_divide, "Return `x1 // x2`.")
remainder = mod = ufunc(np.remainder, "Return `x1 % x2`, which has the sign of `x2`.")
fmod = ufunc(np.fmod, "Return the remainder that has the sign of `x1`.")
square = ufunc(np.square, "Return `x * x`.", lambda x: x * x)
reciprocal = ufunc(np.reciprocal, "Return `1 / x`; for integers, truncated.", _reciprocal)
negative = ufunc(np.negative, "Return `-x`.")
positive = ufunc(np.positive, "Return `+x`.")
absolute = abs = ufunc(np.absolute, "Return the magnitude.")
fabs = ufunc(np.fabs, "Return the magnitude of a real number, as a float.", absolute)
sign = ufunc(np.sign, "Return -1, 0 or 1; for a complex number, `x / abs(x)`.")
heaviside = ufunc(np.heaviside, "Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero.")
conjugate = conj = ufunc(np.conjugate, "Return the complex conjugate.")
copysign = ufunc(np.copysign, "Return the magnitude of `x1` with the sign of `x2`.")
maximum = ufunc(np.maximum, "Return the larger of two elements, or NaN if either is.")
minimum = ufunc(np.minimum, "Return the smaller of two elements, or NaN if either is.")
fmax = ufunc(np.fmax, "Return the larger of two elements, passing over NaN.")
fmin = ufunc(np.fmin, "Return the smaller of two elements, passing over NaN.")
floor = ufunc(np.floor, "Round down to a whole number.")
ceil = ufunc(np.ceil, "Round up to a whole number.")
trunc = ufunc(np.trunc, "Round toward zero to a whole number.")
rint = ufunc(np.rint, "Round to the nearest whole number, and a tie to the even one.")
nextafter = ufunc(np.nextafter, "Return the float next to `x1` in the direction of `x2`.")
gcd = ufunc(np.gcd, "Return the greatest common divisor.")
lcm = ufunc(np.lcm, "Return the least common multiple.", _lcm)
sqrt = ufunc(np.sqrt, "Return the square root.")
hypot = ufunc(np.hypot, "Return `sqrt(x1**2 + x2**2)`, without overflow on the way.")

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
