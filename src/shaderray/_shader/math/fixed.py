"""Fractions of a few words, for results that are a small difference of large terms.

Arithmetic is modulo 1, so the same words can stand for a number in [0, 1), or for a signed one in [-1/2, 1/2).
Being integers, they have the same bits on every device, and cost less than emulated float64.
"""

from collections.abc import Sequence
from typing import TypeAlias

from shaderray._shader.control import Variable, loop
from shaderray._shader.formats import format_of
from shaderray._shader.ir import ZERO, Like, Value, clamp, coerce, const, leading_zeros, pack, select
from shaderray._shader.memory import Table
from shaderray._shader.types import BOOL, I32, U32, U64

Fixed: TypeAlias = list[Value]  # the lowest word first


def digits_of(number: int, count: int, bits: int = 32) -> tuple[int, ...]:
    """Return the lowest digits of a Python integer, the highest of them first."""
    return tuple(number >> bits * place & (1 << bits) - 1 for place in reversed(range(count)))


def constant(number: int, point: int, count: int) -> Fixed:
    """Return `number / 2**point`."""
    return [const(U32, word) for word in reversed(digits_of(number << 32 * count >> point, count))]


def word_of(x: Value, power: Like) -> Value:
    """Return the lowest word of the whole part of `|x| * 2**power`, for a finite float."""
    layout = format_of(x)
    exponent, significand = layout.unpack(x.bits)
    shift, most = exponent + coerce(power, I32) - (layout.bias + layout.precision), layout.word.bits - 1
    return select(shift < 32, (significand << clamp(shift, 0, 31) >> clamp(-shift, 0, most)).to(U32), 0)


def from_float(x: Value, power: Like, count: int) -> Fixed:
    """Return `|x| * 2**power`."""
    return [word_of(x, power + 32 * (count - place)) for place in range(count)]


def to_float(a: Fixed, power: Value, like: Value) -> Value:
    """Return the signed `a` times `2**power`, in the type of `like`."""
    size, zeros = normalized(magnitude(a))
    layout, top = format_of(like), pack(U64, *size[-2:])
    bits = layout.assemble(power - zeros + (layout.bias - 1), top >> 2 | 1, 61)
    return select(top.eq(0), 0, select(is_negative(a), bits | layout.sign, bits)).bitcast(like.type)


def is_negative(a: Fixed) -> Value:
    return a[-1].signed < 0


def choose(condition: Value, chosen: Fixed, otherwise: Fixed) -> Fixed:
    return [select(condition, a, b) for a, b in zip(chosen, otherwise)]


def _zero(count: int) -> Fixed:
    return [const(U32, 0)] * count


def subtract(a: Fixed, b: Fixed) -> Fixed:
    words, borrow = [], const(BOOL, False)
    for x, y in zip(a, b):
        words.append(x - y - borrow.to(U32))
        borrow = select(x.eq(y), borrow, x < y)
    return words


def add(a: Fixed, b: Fixed) -> Fixed:
    return add_multiple(a, b, const(U32, 1))[:-1]


def negate_where(condition: Value, a: Fixed) -> Fixed:
    return choose(condition, subtract(_zero(len(a)), a), a)


def magnitude(a: Fixed) -> Fixed:
    return negate_where(is_negative(a), a)


def add_multiple(total: Fixed, a: Fixed, factor: Value) -> Fixed:
    """Return `total + a * factor`, for a factor of one word, with the whole part as a further word."""
    words, carry = [], const(U64, 0)
    for so_far, word in zip(total, a):
        wide = word.to(U64) * factor.to(U64) + so_far.to(U64) + carry
        words.append(wide[0])
        carry = wide >> 32
    return [*words, carry[0]]


def multiply(a: Fixed, b: Fixed) -> Fixed:
    """Return the product of unsigned fractions, short by up to a unit of the last word for each word."""
    total = _zero(1)
    for place, word in enumerate(b):
        total = add_multiple(total, a[-1 - place :], word)
    return total[1:]


def multiply_signed(a: Fixed, b: Fixed) -> Fixed:
    """Only `a` is signed. Read as unsigned, a negative number is too large by 1, and its product by `b`."""
    return subtract(multiply(a, b), choose(is_negative(a), b, _zero(len(b))))


def shift_left(a: Fixed, count: Like) -> Fixed:
    """Shift by less than a word."""
    return [word << count | below >> 1 >> 31 - count for below, word in zip(_zero(1) + a, a)]


def normalized(a: Fixed) -> tuple[Fixed, Value]:
    """Return `a` shifted left until its highest bit is set, and by how much, as an i32."""
    moved = const(U32, 0)
    for _ in a[1:]:
        is_empty = a[-1].eq(0)
        a, moved = choose(is_empty, _zero(1) + a, a), moved + select(is_empty, 32, 0)
    zeros = leading_zeros(a[-1] | 1)
    return shift_left(a, zeros), (moved + zeros).signed


class FixedVariable:
    def __init__(self, initial: Fixed) -> None:
        self._words = [Variable(word) for word in initial]

    def get(self) -> Fixed:
        return [word.get() for word in self._words]

    def set(self, a: Fixed) -> None:
        for word, value in zip(self._words, a):
            word.set(value)


def polynomial(coefficients: Sequence[int], *points: Fixed) -> list[Fixed]:
    """Evaluate a signed polynomial, whose highest power comes first, at unsigned points, all in one loop."""
    count, terms = len(points[0]), len(coefficients)
    table = Table(tuple(word for number in coefficients for word in reversed(digits_of(number, count))))
    totals = [FixedVariable(_zero(count)) for _ in points]
    with loop(ZERO + terms, most=terms) as turn:
        coefficient = [table[turn * count + place] for place in range(count)]
        for total, x in zip(totals, points):
            total.set(add(multiply_signed(total.get(), x), coefficient))
    return [total.get() for total in totals]
