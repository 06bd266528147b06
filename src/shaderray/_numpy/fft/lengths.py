"""Scaled transforms of any length along the last axis, made of the one for lengths with small factors.

The tables depend on the length alone. They are built on the host in double precision, and the latest are kept.
"""

import numpy as np

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import require_fit
from shaderray._graph.dtypes import DType
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._runtime.backend import Device


def resized(x: Array, n: int) -> Array:
    """Cut the last axis to `n` elements, or pad it with zeros."""
    return x[..., :n] if n <= x.shape[-1] else pad_to(x, (*x.shape[:-1], n))


def _fast_length(least: int) -> int:
    """Return a length that is quick to transform. There are four for each power of two, so that few shaders serve."""
    unit = 1 << (least - 1).bit_length() - 4
    return next(unit * steps for steps in (9, 10, 12, 16) if unit * steps >= least)


def _require_room(z: Array, n: int) -> None:
    """Refuse transforms of length `n` before the host spends any time on their tables."""
    working = n if algorithms.has_fft(n) else _fast_length(2 * n - 2)
    require_fit(z.size // z.shape[-1] * working, z.dtype, z.device._backend.target, "fft")


@kept_on_device
def _chirp(n: int, dtype: DType, device: Device) -> tuple[Array, Array]:
    """Return `exp(-pi i k^2 / n)`, and the spectrum by which to multiply to convolve with its conjugate."""
    k = np.arange(n, dtype=np.uint64)
    chirp = np.exp(k * k % (2 * n) * (-1j * np.pi / n))
    # Lags run from 1 - n to n - 1. The two ends have one value, so they may share a place.
    kernel = np.zeros(_fast_length(2 * n - 2), complex)
    kernel[:n], kernel[:-n:-1] = chirp.conj(), chirp[1:].conj()
    response = np.fft.fft(kernel, norm="forward")
    return from_host(chirp.astype(dtype), device, "fft"), from_host(response.astype(dtype), device, "fft")


def complex_transform(z: Array, inverse: bool, factor: float) -> Array:
    n = z.shape[-1]
    _require_room(z, n)
    if algorithms.has_fft(n):
        return algorithms.fft(z, inverse, -1, factor)
    # Bluestein's algorithm: 2jk = j^2 + k^2 - (k - j)^2 turns the transform into a convolution.
    chirp, response = (table.conj() if inverse else table for table in _chirp(n, z.dtype, z.device))
    spectrum = algorithms.fft(resized(z * chirp, response.size), False)
    return algorithms.fft(spectrum * response, True, -1, factor)[..., :n] * chirp


@kept_on_device
def _weights(n: int, dtype: DType, device: Device) -> Array:
    return from_host((0.5 - 0.5j * np.exp(np.arange(n // 2 + 1) * (-2j * np.pi / n))).astype(dtype), device, "fft")


def _with_real_ends(z: Array, n: int) -> Array:
    """Drop the imaginary parts at frequency 0 and at `n / 2`, where a real signal has none."""
    twice = 2 * build.iota(z.shape[-1], z.device)
    return where((twice == 0) | (twice == n), z.real, z)


def from_real(x: Array, factor: float) -> Array:
    """Return the first `n // 2 + 1` terms of the transform of `n` real numbers."""
    n, dtype = x.shape[-1], np.result_type(x.dtype, 1j)
    if n % 2:
        return _with_real_ends(complex_transform(build.cast(x, dtype), False, factor)[..., : n // 2 + 1], n)
    # Neighbours go through a transform of half the length as one complex number, and symmetry parts them again.
    packed = complex_transform(from_parts(x[..., ::2], x[..., 1::2]), False, factor)
    k = build.iota(n // 2 + 1, x.device)
    ahead, mirrored = pick(packed, x.ndim - 1, k - n // 2), pick(packed, x.ndim - 1, -k).conj()
    return _with_real_ends(mirrored + (ahead - mirrored) * _weights(n, dtype, x.device), n)


def to_real(z: Array, n: int, factor: float) -> Array:
    """Return the inverse transform of the `n` terms whose first `n // 2 + 1` are `z`, and the rest their mirror."""
    _require_room(z, n if n % 2 else n // 2)
    z = _with_real_ends(z, n)
    mirrored = z[..., :0:-1].conj()
    if n % 2:
        return complex_transform(concatenate([z, mirrored], axis=-1), True, factor).real.copy()
    half = mirrored + (z[..., :-1] - mirrored) * _weights(n, z.dtype, z.device)[:-1].conj()
    return complex_transform(half, True, 2 * factor).copy().view(z.real.dtype)
