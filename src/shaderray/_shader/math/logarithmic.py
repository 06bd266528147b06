"""The relatives of exp and log: other bases, and log1p."""

import math

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, fma, opaque
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import add, multiply, subtract
from shaderray._shader.math.exponential import beyond_range, curvature, log, precise_log2
from shaderray._shader.math.floats import (
    choose,
    is_finite,
    is_nan,
    is_negative,
    is_within,
    is_zero,
    limit_magnitude,
    nearest_integer,
    scale,
)


@function
def exp2(x: Value) -> Value:
    bounded = limit_magnitude(x, beyond_range(x))
    k, exponent = nearest_integer(bounded)
    r = multiply(subtract(bounded, k), math.log(2))
    return choose(is_nan(x), x, scale(opaque(fma(r * r, curvature(r), r)) + 1.0, exponent))


def _within_domain(x: Value, logarithm: Value) -> Value:
    result = choose(is_negative(x), math.nan, choose(is_finite(x), logarithm, x))
    return choose(is_zero(x), -math.inf, result)


@function
def log2(x: Value) -> Value:
    return _within_domain(x, add(*precise_log2(x)))


@function
def log10(x: Value) -> Value:
    """So nearly rounded that the logarithm of a power of ten is a whole number."""
    high, low = precise_log2(x)
    unit_high, unit_low = coefficients.LOG10_OF_2[x.type.bits]
    return _within_domain(x, fma(high, unit_high, opaque(fma(high, unit_low, low * math.log10(2)))))


@function
def log1p(x: Value) -> Value:
    """What rounding takes from `1 + x` is put back, times the slope of the logarithm there."""
    precision = format_of(x).precision
    total = add(x, 1.0)
    lost = subtract(x, subtract(total, 1.0))
    correction = choose(is_zero(total) | ~is_within(x, 2.0**precision), 0.0, lost / total)
    return choose(is_within(x, 2.0 ** -(precision + 2)), x, opaque(log(total)) + correction)
