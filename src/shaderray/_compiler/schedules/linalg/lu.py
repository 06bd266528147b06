"""Schedules elimination. The right sides lie beside the matrix, and are eliminated with it."""

from functools import partial
from math import prod

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, elements_of, is_small, matrices_of
from shaderray._graph.primitives import SOLVE_NOTES
from shaderray._kernels.linalg.lu import MOST_SIDES, Panel, SmallSystem, panel_kernel, small_system_kernel


def schedule_solve(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a, *b), stack, dtype = record.edges, record.shape[:-1], record.dtype
    n, sides = int(a.view.shape[-1]), int(b[0].view.shape[-1]) if b else 0
    if is_small(n, n, dtype, schedule.target) and sides <= MOST_SIDES:
        parameters = Parameters()
        matrix = matrices_of(schedule, a, parameters, n * n)
        right = matrices_of(schedule, b[0], parameters, n) if b else None
        spec = SmallSystem(n, record.attr, matrix, right, parameters.add("sides", sides))
        kernel = schedule.kernel(small_system_kernel, spec)
        return schedule.fill(kernel, prod(record.shape), dtype, parameters, prod(stack))

    blocked, columns = Blocked(schedule, stack, dtype), n + sides
    work = blocked.allocate(n, n * (columns + SOLVE_NOTES))
    blocked.fill(work, n, n, elements_of(a))
    if b:
        blocked.fill(work.at(0, n), n, sides, elements_of(b[0]))
    panel = partial(Panel, dtype, blocked.width, blocked.threads(n), record.attr)
    for start, stop in blocked.panels(n):
        corner, beside, notes, size = work.at(start, start), work.at(start, stop), work.at(start, columns), stop - start
        blocked.launch(panel_kernel, panel, (corner, notes), rows=n - start, size=size)
        blocked.substitute("lower", beside, corner, (size, columns - stop), notes)
        blocked.update("eliminate", work.at(stop, stop), work.at(stop, start), beside, (n - stop, size, columns - stop))
    for start, stop in reversed(blocked.panels(n)):
        blocked.substitute("upper", work.at(start, n), work.at(start, start), (stop - start, sides))
        blocked.update("subtract", work.at(0, n), work.at(0, start), work.at(start, n), (start, stop - start, sides))

    out = blocked.allocate(sides, n * (sides + 1))
    if b:
        blocked.fill(out, sides, n, blocked.transposed(work.at(0, n)))
    blocked.fill(out.at(0, n)._replace(pitch=1), 1, n, blocked.transposed(work.at(0, columns + 1)))
    return out.buffer
