"""Jacobi's method in blocks. The columns come in groups, which meet in pairs, round by round, as in a tournament.

In a round, one kernel sweeps the small Hermitian matrix of each pair, and notes the product of its rotations. Another
multiplies the whole matrix, and the vectors, by those products. Of a Hermitian matrix both touch the lower triangle.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from shaderray._graph.dtypes import UINT32, DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_workgroup
from shaderray._kernels.linalg.numbers import Number, NumberVariable, SharedNumbers, either, larger, products_unrolled
from shaderray._kernels.linalg.rotations import Rotation, Tolerance
from shaderray._kernels.program import Param
from shaderray._kernels.team import Team
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Like, Value, const, maximum, minimum, parameter, select
from shaderray._shader.memory import Shared, barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL, U32

_SIDE = 8  # threads along each side of a tile that is multiplied
_MOST_SIZE = 1 << 15  # no buffer holds a larger square matrix

Pair: TypeAlias = tuple[Value, Value]


class Round(NamedTuple):
    """`state` is as in `primitives.JACOBI`. `notes` has a matrix for each pair, of `order` rows.

    That holds the product of the rotations less the identity, then the swept matrix, and then whether it was swept.
    """

    dtype: DType
    width: int  # the columns of two groups
    is_hermitian: bool
    state: Block
    notes: Block
    size: Param
    order: Param  # `width`, or less if that covers the matrix; an even number
    round: Param
    matrices: Param  # of a state: 2 with vectors, or else 1
    is_last_sweep: Param


def _opponents(round: Value, table: Value, players: Value) -> Pair:
    """Return who meets at a table, the lower first. In `players - 1` rounds each meets every other."""
    last = players - 1
    one, other = (select(x < last, x, x - last) for x in (round + table, round + last - table))
    other = select(table.eq(0), last, other)
    return minimum(one, other), maximum(one, other)


class _Place(NamedTuple):
    tile: Pair
    memory: Pair
    is_mirrored: Value
    is_inside: Value


class _Tiles:
    """Moves tiles, of two groups of rows by two groups of columns, between a matrix and workgroup memory."""

    def __init__(self, spec: Round, threads: int) -> None:
        self._half, self._threads, self._size = spec.width // 2, threads, parameter(*spec.size)
        self.pitch = spec.width + 16 // spec.dtype.itemsize
        self.count = (self._size + spec.width - 1) // spec.width  # along a side; and so many pairs meet in a round
        self._round, self._zero = parameter(*spec.round), Number.constant(0, spec.dtype)

    def pair(self, table: Value) -> Pair:
        return _opponents(self._round, table, self.count * 2)

    @contextmanager
    def places(self, rows: Pair, columns: Pair, is_lower: Value) -> Iterator[list[_Place]]:
        """Loop over the quarters of a tile, and yield this thread's share, such that neighbours follow memory."""
        half, found = self._half, []
        with loop(4, most=4) as quarter:
            down, across = quarter & 1, quarter >> 1
            groups = select(down.eq(0), *rows), select(across.eq(0), *columns)
            is_turned = is_lower & (groups[0] < groups[1])
            for first in range(0, half * half, self._threads):
                near, far = thread() % half, (thread() + first) // half
                within = select(is_turned, far, near), select(is_turned, near, far)
                i, j = (group * half + k for group, k in zip(groups, within))
                is_mirrored = is_lower & (i < j)
                row, column = (minimum(select(is_mirrored, *ends), self._size - 1) for ends in ((j, i), (i, j)))
                tile = down * half + within[0], across * half + within[1]
                found.append(_Place(tile, (row, column), is_mirrored, maximum(i, j) < self._size))
            yield found

    def load(self, tile: SharedNumbers, matrix: Matrix, rows: Pair, columns: Pair, is_lower: Value) -> None:
        with self.places(rows, columns, is_lower) as places:
            for x, ((i, j), _, is_mirrored, is_inside) in zip([matrix[at.memory] for at in places], places):
                tile[j * self.pitch + i] = either(is_inside, either(is_mirrored, x.conjugate(), x), self._zero)

    def store(self, tile: SharedNumbers, matrix: Matrix, rows: Pair, columns: Pair, is_lower: Value) -> None:
        with self.places(rows, columns, is_lower) as places:
            for (i, j), at, is_mirrored, is_inside in places:
                with when(is_inside & ~(is_mirrored & rows[0].eq(columns[0]))):
                    x = tile[j * self.pitch + i]
                    matrix[at] = either(is_mirrored, x.conjugate(), x)


