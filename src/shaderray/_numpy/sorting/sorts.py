"""Sorting. There is one algorithm, and it is stable."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import as_arrays, promote
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import sorts_values
from shaderray._graph.dtypes import INT32, INTP
from shaderray._graph.primitives import entry_dtype
from shaderray._numpy import algorithms
from shaderray._numpy.algorithms import search
from shaderray._numpy.indexing.gather import pick, take
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.reductions.cumulative import along_axis

__all__ = ["argpartition", "argsort", "lexsort", "partition", "searchsorted", "sort", "sort_complex", "top_k"]


def order_of(rows: Array, descending: bool | None = False) -> Array:
    """Return, as int32, the positions that sort the last axis. NaN comes last in both directions."""
    if not rows.size:
        return build.stretch(build.constant(0, INT32, rows.device), rows.shape).copy()
    if decide(descending):
        rows = -rows if rows.dtype.kind in "fc" else ~rows
    return algorithms.argsort(rows)


def sorted_rows(rows: Array, descending: bool | None = False) -> Array:
    if rows.size and not decide(descending):
        return _sorted_by_halves(rows) if _has_too_many_entries(rows) else algorithms.sort(rows)
    return algorithms.permute_last(rows, order_of(rows, descending))


def _has_too_many_entries(rows: Array) -> bool:
    """Tell whether an array fits in a buffer, but not the entries by which it would be sorted."""
    target = rows.device._backend.target
    is_past = rows.nbytes <= target.max_bytes < rows.size * entry_dtype(rows.dtype).itemsize
    return is_past and rows.dtype.kind != "c" and not sorts_values(rows.dtype, target)


def _sorted_by_halves(rows: Array) -> Array:
    table = reshaped(rows, (rows.size // rows.shape[-1], rows.shape[-1]))
    parts = table if len(table) > 1 else table[0]
    first, second = sorted_rows(parts[: len(parts) // 2]), sorted_rows(parts[len(parts) // 2 :])
    return reshaped(concatenate([first, second]) if len(table) > 1 else _merged(first, second), rows.shape)


def _merged(first: Array, second: Array) -> Array:
    """Join two sorted vectors. Among equal elements, those of the `first` stay ahead."""
    places = build.cast(build.iota(first.size + second.size, first.device), INT32)
    landings = algorithms.search(second, first, "left") + places[: first.size]
    passed = algorithms.search(landings, places, "left")  # how many of the first have landed before each place
    return where(pick(landings, 0, passed) == places, pick(first, 0, passed), pick(second, 0, places - passed))


def order_by_keys(keys: Iterable[Array]) -> Array:
    """As `order_of`, by several keys, of which the last counts most."""
    first, *others = keys
    order = order_of(first)
    for key in others:
        order = algorithms.permute_last(order, order_of(algorithms.permute_last(key, order)))
    return order


def _prepared(operation: str, a: ArrayLike, axis: int | None, *kth: Any, **options: Any) -> tuple[Array, int]:
    """Return the array and the axis to sort. NumPy judges the other arguments, on an array with no rows."""
    (x,) = as_arrays(operation, a)
    if axis is None or (not x.ndim and operation.startswith("arg")):
        x = reshaped(x, (x.size,))
    axis = normalize_axis_index(0 if axis is None or not decide(axis) else axis, x.ndim, operation)
    places = [np.asarray(given) for given in kth]
    try:
        getattr(np, operation)(np.empty((0, x.shape[axis])), *places, **options)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{operation}: {error}") from None
    if x.size and any(((k < -x.shape[axis]) | (k >= x.shape[axis])).any() for k in places):
        raise ValueError(f"{operation}: kth={kth[0]} is out of bounds for an axis of size {x.shape[axis]}")
    return x, axis


def _positions(x: Array, axis: int, descending: bool | None = False) -> Array:
    order = moveaxis(order_of(moveaxis(x, axis, -1), descending), -1, axis)
    return order.astype(INTP, order="C")


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """Return a copy that is sorted along an axis, with NaN last. Every `kind` is stable.

    >>> sr.sort([3, 1, 2], descending=True)
    Array([3, 2, 1])
    """
    x, axis = _prepared("sort", a, axis, kind=kind, order=order, stable=stable)
    return along_axis(lambda rows: sorted_rows(rows, descending), x, axis)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """Return the positions that sort an axis. Equal elements keep their order, whatever the `kind`.

    >>> sr.argsort([30, 10, 30, 20])
    Array([1, 3, 0, 2])
    """
    return _positions(*_prepared("argsort", a, axis, kind=kind, order=order, stable=stable), descending)


def partition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool | None = False,
) -> Array:
    """Return a copy in which the elements at `kth` part the smaller from the larger. It is wholly sorted.

    >>> sr.partition([3, 4, 1, 2], 1)[:2]
    Array([1, 2])
    """
    x, axis = _prepared("partition", a, axis, kth, kind=kind, order=order)
    return along_axis(lambda rows: sorted_rows(rows, descending), x, axis)


def argpartition(
    a: ArrayLike,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
    descending: bool | None = False,
) -> Array:
    """Return the positions that partition an axis at `kth`. They sort it wholly.

    >>> sr.argpartition([3, 4, 1, 2], 1)[:2]
    Array([2, 3])
    """
    return _positions(*_prepared("argpartition", a, axis, kth, kind=kind, order=order), descending)


def top_k(
    a: ArrayLike, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[Array, Array]:
    """Return the `k` largest or smallest elements along an axis, in order, and their positions. NaN counts last.

    >>> sr.top_k([1, 5, 3, 5], 3)
    (Array([5, 5, 3]), Array([1, 3, 2]))
    """
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode must be 'largest' or 'smallest', not {mode!r}")
    (x,), k = as_arrays("top_k", a), operator.index(k)
    x = reshaped(x, (x.size,)) if axis is None else x
    axis = normalize_axis_index(axis or 0, x.ndim, "top_k")
    if k < 0 or (x.size and k > x.shape[axis]):
        raise ValueError(f"top_k: k={k} is out of bounds for an axis of size {x.shape[axis]}")
    rows = moveaxis(x, axis, -1)
    positions = order_of(rows, mode == "largest")[..., :k]
    values = algorithms.permute_last(rows, positions)
    return moveaxis(values, -1, axis), moveaxis(build.cast(positions, INTP), -1, axis)


def lexsort(keys: Any, axis: int = -1) -> Array:
    """Return the positions that sort by several keys, of which the last counts most.

    >>> sr.lexsort(([2, 1, 3], [1, 1, 0]))
    Array([2, 1, 0])
    """
    if not len(keys):
        raise TypeError("lexsort: needs at least one key")
    arrays = as_arrays("lexsort", *keys)
    if len({key.shape for key in arrays}) > 1:
        raise ValueError(f"lexsort: all keys must have one shape, not {[key.shape for key in arrays]}")
    if not arrays[0].ndim:
        return build.as_result(build.constant(0, INTP, arrays[0].device))
    axis = normalize_axis_index(axis, arrays[0].ndim, "lexsort")
    return moveaxis(order_by_keys(moveaxis(key, axis, -1) for key in arrays), -1, axis).astype(INTP, order="C")


def sort_complex(a: ArrayLike) -> Array:
    """Return complex numbers, sorted along the last axis by their real parts and then their imaginary ones.

    >>> sr.sort_complex([2, 1 + 3j, 1])
    Array([1.+0.j, 1.+3.j, 2.+0.j])
    """
    x = sort(a)
    return build.cast(x, np.sort_complex(np.empty(0, x.dtype)).dtype)


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    """Return where the values `v` would go in the sorted vector `a`.

    >>> sr.searchsorted(sr.asarray([1, 3, 3, 5]), [3, 6], side="right")
    Array([3, 4])
    """
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    ordered, values = promote("searchsorted", *as_arrays("searchsorted", a, v))
    if ordered.ndim != 1:
        raise ValueError(f"searchsorted: the sorted array must have one dimension, not shape {ordered.shape}")
    if sorter is not None:
        ordered, shape = take(ordered, sorter), ordered.shape
        if ordered.shape != shape:
            raise ValueError(f"searchsorted: sorter has shape {ordered.shape}, but the array has shape {shape}")
    if not ordered.size:
        return build.as_result(build.stretch(build.constant(0, INTP, values.device), values.shape).copy())
    return build.as_result(build.cast(search(ordered, values, side), INTP))
