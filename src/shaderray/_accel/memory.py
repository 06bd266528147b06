"""The memory that an accelerated array shares with its views: on the host, on the device, or on both."""

import os
import threading
from typing import Any
from weakref import WeakSet, ref

from numpy.typing import NDArray

from shaderray._accel import costs, device, lines, rescue
from shaderray._array.loans import is_shared
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import View, contiguous, host_view
from shaderray._numpy.creation.arrays import zeros
from shaderray._runtime.backend import Device
from shaderray._runtime.transfers import download, upload

lock = threading.RLock()  # held while any memory changes sides, but not while NumPy computes
_on_device: "WeakSet[Memory]" = WeakSet()


class Memory:
    """Flat elements. Whichever of `host` and `cell` is not None holds the current values.

    `lean` is the time that the device has saved on this memory lately, or would have: from 0 to the price of a move.
    Work that suits the device raises it and other work lowers it, and the memory moves when it reaches either end.
    """

    __slots__ = (
        "__weakref__",
        "cell",
        "debt",
        "dtype",
        "host",
        "is_blank",
        "is_kept",
        "lean",
        "nbytes",
        "returns",
        "shortcuts",
    )

    def __init__(self, host: NDArray[Any] | None, cell: Cell | None, dtype: DType, nbytes: int) -> None:
        self.host, self.cell, self.dtype, self.nbytes = host, cell, dtype, nbytes
        self.is_blank = False  # all zeros or unset, so that no transfer is needed
        self.is_kept = False  # its address has been given out, so it stays on the host for good
        self.returns = 0  # how often it has come back to the host
        self.lean = self.price if cell else 0.0
        self.debt: lines.Debt | None = None  # of the call that has made it on the device
        self.shortcuts: list[ref[Any]] = []  # the arrays that keep a NumPy view of it, to index quickly
        if cell:
            _on_device.add(self)

    @property
    def price(self) -> float:
        """The cost of a move. Memory that has come back must earn more before it goes again."""
        if self.host is None:
            return costs.transfer(self.nbytes) + costs.WAIT
        return (costs.transfer(self.nbytes) + costs.LAUNCH) * (1 + self.returns)

    @property
    def is_settled(self) -> bool:
        """Whether it is on the host with no thought of moving, so that NumPy's own views of it cost nothing."""
        return self.cell is None and not self.lean and not self.is_blank

    def is_pinned(self) -> bool:
        """Tell whether a NumPy array points into it."""
        if self.host is None:
            return False
        self.drop_shortcuts()
        return self.is_kept or is_shared(self.host)

    def drop_shortcuts(self) -> None:
        while self.shortcuts:
            if (array := self.shortcuts.pop()()) is not None:
                array._shortcut = None

    def lean_by(self, gain: float) -> None:
        if self.debt and self.host is None:
            self.debt.nanoseconds = max(-gain, 0.0)
        self.lean = min(max(self.lean + gain, 0.0), self.price)
        if self.lean:
            self.drop_shortcuts()
        elif self.host is not None:
            self._leave_device()

    def on_device(self, target: Device) -> Cell:
        """Return the values on the device. Those of pinned memory are a snapshot, which must not be written."""
        if self.cell is not None:
            return self.cell
        assert self.host is not None
        if self.is_blank:
            cell = zeros(self.host.shape, self.dtype, device=target)._cell
        else:
            cell = Cell(upload(target, self.host, self.dtype, rescue.MOVING))
            lines.responsible().uploaded += self.nbytes
        if not self.is_pinned():
            self.cell, self.lean = cell, self.price
            _on_device.add(self)
        return cell

    def written_on_device(self) -> None:
        self.host, self.is_blank = None, False
        self.lean = min(self.lean, self.price)

    def read(self, view: View) -> NDArray[Any]:
        """Return values that will not be written or kept. A small part may come alone, while that is cheaper."""
        if self.host is None:
            nbytes = view.size * view.dtype.itemsize
            cost = costs.transfer(nbytes) + costs.WAIT
            if 4 * nbytes < self.nbytes and cost < self.lean:
                self.lean -= cost
                return self._download(view)
        self.is_blank = False
        return host_view(self._fetch(), view)

    def lend(self, view: View) -> NDArray[Any]:
        """Return a NumPy view of the real memory, which may be written, and pins it for as long as it lives."""
        host = self._fetch()
        self.is_blank = False
        self._leave_device()
        return host_view(host, view)

    def _leave_device(self) -> None:
        if self.cell is not None:
            self.cell, self.lean = None, 0.0
            self.returns += 1

    def _fetch(self) -> NDArray[Any]:
        if self.host is None:
            self.host = self._download(contiguous(self.dtype, (self.nbytes // self.dtype.itemsize,)))[:]
        return self.host

    def _download(self, view: View) -> NDArray[Any]:
        assert self.cell is not None
        return downloaded(self.cell, view)


def downloaded(cell: Cell, view: View) -> NDArray[Any]:
    try:
        data = download(cell, view, rescue.MOVING, Purpose.HANDING_OVER)
    except MemoryError:
        device.ran_out(cell.node.device)
        data = download(rescue.on_cpu(cell), view, rescue.MOVING, Purpose.HANDING_OVER)
    lines.responsible().downloaded += data.nbytes
    return data


def _before_fork() -> None:
    """A child cannot use its parent's driver, so it needs every value on the host."""
    lock.acquire()
    for memory in list(_on_device):
        memory._fetch()


def _in_child() -> None:
    lock.release()
    device.give_up()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lock.release, after_in_child=_in_child)
