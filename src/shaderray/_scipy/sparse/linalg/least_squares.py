"""Paige and Saunders' LSQR. Its dozens of numbers lie in one vector, which one node takes from step to step."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import on_device
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.dtypes import FLOAT64, INT32, real_dtype
from shaderray._graph.view import Shape
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.stacks import squared_size
from shaderray._numpy.math.arithmetic import isnan, sqrt
from shaderray._numpy.unused_gradients import flat_at_zero
from shaderray._scipy.lacking import lacking
from shaderray._scipy.sparse.linalg.iteration import (
    RUNNING,
    is_traced,
    iterate,
    length,
    ratio,
    require_limit,
    squared_length,
)
from shaderray._scipy.sparse.linalg.operators import operators_of
from shaderray._scipy.sparse.linalg.replays import Replays
from shaderray._scipy.sparse.linalg.systems import working_dtype

_LIMIT_REACHED = 7


class _Numbers(NamedTuple):
    """The names are the paper's. Once a test is met, the factors become 0, and the rest stay as they are."""

    over_alpha: Any = 0  # the factor that makes a unit vector of v
    u_factor: Any = 0  # of u, in the next one
    x_factor: Any = 0
    w_factor: Any = 0
    over_rho: Any = 0
    stop: Any = 0
    alpha: Any = 0
    rho_bar: Any = 0
    phi_bar: Any = 0
    a_squares: Any = 0  # the estimate of the squared norm of A
    d_squares: Any = 0  # and of its inverse
    z_squares: Any = 0
    psi_squares: Any = 0  # what damping adds to the residual
    z: Any = 0
    cosine: Any = -1  # of the last rotation on the right
    sine: Any = 0
    x_norm: Any = 0
    normal_residual: Any = 0

    @staticmethod
    def of(vector: Array) -> "_Numbers":
        return _Numbers(*(vector[place, ...] for place in range(vector.size)))

    def packed(self, like: Array) -> Array:
        places, result = build.iota(len(self), like.device), zeros(len(self), like.dtype, device=like.device)
        for place, number in enumerate(self):
            result = where(places == place, number, result)
        return result


_FACTORS = _Numbers._fields.index("stop")


class _State(NamedTuple):
    x: Array
    status: Array
    u: Array  # neither this nor v is scaled to length 1, which spares two passes over memory
    v: Array
    w: Array
    numbers: Array
    steps: Array
    variances: Array


def _root(x: Array) -> Array:
    return sqrt(flat_at_zero(x))


@macro
def _advanced(vector: Array, beta: Array, v_squares: Array, w_squares: Array, *given: Array, shape: Shape) -> Array:
    """Take the numbers through one step. `shape` is that of the unknowns."""
    old, (damp, atol, btol, conlim, b_norm) = _Numbers.of(vector), given
    alpha = _root(v_squares)
    a_squares = old.a_squares + where(beta > 0, old.alpha * old.alpha + beta * beta + damp * damp, 0)
    # Two rotations on the left remove the damping, and then beta.
    damped = _root(old.rho_bar * old.rho_bar + damp * damp)
    psi, phi_bar = ratio(damp, damped) * old.phi_bar, ratio(old.rho_bar, damped) * old.phi_bar
    rho = _root(damped * damped + beta * beta)
    over_rho = ratio(1, rho)
    cosine, sine = damped * over_rho, beta * over_rho
    theta, phi, phi_bar = sine * alpha, cosine * phi_bar, sine * phi_bar
    # One on the right removes theta, for the length of x.
    gamma_bar, rest = -old.cosine * rho, phi - old.sine * rho * old.z
    over_gamma, z_bar = ratio(1, _root(gamma_bar * gamma_bar + theta * theta)), ratio(rest, gamma_bar)
    z, x_norm = rest * over_gamma, _root(old.z_squares + z_bar * z_bar)

    d_squares, psi_squares = old.d_squares + w_squares * over_rho * over_rho, old.psi_squares + psi * psi
    a_norm, r_norm, normal = _root(a_squares), _root(phi_bar * phi_bar + psi_squares), alpha * abs(sine * phi)
    condition, tiny = a_norm * _root(d_squares), float(np.finfo(vector.dtype).eps) / 2
    reach = a_norm * x_norm
    tests = [
        r_norm <= btol * b_norm + atol * reach,
        normal <= atol * a_norm * r_norm,
        (conlim > 0) & (condition >= conlim),
        r_norm <= tiny * (b_norm + reach),
        normal <= tiny * a_norm * r_norm,
        condition * tiny >= 1,
        isnan(r_norm),
    ]
    stop = old.stop
    for number, is_met in reversed(list(enumerate(tests, 1))):
        stop = where(is_met, number, stop)
    new = _Numbers(
        ratio(1, alpha), ratio(alpha, beta), phi * over_rho, -theta * over_rho, over_rho, stop, alpha, -cosine * alpha,
        phi_bar, a_squares, d_squares, old.z_squares + z * z, psi_squares, z, gamma_bar * over_gamma,
        theta * over_gamma, x_norm, normal,
    )  # fmt: skip
    return where(old.stop == 0, new.packed(vector), where(build.iota(len(old), vector.device) < _FACTORS, 0, vector))


