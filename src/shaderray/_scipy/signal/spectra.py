"""The spectra of overlapping frames: one by one, or averaged. All frames are a view, and take one transform."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._errors import warn_user
from shaderray._graph.dtypes import COMPLEX64, FLOAT64, real_dtype
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.fft.frequencies import fftfreq, rfftfreq
from shaderray._numpy.fft.lengths import resized
from shaderray._numpy.fft.transforms import fft, rfft
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.complex_parts import angle, from_parts
from shaderray._numpy.math.interpolation_calculus import unwrap
from shaderray._numpy.statistics.quantiles import median
from shaderray._scipy.signal import trends
from shaderray._scipy.signal.coefficients import taken, uploaded
from shaderray._scipy.signal.edges import BOUNDARIES, extended, frames
from shaderray._scipy.signal.windows import frozen, named_window, normalised

_MODES = "psd", "complex", "magnitude", "angle", "phase"


class _Framing(NamedTuple):
    window: Array  # scaled, but not by the rate
    step: int
    points: int  # of the transform
    is_onesided: bool

    def spectra(self, x: Array, detrend: Any, axis: int = -1) -> Array:
        """Return (..., frames, frequencies). A function `detrend` finds the samples of a frame on `axis`."""
        rows = frames(x, len(self.window), self.step)
        if callable(detrend):
            rows = moveaxis(on_device(detrend(moveaxis(rows.copy(), -1, axis)), x.device, "detrend"), axis, -1)
        elif detrend:
            rows = trends.detrend(rows, type=detrend)
        rows = build.cast(rows, x.dtype) * self.window
        return rfft(rows.real, self.points) if self.is_onesided else fft(rows, self.points)

    def power(self, products: Array, factor: Any) -> Array:
        """Scale the products of spectra. On one side, a frequency that has a negative also stands for that."""
        if not self.is_onesided:
            return products * factor  # type: ignore[no-any-return]
        k = build.iota(products.shape[-1], products.device)
        return where((k == 0) | (k == (self.points + 1) // 2), products, products + products) * factor  # type: ignore[no-any-return]

    def frequencies(self, fs: Any) -> Array:
        return (rfftfreq if self.is_onesided else fftfreq)(self.points, 1 / fs, self.window.device)


def frame_sizes(name: str, length: int, noverlap: Any, nfft: Any) -> tuple[int, int]:
    """Return the step between frames, and the points of their transform."""
    noverlap, nfft = length // 2 if noverlap is None else int(noverlap), length if nfft is None else int(nfft)
    if length < 1:
        raise ValueError(f"{name}: nperseg must be a positive integer, not {length}")
    if nfft < length:
        raise ValueError(f"{name}: nfft must be greater than or equal to nperseg, but {nfft} < {length}")
    if noverlap >= length:
        raise ValueError(f"{name}: noverlap must be less than nperseg, but {noverlap} >= {length}")
    return length - noverlap, nfft


def given_window(name: str, window: Any, length: int | None, x: Array) -> Any:
    (window,) = taken(name, x.device, window)
    if window.ndim != 1:
        raise ValueError(f"{name}: window must be 1-D, not of shape {window.shape}")
    if length is not None and int(length) != len(window):
        raise ValueError(f"{name}: window must have length of nperseg, {length}, not {len(window)}")
    return window


def _window(name: str, window: Any, nperseg: Any, scaling: str, x: Array) -> Array:
    if scaling not in ("density", "spectrum"):
        raise ValueError(f"{name}: Unknown scaling: {scaling!r}; it must be 'density' or 'spectrum'")
    n = x.shape[-1]
    if not isinstance(window, str | tuple):
        window = given_window(name, window, nperseg, x)
        if len(window) > n:
            raise ValueError(f"{name}: window is longer than input signal: {len(window)} > {n}")
        dtype = np.result_type(x.dtype, COMPLEX64) if window.dtype.kind == "c" else real_dtype(x.dtype)
        return uploaded(normalised(window, scaling), dtype, x.device)
    length = 256 if nperseg is None else int(nperseg)
    if length < 1:
        raise ValueError(f"{name}: nperseg must be a positive integer, not {length}")
    if length > n:
        warn_user(f"{name}: nperseg = {length} is greater than input length = {n}, using nperseg = {n}", UserWarning)
    return named_window(name, frozen(window), min(length, n), scaling, real_dtype(x.dtype), x.device)


def _signals(name: str, axis: int, window: Any, *signals: ArrayLike) -> list[Array]:
    """Return them with `axis` last, and in the precision of the result."""
    device = common_device((*signals, window), name)
    found = [on_device(x, device, name) for x in signals]
    dtype = np.result_type(*(x.dtype for x in found), COMPLEX64)
    found = [build.cast(x, dtype if x.dtype.kind == "c" else real_dtype(dtype)) for x in found]
    return [moveaxis(x, normalize_axis_index(int(axis), x.ndim, name), -1) for x in found]


def _squared(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag


def _averaged(name: str, products: Array, average: str) -> Array:
    if average not in ("mean", "median"):
        raise ValueError(f"{name}: average must be 'median' or 'mean', not {average!r}")
    if average == "mean":
        return products.mean(-2)
    if products.dtype.kind == "c":
        return from_parts(_averaged(name, products.real, average), _averaged(name, products.imag, average))
    # The expected median of exponential numbers with a mean of 1 is a partial alternating harmonic sum.
    terms = np.arange(1, (products.shape[-2] - 1) // 2 * 2 + 2)
    return median(products, -2) / float(((terms % 2 * 2 - 1) / terms).sum())


def _welch(
    name: str, signals: list[ArrayLike], fs: Any, window: Any, nperseg: Any, noverlap: Any, nfft: Any, detrend: Any,
    is_onesided: bool, scaling: str, axis: int, average: str,
) -> tuple[Array, Array]:  # fmt: skip
    """Return the frequencies, and the averaged spectrum of one signal or between two."""
    found = _signals(name, axis, window, *signals)
    batch = build.broadcast_shapes([x.shape[:-1] for x in found], name)
    lengths, device = [x.shape[-1] for x in found], found[0].device
    if not all(x.size for x in found):
        empty = moveaxis(zeros((*batch, min(lengths)), device=device), -1, axis)
        return empty, empty.copy()
    found = [resized(x, max(lengths)) for x in found]
    taper = _window(name, window, nperseg, scaling, found[0])
    is_onesided = is_onesided and all(x.dtype.kind == "f" for x in found)
    framing = _Framing(taper.conj(), *frame_sizes(name, len(taper), noverlap, nfft), is_onesided)
    z = [framing.spectra(x, detrend) for x in found]
    if name == "coherence":
        power = _squared((z[0].conj() * z[1]).mean(-2)) / _squared(z[0]).mean(-2) / _squared(z[1]).mean(-2)
    else:
        products = _squared(z[0]) if len(z) == 1 else z[0].conj() * z[1]
        power = framing.power(_averaged(name, products, average), _rate_factor(fs, scaling, taper))
    return framing.frequencies(fs), moveaxis(power, -1, axis)


def _rate_factor(fs: Any, scaling: str, like: Array) -> Array:
    return on_device(1 / fs if scaling == "density" else 1.0, like.device, "fs", real_dtype(like.dtype))


def welch(
    x: ArrayLike, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, average: str = "mean",
) -> tuple[Array, Array]:  # fmt: skip
    """Return the frequencies, and the power at each, averaged over overlapping frames.

    >>> f, power = sr.scipy.signal.welch(sr.sin(sr.arange(64) * sr.pi / 2), fs=8, nperseg=16)
    >>> f[power.argmax()].item()
    2.0
    """
    return _welch("welch", [x], fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average)


def csd(
    x: ArrayLike, y: ArrayLike, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, average: str = "mean",
) -> tuple[Array, Array]:  # fmt: skip
    """Return the frequencies, and the cross power of two signals at each, averaged as in `welch`.

    >>> sr.scipy.signal.csd(sr.ones(64), sr.arange(64.0), nperseg=16)[1].dtype
    dtype('complex128')
    """
    signals = [x] if y is x else [x, y]
    return _welch("csd", signals, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average)


def coherence(
    x: ArrayLike, y: ArrayLike, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", axis: int = -1,
) -> tuple[Array, Array]:  # fmt: skip
    """Return the frequencies, and at each the share of one signal's power that the other explains.

    >>> x = sr.arange(64.0) % 7
    >>> sr.scipy.signal.coherence(x, 2 * x, nperseg=4)[1].round(6)
    Array([1., 1., 1.])
    """
    return _welch("coherence", [x, y], fs, window, nperseg, noverlap, nfft, detrend, True, "density", axis, "mean")


def periodogram(
    x: ArrayLike, fs: float = 1.0, window: Any = "boxcar", nfft: int | None = None, detrend: Any = "constant",
    return_onesided: bool = True, scaling: str = "density", axis: int = -1,
) -> tuple[Array, Array]:  # fmt: skip
    """Return the frequencies, and the power at each, from one transform of the whole signal.

    >>> sr.scipy.signal.periodogram([1.0, -1, 1, -1])[1]
    Array([0., 0., 4.])
    """
    name = "periodogram"
    x = on_device(x, common_device((x, window), name), name)
    n = x.shape[normalize_axis_index(axis, x.ndim, name)]
    n, window = n if nfft is None else min(n, nfft), "boxcar" if window is None else window
    x = resized(x, max(n, 0), axis)
    return _welch(name, [x], fs, window, n, 0, nfft, detrend, return_onesided, scaling, axis, "mean")


def _short_time(
    name: str, x: ArrayLike, fs: Any, window: Any, nperseg: Any, noverlap: Any, nfft: Any, detrend: Any,
    is_onesided: bool, scaling: str, axis: int, mode: str, boundary: str | None = None, padded: bool = False,
) -> tuple[Array, Array, Array]:  # fmt: skip
    (x,) = _signals(name, axis, window, x)
    if not x.size:
        empty = moveaxis(zeros(x.shape, device=x.device), -1, axis)
        return empty, empty.copy(), empty.copy()
    taper = _window(name, window, nperseg, scaling, x)
    length = len(taper)
    if is_onesided and x.dtype.kind == "c":
        warn_user(f"{name}: Input data is complex, switching to return_onesided=False", UserWarning)
    noverlap = length // 8 if noverlap is None and name == "spectrogram" else noverlap
    framing = _Framing(taper, *frame_sizes(name, length, noverlap, nfft), is_onesided and x.dtype.kind == "f")
    edge = 0 if boundary is None else length // 2
    rest = (length - x.shape[-1] - 2 * edge) % framing.step % length if padded else 0
    if boundary in BOUNDARIES:
        x, edge = extended(x, edge, edge, BOUNDARIES[boundary]), 0
    z = framing.spectra(extended(x, edge, edge + rest, "constant"), detrend, axis)
    factor = _rate_factor(fs, scaling, taper)
    if mode == "psd":
        z = framing.power(_squared(z), factor)
    elif mode in ("angle", "phase"):
        z = angle(z) if mode == "angle" else unwrap(angle(z))
    else:
        z = abs(z) if mode == "magnitude" else z
        z = z * factor**0.5 if scaling == "density" else z
    starts = build.cast(build.iota(z.shape[-2], x.device), FLOAT64) * framing.step
    times = (starts + length / 2 if boundary is None else starts) / fs
    return framing.frequencies(fs), times, moveaxis(z, -1, axis % x.ndim)


def spectrogram(
    x: ArrayLike, fs: float = 1.0, window: Any = ("tukey_periodic", 0.25), nperseg: int | None = None,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, mode: str = "psd",
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Return the frequencies, the times of the frames, and their spectra, with time on a new last axis.

    >>> [x.shape for x in sr.scipy.signal.spectrogram(sr.arange(100.0), nperseg=16)]
    [(9,), (7,), (9, 7)]
    """
    if mode not in _MODES:
        raise ValueError(f"spectrogram: unknown value for mode {mode!r}, must be one of {_MODES}")
    options = nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, mode
    return _short_time("spectrogram", x, fs, window, *options)


def stft_scaling(name: str, scaling: str) -> str:
    if scaling not in ("spectrum", "psd"):
        raise ValueError(f"{name}: Parameter scaling={scaling!r} not in ['spectrum', 'psd']!")
    return "density" if scaling == "psd" else scaling


def stft(
    x: ArrayLike, fs: float = 1.0, window: Any = "hann_periodic", nperseg: int | None = 256,
    noverlap: int | None = None, nfft: int | None = None, detrend: Any = False, return_onesided: bool = True,
    boundary: str | None = "zeros", padded: bool = True, axis: int = -1, scaling: str = "spectrum",
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Return the frequencies, the times of the frames, and the short-time Fourier transform, with time last.

    >>> sr.scipy.signal.stft(sr.arange(64.0), nperseg=16)[2].shape
    (9, 9)
    """
    if boundary not in (options := (*BOUNDARIES, "zeros", None)):
        raise ValueError(f"stft: Unknown boundary option {boundary!r}, must be one of {options}")
    sizes, scaling = (nperseg, noverlap, nfft), stft_scaling("stft", scaling)
    return _short_time(
        "stft", x, fs, window, *sizes, detrend, return_onesided, scaling, axis, "complex", boundary, padded
    )
