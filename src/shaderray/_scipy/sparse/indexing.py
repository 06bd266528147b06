"""Reading the elements, rows and columns of a sparse array."""

from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import on_device
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array
from shaderray._numpy.indexing.gather import in_range
from shaderray._numpy.indexing.masks import true_places
from shaderray._numpy.indexing.where_clip import where
from shaderray._runtime.backend import Device
from shaderray._scipy.lacking import lacking
from shaderray._scipy.sparse import entries, patterns
from shaderray._scipy.sparse.entries import Entries


def _pair(index: Any) -> list[Any]:
    items = list(index) if isinstance(index, tuple) else [index]
    if any(item is None or hasattr(item, "nnz") for item in items):
        raise lacking("indexing", "new axes and sparse masks in the index of a sparse array")
    dots = [place for place, item in enumerate(items) if item is Ellipsis]
    if len(dots) > 1 or len(items) - len(dots) > 2:
        raise IndexError("indexing: a sparse array takes two indices, and a single ellipsis, at most")
    place = dots[0] if dots else len(items)
    return [*items[:place], *[slice(None)] * (2 - len(items) + len(dots)), *items[place + 1 :]]


def _numbers(item: Any, size: int, axis: int, device: Device) -> Array:
    if isinstance(item, slice):
        chosen = range(size)[item]
        return build.iota(len(chosen), device) * (chosen.step if len(chosen) > 1 else 1) + chosen.start
    given = as_indices(item, device, "indexing", IndexError)
    if given.dtype == np.bool:
        if given.ndim != 1:
            raise lacking("indexing", "masks of other than one dimension in the index of a sparse array")
        if given.size != size:
            raise IndexError(f"indexing: a mask of {given.size} elements does not match axis {axis} of size {size}")
        return true_places(on_device(given, device, "indexing"))
    numbers = in_range(given, size, axis, device, "indexing").astype(np.int32)
    return where(numbers < 0, numbers + size, numbers)


def indexed(a: Entries, index: Any, by_columns: bool) -> Entries | Array:
    """Return single elements as a dense array, and whole rows and columns as entries, compressed as is asked."""
    items, device = _pair(index), a.data.device
    rows, columns = (_numbers(items[axis], a.pattern.shape[axis], axis, device) for axis in (0, 1))
    slices = [isinstance(item, slice) for item in items]
    is_block = rows.ndim == 2 and rows.shape[1] == 1 and columns.shape in ((columns.size,), (1, columns.size))
    if not any(slices) and not is_block:
        build.broadcast_shapes([rows.shape, columns.shape], "indexing", IndexError)
        if rows.ndim != columns.ndim or rows.ndim > 1:
            raise lacking("indexing", "sparse results of index arrays that are not both vectors")
        found = (a.T, columns, rows) if by_columns else (a, rows, columns)
        return build.as_result(entries.looked_up(*found, "indexing"))
    if any(slices) and (rows.ndim, columns.ndim) != (1, 1):
        raise lacking("indexing", "sparse results of other than two dimensions; index with [i] in place of i")
    for axis in (1, 0) if by_columns else (0, 1):
        if not slices[axis] or items[axis] != slice(None):
            lines = patterns.constant((rows, columns)[axis].ravel())
            a = entries.lines_of(a.T, lines).T if axis else entries.lines_of(a, lines)
    pattern, data = entries.grouped(a.T).T if by_columns else entries.grouped(a)
    return Entries(pattern, data.copy())
