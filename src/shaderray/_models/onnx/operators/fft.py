"""Fourier transforms. A last axis holds the real part, and perhaps the imaginary."""

from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.rewriting import PHASE
from shaderray._models.onnx.table import Number, operator


@operator("DFT")
def dft(
    x: Array, length: Number = None, axis: Number = None, *, inverse: int = 0, onesided: int = 0, opset: int
) -> Array:
    axis = normalize_axis_index((-2 if opset >= 20 else 1) if axis is None else axis, x.ndim)
    if x.shape[-1] not in (1, 2) or axis == x.ndim - 1:
        raise ValueError(f"needs a last axis of 1 or 2 parts, after the signal's axis {axis}, not shape {x.shape}")
    parts = widened(x)
    signal = parts[..., 0] if x.shape[-1] == 1 else parts[..., 0] + 1j * parts[..., 1]
    transform = ((sr.fft.fft, sr.fft.rfft), (sr.fft.ifft, sr.fft.irfft))[bool(inverse)][bool(onesided)]
    y = transform(signal, length, axis)
    return sr.stack([y.real, y.imag] if y.dtype.kind == "c" else [y], -1).astype(x.dtype, copy=False)


@operator("STFT")
def stft(x: Array, step: Number, window: Array | None = None, length: Number = None, *, onesided: int = 1) -> Array:
    x = x[..., None] if x.ndim == 2 else x  # a real signal, as PyTorch exports it
    length = length or (x.shape[1] if window is None else len(window))
    if window is not None and len(window) != length:
        raise ValueError(f"frames of length {length} need a window of that length, not of shape {window.shape}")
    frames = sr.lib.stride_tricks.sliding_window_view(x, length, 1)[:, ::step]
    return dft((frames if window is None else frames * window).mT, onesided=onesided, opset=20)


@operator(PHASE)
def phase(imaginary: Array, real: Array) -> Array:
    """An empty bin has the phase 0, as in `angle`."""
    return sr.atan(imaginary / sr.where((real == 0) & (imaginary == 0), 1, real))
