"""The array: a cell that it shares with its views, and one view of that cell."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._devices.device import Device
from shaderray._devices.evaluation import download
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell
from shaderray._graph.view import Shape, View

__all__ = ["Array", "ndarray"]

ArrayLike: TypeAlias = Any  # an Array, or whatever numpy.asarray takes
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = Device | str | None

# How an array may be written. A scalar stands where NumPy would return one: it never changes.
WRITEABLE, READ_ONLY, SCALAR = "writeable", "read-only", "scalar"

_OPERANDS = (int, float, complex, np.ndarray, np.generic, list, tuple, range)


def _operator(name: str, reflected: bool = False) -> Callable[[Array, ArrayLike], Array]:
    def method(self: Array, other: ArrayLike) -> Array:
        if not isinstance(other, Array) and not isinstance(other, _OPERANDS) and _defers_to(other):
            return NotImplemented  # type: ignore[no-any-return]
        function = ufuncs.BY_NAME[name]
        return function._plain(other, self) if reflected else function._plain(self, other)

    return method


def _defers_to(other: object) -> bool:
    """Tell whether an operand is no array data, or is an array of another library that can wrap ours."""
    return not hasattr(other, "__array__") or hasattr(other, "__array_ufunc__")


def _in_place(name: str) -> Callable[[Array, ArrayLike], Array]:
    def method(self: Array, other: ArrayLike) -> Array:
        return ufuncs.BY_NAME[name](self, other, out=None if self._mode == SCALAR else self)

    return method


def _operators(name: str) -> tuple[Callable[[Array, ArrayLike], Array], ...]:
    return _operator(name), _operator(name, reflected=True), _in_place(name)


def _unary(name: str) -> Callable[[Array], Array]:
    return lambda self: ufuncs.BY_NAME[name]._plain(self)


class Array:
    """An n-dimensional array on a device, which behaves as `numpy.ndarray` does. Make one with `asarray`."""

    __module__ = "shaderray"
    __slots__ = ("__weakref__", "_cell", "_mode", "_view")

    _cell: Cell
    _view: View
    _mode: str

    def __init__(self, *args: Any, **keywords: Any) -> None:
        raise TypeError("make an array with asarray, empty, zeros or another creation function")

    @property
    def dtype(self) -> DType:
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def ndim(self) -> int:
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
    def device(self) -> Device:
        device: Device = self._cell.node.device
        return device

    @property
    def T(self) -> Array:
        return shapes.transpose(self)

    @property
    def real(self) -> Array:
        return complexes.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        complexes.real(self)[...] = value

    @property
    def imag(self) -> Array:
        return complexes.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        complexes.imag(self)[...] = value

    def to_device(self, device: Device | str, /, *, stream: None = None) -> Array:
        """Return the array on `device`: itself if it is there, or else a copy made by way of the host."""
        if stream is not None:
            raise ValueError(f"to_device: there are no streams, so stream must be None, not {stream!r}")
        return conversion.asarray(self, device=device)

    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Array:
        """Return the array as `dtype`."""
        return conversion.convert(self, dtype, order, casting, copy)

    def copy(self, order: str = "C") -> Array:
        """Return a copy."""
        return conversion.convert(self, self.dtype, order)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """Return the elements in a new shape."""
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self, order: str = "C") -> Array:
        """Return the elements in one dimension."""
        return shapes.ravel(self, order)

    def flatten(self, order: str = "C") -> Array:
        """Return a copy in one dimension."""
        return shapes.ravel(self, order).copy()

    def transpose(self, *axes: Any) -> Array:
        """Return a view with the axes permuted."""
        return shapes.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """Return a view with two axes exchanged."""
        return shapes.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Any = None) -> Array:
        """Return a view without axes of size 1."""
        return shapes.squeeze(self, axis)

    def take(self, indices: ArrayLike, axis: int | None = None, out: Array | None = None, mode: str = "raise") -> Array:
        """Return the elements at `indices` along an axis."""
        return gathering.take(self, indices, axis, out, mode)

    def clip(self, min: ArrayLike = None, max: ArrayLike = None, out: Array | None = None) -> Array:
        """Return the elements limited to a range."""
        return selection.clip(self, min, max, out)

    def conj(self) -> Array:
        """Return the complex conjugate."""
        return elementwise.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def fill(self, value: ArrayLike) -> None:
        """Set every element to one value."""
        self[...] = writing.as_value(value, self).reshape(())

    def item(self, *index: Any) -> Any:
        """Return one element as a Python number."""
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.ravel()[index[0]].item()
        element = self[index[0] if len(index) == 1 else index] if index else self
        if element.size != 1:
            raise ValueError(f"item: an array of shape {element.shape} is not one element")
        return element.__array__().item()

    def tolist(self) -> Any:
        """Return the elements as nested lists of Python numbers."""
        return self.__array__().tolist()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"an array on {self.device} cannot become a NumPy array without a copy")
        data = download(self._cell.node, self._view)
        return data if dtype is None else data.astype(dtype, copy=False)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return ufuncs.dispatch(ufunc, method, inputs, keywords)

    def __getitem__(self, index: Any) -> Array:
        return indexing.getitem(self, index)

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        indexing.setitem(self, index, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous; use any() or all()")
        return bool(self.item())

    def _number(self) -> Any:
        if self.shape:
            raise TypeError(f"only a 0-d array can become a Python number, not one of shape {self.shape}")
        return self.item()

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can be an index, not one of {self.dtype}")
        return operator.index(self._number())

    def __hash__(self) -> int:
        if self._mode != SCALAR:
            raise TypeError("unhashable type: 'shaderray.Array'")
        return hash(self.item())

    def __repr__(self) -> str:
        return printing.represent(self)

    def __str__(self) -> str:
        return printing.show(self)

    def __format__(self, spec: str) -> str:
        return format(self.__array__()[()], spec) if spec else str(self)

    def __copy__(self) -> Array:
        return self.copy("K")

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.copy("K")

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("absolute"), _unary("invert")


ndarray = Array


def new_array(cell: Cell, view: View, mode: str = WRITEABLE) -> Array:
    array = object.__new__(Array)
    array._cell, array._view, array._mode = cell, view, mode
    return array


def view_of(x: Array, view: View) -> Array:
    """Return another view of the memory of `x`. As in NumPy, that of a scalar is a copy."""
    if x._mode == SCALAR:
        return new_array(Cell(x._cell.node), view)
    return new_array(x._cell, view, x._mode)


from shaderray._numpy import (  # noqa: E402 - they need Array
    complexes,
    conversion,
    elementwise,
    gathering,
    indexing,
    printing,
    selection,
    shapes,
    ufuncs,
    writing,
)
