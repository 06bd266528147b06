"""Medians and other ranks of windows, with zeros beyond the edges. They are the filters of `ndimage`."""

from math import prod
from typing import Any

from shaderray._array.arguments import integers
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._errors import warn_user
from shaderray._graph.view import Shape
from shaderray._numpy.inspection import shape
from shaderray._numpy.manipulation.shapes import atleast_1d
from shaderray._scipy.ndimage.ranks import rank_filter


def _ordered(name: str, value: ArrayLike) -> Array:
    (x,) = as_arrays(name, value)
    if x.dtype.kind not in "iu" and x.dtype.char not in "fd":
        raise ValueError(f"{name}: dtype={x.dtype} is not supported by {name}")
    return x


def _odd_sizes(name: str, x: Array, given: Any) -> Shape:
    sizes = integers(3 if given is None else given)
    sizes = sizes if shape(given) else sizes * x.ndim
    if len(sizes) != x.ndim or any(size % 2 != 1 or size < 0 for size in sizes):
        raise ValueError(f"{name}: Each element of kernel_size should be odd, one for each of {x.ndim} axes: {sizes}")
    return sizes


def order_filter(a: ArrayLike, domain: ArrayLike, rank: int) -> Array:
    """Return the element of a `rank` among the neighbours that `domain` marks.

    >>> sr.scipy.signal.order_filter([3, 1, 4, 2], [1, 0, 1], 1)
    Array([1, 4, 2, 4])
    """
    x = _ordered("order_filter", a)
    _odd_sizes("order_filter", x, shape(domain))
    return rank_filter(x, rank, footprint=domain, mode="constant")


def medfilt(volume: ArrayLike, kernel_size: Any = None) -> Array:
    """Return the median of each window, whose sizes are odd, and by default 3.

    >>> sr.scipy.signal.medfilt([3, 1, 4, 2, 9])
    Array([1, 3, 2, 4, 2])
    """
    x = atleast_1d(_ordered("medfilt", volume))
    sizes = _odd_sizes("medfilt", x, kernel_size)
    if any(size > n for size, n in zip(sizes, x.shape)):
        warn_user("medfilt: kernel_size exceeds volume extent: the volume will be zero-padded.", UserWarning)
    return rank_filter(x, prod(sizes) // 2, sizes, mode="constant")


def medfilt2d(input: ArrayLike, kernel_size: Any = 3) -> Array:
    """Return `medfilt` of a matrix.

    >>> sr.scipy.signal.medfilt2d([[3, 1, 4, 2, 9]], (1, 3))
    Array([[1, 3, 2, 4, 2]])
    """
    x = _ordered("medfilt2d", input)
    if x.ndim != 2:
        raise ValueError(f"medfilt2d: takes a matrix, not an array of shape {x.shape}")
    sizes = _odd_sizes("medfilt2d", x, kernel_size)
    return rank_filter(x, prod(sizes) // 2, sizes, mode="constant")
