"""One pass of a reduction: each row of a fused program, folded into a few partial results.

Part p of a row folds its elements p, p + parts, p + 2 parts ..., so that neighbouring threads read
neighbouring memory. The order is fixed by the sizes, and so are the bits of the result.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.elements import Element, ElementVariable, select_element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, const, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

BLOCK = 32  # elements that are folded one after another, which bounds the growth of rounding errors
MOST_BLOCKS = 256


class Reduce(NamedTuple):
    """The program's axes are in two groups: those that number the rows, and those along a row.

    rows:      the output is [row][part]
    columns:   the output is [part][row], for rows that lie side by side in memory
    workgroup: as `rows`, but a whole workgroup shares each part; every thread must have an element
    """

    form: Literal["rows", "columns", "workgroup"]
    program: Program
    op: str
    dtype: DType
    is_blocked: bool  # a thread has more than one block to fold
    rows: Param
    length: Param
    parts: Param


def fold(
    op: str,
    dtype: DType,
    count: Value,
    most: int,
    element: Callable[[Value], Element],
    visit: Callable[[Value, Element], None] | None = None,
    from_zero: bool = False,
) -> Element:
    """Fold `element(k)` for k below `count`, which is at least 1. `visit` sees each running total."""
    total = ElementVariable(dtype)
    with loop(count, most) as turn:
        x = element(turn)
        running = apply(op, [total.get(), x], dtype, dtype)
        if not from_zero:
            running = select_element(turn.eq(0), x, running)
        total.set(running)
        if visit:
            visit(turn, running)
    return total.get()


@lru_cache(maxsize=2048)
def reduce_kernel(spec: Reduce, target: Target) -> Kernel:
    form, program, op, dtype, is_blocked = spec[:5]
    rows, length, parts = (parameter(*param) for param in spec[5:])
    out = Buffer("result", "atomic" if form == "workgroup" and dtype.itemsize < 4 else "write")
    buffers = [out, *input_buffers(program.inputs)]
    is_sum = op == "add"  # as in NumPy, which is why a sum of negative zeros is positive

    def fold_row(row: Value, first: Value, step: Value) -> Element:
        kept, count = unravel(row, program.sizes[0]), (length - 1 - first) // step + 1

        def element(turn: Value) -> Element:
            return evaluate(program, buffers, kept + unravel(first + turn * step, program.sizes[1]))[0]

        def block(number: Value) -> Element:
            start = number * BLOCK
            return fold(op, dtype, minimum(count - start, BLOCK), BLOCK, lambda k: element(start + k), from_zero=is_sum)

        if is_blocked:
            return fold(op, dtype, (count + BLOCK - 1) // BLOCK, MOST_BLOCKS, block)
        return fold(op, dtype, count, BLOCK, element, from_zero=is_sum)

    def fold_part(index: Value) -> Element:
        if form == "rows":
            return fold_row(index // parts, index % parts, parts)
        return fold_row(index % rows, index // rows, parts)

    def fold_in_workgroup() -> None:
        partials = [Shared(f"partial{k}", U32, WORKGROUP_SIZE) for k in range(elements.word_count(dtype))]

        def read(at: Value) -> Element:
            return elements.from_words([words[at] for words in partials], dtype)

        def write(element: Element) -> None:
            for words, word in zip(partials, elements.to_words(element, dtype)):
                words[thread()] = word

        with when(workgroup() < COUNT):
            item = FIRST + workgroup()
            write(fold_row(item // parts, item % parts * WORKGROUP_SIZE + thread(), parts * WORKGROUP_SIZE))
            levels = WORKGROUP_SIZE.bit_length() - 1
            with loop(levels, most=levels) as level:
                barrier()
                half = const(U32, WORKGROUP_SIZE // 2) >> level
                with when(thread() < half):
                    write(apply(op, [read(thread()), read(thread() + half)], dtype, dtype))
            with when(thread().eq(0)):
                elements.store(out, item, read(thread()), dtype)

    def build() -> None:
        if form == "workgroup":
            fold_in_workgroup()
        else:
            write_elements(out, dtype, rows * parts, target, fold_part)

    return make_kernel(f"reduce {dtype} by {op}: {program.describe()}", buffers, target, build)
