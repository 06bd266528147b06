"""float64 in software, on its bits as a u64, for targets that lack it.

Results are IEEE's: rounded to nearest even, with subnormals, infinities and NaN.
"""

import struct
from collections.abc import Callable, Sequence

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.formats import DOUBLE, SINGLE
from shaderray._shader.ir import ZERO, Value, const, emit, leading_zeros, minimum, pack, select
from shaderray._shader.math.integer import full_product
from shaderray._shader.memory import Table
from shaderray._shader.types import F32, F64, I32, I64, U64

_POINT = 61  # where a significand's leading one stands before rounding


@function
def _round(exponent: Value, significand: Value) -> Value:
    return DOUBLE.assemble(exponent, significand, _POINT)


def _sticky(significand: Value, is_inexact: Value) -> Value:
    return significand | is_inexact.to(U64)


@function
def add(a: Value, b: Value) -> Value:
    is_swapped = DOUBLE.magnitude(a) < DOUBLE.magnitude(b)
    large, small = select(is_swapped, b, a), select(is_swapped, a, b)
    (exponent, upper), (small_exponent, lower) = DOUBLE.unpack(large), DOUBLE.unpack(small)
    upper, lower = upper << 8, lower << 8
    gap = minimum(exponent - small_exponent, 63)
    aligned = _sticky(lower >> gap, (lower >> gap << gap).ne(lower))
    is_difference = DOUBLE.is_negative(a ^ b)
    total = upper + select(is_difference, -aligned, aligned)
    shift = leading_zeros(total | 1) - (63 - _POINT)
    rounded = _round(exponent + 1 - shift.signed, total << shift) | large & DOUBLE.sign
    finite = select(total.eq(0), a & b & DOUBLE.sign, rounded)
    special = select(is_difference & DOUBLE.is_infinite(small), DOUBLE.nan, large)
    return select(DOUBLE.is_finite(large), finite, special)


def _signed_result(a: Value, b: Value, size: Value, is_zero: Value, is_infinite: Value) -> Value:
    """Finish a product or quotient. One that is both zero and infinite is NaN."""
    is_nan = DOUBLE.is_nan(a) | DOUBLE.is_nan(b) | is_zero & is_infinite
    size = select(is_zero, 0, select(is_infinite, DOUBLE.infinity, size))
    return select(is_nan, DOUBLE.nan, size | (a ^ b) & DOUBLE.sign)


@function
def multiply(a: Value, b: Value) -> Value:
    (a_exponent, x), (b_exponent, y) = DOUBLE.normalize(a), DOUBLE.normalize(b)
    low, high = full_product(x << 10, y << 10)
    has_carry = high >= 1 << _POINT
    exponent = a_exponent + b_exponent - DOUBLE.bias + has_carry.to(I32)
    size = _round(exponent, _sticky(select(has_carry, high, high << 1), low.ne(0)))
    is_zero = DOUBLE.is_zero(a) | DOUBLE.is_zero(b)
    return _signed_result(a, b, size, is_zero, DOUBLE.is_infinite(a) | DOUBLE.is_infinite(b))


def _estimate(x: Value, dropped: int) -> Value:
    """Return `x / 2**dropped`, which fits an i32, as a float32."""
    return (x.signed >> dropped).to(I32).to(F32)


def _nearest(x: Value) -> Value:
    """Round a float32 of less than 2**22 to an integer, as a u64 that wraps."""
    return ((x + 1.5 * 2**23).signed - const(F32, 1.5 * 2**23).signed).to(I64).bits


