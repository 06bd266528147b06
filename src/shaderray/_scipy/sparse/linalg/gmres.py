"""Saad and Schultz's generalised minimal residuals, with restarts.

A cycle builds its basis without looking. One QR factorisation then gives the residuals of all its steps, and the
solution is that of the first step that would have been enough.
"""

import operator
import warnings
from functools import partial
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.algorithms import scan
from shaderray._numpy.creation.arrays import empty, zeros
from shaderray._numpy.creation.diagonals import diagonal
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.linalg.qr import q_and_r
from shaderray._numpy.linalg.stacks import numbering, squared_size
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import minimum, sqrt
from shaderray._scipy.linalg.triangles import with_upper
from shaderray._scipy.sparse.linalg.iteration import RUNNING, inner, is_traced, length, ratio
from shaderray._scipy.sparse.linalg.operators import Product
from shaderray._scipy.sparse.linalg.systems import FAILED, System, solve_by

_FIRST_LOOK = 4  # steps; the host looks again whenever their number has doubled, and after each cycle


def _step(product: Product, preconditioner: Product | None, j: int, basis: Array, columns: Array) -> None:
    """Add a vector and its column. Two passes of products keep it as orthogonal as a loop over the others would."""
    known, w = basis[: j + 1], product(basis[j])
    w = w if preconditioner is None else preconditioner(w)
    first = inner(known, w)
    w = w - first @ known
    second = inner(known, w)
    w = w - second @ known
    size = length(w)
    compute(w, size, first, second)
    basis[j + 1], columns[j, : j + 2] = w * ratio(1, size), concatenate([first + second, size[None]])


class _Cycle:
    """Arnoldi's basis for one residual. Row j of `_columns` holds the image of vector j, in that basis."""

    def __init__(self, system: System, most: int) -> None:
        self._system, dtype, device = system, system.b.dtype, system.b.device
        self._basis = empty((most + 1, system.b.size), dtype, device=device)
        self._columns = zeros((most, most + 1), dtype, device=device)

    def begin(self, residual: Array) -> None:
        start = self._system.preconditioned(residual)
        self._size, self.steps = length(start), 0
        self._basis[0] = start * ratio(1, self._size)
        compute(self._basis, self._columns, self._size)

    def extend(self) -> None:
        step = partial(_step, self._system.product, self._system.preconditioner, self.steps)
        self._system.replays.run(self.steps, step, self._basis, self._columns)
        self.steps += 1
        compute(self._basis, self._columns)

    def is_traced(self) -> bool:
        return is_traced(self._columns)

    def assess(self, goal: Array) -> Array:
        """Find the first step that meets `goal` or that adds no direction. Tell whether there is one."""
        hessenberg = self._columns[: self.steps, : self.steps + 1].T
        rows, steps = numbering(hessenberg)
        sizes = sqrt(squared_size(hessenberg).sum(axis=0))
        noise = sizes * float(np.finfo(sizes.dtype).eps)
        is_exhausted = abs(diagonal(hessenberg, -1)) <= noise
        augmented = concatenate([hessenberg, where(rows == 0, self._size, 0)], axis=1)
        self._triangle = q_and_r(augmented, 0)[1]
        self._is_sound = abs(diagonal(self._triangle)[:-1]) > noise
        self.residuals = sqrt(scan("add", squared_size(self._triangle[:0:-1, -1]))[::-1])
        is_enough = is_exhausted | (self.residuals <= goal)
        self.last = where(is_enough, steps, self.steps - 1).min()
        self.is_exhausted = pick(is_exhausted, 0, self.last)
        return is_enough.any()

    def correction(self) -> Array:
        upper, right = self._triangle[:-1, :-1], self._triangle[:-1, -1:]
        rows, columns = numbering(upper)
        is_used = (columns <= self.last) & self._is_sound
        weights = with_upper(where(is_used, upper, rows == columns), where(is_used[:, None], right, 0))
        return weights[:, 0] @ self._basis[: self.steps]


def _by_gmres(restart: int, callback_type: str, system: System) -> tuple[Array, Array]:
    """A cycle sees only the preconditioned residual, so its goal is tightened for as long as the true one lags."""
    x, residual, callback, size = system.x, system.residual, system.callback, length(system.b)
    status, share = system.status_for(length(residual)), build.constant(1, size.dtype, size.device)
    goal = length(system.preconditioned(system.b)) * minimum(share, ratio(system.tolerance, size))
    counts_steps, done, due = callback is not None and callback_type == "legacy", 0, _FIRST_LOOK
    cycle = _Cycle(system, min(restart, x.size))
    for _ in range(system.limit):
        if (not is_traced(status) and int(status) != RUNNING) or (counts_steps and done >= system.limit):
            break
        most = min(restart, x.size, system.limit - done if counts_steps else restart)
        cycle.begin(residual)
        while True:
            cycle.extend()
            if cycle.is_traced():
                system.on_trace()
            if cycle.steps == most:
                cycle.assess(goal)
                break
            if done + cycle.steps >= due and not cycle.is_traced():
                due = 2 * (done + cycle.steps)
                if cycle.assess(goal):
                    break
        x = where(status == RUNNING, x + cycle.correction(), x)
        residual, reached = system.b - system.product(x), pick(cycle.residuals, 0, cycle.last)
        left = length(residual)
        found = where(left <= system.tolerance, 0, system.status_for(left))
        status = where(status != RUNNING, status, where((found == RUNNING) & cycle.is_exhausted, FAILED, found))
        share = clip(where(reached <= goal, share / 4, share * 1.5), float(np.finfo(share.dtype).eps), 1)
        goal = reached * minimum(share, ratio(system.tolerance, left))
        compute(x, residual, status, share, goal)
        steps = cycle.steps if callback is None else int(cycle.last) + 1
        done += steps
        if callback is not None:
            for value in [x.copy()] if callback_type == "x" else (cycle.residuals / size)[:steps]:
                callback(value)
    return x, status


def gmres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Any = None,
    callback_type: str | None = None,
) -> tuple[Array, Any]:
    """Solve `A @ x == b` by minimal residuals, in cycles of `restart` steps. Also return 0, if that converged.

    >>> x, info = sr.scipy.sparse.linalg.gmres(sr.asarray([[2.0, 1.0], [0.0, 4.0]]), [3.0, 4.0])
    >>> x.round(9), info
    (Array([1., 1.]), 0)
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"gmres: Unknown callback_type: {callback_type!r}")
    if callback is not None and callback_type is None:
        message = "gmres was called without specifying `callback_type`, whose default, 'legacy', SciPy will change"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    if (steps := 20 if restart is None else operator.index(restart)) < 1:
        raise ValueError(f"gmres: restart must be positive, not {restart}")
    method = partial(_by_gmres, steps, callback_type or "legacy")
    return solve_by(method, "gmres", (A, M), b, x0, (rtol, atol), maxiter, callback)
