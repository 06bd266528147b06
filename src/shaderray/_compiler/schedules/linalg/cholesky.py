"""Schedules Cholesky's factorisation. A lower triangle in C order is an upper one that is stored by columns."""

from functools import partial
from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, compared, is_small, matrices_of
from shaderray._graph.primitives import CAST, WHERE
from shaderray._kernels.linalg.cholesky import Diagonal, SmallCholesky, diagonal_kernel, small_cholesky_kernel

_PANELS_AT_ONCE = 8  # that are taken from all the rest in one pass over memory


def schedule_cholesky(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a,), stack, n, dtype = record.edges, record.shape[:-2], int(record.shape[-1]), record.dtype
    if is_small(n, n, dtype, schedule.target):
        parameters = Parameters()
        spec = SmallCholesky(n, matrices_of(schedule, a, parameters, n * (n + 1) // 2))
        kernel = schedule.kernel(small_cholesky_kernel, spec)
        return schedule.fill(kernel, prod(record.shape), dtype, parameters, prod(stack))

    def triangle(fusion: Fusion, number: list[Linear], row: Linear, column: Linear) -> int:
        is_read = compared(fusion, "less_equal", row, column)
        zero_where_not = fusion.step(CAST, dtype, (is_read,))
        return fusion.step(WHERE, dtype, (is_read, fusion.read(a, [*number, column, row]), zero_where_not))

    blocked = Blocked(schedule, stack, dtype)
    work = blocked.allocate(n, n * n)
    blocked.fill(work, n, n, triangle)
    for done, (start, stop) in enumerate(blocked.panels(n), 1):
        corner = work.at(start, start)
        blocked.launch(diagonal_kernel, partial(Diagonal, dtype, blocked.width), [corner], size=stop - start)
        blocked.substitute("adjoint", work.at(start, stop), corner, (stop - start, n - stop))
        # As in a recursion by halves, the last 1, 2, 4 ... panels are taken from as many that follow.
        panels = min(done & -done, _PANELS_AT_ONCE)
        inner = panels * blocked.width
        rows = n - stop if panels == _PANELS_AT_ONCE else min(inner, n - stop)
        above = work.at(stop - inner, stop)
        blocked.update("deflate", work.at(stop, stop), above, above, (rows, inner, n - stop))
    return work.buffer
