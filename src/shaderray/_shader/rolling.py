"""Rolls long stretches of emulated float64 arithmetic into loops, each of which holds a routine just once.

FXC inlines every call, and its time grows with the square of the result. So a stretch is cut into *legs*, each of
which ends in a call of a routine. A turn of the loop runs one leg, which leaves operands, and then the routine.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import TypeAlias

from shaderray._shader.control import Function, Variable, compound, loop, when
from shaderray._shader.ir import ZERO, Block, Value, const, emit, recording, vector
from shaderray._shader.printer import walk
from shaderray._shader.types import U32, U64, VOID, Type

_ROUTINES = {f"softfloat_{name}_u64_u64" for name in ("add", "multiply", "divide")}
_MOST_UNROLLED = 7  # calls in a shader; a loop is slower to run, and these take FXC under a second
_FEWEST_LEGS = 4
_MOST_LEGS = 48  # each turn tests for every leg, since FXC is slow on nested branches
_FENCES = {"barrier", "storage_barrier", "shared_uniform", "shuffle", "local"}  # none may move into a leg

_Copies: TypeAlias = dict[Value, Value]


def roll(block: Block) -> Block:
    if _calls(block) <= _MOST_UNROLLED:
        return block
    with recording() as inlined:
        _inline(block, {})
    with recording() as rolled:
        _roll_block(inlined, {})
    return rolled


def _is_routine(value: Value) -> bool:
    return value.op == "call" and value.attr.name in _ROUTINES


def _calls(block: Block) -> int:
    return sum(_is_routine(value) or _calls_within(value.attr) for value in walk(block) if value.op == "call")


@cache
def _calls_within(function: Function) -> int:
    return _calls(function.body)


def _copy(value: Value, new: _Copies, copy_block: Callable[[Block, _Copies], None]) -> None:
    args = tuple(new.get(arg, arg) for arg in value.args)
    if value.body is None:
        new[value] = emit(value.op, value.type, args, value.attr)
    else:
        with compound(value.op, value.type, args, value.attr) as new[value]:
            copy_block(value.body, new)


def _inline(block: Block, new: _Copies) -> None:
    for value in block:
        if value.op != "call" or not _calls_within(value.attr):
            _copy(value, new, _inline)
            continue
        callee, args = value.attr, [new.get(arg, arg) for arg in value.args]
        if any(inner.op == "local" for inner in walk(callee.body)):  # or its arrays would be cleared in every thread
            new[value] = _rolled_within(callee)(*args)
            continue
        inner, (result,) = dict(zip(callee.arguments, args)), callee.body[-1].args
        _inline(callee.body[:-1], inner)
        new[value] = inner.get(result, result)


@cache
def _rolled_within(function: Function) -> Function:
    return Function(function.name, function.arguments, roll(function.body))


def _stretches(block: Block) -> Iterator[list[int]]:
    """Yield the places of the calls that each loop is to make."""
    groups: list[list[int]] = [[]]
    for place, value in enumerate(block):
        if _is_routine(value):
            groups[-1].append(place)
        elif any(inner.op in _FENCES or (inner.op == "loop" and value.op == "if") for inner in walk([value])):
            groups.append([])
    for calls in groups:
        loops = -(-len(calls) // _MOST_LEGS) if len(calls) >= _FEWEST_LEGS else 0
        yield from (calls[k * len(calls) // loops : (k + 1) * len(calls) // loops] for k in range(loops))


def _roll_block(block: Block, new: _Copies) -> None:
    done = 0
    for calls in _stretches(block):
        for value in block[done : calls[0]]:
            _copy(value, new, _roll_block)
        starts, done = [calls[0], *(place + 1 for place in calls)], calls[-1] + 1
        _Loop([block[start:stop] for start, stop in pairwise(starts)], block[done:], new).run()
    for value in block[done:]:
        _copy(value, new, _roll_block)


def _zero(type: Type) -> Value:
    return vector([const(U32, 0)] * (type.bits // 32)) if type.kind == "v" else const(type, 0)


class _Loop:
    """A value that outlives its leg waits in a variable, its home, which others may use before and after it."""

    def __init__(self, legs: list[Block], rest: Block, new: _Copies) -> None:
        self._legs, self._rest, self._new = legs, rest, new
        self._routines, self._choice = list(dict.fromkeys(leg[-1].attr for leg in legs)), Variable(_zero(U32))
        self._left, self._right = Variable(_zero(U64)), Variable(_zero(U64))  # the left also takes the result
        # The number of the leg in which a value appears. A call's result appears in the next.
        self._births = {value: number + _is_routine(value) for number, leg in enumerate(legs) for value in leg}
        last_uses = {arg: number for number, leg in enumerate([*legs, rest]) for x in walk(leg) for arg in x.args}
        self._homes: dict[Value, Variable] = {}
        tenants: dict[Variable, Value] = {}
        results: set[Value] = set()  # of the routines, and what is computed from those
        for value, birth in self._births.items():
            if _is_routine(value) or not results.isdisjoint(value.args):
                results.add(value)
            if value.op == "variable":
                new[value] = emit("variable", value.type, (_zero(value.type),))
            elif last_uses.get(value, birth) > birth and value not in results:
                # It may decide on a barrier, which FXC allows only if its variable never differs among the threads.
                self._homes[value] = Variable(_zero(value.type))
            elif last_uses.get(value, birth) > birth:
                vacant = (home for home, old in tenants.items() if old.type is value.type and last_uses[old] <= birth)
                self._homes[value] = next(vacant, None) or Variable(_zero(value.type))
                tenants[self._homes[value]] = value

    def run(self) -> None:
        with loop(ZERO + len(self._legs), most=len(self._legs)) as turn:
            for number in range(len(self._legs)):
                with when(turn.eq(number)):
                    self._run_leg(number)
            for number, routine in enumerate(self._routines):
                with when(self._choice.get().eq(number)):
                    self._left.set(routine(self._left.get(), self._right.get()))
        self._enter(len(self._legs), self._rest)

    def _enter(self, number: int, block: Block) -> None:
        """Fetch what `block` needs of the legs before this one."""
        for arg in dict.fromkeys(arg for value in walk(block) for arg in value.args):
            if arg in self._homes and self._births[arg] < number:
                self._new[arg] = self._homes[arg].get()
        if number:
            self._new[self._legs[number - 1][-1]] = self._left.get()

    def _run_leg(self, number: int) -> None:
        (*body, call), new = self._legs[number], self._new
        self._enter(number, self._legs[number])
        for value in body:
            if value.op == "variable":
                emit("set", VOID, (new[value], new.get(value.args[0], value.args[0])))
            else:
                _copy(value, new, _roll_block)
        for value, home in self._homes.items():
            if self._births[value] == number:
                home.set(new[value])
        for operand, arg in zip((self._left, self._right), call.args):
            operand.set(new.get(arg, arg))
        self._choice.set(self._routines.index(call.attr))
