"""What the WGSL and GLSL printers share: dropping dead code, naming values, and statements."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shaderray._shader.control import Function
from shaderray._shader.ir import EFFECTS, READS, Block, Value, const
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Table
from shaderray._shader.types import BOOL, QUAD, Type

_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "lt": "<", "le": "<=", "eq": "==", "ne": "!=",
}  # fmt: skip
_INLINE_WIDTH = 44


@dataclass(frozen=True)
class Shader:
    name: str
    buffers: tuple[Buffer, ...]
    body: Block
    threads: int = WORKGROUP_SIZE


def walk(block: Block) -> Iterator[Value]:
    for value in block:
        yield value
        if value.body is not None:
            yield from walk(value.body)


def float_digits(value: Value) -> str:
    size = value.type.bits // 8
    return str(np.array(value.attr, f"u{size}").view(f"f{size}")[()])


class Printer(ABC):
    """Prints one shader. Subclasses give the spelling of their language."""

    types: ClassVar[dict[Type, str]]
    templates: ClassVar[dict[str, str]]  # by operation; {0} is an argument, {type} the result's type

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.constants: list[int] = []  # the words of all tables
        self._tables: dict[Table, int] = {}
        self._parameters = {0: "zero", 1: "first", 2: "count"}
        self._functions: dict[Function, str] = {}
        self._text: dict[Value, str] = {}
        self._names = 0

    @abstractmethod
    def source(self) -> str: ...

    @abstractmethod
    def literal(self, value: Value) -> str: ...

    @abstractmethod
    def declare(self, name: str, type: Type, text: str, mutable: bool) -> str: ...

    @abstractmethod
    def signature(self, function: Function) -> str: ...

    @abstractmethod
    def special(self, value: Value, args: Sequence[str]) -> str | None:
        """Spell what no template can, or return None."""

    def parameter_names(self) -> list[str]:
        return [self._parameters.get(index, f"unused{index}") for index in range(max(self._parameters) + 1)]

    def constant_quads(self) -> int:
        return -(-len(self.constants) // 4)

    def functions(self) -> list[str]:
        """Return the text of the functions called so far, each after those that it calls."""
        return list(self._functions.values())

    def body(self, block: Block) -> str:
        uses: Counter[Value] = Counter()
        _count_uses(block, uses)
        outer, self._names = self._names, 0
        lines = self._statements(block, uses, "  ")
        self._names = outer
        return "\n".join(lines)

    def _statements(self, block: Block, uses: Counter[Value], indent: str) -> list[str]:
        lines = []
        for value in block:
            if value.op not in EFFECTS and not uses[value]:
                continue
            args = [self._operand(arg) for arg in value.args]
            if value.body is not None:
                lines.append(f"{indent}{self._opening(value, _bare(args[0]))} {{")
                lines += [*self._statements(value.body, uses, indent + "  "), indent + "}"]
                continue
            if value.op == "local":
                declared = self.templates["local"].format(
                    self._name(value, "v"), value.attr, type=self.types[value.type]
                )
                lines.append(f"{indent}{declared};")
                continue
            text = self._expression(value, args)
            if value.op in EFFECTS and not uses[value]:
                lines.append(f"{indent}{text};")
            elif uses[value] == 1 and len(text) <= _INLINE_WIDTH and value.op not in READS | EFFECTS:
                self._text[value] = text
            else:
                name = self._name(value, "v")
                lines.append(f"{indent}{self.declare(name, value.type, _bare(text), value.op == 'variable')};")
        return lines

    def _opening(self, value: Value, argument: str) -> str:
        if value.op == "if":
            return f"if ({argument})"
        counter = self._name(value, "turn")
        start = self.declare(counter, value.type, "0u", mutable=True)
        tests = [f"{counter} < {self.bound(value.args[0])}", *map(self._operand, value.args[1:])]
        return f"for ({start}; {' && '.join(tests)}; {counter}++)"

    def bound(self, turns: Value) -> str:
        return self._operand(turns)

    def parameter(self, name: str) -> str:
        return f"params.{name}"

    def _name(self, value: Value, prefix: str) -> str:
        self._text[value] = f"{prefix}{self._names}"
        self._names += 1
        return self._text[value]

    def _operand(self, value: Value) -> str:
        if value.op == "const":
            text = ("false", "true")[value.attr] if value.type is BOOL else self.literal(value)
            return f"({text})" if text.startswith("-") else text
        if value.op == "zero":
            return "zero"
        if value.op == "param":
            index, name = value.attr
            return self.parameter(self._parameters.setdefault(index, name))
        return f"a{value.attr}" if value.op == "argument" else self._text[value]

    def _expression(self, value: Value, args: Sequence[str]) -> str:
        op, bare = value.op, [_bare(arg) for arg in args]
        text = self.special(value, args)
        if text is not None:
            return text
        if op in _OPERATORS:
            return (
                f"({args[0]} != {args[1]})"
                if op == "xor" and value.type is BOOL
                else (f"({args[0]} {_OPERATORS[op]} {args[1]})")
            )
        match op:
            case "neg" | "not":
                return f"({'-' if op == 'neg' else '!' if value.type is BOOL else '~'}{args[0]})"
            case "variable" | "get":
                return args[0]
            case "set":
                return f"{args[0]} = {bare[1]}"
            case "local_load" | "local_store":
                return " = ".join([f"{args[0]}[{bare[1]}]", *bare[2:]])
            case "return":
                return f"return {bare[0]}"
            case "part":
                return f"{args[0]}.{'xyzw'[value.attr]}"
            case "pack" | "convert":
                return f"{self.types[value.type]}({', '.join(bare)})"
            case "abs" | "min" | "max" | "sqrt" | "exp2":
                return f"{op}({', '.join(bare)})"
            case "lookup":
                if value.attr not in self._tables:
                    self._tables[value.attr] = len(self.constants)
                    self.constants += value.attr.words
                word = f"constant({args[0]} + {self._tables[value.attr]}u)"
                return f"params.constants[{bare[0]}]" if value.type is QUAD else word
            case "call":
                return f"{self._define(value.attr)}({', '.join(bare)})"
            case "polynomial":
                text, *rest = (self._operand(const(value.type, number)) for number in value.attr)
                for coefficient in rest:
                    text = self.templates["fma"].format(text, args[0], coefficient)
                return text
        return self.templates[op].format(*args, type=self.types.get(value.type))

    def _define(self, function: Function) -> str:
        if function not in self._functions:
            self._functions[function] = f"{self.signature(function)} {{\n{self.body(function.body)}\n}}"
        return function.name


def _count_uses(block: Block, uses: Counter[Value]) -> None:
    """Count the live uses of each value. A use from an inner block counts twice, which keeps it outside."""
    own = set(block)
    for value in reversed(block):
        if value.body is not None:
            _count_uses(value.body, uses)
        if value.op in EFFECTS or uses[value]:
            repeated = value.op in ("polynomial", "clz", "loop", "load", "reload", "store")
            for arg in value.args:
                uses[arg] += 1 if arg in own and not repeated else 2


def without_dead_code(block: Block) -> Block:
    """Drop, in place, what would not be printed."""
    uses: Counter[Value] = Counter()
    _count_uses(block, uses)
    for inner in [block, *(value.body for value in walk(block) if value.body)]:
        inner[:] = [value for value in inner if value.op in EFFECTS or uses[value]]
    return block


def _bare(text: str) -> str:
    """Drop the outer parentheses. Any text that starts with one is wholly enclosed by it, or has a part."""
    return text[1:-1] if text.startswith("(") and text.endswith(")") else text
