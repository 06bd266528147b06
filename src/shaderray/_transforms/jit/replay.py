"""Does again what a recorded function did, for the arguments of another call."""

from collections.abc import Sequence
from typing import Any

from shaderray._array.ndarray import Array, new_array
from shaderray._compiler.snapshot import ALIGNMENT
from shaderray._graph.node import Cell, in_use
from shaderray._graph.tracing import elsewhere, running
from shaderray._runtime.cache import Cache
from shaderray._transforms.containers import rebuild
from shaderray._transforms.jit.call import Static, byte_offset
from shaderray._transforms.jit.graph import moved
from shaderray._transforms.jit.program import Program
from shaderray._transforms.jit.recording import ARGUMENT, ARRAY, NUMBER, Output, Recording

MISS: Any = object()

_PROGRAMS = 32  # for one trace: they differ in how the arguments are aligned, and in how much memory is around them


class Replay:
    def __init__(self, recording: Recording) -> None:
        self.recording, graph = recording, recording.graph
        self._backend = graph.device._backend
        self._losses = self._backend.losses
        self.nbytes = sum(entry.attr.node.nbytes for entry in graph.entries if isinstance(entry.attr, Cell))
        self._programs: Cache[tuple[int, ...], Program] = Cache(_PROGRAMS)
        self._hidden = {
            cell: source for source, cell in enumerate(recording.hidden, graph.sources - len(recording.hidden))
        }
        self._may_clash = bool(recording.merged or (recording.hidden and graph.written))
        memories = [*range(graph.sources), *(graph.entries[n].memory for n in graph.finals[len(graph.written) :])]
        self._outputs = [(x, memories[x.cell] if isinstance(x, Output) else None) for x in recording.outputs]
        # A view in a wider dtype can move only by whole elements.
        self._least_steps = dict.fromkeys(recording.movable, 1)
        returned = [(memory, x.view) for x, memory in self._outputs if isinstance(x, Output)]
        read = [(graph.entries[n].memory, view) for entry in graph.entries for n, view in entry.inputs]
        for memory, view in returned + read:
            if memory in self._least_steps:
                self._least_steps[memory] = max(self._least_steps[memory], view.dtype.itemsize)
        self._array_leaves = (
            [n for kind, n in recording.leaves] if all(k == ARRAY for k, _ in recording.leaves) else None
        )

    def clashes(self, arrays: list[Array]) -> dict[int, Cell]:
        """Return the arguments that the function closes over too, where it writes to either."""
        written, found = self.recording.graph.written, dict[Cell, int]()
        for number, x in enumerate(arrays):
            if x._cell in self._hidden and (number in written or self._hidden[x._cell] in written):
                found.setdefault(x._cell, number)
        return {number: cell for cell, number in found.items()}

    def _aliases_alike(self, arrays: list[Array]) -> bool:
        merged = self.recording.merged.items()
        return all((arrays[n]._cell, arrays[n]._view.offset) == place for n, place in merged) and not self.clashes(
            arrays
        )

    @property
    def is_lost(self) -> bool:
        return self._losses != self._backend.losses

    def run(self, arrays: list[Array], parameters: list[Any], leaves: Sequence[Any], containers: list[Any]) -> Any:
        """Return the result; or MISS, before anything has changed, if the recording does not hold for this call."""
        recording = self.recording
        slots = parameters + recording.slots
        for function, operands, slot, kind in recording.steps:
            try:
                value = slots[slot] = function(*[slots[operand] for operand in operands])
            except Exception:  # the function may have a handler for it, which only running it will show
                return MISS
            if type(value) is not kind:
                return MISS
        if self._may_clash and not self._aliases_alike(arrays):
            return MISS
        cells = [x._cell for x in arrays] + recording.hidden
        shifts = {}
        layout: tuple[int, ...] = ()
        for source, start in recording.movable.items():
            shifts[source] = shift = byte_offset(arrays[source]._view) - start
            if shift % self._least_steps[source]:
                return MISS
            layout += shift % ALIGNMENT, cells[source].node.nbytes
        with self._backend.lock:
            if self._losses != self._backend.losses:  # its constants are gone
                return MISS
            program = self._programs.get(layout)
            if program is None:
                placements = {source: (shift, cells[source].node.nbytes) for source, shift in shifts.items()}
                program = self._programs.put(layout, Program(recording.graph, placements))
            for function, operands, slot, _ in recording.effects:
                slots[slot] = function(*[slots[operand] for operand in operands])
            if running:
                self._run_beside_traces(program, cells, slots, shifts)
            else:
                program.run(cells, slots, shifts)

        for output, memory in self._outputs:
            if isinstance(output, Array):
                arrays.append(output)
                continue
            cell, view, mode, owner = output
            base = None if owner is None else arrays[owner] if arrays[owner]._base is None else arrays[owner]._base
            arrays.append(new_array(cells[cell], moved(view, shifts[memory]) if memory in shifts else view, mode, base))
        if self._array_leaves is None:
            found = [_leaf(*leaf, arrays, slots, leaves) for leaf in recording.leaves]
            return rebuild(recording.structure, found, containers)
        if recording.structure is None:
            return arrays[self._array_leaves[0]]
        return rebuild(recording.structure, map(arrays.__getitem__, self._array_leaves), containers)

    def _run_beside_traces(self, program: Program, cells: list[Cell], slots: list[Any], shifts: dict[int, int]) -> None:
        """Tell the traces of other threads what the results are made from. Their nodes do not show it."""
        graph = self.recording.graph
        sources = [in_use(cell, number in graph.written).node for number, cell in enumerate(cells)]
        program.run(cells, slots, shifts)
        for cell, final in zip([*(cells[number] for number in graph.written), *cells[graph.sources :]], graph.finals):
            used = [node for number, node in enumerate(sources) if graph.entries[final].sources >> number & 1]
            if cell.node not in sources:
                for trace in elsewhere():
                    trace.see_elsewhere(cell.node, used)


def _leaf(kind: str, detail: Any, arrays: list[Array], slots: list[Any], leaves: Sequence[Any]) -> Any:
    if kind == ARGUMENT:
        return leaves[detail].value if type(leaves[detail]) is Static else leaves[detail]
    return arrays[detail] if kind == ARRAY else slots[detail] if kind == NUMBER else detail
