"""Arrays as text, in NumPy's format and under its print options."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._numpy import build
from shaderray._numpy.gathering import pick
from shaderray._numpy.ndarray import Array
from shaderray._numpy.selection import where


def _shown(x: Array) -> tuple[NDArray[Any], int]:
    """Return the elements that NumPy would print, and the threshold under which it prints them so."""
    options = np.get_printoptions()
    if x.size <= options["threshold"]:
        return x.__array__(), options["threshold"]
    edge = options["edgeitems"]
    for axis, size in enumerate(x.shape):
        if size > 2 * edge + 1:
            places = build.iota(2 * edge + 1, x.device)
            x = pick(x, axis, where(places <= edge, places, places - places.size))
    return x.__array__(), 0


def represent(x: Array) -> str:
    data, threshold = _shown(x)
    with np.printoptions(threshold=threshold):
        return "A" + np.array_repr(data)[1:].replace(f"shape={data.shape}", f"shape={x.shape}")


def show(x: Array) -> str:
    data, threshold = _shown(x)
    with np.printoptions(threshold=threshold):
        return str(data)
