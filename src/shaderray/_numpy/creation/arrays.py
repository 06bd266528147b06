"""New arrays. They are expressions like any other, so they take no memory until they are stored."""

import math
import operator
from typing import Any, Literal, overload

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import as_shape, axis_order, refuse, to_host
from shaderray._array.assignment import fitted
from shaderray._array.conversion import WEAK, as_arrays, asarray, common_device, on_device
from shaderray._array.loans import fresh
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, DeviceLike, DTypeLike
from shaderray._array.traced_numbers import decide, on_host
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import FLOAT16, FLOAT32, FLOAT64, INTP, supported
from shaderray._graph.view import Shape
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import along, broadcast_to, moveaxis, reshaped
from shaderray._numpy.math.arithmetic import floor

__all__ = [
    "arange", "empty", "empty_like", "eye", "full", "full_like", "identity", "linspace", "meshgrid", "ones",
    "ones_like", "zeros", "zeros_like",
]  # fmt: skip


def _filled(name: str, shape: Shape, value: ArrayLike, dtype: DTypeLike, order: Any, device: DeviceLike) -> Array:
    """`order` is 'C', 'F', or the axes from the outermost in memory."""
    if isinstance(order := "C" if order is None else order, str):
        if order.upper() not in ("C", "F"):
            raise ValueError(f"{name}: order must be 'C' or 'F', not {order!r}")
        order = range(len(shape))[:: 1 if order.upper() == "C" else -1]
    wanted = None if dtype is None else supported(dtype, name)
    if math.prod(shape) * np.dtype(wanted).itemsize >= 1 << 63:
        raise ValueError(f"{name}: an array of shape {shape} is too big")
    if type(value) in (int, float) and wanted is not None:  # the usual case needs no conversion
        return fresh(build.copy_in_order(build.stretch(build.constant(value, wanted, resolve(device)), shape), order))
    values = asarray(value, wanted, device=device)
    result = build.copy_in_order(fitted(values, shape, name), order)
    return result if values.ndim else fresh(result)


def full(
    shape: Any,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
    like: None = None,
) -> Array:
    """Return an array filled with `fill_value`.

    >>> sr.full(2, 7)
    Array([7, 7])
    """
    refuse("full", like=like)
    return _filled("full", as_shape(shape, "full"), fill_value, dtype, order, device)


def zeros(
    shape: Any, dtype: DTypeLike = None, order: str = "C", *, device: DeviceLike = None, like: None = None
) -> Array:
    """Return an array of zeros.

    >>> sr.zeros(2)
    Array([0., 0.])
    """
    refuse("zeros", like=like)
    return _filled("zeros", as_shape(shape, "zeros"), 0.0, dtype, order, device)


def ones(
    shape: Any, dtype: DTypeLike = None, order: str = "C", *, device: DeviceLike = None, like: None = None
) -> Array:
    """Return an array of ones.

    >>> sr.ones(2, sr.int8)
    Array([1, 1], dtype=int8)
    """
    refuse("ones", like=like)
    return _filled("ones", as_shape(shape, "ones"), 1.0, dtype, order, device)


