"""The rules of the elementwise operations: for each operand, `rule(cotangent, result, *operands)`.

None stands for a derivative of zero. Complex cotangents are not conjugated, as in JAX, so one rule serves the real
and the complex form of a holomorphic function. The caller sees to it that a cotangent of zero gives zero.
"""

import math
from collections.abc import Callable

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.dtypes import INT32
from shaderray._numpy.custom_gradients import Rule
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import copysign, hypot, isinf, isnan, rint, sign, signbit, sqrt
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.math.transcendental import cos, cosh, exp, log, sin, sinh
from shaderray._numpy.unused_gradients import if_used, is_ordinary, times, weighted
from shaderray._scipy.special.logistic import expit
from shaderray._transforms.grad.special_derivatives import SPECIAL_DERIVATIVES
from shaderray._transforms.grad.transposition import zero

_LN2 = math.log(2)
_SINC_SERIES = tuple((-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(1, 8))


def _same(cotangent: Array, *values: Array) -> Array:
    return cotangent


def _negated(cotangent: Array, *values: Array) -> Array:
    return -cotangent


def _mirrored(rule: Rule) -> tuple[Rule, Rule]:
    """Return the rules of a symmetric function, given that of its first operand."""
    return rule, lambda cotangent, result, a, b: rule(cotangent, result, b, a)


def _unless(loses: Callable[[Array, Array], Array]) -> tuple[Rule, Rule]:
    """Return the rules of a choice between two operands. In a tie each gets half."""
    return _mirrored(lambda ct, _, a, b: where(loses(a, b), 0, where(a == b, 0.5 * ct, ct)))


def _unless_cleared(cotangent: Array, result: Array, term: Array) -> Array:
    """Return the cotangent of a term, given a result that is that term with 0 for some of its NaNs."""
    return where(isnan(term) & ~isnan(result), 0, cotangent)


def _nonzero(x: Array) -> Array:
    return where(x == 0, 1, x)


def _of_sign(cotangent: Array, result: Array, z: Array) -> Array:
    if z.dtype.kind != "c":
        return build.stretch(zero(z), z.shape)
    return 1j * (cotangent * result).imag / _nonzero(z)


def _lead(a: Array, b: Array) -> Array:
    return where(isinf(a) & (a == b), 0, widened(a) - widened(b))


def _direction(x: Array, length: Array) -> Array:
    return where(isinf(x), copysign(1, x), x / _nonzero(length))


def _over_squared_length(x: Array, a: Array, b: Array) -> Array:
    length = _nonzero(hypot(a, b))
    return where(isinf(length), 0, x / length / length)


def _polynomial(coefficients: tuple[float, ...], x: Array) -> Array:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


def _of_sinc(cotangent: Array, result: Array, x: Array) -> Array:
    angle = math.pi * x
    near_zero = math.pi * angle * _polynomial(_SINC_SERIES, angle * angle)
    return cotangent * where(abs(angle) < 0.5, near_zero, where(isinf(angle), 0, (cos(angle) - result) / x))


def _of_base(cotangent: Array, result: Array, x: Array, y: Array) -> Array:
    slope = times(y, x ** where((x == 0) & (y == 0), 1, y - 1))
    return weighted(slope, cotangent) if has_pole(y) else times(cotangent, slope)


def has_pole(exponent: Array) -> bool:
    """Tell whether the derivative of a power may be infinite at a base of zero."""
    return not is_ordinary(exponent) or bool(exponent._cell.node.attr.real < 1)


def _scaled(power: Array, x: Array) -> Array:
    return build.apply("scale", x.dtype, power, x)


DERIVATIVES: dict[str, tuple[Rule | None, ...]] = {
    primitives.COPY: (_same,),
    primitives.CAST: (_same,),
    primitives.WHERE: (None, lambda ct, _, mask, *__: where(mask, ct, 0), lambda ct, _, mask, *__: where(mask, 0, ct)),
    primitives.COMPLEX: (lambda ct, *_: ct.real, lambda ct, *_: -ct.imag),
    primitives.TALLY: (None, lambda ct, _, mask, x: where(mask, ct.real, 0)),
    primitives.TALLIED_MEAN: (lambda ct, _, z: ct / z.imag,),
    primitives.IF_USED: (None, lambda ct, result, _, term: _unless_cleared(ct, result, term)),
    primitives.TIMES: _mirrored(lambda ct, result, a, b: times(_unless_cleared(ct, result, a * b), b)),
    "real": (_same,),
    "imag": (lambda ct, *_: from_parts(zero(ct), -ct),),
    "conjugate": (lambda ct, *_: ct.conj(),),
    "positive": (_same,),
    "negative": (_negated,),
    "add": (_same, _same),
    "subtract": (_same, _negated),
    "multiply": _mirrored(lambda ct, _, a, b: times(ct, b)),
    "divide": (
        lambda ct, _, a, b: ct / b if is_ordinary(b) else if_used(ct, ct / b),
        lambda ct, result, a, b: -ct * result / b,
    ),
    "remainder": (_same, lambda ct, _, a, b: -ct * (a // b)),
    "fmod": (_same, lambda ct, result, a, b: ct * rint((result - a) / b)),
    "absolute": (lambda ct, _, x: times(ct, sign(x).conj()),),
    "sign": (_of_sign,),
    "copysign": (lambda ct, _, a, b: where(signbit(a) == signbit(b), ct, -ct), None),
    "heaviside": (None, lambda ct, _, x, at_zero: where(x == 0, ct, 0)),
    "nextafter": (_same, None),
    "scale": (None, lambda ct, _, power, x: _scaled(power, ct)),
    "mantissa": (lambda ct, _, x: _scaled(-build.apply("exponent", INT32, x), ct),),
    "maximum": _unless(lambda a, b: a < b),
    "minimum": _unless(lambda a, b: a > b),
    "fmax": _unless(lambda a, b: (a < b) | isnan(a)),
    "fmin": _unless(lambda a, b: (a > b) | isnan(a)),
    "hypot": _mirrored(lambda ct, result, a, b: times(ct, _direction(a, result))),
    "sqrt": (lambda ct, result, x: 0.5 * ct / result,),
    "cbrt": (lambda ct, result, x: ct / (3 * result * result),),
    "power": (
        _of_base,
        lambda ct, result, x, y: times(ct, times(result, log(_nonzero(x)))),
    ),
    "exp": (lambda ct, result, x: ct * result,),
    "exp2": (lambda ct, result, x: ct * result * _LN2,),
    "expm1": (lambda ct, _, x: ct * exp(x),),
    "log": (lambda ct, _, x: ct / x,),
    "repeatable_exp": (lambda ct, result, x: ct * result,),
    "repeatable_expm1": (lambda ct, _, x: ct * exp(x),),
    "log2": (lambda ct, _, x: ct / x * (1 / _LN2),),
    "log10": (lambda ct, _, x: ct / x * (1 / math.log(10)),),
    "log1p": (lambda ct, _, x: ct / (1 + x),),
    "logaddexp": _mirrored(lambda ct, _, a, b: ct * expit(_lead(a, b))),
    "logaddexp2": _mirrored(lambda ct, _, a, b: ct * expit(_LN2 * _lead(a, b))),
    "sin": (lambda ct, _, x: ct * cos(x),),
    "cos": (lambda ct, _, x: -ct * sin(x),),
    "tan": (lambda ct, result, x: ct * (1 + result * result),),
    "arcsin": (lambda ct, _, x: ct / sqrt((1 - x) * (1 + x)),),
    "arccos": (lambda ct, _, x: -ct / sqrt((1 - x) * (1 + x)),),
    "arctan": (lambda ct, _, x: ct / (1 + x * x),),
    "arctan2": (
        lambda ct, _, y, x: ct * _over_squared_length(x, y, x),
        lambda ct, _, y, x: -ct * _over_squared_length(y, y, x),
    ),
    "sinh": (lambda ct, _, x: ct * cosh(x),),
    "cosh": (lambda ct, _, x: ct * sinh(x),),
    "tanh": (lambda ct, result, x: ct * ((1 - result) * (1 + result)),),
    "arcsinh": (lambda ct, _, x: ct / (sqrt(1 + x * x) if x.dtype.kind == "c" else hypot(1, x)),),
    "arccosh": (lambda ct, _, x: ct / (sqrt(x - 1) * sqrt(x + 1)),),
    "arctanh": (lambda ct, _, x: ct / ((1 - x) * (1 + x)),),
    # The rest are composed of several operations, and come here through `has_derivative`.
    "sinc": (_of_sinc,),
    **SPECIAL_DERIVATIVES,
}

# The rules of these give zero for a cotangent of zero as they are, whatever the operands; except at poles.
KEEPING_ZEROS = frozenset(
    {primitives.COPY, primitives.CAST, primitives.WHERE, primitives.COMPLEX, "real", "imag", "conjugate", "positive"}
    | {"negative", "add", "subtract", "copysign", "heaviside", "nextafter", "scale", "mantissa"}
    | {"maximum", "minimum", "fmax", "fmin", "multiply", "divide", "absolute", "hypot", "power"}
    | {primitives.IF_USED, primitives.TIMES, primitives.TALLY}
)
