"""Writes the constants of the gamma, error and Bessel families: python tools/special_coefficients.py

mpmath is slow on these functions, so each is sampled once. Its Chebyshev series is then cut where the rest, weighted
as in tools/coefficients.py, is a small fraction of an ULP. The formulas that use them are in _scipy/special.
"""

import textwrap
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import numpy as np
from coefficients import DIGITS, of_square, rest_of_stirling, rounded
from numpy.polynomial import chebyshev, polynomial

OUTPUT = Path(__file__).parent.parent / "src/shaderray/_shader/math/special_coefficients.py"
SAMPLES = 44
mp.mp.prec = 200


def fit(function, low, high, weight):
    """Fit `function` on an interval. An error e in it becomes `weight * e` of the final result."""
    middle, reach = (mp.mpf(high) + low) / 2, (mp.mpf(high) - low) / 2
    angles = [mp.pi * (k + 0.5) / SAMPLES for k in range(SAMPLES)]
    values = [function(middle + reach * mp.cos(angle)) for angle in angles]
    series = [mp.fdot(values, [mp.cos(n * a) for a in angles]) * (2 if n else 1) / SAMPLES for n in range(SAMPLES)]
    fits = {}
    for bits, digits in DIGITS.items():
        allowed = mp.mpf(2) ** -(digits + 2) / weight
        terms = next(n for n in range(2, SAMPLES - 4) if mp.norm(series[n:], 1) < allowed)
        *lower, leading = chebyshev.cheb2poly(np.array(series[:terms], object))
        powers = np.array([leading], object)
        for coefficient in reversed(lower):
            powers = polynomial.polyadd(polynomial.polymul(powers, [-middle / reach, 1 / reach]), [coefficient])
        fits[bits] = tuple(rounded(coefficient, bits) for coefficient in reversed(powers))
    return fits


def of_shifted_inverse(function, start, shift, centre, weight):
    """Fit a function of x, from `start` to infinity, in the variable `1 / (x + shift) - centre`."""
    return fit(lambda t: function(1 / (t + centre) - shift), -centre, 1 / mp.mpf(start + shift) - centre, weight)


def far_inverse_erf(t):
    root = 1 / (t + 0.09375)
    rest = mp.exp(-root * root) / (1 + mp.sqrt(-mp.expm1(-root * root)))
    return mp.findroot(lambda y: mp.log(mp.erfc(y) / rest), root) - root


def gamma_polynomials():
    root = mp.findroot(mp.digamma, 1.46)
    return {
        "rgamma_near_1": fit(lambda t: (mp.rgamma(1 + t) - 1) / t, -0.5, 0.5, 1),
        "rgamma_odd": fit(of_square(lambda t: (mp.rgamma(1 - t) - mp.rgamma(1 + t)) / (2 * t)), 0, 0.25, 2),
        "stirling_rest": of_shifted_inverse(rest_of_stirling, 1, 1, 0.25, 1),
        "digamma_near": fit(lambda t: mp.digamma(t + 1) * (t + 1) * (t + 2) / (t + 1 - root), -1, 1.5, 2),
        "digamma_far": of_shifted_inverse(lambda x: x * (mp.digamma(x) - mp.log(x)), 2.5, 1, 0.125, 0.6),
        "arctanh_rest": fit(of_square(lambda t: mp.re((mp.atanh(t) - t) / t**3)), -0.25, 0.25, 3),
    }


def error_polynomials():
    return {
        "erfcx_near": fit(lambda t: (mp.erfc(t + 0.5) * mp.exp((t + 0.5) ** 2) - 1) / (t + 0.5), -0.5, 0.25, 2),
        "erfcx_far": of_shifted_inverse(lambda x: x * mp.erfc(x) * mp.exp(x * x), 0.75, 3, 0.125, 4),
        "erfinv_far": fit(far_inverse_erf, -0.058, 0.073, 0.25),
    }


