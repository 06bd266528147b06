"""NumPy's transforms: their lengths, axes, norms and dtypes."""

import operator
import warnings
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import axis_order, integers
from shaderray._array.assignment import deliver
from shaderray._array.conversion import common_device, on_device
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.dtypes import real_dtype
from shaderray._numpy import algorithms
from shaderray._numpy.fft.lengths import from_real, resized, to_real

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Sizes: TypeAlias = Sequence[int] | None

Kind: TypeAlias = Literal["complex", "from real", "to real"]

# The power of the length by which a forward transform is divided; the inverse takes the rest.
_FORWARD_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def require_norm(name: str, norm: Norm) -> None:
    if norm not in _FORWARD_POWERS:
        raise ValueError(f"{name}: invalid norm {norm!r}; it must be 'backward', 'ortho' or 'forward'")


def norm_factor(n: int, norm: Norm, inverse: bool) -> float:
    """Return the scale of a transform whose period is `n`."""
    return float(n ** -(1 - _FORWARD_POWERS[norm] if inverse else _FORWARD_POWERS[norm]))


def _swapped(x: Array, axis: int) -> Array:
    """Swap `axis` with the last."""
    last = x.ndim - 1
    return x if axis == last else view_of(x, x._view.transpose([*range(axis), last, *range(axis + 1, last), axis]))


