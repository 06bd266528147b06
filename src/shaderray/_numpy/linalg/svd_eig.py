"""Singular values and eigenvalues, and what is built on them. Those of a general matrix are found on the host."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.arguments import as_float, to_host
from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import COMPLEX64, FLOAT64, INT32, INTP, DType, real_dtype
from shaderray._graph.node import in_use
from shaderray._graph.primitives import MOST_SMALL_COLUMNS
from shaderray._graph.tracing import hiding
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.custom_gradients import detached, has_gradient, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.gradients import (
    adjoint,
    as_read,
    conjugated,
    from_lower,
    of_eig,
    of_eigh,
    of_pinv,
    of_svd,
    stacked,
)
from shaderray._numpy.linalg.lu_cholesky import inverted
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.spectra import INVERTING, eigenpairs, singular_triples
from shaderray._numpy.linalg.stacks import as_matrices, inexact, require_matrices, squared_size
from shaderray._numpy.math.arithmetic import greater
from shaderray._numpy.reductions import sums_extremes

_UNSET: Any = object()
_SPARE_COLUMNS = 64  # by which the kernels' notes may pass the size of a matrix and its vectors


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _on_host(name: str, x: Array, **options: Any) -> tuple[Array, ...]:
    """Return the results of NumPy's function of that name, on the device of `x`."""
    found = getattr(np.linalg, name)(to_host(x, name) if x.size else np.empty(x.shape, x.dtype), **options)
    return tuple(asarray(part, device=x.device) for part in (found if isinstance(found, tuple) else [found]))


def _is_for_host(x: Array, dtype: DType, is_eigh: bool = False) -> bool:
    """Tell whether LAPACK serves better than our kernels in `dtype`. It needs the values, which a trace may hide.

    On WebGL the plain form is hundreds of times slower. Elsewhere the working memory may be past a binding.
    """
    target, (short, long) = x.device._backend.target, sorted(x.shape[-2:])
    each = short * max(long + short, 2 * short + min(2 * short + 1, _SPARE_COLUMNS)) + 2
    each = short * (short + _SPARE_COLUMNS) if is_eigh and short > MOST_SMALL_COLUMNS else each
    is_hard = target.draws or prod(x.shape[:-2]) * each * dtype.itemsize > target.max_bytes
    return not x.size or (is_hard and hiding(in_use(x._cell).node) is None)


def _singular(x: Array, name: str, hermitian: bool, has_vectors: bool, is_full: bool = False) -> tuple[Array, ...]:
    """NumPy works in double precision, on which the default cutoffs of `pinv` and `lstsq` rest."""
    if decide(hermitian):
        require_matrices(x, name, square=True)
    dtype = np.result_type(x.dtype, FLOAT64) if name in INVERTING else x.dtype
    if _is_for_host(x, dtype):
        return _on_host("svd", x, full_matrices=is_full, compute_uv=has_vectors, hermitian=hermitian)
    parts = singular_triples(build.cast(from_lower(x) if decide(hermitian) else x, dtype), has_vectors, is_full, name)
    return tuple(build.cast(part, x.dtype if part.ndim == x.ndim else real_dtype(x.dtype)) for part in parts)


def _spectrum(x: Array, name: str, triangle: str) -> tuple[Array, ...]:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', not {triangle!r}")
    if _is_for_host(x, x.dtype, is_eigh=True):
        return _on_host(name, x, UPLO=triangle)
    return eigenpairs(adjoint(x) if triangle.upper() == "U" else x, name == "eigh", name)


def _as_complex(x: Array) -> Array:
    """The standard asks for this, and NumPy does it from 2.5 on: the dtype must not depend on the data."""
    return build.cast(x, np.result_type(x.dtype, COMPLEX64))


@has_gradient(of_svd)
def _svd(x: Array, name: str, hermitian: bool = False) -> tuple[Array, ...]:
    return _singular(x, name, hermitian, has_vectors=True)


@has_gradient(
    stacked(conjugated(lambda cotangents, found, x: of_eig(cotangents, found[0], found[1], inverted(found[1]))))
)
def _eig(x: Array) -> tuple[Array, ...]:
    return tuple(map(_as_complex, _on_host("eig", x)))


@has_gradient(of_eigh)
def _eigh(x: Array, triangle: str) -> tuple[Array, ...]:
    return _spectrum(x, "eigh", triangle)


@has_gradient(of_pinv)
def as_pseudo_inverse(a: Array, inverse: Array) -> Array:
    return inverse


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """Return the singular value decomposition of each matrix.

    >>> sr.linalg.svd([[0, 2], [3, 0]]).S
    Array([3., 2.])
    """
    x = as_matrices(a, "svd")
    if not is_differentiated(x):
        parts = _singular(x, "svd", hermitian, bool(decide(compute_uv)), bool(decide(full_matrices)))
        return SVDResult(*parts) if decide(compute_uv) else parts[0]
    if decide(full_matrices) and decide(compute_uv) and x.shape[-2] != x.shape[-1]:
        raise NotImplementedError(f"svd: full_matrices=True has no gradient for shape {x.shape}, which is not square")
    parts = _svd(as_read(x) if decide(hermitian) else x, "svd", hermitian)
    return SVDResult(*parts) if decide(compute_uv) else parts[1]


def svdvals(x: ArrayLike, /) -> Array:
    """Return the singular values of each matrix, the largest first.

    >>> sr.linalg.svdvals([[0, 2], [3, 0]])
    Array([3., 2.])
    """
    x = as_matrices(x, "svdvals")
    return _svd(x, "svdvals")[1] if is_differentiated(x) else _singular(x, "svdvals", False, has_vectors=False)[0]


