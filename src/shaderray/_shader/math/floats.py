"""Small tools for math functions, on float32 and float64 alike. Tests look at the bits, never at the float."""

from shaderray._shader.formats import format_of
from shaderray._shader.ir import Like, Value, coerce, const, fma, opaque, select
from shaderray._shader.types import I32


def is_nan(x: Value) -> Value:
    return format_of(x).is_nan(x.bits)


def is_infinite(x: Value) -> Value:
    return format_of(x).is_infinite(x.bits)


def is_finite(x: Value) -> Value:
    return format_of(x).is_finite(x.bits)


def is_zero(x: Value) -> Value:
    return format_of(x).is_zero(x.bits)


def is_negative(x: Value) -> Value:
    """Tell whether the sign bit is set."""
    return format_of(x).is_negative(x.bits)


def is_exactly(x: Value, number: float) -> Value:
    return x.bits.eq(const(x.type, number).bits)


def is_within(x: Value, limit: Like) -> Value:
    """Tell whether `|x| < |limit|`. NaN is larger than anything."""
    layout = format_of(x)
    return layout.magnitude(x.bits) < layout.magnitude(coerce(limit, x.type).bits)


def choose(condition: Value, chosen: Like, otherwise: Value) -> Value:
    """Select by the bits, so that the driver cannot turn it into a `min` or lose a sign."""
    return select(condition, _bits(chosen, otherwise), otherwise.bits).bitcast(otherwise.type)


def _bits(x: Like, like: Value) -> Value:
    layout = format_of(like)
    if isinstance(x, Value):
        return x.bits
    special = {"nan": layout.nan, "inf": layout.infinity, "-inf": layout.infinity | layout.sign}.get(str(x))
    return const(like.type, x).bits if special is None else const(layout.word, special)


def magnitude(x: Value) -> Value:
    return format_of(x).magnitude(x.bits).bitcast(x.type)


def copysign(x: Value, sign: Value) -> Value:
    return (magnitude(x).bits | sign.bits & format_of(x).sign).bitcast(x.type)


def negate_where(condition: Value, x: Value) -> Value:
    return select(condition, x.bits ^ format_of(x).sign, x.bits).bitcast(x.type)


def limit_magnitude(x: Value, limit: float) -> Value:
    """Return `x` within `[-limit, limit]`. NaN goes to one end."""
    return choose(is_within(x, limit), x, copysign(const(x.type, limit), x))


def leading_part(x: Value, digits: int | None = None) -> Value:
    """Cut `x` to its first binary `digits`: by default half of them, so that two such multiply exactly."""
    precision = format_of(x).precision + 1
    return (x.bits & -1 << precision - (digits or precision // 2)).bitcast(x.type)


def nearest_integer(x: Value, scale: float = 1.0) -> tuple[Value, Value]:
    """Round `x * scale`, which is below 2**22, and return it as a float and as an i32."""
    shifter = const(x.type, 1.5 * 2.0 ** format_of(x).precision)
    shifted = opaque(x + shifter if scale == 1 else fma(x, scale, shifter))
    # A scaled result only ever gets multiplied, and no driver spreads a product over a sum.
    whole = opaque(shifted - shifter) if scale == 1 else shifted - shifter
    return whole, (shifted.bits - shifter.bits).to(I32)


def power_of_two(exponent: Value, like: Value) -> Value:
    """Return `2**exponent` in the type of `like`, for an i32 within the normal range."""
    layout = format_of(like)
    return ((exponent + layout.bias).bits.to(layout.word) << layout.precision).bitcast(like.type)


def scale(x: Value, exponent: Value) -> Value:
    """Return `x * 2**exponent`, for an i32 of up to twice the normal range."""
    half = exponent >> 1
    return opaque(opaque(x) * power_of_two(half, x)) * power_of_two(exponent - half, x)
