"""Logarithms and exponentials with the same bits on every device. They define random streams, so none may change.

The library's own use `fma`, which a driver rounds once or twice as it likes. These round every step, and are a few
ULP from the truth. float32 serves only to accept or reject a draw, and takes no special values.
"""

import math
import struct
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeAlias

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.formats import format_of
from shaderray._shader.ir import ZERO, Value, const, opaque, pack
from shaderray._shader.math import floats
from shaderray._shader.memory import Table
from shaderray._shader.types import F32, F64, I32, U64

Number: TypeAlias = "Real | float"

_LN2_HIGH = {32: 355 / 512, 64: 0x162E42FEE / 2**33}  # short, so that their whole multiples are exact
_LN2_LOW = {32: math.log(2) - 355 / 512, 64: 1.9082149292705877e-10}


class Real:
    """A float whose operators each round once."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def _of(self, other: Number) -> Value:
        return other.value if isinstance(other, Real) else const(self.value.type, other)

    def __add__(self, other: Number) -> "Real":
        return Real(opaque(self.value + self._of(other)))

    def __sub__(self, other: Number) -> "Real":
        return Real(opaque(self.value - self._of(other)))

    def __rsub__(self, other: float) -> "Real":
        return Real(opaque(other - self.value))

    def __mul__(self, other: Number) -> "Real":
        return Real(opaque(self.value * self._of(other)))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Real") -> "Real":
        return self * reciprocal(other) if self.value.type is F32 else Real(opaque(self.value / other.value))

    def __neg__(self) -> "Real":
        return Real((self.value.bits ^ format_of(self.value).sign).bitcast(self.value.type))

    def __lt__(self, other: Number) -> Value:
        return self.value < self._of(other)

    def __gt__(self, other: Number) -> Value:
        return self.value > self._of(other)

    def is_within(self, limit: float) -> Value:
        return floats.is_within(self.value, limit)


def choose(condition: Value, chosen: Number, otherwise: Real) -> Real:
    return Real(floats.choose(condition, chosen.value if isinstance(chosen, Real) else chosen, otherwise.value))


def routine(build: Callable[..., Real]) -> Callable[..., Real]:
    """As `function`, for one of `Real` numbers."""
    traced = function(wraps(build)(lambda *values: build(*map(Real, values)).value))
    return lambda *numbers: Real(traced(*(x.value for x in numbers)))


@routine
def reciprocal(x: Real) -> Real:
    """Of a positive float32: Newton's steps from a guess on the bits, since a driver's quotient is its own."""
    guess = Real((0x7EF311C7 - x.value.bits).bitcast(F32))
    for _ in range(3):
        guess = guess + guess * (1 - x * guess)
    return guess


def series(x: Real, coefficients: Sequence[float]) -> Real:
    """Evaluate a polynomial whose lowest power comes first. float64 may be emulated, so it takes a loop."""
    last, *others = reversed(coefficients)
    start, terms = const(x.value.type, last), len(others)
    if x.value.type is F32:
        total = Real(start)
        for coefficient in others:
            total = total * x + coefficient
        return total
    table, so_far = Table(struct.unpack(f"<{2 * terms}I", struct.pack(f"<{terms}d", *others))), Variable(start)
    with loop(ZERO + terms, most=terms) as turn:
        term = pack(U64, table[2 * turn], table[2 * turn + 1]).bitcast(F64)
        so_far.set((Real(so_far.get()) * x + Real(term)).value)
    return Real(so_far.get())


def arctanh_rest(s: Real) -> Real:
    """Return `(arctanh(s) - s) / s**3`, for `|s|` up to 0.18."""
    return series(s * s, [1 / (2 * n + 3) for n in range(4 if s.value.type is F32 else 10)])


@routine
def log_of(x: Real, excess: Real) -> Real:
    """Return the logarithm of a positive `x`. Near 1 it is taken from `excess`, which is `x - 1` with more digits."""
    layout, kind = format_of(x.value), x.value.type
    exponent, significand = layout.normalize(x.value.bits)
    is_high = significand > int(math.sqrt(2) * layout.implicit)
    power = exponent - layout.bias + is_high.to(I32)
    near_one = layout.fraction(significand) | layout.one - (is_high.to(layout.word) << layout.precision)
    f = choose(power.eq(0), excess, Real(near_one.bitcast(kind)) - 1)
    s = f / (f + 2)
    # Twice s is f - f * s, and so the rounding of s reaches only the small terms.
    return Real(opaque(power.to(kind))) * math.log(2) + (f - s * (f - 2 * s * s * arctanh_rest(s)))


def _with_special_values(x: Value, logarithm: Real) -> Real:
    result = floats.choose(floats.is_negative(x), math.nan, floats.choose(floats.is_finite(x), logarithm.value, x))
    return Real(floats.choose(floats.is_zero(x), -math.inf, result))


def log(x: Real) -> Real:
    return _with_special_values(x.value, log_of(x, x - 1))


def log1p(x: Real) -> Real:
    total = x + 1
    return _with_special_values(total.value, log_of(total, x))


def _exponentials(x: Real) -> tuple[Real, Real]:
    """Return `exp(x)` and `exp(x) - 1`. For float32, `x` is taken to be within 80, so that nothing underflows."""
    bits = x.value.type.bits
    bounded = Real(floats.limit_magnitude(x.value, 80 if bits == 32 else 750))
    whole, power = floats.nearest_integer((bounded * (1 / math.log(2))).value)
    r = bounded - Real(whole) * _LN2_HIGH[bits] - Real(whole) * _LN2_LOW[bits]
    rise = r * series(r, [1 / math.factorial(n + 1) for n in range(7 if bits == 32 else 13)])
    result = choose(floats.is_nan(x.value), x, Real(opaque(floats.scale((rise + 1).value, power))))
    return result, choose(power.eq(0), rise, result - 1)


@routine
def exp(x: Real) -> Real:
    return _exponentials(x)[0]


@routine
def expm1(x: Real) -> Real:
    return _exponentials(x)[1]


def _on_bits(build: Callable[[Real], Real]) -> Callable[[Value], Value]:
    return lambda bits: opaque(build(Real(bits.bitcast(F64))).value).bits


# Elementwise operations on float64, each given and returning the bits.
OPERATIONS = {
    "repeatable_log": _on_bits(log),
    "repeatable_log1p": _on_bits(log1p),
    "repeatable_exp": _on_bits(exp),
    "repeatable_expm1": _on_bits(expm1),
}
