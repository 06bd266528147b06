"""The Array API's stricter forms of functions that the main namespace has too."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._numpy.creation import diagonals
from shaderray._numpy.linalg import dot_products


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the cross products of the vectors along `axis`, which have 3 components.

    >>> sr.linalg.cross([1, 0, 0], [0, 1, 0])
    Array([0, 0, 1])
    """
    a, b = as_arrays("cross", x1, x2)
    if any(x.shape[normalize_axis_index(axis, x.ndim, "cross")] != 3 for x in (a, b)):
        raise ValueError(f"cross: axis {axis} of shapes {a.shape} and {b.shape} must have 3 components")
    return dot_products.cross(a, b, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """Return a view of one diagonal of each matrix.

    >>> sr.linalg.diagonal([[1, 2], [3, 4]])
    Array([1, 4])
    """
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """Return the sum of one diagonal of each matrix.

    >>> int(sr.linalg.trace([[1, 2], [3, 4]]))
    5
    """
    return diagonals.trace(x, offset, -2, -1, dtype)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return `x1 @ x2`.

    >>> sr.linalg.matmul([[1, 2], [3, 4]], [1, 1])
    Array([3, 7])
    """
    return dot_products.matmul(x1, x2)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the outer product of two vectors.

    >>> sr.linalg.outer([1, 2], [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    a, b = as_arrays("outer", x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: takes two vectors, not shapes {a.shape} and {b.shape}")
    return dot_products.outer(a, b)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> Array:
    """Sum products over pairs of axes.

    >>> int(sr.linalg.tensordot([[1, 2], [3, 4]], [[1, 0], [0, 1]]))
    5
    """
    return dot_products.tensordot(x1, x2, axes)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Return the dot products of the vectors along `axis`, with those of `x1` conjugated.

    >>> sr.linalg.vecdot([[1, 2], [3, 4]], [1, 1])
    Array([3, 7])
    """
    return dot_products.vecdot(x1, x2, axis=axis)
