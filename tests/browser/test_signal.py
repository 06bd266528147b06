"""An exported chain of `shaderray.scipy.signal` gives SciPy's results in Chromium."""

import pytest
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from chromium import run_exported
from support import assert_close, moderate

SOS = scipy.signal.butter(4, 0.3, output="sos").astype("f4")


def chain(module, x):
    return module.welch(module.resample_poly(module.sosfilt(SOS, x), 2, 3, axis=1), nperseg=16)[1]


@pytest.mark.full_only
def test_filtering_resampling_and_a_spectrum(page, exported, backend):
    x = moderate((2, 300), "f4")
    ((found,),) = run_exported(page, exported(lambda x: chain(signal, x), x * 0), backend, [x])
    assert_close(sr.asarray(found, device="cpu"), chain(scipy.signal, x), 64)
