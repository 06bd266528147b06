"""The Plans of a module as the plain data that the runtime reads; web/types.d.ts names its fields."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from shaderray._compiler.limits import require_fit
from shaderray._compiler.materialize import nbytes
from shaderray._compiler.plan import Launch
from shaderray._compiler.planner import make_plan
from shaderray._compiler.seams import pieces_of
from shaderray._compiler.snapshot import as_graph
from shaderray._compiler.watchdog import LONGEST
from shaderray._kernels.custom import CustomKernel
from shaderray._kernels.kernel import Kernel
from shaderray._runtime.queue import grid_of
from shaderray._shader.glsl import VERTEX_SHADER
from shaderray._shader.target import Target
from shaderray._transforms.export.memory import Block, Memory
from shaderray._transforms.export.tracer import Traced
from shaderray._transforms.export.weights import Weights

_PROBE = 987_654_321  # an index that no message holds otherwise


class _Program(NamedTuple):
    """One size of one function, with its place in the module's memory."""

    traced: Traced
    launches: list[tuple[Launch, list[tuple[Block, int]]]]  # each with the part of a block for each of its buffers
    blocks: dict[int, Block]  # by entry: those of the inputs and the results
    swaps: list[tuple[Block, Block]]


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


def _shader(kernel: Kernel) -> dict[str, Any]:
    # A user's own text is not packed. It can have a `$` only in a comment, where the runtime must not see a variable.
    source = kernel.source.replace("$", " ") if isinstance(kernel, CustomKernel) else _packed(kernel.source)
    return {"source": source, "names": [buffer.name for buffer in kernel.buffers], "written": kernel.written}


def _extent(launch: Launch) -> list[tuple[int, ...]]:
    """Return its grid and, if it must not see all of its buffers, the bytes of each."""
    if isinstance(launch.kernel, CustomKernel):
        return [launch.kernel.grid or grid_of(launch.workgroups), launch.kernel.sizes]
    return [grid_of(launch.workgroups)]


def _breaks(launches: Sequence[Launch]) -> list[int]:
    """Return the numbers of the launches that must begin a new submission."""
    found, seconds = [], 0.0
    for number, launch in enumerate(launches):
        seconds += launch.seconds
        if seconds > LONGEST and number:
            found.append(number)
            seconds = launch.seconds
    return found


def _placed(traced: Traced, weights: Weights, memory: Memory, target: Target) -> _Program:
    graph, placements = traced.graph, weights.placements(traced)
    key, numbers, arguments = graph.snapshot(placements)
    records = as_graph(key)
    plan = make_plan(records, target)
    sizes = [*(nbytes(records[position]) for position in plan.inputs), *plan.allocations]
    buffers = {numbers[position]: buffer for buffer, position in enumerate(plan.inputs)}
    results = {numbers[position]: buffer for position, buffer in plan.outputs}

    blocks: dict[int, Block] = {}
    for number, buffer in buffers.items():
        if number >= traced.first_hidden:
            record = records[plan.inputs[buffer]]
            require_fit(record.shape[0], record.dtype, target, "export, an array that the function closes over")
            is_hidden = number < graph.sources
            cell = traced.hidden[number - traced.first_hidden] if is_hidden else graph.entries[number].attr
            blocks[buffer] = memory.holding(cell)
    swaps = []
    for cell, number in traced.state.items():
        if number in results and blocks.get(results[number]) is not memory.holding(cell):
            assert results[number] not in blocks
            swaps.append(memory.pair(cell, sizes[results[number]]))
            blocks[results[number]] = swaps[-1][1]
    blocks |= memory.scratch({buffer: size for buffer, size in enumerate(sizes) if buffer not in blocks})

    launches = [
        (launch, [(blocks[buffer], part or 0) for buffer, part in zip(launch.buffers, parts)])
        for launch, parts, _ in pieces_of(plan, arguments, target, {})
    ]
    return _Program(traced, launches, {number: blocks[buffer] for number, buffer in (buffers | results).items()}, swaps)


def _described(program: _Program, shaders: dict[str, int], target: Target) -> dict[str, Any]:
    traced, firsts = program.traced, {number: block.first for number, block in program.blocks.items()}
    return {
        "launches": [
            [
                shaders[launch.kernel.source],
                [block.first + part for block, part in bound],
                launch.words.tolist(),
                *_extent(launch),
            ]
            for launch, bound in program.launches
        ],
        "breaks": _breaks([launch for launch, _ in program.launches]),
        "inputs": [firsts.get(number) for number in range(traced.first_hidden)],
        "updates": [firsts.get(traced.updates.get(number, -1)) for number in range(traced.first_hidden)],
        "outputs": [firsts.get(number) for number in traced.results],
        "swaps": [
            [old.first + part, new.first + part] for old, new in program.swaps for part in range(target.parts(old.size))
        ],
        "checks": [
            {
                "buffer": firsts[number],
                "bytes": traced.graph.entries[number].dtype.itemsize,
                "limit": check.limit,
                "message": str(check.error(2 * _PROBE)).split(str(_PROBE)),
            }
            for number, check in traced.graph.checks
        ],
    }


def describe(functions: Sequence[Sequence[Traced]], weights: Weights, target: Target) -> dict[str, Any]:
    """Return the plan of one back end, given the trace of each size of each function."""
    memory = Memory(weights, target)
    programs = [[_placed(traced, weights, memory, target) for traced in sizes] for sizes in functions]
    sizes = memory.lay_out()
    kernels = {
        launch.kernel.source: launch.kernel for each in programs for program in each for launch, _ in program.launches
    }
    shaders = {source: number for number, source in enumerate(kernels)}
    return {
        **({"vertex": VERTEX_SHADER} if target.draws else {}),
        "sizes": sizes,
        "part": target.part_bytes,
        "shaders": [*map(_shader, kernels.values())],
        "weights": memory.contents(),
        "programs": [[_described(program, shaders, target) for program in each] for each in programs],
    }
