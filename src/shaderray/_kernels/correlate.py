"""The inner products of a sequence's windows with some taps. Its plain form is a reduction over a view of the windows.

A workgroup makes a tile of neighbouring results. It stages a slab of the taps, and the samples that those meet, in
workgroup memory. A thread's results are neighbours too, so each sample that it reads serves several products.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import MOST_TAPS
from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.products import SharedTerms, Term, Total, as_element, as_term, plus_product
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, maximum, minimum, parameter, select
from shaderray._shader.memory import Buffer, barrier, thread, workgroup
from shaderray._shader.target import Target

THREADS, SLAB = 128, 256
_BLOCK = 8  # taps in a turn of the innermost loop


class Correlate(NamedTuple):
    """The taps are cut into parts of `chunk`, and the output is [part][row][result]."""

    signal: Program  # over (rows, samples)
    taps: Program  # over (rows, taps)
    rows: Param
    samples: Param
    width: Param  # the number of taps
    length: Param  # of a row of results
    before: Param  # how far the first window starts before the signal
    chunk: Param


def thread_results(dtype: DType) -> int:
    """The number is odd, so that neighbouring threads read from different memory banks."""
    return 64 // dtype.itemsize - 1


@kept
def correlate_kernel(spec: Correlate, target: Target) -> Kernel:
    dtype, cells = spec.signal.dtype, thread_results(spec.signal.dtype)
    rows, samples, width, length, before, chunk = (parameter(*param) for param in spec[2:])
    buffers, tile = [Buffer("result", "write"), *input_buffers(spec.taps.inputs)], THREADS * cells
    signal, taps = SharedTerms("signal", dtype, tile + SLAB), SharedTerms("taps", dtype, SLAB)

    def stage(row: Value, origin: Value, start: Value) -> None:
        """Past an end of either sequence, its last element is repeated."""
        jobs = (spec.signal, signal, origin, samples, tile + SLAB), (spec.taps, taps, start, width, SLAB)
        loaded = []
        for program, slab, first, size, count in jobs:
            kept = unravel(row, program.sizes[0])
            for place in (thread() + k for k in range(0, count, THREADS)):
                (x,) = evaluate(program, buffers, [*kept, minimum(first + place, size - 1)])
                loaded.append((slab, place, as_term(x, dtype)))
        for slab, place, term in loaded:
            slab[place] = term

    def add_blocks(sums: list[Total], blocks: Value) -> None:
        with loop(blocks, most=SLAB // _BLOCK) as turn:
            first, terms = thread() * cells + turn * _BLOCK, [total.get() for total in sums]
            window = [signal[first + k] for k in range(cells + _BLOCK - 1)]
            for k in range(_BLOCK):
                tap = taps[turn * _BLOCK + k]
                terms = [plus_product(term, x, tap) for term, x in zip(terms, window[k:])]
            for total, term in zip(sums, terms):
                total.set(term)

    def add_singly(sums: list[Total], origin: Value, done: Value, count: Value) -> None:
        """Leave out the samples that do not exist. Zeros would not do, since a tap may be infinite."""
        with loop(count, most=SLAB) as turn:
            first, tap = thread() * cells + done + turn, taps[done + turn]
            for k, total in enumerate(sums):
                old = total.get()
                new = plus_product(old, signal[first + k], tap)
                total.set(tuple(select(origin + first + k < samples, *parts) for parts in zip(new, old)))

    def write(totals: list[Term], line: Value, corner: Value) -> None:
        for k, total in enumerate(totals):
            signal[thread() * cells + k] = total
        barrier()
        for place in (thread() + k for k in range(0, tile, THREADS)):
            with when(place < length - corner):
                elements.store(buffers[0], line * length + corner + place, as_element(signal[place], dtype), dtype)

    def make_tile() -> None:
        across, item = (length + tile - 1) // tile, FIRST + workgroup()
        line, corner = item // across, item % across * tile
        last = minimum(corner + tile, length) - 1
        # Taps that meet no sample in any of the tile's windows are skipped.
        first = maximum(line // rows * chunk, before - minimum(before, last))
        stop = maximum(first, minimum(minimum(line // rows * chunk + chunk, width), samples + before - corner))
        totals = [Total(dtype) for _ in range(cells)]
        with loop((minimum(stop - first, chunk) + SLAB - 1) // SLAB, most=MOST_TAPS // SLAB) as turn:
            start = first + turn * SLAB
            count, origin = minimum(stop - start, SLAB), corner + start - before  # which wraps, before the signal
            stage(line % rows, origin, start)
            barrier()
            is_inside = (corner + start >= before) & (last + start + count <= samples + before)
            done = select(is_inside, count // _BLOCK * _BLOCK, 0)
            sums = [Total(dtype) for _ in range(cells)]  # each slab has its own, which slows the growth of errors
            add_blocks(sums, minimum(done, width) // _BLOCK)
            add_singly(sums, origin, done, minimum(count - done, width))
            for total, part in zip(totals, sums):
                total.set(tuple(a + b for a, b in zip(total.get(), part.get())))
            barrier()
        write([total.get() for total in totals], line, corner)

    def build() -> None:
        with when(workgroup() < COUNT):
            make_tile()

    name = f"correlate {dtype}: {spec.signal.describe()} with {spec.taps.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=True, threads=THREADS)
