"""The traces that are running. Each sees the nodes that its thread makes, and suspends the bound on laziness."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from shaderray._graph.dtypes import DType
    from shaderray._graph.node import Cell, Node

running: list[Trace] = []  # those of all threads, so that one test of this list is all that other work pays

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TRANSFORMS = _PACKAGE + "_transforms"


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack: list[Trace] = []


_thread = _Thread()


def stack() -> list[Trace]:
    """Return the traces of this thread, the outermost first."""
    return _thread.stack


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

    def see_read(self, node: Node, operation: str) -> None:
        """Take note of a node whose values are about to go to the host, for the `calling_operation`."""

    def see_upload(self, dtype: DType) -> None:
        """Take note of host data, other than one Python number, that is about to become an array."""

    def see_draw(self) -> None:
        """Take note of a random draw that is about to be made."""

    def see_use_elsewhere(self, cell: Cell, is_write: bool) -> None:
        """Take note that another thread is about to use `cell`. This and the next two are called in that thread."""

    def see_elsewhere(self, node: Node, sources: list[Node]) -> None:
        """Take note of a node that another thread has made from `sources`."""

    def see_read_elsewhere(self, node: Node, operation: str) -> None:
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


def elsewhere() -> list[Trace]:
    """Return the traces of the other threads. This one may be working for their functions."""
    own = _thread.stack
    return [trace for trace in running.copy() if trace not in own] if len(running) > len(own) else []


def hiding(node: Node) -> Trace | None:
    """Return the innermost trace of this thread under which `node` has no value."""
    return next((trace for trace in reversed(_thread.stack) if trace.hides(node)), None)


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def calling_operation() -> str:
    """Return the name of our function that the user's code called, and that is still running."""
    frame, name = sys._getframe(1), ""
    while frame.f_back is not None and is_ours(frame):
        if frame.f_code.co_filename.startswith(_TRANSFORMS):
            if name:  # before that, it is a trace's hook; after, the transform that runs the function
                break
        elif frame.f_code.co_qualname == "ufunc.__call__":
            name = frame.f_locals["self"].__name__
        elif frame.f_code.co_qualname.endswith("<locals>.method"):  # an operator
            name = frame.f_locals.get("name", name)
        elif frame.f_code.co_name not in _GO_BETWEENS:
            name = frame.f_code.co_name
        frame = frame.f_back
    return _SPOKEN.get(name, name)


_GO_BETWEENS = ("__array_function__", "__array_ufunc__", "call_ours", "dispatch", "<lambda>")
_SPOKEN = {
    "__array__": "conversion to NumPy",
    "__bool__": "bool(), or a condition,",
    "__complex__": "complex()",
    "__float__": "float()",
    "__format__": "formatting",
    "__getitem__": "indexing",
    "__hash__": "hashing",
    "__index__": "use as an index or a size",
    "__int__": "int()",
    "__repr__": "printing",
    "__setitem__": "assignment through an index",
    "__str__": "printing",
}
