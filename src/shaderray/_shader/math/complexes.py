"""Complex arithmetic on pairs of floats, with C99's special values."""

import math
from typing import NamedTuple

from shaderray._shader.control import Variable, loop
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, leading_zeros, opaque, select
from shaderray._shader.math import arithmetic as real
from shaderray._shader.math import exponential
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
    limit_magnitude,
    magnitude,
    negate_where,
    power_of_two,
    scale,
)
from shaderray._shader.math.logarithmic import exp2
from shaderray._shader.math.trigonometric import cos, reduced, sin, sine_and_cosine
from shaderray._shader.types import F32, I32


class Complex(NamedTuple):
    real: Value
    imag: Value


def add(a: Complex, b: Complex) -> Complex:
    return Complex(real.add(a.real, b.real), real.add(a.imag, b.imag))


def subtract(a: Complex, b: Complex) -> Complex:
    return Complex(real.subtract(a.real, b.real), real.subtract(a.imag, b.imag))


def multiply(a: Complex, b: Complex) -> Complex:
    return Complex(
        real.subtract(real.multiply(a.real, b.real), real.multiply(a.imag, b.imag)),
        real.add(real.multiply(a.real, b.imag), real.multiply(a.imag, b.real)),
    )


def _off_the_ends(x: Value, y: Value) -> tuple[tuple[Value, Value], Value]:
    """As `near_one`, for float64, but only so far that sums cannot overflow, nor terms turn subnormal."""
    z = Complex(x, y)
    exponent = select(_are_within(z, 2.0**-900), const(I32, -100), (~_are_within(z, 2.0**1023)).to(I32))
    return (real.multiply(x, power_of_two(-exponent, x)), real.multiply(y, power_of_two(-exponent, x))), exponent


def divide(a: Complex, b: Complex) -> Complex:
    # float32 may flush a term that still counts, so there both numbers are brought all the way to 1.
    (top, up), (bottom, down) = map(real.near_one if a.real.type is F32 else _off_the_ends, *zip(a, b))
    return Complex(*(scale(part, up - down) for part in _smith(Complex(*top), Complex(*bottom))))


def _smith(a: Complex, b: Complex) -> Complex:
    """Smith's method: dividing through by the larger part of `b` keeps its square from overflowing."""
    is_steep = is_within(b.real, b.imag)
    large, small = choose(is_steep, b.imag, b.real), choose(is_steep, b.real, b.imag)
    first, second = choose(is_steep, a.imag, a.real), choose(is_steep, a.real, a.imag)
    by_zero = is_zero(large)
    ratio = real.divide(small, large)
    bottom = choose(by_zero, 0.0, real.add(large, real.multiply(small, ratio)))
    along = real.add(first, real.multiply(second, ratio))
    crossed = real.multiply(first, ratio)
    across = real.subtract(choose(is_steep, crossed, second), choose(is_steep, second, crossed))
    return Complex(
        real.divide(choose(by_zero, a.real, along), bottom), real.divide(choose(by_zero, a.imag, across), bottom)
    )


def absolute(z: Complex) -> Value:
    return real.hypot(z.real, z.imag)


def sign(z: Complex) -> Complex:
    """Return `z / |z|`. As in NumPy, one infinite part gives its own direction, and two give NaN."""
    x, y = z
    is_huge, is_tiny = ~_are_within(z, 2.0 ** (format_of(x).bias - 2)), _are_within(z, 2.0**-100)
    factor = choose(is_huge, 0.25, choose(is_tiny, 2.0**64, const(x.type, 1.0)))
    scaled = [real.multiply(part, factor) for part in z]
    length = real.hypot(*scaled)

    def direction(part: Value, other: Value) -> Value:
        at_infinity = choose(is_infinite(part), copysign(const(x.type, 1.0), part), real.divide(part, length))
        result = choose(is_zero(length) | is_infinite(other), 0.0, at_infinity)
        return choose(is_infinite(x) & is_infinite(y), math.nan, result)

    return Complex(direction(*scaled), direction(*reversed(scaled)))


def _are_within(z: Complex, limit: float) -> Value:
    return is_within(z.real, limit) & is_within(z.imag, limit)


