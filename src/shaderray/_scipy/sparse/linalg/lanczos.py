"""A few eigenpairs of a Hermitian operator, by Lanczos' method with Wu and Simon's thick restarts.

The host looks only at each restart. No step needs to know of a breakdown: each adds noise of a rounding error's size,
which becomes the next direction when there is no other. One pass against the whole basis keeps a vector orthogonal,
unless that removes much of it. Then the cycle is done again, and from there on each step makes two.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._compiler.reuse import mark_reused
from shaderray._numpy.algorithms import argsort
from shaderray._numpy.creation.arrays import empty, zeros
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.stacks import rough_size
from shaderray._numpy.linalg.svd_eig import eigh
from shaderray._numpy.math.arithmetic import maximum, minimum, sqrt
from shaderray._scipy.sparse.linalg.iteration import inner, is_traced, length, ratio
from shaderray._scipy.sparse.linalg.operators import LinearOperator, Product
from shaderray._scipy.sparse.linalg.replays import Replays

SPARE_NOISE = 4096  # numbers beyond a vector's, so that each step can take another window of them
_NOISE_STRIDE = 4  # which keeps the windows aligned alike
_MOST_REMOVED = 1 / 64  # of a vector's length, along any one other, by a pass that needs no second
_ROUNDINGS = 4  # of the operator's norm: no smaller residual can be told from zero

# For ascending values and their places, keys that are least for those that are wanted most.
RANKINGS: dict[str, Callable[[Array, Array], Array]] = {
    "LM": lambda values, places: -abs(values),
    "SM": lambda values, places: abs(values),
    "LA": lambda values, places: -places,
    "SA": lambda values, places: places,
    "BE": lambda values, places: minimum(2 * places + 1, 2 * (places.size - 1 - places)),
}


class Problem(NamedTuple):
    product: Product  # is Hermitian in the inner product that `metric` gives
    metric: Product | None
    wanted: int
    which: str
    room: int  # the vectors of the basis
    tolerance: float
    operators: tuple[LinearOperator | None, ...]  # all that the products use


@macro
def _recurred(product: Array, scale: Array, beta: Array, before: Array) -> Array:
    return product * scale - beta * before


@macro
def _stirred(w: Array, alpha: Array, v: Array, noise_size: Array, noise: Array) -> Array:
    return w - alpha * v + maximum(abs(alpha), 1) * noise_size * noise


@macro
def _length(w: Array, dual: Array) -> Array:
    return sqrt(abs(inner(w, dual).real))


@macro
def _shortened(w: Array, size: Array) -> Array:
    return w * ratio(1, size)


class _Basis:
    """Orthonormal rows. In them the operator is tridiagonal, but for the row that couples those kept at a restart."""

    def __init__(self, problem: Problem, start: Array, noise: Array) -> None:
        self._problem, self._noise, self._steps, self._kept = problem, noise, 0, 0
        (n,), dtype, device = start.shape, start.dtype, start.device
        self._noise_size = float(np.finfo(dtype).eps) / length(noise[:n])
        # The operator is scaled to about 1, so that no square leaves the range.
        probe = build.cast(noise[:n], dtype)
        unit = abs(problem.product(probe)).max()
        self.unit = where(unit == 0, 1, unit)
        self._over_unit = 1 / self.unit
        self.vectors = empty((problem.room + 1, n), dtype, device=device)
        self._duals = self.vectors if problem.metric is None else empty(self.vectors.shape, dtype, device=device)
        self._diagonals = zeros((problem.room, 2), unit.dtype, device=device)
        self._removed = zeros((problem.room, problem.room), dtype, device=device)  # by each step's last pass
        self._coupling = zeros(problem.room, unit.dtype, device=device)
        self._append(0, start)
        self._passes = 2 if is_traced(self.unit) or is_traced(self.vectors) or problem.room == n else 1
        compute(
            self._noise_size, self.unit, self._over_unit, self._diagonals, self._coupling, self.vectors, self._duals
        )

    def _append(self, place: int, w: Array, *readers: Array) -> Array:
        """Put `w` in a place, at length 1, and return the length that it had. `readers` of the basis go first."""
        dual = w if self._problem.metric is None else self._problem.metric(w)
        size = _length(w, dual)
        compute(w, dual, size, *readers)
        self.vectors[place] = _shortened(w, size)
        if dual is not w:
            self._duals[place] = _shortened(dual, size)
        return size

    def _step(self, j: int, noise: Array) -> None:
        v = self.vectors[j]
        w = self._problem.product(v)
        if j > self._kept:
            w = _recurred(w, self._over_unit, self._diagonals[j - 1, 1, ...], self.vectors[j - 1])
        else:
            w = w * self._over_unit
            if j:
                w = w - self._coupling[:j] @ self.vectors[:j]
        alpha = inner(self._duals[j], w).real
        w = _stirred(w, alpha, v, self._noise_size, noise)
        for _ in range(self._passes):
            mark_reused(w._cell.node)
            rest = inner(self._duals[: j + 1], w)
            alpha, w = alpha + rest[j, ...].real, w - rest @ self.vectors[: j + 1]
        beta = self._append(j + 1, w, rest, alpha)
        self._diagonals[j, 0], self._diagonals[j, 1], self._removed[j, : j + 1] = alpha, beta, rest

    def _fill(self, replays: Replays) -> None:
        for j in range(self._kept, self._problem.room):
            self._steps += 1
            noise = self._noise[self._steps * _NOISE_STRIDE % SPARE_NOISE :][: self.vectors.shape[1]]
            replays.run((j, j > self._kept, self._passes), partial(self._step, j), noise)
            compute(self.vectors, self._duals, self._diagonals, self._removed)
        betas, removed = self._diagonals[self._kept :, 1:], rough_size(self._removed[self._kept :])
        if self._passes == 1 and not (removed <= _MOST_REMOVED * betas).all():
            self._passes = 2
            self._fill(replays)

    def filled(self, replays: Replays) -> tuple[Array, Array, Array]:
        """Return the Ritz values, the most wanted first; their vectors in this basis, as rows; and their residuals."""
        problem = self._problem
        self._fill(replays)
        alphas, betas = self._diagonals.T
        rows, columns = build.iota(problem.room, alphas.device)[:, None], build.iota(problem.room, alphas.device)
        kept = build.constant(self._kept, rows.dtype, rows.device)
        below = where(columns < kept, where(rows == kept, self._coupling, 0), where(rows == columns + 1, betas, 0))
        values, vectors = eigh(where(rows == columns, alphas, below))
        order = argsort(RANKINGS[problem.which](values, columns))
        weights = pick(vectors.T, 0, order)
        return pick(values, 0, order), weights, betas[-1] * weights[:, -1]

    def restart(self, values: Array, weights: Array, residuals: Array) -> None:
        wanted, room = self._problem.wanted, self._problem.room
        self._kept = kept = wanted + (room - wanted) // 3
        for rows in [self.vectors] if self._duals is self.vectors else [self.vectors, self._duals]:
            ritz, last = weights[:kept] @ rows[:room], rows[room].copy()
            compute(ritz, last)
            rows[:kept], rows[kept] = ritz, last
        self._diagonals[:, 0], self._coupling[:] = values, residuals
        compute(self.vectors, self._duals, self._diagonals, self._coupling)


def eigenpairs(
    problem: Problem, start: Array, noise: Array, restarts: int, on_trace: Callable[[], None]
) -> tuple[Array, Array, Array]:
    """Return the wanted values, their vectors as rows, and whether each has converged."""
    basis, k, eps = _Basis(problem, start, noise), problem.wanted, float(np.finfo(start.dtype).eps)
    replays = Replays(*problem.operators)
    restarts = 1 if problem.room == start.size else restarts  # a basis of the whole space has no next direction
    for done in range(1, restarts + 1):
        values, weights, residuals = basis.filled(replays)
        floor = _ROUNDINGS * eps * maximum(abs(values).max(), 1)
        has_converged = abs(residuals[:k]) <= maximum(problem.tolerance * abs(values[:k]), floor)
        compute(values, weights, residuals, has_converged)
        if is_traced(has_converged):
            on_trace()
        elif has_converged.all():
            break
        if done < restarts:
            basis.restart(values, weights, residuals)
    return values[:k] * basis.unit, weights[:k] @ basis.vectors[: problem.room], has_converged
