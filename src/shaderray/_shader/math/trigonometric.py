"""sin, cos and tan, after an exact reduction in integers (Payne and Hanek's) that holds over the whole range."""

import math

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, fma, leading_zeros, maximum, opaque, pack, polynomial, select, vector
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import divide, multiply
from shaderray._shader.math.coefficients import LONG_BITS, LONG_LN2, LONG_PI
from shaderray._shader.math.fixed import add_multiple, digits_of
from shaderray._shader.math.floats import choose, is_finite, is_negative, is_within, magnitude, negate_where
from shaderray._shader.math.integer import full_product
from shaderray._shader.memory import Table
from shaderray._shader.types import F32, U32, U64

_LEADING_ZEROS = 64  # bits before the point in a table
_TABLE_WORDS = {32: 9, 64: 39}
_RADIAN = 1 << LONG_BITS  # a unit of angle has that many bits after its point


def _quarter_turns(x: Value, unit: int) -> list[Value]:
    """Return `|x| * unit * 2 / pi` modulo 4, in fixed point with two whole bits, as words from the lowest."""
    layout = format_of(x)
    count = _TABLE_WORDS[layout.width]
    table = Table(digits_of((2 * unit << 32 * count - _LEADING_ZEROS) // LONG_PI, count))
    exponent, significand = layout.unpack(x.bits)
    # Earlier bits of the table only add whole turns.
    start = maximum(exponent - (layout.bias + layout.precision + 2 - _LEADING_ZEROS), 0).bits
    first, shift = start >> 5, start & 31
    length = 3 * layout.width // 32
    window = [table[first + k] << shift | table[first + k + 1] >> 1 >> 31 - shift for k in reversed(range(length))]
    words = [const(U32, 0)] * length
    for place, digit in enumerate([significand] if x.type is F32 else [significand[0], significand[1]]):
        words[place:] = add_multiple(words[place:], window, digit)[:-1]
    return words


def _reduce(x: Value, unit: int) -> Value:
    """Return, as words, the bits of `|x| * unit` less the nearest multiple of `pi / 2`, and then that multiple."""
    layout = format_of(x)
    words = [const(U32, 0), *_quarter_turns(x, unit)][-4:]
    lower = pack(U64, words[0], words[1])
    high, low = pack(U64, words[2], words[3]) << 2 | lower >> 62, lower << 2
    is_before = high.signed < 0
    high, low = select(is_before, ~high, high), select(is_before, ~low, low)
    zeros = leading_zeros(high | 1)
    fraction = high << zeros | low >> 1 >> 63 - zeros
    if x.type is F32:
        angle = fraction[1].to(U64) * (coefficients.QUARTER_PI >> 32)
    else:
        angle = full_product(fraction, const(U64, coefficients.QUARTER_PI))[1]
    size = layout.from_integer(angle) - ((zeros + 63).to(layout.word) << layout.precision)
    is_small = is_within(x, math.pi / 4)
    small = magnitude(x) if unit == _RADIAN else multiply(magnitude(x), unit / _RADIAN)
    rest = choose(is_small, small, negate_where(is_before, size.bitcast(x.type))).bits
    quadrant = select(is_small, 0, words[3] + (1 << 29) >> 30)
    return vector([rest, quadrant] if x.type is F32 else [rest[0], rest[1], quadrant, quadrant])


@function
def _reduce_radians(x: Value) -> Value:
    return _reduce(x, _RADIAN)


@function
def _reduce_binary(x: Value) -> Value:
    return _reduce(x, LONG_LN2)


def reduced(x: Value, is_binary: bool = False) -> tuple[Value, Value]:
    """Return the small angle and the quarter turns that make up `|x|`, or if `is_binary`, `|x| * log(2)`."""
    words = _reduce_binary(x) if is_binary else _reduce_radians(x)
    if x.type is F32:
        return words[0].bitcast(F32), words[1]
    return pack(U64, words[0], words[1]).bitcast(x.type), words[2]


def sine_and_cosine(r: Value, quadrant: Value) -> tuple[Value, Value]:
    """Return those of a small angle and some quarter turns."""
    square = r * r
    sine = fma(r * square, polynomial(square, coefficients.SIN[r.type.bits]), r)
    cosine = fma(square, polynomial(square, coefficients.COS[r.type.bits]), 1.0)
    first, second = (
        negate_where((turns & 2).ne(0), choose((turns & 1).ne(0), cosine, sine)) for turns in (quadrant, quadrant + 1)
    )
    return first, second


@function
def _sine_in_quadrant(r: Value, quadrant: Value) -> Value:
    return sine_and_cosine(r, quadrant)[0]


def sin(x: Value) -> Value:
    result = negate_where(is_negative(x), _sine_in_quadrant(*reduced(x)))
    return choose(~is_finite(x), math.nan, result)


def cos(x: Value) -> Value:
    rest, quadrant = reduced(x)
    return choose(~is_finite(x), math.nan, _sine_in_quadrant(rest, quadrant + 1))


@function
def cos_within_turn(x: Value) -> Value:
    """Return the bits of `cos`, for a float32 from 0 to 2 pi. There a constant can stand in for the table."""
    turns = [const(U32, digit) for digit in reversed(digits_of((2 * _RADIAN << 70) // LONG_PI, 3))]
    _, low, high, _ = add_multiple([const(U32, 0)] * 3, turns, (x * 2.0**24).to(U32))
    side = (high.signed << 2 >> 31).bits  # all ones, before the nearest quarter turn
    upper, lower = (high ^ side) & (1 << 30) - 1, low ^ side
    zeros = leading_zeros(upper)
    angle = (upper << zeros | lower >> 1 >> 31 - zeros).to(U64) * (coefficients.QUARTER_PI >> 32)
    size = (angle[1] | angle[0].ne(0).to(U32)).to(F32).bits - (zeros + 29 << 23)
    is_small = is_within(x, math.pi / 4)
    rest = choose(is_small, x, (size | side << 31).bitcast(F32))
    return _sine_in_quadrant(rest, select(is_small, 0, high + (1 << 29) >> 30) + 1)


@function
def tan(x: Value) -> Value:
    r, quadrant = reduced(x)
    square = r * r
    tangent = opaque(fma(r * square, polynomial(square, coefficients.TAN[x.type.bits]), r))
    result = choose((quadrant & 1).ne(0), divide(const(x.type, -1.0), tangent), tangent)
    return choose(~is_finite(x), math.nan, negate_where(is_negative(x), result))
