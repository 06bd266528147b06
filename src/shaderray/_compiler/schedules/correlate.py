"""Schedules a correlation: in tiles of results, with the taps cut into parts if they are many and the tiles few."""

from math import prod

from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import store_edge
from shaderray._compiler.schedules.reduce import fold_partials
from shaderray._compiler.sizing import ceil_divide, copies
from shaderray._compiler.snapshot import Edge
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.primitives import MOST_TAPS, overhang
from shaderray._kernels.correlate import SLAB, THREADS, Correlate, correlate_kernel, thread_results

_EVEN_WORKGROUPS = 2048
_COPIES = 16  # of an operand's code in the shader


def _operand(schedule: Schedule, edge: Edge) -> Expression:
    rows = schedule.rows_of(edge)
    if copies(rows.cost(schedule.target)) >= _COPIES:
        return rows
    return schedule.rows_in(store_edge(schedule, edge), rows.dtype, *map(prod, rows.shapes))


def schedule_correlate(schedule: Schedule, position: int) -> int:
    record, parameters = schedule.graph[position], Parameters()
    (samples, width), length = (edge.view.shape[-1] for edge in record.edges), record.shape[-1]
    dtype, rows = record.dtype, prod(record.shape[:-1])
    tiles = rows * ceil_divide(length, THREADS * thread_results(dtype))
    chunk = minimum(SLAB * ceil_divide(width, SLAB * maximum(_EVEN_WORKGROUPS // tiles, 1)), MOST_TAPS)
    parts = ceil_divide(width, chunk)

    signal, taps = (_operand(schedule, edge).program(parameters) for edge in record.edges)
    before = overhang(samples, width, length)
    sizes = parameters.sizes(rows=rows, samples=samples, width=width, length=length, before=before, chunk=chunk)
    kernel = schedule.kernel(correlate_kernel, Correlate(signal, taps, *sizes))
    out = schedule.fill(kernel, parts * rows * length, dtype, parameters, parts * tiles, per_workgroup=1)
    return out if parts == 1 else fold_partials(schedule, out, dtype, record.shape, parts, "add", is_columns=True)
