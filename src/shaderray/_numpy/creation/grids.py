"""Grids of coordinates, and index builders."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import index_exp, ndindex, s_

from shaderray._array import build
from shaderray._array.arguments import as_shape, mode_name, refuse, to_host, unless
from shaderray._array.conversion import common_device, on_device, promote
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array, ArrayLike, DeviceLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import BOOL, INT32, INT64, INTP, supported
from shaderray._graph.view import Shape, contiguous_strides
from shaderray._numpy.creation.arrays import arange, empty, linspace
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._numpy.manipulation.shapes import along, moveaxis, with_rank

__all__ = [
    "c_", "fromfunction", "index_exp", "indices", "ix_", "mgrid", "ndindex", "ogrid", "r_", "ravel_multi_index", "s_",
    "unravel_index",
]  # fmt: skip


def _grid(vectors: Sequence[Array], is_sparse: bool) -> Any:
    """Return each vector along its own axis; or, all of them broadcast and stacked."""
    axes = tuple(along(x, axis, len(vectors)) for axis, x in enumerate(vectors))
    return axes if decide(is_sparse) else stack([build.stretch(x, tuple(map(len, vectors))) for x in axes])


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """Return the index of every position in an array of a shape, along each axis.

    >>> sr.indices((1, 2)).tolist()
    [[[0, 0]], [[0, 1]]]
    """
    shape, wanted = as_shape(tuple(dimensions), "indices"), supported(dtype, "indices")
    if not shape and not decide(sparse):
        return empty(0, wanted)
    return _grid([build.iota(size, resolve(None)).astype(wanted) for size in shape], sparse)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, like: None = None, **kwargs: Any
) -> Any:
    """Return `function` of the coordinates of a grid, an array for each axis.

    >>> sr.fromfunction(lambda i, j: 10 * i + j, (2, 2), dtype=int).tolist()
    [[0, 1], [10, 11]]
    """
    refuse("fromfunction", like=like)
    sizes = as_shape(tuple(shape), "fromfunction")
    return function(*(build.stretch(x, sizes).copy() for x in indices(sizes, dtype, sparse=True)), **kwargs)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Return index arrays that select every combination of some vectors of indices or masks.

    >>> sr.arange(9).reshape(3, 3)[sr.ix_([0, 2], [1])].tolist()
    [[1], [7]]
    """
    device, vectors = common_device(args, "ix_"), []
    for given in args:
        x = on_device(given, device, "ix_", INTP if isinstance(given, Sequence) and not given else None)
        if x.ndim != 1:
            raise ValueError(f"ix_: each index must be a vector, not of shape {x.shape}")
        vectors.append(x.nonzero()[0] if x.dtype == BOOL else x)
    return _grid(vectors, is_sparse=True)  # type: ignore[no-any-return]


def _bounds(item: slice) -> tuple[Any, Any, Any]:
    """Return the start, stop and step of a slice, as numbers on the host, since they set a shape."""
    given = (0 if item.start is None else item.start, item.stop, 1 if item.step is None else item.step)
    start, stop, step = (to_host(value, "indexing")[()] if isinstance(value, Array) else value for value in given)
    return start, stop, step


class _Grid:
    def __init__(self, is_sparse: bool, doc: str) -> None:
        self._is_sparse, self.__doc__ = is_sparse, doc

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice) and not np.iscomplexobj(_bounds(key)[2]):
            return arange(*_bounds(key))
        ranges = []
        numbers: list[Any] = []
        for start, stop, step in map(_bounds, (key,) if isinstance(key, slice) else key):
            if np.iscomplexobj(step):
                numbers += start, stop, abs(step)
                count = int(abs(step))
                step = (stop - start) / float(count - 1) if count != 1 else 1
            else:
                numbers += start, stop, step
                count = math.ceil((stop - start) / step)
            ranges.append((start, step, count))
        dtype = np.result_type(0, *numbers)
        vectors = [(arange(count, dtype=dtype) * step + start).astype(dtype) for start, step, count in ranges]
        return vectors[0] if isinstance(key, slice) else _grid(vectors, self._is_sparse)


mgrid = _Grid(False, "Index it with slices for a dense grid. An imaginary step is a count of points, with the stop.")
ogrid = _Grid(True, "As `mgrid`, with an array for each axis, which broadcast together.")


