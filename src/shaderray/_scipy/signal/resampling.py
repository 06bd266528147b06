"""Changing the rate of a signal."""

import math
import operator
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT32, FLOAT64
from shaderray._numpy.fft.frequencies import fftshift
from shaderray._numpy.fft.transforms import fft, ifft, irfft, rfft
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.borders import STATISTICS
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, section
from shaderray._scipy.fft.arguments import as_floats
from shaderray._scipy.signal.coefficients import designs, taken, uploaded
from shaderray._scipy.signal.edges import MODES, with_zeros
from shaderray._scipy.signal.polyphase import filtered
from shaderray._scipy.signal.recursive import filtfilt, lfilter, sosfilt, sosfiltfilt
from shaderray._scipy.signal.windows import frozen, named_window


def _rates(name: str, up: Any, down: Any) -> tuple[int, int]:
    if (up, down) != (int(up), int(down)) or min(up, down) < 1:
        raise ValueError(f"{name}: up and down must be integers >= 1, not {up} and {down}")
    return int(up), int(down)


def _operands(name: str, h: Any, x: Array, axis: int) -> tuple[Array, Array]:
    """Return the taps, and `x` with `axis` last, in the dtype of the result."""
    (h,) = taken(name, x.device, h)
    if h.ndim != 1 or not h.size:
        raise ValueError(f"{name}: the filter must be 1-D with non-zero length, not of shape {h.shape}")
    dtype = np.result_type(h.dtype, x.dtype, FLOAT32)
    return uploaded(h, dtype, x.device), build.cast(moveaxis(x, normalize_axis_index(axis, x.ndim, name), -1), dtype)


