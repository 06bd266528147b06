"""Names for the values of arrays, by which Dask tells equal tasks apart from others."""

import os
from typing import Any
from weakref import WeakKeyDictionary

from shaderray._array.ndarray import Array
from shaderray._graph import primitives
from shaderray._graph.node import Node

# Random, since a node's serial number or address comes up again in other processes.
_names: WeakKeyDictionary[Node, bytes] = WeakKeyDictionary()


def token(x: Array) -> tuple[Any, ...]:
    """Name the values of `x` without reading them: a node never changes, and a write makes another."""
    node = x._cell.node
    if not x.size:
        values: tuple[Any, ...] = ()
    elif node.op == primitives.SCALAR:
        values = node.attr.tobytes(), x._view.offset
    else:
        values = _names.setdefault(node, os.urandom(16)), x._view.offset, x.strides
    return "shaderray", str(x.device), x.dtype.str, x.shape, x._mode, values
