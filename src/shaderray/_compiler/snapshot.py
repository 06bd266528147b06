"""The structure of a pending graph, as plain hashable data.

The planner sees nothing else, so a snapshot is also the key of its plan. What may differ between two
runs of one plan (buffers, scalars, and offsets into memory) is set aside as inputs and arguments.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import DATA, SCALAR, STORED, WRITES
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
    # A scalar's is the number of its first argument. An update's lists the views of the old value that may
    # overlap the part that it writes, each by its argument and its offset in bytes.
    attr: Any
    stored: bool  # it must be in memory
    held: bool  # something outside this graph needs it
    recomputed: bool


Graph: TypeAlias = tuple[Record, ...]  # each record comes after its sources

# A graph in bare tuples. One is made for every evaluation, and named ones cost several times as much.
Key: TypeAlias = tuple[tuple[Any, ...], ...]

_by_age = attrgetter("serial")


def _as_edge(fields: tuple[Any, ...]) -> Edge:
    return Edge(fields[0], View(*fields[1]), fields[2])


def as_graph(key: Key) -> Graph:
    records = [Record(*fields) for fields in key]
    return tuple(record._replace(edges=tuple(map(_as_edge, record.edges))) for record in records)


def pending_nodes(roots: Iterable[Node]) -> set[Node]:
    found, queue = set(roots), list(roots)
    for node in queue:
        for source, _ in node.inputs:
            if source.pending and source not in found:
                found.add(source)
                queue.append(source)
    return found


def _is_held(node: Node, pending: set[Node]) -> bool:
    """Tell whether an array, or a pending node that is not among `pending`, needs `node`."""
    for entry in node.readers:
        reader: Any = entry()
        if reader is not None and (
            reader.node is node if type(reader) is Cell else reader.pending and reader not in pending
        ):
            return True
    return False


def _small_readers(updated: Iterable[Node], pending: set[Node]) -> list[Node]:
    """Return the small outside readers of what is updated. Once they have run, it can be updated in place."""
    return [
        reader
        for old in updated
        for reader in old.live_readers()
        if isinstance(reader, Node) and reader not in pending and 2 * reader.nbytes <= old.nbytes
    ]


def take_snapshot(roots: list[Node]) -> tuple[Key, list[Node], list[int]]:
    """Return the graph that computes `roots`, its nodes by position, and its arguments."""
    while True:
        pending, stored = pending_nodes(roots), set(roots)
        reads: dict[Node, list[tuple[int | None, View]]] = {}  # of each node that is updated
        for node in pending:
            if node.op in STORED:
                stored.add(node)
                if node.op in WRITES:
                    reads[node.inputs[0][0]] = []
            for source, view in node.inputs:
                if view[0] is not source.dtype and view.dtype != source.dtype and not is_part(view, source.dtype):
                    stored.add(source)
        if not reads or not (readers := _small_readers(reads, pending)):
            break
        roots = roots + readers
    wanted = set(roots)
    stored.update(reads)

    records: list[tuple[Any, ...]] = []
    positions: dict[Node, int] = {}
    arguments: list[int] = []
    offsets: dict[tuple[int, int], int] = {}
    for node in sorted(pending, key=_by_age):
        edges: list[tuple[Any, ...]] = []
        for source, view in node.inputs:
            position = positions.get(source)
            if position is None:
                position = positions[source] = len(records)
                if source.op == SCALAR:
                    records.append((SCALAR, source.dtype, (), (), len(arguments), False, False, False))
                    arguments += memoryview(source.attr.tobytes().ljust(4, b"\0")).cast("I")
                else:
                    held = source not in reads or _is_held(source, pending)
                    records.append((DATA, source.dtype, (source.size,), (), None, True, held, False))
            if source.op != DATA and (source not in stored or not (view[3] or source in reads)):
                edges.append((position, view, None))
                continue
            dtype, shape, strides, offset = view
            units, rest = divmod(offset, ALIGNMENT // dtype.itemsize)
            argument = offsets.get((position, units))
            if argument is None:
                argument = offsets[position, units] = len(arguments)
                arguments.append(units)
            edges.append((position, (dtype, shape, strides, rest), argument))
            if source in reads:
                reads[source].append((argument, view))
        attr = _overlapping(reads[node.inputs[0][0]], node.inputs[0][1]) if node.op in WRITES else node.attr
        held = node in wanted or _is_held(node, pending)
        positions[node] = len(records)
        records.append((node.op, node.dtype, node.shape, tuple(edges), attr, node in stored, held, node.recomputed))
    return tuple(records), list(positions), arguments


def _overlapping(reads: list[tuple[int | None, View]], region: View) -> tuple[tuple[int | None, int], ...]:
    start, stop = region.byte_extent()
    found = []
    for argument, view in reads:
        low, high = view.byte_extent()
        if low < stop and start < high:
            found.append((argument, view.offset * view.dtype.itemsize % ALIGNMENT))
    return tuple(found)
