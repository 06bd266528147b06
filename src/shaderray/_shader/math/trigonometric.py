"""sin, cos and tan, after an exact reduction in integers (Payne and Hanek's) that holds over the whole range."""

import math

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, fma, leading_zeros, maximum, opaque, pack, polynomial, select, vector
from shaderray._shader.math import coefficients
from shaderray._shader.math.arithmetic import divide
from shaderray._shader.math.floats import choose, is_finite, is_negative, is_within, magnitude, negate_where
from shaderray._shader.math.integer import full_product
from shaderray._shader.memory import Table
from shaderray._shader.types import F32, U32, U64

_LEADING_ZEROS = 64  # bits before the point in the table of 2 / pi


def _quarter_turns(x: Value) -> list[Value]:
    """Return `|x| * 2 / pi` modulo 4, in fixed point with two whole bits, as words from the lowest."""
    layout = format_of(x)
    table = Table(coefficients.TWO_OVER_PI[layout.width])
    exponent, significand = layout.unpack(x.bits)
    # Earlier bits of 2 / pi only add whole turns.
    start = maximum(exponent - (layout.bias + layout.precision + 2 - _LEADING_ZEROS), 0).bits
    first, shift = start >> 5, start & 31
    length = 3 * layout.width // 32
    window = [table[first + k] << shift | table[first + k + 1] >> 1 >> 31 - shift for k in reversed(range(length))]
    words = [const(U32, 0)] * length
    for place, digit in enumerate([significand] if x.type is F32 else [significand[0], significand[1]]):
        carry = const(U64, 0)
        for k in range(place, length):
            total = digit.to(U64) * window[k - place].to(U64) + words[k].to(U64) + carry
            words[k], carry = total[0], total >> 32
    return words


@function
def _reduce(x: Value) -> Value:
    """Return, as words, the bits of `|x|` less the nearest multiple of `pi / 2`, and then that multiple."""
    layout = format_of(x)
    words = [const(U32, 0), *_quarter_turns(x)][-4:]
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
    rest = choose(is_small, magnitude(x), negate_where(is_before, size.bitcast(x.type))).bits
    quadrant = select(is_small, 0, words[3] + (1 << 29) >> 30)
    return vector([rest, quadrant] if x.type is F32 else [rest[0], rest[1], quadrant, quadrant])


def reduced(x: Value) -> tuple[Value, Value]:
    words = _reduce(x)
    if x.type is F32:
        return words[0].bitcast(F32), words[1]
    return pack(U64, words[0], words[1]).bitcast(x.type), words[2]


@function
def _sine_in_quadrant(r: Value, quadrant: Value) -> Value:
    square = r * r
    sine = fma(r * square, polynomial(square, coefficients.SIN[r.type.bits]), r)
    cosine = fma(square, polynomial(square, coefficients.COS[r.type.bits]), 1.0)
    return negate_where((quadrant & 2).ne(0), choose((quadrant & 1).ne(0), cosine, sine))


def sin(x: Value) -> Value:
    result = negate_where(is_negative(x), _sine_in_quadrant(*reduced(x)))
    return choose(~is_finite(x), math.nan, result)


def cos(x: Value) -> Value:
    rest, quadrant = reduced(x)
    return choose(~is_finite(x), math.nan, _sine_in_quadrant(rest, quadrant + 1))


@function
def tan(x: Value) -> Value:
    r, quadrant = reduced(x)
    square = r * r
    tangent = opaque(fma(r * square, polynomial(square, coefficients.TAN[x.type.bits]), r))
    result = choose((quadrant & 1).ne(0), divide(const(x.type, -1.0), tangent), tangent)
    return choose(~is_finite(x), math.nan, negate_where(is_negative(x), result))
