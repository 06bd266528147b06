"""Sparse arrays that are joined from blocks. The entries of each keep their order, and their duplicates."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from shaderray._array.conversion import cast
from shaderray._array.ndarray import DTypeLike
from shaderray._devices.registry import using
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._scipy.sparse import arguments, entries, patterns
from shaderray._scipy.sparse.arrays import coo_array, csc_array, csr_array, issparse, sparray
from shaderray._scipy.sparse.construction import device_of
from shaderray._scipy.sparse.entries import Entries
from shaderray._scipy.sparse.patterns import Axis, Pattern, coordinates

_Grid = dict[tuple[int, int], Entries]  # the blocks that are not None, by their row and column


def _as_rows(blocks: Any, operation: str) -> list[list[Any]]:
    if issparse(blocks) or not all(hasattr(row, "__len__") and not issparse(row) for row in blocks):
        raise ValueError(f"{operation}: blocks must be 2-D, a sequence of rows of blocks")
    rows = [list(row) for row in blocks]
    if len(lengths := {len(row) for row in rows}) != 1:
        raise ValueError(f"{operation}: blocks must be 2-D, and its rows have the lengths {sorted(lengths)}")
    return rows


def _offsets(grid: _Grid, axis: int, operation: str) -> dict[int, int]:
    """Return where each row or each column of blocks starts; and under -1, where the last ends."""
    sizes: dict[int, int] = {}
    for place, block in grid.items():
        known, size = sizes.get(place[axis], 0), block.pattern.shape[axis]
        if known not in (0, size):
            kind = ("row", "column")[axis]
            raise ValueError(f"{operation}: incompatible {kind} dimensions; block {place} has {size}, and not {known}")
        sizes[place[axis]] = size
    lines = sorted(sizes)
    return dict(zip([*lines, -1], accumulate((sizes[line] for line in lines), initial=0)))


def _axis(grid: _Grid, axis: int, operation: str) -> Axis:
    offsets, first = _offsets(grid, axis, operation), next(iter(grid.values())).pattern
    patterns.require_indexable(offsets[-1] + 1, operation)
    given = {place: patterns.beside(block.pattern, first) for place, block in grid.items()}
    with patterns.apart_from_traces(*given.values()):
        moved = [coordinates(pattern.T if axis else pattern) + offsets[place[axis]] for place, pattern in given.items()]
        return Axis(offsets[-1], concatenate(moved))


def _joined(blocks: Any, format: str | None, dtype: DTypeLike, operation: str) -> sparray:
    rows = _as_rows(blocks, operation)
    given = [block for row in rows for block in row]
    with using(device_of(given, operation)):
        grid = {
            (i, j): coo_array(block)._entries
            for i, row in enumerate(rows)
            for j, block in enumerate(row)
            if block is not None
        } or {(0, 0): coo_array((0, 0))._entries}
    patterns.require_indexable(sum(block.data.size for block in grid.values()), operation)
    values = [block.data for block in grid.values()]
    data = concatenate(values if dtype is None else [cast(x, arguments.as_dtype(dtype, operation)) for x in values])
    found = Entries(Pattern(_axis(grid, 0, operation), _axis(grid, 1, operation)), data)
    formats = {block.format if issparse(block) else None for block in given}
    if formats == {"csr"} and format in (None, "csr"):
        return csr_array._of(entries.grouped(found))
    if formats == {"csc"} and format in (None, "csc"):
        return csc_array._of(entries.grouped(found.T).T)
    return coo_array._of(found).asformat(format)


def block_array(blocks: Sequence[Sequence[Any]], *, format: str | None = None, dtype: DTypeLike = None) -> sparray:
    """Join rows of sparse or dense blocks, with None for zeros. If all are "csr" or all "csc", so is the result.

    >>> sr.scipy.sparse.block_array([[sr.scipy.sparse.eye_array(1), None], [None, [[2, 3]]]]).toarray().tolist()
    [[1.0, 0.0, 0.0], [0.0, 2.0, 3.0]]
    """
    return _joined(blocks, format, dtype, "block_array")


def _as_list(blocks: Any, operation: str) -> list[Any]:
    if issparse(blocks):
        raise TypeError(f"{operation}: takes a sequence of arrays, not one sparse array")
    return list(blocks)


def vstack(blocks: Sequence[Any], format: str | None = None, dtype: DTypeLike = None) -> sparray:
    """Join arrays, each below the last, as `block_array` does.

    >>> sr.scipy.sparse.vstack([sr.scipy.sparse.eye_array(2), [[2, 3]]]).toarray().tolist()
    [[1.0, 0.0], [0.0, 1.0], [2.0, 3.0]]
    """
    return _joined([[block] for block in _as_list(blocks, "vstack")], format, dtype, "vstack")


def hstack(blocks: Sequence[Any], format: str | None = None, dtype: DTypeLike = None) -> sparray:
    """Join arrays, each to the right of the last, as `block_array` does.

    >>> sr.scipy.sparse.hstack([sr.scipy.sparse.eye_array(2), [[2], [3]]]).toarray().tolist()
    [[1.0, 0.0, 2.0], [0.0, 1.0, 3.0]]
    """
    return _joined([_as_list(blocks, "hstack")], format, dtype, "hstack")
