"""Views with strides of their own, such as sliding windows."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array.arguments import as_shape, integers, refuse
from shaderray._array.conversion import asarray
from shaderray._array.flags import overlaps_itself
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.node import in_use
from shaderray._graph.view import contiguous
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


def as_strided(
    x: ArrayLike,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Array:
    """Return a view with any shape and strides, in bytes, within the memory of `x`. It is read-only if it may overlap.

    >>> sr.lib.stride_tricks.as_strided(sr.arange(4), (3, 2), (8, 8)).tolist()
    [[0, 1], [1, 2], [2, 3]]
    """
    x = asarray(x)
    sizes = x.shape if shape is None else as_shape(shape, "as_strided")
    if strides is not None:
        steps = integers(strides)
    else:
        steps = tuple(n * x.itemsize for n in (contiguous(x.dtype, sizes) if x.flags.c_contiguous else x._view).strides)
    if len(steps) != len(sizes):
        raise ValueError(f"as_strided: strides {steps} must have as many axes as shape {sizes}")
    if any(step % x.itemsize for step, size in zip(steps, sizes) if size > 1):
        raise NotImplementedError(
            f"as_strided: shaderray has no unaligned arrays, as of {x.dtype} with strides {steps}"
        )
    view = x._view._replace(shape=sizes, strides=tuple(step // x.itemsize for step in steps))
    (low, high), available = view.byte_extent(), in_use(x._cell).node.nbytes
    if view.size and (low < 0 or high > available):
        raise ValueError(
            f"as_strided: shape {sizes} with strides {steps} needs bytes {low} to {high} of a memory of {available}"
        )
    result = view_of(x, view)
    return result if writeable and not overlaps_itself(result) else read_only(x, view)
