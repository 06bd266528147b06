"""Folding elements by an associative operation, within one thread."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shaderray._graph.dtypes import BOOL, UINT32, UINT64, DType
from shaderray._graph.primitives import LONG_MULTIPLY, SKIPPING_NAN
from shaderray._kernels.elements import Element, ElementVariable, float_format, scalar, select_element, zero
from shaderray._kernels.operations import apply
from shaderray._kernels.team import MOST_LEVELS
from shaderray._shader.control import loop
from shaderray._shader.ir import Value, select
from shaderray._shader.math import long_products
from shaderray._shader.math.complexes import Complex

BLOCK = 32  # values that are folded one after another, which bounds the growth of rounding errors

# In a compute shader, a fold of up to so many terms in all has one order, whichever kernel runs it: each member of a
# team of `tiny_levels` takes its terms in turn, and the members then combine pairwise.
TINY = 1 << 13
SERIAL, SHARE = 8, 4  # the longest row of a lone thread; and the terms of a member, until the team is the largest


def tiny_levels(length: int) -> int:
    return min(((length - 1) // SHARE).bit_length(), MOST_LEVELS) if length > SERIAL else 0


class Fold(NamedTuple):
    op: str
    dtype: DType

    def join(self, a: Element, b: Element) -> Element:
        return apply(self.op, [a, b], self.dtype, self.dtype)

    def in_pairs(self, terms: Sequence[Element]) -> Element:
        half = len(terms) // 2
        return self.join(self.in_pairs(terms[:half]), self.in_pairs(terms[half:])) if half else terms[0]

    def in_turn(self, count: Value, most: int, term: Callable[[Value], Element]) -> Element:
        """Fold `term(k)` for k below `count`, which is at least 1."""
        total = ElementVariable(self.dtype)
        with loop(count, most) as turn:
            x = term(turn)
            total.set(select_element(turn.eq(0), x, self.join(total.get(), x)))
        return total.get()

    def compensated(self, count: Value, most: int, term: Callable[[Value], Element]) -> Element:
        """As `in_turn`, but a sum of floats carries each rounding error on to the next term, as Kahan's does.

        Terms that are nearly equal, as partial sums are, round the same way each time, and the errors add up.
        """
        if self.op != "add" or self.dtype.kind not in "fc":
            return self.in_turn(count, most, term)
        total, excess, less = (
            ElementVariable(self.dtype),
            ElementVariable(self.dtype),
            Fold("subtract", self.dtype).join,
        )
        with loop(count, most) as turn:
            before, x = total.get(), less(term(turn), excess.get())
            after = self.join(before, x)
            error = less(less(after, before), x)
            excess.set(select_element(scalar(apply("isfinite", [error], self.dtype, BOOL)), error, zero(self.dtype)))
            total.set(after)
        return total.get()

    def padded(self, x: Element, counts: Value) -> Element:
        """Return `x` where it `counts`. Elsewhere it repeats another term, and must change nothing."""
        if self.op == LONG_MULTIPLY:
            return select_element(counts, x, long_products.one(float_format(self.dtype)))
        if self.op == "multiply":
            one = float_format(self.dtype).one if self.dtype.kind == "f" else 1
            return select(counts, scalar(x), one)
        return select_element(counts, x, zero(self.dtype)) if self.op in ("add", "bitwise_xor") else x


class Reducer(NamedTuple):
    """A reduction, as a `fold` of terms that `enter` it and a total that `leaves`.

    The extremes of floats are found among unsigned ranks, in which every NaN is highest, or lowest if it is to be
    skipped. That takes a third of the instructions, and gives the same bits in any order.
    """

    op: str
    dtype: DType

    @property
    def _is_ranked(self) -> bool:
        return self.dtype.kind == "f" and self.op in ("maximum", "minimum", *SKIPPING_NAN)

    @property
    def fold(self) -> Fold:
        return Fold("maximum", UINT64 if self.dtype.itemsize == 8 else UINT32) if self._is_ranked else Fold(*self)

    def _at_top(self) -> tuple[int, int, int]:
        """Return the shift to the top of a word and, so shifted, the signs to flip and what becomes rank 0."""
        layout = float_format(self.dtype)
        shift = layout.word.bits - layout.width
        flipped = layout.sign << shift if self.op in ("minimum", "fmin") else 0
        return shift, flipped, (layout.implicit << shift) - 1 - (self.op in SKIPPING_NAN)

    def enter(self, x: Element) -> Element:
        if not self._is_ranked:
            return x
        shift, flipped, lowest = self._at_top()
        bits = scalar(x) << shift ^ flipped
        top = bits.type.bits - 1
        rank = (bits ^ ((bits.signed >> top).bits | 1 << top)) - lowest
        return select(float_format(self.dtype).is_nan(scalar(x)), 0, rank) if self.op in SKIPPING_NAN else rank

    def leave(self, total: Element) -> Element:
        if self._is_ranked:
            shift, flipped, lowest = self._at_top()
            rank = scalar(total) + lowest
            top = rank.type.bits - 1
            x = (rank ^ (((~rank).signed >> top).bits | 1 << top) ^ flipped) >> shift
            return select(scalar(total).eq(0), float_format(self.dtype).nan, x) if self.op in SKIPPING_NAN else x
        if self.op != "add" or self.dtype.kind not in "fc":
            return total
        # NumPy's sums start from zero, so that of negative zeros is positive.
        layout = float_format(self.dtype)
        parts = [select(p.eq(layout.sign), 0, p) for p in (total if isinstance(total, Complex) else [total])]
        return Complex(*parts) if isinstance(total, Complex) else parts[0]
