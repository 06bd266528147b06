"""Rounding to whole numbers, on the bits."""

from shaderray._shader.control import function
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, clamp, const, select


def _round(x: Value, away_from_zero: Value | None) -> Value:
    """Round the magnitude up where `away_from_zero` holds and down elsewhere; or, given None, to even."""
    layout = format_of(x)
    size = layout.magnitude(x.bits)
    unit = const(layout.word, 1) << clamp(layout.bias + layout.precision - layout.exponent(size), 0, layout.precision)
    below = unit - 1
    if away_from_zero is None:
        is_odd = ((size | layout.implicit) & unit).ne(0)
        push = (below >> 1) + is_odd.to(layout.word) & below
        reaches_one = size > layout.one - layout.implicit
    else:
        push = select(away_from_zero, below, 0)
        reaches_one = away_from_zero & size.ne(0)
    small = select(reaches_one, const(layout.word, layout.one), 0)
    return (select(size < layout.one, small, size + push & ~below) | x.bits & layout.sign).bitcast(x.type)


@function
def floor(x: Value) -> Value:
    return _round(x, x.signed < 0)


@function
def ceil(x: Value) -> Value:
    return _round(x, x.signed >= 0)


@function
def trunc(x: Value) -> Value:
    return _round(x, x.bits < 0)


@function
def rint(x: Value) -> Value:
    return _round(x, None)
