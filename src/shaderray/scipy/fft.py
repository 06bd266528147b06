"""Fourier, cosine and sine transforms, as in `scipy.fft`."""

import typing as _typing

from shaderray._array.missing_names import missing_attribute as _missing_attribute
from shaderray._numpy.fft.frequencies import fftshift, ifftshift
from shaderray._pickled import name_publicly as _name_publicly
from shaderray._scipy.fft.cosine_sine import dct, dctn, dst, dstn, idct, idctn, idst, idstn
from shaderray._scipy.fft.fourier import (
    fft,
    fft2,
    fftfreq,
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
    rfftfreq,
    rfftn,
)
from shaderray._scipy.fft.sizes import next_fast_len

__all__ = [
    "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "idct", "idctn", "idst",
    "idstn", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft", "irfft2", "irfftn", "next_fast_len", "rfft",
    "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_name_publicly(globals(), __name__)

if not _typing.TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
