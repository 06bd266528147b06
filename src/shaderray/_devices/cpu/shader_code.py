"""Runs a function of the shader IR on NumPy's arrays, for operations that NumPy lacks.

The bits are those of the shaders, unless the function leaves its rounding to the driver, as `fma` does.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._shader.control import Function, trace
from shaderray._shader.ir import Block, Value
from shaderray._shader.types import BOOL, F32, F64, UNSIGNED, Type

Lanes: TypeAlias = NDArray[Any]  # a vector with an element for each thread, or one for all

_THREADS = 1 << 16  # at a time, since every value of a function is kept until it returns

_PLAIN: dict[str, Callable[..., Any]] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "min": np.minimum, "max": np.maximum,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert,
    "lt": np.less, "le": np.less_equal, "eq": np.equal, "ne": np.not_equal, "select": np.where,
    "shl": lambda x, count: x << count.astype(x.dtype),
    "shr": lambda x, count: x >> count.astype(x.dtype),
    "clz": lambda x: (32 - np.frexp(x)[1]).astype(np.uint32),
    "pack": lambda low, high: high.astype(np.uint64) << 32 | low,
    "opaque": lambda x: x, "neg": np.negative, "abs": np.abs, "fma": lambda a, b, c: a * b + c,
}  # fmt: skip


@cache
def _dtype(type: Type) -> np.dtype[Any]:
    return np.dtype(bool if type is BOOL else f"{type.kind}{type.bits // 8}")


@cache
def _literal(type: Type, attr: int) -> Lanes:
    return np.array([attr], _dtype(UNSIGNED[type.bits] if type.kind == "f" else type)).view(_dtype(type))


class _Scope(dict[Value, Lanes]):
    """The values of some threads. A branch has only those that take it, at `places` in the scope around it."""

    def __init__(self, threads: int, outer: "_Scope | None" = None, places: Any = None) -> None:
        self._threads, self._outer, self._places = threads, outer, places
        self._declared: set[Value] = set()

    def __missing__(self, value: Value) -> Lanes:
        if value.op in ("const", "zero"):
            return _literal(value.type, value.attr or 0)
        assert self._outer is not None
        lanes = self._outer[value]
        lanes = self[value] = lanes if len(lanes) == 1 else lanes[self._places]
        return lanes

    def _assign(self, variable: Value, lanes: Lanes) -> None:
        self[variable] = lanes
        if self._outer is not None and variable not in self._declared:
            merged = np.broadcast_to(self._outer[variable], self._outer._threads).copy()
            merged[self._places] = lanes
            self._outer._assign(variable, merged)

    def call(self, function: Function, *args: Lanes) -> Lanes:
        inner = _Scope(self._threads)
        inner.update(zip(function.arguments, args))
        inner._run(function.body[:-1])
        return inner[function.body[-1].args[0]]

    def _run(self, block: Block) -> None:
        for value in block:
            args = [self[arg] for arg in value.args]
            if value.op == "add" and value.args[1].op == "zero":
                self[value] = args[0]
            elif value.op in _PLAIN:
                self[value] = _PLAIN[value.op](*args)
            else:
                self._run_other(value, *args)

    def _run_other(self, value: Value, first: Lanes, *others: Lanes) -> None:
        match value.op:
            case "bitcast":
                self[value] = first.view(_dtype(value.type))
            case "convert":
                self[value] = first.astype(_dtype(value.type))
            case "part":
                self[value] = (first >> 32 if value.attr else first).astype(np.uint32)
            case "lookup":
                self[value] = np.array(value.attr.words, np.uint32)[first]
            case "call":
                self[value] = self.call(value.attr, first, *others)
            case "variable":
                self[value] = first
                self._declared.add(value)
            case "get":
                self[value] = first
            case "set":
                self._assign(value.args[0], *others)
            case "polynomial":
                self[value] = np.polyval(np.array(value.attr, first.dtype), first)
            case "loop" if others:
                for turn in range(first.max()):
                    places = np.flatnonzero(np.broadcast_to((first > turn) & self[value.args[1]], self._threads))
                    if not len(places):
                        break
                    scope = _Scope(len(places), self, places)
                    scope[value] = _literal(value.type, turn)
                    scope._run(value.body or [])
            case "loop":
                for start, stop in pairwise([0, *np.unique(first).tolist()]):
                    places = np.flatnonzero(first >= stop)
                    scope = self if len(places) == len(first) else _Scope(len(places), self, places)
                    for turn in range(start, stop):
                        scope[value] = _literal(value.type, turn)
                        scope._run(value.body or [])
            case "if":
                if first.any():
                    places = np.flatnonzero(np.broadcast_to(first, self._threads))
                    _Scope(len(places), self, places)._run(value.body or [])
            case _:
                raise NotImplementedError(f"the cpu device cannot run {value.op}")


@cache
def _traced(build: Callable[..., Value], *sizes: int) -> Function:
    return trace("operation", [UNSIGNED[8 * size] for size in sizes], build)


def run(build: Callable[..., Value], *args: NDArray[Any], out: NDArray[Any]) -> None:
    """Fill `out` with an elementwise operation, which takes the bits of its operands, or of their complex parts."""
    parts = [part for x in args for part in ((x.real, x.imag) if x.dtype.kind == "c" else (x,))]
    function, results = _traced(build, *(x.itemsize for x in parts)), np.empty(out.size, out.dtype)
    operands = [(x.ravel() if any(x.strides) else x.flat[:1]).view(f"u{x.itemsize}") for x in parts]
    for start in range(0, out.size, _THREADS):
        piece = results[start : start + _THREADS]
        lanes = [x if len(x) == 1 else x[start : start + _THREADS] for x in operands]
        piece[:] = _Scope(len(piece)).call(function, *lanes).view(out.dtype)
    out[...] = results.reshape(out.shape)


@cache
def _on_bits(build: Callable[..., Any], part: int | None) -> Callable[..., Value]:
    def of_bits(*words: Value) -> Value:
        result = build(*(word.bitcast(F32 if word.type.bits == 32 else F64) for word in words))
        number: Value = result if part is None else result[part]
        return number.bits

    return of_bits


def run_on_floats(build: Callable[..., Any], *args: NDArray[Any], out: NDArray[Any]) -> None:
    """As `run`, for an operation that takes floats, and returns one or a complex number."""
    for part, memory in enumerate((out.real, out.imag)) if out.dtype.kind == "c" else [(None, out)]:
        run(_on_bits(build, part), *args, out=memory)
