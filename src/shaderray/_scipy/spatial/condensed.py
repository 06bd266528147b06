"""The *condensed* form of a matrix of distances: the elements above its diagonal, row after row, as one vector."""

from math import isqrt

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import index_dtype
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.creation.diagonals import diagonal, triu_indices_from
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import maximum, minimum
from shaderray._scipy.linalg.arguments import unless_faulty


def _start(row: Array, n: int) -> Array:
    """Return the place in the vector at which a row begins."""
    row = build.cast(row, index_dtype(n * n))
    return row * (2 * n - 1 - row) // 2


def above_diagonal(x: Array) -> Array:
    n = len(x)
    if n < 2:
        return zeros(0, x.dtype, device=x.device)
    rows, columns = triu_indices_from(x, 1)
    return pick(x.ravel(), 0, rows * n + columns)


def _matrix(x: Array) -> Array:
    n = isqrt(2 * x.size) + 1
    if n * (n - 1) != 2 * x.size:
        raise ValueError(f"squareform: Incompatible vector size; {x.size} is not the number of pairs of some points")
    if not x.size:
        return zeros((1, 1), x.dtype, device=x.device)
    columns = build.iota(n, x.device)
    rows = columns[:, None]
    places = _start(minimum(rows, columns), n) + abs(rows - columns) - 1
    return where(rows == columns, x.dtype.type(0), pick(x, 0, maximum(places, 0)))


def squareform(X: ArrayLike, force: str = "no", checks: bool = True) -> Array:
    """Turn a vector of `pdist`'s into a symmetric matrix, or back. With `checks`, it waits to look at a matrix.

    >>> sr.scipy.spatial.distance.squareform([3, 5, 4]).tolist()
    [[0, 3, 5], [3, 0, 4], [5, 4, 0]]
    """
    (x,) = as_arrays("squareform", X)
    x = x if x.ndim else x[None]
    if x.ndim != {"tomatrix": 1, "tovector": 2}.get(force.lower(), x.ndim):
        raise ValueError(f"squareform: force={force!r} does not suit an array of shape {x.shape}")
    if x.ndim == 1:
        return _matrix(x)
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        raise ValueError(f"squareform: takes a vector or a square matrix, not an array of shape {x.shape}")
    if not decide(checks):
        return above_diagonal(x)
    lopsided = x != x.T, ValueError("squareform: a matrix of distances must be symmetric")
    apart = diagonal(x) != 0, ValueError("squareform: the diagonal of a matrix of distances must be zero")
    return above_diagonal(unless_faulty(x, [lopsided, apart]))
