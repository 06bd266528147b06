"""Jacobi's method for singular values, in blocks. The columns come in groups, which meet in pairs, round by round.

In a round, one kernel sweeps the matrix of the inner products of each pair, and notes the product of its rotations.
Another multiplies the whole matrix, and the vectors, by those products.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from shaderray._graph.dtypes import UINT32, DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import MOST_SIZE, Block, Matrix, bindings, item_of_workgroup
from shaderray._kernels.linalg.numbers import Number, NumberVariable, SharedNumbers, either, larger, products_unrolled
from shaderray._kernels.linalg.rotations import Rotation, Tolerance, opponents
from shaderray._kernels.program import Param
from shaderray._kernels.team import Team
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Value, const, maximum, minimum, parameter, select
from shaderray._shader.memory import Shared, barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32

_SIDE = 8  # threads along each side of a tile that is multiplied

Pair: TypeAlias = tuple[Value, Value]


class Round(NamedTuple):
    """`state` is as in `primitives.JACOBI`. `notes` has a matrix for each pair, of `order` rows.

    That holds the product of the rotations less the identity, and then whether it was swept.
    """

    dtype: DType
    width: int  # the columns of two groups
    state: Block
    notes: Block
    size: Param
    order: Param  # `width`, or less if that covers the matrix; an even number
    round: Param
    matrices: Param  # of a state: 2 with vectors, or else 1
    is_last_sweep: Param


class _Tiles:
    """Finds tiles, of `width` rows by two groups of columns, in a matrix."""

    def __init__(self, spec: Round, threads: int) -> None:
        self._half, self._threads, self._size = spec.width // 2, threads, parameter(*spec.size)
        self.pitch = spec.width + 16 // spec.dtype.itemsize
        self.count = (self._size + spec.width - 1) // spec.width  # along a side; and so many pairs meet in a round
        self._round = parameter(*spec.round)

    def pair(self, table: Value) -> Pair:
        return opponents(self._round, table, self.count * 2)

    @contextmanager
    def places(self, down: Value, columns: Pair) -> Iterator[list[tuple[Pair, Pair, Value]]]:
        """Loop over the quarters of a tile, and yield this thread's share, such that neighbours follow memory.

        Each has its place in the tile, its place in the matrix, and whether it lies within that.
        """
        half, found = self._half, []
        with loop(4, most=4) as quarter:
            i, across = (quarter & 1) * half + thread() % half, quarter >> 1
            for first in range(0, half * half, self._threads):
                j = (thread() + first) // half
                row, column = down * (2 * half) + i, select(across.eq(0), *columns) * half + j
                memory = minimum(row, self._size - 1), minimum(column, self._size - 1)
                found.append(((i, across * half + j), memory, maximum(row, column) < self._size))
            yield found


@kept
def sweep_kernel(spec: Round, target: Target) -> Kernel:
    """A thread keeps up two rows by two columns, of the pair's matrix and of the product of its rotations."""
    dtype, width = spec[:2]
    size, order, half, buffers = parameter(*spec.size), parameter(*spec.order), width // 2, bindings(1)
    tolerance = Tolerance(dtype, is_hermitian=False)
    zero, one = Number.constant(0, dtype), Number.constant(1, dtype)

    def inner_products(tiles: _Tiles, state: Matrix, pair: Pair, small: SharedNumbers, slab: SharedNumbers) -> None:
        cells = [(thread() % half + i, thread() // half + j) for j in (0, half) for i in (0, half)]
        totals, step = [NumberVariable(zero) for _ in cells], products_unrolled(dtype, target)
        with loop(tiles.count, most=MOST_SIZE // width) as turn:
            with tiles.places(turn, pair) as places:
                for (i, j), at, is_inside in places:
                    slab[i * (width + 1) + j] = either(is_inside, state[at], zero)
            barrier()
            sums = [NumberVariable(zero) for _ in cells]
            with loop((order + step - 1) // step, most=width // step) as along:
                for row in [(along * step + k) * (width + 1) for k in range(step)]:
                    for total, (i, j) in zip(sums, cells):
                        total.set(total.get().plus(slab[row + i].conjugate(), slab[row + j]))
            for total, part in zip(totals, sums):
                total.set(total.get() + part.get())
            barrier()
        for total, (i, j) in zip(totals, cells):
            small[j * tiles.pitch + i] = total.get()

    def sweep(small: SharedNumbers, product: SharedNumbers, pitch: int, worst: Value) -> None:
        sines = SharedNumbers("sines", dtype, half)
        versines, shifts = (Shared(name, zero.real.type, half) for name in ("versines", "shifts"))
        tables = thread() % half, thread() // half
        with loop(order - 1, most=width) as step:
            rows, columns = (opponents(step, table, order) for table in tables)
            with when(thread() < order // 2):
                (p, q), own = rows, thread()
                a, b, g = small[p * pitch + p].real, small[q * pitch + q].real, small[p * pitch + q].conjugate()
                sines[own], versines[own], shifts[own] = Rotation.clearing(a, b, g, tolerance.is_due(a, b, g, worst))
            barrier()
            with when(maximum(*tables) < order // 2):
                left, right = (Rotation(sines[k], versines[k], shifts[k]) for k in tables)
                old = [[small[j * pitch + i] for j in columns] for i in rows]
                turned = [left.of_column(*column) for column in zip(*(right.of_row(*row) for row in old))]
                diagonal = left.of_diagonal(old[0][0], old[1][1])
                is_cleared = tables[0].eq(tables[1]) & ~left.sine.is_zero()
                for across in (0, 1):
                    for down in (0, 1):
                        x = either(is_cleared, diagonal[down] if down == across else zero, turned[across][down])
                        small[columns[across] * pitch + rows[down]] = x
                for row in (tables[0], tables[0] + order // 2):
                    parts = [product[j * pitch + row] for j in columns]
                    whole = [x + either(row.eq(j), one, zero) for x, j in zip(parts, columns)]
                    for j, x, change in zip(columns, parts, right.changes(*whole)):
                        product[j * pitch + row] = x + change
            barrier()

    def meet(tiles: _Tiles, state: Matrix, notes: Matrix, pair: Pair) -> None:
        pitch, own, notice = tiles.pitch, const(U32, 0), Shared("notice", U32, 1)
        small, product = (SharedNumbers(name, dtype, width * pitch) for name in ("small", "product"))
        cells = [(thread() % half + i, thread() // half + j) for j in (0, half) for i in (0, half)]
        inner_products(tiles, state, pair, small, product)
        barrier()
        for i, j in cells:
            product[j * pitch + i] = zero
            a, b = (small[k * pitch + k].real for k in (i, j))
            own = maximum(own, select(i > j, tolerance.excess(a, b, small[j * pitch + i]), 0))
        found = scalar(Team(2 * half.bit_length() - 2, target, threads=half * half).total(own, UINT32, larger))
        with when(thread().eq(0)):
            notice[0] = found
        with when(tolerance.is_clear(worst := notice.uniform(0))):
            sweep(small, product, pitch, worst)
            for i, j in cells:
                with when(maximum(i, j) < order):
                    notes[i, j] = product[j * pitch + i]
            with when(thread().eq(0)):
                notes.set_word(0, order, const(U32, 1))

    def build() -> None:
        tiles = _Tiles(spec, half * half)
        with item_of_workgroup() as item:
            state = Matrix.of(spec.state, buffers, dtype, item // tiles.count)
            notes = Matrix.of(spec.notes, buffers, dtype, item)
            with when(thread().eq(0)):
                notes.set_word(0, order, const(U32, 0))
            with when(state[0, size * parameter(*spec.matrices)].real.bits.ne(0)):
                meet(tiles, state, notes, tiles.pair(item % tiles.count))

    return make_kernel(f"Jacobi sweep {dtype}", buffers, target, build, True, half * half)


@kept
def turn_kernel(spec: Round, target: Target) -> Kernel:
    dtype, width = spec[:2]
    size, order, matrices = (parameter(*param) for param in (spec.size, spec.order, spec.matrices))
    buffers, threads, cells, zero = bindings(1), _SIDE * _SIDE, width // _SIDE, Number.constant(0, dtype)

    def fetch(to: SharedNumbers, notes: Matrix, pitch: int) -> None:
        with loop(4, most=4) as quarter:
            numbers = [thread() + quarter * (width * width // 4) + k for k in range(0, width * width // 4, threads)]
            places = [(number % width, number // width) for number in numbers]
            found = [notes[minimum(i, order - 1), minimum(j, order - 1)] for i, j in places]
            for x, (i, j) in zip(found, places):
                to[i * pitch + j] = either(maximum(i, j) < order, x, zero)

    def multiply(tile: SharedNumbers, pitch: int, notes: Matrix) -> None:
        """Multiply the tile by the rotations of a pair."""
        product, step = SharedNumbers("product", dtype, width * pitch), products_unrolled(dtype, target)
        own = [
            (thread() % _SIDE * cells + i, thread() // _SIDE * cells + j) for j in range(cells) for i in range(cells)
        ]
        totals = [NumberVariable(zero) for _ in own]
        fetch(product, notes, pitch)
        barrier()
        with loop((order + step - 1) // step, most=width // step) as along:
            for line in [(along * step + k) * pitch for k in range(step)]:
                left = [tile[line + i] for i, _ in own[:cells]]
                right = [product[line + j] for _, j in own[::cells]]
                for number, total in enumerate(totals):
                    total.set(total.get().plus(left[number % cells], right[number // cells]))
        results = [tile[j * pitch + i] + total.get() for total, (i, j) in zip(totals, own)]
        barrier()
        for x, (i, j) in zip(results, own):
            tile[j * pitch + i] = x
        barrier()

    def turn(tiles: _Tiles, number: Value, which: Value, down: Value, across: Value) -> None:
        state, tile = Matrix.of(spec.state, buffers, dtype, number), SharedNumbers("tile", dtype, width * tiles.pitch)
        matrix, notes = state.at(0, which * size), Matrix.of(spec.notes, buffers, dtype, number * tiles.count + across)
        with when(notes.word(0, order).ne(0)):
            with when(parameter(*spec.is_last_sweep) > which + down + thread()):
                state[1, size * matrices] = Number.constant(1, dtype)
            with tiles.places(down, tiles.pair(across)) as places:
                for x, ((i, j), _, is_inside) in zip([matrix[at] for _, at, _ in places], places):
                    tile[j * tiles.pitch + i] = either(is_inside, x, zero)
            multiply(tile, tiles.pitch, notes)
            with tiles.places(down, tiles.pair(across)) as places:
                for (i, j), at, is_inside in places:
                    with when(is_inside):
                        matrix[at] = tile[j * tiles.pitch + i]

    def build() -> None:
        tiles = _Tiles(spec, threads)
        with item_of_workgroup() as item:
            matrix = item // tiles.count // tiles.count
            turn(tiles, matrix // matrices, matrix % matrices, item % tiles.count, item // tiles.count % tiles.count)

    return make_kernel(f"Jacobi turn {dtype}", buffers, target, build, True, threads)
