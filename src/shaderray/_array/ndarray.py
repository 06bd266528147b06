"""The array: a cell that it shares with its views, and one view of that cell."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._array.missing_names import Lacking
from shaderray._array.traced_numbers import TracedNumber
from shaderray._graph.dtypes import DType, supported
from shaderray._graph.node import Cell, in_use
from shaderray._graph.tracing import Purpose, running
from shaderray._graph.view import Shape, View
from shaderray._numpy.methods import Methods
from shaderray._runtime.backend import Device
from shaderray._runtime.evaluation import download

__all__ = ["Array", "ndarray"]

ArrayLike: TypeAlias = Any  # an Array, or whatever numpy.asarray takes
DTypeLike: TypeAlias = Any
DeviceLike: TypeAlias = Device | str | None

# How an array may be written. A scalar stands where NumPy would return one: no view or operator changes it.
WRITEABLE, READ_ONLY, SCALAR = "writeable", "read-only", "scalar"

_ANY_USE = Purpose.NUMBERS | Purpose.HANDING_OVER
_PLAIN = (int, float, complex, np.ndarray, np.generic, TracedNumber)


def _operator(name: str, reflected: bool = False) -> Callable[[Array, ArrayLike], Array]:
    def method(self: Array, other: ArrayLike) -> Array:
        if type(other) not in _EVERYDAY and not isinstance(other, _PLAIN):
            if name in ("equal", "not_equal") and (other is None or isinstance(other, str)):
                return build.as_result(arrays.full_like(self, name == "not_equal", bool))
            if _defers_to(other, self, name):
                return NotImplemented  # type: ignore[no-any-return]
        function = ufuncs.BY_NAME[name]
        return function._plain(other, self) if reflected else function._plain(self, other)

    return method


def _defers_to(other: object, x: Array, name: str) -> bool:
    """Tell whether an operand is no array data, a sequence to repeat, or another library's array that can wrap ours."""
    if isinstance(other, list | tuple | range):
        return name == "multiply" and x._mode == SCALAR and x.dtype.kind in "iu" and not isinstance(other, range)
    return not hasattr(other, "__array__") or hasattr(other, "__array_ufunc__")


def _is_mask(index: object) -> bool:
    return isinstance(index, bool | np.bool) or (isinstance(index, Array | np.ndarray) and index.dtype.kind == "b")


def _in_place(name: str) -> Callable[[Array, ArrayLike], Array]:
    def method(self: Array, other: ArrayLike) -> Array:
        function = ufuncs.BY_NAME[name]
        if self._mode == SCALAR:
            return function._plain(self, other)
        if self._mode == WRITEABLE and type(other) in _EVERYDAY and function._in_place(self, other):
            return self
        return function(self, other, out=self)

    return method


def _operators(name: str) -> tuple[Callable[[Array, ArrayLike], Array], ...]:
    return _operator(name), _operator(name, reflected=True), _in_place(name)


def _unary(name: str) -> Callable[[Array], Array]:
    return lambda self: ufuncs.BY_NAME[name]._plain(self)


