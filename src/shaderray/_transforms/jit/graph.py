"""A traced graph as plain data, which no array can reach. It can be planned for sources that lie elsewhere."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from shaderray._array.traced_numbers import TracedNumber
from shaderray._compiler.reuse import is_reused, mark_reused
from shaderray._compiler.snapshot import Key, take_snapshot
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Check, Node, stand_in
from shaderray._graph.primitives import DATA, WRITES
from shaderray._graph.view import Shape, View
from shaderray._runtime.backend import Device

# How many bytes a source has moved since the trace, and the size of its memory.
Placement: TypeAlias = tuple[int, int]


class Entry(NamedTuple):
    """One node. The first are the sources."""

    op: str
    dtype: DType
    shape: Shape
    inputs: tuple[tuple[int, View], ...]
    attr: Any  # of a constant in memory: a cell, which keeps it from being overwritten
    slot: int | None  # of a traced number
    reused: bool
    memory: int | None  # the source whose memory this is, before or after some writes
    sources: int  # a bit for each source that it depends on


class Snapshot(NamedTuple):
    key: Key
    entries: list[int]  # by position
    arguments: list[int]


def moved(view: View, nbytes: int) -> View:
    return View(view[0], view[1], view[2], view[3] + nbytes // view[0].itemsize)


def _reachable(roots: list[Node]) -> set[Node]:
    found, queue = set(roots), list(roots)
    for node in queue:
        new = {source for source, _ in node.inputs} - found
        found |= new
        queue += new
    return found


class TracedGraph:
    def __init__(self, device: Device, sources: list[Node], written: list[int], finals: list[Node]) -> None:
        """`finals` are what the `written` sources hold afterwards, and then the results."""
        self.device, self.sources, self.written = device, len(sources), written
        checks = list(dict.fromkeys(check for node in finals for check in node.checks if not check.passed))
        rest = _reachable(finals + [check.node for check in checks]).difference(sources)
        numbers = {node: n for n, node in enumerate(sources + sorted(rest, key=lambda node: node.serial))}
        self.entries: list[Entry] = []
        for node in numbers:
            self.entries.append(self._entry(node, numbers))
        self.finals = [numbers[node] for node in finals]
        # For each check its entry, and its other fields; for each final, the numbers of its checks.
        self.checks: list[tuple[int, Check]] = [(numbers[c.node], replace(c, node=None)) for c in checks]  # type: ignore[arg-type]
        self.checks_of = [[checks.index(check) for check in node.checks if not check.passed] for node in finals]

    def _entry(self, node: Node, numbers: dict[Node, int]) -> Entry:
        number, inputs = numbers[node], tuple((numbers[source], view) for source, view in node.inputs)
        attr, slot, memory, sources = node.attr, None, None, 0
        for source, _ in inputs:
            sources |= self.entries[source].sources
        if number < self.sources:
            memory, sources = number, 1 << number
        elif node.op in WRITES:
            memory = self.entries[inputs[0][0]].memory
        elif node.op == DATA:
            attr = Cell(node)
        elif isinstance(attr, TracedNumber):
            attr, slot = attr._example, attr._slot
        return Entry(node.op, node.dtype, node.shape, inputs, attr, slot, is_reused(node), memory, sources)

    def shape_of(self, number: int, placements: dict[int, Placement]) -> Shape:
        entry = self.entries[number]
        return (-(-placements[entry.memory][1] // entry.dtype.itemsize),) if entry.memory in placements else entry.shape

    def snapshot(self, placements: dict[int, Placement]) -> Snapshot:
        """Return what the planner needs. It may overwrite the written sources, and no other."""
        nodes: list[Node] = []
        shifts: dict[int | None, int] = {source: shift for source, (shift, _) in placements.items()}
        for number, (op, dtype, _, inputs, attr, _, reused, _, _) in enumerate(self.entries):
            shape = self.shape_of(number, placements)
            if op == DATA:
                nodes.append(stand_in(dtype, shape, self.device, "jit"))
                continue
            edges = tuple((nodes[n], moved(view, shifts.get(self.entries[n].memory, 0))) for n, view in inputs)
            nodes.append(Node(op, dtype, shape, self.device, edges, attr))
            if reused:
                mark_reused(nodes[-1])
        written = set(self.written)
        unwritten = [n for n, entry in enumerate(self.entries) if entry.op == DATA and n not in written]
        holders = [Cell(nodes[number]) for number in self.finals + [n for n, _ in self.checks] + unwritten]
        key, members, arguments = take_snapshot([cell.node for cell in holders if cell.node.pending and cell.node.size])
        numbers = {node: number for number, node in enumerate(nodes)}
        return Snapshot(key, [numbers[node] for node in members], arguments)
