"""Real and complex numbers under one type, so that each factorisation is written once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce

from shaderray._graph.dtypes import DType, real_dtype
from shaderray._kernels.elements import Element, float_format, scalar
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop
from shaderray._shader.ir import Like, Value, clamp, const, fma, maximum, minimum, select
from shaderray._shader.math import arithmetic
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.floats import choose, is_zero, magnitude, power_of_two
from shaderray._shader.memory import Local, Shared
from shaderray._shader.target import Target
from shaderray._shader.types import Type


def is_emulated(dtype: DType, target: Target) -> bool:
    return real_dtype(dtype).itemsize == 8 and not target.float64


@dataclass(frozen=True)
class Number:
    parts: tuple[Value, ...]  # floats: the real part, and the imaginary one if there is any

    @staticmethod
    def of(element: Element, dtype: DType) -> "Number":
        parts = element if isinstance(element, Complex) else [scalar(element)]
        return Number(tuple(part.bitcast(float_format(dtype).float) for part in parts))

    @staticmethod
    def constant(value: float, dtype: DType) -> "Number":
        return Number(tuple(const(float_format(dtype).float, x) for x in (value, 0)[: 1 + (dtype.kind == "c")]))

    @property
    def element(self) -> Element:
        return Complex(*(part.bits for part in self.parts)) if len(self.parts) == 2 else self.real.bits

    @property
    def real(self) -> Value:
        return self.parts[0]

    def each(self, function: Callable[[Value], Value]) -> "Number":
        return Number(tuple(map(function, self.parts)))

    def like(self, real: Like) -> "Number":
        """Return a real number with as many parts as this one."""
        first = real if isinstance(real, Value) else const(self.real.type, real)
        return Number((first, const(first.type, 0))[: len(self.parts)])

    def conjugate(self) -> "Number":
        return Number((self.real, *(-part for part in self.parts[1:])))

    def __neg__(self) -> "Number":
        return self.each(Value.__neg__)

    def __add__(self, other: "Number") -> "Number":
        return Number(tuple(map(arithmetic.add, self.parts, other.parts)))

    def __mul__(self, other: "Number") -> "Number":
        if len(self.parts) == 1:
            return self.scaled(other.real)
        (a, b), (c, d) = self.parts, other.parts
        return self.scaled(c) + Number((-arithmetic.multiply(b, d), arithmetic.multiply(a, d)))

    def __truediv__(self, other: "Number") -> "Number":
        if len(self.parts) == 1:
            return self.over(other.real)
        factor = power_of_two(-arithmetic.common_exponent(*other.parts), other.real)
        bottom = other.scaled(factor)
        return (self.scaled(factor) * bottom.conjugate()).over((bottom * bottom.conjugate()).real)

    def scaled(self, factor: Value) -> "Number":
        return self.each(lambda part: arithmetic.multiply(part, factor))

    def over(self, divisor: Value) -> "Number":
        return self.each(lambda part: arithmetic.divide(part, divisor))

    def plus(self, x: "Number", y: "Number") -> "Number":
        """Return `self + x * y`."""
        if len(self.parts) == 1:
            return Number((fma(x.real, y.real, self.real),))
        (real, imag), (a, b), (c, d) = self.parts, x.parts, y.parts
        return Number((fma(-b, d, fma(a, c, real)), fma(b, c, fma(a, d, imag))))

    def minus(self, x: "Number", y: "Number") -> "Number":
        return self.plus(-x, y)

    def squares_added_to(self, total: Value) -> Value:
        for part in self.parts:
            total = fma(part, part, total)
        return total

    def is_zero(self) -> Value:
        return is_zero(self.real) & is_zero(self.parts[-1]) if len(self.parts) == 2 else is_zero(self.real)

    def rough_size(self) -> Value:
        """Return the bits of LAPACK's stand-in for the magnitude. They order as it does, with NaN last."""
        sizes = [magnitude(part) for part in self.parts]
        return magnitude(arithmetic.add(*sizes)).bits if len(sizes) == 2 else sizes[0].bits


def level_of(*parts: Value) -> Value:
    """Return a word that orders as the largest magnitude does, and is zero for zero. It starts with the exponent."""
    words = [
        x.bits & 0x7FFFFFFF if x.type.bits == 32 else x.bits[1] & 0x7FFFFFFF | minimum(x.bits[0], 1) for x in parts
    ]
    return reduce(maximum, words)


def power_of_level(level: Value, dtype: DType) -> Value:
    """Return, as an i32, the power of two that a level is near. Both it and its inverse are normal."""
    layout = float_format(dtype)
    return clamp((level >> layout.precision % 32).signed - layout.bias, 1 - layout.bias, layout.bias - 1)


def either(condition: Value, chosen: Number, otherwise: Number) -> Number:
    return Number(tuple(choose(condition, a, b) for a, b in zip(chosen.parts, otherwise.parts)))


class NumberVariable:
    def __init__(self, initial: Number) -> None:
        self._parts = [Variable(part) for part in initial.parts]

    def get(self) -> Number:
        return Number(tuple(part.get() for part in self._parts))

    def set(self, number: Number) -> None:
        for part, value in zip(self._parts, number.parts):
            part.set(value)


class _Numbers:
    def __init__(self, floats: Callable[[Type, int], Shared | Local], dtype: DType, length: int) -> None:
        self._count = 1 + (dtype.kind == "c")
        self._floats = floats(float_format(dtype).float, length * self._count)

    def __getitem__(self, index: Like) -> Number:
        return Number(tuple(self._floats[index * self._count + k] for k in range(self._count)))

    def __setitem__(self, index: Like, number: Number) -> None:
        for k, part in enumerate(number.parts):
            self._floats[index * self._count + k] = part


class SharedNumbers(_Numbers):
    """An array in workgroup memory."""

    def __init__(self, name: str, dtype: DType, length: int) -> None:
        super().__init__(partial(Shared, name), dtype, length)


class LocalNumbers(_Numbers):
    """An array of one thread."""

    def __init__(self, dtype: DType, length: int) -> None:
        super().__init__(Local, dtype, length)


def products_unrolled(dtype: DType, target: Target) -> int:
    """Return how many terms of a tile's sums to write out. Longer code gains little, and is slow to compile."""
    return 1 if is_emulated(dtype, target) or dtype.kind == "c" else 4


def loads_in_flight(dtype: DType, target: Target) -> int:
    """Return how many turns of a loop to unroll. A lone workgroup has little else to hide the wait for memory."""
    return 1 if is_emulated(dtype, target) else 8 if dtype.itemsize < 16 else 4


@contextmanager
def in_groups(
    count: Value, most: int, group: int, first: Like = 0, step: int = 1
) -> Iterator[Sequence[tuple[Value, Value]]]:
    """Loop over `range(first, count, step)`, with `first < step`, and yield a `group` of indices at a time.

    Each comes with whether it is in the range. If not, it is still below `count`, which is at most `most`.
    """
    span = group * step
    with loop((count + (span - 1)) // span, most=-(-most // span)) as turn:
        indices = [turn * span + first + k * step for k in range(group)]
        yield [(minimum(index, count - 1), index < count) for index in indices]


def summed(team: Team, x: Number, dtype: DType) -> Number:
    """Return the sum of the members' numbers."""
    return Number.of(
        team.total(x.element, dtype, lambda a, b: (Number.of(a, dtype) + Number.of(b, dtype)).element), dtype
    )


def larger(a: Element, b: Element) -> Value:
    """Join two unsigned integers, for a team."""
    return select(scalar(a) < scalar(b), scalar(b), scalar(a))
