"""Schedules a matrix product: in tiles where that pays, and otherwise as a reduction."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.matmul_tiling import EFFICIENT_CHUNK, choose_tiling, inner_parts
from shaderray._compiler.schedules.reduce import fold_partials, fold_rows
from shaderray._compiler.sizing import THREADS, ceil_divide, copies, most_turns
from shaderray._compiler.snapshot import Edge, Record
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._compiler.watchdog import THREAD_INSTRUCTIONS
from shaderray._graph.dtypes import real_dtype
from shaderray._graph.view import Shape
from shaderray._kernels.fold import BLOCK
from shaderray._kernels.matmul import MOST_SLABS, Factor, Matmul, matmul_kernel
from shaderray._kernels.matmul_fragment import LANES, MOST_BLOCKS, drawn_matmul_kernel
from shaderray._kernels.program import FOLD, PRODUCT
from shaderray._shader.work import SLOW_64

_LEAST_PRODUCTS = 1 << 17  # fewer are not worth a shader with tiles
_PARTIAL_BYTES = 1 << 27
_LONGEST_RUN = 8


def schedule_matmul(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (a, b), dtype = record.edges, record.dtype
    groups = record.attr.groups(a.view.shape, b.view.shape)
    batches, rows, inner, columns = map(prod, groups)
    is_worth_tiles = (
        minimum(rows, columns) >= 4 and rows * columns >= 128 and batches * rows * inner * columns >= _LEAST_PRODUCTS
    )
    if is_worth_tiles and target.multiplies_in_tiles(dtype):
        return _in_tiles(schedule, position, *groups)
    is_drawn = is_worth_tiles and target.draws and dtype.kind != "c"
    if is_drawn and (out := _in_texels(schedule, position, *groups)) is not None:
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


def _is_symmetric(record: Record) -> bool:
    """Tell whether the second factor is the transpose of the first, element for element."""
    (a, b), axes = record.edges, record.attr
    rank = len(a.view.shape)
    rows, inner = rank - axes.inner - axes.rows, rank - axes.inner
    turned = a.view.transpose([*range(rows), *range(inner, rank), *range(rows, inner)])
    return (a.source, a.argument) == (b.source, b.argument) and turned == b.view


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
    most_cells = minimum(affordable**2, most_turns(finished.cost(target)) // 2)
    most_slabs = minimum(MOST_SLABS, most_turns(a.cost(target).plus(b.cost(target))) // 2)
    tiling = choose_tiling(batches, (rows, columns), inner, dtype, most_cells, target)
    (cells, threads, depth), sides = tiling, tiling.sides
    down, across = ceil_divide(rows, sides[0]), ceil_divide(columns, sides[1])

    # Half of a symmetric product is enough. Its mirror image is written an element at a time, which needs long sums.
    span = across // 2 + max(sides[0] // sides[1], 1)
    is_halved = _is_symmetric(record) and 4 * span <= 3 * across and inner >= EFFICIENT_CHUNK
    is_halved = is_halved and dtype.kind != "c" and not finished.cost(target).loops
    tiles = batches * down * (span if is_halved else across)

    products = depth * prod(cells) * (4 if dtype.kind == "c" else 1)
    slab = products + sum(tiling.share(side) * x.cost(target).size for side, x in enumerate((a, b)))
    slowness = SLOW_64 // 2 if real_dtype(dtype).itemsize == 8 else 1
    most_slabs = minimum(most_slabs, THREAD_INSTRUCTIONS // (2 * slab * slowness))
    parts = inner_parts(tiles * prod(threads), inner)
    parts = minimum(parts, minimum(_PARTIAL_BYTES, target.max_bytes) // (size * dtype.itemsize))
    chunk = depth * minimum(ceil_divide(inner, depth * maximum(parts, 1)), most_slabs)
    parts = ceil_divide(inner, chunk)

    parameters = Parameters()

    def factor(side: int, operand: Expression, is_inner_near: bool) -> Factor:
        run = operand.aligned_run(min(_LONGEST_RUN, tiling.share(side), depth if is_inner_near else sides[side]))
        return Factor(operand.program(parameters, run), is_inner_near, run, cells[side], threads[side])

    factors = factor(0, a, a_is_inner_near), factor(1, b, not b_is_outer_near)
    epilogue = Expression(fusion, [total]) if parts > 1 else finished
    run = 1 if is_halved else epilogue.aligned_run(minimum(16 // epilogue.dtype.itemsize, cells[1]))
    program = epilogue.program(parameters, run)
    sizes = parameters.sizes(batches=batches, rows=rows, columns=columns, inner=inner, chunk=chunk)
    spec = Matmul(dtype, factors, program, run, depth, *sizes)
    spec = spec._replace(span=parameters.add("span", span)) if is_halved else spec
    kernel = schedule.kernel(matmul_kernel, spec)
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
    longest = BLOCK * MOST_BLOCKS * depth if size >= THREADS // LANES else EFFICIENT_CHUNK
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
