"""Checks of stacks of matrices, and small tools for them."""

from math import prod

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike, new_array
from shaderray._graph.dtypes import FLOAT16, FLOAT64
from shaderray._graph.node import Cell
from shaderray._graph.tracing import stack
from shaderray._numpy.creation.arrays import eye
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.complex_parts import from_parts


def inexact(operation: str, *values: ArrayLike) -> list[Array]:
    """Return arrays of one floating dtype. As in NumPy, any integer counts as float64, and float16 is refused."""
    arrays = as_arrays(operation, *values)
    if any(x.dtype == FLOAT16 for x in arrays):
        raise TypeError(f"{operation}: float16 is not supported in linalg; cast to float32")
    dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else FLOAT64 for x in arrays))
    return [build.cast(x, dtype) for x in arrays]


def require_matrices(x: Array, operation: str, square: bool = False) -> None:
    if x.ndim < 2:
        raise LinAlgError(f"{operation}: an array of shape {x.shape} must be at least two-dimensional")
    if square and x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"{operation}: the last 2 dimensions of an array of shape {x.shape} must be square")


def as_matrices(value: ArrayLike, operation: str, square: bool = False) -> Array:
    (x,) = inexact(operation, value)
    require_matrices(x, operation, square)
    return x


def checked(x: Array, is_wrong: Array, message: str) -> Array:
    """Return `x`, or raise LinAlgError if any of `is_wrong` is true: at once, or under a trace when `x` is read."""
    if stack():
        result: Array = unless(is_wrong, x, LinAlgError(message))
        return result
    if is_wrong.size and is_wrong.any():
        raise LinAlgError(message)
    return x


def unless_flagged(x: Array, flags: Array, message: str) -> Array:
    """As `checked`, for numbers that are not zero where something is wrong. A single one is read without a launch."""
    if flags.size != 1 or stack():
        return checked(x, flags != 0, message)
    if flags[(0,) * flags.ndim]:
        raise LinAlgError(message)
    return x


def as_own(x: Array) -> Array:
    """Return a copy in C order of a part of a node. If it lies so already, share the node, and spare a launch."""
    return x.copy() if stack() or not x._view.is_contiguous() else new_array(Cell(x._cell.node), x._view)


def flattened(x: Array) -> Array:
    """Return a stack of matrices with just one batch axis."""
    return reshaped(x, (prod(x.shape[:-2]), *x.shape[-2:]))


def identities(like: Array, columns: int | None = None) -> Array:
    """Return, for each matrix of a stack, the identity with as many rows, or its first `columns`."""
    identity = eye(like.shape[-2], columns, dtype=like.dtype, device=like.device)
    return build.stretch(identity, like.shape[:-2] + identity.shape)


def numbering(x: Array) -> tuple[Array, Array]:
    """Return the numbers of the rows and of the columns, shaped to broadcast against `x`."""
    return build.iota(x.shape[-2], x.device)[:, None], build.iota(x.shape[-1], x.device)


def rough_size(x: Array) -> Array:
    """Return LAPACK's stand-in for the magnitude, which needs no square root."""
    return abs(x.real) + abs(x.imag) if x.dtype.kind == "c" else abs(x)


def squared_size(x: Array) -> Array:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def divided(x: Array, by: Array) -> Array:
    """Divide by real numbers: a part at a time, which is shorter and more exact than a complex division."""
    return from_parts(x.real / by, x.imag / by) if x.dtype.kind == "c" else x / by
