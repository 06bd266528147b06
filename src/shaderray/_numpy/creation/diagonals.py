"""Diagonals and triangles."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import as_shape, refuse, require_rank
from shaderray._array.assignment import as_value, require_writeable, write
from shaderray._array.conversion import asarray, on_device
from shaderray._array.ndarray import Array, ArrayLike, DeviceLike, DTypeLike, view_of
from shaderray._array.traced_numbers import decide
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import BOOL, FLOAT64, INTP, supported
from shaderray._graph.view import View
from shaderray._numpy.creation.arrays import arange, eye, ones
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.manipulation.rearranging import repeat, resize
from shaderray._numpy.manipulation.shapes import read_only

__all__ = [
    "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "fill_diagonal", "mask_indices", "trace",
    "tri", "tril", "tril_indices", "tril_indices_from", "triu", "triu_indices", "triu_indices_from",
]  # fmt: skip


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Return a read-only view in which a diagonal of two axes becomes the last axis.

    >>> sr.diagonal(sr.arange(6).reshape(2, 3), 1)
    Array([1, 5])
    """
    x, offset = require_rank(asarray(a), 2, "diagonal"), operator.index(offset)
    pair = normalize_axis_tuple((axis1, axis2), x.ndim, "diagonal")
    dtype, shape, strides, start = x._view.transpose([*(axis for axis in range(x.ndim) if axis not in pair), *pair])
    row, column = max(-offset, 0), max(offset, 0)
    size = max(min(shape[-2] - row, shape[-1] - column), 0)
    start += row * strides[-2] + column * strides[-1] if size else 0
    return read_only(x, View(dtype, (*shape[:-2], size), (*strides[:-2], strides[-2] + strides[-1]), start))


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None, out: Array | None = None
) -> Array:
    """Return the sum along a diagonal.

    >>> sr.trace(sr.eye(3))
    Array(3.)
    """
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """Return diagonal `k` of a matrix, or the matrix that has a vector as that diagonal.

    >>> sr.diag([1, 2]).tolist()
    [[1, 0], [0, 2]]
    """
    x = asarray(v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag: needs a vector or a matrix, not an array of shape {x.shape}")
    return diagflat(x, k) if x.ndim == 1 else diagonal(x, k)


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """Return the matrix that has the flattened `v` as diagonal `k`.

    >>> sr.diagflat([[7]], 1).tolist()
    [[0, 7], [0, 0]]
    """
    x, k = asarray(v).ravel(), operator.index(k)
    size, zero = x.size + abs(k), build.constant(0, x.dtype, x.device)
    by_column = place(x, (max(k, 0),), zero, (size,))
    return where(eye(size, k=k, dtype=BOOL, device=x.device), by_column, zero)


def _require_cube(x: Array, operation: str) -> None:
    if len(set(require_rank(x, 2, operation).shape)) > 1:
        raise ValueError(f"{operation}: all axes must have one size, not {x.shape}")


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Set the main diagonal, in place, repeating `val` as needed. With `wrap`, it starts again in a tall matrix.

    >>> a = sr.zeros((2, 2))
    >>> sr.fill_diagonal(a, 7)
    >>> a.tolist()
    [[7.0, 0.0], [0.0, 7.0]]
    """
    require_writeable(a, "fill_diagonal")
    if a.ndim != 2:
        _require_cube(a, "fill_diagonal")
    values = as_value(val, a, "fill_diagonal")
    if not (values.size and a.size):
        return
    if decide(wrap) and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = values
    else:
        target = view_of(a, View(a.dtype, (min(a.shape),), (sum(a._view.strides),), a._view.offset))
        write(target, values if values.size == 1 else resize(values, target.size), "fill_diagonal")


def _lower(rows: int, columns: int, k: int, device: DeviceLike) -> Array:
    """Tell which places of a matrix are on or below diagonal `k`."""
    device = resolve(device)
    return build.iota(columns, device) - build.iota(rows, device)[:, None] <= operator.index(k)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = FLOAT64, *, like: None = None) -> Array:
    """Return a matrix with ones on and below diagonal `k`, and zeros above.

    >>> sr.tri(2, dtype=sr.int64).tolist()
    [[1, 0], [1, 1]]
    """
    refuse("tri", like=like)
    rows, columns = (max(operator.index(size), 0) for size in (N, N if M is None else M))
    return _lower(rows, columns, k, None).astype(supported(dtype, "tri"), "C")


def _triangle(name: str, m: ArrayLike, k: int, keeps_lower: bool) -> Array:
    x = asarray(m)
    if not x.ndim:
        raise TypeError(f"{name}: needs a matrix, not a 0-d array")
    is_lower = _lower(x.shape[-2:][0], x.shape[-1], k, x.device)
    zero = build.constant(0, x.dtype, x.device)
    return where(is_lower, x, zero) if keeps_lower else where(is_lower, zero, x)


def tril(m: ArrayLike, k: int = 0) -> Array:
    """Return the matrices with zeros above diagonal `k`.

    >>> sr.tril([[1, 2], [3, 4]]).tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle("tril", m, k, keeps_lower=True)


def triu(m: ArrayLike, k: int = 0) -> Array:
    """Return the matrices with zeros below diagonal `k`.

    >>> sr.triu([[1, 2], [3, 4]]).tolist()
    [[1, 2], [0, 4]]
    """
    return _triangle("triu", m, operator.index(k) - 1, keeps_lower=False)


def _triangle_indices(name: str, shape: Any, k: int, is_lower: bool, device: DeviceLike) -> tuple[Array, Array]:
    """The length of each row follows from the shape, so nothing has to be downloaded."""
    if len(shape) != 2:
        raise ValueError(f"{name}: needs a matrix, not an array of shape {shape}")
    (rows, columns), device = as_shape(shape, name), resolve(device)
    borders = np.clip(np.arange(rows) + operator.index(k) + is_lower, 0, columns)
    firsts, lengths = (0, borders) if is_lower else (borders, columns - borders)
    row = repeat(arange(rows, device=device), lengths)
    shifts = on_device(firsts + lengths - lengths.cumsum(), device, name, INTP)
    return row, build.iota(row.size, device) + repeat(shifts, lengths)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """Return the rows and columns on and below diagonal `k` of an `n` by `m` matrix.

    >>> sr.tril_indices(2)
    (Array([0, 1, 1]), Array([0, 0, 1]))
    """
    return _triangle_indices("tril_indices", (n, n if m is None else m), k, True, None)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """Return the rows and columns on and above diagonal `k` of an `n` by `m` matrix.

    >>> sr.triu_indices(2)
    (Array([0, 0, 1]), Array([0, 1, 1]))
    """
    return _triangle_indices("triu_indices", (n, n if m is None else m), k, False, None)


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """As `tril_indices`, for the shape and the device of a matrix.

    >>> sr.tril_indices_from(sr.ones((2, 2)), -1)
    (Array([1]), Array([0]))
    """
    x = asarray(arr)
    return _triangle_indices("tril_indices_from", x.shape, k, True, x.device)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """As `triu_indices`, for the shape and the device of a matrix.

    >>> sr.triu_indices_from(sr.ones((2, 2)), 1)
    (Array([0]), Array([1]))
    """
    x = asarray(arr)
    return _triangle_indices("triu_indices_from", x.shape, k, False, x.device)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """Return the indices of the main diagonal of an array with `ndim` axes of size `n`.

    >>> sr.diag_indices(2)
    (Array([0, 1]), Array([0, 1]))
    """
    return (arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """As `diag_indices`, for the shape and the device of an array.

    >>> sr.diag_indices_from(sr.ones((1, 1)))
    (Array([0]), Array([0]))
    """
    x = asarray(arr)
    _require_cube(x, "diag_indices_from")
    return (arange(len(x), device=x.device),) * x.ndim


def mask_indices(n: int, mask_func: Callable[[Array, Any], ArrayLike], k: Any = 0) -> tuple[Array, ...]:
    """Return the indices of what a function such as `triu` keeps of a square matrix.

    >>> sr.mask_indices(3, sr.triu, 2)
    (Array([0]), Array([2]))
    """
    return asarray(mask_func(ones((n, n), INTP), k)).nonzero()
