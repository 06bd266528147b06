"""Which bytes of its buffers a launch can touch, by interval arithmetic on the indices in its IR.

The answer may be too wide, but never too narrow: whatever is read from memory or kept in a variable counts as any word.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any, TypeAlias

from shaderray._shader.ir import Block, Value
from shaderray._shader.memory import ACCESSES, Buffer, access_bytes
from shaderray._shader.printer import without_dead_code
from shaderray._shader.types import BOOL, U32
from shaderray._shader.work import ANY, Interval

# A list of steps, each an operation, a number, and the places of the steps that it takes. An "access" has the place of
# a buffer for its number, and then its bytes and its index.
Reach: TypeAlias = tuple[tuple[Any, ...], ...]

# The values that a word can have. One that wraps around takes two intervals; one that no thread computes, none.
Words: TypeAlias = tuple[Interval, ...]

_WRAP = 1 << 32
_MOST_INTERVALS = 4
_TRUE, _FALSE, _EITHER = (1, 1), (0, 0), (0, 1)


def _times(a: Interval, b: Interval) -> Interval:
    """A large word is taken as negative, as a reversed view's stride is. That changes no product's low bits."""
    a, b = ((x[0] - _WRAP, x[1] - _WRAP) if x[0] >> 31 else x for x in (a, b))
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _remainder(a: Interval, b: Interval) -> list[Interval]:
    if not b[0]:
        return [(0, a[1])]
    if b[0] < b[1] or a[1] - a[0] >= b[0]:
        return [(0, min(a[1], b[1] - 1))]
    low, high = a[0] % b[0], a[1] % b[0]
    return [(low, high)] if low <= high else [(0, high), (low, b[0] - 1)]


def _masked(a: Interval, b: Interval) -> list[Interval]:
    if b[0] == b[1] and not b[0] & b[0] + 1:
        return _remainder(a, (b[0] + 1,) * 2)
    if b[0] == b[1] and b[0] | b[0] - 1 == _WRAP - 1:
        return [(a[0] & b[0], a[1] & b[0])]
    return [(0, min(a[1], b[1]))]


def _equal(a: Interval, b: Interval) -> list[Interval]:
    return [_FALSE if a[1] < b[0] or b[1] < a[0] else _TRUE if a[0] == a[1] == b[0] == b[1] else _EITHER]


_RULES: dict[str, Callable[..., list[Interval]]] = {
    "add": lambda a, b: [(a[0] + b[0], a[1] + b[1])],
    "sub": lambda a, b: [(a[0] - b[1], a[1] - b[0])],
    "mul": lambda a, b: [_times(a, b)],
    "div": lambda a, b: [(a[0] // b[1], a[1] // b[0]) if b[0] else ANY],
    "mod": _remainder,
    "shl": lambda a, b: [(a[0] << b[0], a[1] << b[1]) if b[1] < 32 else ANY],
    "shr": lambda a, b: [(a[0] >> b[1], a[1] >> b[0]) if b[1] < 32 else ANY],
    "and": _masked,
    "or": lambda a, b: [(max(a[0], b[0]), min(a[1] + b[1], _WRAP - 1))],
    "min": lambda a, b: [(min(a[0], b[0]), min(a[1], b[1]))],
    "max": lambda a, b: [(max(a[0], b[0]), max(a[1], b[1]))],
    "lt": lambda a, b: [(int(a[1] < b[0]), int(a[0] < b[1]))],
    "le": lambda a, b: [(int(a[1] <= b[0]), int(a[0] <= b[1]))],
    "eq": _equal,
    "below": lambda a, b: [(a[0], min(a[1], b[1] - 1))] if a[0] < b[1] else [],  # `a`, where it is less than `b`
}


class _Slicer:
    """Writes down the steps that indices rest on."""

    def __init__(self, buffers: Sequence[Buffer], wanted: Sequence[int]) -> None:
        self._buffers = {buffer: place for place, buffer in enumerate(buffers) if wanted[place]}
        self.steps: dict[tuple[Any, ...], int] = {}
        self._places: dict[Value, int] = {}

    def _step(self, op: str, number: int = 0, *operands: int) -> int:
        return self.steps.setdefault((op, number, *operands), len(self.steps))

    def _place(self, value: Value, known: dict[Value, int]) -> int:
        if value in known:
            return known[value]
        if value.op in ("const", "zero") and value.type in (U32, BOOL):
            return self._step("const", value.attr or 0)
        if value.op == "param":
            return self._step("param", value.attr[0])
        return self._places[value] if value in self._places else self._step("any")

    def _assuming(self, condition: Value, known: dict[Value, int]) -> dict[Value, int]:
        if condition.op == "and":
            return self._assuming(condition.args[1], self._assuming(condition.args[0], known))
        if condition.op == "lt" and condition.args[0].type is U32:
            return known | {condition.args[0]: self._step("below", 0, *(self._place(x, known) for x in condition.args))}
        return known

    def _operation(self, value: Value, known: dict[Value, int]) -> int:
        op, args = value.op, value.args
        if op in ("workgroup", "thread", "texel"):
            return self._step(op)
        if op == "select":
            chosen = self._place(args[1], self._assuming(args[0], known))
            return self._step(op, 0, self._place(args[0], known), chosen, self._place(args[2], known))
        if op == "sub" and args[1].op == "mul":  # how the IR spells a remainder
            quotient, divisor = args[1].args
            if quotient.op == "div" and quotient.args == (args[0], divisor):
                op, args = "mod", quotient.args
        if op in _RULES and args[0].type in (U32, BOOL):
            op = {"and": "min", "or": "max"}.get(op, op) if value.type is BOOL else op
            return self._step(op, 0, *(self._place(arg, known) for arg in args))
        return self._step("any")

    def follow(self, block: Block, known: dict[Value, int]) -> None:
        """`known` holds the narrower steps of the values that the branches around the block have compared."""
        for value in block:
            if value.op == "if":
                self.follow(value.body or [], self._assuming(value.args[0], known))
            elif value.op == "loop":
                self._places[value] = self._step("below", 0, self._step("any"), self._place(value.args[0], known))
                self.follow(value.body or [], known)
            elif value.op in ACCESSES and value.attr[0] in self._buffers:
                width, index = self._step("const", access_bytes(value)), self._place(value.args[0], known)
                self._step("access", self._buffers[value.attr[0]], width, index)
            elif value.type in (U32, BOOL):
                self._places[value] = self._operation(value, known)


def reach_of(block: Block, buffers: Sequence[Buffer], wanted: Sequence[int]) -> Reach:
    """Return the steps that lead to each access to a buffer whose entry in `wanted` is true."""
    slicer = _Slicer(buffers, wanted)
    slicer.follow(without_dead_code(block), {})
    steps, needed = list(slicer.steps), set[int]()
    for place, (op, _, *operands) in reversed(list(enumerate(steps))):
        if op == "access" or place in needed:
            needed.update([place, *operands])
    places = {old: new for new, old in enumerate(sorted(needed))}
    return tuple((*steps[old][:2], *map(places.__getitem__, steps[old][2:])) for old in places)


def _as_words(intervals: Iterable[Interval]) -> Words:
    wrapped = []
    for low, high in intervals:
        if high - low >= _WRAP - 1:
            return (ANY,)
        low, high = low % _WRAP, high % _WRAP
        wrapped += [(low, high)] if low <= high else [(0, high), (low, _WRAP - 1)]
    merged: list[Interval] = []
    for low, high in sorted(wrapped):
        if merged and low <= merged[-1][1] + 1:
            low, last = merged.pop()
            high = max(high, last)
        merged.append((low, high))
    while len(merged) > _MOST_INTERVALS:
        nearest = min(range(1, len(merged)), key=lambda k: merged[k][0] - merged[k - 1][1])
        merged[nearest - 1 : nearest + 1] = [(merged[nearest - 1][0], merged[nearest][1])]
    return tuple(merged)


def touched(reach: Reach, words: Sequence[int], places: dict[str, Interval]) -> Iterator[tuple[int, int, int]]:
    """Yield the place of a buffer with a first and a last byte. `places` bounds the workgroup, thread and texel."""
    found: list[Words] = []
    for op, number, *operands in reach:
        args = [found[operand] for operand in operands]
        value: Words = ()
        if op in _RULES:
            value = _as_words(result for pair in product(*args) for result in _RULES[op](*pair))
        elif op == "select":
            arms = args[1] * any(high for _, high in args[0]) + args[2] * any(not low for low, _ in args[0])
            value = _as_words(arms)
        elif op == "access":
            ((width, _),), indices = args
            yield from ((number, low * width, high * width + width - 1) for low, high in indices)
        elif op in ("const", "param"):
            value = ((number if op == "const" else words[number],) * 2,)
        else:
            value = (places.get(op, ANY),)
        found.append(value)
