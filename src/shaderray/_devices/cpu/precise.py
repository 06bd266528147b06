"""The functions that NumPy gives less accurately than we promise, on the cpu device.

Each is computed in a wider type. The few elements for which that has too few digits are done again in decimal.
"""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._graph.primitives import GAMMA_FARTHEST, GAMMA_NEAREST
from shaderray._shader.math.coefficients import LONG_BITS, LONG_LN2, LONG_PI, RECIPROCAL_GAMMA

_DIGITS = 70  # that are kept beyond those which a large or tiny operand takes
_POWERS_OF_I = np.array([1, 1j, -1, -1j])


def _wider(x: NDArray[Any]) -> NDArray[Any]:
    """On some platforms longdouble is float64, which only leaves more elements in doubt."""
    return x.astype(np.promote_types(x.dtype, np.longdouble if np.finfo(x.dtype).bits == 64 else np.float64))


def _settle(out: NDArray[Any], rough: Any, growth: Any, exact: Callable[..., complex], *args: NDArray[Any]) -> None:
    """Write `rough`, except where its rounding errors, magnified by `growth`, would pass an ULP or two."""
    np.copyto(out, rough, casting="same_kind")
    is_doubtful = growth > 2 * np.finfo(out.dtype).eps / np.finfo(rough.dtype).eps
    operands = zip(*(np.broadcast_to(x, out.shape)[is_doubtful].tolist() for x in args))
    with localcontext(Context(prec=_DIGITS)):
        out[is_doubtful] = [exact(*numbers) for numbers in operands]


def log_sum(function: np.ufunc, a: NDArray[Any], b: NDArray[Any], out: NDArray[Any]) -> None:
    def exact(*numbers: float) -> float:
        with localcontext(prec=_DIGITS + int(min(abs(numbers[0] - numbers[1]), 1100)) // 2):
            rate = Decimal(2).ln() if function is np.logaddexp2 else 1
            larger, smaller = map(Decimal, sorted(numbers, reverse=True))
            return float(larger + (1 + ((smaller - larger) * rate).exp()).ln() / rate)

    x, y = _wider(a), _wider(b)
    rough = function(x, y)
    growth = (rough - np.maximum(x, y)) * (np.abs(x - y) / 2 + 3) / np.abs(rough)
    _settle(out, rough, np.where((x == y) & (rough == 0), 0, growth), exact, a, b)


def _reciprocal_gamma(size: Any, whole: Any, number: Callable[[int], Any]) -> Any:
    """Return `1 / |gamma(-size)|` as _shader/math/gamma.py does, for arrays or decimals."""
    product: Any = 0
    for coefficient in RECIPROCAL_GAMMA[4]:
        product = product * (size - whole) + number(coefficient) / number(2**126)
    for k in range(np.max(whole, initial=0) + 2):
        product = product * np.where(k < whole + 2, abs(size - k), 1)
    return product


def gammaln_negative(x: NDArray[Any], out: NDArray[Any]) -> None:
    def exact(size: float) -> float:
        return -float(_reciprocal_gamma(Decimal(size), int(size), Decimal).ln())

    is_wanted = (x < -GAMMA_NEAREST) & (x > -GAMMA_FARTHEST) & (x != np.rint(x))
    size = -x[is_wanted]
    wide, result = _wider(size), np.empty_like(size)
    rough = -np.log(_reciprocal_gamma(wide, size.astype(int), wide.dtype.type))
    _settle(result, rough, (size + 4) / np.abs(rough), exact, size)
    np.copyto(out, x)
    out[is_wanted] = result


def _scaled(z: Any, power: Any) -> Any:
    return np.stack([np.ldexp(z.real, power), np.ldexp(z.imag, power)], axis=-1).view(z.dtype)[..., 0]


def divide(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any]) -> None:
    """NumPy's steps toward a complex quotient leave the range near its ends, so there both are brought near 1."""
    np.divide(a, b, out=out)
    up, down = (np.frexp(np.maximum(np.abs(z.real), np.abs(z.imag)))[1] for z in (a, b))
    is_extreme = np.maximum(np.abs(up), np.abs(down)) > np.finfo(out.dtype).maxexp - 8
    top, bottom, up, down = (np.broadcast_to(x, out.shape)[is_extreme] for x in (a, b, up, down))
    out[is_extreme] = _scaled(_scaled(top, -up) / _scaled(bottom, -down), up - down)


def _arctangent(t: Decimal) -> Decimal:
    """Halve the angle a few times, and sum the series until it stands still."""
    for _ in range(8):
        t /= 1 + (1 + t * t).sqrt()
    total, term, order = Decimal(0), t, 1
    while total + term != total:
        total, term, order = total + term / order, -term * t * t, order + 2
    return total * 2**8


def _exact_power(z: complex, w: complex, quarters: float = 0) -> complex:
    """Return `exp(w * log(z) + w * quarters * 1j * pi / 2)`, for `z` near the positive axis."""
    x, y, c, d, q = map(Decimal, (z.real, z.imag, w.real, w.imag, quarters))
    with localcontext(prec=_DIGITS + max(c.adjusted(), d.adjusted(), 0)):
        quarter, ln2 = (Decimal(number) / 2**LONG_BITS for number in (LONG_PI // 2, LONG_LN2))
        log_length, angle = (x * x + y * y).ln() / 2, _arctangent(y / x)
        doublings = (c * log_length - d * (angle + q * quarter)) / ln2
        turns = (d * log_length + c * angle) / quarter + (c * q - round(c * q))
        rest = np.exp(complex((doublings - round(doublings)) * ln2, (turns - round(turns)) * quarter))
        rest *= _POWERS_OF_I[(round(turns) + round(c * q)) % 4]
    return complex(_scaled(rest, max(-9999, min(round(doublings), 9999))))


def power(z: NDArray[Any], w: NDArray[Any], out: NDArray[Any]) -> None:
    """Whole quarter turns are kept apart, so that a result near an axis keeps its small part."""
    is_finite = np.isfinite(z) & np.isfinite(w) & (z != 0)
    z, w = (_wider(np.where(is_finite, x, 1)) for x in (z, w))
    quarter = np.arctan2(1, z.real.dtype.type(0))
    quarters = np.rint(np.angle(z) / quarter)
    z = z * _POWERS_OF_I[-quarters.astype(int) % 4]
    logarithm, turns = np.log(z), np.fmod(w.real, 4) * quarters
    exponent = w * logarithm + quarter * (1j * (turns - np.rint(turns)) - w.imag * quarters)
    # An infinite length would make NaN of a part that is zero.
    length = np.minimum(np.exp(exponent.real), np.finfo(z.dtype).max)
    rough = length * (np.exp(1j * exponent.imag) * _POWERS_OF_I[np.rint(turns).astype(int) % 4]) + 0
    growth = np.abs(w) * (np.abs(logarithm) + 1) + 2 * np.abs(w.imag * quarters)
    _settle(out, rough, growth, _exact_power, z.astype(complex), w.astype(complex), quarters.astype(float))


def exp2(w: NDArray[Any], out: NDArray[Any]) -> None:
    wide = _wider(w)
    growth = np.where(np.isfinite(w.imag) & ~np.isnan(w.real), np.abs(wide.imag), 0)
    # An infinite real part acts as a large one does.
    _settle(out, np.exp2(wide), growth, lambda w: _exact_power(2, complex(np.clip(w.real, -1e4, 1e4), w.imag)), w)
