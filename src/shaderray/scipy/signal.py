"""Convolutions, filters, resampling and spectra, as in `scipy.signal`. Filter design is SciPy's own."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.signal import design as _design
from shaderray._scipy.signal.analytic import hilbert
from shaderray._scipy.signal.convolution import (
    convolve,
    convolve2d,
    correlate,
    correlate2d,
    correlation_lags,
    fftconvolve,
    oaconvolve,
)
from shaderray._scipy.signal.medians import medfilt, medfilt2d, order_filter
from shaderray._scipy.signal.overlap_add import istft
from shaderray._scipy.signal.recursive import filtfilt, lfilter, sosfilt, sosfiltfilt
from shaderray._scipy.signal.resampling import decimate, resample, resample_poly, upfirdn
from shaderray._scipy.signal.spectra import coherence, csd, periodogram, spectrogram, stft, welch
from shaderray._scipy.signal.trends import detrend, savgol_filter

__all__ = [
    "coherence", "convolve", "convolve2d", "correlate", "correlate2d", "correlation_lags", "csd", "decimate", "detrend",
    "fftconvolve", "filtfilt", "hilbert", "istft", "lfilter", "medfilt", "medfilt2d", "oaconvolve", "order_filter",
    "periodogram", "resample", "resample_poly", "savgol_filter", "sosfilt", "sosfiltfilt", "spectrogram", "stft",
    "upfirdn", "welch",
]  # fmt: skip
__all__ += _design.available()

_name_publicly(globals(), __name__)
_missing = _missing_attribute(__name__)


def __getattr__(name: str) -> _typing.Any:
    return _design.scipys(name) if name in _design.NAMES else _missing(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
