"""Schedules a matrix product: in tiles where that pays, and otherwise as a reduction."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.reduce import fold_partials, fold_rows
from shaderray._compiler.sizing import THREADS, ceil_divide, copies, most_turns, power_above
from shaderray._compiler.snapshot import Edge
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._compiler.watchdog import THREAD_INSTRUCTIONS
from shaderray._graph.view import Shape
from shaderray._kernels.fold import BLOCK
from shaderray._kernels.matmul import MOST_SLABS, SIDE, Factor, Matmul, matmul_kernel, pitch
from shaderray._kernels.matmul_fragment import LANES, MOST_BLOCKS, drawn_matmul_kernel
from shaderray._kernels.program import FOLD, PRODUCT
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.work import SLOW_64

# With few tiles the inner axis is split, to even out the cores' shares. With very few, they are made smaller too.
_EVEN_WORKGROUPS, _LEAST_WORKGROUPS = 512, 128
_LEAST_PRODUCTS = 1 << 17  # fewer are not worth a shader with tiles
_SHORT_CHUNK, _EFFICIENT_CHUNK = 64, 384
_LONG_CHUNK = 8192  # terms that are summed in turn, which bounds the growth of rounding errors where memory allows
_PARTIAL_BYTES = 1 << 27
_DEPTH = 16


def schedule_matmul(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (a, b), dtype = record.edges, record.dtype
    groups = record.attr.groups(a.view.shape, b.view.shape)
    batches, rows, inner, columns = map(prod, groups)
    is_native = dtype.itemsize == 4 or (target.float64 if dtype.kind == "f" else target.int64)
    is_worth_tiles = dtype.kind != "c" and (
        minimum(rows, columns) >= 4 and rows * columns >= 128 and batches * rows * inner * columns >= _LEAST_PRODUCTS
    )
    if is_native and is_worth_tiles and not target.draws:
        return _in_tiles(schedule, position, *groups)
    if target.draws and is_worth_tiles and (out := _in_texels(schedule, position, *groups)) is not None:
        return out

    fusion = schedule.fusion(record.shape, groups[2])
    batch, row, column, along = _split(fusion, groups[0], groups[1], groups[3], groups[2])
    factors = fusion.read(a, batch + row + along), fusion.read(b, batch + along + column)
    fold = fusion.step(FOLD, dtype, (fusion.step("multiply", dtype, factors),), "add")
    is_columns = minimum(rows, columns) > 3 or not Expression(fusion, [fold]).is_near_last_group()
    return fold_rows(schedule, fusion, schedule.finished(fusion, fold, 1), is_columns)


def _split(fusion: Fusion, *groups: Shape) -> list[list[Linear]]:
    coordinates = iter(fusion.coordinates)
    return [[next(coordinates) for _ in group] for group in groups]


def _operand(schedule: Schedule, edge: Edge, batch: Shape, first: Shape, second: Shape) -> tuple[Expression, bool]:
    """Return a matrix with its nearer group of axes last, and whether that is the second."""
    fusion = schedule.fusion(batch, first, second)
    expression = Expression(fusion, [fusion.read(edge, fusion.coordinates)])
    if expression.is_near_last_group():
        return expression, True
    fusion = schedule.fusion(batch, second, first)
    matrix, later, earlier = _split(fusion, batch, second, first)
    return Expression(fusion, [fusion.read(edge, matrix + earlier + later)]), False


def _cells(batches: int, sizes: tuple[int, int], inner: int, most: int) -> tuple[list[int], int]:
    """Return a thread's cells down and across, `most` in all, and the number of tiles that makes."""
    cells = [int(minimum(power_above(ceil_divide(size, SIDE)), 8)) for size in sizes]
    for side, size in enumerate(sizes):
        if cells[side] == 8 and -size % (8 * SIDE) - -size % (4 * SIDE) > size // 6:
            cells[side] = 4
    while True:
        tiles = batches * prod(ceil_divide(size, SIDE * count) for size, count in zip(sizes, cells))
        is_full = tiles * maximum(1, inner // _EFFICIENT_CHUNK) >= _LEAST_WORKGROUPS * 3 // 4
        if prod(cells) <= most and (is_full or max(cells) <= 4):
            return cells, tiles
        cells[cells[1] >= cells[0]] //= 2


def _in_tiles(schedule: Schedule, position: int, batch: Shape, height: Shape, along: Shape, width: Shape) -> int:
    record, target = schedule.graph[position], schedule.target
    dtype, size = record.dtype, prod(record.shape)
    batches, rows, inner, columns = map(prod, (batch, height, along, width))
    a, a_is_inner_near = _operand(schedule, record.edges[0], batch, height, along)
    b, b_is_outer_near = _operand(schedule, record.edges[1], batch, along, width)
    affordable = min(copies(operand.cost(target)) for operand in (a, b))
    fusion = schedule.fusion(batch, height, width)
    total = fusion.step(PRODUCT, dtype, ())
    finished = Expression(fusion, [schedule.finished(fusion, total)])
    # A thread runs the epilogue for each of its cells, and the loads for each slab. Each gets half its loop turns.
    most_cells = minimum(256 // dtype.itemsize, affordable**2, most_turns(finished.cost(target)) // 2)
    most_slabs = minimum(MOST_SLABS, most_turns(a.cost(target).plus(b.cost(target))) // 2)
    cells, tiles = _cells(batches, (rows, columns), inner, most_cells)
    fits = _DEPTH * sum(pitch(count, dtype) for count in cells) * dtype.itemsize <= target.shared_bytes
    depth = _DEPTH if fits else _DEPTH // 2
    cells = [
        maximum(count, WORKGROUP_SIZE // (SIDE * depth)) for count in cells
    ]  # each thread stages part of each slab

    slab = depth * prod(cells) + sum(count * x.cost(target).size for count, x in zip(cells, (a, b)))
    most_slabs = minimum(most_slabs, THREAD_INSTRUCTIONS // (2 * slab * (SLOW_64 // 2 if dtype.itemsize == 8 else 1)))

    parts = maximum(
        minimum(_EVEN_WORKGROUPS // tiles, inner // _EFFICIENT_CHUNK),
        minimum(_LEAST_WORKGROUPS // tiles, inner // _SHORT_CHUNK),
        ceil_divide(inner, _LONG_CHUNK),
    )
    parts = minimum(parts, minimum(_PARTIAL_BYTES, target.max_bytes) // (size * dtype.itemsize))
    chunk = depth * minimum(ceil_divide(inner, depth * maximum(parts, 1)), most_slabs)
    parts = ceil_divide(inner, chunk)

    parameters = Parameters()

    def factor(operand: Expression, is_inner_near: bool, count: int) -> Factor:
        run = operand.aligned_run(minimum(4, count * SIDE * depth // WORKGROUP_SIZE))
        return Factor(operand.program(parameters, run), is_inner_near, run, count)

    factors = factor(a, a_is_inner_near, cells[0]), factor(b, not b_is_outer_near, cells[1])
    epilogue = Expression(fusion, [total]) if parts > 1 else finished
    run = epilogue.aligned_run(minimum(16 // epilogue.dtype.itemsize, cells[1]))
    program = epilogue.program(parameters, run)
    sizes = parameters.sizes(batches=batches, rows=rows, columns=columns, inner=inner, chunk=chunk)
    kernel = schedule.kernel(matmul_kernel, Matmul(dtype, factors, program, run, depth, *sizes))
    out = schedule.fill(kernel, parts * size, program.dtype, parameters, parts * tiles, per_workgroup=1)
    return out if parts == 1 else fold_partials(schedule, out, dtype, record.shape, parts, "add", is_columns=True)


def _in_texels(
    schedule: Schedule, position: int, batch: Shape, height: Shape, along: Shape, width: Shape
) -> int | None:
    """Draw the product with a texel of columns to a fragment; or return None, where a reduction does better."""
    record, target = schedule.graph[position], schedule.target
    dtype, size = record.dtype, prod(record.shape)
    batches, rows, inner, columns = map(prod, (batch, height, along, width))
    a, a_is_inner_near = _operand(schedule, record.edges[0], batch, height, along)
    b, b_is_outer_near = _operand(schedule, record.edges[1], batch, along, width)
    fusion = schedule.fusion(batch, height, width)
    epilogue = Expression(fusion, [schedule.finished(fusion, fusion.step(PRODUCT, dtype, ()))])
    affordable = min(copies(expression.cost(target)) for expression in (a, b, epilogue))
    depth = LANES if inner % LANES == 0 and affordable >= LANES * LANES else 1
    longest = BLOCK * MOST_BLOCKS * depth if size >= THREADS // LANES else _EFFICIENT_CHUNK
    if columns % LANES or {dtype.itemsize, epilogue.dtype.itemsize} != {4} or affordable < LANES or inner > longest:
        return None

    parameters = Parameters()
    runs = a.aligned_run(depth if a_is_inner_near else 1), b.aligned_run(LANES if b_is_outer_near else depth)
    factors = (
        Factor(a.program(parameters, runs[0]), a_is_inner_near, runs[0], 1),
        Factor(b.program(parameters, runs[1]), not b_is_outer_near, runs[1], LANES),
    )
    run = epilogue.aligned_run(LANES)
    program = epilogue.program(parameters, run)
    sizes = parameters.sizes(batches=batches, rows=rows, columns=columns, inner=inner, chunk=inner)
    kernel = schedule.kernel(drawn_matmul_kernel, Matmul(dtype, factors, program, run, depth, *sizes))
    return schedule.fill(kernel, size, program.dtype, parameters)
