"""How much one thread of a shader does, read from its IR. The loops' bounds wait for a launch's parameters."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from shaderray._shader.control import FREE, Function
from shaderray._shader.ir import Block, Value
from shaderray._shader.memory import ACCESSES, access_bytes
from shaderray._shader.types import F64, I64, U32, U64

SLOW_64 = 16  # instructions for a float64 operation or an int64 product, which small GPUs have few units for
_DIVISION = 20  # no GPU has an instruction that divides integers
LINE_BYTES = 64  # what memory moves for an access that neighbouring threads do not share
_TEXEL_BYTES = 16

_DATA = frozenset({"load", "reload", "get", "shared_load", "shuffle"})

Interval: TypeAlias = tuple[int, int]  # the least and the most that a word can be
ANY: Interval = (0, 0xFFFFFFFF)

# A loop's bound is taken not to pass below zero on the way.
_RULES: dict[str, Callable[..., Interval]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "sub": lambda a, b: (max(a[0] - b[1], 0), a[1] - b[0]),
    "mul": lambda a, b: (a[0] * b[0], a[1] * b[1]),
    "div": lambda a, b: (a[0] // max(b[1], 1), a[1] // max(b[0], 1)),
    "shl": lambda a, b: (a[0] << b[0], a[1] << b[1]) if b[1] < 32 else ANY,
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "clz": lambda a: (32 - a[1].bit_length(), 32 - a[0].bit_length()),
}
_DEPTH = 8  # of the expression for a bound; what lies deeper counts as any word

_Bound: TypeAlias = tuple[Any, ...]  # an operation and its operands, ("param", index) or ("known", interval)


class Totals(NamedTuple):
    instructions: int
    accesses: int
    bytes: int
    turns: int  # of all loops together


class Work(NamedTuple):
    """What a block does outside its loops, and those loops. Every branch counts as taken."""

    instructions: int = 0
    accesses: int = 0
    bytes: int = 0
    loops: "tuple[tuple[_Bound, int, Work], ...]" = ()  # each with the most turns that it declares

    def totals(self, words: Sequence[Interval]) -> Totals:
        """Return the most that a thread does, in a launch with these parameters."""
        instructions, accesses, moved, turns = *self[:3], 0
        for bound, most, body in self.loops:
            count, each = min(_interval(bound, words)[1], most), body.totals(words)
            instructions += count * (each.instructions + 3)
            accesses += count * each.accesses
            moved += count * each.bytes
            turns += count * (each.turns + 1)
        return Totals(instructions, accesses, moved, turns)


def _bound(value: Value, depth: int = _DEPTH) -> _Bound:
    if value.type is U32:
        if value.op in ("const", "zero"):
            return "known", (value.attr or 0,) * 2
        if value.op == "param":
            return "param", value.attr[0]
        if value.op in _RULES and depth:
            return value.op, *(_bound(arg, depth - 1) for arg in value.args)
    return "known", ANY


def _interval(bound: _Bound, words: Sequence[Interval]) -> Interval:
    op, first, *rest = bound
    if op in ("known", "param"):
        found: Interval = first if op == "known" else words[first]
        return found
    low, high = _RULES[op](*(_interval(operand, words) for operand in (first, *rest)))
    return (low, high) if 0 <= high <= ANY[1] else ANY


def _instructions(value: Value) -> int:
    count = len(value.attr) if value.op == "polynomial" else _DIVISION if value.op == "div" else 1
    if value.type in (U64, I64):
        return count * (SLOW_64 if value.op in ("mul", "div") else 2)
    return count * SLOW_64 if value.type is F64 and value.op not in _DATA else count


def measure(block: Block, draws: bool, from_data: set[Value] | None = None) -> Work:
    """`from_data` gathers the values that depend on what was read."""
    from_data = set() if from_data is None else from_data
    instructions, accesses, moved, loops = 0, 0, 0, list[tuple[_Bound, int, Work]]()
    for value in block:
        if value.op in _DATA or not from_data.isdisjoint(value.args):
            from_data.add(value)
        if value.op == "loop":
            loops.append((_bound(value.args[0]), value.attr, measure(value.body or [], draws, from_data)))
        elif value.op in ("if", "call"):
            inner = _of_function(value.attr) if value.op == "call" else measure(value.body or [], draws, from_data)
            instructions += inner.instructions
            accesses, moved = accesses + inner.accesses, moved + inner.bytes
            loops += inner.loops
        elif value.op not in FREE:
            instructions += _instructions(value)
        if value.op in ACCESSES:
            accesses += 1
            moved += LINE_BYTES if value.args[0] in from_data else _TEXEL_BYTES if draws else access_bytes(value)
    return Work(instructions, accesses, moved, tuple(loops))


@cache
def _of_function(callee: Function) -> Work:
    return measure(callee.body, draws=False)
