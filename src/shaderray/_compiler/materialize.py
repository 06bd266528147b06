"""Decides which nodes are stored. Every other node is fused into the kernels that read it."""

from collections import Counter
from math import inf, prod
from typing import Any, NamedTuple, TypeAlias

from shaderray._compiler.limits import MOST_POSITIONS
from shaderray._compiler.sizing import SMALL
from shaderray._compiler.snapshot import Edge, Graph, Record
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.dtypes import FLOAT64
from shaderray._graph.primitives import (
    COPY,
    GATHER,
    IOTA,
    MATMUL,
    PAD,
    REDUCE,
    REREADING,
    SCALAR,
    SCAN,
    SCATTER_REDUCE,
    SORTED,
    STORED,
    WRITES,
)
from shaderray._graph.view import is_packed, is_part, packed_strides
from shaderray._kernels.operations import operation_cost
from shaderray._shader.control import Cost
from shaderray._shader.target import Target

# What one element's code may ask of a driver. Compile time grows faster than the size, and on Mesa's GL
# exponentially with the loops; its software drivers end a thread silently after 65,535 turns.
BUDGET = Cost(size=2400, loops=6, turns=3500)
MOST_INSTANCES = 160
MOST_PARAMETERS = 600

# Up to these, computing a value again costs less than a trip through memory.
_CHEAP_SIZE, _CHEAP_LOADS = 64, 2
_UNPACKING_SIZE, _UNPACKING_LOADS = 96, 3  # and up to these, for an operand of a product that lies packed
_TRIVIAL_SIZE = 12  # and up to this, no more than loading it
_STAGED_SIZE, _MANY_TILES_WIDE = 18, 512  # the quickest tiles of float64 have no room for a longer operand
_SHARED_SIZE, _MOST_KERNELS = 200, 3
_FEW_CHAINS = 4
_WASTED_INSTRUCTIONS = 1 << 26  # about the time of a launch
_SMALL_BYTES = 1 << 26

# One evaluation of a node within a kernel: its position, and the views on the way to it.
_Instance: TypeAlias = tuple[int, tuple[Any, ...]]


def nbytes(record: Record) -> int:
    return prod(record.shape) * record.dtype.itemsize


def is_check(record: Record) -> bool:
    return record.op == REDUCE and record.attr.is_check


class _Weight(NamedTuple):
    cost: Cost
    loads: int
    buffers: int
    parameters: int
    instances: int
    sources: set[int]  # the positions of the arrays that it loads from


