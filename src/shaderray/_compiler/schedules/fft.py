"""Schedules an FFT: a pass for each factor of its length, or in a compute shader several passes to a kernel."""

from math import prod

import numpy as np

from shaderray._compiler.linear import combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.plan import scalar_words
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import rows_in_order, rows_to_reread
from shaderray._compiler.sizing import SMALL, power_below
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.primitives import Fourier, radices
from shaderray._kernels.fft import Pass, fft_kernel
from shaderray._kernels.fft_workgroup import BANKS, Butterflies, butterflies_kernel
from shaderray._kernels.program import Param
from shaderray._shader.memory import WORKGROUP_SIZE

_THREAD_BYTES = 256  # of data in registers
_USUAL_ELEMENTS = 16  # of a thread, unless more save a kernel
_LINE_BYTES = 128  # that a workgroup's columns should span


def _grouped(primes: list[int], largest: int) -> list[list[int]]:
    """Deal `primes` to the fewest groups, as evenly as may be, with no product above `largest` but a lone one."""
    for count in range(1, len(primes) + 1):
        groups: list[list[int]] = [[] for _ in range(count)]
        for prime in sorted(primes, reverse=True):
            min(groups, key=prod).append(prime)
        if all(prod(group) <= largest or len(group) == 1 for group in groups):
            break
    return groups


def schedule_fft(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (edge, roots), axis, dtype = record.edges, record.attr.axis, record.dtype
    size, length, twiddles = prod(record.shape), int(record.shape[axis]), schedule.buffers[roots.source]
    inner, axes = prod(record.shape[axis:]) // length, list(range(len(record.shape)))
    axes.append(axes.pop(axis))
    edge = edge._replace(view=edge.view.transpose(axes))
    source = rows_to_reread(schedule, edge) if inner > 1 else rows_in_order(schedule, edge)
    factors = radices(length) or []
    # A butterfly has too many operations to inline when they are emulated.
    is_tuned = not target.draws and (dtype.itemsize == 8 or target.float64) and size >= SMALL
    primes = [prime for radix in factors for prime in ([2, 2] if radix == 4 else [radix])]
    if is_tuned:
        return _in_workgroups(schedule, source, inner, primes, twiddles, record.attr)
    for number, radix in enumerate(factors):
        parameters = Parameters()
        program = source.program(parameters)
        parameters.inputs.append(twiddles)
        sizes = parameters.sizes(size=size, length=length, inner=inner, done=prod(factors[:number]), radix=radix)
        scale = _scale(parameters, record.attr.factor if number == len(factors) - 1 else 1, dtype)
        out = schedule.fill(schedule.kernel(fft_kernel, Pass(program, scale, *sizes)), size, dtype, parameters)
        source = _written(schedule, out, source, inner)
    return out


def _scale(parameters: Parameters, factor: float, dtype: DType) -> tuple[Param, ...]:
    return tuple(parameters.add("factor", word) for word in scalar_words(np.array(factor, real_dtype(dtype))))


def _written(schedule: Schedule, buffer: int, source: Expression, inner: int) -> Expression:
    """Return the rows that a pass over `source` wrote, `inner` of them side by side."""
    rows, length = map(prod, source.shapes)
    fusion = schedule.fusion((rows // inner, inner), (length,))
    place = combine(0, zip(fusion.coordinates, (length * inner, 1, inner)))
    return Expression(fusion, [fusion.load(buffer, source.dtype, place)])


def _in_workgroups(
    schedule: Schedule, source: Expression, inner: int, primes: list[int], twiddles: int, attr: Fourier
) -> int:
    (rows, length), dtype, target = map(prod, source.shapes), source.dtype, schedule.target
    length = int(length)  # the kernels are made for its factors
    most = min(
        WORKGROUP_SIZE * _THREAD_BYTES // dtype.itemsize, power_below(target.shared_bytes // 4 * BANKS // (BANKS + 1))
    )
    usual = min(most, WORKGROUP_SIZE * _USUAL_ELEMENTS)
    # Lengths other than powers of two leave threads idle, so that the others hold more.
    is_whole = inner == 1 and length <= (usual if length & length - 1 else most)
    kernels, done = [primes] if is_whole else _grouped(primes, usual * dtype.itemsize // _LINE_BYTES), 1
    for group in kernels:
        size, parameters = prod(group), Parameters()
        stages = tuple(map(prod, _grouped(group, max(usual, size) // WORKGROUP_SIZE)))
        program, columns = source.program(parameters), power_below(usual // size)
        parameters.inputs.append(twiddles)
        ends = done == 1, done * size == length
        spec = Butterflies(
            program,
            stages,
            min(columns, WORKGROUP_SIZE),
            attr.is_inverse,
            *ends,
            parameters.add("length", length),
            parameters.add("done", done),
            parameters.add("inner", inner) if inner > 1 else None,
            _scale(parameters, attr.factor, dtype) if ends[1] and attr.factor != 1 else (),
        )
        out = schedule.fill(
            schedule.kernel(butterflies_kernel, spec),
            rows * length,
            dtype,
            parameters,
            rows * length // size,
            spec.columns,
        )
        source, done = _written(schedule, out, source, inner), done * size
    return out
