"""logaddexp and logaddexp2: the larger operand, plus the logarithm of 1 and the smaller one's share.

Where the two powers add up to about 1, those terms cancel, by up to twice as many bits as the type has. There
the sum less 1 is found in fixed point: first in few words, and again in more if few of its bits are left.
"""

import math

from shaderray._shader.control import Variable, function, when
from shaderray._shader.formats import format_of
from shaderray._shader.ir import Value, const, fma, maximum, opaque, select
from shaderray._shader.math import coefficients, fixed
from shaderray._shader.math.arithmetic import add, multiply, subtract
from shaderray._shader.math.exponential import beyond_range, curvature, precise_log2, reduce_by_ln2
from shaderray._shader.math.floats import (
    choose,
    is_nan,
    is_negative,
    is_within,
    is_zero,
    limit_magnitude,
    nearest_integer,
    power_of_two,
    scale,
)
from shaderray._shader.types import F32, I32

_WORDS = {32: (2, 3), 64: (3, 6)}  # of the two attempts
_LOST_BITS = 18  # of an attempt: the error of its polynomial, magnified by the headroom, and a margin


def _share(larger: Value, smaller: Value, is_binary: bool) -> tuple[Value, Value]:
    """Return m and the i32 k for which the base to the power `smaller - larger` is `m * 2**k`."""
    gap = subtract(smaller, larger)
    # The power would magnify the rounding of the gap, so that is recovered (Knuth's two-sum).
    taken = subtract(smaller, gap)
    lost = add(subtract(smaller, add(gap, taken)), subtract(taken, larger))
    reach = beyond_range(gap) * (1 if is_binary else math.log(2))
    lost = choose(~is_within(gap, reach), 0.0, lost)
    gap = choose(larger.bits.eq(smaller.bits), 0.0, limit_magnitude(gap, reach))  # equal infinities have none
    if is_binary:
        whole, k = nearest_integer(gap)
        r = multiply(add(subtract(gap, whole), lost), math.log(2))
    else:
        r, k = reduce_by_ln2(gap)
        r = add(opaque(r), lost)
    return add(opaque(fma(r * r, curvature(r), r)), 1.0), k


def _excess(larger: Value, smaller: Value, k: Value, is_binary: bool, count: int) -> fixed.Fixed:
    """Return the sum of the two powers less 1, times `2**(k - 3)`. `2**-k` is just above the smaller power."""
    log_of_two = (1 << coefficients.LONG_BITS) if is_binary else coefficients.LONG_LN2
    step, zero = (fixed.constant(number, coefficients.LONG_BITS + 1, count) for number in (log_of_two, 0))
    rest = fixed.subtract(fixed.from_float(smaller, -1, count), fixed.add_multiple(zero, step, k.bits))
    # The polynomial times x is an eighth of what the power of -2x lacks of 1.
    table = (coefficients.BINARY_SHORTFALL if is_binary else coefficients.NATURAL_SHORTFALL)[count]
    of_rest, of_larger = fixed.polynomial(table, rest, fixed.from_float(larger, -1, count))
    supply = fixed.subtract(fixed.constant(1, 3, count), fixed.multiply(rest, of_rest))
    demand = fixed.multiply(fixed.from_float(larger, k - 4, count), of_larger)
    return fixed.subtract(supply, fixed.shift_left(demand, 3))


def _precise_excess(larger: Value, smaller: Value, power: Value, is_binary: bool) -> Value:
    """Return the sum of the two powers less 1, times `2**power`."""
    layout = format_of(larger)
    few, many = _WORDS[layout.width]
    rough = fixed.word_of(smaller, 12).to(F32) * (2.0**-12 * (1 if is_binary else 1 / math.log(2)))
    k = maximum((rough - 0.01).to(I32), 0)
    first = _excess(larger, smaller, k, is_binary, few)
    excess = fixed.FixedVariable(fixed.constant(0, 0, many - few) + first)
    with when(fixed.normalized(fixed.magnitude(first))[1] > 32 * few - _LOST_BITS - layout.precision):
        excess.set(_excess(larger, smaller, k, is_binary, many))
    return fixed.to_float(excess.get(), power + 3 - k, larger)


def _add_log1p(start: Value, x: Value, is_binary: bool) -> Value:
    """Return `start + log(1 + x)`. The plain log1p would leave too little of the error that is allowed."""
    total = add(x, 1.0)
    lost = opaque(subtract(x, subtract(total, 1.0)) / total)
    high, low = precise_log2(total)
    if is_binary:
        return add(add(start, high), opaque(fma(lost, 1 / math.log(2), low)))
    ln2_high, ln2_low = coefficients.LN2[x.type.bits]
    rest = add(opaque(fma(high, ln2_low, low * math.log(2))), lost)
    return add(opaque(fma(high, ln2_high, start)), rest)


def _log_sum(a: Value, b: Value, is_binary: bool) -> Value:
    layout, unit = format_of(a), 1 / math.log(2) if is_binary else 1
    is_swapped = layout.less(a.bits, b.bits)
    larger, smaller = choose(is_swapped, b, a), choose(is_swapped, a, b)
    m, k = _share(larger, smaller, is_binary)
    # A tiny share is its own log1p, so it can be lifted clear of underflow where it still counts.
    lift = select((k < -2 * layout.width) & is_within(larger, 1.0), const(I32, layout.width), 0)
    start, share = multiply(larger, power_of_two(lift, a)), opaque(scale(m, k + lift))

    is_near = is_within(start, multiply(share, 2 * unit)) & ~is_within(start, multiply(share, unit / 16))
    cancels = is_near & is_negative(larger) & ~is_zero(share) & is_within(larger, 1.38 * unit)
    if is_binary:
        cancels &= a.bits.ne(b.bits)  # these add exactly 1
    excess = Variable(share)
    with when(cancels):
        excess.set(_precise_excess(larger, smaller, lift, is_binary))
    total = _add_log1p(choose(cancels, 0.0, start), excess.get(), is_binary)
    result = multiply(total, power_of_two(-lift, a))
    return choose(is_nan(a) | is_nan(b), math.nan, result)


@function
def logaddexp(a: Value, b: Value) -> Value:
    return _log_sum(a, b, is_binary=False)


@function
def logaddexp2(a: Value, b: Value) -> Value:
    return _log_sum(a, b, is_binary=True)
