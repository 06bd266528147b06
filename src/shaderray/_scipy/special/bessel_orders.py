"""Bessel functions of any real order.

Debye's series serves wherever it has all the digits, which takes in Hankel's for a large `x`. Elsewhere Y and K come
by their stable recurrences: from an order within 1/2 of zero, or from one that Debye's series serves. I comes from its
power series, and J from that or from its Wronskian with Y.
"""

import math

from shaderray._array.ndarray import Array
from shaderray._graph.primitives import MOST_BESSEL_STEPS
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import ceil, hypot, isfinite, isnan, maximum, minimum, rint, sqrt, trunc
from shaderray._numpy.math.transcendental import arcsinh, arctan, cbrt, cos, exp, exp2, log, sin, sinh
from shaderray._scipy.special import bessel
from shaderray._scipy.special.stirling import over_factorial, reciprocal_factorial
from shaderray._scipy.special.ufuncs import (
    by_width,
    fitted,
    is_odd,
    is_whole,
    looped,
    looped_pair,
    negated_where,
    number,
    special,
    whole_first,
)


def _margin(x: Array) -> float:
    """Debye's series needs so much of `hypot(order, x)`; for J and Y, of the phase from the turning point."""
    return by_width(x, 12, 30)


def _half_turns(order: Array) -> tuple[Array, Array]:
    """Return the cosine and sine of `pi * order`, whose zeros are exact."""
    whole = rint(order)
    t, is_turned = order - whole, is_odd(whole)
    return negated_where(is_turned, sin(math.pi * (0.5 - abs(t)))), negated_where(is_turned, sin(math.pi * t))


def _times(weight: Array, x: Array) -> Array:
    return where(weight == 0, 0, weight * x)


def _turned(large: Array, small: Array) -> tuple[Array, Array]:
    """Return the cosine and sine of a sum, which is never rounded."""
    a, b, c, d = cos(large), sin(large), cos(small), sin(small)
    return a * c - b * d, b * c + a * d


def _power_series(order: Array, x: Array, is_needed: Array, sign: int) -> Array:
    series = looped("bessel_series", is_needed, by_width(x, 7, 12) + 1.3 * x, order, 0.25 * sign * x * x)
    # Halving could round a subnormal number.
    power = where(x < 2.0**-100, x**order * exp2(-order), (0.5 * x) ** order)
    return over_factorial(power * series, order, is_needed)


def _temme(mu: Array, x: Array, is_needed: Array, is_modified: bool) -> tuple[Array, Array]:
    """Return K or Y of the orders `mu` and `mu + 1`, for a small `x`."""
    above, below, depth = reciprocal_factorial(mu), reciprocal_factorial(-mu), math.log(2) - log(x)
    grown, exponent = x**-mu * exp2(mu), mu * depth
    odd = where(abs(exponent) < 1, where(mu == 0, depth, sinh(exponent) / mu), (grown - 1 / grown) / (2 * mu))
    odd = where(abs(mu) < 2.0**-60, depth, odd)
    f = (fitted("rgamma_odd", mu * mu) * (grown + 1 / grown) + (above + below) * odd) / (2 * above * below)
    p, q, z, scale = 0.5 * grown / above, 0.5 / (grown * below), 0.25 * x * x, 1.0
    if not is_modified:
        bend = 2 * sin(0.5 * math.pi * mu) ** 2
        f, q, z, scale = f + where(mu == 0, 0, bend / mu) * q, q - q * bend, -z, -2 / math.pi
    first, second = looped_pair("bessel_temme", is_needed, by_width(x, 8, 14), f, p, q, mu, z)
    return scale * first, 2 * scale * second / x


def _grown(x: Array, exponent: Array, more: Array) -> Array:
    """Return `x * exp(exponent + more)`, without rounding the sum or leaving the range too soon."""
    total = exponent + more
    part = total - more
    lost = (exponent - part) + (more - (total - part))
    root = exp(0.5 * total)
    return root * (x * where(abs(lost) < 1, 1 + lost, 1)) * root


