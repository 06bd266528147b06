"""The factor of a covariance matrix, which turns independent normal numbers into correlated ones."""

from typing import Any

import numpy as np


def factor(cov: Any) -> tuple[Any, Any]:
    """Return the rows `f` of a float64 matrix with `f.T @ f == cov`, and what is left of `cov` if none has that.

    It is Cholesky's method, whose pivot is the variable with the largest share of its variance left. So it takes
    singular matrices, and has no signs to choose. It has no sums either, and gives the same bits for an array of
    NumPy's or of any device.
    """
    variances, rest, rows = cov.diagonal(), cov, []
    units = np.where(variances > 0, variances, np.inf)
    for _ in range(len(cov)):
        shares = rest.diagonal() / units
        pivot = shares.argmax(keepdims=True)
        is_left = shares[pivot] > 4 * len(cov) * 2.0**-52
        row = np.where(is_left, rest[pivot][0] / np.sqrt(np.where(is_left, rest.diagonal()[pivot], 1.0)), 0.0)
        rest = rest - row[:, None] * row
        rows.append(row)
    return np.stack(rows) if rows else cov, rest
