"""The coefficients of filters and windows, which are taken as they come.

What follows from NumPy's arrays is worked out on the host, and uploaded. What follows from ours is worked out on their
device by the same steps, so that nothing is downloaded, and `grad` can follow them.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import from_host, on_device
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType, supported
from shaderray._numpy.inspection import where_it_is
from shaderray._runtime.backend import Device

Numbers: TypeAlias = Any  # an array of NumPy's or of ours. NumPy's functions pass ours on to our own.


def taken(name: str, device: Device, *values: Any) -> list[Numbers]:
    """Return `values` as NumPy's arrays, unless one of them is on the device."""
    found = [where_it_is(value) for value in values]
    if any(isinstance(value, Array) for value in found):
        return [on_device(value, device, name) for value in found]
    for value in found:
        supported(value.dtype, name)
    return found


def uploaded(numbers: Numbers, dtype: DType, device: Device) -> Array:
    if isinstance(numbers, Array):
        return build.cast(numbers, dtype)
    return from_host(np.array(numbers, dtype, order="C"), device, "signal")


def joined(pieces: Sequence[Numbers], axis: int = -1) -> Numbers:
    return np.concatenate(pieces, axis)


def lengthened(numbers: Numbers, length: int) -> Numbers:
    """Return a vector with zeros after it."""
    return numbers if len(numbers) == length else np.pad(numbers, (0, length - len(numbers)))


def designs(name: str, what: str) -> ModuleType:
    """Return SciPy's own `signal`, to design `what`."""
    try:
        return import_module("scipy.signal")
    except ImportError as error:
        raise ImportError(f"{name}: SciPy is needed to design {what}; install shaderray[scipy]") from error
