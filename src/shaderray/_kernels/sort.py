"""Sorting and searching, in NumPy's order: both zeros are equal, and NaN comes last.

The plain form of a sort merges ever longer runs of entries, each of which is a key with the element's first place.
Every output finds its own source by a binary search along the merge path.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shaderray._graph.dtypes import FLOAT32, INT32, DType
from shaderray._graph.primitives import entry_dtype
from shaderray._kernels import elements
from shaderray._kernels.casts import cast
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, float_format, scalar, select_element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop
from shaderray._shader.formats import Format
from shaderray._shader.ir import Value, clamp, const, fma, leading_zeros, minimum, opaque, pack, parameter, select
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target
from shaderray._shader.types import F32, U32, U64


def _float_key(bits: Value, layout: Format) -> Value:
    middle = const(layout.word, layout.sign)
    size = layout.magnitude(bits)
    return select(layout.is_nan(bits), ~const(layout.word, 0), middle + select(layout.is_negative(bits), -size, size))


def sort_keys(x: Element, dtype: DType) -> list[Value]:
    """Return unsigned integers that sort as `x` does, the most significant first."""
    if isinstance(x, Complex):
        layout = float_format(dtype)
        nans = layout.is_nan(x.real).to(U32) * 2 + layout.is_nan(x.imag).to(U32)
        return [nans, *(_float_key(part, layout) for part in x)]
    if dtype.kind == "f":
        return [_float_key(x, float_format(dtype))]
    return [x.bits + (1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else x.to(U32) if dtype.kind == "b" else x]


def entry_key(entry: Element) -> Value:
    return entry.real if isinstance(entry, Complex) else entry[1]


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
    dtype: DType  # of the keys: the program's own, or uint32 for the upper words of uint64
    size: Param
    length: Param


@kept
def entries_kernel(spec: Entries, target: Target) -> Kernel:
    program, dtype, length = spec.program, spec.dtype, parameter(*spec.length)
    buffers = [Buffer("entries", "write"), *input_buffers(program.inputs)]

    def entry(index: Value) -> Element:
        place = index % length
        (x,) = evaluate(program, buffers, [*unravel(index // length, program.sizes[0]), place])
        (key,) = sort_keys(x if dtype == program.dtype else x[1], dtype)
        return Complex(key, place.to(U64)) if key.type is U64 else pack(U64, place, key)

    def build() -> None:
        write_elements(buffers[0], entry_dtype(dtype), parameter(*spec.size), target, entry)

    return make_kernel(f"sort keys of {dtype}: {program.describe()}", buffers, target, build)


class Merge(NamedTuple):
    """Joins each two sorted runs of `width` entries."""

    entry: DType
    size: Param
    length: Param
    width: Param


@kept
def merge_kernel(spec: Merge, target: Target) -> Kernel:
    size, length, width = (parameter(*param) for param in spec[1:])
    out, source = Buffer("merged", "write"), Buffer("entries")

    def entry(index: Value) -> Element:
        return elements.load(source, index, spec.entry, guarded=True)

    def merged(index: Value) -> Element:
        start = index % length & -(2 * width)
        first, before = index // length * length + start, index % length - start
        lefts = minimum(width, length - start)
        middle, end = first + lefts, first + minimum(2 * width, length - start)

        def is_taken(count: Value) -> Value:
            return entry_key(entry(first + count)) <= entry_key(entry(middle + before - 1 - count))

        taken = _first_failing(before - minimum(before, end - middle), minimum(before, lefts), is_taken)
        left, right = first + taken, middle + before - taken
        a, b = entry(left), entry(right)
        return select_element((left < middle) & ((right >= end) | (entry_key(a) <= entry_key(b))), a, b)

    def build() -> None:
        write_elements(out, spec.entry, size, target, merged)

    return make_kernel("sort: merge", [out, source], target, build)


def _interpolated(x: Element, first: Element, last: Element, length: Value, dtype: DType) -> Value:
    """Guess how many of `length` floats in equal steps lie below `x`. Whatever the driver computes, it is in range."""
    part, whole = (
        scalar(cast(apply("subtract", [end, first], dtype, dtype), dtype, FLOAT32)).bitcast(F32) for end in (x, last)
    )
    count = opaque(fma(part, (length - 1).to(F32) / whole, 1.0)).signed
    return minimum(clamp(count, 0, const(F32, 2.0**31).signed).bitcast(F32).to(U32), length)


class Search(NamedTuple):
    """The program yields a value over its first group of axes, and a sorted element along its last axis."""

    program: Program
    dtype: DType
    side: str
    is_even: bool
    size: Param
    length: Param


@kept
def search_kernel(spec: Search, target: Target) -> Kernel:
    program, dtype, length = spec.program, spec.dtype, parameter(*spec.length)
    buffers = [Buffer("places", "write"), *input_buffers(program.inputs)]

    def place(index: Value) -> Element:
        at, zero = unravel(index, program.sizes[0]), const(U32, 0)
        x = evaluate(program, buffers, [*at, zero])[0]
        wanted = sort_keys(x, dtype)

        def element(position: Value) -> Element:
            found: Element = evaluate(program, buffers, [*at, minimum(position, length - 1)])[1]
            return found

        def comes_first(position: Value) -> Value:
            found = sort_keys(element(position), dtype)
            return _is_before(found, wanted) if spec.side == "left" else ~_is_before(wanted, found)

        if not spec.is_even:
            return _first_failing(zero, length, comes_first).signed
        guess = _interpolated(x, element(zero), element(length), length, dtype)
        is_early, is_late = comes_first(guess) & (guess < length), ~comes_first(guess - 1) & guess.ne(0)
        low = select(is_early, guess + 1, select(is_late, 0, guess))
        return _first_failing(low, select(is_early, length, guess - is_late.to(U32)), comes_first).signed

    def build() -> None:
        write_elements(buffers[0], INT32, parameter(*spec.size), target, place)

    return make_kernel(f"search {dtype}: {program.describe()}", buffers, target, build)
