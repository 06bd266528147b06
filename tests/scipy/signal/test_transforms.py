"""Every function has SciPy's signature, and works under `jit`, `grad` and `vmap`."""

import inspect

import numpy as np
import pytest
import scipy.signal

import shaderray as sr
from shaderray._scipy.signal import design
from shaderray.scipy import signal

from support import assert_close, each, moderate

B, A = scipy.signal.butter(2, 0.3)
SOS = scipy.signal.butter(3, 0.3, output="sos")
# Each takes a module, and a vector of 80 numbers.
CALLS = {
    "convolve": lambda s, x: s.convolve(x, x[:5], "same"),
    "fftconvolve": lambda s, x: s.fftconvolve(x, x[:9]),
    "correlate2d": lambda s, x: s.correlate2d(x.reshape(8, 10), x[:6].reshape(2, 3), "same", "symm"),
    "lfilter": lambda s, x: s.lfilter(B, A, x, zi=x[:2])[1],
    "lfilter's coefficients": lambda s, x: s.lfilter(x[:3], A + x[3:6] / 100, x),
    "sosfilt": lambda s, x: s.sosfilt(SOS, x),
    "sosfiltfilt's coefficients": lambda s, x: s.sosfiltfilt(SOS * (1 + x[:6] * [1, 1, 1, 0, 1, 1] / 100), x),
    "filtfilt": lambda s, x: s.filtfilt(B, A, x),
    "resample": lambda s, x: s.resample(x, 50),
    "resample_poly": lambda s, x: s.resample_poly(x, 3, 2),
    "decimate": lambda s, x: s.decimate(x, 2),
    "hilbert": lambda s, x: s.hilbert(x).imag,
    "savgol_filter": lambda s, x: s.savgol_filter(x, 7, 2, 1),
    "medfilt": lambda s, x: s.medfilt(x, 5),
    "detrend": lambda s, x: s.detrend(x, bp=30),
    "welch": lambda s, x: s.welch(x, nperseg=16)[1],
    "csd": lambda s, x: s.csd(x, x[::-1], window=x[:16])[1].imag,
    "spectrogram": lambda s, x: s.spectrogram(x, nperseg=16)[2],
    "istft": lambda s, x: s.istft(s.stft(x, nperseg=16)[2] ** 2)[1],
}


@each("name", *(name for name in signal.__all__ if name not in design.NAMES))
def test_the_signature_is_scipys(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (signal, scipy.signal))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@each("name", *(pytest.param(name, marks=[pytest.mark.full_only] * name.startswith("sosfiltfilt")) for name in CALLS))
def test_jit_vmap_and_grad(on_cpu, name):
    call, (x, step) = CALLS[name], moderate((2, 80), "f8")
    jitted = sr.jit(lambda x: call(signal, x))
    expected = np.stack([call(scipy.signal, row) for row in (x, step)])
    assert_close(sr.stack([jitted(sr.asarray(row)) for row in (x, step)]), expected, 256)
    assert_close(sr.vmap(lambda x: call(signal, x))(sr.asarray([x, step])), expected, 256)
    weights = moderate(expected.shape[1:], "f8", seed=1)
    slope = np.asarray(sr.grad(lambda x: (call(signal, x) * weights).sum())(sr.asarray(x)))
    low, high = ((call(scipy.signal, x + h * step) * weights).sum() for h in (-1e-6, 1e-6))
    assert slope @ step == pytest.approx((high - low) / 2e-6, rel=1e-6)


def test_jit_follows_the_rate(on_cpu):
    x, jitted = moderate(80, "f4"), sr.jit(lambda x, fs: signal.spectrogram(x, fs, nperseg=16))
    for fs in 2.0, 50.0:
        for ours, theirs in zip(jitted(sr.asarray(x), fs), scipy.signal.spectrogram(x, fs, nperseg=16)):
            assert_close(ours, theirs, 32)
