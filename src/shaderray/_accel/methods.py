"""Gives the accelerated array all of `numpy.ndarray`'s methods, operators and protocols."""

# mypy: disable-error-code="misc"

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._accel import catalog, indexing
from shaderray._accel.adoption import as_accelerated
from shaderray._accel.array import AcceleratedArray
from shaderray._accel.catalog import Kind, Routine
from shaderray._accel.placement import run
from shaderray._array.extending import extends
from shaderray._graph.dtypes import DType
from shaderray._graph.view import Shape

_Method = Callable[..., Any]


def _running(routine: Routine) -> _Method:
    return lambda *args, **keywords: run(routine, args, keywords)


def _operator(name: str, ufunc: np.ufunc) -> _Method:
    return _running(catalog.of_operator(getattr(operator, f"__{name}__"), ufunc))


def _operators(name: str, ufunc: np.ufunc) -> tuple[_Method, _Method, _Method]:
    plain = catalog.of_operator(getattr(operator, f"__{name}__"), ufunc)
    # The other operand has declined already, and might do so again or ask us again.
    reflected = replace(plain, host=lambda other, x: getattr(x, f"__r{name}__")(other))
    in_place = catalog.of_operator(getattr(operator, f"__i{name}__"), ufunc, is_in_place=True)
    return (
        _running(plain),
        lambda x, other: run(plain if _is_plain(other) else reflected, (other, x), {}),
        _running(in_place),
    )


def _is_plain(x: Any) -> bool:
    return isinstance(x, int | float | complex | np.generic)


def _on_host(function: _Method, kind: Kind = Kind.READING) -> _Method:
    return _running(Routine(function.__name__, kind, function))


def _viewing(name: str) -> property:
    get = operator.attrgetter(name)
    routine = Routine(name, Kind.VIEWING, get, get)
    return property(lambda x: run(routine, (x,), {}), lambda x, value: _assign(x, name, value))


def _assign(x: AcceleratedArray, name: str, value: Any) -> None:
    if name == "real" or (name == "imag" and x._view.dtype.kind == "c"):
        getattr(x, name)[...] = value
    else:
        setattr(x._lent(), name, value)


def _with_address(name: str) -> property:
    def get(x: AcceleratedArray) -> Any:
        x._memory.is_kept = True  # nothing tells us when the address is no longer used
        return getattr(x._handed_over(), name)

    return property(get)


def _become(x: AcceleratedArray, data: NDArray[Any]) -> None:
    """Take on the layout, and perhaps the memory, that NumPy has given a twin of `x`."""
    twin = as_accelerated(data)
    if twin is None:
        raise TypeError(
            f"an accelerated array cannot become {data.dtype} of shape {data.shape} in place; use a new one"
        )
    if x._memory.host is None or x._memory.host.base is not data.base:
        x._memory, x._base = twin._memory, None
    x._view, x._shortcut = twin._view, None


