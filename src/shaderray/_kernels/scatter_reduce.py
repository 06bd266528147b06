"""Folding values into the places that their indices name, by atomics on accumulators. For compute shaders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shaderray._kernels.accumulators import accumulator_for
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, const, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, Atomic, Buffer, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

MOST_TURNS = 256


class Merging(NamedTuple):
    """The program yields a term and its place. An item is a workgroup, whose threads take `turns` of `pieces` terms."""

    program: Program
    op: str
    finds_peaks: bool
    local_words: int  # of workgroup memory, in which the terms meet first; or 0
    pieces: int
    size: Param
    places: Param
    turns: Param


def _merge(table: Buffer | Shared, how: Atomic, place: Value, words: Sequence[Value]) -> None:
    """Merge `words` into an accumulator. Zeros change nothing, and are spared their atomics."""
    carry = const(U32, 0)
    for k, word in enumerate(words):
        word, carries = word + carry, Variable(const(U32, 0))
        with when(word.ne(0)):
            before = table.atomic(how, place * len(words) + k, word)
            if how == "Add" and k + 1 < len(words):
                carries.set((before + word < word).to(U32))
        if how == "Add":
            carry = carries.get() | (word < carry).to(U32)


@contextmanager
def _each_below(count: Value, most: int) -> Iterator[Value]:
    """Deal `range(count)` to the threads of the workgroup."""
    with loop((count + (WORKGROUP_SIZE - 1)) // WORKGROUP_SIZE, most=-(-most // WORKGROUP_SIZE)) as turn:
        index = turn * WORKGROUP_SIZE + thread()
        with when(index < count):
            yield index


@kept
def merging_kernel(spec: Merging, target: Target) -> Kernel:
    program, op, finds_peaks, local_words, pieces = spec[:5]
    size, places, turns = (parameter(*param) for param in spec[5:])
    accumulator = accumulator_for(op, program.dtype)
    reads_peaks = accumulator.has_peak and not finds_peaks
    out = Buffer("peaks" if finds_peaks else "totals", "atomic")
    buffers = [out, *input_buffers(program.inputs), *[Buffer("peaks")] * reads_peaks]
    how: Atomic = "Max" if finds_peaks else accumulator.merge
    width = 1 if finds_peaks else accumulator.words

    def read(index: Value) -> tuple[Value, list[Value]]:
        x, at = evaluate(program, buffers, unravel(minimum(index, size - 1), program.sizes[0]))
        peak = buffers[-1].load(at.value) if reads_peaks else const(U32, 0)
        return at.value, [accumulator.peak(x)] if finds_peaks else accumulator.term(x, peak)

    def merge_terms(table: Buffer | Shared) -> None:
        with loop(turns, most=MOST_TURNS) as turn:
            first = ((FIRST + workgroup()) * turns + turn) * (pieces * WORKGROUP_SIZE) + thread()
            indices = [first + k * WORKGROUP_SIZE for k in range(pieces)]
            for index, (place, words) in zip(indices, [*map(read, indices)]):
                counts = index < size
                if finds_peaks and table is out:  # few terms raise a peak, and a load costs less than an atomic
                    counts &= out.load(place) < words[0]
                with when(counts):
                    _merge(table, how, place, words)

    def merge_locally() -> None:
        local = Shared("nearby", U32, local_words, is_atomic=True)
        with _each_below(places * width, local_words) as index:
            local[index] = const(U32, 0)
        barrier()
        merge_terms(local)
        barrier()
        with _each_below(places, local_words // width) as place:
            _merge(out, how, place, [local[place * width + k] for k in range(width)])

    def build() -> None:
        with when(workgroup() < COUNT):
            if local_words:
                merge_locally()
            else:
                merge_terms(out)

    name = f"scatter {op} {program.dtype}, {'peaks' if finds_peaks else 'terms'}: {program.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=True)


class Totals(NamedTuple):
    """Turns accumulators into elements. The program yields the initial values."""

    program: Program
    op: str
    size: Param


@kept
def totals_kernel(spec: Totals, target: Target) -> Kernel:
    program, accumulator = spec.program, accumulator_for(spec.op, spec.program.dtype)
    peaks, totals = Buffer("peaks"), Buffer("totals")
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), *[peaks] * accumulator.has_peak, totals]

    def element(place: Value) -> Element:
        (initial,) = evaluate(program, buffers, unravel(place, program.sizes[0]))
        words = [totals.load(place * accumulator.words + k) for k in range(accumulator.words)]
        return accumulator.result(initial, words, peaks.load(place) if accumulator.has_peak else const(U32, 0))

    def build() -> None:
        write_elements(buffers[0], program.dtype, parameter(*spec.size), target, element)

    return make_kernel(f"scatter {spec.op} {program.dtype}, totals: {program.describe()}", buffers, target, build)
