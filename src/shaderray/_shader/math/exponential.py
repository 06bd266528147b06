"""exp, log, pow and tanh: a reduction by powers of two, then a polynomial."""

import math

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, emit, fma, minimum, opaque, polynomial, select
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import add, divide, multiply, sqrt, subtract
from shaderray._shader.math.floats import (
    choose,
    copysign,
    is_exactly,
    is_finite,
    is_infinite,
    is_nan,
    is_negative,
    is_within,
    is_zero,
    leading_part,
    limit_magnitude,
    magnitude,
    nearest_integer,
    negate_where,
    power_of_two,
    scale,
)
from shaderray._shader.math.rounding import trunc
from shaderray._shader.types import F32, I32

# The last arguments whose float32 exponentials are normal.
_LOWEST_SINGLE, _HIGHEST_SINGLE = -87.33654, 88.72283


def curvature(r: Value) -> Value:
    """Return `(exp(r) - 1 - r) / r**2` for `|r|` up to `log(2) / 2`."""
    return polynomial(r, coefficients.EXP[r.type.bits])


def reduce_by_ln2(x: Value) -> tuple[Value, Value]:
    """Return r, within `log(2) / 2` of zero, and the i32 k for which `exp(x) = exp(r) * 2**k`."""
    high, low = coefficients.LN2[x.type.bits]
    k, exponent = nearest_integer(x, 1 / math.log(2))
    return fma(k, -low, opaque(fma(k, -high, x))), exponent


def split_exp(x: Value) -> tuple[Value, Value]:
    """Return q and the i32 k for which `exp(x) = (1 + q) * 2**k`."""
    r, k = reduce_by_ln2(x)
    return opaque(fma(r * r, curvature(r), r)), k


def _normal_exp(x: Value) -> Value:
    """Return `exp(x)` where that is a normal number, so that the power of two can be added to the exponent."""
    layout, (r, k) = format_of(x), reduce_by_ln2(x)
    near_one = polynomial(r, (*coefficients.EXP[x.type.bits], 1.0, 1.0))
    return (near_one.bits + (k.to(layout.word) << layout.precision)).bitcast(x.type)


def beyond_range(x: Value) -> float:
    """Return a power of two, as its exponent, past which every result has overflowed or vanished."""
    layout = format_of(x)
    return layout.bias + layout.precision + 4


@function
def exp(x: Value) -> Value:
    if x.type is F32:
        # float32 may flush its subnormals, which leaves just two limits to test, and those on the bits.
        result = choose(x.bits > const(F32, _LOWEST_SINGLE).bits, 0.0, _normal_exp(x))
        result = choose(x.signed > const(F32, _HIGHEST_SINGLE).signed, math.inf, result)
    else:
        q, k = split_exp(limit_magnitude(x, beyond_range(x) * math.log(2)))
        result = scale(q + 1.0, k)
    return choose(is_nan(x), x, result)


@function
def expm1(x: Value) -> Value:
    precision = format_of(x).precision
    bounded = limit_magnitude(x, beyond_range(x) * math.log(2))
    q, k = split_exp(choose(is_negative(x), limit_magnitude(x, precision), bounded))
    # Past 2**(precision + 2) the 1 no longer counts, and the rest of the scale is applied last.
    near = minimum(k, precision + 2)
    factor = power_of_two(near, x)
    result = scale(fma(q, factor, subtract(factor, 1.0)), k - near)
    return choose(is_nan(x) | is_within(x, 2.0 ** -(precision + 2)), x, result)


@function
def tanh(x: Value) -> Value:
    layout = format_of(x)
    square = x * x
    small = fma(x * square, polynomial(square, coefficients.TANH[x.type.bits]), x)
    size = minimum(abs(x), layout.precision / 2)
    # From 1 up, at most a fifth of this term's error reaches the result, so the driver's float32 exp2 will do.
    grown = emit("exp2", F32, (size * (2 / math.log(2)),)) if x.type is F32 else _normal_exp(size + size)
    large = fma(1.0 / (grown + 1.0), -2.0, 1.0)
    is_large = layout.magnitude(x.bits) - layout.one <= layout.infinity - layout.one  # NaN goes the other way
    return copysign(choose(is_large, large, small), x)


def split_log(x: Value) -> tuple[Value, Value]:
    """Return m, between the roots of 1/2 and 2, and the whole number k for which `|x| = m * 2**k`."""
    layout = format_of(x)
    exponent, significand = layout.normalize(x.bits)
    m = layout.fraction(significand) | layout.one
    is_high = m > const(x.type, math.sqrt(2)).bits
    k = exponent - layout.bias + is_high.to(I32)
    return select(is_high, m - layout.implicit, m).bitcast(x.type), opaque(k.to(x.type))


