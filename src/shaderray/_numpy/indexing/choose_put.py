"""Functions that choose among arrays, or write into one, by conditions or positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import mode_name, unless
from shaderray._array.assignment import as_value, deliver, require_writeable, write_where
from shaderray._array.conversion import as_arrays, asarray, common_device, on_device, promote, require_cast
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._compiler.limits import index_dtype
from shaderray._graph.dtypes import BOOL, INT64
from shaderray._numpy.creation.arrays import zeros_like
from shaderray._numpy.indexing.gather import gather_elements, take
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.manipulation.joining import stack
from shaderray._numpy.manipulation.shapes import along, broadcast_arrays
from shaderray._numpy.reductions.cumulative import cumsum

__all__ = ["choose", "piecewise", "place", "put", "put_along_axis", "putmask", "select"]


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """Return, for each element, the choice of the first condition that holds.

    >>> x = sr.arange(4)
    >>> sr.select([x < 1, x < 3], [x + 10, x * 2], -1)
    Array([10,  2,  4, -1])
    """
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(f"select: needs as many choices as conditions, not {len(choicelist)} for {len(condlist)}")
    device = common_device((*condlist, *choicelist, default), "select")
    result, *choices = promote("select", default, *choicelist, device=device)
    for condition, choice in reversed(list(zip(condlist, choices))):
        mask = on_device(condition, device, "select")
        if mask.dtype != BOOL:
            raise TypeError(f"select: a condition must be of bool, not of {mask.dtype}")
        result = where(mask, choice, result)
    return result


def _in_mode(indices: Array, size: int, mode: str, operation: str) -> Array:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{operation}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    wide = build.cast(indices, INT64)
    return wide if mode == "raise" or not size else wide % size if mode == "wrap" else clip(wide, 0, size - 1)


def choose(a: ArrayLike, choices: Sequence[ArrayLike], out: Array | None = None, mode: Any = "raise") -> Array:
    """Return, for each element, that of the choice which `a` numbers.

    >>> sr.choose([1, 0], [[1, 2], [30, 40]])
    Array([30,  2])
    """
    device, count, mode = common_device((a, choices), "choose"), len(choices), mode_name(mode)
    numbers = _in_mode(on_device(as_indices(a, device, "choose"), device, "choose"), count, mode, "choose")
    if mode == "raise":
        error = ValueError(f"choose: a number is not below {count}")
        numbers = unless((numbers < 0) | (numbers >= count), numbers, error)
    numbers, *options = broadcast_arrays(numbers, *promote("choose", *choices, device=device))
    return deliver(gather_elements(stack(options), [numbers], "choose"), out, "choose")


def _repeated(values: ArrayLike, target: Array, size: int, operation: str) -> Array:
    """Return `values` in the dtype of `target`, flat, and repeated or cut to `size`."""
    flat = as_value(values, target, operation).ravel()
    return flat if flat.size in (0, 1, size) else take(flat, build.iota(size, target.device), mode="wrap")


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: Any = "raise") -> None:
    """Write `v`, repeated as needed, at positions in the flattened array.

    >>> a = sr.arange(4)
    >>> sr.put(a, [0, 2], 9)
    >>> a
    Array([9, 1, 9, 3])
    """
    require_writeable(a, "put")
    mode = mode_name(mode)
    given = as_indices(ind, common_device((a, ind), "put"), "put").ravel()
    if mode != "raise" or given.dtype == BOOL:
        given = _in_mode(on_device(given, a.device, "put"), a.size, mode, "put")
    values = _repeated(v, a, given.size, "put")
    if values.size:
        a.flat[given] = values


def putmask(a: Array, mask: ArrayLike, values: ArrayLike) -> None:
    """Write `values[n]` at each flat position n where `mask` is true, repeating `values` as needed.

    >>> a = sr.arange(4)
    >>> sr.putmask(a, a > 1, -a)
    >>> a
    Array([ 0,  1, -2, -3])
    """
    require_writeable(a, "putmask")
    _, condition = as_arrays("putmask", a, mask)
    if condition.size != a.size:
        raise ValueError(f"putmask: a mask of shape {condition.shape} and an array of shape {a.shape} differ in size")
    source = _repeated(values, a, a.size, "putmask")
    if source.size:
        source = source.reshape(a.shape if source.size == a.size else ())
        write_where(a, source, build.cast(condition, BOOL).reshape(a.shape), "putmask")


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write `vals` in turn, repeated as needed, at the places where `mask` is true.

    >>> a = sr.arange(5)
    >>> sr.place(a, a > 1, [8, 9])
    >>> a
    Array([0, 1, 8, 9, 8])
    """
    require_writeable(arr, "place")
    condition = build.cast(as_arrays("place", arr, mask)[1], BOOL)
    if condition.size != arr.size:
        raise ValueError(f"place: a mask of shape {condition.shape} and an array of shape {arr.shape} differ in size")
    if isinstance(vals, Array | np.ndarray) and vals.ndim:
        require_cast(vals.dtype, arr.dtype, "safe", "place")
    source = as_value(vals, arr, "place").ravel()
    if source.size > 1:
        source = take(source, cumsum(condition, dtype=index_dtype(arr.size)) - 1, mode="wrap").reshape(arr.shape)
    elif source.size:
        source = source.reshape(())
    elif condition.any():
        raise ValueError("place: Cannot insert from an empty array!")
    if source.size:
        write_where(arr, source, condition.reshape(arr.shape), "place")


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Return, where each condition holds, its number or its function of those elements. One more serves the rest.

    A function gets `x[condition]`, which waits for the device. `select` and `where` do not.

    >>> x = sr.arange(4)
    >>> sr.piecewise(x, [x < 2], [lambda v: v + 10, -1])
    Array([10, 11, -1, -1])
    """
    device = common_device((x, condlist), "piecewise")
    points = asarray(on_device(x, device, "piecewise"))
    masks = build.cast(on_device(condlist, device, "piecewise"), BOOL)
    conditions = [masks] if not masks.ndim or (masks.ndim == 1 and points.ndim) else list(masks)
    if len(funclist) == len(conditions) + 1:
        conditions.append(~stack(conditions).any(axis=0) if conditions else build.constant(True, BOOL, device))
    elif len(funclist) != len(conditions):
        count = len(conditions)
        raise ValueError(f"piecewise: with {count} condition(s), either {count} or {count + 1} functions are expected")
    result = zeros_like(points)
    for condition, piece in zip(conditions, funclist):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := points[condition]).size:
            result[condition] = piece(chosen, *args, **kw)
    return result


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write along an axis, with separate `indices` for each position on the other axes.

    >>> a = sr.zeros((2, 2), int)
    >>> sr.put_along_axis(a, sr.asarray([[1], [0]]), 7, axis=1)
    >>> a.tolist()
    [[0, 7], [7, 0]]
    """
    name = "put_along_axis"
    require_writeable(arr, name)
    given = as_indices(indices, common_device((arr, indices), name), name, IndexError)
    if given.dtype == BOOL:
        raise IndexError(f"{name}: indices must be integers, not bool")
    if given.ndim != (1 if axis is None else arr.ndim):
        raise ValueError(f"{name}: indices of shape {given.shape} do not suit shape {arr.shape} and axis {axis}")
    if axis is None:
        arr.flat[given] = values
        return
    index = [along(build.iota(size, arr.device), other, arr.ndim) for other, size in enumerate(arr.shape)]
    index[normalize_axis_index(axis, arr.ndim, name)] = given
    arr[tuple(index)] = values
