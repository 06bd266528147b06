"""Takes the numbers out of a fused expression, so that one shader serves every size."""

from collections.abc import Sequence
from math import prod
from typing import Any, Literal, NamedTuple

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.limits import MOST_ELEMENTS, MOST_POSITIONS, require_countable
from shaderray._compiler.linear import Linear, variable
from shaderray._compiler.sizing import LARGE
from shaderray._compiler.symbolic import maximum
from shaderray._graph.dtypes import INT32, INT64, UINT32, DType
from shaderray._graph.view import Shape, collapse_axes
from shaderray._kernels.elements import word_count
from shaderray._kernels.operations import operation_cost
from shaderray._kernels.program import (
    BELOW,
    COORDINATE,
    FOLD,
    LINEAR,
    LOAD,
    NUMBER,
    PARAMETER,
    PICK,
    PRODUCT,
    QUOTIENT,
    Load,
    Param,
    Program,
    Step,
)
from shaderray._shader.control import Cost
from shaderray._shader.ir import HEADER_WORDS
from shaderray._shader.target import Target
from shaderray._shader.work import LINE_BYTES

_CACHE_BYTES = 1 << 20  # of a small GPU
_FREE_TERMS = 4  # of a position; the lanes of a thread share most of that work
MOST_WORDS = 768  # a launch's window holds 4,096, which leaves the rest to the tables of the math functions


class TooManyParameters(MemoryError):
    """A kernel is past its budget, so that less must be fused into it."""


class Parameters:
    """What one launch reads: buffers, and the words after its header, each linear in the plan's arguments."""

    def __init__(self, most: int = MOST_ELEMENTS) -> None:
        self.inputs: list[int] = []
        self.words: list[Linear] = []
        self.longest = 0  # the most elements that its programs number in a row
        self.most = most  # and the most that its kernel can
        self.crosses_memory = False  # neighbouring threads load from far apart, in an array that no cache holds

    def team(self, levels: int, elements: int) -> Param | int:
        """Return the levels of a team: as a constant where that pays, which saves each thread many registers."""
        return levels if elements >= LARGE or not levels else self.add("levels", levels)

    def sizes(self, **numbers: int) -> tuple[Param, ...]:
        return tuple(map(self.add, numbers, numbers.values()))

    def add(self, role: str, word: Linear | int) -> Param:
        if len(self.words) == MOST_WORDS:
            raise TooManyParameters(f"one operation needs over {MOST_WORDS} sizes and strides; use fewer axes")
        self.words.append(word if isinstance(word, Linear) else Linear(word))
        index = HEADER_WORDS + len(self.words) - 1
        return index, f"{role}{index}"


class Layout(NamedTuple):
    step: int  # the number of the load in the program
    dtype: DType
    size: int  # the elements that it reads
    strides: Shape  # bytes, along each of the program's axes
    near: int  # the axis with the smallest