@extends(AcceleratedArray)
class _Methods:
    @property
    def shape(self: AcceleratedArray) -> Shape:
        self._note_asker()
        return self._view.shape

    @shape.setter
    def shape(self: AcceleratedArray, value: Any) -> None:
        layout = self._layout()
        layout.shape = value
        strides = tuple(stride // self.itemsize for stride in layout.strides)
        self._view, self._shortcut = self._view._replace(shape=layout.shape, strides=strides), None

    @property
    def dtype(self: AcceleratedArray) -> DType:
        self._note_asker()
        return self._view.dtype

    @dtype.setter
    def dtype(self: AcceleratedArray, value: Any) -> None:
        _become(self, self._lent().view(value))

    def resize(self: AcceleratedArray, *new_shape: Any, refcheck: bool = True) -> None:
        data = self._read().copy("K") if self._base is None else self._lent()
        data.resize(*new_shape, refcheck=False)
        _become(self, data)

    def setflags(self: AcceleratedArray, write: Any = None, align: Any = None, uic: Any = None) -> None:
        self._layout().setflags(align=align, uic=uic)
        if write is not None:
            self.flags.writeable = write

    def __len__(self: AcceleratedArray) -> int:
        shape = self._view.shape
        return shape[0] if shape else len(self._layout())

    def __array__(self: AcceleratedArray, dtype: Any = None, /, *, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._handed_over(), dtype, copy=copy)

    def __buffer__(self: AcceleratedArray, flags: int) -> memoryview:
        return self._handed_over().data

    def __array_ufunc__(self: AcceleratedArray, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return run(catalog.of_ufunc(ufunc, method), inputs, keywords)

    def __array_function__(
        self: AcceleratedArray, function: _Method, types: Collection[type], args: Any, keywords: dict[str, Any]
    ) -> Any:
        if all(kind is AcceleratedArray or kind is np.ndarray for kind in types):
            return run(catalog.of_function(function), args, keywords)
        return run(Routine(function.__name__, Kind.UNKNOWN, function), args, keywords)

    def __array_wrap__(self: AcceleratedArray, array: Any, *args: Any) -> Any:
        return array if type(array) is AcceleratedArray else self._layout().__array_wrap__(array, *args)

    def __array_namespace__(self: AcceleratedArray, /, *, api_version: Any = None) -> Any:
        """A copy of array-api-compat has its own namespace for NumPy's arrays, and lets no other mix with that."""
        before, compat, _ = str(sys._getframe(1).f_globals.get("__name__")).partition("array_api_compat.")
        if compat:
            return import_module(f"{before}{compat}numpy")
        return self._layout().__array_namespace__(api_version=api_version)

    def __copy__(self: Any) -> Any:
        return self.copy("K")

    def __deepcopy__(self: Any, memo: Any) -> Any:
        return self.copy("K")

    def __reduce_ex__(self: AcceleratedArray, protocol: Any) -> Any:
        return self._lent().__reduce_ex__(protocol)

    def __reduce__(self: AcceleratedArray) -> Any:
        return self._read().__reduce__()

    def __sizeof__(self: AcceleratedArray) -> int:
        return self._layout().__sizeof__() + (self.nbytes if self._base is None else 0)

    def __dir__(self) -> list[str]:
        return dir(np.ndarray)

    def __contains__(self: Any, value: Any) -> bool:
        return bool(np.any(self == value))

    __getitem__, __setitem__, __iter__ = indexing.getitem, indexing.setitem, indexing.iterate
    T, mT, real, imag = map(_viewing, ("T", "mT", "real", "imag"))
    __array_interface__, ctypes = _with_address("__array_interface__"), _with_address("ctypes")
    data = property(lambda x: x._handed_over().data)
    flat = property(lambda x: x._lent().flat, lambda x, value: _assign(x, "flat", value))

    __bool__, __int__, __float__, __complex__ = map(_on_host, (bool, int, float, complex))
    __index__, __repr__, __str__, __format__ = map(_on_host, (operator.index, repr, str, format))
    __dlpack__ = _on_host(np.ndarray.__dlpack__, Kind.UNKNOWN)
    __dlpack_device__ = _on_host(np.ndarray.__dlpack_device__, Kind.LAYOUT)
    __delitem__ = _on_host(operator.delitem, Kind.LAYOUT)

    __add__, __radd__, __iadd__ = _operators("add", np.add)
    __sub__, __rsub__, __isub__ = _operators("sub", np.subtract)
    __mul__, __rmul__, __imul__ = _operators("mul", np.multiply)
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul", np.matmul)
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv", np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv", np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators("mod", np.remainder)
    __pow__, __rpow__, __ipow__ = _operators("pow", np.power)
    __and__, __rand__, __iand__ = _operators("and", np.bitwise_and)
    __or__, __ror__, __ior__ = _operators("or", np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators("xor", np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators("lshift", np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators("rshift", np.right_shift)
    __lt__, __le__ = _operator("lt", np.less), _operator("le", np.less_equal)
    __gt__, __ge__ = _operator("gt", np.greater), _operator("ge", np.greater_equal)
    __eq__, __ne__ = _operator("eq", np.equal), _operator("ne", np.not_equal)
    __neg__, __pos__ = _operator("neg", np.negative), _operator("pos", np.positive)
    __abs__, __invert__ = _operator("abs", np.absolute), _operator("invert", np.invert)
    __divmod__ = _running(catalog.of_operator(divmod, np.divmod))

    def __rdivmod__(self: Any, other: Any) -> Any:
        return np.divmod(other, self)


def _method(name: str) -> _Method:
    def method(*args: Any, **keywords: Any) -> Any:
        return run(catalog.of_method(name), args, keywords)

    method.__name__, method.__doc__ = name, getattr(np.ndarray, name).__doc__
    return method


for _name in dir(np.ndarray):
    if not _name.startswith("_") and not hasattr(AcceleratedArray, _name):
        setattr(AcceleratedArray, _name, _method(_name))

if sys.version_info < (3, 12):
    from shaderray._accel.buffers import export_buffers

    export_buffers(AcceleratedArray, AcceleratedArray._handed_over)
