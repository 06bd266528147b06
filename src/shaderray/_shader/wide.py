"""64-bit integers as pairs of words, for targets that lack them."""

from collections.abc import Callable

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.ir import Value, const, leading_zeros, maximum, pack, select
from shaderray._shader.types import I64, PAIR, U32, U64


def _pair(low: Value, high: Value) -> Value:
    return pack(PAIR, low, high)


def _add(a: Value, b: Value) -> Value:
    low = a[0] + b[0]
    return _pair(low, a[1] + b[1] + (low < b[0]).to(U32))


def _subtract(a: Value, b: Value) -> Value:
    return _pair(a[0] - b[0], a[1] - b[1] - (a[0] < b[0]).to(U32))


@function
def _high_product(a: Value, b: Value) -> Value:
    """Return the upper word of a product of words, from 16-bit halves."""
    a0, a1, b0, b1 = a & 0xFFFF, a >> 16, b & 0xFFFF, b >> 16
    first = a1 * b0 + (a0 * b0 >> 16)
    second = a0 * b1 + (first & 0xFFFF)
    return a1 * b1 + (first >> 16) + (second >> 16)


def _multiply(a: Value, b: Value) -> Value:
    return _pair(a[0] * b[0], _high_product(a[0], b[0]) + a[0] * b[1] + a[1] * b[0])


def _less(a: Value, b: Value, signed: bool = False) -> Value:
    high = a[1].signed < b[1].signed if signed else a[1] < b[1]
    return select(a[1].eq(b[1]), a[0] < b[0], high)


def _shift_left(a: Value, count: Value) -> Value:
    within, is_far = count & 31, count >= 32
    low = a[0] << within
    # A word cannot be shifted by 32, so a count of 0 takes two steps.
    carried = a[0] >> 32 - within if within.op == "const" and within.attr else a[0] >> 1 >> 31 - within
    return _pair(select(is_far, 0, low), select(is_far, low, a[1] << within | carried))


def _shift_right(a: Value, count: Value, signed: bool = False) -> Value:
    within, is_far = count & 31, count >= 32
    high = (a[1].signed >> within).bits if signed else a[1] >> within
    fill = (a[1].signed >> 31).bits if signed else const(U32, 0)
    carried = a[1] << 32 - within if within.op == "const" and within.attr else a[1] << 1 << 31 - within
    return _pair(select(is_far, high, a[0] >> within | carried), select(is_far, fill, high))


@function
def _divide(a: Value, b: Value) -> Value:
    """Long division, a bit a turn. Operands that fit a word take no turn at all."""
    is_narrow = (a[1] | b[1]).eq(0)
    a_zeros, b_zeros = (leading_zeros(x) for x in (a, b))
    gap = maximum(b_zeros, a_zeros) - a_zeros
    rest, divisor = Variable(a), Variable(_shift_left(b, gap & 63))
    quotient = Variable(_pair(select(is_narrow, a[0] // maximum(b[0], 1), 0), const(U32, 0)))
    with loop(select(is_narrow, 0, gap + 1), most=65):
        left, step = rest.get(), divisor.get()
        fits = ~_less(left, step)
        rest.set(select(fits, _subtract(left, step), left))
        doubled = _shift_left(quotient.get(), const(U32, 1))
        quotient.set(_pair(doubled[0] | fits.to(U32), doubled[1]))
        divisor.set(_shift_right(step, const(U32, 1)))
    return quotient.get()


def _equal(a: Value, b: Value) -> Value:
    return a[0].eq(b[0]) & a[1].eq(b[1])


_SIGNLESS: dict[str, Callable[..., Value]] = {
    "add": _add,
    "sub": _subtract,
    "mul": _multiply,
    "div": _divide,
    "shl": _shift_left,
    "and": lambda a, b: _pair(a[0] & b[0], a[1] & b[1]),
    "or": lambda a, b: _pair(a[0] | b[0], a[1] | b[1]),
    "xor": lambda a, b: _pair(a[0] ^ b[0], a[1] ^ b[1]),
    "not": lambda a: _pair(~a[0], ~a[1]),
    "select": lambda c, a, b: _pair(select(c, a[0], b[0]), select(c, a[1], b[1])),
    "eq": _equal,
    "ne": lambda a, b: ~_equal(a, b),
}

TYPES = {U64: PAIR, I64: PAIR}


def rewrite(value: Value, args: tuple[Value, ...]) -> Value | None:
    """Return `value` computed from the lowered `args`, or None if only its type changes."""
    if value.op == "const":
        return _pair(const(U32, value.attr), const(U32, value.attr >> 32))
    if value.op in _SIGNLESS:
        return _SIGNLESS[value.op](*args)
    signed = bool(args) and value.args[0].type is I64
    match value.op:
        case "lt":
            return _less(args[0], args[1], signed)
        case "le":
            return ~_less(args[1], args[0], signed)
        case "shr":
            return _shift_right(args[0], args[1], signed)
    return None
