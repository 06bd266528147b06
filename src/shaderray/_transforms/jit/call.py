"""Reads the arguments of a call into a key, which decides the trace, and the inputs, which differ between replays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, TypeAlias

import numpy as np

from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import READ_ONLY, SCALAR, Array
from shaderray._array.traced_numbers import TracedNumber
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import supported
from shaderray._graph.node import Cell
from shaderray._graph.view import View
from shaderray._numpy.random.generator import Generator
from shaderray._numpy.random.legacy import RandomState
from shaderray._transforms.containers import Structure, flatten_shared, paths
from shaderray._transforms.exactness import exact

Key: TypeAlias = tuple[Any, ...]

# These never change, and cannot be run-time parameters to any purpose.
CONSTANTS = (bool, str, np.dtype, type)


@dataclass(frozen=True)
class Static:
    """An argument that the function sees as it is."""

    value: Any = field(compare=False)
    key: Any


def _is_array(value: Any) -> bool:
    return any(map(_is_array, value)) if isinstance(value, tuple) else isinstance(value, Array | np.ndarray)


def static(value: Any, name: int | str) -> Static:
    try:
        if _is_array(value):
            raise TypeError("it is an array")
        hash(value)
    except TypeError as error:
        raise TypeError(
            f"jit: the static argument {name!r}, a {type(value).__name__}, is not hashable: {error}"
        ) from None
    return Static(value, exact(value))


def read(leaves: Sequence[Any]) -> tuple[Key, list[Array], list[Any], list[int]] | None:
    """Return the key, the arrays, the numbers and random streams, and which arrays view only a part of their memory.

    Return None if a leaf is not in a form that `as_leaves` gives. Every call comes this way, so it is written flat.
    """
    key: list[Any] = []
    arrays: list[Array] = []
    parameters, parts, cells = [], [], set()
    for x in leaves:
        kind = type(x)
        if kind is Array:
            cell, view = x._cell, x._view
            node = cell.node
            if view[3] or view[0] is not node.dtype or prod(view[1]) != node.size:
                if x._mode == SCALAR or not node.size:
                    view = view, node.dtype, node.size
                else:
                    # Where it lies, and how much memory is around it, do not matter to the trace.
                    view = view[:3]
                    parts.append(len(arrays))
            key += view, x._mode, node.device
            arrays.append(x)
            cells.add(cell)
        elif kind is float or kind is int or kind is complex or isinstance(x, np.generic):
            key.append(kind)
            parameters.append(x)
        elif kind is Static:
            key.append(x.key)
        elif kind is Generator or kind is RandomState:
            key.append(kind)
            parameters.append(x._stream)
        else:
            return None
    if len(cells) != len(arrays):
        key.append(_aliasing(arrays))
    elif not arrays:
        key.append(resolve(None))
    return tuple(key), arrays, parameters, parts


def byte_offset(view: View) -> int:
    return view.offset * view.dtype.itemsize


def _aliasing(arrays: list[Array]) -> Key:
    """Return, for each array, the first that shares its memory, how far apart they lie, and the first that it is."""
    by_cell: dict[Cell, int] = {}
    by_identity: dict[int, int] = {}
    found = []
    for number, x in enumerate(arrays):
        first = by_cell.setdefault(x._cell, number)
        distance = byte_offset(x._view) - byte_offset(arrays[first]._view)
        found.append((first, distance, by_identity.setdefault(id(x), number)))
    return tuple(found)


def as_leaves(args: Sequence[Any], keywords: dict[str, Any], operation: str) -> tuple[list[Any], Structure, list[Any]]:
    """Return the leaves of a call, in the forms that `read` takes, their structure, and its lists and dicts."""
    leaves, structure, containers = flatten_shared((args, keywords))
    for number, x in enumerate(leaves):
        if type(x) in (Array, float, int, complex, Static, Generator, RandomState):
            continue
        if isinstance(x, TracedNumber):
            x._require_running()
        elif isinstance(x, CONSTANTS):
            leaves[number] = Static(x, exact(x))
        elif isinstance(x, np.generic):
            supported(x.dtype, operation)
        elif isinstance(x, np.ndarray):
            leaves[number] = on_device(x, common_device(leaves, operation), operation)
            leaves[number]._mode = READ_ONLY  # a write would not reach the caller's array
        else:
            raise TypeError(
                f"{operation}: argument {paths(structure)[number][3:]} is a {type(x).__name__}; arguments are arrays, "
                "numbers, generators, strings, dtypes and None, in any nest of tuples, lists and dicts. "
                "Name any other in jit's static_argnums or static_argnames"
            )
    return leaves, structure, containers
