"""Array elements in registers and in memory, which has NumPy's byte layout in 32-bit words.

In a register a small integer is widened to 32 bits, and a float is held as its bits, so that moving it
alters nothing. A complex number is a pair of those.
"""

from collections.abc import Sequence
from typing import TypeAlias

from shaderray._graph.dtypes import DType, real_dtype
from shaderray._shader.control import Variable
from shaderray._shader.formats import DOUBLE, HALF, SINGLE, Format
from shaderray._shader.ir import Value, const, pack, select, vector
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer, Shared
from shaderray._shader.types import BOOL, SIGNED, U32, U64, UNSIGNED, VECTORS, Type

Element: TypeAlias = Value | Complex


def register_type(dtype: DType) -> Type:
    """Return the type that holds an element, or one part of a complex one."""
    if dtype.kind == "b":
        return BOOL
    return (SIGNED if dtype.kind == "i" else UNSIGNED)[max(32, 8 * real_dtype(dtype).itemsize)]


def float_format(dtype: DType) -> Format:
    return {2: HALF, 4: SINGLE, 8: DOUBLE}[real_dtype(dtype).itemsize]


def word_count(dtype: DType) -> int:
    return max(1, dtype.itemsize // 4)


def zero(dtype: DType) -> Element:
    part = const(register_type(dtype), 0)
    return Complex(part, part) if dtype.kind == "c" else part


def scalar(element: Element) -> Value:
    assert isinstance(element, Value)
    return element


def wrap(x: Value, dtype: DType) -> Value:
    """Cut a widened integer to the range of `dtype`."""
    spare = 32 - 8 * dtype.itemsize
    if spare <= 0:
        return x
    return x << spare >> spare if dtype.kind == "i" else x & 0xFFFFFFFF >> spare


def select_element(condition: Value, chosen: Element, otherwise: Element) -> Element:
    if isinstance(chosen, Complex) and isinstance(otherwise, Complex):
        return Complex(*(select(condition, a, b) for a, b in zip(chosen, otherwise)))
    return select(condition, scalar(chosen), scalar(otherwise))


def from_words(words: Sequence[Value], dtype: DType) -> Element:
    """Decode an element. One that is smaller than a word stands in its lowest bits."""
    if dtype.kind == "c":
        half, part = len(words) // 2, real_dtype(dtype)
        return Complex(scalar(from_words(words[:half], part)), scalar(from_words(words[half:], part)))
    if dtype.kind == "b":
        return (words[0] & 0xFF).ne(0)
    bits = pack(U64, *words) if dtype.itemsize == 8 else words[0]
    return wrap(bits.bitcast(register_type(dtype)), dtype)


def to_words(element: Element, dtype: DType) -> list[Value]:
    """Encode an element. The bits above one that is smaller than a word are zero."""
    if isinstance(element, Complex):
        return [word for part in element for word in to_words(part, real_dtype(dtype))]
    if dtype.itemsize == 8:
        return [element[0], element[1]]
    word = element.to(U32)
    return [word & (1 << 8 * dtype.itemsize) - 1 if dtype.kind == "i" and dtype.itemsize < 4 else word]


def words_of(value: Value) -> list[Value]:
    return [value] if value.type is U32 else [value[k] for k in range(value.type.bits // 32)]


def packed(elements: Sequence[Element], dtype: DType) -> Value:
    """Join neighbouring elements into one word, pair or quad."""
    words = [word for element in elements for word in to_words(element, dtype)]
    share = 4 // dtype.itemsize
    if share > 1:
        placed = [word << lane % share * 8 * dtype.itemsize for lane, word in enumerate(words)]
        words = [sum(placed[start + 1 : start + share], placed[start]) for start in range(0, len(placed), share)]
    return vector(words)


def _place_in_word(index: Value, dtype: DType) -> tuple[Value, Value]:
    share = 4 // dtype.itemsize
    return index >> share.bit_length() - 1, (index & share - 1) * (8 * dtype.itemsize)


def load(buffer: Buffer, index: Value, dtype: DType, guarded: bool = False) -> Element:
    if dtype.itemsize >= 4:
        return from_words(words_of(buffer.load(index, word_count(dtype), guarded)), dtype)
    word, shift = _place_in_word(index, dtype)
    return from_words([buffer.load(word, 1, guarded) >> shift], dtype)


def load_aligned(buffer: Buffer, start: Value, lane: int, run: int, dtype: DType, guarded: bool) -> Element:
    """Read element `start + lane` of an aligned run. The lanes share loads of up to 16 bytes."""
    group = min(run, 16 // dtype.itemsize)
    if group * dtype.itemsize < 4:
        return load(buffer, start + lane, dtype, guarded)
    # A run may start before a piece of a pad, at a position that has wrapped. So the lane is added before dividing.
    index = start + lane // group * group >> group.bit_length() - 1
    words = words_of(buffer.load(index, group * dtype.itemsize // 4, guarded))
    first, byte = divmod(lane % group * dtype.itemsize, 4)
    return from_words([word >> 8 * byte for word in words[first : first + word_count(dtype)]], dtype)


def load_unaligned(buffer: Buffer, start: Value, lane: int, dtype: DType) -> Element:
    """Read element `start + lane` from a texture. The lanes share the texels that their run lies across."""
    if dtype.itemsize not in (4, 8):
        return load(buffer, start + lane, dtype)
    width = word_count(dtype)
    origin = start * width

    def fetched(k: int) -> Value:
        return buffer.load(origin + k // 4 * 4 >> 2, 4)[k % 4]

    def past_pair(k: int) -> Value:
        return select((origin & 2).ne(0), fetched(k + 2), fetched(k))

    if width == 2:
        return from_words([past_pair(2 * lane), past_pair(2 * lane + 1)], dtype)
    return from_words([select((origin & 1).ne(0), past_pair(lane + 1), past_pair(lane))], dtype)


def store(buffer: Buffer, index: Value, element: Element, dtype: DType) -> None:
    """Write one element. One that shares its word needs an atomic buffer."""
    words = to_words(element, dtype)
    if dtype.itemsize >= 4:
        buffer.store(index, vector(words))
        return
    word, shift = _place_in_word(index, dtype)
    buffer.atomic("And", word, ~(const(U32, (1 << 8 * dtype.itemsize) - 1) << shift))
    buffer.atomic("Or", word, words[0] << shift)


def output_buffer(dtype: DType, run: int = 1) -> Buffer:
    """Return the binding for a result that is written in runs of this length."""
    return Buffer("result", "atomic" if run * dtype.itemsize < 4 else "write")


def store_run(buffer: Buffer, index: Value, lanes: Sequence[Element], dtype: DType) -> None:
    """Write neighbouring elements from `index`, a multiple of their number."""
    if buffer.access != "atomic":
        buffer.store(index >> len(lanes).bit_length() - 1, packed(lanes, dtype))
        return
    for lane, element in enumerate(lanes):
        store(buffer, index + lane, element, dtype)


class SharedElements:
    """An array of elements in workgroup memory."""

    def __init__(self, name: str, dtype: DType, length: int) -> None:
        self._dtype, self._words = dtype, Shared(name, VECTORS[word_count(dtype)], length)

    def __getitem__(self, index: Value) -> Element:
        return from_words(words_of(self._words[index]), self._dtype)

    def __setitem__(self, index: Value, element: Element) -> None:
        self._words[index] = vector(to_words(element, self._dtype))


class ElementVariable:
    """A mutable element, which starts as zero unless it is given a value."""

    def __init__(self, dtype: DType, initial: Element | None = None) -> None:
        element = zero(dtype) if initial is None else initial
        self._parts = [Variable(part) for part in (element if isinstance(element, Complex) else [element])]

    def get(self) -> Element:
        parts = [part.get() for part in self._parts]
        return Complex(*parts) if len(parts) == 2 else parts[0]

    def set(self, element: Element) -> None:
        for part, value in zip(self._parts, element if isinstance(element, Complex) else [element]):
            part.set(value)
