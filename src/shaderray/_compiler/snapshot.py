"""The structure of a pending graph, as plain hashable data.

The planner sees nothing else, so a snapshot is also the key of its plan. What may differ between two
runs of one plan (buffers, scalars, and offsets into memory) is set aside as inputs and arguments.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import DATA, SCALAR, STORED, UPDATE
from shaderray._graph.view import Shape, View, is_part

ALIGNMENT = 16  # bytes; an offset's argument counts these, and its remainder is part of the structure


class Edge(NamedTuple):
    source: int  # the position of a record
    view: View
    argument: int | None = None  # which argument moves the view, by `ALIGNMENT` bytes a unit


class Record(NamedTuple):
    op: str
    dtype: DType
    shape: Shape
    edges: tuple[Edge, ...]
    # A scalar's is the number of its first argument. An update's lists the other views of the old value that
    # may overlap the part that it writes.
    attr: Any
    stored: bool  # it must be in memory
    held: bool  # something outside this graph needs it
    recomputed: bool


Graph: TypeAlias = tuple[Record, ...]  # each record comes after its sources

_new = tuple.__new__  # this runs for every operation, and a NamedTuple's own constructor costs twice as much


class Snapshot(NamedTuple):
    graph: Graph
    nodes: list[Node]  # by position
    arguments: list[int]


def pending_nodes(roots: Sequence[Node]) -> set[Node]:
    found, stack = set(roots), list(roots)
    while stack:
        for source, _ in stack.pop().inputs:
            if source.op != DATA and source.op != SCALAR and source not in found:
                found.add(source)
                stack.append(source)
    return found


def is_held(node: Node, pending: set[Node]) -> bool:
    """Tell whether an array, or a pending node that is not among `pending`, needs `node`."""
    for entry in reversed(node.readers):
        reader = entry()
        if reader is None:
            continue
        if reader.node is node if isinstance(reader, Cell) else reader.op != DATA and reader not in pending:
            return True
    return False


def _with_small_readers(roots: Sequence[Node]) -> tuple[set[Node], set[Node]]:
    """Return the roots and the nodes below them. Small outside readers of what is updated join the roots.

    Once they have run, the update is free to work in place.
    """
    wanted = set(roots)
    while True:
        pending, known = pending_nodes(list(wanted)), len(wanted)
        for old in [node.inputs[0][0] for node in pending if node.op == UPDATE]:
            for reader in old.live_readers():
                if isinstance(reader, Node) and reader not in pending and 2 * reader.nbytes <= old.nbytes:
                    wanted.add(reader)
        if len(wanted) == known:
            return wanted, pending


def take_snapshot(roots: Sequence[Node]) -> Snapshot:
    wanted, pending = _with_small_readers(roots)
    ordered = sorted(pending, key=attrgetter("serial"))
    updated = {node.inputs[0][0] for node in ordered if node.op == UPDATE}
    stored = wanted | updated
    for node in ordered:
        if node.op in STORED:
            stored.add(node)
        for source, view in node.inputs:
            if view.dtype is not source.dtype and view.dtype != source.dtype and not is_part(view, source.dtype):
                stored.add(source)

    records: list[Record] = []
    nodes: list[Node] = []
    arguments: list[int] = []
    positions: dict[Node, int] = {}
    offsets: dict[tuple[int, int], int] = {}
    reads: dict[Node, list[tuple[Edge, View]]] = {node: [] for node in updated}

    for node in ordered:
        edges = []
        for source, view in node.inputs:
            position = positions.get(source)
            if position is None:
                position = positions[source] = len(nodes)
                nodes.append(source)
                if source.op == SCALAR:
                    leaf = (SCALAR, source.dtype, (), (), len(arguments), False, False, False)
                    arguments += memoryview(source.attr.tobytes().ljust(4, b"\0")).cast("I")
                    records.append(_new(Record, leaf))
                else:
                    held = source not in updated or is_held(source, pending)
                    records.append(_new(Record, (DATA, source.dtype, (source.size,), (), None, True, held, False)))
            if source.op == DATA or source in stored:
                units, rest = divmod(view.offset, ALIGNMENT // view.dtype.itemsize)
                argument = offsets.setdefault((position, units), len(arguments))
                if argument == len(arguments):
                    arguments.append(units)
                edge = _new(Edge, (position, _new(View, (*view[:3], rest)) if units else view, argument))
                if source in updated:
                    reads[source].append((edge, view))
            else:
                edge = _new(Edge, (position, view, None))
            edges.append(edge)
        attr = _overlapping(reads[node.inputs[0][0]], edges[0], node.inputs[0][1]) if node.op == UPDATE else node.attr
        flags = node in stored, node in wanted or is_held(node, pending), node.recomputed
        positions[node] = len(nodes)
        nodes.append(node)
        records.append(_new(Record, (node.op, node.dtype, node.shape, tuple(edges), attr, *flags)))
    return Snapshot(tuple(records), nodes, arguments)


def _overlapping(reads: list[tuple[Edge, View]], written: Edge, region: View) -> tuple[Edge, ...]:
    start, stop = (end * region.dtype.itemsize for end in region.extent())
    found = []
    for edge, view in reads:
        low, high = view.extent()
        if edge is not written and low * view.dtype.itemsize < stop and start < high * view.dtype.itemsize:
            found.append(edge)
    return tuple(found)
