"""The singular value decomposition, and what is built on it. Unlike `sr.linalg`'s, it never goes to the host."""

from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import real_dtype
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.custom_gradients import detached, has_gradient, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.gradients import of_svd
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.spectra import singular_triples
from shaderray._numpy.linalg.stacks import identities, squared_size
from shaderray._numpy.linalg.svd_eig import as_pseudo_inverse, least_solution, least_squares
from shaderray._scipy.linalg.arguments import common_float, finite, matrices, require_sides


def _decomposed(x: Array, operation: str, has_vectors: bool, is_full: bool) -> tuple[Array, ...]:
    if x.size:
        return singular_triples(x, has_vectors, is_full, operation)
    values = zeros((*x.shape[:-2], min(x.shape[-2:])), real_dtype(x.dtype), device=x.device)
    left, right = (identities(y, None if is_full else values.shape[-1]) for y in (x, x.mT))
    return (left.copy(), values, right.mT.copy()) if has_vectors else (values,)


@has_gradient(of_svd)
def _svd(x: Array, operation: str) -> tuple[Array, ...]:
    return _decomposed(x, operation, has_vectors=True, is_full=False)


def singular_values(x: Array, operation: str) -> Array:
    if is_differentiated(x):
        return _svd(x, operation)[1]
    return _decomposed(x, operation, has_vectors=False, is_full=False)[0]


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> tuple[Array, ...] | Array:
    """Return `U`, the singular values and `Vh` of each matrix; or without `compute_uv`, only the values.

    >>> sr.scipy.linalg.svd([[0, 2], [3, 0]])[1]
    Array([3., 2.])
    """
    if not isinstance(lapack_driver, str):
        raise TypeError(f"svd: lapack_driver must be a string, not {lapack_driver!r}")
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError(f"svd: lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    x = matrices("svd", a, check_finite)
    if not decide(compute_uv):
        return singular_values(x, "svd")
    if not decide(full_matrices) or x.shape[-2] == x.shape[-1]:
        return _svd(x, "svd")
    if is_differentiated(x):
        raise NotImplementedError(f"svd: full_matrices=True has no gradient for shape {x.shape}, which is not square")
    return _decomposed(x, "svd", has_vectors=True, is_full=True)


def svdvals(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """Return the singular values of each matrix, the largest first.

    >>> sr.scipy.linalg.svdvals([[0, 2], [3, 0]])
    Array([3., 2.])
    """
    return singular_values(matrices("svdvals", a, check_finite), "svdvals")


def pinv(
    a: ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Array | tuple[Array, Array]:
    """Return the pseudo-inverse of each matrix, from the singular values above `atol + rtol * largest`.

    >>> sr.scipy.linalg.pinv([[2, 0], [0, 0.25]], atol=1).tolist()
    [[0.5, 0.0], [0.0, 0.0]]
    """
    x = matrices("pinv", a, check_finite)
    absolute = 0.0 if atol is None else atol
    relative = max(x.shape[-2:]) * float(np.finfo(x.dtype).eps) if rtol is None else rtol
    if decide(absolute < 0) or decide(relative < 0):
        raise ValueError(f"pinv: atol and rtol must not be negative, as in {absolute} and {relative}")
    u, s, vh = _svd(detached(x), "pinv")
    counts = s > absolute + relative * s[..., :1]
    inverse = as_pseudo_inverse(x, least_solution(u, s, vh, counts))
    return (inverse, counts.sum(axis=-1)) if decide(return_rank) else inverse


def _share(cond: float | None, x: Array) -> float:
    """Return the cutoff, as a share of the largest singular value. LAPACK replaces one outside (0, 1)."""
    eps = float(np.finfo(x.dtype).eps)
    if cond is None:
        return eps
    return cond if decide(cond > 0) and decide(cond < 1) else eps / 2


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Array, Array, Array, Any]:
    """Return the least-squares solution, its residues, and the rank and singular values of `a`.

    >>> x, residue, rank, _ = sr.scipy.linalg.lstsq([[2], [0]], [6, 1])
    >>> x.tolist(), residue.item(), rank.item()
    ([3.0], 1.0, 1)
    """
    if lapack_driver not in (None, "gelsd", "gelss", "gelsy"):
        raise ValueError(f"lstsq: lapack_driver must be 'gelsd', 'gelss' or 'gelsy', not {lapack_driver!r}")
    matrix, given = common_float("lstsq", a, b)
    matrix = matrices("lstsq", matrix, check_finite)
    require_sides(matrix, given, "lstsq", axis=-2)
    right = finite("lstsq", check_finite, given[:, None] if given.ndim == 1 else given)
    batch = build.broadcast_shapes([matrix.shape[:-2], right.shape[:-2]], "lstsq")
    u, s, vh = _svd(matrix, "lstsq")
    counts = s > _share(cond, matrix) * s[..., :1]
    x = least_squares(matrix, u, s, vh, counts, right)
    rank = build.stretch(counts, batch + s.shape[-1:]).sum(axis=-1)
    m, n = matrix.shape[-2:]
    if lapack_driver != "gelsy" and (m > n or not n):
        misses = where((rank == n)[..., None, None], squared_size(right - multiplied(matrix, x)), np.nan)
        residues = misses.sum(axis=(-2, -1) if given.ndim == 1 else -2)
    else:
        residues = zeros((*batch, 0), x.dtype, device=x.device)
    values = None if lapack_driver == "gelsy" else build.stretch(s, batch + s.shape[-1:]).copy()
    return x[..., 0] if given.ndim == 1 else x, residues, rank, values
