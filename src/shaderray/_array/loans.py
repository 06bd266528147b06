"""Lets what is written to the NumPy form of a fresh array arrive in that array.

A library makes its output with `np.zeros_like(x)`, or is given one, and writes to `np.asarray` of that. So a *fresh*
array, one that `zeros` or its kin has made and that we have not written, *lends* that NumPy array. Whoever next asks
its cell for the node collects what has changed.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from shaderray._array.assignment import write
from shaderray._array.libraries import is_users
from shaderray._array.ndarray import _ANY_USE, WRITEABLE, Array, new_array
from shaderray._graph.node import Cell, Node
from shaderray._graph.tracing import running, untraced
from shaderray._graph.view import View, host_view
from shaderray._runtime.transfers import download

_node_slot: Any = vars(Cell)["node"]


def _references(view: NDArray[Any]) -> int:
    return sys.getrefcount(view.base)


_UNSHARED = _references(np.empty(1)[:])


def is_shared(view: NDArray[Any]) -> bool:
    """Tell whether another NumPy array points into the memory of a view. Each holds the array that owns the bytes."""
    return _references(view) > _UNSHARED


class _Loan:
    """The cell's flat memory on the host. Only the elements from `start` to `stop` are filled in."""

    def __init__(self, node: Node, start: int) -> None:
        self.holder = Cell(node)  # stands for the cell in the graph
        self.data = np.empty(node.size, node.dtype)[:]
        self.collected = np.empty_like(self.data)  # its values when we last looked
        self.start = self.stop = start

    def _view(self, start: int, stop: int) -> View:
        return View(self.data.dtype, (stop - start,), (1,), start)

    def cover(self, start: int, stop: int) -> None:
        for low, high in ((start, self.start), (self.stop, stop)):
            if low < high:
                values = download(self.holder, self._view(low, high), "conversion to NumPy", _ANY_USE)
                self.data[low:high] = self.collected[low:high] = values
        self.start, self.stop = min(start, self.start), max(stop, self.stop)

    def collect(self) -> bool:
        """Tell whether anything has changed."""
        new, old = self.data[self.start : self.stop], self.collected[self.start : self.stop]
        if np.array_equal(new.view(np.uint8), old.view(np.uint8)):
            return False
        with untraced():
            write(new_array(self.holder, self._view(self.start, self.stop)), new)
        old[:] = new
        return True


@dataclass(slots=True)
class Freshness:
    serial: int  # of the node; after a write of ours the cell has another
    is_blank: bool = True  # nobody at all has written it
    loan: _Loan | None = None


def fresh(x: Array) -> Array:
    x._cell.freshness = Freshness(x._cell.node.serial)
    return x


def lend(x: Array, caller: Mapping[str, Any]) -> NDArray[Any] | None:
    """Return the elements of a fresh array, or None. `caller` has the globals of the module that asks.

    Once the array holds values, only libraries go on writing to it so. pandas would take the loan for its own copy.
    """
    cell = x._cell
    state: Freshness | None = getattr(cell, "freshness", None)
    if state is None or running or x._mode != WRITEABLE or not x.size:
        return None
    with _node_slot.__get__(cell).device._backend.lock:
        node = cell.node
        is_refused = str(caller.get("__name__")).startswith("pandas.") or (is_users(caller) and not state.is_blank)
        if is_refused or node.serial != state.serial:
            return None
        low, high = x._view.byte_extent()
        start, stop = low // node.dtype.itemsize, -(-high // node.dtype.itemsize)
        loan = state.loan or _Loan(node, start)
        loan.cover(start, stop)
        if state.loan is None:
            state.loan = loan
            node.readers.remove(ref(cell))
            cell.__class__ = _Lender
        return host_view(loan.data, x._view)


class _Lender(Cell):
    """A cell with a loan. Other cells are spared a test for one."""

    __slots__ = ()

    @property
    def node(self) -> Node:  # type: ignore[override]
        state: Freshness = self.freshness
        with _node_slot.__get__(self).device._backend.lock:
            if (loan := state.loan) is None:  # another thread has ended it
                return self.node
            if loan.collect():
                state.serial, state.is_blank, self.as_index = loan.holder.node.serial, False, None
            _node_slot.__set__(self, loan.holder.node)
            if not is_shared(loan.data):
                self.point_at(loan.holder.node)
            return loan.holder.node

    def point_at(self, node: Node) -> None:
        self.__class__ = Cell  # type: ignore[assignment]
        self.point_at(node)
        self.freshness.loan = None
