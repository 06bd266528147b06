"""Running sums and products, and differences."""

import operator
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import axis_order
from shaderray._array.assignment import as_value, deliver
from shaderray._array.conversion import as_arrays, cast, common_device, on_device, require_cast, widened
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._array.ufuncs import ufunc
from shaderray._numpy import algorithms
from shaderray._numpy.manipulation.joining import concatenate, place
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped, section
from shaderray._numpy.math.arithmetic import add, multiply, not_equal, subtract
from shaderray._numpy.reductions.reduce import PRIMITIVE, REORDERABLE, folded_dtype
from shaderray._numpy.reductions.scaled_products import running_product

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "diff", "ediff1d"]


def along_axis(function: Callable[[Array], Array], x: Array, axis: int) -> Array:
    """Apply along `axis` a function that works on the last axis, and keep the memory order of `x`."""
    if axis == x.ndim - 1 and x._view.is_contiguous():
        return build.copy_in_order(function(x), range(x.ndim))
    result = moveaxis(function(moveaxis(x, axis, -1)), -1, axis)
    return build.copy_in_order(result, axis_order(x, "K", "along_axis"))


def _scan(function: ufunc, rows: Array) -> Array:
    name, length = function.__name__, rows.shape[-1]
    if not rows.size or length == 1:
        return rows
    if name == "multiply" and rows.dtype.kind in "fc":
        return build.cast(running_product(widened(rows)), rows.dtype)
    if name in PRIMITIVE:
        return build.cast(algorithms.scan(PRIMITIVE[name], widened(rows)), rows.dtype)
    if name in REORDERABLE:
        result = widened(rows)
        for reach in (1 << level for level in range((length - 1).bit_length())):
            result = concatenate([result[..., :reach], function(result[..., :-reach], result[..., reach:])], -1)
        return build.cast(result, rows.dtype)
    result, running = rows.copy(), rows[..., 0]
    for position in range(1, length):
        result[..., position] = running = build.cast(function(running, rows[..., position]), rows.dtype)
    return result


def accumulate_by(
    function: ufunc,
    operation: str,
    a: ArrayLike,
    axis: int | None,
    dtype: DTypeLike,
    out: Array | None,
    include_initial: bool = False,
) -> Array:
    """Do `function.accumulate`; for an `axis` of None, over the flattened array."""
    x = on_device(a, common_device((a, out), operation), operation)
    if axis is None or not x.ndim:
        x = reshaped(x, (x.size,))
    axis = normalize_axis_index(0 if axis is None or not decide(axis) else axis, x.ndim, operation)
    x = cast(x, folded_dtype(function._model, x.dtype, dtype, getattr(out, "dtype", None)))
    result = along_axis(lambda rows: _scan(function, rows), x, axis)
    if decide(include_initial):
        corner = [int(other == axis) for other in range(x.ndim)]
        result = place(result, corner, as_value(function.identity, x), tuple(map(operator.add, x.shape, corner)))
    return deliver(result, out, operation, "unsafe")


def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """Return the running sum along an axis; by default, of the flattened array.

    >>> sr.cumsum([[1, 2], [3, 4]])
    Array([ 1,  3,  6, 10])
    """
    return accumulate_by(add, "cumsum", a, axis, dtype, out)


def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
    """Return the running product along an axis; by default, of the flattened array.

    >>> sr.cumprod([[1, 2], [3, 4]], axis=0).tolist()
    [[1, 2], [3, 8]]
    """
    return accumulate_by(multiply, "cumprod", a, axis, dtype, out)


def _unambiguous(a: ArrayLike, axis: int | None, operation: str) -> Array:
    (x,) = as_arrays(operation, a)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{operation}: an array of shape {x.shape} needs the argument axis")
    return x


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sum along an axis, after a leading 0 if `include_initial`.

    >>> sr.cumulative_sum([1, 2, 3], include_initial=True)
    Array([0, 1, 3, 6])
    """
    name = "cumulative_sum"
    return accumulate_by(add, name, _unambiguous(x, axis, name), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running product along an axis, after a leading 1 if `include_initial`.

    >>> sr.cumulative_prod([2, 3, 4], include_initial=True)
    Array([ 1,  2,  6, 24])
    """
    name = "cumulative_prod"
    return accumulate_by(multiply, name, _unambiguous(x, axis, name), axis, dtype, out, include_initial)


def diff(a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None) -> Array:
    """Return the differences between neighbours along an axis, taken `n` times.

    >>> sr.diff([1, 4, 9], prepend=0)
    Array([1, 3, 5])
    """
    if decide(n < 0):
        raise ValueError(f"diff: the order must not be negative, but is {n}")
    pieces = as_arrays("diff", *([] if prepend is None else [prepend]), a, *([] if append is None else [append]))
    x = pieces[prepend is not None]
    if not decide(n):
        return x
    if not x.ndim:
        raise ValueError("diff: the array must have at least one dimension")
    axis = normalize_axis_index(axis, x.ndim, "diff")
    if len(pieces) > 1:
        border = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        x = concatenate([piece if piece.ndim else build.stretch(piece, border) for piece in pieces], axis)
    for _ in range(n):
        x = (not_equal if x.dtype == np.bool else subtract)(section(x, axis, 1, None), section(x, axis, None, -1))
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Array:
    """Return the differences between neighbours in the flattened array, with `to_begin` and `to_end` around them.

    >>> sr.ediff1d([[1, 4], [9, 16]], to_end=-1)
    Array([ 3,  5,  7, -1])
    """
    x = on_device(ary, common_device((ary, to_end, to_begin), "ediff1d"), "ediff1d").ravel()
    steps = x[1:] - x[:-1]
    if to_begin is to_end is None:
        return steps
    pieces = [on_device(piece, x.device, "ediff1d") for piece in (to_begin, steps, to_end) if piece is not None]
    for piece in pieces:
        require_cast(piece.dtype, x.dtype, "same_kind", "ediff1d")
    return concatenate(pieces, None, dtype=x.dtype)
