"""Running totals, in blocks: each block's total, then the scan of those, then each element within its block."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.elements import Element, select_element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements, write_pieces
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._kernels.reduce import fold
from shaderray._shader.ir import Value, minimum, parameter
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target

BLOCK = 16


class Scan(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row.

    totals:  an output for each block
    plain:   an output for each element, which folds its block up to itself
    in turn: a thread walks a block and writes each element, so that nothing is folded twice
    """

    form: Literal["totals", "plain", "in turn"]
    program: Program
    op: str
    dtype: DType
    has_carries: bool  # the last buffer holds the scan of the blocks' totals
    rows: Param
    length: Param


@lru_cache(maxsize=1024)
def scan_kernel(spec: Scan, target: Target) -> Kernel:
    form, program, op, dtype, has_carries = spec[:5]
    rows, length = parameter(*spec.rows), parameter(*spec.length)
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), *[Buffer("carries")] * has_carries]

    def blocks() -> Value:
        return (length + BLOCK - 1) // BLOCK

    def fold_block(
        row: Value, block: Value, count: Value, visit: Callable[[Value, Element], None] | None = None
    ) -> Element:
        at = unravel(row, program.sizes[0])
        return fold(op, dtype, count, BLOCK, lambda k: evaluate(program, buffers, [*at, block * BLOCK + k])[0], visit)

    def carried(row: Value, block: Value, within: Element) -> Element:
        if not has_carries:
            return within
        carry = elements.load(buffers[-1], row * blocks() + block - 1, dtype, guarded=True)
        return select_element(block.eq(0), within, apply(op, [carry, within], dtype, dtype))

    def whole_block(index: Value) -> tuple[Value, Value, Value]:
        block = index % blocks()
        return index // blocks(), block, minimum(length - block * BLOCK, BLOCK)

    def element(index: Value) -> Element:
        row, place = index // length, index % length
        return carried(row, place // BLOCK, fold_block(row, place // BLOCK, place % BLOCK + 1))

    def walk_block(item: Value) -> Callable[[], None]:
        row, block, count = whole_block(item)

        def visit(turn: Value, within: Element) -> None:
            elements.store(buffers[0], row * length + block * BLOCK + turn, carried(row, block, within), dtype)

        def write() -> None:
            fold_block(row, block, count, visit)

        return write

    def build() -> None:
        if form == "totals":
            write_elements(buffers[0], dtype, rows * blocks(), target, lambda index: fold_block(*whole_block(index)))
        elif form == "plain":
            write_elements(buffers[0], dtype, rows * length, target, element)
        else:
            write_pieces(target, 1, walk_block)

    return make_kernel(f"scan {dtype} by {op}, {form}: {program.describe()}", buffers, target, build)
