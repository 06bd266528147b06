"""The interpreter: one workgroup that runs a list of instructions, with a barrier after each.

An instruction is a map, or a fold of a map, over strided operands. It is made of quads, four words each:

    head            layout, rows, the terms of each row (1 for a map), counts
    inner axes      for each, the innermost first: its size and, as a float, 1 / size; then its strides
    outermost axis  its strides: in bytes, for the result and three operands
    indices         for a gather or a scatter: the size and stride of two indexed axes
    places          two quads: for the result and three operands, the binding and the first byte
    scalars         a quad for each operand whose binding is IMMEDIATE; its first byte counts from the places

Sizes, offsets and strides are data, so one shader serves every program that keeps to its opcodes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shaderray._graph.dtypes import INT32, UINT32, DType
from shaderray._graph.primitives import GATHER, IOTA, SCATTER
from shaderray._kernels.casts import cast
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, from_words, scalar, to_words, word_count, words_of
from shaderray._kernels.fold import SERIAL, Reducer
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.team import MOST_LEVELS
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import COUNT, Value, const, minimum, select, vector
from shaderray._shader.memory import Buffer, Shared, Table, barrier, storage_barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import F32, QUAD, U32

BINDINGS = 8  # which every device has; the first is the arena
IMMEDIATE = BINDINGS
HEADER = 4  # words of the launch before its instructions
MOST_WORDS = 3072 - HEADER  # the rest of the window is for the tables of the math functions
MOST_OPERANDS, MOST_AXES = 3, 8
TURNS = 16  # elements for each thread, at most; beyond them a kernel of many workgroups is faster

_WIDTH_BIT, _FOLD_BIT, _OPCODE_BIT = 2, 14, 15  # of the layout: two bits count operands, and each width has three
_PROGRAM = Table((0,) * MOST_WORDS)


class Opcode(NamedTuple):
    """A gather's operands are its indices and then its source, and a scatter's its indices and then its value."""

    op: str
    operands: tuple[DType, ...]
    result: DType
    join: str | None = None  # the operation that folds its results


def layout_word(opcode: Opcode, number: int) -> int:
    dtypes = enumerate((opcode.result, *opcode.operands))
    widths = sum(dtype.itemsize.bit_length() - 1 << _WIDTH_BIT + 3 * place for place, dtype in dtypes)
    return len(opcode.operands) | widths | bool(opcode.join) << _FOLD_BIT | number << _OPCODE_BIT


def counts_word(inner_axes: int, levels: int, rounds: int, quads: int) -> int:
    """`levels` are those of the team that folds a row, and `quads` those before the places."""
    return inner_axes | levels << 8 | rounds << 16 | quads << 24


def _switch(number: Value, cases: Sequence[tuple[int, Callable[[], None]]]) -> None:
    """Run the case of a `number`, if there is one, after a binary search. The cases are in order."""
    if len(cases) <= 3:
        for key, run in cases:
            with when(number.eq(key)):
                run()
        return
    half = len(cases) // 2
    for is_here, part in ((number < cases[half][0], cases[:half]), (number >= cases[half][0], cases[half:])):
        with when(is_here):
            _switch(number, part)


def _as_quad(element: Element, dtype: DType) -> Value:
    return vector([*to_words(element, dtype), *[const(U32, 0)] * 3][:4])


def _of_quad(quad: Value, dtype: DType) -> Element:
    return from_words(words_of(quad)[: word_count(dtype)], dtype)


def _zeros() -> Variable:
    return Variable(vector([const(U32, 0)] * 4))


class _Instruction:
    """Reads the instruction at quad `start`. Place 0 is the result, and the operands follow."""

    def __init__(self, start: Value, buffers: Sequence[Buffer]) -> None:
        self._start, self._buffers = start, buffers
        self._layout, self.rows, self.terms, counts = words_of(_PROGRAM.quad(start))
        self.number, self.operands = self._layout >> _OPCODE_BIT, self._layout & 3
        self.is_fold = (self._layout & 1 << _FOLD_BIT).ne(0)
        self._inner_axes, self.levels, self.rounds, quads = (counts >> bit & 0xFF for bit in (0, 8, 16, 24))
        self._places = start + quads
        places = [word for k in range(2) for word in words_of(_PROGRAM.quad(self._places + k))]
        self._bindings, self._firsts = places[::2], places[1::2]
        self.stop = sum((binding.eq(IMMEDIATE).to(U32) for binding in self._bindings[1:]), self._places + 2)

    def width(self, place: int) -> Value:
        """Return the logarithm of an element's bytes."""
        return self._layout >> _WIDTH_BIT + 3 * place & 7

    def positions(self, index: Value) -> list[Variable]:
        """Return the byte at which each place has its element `index`."""
        found, rest = [*map(Variable, self._firsts)], Variable(index)

        def advance(coordinate: Value, strides: Value) -> None:
            for position, stride in zip(found, words_of(_PROGRAM.quad(strides))):
                position.set(position.get() + coordinate * stride)

        with loop(self._inner_axes, most=MOST_AXES) as axis:
            size, inverse, _, _ = words_of(_PROGRAM.quad(self._start + 1 + 2 * axis))
            whole = rest.get()
            quotient = ((whole.to(F32) + 0.5) * inverse.bitcast(F32)).to(U32)  # exact, for so few elements
            advance(whole - quotient * size, self._start + 2 + 2 * axis)
            rest.set(quotient)
        advance(rest.get(), self._start + 1 + 2 * self._inner_axes)
        return found

    def picked(self, index: Element, dtype: DType, number: int) -> Value:
        """Return how far an index moves a position. It is wrapped and clamped, as in a fused kernel."""
        size, stride = words_of(_PROGRAM.quad(self._places - 1))[2 * number : 2 * number + 2]
        signed = scalar(cast(index, dtype, INT32))
        return minimum(signed.bits + select(signed < 0, size, 0), size - 1) * stride

    def _in_buffer(self, place: int, cases: Sequence[Callable[[], None]]) -> None:
        """Run the case of a place's binding. The arena is the likeliest."""
        with when(self._bindings[place].eq(0)):
            cases[0]()
        with when(self._bindings[place].ne(0)):
            _switch(self._bindings[place], list(enumerate(cases))[1:])

    def _each_word(self, place: int, step: Callable[[int], None]) -> None:
        step(0)
        with when(self.width(place) > 2):
            step(1)
            with when(self.width(place) > 3):
                step(2)
                step(3)

    def load(self, place: int, byte: Value) -> Value:
        words = [Variable(const(U32, 0)) for _ in range(4)]

        def reader(read: Callable[[Value], Value]) -> Callable[[], None]:
            return lambda: self._each_word(place, lambda k: words[k].set(read((byte >> 2) + k)))

        sources = [*(buffer.load for buffer in self._buffers), lambda at: _PROGRAM[4 * self._places + at]]
        self._in_buffer(place, [*map(reader, sources)])
        return vector([words[0].get() >> 8 * (byte & 3), *(word.get() for word in words[1:])])

    def store(self, byte: Value, quad: Value, has_result: Value) -> None:
        """Elements that share a word take turns, so every thread must come here."""
        width = self.width(0)
        is_narrow, shift = width < 2, 8 * (byte & 3)

        def writer(buffer: Buffer) -> Callable[[], None]:
            def write() -> None:
                first = Variable(quad[0])
                with when(is_narrow):
                    mask = select(width.eq(0), 0xFF, 0xFFFF) << shift
                    first.set(buffer.load(byte >> 2) & ~mask | quad[0] << shift)
                words = [first.get(), *words_of(quad)[1:]]
                self._each_word(0, lambda k: buffer.store((byte >> 2) + k, words[k]))

            return write

        with loop(select(is_narrow, const(U32, 4) >> width, 1), most=4) as turn:
            with when(has_result & turn.eq((byte & 3) >> width)):
                self._in_buffer(0, [*map(writer, self._buffers)])
            with when(is_narrow):
                storage_barrier()


