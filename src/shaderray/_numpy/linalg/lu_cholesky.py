"""Gaussian elimination with partial pivoting, and Cholesky's for positive definite matrices."""

from math import log, prod
from typing import NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import DType
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.custom_gradients import has_gradient, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.factors import lower_factor, pivots_of, solutions
from shaderray._numpy.linalg.gradients import as_read, chain, conjugated, of_cholesky, stacked
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import (
    as_matrices,
    checked,
    divided,
    flattened,
    identities,
    inexact,
    require_matrices,
    rough_size,
    unless_flagged,
)
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math import transcendental
from shaderray._numpy.math.arithmetic import copysign
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.unused_gradients import by_used


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _of_system(cotangents: tuple[Array, None], results: tuple[Array, None], system: Array) -> Array:
    to_right = _with_gradient(system[..., : system.shape[1]].mT, cotangents[0])[0]
    return concatenate([-by_used(to_right, results[0], lambda x: multiplied(to_right, x.mT)), to_right], axis=2)


@has_gradient(stacked(_of_system))
def _solved(system: Array) -> tuple[Array, Array]:
    x, flags = solutions(system[..., : system.shape[1]], system[..., system.shape[1] :])
    return x, flags != 0


def _with_gradient(a: Array, b: Array | None = None) -> tuple[Array, Array]:
    """As `solutions`."""
    if not is_differentiated(a, b):
        return solutions(a, b)
    b = identities(a) if b is None else b
    # As one argument, both get their gradients from one more solution.
    x, flags = _solved(concatenate([flattened(a), flattened(b)], axis=2))
    return reshaped(x, b.shape), flags


def inverted(a: Array) -> Array:
    """Return the inverses, unchecked: that of a singular matrix is not finite."""
    return _with_gradient(a)[0]


def unchecked_solutions(a: Array, b: Array) -> Array:
    """Solve for a stack of the same batch shape, with no wait."""
    return _with_gradient(a, b)[0]


def _solved_or_raised(a: Array, b: Array | None, operation: str) -> Array:
    return unless_flagged(*_with_gradient(a, b), f"{operation}: Singular matrix, in an array of shape {a.shape}")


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
    return _inverse(as_matrices(a, "inv", square=True))


@has_gradient(stacked(lambda cotangent, inverse, a: -chain(inverse.mT, cotangent, inverse.mT)))
def _inverse(a: Array) -> Array:
    return _solved_or_raised(a, None, "inv")


def _sign(pivots: Array) -> Array:
    signs = divided(pivots, abs(pivots)) if pivots.dtype.kind == "c" else copysign(1, pivots)
    return build.as_result(where(sums_extremes.any(pivots == 0, axis=-1), 0, sums_extremes.prod(signs, axis=-1)))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return the sign of each determinant, and the logarithm of its magnitude.

    >>> [float(part) for part in sr.linalg.slogdet([[0, 1], [1, 0]])]
    [-1.0, 0.0]
    """
    return SlogdetResult(*_slogdet(as_matrices(a, "slogdet", square=True)))


def _of_slogdet(cotangents: tuple[Array, Array], results: tuple[Array, Array], a: Array) -> Array:
    factor = cotangents[1] + 1j * (cotangents[0] * results[0]).imag if a.dtype.kind == "c" else cotangents[1]
    return factor[..., None, None] * inverted(a).mT


@has_gradient(stacked(_of_slogdet))
def _slogdet(a: Array) -> tuple[Array, Array]:
    pivots = pivots_of(a)
    return _sign(pivots), sums_extremes.sum(transcendental.log(abs(pivots)), axis=-1)


def det(a: ArrayLike) -> Array:
    """Return the determinant of each matrix.

    >>> float(sr.linalg.det([[1, 2], [4, 4]]))
    -4.0
    """
    x = as_matrices(a, "det", square=True)
    return determinants(x, x.dtype)


def _of_cofactors(cotangent: Array, cofactors: Array, a: Array) -> Array:
    inverse = inverted(a).mT
    weight = sums_extremes.sum(cotangent * cofactors, axis=(-2, -1), keepdims=True)
    return weight * inverse - chain(cofactors, cotangent.mT, inverse)


@has_gradient(stacked(_of_cofactors))
def _cofactors(a: Array) -> Array:
    """Return `det(a) * inv(a).mT`. That is finite for a singular matrix too, so a zero pivot is taken to be tiny."""
    largest = sums_extremes.max(rough_size(a), axis=(-2, -1), keepdims=True)
    scale = where(largest == 0, 1, largest)
    scaled = divided(a, scale)
    inverse, pivots = solutions(scaled, mends=True)[0], pivots_of(scaled, mends=True)
    return (_product(pivots * scale[..., 0])[..., None, None] * divided(inverse, scale)).mT


@has_gradient(stacked(lambda cotangent, result, a, dtype: cotangent[..., None, None] * _cofactors(a)))
def determinants(a: Array, dtype: DType) -> Array:
    """The pivots are multiplied in `dtype`, which may be wider than they are."""
    return _product(build.cast(pivots_of(a), dtype))


def _product(pivots: Array) -> Array:
    logarithms = transcendental.log(abs(pivots))
    exponentiated = _sign(pivots) * transcendental.exp(sums_extremes.sum(logarithms, axis=-1))
    # The plain product is the more accurate, so long as no part of it can overflow or underflow.
    is_tame = sums_extremes.sum(abs(logarithms), axis=-1) < -log(np.finfo(pivots.dtype).tiny)
    return build.as_result(where(is_tame, sums_extremes.prod(pivots, axis=-1), exponentiated))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """Return the triangular `L` with `L @ L.conj().mT == a`. It waits to see if `a` is positive definite.

    >>> sr.linalg.cholesky([[4, 2], [2, 10]]).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    x = as_matrices(a, "cholesky", square=True)
    lower = _cholesky(as_read(x.mT if decide(upper) else x))
    return asarray(lower.mT if decide(upper) else lower, order="C")


@has_gradient(stacked(conjugated(lambda cotangent, lower, x: of_cholesky(cotangent, lower, inverted(lower)))))
def _cholesky(x: Array) -> Array:
    lower = lower_factor(x)
    is_wrong = diagonal(lower, 0, -2, -1).real <= 0
    return checked(lower, is_wrong, f"cholesky: Matrix is not positive definite, in an array of shape {x.shape}")
