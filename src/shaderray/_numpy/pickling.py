"""Pickles of arrays and devices. They hold only Python's own types, and name one function, `shaderray._restore`."""

import copyreg
import warnings
from typing import Any

import numpy as np

from shaderray._devices.device import Device
from shaderray._devices.registry import resolve
from shaderray._errors import DeviceError
from shaderray._numpy import build
from shaderray._numpy.conversion import from_host
from shaderray._numpy.ndarray import SCALAR, Array

# Format 1: the device's name; then, for an array, its dtype's string, shape, order, bytes, and whether it is a scalar.
# Pickles outlive releases, so a change needs a new number, and `_restore` must go on reading the old ones.
_FORMAT = 1


def _restore(version: int, name: str, *contents: Any) -> Array | Device:
    if version != _FORMAT:
        raise ValueError(f"this pickle has format {version}, but this release of shaderray reads format {_FORMAT}")
    try:
        device = resolve(name)
    except DeviceError:
        device = resolve(None)
        warnings.warn(f"this pickle was made on {name}, which is missing here, so it opens on {device}", stacklevel=2)
    if not contents:
        return device
    dtype, shape, order, data, is_scalar = contents
    x = from_host(np.frombuffer(data, dtype).reshape(shape, order=order), device, "pickle")
    return build.as_result(x) if is_scalar else x


_restore.__module__ = "shaderray"


def reduce_array(x: Array) -> tuple[Any, ...]:
    order = "F" if x.flags.fnc else "C"
    return _restore, (_FORMAT, str(x.device), x.dtype.str, x.shape, order, x.tobytes(order), x._mode == SCALAR)


# The `copy` module asks here too, so a copy of a device is the device itself.
copyreg.pickle(Device, lambda device: (_restore, (_FORMAT, str(device))))  # type: ignore[arg-type, return-value]
