"""Pickles of arrays and devices. They hold only Python's own types, and name one function, `shaderray._restore`."""

import copyreg
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import SCALAR, Array, new_array
from shaderray._devices.registry import resolve
from shaderray._errors import DeviceError, ForkError
from shaderray._graph.node import Cell, Node
from shaderray._graph.primitives import EMPTY
from shaderray._graph.view import contiguous
from shaderray._runtime.backend import Device

# Format 1: the device's name; then, for an array, its dtype's string, shape, order, bytes, and whether it is a scalar.
# Pickles outlive releases, so a change needs a new number, and `_restore` must go on reading the old ones.
# A name of None stands for the reader's default device.
_FORMAT = 1

# False in a Dask worker, which has one device: what arrives goes there, and its name means nothing to the others.
names_devices = True


def _restore(version: int, name: str | None, *contents: Any) -> Array | Device:
    if version != _FORMAT:
        raise ValueError(f"this pickle has format {version}, but this release of shaderray reads format {_FORMAT}")
    try:
        device = resolve(name if names_devices else None)
    except DeviceError:
        device = resolve(None)
        warnings.warn(f"this pickle was made on {name}, which is missing here, so it opens on {device}", stacklevel=2)
    if not contents:
        return device
    dtype, shape, order, data, is_scalar = contents
    host = np.frombuffer(data, dtype).reshape(shape, order=order)
    try:
        x = from_host(host, device, "pickle")
    except ForkError:
        # Any use of this array raises too. A worker that raised while it unpickled its task would hang its pool.
        x = new_array(Cell(Node(EMPTY, host.dtype, shape, device)), contiguous(host.dtype, shape))
    return build.as_result(x) if is_scalar else x


_restore.__module__ = "shaderray"


def _opening(device: Device) -> tuple[int, str | None]:
    return _FORMAT, str(device) if names_devices else None


def arguments(x: Array) -> tuple[tuple[Any, ...], NDArray[np.uint8], tuple[Any, ...]]:
    """Return the arguments of `_restore`: those before the bytes of `x`, the bytes, and those after."""
    order: Any = "F" if x.flags.fnc else "C"
    data = to_host(x, "pickling").ravel(order).view(np.uint8)
    return (*_opening(x.device), x.dtype.str, x.shape, order), data, (x._mode == SCALAR,)


def reduce_array(x: Array) -> tuple[Any, ...]:
    before, data, after = arguments(x)
    return _restore, (*before, data.tobytes(), *after)


# The `copy` module asks here too, so a copy of a device is the device itself.
copyreg.pickle(Device, lambda device: (_restore, _opening(device)))  # type: ignore[arg-type, return-value]
