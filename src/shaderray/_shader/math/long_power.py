"""Complex power of any exponent: `exp(w * log(z))`, with as many digits in the logarithm as `w` has before its point.

The numbers are arrays of complex digits, the units first, whose length is chosen at run time. A digit is signed,
and so short that products and their sums need no carry until the end of a pass. Each place in the code that reads or
writes an array costs Mesa's GL much time to compile, so there are as few as may be.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from shaderray._shader.control import Variable, function, loop, when
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, maximum, minimum, pack, select, vector
from shaderray._shader.math.arithmetic import add, multiply
from shaderray._shader.math.coefficients import LONG_BITS
from shaderray._shader.math.complex_power import (
    INVERSE_UNITS,
    UNITS,
    Turned,
    exponent_of,
    from_units,
    rough_log,
    smallness,
    turned,
)
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.fixed import digits_of, word_of
from shaderray._shader.math.floats import choose, is_finite, is_nan, is_negative
from shaderray._shader.memory import Local, Table
from shaderray._shader.types import F32, I32, I64, PAIR, U64

_BITS = 14
_Digit: TypeAlias = list[Value]  # real and imaginary, as i32


class _Number:
    def __init__(self, length: int) -> None:
        self._digits = Local(PAIR, length)

    def __getitem__(self, place: Value) -> _Digit:
        both = self._digits[place]
        return [both[0].signed, both[1].signed]

    def __setitem__(self, place: Value, digit: _Digit) -> None:
        self._digits[place] = pack(PAIR, *(part.bits for part in digit))

    def add(self, place: Value, digit: _Digit) -> None:
        self[place] = [a + b for a, b in zip(self[place], digit)]


def _times(a: _Digit, b: _Digit) -> _Digit:
    return [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]


def _split(x: Value) -> tuple[Value, Value]:
    """Return the nearest multiple of the base, as a count, and the rest."""
    carry = x + (1 << _BITS - 1) >> _BITS
    return carry, x - (carry << _BITS)


class _Carry:
    """What passes from one digit to the next."""

    def __init__(self, zero: Value) -> None:
        self.parts = [Variable(zero), Variable(zero)]

    def add(self, digit: _Digit) -> None:
        for part, more in zip(self.parts, digit):
            so_far = part.get()
            part.set(so_far + more.to(so_far.type))

    def take_digit(self) -> _Digit:
        carries, digit = zip(*(_split(part.get()) for part in self.parts))
        for part, carry in zip(self.parts, carries):
            part.set(carry)
        return [part.to(I32) for part in digit]


def _digit_of(z: Complex, power: Value) -> _Digit:
    """Return the units of `z * 2**power`."""
    sizes = [(word_of(part, power) & (1 << _BITS) - 1).signed for part in z]
    return [select(is_negative(part), -size, size) for part, size in zip(z, sizes)]


class _Arithmetic:
    """Digits up to the place `last` are right but for a few thousand units of that one; the next is a guard."""

    def __init__(self, last: Value, most: int) -> None:
        self.last, self.most = minimum(last, most), most

    def number(self) -> _Number:
        return _Number(self.most + 2)

    def upward(self) -> Iterator[Value]:
        with loop(self.last + 2, most=self.most + 2) as turn:
            yield self.last + 1 - turn

    def constant(self, parts: tuple[int, ...], place: Value) -> _Digit:
        tops = [part >> LONG_BITS - _BITS * (self.most + 1) for part in parts]
        return [Table(digits_of(top, self.most + 2, _BITS))[place].signed for top in tops]

    def product(self, a: _Number, times: Callable[[_Digit, Value], _Digit]) -> Iterator[tuple[Value, _Digit]]:
        """Yield places and digits from the lowest. `times` multiplies a digit by the other factor's at a place."""
        carry = _Carry(const(I64, 0))
        for place in self.upward():
            with loop(place + 1, most=self.most // 2 + 2) as own:
                carry.add(times(a[own], place - own))
            yield place, carry.take_digit()

    def multiply_by_exp(self, z: _Number, term: _Number, digit: _Digit, place: Value) -> None:
        """Multiply `z` by the exponential of one digit at a place, by Taylor's series. `term` starts as a copy."""
        terms = select(place.eq(1), 3 * self.last + 4, (self.last - 1) // maximum(place - 1, 1))
        with loop(terms, most=16) as turn:
            order = turn + 1
            zeros = order * (place - 1)  # with which this term starts, and which are not stored
            spills = [Variable(const(I32, 0)) for _ in digit]
            with loop(self.last + 1 - zeros, most=3 * self.most // 4 + 1) as at:
                quotients = []
                for spill, product in zip(spills, _times(term[at], digit)):
                    high, low = _split(product)
                    dividend = spill.get() + high
                    # Division is unsigned, so a multiple of the divisor is added first.
                    quotient = ((dividend.bits + (order >> 1) + (order << 16)) // order).signed - (1 << 16)
                    spill.set((dividend - quotient * order.signed << _BITS) + low)
                    quotients.append(quotient)
                term[at] = quotients
                z.add(at + zeros, quotients)


def _log(long: _Arithmetic, base: Turned, term: _Number) -> _Number:
    """Return `log(base)`: the sum of the digits by whose exponentials it must be divided to leave 1."""
    counts = base.exponent, base.quarters
    rest, total, carry = long.number(), long.number(), _Carry(const(I32, 0))
    for place in long.upward():
        rest[place] = term[place] = _digit_of(base.z, _BITS * place.signed - base.exponent)
        carry.add([count * unit for count, unit in zip(counts, long.constant(UNITS, place))])
        total[place] = carry.take_digit()

    leading = [Variable((part * 2.0**_BITS + (2**_BITS + 0.5)).to(I32) - 2**_BITS) for part in rough_log(base)]
    stages = long.last + 1 >> 1
    with loop(stages, most=(long.most + 1) // 2) as turn:
        stage, digit = turn + 1, [part.get() for part in leading]
        long.multiply_by_exp(rest, term, [-part for part in digit], stage)
        carry = _Carry(const(I32, 0))
        for place in long.upward():
            carry.add(rest[place])
            rest[place] = term[place] = settled = carry.take_digit()
            # Once half of the digits are zero, what is left beyond the 1 is its own logarithm.
            left = [select(stage.eq(stages) & place.ne(0), part, 0) for part in settled]
            total.add(place, [part + select(place.eq(stage), own, 0) for part, own in zip(left, digit)])
            for found, part in zip(leading, settled):
                joined = select(place.eq(stage), (part << _BITS) + found.get(), found.get())
                found.set(select(place.eq(stage + 1), part, joined))
    return total


def _power(z: Complex, w: Complex) -> Complex:
    layout = format_of(z.real)
    point = (maximum(maximum(exponent_of(w.real), exponent_of(w.imag)), 0).bits + _BITS - 1) // _BITS
    fraction_digits = (smallness(z, w) + layout.precision + 2 + _BITS) // _BITS
    long = _Arithmetic(point + fraction_digits + 1, most=(layout.bias + layout.precision) // _BITS + 4)

    # With w scaled to below 1, the products have their units at the place `point`.
    scratch = long.number()
    exponent = _log(long, turned(z), scratch)
    for place in long.upward():
        scratch[place] = _digit_of(w, _BITS * (place - point).signed)
    for place, digit in long.product(exponent, lambda digit, at: _times(digit, scratch[at])):
        exponent[place] = digit

    def in_units(digit: _Digit, at: Value) -> _Digit:
        return [part * unit for part, unit in zip(digit, long.constant(INVERSE_UNITS, at))]

    whole, fraction = ([Variable(const(type, 0)) for _ in range(2)] for type in (I32, z.real.type))
    for place, digit in long.product(exponent, in_units):
        # Leaving out the last digit drops the noise, so that what lies on an axis stays there.
        is_fraction = (place > point) & (place < long.last)
        for units, rest, part in zip(whole, fraction, digit):
            shifted = multiply(add(rest.get(), part.to(z.real.type)), 2.0**-_BITS)
            rest.set(choose(is_fraction, shifted, rest.get()))
            units.set(select(place.eq(point), part, units.get()))
        whole[0].set(select((place < point) & digit[0].ne(0), digit[0] << _BITS, whole[0].get()))
    return from_units([units.get() for units in whole], [rest.get() for rest in fraction])


@function
def _power_as_words(x: Value, y: Value, c: Value, d: Value) -> Value:
    """WGSL clears a function's arrays as it is entered, so they have one of their own, which is seldom called."""
    bits = [part.bits for part in _power(Complex(x, y), Complex(c, d))]
    return vector(bits if x.type is F32 else [part[k] for part in bits for k in range(2)])


def complete_power(found: Complex, z: Complex, w: Complex) -> Complex:
    """Return `z**w` where `complex_power.power` gave NaN for finite operands, and elsewhere what that found."""
    parts = [Variable(part) for part in found]
    with when(is_nan(found.real) & is_finite(z.real) & is_finite(z.imag) & is_finite(w.real) & is_finite(w.imag)):
        words = _power_as_words(*z, *w)
        for k, part in enumerate(parts):
            bits = words[k] if z.real.type is F32 else pack(U64, words[2 * k], words[2 * k + 1])
            part.set(bits.bitcast(z.real.type))
    return Complex(*(part.get() for part in parts))
