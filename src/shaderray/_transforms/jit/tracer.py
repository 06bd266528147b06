"""Runs a function on stand-ins, and records what it did."""

from collections.abc import Callable, Sequence
from copy import copy
from threading import Thread
from typing import Any
from weakref import WeakSet

import numpy as np

from shaderray._array.conversion import on_device
from shaderray._array.ndarray import Array, new_array
from shaderray._array.traced_numbers import HostTrace, TracedNumber
from shaderray._compiler.snapshot import ALIGNMENT
from shaderray._graph.node import Cell, Node, stand_in
from shaderray._numpy.random.sampler import Sampler
from shaderray._runtime.backend import Device
from shaderray._transforms.containers import Structure, flatten_shared, paths, rebuild
from shaderray._transforms.jit.call import CONSTANTS, Static, byte_offset
from shaderray._transforms.jit.graph import TracedGraph
from shaderray._transforms.jit.recording import ARGUMENT, ARRAY, CONSTANT, NUMBER, Output, Recording
from shaderray._transforms.jit.threads import OtherThreads

_ITSELF = -1  # in place of a base: the array is one that the function closes over
_IN_ONE_THREAD = "Do that work in the function's own thread"


class Tracer(HostTrace):
    """Traces one call. Its sources are the memory of each array argument, and then the cells that it closes over."""

    name = "jit"
    way_out = (
        "Choose with sr.where rather than with `if`, keep shapes independent of values, "
        "or return the array and read it outside of the function"
    )

    def __init__(
        self, device: Device, arrays: list[Array], parts: list[int], merged: dict[int, Cell], helpers: WeakSet[Thread]
    ) -> None:
        """`parts` are the arrays that view a part of their memory. Those in `merged` are closed over too."""
        super().__init__(device)
        self._arrays, self._parts, self._merged = arrays, parts, merged
        self._made: set[int] = set()  # serial numbers of nodes
        self._hidden: set[int] = set()
        self._cells: list[Cell] = []  # of the sources
        self._stand_ins: list[Node] = []
        self._closed_over: dict[Cell, Cell] = {}  # for a real cell, that of its source
        self._movable: list[int] = []
        self._written: set[Cell] = set()  # real cells
        self._others = OtherThreads(helpers)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._cells, self._closed_over, self._written = (
            [],
            {},
            set(),
        )  # their nodes lead back here, by way of traced numbers

    def see(self, node: Node) -> None:
        self._made.add(node.serial)
        if isinstance(node.attr, TracedNumber) or any(source.serial in self._hidden for source, _ in node.inputs):
            self._hidden.add(node.serial)

    def see_elsewhere(self, node: Node, sources: list[Node]) -> None:
        self._others.see_node(node)

    def see_use_elsewhere(self, cell: Cell, is_write: bool) -> None:
        if self.hides(cell.node):
            message = f"{self.name}: another thread uses a traced array, which has no values. {_IN_ONE_THREAD}"
            raise self.refused(TypeError(message))
        self._others.see_use(cell, is_write, cell in self._written)

    def hides(self, node: Node) -> bool:
        return node.serial in self._hidden or any(check.node.serial in self._hidden for check in node.checks)

    def _device_for(self, real: Node) -> Device:
        device: Device = real.device
        return device

    def _new_source(self, cell: Cell, spare: int = 0) -> Cell:
        real = cell.node
        node = stand_in(real.dtype, (real.size + spare,), self._device_for(real), self.name)
        self._hidden.add(node.serial)
        self._stand_ins.append(node)
        self._cells.append(Cell(node))
        return self._cells[-1]

    def _see_write(self) -> None:
        """Take note of a write to an array that the function closes over."""

    def in_place_of(self, cell: Cell, is_write: bool = False) -> Cell:
        """The real cells are never touched: other threads go on using them, and a failure leaves nothing to undo."""
        if cell.node.serial in self._made:
            return cell
        if is_write:
            self._see_write()
            self._written.add(cell)
        if cell not in self._closed_over:
            if not self._others.take(cell):
                message = f"{self.name}: another thread computed an array without seeing the function's writes"
                raise self.refused(TypeError(f"{message}. {_IN_ONE_THREAD}"))
            self._closed_over[cell] = self._new_source(cell)
        return self._closed_over[cell]

    def _stand_in_arrays(self) -> list[Array]:
        parts, first, made = set(self._parts), dict[Cell, int](), dict[int, Array]()
        pinned = {*self._merged.values(), *(x._cell for number, x in enumerate(self._arrays) if number not in parts)}
        for number, x in enumerate(self._arrays):
            is_movable = first.setdefault(x._cell, number) == number and x._cell not in pinned
            self._movable += [number] * is_movable
            # With memory to spare no view is taken for the whole of it, which in a later call it may not be.
            self._new_source(x._cell, ALIGNMENT * is_movable)
            made.setdefault(id(x), new_array(self._cells[first[x._cell]], x._view, x._mode))
        self._closed_over.update({cell: self._cells[number] for number, cell in self._merged.items()})
        return [made[id(x)] for x in self._arrays]

    def _stand_in(self, leaf: Any) -> Any:
        if type(leaf) is Static:
            return leaf.value
        if not isinstance(leaf, Sampler):
            return self.parameter(leaf)
        generator = copy(leaf)
        generator._stream = copy(leaf._stream)
        self.streams[generator._stream] = self.parameter(leaf._stream)
        return generator

    def run(self, function: Callable[..., Any], leaves: Sequence[Any], structure: Structure) -> Recording:
        """`structure` is that of `(args, keywords)`. If the function catches the `refusal`, that is raised."""
        with self:
            arrays = self._stand_in_arrays()
            unused = iter(arrays)
            given = [next(unused) if type(x) is Array else self._stand_in(x) for x in leaves]
            parameters = len(self.slots)
            containers: list[Any] = []
            args, keywords = rebuild(structure, given, containers)
            before = list(map(_items, containers))
            result = function(*args, **keywords)
            if self.refusal is not None:
                raise self.refusal
            for x, real in zip(arrays, self._arrays):
                if x.shape != real.shape:
                    raise TypeError(
                        f"{self.name}: the function sets the shape of an argument, from {real.shape} to {x.shape}; "
                        "use reshape"
                    )
            changed = [n for n, items in enumerate(before) if not _holds(containers[n], items)]
            contents = [containers[n].copy() for n in changed]
            found, layout, _ = flatten_shared((result, *contents) if changed else result, containers)

            results = _Results(self, arrays, given)
            described = [results.describe(leaf, path) for leaf, path in zip(found, paths(layout))]
            written = [n for n, cell in enumerate(self._cells) if cell.node is not self._stand_ins[n]]
            numbers = {cell: number for number, cell in enumerate(dict.fromkeys(self._cells + results.cells))}
            finals = [self._cells[n].node for n in written] + [cell.node for cell in numbers][len(self._cells) :]
            merged = set(self._merged.values())
            return Recording(
                slots=self.slots[parameters:],
                steps=self.steps,
                effects=self.effects,
                graph=TracedGraph(self._only_device(self._stand_ins + finals), self._stand_ins, written, finals),
                hidden=[cell for cell in self._closed_over if cell not in merged],
                merged={n: (cell, self._arrays[n]._view.offset) for n, cell in self._merged.items()},
                movable={n: byte_offset(self._arrays[n]._view) for n in self._movable},
                outputs=[
                    Output(numbers[cell], x._view, x._mode, base) if base != _ITSELF else x
                    for x, cell, base in zip(results.arrays, results.cells, results.bases)
                ],
                leaves=described,
                structure=layout,
                changed=changed,
                seen_by_helpers=self._others.seen(),
                is_reusable=not self._others.have_contributed,
            )

    def _only_device(self, nodes: list[Node]) -> Device:
        devices: list[Device] = list(dict.fromkeys(node.device for node in nodes)) or [self.device]
        if len(devices) > 1:
            raise ValueError(
                f"{self.name}: the function uses arrays on different devices, {devices[0]} and {devices[1]}; "
                "move one with to_device beforehand"
            )
        return devices[0]


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _holds(container: Any, items: list[Any]) -> bool:
    present = _items(container)
    return len(present) == len(items) and all(new is old for new, old in zip(present, items))


