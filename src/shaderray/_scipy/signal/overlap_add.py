"""From the spectra of overlapping frames back to a signal."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._errors import warn_user
from shaderray._graph.dtypes import FLOAT64, real_dtype
from shaderray._numpy.fft.transforms import ifft, irfft
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.padding import pad
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._scipy.fft.arguments import as_floats
from shaderray._scipy.signal.coefficients import uploaded
from shaderray._scipy.signal.spectra import frame_sizes, given_window, stft_scaling
from shaderray._scipy.signal.windows import designed, frozen

_LEAST_WEIGHT = 1e-10  # of the windows over a sample, as in SciPy


def _overlapped(rows: Array, step: int) -> Array:
    """Return the sum of frames that start `step` apart. Each sample gathers its terms, so nothing is scattered."""
    *batch, count, length = rows.shape
    depth = -(-length // step)
    padded = pad(rows, [*[(0, 0)] * len(batch), (depth - 1, depth - 1), (0, depth * step - length)]).copy("C")
    _, _, (*outer, pitch, _), offset = padded._view
    shape, strides = (*batch, count + depth - 1, step, depth), (*outer, pitch, 1, pitch - step)
    terms = view_of(padded, padded._view._replace(shape=shape, strides=strides, offset=offset + (depth - 1) * step))
    return terms.sum(-1).reshape(*batch, (count + depth - 1) * step)[..., : (count - 1) * step + length]


def _covers(window: Any, count: int, step: int, edge: int) -> bool:
    """Tell whether the frames give weight to every sample but `edge` at each end. Those in the middle repeat."""
    count = min(count, 2 * -(-len(window) // step) + 1)
    places = np.arange(count)[:, None] * step + np.arange(len(window))
    weights = np.bincount(places.ravel(), np.tile((window**2).real, count))
    return bool((weights[edge : len(weights) - edge] > _LEAST_WEIGHT).all())


def istft(
    Zxx: ArrayLike, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, input_onesided: bool = True, boundary: bool = True,
    time_axis: int = -1, freq_axis: int = -2, scaling: str = "spectrum",
) -> tuple[Array, Array]:  # fmt: skip
    """Return the times, and the signal whose `stft` is nearest to `Zxx`.

    >>> spectra = sr.scipy.signal.stft([1.0, 2, 3, 4], nperseg=4)[2]
    >>> sr.scipy.signal.istft(spectra)[1].round(6)
    Array([1., 2., 3., 4.])
    """
    z, scaling = on_device(Zxx, common_device((Zxx, window), "istft"), "istft"), stft_scaling("istft", scaling)
    if z.ndim < 2:
        raise ValueError(f"istft: Input stft must be at least 2d, not of shape {z.shape}")
    time_axis, freq_axis = (normalize_axis_index(int(axis), z.ndim, "istft") for axis in (time_axis, freq_axis))
    if time_axis == freq_axis:
        raise ValueError(f"istft: Must specify differing time and frequency axes, not {time_axis} for both")
    z = as_floats(moveaxis(z, (time_axis, freq_axis), (-2, -1)))
    count, usual = z.shape[-2], 2 * (z.shape[-1] - 1) if input_onesided else z.shape[-1]
    length = usual if nperseg is None else int(nperseg)
    step, points = frame_sizes("istft", length, noverlap, max(usual, length) if nfft is None else nfft)
    if nfft is None and length > usual + bool(input_onesided):
        raise ValueError(f"istft: {z.shape[-1]} frequencies are too few for frames of nperseg={length}")
    is_named = isinstance(window, str | tuple)
    window = designed("istft", frozen(window), length) if is_named else given_window("istft", window, length, z)
    edge = length // 2 if boundary else 0
    if not isinstance(window, Array) and not _covers(window, count, step, edge):
        advice = "" if boundary else " Possibly due to missing boundary"
        warn_user(f"istft: NOLA condition failed, STFT may not be invertible.{advice}", UserWarning)

    rows = (irfft if input_onesided else ifft)(z, points)[..., :length]
    dtype = rows.dtype if window.dtype.kind == "c" else real_dtype(rows.dtype)
    gain = window.sum() if scaling == "spectrum" else (window**2).sum() ** 0.5
    taper, squares = (uploaded(numbers, dtype, z.device) for numbers in (window * gain, window**2))
    weights = _overlapped(build.stretch(squares, (count, length)), step)
    x = _overlapped(rows * taper, step) / where(weights.real > _LEAST_WEIGHT, weights, 1)
    x = x if scaling == "spectrum" else x * on_device(fs**0.5, z.device, "istft", dtype)
    x = moveaxis(x[..., edge : x.shape[-1] - edge], -1, time_axis - (freq_axis < time_axis))
    return build.cast(build.iota(x.shape[0], z.device), FLOAT64) / fs, x  # SciPy counts along the first axis
