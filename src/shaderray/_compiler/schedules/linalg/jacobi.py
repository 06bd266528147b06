"""Schedules Jacobi's method: all of it for small matrices, and otherwise some sweeps."""

from functools import partial
from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, elements_of, matrices_of
from shaderray._compiler.sizing import ceil_divide, power_above
from shaderray._graph.primitives import JACOBI_FLAGS, MOST_THREAD_COLUMNS
from shaderray._kernels.linalg.jacobi import Round, sweep_kernel, turn_kernel
from shaderray._kernels.linalg.numbers import is_emulated
from shaderray._kernels.linalg.spectrum import SmallSpectrum, small_spectrum_kernel
from shaderray._kernels.linalg.team_spectrum import TeamSpectrum, team_spectrum_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_WIDTH = 32
_SPARE_BYTES = 1024  # of workgroup memory, beside two tiles
_TEAM_BYTES = 8192  # of workgroup memory, through which teams may have to add
_MOST_EMULATED_FOR_THREAD = 2  # columns; that kernel is unrolled, and emulation is slow to compile
_FEWEST_TEAMS, _FEWEST_THREADS = 4, 32
_SHARE, _LONG_SHARE, _MANY_MATRICES = 2, 8, 1024  # the rows of a thread, in a short stack and in a long one


def schedule_spectrum(schedule: Schedule, position: int) -> int:
    record, parameters, target = schedule.graph[position], Parameters(), schedule.target
    (edge,), dtype, count, size = record.edges, record.dtype, prod(record.shape[:-1]), prod(record.shape)
    m, n = map(int, edge.view.shape[-2:])
    most = _MOST_EMULATED_FOR_THREAD if is_emulated(dtype, target) else MOST_THREAD_COLUMNS
    if m == n <= most and n * n * dtype.itemsize <= target.tuning.spectrum_bytes:
        kernel = schedule.kernel(
            small_spectrum_kernel, SmallSpectrum(n, record.attr, matrices_of(schedule, edge, parameters, n * n))
        )
        return schedule.fill(kernel, size, dtype, parameters, count)

    teams, height = max(power_above(n) // 2, _FEWEST_TEAMS), m + n * record.attr.has_vectors
    # Each member works out its team's rotation, so where there are matrices enough to fill a GPU, teams are small.
    share = _LONG_SHARE if count >= _MANY_MATRICES and not is_emulated(dtype, target) else _SHARE
    members = min(max(power_above(m) // share, _FEWEST_THREADS // teams), WORKGROUP_SIZE // teams)
    pitch = power_above(height) + 1  # an odd one spreads a row over the banks
    if 2 * teams * pitch * dtype.itemsize + _TEAM_BYTES > target.shared_bytes:
        pitch = 0
    matrix, sizes = matrices_of(schedule, edge, parameters, 2), parameters.sizes(rows=m, columns=n, spare=size)
    kernel = schedule.kernel(team_spectrum_kernel, TeamSpectrum(record.attr, teams, members, pitch, matrix, *sizes))
    return schedule.fill(kernel, size if pitch else size + count * height * n, dtype, parameters, count, 1)


def schedule_jacobi(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (edge,), stack, dtype, problem = record.edges, record.shape[:-1], record.dtype, record.attr
    n, matrices = problem.size, 1 + problem.has_vectors
    blocked, elements = Blocked(schedule, stack, dtype), matrices * n * n
    state = blocked.allocate(n, elements + JACOBI_FLAGS)

    def as_before(fusion: Fusion, number: list[Linear], row: Linear, column: Linear) -> int:
        return fusion.read(edge, [*number, combine(0, [(row, 1), (column, n)])])

    def flags(fusion: Fusion, number: list[Linear], row: Linear, column: Linear) -> int:
        was_moving = fusion.read(edge, [*number, Linear(elements + 1)])
        return fusion.step("multiply", dtype, (blocked.identity(fusion, number, row, column), was_moving))

    if problem.is_first:
        blocked.fill(state, n, n, elements_of(edge))
        if problem.has_vectors:
            blocked.fill(state.at(0, n), n, n, blocked.identity)
    else:
        blocked.fill(state, n, matrices * n, as_before)
    blocked.fill(state.at(0, matrices * n), JACOBI_FLAGS, 1, blocked.identity if problem.is_first else flags)

    fits = 2 * _WIDTH * (_WIDTH * dtype.itemsize + 16) + _SPARE_BYTES <= target.shared_bytes
    is_light = not is_emulated(dtype, target) and target.tuning.has_room_for(_WIDTH // 2, dtype.itemsize)
    width = _WIDTH if fits and is_light else _WIDTH // 2
    pairs, order = ceil_divide(n, width), min(width, n + n % 2)
    each = order * (order + 1)
    notes = blocked.allocate(order, pairs * each)._replace(step=each)
    spec, rounds = partial(Round, dtype, width), 2 * pairs - 1
    for number in range(problem.sweeps * rounds):
        is_last = int(number // rounds == problem.sweeps - 1)
        sizes = {"size": n, "order": order, "round": number % rounds, "matrices": matrices, "is_last": is_last}
        blocked.launch(sweep_kernel, lambda out, old, *rest: spec(old, out, *rest), (notes, state), pairs, **sizes)
        blocked.launch(turn_kernel, spec, (state, notes), matrices * pairs * pairs, **sizes)
    return state.buffer
