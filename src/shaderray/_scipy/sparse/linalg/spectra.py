"""A few eigenvalues, or singular values, of a large matrix."""

import operator
import warnings
from functools import partial
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import cast, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._devices.registry import using
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.tracing import untraced
from shaderray._numpy.algorithms import argsort
from shaderray._numpy.creation.arrays import eye
from shaderray._numpy.custom_gradients import detached, followers, is_differentiated, tied
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.linalg.gradients import adjoint
from shaderray._numpy.linalg.lu_cholesky import inv
from shaderray._numpy.linalg.norms import norm
from shaderray._numpy.linalg.qr import q_and_r
from shaderray._numpy.linalg.svd_eig import eigh, svd
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.random.generator import Generator, default_rng
from shaderray._runtime.backend import Device
from shaderray._scipy.lacking import lacking
from shaderray._scipy.linalg import hermitian
from shaderray._scipy.sparse.linalg.conjugate_gradients import cg
from shaderray._scipy.sparse.linalg.iteration import constant_product, is_traced, ratio, require_limit
from shaderray._scipy.sparse.linalg.lanczos import RANKINGS, SPARE_NOISE, Problem, eigenpairs
from shaderray._scipy.sparse.linalg.operators import LinearOperator, OfFunctions, OfMatrix, Product, operators_of
from shaderray._scipy.sparse.linalg.systems import working_dtype

_MOST_DENSE = 1 << 12  # unknowns of a shifted matrix that is inverted as a dense one
_WORST_RESIDUAL = 1e-3  # of an eigenpair that was found through a shift, over the matrix's norm


