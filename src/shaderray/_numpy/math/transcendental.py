"""Powers, logarithms, and the circular and hyperbolic functions."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays, widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, is_among
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.custom_gradients import has_derivative
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math import complex_transcendental
from shaderray._numpy.math.arithmetic import rint, sqrt

__all__ = [
    "acos", "acosh", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "asin", "asinh", "atan",
    "atan2", "atanh", "cbrt", "cos", "cosh", "deg2rad", "degrees", "exp", "exp2", "expm1", "float_power", "log",
    "log1p", "log2", "log10", "logaddexp", "logaddexp2", "pow", "power", "rad2deg", "radians", "sin", "sinc", "sinh",
    "tan", "tanh",
]  # fmt: skip


def _with_complex(model: np.ufunc, doc: str, of_complex: Callable[[Array], Array]) -> ufunc:
    """Return a ufunc that is one operation on real numbers, and is composed of several on complex ones."""
    return ufunc(model, doc, has_derivative(model.__name__, macro(of_complex)), composed_kinds="c")


def _power(base: Array, exponent: Array) -> Array:
    number = build.literal_of(exponent)
    if is_among(number, 1):
        return base
    if is_among(number, 2, 3, 4):
        squared = base * base
        return squared if decide(number == 2) else squared * (base if decide(number == 3) else squared)
    if base.dtype.kind in "fc" and is_among(number, 0.5, -1):
        return sqrt(base) if decide(number == 0.5) else 1 / base
    if base.dtype.kind == "c":
        return has_derivative("power", partial(complex_transcendental.power, number=number))(base, exponent)
    if base.dtype.kind == "i" and exponent.size:
        error = ValueError("power: integers to negative integer powers are not allowed")
        if number is None:
            exponent = unless(exponent < 0, exponent, error)
        elif decide(number < 0):
            raise error
    return build.apply("power", base.dtype, base, exponent)


def _to_radians(x: Array) -> Array:
    return widened(x) * (math.pi / 180)


def _to_degrees(x: Array) -> Array:
    return widened(x) * (180 / math.pi)


power = pow = ufunc(np.power, "Return `x1 ** x2`.", _power)
float_power = ufunc(np.float_power, "Return `x1 ** x2`, computed in float64 or complex128.", _power)
cbrt = ufunc(np.cbrt, "Return the real cube root.")

exp = ufunc(np.exp, "Return `e ** x`.")
exp2 = ufunc(np.exp2, "Return `2 ** x`.")
expm1 = _with_complex(np.expm1, "Return `exp(x) - 1`, accurately near zero.", complex_transcendental.expm1)
log = _with_complex(np.log, "Return the natural logarithm.", complex_transcendental.log)
log2 = _with_complex(
    np.log2, "Return the binary logarithm.", partial(complex_transcendental.log, unit=math.log2(math.e))
)
log10 = _with_complex(
    np.log10, "Return the decimal logarithm.", partial(complex_transcendental.log, unit=math.log10(math.e))
)
log1p = _with_complex(np.log1p, "Return `log(1 + x)`, accurately near zero.", complex_transcendental.log1p)
logaddexp = ufunc(np.logaddexp, "Return `log(exp(x1) + exp(x2))`, without overflow on the way.")
logaddexp2 = ufunc(np.logaddexp2, "Return `log2(2**x1 + 2**x2)`, without overflow on the way.")

sin = _with_complex(np.sin, "Return the sine of an angle in radians.", complex_transcendental.sin)
cos = _with_complex(np.cos, "Return the cosine of an angle in radians.", complex_transcendental.cos)
tan = _with_complex(np.tan, "Return the tangent of an angle in radians.", complex_transcendental.tan)
arcsin = asin = _with_complex(np.arcsin, "Return the inverse sine, in radians.", complex_transcendental.arcsin)
arccos = acos = _with_complex(np.arccos, "Return the inverse cosine, in radians.", complex_transcendental.arccos)
arctan = atan = _with_complex(np.arctan, "Return the inverse tangent, in radians.", complex_transcendental.arctan)
arctan2 = atan2 = ufunc(np.arctan2, "Return the angle of the point `(x2, x1)`, from -pi to pi.")
deg2rad = ufunc(np.deg2rad, "Turn degrees into radians.", _to_radians)
radians = ufunc(np.radians, "Turn degrees into radians.", _to_radians)
rad2deg = ufunc(np.rad2deg, "Turn radians into degrees.", _to_degrees)
degrees = ufunc(np.degrees, "Turn radians into degrees.", _to_degrees)

sinh = _with_complex(np.sinh, "Return the hyperbolic sine.", complex_transcendental.sinh)
cosh = _with_complex(np.cosh, "Return the hyperbolic cosine.", complex_transcendental.cosh)
tanh = ufunc(np.tanh, "Return the hyperbolic tangent.")
arcsinh = asinh = _with_complex(np.arcsinh, "Return the inverse hyperbolic sine.", complex_transcendental.arcsinh)
arccosh = acosh = _with_complex(np.arccosh, "Return the inverse hyperbolic cosine.", complex_transcendental.arccosh)
arctanh = atanh = _with_complex(np.arctanh, "Return the inverse hyperbolic tangent.", complex_transcendental.arctanh)


def sin_of_half_turns(x: Array) -> Array:
    """Return `sin(pi * x)`. Whole half turns are taken off before the rounded pi can spoil them."""
    whole = rint(x.real)
    sine = sin(math.pi * (x - whole))
    return where(rint(0.5 * whole) == 0.5 * whole, sine, -sine)


@macro
def _sinc(x: Array) -> Array:
    # Adding zero drops the sign that the whole numbers would otherwise give to theirs.
    return where(abs(x) < 2.0**-30, 1, sin_of_half_turns(x) / (math.pi * x) + 0)


def sinc(x: ArrayLike) -> Array:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at zero.

    >>> sr.sinc(sr.asarray([0, 0.5, 2]))
    Array([1.        , 0.63661977, 0.        ])
    """
    (given,) = as_arrays("sinc", x)
    dtype = given.dtype if given.dtype.kind in "fc" else FLOAT64
    result = has_derivative("sinc", _sinc)(widened(build.cast(given, dtype)))
    return build.as_result(build.cast(result, dtype))
