"""Schedules folds into indexed places: accumulators are cleared, take the terms, and become elements."""

from math import prod

from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import launch_map, store_edge
from shaderray._compiler.sizing import SMALL, THREADS, ceil_divide, copies, most_turns
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.dtypes import UINT32
from shaderray._graph.view import packed_strides
from shaderray._kernels.accumulators import accumulator_for
from shaderray._kernels.program import NUMBER
from shaderray._kernels.scatter_reduce import MOST_TURNS, Merging, Totals, merging_kernel, totals_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_PIECES = 4
_LOCAL_WORDS = 4096  # every device has these; more of them leave room for fewer workgroups at a time
_TERMS_A_WORD = 2  # that a workgroup takes at least, to pay for clearing its own accumulators and passing them on


def schedule_scatter_reduce(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    accumulator, places, initial = accumulator_for(record.attr, record.dtype), prod(record.shape), record.edges[1]
    terms = _terms(schedule, position)

    def merged(out: int, words: int, finds_peaks: bool, peaks: list[int]) -> int:
        parameters, size = Parameters(), record.edges[0].view.size
        local_words, pieces, turns = _deal(schedule, terms, size, places * words)
        program = terms.program(parameters)
        sizes = parameters.sizes(size=size, places=places, turns=turns)
        kernel = schedule.kernel(
            merging_kernel, Merging(program, record.attr, finds_peaks, local_words, pieces, *sizes)
        )
        workgroups = ceil_divide(size, turns * pieces * WORKGROUP_SIZE)
        schedule.launch(kernel, [out, *parameters.inputs, *peaks], parameters, workgroups, 1)
        return out

    if accumulator.is_element:
        return merged(store_edge(schedule, initial), 1, False, [])
    peaks = [merged(_zeros(schedule, places), 1, True, [])] if accumulator.has_peak else []
    totals = merged(_zeros(schedule, places * accumulator.words), accumulator.words, False, peaks)
    fusion, parameters = schedule.fusion(record.shape), Parameters()
    program = Expression(fusion, [fusion.read(initial, fusion.coordinates)]).program(parameters)
    parameters.inputs += [*peaks, totals]
    kernel = schedule.kernel(totals_kernel, Totals(program, record.attr, parameters.add("size", places)))
    return schedule.fill(kernel, places, record.dtype, parameters)


def _terms(schedule: Schedule, position: int) -> Expression:
    """Return each value, and its place in the result."""
    record = schedule.graph[position]
    values, _, *indices = record.edges
    fusion = schedule.fusion(values.view.shape)
    picked = fusion.picked([fusion.read(index, fusion.coordinates) for index in indices], record.shape)
    axes = zip(picked + fusion.coordinates, record.shape, packed_strides(record.shape))
    place = combine(0, [(at, stride) for at, size, stride in axes if size > 1])
    return Expression(fusion, [fusion.read(values, fusion.coordinates), fusion.position(place)])


def _deal(schedule: Schedule, terms: Expression, size: int, words: int) -> tuple[int, int, int]:
    """Return the words of workgroup memory, and a thread's pieces and turns, for accumulators of `words` in all."""
    room, cost = schedule.target.shared_bytes // 4, terms.cost(schedule.target)
    if words > room or size < SMALL or size < 4 * _TERMS_A_WORD * words:
        return 0, 1, 1
    pieces = min(copies(cost), _PIECES)
    turns = maximum(ceil_divide(size, pieces * THREADS), ceil_divide(_TERMS_A_WORD * words, pieces * WORKGROUP_SIZE))
    return _LOCAL_WORDS if words <= _LOCAL_WORDS else room, pieces, minimum(turns, min(MOST_TURNS, most_turns(cost)))


def _zeros(schedule: Schedule, size: int) -> int:
    out, fusion = schedule.allocate(size, UINT32), schedule.fusion((size,))
    launch_map(schedule, fusion, fusion.step(NUMBER, UINT32, (fusion.position(Linear()),)), out)
    return out
