"""Calling a user's function on each slice of an array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import broadcast_to, moveaxis

__all__ = ["apply_along_axis"]


def apply_along_axis(func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> Array:
    """Call `func1d` on each vector along an axis, whose place the results' axes take. `vmap` is far faster.

    >>> sr.apply_along_axis(sr.sort, 0, [[3, 1], [2, 4]]).tolist()
    [[2, 1], [3, 4]]
    """
    x = asarray(arr)
    axis = normalize_axis_index(axis, x.ndim, "apply_along_axis")
    rows = moveaxis(x, axis, -1)
    outer = rows.shape[:-1]
    if 0 in outer:
        raise ValueError(f"apply_along_axis: an array of shape {x.shape} has no vector along axis {axis}")
    # Each is copied at once, since the function may hand back the same array every time.
    first, *others = (
        asarray(func1d(rows[place], *args, **kwargs), device=x.device, copy=True) for place in np.ndindex(outer)
    )
    results = stack([first, *(broadcast_to(other.astype(first.dtype, copy=False), first.shape) for other in others)])
    own_axes = range(len(outer), len(outer) + first.ndim)
    return moveaxis(results.reshape(outer + first.shape), tuple(own_axes), tuple(range(axis, axis + first.ndim)))
