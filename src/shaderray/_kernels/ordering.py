"""Sorting and searching, in NumPy's order: both zeros are equal, and NaN comes last.

A sort merges ever longer runs of entries, each of which is a key with the element's first place. In the plain
form every output finds its own source by a binary search along the merge path. In a compute shader a thread
searches once and then merges several outputs in turn, which brings the work close to n log n.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from shaderray._graph.dtypes import COMPLEX128, INT32, UINT64, DType
from shaderray._kernels import elements
from shaderray._kernels.elements import Element, float_format, scalar, select_element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements, write_pieces
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop
from shaderray._shader.formats import Format
from shaderray._shader.ir import Value, const, leading_zeros, minimum, pack, parameter, select
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target
from shaderray._shader.types import U32, U64

MERGED_IN_TURN = 8


def entry_dtype(dtype: DType) -> DType:
    """Return a dtype of the size of an entry. It only names the layout: a key beside a 32-bit place."""
    return COMPLEX128 if dtype.itemsize == 8 else UINT64


def _float_key(bits: Value, layout: Format) -> Value:
    middle = const(layout.word, layout.sign)
    size = layout.magnitude(bits)
    return select(layout.is_nan(bits), ~const(layout.word, 0), middle + select(layout.is_negative(bits), -size, size))


def _keys(x: Element, dtype: DType) -> list[Value]:
    """Return unsigned integers that sort as `x` does, the most significant first."""
    if isinstance(x, Complex):
        layout = float_format(dtype)
        nans = layout.is_nan(x.real).to(U32) * 2 + layout.is_nan(x.imag).to(U32)
        return [nans, *(_float_key(part, layout) for part in x)]
    if dtype.kind == "f":
        return [_float_key(x, float_format(dtype))]
    return [x.bits ^ 1 << x.type.bits - 1 if dtype.kind == "i" else x.to(U32) if dtype.kind == "b" else x]


def _is_before(a: Sequence[Value], b: Sequence[Value]) -> Value:
    result = a[-1] < b[-1]
    for left, right in zip(a[-2::-1], b[-2::-1]):
        result = select(left.eq(right), result, left < right)
    return result


def _first_failing(low: Value, high: Value, holds: Callable[[Value], Value]) -> Value:
    """Bisect for the first place from `low` at which `holds` is false, or `high`. It may be asked about `high`."""
    start, stop = Variable(low), Variable(high)
    with loop(32 - leading_zeros(high - low), most=32):
        left, right = start.get(), stop.get()
        middle = left + (right - left >> 1)
        moves_up = holds(middle) & (left < right)
        start.set(select(moves_up, middle + 1, left))
        stop.set(select(moves_up, right, middle))
    return start.get()


class Entries(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row."""

    program: Program
    dtype: DType
    size: Param
    length: Param


@lru_cache(maxsize=1024)
def entries_kernel(spec: Entries, target: Target) -> Kernel:
    program, dtype, length = spec.program, spec.dtype, parameter(*spec.length)
    buffers = [Buffer("entries", "write"), *input_buffers(program.inputs)]

    def entry(index: Value) -> Element:
        place = index % length
        (x,) = evaluate(program, buffers, [*unravel(index // length, program.sizes[0]), place])
        (key,) = _keys(x, dtype)
        return Complex(key, place.to(U64)) if key.type is U64 else pack(U64, place, key)

    def build() -> None:
        write_elements(buffers[0], entry_dtype(dtype), parameter(*spec.size), target, entry)

    return make_kernel(f"sort keys of {dtype}: {program.describe()}", buffers, target, build)


class Merge(NamedTuple):
    """Joins each two sorted runs of `width` entries. The last pass keeps only the places."""

    form: Literal["plain", "in turn"]
    entry: DType
    is_last: bool
    size: Param
    length: Param
    width: Param


@lru_cache(maxsize=64)
def merge_kernel(spec: Merge, target: Target) -> Kernel:
    size, length, width = (parameter(*param) for param in spec[3:])
    out, source = Buffer("merged", "write"), Buffer("entries")
    dtype = INT32 if spec.is_last else spec.entry

    def entry(index: Value) -> Element:
        return elements.load(source, index, spec.entry, guarded=True)

    def key(x: Element) -> Value:
        return x.real if isinstance(x, Complex) else x[1]

    def locate(row: Value, place: Value) -> tuple[Value, Value, Value, Value]:
        """Return where the output at `place` finds the heads of its two runs, and where those runs end."""
        start = place & -(2 * width)
        first = row * length + start
        middle = first + minimum(width, length - start)
        end = first + minimum(2 * width, length - start)
        before = place - start

        def is_taken(count: Value) -> Value:
            return key(entry(first + count)) <= key(entry(middle + before - 1 - count))

        taken = _first_failing(before - minimum(before, end - middle), minimum(before, middle - first), is_taken)
        return first + taken, middle + before - taken, middle, end

    def take(left: Value, right: Value, middle: Value, end: Value) -> tuple[Element, Value]:
        a, b = entry(left), entry(right)
        is_left = (left < middle) & ((right >= end) | (key(a) <= key(b)))
        chosen = select_element(is_left, a, b)
        if spec.is_last:
            chosen = scalar(chosen.imag if isinstance(chosen, Complex) else chosen)[0].signed
        return chosen, is_left

    def merge_in_turn(item: Value) -> Callable[[], None]:
        chunks = (length + MERGED_IN_TURN - 1) // MERGED_IN_TURN
        row, place = item // chunks, item % chunks * MERGED_IN_TURN
        first, second, middle, end = locate(row, place)
        left, right = Variable(first), Variable(second)

        def write() -> None:
            with loop(minimum(length - place, MERGED_IN_TURN), most=MERGED_IN_TURN) as turn:
                chosen, is_left = take(left.get(), right.get(), middle, end)
                elements.store(out, row * length + place + turn, chosen, dtype)
                left.set(left.get() + is_left.to(U32))
                right.set(right.get() + (~is_left).to(U32))

        return write

    def build() -> None:
        if spec.form == "plain":
            write_elements(out, dtype, size, target, lambda at: take(*locate(at // length, at % length))[0])
        else:
            write_pieces(target, 1, merge_in_turn)

    return make_kernel("sort: merge", [out, source], target, build)


class Search(NamedTuple):
    """The program yields a value over its first group of axes, and a sorted element along its last axis."""

    program: Program
    dtype: DType
    side: str
    size: Param
    length: Param


@lru_cache(maxsize=1024)
def search_kernel(spec: Search, target: Target) -> Kernel:
    program, dtype, length = spec.program, spec.dtype, parameter(*spec.length)
    buffers = [Buffer("places", "write"), *input_buffers(program.inputs)]

    def place(index: Value) -> Element:
        at, zero = unravel(index, program.sizes[0]), const(U32, 0)
        wanted = _keys(evaluate(program, buffers, [*at, zero])[0], dtype)

        def comes_first(position: Value) -> Value:
            found = _keys(evaluate(program, buffers, [*at, minimum(position, length - 1)])[1], dtype)
            return _is_before(found, wanted) if spec.side == "left" else ~_is_before(wanted, found)

        return _first_failing(zero, length, comes_first).signed

    def build() -> None:
        write_elements(buffers[0], INT32, parameter(*spec.size), target, place)

    return make_kernel(f"search {dtype}: {program.describe()}", buffers, target, build)
