"""Traces a function for a browser, where no Python is left to do the host's part."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import cast, on_device
from shaderray._array.ndarray import Array, new_array
from shaderray._array.traced_numbers import TracedNumber, call_method, example_of, type_of
from shaderray._compiler.limits import require_fit
from shaderray._compiler.reuse import mark_reused
from shaderray._devices.registry import using
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node, stand_in
from shaderray._graph.primitives import COPY, DATA, SCALAR, WHERE, WRITES
from shaderray._graph.view import contiguous
from shaderray._graph.wording import calling_operation
from shaderray._numpy.random.stream import Stream
from shaderray._runtime.backend import Device
from shaderray._transforms.containers import flatten, paths
from shaderray._transforms.export.signatures import Port
from shaderray._transforms.export.streams import Generators, Streams, TracedStream
from shaderray._transforms.jit.graph import TracedGraph
from shaderray._transforms.jit.recording import Output
from shaderray._transforms.jit.tracer import Tracer


class Traced(NamedTuple):
    graph: TracedGraph
    hidden: list[Cell]  # the sources that follow the inputs
    outputs: list[Port]
    results: list[int]  # the entry of each output
    updates: dict[int, int]  # for an input that is written to, the entry of its new value

    @property
    def first_hidden(self) -> int:
        return self.graph.sources - len(self.hidden)

    @property
    def state(self) -> dict[Cell, int]:
        """For each array that the function closes over and writes to, the entry of its new value."""
        written = zip(self.graph.written, self.graph.finals)
        return {self.hidden[n - self.first_hidden]: final for n, final in written if n >= self.first_hidden}


class _BrowserTracer(Tracer):
    name = "export"

    def __init__(self, device: Device, inputs: Sequence[Port], generators: Generators) -> None:
        nodes = [stand_in(port.dtype, port.shape, device, self.name) for port in inputs]
        arrays = [new_array(Cell(n), contiguous(n.dtype, n.shape), port.mode) for n, port in zip(nodes, inputs)]
        super().__init__(device, arrays, [], {}, WeakSet())
        self._numbers: dict[int, Array] = {}  # by slot: what a traced number is on the GPU
        self._made_streams: dict[int, TracedStream] = {}  # by slot
        self._streams = Streams(generators, device, self._source_of)
        self.holds: Array | None = None  # whether each decision so far is as it was traced. It carries their checks

    def _device_for(self, real: Node) -> Device:
        return self.device

    def _source_of(self, cell: Cell) -> Cell:
        self._closed_over[cell] = self._new_source(cell)
        return self._closed_over[cell]

    def _see_failure(self, error: Exception, function: Callable[..., Any], operands: tuple[int, ...]) -> None:
        self.refused(TypeError(f"export: the function catches {error!r}, which a browser would not raise"))

    def effect(self, example: Any, function: Callable[..., Any], *operands: Any) -> TracedNumber:
        """Only random generators have effects."""
        given = [
            self._made_streams.get(x._slot) or self._numbers[self._slot_of(x)] if isinstance(x, TracedNumber) else x
            for x in operands
        ]
        result = self.parameter(example)
        if function is Stream:
            self._made_streams[result._slot] = self._streams.new(*given)
        elif (word := self._streams.apply(function, given)) is not None:
            self._numbers[result._slot] = word
        return result

    def settle_state(self) -> None:
        """Have the new value of each state end up in its old memory, or in memory that can take the place of that."""
        self._streams.write_back()
        written = {old: cell for cell, old in zip(self._cells, self._stand_ins) if cell.node is not old}
        state, taken = set(self._closed_over.values()), set[Node]()
        for old, cell in written.items():
            memory = node = cell.node
            while memory.op in WRITES:
                memory = memory.inputs[0][0]
            is_borrowed = node in taken or node.op in (DATA, SCALAR) or (memory in written and memory is not old)
            if cell in state:
                if is_borrowed:
                    cell.point_at(_copy_of(new_array(cell, contiguous(node.dtype, node.shape)))._cell.node)
                taken.add(cell.node)

    def number(self, example: Any, array: Array) -> TracedNumber:
        number = self.parameter(example)
        self._numbers[number._slot] = array
        return number

    def record(self, function: Callable[..., Any], *operands: Any) -> Any:
        """Do on the GPU, in the dtype of the result, what the host would have done."""
        number = super().record(function, *operands)
        if number._slot not in self._numbers:
            arrays = [self._numbers[x._slot] if isinstance(x, TracedNumber) else x for x in operands]
            is_item = isinstance(function, partial) and function.func is call_method and function.args == ("item",)
            result = arrays[0] if is_item or function in (np.asarray, np.int64) else function(*arrays)
            self._numbers[number._slot] = on_device(result, self.device, self.name, np.result_type(number))
        return number

    def decide(self, condition: TracedNumber) -> bool:
        outcome = super().decide(condition)
        problem = "this number is out of range, or needs another formula than the one that was exported"
        holds = self._numbers[condition._slot].astype(bool) == outcome
        holds = unless(~holds, holds, ValueError(f"{calling_operation()}: {problem}"))
        self.holds = holds if self.holds is None else self.holds & holds
        return outcome

    def node_of(self, number: TracedNumber, dtype: DType, device: Device) -> Node:
        self.check(np.array, number, dtype)  # raises as the plain function would
        given = self._numbers[self._slot_of(number)]
        result = cast(given, dtype)
        if issubclass(type_of(number), int) and dtype.kind in "iu" and not np.can_cast(given.dtype, dtype):
            result = unless(result != given, result, OverflowError(f"an integer is out of bounds for {dtype}"))
        if self.holds is not None:  # so that a refused call writes no state, and none of its places is out of bounds
            example = build.constant(np.array(example_of(number), dtype)[()], dtype, self.device)
            result = build.apply(WHERE, dtype, self.holds, result, example)
        node = _in_own_memory(result)._cell.node if result._view != contiguous(dtype, ()) else result._cell.node
        mark_reused(node)  # so that it is computed once, and not for each element that meets it
        return node


def _copy_of(x: Array) -> Array:
    return build.make(COPY, x.dtype, x.shape, x.device, [build.operand(x)])


def _in_own_memory(x: Array) -> Array:
    """Return `x` as the whole of a node that the plan computes, in C order."""
    whole = build.copy_in_order(x, range(x.ndim))
    return _copy_of(whole) if whole._cell.node.op == DATA else whole


def _as_output(leaf: Any, name: str, device: Device) -> Array:
    if not isinstance(leaf, Array | TracedNumber | int | float | complex | np.generic | np.ndarray):
        raise TypeError(f"export: {name} is a {type(leaf).__name__}; only arrays and numbers can be returned")
    x = on_device(leaf, device, "export")
    require_fit(x.size, x.dtype, device._backend.target, f"export, {name}")
    return _in_own_memory(x)


def trace(
    function: Callable[..., Any], inputs: Sequence[Port], device: Device, generators: Generators | None = None
) -> Traced:
    """Trace `function(*inputs)`, whose result is any nest of arrays and numbers."""
    for port in inputs:
        require_fit(prod(port.shape), port.dtype, device._backend.target, f"export, {port.name}")
    tracer, outputs, written = _BrowserTracer(device, inputs, generators or Generators()), list[Port](), list[int]()

    def body(*arrays: Array) -> list[Array]:
        before = [x._cell.node for x in arrays]
        given = [tracer.number(port.example, x) if np.isscalar(port.example) else x for port, x in zip(inputs, arrays)]
        leaves, structure = flatten(function(*given))
        names = ["result" + path for path in paths(structure)]
        results = [_as_output(leaf, name, device) for leaf, name in zip(leaves, names)]
        outputs.extend(Port(name, x.shape, x.dtype) for name, x in zip(names, results))
        written.extend(number for number, x in enumerate(arrays) if x._cell.node is not before[number])
        tracer.settle_state()
        checked = [] if tracer.holds is None else [tracer.holds]
        return results + [_in_own_memory(arrays[number]) for number in written] + checked

    with using(device):
        recording = tracer.run(body, tracer._arrays, flatten((tracer._arrays, {}))[1])
    graph, entries = recording.graph, []
    for _, number in recording.leaves:
        output = recording.outputs[number - len(inputs)]
        assert isinstance(output, Output)
        entries.append(graph.finals[len(graph.written) + output.cell - graph.sources])
    return Traced(
        graph, recording.hidden, outputs, entries[: len(outputs)], dict(zip(written, entries[len(outputs) :]))
    )