def _along(name: str, x: Array, n: int | None, axis: int, norm: Norm, kind: Kind, inverse: bool) -> Array:
    """Transform one axis."""
    axis = normalize_axis_index(axis, x.ndim, name)
    if n is None:
        n = 2 * (x.shape[axis] - 1) if kind == "to real" else x.shape[axis]
    if isinstance(n, bool):
        raise TypeError(f"{name}: the number of points must be an integer, not {n}")
    if (n := operator.index(n)) < 1:
        raise ValueError(f"{name}: invalid number of FFT data points ({n}) along axis {axis} of shape {x.shape}")
    require_norm(name, norm)
    if kind == "from real" and x.dtype.kind == "c":
        raise TypeError(f"{name}: takes real numbers, not {x.dtype}")

    working = np.result_type(x.dtype, 1j)
    dtype = np.result_type(real_dtype(x.dtype), 1.0) if kind == "to real" else working
    rows = _swapped(x, axis)
    if not x.size:
        length = n // 2 + 1 if kind == "from real" else n
        return _swapped(build.stretch(build.constant(0, dtype, x.device), (*rows.shape[:-1], length)), axis)
    factor = norm_factor(n, norm, inverse)
    if kind == "complex":
        rows = algorithms.fft(resized(build.cast(rows, working), n), inverse, -1, factor)
    elif kind == "from real":
        rows = from_real(resized(build.cast(rows, real_dtype(working)), n), factor)
        rows = rows.conj() if inverse else rows
    else:
        rows = resized(build.cast(rows, working), n // 2 + 1)
        rows = to_real(rows if inverse else rows.conj(), n, factor)
    return _swapped(build.cast(rows, dtype), axis)


def transform(
    name: str, a: ArrayLike, s: Any, axes: Any, norm: Norm, out: Array | None, kind: Kind, inverse: bool
) -> Array:
    """Transform each of `axes` to its length in `s`. The last is of `kind`, and the others are complex."""
    x = on_device(a, common_device((a, out), name), name)
    return deliver(_transformed(name, x, norm, kind, inverse, *s, *axes), out, name)


@macro
def _transformed(name: str, x: Array, norm: Norm, kind: Kind, inverse: bool, *lengths_and_axes: Any) -> Array:
    count, result = len(lengths_and_axes) // 2, x
    s, axes = lengths_and_axes[:count], lengths_and_axes[count:]
    steps: list[tuple[int | None, int, Kind]] = [(n, axis, "complex") for n, axis in zip(s, axes)]
    if kind != "complex":
        if not steps:
            raise IndexError(f"{name}: needs an axis to transform, but has none for shape {x.shape}")
        steps[-1] = (s[-1], axes[-1], kind)
    for n, axis, step in steps if kind == "to real" else reversed(steps):
        result = _along(name, result, n, axis, norm, step, inverse)
    return build.copy_in_order(result, axis_order(x, "K", name))


def _several(
    name: str, a: ArrayLike, s: Any, axes: Any, norm: Norm, out: Array | None, kind: Kind, inverse: bool
) -> Array:
    """As `transform`, with NumPy's defaults for `s` and `axes`."""
    x = on_device(a, common_device((a, out), name), name)
    if s is not None and (axes is None or any(n is None for n in s)):
        message = f"{name}: s without axes, and None within s, are deprecated since NumPy 2.0"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = [normalize_axis_index(axis, x.ndim, name) for axis in integers(axes)]
    if s is None:
        s = [x.shape[axis] for axis in axes]
        if s and kind == "to real":
            s[-1] = 2 * (s[-1] - 1)
    elif len(s) != len(axes):
        raise ValueError(f"{name}: s={tuple(s)} and axes={tuple(axes)} have different lengths")
    return transform(
        name, x, [x.shape[axis] if n == -1 else n for n, axis in zip(s, axes)], axes, norm, out, kind, inverse
    )


def fft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the discrete Fourier transform along an axis, cut or padded to `n` points first.

    >>> sr.fft.fft([1, 2, 0, 0]).real
    Array([ 3.,  1., -1.,  1.])
    """
    return transform("fft", a, [n], [axis], norm, out, "complex", inverse=False)


def ifft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `fft`.

    >>> sr.fft.ifft([4, 0, 0, 0]).real
    Array([1., 1., 1., 1.])
    """
    return transform("ifft", a, [n], [axis], norm, out, "complex", inverse=True)


def rfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the transform of real numbers, at the `n // 2 + 1` frequencies that are not negative.

    >>> sr.fft.rfft([1, 2, 0, 0]).real
    Array([ 3.,  1., -1.])
    """
    return transform("rfft", a, [n], [axis], norm, out, "from real", inverse=False)


def irfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `rfft`: `n` real numbers, by default an even count.

    >>> sr.fft.irfft([4, 0, 0])
    Array([1., 1., 1., 1.])
    """
    return transform("irfft", a, [n], [axis], norm, out, "to real", inverse=True)


def hfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the real transform of a signal with Hermitian symmetry, given its first half.

    >>> sr.fft.hfft([1, 0, 0])
    Array([1., 1., 1., 1.])
    """
    return transform("hfft", a, [n], [axis], norm, out, "to real", inverse=False)


def ihfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `hfft`.

    >>> sr.fft.ihfft([4, 0, 0, 0]).real
    Array([1., 1., 1.])
    """
    return transform("ihfft", a, [n], [axis], norm, out, "from real", inverse=True)


def fft2(a: ArrayLike, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Array | None = None) -> Array:
    """Return the transform along two axes.

    >>> sr.fft.fft2([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return _several("fft2", a, s, axes, norm, out, "complex", inverse=False)


def ifft2(a: ArrayLike, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `fft2`.

    >>> sr.fft.ifft2([[11, -3], [-5, 1]]).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return _several("ifft2", a, s, axes, norm, out, "complex", inverse=True)


def rfft2(a: ArrayLike, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Array | None = None) -> Array:
    """Return the transform of real numbers along two axes, of which the last is halved.

    >>> sr.fft.rfft2(sr.ones((4, 4))).shape
    (4, 3)
    """
    return _several("rfft2", a, s, axes, norm, out, "from real", inverse=False)


def irfft2(a: ArrayLike, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `rfft2`.

    >>> sr.fft.irfft2(sr.ones((4, 3))).shape
    (4, 4)
    """
    return _several("irfft2", a, s, axes, norm, out, "to real", inverse=True)


def fftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the transform along several axes; by default, all.

    >>> sr.fft.fftn(sr.ones((2, 2, 2)))[0, 0, 0].item()
    (8+0j)
    """
    return _several("fftn", a, s, axes, norm, out, "complex", inverse=False)


def ifftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `fftn`.

    >>> sr.fft.ifftn(sr.ones((2, 2, 2)))[0, 0, 0].item()
    (1+0j)
    """
    return _several("ifftn", a, s, axes, norm, out, "complex", inverse=True)


def rfftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the transform of real numbers along several axes, of which the last is halved.

    >>> sr.fft.rfftn(sr.ones((2, 2, 8))).shape
    (2, 2, 5)
    """
    return _several("rfftn", a, s, axes, norm, out, "from real", inverse=False)


def irfftn(a: ArrayLike, s: Sizes = None, axes: Sizes = None, norm: Norm = None, out: Array | None = None) -> Array:
    """Return the inverse of `rfftn`.

    >>> sr.fft.irfftn(sr.ones((2, 3)), s=(2, 5), axes=(0, 1)).shape
    (2, 5)
    """
    return _several("irfftn", a, s, axes, norm, out, "to real", inverse=True)
