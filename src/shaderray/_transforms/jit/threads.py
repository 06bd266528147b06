"""Watches what other threads do while a function is traced.

A trace holds only the work of its own thread, so what a helper thread does for the function would become a constant.
Python does not say for whom a thread works, but there are two signs: the function uses an array that the thread made
or wrote meanwhile, or the thread started meanwhile. To mistake an unrelated thread for a helper costs one more trace.
"""

import threading
from threading import Thread
from typing import TypeAlias
from weakref import WeakSet, ref

from shaderray._graph.node import Cell, Node

# A cell that a helper used, and the serial number of the node that it held.
Seen: TypeAlias = tuple[ref[Cell], int]


class OtherThreads:
    """The `see` methods are called in the other threads, so each changes a dict or a set by one step."""

    def __init__(self, helpers: WeakSet[Thread]) -> None:
        """`helpers` are those of the function's earlier traces, since a pool starts its threads only once."""
        self._helpers, self._earlier = helpers, set(threading.enumerate())
        self._makers: dict[int, Thread] = {}  # by the serial number of a node
        self._older: set[ref[Cell]] = set()  # cells that were found with a value from before the trace
        self._written: set[ref[Cell]] = set()
        self._seen: dict[ref[Cell], int] = {}
        self._behind: set[Thread] = set()  # these used an array without the function's writes to it
        self.have_contributed = False

    def see_node(self, node: Node) -> None:
        self._makers[node.serial] = threading.current_thread()

    def see_use(self, cell: Cell, is_write: bool, is_behind: bool) -> None:
        thread, serial = threading.current_thread(), cell.node.serial
        if is_write:
            self._written.add(ref(cell))
        if is_behind:
            self._behind.add(thread)
        if serial not in self._makers:
            self._older.add(ref(cell))
            if thread not in self._earlier or thread in self._helpers:
                self._helpers.add(thread)
                self._seen.setdefault(ref(cell), serial)

    def take(self, cell: Cell) -> bool:
        """Take note that the function uses `cell`. Tell whether its value is sound."""
        maker = self._makers.get(cell.node.serial)
        self.have_contributed |= maker is not None or ref(cell) in self._written
        return maker not in self._behind or ref(cell) in self._older

    def seen(self) -> list[Seen]:
        """Return what helpers used. They may have read numbers from it, so a change to it ends the trace's use."""
        return list(self._seen.copy().items())


def are_unchanged(seen: list[Seen]) -> bool:
    return all((cell := entry()) is None or cell.node.serial == serial for entry, serial in seen)
