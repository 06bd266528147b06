"""The matrix product of the blocked factorisations, which subtracts in place and multiplies complex numbers whole.

As in `matmul`, a workgroup makes a tile from slabs that it stages. The inner axis is short, so the tiles are small.
"""

from typing import Literal, NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import MOST_REFLECTED_ROWS
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_workgroup
from shaderray._kernels.linalg.numbers import (
    Number,
    NumberVariable,
    SharedNumbers,
    either,
    is_emulated,
    products_unrolled,
)
from shaderray._kernels.matmul import SIDE, pitch
from shaderray._kernels.program import Param
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Like, Value, const, maximum, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL

# With `A` on the left and `B` on the right. `V` is `A` with ones on its diagonal and zeros above, and `'` the adjoint.
Form: TypeAlias = Literal[
    "eliminate",  # C -= A B, a term at a time as within a panel, so that equal rows cancel exactly
    "subtract",  # C -= A B
    "deflate",  # C -= A' B, on and above the diagonal
    "reflect",  # C -= V B
    "project",  # C = V' B
    "gram",  # C = V' V
    "merge",  # C = A B, of blocks on the diagonals alone: of `chunk` rows in A, and twice that in B and C
]


class Update(NamedTuple):
    """The inner axis is cut into `parts` of `chunk` elements, and `out` has a matrix for each."""

    form: Form
    dtype: DType
    out: Block
    left: Block
    right: Block
    rows: Param
    columns: Param
    inner: Param
    chunk: Param
    parts: Param


def tile_shape(form: Form, dtype: DType, target: Target) -> tuple[int, int]:
    if is_emulated(dtype, target):
        return (SIDE, SIDE) if dtype.kind == "c" else (2 * SIDE, 2 * SIDE)
    if not target.tuning.has_room_for(4 * 4, dtype.itemsize):
        return 2 * SIDE, 2 * SIDE
    return SIDE * (2 if form in ("project", "gram") else 4), SIDE * (2 if form == "gram" else 4)


