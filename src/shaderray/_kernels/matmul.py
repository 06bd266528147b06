"""The tuned matrix product. Its plain form is a reduction over fused products.

A workgroup makes one tile of the result, from slabs of both operands that it stages in workgroup memory. Each
thread keeps some cells of that tile in registers, and fetches its share of the next slabs while it multiplies.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import float_format, output_buffer, register_type, scalar, store_run
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import PRODUCT, Param, Program, evaluate, unravel
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, FIRST, Like, Value, const, fma, minimum, parameter, select
from shaderray._shader.memory import WORKGROUP_SIZE, Shared, barrier, thread, workgroup
from shaderray._shader.target import Target

SIDE = 16  # threads along each side of a tile
MOST_SLABS = 1 << 15  # for one thread, which keeps its loop turns within bounds


class Factor(NamedTuple):
    """One operand. The program's axes are (batch, outer, inner) if `is_inner_near`, else (batch, inner, outer)."""

    program: Program
    is_inner_near: bool
    run: int  # neighbours in memory that a thread loads together
    cells: int  # of a thread, along the outer axis


class Matmul(NamedTuple):
    """The inner axis is cut into parts of `chunk` elements, and the output is [part][batch][row][column]."""

    dtype: DType
    factors: tuple[Factor, Factor]
    epilogue: Program  # over (batch, rows, columns)
    run: int  # of the output
    depth: int  # of a slab
    batches: Param
    rows: Param
    columns: Param
    inner: Param
    chunk: Param


def pitch(cells: int, dtype: DType) -> int:
    """Return the length of a slab's line. The padding spreads a column over the memory banks."""
    return SIDE * cells + 16 // dtype.itemsize


