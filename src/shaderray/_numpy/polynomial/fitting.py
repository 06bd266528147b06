"""The least-squares problem beneath every fit of a polynomial."""

from typing import Any, NamedTuple

import numpy as np

from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._errors import warn_user
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.norms import norm
from shaderray._numpy.linalg.svd_eig import lstsq
from shaderray._numpy.polynomial.coefficients import may_decide


class Fit(NamedTuple):
    coefficients: Array
    residuals: Array
    rank: Array
    singular_values: Array
    rcond: Any
    design: Array  # weighted, and with its columns divided by `lengths`
    lengths: Array

    def warn_of_rank(self, message: str) -> None:
        if may_decide(self.rank) and int(self.rank) != len(self.lengths):
            warn_user(message, np.exceptions.RankWarning)


def samples(x: ArrayLike, y: ArrayLike, w: ArrayLike, operation: str) -> tuple[Array, Array, Array | None]:
    """Return the points, the values and the weights, in inexact dtypes."""
    points, values, weights = (z + 0.0 for z in as_arrays(operation, x, y, 1 if w is None else w))
    if points.ndim != 1 or not points.size or values.ndim > 2 or values.shape[:1] != points.shape:
        raise TypeError(
            f"{operation}: takes some points and a row of y for each, not {points.shape} and {values.shape}"
        )
    if w is not None and weights.shape != points.shape:
        raise TypeError(f"{operation}: weights of shape {weights.shape} do not match points of shape {points.shape}")
    return points, values, None if w is None else weights


def best_fit(design: Array, points: Array, values: Array, weights: Array | None, rcond: float | None) -> Fit:
    cutoff: Any = len(points) * np.finfo(points.dtype).eps if rcond is None else rcond
    if weights is not None:
        design, values = design * weights[:, None], (values.T * weights).T
    lengths = norm(design, axis=0)  # columns of one length make for a far better condition
    lengths = where(lengths == 0, 1, lengths)
    design = design / lengths
    solution, residuals, rank, singular_values = lstsq(design, values, cutoff)
    return Fit((solution.T / lengths).T, residuals, rank, singular_values, cutoff, design, lengths)
