"""Schedules a matrix product: in tiles where that pays, and otherwise as a reduction."""

from math import prod

from shaderray._compiler.reductions import fold_partials, fold_rows, rows_lie_side_by_side
from shaderray._compiler.schedule import Operand, Schedule, ceil_divide
from shaderray._kernels.matmul import BLOCK, MOST_BLOCKS, TILE, Matmul, matmul_kernel

_WORKGROUPS = 256  # with fewer tiles than this, the inner axis is split to fill the GPU


def schedule_matmul(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (a, b), dtype, size = record.edges, record.dtype, prod(record.shape)
    batch, height, depth, width = record.attr.groups(a.view.shape, b.view.shape)
    rows, inner, columns = prod(height), prod(depth), prod(width)
    is_native = dtype.itemsize == 4 or (target.float64 if dtype.kind == "f" else target.int64)
    is_tiled = not target.draws and is_native and min(rows, columns) >= TILE // 4 and record.attr == (1, 1, 1)

    fusion = schedule.fusion(*([batch, height, width] if is_tiled else [record.shape]), depth)
    at = iter(fusion.coordinates)
    matrix, row, column, along = ([next(at) for _ in group] for group in (batch, height, width, depth))
    factors = fusion.read(a, matrix + row + along), fusion.read(b, matrix + along + column)
    if not is_tiled:
        is_columns = min(rows, columns) > 1 or rows_lie_side_by_side(a.view, len(batch + height))
        return fold_rows(schedule, Operand(fusion, [fusion.step("multiply", dtype, factors)]), "add", is_columns)

    tiles = prod(batch) * ceil_divide(rows, TILE) * ceil_divide(columns, TILE)
    chunk = BLOCK * min(ceil_divide(inner, BLOCK * ceil_divide(_WORKGROUPS, tiles)), MOST_BLOCKS)
    parts = ceil_divide(inner, chunk)
    program, inputs, parameters = Operand(fusion, factors).program()
    near = abs(a.view.strides[-1]) < abs(a.view.strides[-2]), abs(b.view.strides[-2]) < abs(b.view.strides[-1])
    sizes = {"batches": prod(batch), "rows": rows, "columns": columns, "inner": inner, "chunk": chunk}
    kernel = matmul_kernel(Matmul(program, dtype, near, *map(parameters.add, sizes, sizes.values())), target)
    out = schedule.allocate(parts * size, dtype)
    schedule.launch(kernel, [out, *inputs], parameters, parts * tiles, per_workgroup=1)
    return fold_partials(schedule, out, dtype, size, parts, "add", is_columns=True)