def eig(a: ArrayLike) -> EigResult:
    """Return the eigenvalues and the right eigenvectors of each matrix, always complex. Computes on the host.

    >>> sr.linalg.eig([[2, 1], [0, 3]]).eigenvalues
    Array([2.+0.j, 3.+0.j])
    """
    return EigResult(*_eig(as_matrices(a, "eig", square=True)))


def eigvals(a: ArrayLike) -> Array:
    """Return the eigenvalues of each matrix, always complex. Computes on the host.

    >>> sr.linalg.eigvals([[2, 1], [0, 3]])
    Array([2.+0.j, 3.+0.j])
    """
    x = as_matrices(a, "eigvals", square=True)
    return _eig(x)[0] if is_differentiated(x) else _as_complex(_on_host("eigvals", x)[0])


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Return the ascending eigenvalues, and the eigenvectors, of each Hermitian matrix.

    >>> sr.linalg.eigh([[2, 1], [1, 2]]).eigenvalues
    Array([1., 3.])
    """
    return EighResult(*_eigh(as_read(as_matrices(a, "eigh", square=True), UPLO in ("U", "u")), UPLO))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """Return the ascending eigenvalues of each Hermitian matrix.

    >>> sr.linalg.eigvalsh([[2, 1], [1, 2]])
    Array([1., 3.])
    """
    x = as_matrices(a, "eigvalsh", square=True)
    return eigh(x, UPLO)[0] if is_differentiated(x) else _spectrum(x, "eigvalsh", UPLO)[0]


def _noise(x: Array) -> float:
    """Return the share of the largest singular value below which the others are rounding error."""
    return max(x.shape[-2:]) * float(np.finfo(x.dtype).eps)


def _exceeds(values: Array, tolerance: ArrayLike, operation: str, is_relative: bool = True) -> Array:
    """Tell which singular values count, given one tolerance or one for each matrix."""
    if type(tolerance) not in (int, float):
        tolerance = as_arrays(operation, values, tolerance)[1][..., None]
    return greater(values, tolerance * values[..., :1] if is_relative else tolerance)


def least_solution(u: Array, s: Array, vh: Array, counts: Array, b: Array | None = None) -> Array:
    """Return the pseudo-inverse from the singular values that count, or its product with `b`."""
    scaled = where(counts, 1 / s, 0)[..., None] * (adjoint(u) if b is None else multiplied(adjoint(u), b))
    return multiplied(adjoint(vh), scaled)


def least_squares(a: Array, u: Array, s: Array, vh: Array, counts: Array, b: Array) -> Array:
    """As `least_solution`, with the gradient by `a` going through its pseudo-inverse."""
    if is_differentiated(a):
        return multiplied(as_pseudo_inverse(a, detached(least_solution(u, s, vh, counts))), b)
    return least_solution(u, s, vh, counts, b)


def pinv(a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = _UNSET) -> Array:
    """Return the pseudo-inverse of each matrix, by way of its SVD.

    >>> sr.linalg.pinv([[2, 0, 0], [0, 4, 0]]).tolist()
    [[0.5, 0.0], [0.0, 0.25], [0.0, 0.0]]
    """
    x = as_matrices(a, "pinv")
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("pinv: takes rcond or rtol, but not both")
    if rcond is None:
        rcond = 1e-15 if rtol is _UNSET else _noise(x) if rtol is None else rtol
    u, s, vh = _svd(detached(x), "pinv", hermitian)
    inverse = least_solution(u, s, vh, _exceeds(s, rcond, "pinv"))
    return as_pseudo_inverse(as_read(x) if decide(hermitian) else x, inverse)


def matrix_rank(A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None) -> Array:
    """Return how many singular values of each matrix exceed a tolerance.

    >>> int(sr.linalg.matrix_rank([[1, 2], [2, 4]]))
    1
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: takes tol or rtol, but not both")
    x = asarray(A)
    if x.ndim < 2:
        return sums_extremes.any(x).astype(INTP)
    x = as_matrices(x, "matrix_rank")
    (s,) = _singular(detached(x), "matrix_rank", hermitian, has_vectors=False)
    if tol is None and rtol is None:
        rtol = _noise(x)
    return sums_extremes.sum(_exceeds(s, rtol if tol is None else tol, "matrix_rank", tol is None), axis=-1)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """Return the least-squares solution, its residuals, and the rank and singular values of `a`.

    >>> sr.linalg.lstsq([[2], [0]], [6, 1])[:2]
    (Array([3.]), Array([1.]))
    """
    matrix, given = inexact("lstsq", a, b)
    right = given[:, None] if given.ndim == 1 else given
    if matrix.ndim != 2 or right.ndim != 2 or len(matrix) != len(right):
        raise LinAlgError(f"lstsq: takes a matrix and as many right-hand rows, not {matrix.shape} and {given.shape}")
    # NumPy's cutoff is float64's for every dtype, and LAPACK replaces one outside (0, 1).
    eps = float(np.finfo(np.float64).eps)
    cutoff = (
        eps * max(matrix.shape)
        if rcond is None
        else as_float(rcond, "lstsq")
        if decide(rcond > 0) and decide(rcond < 1)
        else eps / 2
    )
    u, s, vh = _svd(matrix, "lstsq")
    counts = _exceeds(s, cutoff, "lstsq")
    rank = sums_extremes.sum(counts, dtype=INT32)
    x = least_squares(matrix, u, s, vh, counts, right)
    is_rank_hidden = hiding(in_use(rank._cell).node) is not None  # and then it cannot decide a shape
    if len(matrix) > matrix.shape[1] and (is_rank_hidden or int(rank) == matrix.shape[1]):
        residuals = sums_extremes.sum(squared_size(right - multiplied(matrix, x)), axis=0)
    else:
        residuals = zeros(0, s.dtype, device=s.device)
    return x[:, 0] if given.ndim == 1 else x, residuals, rank, s
