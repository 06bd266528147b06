"""The inverse trigonometric functions: some quarter turns, plus or minus an angle from a polynomial."""

import math
from collections.abc import Sequence

from shaderray._shader.control import function
from shaderray._shader.ir import Value, const, fma, opaque, polynomial
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import add, divide, multiply, sqrt
from shaderray._shader.math.floats import (
    choose,
    copysign,
    is_nan,
    is_negative,
    is_within,
    is_zero,
    magnitude,
    negate_where,
)


def _angle(quarters: Value, leading: Value, square: Value, series: Sequence[float]) -> Value:
    """Return `quarters * pi / 2 + leading * (1 + square * series(square))`, adding the small terms first."""
    high, low = coefficients.HALF_PI[leading.type.bits]
    tail = opaque(fma(leading * square, polynomial(square, series), quarters * low))
    return add(opaque(fma(quarters, high, leading)), tail)


def _half_angle(x: Value) -> tuple[Value, Value, Value]:
    """Return whether `|x|` is at least 1/2, and the leading term and the square for the series.

    Near 1 that is the series of `2 * arcsin(sqrt((1 - |x|) / 2))`, which is `arccos(|x|)`.
    """
    is_outer = ~is_within(x, 0.5)
    square = choose(is_outer, opaque(fma(magnitude(x), -0.5, 0.5)), multiply(x, x))
    return is_outer, choose(is_outer, multiply(sqrt(square), 2.0), magnitude(x)), square


@function
def arcsin(x: Value) -> Value:
    is_outer, leading, square = _half_angle(x)
    size = _angle(is_outer.to(x.type), negate_where(is_outer, leading), square, coefficients.ASIN[x.type.bits])
    return copysign(size, x)


@function
def arccos(x: Value) -> Value:
    is_outer, leading, square = _half_angle(x)
    quarters = choose(~is_outer, 1.0, choose(is_negative(x), 2.0, const(x.type, 0.0)))
    return _angle(quarters, negate_where(~is_outer ^ is_negative(x), leading), square, coefficients.ASIN[x.type.bits])


@function
def arctan2(y: Value, x: Value) -> Value:
    is_steep = is_within(x, y)
    small, large = magnitude(choose(is_steep, x, y)), magnitude(choose(is_steep, y, x))
    # The diagonals, infinite ones too, are whole eighths of a turn.
    is_diagonal = small.bits.eq(large.bits) & ~is_zero(y)
    ratio = divide(small, large)
    ratio = choose(is_diagonal | is_nan(ratio), 0.0, ratio)
    ahead = choose(is_steep, 1.0, choose(is_diagonal, 0.5, const(x.type, 0.0)))
    quarters = choose(is_negative(x), opaque(2.0 - ahead), ahead)
    leading = negate_where(is_steep ^ is_negative(x), ratio)
    size = _angle(quarters, leading, multiply(ratio, ratio), coefficients.ATAN[x.type.bits])
    return choose(is_nan(x) | is_nan(y), math.nan, copysign(size, y))


def arctan(x: Value) -> Value:
    return arctan2(x, const(x.type, 1.0))
