"""Matrices that are laid out from vectors or from blocks."""

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.manipulation.joining import concatenate


def _as_one_stack(operation: str, rank: int, *values: ArrayLike) -> list[Array]:
    """Return stacks of vectors or of matrices, by their `rank`, with one dtype and one batch shape."""
    arrays = [x[(None,) * (rank - x.ndim)] if x.ndim < rank else x for x in as_arrays(operation, *values)]
    dtype = np.result_type(*(x.dtype for x in arrays))
    batch = build.broadcast_shapes([x.shape[:-rank] for x in arrays], operation)
    return [build.stretch(build.cast(x, dtype), batch + x.shape[-rank:]) for x in arrays]


def toeplitz(c: ArrayLike, r: ArrayLike = None) -> Array:
    """Return the matrix with constant diagonals, the first column `c` and the first row `r`; by default, `c.conj()`.

    >>> sr.scipy.linalg.toeplitz([1, 2], [1, 3, 4]).tolist()
    [[1, 3, 4], [2, 1, 3]]
    """
    column, *given = _as_one_stack("toeplitz", 1, c, *([] if r is None else [r]))
    row = given[0] if given else column.conj() if column.dtype.kind == "c" else column
    m, n = column.shape[-1], row.shape[-1]
    if not column.size or not row.size:
        return zeros((*column.shape, n), column.dtype, device=column.device)
    diagonals = concatenate([column[..., ::-1], row[..., 1:]], axis=-1)
    return pick(diagonals, column.ndim - 1, m - 1 - build.iota(m, row.device)[:, None] + build.iota(n, row.device))


def block_diag(*arrs: ArrayLike) -> Array:
    """Return the matrix that has these blocks along its diagonal. A vector is a block of one row.

    >>> sr.scipy.linalg.block_diag([[1], [2]], [3, 4]).tolist()
    [[1, 0, 0], [2, 0, 0], [0, 3, 4]]
    """
    blocks = _as_one_stack("block_diag", 2, *(arrs or [[]]))
    sizes = (sum(x.shape[axis] for x in blocks) for axis in (-2, -1))
    result, top, left = zeros((*blocks[0].shape[:-2], *sizes), blocks[0].dtype, device=blocks[0].device), 0, 0
    for x in blocks:
        bottom, right = top + x.shape[-2], left + x.shape[-1]
        result[..., top:bottom, left:right] = x
        top, left = bottom, right
    return result