@function
def divide(a: Value, b: Value) -> Value:
    """Long division in three signed digits of 18 bits, each guessed in float32, with exact remainders."""
    (a_exponent, rest), (b_exponent, divisor) = DOUBLE.normalize(a), DOUBLE.normalize(b)
    is_smaller = rest < divisor
    rest = select(is_smaller, rest << 1, rest)
    scale = 2.0**18 / _estimate(divisor | DOUBLE.implicit, 24)
    quotient = const(U64, 0)
    for _ in range(3):
        digit = _nearest(_estimate(rest, 24) * scale)
        quotient, rest = (quotient << 18) + digit, (rest << 18) - digit * divisor
    quotient -= (rest.signed < 0).to(U64)
    exponent = a_exponent - b_exponent + DOUBLE.bias - is_smaller.to(I32)
    size = _round(exponent, _sticky(quotient << _POINT - 54, rest.ne(0)))
    is_zero = DOUBLE.is_zero(a) | DOUBLE.is_infinite(b)
    return _signed_result(a, b, size, is_zero, DOUBLE.is_infinite(a) | DOUBLE.is_zero(b))


@function
def sqrt(a: Value) -> Value:
    """A root of 20 bits from float32, then two Newton steps, to 38 and 55 bits, on exact remainders."""
    exponent, square = DOUBLE.normalize(a)
    square = (square | DOUBLE.implicit) << (~exponent & 1)
    rough = _estimate(square, 24) * 2.0**10
    inverse = emit("rsqrt", F32, (rough,))
    root = _nearest(rough * inverse)
    root = (root << 18) + _nearest(_estimate(square - (root * root << 14), 8) * (inverse * 2.0**11))
    root = (root << 17) + _nearest(_estimate((square << 22) - root * root, 12) * (inverse * 2.0**10))
    rest = (square << 56) - root * root
    root -= (rest.signed < 0).to(U64)
    size = _round(exponent + DOUBLE.bias >> 1, _sticky(root << _POINT - 54, rest.ne(0)))
    is_own_root = DOUBLE.is_zero(a) | a.eq(DOUBLE.infinity)
    return select(is_own_root, a, select(a > DOUBLE.infinity, DOUBLE.nan, size))


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule as a loop. Its bound is hidden, or drivers would unroll it and compile for minutes."""
    terms = len(coefficients)
    table = Table(struct.unpack(f"<{2 * terms}I", struct.pack(f"<{terms}d", *coefficients)))
    total = Variable(const(F64, coefficients[0]).bits)
    with loop(ZERO + (terms - 1), most=terms) as turn:
        total.set(add(multiply(total.get(), x), pack(U64, table[2 * turn + 2], table[2 * turn + 3])))
    return total.get()


def _convert(value: Value, x: Value) -> Value:
    if value.type is F32:
        return DOUBLE.convert(x, SINGLE).bitcast(F32)
    if value.type is not F64:
        return DOUBLE.to_integer(x).to(value.type)
    if x.type is F32:
        return SINGLE.convert(x.bits, DOUBLE)
    if x.type.kind == "u":
        return DOUBLE.from_integer(x.to(U64))
    wide = x.to(I64)
    return DOUBLE.from_integer(abs(wide).bits) | wide.bits & DOUBLE.sign


_RULES: dict[str, Callable[..., Value]] = {
    "add": add,
    "sub": lambda a, b: add(a, b ^ DOUBLE.sign),
    "mul": multiply,
    "div": divide,
    "fma": lambda a, b, c: add(multiply(a, b), c),
    "sqrt": sqrt,
    "neg": lambda a: a ^ DOUBLE.sign,
    "abs": DOUBLE.magnitude,
    "lt": DOUBLE.less,
    "le": DOUBLE.less_equal,
    "eq": DOUBLE.equal,
    "ne": lambda a, b: ~DOUBLE.equal(a, b),
    "opaque": lambda a: a,
}

TYPES = {F64: U64}


def rewrite(value: Value, args: tuple[Value, ...]) -> Value | None:
    """Return `value` computed from the lowered `args`, or None if only its type changes."""
    match value.op:
        case "const":
            return const(U64, value.attr)
        case "convert":
            return _convert(value, args[0])
        case "polynomial":
            return _polynomial(args[0], value.attr)
    return _RULES[value.op](*args) if value.op in _RULES else None
