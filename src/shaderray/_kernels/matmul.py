"""The tuned matrix product. Its plain form is a reduction over fused products.

A workgroup makes one tile of the result, from slabs of both operands that it stages in workgroup memory. Each
thread keeps some cells of that tile in registers, and fetches its share of the next slabs while it multiplies.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import FLOAT64, DType, real_dtype
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, output_buffer, select_element, store_run, zero
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.prefetch import Places, Prefetch, Runs, driver_flushes_halves
from shaderray._kernels.products import SharedTerms, Total, as_element, as_term, plus_product
from shaderray._kernels.program import PRODUCT, Param, Program, evaluate, unravel
from shaderray._shader.control import loop, when
from shaderray._shader.ir import COUNT, FIRST, Like, Value, const, minimum, parameter
from shaderray._shader.memory import barrier, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL, U32

SIDE = 16  # threads along each side of a square tile
MOST_SLABS = 1 << 15  # for one thread, which keeps its loop turns within bounds

# For each bit of a thread's number: whether it moves the thread down or across. Each 32 threads take a patch of 4 by 8,
# and each 4 a square, which needs the fewest reads of the slabs.
_SEATING = 0, 1, 1, 1, 0, 1, 1, 1


class Factor(NamedTuple):
    """One operand. The program's axes are (batch, outer, inner) if `is_inner_near`, else (batch, inner, outer)."""

    program: Program
    is_inner_near: bool
    run: int  # neighbours in memory that a thread loads together
    cells: int  # of a thread, along the outer axis
    threads: int = 1  # along that axis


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
    # For a symmetric product: how many tiles of each row are made, from the diagonal on and around the edge. Each
    # element is then also written to its mirror image, so the output's run is 1.
    span: Param | None = None


def pitch(cells: int, dtype: DType, threads: int = SIDE) -> int:
    """Return the length of a slab's line. The padding spreads a column over the memory banks."""
    return threads * cells + 16 // dtype.itemsize


