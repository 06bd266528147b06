"""Banded systems, by cyclic reduction with orthogonal transformations, which needs no dominant diagonal.

Cut into blocks of `l + u`, each block of equations holds two neighbouring blocks of unknowns. Two such neighbours share
one, which a QR factorisation removes. That halves the system, for all pairs at once, until just its two ends are left.
"""

import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.factors import solutions
from shaderray._numpy.linalg.gradients import adjoint, stacked
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.qr import q_and_r
from shaderray._numpy.linalg.stacks import divided, numbering, rough_size
from shaderray._numpy.manipulation.joining import concatenate, place, stack
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._scipy.lacking import lacking
from shaderray._scipy.linalg.arguments import floating, for_sides, inexact, not_finite, unless_faulty

_FEW_UNKNOWNS, _FEW_BLOCKS = 32, 4  # so few are solved as a dense system


def _elements(ab: Array, upper: int, rows: Array, columns: Array) -> Array:
    """Return elements of the matrices, which go on as the identity past their ends."""
    (bands, n), band = ab.shape[-2:], upper + rows - columns
    is_held = (band >= 0) & (band < bands) & (columns >= 0) & (columns < n) & (rows >= 0) & (rows < n)
    found = pick(reshaped(ab, (*ab.shape[:-2], bands * n)), ab.ndim - 2, band * n + columns)
    return where(is_held, found, (rows == columns) & (rows >= n))


def _halved(blocks: Array, size: int) -> tuple[Array, Array, Array]:
    """Each block has the coefficients of its two blocks of unknowns, and then its right sides.

    Return the blocks of half as many equations; and for the unknowns that those lack, triangles and blocks.
    """
    first, second = blocks[..., ::2, :, :], blocks[..., 1::2, :, :]
    q, r = q_and_r(concatenate([first[..., size : 2 * size], second[..., :size]], axis=-2), 2 * size)
    columns = numbering(blocks)[1]
    others = [where((columns < size) | (columns >= 2 * size), first, 0), where(columns >= size, second, 0)]
    turned = multiplied(adjoint(q), concatenate(others, axis=-2))
    triangles = r[..., :size, :].copy()
    compute(turned, triangles)
    return turned[..., size:, :], triangles, turned[..., :size, :]


def _reduced(ab: Array, b: Array, lower: int, upper: int) -> tuple[Array, Array]:
    batch, (n, sides), size, device = b.shape[:-2], b.shape[-2:], lower + upper, b.device
    count = 1 << (-(-n // size) - 1).bit_length()
    rows = reshaped(build.iota(count * size, device), (count, size, 1))
    coefficients = _elements(ab, upper, rows, rows[:, :1] - lower + build.iota(2 * size, device))
    right = place(b, (0,) * b.ndim, build.constant(0, b.dtype, device), (*batch, count * size, sides))
    # Rotations mix equations, which must therefore be of like sizes.
    largest = rough_size(coefficients).max(axis=-1, keepdims=True)
    blocks = concatenate([coefficients, reshaped(right, (*batch, count, size, sides))], axis=-1)
    blocks, levels = divided(blocks, where(largest == 0, 1, largest)), []
    compute(blocks)
    scales = rough_size(blocks[..., : 2 * size]).max(axis=-2)
    scales = scales[..., :-1, size:] + scales[..., 1:, :size]  # of the columns, in all blocks of unknowns but the ends
    while blocks.shape[-3] > 1:
        blocks, *level = _halved(blocks, size)
        levels.append(level)

    # The first `lower` unknowns and the last `upper` lie outside the matrix, and are zero.
    ends, flags = solutions(blocks[..., 0, :, lower : lower + size], blocks[..., 0, :, 2 * size :])
    ends = place(ends, (*(0,) * len(batch), lower, 0), build.constant(0, b.dtype, device), (*batch, 2 * size, sides))
    x, is_singular = reshaped(ends, (*batch, 2, size, sides)), (flags != 0).any()
    for depth, (triangles, rest) in reversed(list(enumerate(levels))):
        around = concatenate([x[..., :-1, :, :], x[..., 1:, :, :]], axis=-2)
        between = solutions(triangles, rest[..., 2 * size :] - multiplied(rest[..., : 2 * size], around))[0]
        pairs = reshaped(stack([x[..., :-1, :, :], between], axis=-3), (*batch, 2 * x.shape[-3] - 2, size, sides))
        x = concatenate([pairs, x[..., -1:, :, :]], axis=-3)
        noise = scales[..., (1 << depth) - 1 :: 2 << depth, :] * float(np.finfo(b.dtype).eps)
        is_singular = is_singular | (rough_size(diagonal(triangles, 0, -2, -1)) <= noise).any()
        compute(x, is_singular)
    return reshaped(x, (*batch, (count + 1) * size, sides))[..., lower : lower + n, :], is_singular


def _of_sides(cotangents: tuple[Array, None], results: Any, ab: Array, b: Array, lower: int, upper: int) -> Array:
    bands, columns = numbering(ab)
    return _solved(_elements(ab, upper, columns, columns + bands - lower), cotangents[0], upper, lower)[0]


def _of_bands(cotangents: tuple[Array, None], results: Any, ab: Array, b: Array, lower: int, upper: int) -> Array:
    bands, columns = numbering(ab)
    rows, to_right = columns + bands - upper, _of_sides(cotangents, results, ab, b, lower, upper)
    terms = (pick(to_right, b.ndim - 2, rows) * results[0][..., None, :, :]).sum(axis=-1)
    return where((rows >= 0) & (rows < ab.shape[-1]), -terms, 0)


@has_gradient(stacked(_of_bands), stacked(_of_sides))
def _solved(ab: Array, b: Array, lower: int, upper: int) -> tuple[Array, Array]:
    """Also return whether a matrix is singular."""
    n = ab.shape[-1]
    if not lower + upper:
        return b / ab.mT, (ab == 0).any()
    if n > max(_FEW_UNKNOWNS, _FEW_BLOCKS * (lower + upper)):
        return _reduced(ab, b, lower, upper)
    numbers = build.iota(n, ab.device)
    x, flags = solutions(_elements(ab, upper, numbers[:, None], numbers), b)
    return x, (flags != 0).any()


def solve_banded(
    l_and_u: Any,
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve `a @ x == b`, where `ab[u + i - j, j] == a[i, j]`. It waits to see if `a` is singular.

    >>> sr.scipy.linalg.solve_banded((1, 0), [[2, 1], [1, 0]], [4, 5])
    Array([2., 3.])
    """
    name = "solve_banded"
    if any(map(np.ndim, l_and_u)):
        raise lacking(name, "other numbers of bands for each matrix of a stack")
    lower, upper = map(operator.index, l_and_u)
    bands, right = floating(name, *map(inexact, as_arrays(name, ab, b)))
    if min(lower, upper) < 0 or bands.shape[-2:-1] != (lower + upper + 1,):
        raise ValueError(f"{name}: ab of shape {bands.shape} must have l + u + 1 rows, for l={lower} and u={upper}")
    faults = not_finite(name, check_finite, bands, right)

    def solve(matrices: Array, sides: Array) -> Array:
        if not sides.size:
            return sides
        x, is_singular = _solved(matrices, sides, lower, upper)
        faults.append((is_singular, LinAlgError(f"{name}: singular matrix")))
        return x

    return unless_faulty(for_sides(solve, bands, right, name), faults)