class _Results:
    """Describes what a function returned, and lists the arrays among it that are no arguments, with their bases."""

    def __init__(self, tracer: Tracer, arrays: list[Array], given: list[Any]) -> None:
        self._tracer, self._first = tracer, len(arrays)
        self._given = {id(leaf): number for number, leaf in enumerate(given)}
        self._numbers = {id(x): number for number, x in enumerate(arrays)}
        self.arrays: list[Array] = []
        self.cells: list[Cell] = []
        self.bases: list[int | None] = []

    def describe(self, leaf: Any, path: str) -> tuple[str, Any]:
        if isinstance(leaf, TracedNumber):
            return NUMBER, self._tracer._slot_of(leaf)
        if isinstance(leaf, np.ndarray):
            leaf = on_device(leaf, self._tracer.device, self._tracer.name)
        if isinstance(leaf, Array):
            return ARRAY, self._number_of(leaf)
        if isinstance(leaf, (*CONSTANTS, int, float, complex, np.generic)):
            return CONSTANT, leaf
        if id(leaf) in self._given:
            return ARGUMENT, self._given[id(leaf)]
        raise TypeError(
            f"{self._tracer.name}: result{path} is a {type(leaf).__name__}; "
            "return arrays and numbers, in any nest of tuples, lists and dicts"
        )

    def _number_of(self, x: Array) -> int:
        if id(x) not in self._numbers:
            cell = self._tracer.in_place_of(x._cell)
            base = self._number_of(x._base) if x._base is not None else None if cell is x._cell else _ITSELF
            self._numbers[id(x)] = self._first + len(self.arrays)
            self.arrays.append(x)
            self.cells.append(cell)
            self.bases.append(base)
        return self._numbers[id(x)]
