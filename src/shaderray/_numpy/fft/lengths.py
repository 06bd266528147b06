"""Scaled transforms of real numbers along the last axis. The primitive takes only even counts of them."""

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.manipulation.shapes import section


def resized(x: Array, n: int, axis: int = -1) -> Array:
    """Cut an axis to `n` elements, or pad it with zeros."""
    axis %= x.ndim
    if n == x.shape[axis]:
        return x
    return section(x, axis, 0, n) if n < x.shape[axis] else pad_to(x, (*x.shape[:axis], n, *x.shape[axis + 1 :]))


def _with_real_ends(z: Array, n: int) -> Array:
    """Drop the imaginary parts at frequency 0 and at `n / 2`, where a real signal has none."""
    return where(build.iota(z.shape[-1], z.device) < (2 if n == 2 else 1), z.real, z)


def from_real(x: Array, factor: float) -> Array:
    """Return the first `n // 2 + 1` terms of the transform of `n` real numbers."""
    n = x.shape[-1]
    if n > 2 and n % 2 == 0:
        return algorithms.fft(x, False, -1, factor, is_real=True)
    whole = algorithms.fft(build.cast(x, np.result_type(x.dtype, 1j)), False, -1, factor)
    return _with_real_ends(whole[..., : n // 2 + 1], n)


def to_real(z: Array, n: int, factor: float) -> Array:
    """Return the inverse transform of the `n` terms whose first `n // 2 + 1` are `z`, and the rest their mirror."""
    if n > 2 and n % 2 == 0:
        return algorithms.fft(z, True, -1, factor, is_real=True)
    z = _with_real_ends(z, n)
    whole = concatenate([z, z[..., (n - 1) // 2 : 0 : -1].conj()], axis=-1)
    return algorithms.fft(whole, True, -1, factor).real.copy()
