"""Takes the numbers out of a fused expression, so that one shader serves every size."""

from collections.abc import Sequence
from typing import Any, Literal

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, variable
from shaderray._graph.dtypes import UINT32
from shaderray._graph.view import Shape, collapse_axes
from shaderray._kernels.elements import word_count
from shaderray._kernels.program import (
    BELOW,
    COORDINATE,
    LINEAR,
    LOAD,
    PARAMETER,
    PICK,
    QUOTIENT,
    Load,
    Param,
    Program,
    Step,
)
from shaderray._shader.ir import HEADER_WORDS


class Parameters:
    """The words of one launch after its header. Each is linear in the plan's arguments."""

    def __init__(self) -> None:
        self.words: list[Linear] = []

    def add(self, role: str, word: Linear | int) -> Param:
        self.words.append(word if isinstance(word, Linear) else Linear(word))
        index = HEADER_WORDS + len(self.words) - 1
        return index, f"{role}{index}"


class Expression:
    """The live steps of a `Fusion`, over the fewest axes."""

    def __init__(self, fusion: Fusion, results: Sequence[int], output: int | None = None) -> None:
        """`output` is the buffer that the kernel writes, if it reads that too."""
        self._results = results
        live = set(results)
        for number in reversed(range(len(fusion.steps))):
            if number in live:
                live.update(fusion.steps[number].args)
        self._steps = {number: fusion.steps[number] for number in sorted(live)}
        loaded = (step.attr[0] for step in self._steps.values() if step.op == LOAD)
        self.inputs: list[int] = [buffer for buffer in dict.fromkeys(loaded) if buffer != output]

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
            if self._varying.intersection(step.args):
                self._varying.add(number)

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
        sizes = tuple(tuple(parameters.add("size", size) for size in shape[1:]) for shape in self.shapes)
        steps = [Step(COORDINATE, UINT32, (), axis) for axis in range(len(self._axes))]
        numbers = {axis: place for place, axis in enumerate(self._axes)}
        shared: dict[tuple[tuple[int, int], ...], tuple[Param | None, ...]] = {}
        for number, step in self._steps.items():
            op, dtype, args, _ = step
            attr: Any = step.attr
            if op == COORDINATE:
                continue
            if op == LINEAR:
                terms = tuple(self._terms(attr))
                if terms not in shared:
                    shared[terms] = tuple(None if f == 1 else parameters.add("stride", f) for _, f in terms)
                offset = Linear(attr.constant, tuple(term for term in attr.terms if term[0] < 0))
                args, attr = tuple(n for n, _ in terms), (shared[terms], parameters.add("offset", offset))
            elif op in (QUOTIENT, PICK, BELOW):
                attr = parameters.add("size", attr)
            elif op == PARAMETER:
                attr = tuple(parameters.add("scalar", variable(~(attr + k))) for k in range(word_count(dtype)))
            elif op == LOAD:
                buffer, guarded = attr
                attr = Load(self.inputs.index(buffer) + 1 if buffer in self.inputs else 0, guarded)
                if run > 1 and self._lanes(step, run) != "scattered":
                    attr = attr._replace(lanes="aligned" if all_aligned else "unaligned" if draws else "scattered")
            numbers[number] = len(steps)
            steps.append(Step(op, dtype, tuple(numbers[arg] for arg in args), attr))
        return Program(tuple(steps), tuple(numbers[result] for result in self._results), sizes, len(self.inputs))
