"""Triangular systems, and the factorisations that lead to them."""

import sys
from functools import partial
from typing import Any

from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.reuse import mark_reused
from shaderray._errors import warn_user
from shaderray._graph.dtypes import INT32, real_dtype
from shaderray._graph.tracing import stack
from shaderray._numpy.algorithms import permute_last
from shaderray._numpy.creation.diagonals import diagonal, tril, triu
from shaderray._numpy.custom_gradients import detached, has_gradient
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg import lu_cholesky
from shaderray._numpy.linalg.factors import packed_lu, substituted
from shaderray._numpy.linalg.gradients import adjoint, stacked
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import numbering
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.unused_gradients import by_used
from shaderray._scipy.linalg.arguments import (
    finite,
    floating,
    for_sides,
    matrices,
    not_finite,
    require_square,
    unless_faulty,
)

_TRANSPOSITIONS = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


def _of_triangle(cotangent: Array, x: Array, upper: Array, b: Array) -> Array:
    to_right = with_lower(upper.mT, cotangent)
    return -triu(by_used(to_right, x, lambda known: multiplied(to_right, known.mT)))


@has_gradient(stacked(_of_triangle), stacked(lambda cotangent, x, upper, b: with_lower(upper.mT, cotangent)))
def with_upper(upper: Array, b: Array) -> Array:
    """Solve, with no check and no wait."""
    return substituted(upper, b)


