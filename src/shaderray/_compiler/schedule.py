"""A plan in the making: what the kernel families add their launches and buffers to."""

from array import array
from collections.abc import Callable, Sequence
from math import prod
from operator import truediv
from typing import Any, TypeVar

from shaderray._compiler.absorb import absorb
from shaderray._compiler.fusion import Fusion
from shaderray._compiler.limits import require_countable, require_fit, require_modest
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.materialize import Storing, is_check, nbytes
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.plan import Launch, Plan, Seams
from shaderray._compiler.sizing import ceil_divide
from shaderray._compiler.snapshot import Edge, Graph
from shaderray._compiler.symbolic import deferred, example_of, maximum, minimum, pinned
from shaderray._compiler.watchdog import TICKS, pieces, workgroup_ticks
from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import DATA, EMPTY, MATMUL, REDUCE, SCALAR, SCAN, STORED, WRITES
from shaderray._graph.view import Shape
from shaderray._kernels.kernel import Kernel
from shaderray._kernels.plain import smallest_run
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

_WORKGROUP_BYTES = 1 << 18  # few workgroups move more, so a launch with fewer touches only a slice of its buffers
STAGED = -1  # the source of an edge that reads `Schedule.staged`: a value that was written to a buffer first
_MODEST = STORED - {REDUCE, SCAN, MATMUL, DATA, EMPTY, *WRITES}  # the families that `require_modest`

Spec = TypeVar("Spec")


