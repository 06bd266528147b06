"""Eigenvalues of Hermitian matrices, alone or with a positive definite one. They never go to the host."""

from typing import Any

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, is_among
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.custom_gradients import has_gradient, is_differentiated
from shaderray._numpy.linalg.gradients import adjoint, chain, from_lower, of_eigh
from shaderray._numpy.linalg.lu_cholesky import cholesky
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.spectra import eigenpairs
from shaderray._scipy.lacking import lacking
from shaderray._scipy.linalg.arguments import floating, matrices
from shaderray._scipy.linalg.triangles import with_lower, with_upper

_DRIVERS = ("ev", "evd", "evr", "evx"), ("gv", "gvd", "gvx")  # LAPACK's, for one matrix and for two


def _spectrum(x: Array, has_vectors: bool, operation: str) -> tuple[Array, ...]:
    if not x.size:
        return (diagonal(x, 0, -2, -1).real.copy(), x.copy())[: 1 + has_vectors]
    return _eigh(x, operation)[: 1 + has_vectors] if is_differentiated(x) else eigenpairs(x, has_vectors, operation)


@has_gradient(of_eigh)
def _eigh(x: Array, operation: str) -> tuple[Array, ...]:
    return eigenpairs(x, True, operation)


def _of_pair(a: Array, b: Array, kind: int, has_vectors: bool, operation: str) -> tuple[Array, ...]:
    """Cholesky's factor of `b` turns each of the three kinds of problem into one of a single matrix."""
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"{operation}: b has shape {b.shape}, which does not match that of a, {a.shape}")
    if not is_among(kind, 1, 2, 3):
        raise ValueError(f"{operation}: type must be 1, 2 or 3, not {kind!r}")
    shape = build.broadcast_shapes([a.shape, b.shape], operation)
    a, lower = build.stretch(a, shape), build.stretch(cholesky(b), shape)
    is_first, is_third = decide(kind == 1), decide(kind == 3)
    single = with_lower(lower, adjoint(with_lower(lower, a))) if is_first else chain(adjoint(lower), a, lower)
    values, *vectors = _spectrum(single, has_vectors, operation)
    return values, *(multiplied(lower, v) if is_third else with_upper(adjoint(lower), v).copy() for v in vectors)


def _check_driver(driver: str | None, is_pair: bool, is_subset: bool, operation: str) -> None:
    if driver is not None and driver not in _DRIVERS[is_pair]:
        raise ValueError(f"{operation}: driver must be one of {_DRIVERS[is_pair]} for this problem, not {driver!r}")
    if is_subset and driver in ("ev", "evd", "gv", "gvd"):
        raise ValueError(f"{operation}: the driver {driver!r} cannot compute subsets of eigenvalues")


def _subset(values: Array, by_index: Any, by_value: Any, operation: str) -> slice:
    if by_index is not None and by_value is not None:
        raise ValueError(f"{operation}: takes subset_by_index or subset_by_value, but not both")
    if by_index is not None:
        first, last = map(int, by_index)
        if not 0 <= first <= last < values.shape[-1]:
            raise ValueError(f"{operation}: {first} to {last} is no range of indices of {values.shape[-1]} eigenvalues")
        return slice(first, last + 1)
    low, high = by_value
    if not decide(low < high):
        raise ValueError(f"{operation}: the bounds of subset_by_value must ascend, unlike {low} and {high}")
    if values.ndim > 1:
        raise lacking(operation, "subset_by_value for a stack")
    return slice(int((values <= low).sum()), int((values <= high).sum()))


def _solved(
    operation: str,
    given: tuple[ArrayLike, ArrayLike],
    has_vectors: bool,
    lower: bool,
    kind: int,
    check_finite: bool,
    subsets: tuple[Any, Any],
    driver: str | None,
) -> tuple[Array, ...]:
    is_pair, is_subset = given[1] is not None, any(subset is not None for subset in subsets)
    _check_driver(driver, is_pair, is_subset, operation)
    squares = [matrices(operation, x, check_finite, square=True) for x in floating(operation, *given[: 1 + is_pair])]
    a, *b = (from_lower(x if decide(lower) else adjoint(x)) for x in squares)
    found = _of_pair(a, b[0], kind, has_vectors, operation) if b else _spectrum(a, has_vectors, operation)
    if not is_subset or not a.shape[-1]:
        return found
    chosen = _subset(found[0], *subsets, operation)
    return tuple(x[..., chosen].copy() for x in found)


def eigh(
    a: ArrayLike,
    b: ArrayLike = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> tuple[Array, ...] | Array:
    """Return the ascending `w`, and the vectors `v`, with `a @ v == w * v`, or with `a @ v == w * (b @ v)`.

    >>> sr.scipy.linalg.eigh([[2, 0], [0, 8]], [[1, 0], [0, 16]])[0].tolist()
    [0.5, 2.0]
    """
    has_vectors, subsets = not decide(eigvals_only), (subset_by_index, subset_by_value)
    found = _solved("eigh", (a, b), has_vectors, lower, type, check_finite, subsets, driver)
    return found if has_vectors else found[0]


def eigvalsh(
    a: ArrayLike,
    b: ArrayLike = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Array:
    """Return the eigenvalues that `eigh` would.

    >>> sr.scipy.linalg.eigvalsh([[2, 1], [1, 2]], subset_by_index=[1, 1])
    Array([3.])
    """
    return _solved("eigvalsh", (a, b), False, lower, type, check_finite, (subset_by_index, subset_by_value), driver)[0]