def whole_power(exponent: Value, base: Complex) -> Complex:
    """Return `base**exponent` by repeated squaring, for an i32 from 1 to 127."""
    result, square = ([Variable(part) for part in base] for _ in range(2))
    with loop(31 - leading_zeros(exponent | 1), most=6) as turn:
        so_far, factor = (Complex(*(part.get() for part in z)) for z in (result, square))
        factor = multiply(factor, factor)
        is_used = (exponent.bits >> turn + 1 & 1).ne(0)
        # Starting from the lowest bit that is set spares a product with 1, which would turn inf into NaN.
        is_first = (exponent.bits << 31 - turn).eq(0)
        for k, product in enumerate(multiply(so_far, factor)):
            result[k].set(choose(is_used, choose(is_first, factor[k], product), so_far[k]))
            square[k].set(factor[k])
    return Complex(*(part.get() for part in result))


def exp(z: Complex, is_binary: bool = False) -> Complex:
    x, y = z
    # Near overflow the length is applied in two halves, since a small cosine may bring it back in range.
    is_large = ~is_negative(x) & ~is_within(x, 64.0)
    length = opaque((exp2 if is_binary else exponential.exp)(choose(is_large, real.multiply(x, 0.5), x)))
    again = choose(~is_large, 1.0, length)
    sine, cosine = sine_and_cosine(*reduced(y, is_binary))
    turned = (choose(~is_finite(y), math.nan, part) for part in (cosine, negate_where(is_negative(y), sine)))
    re, im = (real.multiply(real.multiply(opaque(part), length), again) for part in turned)
    # A sine that was flushed to zero still makes an infinite part.
    im = choose(is_infinite(length) & is_finite(y), copysign(length, negate_where(is_negative(y), sine)), im)
    is_lost = is_infinite(x) & ~is_finite(y)
    re = choose(is_lost, length, re)
    im = choose(is_lost & is_negative(x), copysign(length, y), im)
    return Complex(re, choose(is_zero(y), y, im))


def sqrt(z: Complex) -> Complex:
    x, y = z
    layout = format_of(x)
    is_huge, is_tiny = ~_are_within(z, 2.0 ** (layout.bias - 2)), _are_within(z, 2.0 ** (8 - layout.bias))
    one = const(x.type, 1.0)
    down = choose(is_huge, 1 / 16, choose(is_tiny, 2.0**64, one))
    up = choose(is_huge, 4.0, choose(is_tiny, 2.0**-32, one))
    a, b = real.multiply(magnitude(x), down), real.multiply(y, down)
    large = real.multiply(real.sqrt(real.multiply(real.add(a, real.hypot(a, b)), 0.5)), up)
    small = choose(is_zero(large), 0.0, real.divide(magnitude(y), real.add(large, large)))
    re, im = choose(is_negative(x), small, large), choose(is_negative(x), large, small)
    return Complex(choose(is_infinite(y), math.inf, re), copysign(choose(is_infinite(y), math.inf, im), y))


def tanh(z: Complex) -> Complex:
    """`(sinh x cosh x + i sin y cos y) / (sinh(x)**2 + cos(y)**2)`, in which nothing cancels."""
    x, y = z
    size = magnitude(limit_magnitude(x, 24.0))
    grown = opaque(exponential.expm1(size))
    shrunk = real.divide(const(x.type, 1.0), real.add(grown, 1.0))
    sinh = real.multiply(real.add(grown, real.multiply(grown, shrunk)), 0.5)
    sine, cosine = opaque(sin(y)), opaque(cos(y))
    bottom = real.add(real.multiply(sinh, sinh), real.multiply(cosine, cosine))
    re = real.divide(real.multiply(sinh, real.add(sinh, shrunk)), bottom)
    im = real.divide(real.multiply(sine, cosine), bottom)
    is_flat = is_exactly(size, 24.0) & (is_finite(y) | is_infinite(x))
    re = negate_where(is_negative(x), choose(is_flat, 1.0, re))
    im = choose(is_flat, copysign(const(x.type, 0.0), im), im)
    return Complex(choose(is_nan(x) | is_zero(x), x, re), choose(is_zero(y), y, choose(is_nan(x), x, im)))
