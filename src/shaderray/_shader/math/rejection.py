"""Draws by rejection, each one elementwise operation. They define the streams of docs/random.md, so none may change.

Attempt `i` takes blocks `counter` and `counter + 1` under `key + i`. Whether it is accepted is worked out in float32,
in forms that do not cancel, and the number itself keeps all the bits of its block.

All but Zipf's are ratios of uniforms: for `u` in (0, 1) and `v` in (-1, 1), the point `width * v / u` is accepted if
`u**2` is below the density there, scaled to 1 at its mode.
"""

import math
from collections.abc import Callable, Sequence

from shaderray._shader.control import Variable, function, loop_while
from shaderray._shader.formats import SINGLE
from shaderray._shader.ir import ZERO, Value, clamp, const, leading_zeros, opaque, select
from shaderray._shader.math import floats, repeatable, threefry
from shaderray._shader.math.integer import full_product
from shaderray._shader.math.repeatable import (
    Real,
    arctanh_rest,
    choose,
    exp,
    expm1,
    log_of,
    reciprocal,
    routine,
    series,
)
from shaderray._shader.types import BOOL, F32, F64, I32, I64, U64

# By the least chance that an attempt is accepted. All of them fail less than once in 2**64 draws.
_ATTEMPTS = {0.68: 40, 0.39: 90, 0.235: 166}
_NORMAL_WIDTH = 0.8578  # sqrt(2 / e), rounded up
_POINT = 20  # binary places of a count, before it is rounded down


def _real(bits: Value) -> Real:
    return Real(bits.bitcast(F32))


def _fraction(block: Value) -> Real:
    """Return a block as a number in (0, 1), cut to its first 24 significant bits."""
    zeros = leading_zeros(block | 1)
    return _real(SINGLE.bias - 1 - zeros << SINGLE.precision | SINGLE.fraction((block << zeros)[1] >> 8))


def _is_negative(block: Value) -> Value:
    return (block[0] & 1).ne(0)


def _first_accepted(
    counter: Value, key: Value, chance: float, attempt: Callable[[Value, Value], Sequence[Value]], kept: int
) -> list[Value]:
    """`attempt` takes two blocks, and returns whether it is accepted and `kept` u64. Those are 0 if none is."""
    results, is_open = [Variable(const(U64, 0)) for _ in range(kept)], Variable(const(BOOL, True))
    with loop_while(is_open, ZERO + _ATTEMPTS[chance], most=_ATTEMPTS[chance]) as turn:
        is_accepted, *values = attempt(*(threefry.block(counter + k, key + turn.to(U64)) for k in range(2)))
        for result, value in zip(results, values):
            result.set(select(is_accepted, value, 0))
        is_open.set(~is_accepted)
    return [result.get() for result in results]


def _is_under(u: Real, log_density: Real) -> Value:
    return 2 * log_of(u, u - 1) < log_density


def _continuous(
    counter: Value, key: Value, chance: float, width: float, density: Callable[[Real], tuple[Value, Real]]
) -> Value:
    """Return the bits of a float64. `density` tells whether a point is possible, and gives its logarithm there."""

    def attempt(first: Value, second: Value) -> Sequence[Value]:
        u = _fraction(first)
        reach = Real(floats.negate_where(_is_negative(second), (reciprocal(u) * width).value))
        is_possible, log_density = density(reach * _fraction(second))
        return is_possible & _is_under(u, log_density), (reach * 2.0**-53).value.bits.to(U64), second

    step, block = _first_accepted(counter, key, chance, attempt, 2)
    return opaque(opaque(step[0].bitcast(F32).to(F64)) * opaque((block >> 11 | 1).to(F64))).bits


@routine
def _bend(t: Real) -> Real:
    """Return `(log1p(t) - t) / t**2`, for `|t|` below 0.3."""
    inverse = reciprocal(t + 2)
    s = t * inverse
    return inverse * (2 * s * inverse * arctanh_rest(s) - 1)


@function
def normal(counter: Value, key: Value) -> Value:
    return _continuous(counter, key, 0.68, _NORMAL_WIDTH, lambda z: (z.is_within(16), z * z * -0.5))


@function
def gamma_root(counter: Value, key: Value, skew: Value) -> Value:
    """Return the `z` for which `(1 + skew * z)**3 / (9 * skew**2)` is a gamma number, as Marsaglia and Tsang do.

    Its density lies just under that of a normal number.
    """

    def density(z: Real) -> tuple[Value, Real]:
        t = _real(skew) * z
        bend = choose(t.is_within(0.3), _bend(t), (log_of(t + 1, t) - t) / (t * t))
        return z.is_within(16) & (t > 2.0**-20 - 1), z * z * (1 / 3) * (bend - 1 - t * (1 / 3))

    return _continuous(counter, key, 0.68, _NORMAL_WIDTH, density)


