"""Writes the constants of the math functions: python tools/coefficients.py

A polynomial is the Chebyshev fit of lowest degree whose error, once weighted by the size of the term that it
multiplies, is a small fraction of an ULP.
"""

import subprocess
import sys
from pathlib import Path

import mpmath as mp
import numpy as np

OUTPUT = Path(__file__).parent.parent / "src/shaderray/_shader/math/coefficients.py"
DIGITS = {32: 24, 64: 53}
mp.mp.prec = 1600


def rounded(number, bits):
    return float(np.dtype(f"f{bits // 8}").type(float(number)))


def fit(function, low, high, weight, digits=None):
    """Fit `function` on an interval. An error e in it becomes `weight * e` of the final result.

    That result is to have all the binary digits of its type, or only the given `digits`.
    """
    fits = {}
    with mp.workprec(300):
        for bits in DIGITS:
            for terms in range(2, 40):
                polynomial, error = mp.chebyfit(function, [low, high], terms, error=True)
                if error * weight < mp.mpf(2) ** -((digits or DIGITS[bits]) + 2):
                    break
            fits[bits] = tuple(rounded(coefficient, bits) for coefficient in polynomial)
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


def words(number, count):
    """Return two zero words and then the fraction of `number`, the highest word first."""
    whole = int(mp.floor(number * mp.mpf(2) ** (32 * (count - 2))))
    return tuple(whole >> 32 * k & 0xFFFFFFFF for k in reversed(range(count)))


def constants():
    tiny = mp.mpf(2) ** -40  # keeps the fits off the removable singularity at zero
    return {
        "EXP": fit(lambda r: (mp.expm1(r) - r) / r**2, -0.35, 0.35 + tiny, 0.4),
        "TANH": fit(of_square(lambda x: (mp.tanh(x) - x) / x**3), tiny, 1, 1),
        # pow needs this one to ten bits more than the type.
        "ATANH": fit(of_square(lambda s: 3 * (mp.atanh(s) - s - s**3 / 3) / s**5), tiny, 0.0296, 0.3),
        "SIN": fit(of_square(lambda r: (mp.sin(r) - r) / r**3), tiny, 0.617, 0.7),
        "COS": fit(of_square(lambda r: (mp.cos(r) - 1) / r**2), tiny, 0.617, 0.9),
        "TAN": fit(of_square(lambda r: (mp.tan(r) - r) / r**3), tiny, 0.617, 0.7),
        "SINH": fit(of_square(lambda x: (mp.sinh(x) - x) / x**3), tiny, 1, 1),
        "ASIN": fit(of_square(lambda x: (mp.asin(x) - x) / x**3), tiny, 0.25, 0.5),
        "ATAN": fit(of_square(lambda x: (mp.atan(x) - x) / x**3), tiny, 1, 1),
        "CBRT_GUESS": fit(mp.cbrt, 1, 8, 1, digits=6),
        "CBRT": fit(lambda d: (mp.cbrt(1 + d) - 1) / d, -0.015, 0.04, 0.1),
        "HALF_PI": split(mp.pi / 2),
        "LOG10_OF_2": split(mp.log10(2)),
        "LN2": split(mp.log(2)),
        "TWO_THIRDS_OVER_LN2": split(2 / (3 * mp.log(2))),
        "TWO_OVER_PI": {32: words(2 / mp.pi, 9), 64: words(2 / mp.pi, 39)},
        "QUARTER_PI": int(mp.nint(mp.pi / 4 * 2**64)),
    }


def main():
    header = '"""Constants by the width of the float, highest power first. Written by tools/coefficients.py."""\n'
    lines = [header]
    for name, value in constants().items():
        entry = type(value[32][0]).__name__ if isinstance(value, dict) else None
        lines.append(f"{name}: dict[int, tuple[{entry}, ...]] = {value}" if entry else f"{name} = {value:#x}")
    OUTPUT.write_text("\n".join(lines) + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", OUTPUT], check=True)


if __name__ == "__main__":
    main()
