"""Polynomials as arrays of coefficients, the highest power first."""

import operator
import warnings
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import INT64
from shaderray._numpy.creation.arrays import zeros_like
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.dot_products import dot, outer
from shaderray._numpy.linalg.lu_cholesky import inv
from shaderray._numpy.linalg.norms import norm
from shaderray._numpy.linalg.svd_eig import lstsq
from shaderray._numpy.reductions.cumulative import cumprod

__all__ = ["polyfit", "polyval", "vander"]


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """Return the polynomial with coefficients `p` at `x`, by Horner's rule.

    >>> sr.polyval([1, 0, 2], [0, 1, 2])
    Array([2, 3, 6])
    """
    if isinstance(x, np.poly1d):
        raise NotImplementedError("polyval: shaderray does not support a poly1d as x")
    coefficients, points = as_arrays("polyval", p, x)
    total = zeros_like(points)
    for coefficient in coefficients:
        total = total * points + coefficient
    return total


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """Return a matrix whose rows hold the first `N` powers of each element.

    >>> sr.vander([2, 3], 3).tolist()
    [[4, 2, 1], [9, 3, 1]]
    """
    points = asarray(x)
    count = points.size if N is None else operator.index(N)
    if points.ndim != 1 or count < 0:
        raise ValueError(f"vander: takes a vector and a count of columns, not shape {points.shape} and N={N}")
    points = build.cast(points, np.promote_types(points.dtype, INT64))
    powers = cumprod(where(build.iota(count, points.device) == 0, 1, points[:, None]), axis=1)
    return powers if decide(increasing) else powers[:, ::-1].copy()


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """Return the coefficients of the polynomial that fits best, by `linalg.lstsq`.

    >>> [round(c, 9) for c in sr.polyfit([0, 1, 2], [1, 3, 5], 1).tolist()]
    [2.0, 1.0]
    """
    points, values, weights = (z + 0.0 for z in as_arrays("polyfit", x, y, 1 if w is None else w))
    count = int(deg) + 1
    if deg < 0:
        raise ValueError(f"polyfit: deg must not be negative, as {deg} is")
    if points.ndim != 1 or not points.size or values.ndim > 2 or values.shape[:1] != points.shape:
        raise TypeError(f"polyfit: takes some points and a row of y for each, not {points.shape} and {values.shape}")
    if w is not None and weights.shape != points.shape:
        raise TypeError(f"polyfit: weights of shape {weights.shape} do not match points of shape {points.shape}")
    if rcond is None:
        rcond = len(points) * np.finfo(points.dtype).eps

    design = vander(points, count)
    if w is not None:
        design, values = design * weights[:, None], (values.T * weights).T
    lengths = norm(design, axis=0)  # columns of one length make for a far better condition
    design = design / lengths
    solution, residuals, rank, singular_values = lstsq(design, values, rcond)
    coefficients = (solution.T / lengths).T
    if decide(full):
        return coefficients, residuals, rank, singular_values, rcond
    if int(rank) != count:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=2)
    if not decide(cov):
        return coefficients

    if cov != "unscaled" and len(points) <= count:
        raise ValueError(f"polyfit: scaling the covariance takes more than {count} points, not {len(points)}")
    covariance = inv(dot(design.T, design)) / outer(lengths, lengths)
    variance = 1 if cov == "unscaled" else residuals / (len(points) - count)
    return coefficients, (covariance if values.ndim == 1 else covariance[..., None]) * variance