def _modified(order: Array, x: Array, i_shift: Array, k_shift: Array) -> tuple[Array, Array]:
    """Return `I * exp(i_shift - x)` and `K * exp(k_shift + x)`, for an order and an `x` that are positive."""
    radius, share = hypot(order, x), by_width(x, 0.25, 1)
    is_far, cosine = radius >= _margin(x), order / radius
    even, odd = looped_pair("bessel_debye", is_far, 1, 1 / radius, cosine * cosine / radius, number(1, x))
    exponent = _times(order, cosine / (1 + x / radius) - arcsinh(order / x))
    far_i, far_k = (even + odd) * (1 / math.sqrt(math.tau)), (even - odd) * math.sqrt(math.pi / 2)

    whole, is_small = rint(order), x <= 1
    mu, envelope = order - whole, math.sqrt(math.pi / 2) / sqrt(x)
    decaying = looped_pair("bessel_decay", ~is_far & ~is_small, (170 / x + 12) * share + 3, mu, x)
    starts = (where(is_small, a, b * envelope) for a, b in zip(_temme(mu, x, ~is_far & is_small, True), decaying))
    near_k, _ = looped_pair("bessel_k_steps", ~is_far, whole, *starts, order, x)
    near_i = _power_series(order, x, ~is_far, 1)
    return (
        _grown(where(is_far, far_i / sqrt(radius), near_i), where(is_far, exponent, -x), i_shift),
        _grown(where(is_far, far_k / sqrt(radius), near_k), where(is_far, -exponent, where(is_small, x, 0)), k_shift),
    )


def _radius(order: Array, x: Array) -> Array:
    return sqrt(abs(x - order)) * sqrt(0.5 * x + 0.5 * order) * math.sqrt(2)


def _debye(order: Array, x: Array, is_needed: Array) -> tuple[Array, Array]:
    """Return J and Y, on either side of the turning point."""
    radius, is_wave = _radius(order, x), x > order
    square, t = negated_where(is_wave, number(1, x)), radius / order
    even, odd = looped_pair("bessel_debye", is_needed, 1, 1 / radius, square / (t * t * radius), square)
    envelope = math.sqrt(2 / math.pi) / sqrt(radius)
    # `order * (t - arctan(t))`, or `order * (arctanh(t) - t)`, where those would cancel
    is_close, close = t < 0.5, radius * t * t * fitted("arctanh_rest", square * t * t)

    is_steep = t < 1
    angle = order * arctan(where(is_steep, t, 1 / t))
    half_turns = where(is_steep, 0, 0.5 * order - 2 * rint(0.25 * order)) + 0.25
    rest = where(is_steep, 0, angle - order * (order / x) / (1 + radius / x)) - math.pi * half_turns
    cosine, sine = _turned(where(is_close, close, where(is_steep, radius - angle, x)), rest)

    root = exp(0.5 * where(is_close, close, order * arcsinh(radius / x) - radius))
    j = where(is_wave, envelope * (even * cosine + odd * sine), 0.5 * envelope * (even + odd) / root / root)
    return j, where(is_wave, envelope * (even * sine - odd * cosine), envelope * (odd - even) * root * root)


def _plain(order: Array, x: Array) -> tuple[Array, Array]:
    """Return J and Y, for an order and an `x` that are positive."""
    radius, margin, share, width = _radius(order, x), _margin(x), by_width(x, 0.25, 1), cbrt(x)
    is_near = radius < margin * (1 + 3 * (order / radius) ** 2)
    is_small, is_large = is_near & (x <= 2), is_near & (x > 7 * margin)
    least = margin + (3 * margin) ** (1 / 3) * width * width  # a radius that is enough for any order below x
    steps = where(is_large, ceil(order - _radius(least, x)) + 1, rint(order))
    start = order - steps

    far_j, far_y = _debye(where(is_large, start, order), x, is_large | ~is_near)
    turn = _turned(x, -math.pi * (0.5 * start + 0.25))
    waves = looped_pair("bessel_wave", is_near & ~is_small & ~is_large, (340 / x + 12) * share + 3, *turn, start, x)
    choices = zip(_temme(start, x, is_small, False), (far_y, _debye(start + 1, x, is_large)[1]), waves)
    starts = (where(is_small, a, where(is_large, b, c * (math.sqrt(2 / math.pi) / sqrt(x)))) for a, b, c in choices)
    y, next_y = looped_pair("bessel_y_steps", is_near, steps, *starts, order, x)

    depth = maximum(x - order, 0) + by_width(x, 4.6, 7.6) * width + 4
    ratio = looped("bessel_ratio", is_near & ~is_small, depth, order, x)
    j = where(isfinite(next_y), 2 / math.pi / x / (ratio * y - next_y), 0)
    j = where(is_small, _power_series(order, x, is_small, -1), j)
    is_lost = maximum(steps, depth) > MOST_BESSEL_STEPS
    return where(is_near, where(is_lost, math.nan, j), far_j), where(is_near, where(is_lost, math.nan, y), far_y)


