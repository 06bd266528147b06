"""sinh, cosh and the inverse hyperbolic functions, in forms where nothing cancels or overflows early."""

import math

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, fma, minimum, opaque, polynomial
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import add, divide, multiply, sqrt, subtract
from shaderray._shader.math.exponential import beyond_range, split_exp
from shaderray._shader.math.floats import (
    choose,
    copysign,
    is_exactly,
    is_nan,
    is_negative,
    is_within,
    limit_magnitude,
    magnitude,
    power_of_two,
    scale,
)
from shaderray._shader.math.logarithmic import log1p


def _mean_of_exponentials(x: Value, sign: float) -> Value:
    """Return `(exp(|x|) + sign * exp(-|x|)) / 2`. The power of two is applied last."""
    q, k = split_exp(magnitude(limit_magnitude(x, beyond_range(x) * math.log(2))))
    falling = divide(power_of_two(-2 * minimum(k, 32), x), add(q, 1.0))
    return choose(is_nan(x), x, scale(opaque(fma(falling, sign, q)) + 1.0, k - 1))


@function
def sinh(x: Value) -> Value:
    size = magnitude(x)
    square = size * size
    small = fma(size * square, polynomial(square, coefficients.SINH[x.type.bits]), size)
    return copysign(choose(is_within(x, 1.0), small, _mean_of_exponentials(x, -1.0)), x)


@function
def cosh(x: Value) -> Value:
    return _mean_of_exponentials(x, 1.0)


def _log_of_sum(t: Value, rest: Value) -> Value:
    """Return `log(1 + t + rest)`, where `rest` approaches `t` as that grows, and may overflow then."""
    is_large = ~is_within(t, 2.0 ** (format_of(t).precision + 2))
    logarithm = opaque(log1p(choose(is_large, t, add(t, rest))))
    return choose(is_large, add(logarithm, math.log(2)), logarithm)


@function
def arcsinh(x: Value) -> Value:
    size = magnitude(x)
    square = multiply(size, size)
    return copysign(_log_of_sum(size, divide(square, add(sqrt(add(square, 1.0)), 1.0))), x)


@function
def arccosh(x: Value) -> Value:
    t = subtract(x, 1.0)
    return choose(is_negative(t), math.nan, _log_of_sum(t, sqrt(opaque(fma(t, t, t + t)))))


@function
def arctanh(x: Value) -> Value:
    """`log1p(2x / (1 - x)) / 2`, with the exact `2x` taken out of the quotient."""
    size = magnitude(x)
    rest = divide(multiply(size, size), opaque(1.0 - size))
    result = multiply(opaque(log1p(multiply(add(size, rest), 2.0))), 0.5)
    return copysign(choose(~is_within(x, 1.0) & ~is_exactly(size, 1.0), math.nan, result), x)
