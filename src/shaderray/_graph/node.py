"""Graph nodes, and the cells through which arrays share them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice
from math import inf, prod
from typing import Any, NoReturn, TypeAlias
from weakref import ref

from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import DATA, EMPTY, SCALAR
from shaderray._graph.tracing import elsewhere, running, stack
from shaderray._graph.view import Shape, View

Input: TypeAlias = tuple["Node", View]

_serials, _scalar_serials = count(), count(-1 << 60)  # scalars are apart, so that the others can be counted by theirs
# Sweeping a list of readers at these lengths keeps it in proportion to the live ones.
_SWEEPS = frozenset(1 << power for power in range(6, 40))
_allocate = object.__new__


class Node:
    """A value that never changes: pending (an operation on its inputs) or computed (a buffer)."""

    __slots__ = (
        "__weakref__", "attr", "born", "buffer", "checks", "device", "dtype", "host", "inputs", "oldest", "op",
        "pending", "readers", "serial", "shape", "size",
    )  # fmt: skip

    def __init__(
        self, op: str, dtype: DType, shape: Shape, device: Any, inputs: tuple[Input, ...] = (), attr: Any = None
    ) -> None:
        self.op = op
        self.dtype = dtype
        self.shape = shape
        self.size = prod(shape)
        self.device = device
        self.inputs = inputs
        self.attr = attr
        self.buffer: Any = None  # its memory; or its first byte in the arena, or a scalar's words
        self.host: Any = None  # the part of its values that the host has seen
        self.readers: list[ref[Node] | ref[Cell]] = []
        self.checks: tuple[Check, ...] = ()
        self.serial = serial = oldest = next(_scalar_serials if op == SCALAR else _serials)
        self.pending = 0  # a traceback may keep it among the readers, half made
        pending, born, entry = 1, inf, ref(self)
        for source, _ in inputs:
            if source.pending:
                pending += source.pending
                if source.oldest < oldest:
                    oldest = source.oldest
                if source.born < born:
                    born = source.born
            elif source.op == SCALAR:
                continue
            readers = source.readers
            readers.append(entry)
            if len(readers) in _SWEEPS:
                source.sweep_readers()
            if source.checks:
                self.inherit_checks(source)
        # Estimates of the pending graph from here down: 0 if there is nothing to compute. The sum counts a
        # shared node many times, but there cannot be more nodes than were made since the oldest.
        self.pending = 0 if op == SCALAR else pending if pending <= serial - oldest else serial - oldest + 1
        self.oldest: int = oldest
        self.born: float = born  # how many bytes its device had ever allocated when that graph began
        if running:
            for trace in (own := stack()):
                trace.see(self)
            if len(running) > len(own):
                for trace in elsewhere():
                    trace.see_elsewhere(self, [source for source, _ in inputs])

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def inherit_checks(self, source: "Node") -> None:
        self.checks += tuple(check for check in source.checks if not check.passed and check not in self.checks)

    def set_buffer(self, buffer: Any) -> None:
        """Become computed, and let the inputs go."""
        self.buffer, self.op, self.inputs, self.attr = buffer, DATA, (), None
        self.pending = 0

    def sweep_readers(self) -> None:
        length = len(self.readers)
        live = [entry for entry in self.readers[:length] if (reader := entry()) and self._is_read_by(reader)]
        if 2 * len(live) <= length:
            self.readers[:length] = live

    def live_readers(self) -> "list[Node | Cell]":
        """Return the pending nodes and the cells that still need this value."""
        return [reader for entry in self.readers if (reader := entry()) is not None and self._is_read_by(reader)]

    def _is_read_by(self, reader: "Node | Cell") -> bool:
        if isinstance(reader, Node):
            return bool(reader.inputs)
        return reader.node is self


def computed_node(dtype: DType, shape: Shape, size: int, device: Any, buffer: Any) -> Node:
    """Return a node that was never pending, and that no trace sees."""
    node: Node = _allocate(Node)
    node.op, node.dtype, node.shape = DATA, dtype, shape
    node.size, node.device, node.buffer = size, device, buffer
    node.inputs = node.checks = ()
    node.attr = node.host = None
    node.readers, node.serial, node.pending = [], next(_serials), 0
    return node


def macro_node(
    op: str, dtype: DType, shape: Shape, device: Any, inputs: tuple[Input, ...], attr: Any, steps: int
) -> Node:
    """Return a node that counts as `steps` nodes in the estimates of what is pending."""
    deque(islice(_serials, steps - 1), 0)
    node = Node(op, dtype, shape, device, inputs, attr)
    node.oldest = min(node.oldest, node.serial - steps + 1)
    node.pending = min(node.pending + steps - 1, node.serial - node.oldest + 1)
    return node


class _Absent:
    """The buffer of a stand-in. A device asks for its storage only if an array has outlived its trace."""

    def __init__(self, transform: str) -> None:
        self._transform = transform

    @property
    def storage(self) -> NoReturn:
        raise RuntimeError(
            f"{self._transform}: this array was made while a function was traced, and has no values outside of "
            "that. Return it from the function, rather than keep it in a list, an attribute or a global name"
        )


def stand_in(dtype: DType, shape: Shape, device: Any, transform: str) -> Node:
    """Return a node that stands for an input while `transform` traces a function. Computing with it raises."""
    node = Node(EMPTY, dtype, shape, device)
    if node.size:
        node.set_buffer(_Absent(transform))
    return node


class Cell:
    """The memory that an array shares with its views. Writing points it at a new node."""

    __slots__ = ("__weakref__", "as_index", "freshness", "node")
    freshness: Any  # set only for a new array, whose NumPy form may be written

    def __init__(self, node: Node) -> None:
        self.node = node
        self.as_index: Any = None  # what its last use as an index has found: a range, or the places of a mask
        if node.readers and len(node.readers) + 1 in _SWEEPS:
            node.sweep_readers()
        node.readers.append(ref(self))

    def point_at(self, node: Node) -> None:
        """The node changes last, so that a Ctrl-C cannot leave it unaware of this reader."""
        node.readers.append(ref(self))
        self.as_index = None
        self.node = node
        if len(node.readers) in _SWEEPS:
            node.sweep_readers()


def in_use(cell: Cell, is_write: bool = False) -> Cell:
    """Return the cell to read or write for `cell`: itself, unless jit is tracing a function that closes over it.

    Whatever takes the value of a caller's array, or writes to it, goes through here while a trace is running.
    So does what asks for its device, since `export` moves what is closed over to a device of its own.
    """
    if running:
        for trace in (own := stack()):
            cell = trace.in_place_of(cell, is_write)
        if len(running) > len(own):
            for trace in elsewhere():
                trace.see_use_elsewhere(cell, is_write)
    return cell


@dataclass(slots=True, eq=False)
class Check:
    """A condition on device data, which is looked at when something that depends on it is read."""

    node: Node  # one unsigned integer, which must be below `limit`
    limit: int
    error: Callable[[int], Exception]
    raises_once: bool = False  # the write that it guards did nothing, so the array is still good
    passed: bool = False