def _of_any_sign(order: Array, x: Array, result: Array) -> Array:
    """Given J or I of `|x|`, return that of `x`, which is real only for a whole order."""
    return where(x < 0, where(is_whole(order), negated_where(is_odd(order), result), math.nan), result)


def _is_at_end(order: Array, x: Array) -> Array:
    """Tell where J and I are 0, or 1 for the order 0."""
    return (x == 0) | (order == math.inf) & isfinite(x)


def _plain_with_ends(order: Array, x: Array) -> tuple[Array, Array]:
    j, y = _plain(abs(order), abs(x))
    j, y = where(_is_at_end(order, x), order == 0, j), where(x == 0, -math.inf, y)
    cosine, sine = _half_turns(minimum(order, 0))
    j, y = _times(cosine, j) + _times(sine, y), _times(cosine, y) - _times(sine, j)
    return _of_any_sign(order, x, where(isnan(order), order, j)), where((x < 0) | isnan(order), math.nan, y)


def _i(order: Array, x: Array, is_scaled: bool) -> Array:
    size = abs(x)
    i, k = _modified(abs(order), size, *((number(0, x), -2 * size) if is_scaled else (size, -size)))
    i, k = where(_is_at_end(order, x), order == 0, i), where(x == 0, math.inf, k)
    result = i - _times(2 / math.pi * _half_turns(minimum(order, 0))[1], k)
    return where(isnan(order) | (size == math.inf), math.nan, _of_any_sign(order, x, result))


def _k(order: Array, x: Array, is_scaled: bool) -> Array:
    k = _modified(abs(order), x, number(0, x), number(0, x) if is_scaled else -x)[1]
    return where(
        (x < 0) | isnan(order), math.nan, where(x == 0, math.inf, where(x == math.inf, math.nan if is_scaled else 0, k))
    )


@special(by_order=bessel.J)
def jv(v: Array, z: Array) -> Array:
    """Return the Bessel function of the first kind and of order `v`."""
    return _plain_with_ends(v, z)[0]


@special(by_order=bessel.J)
def jve(v: Array, z: Array) -> Array:
    """Return `jv(v, z)`, whose scale is 1 for a real number."""
    return _plain_with_ends(v, z)[0]


@special(by_order=bessel.Y)
def yv(v: Array, z: Array) -> Array:
    """Return the Bessel function of the second kind and of order `v`."""
    return _plain_with_ends(v, z)[1]


@special(by_order=bessel.Y)
def yve(v: Array, z: Array) -> Array:
    """Return `yv(v, z)`, whose scale is 1 for a real number."""
    return _plain_with_ends(v, z)[1]


@special(promotion=whole_first, by_order=bessel.Y)
def yn(n: Array, x: Array) -> Array:
    """Return `yv(n, x)`, for the whole part of `n`."""
    return _plain_with_ends(trunc(n), x)[1]


@special(by_order=bessel.I_PLAIN)
def iv(v: Array, z: Array) -> Array:
    """Return the modified Bessel function of the first kind and of order `v`."""
    return _i(v, z, is_scaled=False)


@special(by_order=bessel.I_SCALED)
def ive(v: Array, z: Array) -> Array:
    """Return `exp(-abs(z)) * iv(v, z)`."""
    return _i(v, z, is_scaled=True)


@special(by_order=bessel.K_PLAIN)
def kv(v: Array, z: Array) -> Array:
    """Return the modified Bessel function of the second kind and of order `v`."""
    return _k(v, z, is_scaled=False)


@special(by_order=bessel.K_SCALED)
def kve(v: Array, z: Array) -> Array:
    """Return `exp(z) * kv(v, z)`."""
    return _k(v, z, is_scaled=True)


@special(promotion=whole_first, by_order=bessel.K_PLAIN)
def kn(n: Array, x: Array) -> Array:
    """Return `kv(n, x)`, for the whole part of `n`."""
    return _k(trunc(n), x, is_scaled=False)
