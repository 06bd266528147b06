"""`ufunc.reduce`, `ufunc.accumulate`, `ufunc.reduceat` and `ufunc.at`."""

# mypy: disable-error-code="misc"

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.assignment import deliver, fitted, require_writeable
from shaderray._array.conversion import as_arrays, cast, widened
from shaderray._array.extending import extends
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.ufuncs import only_out, ufunc
from shaderray._compiler.limits import require_countable
from shaderray._graph.dtypes import BOOL, INT32, DType
from shaderray._numpy import algorithms
from shaderray._numpy.indexing import scatter
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import add, maximum, subtract
from shaderray._numpy.reductions.cumulative import accumulate_by
from shaderray._numpy.reductions.reduce import REORDERABLE, folded_dtype, reduce_by
from shaderray._numpy.reductions.sums_extremes import max as max_of
from shaderray._numpy.sorting.sorts import order_of

_WRAPPING = {"add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"}  # their low bits need only low bits


def _with_axis(operation: str, x: Array, axis: int | None) -> int:
    if not x.ndim:
        raise TypeError(f"{operation}: the array must have at least one dimension")
    if axis is None and x.ndim > 1:
        raise ValueError(f"{operation}: works along one axis, so an array of shape {x.shape} cannot have axis=None")
    return normalize_axis_index(axis or 0, x.ndim, operation)


def accumulate(function: ufunc, array: ArrayLike, axis: int | None, dtype: DTypeLike, out: Array | None) -> Array:
    name = f"{function.__name__}.accumulate"
    (x,) = as_arrays(name, array)
    return accumulate_by(function, name, x, _with_axis(name, x, axis), dtype, out)


def _longest_slice(starts: ArrayLike, length: int) -> int:
    """Return a bound, which is close if the host has the indices. Each doubling of it costs a pass over the array."""
    is_on_host = isinstance(starts, np.ndarray) or (isinstance(starts, list) and set(map(type, starts)) == {int})
    return (
        int(np.diff(np.asarray(starts, np.int64).clip(0, length), append=length).max(initial=0))
        if is_on_host
        else length
    )


def reduce_at(
    function: ufunc, array: ArrayLike, indices: ArrayLike, axis: int, dtype: DTypeLike, out: Array | None
) -> Array:
    """Cut each slice into pieces whose lengths are powers of two, and look those up in tables of folded runs."""
    name = f"{function.__name__}.reduceat"
    x, starts = as_arrays(name, array, indices)
    axis, wanted = _with_axis(name, x, axis), folded_dtype(function._model, x.dtype, dtype, getattr(out, "dtype", None))
    if function.__name__ not in REORDERABLE:
        raise NotImplementedError(f"{name}: shaderray supports reduceat only for associative functions")
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
        error = ValueError if starts.ndim != 1 else TypeError
        raise error(f"{name}: indices must be integers in one dimension, not {starts.dtype} of shape {starts.shape}")
    runs, length = moveaxis(widened(cast(x, wanted)), axis, -1), x.shape[axis]
    message = f"{name}: an index is out of bounds for axis {axis} with size {length}"
    if starts.size and not length:
        raise IndexError(message)
    require_countable(length, name)
    starts = unless((starts < 0) | (starts >= length), build.cast(starts, INT32), IndexError(message))
    stops = concatenate([starts, [length]], dtype=INT32)[1:]
    result, left = pick(runs, x.ndim - 1, starts), maximum(stops - starts - 1, 0)
    levels = max(_longest_slice(indices, length) - 1, 0).bit_length()
    sizes = 1 << build.iota(levels, x.device)[:, None]
    is_taken, reached = build.cast(left & sizes, BOOL), starts + 1 + (left & sizes - 1)
    for level in range(levels):
        if half := 1 << level >> 1:
            runs = function(runs[..., :-half], runs[..., half:])
        result = where(is_taken[level], function(result, pick(runs, x.ndim - 1, reached[level])), result)
    return deliver(moveaxis(build.cast(result, wanted), -1, axis), out, name, "unsafe")


def _combines(function: ufunc, target: DType, source: DType) -> bool:
    """Tell whether values may be cast to the target's dtype first, and then be folded in any order."""
    if function.__name__ not in REORDERABLE or function._model.resolve_dtypes((target, target, None))[2] != target:
        return False
    if function.__name__ in _WRAPPING and target.kind in "iu" and source.kind in "iu":
        return True
    return bool(np.can_cast(source, target, "same_kind" if target.kind in "fc" else "safe"))


def _apply_in_turn(function: ufunc, name: str, a: Array, indices: Any, operands: list[Array]) -> None:
    """Give every element its first operand, then its second, and so on. The most that any has is downloaded."""
    numbers = reshaped(build.iota(a.size, a.device), a.shape)
    named = numbers[indices]
    operands = [fitted(operand, named.shape, name).ravel() for operand in operands]
    if not named.size:
        return
    order = order_of(named.ravel())
    first, end = (algorithms.search(pick(named.ravel(), 0, order), numbers, side) for side in ("left", "right"))
    operands = [pick(operand, 0, order) for operand in operands]
    result = a
    for turn in range(int(max_of(end - first))):
        step = function(result, *(pick(operand, 0, first + turn) for operand in operands))
        result = where(first + turn < end, cast(step, a.dtype), result)
    a[...] = result


def apply_at(function: ufunc, a: Array, indices: Any, b: ArrayLike) -> None:
    name = f"{function.__name__}.at"
    require_writeable(a, name)
    _, *operands = as_arrays(name, a, *([] if b is None else [b]))
    if function.nin != 1 + len(operands) or function.nout != 1:
        raise ValueError(f"{name}: needs {function.nin} operands and one result, and has {1 + len(operands)} operands")
    if function is subtract and a.dtype.kind != "b" and _combines(add, a.dtype, operands[0].dtype):
        function, operands = add, [-cast(operands[0], a.dtype)]
    if operands and _combines(function, a.dtype, operands[0].dtype):
        scatter.combine_at(a, indices, cast(operands[0], a.dtype), function)
    else:
        _apply_in_turn(function, name, a, indices, operands)


@extends(ufunc)
class UfuncMethods:
    def reduce(
        self: ufunc,
        array: ArrayLike,
        axis: Any = 0,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = True,
    ) -> Array:
        """Fold some axes by this function. One that is not associative, such as `subtract`, takes a step an element.

        >>> sr.maximum.reduce([[1, 5], [3, 4]])
        Array([3, 5])
        """
        return reduce_by(self, f"{self.__name__}.reduce", array, axis, dtype, only_out(out), keepdims, initial, where)

    def accumulate(self: ufunc, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Return the running fold along an axis.

        >>> sr.maximum.accumulate([1, 3, 2, 4])
        Array([1, 3, 3, 4])
        """
        return accumulate(self, array, axis, dtype, only_out(out))

    def reduceat(
        self: ufunc, array: ArrayLike, indices: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None
    ) -> Array:
        """Fold each slice that runs from one of `indices` to the next. The function must be associative.

        >>> sr.add.reduceat(sr.arange(6), [0, 2, 5])
        Array([1, 9, 5])
        """
        return reduce_at(self, array, indices, axis, dtype, only_out(out))

    def at(self: ufunc, a: Array, indices: Any, b: ArrayLike = None, /) -> None:
        """Apply the function in place to `a[indices]`, once for each time that an element is named.

        >>> a = sr.zeros(3)
        >>> sr.add.at(a, [0, 2, 2], 1)
        >>> a
        Array([1., 0., 2.])
        """
        apply_at(self, a, indices, b)
