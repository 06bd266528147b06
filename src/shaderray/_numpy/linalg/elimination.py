"""Gaussian elimination with partial pivoting, and Cholesky's for positive definite matrices."""

from functools import partial
from math import log, prod
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._graph.dtypes import INT32
from shaderray._numpy import build, reductions, transcendental
from shaderray._numpy.conversion import asarray
from shaderray._numpy.elementwise import copysign, sqrt
from shaderray._numpy.gathering import pick
from shaderray._numpy.joining import concatenate
from shaderray._numpy.linalg.stacks import (
    as_matrices,
    column,
    divided,
    flattened,
    identities,
    inexact,
    numbering,
    require_matrices,
    rough_size,
    row,
    sweep,
)
from shaderray._numpy.matrices import diagonal
from shaderray._numpy.ndarray import Array, ArrayLike
from shaderray._numpy.selection import where
from shaderray._numpy.shapes import moveaxis, reshaped


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _eliminate(k: Array, work: Array) -> tuple[Array]:
    """Bring the largest element of column `k` to the diagonal, and take its row from those below."""
    rows, columns = numbering(work)
    best = build.cast(reductions.argmax(where(rows >= k, rough_size(column(work, k)), -1), axis=1), INT32)
    places = rows[:, 0]
    swapped = pick(work, 1, where(places == k, best, where(places == best, k, places)), batch_dims=1)
    pivot_row = pick(work, 1, best, batch_dims=1)
    pivot = column(pivot_row, k)
    factors = column(swapped, k) / where(pivot == 0, 1, pivot)
    # A swap that negates one of its rows changes neither the solution nor the determinant: no parity to keep.
    finished = where((rows == k) & (best[..., None] != k), -swapped, swapped)
    return (where((rows > k) & (columns > k), swapped - factors * pivot_row, finished),)


def _triangular(work: Array) -> Array:
    """Reduce a flat stack of square or wide matrices. What is left below the diagonal means nothing."""
    return sweep(_eliminate, range(work.shape[1] - 1), work)[0]


def _substitute(upper: Array, k: Array, x: Array) -> tuple[Array]:
    """Take unknown `k` out of the equations above it. Its own row still awaits its division."""
    coefficients = column(upper, k)
    return (where(numbering(x)[0] < k, x - coefficients * (row(x, k) / row(coefficients, k)), x),)


def solved(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the solutions for two stacks of one batch shape, and whether each matrix is singular."""
    n = a.shape[-1]
    work = _triangular(concatenate([flattened(a), flattened(b)], axis=2))
    pivots = diagonal(work, 0, 1, 2)
    (x,) = sweep(partial(_substitute, work), range(n - 1, 0, -1), work[..., n:])
    return reshaped(x / pivots[..., None], b.shape), reshaped(reductions.any(pivots == 0, axis=1), a.shape[:-2])


def _solved_or_raised(a: Array, b: Array, operation: str) -> Array:
    x, is_singular = solved(a, b)
    if is_singular.size and reductions.any(is_singular):
        raise LinAlgError(f"{operation}: Singular matrix, in an array of shape {a.shape}")
    return x


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """Return `x` such that `a @ x == b`. Only a 1-d `b` is a vector. It waits to see if `a` is singular.

    >>> sr.linalg.solve([[0, 2], [4, 0]], [6, 4])
    Array([1., 3.])
    """
    matrix, given = inexact("solve", a, b)
    require_matrices(matrix, "solve", square=True)
    right = given[:, None] if given.ndim == 1 else given
    if right.shape[-2:-1] != matrix.shape[-1:]:
        raise ValueError(f"solve: matrices of shape {matrix.shape} do not match a right side of shape {given.shape}")
    batch = build.broadcast_shapes([matrix.shape[:-2], right.shape[:-2]], "solve")
    right = build.stretch(right, batch + right.shape[-2:])
    if prod(matrix.shape[:-2]) == 1 and prod(batch) > 1:  # one elimination serves all the right sides
        sides = moveaxis(right, -2, 0)
        columns = reshaped(sides, (len(sides), prod(sides.shape[1:])))
        x = _solved_or_raised(reshaped(matrix, matrix.shape[-2:]), columns, "solve")
        return asarray(moveaxis(reshaped(x, sides.shape), 0, -2), order="C")
    x = _solved_or_raised(build.stretch(matrix, batch + matrix.shape[-2:]), right, "solve")
    return x[..., 0] if given.ndim == 1 else x


def inv(a: ArrayLike) -> Array:
    """Return the inverse of each matrix. It waits to see if one is singular.

    >>> sr.linalg.inv([[2, 1], [1, 1]]).tolist()
    [[1.0, -1.0], [-1.0, 2.0]]
    """
    x = as_matrices(a, "inv", square=True)
    return _solved_or_raised(x, identities(x), "inv")


def _pivots(a: ArrayLike, operation: str) -> Array:
    """Return, along the last axis, numbers whose product is the determinant."""
    x = as_matrices(a, operation, square=True)
    return reshaped(diagonal(_triangular(flattened(x)), 0, 1, 2), x.shape[:-1])


def _sign(pivots: Array) -> Array:
    signs = divided(pivots, abs(pivots)) if pivots.dtype.kind == "c" else copysign(1, pivots)
    return build.as_result(where(reductions.any(pivots == 0, axis=-1), 0, reductions.prod(signs, axis=-1)))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return the sign of each determinant, and the logarithm of its magnitude.

    >>> [float(part) for part in sr.linalg.slogdet([[0, 1], [1, 0]])]
    [-1.0, 0.0]
    """
    pivots = _pivots(a, "slogdet")
    return SlogdetResult(_sign(pivots), reductions.sum(transcendental.log(abs(pivots)), axis=-1))


def det(a: ArrayLike) -> Array:
    """Return the determinant of each matrix.

    >>> float(sr.linalg.det([[1, 2], [4, 4]]))
    -4.0
    """
    pivots = _pivots(a, "det")
    logarithms = transcendental.log(abs(pivots))
    exponentiated = _sign(pivots) * transcendental.exp(reductions.sum(logarithms, axis=-1))
    # The plain product is the more accurate, so long as no part of it can overflow or underflow.
    is_tame = reductions.sum(abs(logarithms), axis=-1) < -log(np.finfo(pivots.dtype).tiny)
    return build.as_result(where(is_tame, reductions.prod(pivots, axis=-1), exponentiated))


def _deflate(k: Array, work: Array) -> tuple[Array]:
    """Take the part that column `k` explains from the rest. Square roots are left to the end."""
    rows, columns = numbering(work)
    below = column(work, k)
    explained = divided(below, row(below, k).real) * below.conj().mT
    return (where((columns > k) & (rows >= columns), work - explained, work),)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """Return the triangular `L` with `L @ L.conj().mT == a`. It waits to see if `a` is positive definite.

    >>> sr.linalg.cholesky([[4, 2], [2, 10]]).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    x = as_matrices(a, "cholesky", square=True)
    (work,) = sweep(_deflate, range(x.shape[-1] - 1), flattened(x.mT if upper else x))
    pivots = diagonal(work, 0, 1, 2).real
    if pivots.size and reductions.any(pivots <= 0):
        raise LinAlgError(f"cholesky: Matrix is not positive definite, in an array of shape {x.shape}")
    (rows, columns), roots = numbering(work), sqrt(pivots)[:, None, :]
    lower = reshaped(where(rows > columns, divided(work, roots), where(rows == columns, roots, 0)), x.shape)
    return asarray(lower.mT if upper else lower, order="C")
