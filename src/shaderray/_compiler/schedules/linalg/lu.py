"""Schedules elimination. The right sides lie beside the matrix, and are eliminated with it."""

from collections.abc import Callable
from functools import partial
from math import gcd

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, Window, elements_of, is_small, matrices_of
from shaderray._compiler.sizing import ceil_divide, power_above
from shaderray._compiler.snapshot import Record
from shaderray._graph.dtypes import INT32
from shaderray._graph.primitives import CAST, FLAG_BYTES, SOLVE_NOTES
from shaderray._kernels.linalg import lu
from shaderray._kernels.linalg.numbers import is_emulated
from shaderray._kernels.program import NUMBER
from shaderray._shader.memory import WORKGROUP_SIZE

_HELD_BYTES = 1 << 17  # of a panel, in the registers of its workgroup: half of those of a large core
_FEWEST_HELD, _HELD_IN_MEMORY = 2, 4  # columns
_MANY_SYSTEMS = 1 << 12  # from here on, loads and stores of 16 bytes are worth a shader of their own


def _panel(blocked: Blocked, threads: int, rows: int, mends: bool) -> Callable[..., lu.Panel]:
    each, dtype = power_above(ceil_divide(rows, threads)), blocked.dtype
    if is_emulated(dtype, blocked.schedule.target):
        held, is_unrolled = _FEWEST_HELD, each == 1
    else:
        room = min(_HELD_BYTES // threads, blocked.schedule.target.tuning.panel_bytes)
        held = min(room // (each * dtype.itemsize), blocked.width)
        held, is_unrolled = held if held >= _FEWEST_HELD else _HELD_IN_MEMORY, held >= _FEWEST_HELD
    return partial(lu.Panel, dtype, blocked.width, threads, each, held, is_unrolled, mends)


def _allocate_solutions(blocked: Blocked, n: int, sides: int) -> Window:
    size = blocked.count * n * sides + FLAG_BYTES // blocked.dtype.itemsize
    return Window(blocked.schedule.allocate(size, blocked.dtype), sides, n * sides)


def _clear_flag(blocked: Blocked, solutions: Window) -> Window:
    single, flag = (
        Blocked(blocked.schedule, (), blocked.dtype),
        Window(solutions.buffer, 0, 0, blocked.count * solutions.step),
    )
    single.fill(flag, FLAG_BYTES // blocked.dtype.itemsize, 1, single.zeros)
    return flag


def _small(blocked: Blocked, record: Record, n: int, sides: int) -> int:
    (a, *b), schedule, dtype, parameters = record.edges, blocked.schedule, blocked.dtype, Parameters()
    is_long = blocked.count >= _MANY_SYSTEMS and not is_emulated(dtype, schedule.target)
    widest = FLAG_BYTES // dtype.itemsize if is_long else 1
    run, lanes = gcd(n, widest), gcd(sides, widest) if sides else 0
    matrix = matrices_of(schedule, a, parameters, n * n, run)
    right = matrices_of(schedule, b[0], parameters, n * lanes) if b else None
    sizes = parameters.sizes(sides=sides, flag=blocked.count * n * sides)
    kernel = schedule.kernel(lu.small_system_kernel, lu.SmallSystem(n, record.attr, run, lanes, matrix, right, *sizes))
    out = _allocate_solutions(blocked, n, sides) if sides else blocked.allocate(n, n)
    if sides:
        _clear_flag(blocked, out)
    schedule.launch(kernel, [out.buffer, *parameters.inputs], parameters, blocked.count)
    return out.buffer


def _eliminate(blocked: Blocked, work: Window, shape: tuple[int, int], steps: int, mends: bool) -> None:
    """The notes lie behind the columns. The swaps of a panel do not reach the factors to its left."""
    rows, columns = shape
    for start, stop in blocked.panels(steps):
        corner, beside, notes, size = work.at(start, start), work.at(start, stop), work.at(start, columns), stop - start
        blocked.launch(
            lu.panel_kernel,
            _panel(blocked, blocked.threads(rows), rows - start, mends),
            (corner, notes),
            rows=rows - start,
            size=size,
        )
        blocked.substitute("lower", beside, corner, (size, columns - stop), notes)
        rest = (rows - stop, size, columns - stop)
        blocked.update("eliminate", work.at(stop, stop), work.at(stop, start), beside, rest)


def _substitute(blocked: Blocked, work: Window, n: int, sides: int) -> None:
    """Solve with an upper triangle, for the columns that lie behind it."""
    for start, stop in reversed(blocked.panels(n)):
        blocked.substitute("upper", work.at(start, n), work.at(start, start), (stop - start, sides))
        blocked.update("subtract", work.at(0, n), work.at(0, start), work.at(start, n), (start, stop - start, sides))


def schedule_triangular(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a, b), (n, sides) = record.edges, map(int, record.shape[-2:])
    blocked = Blocked(schedule, record.shape[:-2], record.dtype)
    work, out = blocked.allocate(n, n * (n + sides)), blocked.allocate(sides, n * sides)
    blocked.fill(work, n, n, elements_of(a))
    blocked.fill(work.at(0, n), n, sides, elements_of(b))
    _substitute(blocked, work, n, sides)
    blocked.fill(out, sides, n, blocked.transposed(work.at(0, n)))
    return out.buffer


def schedule_lu(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a,), dtype = record.edges, record.dtype
    blocked, (m, n) = Blocked(schedule, a.view.shape[:-2], dtype), map(int, a.view.shape[-2:])
    work, out = blocked.allocate(m, m * (n + SOLVE_NOTES)), blocked.allocate(m, m * (n + 1))
    blocked.fill(work, m, n, elements_of(a))
    _eliminate(blocked, work, (m, n), min(m, n), False)
    for start, stop in blocked.panels(min(m, n)):
        blocked.substitute("swaps", work.at(start, 0), work, (stop - start, start), work.at(start, n))

    def partner(fusion: Fusion, stack: list[Linear], row: Linear, column: Linear) -> int:
        """The notes are integers, which count from the start of their panel."""
        at = combine(0, [(work.at(0, n).position(blocked.number(stack), row, column), dtype.itemsize // 4)])
        panel = fusion.divide(row, blocked.width, ceil_divide(m, blocked.width))[0]
        start = fusion.step(NUMBER, INT32, (fusion.position(combine(0, [(panel, blocked.width)])),))
        return fusion.step(CAST, dtype, (fusion.step("add", INT32, (fusion.load(work.buffer, INT32, at), start)),))

    blocked.fill(out, m, n, blocked.copied(work))
    blocked.fill(out.at(0, n), m, 1, partner)
    return out.buffer


def schedule_solve(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (a, *b), dtype, (inverts, mends) = record.edges, record.dtype, record.attr
    blocked, n = Blocked(schedule, a.view.shape[:-2], dtype), int(a.view.shape[-1])
    sides = int(b[0].view.shape[-1]) if b else n * inverts
    if is_small(n, n, dtype, schedule.target) and sides <= lu.MOST_SIDES:
        return _small(blocked, record, n, sides)

    columns = n + sides
    work = blocked.allocate(n, n * (columns + SOLVE_NOTES))
    blocked.fill(work, n, n, elements_of(a))
    if sides:
        blocked.fill(work.at(0, n), n, sides, elements_of(b[0]) if b else blocked.identity)
    _eliminate(blocked, work, (n, columns), n, mends)
    _substitute(blocked, work, n, sides)

    pivots = work.at(0, columns + 1)
    if sides:
        out = _allocate_solutions(blocked, n, sides)
        blocked.fill(out, sides, n, blocked.transposed(work.at(0, n)))
        flag = _clear_flag(blocked, out)  # only now, as a map's last run may pass the end
        blocked.launch(lu.zero_pivots_kernel, partial(lu.ZeroPivots, dtype), (flag, pivots), n, WORKGROUP_SIZE, size=n)
    else:
        out = blocked.allocate(1, n)
        blocked.fill(out, 1, n, blocked.transposed(pivots))
    return out.buffer
