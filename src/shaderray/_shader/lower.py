"""The passes that turn what a target lacks into what it has: float64 into u64, then u64 into words."""

from collections.abc import Callable
from functools import cache

from shaderray._shader import softfloat, wide
from shaderray._shader.control import Function, compound, trace
from shaderray._shader.ir import Block, Value, emit, recording
from shaderray._shader.printer import walk
from shaderray._shader.rolling import roll
from shaderray._shader.target import Target
from shaderray._shader.types import F64, Type


class Pass:
    """Records a block again, with some types replaced and the operations on them rewritten."""

    def __init__(self, types: dict[Type, Type], rewrite: Callable[[Value, tuple[Value, ...]], Value | None]) -> None:
        self._types, self._rewrite = types, rewrite
        self._functions: dict[Function, Function] = {}

    def __call__(self, block: Block) -> Block:
        if not self._changes(block):
            return block
        with recording() as lowered:
            self._replay(block, {})
        return lowered

    def _touches(self, value: Value) -> bool:
        return value.type in self._types or any(arg.type in self._types for arg in value.args)

    def _changes(self, block: Block) -> bool:
        return any(
            self._touches(value) or (value.op == "call" and self._function(value.attr) is not value.attr)
            for value in walk(block)
        )

    def _function(self, function: Function) -> Function:
        if function not in self._functions:

            def build(*arguments: Value) -> Value:
                new = dict(zip(function.arguments, arguments))
                self._replay(function.body[:-1], new)
                return self._operand(function.body[-1].args[0], new)

            types = [self._types.get(argument.type, argument.type) for argument in function.arguments]
            lowered = trace(function.name, types, build) if self._changes(function.body) else function
            self._functions.setdefault(function, lowered)
        return self._functions[function]

    def _operand(self, value: Value, new: dict[Value, Value]) -> Value:
        rewritten = self._rewrite(value, ()) if value.op == "const" and value.type in self._types else None
        return new.get(value, value) if rewritten is None else rewritten

    def _replay(self, block: Block, new: dict[Value, Value]) -> None:
        for value in block:
            args = tuple(self._operand(arg, new) for arg in value.args)
            if value.body is not None:
                with compound(value.op, value.type, args, value.attr) as new[value]:
                    self._replay(value.body, new)
            elif value.op == "call":
                new[value] = self._function(value.attr)(*args)
            else:
                rewritten = self._rewrite(value, args) if self._touches(value) else None
                type = self._types.get(value.type, value.type)
                new[value] = emit(value.op, type, args, value.attr) if rewritten is None else rewritten


_lower_float64 = Pass(softfloat.TYPES, softfloat.rewrite)
_lower_int64 = Pass(wide.TYPES, wide.rewrite)


def lower(block: Block, target: Target, rolls: bool = False) -> Block:
    if not target.float64:
        block = roll(_lower_float64(block)) if rolls else _lower_float64(block)
    return block if target.int64 else _lower_int64(block)


def has_float64_arithmetic(block: Block) -> bool:
    return any(
        _calls_float64_arithmetic(value.attr)
        if value.op == "call"
        else value.type is F64 and value.op in ("add", "sub", "mul", "div", "fma", "sqrt")
        for value in walk(block)
    )


@cache
def _calls_float64_arithmetic(function: Function) -> bool:
    return has_float64_arithmetic(function.body)
