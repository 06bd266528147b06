"""Calling a user's function on each slice of an array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array.arguments import integers
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import broadcast_to, expand_dims, moveaxis

__all__ = ["apply_along_axis", "apply_over_axes"]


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


def apply_over_axes(func: Callable[[Array, int], ArrayLike], a: ArrayLike, axes: Any) -> Array:
    """Call `func(a, axis)` for each of the axes in turn. An axis that it drops is put back, with size 1.

    >>> sr.apply_over_axes(sr.sum, sr.ones((2, 3, 4)), [0, 2]).tolist()
    [[[8.0], [8.0], [8.0]]]
    """
    x = asarray(a)
    for given in integers(axes):
        axis = given + x.ndim if given < 0 else given
        result = asarray(func(x, axis), device=x.device)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(f"apply_over_axes: the function made shape {result.shape} of shape {x.shape}")
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x
