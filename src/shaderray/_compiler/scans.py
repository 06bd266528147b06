"""Schedules a scan: totals of ever larger blocks on the way up, and running totals on the way down."""

from math import prod
from typing import Literal

from shaderray._compiler.schedule import Operand, Schedule, ceil_divide
from shaderray._kernels.scan import BLOCK, Scan, scan_kernel


def schedule_scan(schedule: Schedule, position: int) -> int:
    record, target = schedule.graph[position], schedule.target
    rows, dtype = prod(record.shape[:-1]), record.dtype

    def launch(form: Literal["totals", "plain", "in turn"], source: Operand, length: int, carries: list[int]) -> int:
        program, inputs, parameters = source.program()
        sizes = parameters.add("rows", rows), parameters.add("length", length)
        kernel = scan_kernel(Scan(form, program, record.attr, dtype, bool(carries), *sizes), target)
        blocks = rows * ceil_divide(length, BLOCK)
        size = blocks if form == "totals" else rows * length
        return schedule.fill(kernel, size, dtype, inputs + carries, parameters, blocks if form == "in turn" else None)

    levels = [(schedule.rows_of(record.edges[0]), record.shape[-1])]
    while levels[-1][1] > BLOCK:
        totals, blocks = launch("totals", *levels[-1], []), ceil_divide(levels[-1][1], BLOCK)
        levels.append((schedule.rows_in(totals, dtype, rows, blocks), blocks))
    carries: list[int] = []
    for source, length in reversed(levels):
        carries = [launch("plain" if target.draws or dtype.itemsize < 4 else "in turn", source, length, carries)]
    return carries[0]
