"""Norms of vectors and matrices, and condition numbers."""

import operator
from math import inf
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.arguments import as_float
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, is_among
from shaderray._graph.dtypes import FLOAT16, FLOAT32, FLOAT64, real_dtype
from shaderray._graph.view import Shape
from shaderray._numpy.custom_gradients import detached
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.factors import pivots_of
from shaderray._numpy.linalg.lu_cholesky import inverted
from shaderray._numpy.linalg.stacks import as_matrices, squared_size
from shaderray._numpy.linalg.svd_eig import svdvals
from shaderray._numpy.manipulation.shapes import expand_dims, moveaxis
from shaderray._numpy.math.arithmetic import isnan, sqrt
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.unused_gradients import flat_at_zero


def _of_vectors(x: Array, order: Any, axes: Shape) -> Array:
    if isinstance(order, str):
        raise ValueError(f"norm: {order!r} is no order of a norm of vectors")
    order = 2 if order is None else as_float(order, "norm")
    if order == 2:
        return sqrt(flat_at_zero(sums_extremes.sum(squared_size(x), axis=axes)))
    if order == 0:
        return sums_extremes.sum(x != 0, axis=axes, dtype=real_dtype(x.dtype))
    if abs(order) == inf:
        return _extreme(abs(x), order, axes)
    total: Array = flat_at_zero(sums_extremes.sum(abs(x) ** order, axis=axes)) ** (1 / order)
    return total


def _extreme(sizes: Array, order: float, axes: Shape) -> Array:
    return sums_extremes.max(sizes, axis=axes, initial=0) if decide(order > 0) else sums_extremes.min(sizes, axis=axes)


def _of_matrices(x: Array, order: Any, axes: Shape) -> Array:
    if is_among(order, None, "fro", "f"):
        return _of_vectors(x, 2, axes)
    x = moveaxis(x, axes, (-2, -1))
    if order == "nuc":
        return sums_extremes.sum(flat_at_zero(svdvals(x)), axis=-1)
    if is_among(order, 2, -2):
        return _extreme(flat_at_zero(svdvals(x)), order, (-1,))
    if is_among(order, 1, -1, inf, -inf):
        return _extreme(sums_extremes.sum(abs(x), axis=-2 if decide(abs(order) == 1) else -1), order, (-1,))
    raise ValueError(f"norm: {order!r} is no order of a norm of matrices")


def _norm(x: Array, order: Any, axis: Any, keepdims: bool, of_matrices: bool) -> Array:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim, "norm")
    dtype = x.dtype if x.dtype.kind in "fc" else FLOAT64
    wide = build.cast(x, FLOAT32 if dtype == FLOAT16 else dtype)
    result = build.cast((_of_matrices if of_matrices else _of_vectors)(wide, order, axes), real_dtype(dtype))
    return build.as_result(expand_dims(result, axes) if decide(keepdims) else result)


def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    """Return the norms of the vectors along one axis, or of the matrices along two.

    >>> float(sr.linalg.norm([3, 4]))
    5.0
    """
    x = asarray(x)
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else len([operator.index(axis)])
    if count not in (1, 2) and not (axis is None and ord is None):
        raise ValueError(f"norm: takes one or two axes, not axis={axis} of an array of shape {x.shape}")
    return _norm(x, ord, axis, keepdims, of_matrices=count == 2)


def vector_norm(x: ArrayLike, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Array:
    """Return the norms of the vectors that lie along any axes; by default, along all.

    >>> float(sr.linalg.vector_norm([[1, -2], [3, 4]], ord=1))
    10.0
    """
    return _norm(asarray(x), ord, axis, keepdims, of_matrices=False)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """Return the norm of each matrix.

    >>> float(sr.linalg.matrix_norm([[1, -2], [3, 4]], ord=1))
    6.0
    """
    return _norm(asarray(x), ord, (-2, -1), keepdims, of_matrices=True)


def cond(x: ArrayLike, p: Any = None) -> Array:
    """Return the condition number of each matrix, in the norm of order `p`.

    >>> float(sr.linalg.cond([[2, 0], [0, 8]]))
    4.0
    """
    is_spectral = is_among(p, None, 2, -2)
    a = as_matrices(x, "cond", square=not is_spectral)
    if 0 in a.shape[-2:]:
        raise LinAlgError(f"cond: not defined for empty matrices, as in an array of shape {a.shape}")
    if is_spectral:
        values = svdvals(a)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        is_singular = isnan(ratio)
    else:
        inverse, is_singular = inverted(a), sums_extremes.any(pivots_of(detached(a)) == 0, axis=-1)
        ratio = matrix_norm(a, ord=p) * matrix_norm(where(is_singular[..., None, None], 0, inverse), ord=p)
        is_singular = is_singular | isnan(ratio)
    return build.as_result(where(is_singular & ~sums_extremes.any(isnan(a), axis=(-2, -1)), inf, ratio))
