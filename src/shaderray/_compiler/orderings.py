"""Schedules sorts and searches."""

from math import prod

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Operand, Schedule, ceil_divide
from shaderray._graph.dtypes import INT32
from shaderray._kernels.ordering import (
    MERGED_IN_TURN,
    Entries,
    Merge,
    Search,
    entries_kernel,
    entry_dtype,
    merge_kernel,
    search_kernel,
)


def schedule_sort(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    size, length, dtype = prod(record.shape), record.shape[-1], record.edges[0].view.dtype
    entry = entry_dtype(dtype)
    program, inputs, parameters = schedule.rows_of(record.edges[0]).program()
    spec = Entries(program, dtype, parameters.add("size", size), parameters.add("length", length))
    out = schedule.fill(entries_kernel(spec, target), size, entry, inputs, parameters)
    for width in (1 << level for level in range((length - 1).bit_length())):
        is_last, in_turn = 2 * width >= length, not target.draws and 2 * width >= MERGED_IN_TURN
        parameters = Parameters()
        sizes = parameters.add("size", size), parameters.add("length", length), parameters.add("width", width)
        kernel = merge_kernel(Merge("in turn" if in_turn else "plain", entry, is_last, *sizes), target)
        threads = size // length * ceil_divide(length, MERGED_IN_TURN) if in_turn else None
        out = schedule.fill(kernel, size, INT32 if is_last else entry, [out], parameters, threads)
    return out


def schedule_search(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (ordered, values), size = record.edges, prod(record.shape)
    fusion = schedule.fusion(record.shape, ordered.view.shape)
    results = [fusion.read(values, fusion.coordinates[:-1]), fusion.read(ordered, fusion.coordinates[-1:])]
    program, inputs, parameters = Operand(fusion, results).program()
    sizes = parameters.add("size", size), parameters.add("length", ordered.view.size)
    kernel = search_kernel(Search(program, values.view.dtype, record.attr, *sizes), schedule.target)
    return schedule.fill(kernel, size, INT32, inputs, parameters)
