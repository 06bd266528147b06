"""Lets what is written to the NumPy form of a fresh array arrive in that array.

A library makes its output with `np.zeros_like(x)`, or is given one, and writes to `np.asarray` of that. So a *fresh*
array, one that `zeros` or its kin has made and that we have not written, *lends* that NumPy array. Whoever next asks
its cell for the node collects what has changed.
"""

import sys
from dataclasses import dataclass, field
from typing import Any
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from shaderray._array.assignment import write
from shaderray._array.ndarray import WRITEABLE, Array, new_array
from shaderray._graph.node import Cell, Node
from shaderray._graph.tracing import Purpose, running
from shaderray._graph.view import View
from shaderray._runtime.transfers import download

_node_slot: Any = vars(Cell)["node"]


def _references(view: NDArray[Any]) -> int:
    return sys.getrefcount(view.base)


_UNSHARED = _references(np.empty(1)[:])


def is_shared(view: NDArray[Any]) -> bool:
    """Tell whether another NumPy array points into the memory of a view. Each holds the array that owns the bytes."""
    return _references(view) > _UNSHARED


@dataclass(slots=True)
class _Loan:
    view: View
    data: NDArray[Any]
    collected: NDArray[Any]  # its values when we last looked

    def has_changed(self) -> bool:
        new, old = (x.ravel("K").view(np.uint8) for x in (self.data, self.collected))
        return not np.array_equal(new, old)


@dataclass(slots=True)
class Freshness:
    serial: int  # of the node; after a write of ours the cell has another
    is_blank: bool = True  # nobody at all has written it
    holder: Cell | None = None  # stands for the cell in the graph, while that has loans
    loans: list[_Loan] = field(default_factory=list)


def fresh(x: Array) -> Array:
    x._cell.freshness = Freshness(x._cell.node.serial)
    return x


def lend(x: Array, is_for_user: bool) -> NDArray[Any] | None:
    """Return the elements of a fresh array, or None. Once it holds values, only libraries go on writing to it so."""
    cell = x._cell
    state: Freshness | None = getattr(cell, "freshness", None)
    if state is None or running or x._mode != WRITEABLE or not x.size:
        return None
    with cell.node.device._backend.lock:
        node = cell.node
        if node.serial != state.serial or (is_for_user and not state.is_blank):
            return None
        collected = download(cell, x._view, "conversion to NumPy", Purpose.NUMBERS | Purpose.HANDING_OVER)
        state.loans.append(loan := _Loan(x._view, collected.copy("K")[...], collected))
        if state.holder is None:
            state.holder = Cell(node)
            node.readers.remove(ref(cell))
            cell.__class__ = _Lender
        return loan.data[...]


class _Lender(Cell):
    """A cell with loans. Other cells are spared a test for them."""

    __slots__ = ()

    @property
    def node(self) -> Node:  # type: ignore[override]
        state: Freshness = self.freshness
        holder = state.holder
        assert holder is not None
        with holder.node.device._backend.lock:
            for loan in state.loans:
                if loan.has_changed():
                    write(new_array(holder, loan.view), loan.data)
                    loan.collected[...] = loan.data
                    state.serial, state.is_blank, self.as_index = holder.node.serial, False, None
            _node_slot.__set__(self, holder.node)
            state.loans = [loan for loan in state.loans if is_shared(loan.data)]
            if not state.loans:
                self.point_at(holder.node)
            return holder.node

    def point_at(self, node: Node) -> None:
        self.__class__ = Cell  # type: ignore[assignment]
        self.point_at(node)
        self.freshness.holder, self.freshness.loans = None, []
