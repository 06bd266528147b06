"""Convolutions and correlations, in any rank. Each mode is a part of the full convolution."""

import operator
from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import INT64
from shaderray._graph.view import Shape
from shaderray._numpy.creation.arrays import arange, zeros
from shaderray._numpy.inspection import where_it_is
from shaderray._numpy.manipulation.shapes import flip, section
from shaderray._numpy.math.arithmetic import rint
from shaderray._scipy.fft.arguments import as_floats, chosen_axes
from shaderray._scipy.signal.direct_sums import by_sums
from shaderray._scipy.signal.overlap_save import by_transforms

_BOUNDARIES = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap"}
_BOUNDARIES |= {"symm": "symmetric", "symmetric": "symmetric"}
# Transforms take about three passes over memory for each axis, which is the time of so many products for each sample.
_TAPS_ON_LINE, _TAPS_IN_BOX = 256, 64
_FEW_PRODUCTS = 1 << 22


def _operands(name: str, in1: ArrayLike, in2: ArrayLike, mode: str) -> list[Array]:
    x, y = as_arrays(name, in1, in2)
    if x.ndim != y.ndim:
        raise ValueError(f"{name}: in1 and in2 should have the same dimensionality, unlike {x.shape} and {y.shape}")
    _require_mode(name, mode)
    return [x, y]


def _require_mode(name: str, mode: str) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{name}: Mode {mode} is invalid; acceptable mode flags are 'valid', 'same', or 'full'")


def _part(name: str, first: Shape, second: Shape, mode: str) -> tuple[Shape, Shape]:
    """Return where the results of a mode start in the full convolution, and how many they are."""
    if mode == "full":
        return (0,) * len(first), tuple(n + m - 1 for n, m in zip(first, second))
    if mode == "same":
        return tuple((m - 1) // 2 for m in second), first
    if (least := tuple(map(min, first, second))) not in (first, second):
        raise ValueError(
            f"{name}: For 'valid' mode, one must be at least as large as the other in every dimension, unlike {first} "
            f"and {second}"
        )
    return tuple(n - 1 for n in least), tuple(abs(n - m) + 1 for n, m in zip(first, second))


def _by_transforms(name: str, x: Array, y: Array, mode: str, axes: Any = None) -> Array:
    if not x.size or not y.size:
        return zeros(0, device=x.device)
    if not (chosen := chosen_axes(name, x, axes)) and axes is not None:
        raise ValueError(f"{name}: when provided, axes cannot be empty")
    chosen = tuple(axis for axis in sorted(chosen) if x.shape[axis] > 1 < y.shape[axis])
    if any(1 < n != m > 1 and axis not in chosen for axis, (n, m) in enumerate(zip(x.shape, y.shape))):
        raise ValueError(f"{name}: incompatible shapes for in1 and in2: {x.shape} and {y.shape}")
    for axis in range(x.ndim) if mode == "same" else ():
        if x.shape[axis] == 1:
            y = section(y, axis, (y.shape[axis] - 1) // 2, (y.shape[axis] + 1) // 2)
    if not chosen:
        return x * y
    first, second = (tuple(each.shape[axis] for axis in chosen) for each in (x, y))
    part = _part(name, first, second, mode)
    dtype = np.result_type(as_floats(x).dtype, as_floats(y).dtype)
    x, y = sorted((x, y), key=lambda each: -prod(each.shape[axis] for axis in chosen))
    return by_transforms(build.cast(x, dtype), build.cast(y, dtype), chosen, *part)


def fftconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None) -> Array:
    """Return the convolution along `axes`, by default all, by way of transforms. The other axes broadcast.

    >>> sr.scipy.signal.fftconvolve([1, 2, 3], [1, 10]).round(6)
    Array([ 1., 12., 23., 30.])
    """
    x, y = _operands("fftconvolve", in1, in2, mode)
    return _by_transforms("fftconvolve", x, y, mode, axes)


def oaconvolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None) -> Array:
    """Return `fftconvolve`, which works in blocks too where one array is much the longer.

    >>> sr.scipy.signal.oaconvolve([1, 2, 3], [1, 10], "valid").round(6)
    Array([12., 23.])
    """
    x, y = _operands("oaconvolve", in1, in2, mode)
    return _by_transforms("oaconvolve", x, y, mode, axes)


def _is_quicker_by_transforms(x: Array, y: Array, counts: Shape) -> bool:
    """Integers are always summed: only their values could tell whether transforms would be exact."""
    kernel = min(x, y, key=lambda each: each.size)
    taps = _TAPS_ON_LINE if kernel.size == max(kernel.shape) else _TAPS_IN_BOX
    is_long = prod(counts) * kernel.size > max(taps * max(x.size + y.size, prod(counts)), _FEW_PRODUCTS)
    return is_long and np.result_type(x.dtype, y.dtype).kind in "fc"


