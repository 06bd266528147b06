"""Finds the arrays among a call's arguments, and puts others in their place."""

from collections.abc import Callable, Sequence
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._accel.array import AcceleratedArray
from shaderray._accel.memory import Memory
from shaderray._graph.dtypes import ALL, DType
from shaderray._graph.view import Shape

DTYPES = {dtype: dtype for dtype in ALL}
_SIMPLE = frozenset(
    {bool, int, float, complex, str, slice, range, type, NoneType, EllipsisType, type(np._NoValue)}
    | {kind for dtype in ALL for kind in (dtype.type, type(dtype))}
)
_LONGEST_LIST = 1000  # of numbers, for a call on the device


class Operands:
    """`obstacle` says why the device cannot take them, if it cannot."""

    __slots__ = ("dtype", "hosts", "memories", "obstacle", "ours", "shapes")

    def __init__(self, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        self.ours: list[AcceleratedArray] = []
        self.hosts: list[NDArray[Any]] = []
        self.shapes: list[Shape] = []
        self.dtype: DType | None = None  # the widest
        self.obstacle = ""
        self._add(args)
        if keywords:
            self._add(keywords.values())
            if any(name.startswith("overwrite") and value for name, value in keywords.items()):
                self.obstacle = "it may overwrite its input"
        self.memories: list[Memory] = [*{x._memory: None for x in self.ours}]

    def _add(self, values: Any) -> None:
        for x in values:
            kind = type(x)
            if kind is AcceleratedArray:
                self.ours.append(x)
                self._add_array(*x._view[:2])
            elif kind is np.ndarray:
                self.hosts.append(x)
                self._add_array(x.dtype, x.shape)
                if x.dtype not in DTYPES:
                    self.obstacle = f"an operand has the dtype {x.dtype}"
            elif kind is tuple or kind is list:
                if not _SIMPLE.issuperset(map(type, x)):
                    self._add(x)
                elif len(x) > _LONGEST_LIST:
                    self.obstacle = "an operand is a long list"
            elif kind not in _SIMPLE:
                self.obstacle = f"an operand is of type {kind.__name__}"
                self._add(x.values() if kind is dict else ())
            elif x.startswith(">") if kind is str else getattr(x, "isnative", True) is False:
                self.obstacle = "a dtype has the other byte order"

    def _add_array(self, dtype: DType, shape: Shape) -> None:
        self.shapes.append(shape)
        if self.dtype is None or dtype.itemsize > self.dtype.itemsize:
            self.dtype = dtype


def swapped(value: Any, swap: Callable[[AcceleratedArray], Any]) -> Any:
    """Return `value`, with something else for each accelerated array in its lists, tuples and dictionaries."""
    kind = type(value)
    if kind is AcceleratedArray:
        return swap(value)
    if (kind is tuple or kind is list) and not _SIMPLE.issuperset(map(type, value)):
        items = [swapped(x, swap) for x in value]
        return value if all(new is old for new, old in zip(items, value)) else kind(items)
    if kind is dict and value:
        values = [*value.values()]
        return value if (new := swapped(values, swap)) is values else dict(zip(value, new))
    return value


def each_result(value: Any, convert: Callable[[Any], Any], kind: type) -> Any:
    """Convert the arrays of exactly `kind` that a function has returned, alone or in a sequence."""
    if type(value) is kind:
        return convert(value)
    if isinstance(value, tuple | list) and not {kind, list, tuple}.isdisjoint(map(type, value[:4])):
        items = [each_result(x, convert, kind) for x in value]
        return getattr(value, "_make", type(value))(items)
    return value
