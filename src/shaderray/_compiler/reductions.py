"""Schedules a reduction as passes, each of which shortens the rows until one element is left."""

from math import prod
from typing import Literal

from shaderray._compiler.linear import combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule, ceil_divide
from shaderray._graph.view import View
from shaderray._kernels.plain import smallest_run
from shaderray._kernels.reduce import MOST_TURNS, Reduce, reduce_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_THREADS = 1 << 18  # enough to fill a large GPU
_FEWEST_TURNS = 32  # below this, another pass costs more than the threads that it adds
_THREAD_TURNS = 56_000  # of all loops together: software drivers end a thread at 65,535


def schedule_reduce(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (edge,), dtype = record.edges, record.dtype
    along = edge.view.shape[len(record.shape) :]
    rows, length, run = prod(record.shape), prod(along), smallest_run(dtype, target)
    if length >= 1 << 32:
        raise ValueError(f"cannot reduce {length:,} elements into one; the limit is 2**32 - 1")
    is_columns = _rows_lie_side_by_side(edge.view, len(record.shape))
    affordable = _THREAD_TURNS // (run * (schedule.storing.cost(position).turns + 1))

    fusion = schedule.fusion(record.shape, along)
    result = fusion.read(edge, fusion.coordinates)
    while True:
        turns = max(2, min(max(rows * length // _THREADS, _FEWEST_TURNS), MOST_TURNS, affordable))
        form: Literal["rows", "columns", "workgroup"] = "columns" if is_columns else "rows"
        if not is_columns and not target.draws and length >= WORKGROUP_SIZE:
            form = "workgroup"
        parts = ceil_divide(length, turns * (WORKGROUP_SIZE if form == "workgroup" else 1))
        expression, parameters = Expression(fusion, [result]), Parameters()
        sizes = parameters.add("rows", rows), parameters.add("length", length), parameters.add("parts", parts)
        spec = Reduce(form, expression.program(parameters), record.attr.op, dtype, *sizes)
        out = schedule.allocate(rows * parts, dtype)
        items = (rows * parts, 1) if form == "workgroup" else (ceil_divide(rows * parts, run), WORKGROUP_SIZE)
        schedule.launch(reduce_kernel(spec, target), [out, *expression.inputs], parameters, *items)
        if parts == 1:
            return out
        fusion, length, affordable = schedule.fusion((rows,), (parts,)), parts, MOST_TURNS
        strides = (1, rows) if is_columns else (parts, 1)
        result = fusion.load(out, dtype, combine(0, zip(fusion.coordinates, strides)))


def _rows_lie_side_by_side(view: View, kept: int) -> bool:
    moving = [axis for axis, size in enumerate(view.shape) if size > 1 and view.strides[axis]]
    return bool(moving) and min(moving, key=lambda axis: abs(view.strides[axis])) < kept