class Schedule:
    def __init__(self, graph: Graph, target: Target, most_instances: int) -> None:
        self.graph, self.target = graph, target
        self.storing = Storing(graph, target, most_instances)
        self.cores, self.order = absorb(self.storing)
        self._inputs = [position for position, record in enumerate(graph) if record.op == DATA]
        self.buffers = {position: buffer for buffer, position in enumerate(self._inputs)}  # of stored records
        self.position = 0  # of the record whose launches are being added
        self.staged = 0
        self._sizes = [nbytes(graph[position]) for position in self._inputs]
        self._launches: list[Launch] = []
        self._seams: list[Seams | None] = []
        self.in_parts = {buffer for buffer, size in enumerate(self._sizes) if size > target.max_bytes}
        self._builders: dict[Kernel, tuple[Callable[[Any, Target], Kernel], Any]] = {}

    @property
    def core(self) -> int:
        """The record whose family makes the present one: itself, unless it is an epilogue."""
        return self.cores.get(self.position, self.position)

    def allocate(self, size: int, dtype: DType) -> int:
        """Return a new buffer of `size` elements."""
        record = self.graph[self.position]
        is_result = (size, dtype) == (prod(record.shape), record.dtype)
        kept = f"the result of {record.op}" if is_result else f"the working memory of {self.graph[self.core].op}"
        if size * dtype.itemsize > self.target.max_bytes:
            require = require_modest if self.graph[self.core].op in _MODEST else require_fit
            require(size, dtype, self.target, f"storing {kept}")
            self.in_parts.add(len(self._sizes))
        self._sizes.append(size * dtype.itemsize)
        return len(self._sizes) - 1

    def has_more_words(self, most: int) -> bool:
        """Tell whether any buffer so far has over `most` words."""
        return any(self._sizes[buffer] > 4 * most for buffer in self.in_parts)

    def fusion(self, *groups: Shape) -> Fusion:
        return Fusion(self.graph, lambda p: self.staged if p == STAGED else self.buffers.get(p), *groups)

    def finished(self, fusion: Fusion, element: int, groups: int | None = None) -> int:
        """Return the step for what is stored, given the step for an element of the core. See `Fusion.read_whole`."""
        fusion.given[self.core] = element
        return fusion.read_whole(self.position, groups)

    def rows_of(self, edge: Edge) -> Expression:
        """Return the elements of `edge`, with its last axis in a group of its own."""
        fusion = self.fusion(edge.view.shape[:-1], edge.view.shape[-1:])
        return Expression(fusion, [fusion.read(edge, fusion.coordinates)])

    def rows_in(self, buffer: int, dtype: DType, rows: int, length: int) -> Expression:
        """As `rows_of`, for what an earlier pass wrote."""
        fusion = self.fusion((rows,), (length,))
        return Expression(fusion, [fusion.load(buffer, dtype, fusion.flat(0))])

    def kernel(self, build: Callable[[Spec, Target], Kernel], spec: Spec) -> Kernel:
        """Every kernel is built through this, since a shader can hold no symbol."""
        kernel = build(spec := pinned(spec), self.target)
        self._builders[kernel] = build, spec
        return kernel

    def fill(
        self,
        kernel: Kernel,
        size: int,
        dtype: DType,
        parameters: Parameters,
        items: int | None = None,
        per_workgroup: int = WORKGROUP_SIZE,
    ) -> int:
        """Launch `kernel` into a new buffer, and return that. Without `items`, it is in the plain form."""
        out = self.allocate(size, dtype)
        items = items or ceil_divide(size, smallest_run(dtype, self.target))
        self.launch(kernel, [out, *parameters.inputs], parameters, items, per_workgroup)
        return out

    def launch(
        self,
        kernel: Kernel,
        buffers: Sequence[int],
        parameters: Parameters,
        items: int,
        per_workgroup: int = WORKGROUP_SIZE,
        first: Linear = Linear(),  # noqa: B008 - a tuple
        group: Any = None,
    ) -> None:
        """Run `kernel` on the items from `first`: in several launches, if one would take too long."""
        require_countable(parameters.longest, self.graph[self.core].op, parameters.most)
        seams = None
        if not self.in_parts.isdisjoint(buffers) and group is None:
            seams = Seams(*self._builders[kernel], tuple(self._sizes[buffer] for buffer in buffers), per_workgroup)
        is_counted = not is_check(self.graph[self.position])
        workgroups, ticks = ceil_divide(items, per_workgroup), workgroup_ticks(kernel, parameters)
        for low, high in pieces(workgroups, ticks, self.target.draws, kernel.threads):
            start, stop, count = low * per_workgroup, minimum(high * per_workgroup, items), high - low
            header = Linear(), combine(start, [(first, 1)]), Linear(stop - start)
            linears = [*header, *parameters.words, *[Linear()] * 3][: kernel.parameters]
            words = deferred(array, "I", (*(linear.constant & 0xFFFFFFFF for linear in linears), *kernel.constants))
            patches = tuple((k, ~number, factor) for k, linear in enumerate(linears) for number, factor in linear.terms)
            spent = deferred(truediv, count * ticks, TICKS), deferred(truediv, count, workgroups)
            self._launches.append(Launch(kernel, tuple(buffers), words, patches, count, is_counted, group, *spent))
            self._seams.append(seams)

    def finish(self) -> Plan:
        outlives = self.storing.outlives
        outputs = {p: buffer for p, buffer in self.buffers.items() if p in outlives and self.graph[p].op != DATA}
        numbers, allocations = self._share_buffers(set(outputs.values()))
        written = {launch.buffers[0] for launch in self._launches}
        return Plan(
            inputs=tuple(self._inputs),
            allocations=tuple(allocations),
            launches=tuple(
                launch._replace(buffers=tuple(numbers[b] for b in launch.buffers)) for launch in self._launches
            ),
            outputs=tuple((position, numbers[buffer]) for position, buffer in sorted(outputs.items())),
            consumed=tuple(position for buffer, position in enumerate(self._inputs) if buffer in written),
            reused=tuple(p for p in outlives if p not in self.buffers and self.graph[p].op != SCALAR),
            traffic=sum(
                minimum(sum(self._sizes[buffer] for buffer in launch.buffers), launch.workgroups * _WORKGROUP_BYTES)
                for launch in self._launches
            ),
            seams=tuple(self._seams) if any(self._seams) else (),
        )

    def _share_buffers(self, kept: set[int]) -> tuple[dict[int, int], list[int]]:
        """Let a buffer take the place of one of about its size that has been read for the last time.

        A template makes the choices of its example at every size, or each pair of buffers would cut its class in three.
        """
        last_use = {buffer: step for step, launch in enumerate(self._launches) for buffer in launch.buffers}
        start = len(self._inputs)
        numbers = {buffer: buffer for buffer in range(start)}
        allocations: list[int] = []
        free: list[int] = []
        in_parts: set[int] = set()
        for step, used in enumerate([*(launch.buffers for launch in self._launches), tuple(kept)]):
            for buffer in used:
                if buffer in numbers:
                    continue
                size, least = self._sizes[buffer], example_of(self._sizes[buffer])
                alike = [n for n in free if (n in in_parts) == (buffer in self.in_parts)]
                fitting = [n for n in alike if least <= example_of(allocations[n - start]) <= least + least // 4]
                # A result outlives the plan, so at no size may it hold far more than it needs.
                if fitting and (buffer not in kept or allocations[fitting[-1] - start] <= 2 * size):
                    number = numbers[buffer] = fitting[-1]
                    allocations[number - start] = maximum(allocations[number - start], size)
                    free.remove(number)
                else:
                    numbers[buffer] = start + len(allocations)
                    allocations.append(size)
                    in_parts.update([numbers[buffer]] * (buffer in self.in_parts))
            free += [numbers[b] for b in dict.fromkeys(used) if b >= start and b not in kept and last_use[b] == step]
        return numbers, allocations
