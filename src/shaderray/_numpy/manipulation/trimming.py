"""Dropping what is zero, or nearly so: the ends of an array, or its imaginary parts. This waits for the values."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import BOOL
from shaderray._graph.tracing import Purpose
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import stack

__all__ = ["real_if_close", "trim_zeros"]


def span(mask: Array, operation: str) -> tuple[int, int]:
    """Return the start and the stop of the shortest slice that holds all that is true in a vector."""
    if not mask.size:
        return 0, 0
    places = build.iota(mask.size, mask.device)
    ends = stack([where(mask, places, mask.size).min(), where(mask, places + 1, 0).max()])
    start, stop = ends._read(operation, Purpose.LOOKING).tolist()
    return min(start, stop), stop


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Any = None) -> Any:
    """Return a view without the zeros at the front, the back or both, along some axes. A list gives a list.

    >>> sr.trim_zeros(sr.asarray([0, 1, 0, 2, 0]))
    Array([1, 0, 2])
    """
    x, sides = asarray(filt), trim.lower()
    if sides not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: unexpected character(s) in `trim`: {trim!r}")
    index = [slice(None)] * x.ndim
    for place in range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, "axis"):
        others = tuple(other for other in range(x.ndim) if other != place)
        start, stop = span(build.cast(x, BOOL).any(others), "trim_zeros")
        index[place] = slice(start if "f" in sides else None, stop if "b" in sides or not stop else None)
    if x.ndim == 1 and isinstance(filt, list | tuple):
        return filt[index[0]]
    return x[tuple(index)] if x.ndim else x


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """Return the real parts if all imaginary parts are below `tol`, which above 1 counts machine epsilons.

    >>> sr.real_if_close([2 + 1e-15j])
    Array([2.])
    """
    x = asarray(a)
    if x.dtype.kind != "c":
        return x
    return x.real if (abs(x.imag) < (np.finfo(x.dtype).eps * tol if tol > 1 else tol)).all() else x
