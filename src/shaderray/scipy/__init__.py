"""SciPy's functions on the device, under SciPy's names. Each package loads at its first use."""

import typing as _typing

from shaderray._array.missing_names import lazy_modules as _lazy_modules

__all__ = ["fft", "linalg", "ndimage", "signal", "sparse", "spatial", "special"]

if _typing.TYPE_CHECKING:
    from shaderray.scipy import fft, linalg, ndimage, signal, sparse, spatial, special
else:
    __getattr__, __dir__ = _lazy_modules(__name__, tuple(__all__))
