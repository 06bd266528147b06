"""Integer arithmetic with NumPy's results: floored division, and no undefined case."""

from shaderray._shader.control import Variable, function, loop
from shaderray._shader.ir import Value, const, leading_zeros, maximum, minimum, pack, select
from shaderray._shader.types import U64


def full_product(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the lower and the upper half of a product of two u64."""
    a0, a1, b0, b1 = (word.to(U64) for word in (a[0], a[1], b[0], b[1]))
    low = a0 * b0
    first = a1 * b0 + (low >> 32)
    second = a0 * b1 + first[0].to(U64)
    return pack(U64, low[0], second[0]), a1 * b1 + (first >> 32) + (second >> 32)


def _divide_magnitudes(a: Value, b: Value) -> tuple[Value, Value]:
    top, bottom = abs(a).bits, maximum(abs(b).bits, 1)
    quotient = top // bottom
    return quotient.bitcast(a.type), (top - quotient * bottom).bitcast(a.type)


@function
def floor_divide(a: Value, b: Value) -> Value:
    quotient, rest = _divide_magnitudes(a, b)
    return select(b.eq(0), 0, select((a ^ b) < 0, -quotient - rest.ne(0).to(a.type), quotient))


def fmod(a: Value, b: Value) -> Value:
    rest = _divide_magnitudes(a, b)[1]
    return select(a < 0, -rest, rest)


@function
def remainder(a: Value, b: Value) -> Value:
    rest = fmod(a, b)
    return select(((a ^ b) < 0) & rest.ne(0), rest + b, rest)


@function
def power(base: Value, exponent: Value) -> Value:
    result, square, left = Variable(const(base.type, 1)), Variable(base), Variable(exponent.bits)
    with loop(base.type.bits - leading_zeros(exponent), most=base.type.bits):
        factor, bits = square.get(), left.get()
        result.set(result.get() * select((bits & 1).ne(0), factor, 1))
        square.set(factor * factor)
        left.set(bits >> 1)
    return result.get()


@function
def gcd(a: Value, b: Value) -> Value:
    """Euclid's method without division: each turn takes a shifted copy of one from the other, which halves it."""
    x, y = abs(a).bits, abs(b).bits
    larger, smaller = Variable(maximum(x, y)), Variable(minimum(x, y))
    with loop(2 * a.type.bits - leading_zeros(x) - leading_zeros(y), most=2 * a.type.bits):
        high, low = larger.get(), smaller.get()
        aligned = low << leading_zeros(low | 1) - leading_zeros(high | 1)
        rest = high - select(high < aligned, aligned >> 1, aligned)
        larger.set(maximum(rest, low))
        smaller.set(minimum(rest, low))
    return larger.get().bitcast(a.type)


def left_shift(a: Value, count: Value) -> Value:
    return select(count.bits < a.type.bits, a << (count & a.type.bits - 1), 0)


def right_shift(a: Value, count: Value) -> Value:
    beyond = a >> a.type.bits - 1 if a.type.kind == "i" else 0
    return select(count.bits < a.type.bits, a >> (count & a.type.bits - 1), beyond)
