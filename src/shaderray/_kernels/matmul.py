"""The tuned matrix product. Its plain form is a reduction over fused products.

A workgroup makes one tile of the result, from slabs of both operands that it stages in workgroup memory. Each
thread keeps a small square of that tile in registers.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.elements import float_format, register_type, scalar
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, const, fma, minimum, opaque, parameter, select
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target

TILE, DEPTH = 64, 16
BLOCK = 256  # of the inner axis, summed apart so that rounding errors grow slowly
MOST_BLOCKS = 128  # in one launch, which keeps a thread's loop turns within bounds
_SQUARE = 4
_SIDE = TILE // _SQUARE  # threads along each side of a tile


class Matmul(NamedTuple):
    """The program yields both factors over the axes (batch, row, column, inner).

    The inner axis is cut into parts of `chunk` elements, and the output is [part][batch][row][column].
    """

    program: Program
    dtype: DType
    inner_is_near: tuple[bool, bool]  # for each operand: its inner axis has the smaller stride
    batches: Param
    rows: Param
    columns: Param
    inner: Param
    chunk: Param


@lru_cache(maxsize=1024)
def matmul_kernel(spec: Matmul, target: Target) -> Kernel:
    program, dtype, inner_is_near = spec[:3]
    batches, rows, columns, inner, chunk = (parameter(*param) for param in spec[3:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs)]
    is_float = dtype.kind == "f"
    number = float_format(dtype).float if is_float else register_type(dtype)
    pitch = TILE + 1 if dtype.itemsize == 4 else TILE  # an odd pitch spreads a column over the memory banks
    slabs = [Shared(name, number, DEPTH * pitch) for name in ("slab_a", "slab_b")]
    cells = list(product(range(_SQUARE), repeat=2))

    def stage(side: int, batch: list[Value], corner: Value, start: Value, stop: Value) -> None:
        """Copy a slab of one operand, with zeros past the end of the inner axis."""
        for piece in range(TILE * DEPTH // WORKGROUP_SIZE):
            slot = thread() + piece * WORKGROUP_SIZE
            outer, depth = (slot // DEPTH, slot % DEPTH) if inner_is_near[side] else (slot % TILE, slot // TILE)
            at = minimum(corner + outer, (rows, columns)[side] - 1)
            x = scalar(evaluate(program, buffers, [*batch, at, at, minimum(start + depth, stop - 1)])[side])
            slabs[side][depth * pitch + outer] = select(start + depth < stop, x, 0).bitcast(number)

    def multiply_tile() -> None:
        across, down = (columns + TILE - 1) // TILE, (rows + TILE - 1) // TILE
        item = FIRST + workgroup()
        matrix, corners = item // across // down, (item // across % down * TILE, item % across * TILE)
        batch, first = unravel(matrix % batches, program.sizes[0]), matrix // batches * chunk
        last = minimum(first + chunk, inner)
        own = thread() // _SIDE, thread() % _SIDE

        totals = {cell: Variable(const(number, 0)) for cell in cells}
        with loop((last - first + BLOCK - 1) // BLOCK, most=MOST_BLOCKS) as block:
            start = first + block * BLOCK
            sums = {cell: Variable(const(number, 0)) for cell in cells}
            with loop((minimum(last - start, BLOCK) + DEPTH - 1) // DEPTH, most=BLOCK // DEPTH) as slab:
                for side in (0, 1):
                    stage(side, batch, corners[side], start + slab * DEPTH, last)
                barrier()
                with loop(DEPTH, most=DEPTH) as depth:
                    a, b = (
                        [slabs[side][depth * pitch + own[side] + k * _SIDE] for k in range(_SQUARE)] for side in (0, 1)
                    )
                    for (i, j), total in sums.items():
                        total.set(fma(a[i], b[j], total.get()) if is_float else a[i] * b[j] + total.get())
                barrier()
            for cell, total in totals.items():
                total.set(total.get() + (opaque(sums[cell].get()) if is_float else sums[cell].get()))

        for (i, j), total in totals.items():
            row, column = corners[0] + own[0] + i * _SIDE, corners[1] + own[1] + j * _SIDE
            with when((row < rows) & (column < columns)):
                result = total.get().bitcast(register_type(dtype))
                elements.store(buffers[0], (matrix * rows + row) * columns + column, result, dtype)

    def build() -> None:
        with when(workgroup() < COUNT):
            multiply_tile()

    return make_kernel(f"matmul {dtype}: {program.describe()}", buffers, target, build)
