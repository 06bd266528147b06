"""Schedules the eigenvalues of large Hermitian matrices: a tridiagonal form, its merges, and the way back."""

from functools import partial

from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, Window, elements_of
from shaderray._compiler.schedules.linalg.qr import Reflections
from shaderray._compiler.sizing import team_levels
from shaderray._graph.dtypes import real_dtype
from shaderray._kernels.linalg import merges, tridiagonal
from shaderray._shader.memory import WORKGROUP_SIZE

_SHARE = 8  # the elements of a column, or the poles, that a thread takes if its team can be so large


def _reduce(blocked: Blocked, work: Window, n: int) -> None:
    blocked.fill(work.at(0, n), n, tridiagonal.SIDE_COLUMNS, blocked.zeros)
    reflection = partial(tridiagonal.Reflection, blocked.dtype, blocked.threads(n))
    for step in range(n):
        blocked.launch(tridiagonal.reflection_kernel, reflection, [work], size=n, step=step)
        if rest := n - step - 1:
            levels = team_levels(max(rest // (2 * _SHARE), _SHARE))
            spec, sizes = partial(tridiagonal.Pass, blocked.dtype), {"size": n, "step": step, "levels": levels}
            blocked.launch(tridiagonal.pass_kernel, spec, [work], rest, WORKGROUP_SIZE >> levels, **sizes)


def _merge(real: Blocked, table: Window, n: int, has_vectors: bool) -> Window:
    """Leave the values in the table, and return the vectors if they are wanted."""
    vectors = spare = table
    if has_vectors:
        vectors, spare = real.allocate(n, n * n), real.allocate(n, n * n)
        real.fill(vectors, n, n, real.identity)
    stages: tuple[merges.Stage, ...] = "poles", "roots", "pulls", "vectors" if has_vectors else "ends"
    for half in (1 << level for level in range((n - 1).bit_length())):
        levels = team_levels(2 * half // _SHARE)
        for stage in stages:
            spec, sizes = partial(merges.Merge, stage, real.dtype), {"size": n, "half": half, "levels": levels}
            real.launch(merges.merge_kernel, spec, [table], n, WORKGROUP_SIZE >> levels, **sizes)
        if has_vectors:
            real.update("merge", spare, vectors, table.at(0, merges.MIXTURES), (n, n, n), chunk=half)
            vectors, spare = spare, vectors
    return vectors


def schedule_hermitian(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    stack, dtype, n, has_vectors = record.shape[:-2], record.dtype, int(record.shape[-1]), record.attr
    blocked, real = Blocked(schedule, stack, dtype), Blocked(schedule, stack, real_dtype(dtype))
    work = blocked.allocate(n, n * (n + tridiagonal.SIDE_COLUMNS))
    blocked.fill(work, n, n, elements_of(record.edges[0]))
    _reduce(blocked, work, n)
    table = real.allocate(n, n * (merges.MIXTURES + n * has_vectors))
    real.launch(merges.tear_kernel, partial(merges.Tear, dtype), (table, work), n, WORKGROUP_SIZE, size=n)
    vectors = _merge(real, table, n, has_vectors)

    out = blocked.allocate(n, n * (1 + n * has_vectors))
    blocked.fill(out, n, 1, blocked.widened(table.at(0, merges.VALUE)))
    if has_vectors:
        blocked.fill(out.at(0, 1), n, n, blocked.widened(vectors))
        reflections = Reflections(blocked, work.at(1, 0), (n - 1, n), n)
        for start, stop in reversed(blocked.panels(n - 1)):
            reflections.apply("last to first", start, stop, out.at(start + 1, 1), n)
    return out.buffer
