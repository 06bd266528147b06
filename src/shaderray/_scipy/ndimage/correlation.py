"""Correlation and convolution.

Terms are added in SciPy's order, so float64 has its bits and integers are truncated alike. Only a long run of weights
with a float result goes to the kernel of `numpy.correlate`, which has an order of its own.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import arrays_within, from_host, on_device
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import FLOAT32, FLOAT64, INT32, INT64, DType
from shaderray._graph.view import Shape, contiguous_strides
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.arithmetic import add, subtract
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.math.sliding_products import sliding_products
from shaderray._runtime.backend import Device
from shaderray._scipy.ndimage.arguments import (
    chosen_axes,
    fill_value,
    holds,
    image,
    one_mode,
    output_for,
    reach_before,
    reaches_before,
    spread_axes,
    truncated,
    working_float,
)
from shaderray._scipy.ndimage.windows import extended, is_constant, on_axis, runs_of, stored, tap

Weights: TypeAlias = Array | NDArray[Any]
_Listed: TypeAlias = Array | tuple[float, ...]  # weights in C order; a macro takes those of the host as an option

_EPSILON = float(np.finfo(np.float64).eps)
_LONG_RUN, _MANY_TAPS = 24, 96


def _scaled(x: Array, weight: Any) -> Array:
    if isinstance(weight, Array):  # where it is zero, SciPy does not read the element
        return build.apply(primitives.TIMES, x.dtype, x, weight) if x.dtype.kind == "f" else x * weight
    return x if weight == 1 else x * build.constant(weight, x.dtype, x.device)


def _line_terms(taps: list[Array], weights: tuple[float, ...]) -> Iterator[Array]:
    """Taps whose weights mirror each other share a product. In float32 the middle, likely the largest, comes last."""
    middle, is_odd = divmod(len(weights), 2)
    for sign, join in ((1, add), (-1, subtract)) if is_odd else ():
        if all(abs(weights[k] - sign * weights[~k]) <= _EPSILON for k in range(middle)):
            order = range(middle + 1) if taps[0].dtype == FLOAT32 else (middle, *range(middle))
            return (_scaled(taps[k] if k == middle else join(taps[k], taps[~k]), weights[k]) for k in order)
    return (_scaled(taps[k], weights[k]) for k in range(-1, len(weights) - 1))


@kept_on_device
def _table(weights: tuple[float, ...], dtype: DType, device: Device) -> Array:
    return from_host(np.array(weights, dtype), device, "correlate")


def _long_terms(padded: Array, weights: Array, used: NDArray[np.bool_], shape: Shape) -> Iterator[Array]:
    """Yield a term for each run of weights. The array is taken as one long line, so that short rows waste no tile."""
    axis = max(reversed(range(used.ndim)), key=used.shape.__getitem__)
    turned = stored(moveaxis(padded, axis, -1).copy("C"))
    line, steps = turned.ravel(), list(contiguous_strides(turned.shape))
    steps.insert(axis, steps.pop())
    span = 1 + sum((size - 1) * step for size, step in zip(shape, steps))
    for corner, length in runs_of(used, axis):
        start, taps = sum(at * step for at, step in zip(corner, steps)), on_axis(length, axis, used.ndim, 1)
        sums = sliding_products(line[start : start + span + length - 1], tap(weights, corner, taps).ravel(), span)
        yield view_of(sums, sums._view._replace(shape=shape, strides=tuple(steps)))


@macro
def _correlated(
    x: Array, weights: _Listed, fill: Array, window: Shape, before: Shape, mode: str, is_line: bool, dtype: DType
) -> Array:
    """Compute in the dtype of `fill`."""
    is_given = isinstance(weights, tuple)
    used = np.abs(weights).reshape(window) if is_given and not is_line else np.ones(window)
    used = ~(used <= _EPSILON)
    count = int(used.sum())
    if not count:
        return build.stretch(build.constant(0, dtype, x.device), x.shape).copy()
    padded = extended(build.cast(x, fill.dtype), window, before, mode, fill, count)
    listed: Any = weights if isinstance(weights, tuple) else build.cast(weights, fill.dtype)
    terms: Iterator[Array]
    if dtype.kind == "f" and max(window, default=1) >= _LONG_RUN and count >= max(_MANY_TAPS, used.size // 2):
        table = _table(listed, fill.dtype, x.device) if is_given else listed
        terms = _long_terms(padded, table.reshape(window), used, x.shape)
    elif is_line and is_given:
        terms = _line_terms([tap(padded, corner, x.shape) for corner in np.ndindex(window)], listed)
    else:
        corners = list(np.ndindex(window))
        order = [k for k in range(-is_line, len(corners) - is_line) if used.flat[k]]
        terms = (
            _scaled(tap(padded, corners[k], x.shape), listed[k] if is_given else listed[k % len(corners), ...])
            for k in order
        )
    return truncated(reduce(add, terms), dtype).copy("K")


def _working_dtype(x: Array, weights: Weights, cval: Any, dtype: DType) -> DType:
    """Integers stay integers under whole weights. That is exact, and needs no float64."""
    wide = INT64 if max(x.itemsize, dtype.itemsize) == 8 else INT32
    if x.dtype.kind != "f" and dtype.kind != "f" and holds(wide, cval):
        if isinstance(weights, Array):
            return working_float(x.dtype, dtype) if weights.dtype.kind == "f" else wide
        if (abs(weights) < 2**31).all() and (weights == np.rint(weights)).all():
            return wide
    return working_float(x.dtype, dtype)


def weighted_sums(
    name: str, x: Array, weights: Weights, before: Shape, mode: str, cval: Any, dtype: DType, is_line: bool
) -> Array:
    """Return the sum of the products of each window with `weights`, which have the rank of `x`, as `dtype`."""
    cval = cval if is_constant(mode) else 0
    if x.dtype.kind == "c" or weights.dtype.kind == "c":
        if x.dtype.kind != "c" and np.iscomplexobj(cval):
            raise ValueError(f"{name}: Cannot provide a complex-valued cval when the input is real")

        def part(of_x: str, of_weights: str) -> Array:
            plane, factors, fill = getattr(x, of_x), getattr(weights, of_weights), getattr(cval, of_x)
            return weighted_sums(name, plane, factors, before, mode, fill, np.finfo(dtype).dtype, is_line)

        if weights.dtype.kind != "c":
            return from_parts(part("real", "real"), part("imag", "real"))
        if x.dtype.kind != "c":
            return from_parts(part("real", "real"), part("real", "imag"))
        return from_parts(part("real", "real") - part("imag", "imag"), part("real", "imag") + part("imag", "real"))
    if not x.size:
        return build.cast(x, dtype)
    fill = fill_value(name, cval, build.constant(0, _working_dtype(x, weights, cval, dtype), x.device))
    listed = weights.ravel() if isinstance(weights, Array) else tuple(weights.ravel().tolist())
    return _correlated(x, listed, fill, weights.shape, before, mode, is_line, dtype)


def along_axis(name: str, x: Array, weights: Any, axis: int, mode: Any, cval: Any, dtype: DType) -> Array:
    """Correlate with an odd number of weights on the host, about their middle."""
    shaped = np.reshape(np.asarray(weights, FLOAT64), on_axis(len(weights), axis, x.ndim, 1))
    before = on_axis(len(weights) // 2, axis, x.ndim)
    return weighted_sums(name, x, shaped, before, one_mode(name, mode), cval, dtype, is_line=True)


def _weights(name: str, value: ArrayLike, x: Array, is_flipped: bool) -> Weights:
    """Return the factors as they meet the window. Those on the host stay there, and become a kernel's parameters."""
    weights: Any = np.asarray(value) if next(arrays_within(value), None) is None else on_device(value, x.device, name)
    if not isinstance(weights, Array) and weights.dtype.kind != "c":
        weights = weights.astype(FLOAT64)
    if is_flipped:
        weights = weights[(*(slice(None, None, -1),) * weights.ndim, ...)]
    elif weights.dtype.kind == "c":
        weights = weights.conj()
    found: Weights = weights
    return found


