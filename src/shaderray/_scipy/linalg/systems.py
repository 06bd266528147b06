"""Square systems, inverses and determinants. Of a matrix with a stated structure, only the part that has it is read."""

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg import lu_cholesky
from shaderray._numpy.linalg.gradients import adjoint, from_lower
from shaderray._numpy.linalg.stacks import identities, numbering
from shaderray._scipy.lacking import lacking
from shaderray._scipy.linalg.arguments import (
    common_float,
    matrices,
    not_finite,
    require_sides,
    require_square,
    unless_faulty,
)
from shaderray._scipy.linalg.triangles import cho_factor, cho_solve, solve_triangular

_STRUCTURES: dict[str | None, str] = {
    **dict.fromkeys((None, "gen", "general", "banded"), "general"),
    **dict.fromkeys(("sym", "symmetric"), "symmetric"),
    **dict.fromkeys(("her", "hermitian"), "hermitian"),
    **dict.fromkeys(("pos", "positive definite"), "positive definite"),
    **{name: name for name in ("diagonal", "tridiagonal", "upper triangular", "lower triangular")},
}


def _structure(assume_a: str | None, operation: str) -> str:
    if assume_a not in _STRUCTURES:
        raise ValueError(f"{operation}: {assume_a!r} is not a recognized matrix structure")
    return _STRUCTURES[assume_a]


def _solved(a: Array, b: Array, structure: str, lower: bool, transposed: bool = False) -> Array:
    """Only a real matrix is `transposed`."""
    if structure == "positive definite":
        return cho_solve(cho_factor(a, lower, check_finite=False), b, check_finite=False)
    if structure.endswith("triangular"):
        return solve_triangular(a, b, int(transposed), structure == "lower triangular", check_finite=False)
    rows, columns = numbering(a)
    if structure.endswith("diagonal"):
        a = where(abs(rows - columns) <= int(structure == "tridiagonal"), a, 0)
    elif structure == "symmetric":
        a = where(rows > columns if decide(lower) else rows < columns, a, a.mT)
    elif structure == "hermitian":
        a = from_lower(a if decide(lower) else adjoint(a))
    return lu_cholesky.solve(a.mT if transposed else a, b)


def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """Return `x` such that `a @ x == b`. Only a 1-d `b` is a vector. It waits to see if `a` is singular.

    >>> sr.scipy.linalg.solve([[2, 1], [0, 2]], [3, 3], assume_a="sym")
    Array([1., 1.])
    """
    structure, (matrix, right) = _structure(assume_a, "solve"), common_float("solve", a, b)
    matrix = matrix.reshape(1, -1) if matrix.ndim < 2 else matrix
    right = right if right.ndim else right[None]
    require_square(matrix, "solve")
    if decide(transposed) and matrix.dtype.kind == "c":
        raise lacking("solve", "transposed=True for complex matrices, as SciPy does")
    faults = not_finite("solve", check_finite, matrix, right)
    if matrix.size == 1:  # a number divides a right side of any length
        quotient = right / (matrix[..., 0] if right.ndim == 1 else matrix)
        is_zero = build.stretch(matrix.reshape(()), quotient.shape) == 0
        return unless_faulty(quotient, [*faults, (is_zero, LinAlgError("solve: Singular matrix, of one zero"))])
    require_sides(matrix, right, "solve")
    return _solved(unless_faulty(matrix, faults), right, structure, lower, bool(decide(transposed)))


def inv(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    """Return the inverse of each matrix. It waits to see if one is singular.

    >>> sr.scipy.linalg.inv([[2, 1], [1, 1]]).tolist()
    [[1.0, -1.0], [-1.0, 2.0]]
    """
    structure, x = _structure(assume_a, "inv"), matrices("inv", a, check_finite, square=True)
    return lu_cholesky.inv(x) if structure == "general" else _solved(x, identities(x), structure, lower)


def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """Return the determinant of each matrix. It has double precision's range, whatever the dtype of `a`.

    >>> sr.scipy.linalg.det(sr.asarray([[1, 2], [4, 4]], "f4")).item()
    -4.0
    """
    x = matrices("det", a, check_finite, square=True)
    return lu_cholesky.determinants(x, np.promote_types(x.dtype, FLOAT64))
