"""Control flow in the IR: functions, branches, loops and variables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, NamedTuple

from shaderray._shader.ir import Block, Like, Value, coerce, emit, recording
from shaderray._shader.types import U32, VOID, Type


@dataclass(frozen=True, eq=False)
class Function:
    """A pure function. The last statement of its body returns."""

    name: str
    arguments: tuple[Value, ...]
    body: Block

    @property
    def result(self) -> Type:
        return self.body[-1].args[0].type

    def __call__(self, *args: Value) -> Value:
        return emit("call", self.result, args, self)


def trace(name: str, types: Sequence[Type], build: Callable[..., Value]) -> Function:
    arguments = tuple(Value("argument", type, (), index) for index, type in enumerate(types))
    with recording() as body:
        emit("return", VOID, (build(*arguments),))
    return Function(name, arguments, body)


def function(build: Callable[..., Value]) -> Callable[..., Value]:
    """Make `build` a function of the shader: traced once for each set of argument types, then called."""

    @cache
    def traced(*types: Type) -> Function:
        names = [build.__module__.rpartition(".")[2], build.__name__.strip("_"), *(type.name for type in types)]
        return trace("_".join(names), types, build)

    @wraps(build)
    def call(*args: Value) -> Value:
        return traced(*(arg.type for arg in args))(*args)

    return call


@contextmanager
def compound(op: str, type: Type, args: tuple[Value, ...], attr: Any = None) -> Iterator[Value]:
    statement = emit(op, type, args, attr)
    with recording(nested=True) as statement.body:
        yield statement


def when(condition: Value) -> AbstractContextManager[Value]:
    """Run the statements of the `with` block only where `condition` holds."""
    if condition.op == "const" and condition.attr:
        return nullcontext(condition)
    return compound("if", VOID, (condition,))


def loop(turns: Like, most: int) -> AbstractContextManager[Value]:
    """Run the `with` block `turns` times, which is never more than `most`; yields the counter.

    Inside another loop, `most` need only bound the mean over all the turns that the outer one declares.
    """
    return compound("loop", U32, (coerce(turns, U32),), most)


class Variable:
    """A mutable local, by which a value leaves a branch or a loop."""

    def __init__(self, initial: Value) -> None:
        self._place = emit("variable", initial.type, (initial,))

    def get(self) -> Value:
        return emit("get", self._place.type, (self._place,))

    def set(self, value: Like) -> None:
        emit("set", VOID, (self._place, coerce(value, self._place.type)))


def loop_while(is_open: Variable, turns: Like, most: int) -> AbstractContextManager[Value]:
    """As `loop`, but no turn starts once `is_open` is false. The block must hold no barrier."""
    return compound("loop", U32, (coerce(turns, U32), is_open._place), most)


class Cost(NamedTuple):
    """What a piece of code asks of a driver, which inlines every call."""

    size: int = 0  # instructions
    loops: int = 0
    turns: int = 0  # of all loops together, at most

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.size + other.size, self.loops + other.loops, self.turns + other.turns)


FREE = frozenset({"bitcast", "pack", "part", "get", "set", "variable", "return"})


def cost(block: Block) -> Cost:
    total = Cost()
    for value in block:
        if value.op == "call":
            total = total.plus(_function_cost(value.attr))
        elif value.op == "loop":
            inner = cost(value.body or [])
            total = total.plus(Cost(inner.size + 3, inner.loops + 1, value.attr * (inner.turns + 1)))
        elif value.op == "if":
            total = total.plus(cost(value.body or []))
        elif value.op not in FREE:
            total = total.plus(Cost(len(value.attr) if value.op == "polynomial" else 1))
    return total


@cache
def _function_cost(callee: Function) -> Cost:
    return cost(callee.body)