@kept
def sweep_kernel(spec: Round, target: Target) -> Kernel:
    """A thread keeps up two rows by two columns, of the pair's matrix and of the product of its rotations."""
    dtype, width, is_hermitian = spec[:3]
    size, order, half, buffers = parameter(*spec.size), parameter(*spec.order), width // 2, bindings(1)
    tolerance = Tolerance(dtype, is_hermitian)
    zero, one = Number.constant(0, dtype), Number.constant(1, dtype)

    def inner_products(tiles: _Tiles, state: Matrix, pair: Pair, small: SharedNumbers, slab: SharedNumbers) -> None:
        cells = [(thread() % half + i, thread() // half + j) for j in (0, half) for i in (0, half)]
        totals, step = [NumberVariable(zero) for _ in cells], products_unrolled(dtype, target)
        with loop(tiles.count, most=_MOST_SIZE // width) as turn:
            with tiles.places((turn * 2, turn * 2 + 1), pair, const(BOOL, False)) as places:
                for (i, j), at, _, is_inside in places:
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
            rows, columns = (_opponents(step, table, order) for table in tables)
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
        if is_hermitian:
            tiles.load(small, state, pair, pair, const(BOOL, True))
        else:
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
                    if is_hermitian:
                        notes[i, j + order] = small[j * pitch + i]
            with when(thread().eq(0)):
                notes.set_word(0, 2 * order, const(U32, 1))

    def build() -> None:
        tiles = _Tiles(spec, half * half)
        with item_of_workgroup() as item:
            state = Matrix.of(spec.state, buffers, dtype, item // tiles.count)
            notes = Matrix.of(spec.notes, buffers, dtype, item)
            with when(thread().eq(0)):
                notes.set_word(0, 2 * order, const(U32, 0))
            with when(state[0, size * parameter(*spec.matrices)].real.bits.ne(0)):
                meet(tiles, state, notes, tiles.pair(item % tiles.count))

    name = f"Jacobi sweep {dtype}: {'Hermitian' if is_hermitian else 'inner products'}"
    return make_kernel(name, buffers, target, build, True, half * half)


@kept
def turn_kernel(spec: Round, target: Target) -> Kernel:
    dtype, width, is_hermitian = spec[:3]
    size, order, matrices = (parameter(*param) for param in (spec.size, spec.order, spec.matrices))
    buffers, threads, cells, zero = bindings(1), _SIDE * _SIDE, width // _SIDE, Number.constant(0, dtype)

    def fetch(to: SharedNumbers, notes: Matrix, first: Like, strides: tuple[int, int]) -> None:
        """Stage the square of `notes` that starts at column `first`."""
        with loop(4, most=4) as quarter:
            numbers = [thread() + quarter * (width * width // 4) + k for k in range(0, width * width // 4, threads)]
            places = [(number % width, number // width) for number in numbers]
            found = [notes[minimum(i, order - 1), minimum(j, order - 1) + first] for i, j in places]
            for x, (i, j) in zip(found, places):
                to[i * strides[0] + j * strides[1]] = either(maximum(i, j) < order, x, zero)

    def multiply(tile: SharedNumbers, pitch: int, notes: Matrix, is_swept: Value, is_transposed: Value) -> None:
        """Multiply the tile by the rotations of a pair, and leave it, or its adjoint."""
        product, step = SharedNumbers("product", dtype, width * pitch), products_unrolled(dtype, target)
        own = [
            (thread() % _SIDE * cells + i, thread() // _SIDE * cells + j) for j in range(cells) for i in range(cells)
        ]
        totals = [NumberVariable(zero) for _ in own]
        with when(is_swept):
            fetch(product, notes, 0, (pitch, 1))
        barrier()
        with when(is_swept), loop((order + step - 1) // step, most=width // step) as along:
            for line in [(along * step + k) * pitch for k in range(step)]:
                left = [tile[line + i] for i, _ in own[:cells]]
                right = [product[line + j] for _, j in own[::cells]]
                for number, total in enumerate(totals):
                    total.set(total.get().plus(left[number % cells], right[number // cells]))
        results = [tile[j * pitch + i] + total.get() for total, (i, j) in zip(totals, own)]
        barrier()
        for x, (i, j) in zip(results, own):
            tile[select(is_transposed, i * pitch + j, j * pitch + i)] = either(is_transposed, x.conjugate(), x)
        barrier()

    def turn(tiles: _Tiles, number: Value, which: Value, down: Value, across: Value) -> None:
        state, tile = Matrix.of(spec.state, buffers, dtype, number), SharedNumbers("tile", dtype, width * tiles.pitch)
        matrix, is_lower = state.at(0, which * size), which.eq(0) & const(BOOL, is_hermitian)

        def notes_of(table: Value) -> tuple[Matrix, Value]:
            notes = Matrix.of(spec.notes, buffers, dtype, number * tiles.count + table)
            return notes, notes.word(0, 2 * order).ne(0)

        (notes, is_swept), (_, are_rows_swept), columns = notes_of(across), notes_of(down), tiles.pair(across)
        rows = tiles.pair(down)
        rows = select(is_lower, rows[0], down * 2), select(is_lower, rows[1], down * 2 + 1)
        with when(is_swept & (parameter(*spec.is_last_sweep) > which + down + thread())):
            state[1, size * matrices] = Number.constant(1, dtype)
        with when(is_lower & is_swept & down.eq(across)):
            fetch(tile, notes, order, (1, tiles.pitch))
            barrier()
            tiles.store(tile, matrix, rows, columns, is_lower)
        with when(select(is_lower, (down > across) & (is_swept | are_rows_swept), is_swept)):
            tiles.load(tile, matrix, rows, columns, is_lower)
            with loop(is_lower.to(U32) + 1, most=2) as side:
                multiply(tile, tiles.pitch, *notes_of(select(side.eq(0), across, down)), is_lower)
            tiles.store(tile, matrix, rows, columns, is_lower)

    def build() -> None:
        tiles = _Tiles(spec, threads)
        with item_of_workgroup() as item:
            matrix = item // tiles.count // tiles.count
            turn(tiles, matrix // matrices, matrix % matrices, item % tiles.count, item // tiles.count % tiles.count)

    name = f"Jacobi turn {dtype}: {'both sides' if is_hermitian else 'columns'}"
    return make_kernel(name, buffers, target, build, True, threads)
