"""The array: a cell that it shares with its views, and one view of that cell."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from types import GenericAlias
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._array.missing_names import Lacking
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, in_use
from shaderray._graph.tracing import Purpose, running
from shaderray._graph.view import Shape, View
from shaderray._runtime.backend import Device
from shaderray._runtime.transfers import download, read_number

if TYPE_CHECKING:
    from shaderray._numpy.methods import Methods
    from shaderray._numpy.operators import Operators

    class _Extended(Methods, Operators): ...
else:
    _Extended = object

__all__ = ["Array", "ndarray"]

ArrayLike: TypeAlias = Any  # an Array, or whatever numpy.asarray takes
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = Device | str | None

# How an array may be written. A scalar stands where NumPy would return one: no view or operator changes it.
WRITEABLE, READ_ONLY, SCALAR = "writeable", "read-only", "scalar"

_ANY_USE = Purpose.NUMBERS | Purpose.HANDING_OVER


class Array(_Extended):
    """An n-dimensional array on a device, which behaves as `numpy.ndarray` does. Make one with `asarray`."""

    __module__ = "shaderray"
    __slots__ = ("__weakref__", "_base", "_cell", "_mode", "_view")
    __array_priority__ = 0.0  # NumPy's own; Dask's tensordot reads it

    _cell: Cell
    _view: View
    _mode: str
    _base: Array | None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Some of `scipy.ndimage` ignores an output that is not NumPy's. A fresh array can take its writes."""
        if hasattr(self._cell, "freshness") and sys._getframe(1).f_globals.get("__package__") == "scipy.ndimage":
            return np.ndarray
        return type(self)

    @property
    def dtype(self) -> DType:
        """The dtype, one of NumPy's own objects."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis. Assigning to it reshapes this array in place, if that needs no copy."""
        return self._view.shape

    @shape.setter
    def shape(self, value: Any) -> None:
        if self._mode == SCALAR:
            raise AttributeError("the shape of a scalar cannot be set")
        reshaped = self.reshape(value)
        if reshaped._cell is not self._cell:
            raise AttributeError(
                f"shape {self.shape} with strides {self.strides} cannot become {reshaped.shape} in place; "
                "use reshape, which copies"
            )
        self._view = reshaped._view

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._view.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._view.size

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self._view.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
        return self.size * self.itemsize

    @property
    def strides(self) -> Shape:
        """The bytes from one element to the next, along each axis."""
        return tuple(stride * self.itemsize for stride in self._view.strides)

    @property
    def device(self) -> Device:
        """The device that holds the array."""
        device: Device = (in_use(self._cell) if running else self._cell).node.device
        return device

    @property
    def base(self) -> Array | None:
        """The array of whose memory this is a view, or None."""
        return None if self._mode == SCALAR else self._base

    def _read(self, operation: str, purpose: Purpose) -> NDArray[Any]:
        return download(self._cell, self._view, operation, purpose)

    def tolist(self) -> Any:
        """Return the elements as nested lists of Python numbers."""
        return self._read("tolist", _ANY_USE).tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        """Return the bytes of the elements."""
        data = self._read("tobytes", Purpose.HANDING_OVER)
        return data.tobytes("C" if order in ("A", "a") and not self.flags.fnc else order)

    def tofile(self, file: Any = None, sep: str = "", format: str = "%s", *, fid: Any = None) -> None:
        """Write the elements to a file, as bytes or as text. `fid` is a second name for `file`."""
        if (file is None) == (fid is None):
            raise TypeError("tofile: takes one file")
        self._read("tofile", Purpose.HANDING_OVER).tofile(fid if file is None else file, sep, format)

    ctypes, data = Lacking(), Lacking()  # addresses on the host

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        return GenericAlias(cls, parameters)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    def __bool__(self) -> bool:
        if self._view[1] and self.size != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous; use any() or all()")
        return bool(read_number(self._cell, self._view, "bool()", Purpose.LOOKING))

    def _number(self, operation: str, purpose: Purpose) -> Any:
        if self._view[1]:
            raise TypeError(f"only a 0-d array can become a Python number, not one of shape {self.shape}")
        return read_number(self._cell, self._view, operation, purpose)

    def __int__(self) -> int:
        return int(self._number("int()", Purpose.LOOKING))

    def __float__(self) -> float:
        return float(self._number("float()", Purpose.NUMBERS))

    def __complex__(self) -> complex:
        return complex(self._number("complex()", Purpose.NUMBERS))

    def __index__(self) -> int:
        if self._view[0].kind not in "iu":
            raise TypeError(f"only an integer array can be an index, not one of {self.dtype}")
        return operator.index(self._number("indexing", Purpose.LOOKING))

    def __round__(self, ndigits: int | None = None) -> Any:
        if self._mode != SCALAR:
            raise TypeError(f"round() takes a scalar, not an array of shape {self.shape}; use the method round")
        return round(self._number("round()", Purpose.LOOKING)) if ndigits is None else self.round(ndigits)

    def __trunc__(self) -> int:
        return int(self)

    def is_integer(self) -> bool:
        """Tell whether a real scalar is a whole number."""
        return float(self._number("is_integer", Purpose.LOOKING)).is_integer()

    def __hash__(self) -> int:
        if self._mode != SCALAR:
            raise TypeError("unhashable type: 'shaderray.Array'")
        return hash(self._number("hashing", Purpose.LOOKING))

    def __format__(self, spec: str) -> str:
        return format(self._read("formatting", Purpose.LOOKING)[()], spec) if spec else str(self)

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.copy("K")


ndarray = Array


_allocate = object.__new__


def new_array(cell: Cell, view: View, mode: str = WRITEABLE, base: Array | None = None) -> Array:
    array = _allocate(Array)
    array._cell, array._view, array._mode = cell, view, mode
    array._base = base
    return array


def view_of(x: Array, view: View) -> Array:
    """Return another view of the memory of `x`. As in NumPy, that of a scalar is a copy."""
    if x._mode == SCALAR:
        return new_array(Cell(in_use(x._cell).node), view)
    return new_array(x._cell, view, x._mode, x if x._base is None else x._base)
