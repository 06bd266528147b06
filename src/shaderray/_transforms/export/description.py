"""A traced function's Plan as the plain data that the runtime reads; web/types.d.ts names its fields."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from shaderray._compiler.limits import require_fit
from shaderray._compiler.materialize import nbytes
from shaderray._compiler.plan import Launch
from shaderray._compiler.planner import make_plan
from shaderray._compiler.seams import pieces_of
from shaderray._compiler.snapshot import ALIGNMENT, as_graph
from shaderray._compiler.watchdog import LONGEST
from shaderray._graph.node import Cell
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import View
from shaderray._runtime.queue import grid_of
from shaderray._runtime.transfers import download
from shaderray._shader.glsl import VERTEX_SHADER
from shaderray._shader.target import Target
from shaderray._transforms.export.tracer import Traced
from shaderray._transforms.jit.graph import Placement, TracedGraph

HEADER_BYTES = 48  # at the start of the weights and of each plan

_PROBE = 987_654_321  # an index that no message holds otherwise


class Weights:
    """The binary file after its header: each distinct constant, in whole texels."""

    def __init__(self) -> None:
        self._starts: dict[bytes, int] = {}
        self._size = HEADER_BYTES

    def add(self, data: bytes) -> dict[str, int]:
        data += bytes(-len(data) % ALIGNMENT)
        if data not in self._starts:
            self._starts[data], self._size = self._size, self._size + len(data)
        return {"start": self._starts[data], "bytes": len(data)}

    def body(self) -> bytes:
        return b"".join(self._starts)


def _trimmed(graph: TracedGraph, first: int) -> dict[int, Placement]:
    """Return placements that cut each closed-over array down to the range that is read of it."""
    extents: dict[int, list[tuple[int, int]]] = {}
    for entry in graph.entries:
        for number, view in entry.inputs:
            if first <= number < graph.sources and view.size:
                extents.setdefault(number, []).append(view.byte_extent())
    # A copy that is then written to needs all of it.
    whole = {entry.memory for entry in graph.entries[graph.sources :]}
    placements = {}
    for source in extents.keys() - whole:
        low = min(start for start, _ in extents[source]) // ALIGNMENT * ALIGNMENT
        placements[source] = -low, max(stop for _, stop in extents[source]) - low
    return placements


def _frozen(cell: Cell, start: int, size: int) -> bytes:
    """Return `size` elements of a cell's memory, from the byte `start`."""
    dtype = cell.node.dtype
    return download(cell, View(dtype, (size,), (1,), start // dtype.itemsize), "export", Purpose.HANDING_OVER).tobytes()


def _packed(source: str) -> str:
    """Return a shader in the form that the runtime's `named` reads, which compresses far better.

    Unrolled code repeats itself, but for the numbers of its variables. So each is given by how long ago it appeared.
    """
    seen: dict[str, int] = {}

    def relative(variable: re.Match[str]) -> str:
        if variable[0] in seen:
            return f"${len(seen) - 1 - seen[variable[0]]}"
        seen[variable[0]] = len(seen)
        return "$"

    return re.sub(r"\bv\d+\b", relative, re.sub(r"(\n)\s+|(,) | ([=+*]) ", r"\1\2\3", source))


def _breaks(launches: Sequence[Launch]) -> list[int]:
    """Return the numbers of the launches that must begin a new submission."""
    found, seconds = [], 0.0
    for number, launch in enumerate(launches):
        seconds += launch.seconds
        if seconds > LONGEST and number:
            found.append(number)
            seconds = launch.seconds
    return found


def _cut(size: int, target: Target) -> list[int]:
    """Return the bytes of each part of a buffer."""
    return [min(target.part_bytes, size - part * target.part_bytes) for part in range(target.parts(size))]


def describe(traced: Traced, weights: Weights) -> dict[str, Any]:
    graph, target = traced.graph, traced.graph.device._backend.target
    first_hidden = graph.sources - len(traced.hidden)
    placements = _trimmed(graph, first_hidden)
    key, numbers, arguments = graph.snapshot(placements)
    records = as_graph(key)
    plan = make_plan(records, target)

    # The runtime knows only parts, in a row. An array has the number of its first.
    parts = [_cut(size, target) for size in (*(nbytes(records[p]) for p in plan.inputs), *plan.allocations)]
    firsts = [0, *accumulate(map(len, parts))]
    launches = [
        launch._replace(buffers=tuple(firsts[buffer] + (part or 0) for buffer, part in zip(launch.buffers, bound)))
        for launch, bound, _ in pieces_of(plan, arguments, target, {})
    ]

    frozen, inputs = [], {}
    for buffer, position in enumerate(plan.inputs):
        number, dtype, (size,) = numbers[position], records[position].dtype, records[position].shape
        if number < first_hidden:
            inputs[number] = firsts[buffer]
            continue
        require_fit(size, dtype, target, "export, an array that the function closes over")
        cell = traced.hidden[number - first_hidden] if number < graph.sources else graph.entries[number].attr
        start = -placements[number][0] if number in placements else 0
        for part, length in enumerate(parts[buffer]):
            data = _frozen(cell, start + part * target.part_bytes, length // dtype.itemsize)
            frozen.append({"buffer": firsts[buffer] + part, **weights.add(data)})

    kernels = {launch.kernel.source: launch.kernel for launch in launches}
    shaders = {source: number for number, source in enumerate(kernels)}
    results = {numbers[position]: firsts[buffer] for position, buffer in plan.outputs}
    return {
        **({"vertex": VERTEX_SHADER} if target.draws else {}),
        "sizes": [size for each in parts for size in each],
        "part": target.part_bytes,
        "shaders": [
            {"source": _packed(source), "names": [buffer.name for buffer in kernel.buffers], "written": kernel.written}
            for source, kernel in kernels.items()
        ],
        "launches": [
            {
                "shader": shaders[launch.kernel.source],
                "buffers": launch.buffers,
                "words": launch.words.tolist(),
                "grid": grid_of(launch.workgroups),
            }
            for launch in launches
        ],
        "breaks": _breaks(launches),
        "weights": frozen,
        "inputs": [inputs.get(number) for number in range(first_hidden)],
        "updates": [results.get(traced.updates.get(number, -1)) for number in range(first_hidden)],
        "outputs": [results.get(number) for number in traced.results],
        "checks": [
            {
                "buffer": results[number],
                "bytes": graph.entries[number].dtype.itemsize,
                "limit": check.limit,
                "message": str(check.error(2 * _PROBE)).split(str(_PROBE)),
            }
            for number, check in graph.checks
        ],
    }