@kept
def update_kernel(spec: Update, target: Target) -> Kernel:
    form, dtype = spec[:2]
    rows, columns, inner, chunk, parts = (parameter(*param) for param in spec[5:])
    buffers, zero = bindings(max(spec.left.buffer, spec.right.buffer)), Number.constant(0, dtype)
    is_adjoint, is_fresh = form in ("deflate", "project", "gram"), form in ("project", "gram", "merge")
    has_reflectors = form in ("reflect", "project", "gram"), form == "gram"
    tiles = tile_shape(form, dtype, target)
    cells = [side // SIDE for side in tiles]
    pitches = [pitch(count, dtype) for count in cells]
    depth = next(d for d in (16, 8, 4) if d * sum(pitches) * dtype.itemsize <= target.shared_bytes)
    unrolled = products_unrolled(dtype, target)
    slabs = SharedNumbers("slabs", dtype, depth * sum(pitches))

    def slot(side: int, along: Like, own: Value, cell: Like) -> Value:
        """A thread's cells are `SIDE` apart in the tile, and side by side in the slab, in groups of 16 bytes."""
        group = min(cells[side], 16 // dtype.itemsize)
        place = own * group + (cell // group * group * SIDE + cell % group)
        return place + along * pitches[side] + side * depth * pitches[0]

    def share(side: int) -> list[tuple[Value, Value]]:
        """Return the outer and inner places of the elements that this thread stages, which follow memory."""
        numbers = [thread() + first for first in range(0, tiles[side] * depth, WORKGROUP_SIZE)]
        if side or is_adjoint:
            return [(number // depth, number % depth) for number in numbers]
        return [(number % tiles[side], number // tiles[side]) for number in numbers]

    def fetch(side: int, matrix: Matrix, corner: Value, start: Value) -> list[Number]:
        found = []
        for outer, along in share(side):
            across, down = minimum(corner + outer, (rows, columns)[side] - 1), minimum(start + along, inner - 1)
            i, j = (down, across) if side or is_adjoint else (across, down)
            x = either(i ^ j < chunk << side, matrix[i, j], zero) if form == "merge" else matrix[i, j]
            found.append(either(i > j, x, either(i.eq(j), x.like(1), zero)) if has_reflectors[side] else x)
        return found

    def stage(side: int, fetched: list[NumberVariable], left: Value) -> None:
        for (outer, along), variable in zip(share(side), fetched):
            x = variable.get()
            if not side:
                x = x.conjugate() if is_adjoint else x
                x = x if is_fresh else -x
            is_spare = tiles[side] * depth < WORKGROUP_SIZE
            with when(thread() < tiles[side] * depth if is_spare else const(BOOL, True)):
                slabs[slot(side, along, outer % SIDE, outer // SIDE)] = either(along < left, x, zero)

    def multiply(totals: dict[tuple[int, int], NumberVariable], own: tuple[Value, Value], along: Like) -> None:
        a, b = ([slabs[slot(side, along, own[side], k)] for k in range(cells[side])] for side in (0, 1))
        for (i, j), total in totals.items():
            total.set(total.get().plus(a[i], b[j]))

    def make_tile(number: Value, corners: tuple[Value, Value]) -> None:
        out = Matrix.of(spec.out, buffers, dtype, number)
        factors = [Matrix.of(block, buffers, dtype, number // parts) for block in (spec.left, spec.right)]
        span = maximum(chunk, tiles[0]) if form == "merge" else chunk
        first, own = (
            corners[0] // span * span if form == "merge" else number % parts * span,
            (thread() % SIDE, thread() // SIDE),
        )
        places = {
            (i, j): (corners[0] + own[0] + i * SIDE, corners[1] + own[1] + j * SIDE)
            for j in range(cells[1])
            for i in range(cells[0])
        }

        def old(cell: tuple[int, int]) -> Number:
            return out[minimum(places[cell][0], rows - 1), minimum(places[cell][1], columns - 1)]

        fetched = [[*map(NumberVariable, fetch(side, factors[side], corners[side], first))] for side in (0, 1)]
        totals = {cell: NumberVariable(old(cell) if form == "eliminate" else zero) for cell in places}
        length = minimum(span, inner - first)
        with loop((length + depth - 1) // depth, most=MOST_REFLECTED_ROWS // depth) as turn:
            for side in (0, 1):
                stage(side, fetched[side], length - turn * depth)
            barrier()
            with when((turn + 1) * depth < length):
                for side in (0, 1):
                    following = fetch(side, factors[side], corners[side], first + (turn + 1) * depth)
                    for variable, x in zip(fetched[side], following):
                        variable.set(x)
            # A projection is a long sum, often of like terms, which would all round one way if added in turn.
            sums = {cell: NumberVariable(zero) for cell in totals} if is_fresh else totals
            with loop(depth // unrolled, most=depth // unrolled) as along:
                for k in range(unrolled):
                    multiply(sums, own, along * unrolled + k)
            for cell in totals if is_fresh else ():
                totals[cell].set(totals[cell].get() + sums[cell].get())
            barrier()

        is_whole = is_fresh or form == "eliminate"
        results = {cell: total.get() if is_whole else old(cell) + total.get() for cell, total in totals.items()}
        for cell, (i, j) in places.items():
            is_inside = (i < rows) & (j < columns)
            with when(is_inside & (i <= j) if form == "deflate" else is_inside):
                out[i, j] = results[cell]

    def build() -> None:
        down, across = (rows + tiles[0] - 1) // tiles[0], (columns + tiles[1] - 1) // tiles[1]
        with item_of_workgroup() as item:
            corners = item % down * tiles[0], item // down % across * tiles[1]
            is_wanted = corners[0] <= corners[1] if form == "deflate" else const(BOOL, True)
            with when(corners[0] ^ corners[1] < chunk * 2 if form == "merge" else is_wanted):
                make_tile(item // down // across, corners)

    return make_kernel(f"block product {dtype}: {form}", buffers, target, build, is_trusted=True)
