"""The array's operators, and its other special methods that need the library."""

# mypy: disable-error-code="misc"

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build, loans, ufuncs
from shaderray._array.extending import extends
from shaderray._array.ndarray import (
    _ANY_USE,
    SCALAR,
    WRITEABLE,
    Array,
    ArrayLike,
    DTypeLike,
    new_array,
)
from shaderray._array.traced_numbers import TracedNumber
from shaderray._numpy.creation import arrays
from shaderray._numpy.indexing import by_arrays
from shaderray._numpy.interop import as_strided, dask_tokens, protocols
from shaderray._numpy.io import pickling, printing
from shaderray._runtime.transfers import download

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


_EVERYDAY = frozenset({Array, int, float, complex, np.float64, np.float32, np.int64})


@extends(Array)
class Operators:
    def __array__(self: Array, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"an array on {self.device} cannot become a NumPy array without a copy")
        caller = sys._getframe().f_back
        if as_strided.is_numpys_as_strided(caller):
            return as_strided.within_its_memory(self._cell, self._view)
        data = None if copy else loans.lend(self, caller.f_globals if caller else {})
        if data is None:
            data = download(self._cell, self._view, "conversion to NumPy", _ANY_USE)
        return data if dtype is None else data.astype(dtype, copy=False)

    def __array_ufunc__(self: Array, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return ufuncs.dispatch(ufunc, method, inputs, keywords)

    def __array_function__(
        self: Array,
        function: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        return protocols.call_ours(self, function, types, args, keywords)

    def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> ModuleType:
        return protocols.namespace(api_version)

    def __dlpack__(
        self: Array, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        return protocols.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Array) -> tuple[int, int]:
        return protocols.DLPACK_HOST

    def __dask_tokenize__(self: Array) -> tuple[Any, ...]:
        return dask_tokens.token(self)

    def __reduce__(self: Array) -> tuple[Any, ...]:
        return pickling.reduce_array(self)

    __getitem__ = by_arrays.getitem

    def __setitem__(self: Array, index: Any, value: ArrayLike) -> None:
        if self._mode != SCALAR or not _is_mask(index):
            by_arrays.setitem(self, index, value)
            return
        # To the Array API a scalar is a 0-d array, and libraries mend their results, as in `p[is_constant] = nan`.
        # It is such an array from then on, so that nothing hashable ever changes.
        by_arrays.setitem(new_array(self._cell, self._view), index, value)
        self._mode, self._base = WRITEABLE, None

    def __contains__(self: Array, value: ArrayLike) -> bool:
        is_equal: Any = self == value
        return is_equal is not False and bool(is_equal.any())

    def __repr__(self: Array) -> str:
        return printing.array_repr(self)

    def __str__(self: Array) -> str:
        return printing.array_str(self)

    def __divmod__(self: Array, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self: Array, other: ArrayLike) -> tuple[Array, Array]:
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
