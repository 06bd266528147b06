"""Discrete Fourier transforms, as in `numpy.fft`. Every length takes O(n log n) work."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.fft.frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from shaderray._numpy.fft.transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
