"""Sliding windows, as views."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array.arguments import as_shape, refuse
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.manipulation.shapes import read_only


def sliding_window_view(
    x: ArrayLike, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Return a read-only view of every window of a shape. The axes of the window come last.

    >>> sr.lib.stride_tricks.sliding_window_view(sr.arange(4), 3).tolist()
    [[0, 1, 2], [1, 2, 3]]
    """
    name = "sliding_window_view"
    refuse(name, writeable=writeable or None)
    x, window = asarray(x), as_shape(window_shape, name)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, name, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"{name}: a window of shape {window} does not match the axes {tuple(axes)}")
    sizes, strides = list(x.shape), x._view.strides
    for place, length in zip(axes, window):
        if length > sizes[place]:
            raise ValueError(f"{name}: a window of shape {window} is larger than an array of shape {x.shape}")
        sizes[place] -= length - 1
    steps = (*strides, *(strides[place] for place in axes))
    return read_only(x, x._view._replace(shape=(*sizes, *window), strides=steps))
