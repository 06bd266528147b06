"""Inputs that every process can make for itself, and digests by which processes compare results."""

from math import prod
from typing import NamedTuple

import numpy as np

# Both are primes, so that neither falls in step with the rows of an array.
SAMPLE_STRIDE, BLOCK = 251, 1021
WHOLE = 1 << 18  # a result of up to this many elements is compared in full

_noise = {}


class Input(NamedTuple):
    """Uniform random numbers, or with `is_ramp` evenly spaced ones."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: float = 0
    high: float = 1
    seed: int = 0
    is_ramp: bool = False

    def make(self):
        size, kind = prod(self.shape), self[1:]
        if self.is_ramp:
            return np.linspace(self.low, self.high, size, dtype=self.dtype)
        # Arrays of one kind are all cut from the start of one sequence, which is drawn once.
        if len(_noise.get(kind, ())) < size:
            _noise[kind] = self._draw(size + size // 12)
        return _noise[kind][:size].reshape(self.shape)

    def _draw(self, size):
        dtype = np.dtype(self.dtype)
        is_double = dtype in (np.float64, np.complex128)
        parts = 2 if dtype.kind == "c" else 1
        values = np.random.default_rng(self.seed).random(parts * size, np.float64 if is_double else np.float32)
        values *= self.high - self.low
        values += self.low
        return values.view(dtype) if parts == 2 else values.astype(dtype, copy=False)


def widened(data):
    return data.astype(np.promote_types(data.dtype, np.float64)) if data.dtype.kind in "fc" else data


def digest(result):
    """Return the shape, and some numbers on which every element bears: a sample, and the mean of each block."""
    shape, flat = np.atleast_1d(result).shape, np.ravel(result)
    if flat.size <= WHOLE:
        return shape, widened(flat)
    means = flat[: flat.size - flat.size % BLOCK].reshape(-1, BLOCK).mean(1, np.promote_types(flat.dtype, np.float64))
    return shape, np.concatenate([flat[::SAMPLE_STRIDE], flat[-BLOCK:], means])


def require_match(found, expected, tolerance, outliers):
    """Raise unless two lists of digests agree, to a `tolerance` of the largest value, but for a share of `outliers`."""
    for (shape, values), (wanted_shape, wanted) in zip(found, expected, strict=True):
        if shape != wanted_shape:
            raise AssertionError(f"the shape is {shape}, where NumPy has {wanted_shape}")
        errors = np.abs(values - wanted) / np.abs(wanted).max()
        if (wrong := np.mean(~(errors <= tolerance))) > outliers:
            raise AssertionError(f"{wrong:.3%} of it differs from NumPy, by up to {errors.max():.1e} of the largest")