def _share(lines: int, width: int, run: int) -> tuple[list[Value], Value]:
    """Deal a block to the threads, in runs. Return this thread's lines, and its place in each."""
    threads = width // run
    step = WORKGROUP_SIZE // threads
    return [thread() // threads + first for first in range(0, lines, step)], thread() % threads * run


@kept
def matmul_kernel(spec: Matmul, target: Target) -> Kernel:
    dtype, factors, epilogue, run, depth = spec[:5]
    batches, rows, columns, inner, chunk = (parameter(*param) for param in spec[5:])
    buffers = [output_buffer(epilogue.dtype, run), *input_buffers(epilogue.inputs)]
    is_float = dtype.kind == "f"
    number = float_format(dtype).float if is_float else register_type(dtype)
    tiles, pitches = [SIDE * f.cells for f in factors], [pitch(f.cells, dtype) for f in factors]
    slabs = Shared("slabs", number, max(depth * sum(pitches), SIDE * pitches[1]))

    def slot(side: int, along: Like, outer: Value) -> Value:
        return outer + along * pitches[side] + side * depth * pitches[0]

    def cell(side: int, own: Value, k: Like) -> Value:
        """Return where a thread's kth cell lies in the tile. Its cells come in groups of 16 bytes."""
        group = min(factors[side].cells, 16 // dtype.itemsize)
        return own * group + (k // group * group * SIDE + k % group)

    def share(side: int) -> list[tuple[Value, Value, int]]:
        """Return the elements of a slab that this thread stages: their run's outer and inner place, and their lane."""
        _, is_inner_near, length, _ = factors[side]
        lines, place = _share(*((tiles[side], depth) if is_inner_near else (depth, tiles[side])), length)
        return [((line, place) if is_inner_near else (place, line)) + (k,) for line in lines for k in range(length)]

    def fetch(side: int, batch: Value, corner: Value, start: Value) -> list[Value]:
        """Read this thread's share of a slab. Past an end of the operand, it repeats the last run."""
        program, is_inner_near, length, _ = factors[side]
        found = []
        for outer, along, lane in share(side):
            across = minimum(corner + outer, (rows, columns)[side] - (1 if is_inner_near else length))
            down = minimum(start + along, inner - (length if is_inner_near else 1))
            places = (batch, across, down) if is_inner_near else (batch, down, across)
            at = [x for place, sizes in zip(places, program.sizes) for x in unravel(place, sizes)]
            found.append(scalar(evaluate(program, buffers, at, lane, length)[0]))
        return found

    def stage(side: int, fetched: list[Variable], left: Value) -> None:
        for (outer, along, lane), x in zip(share(side), fetched):
            at = slot(side, along + lane, outer) if factors[side].is_inner_near else slot(side, along, outer + lane)
            slabs[at] = select(along < left, x.get(), 0).bitcast(number)

    def multiply(totals: dict[tuple[int, int], Variable], own: tuple[Value, Value]) -> None:
        sums = {place: total.get() for place, total in totals.items()}
        for along in range(depth):
            a, b = ([slabs[slot(s, along, cell(s, own[s], k))] for k in range(factors[s].cells)] for s in (0, 1))
            sums = {(i, j): fma(a[i], b[j], x) if is_float else a[i] * b[j] + x for (i, j), x in sums.items()}
        for place, total in totals.items():
            total.set(sums[place])

    def write(turn: Value, matrix: Value, corners: tuple[Value, Value]) -> None:
        """Finish the rows that are staged, and write them in whole runs."""
        lines, place = _share(SIDE, tiles[1], run)
        column, finished = corners[1] + place, []
        for line in lines:
            row = corners[0] + cell(0, line, turn)
            places = matrix % batches, minimum(row, rows - 1), minimum(column, columns - run)
            at = [x for index, sizes in zip(places, epilogue.sizes) for x in unravel(index, sizes)]
            lanes = []
            for lane in range(run):
                total = slabs[line * pitches[1] + place + lane].bitcast(register_type(dtype))
                lanes += evaluate(epilogue, buffers, at, lane, run, given=dict.fromkeys(epilogue.find(PRODUCT), total))
            finished.append((row, lanes))
        for row, lanes in finished:
            with when((row < rows) & (column < columns)):
                store_run(buffers[0], (matrix * rows + row) * columns + column, lanes, epilogue.dtype)

    def make_tile() -> None:
        down, across = (rows + tiles[0] - 1) // tiles[0], (columns + tiles[1] - 1) // tiles[1]
        item = FIRST + workgroup()
        matrix, corners = item // across // down, (item // across % down * tiles[0], item % across * tiles[1])
        batch, first = matrix % batches, matrix // batches * chunk
        # Each 32 threads take a patch of 4 by 8, which needs the fewest reads of the slabs.
        own = thread() >> 3 & 3 | thread() >> 4 & 12, thread() & 7 | thread() >> 2 & 8

        # The cells wind down and up, so that each product shares a factor with the one before.
        cells = [(i, j) for j in range(factors[1].cells) for i in range(factors[0].cells)[:: (-1) ** j]]
        totals = {place: Variable(const(number, 0)) for place in cells}
        fetched = [[Variable(x) for x in fetch(side, batch, corners[side], first)] for side in (0, 1)]
        with loop((minimum(chunk, inner - first) + depth - 1) // depth, most=MOST_SLABS) as turn:
            start = first + turn * depth
            for side in (0, 1):
                stage(side, fetched[side], inner - start)
            barrier()
            with when(start + depth < inner):  # without a branch, drivers put these loads off until they are needed
                for side in (0, 1):
                    for variable, x in zip(fetched[side], fetch(side, batch, corners[side], start + depth)):
                        variable.set(x)
            multiply(totals, own)
            barrier()

        # The cells go out a row of each thread at a time, so that the epilogue's code is not repeated for each.
        with loop(factors[0].cells, most=factors[0].cells) as turn:
            for i in range(factors[0].cells):
                with when(turn.eq(i)):
                    for j in range(factors[1].cells):
                        slabs[own[0] * pitches[1] + cell(1, own[1], j)] = totals[i, j].get()
            barrier()
            write(turn, matrix, corners)
            barrier()

    def build() -> None:
        with when(workgroup() < COUNT):
            make_tile()

    loads = " by ".join(factor.program.describe() for factor in factors)
    name = f"matmul {dtype}, {tiles[0]}x{tiles[1]}: {loads}, then {epilogue.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=True)
