"""The tables of an FFT, which depend on its length alone.

They are built on the host in double precision, and the latest are kept.
"""

from functools import lru_cache

import numpy as np

from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import SMALL
from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import radices
from shaderray._runtime.backend import Device
from shaderray._shader.target import Target


@lru_cache(maxsize=256)
def working_length(n: int, rows: int, dtype: DType, target: Target) -> int:
    """Return `n` if its factors are small, and otherwise the length of Bluestein's convolution."""
    if (factors := radices(n)) is None:
        return _convolution_length(n)
    # A factor that is too large for this GPU's registers would leave the transform to the plain form, which is slower.
    is_tuned = target.language == "wgsl" and target.multiplies_in_tiles(dtype) and rows * n >= SMALL
    if is_tuned and max(factors, default=1) > target.tuning.largest_radix:
        return _convolution_length(n) if rows * _convolution_length(n) * dtype.itemsize <= target.max_bytes else n
    return n


def _convolution_length(n: int) -> int:
    """There are four of these for each power of two, so that few shaders serve."""
    # Lags run from 1 - n to n - 1. The two ends have one value, so they may share a place.
    least = 2 * n - 2
    unit = 1 << (least - 1).bit_length() - 4
    return next(unit * steps for steps in (9, 10, 12, 16) if unit * steps >= least)


def tables(n: int, length: int, dtype: DType, inverse: bool, is_real: bool, device: Device) -> list[Array]:
    """Return the inputs of the primitive after the first, for a complex transform of `n` in a working `length`."""
    found = [_roots_of_unity(length, dtype, inverse and length == n, device)]
    found += _chirp(n, dtype, inverse, device) if length > n else []
    return [*found, _mirror_weights(n, dtype, device)] if is_real else found


@kept_on_device
def _roots_of_unity(length: int, dtype: DType, inverse: bool, device: Device) -> Array:
    # Each angle is measured from the nearest quarter turn, which keeps its rounding error small.
    quarters, rest = np.divmod(8 * np.arange(length) + length, 2 * length)
    roots = np.exp(0.25j * np.pi / length * (rest - length)) * np.array([1, 1j, -1, -1j])[quarters % 4]
    return from_host((roots if inverse else roots.conj()).astype(dtype), device, "fft")


@kept_on_device
def _chirp(n: int, dtype: DType, inverse: bool, device: Device) -> tuple[Array, Array]:
    """Return `exp(-pi i k^2 / n)`, and the spectrum by which to multiply to convolve with its conjugate."""
    k = np.arange(n, dtype=np.uint64)
    chirp = np.exp(k * k % (2 * n) * ((1j if inverse else -1j) * np.pi / n))
    kernel = np.zeros(_convolution_length(n), complex)
    kernel[:n], kernel[:-n:-1] = chirp.conj(), chirp[1:].conj()
    response = np.fft.fft(kernel, norm="forward")
    return from_host(chirp.astype(dtype), device, "fft"), from_host(response.astype(dtype), device, "fft")


@kept_on_device
def _mirror_weights(n: int, dtype: DType, device: Device) -> Array:
    """Return the weights by which terms k and n - k of a transform give term k for twice as many real numbers."""
    return from_host((0.5 - 0.5j * np.exp(np.arange(n + 1) * (-1j * np.pi / n))).astype(dtype), device, "fft")