def _term(instruction: _Instruction, opcodes: Sequence[tuple[int, Opcode]], index: Value, place: Variable) -> Value:
    """Return element `index` of the map, and set where in the result it goes."""
    positions, quads, result = instruction.positions(index), [_zeros() for _ in range(MOST_OPERANDS)], _zeros()

    def pick(opcode: Opcode, operand: int) -> Callable[[], None]:
        def move() -> None:
            moved = positions[operand + 1 if opcode.op == GATHER else 0]
            for number, dtype in enumerate(opcode.operands[:-1]):
                moved.set(moved.get() + instruction.picked(_of_quad(quads[number].get(), dtype), dtype, number))

        return move

    def compute(opcode: Opcode) -> Callable[[], None]:
        def run() -> None:
            op, operands, dtype, join = opcode
            args = [_of_quad(quad.get(), source) for quad, source in zip(quads, operands)]
            if op == IOTA:
                x = cast(index, UINT32, dtype)
            else:
                x = args[-1] if op in (GATHER, SCATTER) else apply(op, args, operands[-1], dtype)
            reducer = Reducer(join or op, dtype)
            result.set(_as_quad(reducer.enter(x), reducer.fold.dtype) if join else _as_quad(x, dtype))

        return run

    indexing = [(number, opcode) for number, opcode in opcodes if opcode.op in (GATHER, SCATTER)]
    for operand, quad in enumerate(quads):
        _switch(instruction.number, [(n, pick(c, operand)) for n, c in indexing if len(c.operands) == operand + 1])
        with when(instruction.operands > operand):
            quad.set(instruction.load(operand + 1, positions[operand + 1].get()))
    _switch(instruction.number, [(number, compute(opcode)) for number, opcode in opcodes])
    place.set(positions[0].get())
    return result.get()