class Expression:
    """The live steps of a `Fusion`, over the fewest axes."""

    def __init__(self, fusion: Fusion, results: Sequence[int], output: int | None = None) -> None:
        """`output` is the buffer that the kernel writes, if it reads that too."""
        self._results, self._output = results, output
        self.dtype = fusion.steps[results[0]].dtype
        live = set(results)
        for number in reversed(range(len(fusion.steps))):
            if number in live:
                live.update(fusion.steps[number].args)
        self._steps = {number: fusion.steps[number] for number in sorted(live)}
        self._dtypes = [step.dtype for step in fusion.steps]

        # A fusion's first steps are its coordinates, so an axis has the number of its variable.
        factors = [dict(step.attr.terms) for step in self._steps.values() if step.op == LINEAR]
        self.shapes: list[Shape] = []
        self._axes: list[int] = []
        start = 0
        for group in fusion.groups:
            strides = [tuple(found.get(start + axis, 0) for axis in range(len(group))) for found in factors]
            sizes, axes = collapse_axes(group, strides)
            self.shapes.append(sizes or (1,))
            self._axes += [start + axis for axis in axes] or [-1]
            start += len(group)
        self._coordinates = start

        self._varying = {self._axes[-1]}  # the steps that differ along the last axis
        for number, step in self._steps.items():
            if step.op != FOLD and self._varying.intersection(step.args):
                self._varying.add(number)

    def find(self, op: str) -> list[int]:
        return [number for number, step in self._steps.items() if step.op == op]

    def cost(self, target: Target) -> Cost:
        total = Cost()
        for op, dtype, args, attr in self._steps.values():
            if op == FOLD:
                total = total.plus(operation_cost(attr, (dtype, dtype), dtype, target))
            elif op in (LOAD, QUOTIENT, PICK, BELOW, NUMBER):
                total = total.plus(Cost(4))
            elif op == LINEAR:
                total = total.plus(Cost(2 * max(len(args) - _FREE_TERMS, 0)))
            elif op not in (COORDINATE, PARAMETER, PRODUCT):
                total = total.plus(operation_cost(op, tuple(self._dtypes[arg] for arg in args), dtype, target))
        return total

    def layouts(self) -> list[Layout]:
        """Tell how each load that moves lies in memory; the largest comes first."""
        sizes, found = sum(self.shapes, ()), []
        for place, step in enumerate((s for s in self._steps.values() if s.op != COORDINATE), len(self._axes)):
            if step.op == LOAD:
                factors = dict(self._steps[step.args[0]].attr.terms)
                strides = tuple(
                    abs(factors.get(axis, 0)) * step.dtype.itemsize if axis >= 0 else 0 for axis in self._axes
                )
                if moving := [axis for axis, stride in enumerate(strides) if stride]:
                    near = min(reversed(moving), key=strides.__getitem__)
                    found.append(Layout(place, step.dtype, prod(sizes[axis] for axis in moving), strides, near))
        return sorted(found, key=lambda layout: -layout.size)

    def is_near_last_group(self) -> bool:
        """Tell whether neighbours in memory lie along the last group of axes."""
        layouts = sorted(self.layouts(), key=lambda layout: -self._elements_read(layout))
        return all(layout.near >= len(self._axes) - len(self.shapes[-1]) for layout in layouts[:1])

    def _elements_read(self, layout: Layout) -> int:
        """A gather of whole rows reads one for each of its indices."""
        steps = [step for step in self._steps.values() if step.op != COORDINATE]
        reached = set(steps[layout.step - len(self._axes)].args)
        for number in reversed(self._steps):
            if number in reached:
                reached.update(self._steps[number].args)
        is_gather = any(self._steps[number].op == PICK for number in reached)
        if not is_gather or layout.strides[layout.near] != layout.dtype.itemsize:
            return layout.size
        return prod(size for axis, size in zip(self._axes, sum(self.shapes, ())) if axis in reached)

    def _crosses_memory(self, draws: bool) -> bool:
        """Threads follow the largest load through memory, but those that draw a map follow its last axis."""
        layouts = self.layouts()
        across = (layout for layout in layouts if layout.strides[-1 if draws else layouts[0].near] >= LINE_BYTES)
        return any(layout.size * LINE_BYTES > _CACHE_BYTES for layout in across)

    def aligned_run(self, most: int) -> int:
        """Return the most neighbours along the last axis, up to `most`, that can share their loads."""
        run = min(most, 16 // self.widest_load())
        while run > 1 and (self.shapes[-1][-1] % run or self.lane_patterns(run) - {"aligned"}):
            run //= 2
        return run

    def _terms(self, linear: Linear) -> list[tuple[int, int]]:
        return [(n, factor) for n, factor in linear.terms if n >= self._coordinates or (n >= 0 and n in self._axes)]

    def widest_load(self) -> int:
        return max((step.dtype.itemsize for step in self._varying_loads()), default=1)

    def _varying_loads(self) -> list[Step]:
        return [step for number, step in self._steps.items() if step.op == LOAD and number in self._varying]

    def _lanes(self, load: Step, run: int) -> Literal["scattered", "unaligned", "aligned"]:
        linear: Linear = self._steps[load.args[0]].attr
        terms = self._terms(linear) + [term for term in linear.terms if term[0] < 0]
        if [term for term in terms if term[0] >= 0 and term[0] in self._varying] != [(self._axes[-1], 1)]:
            return "scattered"
        group = min(run, 16 // load.dtype.itemsize)
        others = [linear.constant, *(factor for number, factor in terms if number != self._axes[-1] or number < 0)]
        return "unaligned" if any(other % group for other in others) else "aligned"

    def lane_patterns(self, run: int) -> set[str]:
        """Tell how the loads for `run` neighbouring elements of a row lie in memory."""
        return {self._lanes(load, run) for load in self._varying_loads()}

    def program(self, parameters: Parameters, run: int = 1, draws: bool = False) -> Program:
        """Return the structure, and add its numbers to `parameters`. With a `run`, lanes share loads."""
        # Alignment is taken for the kernel as a whole, or each load would double the number of shaders.
        all_aligned = "unaligned" not in self.lane_patterns(run)
        for number in self.find(PICK):
            require_countable(self._steps[number].attr, "indexing by an array", MOST_POSITIONS)
        parameters.longest = maximum(parameters.longest, *map(prod, self.shapes))
        parameters.crosses_memory |= self._crosses_memory(draws)
        sizes = tuple(tuple(parameters.add("size", size) for size in shape[1:]) for shape in self.shapes)
        steps = [Step(COORDINATE, UINT32, (), axis) for axis in range(len(self._axes))]
        numbers = {axis: place for place, axis in enumerate(self._axes)}
        shared: dict[Linear, tuple[Param | None, ...]] = {}
        for number, step in self._steps.items():
            op, dtype, args, _ = step
            attr: Any = step.attr
            if op == COORDINATE:
                continue
            if op == LINEAR:
                moving = Linear(0, terms := tuple(self._terms(attr)))
                if moving not in shared:
                    shared[moving] = tuple(None if f == 1 else parameters.add("stride", f) for _, f in terms)
                offset = Linear(attr.constant, tuple(term for term in attr.terms if term[0] < 0))
                args, attr = tuple(n for n, _ in terms), (shared[moving], parameters.add("offset", offset))
            elif op == PICK:
                attr = parameters.add("size", attr), INT64 if attr > MOST_ELEMENTS else INT32
            elif op in (QUOTIENT, BELOW):
                attr = parameters.add("size", attr)
            elif op == PARAMETER:
                attr = tuple(parameters.add("scalar", variable(~(attr + k))) for k in range(word_count(dtype)))
            elif op == LOAD:
                buffer, guarded = attr
                if buffer != self._output and buffer not in parameters.inputs:
                    parameters.inputs.append(buffer)
                attr = Load(0 if buffer == self._output else parameters.inputs.index(buffer) + 1, guarded)
                if run > 1 and self._lanes(step, run) != "scattered":
                    attr = attr._replace(lanes="aligned" if all_aligned else "unaligned" if draws else "scattered")
            numbers[number] = len(steps)
            steps.append(Step(op, dtype, tuple(numbers[arg] for arg in args), attr))
        return Program(tuple(steps), tuple(numbers[result] for result in self._results), sizes, len(parameters.inputs))
