"""The plain form, which any target can run: each piece of the output is computed alone, from reads."""

from collections.abc import Callable

from shaderray._graph.dtypes import DType
from shaderray._kernels.elements import Element, packed, to_words
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, FIRST, ZERO, Like, Value, const, minimum, select, vector
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, texel, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32


def smallest_run(dtype: DType, target: Target) -> int:
    """Return the fewest elements that a thread can write without sharing a word, or a texel."""
    return max(1, (16 if target.draws else 4) // dtype.itemsize)


def write_pieces(target: Target, pieces: int, compute: Callable[[Value], Callable[[], None]]) -> None:
    """Run the launch's items, `pieces` to a thread. `compute(item)` reads, and returns the step that writes.

    A thread's pieces lie a workgroup apart, so that neighbouring threads touch neighbouring memory. All of
    them are read before any is written, so that their loads are in flight together. A piece past the end
    repeats the first: under a branch, the driver would put its loads off.
    """
    if target.draws:
        compute(texel())()
        return
    number = workgroup() * (pieces * WORKGROUP_SIZE) + thread()
    with when(number < COUNT):
        for write in [compute(FIRST + piece) for piece in spaced(number, pieces, WORKGROUP_SIZE, COUNT)]:
            write()


def spaced(first: Value, count: int, step: Like, limit: Value) -> list[Value]:
    """Return `first`, `first + step` ..., with `first` again in the place of any that reaches `limit`."""
    return [first, *(select(first + k * step < limit, first + k * step, first) for k in range(1, count))]


def write_elements(out: Buffer, dtype: DType, size: Value, target: Target, element: Callable[[Value], Element]) -> None:
    """Fill `out` with `element(index)`, whose code appears once. An item is one `smallest_run`."""
    run = smallest_run(dtype, target)

    def compute(item: Value) -> Callable[[], None]:
        if run == 1:
            value = packed([element(item)], dtype)
            return lambda: out.store(item, value)
        words = [Variable(const(U32, 0)) for _ in range(run * dtype.itemsize // 4)]
        with loop(ZERO + run, most=run) as lane:
            # Each element enters at the top, and pushes the earlier ones down to their places.
            entering = to_words(element(minimum(item * run + lane, size - 1)), dtype)
            line = [word.get() for word in words] + entering
            bits = 8 * dtype.itemsize
            for k, word in enumerate(words):
                word.set(line[k + len(entering)] if bits >= 32 else line[k] >> bits | line[k + 1] << 32 - bits)
        return lambda: out.store(item, vector([word.get() for word in words]))

    write_pieces(target, 1, compute)