@function
def log(x: Value) -> Value:
    """With `s = (m - 1) / (m + 1)`, `log(m) = 2 atanh(s)`; the exact `m - 1` carries the leading term."""
    high, low = coefficients.LN2[x.type.bits]
    m, k = split_log(x)
    f = subtract(m, 1.0)
    s = f / (f + 2.0)
    square = s * s
    series = square * fma(square, polynomial(square, coefficients.ATANH[x.type.bits]), 1.0)
    correction = opaque(fma(s, fma(series, -2 / 3, f), k * -low))
    result = fma(k, high, subtract(f, correction))
    result = choose(is_negative(x), math.nan, choose(is_finite(x), result, x))
    return choose(is_zero(x), -math.inf, choose(is_finite(x) | is_negative(x), result, x))


def precise_log2(x: Value) -> tuple[Value, Value]:
    """Return `log2(|x|)` as a short leading part and a rest, good to about ten bits more than the type."""
    m, k = split_log(x)
    above, below = subtract(m, 1.0), add(m, 1.0)
    below_high = leading_part(below)
    below_low = subtract(m, subtract(below_high, 1.0))
    # atanh(above / below) = atanh(s) + atanh(t), where s is so short that its cube is exact and t is tiny.
    s = leading_part(above / below, (format_of(x).precision + 1) // 3)
    t = opaque(fma(-s, below_low, opaque(fma(-s, below_high, above)))) / fma(-s, above, below)
    square = multiply(s, s)
    cube, triple = multiply(square, s), multiply(s, 3.0)
    series = polynomial(square, coefficients.ATANH[x.type.bits])
    tail = opaque(fma(cube * square, series, t * fma(t, t, 3.0)))
    high = leading_part(triple + cube + tail)
    low = add(add(subtract(triple, high), cube), tail)
    unit_high, unit_low = coefficients.TWO_THIRDS_OVER_LN2[x.type.bits]
    product, rest = multiply(high, unit_high), opaque(fma(high, unit_low, low * (unit_high + unit_low)))
    leading = leading_part(k + product + rest)
    return leading, add(add(subtract(k, leading), product), rest)


def precise_exp2(high: Value, low: Value) -> Value:
    """Return `2**(high + low)`, so nearly rounded that a representable power comes out exact."""
    total = add(high, low)
    k, exponent = nearest_integer(limit_magnitude(total, beyond_range(high)))
    whole_gone = subtract(high, k)
    f = leading_part(whole_gone + low)
    ln2_high, ln2_low = coefficients.LN2[high.type.bits]
    r_high = multiply(f, ln2_high)
    r_low = opaque(fma(add(subtract(whole_gone, f), low), math.log(2), f * ln2_low))
    r = add(r_high, r_low)
    leading = add(r_high, 1.0)
    rest = add(add(subtract(const(high.type, 1.0), leading), r_high), opaque(fma(r * r, curvature(r), r_low)))
    return scale(choose(~is_within(total, beyond_range(high)), 1.0, leading + rest), exponent)


@function
def power(x: Value, y: Value) -> Value:
    layout = format_of(x)
    log_high, log_low = precise_log2(x)
    bounded = limit_magnitude(y, 2.0 ** (layout.precision + 14))
    y_high = leading_part(bounded)
    low = opaque(fma(subtract(bounded, y_high), log_high, bounded * log_low))
    size = precise_exp2(multiply(y_high, log_high), low)

    at_the_ends = choose(is_zero(x) ^ is_negative(y), 0.0, const(x.type, math.inf))
    size = choose(is_zero(x) | is_infinite(x), at_the_ends, size)
    is_whole = trunc(y).bits.eq(y.bits)
    halved = (y.bits - layout.implicit).bitcast(y.type)
    is_odd = is_whole & ~is_within(y, 1.0) & trunc(halved).bits.ne(halved.bits)
    result = negate_where(is_negative(x) & is_odd, size)
    result = choose(is_exactly(y, 2.0), multiply(x, x), result)
    result = choose(is_exactly(y, -1.0), divide(const(x.type, 1.0), x), result)
    result = choose(is_exactly(y, 0.5), sqrt(magnitude(x)), result)
    is_undefined = is_nan(x) | is_nan(y) | is_negative(x) & is_finite(x) & ~is_zero(x) & ~is_whole
    return choose(is_zero(y) | is_exactly(x, 1.0), 1.0, choose(is_undefined, math.nan, result))
