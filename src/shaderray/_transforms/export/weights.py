"""The binary file of an export: one copy of each array that its functions close over, in the dtype that it has."""

from collections.abc import Sequence

import numpy as np

from shaderray._compiler.snapshot import ALIGNMENT
from shaderray._graph.node import Cell
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import View
from shaderray._runtime.transfers import download
from shaderray._transforms.export.tracer import Traced
from shaderray._transforms.jit.graph import Placement

HEADER_BYTES = 48  # at the start of the weights and of each plan


def _ranges_read(traces: Sequence[Traced]) -> dict[Cell, tuple[int, int]]:
    """Return for each closed-over array a range of bytes that holds all that any of the traces needs."""
    ranges: dict[Cell, tuple[int, int]] = {}
    for traced in traces:
        graph, cells = traced.graph, dict(enumerate(traced.hidden, traced.first_hidden))
        needs = [(n, view.byte_extent()) for e in graph.entries for n, view in e.inputs if n in cells and view.size]
        # A copy that is then written to needs all of it.
        copied = {entry.memory for entry in graph.entries[graph.sources :]}
        needs += [(number, (0, cell.node.nbytes)) for number, cell in cells.items() if number in copied]
        for number, (start, stop) in needs:
            low, high = ranges.get(cells[number], (start, stop))
            ranges[cells[number]] = min(low, start) // ALIGNMENT * ALIGNMENT, max(high, stop)
    return ranges


class Weights:
    def __init__(self, traces: Sequence[Traced]) -> None:
        self.state = {cell for traced in traces for cell in traced.state}
        ranges = _ranges_read(traces).items()
        self._trimmed = {c: span for c, span in ranges if c not in self.state and span != (0, c.node.nbytes)}
        self._values: dict[Cell, bytes] = {}
        self._distinct: dict[bytes, bytes] = {}
        self._starts: dict[bytes, int] = {}
        self._size = HEADER_BYTES

    def placements(self, traced: Traced) -> dict[int, Placement]:
        """Return what cuts each closed-over array down to the range that is stored of it."""
        cells = enumerate(traced.hidden, traced.first_hidden)
        ranges = {number: self._trimmed[cell] for number, cell in cells if cell in self._trimmed}
        return {number: (-low, high - low) for number, (low, high) in ranges.items()}

    def value(self, cell: Cell) -> bytes:
        """Return the bytes that are stored of an array, in whole texels."""
        if cell not in self._values:
            dtype, (low, high) = cell.node.dtype, self._trimmed.get(cell, (0, cell.node.nbytes))
            view = View(dtype, (-((low - high) // dtype.itemsize),), (1,), low // dtype.itemsize)
            data = download(cell, view, "export", Purpose.HANDING_OVER).tobytes()
            data += bytes(-len(data) % ALIGNMENT)
            self._values[cell] = self._distinct.setdefault(data, data)
        return self._values[cell]

    def start_of(self, data: bytes) -> int | None:
        """Return where `data` lies in the file. Zeros are left out, since a new buffer holds them."""
        if data not in self._starts:
            if not np.frombuffer(data, np.uint64).any():
                return None
            self._starts[data], self._size = self._size, self._size + len(data)
        return self._starts[data]

    def body(self) -> bytes:
        """Return the file after its header."""
        return b"".join(self._starts)