def upfirdn(
    h: ArrayLike, x: ArrayLike, up: int = 1, down: int = 1, axis: int = -1, mode: str = "constant", cval: Any = 0
) -> Array:
    """Put the samples `up` apart, convolve them with `h`, and keep every `down`-th result.

    >>> sr.scipy.signal.upfirdn([1, 1], [1, 2, 3], up=2)
    Array([1., 1., 2., 2., 3., 3.])
    """
    up, down = _rates("upfirdn", up, down)
    if mode.lower() not in MODES:
        raise ValueError(f"upfirdn: Unknown mode: {mode!r}; the modes are {MODES}")
    taps, x = _operands("upfirdn", h, on_device(x, common_device((h, x), "upfirdn"), "upfirdn"), axis)
    count = max(((x.shape[-1] - 1) * up + len(taps) - 1) // down + 1, 0)
    return moveaxis(filtered(taps, x, 0, count, up, down, mode.lower(), cval), -1, axis)


@lru_cache(maxsize=32)
def _low_pass(name: str, order: int, factor: int, window: Any) -> Any:
    return designs(name, "its filter").firwin(order + 1, 1 / factor, window=window)


@lru_cache(maxsize=32)
def _chebyshev(order: int, factor: int) -> Any:
    return designs("decimate", "its filter").cheby1(order, 0.05, 0.8 / factor, output="sos")


def resample_poly(
    x: ArrayLike, up: int, down: int, axis: int = 0, window: Any = ("kaiser", 5.0), padtype: str = "constant",
    cval: Any = None,
) -> Array:  # fmt: skip
    """Change the rate by `up / down`, through a low-pass filter: `window` itself, or one that SciPy designs with it.

    >>> sr.scipy.signal.resample_poly([2.0, 4, 8], 2, 1, window=[0.25, 0.5, 0.25])
    Array([2., 3., 4., 6., 8., 4.])
    """
    name = "resample_poly"
    x = on_device(x, common_device((x, window), name), name)
    up, down = _rates(name, up, down)
    if cval is not None and padtype != "constant":
        raise ValueError(f"{name}: cval has no effect when padtype is {padtype!r}")
    if padtype not in (*STATISTICS, *MODES):
        raise ValueError(f"{name}: padtype must be one of {(*STATISTICS, *MODES)}, not {padtype!r}")
    if up == down:
        return cast("Array", x).copy()
    up, down = (rate // math.gcd(up, down) for rate in (up, down))
    if not isinstance(window, list | np.ndarray | Array):
        window = _low_pass(name, 20 * max(up, down), max(up, down), frozen(window))
        window = window.astype(x.dtype if x.dtype.kind in "fc" else FLOAT64)
    taps, x = _operands(name, taken(name, x.device, window)[0] * up, x, axis)
    places = (len(taps) - 1) // 2, -(-x.shape[-1] * up // down), up, down
    if padtype in MODES:
        return moveaxis(filtered(taps, x, *places, padtype, 0 if cval is None else cval), -1, axis)
    level = STATISTICS[padtype](x, -1, keepdims=True)
    return moveaxis(filtered(taps, x - level, *places) + level, -1, axis)


def decimate(
    x: ArrayLike, q: int, n: int | None = None, ftype: Any = "iir", axis: int = -1, zero_phase: bool = True
) -> Array:
    """Keep every `q`-th sample, after a low-pass filter of order `n` that SciPy designs.

    >>> sr.scipy.signal.decimate(sr.ones(100), 4).shape
    (25,)
    """
    x, q = on_device(x, common_device([x], "decimate"), "decimate"), operator.index(q)
    axis, n = normalize_axis_index(axis, x.ndim, "decimate"), None if n is None else operator.index(n)
    if q < 1:
        raise ValueError(f"decimate: the factor q must be at least 1, not {q}")
    dtype = x.dtype if x.dtype.kind in "fc" and x.itemsize > 2 else FLOAT64
    taps = None
    design: tuple[Any, ...] = ()
    if ftype == "iir":
        design = (_chebyshev(8 if n is None else n, q).astype(dtype),)
    elif ftype == "fir":
        taps = _low_pass("decimate", 20 * q if n is None else n, q, "hamming").astype(dtype)
    elif isinstance(ftype, (scipy := designs("decimate", "its filter")).dlti):
        roots, ratio = ftype.to_zpk(), ftype.to_tf()
        if not roots.poles.size:
            taps = ratio.num / ratio.den[0]
        elif np.iscomplex(ratio.num).any() or np.iscomplex(ratio.den).any():
            design = ratio.num, ratio.den
        else:
            design = (scipy.zpk2sos(roots.zeros, roots.poles, roots.gain).astype(dtype),)
    else:
        raise ValueError(f"decimate: invalid ftype {ftype!r}; it must be 'iir', 'fir' or a dlti")
    if taps is None:
        filters: Any = (sosfilt, sosfiltfilt) if len(design) == 1 else (lfilter, filtfilt)
        y: Array = filters[bool(zero_phase)](*design, x, axis)
        return y[(slice(None),) * axis + (slice(None, None, q),)].copy("K")
    if zero_phase:
        return resample_poly(x, 1, q, axis, taps)
    return section(upfirdn(taps, x, 1, q, axis), axis, 0, -(-x.shape[axis] // q))


def _weights(window: Any, x: Array) -> Array:
    """Return the weight of each frequency, in the order of `fft`."""
    n = x.shape[-1]
    if not callable(window) and not hasattr(window, "shape"):
        return fftshift(named_window("resample", frozen(window), n, None, FLOAT64, x.device))
    weights = on_device(window(np.fft.fftfreq(n)) if callable(window) else window, x.device, "resample")
    if weights.shape != (n,):
        raise ValueError(f"resample: window.shape={weights.shape} != ({n},), the number of frequency bins")
    return weights


def resample(
    x: ArrayLike, num: int, t: ArrayLike | None = None, axis: int = 0, window: Any = None, domain: str = "time"
) -> Any:
    """Return `num` samples of a periodic signal, by cutting or padding its spectrum. Given `t`, their times too.

    >>> sr.scipy.signal.resample([1.0, 3.0], 4)
    Array([1., 2., 3., 2.])
    """
    if domain not in ("time", "freq"):
        raise ValueError(f"resample: Parameter domain={domain!r} not in ('time', 'freq')!")
    x = on_device(x, common_device((x, t, window), "resample"), "resample")
    axis, num = 0 if x.ndim == 1 else normalize_axis_index(axis, x.ndim, "resample"), operator.index(num)
    x, n = as_floats(moveaxis(x, axis, -1)), x.shape[axis]
    if (kept := min(n, num)) < 1:
        raise ValueError(f"resample: cannot make {num} samples of {n}")
    weights = None if window is None else _weights(window, x)
    # The highest frequency of an even count stands for both of its signs.
    half, is_shared = kept // 2 + 1, kept % 2 == 0 and num != n
    is_highest = build.iota(half, x.device) == half - 1
    if domain == "time" and x.dtype.kind == "f":
        z = rfft(x, norm="forward")[..., :half]
        if weights is not None:
            z = z * build.cast((weights[:half] + concatenate([weights[:1], weights[:-half:-1]])) / 2, z.dtype)
        z = where(is_highest, z * (2 if num < n else 0.5), z) if is_shared else z
        y = irfft(z, num, norm="forward")
    else:
        z = fft(x, norm="forward") if domain == "time" else x / n
        z = z if weights is None else z * weights
        rising, falling = z[..., :half], z[..., n - kept // 2 :]
        if is_shared and num > n:
            rising, falling = where(is_highest, rising / 2, rising), where(is_highest[:0:-1], falling / 2, falling)
        if num != n:
            z = with_zeros(rising, 0, num - half) + with_zeros(falling, num - kept // 2, 0)
        y = ifft(z, norm="forward")
    if t is None:
        return moveaxis(y, -1, axis)
    times = on_device(t, x.device, "resample")
    steps = build.cast(build.iota(num, x.device), FLOAT64)
    return moveaxis(y, -1, axis), times[0] + (times[1] - times[0]) * (n / num) * steps
