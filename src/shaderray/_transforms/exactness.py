"""Keys that tell apart values which are equal but do not act alike, such as 2 and 2.0, or 0.0 and -0.0."""

from collections.abc import Hashable, Iterator
from enum import Enum
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from shaderray._array.ndarray import Array

_ALIKE_IF_EQUAL = frozenset({type(None), bool, int, str, bytes, MethodType, BuiltinMethodType})


class _Itself:
    """Equals another only for the same object, which it keeps alive so that no other takes its address."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __hash__(self) -> int:
        return id(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other._value is self._value


def exact(value: Any, outer: tuple[int, ...] = ()) -> Hashable:
    """Return a key for `value`, by which a NaN equals itself. `outer` identifies the objects that it lies within."""
    kind: Any = type(value)
    if kind in _ALIKE_IF_EQUAL:
        return kind, value
    if kind is float or kind is complex:
        return kind, repr(value)
    if isinstance(value, np.dtype | Enum):
        return kind, value
    if isinstance(value, np.generic):
        return kind, value.dtype, value.tobytes()
    if kind.__eq__ is object.__eq__ and kind.__hash__ is object.__hash__:
        return kind, value
    if kind is Array:
        return _Itself(value)
    if id(value) in outer:
        return outer.index(id(value))
    outer += (id(value),)
    if kind in (tuple, list, set, frozenset, dict):
        return kind, tuple([exact(item, outer) for item in (value.items() if kind is dict else value)])
    return kind, _if_hashable(value), exact(_contents(value), outer)


def _if_hashable(value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        return None
    return value


def _contents(value: Any) -> Any:
    """Return what `copy` would make an object from. That covers fields and slots, and types that are written in C."""
    try:
        parts = value.__reduce_ex__(4)
    except Exception:  # a class may refuse to be pickled by any error
        return _Itself(value) if _if_hashable(value) is None else getattr(value, "__dict__", None)
    return parts if isinstance(parts, str) else [list(x) if isinstance(x, Iterator) else x for x in parts[1:]]