def with_lower(lower: Array, b: Array) -> Array:
    return with_upper(lower[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :]


def _with_ones(a: Array) -> Array:
    rows, columns = numbering(a)
    return where(rows == columns, 1, a)


def _transposition(trans: Any, operation: str) -> str:
    if trans not in _TRANSPOSITIONS:
        raise ValueError(f"{operation}: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANSPOSITIONS[trans]


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve `a @ x == b` with one triangle of `a`. It waits to see if that is singular.

    >>> sr.scipy.linalg.solve_triangular([[2, 0], [1, 1]], [4, 5], lower=True)
    Array([2., 3.])
    """
    name = "solve_triangular"
    (matrix, right), form = floating(name, a, b), _transposition(trans, name)
    require_square(matrix, name)
    faults = not_finite(name, check_finite, matrix, right)
    if decide(unit_diagonal):
        matrix = _with_ones(matrix)
    elif right.size:
        faults.append((diagonal(matrix, 0, -2, -1) == 0, LinAlgError(f"{name}: singular matrix, with a zero diagonal")))
    matrix = matrix if form == "N" else matrix.mT if form == "T" else adjoint(matrix)
    solve = with_lower if bool(decide(lower)) == (form == "N") else with_upper
    return unless_faulty(for_sides(solve, matrix, right, name), faults)


def _cholesky(operation: str, a: ArrayLike, lower: bool, check_finite: bool) -> Array:
    (x,) = floating(operation, a)
    x = x.reshape(1, -1) if x.ndim < 2 else x
    require_square(x, operation)
    return lu_cholesky.cholesky(finite(operation, check_finite, x), upper=not decide(lower))


def cholesky(a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """Return Cholesky's factor, by default the upper one. It waits to see if `a` is positive definite.

    >>> sr.scipy.linalg.cholesky([[4, 2], [2, 10]]).tolist()
    [[2.0, 1.0], [0.0, 3.0]]
    """
    return _cholesky("cholesky", a, lower, check_finite)


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """Return Cholesky's factor, and `lower`. It waits to see if `a` is positive definite.

    >>> sr.scipy.linalg.cho_factor([[4, 2], [2, 10]])[0].tolist()
    [[2.0, 1.0], [0.0, 3.0]]
    """
    return _cholesky("cho_factor", a, lower, check_finite), lower


def cho_solve(c_and_lower: Any, b: ArrayLike, overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """Solve `a @ x == b`, given `cho_factor(a)`. It waits only to `check_finite`.

    >>> sr.scipy.linalg.cho_solve(sr.scipy.linalg.cho_factor([[4, 2], [2, 10]]), [6, 12])
    Array([1., 1.])
    """
    given, lower = c_and_lower
    c, right = floating("cho_solve", given, b)
    require_square(c, "cho_solve")
    is_lower = as_arrays("cho_solve", c, lower)[1][..., None, None] if getattr(lower, "ndim", 0) else None
    upper = where(is_lower, adjoint(c), c) if is_lower is not None else adjoint(c) if decide(lower) else c
    x = for_sides(lambda u, y: with_upper(u, with_lower(adjoint(u), y)), upper, right, "cho_solve")
    return unless_faulty(x, not_finite("cho_solve", check_finite, c, right))


def _origins(partners: Array, rows: int) -> Array:
    """Return the row that each place holds after LAPACK's swaps, in which no partner precedes its row.

    A place gets what its partner held at that time. That is the partner's own row, unless an earlier swap brought it
    another, from a place that in its turn ... Jumps of doubling length follow all those chains at once.
    """
    steps, places = build.iota(partners.shape[-1], partners.device), build.iota(rows, partners.device)
    if not partners.size:
        return build.stretch(places, (*partners.shape[:-1], rows))
    rest = build.stretch(places[steps.size :], (*partners.shape[:-1], rows - steps.size))
    sources = concatenate([partners, rest], axis=-1)

    def last_swap_into(targets: Array) -> Array:
        is_it = (partners[..., None, :] == targets[..., None]) & (steps < places[:, None])
        return where(is_it, steps, -1).max(axis=-1)

    holders = last_swap_into(places)
    holders = where(holders < 0, places, holders)
    for _ in range((steps.size - 1).bit_length()):
        mark_reused(holders._cell.node)  # stored, so that all jumps share one shader
        holders = permute_last(holders, holders)
    earlier = last_swap_into(sources)
    return where(earlier < 0, sources, permute_last(holders, earlier))


def _rows_of(x: Array, numbers: Array) -> Array:
    numbers = build.stretch(numbers, (*x.shape[:-2], numbers.shape[-1]))
    return pick(x, x.ndim - 2, numbers, batch_dims=x.ndim - 2) if x.size else x


def _unpermuted(x: Array, origins: Array) -> Array:
    return _rows_of(x, origins.argsort(axis=-1))


def _of_lu(cotangents: tuple[Array, None], results: tuple[Array, Array], a: Array) -> Array:
    (cotangent, _), (packed, partners), (m, n) = cotangents, results, a.shape[-2:]
    k = min(m, n)
    lower, upper = _with_ones(tril(packed[..., :k])), triu(packed[..., :k, :])
    to_lower, to_upper = tril(cotangent[..., :k], -1), triu(cotangent[..., :k, :])
    # The blocks past the square are solutions with its factors, and so add to the cotangents of those.
    below = with_upper(upper[..., :k], to_lower[..., k:, :].mT).mT
    beside = with_upper(lower[..., :k, :].mT, to_upper[..., k:])
    to_lower = to_lower[..., :k, :] - tril(multiplied(beside, upper[..., k:].mT), -1)
    to_upper = to_upper[..., :k] - triu(multiplied(lower[..., k:, :].mT, below))
    lower, upper = lower[..., :k, :], upper[..., :k]
    inner = tril(multiplied(lower.mT, to_lower), -1) + triu(multiplied(to_upper, upper.mT))
    square = with_upper(upper, with_upper(lower.mT, inner).mT).mT
    whole = concatenate([square, below], axis=-2) if m > n else concatenate([square, beside], axis=-1)
    return _unpermuted(whole, _origins(partners, m))


@has_gradient(stacked(lambda cotangents, results, a: _of_lu(cotangents, (results[0], packed_lu(detached(a))[1]), a)))
def _lu(a: Array) -> tuple[Array, Array]:
    packed, partners = packed_lu(a)
    return packed.copy("K"), partners


def lu_factor(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """Return both LU factors in one matrix, and the row that each was swapped with. It waits, to warn of a zero pivot.

    >>> lu, piv = sr.scipy.linalg.lu_factor([[1, 2], [2, 2]])
    >>> lu.tolist(), piv.tolist()
    ([[2.0, 2.0], [0.5, 1.0]], [1, 1])
    """
    packed, partners = _lu(matrices("lu_factor", a, check_finite))
    if not stack() and packed.size and (is_zero := diagonal(packed, 0, -2, -1) == 0).any():
        number = int(is_zero.argmax()) % is_zero.shape[-1] + 1
        category = getattr(sys.modules.get("scipy.linalg._misc"), "LinAlgWarning", RuntimeWarning)
        warn_user(f"Diagonal number {number} is exactly zero. Singular matrix.", category)
    return packed, partners


def lu(
    a: ArrayLike, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True, p_indices: bool = False
) -> tuple[Array, ...]:
    """Return `P`, `L` and `U` with `P @ L @ U == a`; or with `permute_l`, `P @ L` and `U`.

    >>> [x.tolist() for x in sr.scipy.linalg.lu([[1, 2], [2, 2]], p_indices=True)]
    [[1, 0], [[1.0, 0.0], [0.5, 1.0]], [[2.0, 2.0], [0.0, 1.0]]]
    """
    packed, partners = _lu(matrices("lu", a, check_finite))
    k = partners.shape[-1]
    lower, upper = _with_ones(tril(packed[..., :k])), triu(packed[..., :k, :])
    origins = _origins(partners, packed.shape[-2] if packed.size else 0)
    if decide(permute_l):
        return _unpermuted(lower, origins), upper
    if decide(p_indices):
        return build.cast(origins.argsort(axis=-1), INT32), lower, upper
    is_moved = origins[..., None, :] == build.iota(origins.shape[-1], origins.device)[:, None]
    return build.cast(is_moved, real_dtype(packed.dtype)), lower, upper


def _with_lu(origins: Array, form: str, packed: Array, b: Array) -> Array:
    if form == "N":
        return with_upper(packed, with_lower(_with_ones(packed), _rows_of(b, origins)))
    turned = packed.mT if form == "T" else adjoint(packed)
    return _unpermuted(with_upper(_with_ones(turned), with_lower(turned, b)), origins)


def lu_solve(
    lu_and_piv: Any, b: ArrayLike, trans: Any = 0, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve `a @ x == b`, given `lu_factor(a)`. It waits only to `check_finite`.

    >>> sr.scipy.linalg.lu_solve(sr.scipy.linalg.lu_factor([[1, 2], [2, 2]]), [5, 6])
    Array([1., 2.])
    """
    name, (given, piv) = "lu_solve", lu_and_piv
    given, piv, b = as_arrays(name, given, piv, b)
    (packed, right), form = floating(name, given, b), _transposition(trans, name)
    require_square(packed, name)
    if piv.shape != packed.shape[:-1] or (piv.size and piv.dtype.kind not in "iu"):
        raise ValueError(f"{name}: piv must be integers of shape {packed.shape[:-1]}, not {piv.dtype} of {piv.shape}")
    n = packed.shape[-1]
    is_wrong = (piv < build.iota(n, piv.device)) | (piv >= n)
    origins = unless(is_wrong, _origins(build.cast(piv, INT32), n), ValueError(f"{name}: piv is not from lu_factor"))
    x = for_sides(partial(_with_lu, origins, form), packed, right, name)
    return unless_faulty(x, not_finite(name, check_finite, right))
