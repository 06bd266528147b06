"""Sums, products, extremes and counts along axes."""

import operator
from typing import Any

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, INT32, INT64, INTP, UINT64
from shaderray._graph.view import Shape
from shaderray._numpy.indexing import where_clip
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import add, isnan, logical_and, logical_or, maximum, minimum, multiply, subtract
from shaderray._numpy.reductions.reduce import axes_of, finish, fold, length_along, reduce_by, restore_axes

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "max", "min", "minmax", "prod", "ptp", "sum",
]  # fmt: skip


def sum(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum along some axes; by default, all.

    >>> sr.sum([[1, 2], [3, 4]], axis=0)
    Array([4, 6])
    """
    return reduce_by(add, "sum", a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Any = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product along some axes; by default, all.

    >>> sr.prod([[1, 2], [3, 4]], axis=1)
    Array([ 2, 12])
    """
    return reduce_by(multiply, "prod", a, axis, dtype, out, keepdims, initial, where)


def max(
    a: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the largest element along some axes, or NaN if there is one.

    >>> sr.max([[1, 5], [3, 4]], axis=0)
    Array([3, 5])
    """
    return reduce_by(maximum, "max", a, axis, None, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Return the smallest element along some axes, or NaN if there is one.

    >>> sr.min([[1, 5], [3, 4]], axis=0)
    Array([1, 4])
    """
    return reduce_by(minimum, "min", a, axis, None, out, keepdims, initial, where)


amax, amin = max, min


def minmax(
    a: ArrayLike,
    axis: Any = None,
    out: tuple[Array | None, Array | None] | None = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> tuple[Array, Array]:
    """Return the smallest and the largest element along some axes. `out` is a pair, and `initial` may be one.

    >>> sr.minmax([[1, 5], [3, 4]], axis=0)
    (Array([1, 4]), Array([3, 5]))
    """
    if not isinstance(out, tuple | None):
        raise TypeError(f"minmax: out must be a tuple of two arrays, not {type(out).__name__}")
    outs, initials = (x if isinstance(x, tuple) else (x, x) for x in (out, initial))
    if len(outs) != 2 or len(initials) != 2:
        raise ValueError(f"minmax: has two results, but {len(outs)} of out and {len(initials)} of initial")
    x = as_arrays("minmax", a)[0].copy("K")  # or writing the first result might change the second
    low, high = (
        reduce_by(function, "minmax", x, axis, None, into, keepdims, start, where)
        for function, into, start in zip((minimum, maximum), outs, initials)
    )
    return low, high


def any(
    a: ArrayLike, axis: Any = None, out: Array | None = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Tell whether any element along some axes is true.

    >>> sr.any([[0, 1], [0, 0]], axis=1).tolist()
    [True, False]
    """
    return reduce_by(logical_or, "any", a, axis, BOOL, out, keepdims, None, where)


def all(
    a: ArrayLike, axis: Any = None, out: Array | None = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array:
    """Tell whether every element along some axes is true.

    >>> sr.all([[1, 1], [0, 1]], axis=1).tolist()
    [True, False]
    """
    return reduce_by(logical_and, "all", a, axis, BOOL, out, keepdims, None, where)


def ptp(a: ArrayLike, axis: Any = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Return the largest element less the smallest, along some axes.

    >>> sr.ptp([[1, 5], [3, 4]], axis=1)
    Array([4, 1])
    """
    (x,) = as_arrays("ptp", a)
    high, low = (reduce_by(function, "ptp", x, axis, keepdims=keepdims) for function in (maximum, minimum))
    return subtract(high, low, out=out)


def count_true(mask: Array, axes: Shape) -> Array:
    """Count along `axes`, in int32 if that is sure to hold the count."""
    return sum(mask, axes, INT32 if length_along(mask, axes) < 1 << 31 else INT64)


def count_nonzero(a: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Array:
    """Count the elements that are not zero, along some axes.

    >>> sr.count_nonzero([[0, 1], [2, 3]], axis=1)
    Array([1, 2])
    """
    (x,) = as_arrays("count_nonzero", a)
    axes = axes_of(x, axis, "count_nonzero")
    return finish(build.cast(count_true(build.cast(x, BOOL), axes), INTP), axes, keepdims, None, "count_nonzero")


def position_of(op: str, operation: str, a: ArrayLike, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    """Return the first position of the "maximum" or the "minimum"."""
    (x,) = as_arrays(operation, a)
    axes = axes_of(x, None if axis is None else operator.index(axis), operation)
    length = length_along(x, axes)
    if not length:
        raise ValueError(f"{operation}: an empty sequence has no {op}; the shape is {x.shape}, and axis={axis}")
    if out is not None and out.dtype.kind not in "biu":
        raise TypeError(f"{operation}: out must hold integers, not {out.dtype}")
    return finish(_first_extreme(op, x, axes), axes, keepdims, out, operation)


@macro
def _first_extreme(op: str, x: Array, axes: Shape) -> Array:
    length = length_along(x, axes)
    sizes = tuple([size if place in axes else 1 for place, size in enumerate(x.shape)])
    positions = reshaped(build.iota(length, x.device), sizes)
    if x.dtype.itemsize <= 4 and positions.dtype == INT32:  # both fit in one number, so one pass finds them
        ranks = build.apply(primitives.RANKED_PLACES[op], UINT64, positions, x)
        first = build.cast(fold("minimum", ranks, axes), INT32)
    else:
        is_extreme = x == restore_axes(fold(op, x, axes), axes)
        if x.dtype.kind in "fc":
            is_extreme = is_extreme | isnan(x)
        first = fold("minimum", where_clip.where(is_extreme, positions, length), axes)
    return build.cast(first, INTP)


def argmax(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Return the first position of the largest element, or of a NaN; by default, in the flattened array.

    >>> sr.argmax([[1, 5, 5], [3, 2, 1]], axis=1)
    Array([1, 0])
    """
    return position_of("maximum", "argmax", a, axis, out, keepdims)


def argmin(a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Return the first position of the smallest element, or of a NaN; by default, in the flattened array.

    >>> sr.argmin([[1, 5, 1], [3, 2, 1]], axis=1)
    Array([0, 2])
    """
    return position_of("minimum", "argmin", a, axis, out, keepdims)
