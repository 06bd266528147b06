"""Schedules Jacobi's method: all of it for small matrices, and otherwise some sweeps."""

from functools import partial
from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.linalg.blocks import Blocked, elements_of, matrices_of
from shaderray._compiler.sizing import ceil_divide
from shaderray._graph.primitives import JACOBI_FLAGS
from shaderray._kernels.linalg.jacobi import Round, sweep_kernel, turn_kernel
from shaderray._kernels.linalg.numbers import is_emulated
from shaderray._kernels.linalg.spectrum import SmallSpectrum, small_spectrum_kernel

_WIDTH = 32
_SPARE_BYTES = 1024  # of workgroup memory, beside two tiles


def schedule_spectrum(schedule: Schedule, position: int) -> int:
    record, parameters = schedule.graph[position], Parameters()
    n = int(record.edges[0].view.shape[-1])
    spec = SmallSpectrum(n, record.attr, matrices_of(schedule, record.edges[0], parameters, n * n))
    kernel = schedule.kernel(small_spectrum_kernel, spec)
    return schedule.fill(kernel, prod(record.shape), record.dtype, parameters, prod(record.shape[:-1]))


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
    width = _WIDTH if fits and not is_emulated(dtype, target) else _WIDTH // 2
    pairs, order = ceil_divide(n, width), min(width, n + n % 2)
    each = order * (2 * order + 1)
    notes = blocked.allocate(order, pairs * each)._replace(step=each)
    spec, rounds = partial(Round, dtype, width, problem.is_hermitian), 2 * pairs - 1
    for number in range(problem.sweeps * rounds):
        is_last = int(number // rounds == problem.sweeps - 1)
        sizes = {"size": n, "order": order, "round": number % rounds, "matrices": matrices, "is_last": is_last}
        blocked.launch(sweep_kernel, lambda out, old, *rest: spec(old, out, *rest), (notes, state), pairs, **sizes)
        blocked.launch(turn_kernel, spec, (state, notes), matrices * pairs * pairs, **sizes)
    return state.buffer
