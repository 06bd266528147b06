"""Sampled functions: interpolation, derivatives, integrals and convolution."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import mode_name
from shaderray._array.assignment import as_value
from shaderray._array.conversion import (
    WEAK,
    as_arrays,
    common_device,
    convert,
    on_device,
    promote,
    require_cast,
)
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, is_among
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import section
from shaderray._numpy.math.arithmetic import isnan, maximum, minimum
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.math.sliding_products import sliding_products
from shaderray._numpy.reductions.cumulative import along_axis, cumsum, diff
from shaderray._numpy.reductions.sums_extremes import sum as sum_of
from shaderray._numpy.sorting.sorts import order_of
from shaderray._numpy.statistics.moments import inexact

__all__ = ["convolve", "correlate", "gradient", "interp", "trapezoid", "unwrap"]

_MODES = ("valid", "same", "full")  # in the order of NumPy's numbers for them


def _on_the_line(x: Array, x0: Array, x1: Array, f0: Array, f1: Array) -> Array:
    slope = (f1 - f0) / (x1 - x0)
    forward, backward = slope * (x - x0) + f0, slope * (x - x1) + f1
    # An infinite sample spoils the line from its own end only.
    return where(x == x0, f0, where(isnan(forward), where(f0 == f1, f0, backward), forward))


def interp(
    x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: ArrayLike = None, right: ArrayLike = None, period: Any = None
) -> Array:
    """Return the values at `x` of the broken line through `fp` at the ascending `xp`. As in NumPy, they have 64 bits.

    >>> sr.interp([0, 1.5, 9], [1, 2], [10, 20])
    Array([10., 15., 20.])
    """
    x, xp, fp = as_arrays("interp", x, xp, fp)
    if xp.ndim != 1 or xp.shape != fp.shape or (x.size and not xp.size):
        raise ValueError(f"interp: xp and fp need one dimension of one length, not shapes {xp.shape} and {fp.shape}")
    require_cast(np.result_type(x.dtype, xp.dtype), FLOAT64, "safe", "interp")
    x, xp, fp = build.cast(x, FLOAT64), build.cast(xp, FLOAT64), build.cast(fp, np.result_type(fp.dtype, FLOAT64))
    if decide(period == 0):
        raise ValueError("interp: the period must not be zero")
    if not x.size:
        return convert(x, fp.dtype, "C")
    if period is not None:
        x, xp = x % abs(period), xp % abs(period)
        order = order_of(xp)
        xp, fp = pick(xp, 0, order), pick(fp, 0, order)
        xp, fp = concatenate([xp[-1:] - abs(period), xp, xp[:1] + abs(period)]), concatenate([fp[-1:], fp, fp[:1]])
        left = right = None
    below, above = (fp[end, ...] if y is None else as_value(y, fp, "interp") for end, y in ((0, left), (-1, right)))
    return build.as_result(_interpolated(x, xp, fp, below, above))


@macro
def _interpolated(x: Array, xp: Array, fp: Array, below: Array, above: Array) -> Array:
    passed = algorithms.search(xp, x, "right")
    sides = maximum(passed - 1, 0), minimum(passed, len(xp) - 1)

    def around(samples: Array) -> list[Array]:
        return [pick(samples, 0, side) for side in sides]

    result = _on_the_line(x, *around(xp), *around(fp.real))
    if fp.dtype.kind == "c":
        result = from_parts(result, _on_the_line(x, *around(xp), *around(fp.imag)))
    if len(xp) > 1:
        result = where(isnan(x), x, result)
    return where(x > xp[-1, ...], above, where(x < xp[0, ...], below, result))


def _slopes(f: Array, spacing: Any, edge_order: int) -> Array:
    """Differentiate the last axis. `spacing` is a number, or the gaps between the samples."""
    chords = diff(f) / spacing
    first, last = chords[..., :1], chords[..., -1:]
    if getattr(spacing, "ndim", 0):
        # The parabola through three samples has each chord's slope at the middle of that chord.
        before, after = spacing[:-1], spacing[1:]
        inner = (chords[..., :-1] * after + chords[..., 1:] * before) / (before + after)
    else:
        inner = (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
    if decide(edge_order == 2):
        first, last = 2 * first - inner[..., :1], 2 * last - inner[..., -1:]
    return concatenate([first, inner, last], -1, dtype=f.dtype, casting="unsafe")


def _spacing(given: Any, f: Array, axis: int) -> Any:
    if type(given) in WEAK:
        return given
    _, positions = as_arrays("gradient", f, given)
    if positions.shape not in ((), (f.shape[axis],)):
        raise ValueError(f"gradient: positions of shape {positions.shape} do not match axis {axis} of shape {f.shape}")
    positions = build.cast(positions, inexact(positions.dtype))
    return (diff(positions) if positions.ndim else positions).astype(f.real.dtype)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Any = None, edge_order: int = 1) -> Any:
    """Return the derivative along each axis, by central differences. `varargs` are spacings, or positions.

    >>> sr.gradient([0, 1, 4, 9], 0.5)
    Array([ 2.,  4.,  8., 10.])
    """
    x = on_device(f, common_device((f, *varargs), "gradient"), "gradient")
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim, "gradient")
    if len(varargs) <= 1 and not any(on_device(given, x.device, "gradient").ndim for given in varargs):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError(f"gradient: {len(varargs)} spacings do not match {len(axes)} axes")
    if not is_among(edge_order, 1, 2) or any(decide(x.shape[place] <= edge_order) for place in axes):
        raise ValueError(f"gradient: edge_order={edge_order} must be 1 or 2, and below the sizes in shape {x.shape}")
    if x.dtype.kind == "b":
        raise TypeError("gradient: cannot subtract bools")
    x = build.cast(x, inexact(x.dtype))
    results = tuple(
        along_axis(partial(_slopes, spacing=_spacing(given, x, place), edge_order=edge_order), x, place)
        for place, given in zip(axes, varargs)
    )
    return results[0] if len(results) == 1 else results


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """Integrate along an axis by the trapezoidal rule, over the positions `x` or the spacing `dx`.

    >>> sr.trapezoid([[1, 2, 3]], dx=2)
    Array([8.])
    """
    heights = on_device(y, common_device((y, x, dx), "trapezoid"), "trapezoid")
    along = normalize_axis_index(axis, heights.ndim, "trapezoid")
    if x is not None:
        positions = on_device(x, heights.device, "trapezoid")
        dx = (
            diff(positions)[(..., *(None,) * (heights.ndim - 1 - along))]
            if positions.ndim == 1
            else diff(positions, 1, axis)
        )
    return sum_of((section(heights, along, 1, None) + section(heights, along, None, -1)) * dx / 2.0, axis)


def _sequences(operation: str, a: ArrayLike, v: ArrayLike, mode: str, least_rank: int) -> list[Array]:
    arrays = promote(operation, *as_arrays(operation, a, v))
    if not all(x.size and least_rank <= x.ndim <= 1 for x in arrays):
        raise ValueError(f"{operation}: needs two sequences that are not empty, not shapes {[x.shape for x in arrays]}")
    if mode not in _MODES:
        raise ValueError(f"{operation}: mode must be 'full', 'same' or 'valid', not {mode!r}")
    return [x.reshape(x.size) for x in arrays]


def _sliding_products(signal: Array, kernel: Array, mode: str) -> Array:
    """Return the inner product of `kernel` with each window of a `signal` that is no shorter."""
    width = len(kernel)
    return sliding_products(signal, kernel, len(signal) + {"valid": 1 - width, "same": 0, "full": width - 1}[mode])


def convolve(a: ArrayLike, v: ArrayLike, mode: Any = "full") -> Array:
    """Return the convolution of two sequences, summed directly.

    >>> sr.convolve([1, 2, 3], [1, 10])
    Array([ 1, 12, 23, 30])
    """
    mode = mode_name(mode, _MODES)
    signal, kernel = sorted(_sequences("convolve", a, v, mode, 0), key=len, reverse=True)
    return _sliding_products(signal, kernel[::-1], mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> Array:
    """Return the cross-correlation of `a` with the conjugate of `v`, summed directly.

    >>> sr.correlate([1, 2, 3], [1, 10])
    Array([21, 32])
    """
    mode = mode_name(mode, _MODES)
    first, second = _sequences("correlate", a, v, mode, 1)
    if len(first) < len(second):
        return _sliding_products(second.conj(), first, mode)[::-1].copy()
    return _sliding_products(first, second.conj(), mode)


@macro
def _unwrapped(x: Array, period: Array, limit: Array, axis: int) -> Array:
    steps = diff(x, axis=axis)
    half = period // 2 if period.dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    # A step of just half a period keeps its direction.
    wrapped = where((wrapped == -half) & (steps > 0) & (half + half == period), half, wrapped)
    corrections = cumsum(where(abs(steps) < limit, 0, wrapped - steps), axis)
    first, rest = section(x, axis, 0, 1), section(x, axis, 1, None)
    return concatenate([build.cast(part, period.dtype) for part in (first, rest + corrections)], axis)


def unwrap(p: ArrayLike, discont: ArrayLike = None, axis: int = -1, *, period: ArrayLike = 2 * np.pi) -> Array:
    """Return `p` with whole periods added, so that no step along an axis exceeds `discont` or half a period.

    >>> sr.unwrap([0, 1, 2, -1, 0], period=4)
    Array([0, 1, 2, 3, 4])
    """
    x = on_device(p, common_device((p, discont, period), "unwrap"), "unwrap")
    if not x.ndim:
        raise ValueError("unwrap: needs an array of 1 or more dimensions")
    length = promote("unwrap", x, period)[1]
    limit = length / 2 if discont is None else promote("unwrap", length, discont)[1]
    return _unwrapped(x, length, limit, normalize_axis_index(axis, x.ndim, "unwrap"))