def bessel_polynomials(n):
    """Return those of order 0 or 1. Near zero each function is `x**n` times a series in `x**2`."""

    def rise(function):
        return lambda x: (function(n, x) * (2 / x) ** n - 1) / x**2

    def regular_y(x):
        return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x / 2) * mp.besselj(n, x) - n / x)) / x**n

    def regular_k(x):
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x) / x**n

    def wave(x):
        return mp.hankel1(n, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi * (2 * n + 1) / 4 - x)

    def centred(function):
        return lambda t: function(mp.sqrt(t + 4))

    return {
        f"j{n}_near": fit(centred(rise(mp.besselj)), -4, 5, 30),
        f"y{n}_near": fit(centred(regular_y), -4, 5, 8),
        f"hankel{n}_real": of_shifted_inverse(lambda x: wave(x).real - 1, 3, 2, 0.09375, 1),
        f"hankel{n}_imag": of_shifted_inverse(lambda x: wave(x).imag, 3, 2, 0.09375, 1),
        f"i{n}_near": fit(of_square(rise(mp.besseli)), 0, 36, 4),
        f"i{n}_far": of_shifted_inverse(lambda x: mp.besseli(n, x) * mp.exp(-x) * mp.sqrt(x), 6, 4, 0.046875, 2.5),
        f"k{n}_near": fit(of_square(regular_k), 0, 1, 4),
        f"k{n}_far": of_shifted_inverse(lambda x: mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x), 1, 2, 0.15625, 1),
    }


def gauss_legendre(count):
    """Return each node and its weight, for an integral from 0 to 1."""
    nodes, weights = mp.gauss_quadrature(count, "legendre01")
    return [number for pair in zip(nodes, weights) for number in pair]


def debye(last):
    """Return the coefficient of `p**(k + 2 * j)` in Debye's polynomial k, for falling j, and within that falling k."""
    rows = [[Fraction(1)]]
    for k in range(last):
        row = [Fraction(0)] * (k + 2)
        for j, coefficient in enumerate(rows[-1]):
            power = k + 2 * j
            row[j] += coefficient * (Fraction(power, 2) + Fraction(1, 8 * (power + 1)))
            row[j + 1] -= coefficient * (Fraction(power, 2) + Fraction(5, 8 * (power + 3)))
        rows.append(row)
    return [rows[k][j] for j in range(last, -1, -1) for k in range(last, j - 1, -1)]


def weideman(terms, scale):
    """Return twice the cosine coefficients of `exp(-t**2) * (scale**2 + t**2)`, for `t = scale * tan(angle / 2)`."""
    angles = [mp.pi * (k + 0.5) / (4 * terms) for k in range(4 * terms)]
    values = [mp.exp(-(t * t)) * (scale**2 + t * t) for t in (scale * mp.tan(angle / 2) for angle in angles)]
    return [2 * mp.fdot(values, [mp.cos(n * angle) for angle in angles]) / len(angles) for n in range(terms, 0, -1)]


def taylor_of_erf(terms):
    return [2 / mp.sqrt(mp.pi) * (-1) ** n / (mp.factorial(n) * (2 * n + 1)) for n in reversed(range(terms))]


def by_width(single, double):
    return {bits: tuple(rounded(number, bits) for number in numbers) for bits, numbers in ((32, single), (64, double))}


def text_of(table, indent=""):
    """Write a table by width, with its numbers filling the lines."""
    inner = indent + " " * 8
    rows = {
        bits: textwrap.fill(" ".join(f"{x}," for x in row), 120, initial_indent=inner, subsequent_indent=inner)
        for bits, row in table.items()
    }
    entries = "".join(f"{indent}    {bits}: (\n{row}\n{indent}    ),\n" for bits, row in rows.items())
    return f"{{\n{entries}{indent}}}"


def main():
    tables = {
        "BERNOULLI": by_width(*([mp.bernoulli(2 * k) for k in range(1, count + 1)] for count in (4, 9))),
        "GAUSS_LEGENDRE": by_width(gauss_legendre(13), gauss_legendre(26)),
        "ERFCX_SERIES": by_width(weideman(18, 3.5), weideman(42, 5.25)),
        "ERF_SERIES": by_width(taylor_of_erf(10), taylor_of_erf(18)),
        "DEBYE": by_width(debye(7), debye(16)),
    }
    fits = gamma_polynomials() | error_polynomials() | bessel_polynomials(0) | bessel_polynomials(1)
    lines = [
        '"""Constants by width. A polynomial has its highest power first. Written by tools/special_coefficients.py."""',
        "",
        "# fmt: off",
        *(f"{name}: dict[int, tuple[float, ...]] = {text_of(table)}" for name, table in tables.items()),
        "POLYNOMIALS: dict[str, dict[int, tuple[float, ...]]] = {",
        *(f'    "{name}": {text_of(table, "    ")},' for name, table in fits.items()),
        "}",
    ]
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
