"""Lets a trace stand between its thread and the cells that a function closes over.

Every array function reaches its operands through `Cell.node`. While any overlay is in use that slot is a property,
so that no function can go around it and other work pays nothing. The real cells are never touched: other threads
go on using them, and a trace that fails leaves nothing to undo.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from shaderray._devices.process import fork_safe_lock
from shaderray._graph.node import Cell, Node

_SLOTS = {name: vars(Cell)[name] for name in ("node", "index_range")}
_lock = fork_safe_lock()
_overlays: dict[int, Callable[[Cell, bool], Cell]] = {}  # by thread


def real_node(cell: Cell) -> Node | None:
    """Return the node that the cell itself holds, if it has one yet."""
    try:
        node: Node = _SLOTS["node"].__get__(cell)
    except AttributeError:
        return None
    return node


def _in_place_of(cell: Cell, is_write: bool = False) -> Cell:
    overlay = _overlays.get(threading.get_ident())
    return cell if overlay is None else overlay(cell, is_write)


def _redirected(slot: Any) -> property:
    is_value = slot is _SLOTS["node"]
    return property(
        lambda cell: slot.__get__(_in_place_of(cell)), lambda cell, new: slot.__set__(_in_place_of(cell, is_value), new)
    )


@contextmanager
def overlaid(overlay: Callable[[Cell, bool], Cell]) -> Iterator[None]:
    """Let this thread read and write `overlay(cell, is_write)` in place of each cell."""
    with _lock:
        _overlays[threading.get_ident()] = overlay
        for name, slot in _SLOTS.items():
            setattr(Cell, name, _redirected(slot))
    try:
        yield
    finally:
        with _lock:
            del _overlays[threading.get_ident()]
            for name, slot in () if _overlays else _SLOTS.items():
                setattr(Cell, name, slot)
