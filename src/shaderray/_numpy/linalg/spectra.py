"""Eigenvalues of Hermitian matrices, and singular values, on the device. The matrices are not empty."""

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.primitives import Spectrum
from shaderray._numpy import algorithms
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg import sweeps
from shaderray._numpy.linalg.factors import (
    has_small_spectrum,
    hermitian_spectrum,
    rotated,
    small_spectrum,
    takes_plain_sweeps,
)
from shaderray._numpy.linalg.gradients import adjoint, from_lower
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.qr import q_and_r
from shaderray._numpy.linalg.stacks import as_own, checked, divided, squared_size
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import isfinite, maximum, sqrt
from shaderray._numpy.reductions import sums_extremes

INVERTING = "pinv", "lstsq"  # these have no use for the vectors past the rank
_FEW_COLUMNS = 12  # with more, a QR factorisation sets the small values apart first, which can save most sweeps


def near_one(a: Array) -> tuple[Array, Array]:
    """Return each matrix over the power of two that brings its largest part near 1, and that power."""
    sizes = maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)
    largest = sums_extremes.max(sizes, axis=(-2, -1), initial=float(np.finfo(a.dtype).tiny))[..., None]
    unit = largest / (2 * build.apply("mantissa", largest.dtype, largest))
    return divided(a, unit[..., None]), unit


def _in_order(x: Array, order: Array) -> Array:
    return algorithms.permute_last(x, build.stretch(order[..., None, :], x.shape))


def _swept_eigenpairs(a: Array, has_vectors: bool, failure: str) -> tuple[Array, Array]:
    """The plain form, by Jacobi's method."""
    n, q = a.shape[-1], None
    if n > _FEW_COLUMNS:
        q, r = q_and_r(a, n)
        a = multiplied(r, q)
    swept, vectors, is_moving = sweeps.rotated(a, True, has_vectors)
    values = diagonal(checked(swept, is_moving, failure), 0, -2, -1).real
    order = algorithms.argsort(values)
    vectors = _in_order(vectors, order)
    return algorithms.permute_last(values, order), vectors if q is None else multiplied(q, vectors)


def eigenpairs(a: Array, has_vectors: bool, operation: str) -> tuple[Array, ...]:
    """Return the ascending eigenvalues, and perhaps the vectors, from the lower triangles."""
    failure = f"{operation}: Eigenvalues did not converge, in an array of shape {a.shape}; is it finite?"
    if has_small_spectrum(a):
        return tuple(small_spectrum(a, Spectrum(True, has_vectors), failure))
    a, unit = near_one(from_lower(a))
    a = checked(a, ~isfinite(unit), failure)
    if takes_plain_sweeps(a):
        values, vectors = _swept_eigenpairs(a, has_vectors, failure)
    else:
        values, vectors = hermitian_spectrum(a, has_vectors)
    return (values * unit, vectors.copy()) if has_vectors else (values * unit,)


def _of_square(a: Array, wanted: Spectrum, failure: str) -> list[Array]:
    """Return the singular values, and perhaps `U` and `Vh`. It is the rows that are made orthogonal."""
    if has_small_spectrum(a):
        return small_spectrum(a, wanted, failure)
    a, unit = near_one(a)
    swept, left = rotated(adjoint(a), wanted.has_vectors, ~isfinite(unit), failure)
    lengths = sqrt(sums_extremes.sum(squared_size(swept), axis=-2))
    order = algorithms.argsort(-lengths)
    values = algorithms.permute_last(lengths, order) * unit
    if not wanted.has_vectors:
        return [values]
    # Dividing the columns by their lengths would leave those past the rank neither orthogonal nor finite.
    right, triangle = q_and_r(_in_order(swept, order), a.shape[-1])
    is_reversed = diagonal(triangle, 0, -2, -1).real[..., None, :] < 0
    return [values, _in_order(left, order), adjoint(where(is_reversed, -right, right))]


def singular_triples(a: Array, has_vectors: bool, is_full: bool, operation: str) -> tuple[Array, ...]:
    """Return the descending singular values: alone, or between `U` and `Vh`."""
    failure = f"{operation}: SVD did not converge, in an array of shape {a.shape}; is it finite?"
    is_wide = a.shape[-2] < a.shape[-1]
    tall = a.mT if is_wide else a
    m, n = tall.shape[-2:]
    columns = has_vectors * (m if is_full else n)
    wanted = Spectrum(False, has_vectors, is_complete=operation not in INVERTING)
    if columns <= n and has_small_spectrum(tall):
        q, (values, *vectors) = None, small_spectrum(tall, wanted, failure)
    else:
        q, r = q_and_r(tall, columns) if m > n or n > _FEW_COLUMNS else (None, tall)
        values, *vectors = _of_square(r[..., :n, :], wanted, failure)
    if not has_vectors:
        return (values,)
    u, vh = vectors
    if q is not None:
        u = multiplied(q[..., :n], u)
        u = concatenate([u, q[..., n:]], axis=-1) if q.shape[-1] > n else u
    u, vh = (vh.mT, u.mT) if is_wide else (u, vh)
    return as_own(u), values, as_own(vh)
