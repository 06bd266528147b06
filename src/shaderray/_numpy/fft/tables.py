"""The tables of an FFT, which depend on its length alone.

They are built on the host in double precision, and the latest are kept.
"""

from functools import lru_cache

import numpy as np

from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import radices
from shaderray._runtime.backend import Device


@lru_cache(maxsize=256)
def working_length(n: int) -> int:
    """Return `n` if its factors are small, and otherwise the length of Bluestein's convolution.

    There are four of those for each power of two, so that few shaders serve.
    """
    if radices(n) is not None:
        return n
    # Lags run from 1 - n to n - 1. The two ends have one value, so they may share a place.
    least = 2 * n - 2
    unit = 1 << (least - 1).bit_length() - 4
    return next(unit * steps for steps in (9, 10, 12, 16) if unit * steps >= least)


def tables(n: int, dtype: DType, inverse: bool, is_real: bool, device: Device) -> list[Array]:
    """Return the inputs of the primitive after the first, for a complex transform of length `n`."""
    length = working_length(n)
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
    kernel = np.zeros(working_length(n), complex)
    kernel[:n], kernel[:-n:-1] = chirp.conj(), chirp[1:].conj()
    response = np.fft.fft(kernel, norm="forward")
    return from_host(chirp.astype(dtype), device, "fft"), from_host(response.astype(dtype), device, "fft")


@kept_on_device
def _mirror_weights(n: int, dtype: DType, device: Device) -> Array:
    """Return the weights by which terms k and n - k of a transform give term k for twice as many real numbers."""
    return from_host((0.5 - 0.5j * np.exp(np.arange(n + 1) * (-1j * np.pi / n))).astype(dtype), device, "fft")
