"""The shader IR: typed values in single assignment, recorded as Python operators run on them.

Emitting folds constants and reuses equal expressions, so builders need not hoist anything by hand.
Integer arithmetic wraps. Integer division is unsigned only, because drivers disagree on signed remainders.
A shift count must be below the width of its type. Drivers reassociate float arithmetic and assume that it
never meets NaN: see `opaque`.
"""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from shaderray._shader.types import BOOL, F32, F64, I32, I64, PAIR, QUAD, SIGNED, U32, U64, UNSIGNED, Type

Like: TypeAlias = "Value | int | float"
Block: TypeAlias = "list[Value]"


def _binary(op: str, swap: bool = False) -> Callable[["Value", Like], "Value"]:
    def method(self: "Value", other: Like) -> "Value":
        right = coerce(other, self.type)
        result = BOOL if op in ("lt", "le", "eq", "ne") else self.type
        return emit(op, result, (right, self) if swap else (self, right))

    return method


class Value:
    """An expression or a statement. `if` and `loop` statements have a `body`."""

    __slots__ = ("args", "attr", "body", "op", "type")

    def __init__(self, op: str, type: Type, args: tuple["Value", ...] = (), attr: Any = None) -> None:
        self.op, self.type, self.args, self.attr = op, type, args, attr
        self.body: Block | None = None

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("mul")
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swap=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", swap=True)
    __floordiv__ = _binary("div")
    __and__ = __rand__ = _binary("and")
    __or__ = __ror__ = _binary("or")
    __xor__ = __rxor__ = _binary("xor")
    __lt__, __gt__ = _binary("lt"), _binary("lt", swap=True)
    __le__, __ge__ = _binary("le"), _binary("le", swap=True)
    eq, ne = _binary("eq"), _binary("ne")

    def __mod__(self, other: Like) -> "Value":
        return self - self // other * other

    def __lshift__(self, count: Like) -> "Value":
        return emit("shl", self.type, (self, _shift_count(count)))

    def __rshift__(self, count: Like) -> "Value":
        return emit("shr", self.type, (self, _shift_count(count)))

    def __neg__(self) -> "Value":
        return emit("neg", self.type, (self,)) if self.type.kind == "f" else 0 - self

    def __invert__(self) -> "Value":
        return emit("not", self.type, (self,))

    def __abs__(self) -> "Value":
        return emit("abs", self.type, (self,)) if self.type.kind == "f" else select(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("an IR value has no truth while the shader is built; use select or when")

    def __getitem__(self, index: int) -> "Value":
        """Return a word of a vector or of a 64-bit integer, the lowest first."""
        return emit("part", U32, (self.bitcast(U64) if self.type is I64 else self,), index)

    def bitcast(self, type: Type) -> "Value":
        return emit("bitcast", type, (self,))

    def to(self, type: Type) -> "Value":
        """Convert the value. Integers wrap; floats are truncated, and must fit."""
        if self.type is type:
            return self
        if self.type is BOOL:
            return select(self, const(type, 1), const(type, 0))
        if "f" in (self.type.kind, type.kind):
            return emit("convert", type, (self,))
        if self.type.bits == type.bits:
            return self.bitcast(type)
        if type.bits == 32:
            return self[0].bitcast(type)
        high = (self >> 31).bitcast(U32) if self.type is I32 else const(U32, 0)
        return pack(U64, self.bitcast(U32), high).bitcast(type)

    @property
    def signed(self) -> "Value":
        return self.bitcast(SIGNED[self.type.bits])

    @property
    def bits(self) -> "Value":
        return self.bitcast(UNSIGNED[self.type.bits])


def const(type: Type, number: int | float) -> Value:
    """Return a literal. Its `attr` is an integer's value, or a float's bits."""
    if type.kind == "f":
        word = np.array(number, f"f{type.bits // 8}").view(f"u{type.bits // 8}")
        return literal(UNSIGNED[type.bits], int(word)).bitcast(type)
    wrapped = int(number) % (1 << type.bits)
    return literal(type, wrapped - (wrapped >> (type.bits - 1) << type.bits) if type.kind == "i" else wrapped)


@lru_cache(maxsize=8192)
def literal(type: Type, attr: int) -> Value:
    return Value("const", type, (), attr)


@lru_cache(maxsize=8192)
def parameter(index: int, name: str) -> Value:
    """Return the word at `index` of the launch's parameters."""
    return Value("param", U32, (), (index, name))


# Every launch starts its parameters with a zero, and the range of work items to run.
FIRST, COUNT = parameter(1, "first"), parameter(2, "count")
HEADER_WORDS = 3

# A zero that the driver cannot see through. The parameter alone will not do: where one decides a branch or a
# loop, Mesa compiles its value in. So the printers mask it with a built-in input.
ZERO = Value("zero", U32)


def coerce(value: Like, type: Type) -> Value:
    if not isinstance(value, Value):
        return const(type, value)
    if value.type is not type:
        raise TypeError(f"expected an IR value of type {type}, not {value.type}")
    return value


def _shift_count(count: Like) -> Value:
    return count.to(U32) if isinstance(count, Value) else const(U32, count)


def select(condition: Value, chosen: Like, otherwise: Like) -> Value:
    type = next((arm.type for arm in (chosen, otherwise) if isinstance(arm, Value)), U32)
    return emit("select", type, (coerce(condition, BOOL), coerce(chosen, type), coerce(otherwise, type)))


def minimum(a: Value, b: Like) -> Value:
    return emit("min", a.type, (a, coerce(b, a.type))) if a.type.bits == 32 else select(a < b, a, b)


def maximum(a: Value, b: Like) -> Value:
    return emit("max", a.type, (a, coerce(b, a.type))) if a.type.bits == 32 else select(a < b, b, a)


def clamp(x: Value, low: Like, high: Like) -> Value:
    return minimum(maximum(x, low), high)


def pack(type: Type, *words: Value) -> Value:
    """Join words, the lowest first, into a vector or a u64."""
    return emit("pack", type, words)


def vector(words: Sequence[Value]) -> Value:
    return words[0] if len(words) == 1 else pack(PAIR if len(words) == 2 else QUAD, *words)


def leading_zeros(x: Value) -> Value:
    if x.type.bits == 32:
        return emit("clz", U32, (x.bits,))
    return select(x[1].eq(0), leading_zeros(x[0]) + 32, leading_zeros(x[1]))


def count_ones(word: Value) -> Value:
    """For compute shaders."""
    return emit("ones", U32, (word,))


def fma(a: Value, b: Like, c: Like) -> Value:
    """Return `a * b + c`, rounded once or twice as the driver likes."""
    return emit("fma", a.type, (a, coerce(b, a.type), coerce(c, a.type)))


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Evaluate a polynomial whose highest power comes first."""
    return emit("polynomial", x.type, (x,), tuple(coefficients))


def opaque(x: Value) -> Value:
    """Return the float `x`, rounded, in a form that the driver's algebra cannot see through.

    Adding a run-time zero to the bits does it. XOR would cancel when applied twice.
    """
    return emit("opaque", F64, (x,)) if x.type is F64 else (x.bits + ZERO).bitcast(F32)


class _Trace(threading.local):
    block: Block
    known: dict[tuple[Any, ...], Value]

    def __init__(self) -> None:
        self.block, self.known = [], {}


_trace = _Trace()


@contextmanager
def recording(nested: bool = False) -> Iterator[Block]:
    """Collect what is emitted into a new block. A nested block can use the values around it."""
    outer = _trace.block, _trace.known
    _trace.block, _trace.known = [], dict(_trace.known) if nested else {}
    try:
        yield _trace.block
    finally:
        _trace.block, _trace.known = outer


# These depend on, or change, the state of memory: each stays where it was emitted.
READS = frozenset({"variable", "get", "reload", "shared_load", "shuffle", "local", "local_load"})
EFFECTS = frozenset(
    "set store shared_store shared_atomic shared_uniform local_store atomic barrier storage_barrier".split()
) | {"if", "loop", "return"}


def emit(op: str, type: Type, args: tuple[Value, ...] = (), attr: Any = None) -> Value:
    if op in READS or op in EFFECTS:
        value = Value(op, type, args, attr)
    else:
        key = (op, type, args, attr)
        found = _trace.known.get(key)
        if found is None:
            found = _simplify(op, type, args, attr)
        if found is not None:
            return found
        value = _trace.known[key] = Value(op, type, args, attr)
    _trace.block.append(value)
    return value


_FOLDS: dict[str, Callable[..., int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.floordiv,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.invert,
    "shl": operator.lshift, "shr": operator.rshift, "min": min, "max": max,
    "lt": operator.lt, "le": operator.le, "eq": operator.eq, "ne": operator.ne,
}  # fmt: skip
_IDENTITIES = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "div": 1}


def _simplify(op: str, type: Type, args: tuple[Value, ...], attr: Any) -> Value | None:
    """Return an existing value equal to the expression, if there is one.

    Constant integer expressions must be folded here: WGSL rejects those that overflow.
    """
    if op == "bitcast":
        return _simplify_bitcast(args[0], type)
    if op == "part":
        if args[0].op == "const":
            return const(U32, args[0].attr >> 32 * attr)
        return args[0].args[attr] if args[0].op == "pack" else None
    if op == "select":
        if args[0].op == "const":
            return args[1] if args[0].attr else args[2]
        return args[1] if args[1] is args[2] else None
    if op not in _FOLDS or args[0].type.kind == "f":
        return None
    left, right = args[0], args[-1]
    if left.op == right.op == "const":
        return const(type, _FOLDS[op](*(arg.attr for arg in args)))
    if op == "sub" and left.op == "const" and left.attr == 0 and type.bits == 32:
        return ZERO.bitcast(type) - right  # NVIDIA's compiler gets max(c, max(-a, -b)) wrong, if it sees the negations
    if op == "lt" and (left is right or (right.op == "const" and right.attr == 0 and right.type.kind == "u")):
        return const(BOOL, False)
    if left.op == "const" and op in ("add", "mul", "and", "or", "xor"):
        left, right = right, left
    if right.op == "const":
        if right.attr == _IDENTITIES.get(op) or (op == "and" and type is BOOL and right.attr):
            return left
        if right.attr == 0 and op in ("mul", "and"):
            return right
    return left if left.op == "const" and left.attr == 0 and op in ("shl", "shr") else None


def _simplify_bitcast(x: Value, type: Type) -> Value | None:
    if x.type is type:
        return x
    if x.op == "bitcast":
        return x.args[0].bitcast(type)
    if x.op != "const":
        return None
    if type.kind != "f":
        return const(type, x.attr)
    word = const(UNSIGNED[type.bits], x.attr)
    number = np.array(word.attr, f"u{type.bits // 8}").view(f"f{type.bits // 8}")
    if word.attr == 0 or (np.isfinite(number) and abs(number) >= np.finfo(number.dtype).tiny):
        return literal(type, word.attr)
    # Shader languages have no literal for infinity or NaN, and may flush the others.
    return (word + ZERO.to(word.type)).bitcast(type)
