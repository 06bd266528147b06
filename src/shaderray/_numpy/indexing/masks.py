"""Finding elements. Where the shape of a result depends on the data, one count is downloaded."""

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.assignment import deliver
from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._compiler.limits import MOST_ELEMENTS, require_countable
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, INT32, INTP, UINT32, DType
from shaderray._graph.tracing import running
from shaderray._numpy.algorithms import scan, search
from shaderray._numpy.indexing.gather import pick, take
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._runtime.laziness import before_counting

__all__ = ["argwhere", "compress", "extract", "flatnonzero", "nonzero"]


def true_places(x: Array) -> Array:
    """Return the places of the true elements of the flattened `x`, as int32. Do not write to them: `x` keeps them."""
    if running:
        return _found_places(x)
    cell = x._cell
    with x.device._backend.lock:
        if type(cell.as_index) is not tuple or cell.as_index[0] != x._view:
            before_counting(x.device)
            cell.as_index = x._view, _found_places(x)
        places: Array = cell.as_index[1]
    return places


def _found_places(x: Array) -> Array:
    if not x.size:
        return build.iota(0, x.device)
    require_countable(x.size, "nonzero")
    target = x.device._backend.target
    mask, most = build.cast(x, BOOL), min(target.max_bytes, MOST_ELEMENTS) // INT32.itemsize
    if x.size > most:  # its counts would not fit in one buffer
        return concatenate([_found_places(mask.ravel()[k : k + most]) + k for k in range(0, x.size, most)])
    if target.draws or target.language == "numpy":
        counts = scan("add", build.cast(mask, INT32).ravel())
        return search(counts, build.iota(int(counts[-1]), x.device), "right")
    tiles = -(-x.size // primitives.MARKED_TILE)
    words = tiles * primitives.MARKED_TILE // 32
    marks = build.make(primitives.MARKS, UINT32, (words + tiles,), x.device, [build.operand(mask.ravel())])
    ends = scan("add", marks[words:])
    return build.make(primitives.PLACES, INT32, (int(ends[-1]),), x.device, map(build.operand, (marks, ends)))


def true_coordinates(x: Array, dtype: DType = INT32) -> list[Array]:
    """Return the coordinates of the true elements of `x`, a vector for each axis."""
    places, found = true_places(x), []
    if x.ndim > 1:
        places = build.cast(places, UINT32)  # which divides faster
    for size in x.shape[:0:-1]:
        divisor = build.constant(size, UINT32, x.device)
        found.append(build.apply("remainder", UINT32, places, divisor))
        places = build.apply("floor_divide", UINT32, places, divisor)
    return [build.cast(part, dtype) for part in (places, *reversed(found))]


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero, an array for each axis.

    >>> sr.nonzero(sr.asarray([[0, 7], [8, 0]]))
    (Array([0, 1]), Array([1, 0]))
    """
    x = asarray(a)
    if not x.ndim:
        raise ValueError("nonzero: a 0-d array has no indices; use atleast_1d first")
    return tuple(true_coordinates(x, INTP))


def flatnonzero(a: ArrayLike) -> Array:
    """Return the indices of the elements that are not zero, in the flattened array.

    >>> sr.flatnonzero(sr.asarray([[0, 7], [8, 0]]))
    Array([1, 2])
    """
    return build.cast(true_places(asarray(a)), INTP)


def argwhere(a: ArrayLike) -> Array:
    """Return the indices of the elements that are not zero, a row for each element.

    >>> sr.argwhere(sr.asarray([[0, 7], [8, 0]])).tolist()
    [[0, 1], [1, 0]]
    """
    x = asarray(a)
    return stack(nonzero(x), axis=1) if x.ndim else argwhere(x[None])[:, :0]


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None) -> Array:
    """Return the slices along an axis at which `condition` is true; by default, of the flattened array.

    >>> sr.compress([False, True], sr.asarray([[1, 2], [3, 4]]), axis=1).tolist()
    [[2], [4]]
    """
    mask, x = as_arrays("compress", condition, a)
    if mask.ndim != 1:
        raise ValueError(f"compress: the condition must have one dimension, not shape {mask.shape}")
    x = x.ravel() if axis is None or not x.ndim else x
    axis = normalize_axis_index(0 if axis is None or not decide(axis) else axis, x.ndim, "compress")
    if mask.size > x.shape[axis]:
        return take(x, true_places(mask), axis, out)
    return deliver(pick(x, axis, true_places(mask)), out, "compress")


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """Return the elements at which `condition` is true, both flattened.

    >>> sr.extract(sr.arange(4) > 1, sr.arange(4))
    Array([2, 3])
    """
    mask, x = as_arrays("extract", condition, arr)
    return compress(mask.ravel(), x)
