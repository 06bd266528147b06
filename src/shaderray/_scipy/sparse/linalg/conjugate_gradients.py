"""Conjugate gradients, and van der Vorst's stabilised biconjugate ones. A finished solver takes steps of length 0."""

from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.creation.arrays import zeros_like
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._scipy.sparse.linalg.iteration import RUNNING, inner, iterate, length, ratio, squared_length
from shaderray._scipy.sparse.linalg.systems import System, first_status, solve_by

_RHO_BREAKDOWN, _OMEGA_BREAKDOWN = -10, -11  # SciPy's numbers


class _Conjugate(NamedTuple):
    x: Array
    status: Array
    residual: Array
    direction: Array
    rho: Array  # the inner product of the last residual with its preconditioned self


def _by_cg(system: System) -> tuple[Array, Array]:
    def step(old: _Conjugate) -> _Conjugate:
        squares = squared_length(old.residual)
        status, z = system.status_for(sqrt(squares)), system.preconditioned(old.residual)
        rho, is_running = squares if system.preconditioner is None else inner(old.residual, z), status == RUNNING
        direction = z + where(is_running, rho / old.rho, 0) * old.direction
        image = system.product(direction)
        alpha = where(is_running, rho / inner(direction, image), 0)
        return _Conjugate(old.x + alpha * direction, status, old.residual - alpha * image, direction, rho)

    one = build.constant(1, system.tolerance.dtype, system.b.device)
    start = _Conjugate(system.x, first_status(system), system.residual, zeros_like(system.x), one)
    return iterate(step, start, system.limit, system.replays, system.on_trace, system.callback)[:2]


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, Any]:
    """Solve `A @ x == b` for a positive definite `A`, by conjugate gradients. Also return 0, if that converged.

    >>> x, info = sr.scipy.sparse.linalg.cg(sr.scipy.sparse.diags_array([2.0, 4.0]), [2.0, 2.0])
    >>> x.round(9), info
    (Array([1. , 0.5]), 0)
    """
    return solve_by(_by_cg, "cg", (A, M), b, x0, (rtol, atol), maxiter, callback)


class _Stabilised(NamedTuple):
    x: Array
    status: Array
    residual: Array
    direction: Array
    image: Array  # of the direction
    rho: Array
    alpha: Array
    omega: Array


def _by_bicgstab(system: System) -> tuple[Array, Array]:
    shadow, least = system.residual, float(np.finfo(system.b.dtype).eps) ** 2

    def then(status: Array, following: Array) -> Array:
        return where(status == RUNNING, following, status)

    def unless(status: Array, has_broken: Array, number: int) -> Array:
        return where((status == RUNNING) & has_broken, number, status)

    def step(old: _Stabilised) -> _Stabilised:
        rho, status = inner(shadow, old.residual), then(old.status, system.status_for(length(old.residual)))
        status = unless(unless(status, abs(rho) < least, _RHO_BREAKDOWN), abs(old.omega) < least, _OMEGA_BREAKDOWN)
        beta = where(status == RUNNING, rho / old.rho * (old.alpha / old.omega), 0)
        direction = old.residual + beta * (old.direction - old.omega * old.image)
        first = system.preconditioned(direction)
        image = system.product(first)
        slope = inner(shadow, image)
        status = unless(status, slope == 0, _OMEGA_BREAKDOWN)
        alpha = where(status == RUNNING, rho / slope, 0)
        halfway = old.residual - alpha * image
        status, second = then(status, system.status_for(length(halfway))), system.preconditioned(halfway)
        turned = system.product(second)
        omega = where(status == RUNNING, ratio(inner(turned, halfway), squared_length(turned)), 0)
        x = old.x + alpha * first + omega * second
        return _Stabilised(x, status, halfway - omega * turned, direction, image, rho, alpha, omega)

    one, nothing = build.constant(1, shadow.dtype, shadow.device), zeros_like(shadow)
    start = _Stabilised(system.x, first_status(system), shadow, nothing, nothing, one, one, one)
    return iterate(step, start, system.limit, system.replays, system.on_trace, system.callback)[:2]


def bicgstab(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, Any]:
    """Solve `A @ x == b` by stabilised biconjugate gradients. Also return 0, if that converged.

    >>> x, info = sr.scipy.sparse.linalg.bicgstab(sr.asarray([[2.0, 1.0], [0.0, 4.0]]), [3.0, 4.0])
    >>> x.round(9), info
    (Array([1., 1.]), 0)
    """
    return solve_by(_by_bicgstab, "bicgstab", (A, M), b, x0, (rtol, atol), maxiter, callback)
