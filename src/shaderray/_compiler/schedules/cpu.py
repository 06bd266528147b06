"""Schedules for the cpu device: the same groups of nodes, left as records for NumPy to evaluate."""

from math import prod
from typing import NamedTuple

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.snapshot import Record
from shaderray._graph.primitives import SCALAR, WRITES
from shaderray._kernels.kernel import Kernel


class Group(NamedTuple):
    inputs: tuple[int, ...]  # the positions of the launch's buffers after its output
    records: tuple[tuple[int, Record], ...]  # the last is the one to store
    in_place: bool


def schedule_group(schedule: Schedule, position: int) -> int:
    graph, record = schedule.graph, schedule.graph[position]
    records = [(p, graph[p]) for p in range(position + 1) if position in schedule.storing.kernels[p]]
    sources = (edge.source for _, member in records for edge in member.edges)
    inputs = tuple(source for source in dict.fromkeys(sources) if source in schedule.buffers)
    in_place = record.op in WRITES and schedule.storing.may_overwrite(position)
    out = schedule.buffers[record.edges[0].source] if in_place else schedule.allocate(prod(record.shape), record.dtype)
    lines = [
        f"v{p} = {member.op}({', '.join(f'v{edge.source}' for edge in member.edges)})  # {member.dtype}"
        for p, member in records
    ]
    names = ", ".join(dict.fromkeys(member.op for _, member in records if member.op != SCALAR))
    kernel = Kernel(f"numpy {record.dtype}: {names}", "\n".join(lines))
    buffers = [out, *(schedule.buffers[source] for source in inputs)]
    schedule.launch(kernel, buffers, Parameters(), 1, group=Group(inputs, tuple(records), in_place))
    return out
