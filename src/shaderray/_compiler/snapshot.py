"""The structure of a pending graph, as plain hashable data.

The planner sees nothing else, so a snapshot is also the key of its plan. What may differ between two
runs of one plan (buffers, scalars, and offsets into memory) is set aside as inputs and arguments.
"""

from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from shaderray._compiler.plan import words_of_scalar
from shaderray._compiler.reuse import reused_among
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import DATA, MACROS, SCALAR, STORED, WRITES
from shaderray._graph.view import Shape, View, is_part, reach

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
    # overlap the part that it writes, each by its argument and its offset in bytes. A macro's is its body, and the
    # number of its first argument.
    attr: Any
    stored: bool  # it must be in memory
    held: bool  # something outside this graph needs it
    reused: bool  # see reuse.py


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
        if (
            reader is not None
            and reader not in pending
            and (reader.node is node if type(reader) is Cell else reader.pending)
        ):
            return True
    return False


def _small_readers(updated: Iterable[Node], pending: set[Node]) -> list[Node]:
    """Return the small outside readers of what is updated. Once they have run, it can be updated in place."""
    return [
        reader
        for old in updated
        for entry in old.readers
        if (reader := entry()) not in pending
        and type(reader) is Node
        and reader.pending
        and 2 * reader.nbytes <= old.nbytes
    ]


@lru_cache(maxsize=4096)
def _placed(view: View) -> tuple[int, tuple[Any, ...], int, int, int]:
    """Return a view's offset in units of `ALIGNMENT`, the view without those, the bytes left over, and its extent."""
    dtype, shape, strides, offset = view
    (below, above), width = reach(shape, strides), dtype.itemsize
    units, rest = divmod(offset, ALIGNMENT // width)
    return units, (dtype, shape, strides, rest), rest * width, (offset + below) * width, (offset + above + 1) * width


def take_snapshot(roots: list[Node], with_readers: bool = True) -> tuple[Key, list[Node], list[int]]:
    """Return the graph that computes `roots`, its nodes by position, and its arguments."""
    wanted = set(roots)
    pending, stored, queue = set(wanted), set(wanted), list(wanted)
    reads: dict[Node, list[tuple[int, int, tuple[int, int]]]] = {}  # of each node that is updated: extents, and names
    for node in queue:
        if node.op in STORED:
            stored.add(node)
            if node.op in WRITES:
                reads[node.inputs[0][0]] = []
        for source, view in node.inputs:
            if source.pending:
                if source not in pending:
                    pending.add(source)
                    queue.append(source)
                if view[0] is not source.dtype and view.dtype != source.dtype and not is_part(view, source.dtype):
                    stored.add(source)
    if reads:
        if with_readers and (readers := _small_readers(reads, pending)):
            return take_snapshot(roots + readers)
        stored.update(reads)
    queue.sort(key=_by_age)
    reused, within = reused_among(queue), {None, *pending}

    records: list[tuple[Any, ...]] = []
    positions: dict[Node, int] = {}
    members: list[Node] = []
    arguments: list[int] = []
    offsets: dict[tuple[int, int], int] = {}
    for node in queue:
        edges: list[tuple[Any, ...]] = []
        for source, view in node.inputs:
            if source.pending:
                position = positions[source]
                # A result read from its start may yet be fused, so its place stays part of the structure.
                if source not in stored or not (view[3] or source in reads or source.op in WRITES):
                    edges.append((position, view, None))
                    continue
            elif source.op == SCALAR:
                # Each use has its own record, or the key would depend on which numbers happen to share a node.
                edges.append((len(records), view, None))
                records.append((SCALAR, source.dtype, (), (), len(arguments), False, False, False))
                members.append(source)
                arguments += source.buffer or words_of_scalar(source)
                continue
            elif (position := positions.get(source, -1)) < 0:
                position = positions[source] = len(records)
                held = source not in reads or _is_held(source, pending)
                records.append((DATA, source.dtype, (source.size,), (), None, True, held, False))
                members.append(source)
            units, unmoved, rest, low, high = _placed(view)
            argument = offsets.setdefault((position, units), len(arguments))
            if argument == len(arguments):
                arguments.append(units)
            edges.append((position, unmoved, argument))
            if source in reads:
                reads[source].append((low, high, (argument, rest)))
        op, attr = node.op, node.attr
        if op in WRITES:
            old, region = node.inputs[0]
            start, stop = _placed(region)[3:]
            attr = tuple([name for low, high, name in reads[old] if low < stop and start < high])
        elif op in MACROS:
            attr = attr[0], len(arguments)
            arguments += node.attr[1]
        held = node in wanted
        for entry in () if held else node.readers:
            if entry() not in within:
                held = _is_held(node, pending)
                break
        positions[node] = len(records)
        records.append((op, node.dtype, node.shape, tuple(edges), attr, node in stored, held, node in reused))
        members.append(node)
    return tuple(records), members, arguments
