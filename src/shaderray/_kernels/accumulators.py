"""Folds as integer words that atomics can merge. Integers give the same bits in whatever order the terms arrive.

An accumulator starts as zeros. Some need a pass of their own beforehand, which finds the largest `peak` of their terms.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from shaderray._graph.dtypes import FLOAT16, FLOAT32, DType
from shaderray._graph.primitives import accumulator_words
from shaderray._kernels.casts import cast
from shaderray._kernels.elements import float_format, from_words, scalar, to_words, words_of
from shaderray._kernels.fold import Fold, Reducer
from shaderray._shader.ir import Value, const, leading_zeros, pack, select
from shaderray._shader.memory import Atomic
from shaderray._shader.types import BOOL, I32, U32, U64

_BITWISE: dict[str, Atomic] = {"add": "Add", "bitwise_and": "Or", "bitwise_or": "Or", "bitwise_xor": "Xor"}


class Accumulator(ABC):
    merge: Atomic  # a sum carries from each word to the next
    has_peak = False
    is_element = False  # its word is the element itself, so it can start as the initial value and end as the result

    def __init__(self, op: str, dtype: DType) -> None:
        self.op, self.dtype, self.words = op, dtype, accumulator_words(op, dtype)

    def peak(self, x: Value) -> Value:
        raise NotImplementedError

    @abstractmethod
    def term(self, x: Value, peak: Value) -> list[Value]:
        """Return the words to merge for `x`, the lowest first."""

    @abstractmethod
    def total(self, words: Sequence[Value], peak: Value) -> Value:
        """Return the fold of the terms."""

    def joined(self, initial: Value, words: Sequence[Value], peak: Value) -> Value:
        return scalar(Fold(self.op, self.dtype).join(initial, self.total(words, peak)))

    def result(self, initial: Value, words: Sequence[Value], peak: Value) -> Value:
        """Return the fold of `initial` and the terms. With no term it keeps its bits, even as a subnormal or NaN."""
        return select(_any_bits([peak, *words]), self.joined(initial, words, peak), initial)


def accumulator_for(op: str, dtype: DType) -> Accumulator:
    return (_Extreme if op not in _BITWISE else _FloatSum if dtype.kind == "f" else _Bits)(op, dtype)


def _any_bits(words: Sequence[Value]) -> Value:
    return (words[0] if len(words) == 1 else words[0] | _any_bits(words[1:]).to(U32)).ne(0)


class _Bits(Accumulator):
    """Sums of integers, and bitwise folds. An `and` collects the bits that are clear."""

    def __init__(self, op: str, dtype: DType) -> None:
        super().__init__(op, dtype)
        self.merge, self.is_element = _BITWISE[op], dtype.itemsize == 4 and op != "bitwise_and"

    def term(self, x: Value, peak: Value) -> list[Value]:
        return to_words(~x if self.op == "bitwise_and" else x, self.dtype)

    def total(self, words: Sequence[Value], peak: Value) -> Value:
        found = scalar(from_words(words, self.dtype))
        return scalar(from_words(self.term(found, peak), self.dtype))


class _Extreme(Accumulator):
    """The highest unsigned rank. Of 64 bits, the upper word is the peak, and only those that reach it go on."""

    merge = "Max"

    def __init__(self, op: str, dtype: DType) -> None:
        super().__init__(op, dtype)
        self.has_peak = dtype.itemsize == 8
        self.is_element = (op, dtype.kind, dtype.itemsize) == ("maximum", "u", 4)

    def _flipped(self, bits: Value) -> Value:
        """Turn an integer into its rank, or back."""
        bits = bits ^ 1 << bits.type.bits - 1 if self.dtype.kind == "i" else bits
        return ~bits if self.op == "minimum" else bits

    def _rank(self, x: Value) -> list[Value]:
        is_float = self.dtype.kind == "f"
        return words_of(scalar(Reducer(self.op, self.dtype).enter(x)) if is_float else self._flipped(x.bits))

    def peak(self, x: Value) -> Value:
        return self._rank(x)[1]

    def term(self, x: Value, peak: Value) -> list[Value]:
        rank = self._rank(x)
        return [select(rank[1].eq(peak), rank[0], 0)] if self.has_peak else rank

    def total(self, words: Sequence[Value], peak: Value) -> Value:
        rank = pack(U64, words[0], peak) if self.has_peak else words[0]
        if self.dtype.kind == "f":
            return scalar(Reducer(self.op, self.dtype).leave(rank))
        return scalar(from_words(words_of(self._flipped(rank)), self.dtype))


class _FloatSum(Accumulator):
    """A sum in fixed point, on the scale of the largest exponent among its own terms, which is the peak.

    The largest term leads at bit 59 of 96 for float32, and at bit 91 of 128 for float64. So 2**31 terms cannot
    overflow, and all that they lose together is less than a rounding of the largest. Most terms fill just one or two
    words. Where some term is not finite, the first two words instead count the infinities of each sign, NaN as both.
    """

    merge, has_peak = "Add", True

    def __init__(self, op: str, dtype: DType) -> None:
        super().__init__(op, dtype)
        self._working = FLOAT32 if dtype == FLOAT16 else dtype
        self._layout, self._lead = float_format(self._working), 32 * (self.words - 1) - 5

    def _widened(self, x: Value) -> Value:
        return scalar(cast(x, self.dtype, self._working))

    def _is_special(self, peak: Value) -> Value:
        return peak > 2 * self._layout.bias

    def peak(self, x: Value) -> Value:
        """A negative zero counts as no term, since it alone changes nothing that it is added to."""
        x = self._widened(x)
        return select(x.eq(self._layout.sign), 0, self._layout.unpack(x)[0].bits)

    def term(self, x: Value, peak: Value) -> list[Value]:
        x, layout, zero = self._widened(x), self._layout, const(U32, 0)
        (exponent, significand), is_negative = layout.unpack(x), layout.is_negative(x)
        shift = exponent - peak.signed + (self._lead - layout.precision)
        parts = words_of(significand)
        size = [
            sum((_shifted(part, shift + 32 * (j - k)) for j, part in enumerate(parts)), zero)
            for k in range(self.words - 1)
        ]
        signs = [(layout.is_nan(x) | layout.is_infinite(x) & side).to(U32) for side in (~is_negative, is_negative)]
        pairs = zip([*signs, zero, zero], _negated_if(is_negative, [*size, zero]))
        return [select(self._is_special(peak), count, word) for count, word in pairs]

    def total(self, words: Sequence[Value], peak: Value) -> Value:
        layout, is_negative = self._layout, words[-1].signed < 0
        size, top = _negated_if(is_negative, words), const(I32, 32 * self.words - 1)
        for _ in words[1:]:
            is_short = size[-1].eq(0)
            size = [select(is_short, lower, word) for lower, word in zip([const(U32, 0), *size], size)]
            top -= select(is_short, 32, 0).signed
        zeros = leading_zeros(size[-1] | 1)
        leading = pack(U64, *size[-2:]) << zeros | (size[-3] >> 1 >> 31 - zeros).to(U64)
        is_inexact = _any_bits([leading[0] & 3, size[-3] << zeros, *size[:-3]])
        exponent = peak.signed + top - zeros.signed - self._lead
        rounded = layout.assemble(exponent, leading >> 2 | is_inexact.to(U64), 61)
        finite = select(size[-1].eq(0), 0, select(is_negative, rounded | layout.sign, rounded))
        infinity = const(layout.word, layout.infinity)
        special = select(words[1].eq(0), infinity, select(words[0].eq(0), infinity | layout.sign, layout.nan))
        return select(self._is_special(peak), special, finite)

    def joined(self, initial: Value, words: Sequence[Value], peak: Value) -> Value:
        found = Fold("add", self._working).join(self._widened(initial), self.total(words, peak))
        return scalar(cast(found, self._working, self.dtype))


def _shifted(word: Value, places: Value) -> Value:
    """Return `word << places`, for a signed count of any size."""
    moved = select(places < 0, word >> (-places & 31), word << (places & 31))
    return select((places + 31).bits < 63, moved, 0)


def _negated_if(condition: Value, words: Sequence[Value]) -> list[Value]:
    negated, has_borrowed = [], const(BOOL, False)
    for word in words:
        negated.append(select(condition, ~word + (~has_borrowed).to(U32), word))
        has_borrowed |= word.ne(0)
    return negated