def lsqr(
    A: Any,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: ArrayLike = None,
) -> tuple[Any, ...]:
    """Minimise `|A @ x - b|**2 + damp**2 * |x - x0|**2`.

    Return `x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var`.

    >>> sr.scipy.sparse.linalg.lsqr(sr.ones((2, 1)), [1.0, 3.0])[0].round(9)
    Array([2.])
    """
    if show:
        raise lacking("lsqr", "show=True, which would wait in every iteration")
    (A,), device = operators_of("lsqr", [A], [b, x0])
    (m, n), right = A.shape, on_device(b, device, "lsqr")
    guess = None if x0 is None else on_device(x0, device, "lsqr")
    if right.size != m or right.squeeze().ndim > 1 or (guess is not None and guess.shape != (n,)):
        shapes = f"A {A.shape}, b {right.shape}" + ("" if guess is None else f", x0 {guess.shape}")
        raise ValueError(f"lsqr: dimension mismatch among {shapes}")
    dtype = working_dtype(A._known_dtype(), right.dtype, *([] if guess is None else [guess.dtype]))
    x = zeros(n, np.promote_types(dtype, FLOAT64), device=device) if guess is None else guess.astype(dtype)
    right, variances = build.cast(right, dtype).reshape(m), zeros(n, device=device)
    if not m * n:
        size = length(right) if m else zeros((), device=device)
        return x, 0, 0, size, size, *(zeros((), device=device) for _ in range(4)), variances
    given = [
        *(on_device(value, device, "lsqr", real_dtype(dtype)) for value in (damp, atol, btol, conlim)),
        length(right),
    ]

    def step(old: _State) -> _State:
        over_alpha, u_factor = old.numbers[0, ...], old.numbers[1, ...]
        u = build.cast(A.matvec(old.v), dtype) * over_alpha - u_factor * old.u
        beta = _root(squared_length(u))
        v = build.cast(A.rmatvec(u), dtype) * ratio(1, beta) - beta * over_alpha * old.v
        vector = _advanced(old.numbers, beta, squared_length(v), squared_length(old.w), *given, shape=(n,))
        mark_reused(vector._cell.node)
        new = _Numbers.of(vector)
        variances = old.variances + squared_size(old.w * new.over_rho) if calc_var else old.variances
        status, steps = where(new.stop == 0, np.int32(RUNNING), 0), old.steps + (old.status == RUNNING)
        w = v * new.over_alpha + new.w_factor * old.w
        return _State(old.x + new.x_factor * old.w, status, u, v, w, vector, steps, variances)

    u = right if guess is None else right - A.matvec(x)
    beta = _root(squared_length(u))
    v = build.cast(A.rmatvec(u), dtype) * ratio(1, beta)
    alpha = _root(squared_length(v))
    is_solved = alpha * beta == 0
    first = _Numbers(ratio(1, alpha), ratio(alpha, beta), alpha=alpha, rho_bar=alpha, phi_bar=beta)
    vector = first._replace(stop=-build.cast(is_solved, beta.dtype), normal_residual=alpha * beta).packed(beta)
    status, none = where(is_solved, 0, np.int32(RUNNING)), zeros((), INT32, device=device)
    state = _State(x, status, u, v, v * first.over_alpha, vector, none, variances)
    compute(*state, *given)
    limit = 2 * n if iter_lim is None else operator.index(iter_lim)
    state = iterate(step, state, limit, Replays(A), partial(require_limit, iter_lim, "lsqr", "iter_lim"))

    last, damping = _Numbers.of(state.numbers), given[0] * given[0]
    stop = build.cast(where(last.stop == 0, _LIMIT_REACHED * (limit > 0), last.stop.clip(0)), INT32)
    squares = last.phi_bar * last.phi_bar + last.psi_squares
    undamped, a_norm = squares - damping * last.z_squares, _root(last.a_squares)
    norms = where(undamped < 0, -1, 1) * _root(abs(undamped)), _root(squares), a_norm, a_norm * _root(last.d_squares)
    counts = [build.as_result(count) if is_traced(count) else int(count) for count in (stop, state.steps)]
    results = (
        build.as_result(build.cast(number, FLOAT64).copy()) for number in (*norms, last.normal_residual, last.x_norm)
    )
    return state.x, *counts, *results, state.variances
