"""The QR factorisation, by Householder reflections that have LAPACK's signs and LAPACK's packed form."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.creation.diagonals import triu
from shaderray._numpy.custom_gradients import has_gradient, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.gradients import adjoint, conjugated, of_qr, stacked
from shaderray._numpy.linalg.lu_cholesky import inverted
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import (
    as_matrices,
    divided,
    flattened,
    identities,
    numbering,
    rough_size,
    squared_size,
)
from shaderray._numpy.linalg.sweeps import column, row, sweep
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import copysign, maximum, sqrt
from shaderray._numpy.reductions import sums_extremes


class QRResult(NamedTuple):
    Q: Array
    R: Array


def _reflected(x: Array, normal: Array, tau: Array) -> Array:
    return x - tau * normal * multiplied(normal.conj().mT, x)


def _normal(packed: Array, k: Array) -> Array:
    """Return the vector of reflection `k`, from a column that holds it below the diagonal."""
    rows, _ = numbering(packed)
    return where(rows > k, packed, rows == k)


def _reflection(current: Array, k: Array) -> tuple[Array, Array]:
    """Return the factor `tau` for a column, and the column with its image at row `k` and the normal below that."""
    rows, _ = numbering(current)
    head, limits = row(current, k), np.finfo(current.dtype)
    unwanted = sums_extremes.max(where(rows > k, rough_size(current), 0), axis=1, keepdims=True)
    if current.dtype.kind == "c":
        unwanted = maximum(unwanted, abs(head.imag))
    is_done = unwanted < limits.tiny if limits.bits == 32 else unwanted == 0  # float32 subnormals may be flushed
    # Past the rank of a matrix its columns dwindle, step by step, to subnormals. Scaled, they keep Q orthogonal.
    scale = where(is_done, 1, maximum(unwanted, abs(head.real)))
    scaled, first = divided(current, scale), divided(head, scale)
    length = sqrt(sums_extremes.sum(where(rows >= k, squared_size(scaled), 0), axis=1, keepdims=True))
    image = -copysign(length, head.real)
    packed = where(rows > k, scaled / (first - image), image * scale)
    return where(is_done, 0, divided(image - first, image)), where(is_done, current, packed)


def _factor(k: Array, work: Array, taus: Array) -> tuple[Array, Array]:
    """Reflect column `k` onto the diagonal, and keep the reflection where the zeros would be."""
    rows, columns = numbering(work)
    tau, packed = _reflection(column(work, k), k)
    moved = where(columns == k, packed, _reflected(work, _normal(packed, k), tau.conj()))
    return where((rows >= k) & (columns >= k), moved, work), where(numbering(taus)[1] == k, tau, taus)


def _accumulate(work: Array, taus: Array, k: Array, q: Array) -> tuple[Array]:
    return (_reflected(q, _normal(column(work, k), k), column(taus, k)),)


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
    batch, (m, n), work = x.shape[:-2], x.shape[-2:], flattened(x).copy()
    count = min(m, n)
    work, taus = sweep(_factor, range(count), work, zeros((len(work), 1, count), x.dtype, device=x.device))
    if mode == "raw":
        return reshaped(work, x.shape).mT, reshaped(taus, (*batch, count))
    inner = m if mode == "complete" else count
    r = reshaped(triu(work[:, :inner]), (*batch, inner, n))
    if mode == "r":
        return (r,)
    (q,) = sweep(partial(_accumulate, work, taus), reversed(range(count)), identities(work, inner).copy())
    return reshaped(q, (*batch, m, inner)), r