def _convolved(name: str, x: Array, y: Array, mode: str, method: str) -> Array:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"{name}: Acceptable method flags are 'auto', 'direct', or 'fft', not {method!r}")
    if not x.ndim:
        return x * y
    if not x.size or not y.size:
        raise ValueError(f"{name}: the arrays cannot be empty, but have the shapes {x.shape} and {y.shape}")
    dtype, (starts, counts) = np.result_type(x.dtype, y.dtype), _part(name, x.shape, y.shape, mode)
    if method == "fft" or (method == "auto" and _is_quicker_by_transforms(x, y, counts)):
        found = _by_transforms(name, x, y, mode)
        is_rounded = dtype.kind not in "fc" and found.dtype.kind == "f"
        return build.cast(build.cast(rint(found), INT64) if is_rounded else found, dtype)
    x, y = sorted((x, y), key=lambda each: -each.size)
    return by_sums(build.cast(x, dtype), build.cast(y, dtype), starts, counts)


def convolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """Return the convolution of two arrays of one rank.

    >>> sr.scipy.signal.convolve([1, 2, 3], [1, 10])
    Array([ 1, 12, 23, 30])
    """
    x, y = _operands("convolve", in1, in2, mode)
    return _convolved("convolve", x, y, mode, method)


def _mirrored(x: Array) -> Array:
    return flip(x.conj() if x.dtype.kind == "c" else x)


def correlate(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> Array:
    """Return the cross-correlation of `in1` with the conjugate of `in2`, which have one rank.

    >>> sr.scipy.signal.correlate([1, 2, 3], [1, 10])
    Array([10, 21, 32,  3])
    """
    x, y = _operands("correlate", in1, in2, mode)
    return _convolved("correlate", x, _mirrored(y), mode, method)


def correlation_lags(in1_len: int, in2_len: int, mode: str = "full") -> Array:
    """Return the lag of each result of `correlate`.

    >>> sr.scipy.signal.correlation_lags(3, 2)
    Array([-1,  0,  1,  2])
    """
    _require_mode("correlation_lags", mode)
    n, m = operator.index(in1_len), operator.index(in2_len)
    (start,), (count,) = _part("correlation_lags", (n,), (m,), mode)
    start = (n + m - 1) // 2 - n // 2 if mode == "same" else start  # SciPy's, though one more for odd n and even m
    return arange(start - m + 1, start - m + 1 + count)


def _in_plane(name: str, in1: ArrayLike, in2: ArrayLike, mode: str, boundary: str, fillvalue: Any) -> Array:
    x, y = as_arrays(name, in1, in2)
    if not x.ndim == y.ndim == 2 or not x.size or not y.size:
        raise ValueError(f"{name}: inputs must both be 2-D arrays, and not empty; not {x.shape} and {y.shape}")
    _require_mode(name, mode)
    if boundary not in _BOUNDARIES:
        raise ValueError(f"{name}: Acceptable boundary flags are {tuple(_BOUNDARIES)}, not {boundary!r}")
    dtype, (starts, counts) = np.result_type(x.dtype, y.dtype), _part(name, x.shape, y.shape, mode)
    if name == "correlate2d":
        y, starts = _mirrored(y), tuple(m // 2 for m in y.shape) if mode == "same" else starts
    if mode == "valid" and y.size > x.size:
        x, y = y, x
    fill = {}
    if _BOUNDARIES[boundary] == "constant":
        value = where_it_is(fillvalue)
        if value.size != 1:
            raise ValueError(f"{name}: `fillvalue` must be scalar or an array with one element, not {value.shape}")
        if value.dtype.kind == "c" and dtype.kind != "c":
            raise ValueError(f"{name}: could not cast `fillvalue` directly to the output type, {dtype}")
        fill["constant_values"] = on_device(value.reshape(()).astype(dtype), x.device, name)
    return by_sums(build.cast(x, dtype), build.cast(y, dtype), starts, counts, _BOUNDARIES[boundary], **fill)


def convolve2d(in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Array:
    """Return the convolution of two matrices. The first goes on beyond its edges as `boundary` says.

    >>> sr.scipy.signal.convolve2d([[1, 2, 3]], [[1, 10]], "same", "wrap")
    Array([[31, 12, 23]])
    """
    return _in_plane("convolve2d", in1, in2, mode, boundary, fillvalue)


def correlate2d(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """Return the cross-correlation of two matrices. The first goes on beyond its edges as `boundary` says.

    >>> sr.scipy.signal.correlate2d([[1, 2, 3]], [[1, 10]], "valid")
    Array([[21, 32]])
    """
    return _in_plane("correlate2d", in1, in2, mode, boundary, fillvalue)