class _Joiner:
    def __init__(self, name: str, directive: tuple[int, int, int], doc: str) -> None:
        """The `directive` is the axis to join along, the least rank, and where an array of fewer axes puts its own."""
        self._name, self._directive, self.__doc__ = name, directive, doc

    def _parse(self, text: str) -> tuple[int, ...]:
        if text in ("r", "c"):
            raise NotImplementedError(f"{self._name}: shaderray has no matrix class, which {text!r} asks for")
        try:
            numbers = tuple(map(int, text.split(",")))
        except ValueError:
            raise ValueError(f"{self._name}: unknown directive {text!r}") from None
        return (numbers + self._directive[len(numbers) :])[:3]

    def __getitem__(self, key: Any) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        axis, rank, place = self._parse(items.pop(0)) if items and isinstance(items[0], str) else self._directive
        device = common_device(items, self._name)
        values = [_range(item, device) if isinstance(item, slice) else item for item in items]
        pieces = []
        for x in promote(self._name, *values, device=device) if values else ():
            added = max(rank - x.ndim, 0)
            first = place + added + 1 if place < 0 else place
            pieces.append(
                moveaxis(with_rank(x, rank), range(added, rank), range(first, first + x.ndim)) if added else x
            )
        return concatenate(pieces, axis)


def _range(item: slice, device: DeviceLike) -> Array:
    start, stop, step = _bounds(item)
    if np.iscomplexobj(step):
        return linspace(start, stop, int(abs(step)), device=device)
    return arange(start, stop, step, device=device)


r_ = _Joiner("r_", (0, 1, -1), "Index it with arrays, numbers and slices to join them along the first axis.")
c_ = _Joiner("c_", (-1, 2, 0), "As `r_`, along the last axis, taking vectors as columns.")


def _flat_strides(shape: Shape, order: str, operation: str) -> tuple[Shape, Any]:
    """Return the step of a flat index along each axis, and the narrowest dtype that can hold it."""
    if order not in ("C", "F"):
        raise ValueError(f"{operation}: order must be 'C' or 'F', not {order!r}")
    if math.prod(shape) >= 1 << 63:
        raise ValueError(f"{operation}: an array of shape {shape} is too big")
    strides = contiguous_strides(shape) if order == "C" else contiguous_strides(shape[::-1])[::-1]
    return strides, INT32 if math.prod(shape) < 1 << 31 else INT64


def _within(given: Any, size: int, operation: str) -> Any:
    error = ValueError(f"{operation}: an index is out of bounds for size {size}")
    return unless((given < 0) | (given >= size), given, error)


def unravel_index(indices: ArrayLike, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """Return the coordinates, in an array of `shape`, of some flat indices.

    >>> sr.unravel_index([1, 5], (2, 3))
    (Array([0, 1]), Array([1, 2]))
    """
    name, sizes = "unravel_index", as_shape(shape, "unravel_index")
    device, (strides, dtype) = common_device([indices], name), _flat_strides(sizes, order, name)
    flat = on_device(_within(as_indices(indices, device, name), math.prod(sizes), name), device, name, dtype)
    if flat.ndim and not sizes:
        raise ValueError(f"{name}: a 0-d array takes one index, not an array of shape {flat.shape}")
    return tuple(build.as_result((flat // stride % size).astype(INTP)) for size, stride in zip(sizes, strides))


def ravel_multi_index(multi_index: Sequence[ArrayLike], dims: Any, mode: Any = "raise", order: str = "C") -> Array:
    """Return the flat indices of some coordinates. One that is out of range raises, wraps or is clipped.

    >>> sr.ravel_multi_index(([0, 1], [1, 2]), (2, 3))
    Array([1, 5])
    """
    name, sizes = "ravel_multi_index", as_shape(dims, "ravel_multi_index")
    device, (strides, dtype) = common_device([multi_index], name), _flat_strides(sizes, order, name)
    modes = [mode_name(rule) for rule in (mode if np.ndim(mode) else [mode] * len(sizes))]
    if not len(multi_index) == len(modes) == len(sizes):
        raise ValueError(f"{name}: shape {sizes} does not match {len(multi_index)} indices and {len(modes)} modes")
    flat = build.constant(0, dtype, device)
    for item, size, stride, rule in zip(multi_index, sizes, strides, modes):
        if rule not in ("raise", "wrap", "clip"):
            raise ValueError(f"{name}: mode must be 'raise', 'wrap' or 'clip', not {rule!r}")
        given = as_indices(item, device, name)
        if rule == "raise" or not size:
            x = on_device(_within(given, size, name), device, name)
        else:
            x = on_device(given, device, name, INT64)
            x = x % size if rule == "wrap" else x.clip(0, size - 1)
        flat = flat + build.cast(x, dtype) * stride
    return build.as_result(flat.astype(INTP))
