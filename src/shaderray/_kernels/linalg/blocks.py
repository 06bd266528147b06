"""Where the kernels find their matrices: as blocks of a buffer, or through a fused expression."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.kernel import input_buffers
from shaderray._kernels.linalg.numbers import Number
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import when
from shaderray._shader.ir import COUNT, FIRST, Like, Value, coerce, parameter, vector
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, thread, workgroup
from shaderray._shader.types import U32

MOST_SIZE = 1 << 15  # no buffer holds a larger square matrix


class Block(NamedTuple):
    """Element `(i, j)` of matrix `b` of a stack lies at `start + b * step + j * pitch + i`."""

    buffer: int  # 0 is the kernel's output
    start: Param
    pitch: Param
    step: Param


def bindings(inputs: int) -> list[Buffer]:
    return [Buffer("result", "write"), *input_buffers(inputs)]


class Matrix:
    def __init__(self, buffer: Buffer, dtype: DType, start: Value, pitch: Like) -> None:
        self._buffer, self._dtype, self._start, self._pitch = buffer, dtype, start, pitch

    @staticmethod
    def of(block: Block, buffers: Sequence[Buffer], dtype: DType, number: Value) -> "Matrix":
        start, pitch, step = (parameter(*param) for param in block[1:])
        return Matrix(buffers[block.buffer], dtype, start + number * step, pitch)

    def at(self, i: Like, j: Like) -> "Matrix":
        return Matrix(self._buffer, self._dtype, self._place((i, j)), self._pitch)

    def _place(self, at: tuple[Like, Like]) -> Value:
        return self._start + at[1] * self._pitch + at[0]

    def __getitem__(self, at: tuple[Like, Like]) -> Number:
        return Number.of(elements.load(self._buffer, self._place(at), self._dtype), self._dtype)

    def __setitem__(self, at: tuple[Like, Like], number: Number) -> None:
        elements.store(self._buffer, self._place(at), number.element, self._dtype)

    def word(self, i: Like, j: Like) -> Value:
        """Read an integer that `set_word` has left in the place of a number."""
        return elements.words_of(self._buffer.load(self._place((i, j)), elements.word_count(self._dtype)))[0]

    def set_word(self, i: Like, j: Like, word: Value) -> None:
        self._buffer.store(self._place((i, j)), vector([word] * elements.word_count(self._dtype)))


def read(
    program: Program, buffers: Sequence[Buffer], number: Value, i: Like, j: Like, lane: int = 0, run: int = 1
) -> Number:
    """Return element `(i, j + lane)` of one matrix, by a program over (stack, rows, columns). A `run` shares loads."""
    at = [*unravel(number, program.sizes[0]), coerce(i, U32), coerce(j, U32)]
    return Number.of(evaluate(program, buffers, at, lane, run)[0], program.dtype)


@contextmanager
def item_of_workgroup() -> Iterator[Value]:
    with when(workgroup() < COUNT):
        yield FIRST + workgroup()


@contextmanager
def item_of_thread() -> Iterator[Value]:
    number = workgroup() * WORKGROUP_SIZE + thread()
    with when(number < COUNT):
        yield FIRST + number
