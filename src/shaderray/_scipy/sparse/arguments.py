"""Reads and checks the arguments from which sparse arrays are made."""

import operator
import sys
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from shaderray._array.arguments import unless
from shaderray._array.conversion import asarray, common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._graph.dtypes import FLOAT16, DType, supported
from shaderray._runtime.backend import Device
from shaderray._scipy.lacking import lacking
from shaderray._scipy.sparse.entries import Entries
from shaderray._scipy.sparse.patterns import Axis, Pattern, compressed, coordinates, is_hidden, require_indexable

# The axes whose index arrays users hold. An array that is made of those again shares all that is known of its pattern.
_lent: WeakValueDictionary[tuple[int, int, bool], Axis] = WeakValueDictionary()


def lend(pattern: Pattern, is_compressed: bool) -> tuple[Array, Array]:
    """Return the pointers or the coordinates of the lines, and the coordinates within them."""
    first, second = pattern.major.places if is_compressed else coordinates(pattern), coordinates(pattern.T)
    _lent[id(first), id(second), is_compressed], _lent[id(second), id(first), False] = pattern
    return first, second


def _known(first: Any, second: Any, is_compressed: bool, shape: tuple[int, int] | None) -> Pattern | None:
    major, minor = _lent.get((id(first), id(second), is_compressed)), _lent.get((id(second), id(first), False))
    return Pattern(major, minor) if major and minor and shape == (major.size, minor.size) else None


def is_scipys(value: Any) -> bool:
    """Tell whether `value` is one of SciPy's sparse arrays or matrices, without importing that."""
    module = sys.modules.get("scipy.sparse._base")
    return module is not None and bool(module.issparse(value))


def as_dtype(dtype: DTypeLike, operation: str) -> DType:
    if np.dtype(dtype).kind in "OSUVMm" or np.dtype(dtype) == FLOAT16:
        raise ValueError(f"{operation}: scipy.sparse does not support dtype {np.dtype(dtype)}, and nor do we")
    return supported(dtype, operation)


def as_matrix_shape(shape: Any, operation: str) -> tuple[int, int]:
    sizes = tuple(map(operator.index, shape))
    if len(sizes) != 2:
        raise lacking(operation, f"sparse arrays of other than two dimensions, such as {sizes}")
    if min(sizes) < 0:
        raise ValueError(f"{operation}: 'shape' elements cannot be negative, as in {sizes}")
    require_indexable(max(sizes) + 1, operation)
    return sizes[0], sizes[1]


def _vector(value: ArrayLike, name: str, device: Device, operation: str, dtype: DType | None = None) -> Array:
    x = asarray(on_device(value, device, operation, dtype))
    if x.ndim != 1:
        raise ValueError(f"{operation}: {name} should be 1-D, not of shape {x.shape}")
    return x


def _indices(value: ArrayLike, name: str, device: Device, operation: str) -> Array:
    x = _vector(value, name, device, operation)
    return x.copy() if x.dtype.kind in "iu" else x.astype(np.int64)


def _checked(x: Array, is_wrong: Array, message: str) -> Array:
    """Return `x`, or raise if any of `is_wrong` is true: at once, or if a trace hides that, when a result is read."""
    if is_hidden(is_wrong):
        result: Array = unless(is_wrong, x, ValueError(message))
        return result
    if is_wrong.size and is_wrong.any():
        raise ValueError(message)
    return x


def _within(x: Array, size: int, name: str, operation: str) -> Array:
    return _checked(x, (x < 0) | (x >= size), f"{operation}: {name} must be >= 0 and < {size}, the size of their axis")


def _inferred(x: Array, operation: str) -> int:
    if not x.size:
        raise ValueError(f"{operation}: cannot infer dimensions from zero sized index arrays; pass shape")
    return require_indexable(max(int(x.max()), 0) + 1, operation)


def from_triplets(
    data: ArrayLike, rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int] | None, dtype: DType | None, name: str
) -> Entries:
    device = common_device((data, rows, columns), name)
    values, pattern = _vector(data, "data", device, name, dtype), _known(rows, columns, False, shape)
    if pattern is None:
        rows, columns = _indices(rows, "row", device, name), _indices(columns, "col", device, name)
    if not values.size == rows.size == columns.size:
        lengths = values.size, rows.size, columns.size
        raise ValueError(f"{name}: all index and data arrays must have the same length, not {lengths}")
    if pattern is None:
        m, n = shape or (_inferred(rows, name), _inferred(columns, name))
        require_indexable(values.size, name)
        rows, columns = _within(rows, m, "row indices", name), _within(columns, n, "column indices", name)
        pattern = Pattern(Axis(m, rows), Axis(n, columns))
    return Entries(pattern, values)


def from_pointers(
    data: ArrayLike,
    indices: ArrayLike,
    indptr: ArrayLike,
    shape: tuple[int, int] | None,
    dtype: DType | None,
    name: str,
) -> Entries:
    """`shape` has the number of lines first."""
    device = common_device((data, indices, indptr), name)
    values, pattern = _vector(data, "data", device, name, dtype), _known(indptr, indices, True, shape)
    if pattern is None:
        indices, indptr = _indices(indices, "indices", device, name), _indices(indptr, "indptr", device, name)
    if indices.size != values.size:
        raise ValueError(f"{name}: indices and data should have the same size, not {indices.size} and {values.size}")
    if pattern is not None:
        return Entries(pattern, values)
    lines, size = shape or (max(indptr.size - 1, 0), _inferred(indices, name))
    if indptr.size != lines + 1:
        raise ValueError(f"{name}: index pointer size {indptr.size} should be {lines + 1}")
    count = require_indexable(values.size if is_hidden(indptr) else int(indptr[-1]), name)
    is_wrong = (indptr[0] != 0) | (indptr[1:] < indptr[:-1]).any() | (indptr[-1] != min(count, values.size))
    message = f"{name}: indptr must be a non-decreasing sequence from 0 to the number of entries, {values.size}"
    indptr, indices = _checked(indptr, is_wrong, message), _within(indices[:count], size, "indices", name)
    return Entries(compressed((lines, size), indptr, indices), values if count == values.size else values[:count])
