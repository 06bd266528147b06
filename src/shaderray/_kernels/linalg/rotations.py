"""Jacobi's rotations, each of which clears one element of a Hermitian matrix.

For singular values that matrix holds the inner products of columns, and the columns are rotated to be orthogonal.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels.elements import float_format
from shaderray._kernels.linalg.numbers import Number, either, level_of
from shaderray._shader.ir import Value, fma, maximum, minimum, select
from shaderray._shader.math import arithmetic
from shaderray._shader.math.floats import copysign, magnitude, power_of_two

_NEGLIGIBLE = 8  # binary orders below the largest element, from which the diagonal no longer tightens a tolerance
_MINOR, _NARROW = 4, 6  # binary orders: below the worst element, and of an angle below a radian


def opponents(round: Value, table: Value, players: Value) -> tuple[Value, Value]:
    """Return who meets at a table of a tournament, the lower first. In `players - 1` rounds each meets every other."""
    last = players - 1
    one, other = (select(x < last, x, x - last) for x in (round + table, round + last - table))
    other = select(table.eq(0), last, other)
    return minimum(one, other), maximum(one, other)


class Tolerance:
    """Measures the element `g` of `[[a, g], [g', b]]` in levels. Those are nearly logarithms, and cannot underflow."""

    def __init__(self, dtype: DType, is_hermitian: bool) -> None:
        self._layout, self._is_hermitian = float_format(dtype), is_hermitian
        self._order = 1 << self._layout.precision % 32  # the levels in a factor of 2

    def excess(self, a: Value, b: Value, g: Number) -> Value:
        """Return how far `g` is above half an epsilon of the diagonal: 0 if it is not, or is not finite."""
        bias, precision, order = self._layout.bias, self._layout.precision, self._order
        first, second, size = level_of(a), level_of(b), level_of(*g.parts)
        mean, counts = first + second >> 1, size < (2 * bias + 1) * order
        if self._is_hermitian:
            mean = maximum(mean, (bias - _NEGLIGIBLE) * order)
        else:
            counts &= self.counts(a) & self.counts(b)
        return select(counts, maximum(size + (precision + 1) * order, mean) - mean, 0)

    def counts(self, square: Value) -> Value:
        """A column past the rank may have no room to be orthogonal in. It dwindles until it is left alone."""
        return level_of(square) > (self._layout.bias - 3 * self._layout.precision) * self._order

    def is_clear(self, excess: Value) -> Value:
        """Tell whether an excess calls for another sweep, which the rounding of an inner product must not."""
        return excess > (1 if self._is_hermitian else 3) * self._order

    def is_due(self, a: Value, b: Value, g: Number, worst: Value | None = None) -> Value:
        """Tell whether to clear `g` now, where the `worst` excess has yet to be.

        Within a cluster of values a small element takes a wide turn, which would only stir the larger ones up again.
        """
        excess = self.excess(a, b, g)
        if worst is None:
            return excess > 0
        is_wide = level_of(*g.parts) + _NARROW * self._order > level_of(arithmetic.subtract(b, a))
        return (excess > 0) & ~(is_wide & (excess + _MINOR * self._order < worst))


class Rotation(NamedTuple):
    """The cosine is kept as its distance from 1. Rounded to 1, it would lengthen a vector at every small turn."""

    sine: Number
    versine: Value
    shift: Value  # what the first element of the diagonal gives to the second

    @staticmethod
    def clearing(a: Value, b: Value, g: Number, is_due: Value) -> "Rotation":
        gap, zero = arithmetic.subtract(b, a), g.like(0)
        exponent = maximum(arithmetic.common_exponent(gap, g.real), arithmetic.common_exponent(gap, g.parts[-1]))
        side = magnitude(arithmetic.multiply(gap, power_of_two(-exponent - 1, a)))  # the elements are far from overflow
        across = g.scaled(power_of_two(-exponent, a))
        square = Number(across.parts[1:]).squares_added_to(arithmetic.multiply(across.real, across.real))
        adjacent = arithmetic.add(side, arithmetic.sqrt(fma(side, side, square)))
        hypotenuse = arithmetic.sqrt(fma(adjacent, adjacent, square))
        versine = arithmetic.divide(square, arithmetic.multiply(hypotenuse, arithmetic.add(hypotenuse, adjacent)))
        shift = arithmetic.multiply(arithmetic.divide(square, adjacent), power_of_two(exponent, a))
        found = across.over(copysign(hypotenuse, gap)), g.like(versine), g.like(copysign(shift, gap))
        sine, *others = (either(is_due, x, zero) for x in found)
        return Rotation(sine, others[0].real, others[1].real)

    def changes(self, x: Number, y: Number) -> tuple[Number, Number]:
        """Return what the rotation adds to the elements of a row."""
        return x.scaled(-self.versine).minus(self.sine.conjugate(), y), y.scaled(-self.versine).plus(self.sine, x)

    def of_row(self, x: Number, y: Number) -> tuple[Number, Number]:
        to_x, to_y = self.changes(x, y)
        return x + to_x, y + to_y

    def of_column(self, x: Number, y: Number) -> tuple[Number, Number]:
        return self._replace(sine=self.sine.conjugate()).of_row(x, y)

    def of_diagonal(self, a: Number, b: Number) -> tuple[Number, Number]:
        return a.like(arithmetic.subtract(a.real, self.shift)), b.like(arithmetic.add(b.real, self.shift))
