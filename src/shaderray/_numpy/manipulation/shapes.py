"""Changing the shape and the order of axes. All of these give views where NumPy does."""

import operator
from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import Any, overload

from numpy.exceptions import AxisError
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import as_shape, axis_order, integers, require_rank
from shaderray._array.conversion import as_arrays, asarray, convert
from shaderray._array.ndarray import READ_ONLY, Array, ArrayLike, view_of
from shaderray._array.traced_numbers import decide
from shaderray._graph.view import Shape, View

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "expand_dims",
    "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "permute_dims", "ravel", "reshape", "rollaxis", "rot90",
    "squeeze", "swapaxes", "tile", "transpose",
]  # fmt: skip

_normalized = lru_cache(maxsize=1024)(normalize_axis_tuple)


def reshaped(x: Array, shape: Shape) -> Array:
    """Return `x` in a `shape` of the same size: a view if possible, and otherwise a copy."""
    view = x._view.reshape(shape)
    return reshaped(x.copy(), shape) if view is None else view_of(x, view)


def with_rank(x: Array, rank: int) -> Array:
    """Return `x` with enough leading axes of size 1 to have `rank` axes."""
    return x if x.ndim >= rank else reshaped(x, (1,) * (rank - x.ndim) + x.shape)


def section(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    """Return the view `start:stop` along an axis, which must not be negative."""
    return x[(slice(None),) * axis + (slice(start, stop),)]


def along(x: Array, axis: int, rank: int) -> Array:
    """Return the elements of `x` along one of `rank` axes, the others having size 1."""
    return reshaped(x, tuple(x.size if other == axis else 1 for other in range(rank)))


def read_only(x: Array, view: View) -> Array:
    """Return a view of `x` that cannot be written through."""
    result = view_of(x, view)
    result._mode = READ_ONLY
    return result


@lru_cache(maxsize=1024)
def _completed(old: Shape, wanted: Shape) -> Shape:
    """Return a new shape for as many elements, with its -1 filled in."""
    total, known = prod(old), prod(size for size in wanted if size >= 0)
    unknown = sum(size < 0 for size in wanted)
    if unknown > 1 or ((known == 0 or total % known) if unknown else known != total):
        raise ValueError(f"reshape: cannot reshape an array of shape {old} into shape {wanted}")
    return as_shape([total // known if size < 0 else size for size in wanted], "reshape")


def reshape(a: ArrayLike, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    """Return the elements of `a` in a new shape, one of whose sizes may be -1.

    >>> sr.reshape(sr.arange(6), (2, -1)).tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    x = asarray(a)
    sizes = _completed(x.shape, integers(shape))
    if order in ("K", "k"):
        raise ValueError("reshape: order 'K' is not permitted")
    if order != "C" and (order in ("F", "f") or axis_order(x, order, "reshape") != tuple(range(x.ndim))):
        return reshape(x.T, sizes[::-1], copy=copy).T
    if copy is False and x._view.reshape(sizes) is None:
        raise ValueError(f"reshape: copy=False, but strides {x.strides} of shape {x.shape} cannot give {sizes}")
    return reshaped(x.copy() if decide(copy) else x, sizes)


def ravel(a: ArrayLike, order: str = "C") -> Array:
    """Return the elements in one contiguous dimension.

    >>> sr.ravel([[1, 2], [3, 4]], order="F")
    Array([1, 3, 2, 4])
    """
    x = asarray(a)
    ordered = x if order == "C" else transpose(x, axis_order(x, order, "ravel"))
    return reshaped(convert(ordered, x.dtype, "C", copy=False), (x.size,))


def transpose(a: ArrayLike, axes: Any = None) -> Array:
    """Return a view with the axes permuted; by default, reversed.

    >>> sr.transpose(sr.ones((1, 2, 3)), (1, 2, 0)).shape
    (2, 3, 1)
    """
    x = asarray(a)
    if axes is None:
        return view_of(x, x._view.transpose(range(x.ndim)[::-1]))
    order, rank = integers(axes), x.ndim
    if len(order) != rank:
        raise ValueError(f"transpose: axes {order} don't match an array of shape {x.shape}")
    return view_of(x, x._view.transpose(_normalized(order, rank, "transpose")))


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Return a view with two axes exchanged.

    >>> sr.swapaxes(sr.ones((1, 2, 3)), 0, -1).shape
    (3, 2, 1)
    """
    x = asarray(a)
    first, second = (normalize_axis_index(axis, x.ndim, "swapaxes") for axis in (axis1, axis2))
    return transpose(x, [{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)])


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Return a view with the last two axes exchanged.

    >>> sr.matrix_transpose(sr.ones((1, 2, 3))).shape
    (1, 3, 2)
    """
    return swapaxes(require_rank(asarray(x), 2, "matrix_transpose"), -1, -2)


def moveaxis(a: ArrayLike, source: Any, destination: Any) -> Array:
    """Return a view with some axes moved, and the others in their old order.

    >>> sr.moveaxis(sr.ones((1, 2, 3)), 0, -1).shape
    (2, 3, 1)
    """
    x = asarray(a)
    return view_of(x, x._view.transpose(_moving(integers(source), integers(destination), x.ndim)))


@lru_cache(maxsize=1024)
def _moving(source: Shape, destination: Shape, rank: int) -> Shape:
    moved, places = (normalize_axis_tuple(axes, rank, "moveaxis") for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"moveaxis: source {source} and destination {destination} differ in length")
    order = [axis for axis in range(rank) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return tuple(order)


def expand_dims(a: ArrayLike, axis: Any) -> Array:
    """Return a view with new axes of size 1.

    >>> sr.expand_dims(sr.ones(2), (0, -1)).shape
    (1, 2, 1)
    """
    x, count = asarray(a), len(integers(axis))
    new, sizes = normalize_axis_tuple(integers(axis), x.ndim + count, "expand_dims"), iter(x.shape)
    return reshape(x, [1 if place in new else next(sizes) for place in range(x.ndim + count)])


def _each(change: Callable[[Array], Array], values: tuple[ArrayLike, ...]) -> Any:
    results = tuple(change(asarray(value)) for value in values)
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(a: ArrayLike, /) -> Array: ...
@overload
def atleast_1d(*arys: ArrayLike) -> Any: ...
def atleast_1d(*arys: ArrayLike) -> Any:
    """Return a view of each array with at least one dimension.

    >>> sr.atleast_1d(7)
    Array([7])
    """
    return _each(lambda x: with_rank(x, 1), arys)


@overload
def atleast_2d(a: ArrayLike, /) -> Array: ...
@overload
def atleast_2d(*arys: ArrayLike) -> Any: ...
def atleast_2d(*arys: ArrayLike) -> Any:
    """Return a view of each array with at least two dimensions.

    >>> sr.atleast_2d([1, 2]).shape
    (1, 2)
    """
    return _each(lambda x: with_rank(x, 2), arys)


@overload
def atleast_3d(a: ArrayLike, /) -> Array: ...
@overload
def atleast_3d(*arys: ArrayLike) -> Any: ...
def atleast_3d(*arys: ArrayLike) -> Any:
    """Return a view of each array with at least three dimensions.

    >>> sr.atleast_3d([1, 2]).shape
    (1, 2, 1)
    """
    return _each(lambda x: x if x.ndim >= 3 else with_rank(x, 2)[..., None], arys)


def squeeze(a: ArrayLike, axis: Any = None) -> Array:
    """Return a view without the given axes of size 1; by default, without any.

    >>> sr.squeeze(sr.ones((1, 2, 1))).shape
    (2,)
    """
    x = asarray(a)
    ones = [place for place, size in enumerate(x.shape) if size == 1]
    is_any = axis is None or (not x.ndim and axis in (0, -1))  # NumPy lets these pass for a 0-d array
    dropped = ones if is_any else normalize_axis_tuple(axis, x.ndim, "squeeze")
    if not set(dropped) <= set(ones):
        raise ValueError(f"squeeze: axis {axis} of an array of shape {x.shape} does not have size 1")
    return view_of(x, x._view.transpose([place for place in range(x.ndim) if place not in dropped]))


def flip(m: ArrayLike, axis: Any = None) -> Array:
    """Return a view with the given axes reversed; by default, all of them.

    >>> sr.flip(sr.arange(3))
    Array([2, 1, 0])
    """
    x = asarray(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, "flip")
    return view_of(x, x._view.flip(axes)) if x.ndim else x[()]


def fliplr(m: ArrayLike) -> Array:
    """Return a view with the columns reversed.

    >>> sr.fliplr([[1, 2], [3, 4]]).tolist()
    [[2, 1], [4, 3]]
    """
    return flip(require_rank(asarray(m), 2, "fliplr"), 1)


def flipud(m: ArrayLike) -> Array:
    """Return a view with the rows reversed.

    >>> sr.flipud([[1, 2], [3, 4]]).tolist()
    [[3, 4], [1, 2]]
    """
    return flip(require_rank(asarray(m), 1, "flipud"), 0)


def rot90(m: ArrayLike, k: int = 1, axes: Any = (0, 1)) -> Array:
    """Return a view turned by `k` right angles, from the first of `axes` toward the second.

    >>> sr.rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    x, turns = asarray(m), operator.index(k) % 4
    if len(integers(axes)) != 2:
        raise ValueError(f"rot90: needs two axes, not {axes}")
    first, second = normalize_axis_tuple(integers(axes), x.ndim, "rot90")
    flipped = flip(x, ((), second, (first, second), first)[turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def broadcast_shapes(*args: Any) -> Shape:
    """Return the shape to which all the given ones broadcast.

    >>> sr.broadcast_shapes((3, 1), 4)
    (3, 4)
    """
    return build.broadcast_shapes([as_shape(shape, "broadcast_shapes") for shape in args], "broadcast_shapes")


def broadcast_to(array: ArrayLike, shape: Any, subok: bool = False) -> Array:
    """Return a read-only view of `array` stretched to `shape`.

    >>> sr.broadcast_to(sr.arange(2), (2, 2)).tolist()
    [[0, 1], [0, 1]]
    """
    x, sizes = asarray(array), as_shape(shape, "broadcast_to")
    if not build.fits_broadcast(x.shape, sizes):
        raise ValueError(f"broadcast_to: an array of shape {x.shape} cannot be broadcast to shape {sizes}")
    return read_only(x, x._view.broadcast_to(sizes))


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Return the arrays in their common shape. Those that were stretched are read-only.

    >>> [x.shape for x in sr.broadcast_arrays(sr.ones((3, 1)), sr.ones(4))]
    [(3, 4), (3, 4)]
    """
    arrays = as_arrays("broadcast_arrays", *args) if args else []
    shape = build.broadcast_shapes([x.shape for x in arrays], "broadcast_arrays")
    return tuple(asarray(x) if x.shape == shape else broadcast_to(x, shape) for x in arrays)


def tile(A: ArrayLike, reps: Any) -> Array:
    """Return `A` repeated `reps` times along each axis.

    >>> sr.tile(sr.arange(2), (2, 2)).tolist()
    [[0, 1, 0, 1], [0, 1, 0, 1]]
    """
    x, counts = asarray(A), as_shape(reps, "tile")
    view = x._view.broadcast_to((1,) * (len(counts) - x.ndim) + x.shape)
    counts = (1,) * (x.ndim - len(counts)) + counts
    steps = [(count, 0, size, stride) for count, size, stride in zip(counts, view.shape, view.strides)]
    axes = [axis for step in steps for axis in (step[:2], step[2:]) if axis[0] != 1]
    repeated = View(x.dtype, tuple(size for size, _ in axes), tuple(stride for _, stride in axes), view.offset)
    return reshaped(view_of(x, repeated).copy(), tuple(count * size for count, size in zip(counts, view.shape)))


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Return a view in which `axis` lies before the axis that is now at `start`.

    >>> sr.rollaxis(sr.ones((2, 3, 4)), 2).shape
    (4, 2, 3)
    """
    x = asarray(a)
    axis = normalize_axis_index(axis, x.ndim, "rollaxis")
    if not -x.ndim <= start <= x.ndim:
        raise AxisError(f"rollaxis: start must be from {-x.ndim} to {x.ndim}, not {start}")
    start += x.ndim if start < 0 else 0
    return moveaxis(x, axis, start - (axis < start))
