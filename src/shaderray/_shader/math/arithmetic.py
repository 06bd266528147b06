"""Float arithmetic that rounds once, as written.

A driver's float32 quotient and root are a few ULP off, and fail near the ends of the range. Here they only
give a first guess on the significands, which an exact integer remainder then corrects.
"""

import math

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.formats import SINGLE, format_of
from shaderray._shader.ir import Like, Value, clamp, const, emit, fma, leading_zeros, maximum, opaque, select
from shaderray._shader.math.floats import (
    choose,
    copysign,
    is_finite,
    is_infinite,
    is_nan,
    is_negative,
    is_within,
    is_zero,
    magnitude,
    power_of_two,
)
from shaderray._shader.math.rounding import floor
from shaderray._shader.types import F32, F64


def add(a: Value, b: Like) -> Value:
    return opaque(a + b)


def subtract(a: Value, b: Like) -> Value:
    # Drivers fold x - x to zero, though x may be infinite.
    return opaque(a - (opaque(a) if a is b else b))


def multiply(a: Value, b: Like) -> Value:
    return opaque(a * b)


def divide(a: Value, b: Value) -> Value:
    return opaque(a / (opaque(b) if a is b else b) if a.type is F64 else _divide(a, b))


def sqrt(x: Value) -> Value:
    return opaque(emit("sqrt", F64, (x,)) if x.type is F64 else _sqrt(x))


@function
def _divide(a: Value, b: Value) -> Value:
    top, bottom = SINGLE.fraction(a.bits), SINGLE.fraction(b.bits)
    inverse = 1.0 / (bottom | SINGLE.one).bitcast(F32)
    shifted = opaque(fma((top | SINGLE.one).bitcast(F32), inverse, 4.0))  # rounds to a multiple of 2**-21
    guess, multiple = opaque(fma(shifted, 0.5, -2.0)), shifted.bits - const(F32, 4.0).bits
    rest = (top << 21) - multiple * (bottom | SINGLE.implicit)
    half = fma(rest.signed.to(F32), inverse * 2.0**-45, guess)  # of the significands' quotient

    # Exact products bring back the signs and the exponents, and see to zeros and infinities. Their order keeps the
    # first within the range unless the result leaves it.
    power = (a.bits & SINGLE.sign + SINGLE.infinity).bitcast(F32)
    twice_inverse = (b.bits & SINGLE.sign + SINGLE.infinity ^ SINGLE.infinity).bitcast(F32)
    is_small = (a.bits & SINGLE.sign >> 1).eq(0)
    quotient = multiply(power, select(is_small, twice_inverse, half)) * select(is_small, half, twice_inverse)
    return select(is_nan(a) | is_nan(b), SINGLE.nan, quotient.bits).bitcast(F32)


@function
def _sqrt(x: Value) -> Value:
    reduced = (x.bits - SINGLE.one & 0xFFFFFF) + SINGLE.one  # in [1, 4), an even power of two away
    inverse = emit("rsqrt", F32, (reduced.bitcast(F32),))
    guess = (reduced.bitcast(F32) * inverse).bits
    multiple = guess - (SINGLE.one - SINGLE.implicit)  # of 2**-23
    excess = multiple * multiple - (reduced << (reduced >> 23) - (SINGLE.bias - 23))
    # Newton's step in whole ULP: adding the shifter leaves it, rounded, in the low bits.
    shifter = const(F32, 1.5 * 2**23)
    step = fma(excess.signed.to(F32), inverse * -(2.0**-24), shifter).bits - shifter.bits
    root = guess + step + ((x.bits - reduced).signed >> 1).bits
    # Infinity and NaN are their own roots, and a word of all ones is a NaN.
    special = select((x.bits & SINGLE.infinity).eq(0), x.bits & SINGLE.sign, x.bits | (x.signed >> 31).bits)
    return select(x.bits - SINGLE.implicit < SINGLE.infinity - SINGLE.implicit, root, special).bitcast(F32)


def common_exponent(a: Value, b: Value) -> Value:
    """Return, as an i32, the power of two that the larger number is near. Both it and its inverse are normal."""
    layout = format_of(a)
    largest = maximum(layout.exponent(a.bits), layout.exponent(b.bits))
    return clamp(largest - layout.bias, 1 - layout.bias, layout.bias - 1)


def near_one(a: Value, b: Value) -> tuple[tuple[Value, Value], Value]:
    """Return both numbers over the power of two that brings the larger near 1, and that power as an i32."""
    exponent = common_exponent(a, b)
    return (multiply(a, power_of_two(-exponent, a)), multiply(b, power_of_two(-exponent, a))), exponent


@function
def hypot(a: Value, b: Value) -> Value:
    (x, y), exponent = near_one(a, b)
    length = multiply(sqrt(add(multiply(x, x), multiply(y, y))), power_of_two(exponent, a))
    return choose(is_infinite(a) | is_infinite(b), math.inf, length)


@function
def fmod(a: Value, b: Value) -> Value:
    """The exact remainder with the sign of `a`, by long division of the significands."""
    layout = format_of(a)
    (a_exponent, top), (exponent, bottom) = layout.normalize(a.bits), layout.normalize(b.bits)
    is_undefined = ~is_finite(a) | is_nan(b) | is_zero(b)
    is_whole = is_within(a, b)
    rest = Variable(top)
    turns = select(is_undefined | is_whole, 0, (a_exponent - exponent).bits)
    with loop(turns, most=2 * layout.bias + layout.precision):
        rest.set(_reduce_once(rest.get(), bottom) << 1)
    left = _reduce_once(rest.get(), bottom)
    shift = leading_zeros(left | 1) - (layout.word.bits - 2 - layout.precision)
    size = layout.assemble(exponent + 1 - shift.signed, left << shift, layout.precision + 1)
    result = copysign(select(left.eq(0), 0, size).bitcast(a.type), a)
    return choose(is_undefined, math.nan, choose(is_whole, a, result))


def _reduce_once(rest: Value, divisor: Value) -> Value:
    return select(rest < divisor, rest, rest - divisor)


def _crosses_zero(rest: Value, b: Value) -> Value:
    return ~is_zero(rest) & (is_negative(rest) ^ is_negative(b))


@function
def remainder(a: Value, b: Value) -> Value:
    rest = fmod(a, b)
    return copysign(choose(_crosses_zero(rest, b), add(rest, b), rest), b)


@function
def floor_divide(a: Value, b: Value) -> Value:
    """Python's `//`: the quotient of what is left when the exact remainder is taken away."""
    rest = fmod(a, b)
    quotient = divide(choose(is_zero(b), a, subtract(a, rest)), b)
    quotient = choose(_crosses_zero(rest, b) & ~is_zero(b), subtract(quotient, 1.0), quotient)
    whole = floor(quotient)
    is_nearer_above = is_finite(quotient) & (subtract(quotient, whole) > 0.5)
    whole = choose(is_nearer_above, add(whole, 1.0), whole)
    return copysign(magnitude(whole), (a.bits ^ b.bits).bitcast(a.type))