class Array(Methods):
    """An n-dimensional array on a device, which behaves as `numpy.ndarray` does. Make one with `asarray`."""

    __module__ = "shaderray"
    __slots__ = ("__weakref__", "_base", "_cell", "_mode", "_view")
    __array_priority__ = 0.0  # NumPy's own; Dask's tensordot reads it

    _cell: Cell
    _view: View
    _mode: str
    _base: Array | None

    def __init__(self, *args: Any, **keywords: Any) -> None:
        raise TypeError("make an array with asarray, empty, zeros or another creation function")

    @property
    def dtype(self) -> DType:
        """The dtype, one of NumPy's own objects."""
        return self._view.dtype

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._view.shape

    @shape.setter
    def shape(self, value: Any) -> None:
        raise AttributeError(f"shaderray cannot set the shape of an array in place; use x = x.reshape({value})")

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

    @property
    def flags(self) -> Flags:
        """How the array lies in memory, and whether it is `writeable`."""
        return Flags(self)

    @property
    def flat(self) -> Flat:
        """The elements in C order, to iterate over, index or assign to."""
        return Flat(self)

    @flat.setter
    def flat(self, value: ArrayLike) -> None:
        Flat(self)[:] = value

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return complex_parts.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        complex_parts.real(self)[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts."""
        return complex_parts.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        complex_parts.imag(self)[...] = value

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

    def view(self, dtype: DTypeLike = ..., type: type | None = None) -> Array:
        """Return a view of the same bytes, by default in the same dtype."""
        if dtype is Array or dtype is np.ndarray:
            dtype, type = ..., dtype
        arguments.refuse("view", type=None if type is Array else type)
        return dtype_views.view_as(self, self.dtype if dtype is ... else supported(dtype, "view"))

    def setflags(self, write: bool | None = None, align: None = None, uic: None = None) -> None:
        """Allow or forbid writing through this array."""
        arguments.refuse("setflags", align=align, uic=uic)
        if write is not None:
            self.flags.writeable = write

    def conj(self, out: Array | None = None, /) -> Array:
        """Return the complex conjugate."""
        if out is not None:
            return arithmetic.conjugate(self, out=out)
        return arithmetic.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def fill(self, value: ArrayLike) -> None:
        """Set every element to one value."""
        self[...] = assignment.as_value(value, self).reshape(())

    def sort(self, axis: int = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None) -> None:
        """Sort in place."""
        assignment.write(self, sorts.sort(self, operator.index(axis), kind, order, stable=stable), "sort")

    def partition(self, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
        """Move element `kth` to its sorted place, with no larger one before it and no smaller one after."""
        assignment.write(self, sorts.partition(self, kth, operator.index(axis), kind, order), "partition")

    def item(self, *index: Any) -> Any:
        """Return one element as a Python number."""
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.flat[operator.index(index[0])].item()
        element = self[index[0] if len(index) == 1 else index] if index else self
        if element.size != 1:
            raise ValueError(f"item: an array of shape {element.shape} is not one element")
        return element._read("item", Purpose.NUMBERS).item()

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

    byteswap, choose, ctypes, data, dump, dumps, getfield, put, resize, setfield = (Lacking() for _ in range(10))

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"an array on {self.device} cannot become a NumPy array without a copy")
        if as_strided.is_numpys_as_strided(sys._getframe().f_back):
            return as_strided.within_its_memory(self._cell, self._view)
        data = download(self._cell, self._view, "conversion to NumPy", _ANY_USE)
        return data if dtype is None else data.astype(dtype, copy=False)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return ufuncs.dispatch(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        return protocols.call_ours(self, function, types, args, keywords)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        return protocols.namespace(api_version)

    def __dlpack__(
        self, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        return protocols.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return protocols.DLPACK_HOST

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return dask_tokens.token(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce_array(self)

    def __getitem__(self, index: Any) -> Array:
        return by_arrays.getitem(self, index)

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        if self._mode != SCALAR or not _is_mask(index):
            by_arrays.setitem(self, index, value)
            return
        # To the Array API a scalar is a 0-d array, and libraries mend their results, as in `p[is_constant] = nan`.
        # It is such an array from then on, so that nothing hashable ever changes.
        by_arrays.setitem(new_array(self._cell, self._view), index, value)
        self._mode, self._base = WRITEABLE, None

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        is_equal: Any = self == value
        return is_equal is not False and bool(is_equal.any())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous; use any() or all()")
        return bool(self._read("bool()", Purpose.LOOKING).item())

    def _number(self, operation: str, purpose: Purpose) -> Any:
        if self.shape:
            raise TypeError(f"only a 0-d array can become a Python number, not one of shape {self.shape}")
        return self._read(operation, purpose).item()

    def __int__(self) -> int:
        return int(self._number("int()", Purpose.LOOKING))

    def __float__(self) -> float:
        return float(self._number("float()", Purpose.NUMBERS))

    def __complex__(self) -> complex:
        return complex(self._number("complex()", Purpose.NUMBERS))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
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

    def __repr__(self) -> str:
        return printing.array_repr(self)

    def __str__(self) -> str:
        return printing.array_str(self)

    def __format__(self, spec: str) -> str:
        return format(self._read("formatting", Purpose.LOOKING)[()], spec) if spec else str(self)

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
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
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


_allocate = object.__new__
_EVERYDAY = frozenset({Array, int, float, complex})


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


from shaderray._array import arguments, assignment, build, conversion, dtype_views, ufuncs
from shaderray._array.flags import Flags  # noqa: E402
from shaderray._numpy.creation import arrays
from shaderray._numpy.indexing import by_arrays
from shaderray._numpy.indexing.flat import Flat  # noqa: E402
from shaderray._numpy.interop import as_strided, dask_tokens, protocols
from shaderray._numpy.io import pickling, printing
from shaderray._numpy.math import arithmetic, complex_parts
from shaderray._numpy.sorting import sorts