class ArpackNoConvergence(RuntimeError):
    """`eigsh` or `svds` reached `maxiter`. Its `eigenvalues` and `eigenvectors` are those that did converge."""

    __module__ = "shaderray.scipy.sparse.linalg"

    def __init__(self, msg: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


def _noise(count: int, dtype: DType, rng: Any, device: Device) -> Array:
    """Without `rng` the numbers are always the same, and so is the result."""
    source: Any = rng if rng is None or isinstance(rng, Generator) else np.random.default_rng(rng)
    seed = 0 if source is None else int(source.integers(2**62))
    with untraced(), using(device):
        numbers = default_rng(seed).random(count + SPARE_NOISE, real_dtype(dtype)) * 2 - 1
        compute(numbers)
    return numbers


def _found(
    problem: Problem, n: int, dtype: DType, device: Device, v0: Any, rng: Any, maxiter: Any, name: str
) -> tuple[Array, Array, Array]:
    if maxiter is not None and operator.index(maxiter) <= 0:
        raise ValueError(f"{name}: maxiter must be positive, not {maxiter}")
    noise = _noise(n, dtype, rng, device)
    start = noise[-n:] if v0 is None else detached(on_device(v0, device, name))
    if start.shape not in ((n,), (n, 1)):
        raise ValueError(f"{name}: v0 must have the shape {(n,)}, not {start.shape}")
    start = cast(start, dtype).reshape(n)
    if v0 is not None:
        start = unless(~start.any(), start, ValueError(f"{name}: v0 is zero"))
    return eigenpairs(problem, start, noise, maxiter or 10 * n, partial(require_limit, maxiter, name))


def _converged(values: Array, rows: Array, has_converged: Array, name: str) -> tuple[Array, Array]:
    message = f"{name}: No convergence in maxiter restarts; raise maxiter, ncv or tol"
    if is_traced(has_converged):
        error = ArpackNoConvergence(message)
        return unless(~has_converged, values, error), unless(~has_converged, rows, error)
    if not has_converged.all():
        raise ArpackNoConvergence(message, values[has_converged], rows[has_converged].T)
    return values, rows


def _without_gradient(vectors: Array, source: Array, name: str) -> Array:
    """Only the values have a gradient, and only a first. Return vectors that raise when asked for theirs."""
    if sum(trace.differentiates for trace in followers()) > 1:
        raise lacking(name, "second derivatives")
    return tied(f"a vector of {name}", [None], vectors, [source])


def _inverse(M: LinearOperator, dtype: DType) -> LinearOperator:
    def solved(b: Array) -> Array:
        x, info = cg(M, b, rtol=float(np.finfo(dtype).eps))
        if info:
            raise ValueError("eigsh: conjugate gradients did not converge with M; it must be positive definite")
        return x

    return OfFunctions(M.shape, solved, dtype=dtype)


def _shifted_inverse(A: Any, M: Any, sigma: float, dtype: DType, device: Device) -> LinearOperator:
    if A.shape[0] > _MOST_DENSE and not isinstance(getattr(A, "A", None), Array):
        raise lacking("eigsh", f"sparse factorisations, so past {_MOST_DENSE} unknowns sigma needs OPinv")
    identity = eye(A.shape[0], dtype=dtype, device=device)
    shifted = detached(A.matmat(identity) - sigma * (identity if M is None else M.matmat(identity)))
    inverse = inv(shifted)
    return OfMatrix((inverse + adjoint(inverse)) / 2)


def _residual(A: Any, M: Any, values: Array, rows: Array) -> Array:
    """Return the largest residual of the eigenpairs, over an estimate of the norms."""
    probe = build.cast(_noise(A.shape[0], rows.dtype, None, rows.device)[: A.shape[0]], rows.dtype)
    vectors = concatenate([rows, probe[None]]).T
    vectors = vectors / norm(vectors, axis=0)
    left, right = (detached(vectors if x is None else x.matmat(vectors)) for x in (A, M))
    sizes = norm(left[:, -1]) + abs(values) * norm(right[:, -1])
    return ratio(norm(left[:, :-1] - values * right[:, :-1], axis=0), sizes).max()


def _nearest(A: Any, sigma: float, which: str, k: int, dtype: DType, device: Device) -> tuple[Array, Array]:
    """Choose as a shift does, among all the eigenpairs of the dense matrix."""
    values, vectors = hermitian.eigh(detached(A.matmat(eye(A.shape[0], dtype=dtype, device=device))))
    ascending = argsort(inverses := 1 / (values - sigma))
    keys = RANKINGS[which](pick(inverses, 0, ascending), build.iota(values.size, device))
    chosen = pick(ascending, 0, argsort(keys)[:k])
    return pick(values, 0, chosen), pick(vectors.T, 0, chosen)


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: ArrayLike = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """Return `k` eigenvalues of a Hermitian matrix, ascending, and their vectors. It waits for each restart.

    >>> sr.scipy.sparse.linalg.eigsh(sr.scipy.sparse.diags_array(sr.arange(9.0)), k=2)[0].round(9)
    Array([7., 8.])
    """
    is_dense = isinstance(A, Array | np.ndarray)
    (A, M, Minv, OPinv), device = operators_of("eigsh", [A, M, Minv, OPinv], [v0])
    n, k = A.shape[0], operator.index(k)
    if any(x is not None and x.shape != (n, n) for x in (A, M, Minv, OPinv)):
        raise ValueError(f"eigsh: expected square matrices of one shape; that of A is {A.shape}")
    if k <= 0:
        raise ValueError(f"eigsh: k must be greater than 0, not {k}")
    if which not in RANKINGS:
        raise ValueError(f"eigsh: which must be one of {' '.join(RANKINGS)}, not {which!r}")
    dtype = working_dtype(A._known_dtype(), *([M.dtype] if M is not None and M._known_dtype().kind == "c" else []))
    if k >= n:
        warnings.warn("k >= N for N * N square matrix. Attempting to use eigh instead.", RuntimeWarning, stacklevel=2)
        if not is_dense:
            raise TypeError(f"eigsh: k must be below {n}, unless A is dense; use eigh, or reduce k")
        if M is not None:
            raise lacking("eigsh", "all the eigenvalues of a generalised problem")
        return tuple(eigh(A.A)) if return_eigenvectors else eigh(A.A)[0]
    room = min(max(2 * k + 1, 20) if ncv is None else operator.index(ncv), n)
    if room <= k:
        raise ValueError(f"eigsh: ncv must be k<ncv<=n, not {ncv}")
    if OPinv is not None if sigma is None else Minv is not None:
        raise ValueError("eigsh: OPinv should be specified only with sigma, and Minv only without")
    if Minv is not None and M is None:
        raise ValueError("eigsh: Minv should not be specified with M = None")

    def weighed(x: Array) -> Array:
        return x if M is None else M.matvec(x)

    # Each mode has its operator, the metric in which that is Hermitian, and the way back from its eigenvalues.
    metric = M
    first: Product
    recovered: Product
    if sigma is None:
        outer = _inverse(M, dtype) if M is not None and Minv is None else Minv
        first, recovered = A.matvec, lambda nu: nu
    else:
        modes: dict[str, tuple[Product, Product]] = {
            "normal": (weighed, lambda nu: sigma + 1 / nu),
            "buckling": (A.matvec, lambda nu: sigma * nu / (nu - 1)),
            "cayley": (lambda x: A.matvec(x) + sigma * weighed(x), lambda nu: sigma * (nu + 1) / (nu - 1)),
        }
        if mode not in modes:
            raise ValueError(f"eigsh: unrecognized mode {mode!r}")
        (first, recovered), metric = modes[mode], A if mode == "buckling" else M
        outer = _shifted_inverse(A, M, sigma, dtype, device) if OPinv is None else OPinv
    product = constant_product(first if outer is None else lambda x: outer.matvec(detached(first(x))), dtype)
    problem = Problem(product, metric and constant_product(metric.matvec, dtype), k, which, room, tol, (A, M, outer))
    values, rows, has_converged = _found(problem, n, dtype, device, v0, rng, maxiter, "eigsh")
    values, rows = _converged(build.cast(recovered(values), real_dtype(dtype)), rows, has_converged, "eigsh")
    if sigma is not None:  # on an eigenvalue, the inverse has rounded all the others away
        residual, eps = _residual(A, M, values, rows), float(np.finfo(dtype).eps)
        if M is not None or OPinv is not None or mode != "normal" or is_traced(residual):
            error = ValueError("eigsh: sigma is too near an eigenvalue to find the others, or OPinv is wrong; move it")
            values, rows = (unless(~(residual <= _WORST_RESIDUAL + 10 * tol), x, error) for x in (values, rows))
        elif not residual <= eps ** (2 / 3) + 10 * tol:
            values, rows = _nearest(A, sigma, which, k, dtype, device)

    order = argsort(values if return_eigenvectors else _order_without_vectors(values, which, sigma))
    values, vectors = pick(values, 0, order), pick(rows, 0, order).T
    if followers():  # Rayleigh's quotient has the gradient of the eigenvalue
        above, below = (
            (vectors.conj() * x).sum(axis=0).real
            for x in (A.matmat(vectors), vectors if M is None else M.matmat(vectors))
        )
        if is_differentiated(quotient := build.cast(above / below, values.dtype)):
            values, vectors = values + (quotient - detached(quotient)), _without_gradient(vectors, quotient, "eigsh")
    return (values, vectors) if return_eigenvectors else values


def _order_without_vectors(values: Array, which: str, sigma: float | None) -> Array:
    """Return the keys by which ARPACK sorts, which puts the most wanted last."""
    if sigma is not None or which in ("LA", "BE"):
        return values
    return -RANKINGS[which](values, values)


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: ArrayLike = None,
    maxiter: int | None = None,
    return_singular_vectors: Any = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """Return `u, s, vh` for the `k` largest or smallest singular values, ascending. It waits for each restart.

    >>> sr.scipy.sparse.linalg.svds(sr.scipy.sparse.diags_array(sr.arange(9.0)), k=2)[1].round(9)
    Array([7., 8.])
    """
    if str(solver).lower() in ("lobpcg", "propack"):
        raise lacking("svds", f"solver={solver!r}")
    (A,), device = operators_of("svds", [A], [v0])
    n, is_wide = min(A.shape), A.shape[0] < A.shape[1]
    for is_wrong, message in (
        (str(solver).lower() != "arpack", "solver must be one of 'arpack', 'lobpcg' and 'propack'"),
        (not n, "`A` must not be empty."),
        (int(k) != k or not 0 < k < n, "`k` must be an integer satisfying `0 < k < min(A.shape)`."),
        (
            ncv is not None and (int(ncv) != ncv or not k < ncv < n),
            "`ncv` must be an integer satisfying `k < ncv < min(A.shape)`.",
        ),
        (not 0 <= tol < np.inf, "`tol` must be a non-negative floating point value."),
        (which not in ("LM", "SM"), "`which` must be in {'LM', 'SM'}."),
        (maxiter is not None and (int(maxiter) != maxiter or maxiter <= 0), "`maxiter` must be a positive integer."),
        (
            return_singular_vectors not in (True, False, "u", "vh"),
            "`return_singular_vectors` must be in {True, False, 'u', 'vh'}.",
        ),
    ):
        if is_wrong:
            raise ValueError(f"svds: {message} The shape is {A.shape}")
    if v0 is not None and np.shape(v0) != (n,):
        raise ValueError(f"svds: `v0` must have shape {(n,)}, not {np.shape(v0)}")
    tall, dtype, k = A.H if is_wide else A, working_dtype(A._known_dtype()), int(k)
    forward, backward = (constant_product(function, dtype) for function in (tall.matvec, tall.rmatvec))
    room = min(max(2 * k + 1, 20) if ncv is None else int(ncv), n)
    problem = Problem(lambda x: backward(forward(x)), None, k, which, room, tol**2, (A,))
    rng = random_state if rng is None else rng
    found = _found(problem, n, dtype, device, v0, rng, maxiter and int(maxiter), "svds")
    basis = _converged(*found, "svds")[1].T
    # The values come from the images of the vectors, since the square of a small one has lost its digits.
    images = build.cast(tall.matmat(basis), dtype)
    q, r = q_and_r(detached(images), k)
    left, values, right = svd(r)
    values, u, vh = values[::-1].copy(), q @ left[:, ::-1], right[::-1] @ adjoint(basis)
    if is_differentiated(images):
        quotient = (u.conj() * (images @ adjoint(right[::-1]))).sum(axis=0).real
        values = values + (quotient - detached(quotient))
        u, vh = (_without_gradient(x, quotient, "svds") for x in (u, vh))
    u, vh = (adjoint(vh), adjoint(u)) if is_wide else (u, vh)
    if not return_singular_vectors:
        return values
    return None if return_singular_vectors == "vh" else u, values, None if return_singular_vectors == "u" else vh
