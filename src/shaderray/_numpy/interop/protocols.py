"""How other libraries reach our arrays: the Array API's namespace and inspection, NumPy's dispatch, and DLPack."""

# mypy: disable-error-code="misc"

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from shaderray._array.arguments import MOST_DIMENSIONS
from shaderray._array.conversion import arrays_within
from shaderray._array.extending import extends
from shaderray._array.libraries import is_users
from shaderray._array.missing_names import lack_of
from shaderray._array.ndarray import Array, DeviceLike
from shaderray._array.traced_numbers import (
    TracedNumber,
    example_of,
    is_number,
)
from shaderray._array.ufuncs import dispatch
from shaderray._devices import registry
from shaderray._graph.dtypes import DType
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import host_layout
from shaderray._numpy.creation.from_data import asarray
from shaderray._runtime.backend import Device

__all__ = ["__array_api_version__", "__array_namespace_info__", "from_dlpack"]

__array_api_version__ = "2025.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)

DLPACK_HOST = (1, 0)  # kDLCPU, number 0


def namespace(api_version: str | None) -> ModuleType:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"__array_namespace__: the versions are {', '.join(_VERSIONS)}, not {api_version!r}")
    return sys.modules["shaderray"]


class __array_namespace_info__:
    """The Array API's inspection: what shaderray can do, and its devices and dtypes.

    >>> sr.__array_namespace_info__().default_dtypes()["real floating"]
    dtype('float64')
    """

    __module__ = "shaderray"

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MOST_DIMENSIONS}

    def default_device(self) -> Device:
        return registry.resolve(None)

    def devices(self) -> tuple[Device, ...]:
        return tuple(registry.all_devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return dict(_numpy_info(device).default_dtypes())

    def dtypes(self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        return dict(_numpy_info(device).dtypes(kind=kind))


def _numpy_info(device: DeviceLike) -> Any:
    """Every device has NumPy's dtypes, but one that is named must exist."""
    if device is not None:
        registry.resolve(device)
    return np.__array_namespace_info__()


def _is_host_only(x: Any) -> bool:
    return x is None or (isinstance(x, str | np.ndarray) and np.asarray(x).dtype.kind in "OSU")


def _on_host(x: Any) -> Any:
    return np.array(x) if type(x) is Array else x


def _layout(x: Any) -> Any:
    return host_layout(x._view) if type(x) is Array else x


_LIKE = (np.empty_like, np.zeros_like, np.ones_like, np.full_like)


def _is_for_ndimage(caller: dict[str, Any]) -> bool:
    """Tell whether a library may hand its new array to `scipy.ndimage`, whose `label` writes only to NumPy's own."""
    ndimage = sys.modules.get("scipy.ndimage")
    return ndimage is not None and not is_users(caller) and any(value is ndimage for value in caller.values())


def call_ours(
    x: Array, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Serve a call of NumPy's `function` that has `x` among its arguments, or as its `like`."""
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    if function in (np.broadcast_arrays, np.where) and any(_is_host_only(arg) for arg in args):
        # No device can hold None or strings. Matplotlib's bar lines up its data with them, and `where` makes labels.
        return function(*map(np.asanyarray, args), **keywords)
    if function is np.copyto and args and type(args[0]) is np.ndarray:  # as in `host += ours`
        return function(*map(_on_host, args), **{name: _on_host(x) for name, x in keywords.items()})
    if function in _LIKE and _is_for_ndimage(sys._getframe(2).f_globals):
        return function(*map(_layout, args[:1]), *map(_on_host, args[1:]), **keywords)
    module, name = getattr(function, "__module__", "numpy"), function.__name__
    ours: Any = sys.modules["shaderray"]
    for part in f"{module}.{name}".removeprefix("numpy.").split("."):  # some modules load only now
        ours = getattr(ours, part, None)
    if ours is None:
        raise TypeError(lack_of(module, name))
    with registry.using(x.device):
        return ours(*args, **keywords)


def to_dlpack(x: Array, stream: Any, max_version: tuple[int, int] | None, dl_device: Any, copy: bool | None) -> Any:
    if copy is False:
        raise BufferError(f"__dlpack__: copy=False, but an array on {x.device} is exported as a copy on the host")
    data = x._read("__dlpack__", Purpose.HANDING_OVER)
    return data.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """Return an array of another library, copied by way of the host.

    >>> import numpy
    >>> sr.from_dlpack(numpy.arange(2))
    Array([0, 1])
    """
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError(f"from_dlpack: copy=False, but a {type(x).__name__} must be copied to the device")
    is_on_host = tuple(x.__dlpack_device__()) == DLPACK_HOST
    return asarray(np.from_dlpack(x, device=None if is_on_host else "cpu"), device=device)


_OF_TYPES_ALONE = (np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape, np.size)


@extends(TracedNumber)
class _TracedDispatch:
    """NumPy's functions on traced numbers are done again for each call, unless an array makes them ours."""

    def __array_ufunc__(self: TracedNumber, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if all(map(is_number, inputs)) and "out" not in keywords:
            return self._trace.record(partial(getattr(ufunc, method), **keywords), *inputs)
        with registry.using(self._trace.device):
            return dispatch(ufunc, method, inputs, keywords)

    def __array_function__(
        self: TracedNumber,
        function: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        array: Array | None = next(arrays_within([*args, *keywords.values()]), None)
        if array is not None:
            return array.__array_function__(function, [type(array)], args, keywords)
        if function in _OF_TYPES_ALONE:
            return function(*map(example_of, args), **keywords)
        if any(isinstance(x, TracedNumber) for x in keywords.values()) or not any(x is self for x in args):
            self._refuse()
        return self._trace.record(partial(function, **keywords), *args)
