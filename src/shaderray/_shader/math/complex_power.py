"""Complex power, as `exp(w * log(z))`. The product magnifies any error of the logarithm, so both are in fixed point.

This serves ordinary exponents with a few words. The others are left to long_power.py.
"""

import math
from typing import NamedTuple

from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, maximum, opaque, polynomial, select
from shaderray._shader.math import coefficients, fixed, scaling
from shaderray._shader.math.angles import arctan2
from shaderray._shader.math.arithmetic import add, multiply, subtract
from shaderray._shader.math.coefficients import LONG_BITS, LONG_LN2, LONG_PI
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.exponential import log
from shaderray._shader.math.fixed import Fixed
from shaderray._shader.math.floats import choose, is_negative, is_within, is_zero, magnitude, negate_where
from shaderray._shader.math.trigonometric import sine_and_cosine
from shaderray._shader.types import F32, I32

# Times these, a binary exponent and some quarter turns give a logarithm; and the reverse.
UNITS = LONG_LN2, LONG_PI // 2
INVERSE_UNITS = tuple((1 << 2 * LONG_BITS) // unit for unit in UNITS)

_WORDS = {32: 2, 64: 3}
_LOG_BITS, _EXPONENT_BITS = 11, 9  # before the point, with the sign
_SMALL_BITS = 16  # that a small part of an operand may lose


class Turned(NamedTuple):
    """The number `z * 1j**quarters`, where `z / 2**exponent` has its larger part, the real one, in [1/2, 1)."""

    z: Complex
    exponent: Value
    quarters: Value


def exponent_of(x: Value) -> Value:
    return scaling.exponent(format_of(x), x.bits)


def turned(z: Complex) -> Turned:
    is_steep = is_within(z.real, z.imag)
    large, small = choose(is_steep, z.imag, z.real), choose(is_steep, z.real, z.imag)
    quarters = select(is_steep, 1, select(is_negative(large), 2, 0)).signed
    near_axis = Complex(magnitude(large), negate_where(is_steep ^ is_negative(large), small))
    return Turned(near_axis, exponent_of(large), select(is_negative(z.imag), -quarters, quarters))


def rough_log(base: Turned) -> Complex:
    """Return in float32 the logarithm of `z / 2**exponent`."""
    x, y = (multiply(fixed.word_of(part, 24 - base.exponent).to(F32), 2.0**-24) for part in base.z)
    angle = opaque(arctan2(negate_where(is_negative(base.z.imag), y), x))
    return Complex(multiply(opaque(log(opaque(x * x + y * y))), 0.5), angle)


def smallness(z: Complex, w: Complex) -> Value:
    """Return the further bits that it takes to keep a tiny part of an operand, as a complex-step derivative needs."""
    gap = select(is_zero(z.real) | is_zero(z.imag), 0, abs(exponent_of(z.real) - exponent_of(z.imag)))
    widest = maximum(gap, maximum(-exponent_of(w.real), -exponent_of(w.imag)))
    return select(widest > _SMALL_BITS, widest, 0).bits


def from_units(whole: list[Value], fraction: list[Value]) -> Complex:
    """Return `2**x * 1j**y`, for x and y given as their nearest whole numbers and the rest."""
    like = fraction[0]
    length = opaque(polynomial(multiply(like, math.log(2)), (*coefficients.EXP[like.type.bits], 1.0, 1.0)))
    sine, cosine = sine_and_cosine(multiply(fraction[1], math.pi / 2), whole[1].bits)
    parts = [scaling.scale(format_of(like), whole[0], multiply(opaque(part), length).bits) for part in (cosine, sine)]
    return Complex(*(choose(is_zero(part), 0.0, part) for part in (bits.bitcast(like.type) for bits in parts)))


def _log(base: Turned, count: int) -> list[Fixed]:
    """Return `log(base) / 2**_LOG_BITS`: a guess, and the logarithm of the `1 + t` that dividing it out leaves."""

    def scaled(x: Value) -> Fixed:
        return fixed.negate_where(is_negative(x), fixed.from_float(x, -_LOG_BITS, count))

    guess = rough_log(base)
    shortfall, angle = subtract(const(F32, 0.375), guess.real), fixed.from_float(guess.imag, 0, count)
    (shrink,) = fixed.polynomial(coefficients.POWER_EXP[count], fixed.from_float(shortfall, -1, count))
    square = fixed.multiply(angle, angle)
    (cosine,) = fixed.polynomial(coefficients.POWER_COS[count], square)
    (sinc,) = fixed.polynomial(coefficients.POWER_SINC[count], square)
    sine = fixed.multiply(sinc, angle)
    x, y = (fixed.multiply(fixed.from_float(part, -base.exponent, count), shrink) for part in base.z)
    along = fixed.add(fixed.multiply(x, cosine), fixed.multiply(y, sine))
    across = fixed.subtract(fixed.multiply(y, cosine), fixed.multiply(x, sine))
    t = fixed.subtract(along, fixed.constant(1, _LOG_BITS, count)), across

    a, b = (fixed.to_float(part, const(I32, _LOG_BITS), guess.real) for part in t)
    curvature = multiply(multiply(add(a, b), subtract(a, b)), 0.5), multiply(a, b)
    real, imag = (fixed.subtract(part, scaled(bend)) for part, bend in zip(t, curvature))
    real = fixed.add(real, fixed.subtract(fixed.constant(3, 3 + _LOG_BITS, count), scaled(shortfall)))
    imag = fixed.negate_where(is_negative(base.z.imag), fixed.add(imag, scaled(magnitude(guess.imag))))
    steps = (fixed.constant(unit, LONG_BITS + _LOG_BITS, count) for unit in UNITS)
    return [
        fixed.add_multiple(part, fixed.negate_where(times < 0, step), abs(times).bits)[:-1]
        for part, step, times in zip((real, imag), steps, (base.exponent, base.quarters))
    ]


def power(z: Complex, w: Complex) -> Complex:
    """Return `z**w` for finite operands and a base other than zero; or NaN, where that takes more digits."""
    layout = format_of(z.real)
    count, whole_bits = _WORDS[layout.width], _LOG_BITS + _EXPONENT_BITS + 1

    def times(a: Fixed, factor: Value) -> Fixed:
        product = fixed.multiply_signed(a, fixed.from_float(factor, -_EXPONENT_BITS, count))
        return fixed.negate_where(is_negative(factor), product)

    log_length, angle = _log(turned(z), count)
    growth = fixed.subtract(times(log_length, w.real), times(angle, w.imag))
    phase = fixed.add(times(log_length, w.imag), times(angle, w.real))
    whole, fraction = [], []
    for part, unit in zip((growth, phase), INVERSE_UNITS):
        in_units = fixed.multiply_signed(part, fixed.constant(unit, LONG_BITS + 1, count))
        whole.append(in_units[-1].signed + (1 << 31 - whole_bits) >> 32 - whole_bits)
        rest = fixed.to_float(fixed.shift_left(in_units, whole_bits), const(I32, 0), z.real)
        # Without the noise, what lies on an axis stays there.
        fraction.append(choose(is_within(rest, 2.0 ** -(layout.precision + 3)), 0.0, rest))
    is_modest = is_within(w.real, 2 ** (_EXPONENT_BITS - 1)) & is_within(w.imag, 2 ** (_EXPONENT_BITS - 1))
    real, imag = from_units(whole, fraction)
    return Complex(choose(~is_modest | smallness(z, w).ne(0), math.nan, real), imag)
