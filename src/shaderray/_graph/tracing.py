"""The traces that are running. Each sees the nodes that its thread makes, and suspends the bound on laziness."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Flag, auto
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from shaderray._graph.dtypes import DType
    from shaderray._graph.node import Cell, Node

running: list[Trace] = []  # those of all threads, so that one test of this list is all that other work pays


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack: list[Trace] = []


_thread = _Thread()


def stack() -> list[Trace]:
    """Return the traces of this thread, the outermost first."""
    return _thread.stack


class Purpose(Flag):
    """Why values go to the host, which tells `grad` whether they may come back without their gradient."""

    LOOKING = 0  # to be shown, or to decide on
    NUMBERS = auto()  # as Python numbers, which no type or value tells from any other
    HANDING_OVER = auto()  # to other code, which may compute an array from them
    COMPUTING = auto()  # for one of our functions, whose result depends on them


class HiddenValueError(TypeError):
    """A value was read that a trace hides."""


class Trace:
    """Runs within a `with` block."""

    name: str  # of the transform
    way_out: str  # what a user can do instead of reading a hidden value
    refusal: TypeError | None = None  # the first error that the plain function would not have met

    def refused(self, error: TypeError) -> TypeError:
        """Return `error`, to be raised. If the function catches it, it takes a branch that the plain one does not."""
        if self.refusal is None:
            self.refusal = type(error)(*error.args)  # a copy, since a traceback keeps arrays alive
        return error

    def in_place_of(self, cell: Cell, is_write: bool = False) -> Cell:
        """Return the cell that this thread is to use for `cell`."""
        return cell

    def see(self, node: Node) -> None:
        """Take note of a new node. Its `checks` may yet change, and an upload is still EMPTY."""

    def see_read(self, node: Node, operation: str, purpose: Purpose) -> None:
        """Take note of a node whose values are about to go to the host."""

    def see_upload(self, dtype: DType) -> None:
        """Take note of host data, other than one Python number, that is about to become an array."""

    def see_draw(self) -> None:
        """Take note of a random draw that is about to be made."""

    def see_use_elsewhere(self, cell: Cell, is_write: bool) -> None:
        """Take note that another thread is about to use `cell`. This and the next two are called in that thread."""

    def see_elsewhere(self, node: Node, sources: list[Node]) -> None:
        """Take note of a node that another thread has made from `sources`."""

    def see_read_elsewhere(self, node: Node, operation: str, purpose: Purpose) -> None:
        """As `see_read`, for another thread."""

    def hides(self, node: Node) -> bool:
        """Tell whether `node` has no value while this runs. Then reading it raises, and `compute` passes it by."""
        return False

    def __enter__(self) -> Self:
        _thread.stack.append(self)
        running.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        running.remove(self)
        _thread.stack.remove(self)


@contextmanager
def untraced() -> Iterator[None]:
    """Set this thread's traces aside, for work on arrays that never change. Its results count as closed over."""
    traces = _thread.stack.copy()
    try:
        for trace in reversed(traces):
            Trace.__exit__(trace)
        yield
    finally:
        for trace in traces[len(_thread.stack) :]:
            Trace.__enter__(trace)


def elsewhere() -> list[Trace]:
    """Return the traces of the other threads. This one may be working for their functions."""
    own = _thread.stack
    return [trace for trace in running.copy() if trace not in own]


def hiding(node: Node) -> Trace | None:
    """Return the innermost trace of this thread under which `node` has no value."""
    return next((trace for trace in reversed(_thread.stack) if trace.hides(node)), None)
