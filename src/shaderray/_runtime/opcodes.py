"""Numbers the interpreter's opcodes, and chooses which of them each of its shaders serves."""

from typing import Any, NamedTuple

from shaderray._compiler.materialize import BUDGET
from shaderray._graph.dtypes import (
    BOOL,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    DType,
)
from shaderray._graph.primitives import CAST, COPY, GATHER, IOTA, SCATTER, WHERE
from shaderray._kernels.interpreter import Opcode, interpreter_kernel, layout_word
from shaderray._kernels.kernel import Kernel
from shaderray._kernels.operations import operation_cost
from shaderray._shader.control import Cost
from shaderray._shader.target import Target

_BITS = {dtype.itemsize: dtype for dtype in (UINT8, UINT16, UINT32, UINT64, COMPLEX128)}
_NUMBERS = (INT32, INT64, FLOAT32, FLOAT64)
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_OVERHEAD = 24  # loop turns that the interpreter itself spends on an element
_MOST_SHADERS = 64


def _alike(dtype: DType, count: int, names: str, result: DType | None = None) -> list[Opcode]:
    return [Opcode(name, (dtype,) * count, dtype if result is None else result) for name in names.split()]


def _folds(dtype: DType, names: str) -> list[Opcode]:
    return [Opcode(COPY, (dtype,), dtype, name) for name in names.split()]


def _families() -> list[list[Opcode]]:
    """Arithmetic stands apart from comparisons, since only that is emulated for float64, with a warning."""
    moves = [
        code for bits in _BITS.values() for code in (*_alike(bits, 1, COPY), Opcode(WHERE, (BOOL, bits, bits), bits))
    ]
    logic = [*_alike(BOOL, 2, "bitwise_and bitwise_or logical_and logical_or"), *_alike(BOOL, 1, "invert logical_not")]
    casts = [Opcode(CAST, (old,), new) for old in (BOOL, *_NUMBERS) for new in _NUMBERS if old != new]
    found = [moves + logic + _folds(BOOL, "bitwise_and bitwise_or"), [Opcode(IOTA, (), INT32), *casts]]
    for dtype in _NUMBERS:
        is_float = dtype.kind == "f"
        ordering = [*_alike(dtype, 2, " ".join(_COMPARISONS), BOOL), *_alike(dtype, 2, "maximum minimum")]
        found.append([*ordering, *_alike(dtype, 1, "negative absolute"), *_folds(dtype, "maximum minimum")])
        arithmetic = _alike(dtype, 2, "add subtract multiply" + " divide" * is_float) + _alike(
            dtype, 1, "sqrt" * is_float
        )
        found.append([*arithmetic, *_folds(dtype, "add"), Opcode("multiply", (dtype, dtype), dtype, "add")])
    return found


# The everyday opcodes. A shader that serves one serves its family, so a few shaders serve all short programs.
_FAMILY_OF = {opcode: family for family in _families() for opcode in family}


class Code(NamedTuple):
    number: int
    layout: int  # an instruction's first word
    effort: int  # for an element: loop turns, and a share for instructions
    is_everyday: bool


class _Shader(NamedTuple):
    numbers: frozenset[int]
    kernel: Kernel


def _without_meaning(opcode: Opcode) -> Opcode:
    """A move needs only the width of its elements."""
    op, operands, result, join = opcode
    if join or op not in (COPY, WHERE, GATHER, SCATTER):
        return opcode
    bits, moved = _BITS[result.itemsize], 2 if op == WHERE else 1
    return Opcode(op, (*operands[:-moved], *[bits] * moved), bits)


class Opcodes(dict[tuple[Any, ...], Code]):
    """Gives the `Code` for `(op, join, result, *operands)`. All that it chooses rests on the order of its calls."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._numbers = {opcode: number for number, opcode in enumerate(_FAMILY_OF)}
        self._opcodes = list(_FAMILY_OF)
        self._shaders: list[_Shader] = []  # the latest first

    def __missing__(self, key: tuple[Any, ...]) -> Code:
        op, join, result, *operands = key
        opcode = _without_meaning(Opcode(op, tuple(operands), result, join))
        if opcode not in self._numbers:
            self._opcodes.append(opcode)
            self._numbers[opcode] = len(self._opcodes) - 1
        number, cost = self._numbers[opcode], self._cost(opcode)
        effort = _OVERHEAD + cost.turns + cost.size // 16
        code = self[key] = Code(number, layout_word(opcode, number), effort, opcode in _FAMILY_OF)
        return code

    def _cost(self, opcode: Opcode) -> Cost:
        op, operands, result, join = opcode
        cost = Cost(8) if op in (IOTA, GATHER, SCATTER) else operation_cost(op, operands, result, self.target)
        return cost.plus(operation_cost(join, (result, result), result, self.target)) if join else cost

    def fit(self, numbers: set[int] | frozenset[int]) -> bool:
        """Tell whether one shader may serve these. The everyday opcodes have a budget of their own."""
        total = Cost()
        for number in numbers:
            total = total.plus(self._cost(self._opcodes[number]) if number >= len(_FAMILY_OF) else Cost())
        return total.size <= BUDGET.size and total.loops <= BUDGET.loops

    def kernel(self, numbers: set[int]) -> Kernel:
        """A new shader also serves what the latest one did, so that a loop with branches soon has one for all."""
        for shader in self._shaders:
            if numbers <= shader.numbers:
                return shader.kernel
        opcodes = [self._opcodes[number] for number in numbers]
        served = frozenset(self._numbers[kin] for opcode in opcodes for kin in _FAMILY_OF.get(opcode, [opcode]))
        latest = self._shaders[0].numbers if self._shaders else served
        is_plain = max(served) < len(_FAMILY_OF) or not self.fit(served | latest)
        served |= {number for number in latest if number < len(_FAMILY_OF)} if is_plain else latest
        kernel = interpreter_kernel(tuple((number, self._opcodes[number]) for number in sorted(served)), self.target)
        self._shaders = [_Shader(served, kernel), *self._shaders[: _MOST_SHADERS - 1]]
        return kernel