def _of_line(name: str, input: Any, given: Any, axis: int, output: Any, mode: str, cval: Any, origin: int) -> Array:
    x, is_flipped = image(name, input, given, output), name == "convolve1d"
    weights = _weights(name, given, x, is_flipped)
    if weights.ndim != 1 or not weights.size:
        raise RuntimeError(f"{name}: no filter weights given; they must be a vector, not of shape {weights.shape}")
    out = output_for(name, output, x, is_complex=weights.dtype.kind == "c")
    axis = normalize_axis_index(axis, x.ndim, name)
    before = on_axis(reach_before(name, weights.size, origin, is_flipped), axis, x.ndim)
    weights = weights.reshape(on_axis(weights.size, axis, x.ndim, 1))
    return out.of(weighted_sums(name, x, weights, before, one_mode(name, mode), cval, out.dtype, is_line=True))


def _of_box(name: str, input: Any, given: Any, output: Any, mode: str, cval: Any, origin: Any, axes: Any) -> Array:
    x, is_flipped = image(name, input, given, output), name == "convolve"
    axes = chosen_axes(name, axes, x.ndim)
    weights = spread_axes(name, "weights", _weights(name, given, x, is_flipped), axes, x.ndim)
    before = reaches_before(name, weights.shape, origin, axes, is_flipped)
    out = output_for(name, output, x, is_complex=weights.dtype.kind == "c")
    return out.of(weighted_sums(name, x, weights, before, one_mode(name, mode), cval, out.dtype, is_line=False))


def correlate1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Correlate each line along an axis with `weights`.

    >>> sr.scipy.ndimage.correlate1d(sr.asarray([1, 2, 4]), [1, 0, 10])
    Array([21, 41, 42])
    """
    return _of_line("correlate1d", input, weights, axis, output, mode, cval, origin)


def convolve1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Convolve each line along an axis with `weights`.

    >>> sr.scipy.ndimage.convolve1d(sr.asarray([1, 2, 4]), [1, 0, 10])
    Array([12, 14, 24])
    """
    return _of_line("convolve1d", input, weights, axis, output, mode, cval, origin)


def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the sum of each window's products with `weights`, or with their conjugates.

    >>> sr.scipy.ndimage.correlate(sr.asarray([[1, 2], [3, 4]]), [[1, 0], [0, 10]], mode="constant").tolist()
    [[10, 20], [30, 41]]
    """
    return _of_box("correlate", input, weights, output, mode, cval, origin, axes)


def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the sum of each window's products with the reversed `weights`.

    >>> sr.scipy.ndimage.convolve(sr.asarray([[1, 2], [3, 4]]), [[1, 0], [0, 10]], mode="constant").tolist()
    [[14, 20], [30, 40]]
    """
    return _of_box("convolve", input, weights, output, mode, cval, origin, axes)
