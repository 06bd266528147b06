"""Resampling, trends and the analytic signal, against SciPy's."""

import numpy as np
import pytest
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from signals import agrees
from support import each, each_dtype, moderate, whole

RATES = (1, 1), (3, 1), (1, 4), (3, 2), (2, 7)
EDGES = "constant wrap edge smooth symmetric reflect antisymmetric antireflect line".split()
CALLS = {
    "resample": (96,),
    "resample_poly": (3, 2),
    "decimate": (2,),
    "hilbert": (),
    "detrend": (),
    "savgol_filter": (7, 2),
}


@pytest.mark.sampled
@each("name", *CALLS)
def test_each_function(device, name):
    agrees(name, moderate((2, 64), "f4"), *CALLS[name], axis=1, ulp=128)


@each("name", *CALLS)
@each_dtype("ifc")
def test_dtypes_are_scipys(on_cpu, name, dtype):
    x = whole((40, 2), dtype)
    if dtype.kind == "c" and name in ("hilbert", "savgol_filter"):
        with pytest.raises((TypeError, ValueError), match="real"):
            getattr(signal, name)(x, *CALLS[name], axis=0)
    else:
        agrees(name, x, *CALLS[name], axis=0, ulp=512)


@pytest.mark.sampled
@each("rates", *RATES)
def test_upfirdn(device, rates):
    agrees("upfirdn", moderate(23, "f4", seed=1), moderate((2, 500), "f4"), *rates)


@each("mode", *EDGES)
def test_what_lies_beyond_the_ends(on_cpu, mode):
    for rates in RATES:
        for n, taps in (12, 1), (12, 8), (3, 25):
            agrees("upfirdn", moderate(taps, "f8", seed=1), moderate((n, 2), "f8"), *rates, 0, mode, 1.5)


@each("padtype", "constant", "line", "mean", "median", "maximum", "minimum")
def test_resample_poly(on_cpu, padtype):
    for rates in (*RATES, (160, 147)):
        for window in ("kaiser", 5.0), "hann", moderate(6, "f8"):
            agrees("resample_poly", moderate((33, 2), "f8"), *rates, window=window, padtype=padtype)


@each("zero_phase", True, False)
def test_decimate(on_cpu, zero_phase):
    systems = [scipy.signal.dlti(*scipy.signal.butter(3, 0.3)), scipy.signal.dlti([1], [1, -0.5j])]
    for ftype in "iir", "fir", *systems:
        agrees("decimate", moderate((2, 101), "f8"), 3, ftype=ftype, zero_phase=zero_phase, ulp=256)


@each("dtype", "f8", "c16")
@each("domain", "time", "freq")
def test_resample(on_cpu, dtype, domain):
    for n, num in (8, 8), (8, 4), (8, 5), (8, 12), (8, 13), (7, 4), (7, 10), (2, 5), (5, 2), (1, 3), (4, 1):
        for window in None, ("kaiser", 3), np.cos, moderate(n, "f8", seed=1):
            if n > 1 or window is None:
                agrees("resample", moderate((n, 2), dtype), num, window=window, domain=domain)
    agrees("resample", moderate(8, dtype), 5, np.arange(8) / 4 + 1)


def test_hilbert_at_other_lengths(on_cpu):
    for n in 1, 2, 5, 8, 13:
        agrees("hilbert", moderate((9, 2), "f8"), n, 0)


def test_detrend(on_cpu):
    x = moderate((3, 20), "f8") + np.arange(20)
    for options in {"type": "constant"}, {"bp": [5, 6, 13]}, {"axis": 0}:
        agrees("detrend", x, **options, ulp=128)


@each("mode", "interp", "mirror", "constant", "nearest", "wrap")
def test_savgol_filter(on_cpu, mode):
    for length, degree, deriv in (1, 0, 0), (5, 2, 0), (6, 3, 1), (9, 4, 2), (5, 1, 2), (11, 2, 1):
        agrees("savgol_filter", moderate((11, 2), "f8"), length, degree, deriv, 0.5, 0, mode, 2.0, ulp=4096)


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("resample", (0,), "cannot make 0 samples"),
        ("resample_poly", (1.5, 2), "must be integers"),
        ("resample_poly", (1, 2, 0, "hann", "zeros"), "padtype must be"),
        ("upfirdn", ([1], 1, 1, -1, "zeros"), "Unknown mode"),
        ("decimate", (0,), "at least 1"),
        ("savgol_filter", (21, 2), "window_length must be less"),
        ("savgol_filter", (3, 3), "polyorder must be less"),
        ("detrend", (0, "linear", [21]), "Breakpoints"),
        ("hilbert", (0,), "N must be positive"),
    ],
)
def test_bad_arguments_are_named(on_cpu, name, args, message):
    with pytest.raises(ValueError, match=message):
        getattr(signal, name)(sr.ones(20), *args)
