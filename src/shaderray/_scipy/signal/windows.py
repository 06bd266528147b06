"""The windows that taper a frame. Those that are some function's default need no SciPy."""

from typing import Any

import numpy as np

from shaderray._array.constant_tables import kept_on_device
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType
from shaderray._runtime.backend import Device
from shaderray._scipy.signal.coefficients import Numbers, designs, uploaded

# Each is Tukey's window, with this share in its cosine flanks.
_DEFAULTS = {"boxcar": 0, "hann": 1, "hann_periodic": 1, ("tukey", 0.25): 0.25, ("tukey_periodic", 0.25): 0.25}


def frozen(window: Any) -> Any:
    """Return the description of a window as a key."""
    return tuple(map(frozen, window)) if isinstance(window, tuple | list) or np.ndim(window) else window


def designed(name: str, window: Any, length: int) -> Numbers:
    """Return the periodic window that `scipy.signal.get_window` would, for a `frozen` description."""
    if window not in _DEFAULTS:
        return designs(name, f"the window {window!r}").get_window(window, length)
    if not (share := _DEFAULTS[window]) or length == 1:
        return np.ones(length)
    phases = np.linspace(-np.pi, np.pi, length + 1)[:-1]
    return 0.5 + 0.5 * np.cos(np.maximum(abs(phases) - np.pi * (1 - share), 0) / share)


def normalised(window: Numbers, scaling: str | None) -> Numbers:
    """Return a window with a sum of 1, for a "spectrum"; or with an energy of 1, for a "density"."""
    if scaling is None:
        return window
    return window / (abs(window.sum()) if scaling == "spectrum" else (abs(window) ** 2).sum() ** 0.5)


@kept_on_device
def named_window(name: str, window: Any, length: int, scaling: str | None, dtype: DType, device: Device) -> Array:
    return uploaded(normalised(designed(name, window, length), scaling), dtype, device)
