"""Spectra of frames, against SciPy's."""

import sys

import numpy as np
import pytest
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from signals import Host, agrees
from support import assert_close, counting, each, each_dtype, moderate

NAMES = "welch", "csd", "coherence", "periodogram", "spectrogram", "stft"
OPTIONS = [
    {"fs": 8.0, "window": ("kaiser", 4), "nperseg": 15},
    {"window": Host(np.hamming(12)), "nperseg": 12, "noverlap": 9, "nfft": 21},
    {"window": np.hamming(12), "nperseg": 12, "noverlap": 0, "detrend": "linear"},
    {"nperseg": 16, "nfft": 32, "detrend": False},
    {"nperseg": 8, "detrend": lambda x: x * x},
]


def signals(name, shape, dtype):
    return [moderate(shape, dtype, seed) for seed in range(2 if name in ("csd", "coherence") else 1)]


@pytest.mark.sampled
@each("name", *NAMES, "istft")
def test_each_function(device, name):
    if name == "istft":
        agrees(name, moderate((2, 9, 15), "c8"))
    else:
        agrees(name, *signals(name, (2, 128), "f4"), **{} if name == "periodogram" else {"nperseg": 16})


@each("name", *sorted(set(NAMES) - {"periodogram"}))
@each("options", *range(len(OPTIONS)))
def test_options(on_cpu, name, options):
    for axis, shape in (-1, (90,)), (0, (90, 2)), (-2, (3, 90, 2)):
        agrees(name, *signals(name, shape, "f8"), axis=axis, **OPTIONS[options])


@each("name", "welch", "csd", "periodogram", "spectrogram", "stft")
@each_dtype()
def test_dtypes_are_scipys(on_cpu, name, dtype):
    options = {} if name == "periodogram" else {"nperseg": 8}
    agrees(name, *signals(name, 40, dtype), return_onesided=dtype.kind != "c", detrend=False, **options)


def test_averages_scalings_and_unlike_signals(on_cpu):
    x, y = moderate((2, 1, 90), "f8"), moderate((3, 70), "f8", seed=1)
    for nperseg in 16, 20, 90:
        agrees("welch", x, 3.0, nperseg=nperseg, average="median", scaling="spectrum")
        agrees("csd", x, y[None, :1].repeat(2, 0), 3.0, nperseg=nperseg, average="median")
    agrees("csd", x, moderate((3, 90), "f8"), nperseg=16)
    for nfft in 33, 90, 128:
        agrees("periodogram", x, 2.0, "hann", nfft)
    for mode in "complex", "magnitude":
        agrees("spectrogram", x, 5.0, nperseg=16, mode=mode)
    for mode in "angle", "phase":
        agrees("spectrogram", moderate(90, "c16"), nperseg=16, mode=mode, return_onesided=False, ulp=256)


@each("boundary", "zeros", "even", "odd", "constant", None)
def test_stft_and_its_inverse(on_cpu, boundary):
    x = moderate((2, 75), "f8")
    for nperseg, noverlap, nfft, scaling in (16, 8, None, "psd"), (15, 11, None, "spectrum"), (9, 0, 12, "psd"):
        options = {"fs": 3.0, "window": "hamming", "nperseg": nperseg, "noverlap": noverlap, "nfft": nfft}
        for padded in True, False:
            agrees("stft", x, boundary=boundary, padded=padded, scaling=scaling, **options)
        z = scipy.signal.stft(x, boundary=boundary, **options)[2]
        agrees("istft", z, boundary=boundary is not None, scaling=scaling, **options)
        agrees("istft", z.T, time_axis=0, freq_axis=1, **options)
    agrees("istft", moderate((8, 5), "c16"), window=np.hamming(8), input_onesided=False)


def test_scipys_warnings(on_cpu):
    with pytest.warns(UserWarning, match="using nperseg = 9"):
        signal.welch(sr.ones(9))
    with pytest.warns(UserWarning, match="Input data is complex"):
        signal.stft(sr.ones(300, complex))
    with pytest.warns(UserWarning, match="NOLA condition failed"):
        signal.istft(sr.ones((5, 40)), noverlap=0)


def test_welch_takes_a_few_launches():
    with sr.default_device("webgpu"):
        x = sr.asarray(moderate(32_768, "f4"))
        with counting() as moved:
            sr.compute(*signal.welch(x))
    assert moved.launches <= 5


def test_only_designs_need_scipy(on_cpu, monkeypatch):
    x = moderate(333, "f8")
    expected = scipy.signal.spectrogram(x, nperseg=37)[2]
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    assert_close(signal.spectrogram(x, nperseg=37)[2], expected, 32)
    with pytest.raises(ImportError, match=r"design the window 'flattop'; install shaderray\[scipy\]"):
        signal.welch(x, window="flattop")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nperseg": 0}, "positive integer"),
        ({"nperseg": 8, "noverlap": 8}, "noverlap must be less"),
        ({"nperseg": 8, "nfft": 4}, "nfft must be greater"),
        ({"window": np.ones(301)}, "longer than input"),
        ({"window": np.ones(8), "nperseg": 9}, "length of nperseg"),
        ({"scaling": "loud"}, "'loud'"),
        ({"average": "mode"}, "'mode'"),
    ],
)
def test_bad_arguments_are_named(on_cpu, options, message):
    with pytest.raises(ValueError, match=message):
        signal.welch(sr.ones(300), **options)
