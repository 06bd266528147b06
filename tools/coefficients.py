"""Writes the constants of the math functions: python tools/coefficients.py

A polynomial is the Chebyshev fit of lowest degree whose error, once weighted by the size of the term that it
multiplies, is a small fraction of an ULP.
"""

import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

import mpmath as mp
import numpy as np

OUTPUT = Path(__file__).parent.parent / "src/shaderray/_shader/math/coefficients.py"
DIGITS = {32: 24, 64: 53}
LONG_BITS = 1216  # after the point, in the constants that reduce the largest float64
mp.mp.prec = 1600
TINY = mp.mpf(2) ** -40  # keeps the fits off the removable singularity at zero


def rounded(number, bits):
    return float(np.dtype(f"f{bits // 8}").type(float(number)))


def shortest_fit(function, low, high, allowed):
    with mp.workprec(300):
        for terms in range(2, 40):
            polynomial, error = mp.chebyfit(function, [low, high], terms, error=True)
            if error < allowed:
                return polynomial
    raise ArithmeticError(f"no polynomial of up to {terms} terms fits from {low} to {high}")


def fit(function, low, high, weight, digits=None):
    """Fit `function` on an interval. An error e in it becomes `weight * e` of the final result.

    That result is to have all the binary digits of its type, or only the given `digits`.
    """
    fits, function = {}, cache(function)
    for bits in DIGITS:
        allowed = mp.mpf(2) ** -((digits or DIGITS[bits]) + 2) / weight
        fits[bits] = tuple(rounded(coefficient, bits) for coefficient in shortest_fit(function, low, high, allowed))
    return fits


def fixed_fit(function, high, digits):
    """Fit from 0 to `high` for _shader/math/fixed.py. `digits` gives the bits that must be right, by count of words."""
    fits, function = {}, cache(function)
    for count, bits in digits.items():
        polynomial = shortest_fit(function, TINY**3, high, mp.mpf(2) ** -bits)
        fits[count] = tuple(int(mp.nint(coefficient * 2 ** (32 * count))) for coefficient in polynomial)
    return fits


def of_square(function):
    """Return an even function as a function of the square of its argument."""
    return lambda square: function(mp.sqrt(square))


