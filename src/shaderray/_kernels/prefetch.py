"""Loads that start a turn of a loop before they are needed.

A thread stalls at the first use of what it has loaded. So the words wait as they came from memory, and the program's
arithmetic is done only when they are taken.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

from shaderray._graph.dtypes import FLOAT16, FLOAT32
from shaderray._graph.primitives import CAST
from shaderray._kernels.elements import Element, ElementVariable, scalar
from shaderray._kernels.program import BELOW, LOAD, PICK, Program, evaluate
from shaderray._shader.control import Variable
from shaderray._shader.ir import ZERO, Value, const, emit
from shaderray._shader.memory import Buffer
from shaderray._shader.types import F32, U32

Places: TypeAlias = Sequence[Sequence[Value]]  # the coordinates of some runs
Runs: TypeAlias = list[list[Element]]  # the lanes of each

_MOST_LOADS = 2


class _Noting(NamedTuple):
    """Stands for a buffer, and notes each load."""

    buffer: Buffer
    asked: list[Value]

    def load(self, index: Value, words: int = 1, guarded: bool = False) -> Value:
        self.asked.append(self.buffer.load(index, words, guarded))
        return self.asked[-1]


class _Replaying(NamedTuple):
    """Stands for a buffer, and answers each load with the next of some words."""

    answers: Iterator[Value]

    def load(self, index: Value, words: int = 1, guarded: bool = False) -> Value:
        return next(self.answers)


def _widened_by_driver(half: Value) -> Value:
    """Return the bits of a float16 as a float32. That takes one instruction, but may flush subnormals."""
    word = half.args[0] if half.op == "and" and half.args[1] is const(U32, 0xFFFF) else half
    if word.op == "shr" and word.args[1] is const(U32, 16):
        return emit("high_half", F32, word.args[:1]).bits
    return emit("low_half", F32, (word,)).bits


def driver_flushes_halves() -> Value:
    return _widened_by_driver(ZERO + 1).eq(0)


class Prefetch:
    """Holds some runs of a program: at first, those at `places`."""

    def __init__(self, program: Program, buffers: Sequence[Buffer], run: int, places: Places) -> None:
        self._program, self._buffers, self._run = program, buffers, run
        # More words would crowd the registers; and the positions in a pad or a gather cost too much to find twice.
        self._is_raw = len(program.find(LOAD)) <= _MOST_LOADS and not (program.find(BELOW) or program.find(PICK))
        if self._is_raw:
            asked = self._loads(places)
            variables = {word: Variable(word) for word in dict.fromkeys(asked)}  # lanes share loads
            self._words = [variables[word] for word in asked]
        else:
            runs = self._evaluate(places, buffers)
            self._elements = [[ElementVariable(program.dtype, x) for x in lanes] for lanes in runs]
        op, dtype, args, _ = program.steps[program.results[0]]
        self.widens = self._is_raw and op == CAST and (program.steps[args[0]].dtype, dtype) == (FLOAT16, FLOAT32)
        self._before_widening = args if self.widens else ()

    def fetch(self, places: Places) -> None:
        if self._is_raw:
            for variable, word in dict(zip(self._words, self._loads(places), strict=True)).items():
                variable.set(word)
            return
        for variables, lanes in zip(self._elements, self._evaluate(places, self._buffers)):
            for held, x in zip(variables, lanes):
                held.set(x)

    def take(self, places: Places, wanted: Sequence[int] = ()) -> Runs:
        """Return the runs that were last fetched, which lay at `places`."""
        if not self._is_raw:
            return [[held.get() for held in variables] for variables in self._elements]
        values = {variable: variable.get() for variable in dict.fromkeys(self._words)}
        source = _Replaying(values[variable] for variable in self._words)
        return self._evaluate(places, [source] * len(self._buffers), wanted)

    def take_hastily(self, places: Places) -> Runs:
        """As `take`, but wrong if the program `widens` float16 and the `driver_flushes_halves`."""
        runs = self.take(places, self._before_widening)
        return [[_widened_by_driver(scalar(x)) for x in lanes] for lanes in runs] if self.widens else runs

    def _evaluate(self, places: Places, buffers: Sequence[object], wanted: Sequence[int] = ()) -> Runs:
        run, sources = self._run, cast(Sequence[Buffer], buffers)
        return [[evaluate(self._program, sources, at, lane, run, wanted)[0] for lane in range(run)] for at in places]

    def _loads(self, places: Places) -> list[Value]:
        """Return the loads in the order in which the program asks for them."""
        asked: list[Value] = []
        self._evaluate(places, [_Noting(buffer, asked) for buffer in self._buffers])
        return asked
