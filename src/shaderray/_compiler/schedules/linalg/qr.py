"""Schedules the QR factorisation, and the product of its reflections. Those of a panel are applied all at once."""

from functools import partial
from math import prod

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, Window, elements_of, is_small, matrices_of
from shaderray._compiler.schedules.map import whole_buffer
from shaderray._compiler.sizing import ceil_divide
from shaderray._kernels.linalg import qr, triangular

_CHUNK, _LONG_CHUNK = 256, 1024  # rows that one workgroup projects: the fewer where matrices are too few to fill a GPU
_MANY_MATRICES = 64


class Reflections:
    """Applies the reflections that `packed` holds, for a matrix of `shape`, to up to `columns` at a time."""

    def __init__(self, blocked: Blocked, packed: Window, shape: tuple[int, int], columns: int) -> None:
        self._blocked, self._packed, self._shape, self._size = blocked, packed, shape, min(blocked.width, *shape)
        self._step = self._size * (self._size + columns)
        self._room = blocked.schedule.target.max_bytes // (blocked.count * self._step * blocked.dtype.itemsize)
        self._scratch = blocked.allocate(self._size, self._parts(shape[0]) * self._step)._replace(step=self._step)

    def _parts(self, rows: int) -> int:
        chunk = _LONG_CHUNK if self._blocked.count >= _MANY_MATRICES else _CHUNK
        return max(1, min(ceil_divide(rows, chunk), triangular.MOST_PARTS, self._room))

    def apply(self, order: triangular.Form, start: int, stop: int, target: Window, columns: int) -> None:
        rows, size, normals = self._shape[0] - start, stop - start, self._packed.at(start, start)
        blocked, gram, parts = self._blocked, self._scratch, self._parts(rows)
        multiples, taus = gram.at(0, self._size), self._packed.at(start, self._shape[1])
        if columns:
            blocked.update("gram", gram, normals, normals, (size, rows, size), parts)
            blocked.update("project", multiples, normals, target, (size, rows, columns), parts)
            blocked.substitute(order, multiples, gram, (size, columns), taus, parts)
            blocked.update(
                "reflect", target, normals, multiples._replace(step=parts * self._step), (rows, size, columns)
            )


def schedule_householder(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a,), stack, dtype, (m, n) = record.edges, record.shape[:-1], record.dtype, record.attr
    if is_small(max(m, n), max(m, n), dtype, schedule.target):
        parameters = Parameters()
        kernel = schedule.kernel(qr.small_qr_kernel, qr.SmallQR(m, n, matrices_of(schedule, a, parameters, m * n)))
        return schedule.fill(kernel, prod(record.shape), dtype, parameters, prod(stack))

    blocked = Blocked(schedule, stack, dtype)
    work = blocked.allocate(m, m * n + min(m, n))
    blocked.fill(work, m, n, elements_of(a))
    reflections = Reflections(blocked, work, (m, n), n - min(blocked.width, m, n))
    panel = partial(qr.Panel, dtype, blocked.width, blocked.threads(m))
    for start, stop in blocked.panels(min(m, n)):
        windows = work.at(start, start), work.at(start, n)
        blocked.launch(qr.panel_kernel, panel, windows, rows=m - start, size=stop - start)
        reflections.apply("first to last", start, stop, work.at(start, stop), n - stop)
    return work.buffer


def schedule_orthogonal(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    stack, dtype, (m, n), columns = record.shape[:-2], record.dtype, record.attr, int(record.shape[-2])
    packed = Window(whole_buffer(schedule, record.edges[0]), m, m * n + min(m, n))
    if is_small(max(m, n), max(m, n), dtype, schedule.target):
        parameters = Parameters()
        parameters.inputs.append(packed.buffer)
        kernel = schedule.kernel(qr.small_q_kernel, qr.SmallQ(dtype, m, n, parameters.add("columns", columns)))
        return schedule.fill(kernel, prod(record.shape), dtype, parameters, prod(stack))

    blocked = Blocked(schedule, stack, dtype)
    q = blocked.allocate(m, m * columns)
    blocked.fill(q, m, columns, blocked.identity)
    reflections = Reflections(blocked, packed, (m, n), columns)
    for start, stop in reversed(blocked.panels(min(m, n))):
        reflections.apply("last to first", start, stop, q.at(start, start), columns - start)
    return q.buffer
