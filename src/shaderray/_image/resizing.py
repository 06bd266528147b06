"""Resizing, an axis at a time. Which pixels feed which depends only on the sizes, so it is tabulated exactly."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import as_arrays, from_host
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.dtypes import DType
from shaderray._nn.operands import floats, per_axis, require_choice
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import minimum
from shaderray._numpy.reductions.reduce import fold
from shaderray._runtime.backend import Device

METHODS = ("bilinear", "nearest")


class _Scaling(NamedTuple):
    old: int
    new: int
    method: str
    align: str

    def neighbours(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return, for each new pixel, the old one at or before its place, and how far on towards the next that is."""
        old, new, pixels = self.old, self.new, np.arange(self.new)
        places, unit = {
            "centers": ((2 * pixels + 1) * old - new, 2 * new),
            "corners": (pixels * (old - 1), max(new - 1, 1)),
            "origin": (pixels * old, new),
        }[self.align]
        low, rest = np.divmod(np.clip(places, 0, (old - 1) * unit), unit)
        if self.method == "bilinear":
            return low, rest / unit
        return low + (self.align != "origin") * (2 * rest >= unit), np.zeros(new)


@kept_on_device
def _sources(scaling: _Scaling, dtype: DType, device: Device) -> list[Array]:
    low, fraction = scaling.neighbours()
    return [from_host(table, device, "resize") for table in (low.astype(np.int32), fraction.astype(dtype))]


@kept_on_device
def _targets(scaling: _Scaling, dtype: DType, device: Device) -> list[Array]:
    """Return, with a row for each old pixel, the run of new pixels that it feeds, and its weight in each."""
    low, fraction = scaling.neighbours()
    pixels = np.arange(scaling.old)
    first, stop = np.searchsorted(low + (fraction > 0), pixels), np.searchsorted(low, pixels, "right")
    runs = first[:, None] + np.arange((stop - first).max())
    fed = np.minimum(runs, scaling.new - 1)
    weights = np.where(low[fed] == pixels[:, None], 1 - fraction[fed], fraction[fed]) * (runs < stop[:, None])
    return [from_host(table, device, "resize") for table in (fed.astype(np.int32), weights.astype(dtype))]


def _along(table: Array, axis: int) -> Array:
    """Return a table that broadcasts along an `axis` which is counted from the end."""
    return view_of(table, table._view.insert_axes(table.ndim, -1 - axis))


def between(low: Array, high: Array, fraction: Array) -> Array:
    """Interpolate, such that equal ends give just that value, and a neighbour of no weight is not read."""
    return where((fraction == 0) | (low == high), low, low * (1 - fraction) + high * fraction)


@has_gradient(lambda g, _, x, **options: _fed_back(g, **options))  # type: ignore[has-type]
def _scaled(x: Array, *, axis: int, scaling: _Scaling) -> Array:
    low, fraction = _sources(scaling, x.dtype, x.device)
    nearest = pick(x, x.ndim + axis, low)
    if scaling.method == "nearest":
        return nearest
    return between(nearest, pick(x, x.ndim + axis, minimum(low + 1, scaling.old - 1)), _along(fraction, axis))


@has_gradient(lambda g, _, y, **options: _scaled(g, **options))
def _fed_back(y: Array, *, axis: int, scaling: _Scaling) -> Array:
    fed, weights = _targets(scaling, y.dtype, y.device)
    weights = _along(weights, axis)
    return fold("add", where(weights == 0, 0, pick(y, y.ndim + axis, fed) * weights), (y.ndim + axis + 1,))


def pictures(operation: str, images: ArrayLike, method: str) -> tuple[DType, Array]:
    """Return the dtype of a result, and `images` in the dtype to compute it in. "nearest" only moves values."""
    require_choice(operation, "method", method, METHODS)
    (x,) = as_arrays(operation, images)
    if x.ndim < 3 or not all(x.shape[-3:-1]):
        raise ValueError(f"{operation}: needs pixels, in the shape (..., height, width, channels), not {x.shape}")
    if method == "nearest":
        return x.dtype, x
    dtype, (x,) = floats(operation, x)
    return dtype, x


def resize(images: ArrayLike, size: Any, *, method: str = "bilinear", align: str = "centers") -> Array:
    """Resize `images`, (..., height, width, channels), to `size`, by the `method` "bilinear" or "nearest".

    With `align="centers"` both grids of pixels cover the same area; with "corners" their corner pixels coincide; with
    "origin" their first pixels do, and "nearest" rounds down. Nothing is smoothed before it is shrunk.

    >>> sr.image.resize(sr.asarray([[[0.0], [4.0]]]), (1, 4)).ravel()
    Array([0., 1., 3., 4.])
    """
    require_choice("resize", "align", align, ("centers", "corners", "origin"))
    dtype, x = pictures("resize", images, method)
    for axis, new in zip((-3, -2), per_axis("resize", "size", size, x.shape, 2)):
        if new != x.shape[axis]:
            x = _scaled(x, axis=axis, scaling=_Scaling(x.shape[axis], new, method, align))
    return build.cast(x, dtype).copy()
