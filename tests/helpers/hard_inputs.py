"""Inputs whose results are a small difference of large terms, or an angle of many turns; and those, by mpmath."""

from functools import cache

import mpmath
import numpy as np

from support import every_pair, moderate


def to_longdouble(number):
    """Keep the sign of what is out of range."""
    fraction, exponent = mpmath.frexp(number)
    high = float(fraction)
    return np.ldexp(np.longdouble(high) + float(fraction - high), max(-9999, min(exponent, 9999)))


def nudged(x, rng):
    """Move some numbers by no ULP, some by a few, and some by a good part of themselves."""
    steps = np.rint(rng.standard_normal(x.shape) * 2 ** (rng.uniform(-0.2, 1, x.shape) * np.finfo(x.dtype).nmant))
    return (x + steps * np.spacing(x)).astype(x.dtype)


def cancelling_logs(base, dtype, count):
    """Return pairs whose powers add up to about 1, with every size of the smaller power."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    halvings = 1 + rng.choice([1, 8, -info.minexp - 1], count) * rng.random(count)
    smaller = (-halvings / np.log2(base)).astype(dtype)
    larger = np.log1p(-(base ** smaller.astype(np.longdouble))) / np.log(base)
    return nudged(larger.astype(dtype), rng), smaller


def exact_log_sum(function, base, a, b):
    a, b = a.astype(np.longdouble), b.astype(np.longdouble)
    result = function(a, b)
    is_doubtful = (result - np.maximum(a, b)) * (np.abs(a - b) + 1) > 64 * np.abs(result)
    with mpmath.workprec(300):
        rate = mpmath.log(2) if base == 2 else 1
        for k in np.flatnonzero(is_doubtful & ~((a == b) & (result == 0))):
            smaller, larger = sorted(mpmath.mpf(float(x[k])) for x in (a, b))
            result[k] = to_longdouble(larger + mpmath.log1p(mpmath.exp((smaller - larger) * rate)) / rate)
    return result


@cache
def _negative_zeros_of_gammaln():
    """Each lies about `1 / n!` from the pole at -n, on either side. Past these none is apart from it in float64."""
    zeros = []
    with mpmath.workprec(200):
        for pole, side in [(2, -1), *((n, side) for n in range(3, 20) for side in (1, -1))]:

            def at_distance(logarithm, pole=pole, side=side):
                return mpmath.loggamma(side * mpmath.exp(logarithm) - pole).real

            distance = mpmath.exp(mpmath.findroot(at_distance, -mpmath.loggamma(pole + 1), solver="newton"))
            zeros.append(float(side * distance - pole))
    return np.array(zeros)


def cancelling_gammaln(dtype, count):
    """Return the floats next to each negative zero, ever farther ones, and some near and between the poles."""
    rng, zeros = np.random.default_rng(0), _negative_zeros_of_gammaln().astype(dtype)
    beside = [zeros + step * np.spacing(zeros) for step in range(-2, 3)]
    poles = -np.ceil(2 ** rng.uniform(0, 10, count)).astype(dtype)
    between = -(2 ** rng.uniform(-2, 10, count))
    return np.concatenate([*beside, nudged(rng.choice(zeros, count), rng), nudged(poles, rng), between], dtype=dtype)


def _of_any_size(rng, dtype, count):
    info = np.finfo(dtype)
    return rng.choice([-1, 1], count) * 2 ** ((info.maxexp - 2) * rng.uniform(-1, 1, count) ** 3).astype(np.longdouble)


def complex_powers(dtype, count):
    """Return bases and exponents of every size, most of them such that the result is in range."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)

    def any_size():
        return _of_any_size(rng, dtype, count)

    def balanced(base, size):
        """Return an exponent of about this size which only turns, as nearly as its rounding allows."""
        logarithm = np.log(base.astype(dtype).astype(np.clongdouble))
        return base, (1j * size * np.abs(logarithm) + rng.uniform(-1, 1, count) * info.maxexp * 0.7) / logarithm

    everyday, circle = moderate(count, dtype), np.exp(1j * rng.uniform(-4, 4, count))
    tiny = 2 ** -rng.uniform(0, info.maxexp / 2 - 2, count)
    axes = rng.choice([1, 1j, -1, -1j], count)
    pairs = [
        (everyday, moderate(count, dtype, 1)),
        (everyday * any_size() / 16, moderate(count, dtype, 1) / 8),
        (any_size() + 1j * any_size(), any_size() + 1j * any_size()),
        (everyday / 3, rng.integers(-120, 120, count)),
        (np.rint(everyday), rng.integers(-30, 30, count)),
        (circle, rng.uniform(-1, 1, count) * 2 ** rng.uniform(0, info.nmant + 6, count)),
        (np.abs(any_size()), moderate(count, dtype, 2).real / 8 + 1j * any_size()),
        (axes, any_size()),
        (axes * (1 + 1j * tiny), rng.standard_normal(count) / tiny**2),
        balanced(everyday, rng.uniform(0, 300, count)),
        balanced(any_size() * circle, rng.uniform(0, 300, count)),
        balanced(everyday, 2 ** rng.uniform(0, info.nmant + 4, count)),
        balanced(any_size() + 1j * any_size(), 2 ** rng.uniform(-4, 16, count)),
    ]
    base, exponent = (np.concatenate(side, dtype=dtype) for side in zip(*pairs))
    is_normal = [(part == 0) | (np.abs(part) >= info.tiny) for z in (base, exponent) for part in (z.real, z.imag)]
    is_kept = np.all(is_normal, axis=0) & (base != 0) & np.isfinite(base) & np.isfinite(exponent)
    ends = np.array([info.max, -info.tiny, 1j * info.max, info.max * (1 - 1j), 1, -1, 1.5], dtype)
    return [np.concatenate([z[is_kept], end]) for z, end in zip((base, exponent), every_pair(ends))]


def exact_power(base, exponent):
    """For finite operands."""
    result = np.empty(exponent.shape, np.clongdouble)
    for k, (z, w) in enumerate(zip(np.broadcast_to(base, exponent.shape).tolist(), exponent.tolist())):
        with mpmath.workprec(240 + max(np.frexp([w.real, w.imag, 1])[1])):
            logarithm = mpmath.mpc(mpmath.log(abs(mpmath.mpc(z))), mpmath.atan2(abs(z.imag), z.real))
            product = w * (logarithm.conjugate() if np.signbit(z.imag) else logarithm)
            length = mpmath.exp(max(-5000, min(product.real, 5000)))
            turn = mpmath.expj(product.imag)
            result[k] = to_longdouble(length * turn.real) + 1j * to_longdouble(length * turn.imag)
    return result
