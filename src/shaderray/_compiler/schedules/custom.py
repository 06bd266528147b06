"""Schedules a user's own WGSL, which fuses with nothing: each operand is a whole buffer, in C order."""

from math import prod

from shaderray._compiler.materialize import nbytes
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import store_edge, whole_buffer
from shaderray._compiler.snapshot import Edge
from shaderray._compiler.symbolic import pinned
from shaderray._kernels.custom import custom_kernel
from shaderray._shader.custom import GROUP_ELEMENTS


def schedule_custom(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    if record.attr.is_cleared:
        zeros, *edges = record.edges
        out = store_edge(schedule, zeros)
    else:
        edges, out = list(record.edges), schedule.allocate(prod(record.shape), record.dtype)
    kernel = custom_kernel(record.attr, pinned((nbytes(record), *map(_bytes_of, edges))))
    inputs = [whole_buffer(schedule, edge) for edge in edges]
    items, per_workgroup = (prod(kernel.grid), 1) if kernel.grid else (prod(record.shape), GROUP_ELEMENTS)
    schedule.launch(kernel, [out, *inputs], Parameters(), items, per_workgroup)
    return out


def _bytes_of(edge: Edge) -> int:
    return edge.view.size * edge.view.dtype.itemsize
