"""Floats with a second exponent, whose products cannot leave the range. All functions work on the bits.

A number is a pair `(m, k)`, in the place of a complex one, and means `m * 2**(k * unit)`. The unit is half of the
largest exponent, and `m` lies within half a unit of 1. So two of them multiply, and round, as any floats do.
"""

from shaderray._shader.formats import Format
from shaderray._shader.ir import Value, clamp, const, opaque, select
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.scaling import scale
from shaderray._shader.types import I32

_FARTHEST = 8  # units; past these everything is zero or infinite


def _unit_bits(layout: Format) -> int:
    return layout.bias.bit_length() - 1


def _units(layout: Format, biased: Value) -> Value:
    """Return the whole number of units that is nearest to an exponent."""
    return biased + ((1 << _unit_bits(layout) - 1) - layout.bias) >> _unit_bits(layout)


def one(layout: Format) -> Complex:
    return Complex(const(layout.word, layout.one), const(layout.word, 0))


def lengthen(layout: Format, bits: Value) -> Complex:
    units = _units(layout, layout.normalize(bits)[0])
    return Complex(scale(layout, -(units << _unit_bits(layout)), bits), units.bits.to(layout.word))


def multiply(layout: Format, a: Complex, b: Complex) -> Complex:
    bits = opaque(a.real.bitcast(layout.float) * b.real.bitcast(layout.float)).bits
    units = select(layout.is_finite(bits) & ~layout.is_zero(bits), _units(layout, layout.exponent(bits)), 0)
    step = units.bits.to(layout.word)
    return Complex(bits - (step << _unit_bits(layout) + layout.precision), a.imag + b.imag + step)


def shorten(layout: Format, x: Complex) -> Value:
    return scale(layout, clamp(x.imag.to(I32), -_FARTHEST, _FARTHEST) << _unit_bits(layout), x.real)