@function
def von_mises(counter: Value, key: Value, unit: Value, sharpness: Value) -> Value:
    """Return an angle as a multiple of `unit`. The `sharpness` is `kappa * unit**2`."""

    def density(z: Real) -> tuple[Value, Real]:
        half = _real(unit) * z * 0.5
        chord = z * series(half * half, [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)])
        return z.is_within(32) & half.is_within(math.pi / 2), _real(sharpness) * chord * chord * -0.5

    return _continuous(counter, key, 0.39, 1.0, density)


@routine
def _stirling_rest(x: Real) -> Real:
    """Return what Stirling's formula lacks of `gammaln(x)`, for a whole number."""
    inverse = reciprocal(x)
    rest = inverse * series(inverse * inverse, [1 / 12, -1 / 360, 1 / 1260, -1 / 1680])
    return choose(x < 1.5, 0.08106146679532726, choose(x < 2.5, 0.04134069595540929, rest))


@routine
def _factorial_bend(count: Real, step: Real) -> Real:
    """Return `log((count + step)! / count!) - step * log(count + 1)`, which stays modest however large the count is."""
    x = count + 1
    y, inverse = x + step, reciprocal(x)
    t = step * inverse
    logarithm = log_of(y * inverse, t)
    deviance = choose(t.is_within(0.3), step * t * (1 + (t + 1) * _bend(t)), y * logarithm - step)
    return deviance - logarithm * 0.5 + (_stirling_rest(y) - _stirling_rest(x))


@function
def count_offset(counter: Value, key: Value, centre: Value, width: Value, slope: Value, *counts: Value) -> Value:
    """Return how far a Poisson, binomial or hypergeometric number is from its mode, by Stadlober's method.

    The chance of an offset `j` is in proportion to a power of `j`, over the factorials of `counts[0] + j`,
    `counts[1] - j` and so on by turns. `slope` is what its logarithm has beside the `_factorial_bend` of each.
    """
    start = opaque(_real(centre).value * 2.0**_POINT).to(I32).to(I64)

    def attempt(first: Value, second: Value) -> Sequence[Value]:
        u = _fraction(first)
        reach = reciprocal(u) * _real(width)
        # The product is in integers, so that every count within reach is as likely as the next.
        exponent, significand = SINGLE.unpack(reach.value.bits)
        length = full_product(second, significand.to(U64) << 40)[1]
        length = (length >> clamp(SINGLE.bias + 63 - _POINT - exponent, 2, 63)).signed
        offset = start + select(_is_negative(second), ~length, length) >> _POINT
        # Both parts convert exactly, which leaves the rounding to their sum.
        step = Real(opaque((offset >> 20).to(I32).to(F32))) * 2.0**20 + Real(opaque((offset[0] & 0xFFFFF).to(F32)))
        is_possible, log_chance = reach.is_within(2.0 ** (62 - _POINT)), step * _real(slope)
        for count in map(_real, counts):
            is_possible &= ~(-step > count)
            log_chance, step = log_chance - _factorial_bend(count, step), -step
        return is_possible & _is_under(u, log_chance), offset.bits

    return _first_accepted(counter, key, 0.235, attempt, 1)[0].signed


@function
def zipf_block(counter: Value, key: Value, power: Value) -> Value:
    """Return the block from which Devroye's method makes a number below 2**63, for an exponent of `1 + power`."""
    b = _real(power)
    farthest = b * (-63 * math.log(2))
    beyond, within, first_share = exp(farthest), -expm1(farthest), -expm1(b * -math.log(2))

    def attempt(first: Value, second: Value) -> Sequence[Value]:
        x = exp(-log_of(beyond + within * _fraction(~first), -within * _fraction(first)) / b)
        k = choose(x < 2.0**24, Real(opaque(x.value.to(I32).to(F32))), x)
        inverse = reciprocal(k)
        share = -expm1(-b * log_of(inverse + 1, inverse))
        return _fraction(second) * k * share < first_share, first

    return _first_accepted(counter, key, 0.68, attempt, 1)[0]


# Each takes and returns floats as their bits, and takes a complex number as its two parts.
OPERATIONS: dict[str, Callable[..., Value]] = {
    "random_normal": normal,
    "random_gamma_root": gamma_root,
    "random_von_mises": von_mises,
    "random_count_offset": count_offset,
    "random_zipf_block": zipf_block,
    **repeatable.OPERATIONS,
}
