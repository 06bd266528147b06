"""Products of vectors, matrices and tensors."""

import warnings
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.assignment import deliver, require_writeable
from shaderray._array.conversion import as_arrays, promote
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.linalg.matmul import gufunc, multiplied, simple_product
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import multiply

__all__ = [
    "cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat",
]  # fmt: skip

matmul = gufunc(
    np.matmul,
    """Return `x1 @ x2`: the matrix product over the last two axes, with the others broadcast.

    >>> sr.matmul([[1, 2], [3, 4]], [1, 1])
    Array([3, 7])
    """,
)
vecdot = gufunc(
    np.vecdot,
    """Return the dot products of vectors, with those of `x1` conjugated.

    >>> sr.vecdot([[1, 2], [3, 4]], [1, 1], axis=0)
    Array([4, 6])
    """,
    (1, 1),
)
matvec = gufunc(
    np.matvec,
    """Return the products of the matrices in `x1` with the vectors in `x2`.

    >>> sr.matvec([[1, 2], [3, 4]], [[1, 0], [1, 1]]).tolist()
    [[1, 3], [3, 7]]
    """,
    (2, 1),
)
vecmat = gufunc(
    np.vecmat,
    """Return the products of the conjugated vectors in `x1` with the matrices in `x2`.

    >>> sr.vecmat([1, 1], [[1, 2], [3, 4]])
    Array([4, 6])
    """,
    (1, 2),
)


def _promoted(operation: str, a: ArrayLike, b: ArrayLike) -> list[Array]:
    """Unlike a ufunc, these products take a Python number at its full width."""
    return promote(operation, *as_arrays(operation, a, b))


def contracted(a: Array, b: Array, count: int, batch_dims: int = 0) -> Array:
    """Sum products over the last `count` axes of `a` and the first of `b` after the batch axes, which they share."""
    batch, rows, columns = a.shape[:batch_dims], a.shape[batch_dims : a.ndim - count], b.shape[batch_dims + count :]
    if not count:  # an elementwise product fuses with its neighbours
        return reshaped(a, a.shape + (1,) * len(columns)) * reshaped(b, batch + (1,) * len(rows) + columns)
    terms = prod(a.shape[a.ndim - count :])
    product = multiplied(reshaped(a, (*batch, prod(rows), terms)), reshaped(b, (*batch, terms, prod(columns))))
    return reshaped(product, batch + rows + columns)


def _summed_over(a: Array, b: Array, left: Sequence[int], right: Sequence[int], operation: str) -> Array:
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ValueError(f"{operation}: shapes {a.shape} and {b.shape} are not aligned along axes {left} and {right}")
    count = len(left)
    return contracted(moveaxis(a, left, range(-count, 0)), moveaxis(b, right, range(count)), count)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    """Sum products over pairs of axes: those in two lists, or that many from the end of `a` and the start of `b`.

    >>> sr.tensordot(sr.ones((2, 3, 4)), sr.ones((4, 5, 3)), ([1, 2], [2, 0])).shape
    (2, 5)
    """
    x, y = _promoted("tensordot", a, b)
    left, right = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = (normalize_axis_tuple(integers(some), z.ndim, "tensordot") for some, z in ((left, x), (right, y)))
    result = _summed_over(x, y, left, right, "tensordot")
    return reshaped(result, result.shape)  # an array even if 0-d, as in NumPy


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """Sum products over the last axis of `a` and the last but one, or the only one, of `b`.

    >>> sr.dot([[1, 2], [3, 4]], [1, 1])
    Array([3, 7])
    """
    if out is None and (product := simple_product(a, b)) is not None:
        return product
    x, y = _promoted("dot", a, b)
    result = _summed_over(x, y, [x.ndim - 1], [max(y.ndim - 2, 0)], "dot") if x.ndim and y.ndim else x * y
    if out is not None:
        require_writeable(out, "dot")
        if out.dtype != result.dtype or not out._view.is_contiguous():
            raise ValueError(f"dot: out must be {result.dtype} in C order, not {out.dtype} with strides {out.strides}")
    return deliver(result, out, "dot")


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum products over the last axis of each array.

    >>> sr.inner([[1, 2], [3, 4]], [[1, 1]]).tolist()
    [[3], [7]]
    """
    x, y = _promoted("inner", a, b)
    return build.as_result(_summed_over(x, y, [x.ndim - 1], [y.ndim - 1], "inner") if x.ndim and y.ndim else x * y)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Return the dot product of the flattened arrays, with `a` conjugated.

    >>> complex(sr.vdot([1j, 2], [1j, 3]))
    (7+0j)
    """
    x, y = (reshaped(z, (z.size,)) for z in _promoted("vdot", a, b))
    return build.as_result(_summed_over(x.conj(), y, [0], [0], "vdot"))


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """Return the product of every element of `a` with every element of `b`, as a matrix.

    >>> sr.outer([1, 2], [1, 10]).tolist()
    [[1, 10], [2, 20]]
    """
    x, y = as_arrays("outer", a, b)
    return multiply(reshaped(x, (x.size, 1)), reshaped(y, (1, y.size)), out=out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the Kronecker product: a block of `b` for each element of `a`, scaled by it.

    >>> sr.kron([1, 10], [1, 2, 3])
    Array([ 1,  2,  3, 10, 20, 30])
    """
    x, y = as_arrays("kron", a, b)
    rank = max(x.ndim, y.ndim)
    blocks, within = ((1,) * (rank - z.ndim) + z.shape for z in (x, y))
    x = reshaped(x, tuple(size for count in blocks for size in (count, 1)))
    y = reshaped(y, tuple(size for count in within for size in (1, count)))
    return build.as_result(reshaped(x * y, tuple(count * size for count, size in zip(blocks, within))))


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """Return the cross products of vectors with 3 components.

    >>> sr.cross([1, 0, 0], [0, 1, 0])
    Array([0, 0, 1])
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = _promoted("cross", a, b)
    if not (x.ndim and y.ndim):
        raise ValueError(f"cross: arrays of shapes {x.shape} and {y.shape} do not both hold vectors")
    u, v = (moveaxis(z, normalize_axis_index(place, z.ndim, "cross"), 0) for z, place in ((x, axisa), (y, axisb)))
    if not {len(u), len(v)} <= {2, 3}:
        raise ValueError(f"cross: vectors must have 3 components, not {len(u)} and {len(v)}")
    if 2 in (len(u), len(v)):
        warnings.warn("cross: vectors with 2 components are deprecated; append a 0", DeprecationWarning, stacklevel=2)

    def term(i: int, j: int) -> Array | int:
        return u[i] * v[j] if i < len(u) and j < len(v) else 0

    last = u[0] * v[1] - u[1] * v[0]
    if len(u) == len(v) == 2:
        return last
    components = [term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), last]
    return moveaxis(stack(components, -1), -1, normalize_axis_index(axisc, last.ndim + 1, "cross"))
