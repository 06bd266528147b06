"""The QR factorisation, by Householder reflections that have LAPACK's signs and LAPACK's packed form."""

from typing import NamedTuple

from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.primitives import MOST_REFLECTED_ROWS
from shaderray._numpy.creation.diagonals import triu
from shaderray._numpy.custom_gradients import has_gradient, is_differentiated
from shaderray._numpy.linalg.factors import reflections
from shaderray._numpy.linalg.gradients import adjoint, conjugated, of_qr, stacked
from shaderray._numpy.linalg.lu_cholesky import inverted
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import (
    as_matrices,
)
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped

_BLOCK_ROWS, _BLOCK_SHAPE = 512, 4  # a block of a tall matrix has this many rows, and this many for each column


class QRResult(NamedTuple):
    Q: Array
    R: Array


def qr(a: ArrayLike, mode: str = "reduced") -> QRResult | tuple[Array, Array] | Array:
    """Return orthonormal `Q` and upper triangular `R` with `Q @ R == a`. `mode` may be "complete", "r" or "raw".

    >>> sr.linalg.qr([[3.0], [4.0]]).R.tolist()
    [[-5.0]]
    """
    if mode in ("full", "f", "economic", "e"):
        raise NotImplementedError(f"qr: shaderray does not support mode={mode!r}, which NumPy deprecates")
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    x = as_matrices(a, "qr")
    m, n = x.shape[-2:]
    if not is_differentiated(x):
        parts = _factored(x, mode)
    elif mode == "raw" or (mode == "complete" and m > n):
        raise NotImplementedError(
            f"qr: mode={mode!r} has no gradient for shape {x.shape}; use 'reduced' or stop_gradient"
        )
    else:
        q, r = _reduced(x[..., :m])
        parts = q, r if m >= n else concatenate([r, multiplied(adjoint(q), x[..., m:])], axis=-1)
    return parts[-1] if mode == "r" else (parts[0], parts[1]) if mode == "raw" else QRResult(*parts)


@has_gradient(
    stacked(conjugated(lambda cotangents, factors, x: of_qr(cotangents, factors[0], factors[1], inverted(factors[1]))))
)
def _reduced(x: Array) -> tuple[Array, ...]:
    return _factored(x, "reduced")


def _factored(x: Array, mode: str) -> tuple[Array, ...]:
    m, n = x.shape[-2:]
    if mode == "raw":
        packed, taus, _ = reflections(x, 0)
        return packed.mT.copy("K"), taus.copy()
    q, r = q_and_r(x, m if mode == "complete" else 0 if mode == "r" else min(m, n))
    return (r,) if mode == "r" else (q.copy(), r)


def q_and_r(x: Array, columns: int) -> tuple[Array, Array]:
    """Return the first `columns` of Q, in any layout, and R."""
    batch, (m, n) = x.shape[:-2], x.shape[-2:]
    rows = min(max(_BLOCK_ROWS, _BLOCK_SHAPE * n), MOST_REFLECTED_ROWS // 2)
    count = (m - n) // rows
    is_tall = (count > 1 or m > MOST_REFLECTED_ROWS) and rows >= 2 * n
    if not is_tall or columns > n or not x.size or x.device._backend.target.draws:
        packed, _, q = reflections(x, columns)
        return q, triu(packed[..., : max(columns, min(m, n)), :].copy())

    # A tall matrix: blocks of rows are factored side by side, and then their triangles together. The first rows are
    # in no block. The signs of R depend on the others only through their inner products, and so stay LAPACK's.
    top = m - count * rows
    inner, triangles = q_and_r(reshaped(x[..., top:, :], (*batch, count, rows, n)), columns)
    outer, r = q_and_r(concatenate([x[..., :top, :], reshaped(triangles, (*batch, count * n, n))], axis=-2), columns)
    if not columns:
        return x[..., :0], r
    below = multiplied(inner, reshaped(outer[..., top:, :], (*batch, count, n, n)))
    return concatenate([outer[..., :top, :], reshaped(below, (*batch, m - top, n))], axis=-2), r
