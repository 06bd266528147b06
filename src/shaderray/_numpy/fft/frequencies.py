"""The frequencies of a transform's terms, and their order."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import as_shape
from shaderray._array.conversion import asarray, common_device
from shaderray._array.ndarray import Array, ArrayLike, DeviceLike, DTypeLike
from shaderray._graph.dtypes import FLOAT32, FLOAT64, supported
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.rearranging import roll


def _frequencies(name: str, n: int, d: ArrayLike, device: DeviceLike, dtype: DTypeLike, is_half: bool) -> Array:
    if not isinstance(n, int | np.integer):
        raise ValueError(f"{name}: n should be an integer, not {n!r}")
    wanted = FLOAT64 if dtype is None else supported(dtype, name)
    if wanted.kind != "f":
        raise ValueError(f"{name}: dtype must be a real floating-point one, not {wanted}")
    (n,) = as_shape(n, name)
    step = 1.0 / (n * d)
    k = build.iota(n // 2 + 1 if is_half else n, common_device([d], name, device))
    cycles = k if is_half else where(k < (n + 1) // 2, k, k - n)
    return build.cast(build.cast(cycles, np.result_type(wanted, FLOAT32)) * step, wanted)


def fftfreq(n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike = None) -> Array:
    """Return the frequency of each term of `fft`, for `n` samples that lie `d` apart.

    >>> sr.fft.fftfreq(4, 0.25)
    Array([ 0.,  1., -2., -1.])
    """
    return _frequencies("fftfreq", n, d, device, dtype, is_half=False)


def rfftfreq(n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike = None) -> Array:
    """Return the frequency of each term of `rfft`, for `n` samples that lie `d` apart.

    >>> sr.fft.rfftfreq(4, 0.25)
    Array([0., 1., 2.])
    """
    return _frequencies("rfftfreq", n, d, device, dtype, is_half=True)


def _rolled_by_half(name: str, x: Array, axes: Any, direction: int) -> Array:
    axes = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim, name, allow_duplicate=True)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes) if axes else x.copy()


def fftshift(x: ArrayLike, axes: Any = None) -> Array:
    """Move the term of frequency 0 to the middle of each of `axes`; by default, of all.

    >>> sr.fft.fftshift([0, 1, 2, -2, -1])
    Array([-2, -1,  0,  1,  2])
    """
    return _rolled_by_half("fftshift", asarray(x), axes, 1)


def ifftshift(x: ArrayLike, axes: Any = None) -> Array:
    """Undo `fftshift`.

    >>> sr.fft.ifftshift([-2, -1, 0, 1, 2])
    Array([ 0,  1,  2, -2, -1])
    """
    return _rolled_by_half("ifftshift", asarray(x), axes, -1)