def split(number):
    """Return a leading part with half of the digits, so that its products are exact, and the rest."""
    parts = {}
    for bits, digits in DIGITS.items():
        with mp.workprec(digits // 2):
            high = +number
        parts[bits] = (float(high), rounded(number - high, bits))
    return parts


def long(number):
    """Return the text of an integer: `number` with `LONG_BITS` after its point."""
    lines = textwrap.wrap(f"{int(mp.floor(number * 2**LONG_BITS)):x}", 104)
    return f"int({' '.join(map(repr, lines))}, 16)"


def constants():
    return {
        "EXP": fit(lambda r: (mp.expm1(r) - r) / r**2, -0.35, 0.35 + TINY, 0.4),
        "TANH": fit(of_square(lambda x: (mp.tanh(x) - x) / x**3), TINY, 1, 1),
        # pow needs this one to ten bits more than the type.
        "ATANH": fit(of_square(lambda s: 3 * (mp.atanh(s) - s - s**3 / 3) / s**5), TINY, 0.0296, 0.3),
        "SIN": fit(of_square(lambda r: (mp.sin(r) - r) / r**3), TINY, 0.617, 0.7),
        "COS": fit(of_square(lambda r: (mp.cos(r) - 1) / r**2), TINY, 0.617, 0.9),
        "TAN": fit(of_square(lambda r: (mp.tan(r) - r) / r**3), TINY, 0.617, 0.7),
        "SINH": fit(of_square(lambda x: (mp.sinh(x) - x) / x**3), TINY, 1, 1),
        "ASIN": fit(of_square(lambda x: (mp.asin(x) - x) / x**3), TINY, 0.25, 0.5),
        "ATAN": fit(of_square(lambda x: (mp.atan(x) - x) / x**3), TINY, 1, 1),
        "CBRT_GUESS": fit(mp.cbrt, 1, 8, 1, digits=6),
        "CBRT": fit(lambda d: (mp.cbrt(1 + d) - 1) / d, -0.015, 0.04, 0.1),
        "HALF_PI": split(mp.pi / 2),
        "LOG10_OF_2": split(mp.log10(2)),
        "LN2": split(mp.log(2)),
        "TWO_THIRDS_OVER_LN2": split(2 / (3 * mp.log(2))),
        "QUARTER_PI": hex(int(mp.nint(mp.pi / 4 * 2**64))),
        "LONG_BITS": LONG_BITS,
        "LONG_PI": long(mp.pi),
        "LONG_LN2": long(mp.log(2)),
        "NATURAL_SHORTFALL": fixed_fit(lambda x: -mp.expm1(-2 * x) / (8 * x), 0.7, {2: 54, 3: 86, 6: 182}),
        "BINARY_SHORTFALL": fixed_fit(lambda x: -mp.expm1(-mp.log(4) * x) / (8 * x), 1, {2: 54, 3: 86, 6: 182}),
        "RECIPROCAL_GAMMA": fixed_fit(lambda t: mp.rgamma(2 - t) / 4, 1, {2: 58, 4: 122}),
        "POWER_EXP": fixed_fit(lambda x: mp.exp(2 * x - 0.375) / 512, 0.54, {2: 46, 3: 75}),
        "POWER_COS": fixed_fit(of_square(lambda x: mp.cos(x) / 4), 0.62, {2: 39, 3: 68}),
        "POWER_SINC": fixed_fit(of_square(lambda x: mp.sinc(x) / 4), 0.62, {2: 39, 3: 68}),
    }


def tail_of_erfc(t):
    x = 2 * (1 + t) / (1 - t)
    return mp.log(x * mp.erfc(x)) + x * x + 0.75


def inverse_erf(w):
    """Return `erfinv(x)` and `x`, for `w = -log(1 - x**2)`."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: mp.log(mp.erfc(y) / (1 - x)), mp.sqrt(w)), x


def rest_of_stirling(x):
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def special_polynomials():
    """Each becomes an elementwise operation. The formulas that use them are in _scipy/special."""
    return {
        "erf_centre": fit(of_square(lambda x: mp.erf(x) / x - 1), TINY, 0.5625, 2.5),
        "erf_tail": fit(lambda t: mp.log(mp.erfc(0.75 + t)), 0, 5.25, 0.4),
        "erfc_tail": fit(tail_of_erfc, -0.455, 0.867, 1),
        "erfinv_centre": fit(lambda w: mp.fdiv(*inverse_erf(w)) - 1, TINY, 5, 1.2),
        "erfinv_tail": fit(lambda t: inverse_erf((t + 0.25) ** -2)[0] - 1 / (t + 0.25), -0.085, 0.198, 0.5),
        "gammaln_near_1": fit(lambda t: mp.loggamma(1 + t) / (t * (t - 1)), -0.5, 0.5 + TINY, 2),
        "gammaln_near_2": fit(lambda t: mp.loggamma(2 + t) / t, -0.5, 1, 4),
        "gammaln_near_5": fit(lambda t: mp.loggamma(5 + t) / (t + 3), -2, 3, 1.5),
        "gammaln_tail": fit(of_square(lambda r: rest_of_stirling(1 / r)), TINY, 1 / 64, 0.02),
    }


def main():
    header = '"""Constants by width or by count of words, highest power first. Written by tools/coefficients.py."""\n'
    lines = [header]
    for name, value in constants().items():
        entry = type(next(iter(value.values()))[0]).__name__ if isinstance(value, dict) else None
        lines.append(f"{name}: dict[int, tuple[{entry}, ...]] = {value}" if entry else f"{name} = {value}")
    lines.append(f"SPECIAL: dict[str, dict[int, tuple[float, ...]]] = {special_polynomials()}")
    OUTPUT.write_text("\n".join(lines) + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", OUTPUT], check=True)


if __name__ == "__main__":
    main()
