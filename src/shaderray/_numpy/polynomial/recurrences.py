"""The six bases, each defined by its recurrence, and the algorithms that need nothing else.

A basis has `P[0] = 1` and `d * P[n + 1] = (a * x + b) * P[n] - c * P[n - 1]`. Its prefix, such as "cheb", names it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import asarray
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.padding import pad, pad_to
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.interpolation_calculus import convolve
from shaderray._runtime.backend import Device

POWERS = "poly"

# For each n: a, b, c and d.
RECURRENCES: dict[str, Callable[[int], tuple[int, int, int, int]]] = {
    POWERS: lambda n: (1, 0, 0, 1),
    "cheb": lambda n: (2 if n else 1, 0, 1, 1),
    "leg": lambda n: (2 * n + 1, 0, n, n + 1),
    "lag": lambda n: (-1, 2 * n + 1, n, n + 1),
    "herm": lambda n: (2, 0, 2 * n, 1),
    "herme": lambda n: (1, 0, n, 1),
}

TimesX = Callable[[Any], Any]  # multiplies by the variable: values at some points, or coefficients in some basis


def _scaled(value: Any, factor: float) -> Any:
    return value if factor == 1 else value * factor


def clenshaw(basis: str, terms: Sequence[Any], times_x: TimesX) -> Any:
    """Return the sum of `terms[n] * P[n]`, by Clenshaw's recurrence. For powers that is Horner's rule."""
    total, later = terms[-1], None
    for n in reversed(range(len(terms) - 1)):
        (a, b, _, d), (_, _, c, next_d) = RECURRENCES[basis](n), RECURRENCES[basis](n + 1)
        step = terms[n] + _scaled(times_x(total), a / d)
        if b:
            step = step + _scaled(total, b / d)
        if c and later is not None:
            step = step - _scaled(later, c / next_d)
        total, later = step, total
    return total


def multiples(basis: str, first: Array, count: int, times_x: TimesX) -> Iterator[Array]:
    """Yield `first * P[n]`, for each n below `count`."""
    earlier = present = first
    yield first
    for n in range(count - 1):
        a, b, c, d = RECURRENCES[basis](n)
        step = _scaled(times_x(present), a)
        if b:
            step = step + present * b
        if c and n:
            step = step - _scaled(earlier, c)
        earlier, present = present, step if d == 1 else step / d
        yield present


@macro
def values(basis: str, x: Array, c: Array) -> Array:
    """Return a series, whose degree runs along the first axis of `c`, at the points `x`."""
    *terms, last = (c[n, ...] for n in range(len(c)))
    return clenshaw(basis, [*terms, last + x * 0], lambda total: total * x)  # type: ignore[no-any-return]


@macro
def vandermonde(basis: str, x: Array, degree: int) -> Array:
    return moveaxis(stack(list(multiples(basis, x * 0 + 1, degree + 1, lambda value: value * x))), 0, -1)


@kept_on_device
def _bands(basis: str, length: int, dtype: DType, device: Device) -> Array:
    """Return the parts of `P[n + 1]`, `P[n]` and `P[n - 1]` in `x * P[n]`."""
    a, b, c, d = np.array([RECURRENCES[basis](n) for n in range(length)]).T
    return asarray(np.stack([d, -b, c]) / a, dtype, device=device)


def raised(basis: str, c: Array) -> Array:
    """Return a series times x. Its last coefficient must be zero, and the length stays."""
    if basis == POWERS:
        return pad(c[:-1], (1, 0))
    up, level, down = _bands(basis, len(c), real_dtype(c.dtype), c.device) * c
    return pad(up[:-1], (1, 0)) + level + pad(down[1:], (0, 1))


def product(basis: str, first: Array, second: Array) -> Array:
    if basis == POWERS:
        return convolve(first, second)
    short, long = sorted((first, second), key=len)
    long = pad_to(long, (len(short) + len(long) - 1,))
    return clenshaw(basis, [factor * long for factor in short], lambda c: raised(basis, c))  # type: ignore[no-any-return]


def quotient(basis: str, dividend: Array, divisor: Array) -> tuple[Array, Array]:
    """Return the quotient and the remainder by long division, of a dividend that is no shorter than the divisor."""
    count, factors = len(dividend) - len(divisor) + 1, []
    rows = multiples(basis, pad_to(divisor, dividend.shape), count, lambda c: raised(basis, c))
    for row in reversed(list(rows)):
        last = len(dividend) - 1
        factors.append(dividend[last] / row[last])
        dividend = dividend[:last] - factors[-1] * row[:last]
    return stack(factors[::-1]), dividend


def converted(c: Array, source: str, target: str) -> Array:
    terms = [pad_to(c[n : n + 1], c.shape) for n in range(len(c))]
    return clenshaw(source, terms, lambda total: raised(target, total))  # type: ignore[no-any-return]