@kept
def interpreter_kernel(opcodes: tuple[tuple[int, Opcode], ...], target: Target) -> Kernel:
    """`opcodes` come with their numbers, in order. The launch's `COUNT` is that of its instructions."""
    buffers = [Buffer("arena" if not number else f"array{number}", "write") for number in range(BINDINGS)]
    board, bits = Shared("board", QUAD, target.threads), target.threads.bit_length() - 1
    folds = [(number, Reducer(opcode.join, opcode.result)) for number, opcode in opcodes if opcode.join]

    def join(instruction: _Instruction, total: Variable, later: Value) -> None:
        def joiner(reducer: Reducer) -> Callable[[], None]:
            op, dtype = reducer.fold
            return lambda: total.set(
                _as_quad(apply(op, [_of_quad(total.get(), dtype), _of_quad(later, dtype)], dtype, dtype), dtype)
            )

        _switch(instruction.number, [(number, joiner(reducer)) for number, reducer in folds])

    def leave(instruction: _Instruction, total: Variable) -> None:
        def leaver(reducer: Reducer) -> Callable[[], None]:
            return lambda: total.set(_as_quad(reducer.leave(_of_quad(total.get(), reducer.fold.dtype)), reducer.dtype))

        _switch(instruction.number, [(number, leaver(reducer)) for number, reducer in folds])

    def execute(instruction: _Instruction) -> None:
        """A team folds each row. For a map, rows have one term and teams one member."""
        rows, terms, levels = instruction.rows, instruction.terms, instruction.levels
        member = thread() & (const(U32, 1) << levels) - 1
        with loop(instruction.rounds, most=TURNS) as round_:
            row = (round_ << bits - levels) + (thread() >> levels)
            total, place = _zeros(), Variable(const(U32, 0))
            with loop(select(row < rows, (terms - member - 1 >> levels) + 1, 0), most=SERIAL) as turn:
                x = _term(instruction, opcodes, row * terms + member + (turn << levels), place)
                with when(turn.eq(0)):
                    total.set(x)
                with when(turn.ne(0)):
                    join(instruction, total, x)
            with loop(levels, most=MOST_LEVELS) as level:
                board[thread()] = total.get()
                barrier()
                with when((member & (const(U32, 2) << level) - 1).eq(0)):
                    join(instruction, total, board[thread() + (const(U32, 1) << level)])
                barrier()
            with when(instruction.is_fold):
                leave(instruction, total)
            instruction.store(place.get(), total.get(), (row < rows) & member.eq(0))

    def build() -> None:
        start = Variable(const(U32, 0))
        with loop(COUNT, most=MOST_WORDS // 16):
            instruction = _Instruction(start.get(), buffers)
            execute(instruction)
            storage_barrier()
            start.set(instruction.stop)

    kernel = make_kernel("interpreter of small operations", buffers, target, build, True, target.threads)
    return replace(kernel, constants=kernel.constants[MOST_WORDS:])  # the instructions come before these