class Storing:
    def __init__(self, graph: Graph, target: Target, most_instances: int) -> None:
        self.graph, self.target, self._most_instances = graph, target, most_instances
        self.stored = {position for position, record in enumerate(graph) if record.stored}
        self.readers: list[list[tuple[int, int]]] = [[] for _ in graph]
        for position, record in enumerate(graph):
            for number, edge in enumerate(record.edges):
                self.readers[edge.source].append((position, number))
        # The records that would be past one binding, and their parts.
        self.parts = {p: count for p, record in enumerate(graph) if (count := target.parts(nbytes(record))) > 1}
        self._costs = [self._own_cost(record) for record in graph]
        self._instances: dict[int, set[_Instance]] = {}
        self._weights: dict[int, _Weight] = {}
        # For each record: the kernels that compute it, and whether it is needed after this plan.
        self.kernels: dict[int, set[int]] = {}
        self.outlives: set[int] = set()
        self._results = [record for record in graph if record.held and record.edges]
        self._store_epilogues()
        known = -1
        while known != len(self.stored):
            known = len(self.stored)
            self._store_costly()
            self._store_shared()

    def _store_epilogues(self) -> None:
        """Mark where the elementwise work after each reduction or product ends, so that it is stored instead."""
        for core, record in enumerate(self.graph):
            if self.turns_scan(core):
                self.stored.add(core)
            if record.op not in (REDUCE, MATMUL) or is_check(record):
                continue
            last, position, ahead = core, core, set[int]()
            while not self.graph[position].held and all(
                self._keeps_places(*reader) for reader in self.readers[position]
            ):
                ahead.update(reader for reader, _ in self.readers[position])
                position = min(ahead)
                ahead.remove(position)
                if not ahead and nbytes(self.graph[position]) <= nbytes(record):
                    last = position
                if position in self.stored:
                    break
            self.stored.add(last)

    def turns_scan(self, position: int) -> bool:
        """Tell whether a record puts back in order a large scan down columns, which can write it so itself."""
        record = self.graph[position]
        if record.op != COPY or self.target.draws or record.dtype.itemsize < 4:
            return False
        ((source, view, _),) = record.edges
        scan = self.graph[source]
        if scan.op != SCAN or prod(record.shape) < SMALL:
            return False
        axes = [(stride, size) for size, stride in zip(view.shape, view.strides) if size > 1]
        own = [(stride, size) for size, stride in zip(scan.shape, packed_strides(scan.shape)) if size > 1]
        return sorted(axes) == sorted(own) and axes[-1] != own[-1]

    def _keeps_places(self, position: int, number: int) -> bool:
        """Tell whether an elementwise record makes each of its elements from the same one of an input."""
        record = self.graph[position]
        return record.op not in STORED and record.op not in (GATHER, PAD) and not self._route(position, number)

    def _own_cost(self, record: Record) -> Cost:
        if record.op in STORED or record.op == SCALAR:
            return Cost()
        if record.op in (GATHER, PAD, IOTA):
            return Cost(4 * len(record.edges) + len(record.shape))
        return operation_cost(record.op, tuple(edge.view.dtype for edge in record.edges), record.dtype, self.target)

    def _route(self, position: int, number: int) -> tuple[Any, ...]:
        """Return what an edge adds to the path of an instance: nothing, if it keeps every element's place."""
        record = self.graph[position]
        edge = record.edges[number]
        if (record.op, number) in ((GATHER, 0), (PAD, 1)):
            return ((position, edge),)
        source = self.graph[edge.source]
        view = edge.view
        if is_part(view, source.dtype):
            view = view._replace(strides=tuple(stride // 2 for stride in view.strides))
        is_whole = is_packed(view.shape, view.strides) and view.size == prod(source.shape)
        return () if is_whole or source.op == SCALAR else (edge,)

    def _weigh(self, position: int) -> _Weight:
        instances: set[_Instance] = {(position, ())}
        for number, edge in enumerate(self.graph[position].edges):
            route = self._route(position, number)
            below = {(edge.source, ())} if edge.source in self.stored else self._instances[edge.source]
            instances.update((source, path + route) for source, path in below)
        loads = [source for source, _ in instances if source in self.stored and source != position]
        cost, rank = Cost(4 * len(loads)), 1
        for source, _ in instances:
            rank = max([rank, *(len(e.view.shape) - e.view.shape.count(1) for e in self.graph[source].edges)])
            if source not in self.stored or source == position:
                cost = cost.plus(self._costs[source])
        leaves = len(loads) + sum(self.graph[source].op in (PAD, IOTA, GATHER) for source, _ in instances)
        parameters = leaves * (rank + 2) + 4 * sum(self.graph[source].op == SCALAR for source, _ in instances)
        self._instances[position] = instances
        # A scan also reads the totals of its parts, and a sort its counts or its order.
        buffers = len(set(loads)) + (self.graph[position].op in (SCAN, SORTED))
        buffers += 2 * (self.graph[position].op == SCATTER_REDUCE)  # its accumulators
        if self.parts:
            buffers += self._further_bindings(position, instances)
        weight = _Weight(cost, len(loads), buffers, parameters, len(instances), set(loads))
        self._weights[position] = weight
        return weight

    def _further_bindings(self, position: int, instances: set[_Instance]) -> int:
        """Return the bindings that arrays in parts take, beyond one each. To go through one in order takes two."""
        slots: Counter[int] = Counter()
        for source, path in instances:
            if source in self.parts and source in self.stored:
                is_ordered = self.graph[position].op not in REREADING and all(map(self._is_in_order, path))
                slots[source] += 2 if source == position or is_ordered else self.parts[source]
        # One array alone takes no more than is left by a second: to store what lies between could not help it.
        return sum(
            minimum(count, self.parts[source], self.target.max_inputs - 2) - 1 for source, count in slots.items()
        )

    def _is_in_order(self, turn: Edge | tuple[int, Edge]) -> bool:
        if not isinstance(turn, Edge):
            return self.graph[turn[0]].op == PAD and self._is_in_order(turn[1])
        steps = [abs(stride) for size, stride in zip(turn.view.shape, turn.view.strides) if size > 1]
        return steps == sorted(steps, reverse=True)

    def _excess(self, weight: _Weight) -> float:
        """Return the largest share that `weight` takes of any budget."""
        return max(
            *(spent / allowed for spent, allowed in zip(weight.cost, BUDGET)),
            weight.buffers / self.target.max_inputs,
            weight.parameters / MOST_PARAMETERS,
            weight.instances / self._most_instances,
        )

    def _can_store(self, position: int) -> bool:
        record = self.graph[position]
        if position in self.stored or record.op == SCALAR:
            return False
        if position not in self.parts:
            return True
        # With more parts than what it reads, it could take its reader past the bindings.
        most = max((self.parts.get(source, 1) for source in self._weights[position].sources), default=1)
        return self.parts[position] <= most and prod(record.shape) <= MOST_POSITIONS

    def _is_worth_memory(self, position: int) -> bool:
        """What is far larger than all it reads is better computed again. With a loop, it must dwarf the results too."""
        record, weight = self.graph[position], self._weights[position]
        if nbytes(record) <= _SMALL_BYTES:
            return True
        if prod(record.shape) <= 2 * maximum(0, *(prod(self.graph[source].shape) for source in weight.sources)):
            return True
        return weight.cost.loops > 0 and nbytes(record) <= 2 * maximum(0, *map(nbytes, self._results))

    def _store_costly(self) -> None:
        for position, record in enumerate(self.graph):
            while self._excess(self._weigh(position)) > 1:
                fused = [e.source for e in record.edges if e.source not in self.stored and self.graph[e.source].edges]
                if not fused:
                    break
                self.stored.add(max(fused, key=lambda p: (self._can_store(p), self._excess(self._weights[p]))))
            if self._can_store(position) and self._is_repeated(position) and self._is_worth_memory(position):
                self.stored.add(position)

    def _is_repeated(self, position: int) -> bool:
        """Tell whether a node is read more often than it is worth computing: through several views, or broadcast."""
        record, weight = self.graph[position], self._weights[position]
        readers = [reader for reader in self.readers[position] if not is_check(self.graph[reader[0]])]
        is_reread = any(self.graph[reader].op in REREADING for reader, _ in readers)
        if is_reread and record.op == COPY and self._route(position, 0) and prod(record.shape) >= SMALL:
            return True  # a reshape that no view could make: each load would divide, and perhaps cross memory
        is_windowed = record.reused and len({self._route(*reader) for reader in readers}) > 1
        if is_windowed and not self.graph[readers[0][0]].reused:
            return True  # it would be stored later in any case, by when its readers had been cut for its weight
        is_cheap = weight.cost.size <= _CHEAP_SIZE and weight.loads <= _CHEAP_LOADS
        is_cheap = is_cheap or (all(self.graph[p].op == MATMUL for p, _ in readers) and self._unpacks(position))
        if weight.cost.size <= _TRIVIAL_SIZE and weight.loads <= 1:
            return False
        if not is_cheap and (is_reread or len({self._route(*reader) for reader in readers}) > 1):
            return True
        if weight.cost.size > _STAGED_SIZE and any(_stages_often(self.graph[p], number) for p, number in readers):
            return True
        reads = maximum(0, *(_elements_read(self.graph[reader], number) for reader, number in readers))
        is_much = reads * weight.cost.size >= _WASTED_INSTRUCTIONS
        return is_much and reads >= (64 if is_cheap else 4) * prod(record.shape)

    def _unpacks(self, position: int) -> bool:
        """Tell whether a node widens an array, as with a scale and a zero point. A product then reads fewer bytes."""
        record, weight = self.graph[position], self._weights[position]
        if weight.cost.size > _UNPACKING_SIZE or weight.loads > _UNPACKING_LOADS:
            return False
        read = sum(nbytes(self.graph[source]) for source in weight.sources)
        return 2 * read <= nbytes(record) <= 16 * read

    def _store_shared(self) -> None:
        updates = {r.edges[0].source: position for position, r in enumerate(self.graph) if r.op in WRITES}
        self.outlives.clear()
        for position in reversed(range(len(self.graph))):
            record = self.graph[position]
            readers = [reader for reader, _ in self.readers[position]]
            if record.held or any(reader in self.outlives and reader not in self.stored for reader in readers):
                self.outlives.add(position)
            kernels = set().union(*(self.kernels[reader] for reader in readers))
            if self._can_store(position) and (
                self._is_shared(position, kernels) or self._blocks_update(position, kernels, updates)
            ):
                self.stored.add(position)
            self.kernels[position] = {position} if position in self.stored else kernels

    def _is_shared(self, position: int, kernels: set[int]) -> bool:
        """Tell whether a node is wanted a second time: by a later plan, or, at some cost, by this one."""
        record, weight = self.graph[position], self._weights[position]
        if not self._is_worth_memory(position):
            return False
        if record.reused:
            # What lies below it is marked too, but needs no storing once this is stored.
            readers = [reader for reader, _ in self.readers[position]]
            return record.held or any(not self.graph[reader].reused for reader in readers)
        count = sum(not is_check(self.graph[kernel]) for kernel in kernels)
        if count <= 1:
            return False
        # A cheap chain that many kernels tap would give each of them a longer shader of its own.
        is_costly = weight.cost.size > _SHARED_SIZE or weight.loads > _CHEAP_LOADS
        if count > _MOST_KERNELS:
            return is_costly or weight.loads > 0
        # Many chains that are left to fuse get cut at other places each time, and every cut is a new shader.
        is_tangled = min(len(self._results), weight.loads) > _FEW_CHAINS
        return is_costly and (is_tangled or self._saves_much(position))

    def _saves_much(self, position: int) -> bool:
        """Tell whether storing a node spares its kernels much work. What they also reach by other ways does not count.

        So two chains that advance together, as a state and a count of its steps do, take two kernels for many steps.
        """
        own, size, loads = {position}, 0, 0
        for source in sorted({source for source, _ in self._instances[position]}, reverse=True):
            if source in self.stored:
                continue
            if source == position or all(reader in own for reader, _ in self.readers[source]):
                own.add(source)
        for source, _ in self._instances[position]:
            if source in own:
                size += self._costs[source].size
            elif source in self.stored and any(reader in own for reader, _ in self.readers[source]):
                loads += 1
        return size + 4 * loads > _SHARED_SIZE or loads > _CHEAP_LOADS

    def _blocks_update(self, position: int, kernels: set[int], updates: dict[int, int]) -> bool:
        """Tell whether a small node would read an array after the update that could overwrite it."""
        last = inf if position in self.outlives else max(kernels)
        record = self.graph[position]
        return any(
            position < updates.get(edge.source, -1) < last and 2 * nbytes(record) <= nbytes(self.graph[edge.source])
            for edge in record.edges
        )

    def merge(self, position: int, kernel: int) -> None:
        """Stop storing a record, and let another kernel compute all that its own did."""
        self.stored.remove(position)
        for member in range(position + 1):
            if position in self.kernels[member]:
                self.kernels[member] = self.kernels[member] - {position} | {kernel}

    def may_overwrite(self, update: int) -> bool:
        """Tell whether nothing needs the old value of `update` afterwards."""
        old = self.graph[update].edges[0].source
        return old not in self.outlives and all(max(self.kernels[r]) <= update for r, _ in self.readers[old])


def _stages_often(record: Record, number: int) -> bool:
    """Tell whether a record is a float64 product in which many tiles compute each element of an operand."""
    if record.op != MATMUL or record.dtype != FLOAT64:
        return False
    _, rows, _, columns = record.attr.groups(*(edge.view.shape for edge in record.edges))
    return prod(rows if number else columns) >= _MANY_TILES_WIDE


def _elements_read(record: Record, number: int) -> int:
    return prod(record.shape) if record.op == GATHER else record.edges[number].view.size
