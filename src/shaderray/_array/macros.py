"""Lets a function that is composed of many operations make one node, a macro, which spares the host their time.

For each layout of its operands the function runs once, on stand-ins. The planner gets the same steps either way, so
fusion and bits are the same.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from math import prod
from typing import Any, NamedTuple, ParamSpec
from weakref import ref

import numpy as np

from shaderray._array.ndarray import Array, new_array
from shaderray._compiler.macros import Body
from shaderray._compiler.reuse import is_reused, mark_reused
from shaderray._compiler.snapshot import ALIGNMENT, Key, pending_nodes, take_snapshot
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Node, macro_node, stand_in
from shaderray._graph.primitives import DATA, MACRO, STORED, STORED_MACRO, WRITES
from shaderray._graph.tracing import Purpose, Trace, running
from shaderray._graph.view import Shape, View, new_view
from shaderray._runtime.backend import Device
from shaderray._runtime.laziness import bound

_P = ParamSpec("_P")

_SMALL = 1 << 13  # elements; the interpreter runs the steps on so few, with the shaders that it has
_PATIENCE = 6  # new layouts in a row, as of slices that grow; after those, only one that comes again is recorded
_OPTIONS = (int, str, tuple, type(None), np.dtype)

_shared_body = lru_cache(maxsize=1024)(Body)  # so that other numbers and offsets find the same plan


class _NeedsValues(Exception):
    """An argument such as an axis has come as an array."""


class _Recording(Trace):
    """While a trace runs, no node is computed."""

    name = "macro"

    def see_read(self, node: Node, operation: str, purpose: Purpose) -> None:
        raise _NeedsValues


class _Macro(NamedTuple):
    op: str
    dtype: DType
    shape: Shape
    attr: tuple[Body, list[int]]
    # What it reads: an operand, with the view of it and the stand-in's offset in bytes; or a constant table.
    inputs: list[tuple[int | ref[Node], View, int]]
    view: View
    mode: str
    is_reused: bool


def macro(function: Callable[_P, Array]) -> Callable[_P, Array]:
    """Decorate a function that makes a new array from others, and looks only at their layouts.

    It must not write to its operands, draw or warn. It takes numbers that may vary as 0-d arrays, since it runs
    again for each value of an option. If it has no large operand, an option `shape` gives its size.
    """

    @wraps(function)
    def as_one_node(*given: Any, **options: Any) -> Array:
        if running:  # a trace must see each step
            return function(*given, **options)
        key: list[Any] = [function, *options]
        arrays, largest = [], prod(options.get("shape", ()))
        for x in (*given, *options.values()):
            if type(x) is Array:
                dtype, shape, strides, offset = x._view
                key += dtype, shape, strides, offset * dtype.itemsize % ALIGNMENT, x._mode
                arrays.append(x)
                largest = max(largest, prod(shape))
            elif type(x) is float or isinstance(x, _OPTIONS):
                key.append((type(x), repr(x) if type(x) is float or type(x) is tuple else x))  # 0 == -0.0 == False
            else:
                return function(*given, **options)
        if largest > _SMALL:
            device, name = arrays[0]._cell.node.device, tuple(key)
            with device._backend.lock:
                macros, misses = device._backend.macros, device._backend.macro_misses
                if (found := macros.get(name)) is None:
                    misses[function] += 1
                    is_fleeting = misses[function] > _PATIENCE and name not in macros
                    found = macros.put(name, None if is_fleeting else _recorded(function, given, options, device))
                else:
                    misses[function] = 0
                if found and (result := _applied(found, arrays, device)) is not None:
                    return result
                if found:
                    del macros[name]  # one of its tables has been dropped
        return function(*given, **options)

    return as_one_node


def _applied(found: _Macro, arrays: Sequence[Array], device: Device) -> Array | None:
    op, dtype, shape, attr, reads, result_view, mode, is_wanted_again = found
    inputs = []
    for source, view, start in reads:
        if isinstance(source, int):
            node, (kind, _, _, offset) = arrays[source]._cell.node, arrays[source]._view
            if moved := offset * kind.itemsize - start:
                view = new_view((*view[:3], view[3] + moved // view[0].itemsize))
        else:
            node = source()  # type: ignore[assignment]
        if node is None or node.device is not device:
            return None
        inputs.append((node, view))
    node = macro_node(op, dtype, shape, device, tuple(inputs), attr, attr[0].nodes)
    result = new_array(Cell(node), result_view, mode)
    if is_wanted_again:
        mark_reused(node)
    bound(node)
    return result


def _stand_in(x: Array, device: Device) -> Array:
    """Return an array with the layout of `x`, at the first offset that is aligned alike."""
    (low, high), view = x._view.extent(), x._view
    moved = low - low % (ALIGNMENT // x.itemsize)
    node = stand_in(view.dtype, (max(high - moved, 0),), device, "macro")
    return new_array(Cell(node), view._replace(offset=view.offset - moved), x._mode)


def _recorded(function: Callable[..., Array], given: Any, options: Any, device: Device) -> _Macro | bool | None:
    """Return False if the steps cannot be one node, and None while a table that they read is pending."""
    values = [_stand_in(x, device) if type(x) is Array else x for x in (*given, *options.values())]
    try:
        with _Recording():
            result = function(*values[: len(given)], **dict(zip(options, values[len(given) :])))
    except _NeedsValues:
        return False
    operands, root = [x for x in values if type(x) is Array], result._cell.node
    if not root.pending or not root.size or not root.inputs or root.checks:
        return False
    steps = pending_nodes([root])
    if any(node.op in WRITES for node in steps):
        return False
    key, members, arguments = take_snapshot([root])
    if any(op != DATA and is_held for op, *_, is_held, _ in key[:-1]):
        return None
    records, reads = _without_data(key, members)
    numbers = {x._cell.node: (number, x._view.offset * x.itemsize) for number, x in enumerate(operands)}
    if any(node not in numbers and Cell not in map(type, node.live_readers()) for node, _ in reads):
        return False  # it uploads a table anew each time
    inputs: list[tuple[int | ref[Node], View, int]] = [
        (numbers[node][0], view, numbers[node][1]) if node in numbers else (ref(node), view, 0) for node, view in reads
    ]
    body = _shared_body(records, len(steps), any(node.op in STORED for node in steps))
    op = STORED_MACRO if root.op in STORED else MACRO
    return _Macro(op, root.dtype, root.shape, (body, arguments), inputs, result._view, result._mode, is_reused(root))


def _without_data(key: Key, members: list[Node]) -> tuple[Key, list[tuple[Node, View]]]:
    """Return the records of a `Body`, and the inputs that they name."""
    records: list[tuple[Any, ...]] = []
    places: dict[int, int] = {}
    reads: dict[tuple[Node, View], int] = {}
    for position, ((op, dtype, shape, edges, *rest), node) in enumerate(zip(key, members)):
        if op != DATA:
            named = [
                (places[source], *others) if source in places else reads.setdefault(read, len(reads))
                for (source, *others), read in zip(edges, node.inputs)
            ]
            places[position] = len(records)
            records.append((op, dtype, shape, tuple(named), *rest))
    return tuple(records), list(reads)
