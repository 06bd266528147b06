"""A traced graph's plan, and how it is run on the memory of one call."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from shaderray._compiler.plan import scalar_words
from shaderray._compiler.snapshot import ALIGNMENT, as_graph
from shaderray._graph.node import Cell, Check, Node
from shaderray._graph.primitives import COPY, DATA, EMPTY, SCALAR
from shaderray._graph.view import contiguous
from shaderray._runtime.evaluation import compute, compute_early
from shaderray._runtime.laziness import bound
from shaderray._runtime.pool import GONE, Buffer
from shaderray._runtime.transfers import require_passed
from shaderray._transforms.jit.graph import Placement, TracedGraph


class Program:
    """Hold the device's lock around any use."""

    def __init__(self, graph: TracedGraph, placements: dict[int, Placement]) -> None:
        # A snapshot may give no argument to an offset of 0, so the plan is made for views a step further on.
        placements = {source: (shift + ALIGNMENT, nbytes) for source, (shift, nbytes) in placements.items()}
        key, numbers, self._arguments = graph.snapshot(placements)
        self._graph, self._backend = graph, graph.device._backend
        self._plan = plan = self._backend.plan(key)
        self._inputs = [numbers[position] for position in plan.inputs]  # entries
        self._buffers = buffers = {numbers[position]: buffer for position, buffer in plan.outputs}  # by entry
        self._consumed = [numbers[position] for position in plan.consumed]
        self._constants = {n: graph.entries[n].attr.node for n in self._inputs if n >= graph.sources}
        self._wanted = [(n, k, graph.entries[n].dtype, graph.shape_of(n, placements)) for n, k in buffers.items()]
        self._others = [n for n in {*graph.finals, *(n for n, _ in graph.checks)} if n not in self._buffers]

        # Which arguments hold traced numbers, and which hold offsets into the memory of each movable source.
        self._scalars: list[tuple[int, int]] = []
        self._offsets = {source: (shift, set[Any]()) for source, (shift, _) in placements.items()}
        for number, record in zip(numbers, as_graph(key)):
            if (slot := graph.entries[number].slot) is not None:
                self._scalars.append((record.attr, slot))
            for edge in record.edges:
                if (memory := graph.entries[numbers[edge.source]].memory) in placements:
                    self._offsets[memory][1].add(edge.argument)

    def run(self, cells: list[Cell], slots: list[Any], shifts: dict[int, int]) -> None:
        """Queue the plan for the sources `cells`, write to those, and append a cell for each result."""
        graph, device = self._graph, self._graph.device
        arguments = self._arguments
        if self._scalars or shifts:
            arguments = self._arguments_for(slots, shifts)
        is_checked = False
        for cell in cells:
            if cell.node.op != DATA:
                _bring_to_memory(cells)
            if cell.node.checks:
                is_checked = True
        if is_checked:
            self._require_sound_writes(cells)
        for source in self._consumed:
            if len(cells[source].node.readers) > 1:
                _make_sole_reader(cells[source])

        nodes = self._constants.copy()
        for source, cell in enumerate(cells):
            nodes[source] = cell.node
        for number, _, dtype, shape in self._wanted:
            node = nodes[number] = Node(DATA, dtype, shape, device)
            node.pending = 0
        for number in self._others:
            if number not in nodes:
                nodes[number] = self._without_kernel(number, slots)
        checked = self._attach_checks(nodes) if is_checked or graph.checks else ()
        inputs = [nodes[number] for number in self._inputs]
        self._backend.run(self._plan, inputs, arguments, partial(self._commit, cells, nodes))
        for number in graph.finals[len(graph.written) :]:
            cells.append(Cell(nodes[number]))
        for node in checked:
            with suppress(MemoryError):  # the writes stand, so the call must not seem to have failed
                bound(node)

    def _commit(self, cells: list[Cell], nodes: dict[int, Node], buffers: list[Buffer]) -> None:
        for number, buffer, _, _ in self._wanted:
            nodes[number].buffer = buffers[buffer]
        for source in self._consumed:
            nodes[source].buffer, nodes[source].host = GONE, None
        for source, number in zip(self._graph.written, self._graph.finals):
            cells[source].point_at(nodes[number])

    def _arguments_for(self, slots: list[Any], shifts: dict[int, int]) -> list[int]:
        arguments = self._arguments[:]
        for first, slot in self._scalars:
            words = scalar_words(slots[slot])
            arguments[first : first + len(words)] = words
        for source, (planned, offsets) in self._offsets.items():
            units = (shifts[source] - planned) // ALIGNMENT
            for argument in offsets:
                arguments[argument] += units
        return arguments

    def _without_kernel(self, number: int, slots: list[Any]) -> Node:
        op, dtype, shape, _, attr, slot, *_ = self._graph.entries[number]
        if op == DATA:
            constant: Node = attr.node
            return constant
        if op == SCALAR:
            return Node(SCALAR, dtype, (), self._graph.device, (), attr if slot is None else slots[slot])
        return Node(EMPTY, dtype, shape, self._graph.device)

    def _require_sound_writes(self, cells: list[Cell]) -> None:
        """Raise if what is to be written rests on a check of another source that fails. The plan knows of none."""
        graph = self._graph
        for written, number in zip(graph.written, graph.finals):
            own = cells[written].node.checks
            for source, cell in enumerate(cells):
                if graph.entries[number].sources >> source & 1:
                    require_passed([check for check in cell.node.checks if not check.raises_once and check not in own])

    def _attach_checks(self, nodes: dict[int, Node]) -> list[Node]:
        """Give each final node the checks made in the function, and those of the sources that it depends on."""
        graph, checked = self._graph, []
        made = [replace(check, node=nodes[number]) for number, check in graph.checks]
        inherited = {source: nodes[source].checks for source in range(graph.sources) if nodes[source].checks}
        for place, number in enumerate(graph.finals):
            node, sources = nodes[number], graph.entries[number].sources
            checks: list[Check] = [c for source, found in inherited.items() if sources >> source & 1 for c in found]
            if place < len(graph.written):
                checks += [check for check in inherited.get(graph.written[place], ()) if check.raises_once]
            if number in self._buffers or not node.size:
                checks += [made[check] for check in graph.checks_of[place]]
                node.checks = tuple(check for check in dict.fromkeys([*node.checks, *checks]) if not check.passed)
                checked.append(node)
        return checked


def _copy(cell: Cell) -> None:
    node = cell.node
    cell.point_at(Node(COPY, node.dtype, node.shape, node.device, ((node, contiguous(node.dtype, node.shape)),)))


def _bring_to_memory(cells: list[Cell]) -> None:
    for cell in cells:
        if cell.node.op == SCALAR:
            _copy(cell)
    compute(cells[0].node.device, [cell.node for cell in cells])


def _make_sole_reader(cell: Cell) -> None:
    """See to it that nothing but `cell` needs its node, so that this can be overwritten."""
    node = cell.node
    others = [reader for reader in node.live_readers() if reader is not cell]
    if not others:
        return
    small = [reader for reader in others if isinstance(reader, Node) and 2 * reader.nbytes <= node.nbytes]
    if len(small) == len(others):
        compute_early(node.device, small)
        if not any(reader.pending for reader in small):
            return
    _copy(cell)
    compute(node.device, [cell.node])
