"""Schedules a scan: totals of ever larger parts on the way up, and running totals on the way down."""

from math import prod

from shaderray._compiler.limits import MOST_STEPS
from shaderray._compiler.linear import combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import rows_in_order
from shaderray._compiler.sizing import (
    SMALL,
    THREADS,
    ceil_divide,
    copies,
    most_turns,
    power_above,
    power_below,
    team_levels,
)
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.view import packed_strides
from shaderray._kernels.fold import BLOCK
from shaderray._kernels.operations import operation_cost
from shaderray._kernels.scan import MOST_TURNS, Scan, scan_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_PLAIN_SPAN = 16
_THREAD_BYTES = 64  # a workgroup has 16 KiB; one element's share of that serves the team itself
_NEIGHBOURS = 32  # threads that should read side by side
_PARTS = 8192  # of all rows together, where rows are few


def schedule_scan(schedule: Schedule, position: int) -> int:
    record, root = schedule.graph[position], schedule.graph[schedule.position]
    (edge,) = record.edges
    if root is record:
        return scan_rows(schedule, rows_in_order(schedule, edge), record.attr)
    # What is stored is the scan with its axes in another order.
    (turned,), fusion = root.edges, schedule.fusion(record.shape[:-1], record.shape[-1:])
    steps = {
        stride: step
        for size, stride, step in zip(root.shape, turned.view.strides, packed_strides(root.shape))
        if size > 1
    }
    place = combine(
        0, [(at, steps.get(stride, 0)) for at, stride in zip(fusion.coordinates, packed_strides(record.shape))]
    )
    source = Expression(fusion, [fusion.read(edge, fusion.coordinates), fusion.position(place)])
    return scan_rows(schedule, source, record.attr, is_columns=True)


def scan_rows(schedule: Schedule, source: Expression, op: str, is_columns: bool = False) -> int:
    """Return a buffer of the running totals along the last axis of `source`."""
    (rows, length), dtype = map(prod, source.shapes), source.dtype
    pieces, levels, span = _deal(schedule, source, op, is_columns)
    parts = ceil_divide(length, span)

    def launch(is_totals: bool, carries: list[int]) -> int:
        parameters = Parameters(MOST_STEPS)
        program = source.program(parameters)
        parameters.inputs += carries
        team = parameters.team(levels, rows * length)
        sizes = parameters.sizes(rows=rows, length=length, parts=parts, span=span)
        kernel = schedule.kernel(scan_kernel, Scan(program, op, is_totals, bool(carries), pieces, team, *sizes))
        size, items = rows * (parts if is_totals else length), rows * parts if pieces else None
        return schedule.fill(kernel, size, dtype, parameters, items, WORKGROUP_SIZE >> levels)

    if parts == 1:
        return launch(False, [])
    return launch(False, [scan_rows(schedule, schedule.rows_in(launch(True, []), dtype, rows, parts), op)])


def _deal(schedule: Schedule, source: Expression, op: str, is_columns: bool) -> tuple[int, int, int]:
    """Return the elements that a thread takes at a time (0 for the plain form), the levels of a team, and its span."""
    (rows, length), dtype, target = map(prod, source.shapes), source.dtype, schedule.target
    if target.draws or dtype.itemsize < 4 or (length <= _PLAIN_SPAN and rows * length < SMALL):
        return 0, 0, _PLAIN_SPAN
    cost = source.cost(target).plus(operation_cost(op, (dtype, dtype), dtype, target))
    most = minimum(_THREAD_BYTES // dtype.itemsize - 1, copies(cost), 3 if rows * length < SMALL else length + 1)
    pieces = most - 1 | 1
    members = ceil_divide(length, pieces)
    # A team is about as long as a short row. For longer ones it is smaller, so that its last turn wastes little.
    largest = maximum(_NEIGHBOURS, power_below(members // 8), THREADS // (2 * rows))
    levels = team_levels(
        minimum(members, WORKGROUP_SIZE // minimum(power_above(rows), _NEIGHBOURS) if is_columns else largest)
    )
    turns = ceil_divide(members, 1 << levels)
    # Down columns a team is small, and with many of them one long walk beats reading twice.
    if turns > (MOST_TURNS if is_columns else BLOCK) or (turns > 4 and rows << levels < THREADS // 4):
        turns = minimum(ceil_divide(turns * rows, _PARTS), BLOCK)
    return pieces, levels, minimum(turns, most_turns(cost)) * pieces << levels
