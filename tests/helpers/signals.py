"""Compares `shaderray.scipy.signal` with SciPy's."""

import numpy as np
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from support import assert_close, counting


class Host:
    """Marks an array that reaches our function as NumPy's, as a filter's design does."""

    def __init__(self, value):
        self.value = value


def _call(module, convert, name, args, options):
    def given(x):
        return x.value if isinstance(x, Host) else convert(x) if isinstance(x, np.ndarray) else x

    found = getattr(module, name)(*map(given, args), **{key: given(x) for key, x in options.items()})
    return found if isinstance(found, tuple) else (found,)


def agrees(name, *args, ulp=32, **options):
    """Assert SciPy's shapes, dtypes and values for arrays on the default device, of which none is downloaded."""
    with counting() as moved:
        ours = _call(signal, sr.asarray, name, args, options)
        sr.compute(*ours)
    assert moved.bytes_downloaded == 0
    for found, expected in zip(ours, _call(scipy.signal, np.copy, name, args, options), strict=True):
        assert_close(found, expected, ulp)
