"""The series and recurrences of Bessel functions. See `special.py`. An order `mu` is within 1/2 of zero."""

from math import isqrt

from shaderray._graph.primitives import MOST_BESSEL_STEPS
from shaderray._shader.control import Variable, function, loop
from shaderray._shader.ir import Value, const, opaque
from shaderray._shader.math.arithmetic import add, multiply, subtract
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.counted import as_float, counting_down, entry, turns_if, turns_of
from shaderray._shader.math.floats import choose, is_finite
from shaderray._shader.math.special_coefficients import DEBYE
from shaderray._shader.types import U32


@function
def power_series(count: Value, order: Value, z: Value) -> Value:
    """Return the sum from `n = 0` of `z ** n / (n! (order + 1) ... (order + n))`."""
    total = Variable(const(z.type, 1))
    with counting_down(count, most=60) as n:
        total.set(total.get() * (z / (n * (order + n))) + 1)
    return total.get()


def temme_series(count: Value, f: Value, p: Value, q: Value, mu: Value, z: Value) -> Complex:
    """Return Temme's sums for the orders `mu` and `mu + 1`, given the first terms of his three sequences."""
    first, second, terms = Variable(f), Variable(p), [Variable(x) for x in (f, p, q)]
    with loop(turns_of(count, 16), most=16) as turn:
        n, (f, p, q) = as_float(turn + 1, z), (term.get() for term in terms)
        below, above = z / (n * (n - mu)), 1 / (n + mu)
        f, p, q = (n * f + p + q) * below * above, p * below, q * above * z / n
        for term, value in zip(terms, (f, p, q)):
            term.set(value)
        first.set(first.get() + f)
        second.set(second.get() + (p - n * f))
    return Complex(first.get(), second.get())


def _weight(n: Value, mu: Value) -> Value:
    half = subtract(n, 0.5)
    return multiply(half - mu, half + mu)


def decay(count: Value, mu: Value, x: Value) -> Complex:
    """Return `K * exp(x) * sqrt(2 x / pi)` of the orders `mu` and `mu + 1`.

    This is Temme's backward recurrence of the confluent function U, whose values have a known weighted sum.
    """
    rest, total = Variable(const(x.type, 0)), Variable(const(x.type, 1))
    with counting_down(count, most=200) as n:
        rest.set(_weight(n, mu) / (2 * (n + x) - rest.get()))
        total.set(rest.get() / n * total.get() + 1)
    first = 1 / total.get()
    return Complex(first, first * ((mu + 0.5 - rest.get()) / x + 1))


def wave(count: Value, cosine: Value, sine: Value, mu: Value, x: Value) -> Complex:
    """Return `Y * sqrt(pi x / 2)` of the orders `mu` and `mu + 1`, by `decay` on the imaginary axis.

    The cosine and sine are those of `x - pi * (mu / 2 + 1 / 4)`.
    """
    rest, total = ([Variable(const(x.type, part)) for part in (start, 0)] for start in (0, 1))
    with counting_down(count, most=200) as n:
        real, imag = 2 * n - rest[0].get(), 2 * x + rest[1].get()
        factor = _weight(n, mu) / (real * real + imag * imag)
        real, imag = real * factor, imag * factor
        a, b = total[0].get() / n, total[1].get() / n
        for variable, value in zip((*rest, *total), (real, imag, a * real - b * imag + 1, a * imag + b * real)):
            variable.set(value)
    a, b = total[0].get(), total[1].get()
    norm = a * a + b * b
    j, y = (cosine * a + sine * b) / norm, (sine * a - cosine * b) / norm
    return Complex(y, (y * (mu + 0.5 - rest[0].get()) - j * rest[1].get()) / x - j)


def debye_series(count: Value, r: Value, s: Value, square: Value) -> Complex:
    """Return the even and the odd terms of Debye's series, as a polynomial in `unit * r` and `unit * s`.

    The `square` of that unit is 1 or -1, and the odd terms are divided by it once.
    """
    rows, zero = isqrt(2 * len(DEBYE[r.type.bits])), const(r.type, 0)
    even, odd, place = Variable(zero), Variable(zero), Variable(const(U32, 0))
    signed_r, signed_s = multiply(square, r), multiply(square, s)
    with loop(turns_if(count, rows), most=rows) as row:
        row_even, row_odd = Variable(zero), Variable(zero)
        with loop(row + 1, most=rows):
            last, at = row_even.get(), place.get()
            row_even.set(row_odd.get() * signed_r + entry(DEBYE, at, r))
            row_odd.set(last * r)
            place.set(at + 1)
        last = even.get()
        even.set(odd.get() * signed_s + row_even.get())
        odd.set(last * s + row_odd.get())
    return Complex(even.get(), odd.get())


@function
def ratio(count: Value, order: Value, x: Value) -> Value:
    """Return `J(order + 1) / J(order)`, by the recurrence down from `order + count`."""
    rest = Variable(const(x.type, 0))
    with counting_down(count, MOST_BESSEL_STEPS) as n:
        below = subtract(opaque(2 * add(order, n) / x), rest.get())
        rest.set(1 / choose(below.eq(0), 2.0**-60, below))
    return rest.get()


def steps(count: Value, first: Value, second: Value, order: Value, x: Value, is_modified: bool) -> Complex:
    """Given Y or K of `order - count` and the next order, return that of `order` and the next."""
    lower, upper = Variable(first), Variable(second)
    with counting_down(count, MOST_BESSEL_STEPS if not is_modified else 32) as n:
        before, last = lower.get(), upper.get()
        grown = multiply(opaque(2 * subtract(order, subtract(n, 1)) / x), last)
        lower.set(last)
        upper.set(choose(is_finite(last), add(grown, before) if is_modified else subtract(grown, before), last))
    return Complex(lower.get(), upper.get())