def _share(lines: int, width: int, run: int, threads: int) -> list[tuple[Value, Value, Value]]:
    """Deal a block to the threads, in runs. Return the line and the place of this thread's, and whether each exists."""
    across, always = width // run, const(BOOL, True)
    if lines * across < threads:
        return [(thread() // across % lines, thread() % across * run, thread() < lines * across)]
    starts = range(0, lines * across, threads)
    return [(thread() // across + k // across, (thread() % across + k % across) * run, always) for k in starts]


def _seat(sizes: list[int]) -> list[Value]:
    """Return this thread's row and column among the threads."""
    own, placed = [const(U32, 0)] * 2, [1, 1]
    for bit, wanted in enumerate(_SEATING[: (sizes[0] * sizes[1]).bit_length() - 1]):
        side = wanted if placed[wanted] < sizes[wanted] else 1 - wanted
        own[side] |= (thread() >> bit & 1) * placed[side]
        placed[side] *= 2
    return own


@kept
def matmul_kernel(spec: Matmul, target: Target) -> Kernel:
    dtype, factors, epilogue, run, depth = spec[:5]
    batches, rows, columns, inner, chunk = (parameter(*param) for param in spec[5:10])
    buffers = [output_buffer(epilogue.dtype, run), *input_buffers(epilogue.inputs)]
    part, threads = real_dtype(dtype), factors[0].threads * factors[1].threads
    tiles, pitches = [f.threads * f.cells for f in factors], [pitch(f.cells, part, f.threads) for f in factors]
    slabs = SharedTerms("slabs", dtype, max(depth * sum(pitches), factors[0].threads * pitches[1]))
    # A thread's cells come in groups of 16 bytes. If both factors of a float64 product came in pairs, NVIDIA's compiler
    # would order them by their places in the pairs, and so halve the reuse of operands between instructions.
    is_double = part == FLOAT64
    groups = [1 if is_double and not side else min(factors[side].cells, 16 // part.itemsize) for side in (0, 1)]

    def slot(side: int, along: Like, outer: Value) -> Value:
        return outer + (along * pitches[side] + side * depth * pitches[0])

    def cell(side: int, own: Value, k: Like) -> Value:
        """Return where a thread's kth cell lies in the tile."""
        group = groups[side]
        return own * group + (k // group * group * factors[side].threads + k % group)

    def share(side: int) -> list[tuple[Value, Value, Value]]:
        """Return the runs of a slab that this thread stages: their outer and inner place, and whether each exists."""
        if factors[side].is_inner_near:
            return _share(tiles[side], depth, factors[side].run, threads)
        return [(place, line, exists) for line, place, exists in _share(depth, tiles[side], factors[side].run, threads)]

    def places(side: int, batch: Value, corner: Value, start: Value) -> Places:
        """Return where this thread's share of a slab lies. Past an end of the operand, it repeats the last run."""
        program, is_inner_near, length, *_ = factors[side]
        found = []
        for outer, along, _ in share(side):
            across = minimum(corner + outer, (rows, columns)[side] - (1 if is_inner_near else length))
            down = minimum(start + along, inner - (length if is_inner_near else 1))
            indices = (batch, across, down) if is_inner_near else (batch, down, across)
            found.append([x for index, sizes in zip(indices, program.sizes) for x in unravel(index, sizes)])
        return found

    def stage_run(side: int, outer: Value, along: Value, lanes: list[Element]) -> None:
        first, step = slot(side, along, outer), pitches[side] if factors[side].is_inner_near else 1
        for lane, x in enumerate(lanes):
            slabs[first + lane * step] = as_term(x, dtype)

    def stage(side: int, runs: Runs, left: Value | None = None) -> None:
        for (outer, along, exists), lanes in zip(share(side), runs):
            with when(exists):
                cleared = lanes if left is None else [select_element(along < left, x, zero(dtype)) for x in lanes]
                stage_run(side, outer, along, cleared)

    def mend(ahead: list[Prefetch], where: list[Places], left: Value) -> None:
        """Clear what lies past the inner axis, and stage again what haste has spoilt. Few slabs need either."""
        if any(fetched.widens for fetched in ahead):
            with when((left < depth) | driver_flushes_halves()):
                for side in (0, 1):
                    stage(side, ahead[side].take(where[side]), left)
            return
        with when(left < depth):
            for side in (0, 1):
                for outer, along, exists in share(side):
                    with when(exists & (along >= left)):
                        stage_run(side, outer, along, [zero(dtype)] * factors[side].run)

    def multiply(totals: dict[tuple[int, int], Total], own: list[Value]) -> None:
        sums = {place: total.get() for place, total in totals.items()}
        for along in range(depth):
            a, b = ([slabs[slot(s, along, cell(s, own[s], k))] for k in range(factors[s].cells)] for s in (0, 1))
            sums = {(i, j): plus_product(x, a[i], b[j]) for (i, j), x in sums.items()}
        for place, total in totals.items():
            total.set(sums[place])

    def finish(totals: list[Element], batch: Value, row: Value, column: Value) -> list[Element]:
        indices = batch, minimum(row, rows - 1), minimum(column, columns - run)
        at = [x for index, sizes in zip(indices, epilogue.sizes) for x in unravel(index, sizes)]
        givens = (dict.fromkeys(epilogue.find(PRODUCT), total) for total in totals)
        return [evaluate(epilogue, buffers, at, lane, run, given=given)[0] for lane, given in enumerate(givens)]

    def write(turn: Value, matrix: Value, corners: tuple[Value, Value]) -> None:
        """Finish the rows that are staged, and write them in whole runs."""
        finished = []
        for line, place, _ in _share(factors[0].threads, tiles[1], run, threads):
            row, column = corners[0] + cell(0, line, turn), corners[1] + place
            totals = [as_element(slabs[line * pitches[1] + place + lane], dtype) for lane in range(run)]
            for i, j in [(row, column), (column, row)] if spec.span else [(row, column)]:
                finished.append((i, j, finish(totals, matrix % batches, i, j)))
        for row, column, lanes in finished:
            with when((row < rows) & (column < columns)):
                store_run(buffers[0], (matrix * rows + row) * columns + column, lanes, epilogue.dtype)

    def make_tile() -> None:
        down, across = (rows + tiles[0] - 1) // tiles[0], (columns + tiles[1] - 1) // tiles[1]
        item, span = FIRST + workgroup(), parameter(*spec.span) if spec.span else across
        matrix, top = item // span // down, item // span % down * tiles[0]
        corners = top, ((top // tiles[1] + item % span) % across if spec.span else item % span) * tiles[1]
        batch, first, own = matrix % batches, matrix // batches * chunk, _seat([f.threads for f in factors])

        def slab(side: int, start: Value) -> Places:
            return places(side, batch, corners[side], start)

        # The cells wind down and up, so that each product shares a factor with the one before.
        cells = [(i, j) for j in range(factors[1].cells) for i in range(factors[0].cells)[:: (-1) ** j]]
        totals = {place: Total(dtype) for place in cells}
        ahead = [Prefetch(f.program, buffers, f.run, slab(side, first)) for side, f in enumerate(factors)]
        with loop((minimum(chunk, inner - first) + depth - 1) // depth, most=MOST_SLABS) as turn:
            start = first + turn * depth
            for side in (0, 1):
                stage(side, ahead[side].take_hastily(slab(side, start)))
            mend(ahead, [slab(side, start) for side in (0, 1)], inner - start)
            if not is_double:
                barrier()
            with when(start + depth < inner):  # without a branch, drivers put these loads off until they are needed
                for side in (0, 1):
                    ahead[side].fetch(slab(side, start + depth))
            if is_double:  # its slabs are short, so the loads need an earlier start
                barrier()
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
    return make_kernel(name, buffers, target, build, is_trusted=True, threads=threads)
