"""Gaussian and uniform filters. They take an axis at a time, and as in SciPy each pass ends in the result's dtype."""

from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import as_float
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import INT32, DType, real_dtype
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import add
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._scipy.ndimage.arguments import (
    chosen_axes,
    fill_value,
    holds,
    image,
    one_mode,
    output_for,
    per_axis,
    reach_before,
    truncated,
    working_float,
)
from shaderray._scipy.ndimage.correlation import along_axis
from shaderray._scipy.ndimage.windows import extended, is_constant, on_axis, sliding

_NO_SIGMA = 1e-15
_MOST_WHOLE_TERMS = 1 << 15  # of 16 bits, whose sum int32 holds


@lru_cache(maxsize=64)
def _gaussian(sigma: float, order: int, radius: int) -> NDArray[Any]:
    """Return the sampled bell, or its derivative, which is the bell times a polynomial; reversed, to correlate with."""
    places, variance = np.arange(-radius, radius + 1), sigma * sigma
    bell, factor = np.exp(-0.5 / variance * places**2), np.ones(1)
    for _ in range(order):
        factor = np.append(0, factor * (1 / -variance)) + np.append(factor[1:] * np.arange(1, factor.size), (0, 0))
    weights: NDArray[Any] = np.vander(places.astype(float), order + 1, increasing=True) @ factor * (bell / bell.sum())
    return weights[::-1]


def _gaussian_weights(name: str, sigma: Any, order: int, truncate: float, radius: Any) -> NDArray[Any]:
    sigma = as_float(sigma, name)
    radius = int(truncate * sigma + 0.5) if radius is None else radius
    if not isinstance(radius, Integral) or int(radius) < 0:
        raise ValueError(f"{name}: Radius must be a nonnegative integer, not {radius}")
    if order < 0:
        raise ValueError(f"{name}: order must be non-negative, not {order}")
    if not sigma:
        raise ZeroDivisionError(f"{name}: sigma must not be zero")
    return _gaussian(sigma, order, int(radius))


def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """Convolve each line along an axis with a Gaussian, or with its derivative of some `order`.

    >>> sr.scipy.ndimage.gaussian_filter1d(sr.asarray([0, 100, 0]), 1)
    Array([29, 40, 29])
    """
    name = "gaussian_filter1d"
    x, weights = image(name, input, output), _gaussian_weights(name, sigma, order, truncate, radius)
    out = output_for(name, output, x)
    return out.of(along_axis(name, x, weights, normalize_axis_index(axis, x.ndim, name), mode, cval, out.dtype))


def gaussian_filter(
    input: ArrayLike,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Array:
    """Convolve with a Gaussian. `sigma`, `order`, `mode` and `radius` may differ for each axis.

    >>> sr.scipy.ndimage.gaussian_filter(sr.asarray([[0, 100], [0, 0]]), 1).tolist()
    [[22, 41], [12, 22]]
    """
    name = "gaussian_filter"
    x = image(name, input, output)
    out, axes = output_for(name, output, x), chosen_axes(name, axes, x.ndim)
    options = {"sigma": sigma, "order": order, "mode": mode, "radius": radius}
    for axis, width, degree, edge, reach in zip(axes, *(per_axis(name, *item, len(axes)) for item in options.items())):
        if as_float(width, name) > _NO_SIGMA:
            x = along_axis(
                name, x, _gaussian_weights(name, width, degree, truncate, reach), axis, edge, cval, out.dtype
            )
    return out.of(x)


@macro
def _means(x: Array, fill: Array, axis: int, size: int, before: int, mode: str, dtype: DType) -> Array:
    """Compute in the dtype of `fill`."""
    window, reaches = on_axis(size, axis, x.ndim, 1), on_axis(before, axis, x.ndim)
    sums = sliding(add, extended(build.cast(x, fill.dtype), window, reaches, mode, fill, size), axis, size)
    if sums.dtype.kind == "f":
        return truncated(sums / size, dtype)
    return truncated(where(sums < 0, sums + (size - 1), sums) // size, dtype)


def _uniform(name: str, x: Array, axis: int, size: int, origin: int, mode: Any, cval: Any, dtype: DType) -> Array:
    before, mode = reach_before(name, size, origin), one_mode(name, mode)
    cval = cval if is_constant(mode) else 0
    if x.dtype.kind == "c":
        parts = (x.real, cval.real), (x.imag, cval.imag)
        return from_parts(*(_uniform(name, p, axis, size, origin, mode, c, real_dtype(dtype)) for p, c in parts))
    if not x.size:
        return x
    is_whole = x.dtype.kind != "f" and dtype.kind in "biu" and x.itemsize <= 2 and size <= _MOST_WHOLE_TERMS
    working = INT32 if is_whole and holds(x.dtype, cval) else working_float(x.dtype, dtype)
    return _means(x, fill_value(name, cval, build.constant(0, working, x.device)), axis, size, before, mode, dtype)


def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Return the mean of each `size` neighbours along an axis.

    >>> sr.scipy.ndimage.uniform_filter1d(sr.asarray([3.0, 6.0, 0.0]), 3)
    Array([4., 3., 2.])
    """
    name = "uniform_filter1d"
    x = image(name, input, output)
    out, axis = output_for(name, output, x), normalize_axis_index(axis, x.ndim, name)
    if size < 1:
        raise RuntimeError(f"{name}: incorrect filter size {size}")
    return out.of(_uniform(name, x, axis, int(size), origin, mode, cval, out.dtype))


def uniform_filter(
    input: ArrayLike,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Return the mean of each window. `size`, `mode` and `origin` may differ for each axis.

    >>> sr.scipy.ndimage.uniform_filter(sr.asarray([[9.0, 0.0], [0.0, 0.0]])).tolist()
    [[4.0, 2.0], [2.0, 1.0]]
    """
    name = "uniform_filter"
    x = image(name, input, output)
    out, axes = output_for(name, output, x), chosen_axes(name, axes, x.ndim)
    options = {"size": size, "origin": origin, "mode": mode}
    for axis, length, shift, edge in zip(axes, *(per_axis(name, *item, len(axes)) for item in options.items())):
        if length > 1:
            x = _uniform(name, x, axis, int(length), shift, edge, cval, out.dtype)
    return out.of(x)
