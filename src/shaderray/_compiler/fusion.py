"""Builds one kernel's expression by following edges down to stored nodes, composing views on the way.

Sizes are still plain numbers here; `parameters` turns them into run-time values.
"""

from collections.abc import Callable, Generator, Sequence
from math import prod
from typing import Any, TypeAlias

from shaderray._compiler.limits import MOST_POSITIONS, require_countable
from shaderray._compiler.linear import Linear, combine, variable
from shaderray._compiler.snapshot import ALIGNMENT, Edge, Graph, Record
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, UINT32, DType
from shaderray._graph.view import Shape, collapse, packed, packed_strides
from shaderray._kernels.program import BELOW, COORDINATE, FOLD, LINEAR, LOAD, NUMBER, PARAMETER, PICK, QUOTIENT, Step

# A walk yields the (edge, coordinates, guarded) whose step it needs, and returns its own step. This keeps
# the shape of a recursion without its depth.
_Walk: TypeAlias = Generator[tuple[Edge, Sequence[Linear], bool], int, int]


def address(edge: Edge, coordinates: Sequence[Linear]) -> Linear:
    parts = list(zip(coordinates, edge.view.strides))
    if edge.argument is not None:
        parts.append((variable(~edge.argument), ALIGNMENT // edge.view.dtype.itemsize))
    return combine(edge.view.offset, parts)


class Fusion:
    """`steps` are numbered by position. One that yields a position serves as a variable of `Linear` too."""

    def __init__(self, graph: Graph, buffer_of: Callable[[int], int | None], *groups: Shape) -> None:
        """Start a kernel over the axes in `groups`. `buffer_of` gives the buffer of each stored record."""
        self._graph, self._buffer_of, self.groups = graph, buffer_of, groups
        self.steps: list[Step] = []
        self.loads: list[tuple[Edge, Linear]] = []
        self.given: dict[int, int] = {}  # the steps of records that the kernel itself works out
        self.computed: dict[tuple[int, Linear, bool], int] = {}  # steps by (record, element, guarded)
        self._numbers: dict[Step, int] = {}
        self._extents: dict[int, int] = {}
        self._aliases: dict[int, Linear] = {}
        sizes = [size for group in groups for size in group]
        self.coordinates = [
            self._variable(self.step(COORDINATE, UINT32, (), axis), size) for axis, size in enumerate(sizes)
        ]

    def step(self, op: str, dtype: DType, args: tuple[int, ...], attr: Any = None) -> int:
        step = Step(op, dtype, args, attr)
        if step not in self._numbers:
            self._numbers[step] = len(self.steps)
            self.steps.append(step)
        return self._numbers[step]

    def flat(self, first: int, stop: int | None = None) -> Linear:
        """Return the number, in C order, of an element among the groups from `first` to `stop`."""
        start = sum(map(len, self.groups[:first]))
        return combine(0, zip(self.coordinates[start:], packed_strides(sum(self.groups[first:stop], ()))))

    def read_whole(self, position: int, groups: int | None = None) -> int:
        """Return the step for a record that has one element for each of the first `groups`, by default all."""
        dtype, shape = self._graph[position].dtype, sum(self.groups[:groups], ())
        return self.read(Edge(position, packed(dtype, shape)), self.coordinates)

    def position(self, linear: Linear) -> int:
        """Return the step that computes `linear`."""
        linear = self.expand(linear)
        return self.step(LINEAR, UINT32, tuple(number for number, _ in linear.terms if number >= 0), linear)

    def expand(self, linear: Linear) -> Linear:
        parts = ((self._aliases.get(number, variable(number)), factor) for number, factor in linear.terms)
        return combine(linear.constant, parts)

    def _variable(self, number: int, extent: int) -> Linear:
        self._extents[number] = extent
        return variable(number) if extent > 1 else Linear()

    def assume_below(self, linear: Linear, extent: int) -> Linear:
        """Return a variable equal to `linear`, to be taken as lying in `range(extent)`."""
        number = self.step("alias", UINT32, (), (linear, extent))
        self._aliases[number] = self.expand(linear)
        return self._variable(number, extent)

    def divide(self, linear: Linear, divisor: int, extent: int) -> tuple[Linear, Linear]:
        """Return the quotient, taken as lying in `range(extent)`, and the remainder."""
        quotient = variable(self.step(QUOTIENT, UINT32, (self.position(linear),), divisor))
        rest = combine(0, [(linear, 1), (quotient, -divisor)])
        return self.assume_below(quotient, extent), self.assume_below(rest, divisor)

    def _unravel(self, index: Linear, shape: Shape) -> list[Linear]:
        coordinates = []
        for axis in reversed(range(1, len(shape))):
            parts = index.split(shape[axis], self._extents)
            if not parts:  # sums and products of positions may wrap, but not what is divided
                require_countable(prod(shape[: axis + 1]), "reshape", MOST_POSITIONS)
            index, rest = parts or self.divide(index, shape[axis], prod(shape[:axis]))
            coordinates.append(rest)
        return [index, *reversed(coordinates)] if shape else []

    def all_below(self, bounds: Sequence[tuple[Linear, int]]) -> int:
        """Return the step that tells whether each position is below its limit."""
        first, *rest = (self.step(BELOW, BOOL, (self.position(at),), limit) for at, limit in bounds)
        for condition in rest:
            first = self.step("bitwise_and", BOOL, (first, condition))
        return first

    def picked(self, indices: Sequence[int], sizes: Shape) -> list[Linear]:
        """Return the steps `indices` as coordinates on axes of `sizes`."""
        return [self._variable(self.step(PICK, UINT32, (index,), size), size) for index, size in zip(indices, sizes)]

    def load(self, buffer: int, dtype: DType, at: Linear, guarded: bool = False) -> int:
        return self.step(LOAD, dtype, (self.position(at),), (buffer, guarded))

    def read(self, edge: Edge, coordinates: Sequence[Linear], guarded: bool = False) -> int:
        """Return the step that yields the element of `edge` at `coordinates`, which if `guarded` may be none."""
        walks = [self._read(edge, coordinates, guarded)]
        answer: Any = None
        while walks:
            try:
                request, answer = walks[-1].send(answer), None
                walks.append(self._read(*request))
            except StopIteration as finished:
                walks.pop()
                answer = finished.value
        return int(answer)

    def _read(self, edge: Edge, coordinates: Sequence[Linear], guarded: bool) -> _Walk:
        index, buffer = address(edge, coordinates), self._buffer_of(edge.source)
        if buffer is not None:
            self.loads.append((edge, self.expand(index)))
            return self.load(buffer, edge.view.dtype, index, guarded)
        record = self._graph[edge.source]
        part = None
        if edge.view.dtype != record.dtype:
            halves = tuple((number, factor // 2) for number, factor in index.terms)
            index, part = Linear(index.constant // 2, halves), ("real", "imag")[index.constant % 2]
        key = (edge.source, index, guarded)
        if key not in self.computed:
            is_given = edge.source in self.given
            self.computed[key] = (
                self.given[edge.source] if is_given else (yield from self._compute(record, index, guarded))
            )
        return self.computed[key] if part is None else self.step(part, edge.view.dtype, (self.computed[key],))

    def _compute(self, record: Record, index: Linear, guarded: bool) -> _Walk:
        if record.op == primitives.SCALAR:
            return self.step(PARAMETER, record.dtype, (), record.attr)
        if record.op == primitives.IOTA:
            return self.step(NUMBER, record.dtype, (self.position(index),))
        if record.op == primitives.REDUCE:
            (edge,), along = record.edges, self.flat(len(self.groups) - 1)
            at = self._unravel(index, record.shape) + self._unravel(along, edge.view.shape[len(record.shape) :])
            return self.step(FOLD, record.dtype, ((yield edge, at, guarded),), record.attr.op)
        if record.op == primitives.PAD:
            return (yield from self._pad(record, self._unravel(index, record.shape), guarded))
        # Axes that all operands walk as one need no telling apart, which may save a division.
        rank = len(record.shape)
        shape, strides = collapse(record.shape, [e.view.strides[len(e.view.shape) - rank :] for e in record.edges])
        coordinates = self._unravel(index, shape)
        edges = [
            edge._replace(view=edge.view._replace(strides=edge.view.strides[: len(edge.view.shape) - rank] + steps))
            for edge, steps in zip(record.edges, strides)
        ]
        args = []
        for edge in edges[1:] if record.op == primitives.GATHER else edges:
            args.append((yield edge, coordinates, guarded))
        if record.op != primitives.GATHER:
            return args[0] if record.op == primitives.COPY else self.step(record.op, record.dtype, tuple(args))
        return (yield edges[0], self.picked(args, edges[0].view.shape) + coordinates, guarded)

    def _pad(self, record: Record, coordinates: list[Linear], guarded: bool) -> _Walk:
        background, piece = record.edges
        inner, bounds = [], []
        for at, corner, size, whole in zip(coordinates, record.attr, piece.view.shape, record.shape):
            moved = combine(-corner, [(at, 1)])
            inner.append(at if size == whole else self.assume_below(moved, size))
            if size != whole:
                require_countable(whole, "padding or joining", MOST_POSITIONS)
                bounds.append((moved, size))
        inside = yield piece, inner, True
        outside = yield background, coordinates, guarded
        return self.step(primitives.WHERE, record.dtype, (self.all_below(bounds), inside, outside))
