"""Schedules a reduction as passes, each of which shortens the rows until one element is left."""

from math import prod
from typing import Literal

from shaderray._compiler.linear import combine
from shaderray._compiler.schedule import Operand, Schedule, ceil_divide
from shaderray._graph.dtypes import DType
from shaderray._graph.view import View
from shaderray._kernels.plain import smallest_run
from shaderray._kernels.reduce import BLOCK, MOST_BLOCKS, Reduce, reduce_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_THREADS = 1 << 18  # enough to fill a large GPU
_USUAL_BLOCKS = 8  # for each thread, at most, unless the partial results would take too much memory
_THREAD_TURNS = 56_000  # of all loops together: software drivers end a thread at 65,535
_PARTIAL_BYTES = 1 << 26


def schedule_reduce(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (edge,), kept = record.edges, len(record.shape)
    fusion = schedule.fusion(record.shape, edge.view.shape[kept:])
    source = Operand(fusion, [fusion.read(edge, fusion.coordinates)])
    return fold_rows(schedule, source, record.attr.op, rows_lie_side_by_side(edge.view, kept))


def fold_rows(schedule: Schedule, source: Operand, op: str, is_columns: bool) -> int:
    """Fold `source` over its second group of axes, and return the buffer of the results."""
    target, dtype = schedule.target, source.fusion.steps[source.results[0]].dtype
    rows, length = map(prod, source.fusion.groups)
    if length >= 1 << 31:
        raise ValueError(f"cannot reduce {length:,} elements into one; the limit is 2**31 - 1")
    form: Literal["rows", "columns", "workgroup"] = "columns" if is_columns else "rows"
    if not is_columns and not target.draws and length >= WORKGROUP_SIZE:
        form = "workgroup"
    threads = WORKGROUP_SIZE if form == "workgroup" else 1

    turns = min(max(rows * length // _THREADS, BLOCK), _USUAL_BLOCKS * BLOCK)
    if rows * ceil_divide(length, turns * threads) * dtype.itemsize > _PARTIAL_BYTES:
        turns = BLOCK * MOST_BLOCKS
    affordable = _THREAD_TURNS // (smallest_run(dtype, target) * (schedule.storing.cost(schedule.position).turns + 2))
    parts = ceil_divide(length, max(2, min(turns, affordable)) * threads)

    program, inputs, parameters = source.program()
    sizes = parameters.add("rows", rows), parameters.add("length", length), parameters.add("parts", parts)
    kernel = reduce_kernel(Reduce(form, program, op, dtype, length > parts * threads * BLOCK, *sizes), target)
    out = schedule.fill(kernel, rows * parts, dtype, inputs, parameters, rows * parts if threads > 1 else None, threads)
    return fold_partials(schedule, out, dtype, rows, parts, op, is_columns)


def fold_partials(
    schedule: Schedule, buffer: int, dtype: DType, rows: int, parts: int, op: str, is_columns: bool
) -> int:
    if parts == 1:
        return buffer
    fusion = schedule.fusion((rows,), (parts,))
    at = combine(0, zip(fusion.coordinates, (1, rows) if is_columns else (parts, 1)))
    return fold_rows(schedule, Operand(fusion, [fusion.load(buffer, dtype, at)]), op, is_columns)


def rows_lie_side_by_side(view: View, kept: int) -> bool:
    moving = [axis for axis, size in enumerate(view.shape) if size > 1 and view.strides[axis]]
    return bool(moving) and min(moving, key=lambda axis: abs(view.strides[axis])) < kept
