"""Turns a snapshot into a Plan, handing each stored record to the family that computes it."""

from collections.abc import Callable
from math import prod

from shaderray._compiler.limits import require_fit
from shaderray._compiler.materialize import MOST_INSTANCES, nbytes
from shaderray._compiler.parameters import TooManyParameters
from shaderray._compiler.plan import Plan
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.compaction import schedule_marks, schedule_places
from shaderray._compiler.schedules.correlate import schedule_correlate
from shaderray._compiler.schedules.cpu import schedule_group
from shaderray._compiler.schedules.custom import schedule_custom
from shaderray._compiler.schedules.envelope import schedule_envelope
from shaderray._compiler.schedules.fft import schedule_fft
from shaderray._compiler.schedules.linalg.cholesky import schedule_cholesky
from shaderray._compiler.schedules.linalg.hermitian import schedule_hermitian
from shaderray._compiler.schedules.linalg.jacobi import schedule_jacobi, schedule_spectrum
from shaderray._compiler.schedules.linalg.lu import schedule_lu, schedule_solve, schedule_triangular
from shaderray._compiler.schedules.linalg.qr import schedule_householder, schedule_orthogonal
from shaderray._compiler.schedules.map import schedule_elementwise
from shaderray._compiler.schedules.matmul import schedule_matmul
from shaderray._compiler.schedules.reduce import schedule_reduce
from shaderray._compiler.schedules.scan import schedule_scan
from shaderray._compiler.schedules.scatter_reduce import schedule_scatter_reduce
from shaderray._compiler.schedules.sort import schedule_search, schedule_sort
from shaderray._compiler.schedules.update import schedule_scatter, schedule_update
from shaderray._compiler.snapshot import Graph
from shaderray._graph import primitives
from shaderray._shader.target import Target

# Each adds the launches for one record, and returns the buffer that then holds it, or its epilogue.
_FAMILIES: dict[str, Callable[[Schedule, int], int]] = {
    primitives.CUSTOM: schedule_custom,
    primitives.UPDATE: schedule_update,
    primitives.SCATTER: schedule_scatter,
    primitives.SCATTER_REDUCE: schedule_scatter_reduce,
    primitives.REDUCE: schedule_reduce,
    primitives.SCAN: schedule_scan,
    primitives.SORT: schedule_sort,
    primitives.SORTED: schedule_sort,
    primitives.SEARCH: schedule_search,
    primitives.ENVELOPE: schedule_envelope,
    primitives.MARKS: schedule_marks,
    primitives.PLACES: schedule_places,
    primitives.MATMUL: schedule_matmul,
    primitives.CORRELATE: schedule_correlate,
    primitives.FFT: schedule_fft,
    primitives.SOLVE: schedule_solve,
    primitives.LU: schedule_lu,
    primitives.TRIANGULAR: schedule_triangular,
    primitives.CHOLESKY: schedule_cholesky,
    primitives.HOUSEHOLDER: schedule_householder,
    primitives.ORTHOGONAL: schedule_orthogonal,
    primitives.HERMITIAN: schedule_hermitian,
    primitives.JACOBI: schedule_jacobi,
    primitives.SPECTRUM: schedule_spectrum,
}


def make_plan(graph: Graph, target: Target, most_instances: int = MOST_INSTANCES) -> Plan:
    """Only fusing shows how many divisions a chain of views needs. If there are too many, fuse half as much."""
    try:
        return _scheduled(Schedule(graph, target, most_instances))
    except TooManyParameters:
        if most_instances == 1:
            raise
    return make_plan(graph, target, most_instances // 2)


def _scheduled(schedule: Schedule) -> Plan:
    graph, target = schedule.graph, schedule.target
    for source, view, _ in (edge for record in graph for edge in record.edges):
        if view.dtype.itemsize < graph[source].dtype.itemsize and source in schedule.storing.stored:
            size = nbytes(graph[source]) // view.dtype.itemsize  # a view's positions count its own elements
            require_fit(size, view.dtype, target, f"viewing an array of {graph[source].dtype}")
    for position in schedule.order:
        record, schedule.position = graph[position], position
        if record.op == primitives.EMPTY:
            schedule.buffers[position] = schedule.allocate(prod(record.shape), record.dtype)
        elif record.op != primitives.DATA:
            if target.language == "numpy":
                schedule.buffers[position] = schedule_group(schedule, position)
            else:
                family = _FAMILIES.get(graph[schedule.core].op, schedule_elementwise)
                schedule.buffers[position] = family(schedule, schedule.core)
    return schedule.finish()
