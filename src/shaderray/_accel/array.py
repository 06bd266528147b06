"""The accelerated array: one view of a memory that may be on either side. `methods.py` adds NumPy's methods."""

from __future__ import annotations

import sys
from abc import ABC
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._accel import lines
from shaderray._accel.callers import replace_in_libraries
from shaderray._accel.memory import Memory, lock
from shaderray._graph.view import Shape, View, host_layout


class AcceleratedArray:
    """A large NumPy array whose memory may be on the device.

    It is no subclass of `numpy.ndarray`, whose C functions would read its memory without asking for it.
    """

    __module__ = "shaderray.accel"
    __slots__ = ("__weakref__", "_base", "_memory", "_shortcut", "_view", "_writeable")
    __array_priority__ = 0.0
    __hash__ = None  # type: ignore[assignment]
    device = "cpu"

    _memory: Memory
    _view: View
    _writeable: bool
    _base: AcceleratedArray | None
    _shortcut: NDArray[Any] | None  # the same elements as NumPy's array, while the memory is settled on the host

    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        return np.ndarray(*args, **keywords)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        self._note_asker()
        return np.ndarray

    def _note_asker(self) -> None:
        """For a property by which a library may conclude that this is NumPy's array."""
        replace_in_libraries(sys._getframe(1).f_back, self, self._handed_over)

    @property
    def ndim(self) -> int:
        self._note_asker()
        return len(self._view.shape)

    @property
    def size(self) -> int:
        return self._view.size

    @property
    def itemsize(self) -> int:
        return self._view.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> Shape:
        return tuple(stride * self.itemsize for stride in self._view.strides)

    @property
    def base(self) -> AcceleratedArray | None:
        return self._base

    @property
    def flags(self) -> Flags:
        return Flags(self)

    def _lent(self) -> NDArray[Any]:
        """Return the real memory, which stays on the host while any NumPy array points into it."""
        with lock:
            return self._guarded(self._memory.lend(self._view))

    def _handed_over(self) -> NDArray[Any]:
        lines.responsible().reasons["a library or a function of NumPy's has taken the array"] += 1
        self._memory.lean = 0.0
        return self._lent()

    def _read(self) -> NDArray[Any]:
        with lock:
            return self._guarded(self._memory.read(self._view))

    def _guarded(self, data: NDArray[Any]) -> NDArray[Any]:
        if not self._writeable:
            data.flags.writeable = False
        return data

    def _layout(self) -> NDArray[Any]:
        return host_layout(self._view)

    def _viewed(self, view: View, is_writeable: bool) -> AcceleratedArray:
        return wrap(self._memory, view, is_writeable, self if self._base is None else self._base)


class _Matched(ABC):  # noqa: B024
    """From NumPy 2.5, `match` takes an array for a sequence, though `isinstance` does not."""

    __abc_tpflags__ = np.ndarray.__flags__ & 1 << 5  # Py_TPFLAGS_SEQUENCE


_Matched.register(AcceleratedArray)


def wrap(memory: Memory, view: View, is_writeable: bool, base: AcceleratedArray | None) -> AcceleratedArray:
    array = object.__new__(AcceleratedArray)
    array._memory, array._view, array._writeable = memory, view, is_writeable
    array._base, array._shortcut = base, None
    return array


class Flags:
    """NumPy's flags, which need no values."""

    __slots__ = ("_array",)

    def __init__(self, array: AcceleratedArray) -> None:
        self._array = array

    @property
    def owndata(self) -> bool:
        return self._array._base is None

    @property
    def writeable(self) -> bool:
        return self._array._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        array = self._array
        if value and array._base is not None and not array._base._writeable:
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        array._writeable, array._shortcut = bool(value), None

    def _others(self) -> Any:
        return self._array._guarded(self._array._layout()).flags

    def __getattr__(self, name: str) -> Any:
        return getattr(self._others(), name)

    def __getitem__(self, name: str) -> Any:
        return self.owndata if name in ("O", "OWNDATA") else self._others()[name]

    def __setitem__(self, name: str, value: bool) -> None:
        if name in ("W", "WRITEABLE"):
            self.writeable = value
        else:
            self._others()[name] = value

    def __repr__(self) -> str:
        return repr(self._others()).replace("OWNDATA : False", f"OWNDATA : {self.owndata}")