def empty(
    shape: Any, dtype: DTypeLike = None, order: str = "C", *, device: DeviceLike = None, like: None = None
) -> Array:
    """Return an array whose values are not specified.

    >>> sr.empty((2, 3)).shape
    (2, 3)
    """
    refuse("empty", like=like)
    return _filled("empty", as_shape(shape, "empty"), 0.0, dtype, order, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Return an array of `fill_value` with the shape, dtype, memory order and device of `a`.

    >>> sr.full_like(sr.arange(2), 7.5)
    Array([7, 7])
    """
    x = on_device(a, common_device((a,), "full_like", device), "full_like")
    sizes = x.shape if shape is None else as_shape(shape, "full_like")
    axes = axis_order(x, order, "full_like") if len(sizes) == x.ndim else "F" if order == "F" else "C"
    return _filled("full_like", sizes, fill_value, x.dtype if dtype is None else dtype, axes, device or x.device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Return zeros in the form of `a`.

    >>> sr.zeros_like(sr.arange(2))
    Array([0, 0])
    """
    return full_like(a, 0, dtype, order, subok, shape, device=device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Return ones in the form of `a`.

    >>> sr.ones_like(sr.arange(2))
    Array([1, 1])
    """
    return full_like(a, 1, dtype, order, subok, shape, device=device)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """Return an array in the form of `prototype`, whose values are not specified.

    >>> sr.empty_like(sr.arange(2)).shape
    (2,)
    """
    return full_like(prototype, 0, dtype, order, subok, shape, device=device)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
    like: None = None,
) -> Array:
    """Return evenly spaced numbers from `start` up to, but without, `stop`.

    >>> sr.arange(1, 2, 0.25)
    Array([1.  , 1.25, 1.5 , 1.75])
    """
    refuse("arange", like=like)
    if start is None and stop is None:
        raise TypeError("arange: needs at least stop")
    given = (
        0 if start is None or stop is None else start,
        start if stop is None else stop,
        1 if step is None else step,
    )
    place = resolve(device) if device is not None else common_device(given, "arange")
    start, stop, step = (value if type(value) in WEAK else to_host(value, "arange")[()] for value in given)
    kinds = [supported(np.asarray(value).dtype, "arange") for value in (start, stop, step)] if dtype is None else []
    wanted = supported(np.result_type(INTP, *kinds) if dtype is None else dtype, "arange")
    if step == 0:
        raise ZeroDivisionError(f"arange: the step from {start} to {stop} is zero")
    steps = (stop - start) / step
    steps = min(steps.real, steps.imag) if isinstance(steps, complex) else steps
    if not math.isfinite(steps):
        raise ValueError(f"arange: cannot count the steps of {step} from {start} to {stop}")
    size = max(math.ceil(steps), 0)
    if steps == 0 and stop != start and math.copysign(1, steps) > 0:  # the quotient underflowed
        size = 1

    # As NumPy does: the first two numbers are cast, and the rest go on from them in that dtype.
    head = np.array([start, start + step][:size], wanted)
    if size <= 2:
        return asarray(head, device=place)
    if wanted.kind == "b":
        raise TypeError(f"arange: a range of bools has at most two elements, not {size}")
    first, second = head.astype(FLOAT32) if wanted == FLOAT16 else head
    with np.errstate(all="ignore"):
        difference = second - first
    if first == 0 and difference == 1 and wanted.kind != "c" and math.copysign(1, first) > 0:
        return build.cast(build.cast(build.iota(size, place), first.dtype), wanted)
    first, second, difference = (build.constant(x, first.dtype, place) for x in (first, second, difference))
    return build.cast(_progression(first, second, difference, shape=(size,)), wanted)


@macro
def _progression(first: Array, second: Array, difference: Array, shape: Shape) -> Array:
    places = build.iota(shape[0], first.device)
    numbers = build.cast(places, first.dtype) * difference + first
    return where(places == 0, first, where(places == 1, second, numbers)) if first.dtype.kind in "fc" else numbers


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = ...,
    endpoint: bool = ...,
    retstep: Literal[False] = ...,
    dtype: DTypeLike = ...,
    axis: int = ...,
    *,
    device: DeviceLike = ...,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = ...,
    endpoint: bool = ...,
    retstep: bool = ...,
    dtype: DTypeLike = ...,
    axis: int = ...,
    *,
    device: DeviceLike = ...,
) -> Any: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """Return `num` evenly spaced numbers from `start` to `stop`.

    >>> sr.linspace(0, 1, 3)
    Array([0. , 0.5, 1. ])
    """
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"linspace: the number of samples, {num}, must not be negative")
    place = resolve(device) if device is not None else common_device((start, stop), "linspace")
    # Ends that are on the host stay there, and reach the kernel as parameters.
    ends: list[Any] = [end if isinstance(end, (Array, *WEAK)) else on_host(np.asarray, end) for end in (start, stop)]
    working = supported(np.result_type(*(getattr(end, "dtype", end) for end in ends), 1.0), "linspace")
    first, last = (
        asarray(x, working, device=place) if isinstance(x, Array) else on_host(np.asarray, x, working) for x in ends
    )
    span, intervals = last - first, num - 1 if decide(endpoint) else num
    places = reshaped(build.iota(num, place), (num, *(1,) * span.ndim))
    numbers = build.cast(places, working)
    step = span / intervals if intervals > 0 else np.full((), np.nan)[()]
    if intervals <= 0:
        numbers = numbers * span
    elif isinstance(step, Array) or decide((step == 0).any()):
        numbers = where(step == 0, numbers / intervals * span, numbers * step)
    else:
        numbers = numbers * step
    numbers = numbers + first
    if decide(endpoint) and num > 1:
        numbers = where(places == num - 1, last, numbers)
    if dtype is not None and supported(dtype, "linspace").kind in "iu":
        numbers = floor(numbers)
    result = moveaxis(asarray(numbers, dtype), 0, axis)
    return (result, build.as_result(asarray(step, device=place))) if decide(retstep) else result


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = FLOAT64,
    order: str = "C",
    *,
    device: DeviceLike = None,
    like: None = None,
) -> Array:
    """Return a matrix with ones on diagonal `k`, and zeros elsewhere.

    >>> sr.eye(2, 3, 1, sr.int64).tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    refuse("eye", like=like)
    rows, columns = (build.iota(size, resolve(device)) for size in as_shape((N, N if M is None else M), "eye"))
    return (columns - rows[:, None] == operator.index(k)).astype(supported(dtype, "eye"), order)


def identity(n: int, dtype: DTypeLike = None, *, like: None = None) -> Array:
    """Return the identity matrix.

    >>> sr.identity(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    return eye(n, dtype=dtype, like=like)


def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    """Return a grid of coordinates for each of the vectors.

    >>> [grid.tolist() for grid in sr.meshgrid([1, 2], [7])]
    [[[1, 2]], [[7, 7]]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    grids = []
    for number, x in enumerate(as_arrays("meshgrid", *xi) if xi else []):
        axis = 1 - number if indexing == "xy" and number < 2 <= len(xi) else number
        grids.append(along(x, axis, len(xi)))
    if not decide(sparse):
        shape = build.broadcast_shapes([grid.shape for grid in grids], "meshgrid")
        grids = [broadcast_to(grid, shape) for grid in grids]
    return tuple(grid.copy() if decide(copy) else grid for grid in grids)
