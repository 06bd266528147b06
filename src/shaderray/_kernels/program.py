"""A fused expression: the steps that compute one element from its coordinates.

Every kernel family reads its operands through one of these, which is how work fuses into its loads.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from shaderray._graph.dtypes import UINT32, DType
from shaderray._kernels import elements
from shaderray._kernels.casts import cast
from shaderray._kernels.elements import Element, scalar
from shaderray._kernels.operations import apply
from shaderray._shader.ir import Value, const, minimum, parameter, select
from shaderray._shader.memory import Buffer
from shaderray._shader.types import U32

Param: TypeAlias = tuple[int, str]  # the place and the name of a word among the launch's parameters

# Steps that yield a position, a u32 which wraps. The comments give their arguments, and then their `attr`.
COORDINATE = "coordinate"  # (); the axis
LINEAR = "linear"  # positions; a factor for each (None for 1), and the offset (None for 0)
QUOTIENT = "quotient"  # (position,); the divisor
PICK = "pick"  # (integer element,); the size of the axis in which it is wrapped and clamped, and a dtype for that
# Steps that yield an element. Any other is an elementwise operation.
BELOW = "below"  # (position,); the limit
NUMBER = "number"  # (position,)
PARAMETER = "parameter"  # (); its words
LOAD = "load"  # (position,); a `Load`
# The kernel works these out, and hands them to `evaluate`.
FOLD = "fold"  # (element,); the operation that folds it over the last group of axes
PRODUCT = "product"  # (); an element of a matrix product


class Load(NamedTuple):
    buffer: int  # 0 is the kernel's output
    guarded: bool  # the position may lie outside the buffer
    # How the lanes of a thread lie in memory: anywhere, side by side, or side by side and aligned.
    lanes: Literal["scattered", "unaligned", "aligned"] = "scattered"


class Step(NamedTuple):
    op: str
    dtype: DType
    args: tuple[int, ...]
    attr: Any = None


class Program(NamedTuple):
    steps: tuple[Step, ...]
    results: tuple[int, ...]
    # The axes come in groups, such as kept and reduced. For each: the sizes of all but its outermost axis.
    sizes: tuple[tuple[Param, ...], ...]
    inputs: int

    def describe(self) -> str:
        """Name the operations, for the title of a kernel."""
        hidden = (COORDINATE, LINEAR, QUOTIENT, BELOW, NUMBER, PARAMETER, LOAD, PRODUCT, "copy", "cast")
        names = [
            "gather" if op == PICK else f"fold by {attr}" if op == FOLD else op
            for op, _, _, attr in self.steps
            if op not in hidden
        ]
        return ", ".join(dict.fromkeys(names)) or "copy"

    def find(self, op: str) -> list[int]:
        return [number for number, step in enumerate(self.steps) if step.op == op]

    @property
    def dtype(self) -> DType:
        """That of the first result."""
        return self.steps[self.results[0]].dtype


class _Position(NamedTuple):
    """`start + lane`, kept apart so that the lanes of a thread can share loads."""

    start: Value
    lane: int = 0

    @property
    def value(self) -> Value:
        return self.start + self.lane


def unravel(index: Value, sizes: Sequence[Param]) -> list[Value]:
    coordinates = []
    for size in reversed(sizes):
        coordinates.append(index % parameter(*size))
        index //= parameter(*size)
    return [index, *reversed(coordinates)]


def advance(coordinates: Sequence[Value], sizes: Sequence[Param], moves: Value) -> list[Value]:
    """Return the coordinates of the next element where `moves` holds. Carrying costs less than dividing."""
    moved = []
    for coordinate, size in zip(reversed(coordinates), reversed(sizes)):
        following = coordinate + moves.to(U32)
        moves = following.eq(parameter(*size))
        moved.append(select(moves, 0, following))
    return [coordinates[0] + moves.to(U32), *reversed(moved)]


def evaluate(
    program: Program,
    buffers: Sequence[Buffer],
    coordinates: Sequence[Value],
    lane: int = 0,
    run: int = 1,
    wanted: Sequence[int] = (),
    given: Mapping[int, Element] | None = None,
) -> list[Any]:
    """Return the program's results at `coordinates`, moved along the last axis by `lane`, of `run` in all.

    With `wanted`, return those steps instead. The steps in `given` are not computed.
    """
    values: dict[int, Any] = dict(given or {})
    wanted = wanted or program.results
    needed = set(wanted)
    for number in reversed(range(len(program.steps))):
        if number in needed and number not in values:
            needed.update(program.steps[number].args)
    for number in sorted(needed.difference(values)):
        op, dtype, sources, attr = program.steps[number]
        args = [values[source] for source in sources]
        value: _Position | Element
        if op == COORDINATE:
            value = _Position(coordinates[attr], lane if attr == len(coordinates) - 1 else 0)
        elif op == LINEAR:
            value = _linear(args, *attr)
        elif op == QUOTIENT:
            value = _Position(args[0].value // parameter(*attr))
        elif op == PICK:
            index, size = scalar(cast(args[0], program.steps[sources[0]].dtype, attr[1])), parameter(*attr[0])
            value = _Position(minimum(index.to(U32) + select(index < 0, size, 0), size - 1))
        elif op == BELOW:
            value = args[0].value < parameter(*attr)
        elif op == NUMBER:
            value = cast(args[0].value, UINT32, dtype)
        elif op == PARAMETER:
            value = elements.from_words([parameter(*word) for word in attr], dtype)
        elif op == LOAD:
            value = _load(buffers[attr.buffer], args[0], dtype, attr, run)
        else:
            value = apply(op, args, program.steps[sources[-1]].dtype, dtype)
        values[number] = value
    return [values[number] for number in wanted]


def _linear(terms: Sequence[_Position], factors: Sequence[Param | None], offset: Param | None) -> _Position:
    start, lane = const(U32, 0), 0
    for term, factor in zip(terms, factors):
        if factor is None:
            start, lane = start + term.start, lane + term.lane
        else:
            start += term.value * parameter(*factor)
    return _Position(start if offset is None else start + parameter(*offset), lane)


def _load(buffer: Buffer, at: _Position, dtype: DType, how: Load, run: int) -> Element:
    if how.lanes == "aligned":
        return elements.load_aligned(buffer, at.start, at.lane, run, dtype, how.guarded)
    if how.lanes == "unaligned":
        return elements.load_unaligned(buffer, at.start, at.lane, dtype)
    return elements.load(buffer, at.value, dtype, how.guarded)
