"""One pass of a reduction: each row of a fused program, folded into a few partial results.

Part p of a row folds its elements p, p + parts, p + 2 parts ..., so that neighbouring threads read
neighbouring memory. The order is fixed by the sizes, and so are the bits of the result.
"""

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
from shaderray._shader.ir import COUNT, FIRST, ZERO, Value, const, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

MOST_TURNS = 256  # elements that one thread folds in a pass, which bounds the growth of rounding errors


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
    rows: Param
    length: Param
    parts: Param


@lru_cache(maxsize=2048)
def reduce_kernel(spec: Reduce, target: Target) -> Kernel:
    form, program, op, dtype = spec[:4]
    rows, length, parts = (parameter(*param) for param in spec[4:])
    out = Buffer("result", "atomic" if form == "workgroup" and dtype.itemsize < 4 else "write")
    buffers = [out, *input_buffers(program.inputs)]

    def combine(a: Element, b: Element) -> Element:
        return apply(op, [a, b], dtype, dtype)

    def fold(row: Value, first: Value, step: Value) -> Element:
        total, kept = ElementVariable(dtype), unravel(row, program.sizes[0])
        with loop((length - 1 - first) // step + 1, most=MOST_TURNS) as turn:
            (element,) = evaluate(program, buffers, kept + unravel(first + turn * step, program.sizes[1]))
            total.set(select_element(turn.eq(0), element, combine(total.get(), element)))
        return total.get()

    def fold_part(index: Value) -> Element:
        if form == "rows":
            return fold(index // parts, index % parts, parts)
        return fold(index % rows, index // rows, parts)

    def fold_in_workgroup() -> None:
        partials = [Shared(f"partial{k}", U32, WORKGROUP_SIZE) for k in range(elements.word_count(dtype))]

        def read(at: Value) -> Element:
            return elements.from_words([words[at] for words in partials], dtype)

        def write(element: Element) -> None:
            for words, word in zip(partials, elements.to_words(element, dtype)):
                words[thread()] = word

        with when(workgroup() < COUNT):
            item = FIRST + workgroup()
            write(fold(item // parts, item % parts * WORKGROUP_SIZE + thread(), parts * WORKGROUP_SIZE))
            levels = WORKGROUP_SIZE.bit_length() - 1
            with loop(ZERO + levels, most=levels) as level:
                barrier()
                half = const(U32, WORKGROUP_SIZE // 2) >> level
                with when(thread() < half):
                    write(combine(read(thread()), read(thread() + half)))
            with when(thread().eq(0)):
                elements.store(out, item, read(thread()), dtype)

    def build() -> None:
        if form == "workgroup":
            fold_in_workgroup()
        else:
            write_elements(out, dtype, rows * parts, target, fold_part)

    return make_kernel(f"reduce {dtype} by {op}: {program.describe()}", buffers, target, build)
