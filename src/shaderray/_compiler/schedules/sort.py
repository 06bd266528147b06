"""Schedules sorts and searches."""

from math import prod

from shaderray._compiler.limits import sorts_values
from shaderray._compiler.linear import combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import launch_map, rows_in_order, store_edge
from shaderray._compiler.schedules.scan import scan_rows
from shaderray._compiler.sizing import SMALL, THREADS, ceil_divide, may_reread, team_levels
from shaderray._compiler.symbolic import maximum
from shaderray._graph.dtypes import INT32, UINT32, DType
from shaderray._graph.primitives import SORTED, entry_dtype
from shaderray._kernels.sort import Entries, Merge, Search, entries_kernel, merge_kernel, search_kernel
from shaderray._kernels.sort_radix import BYTES, Form, Radix, radix_kernel
from shaderray._kernels.sort_ties import Ties, ties_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_SMALL_PIECES = 5
_VALUES_A_KEY = 8


def schedule_sort(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    (edge,), size, length = record.edges, prod(record.shape), record.shape[-1]
    dtype, source = edge.view.dtype, rows_in_order(schedule, edge)
    if record.op == SORTED and sorts_values(dtype, target):
        return _by_radix(schedule, source, range(dtype.itemsize), is_entries=False)
    if record.attr and size == length and length > target.tuning.keys * WORKGROUP_SIZE and not target.draws:
        return _by_leading_bits(schedule, source, length)

    entry, entries = entry_dtype(dtype), _entries(schedule, source, dtype)
    if target.draws:
        for level in range((length - 1).bit_length()):
            parameters = Parameters()
            parameters.inputs.append(entries)
            kernel = schedule.kernel(
                merge_kernel, Merge(entry, *parameters.sizes(size=size, length=length, width=1 << level))
            )
            entries = schedule.fill(kernel, size, entry, parameters)
    else:
        entries = _by_radix(
            schedule, schedule.rows_in(entries, entry, size // length, length), range(dtype.itemsize), True
        )

    fusion, out, words = schedule.fusion(record.shape), schedule.allocate(size, record.dtype), entry.itemsize // 4
    result = fusion.load(entries, INT32, combine(words - 2, [(fusion.flat(0), words)]))
    if record.op == SORTED:
        result = fusion.read(edge, fusion.coordinates[:-1] + fusion.picked([result], (length,)))
    launch_map(schedule, fusion, result, out)
    return out


def _entries(schedule: Schedule, source: Expression, dtype: DType) -> int:
    (rows, length), parameters = map(prod, source.shapes), Parameters()
    spec = Entries(source.program(parameters), dtype, *parameters.sizes(size=rows * length, length=length))
    return schedule.fill(schedule.kernel(entries_kernel, spec), rows * length, entry_dtype(dtype), parameters)


def _by_leading_bits(schedule: Schedule, source: Expression, length: int) -> int:
    """Sort random uint64 by just so many bytes of their upper words that few are left to tie."""
    lowest = next((byte for byte in (2, 1) if _VALUES_A_KEY * length <= 1 << 32 - 8 * byte), 0)
    entries = schedule.rows_in(_entries(schedule, source, UINT32), entry_dtype(UINT32), 1, length)
    ordered, parameters = _by_radix(schedule, entries, range(lowest, 4), is_entries=True), Parameters()
    spec = Ties(source.program(parameters), *parameters.sizes(length=length, shift=8 * lowest))
    parameters.inputs.append(ordered)
    return schedule.fill(schedule.kernel(ties_kernel, spec), length, INT32, parameters)


def _by_radix(schedule: Schedule, source: Expression, key_bytes: range, is_entries: bool) -> int:
    (rows, length), dtype = map(prod, source.shapes), source.dtype
    is_small = length <= _SMALL_PIECES or (rows * length < SMALL and length <= _SMALL_PIECES * WORKGROUP_SIZE)
    pieces = _SMALL_PIECES if is_small else schedule.target.tuning.keys
    levels = team_levels(ceil_divide(length, pieces))
    tiles = ceil_divide(length, pieces << levels)

    def launch(form: Form, byte: int, ends: list[int]) -> int:
        parameters, digits = Parameters(), 2 * len(key_bytes) if form == "whole" else 2
        program = source.program(parameters)
        parameters.inputs += ends
        team = levels if tiles > 1 else parameters.team(levels, rows * length)
        sizes = parameters.sizes(length=length, tiles=tiles, shift=8 * byte, digits=digits)
        kernel = schedule.kernel(radix_kernel, Radix(form, program, is_entries, pieces, team, *sizes))
        result = (rows * BYTES * tiles, UINT32) if form == "count" else (rows * length, dtype)
        return schedule.fill(kernel, *result, parameters, rows * tiles, WORKGROUP_SIZE >> levels)

    if tiles == 1:
        return launch("whole", 0, [])
    for byte in key_bytes:
        counts = schedule.rows_in(launch("count", byte, []), UINT32, rows, BYTES * tiles)
        out = launch("scatter", byte, [scan_rows(schedule, counts, "add")])
        source = schedule.rows_in(out, dtype, rows, length)
    return out


def schedule_search(schedule: Schedule, position: int) -> int:
    record, parameters = schedule.graph[position], Parameters()
    (ordered, values), size = record.edges, prod(record.shape)
    fusion = schedule.fusion(record.shape, ordered.view.shape)
    results = [fusion.read(values, fusion.coordinates[:-1]), fusion.read(ordered, fusion.coordinates[-1:])]
    if ordered.source not in schedule.buffers and size >= maximum(THREADS, ordered.view.size):  # each is read often
        results[1] = fusion.load(store_edge(schedule, ordered), ordered.view.dtype, fusion.flat(1))
    if not may_reread(Expression(fusion, results).cost(schedule.target)):
        places = fusion.flat(0, 1), fusion.flat(1)
        results = [fusion.load(store_edge(schedule, e), e.view.dtype, at) for e, at in zip((values, ordered), places)]
    program = Expression(fusion, results).program(parameters)
    (side, is_even), sizes = record.attr, parameters.sizes(size=size, length=ordered.view.size)
    spec = Search(program, values.view.dtype, side, is_even, *sizes)
    return schedule.fill(schedule.kernel(search_kernel, spec), size, INT32, parameters)
