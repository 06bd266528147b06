"""Convolutions, correlations and medians, against SciPy's."""

import numpy as np
import pytest
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from signals import Host, agrees
from support import assert_close, assert_same, each, each_dtype, moderate, whole

MODES = "full", "same", "valid"
SHAPES = [
    ((9,), (4,)), ((4,), (9,)), ((1,), (6,)), ((2000,), (31,)), ((30,), (1500,)), ((5, 8), (2, 3)), ((2, 3), (6, 7)),
    ((9, 4), (4, 1)), ((1, 5), (3, 9)), ((700, 600), (5, 4)), ((140, 150), (9, 10)), ((4, 5, 6), (2, 3, 4)),
]  # fmt: skip
LONG_TO_COMPILE = [
    pytest.param(pair, marks=pytest.mark.full_only) for pair in (((6, 9), (3, 2)), ((130, 140), (2, 40)))
]


@pytest.mark.sampled
@each("name", "convolve", "correlate", "fftconvolve", "oaconvolve")
@each("shapes", ((1500,), (30,)), ((140, 150), (3, 3)), *LONG_TO_COMPILE)
def test_each_function(device, name, shapes):
    agrees(name, moderate(shapes[0], "f4"), moderate(shapes[1], "f4", seed=1), "same")


@pytest.mark.sampled
@each("mode", *MODES)
@each("shapes", *SHAPES)
def test_modes_and_shapes(on_cpu, mode, shapes):
    x, y = moderate(shapes[0], "f8"), moderate(shapes[1], "c16" if np.prod(shapes[0]) < 100 else "f8", seed=1)
    agrees("fftconvolve", x, y, mode)
    for name in "convolve", "correlate":
        assert_close(getattr(signal, name)(x, y, mode, "direct"), getattr(scipy.signal, name)(x, y, mode, "fft"), 32)
    if x.ndim == 1:
        assert_same(signal.correlation_lags(x.size, y.size, mode), scipy.signal.correlation_lags(x.size, y.size, mode))


@each("mode", *MODES)
def test_other_axes_broadcast(on_cpu, mode):
    for first, second in ((3, 1200), (1, 9)), ((1, 9), (4, 1200)), ((3, 20), (3, 5)):
        agrees("fftconvolve", moderate(first, "f8"), moderate(second, "f8"), mode, axes=1)
        agrees("fftconvolve", moderate(first, "f8").T, moderate(second, "f8").T, mode, axes=[0])


@pytest.mark.sampled
@each("name", "convolve2d", "correlate2d")
@each("mode", *MODES)
@each("boundary", "fill", "wrap", "symm")
def test_boundaries(device, name, mode, boundary):
    for first, second in ((5, 7), (2, 4)), ((2, 3), (7, 4)):
        agrees(name, whole(first, "i4"), whole(second, "i4", seed=1), mode, boundary, 2)


@each_dtype()
def test_dtypes_are_scipys(on_cpu, dtype):
    x, y = whole((5, 6), dtype), whole((2, 3), dtype, seed=1)
    agrees("convolve", x[0], y[0])
    agrees("fftconvolve", x, y)
    if dtype.kind != "b":
        agrees("convolve", x, y, method="fft")


def test_large_integers_stay_exact(on_cpu):
    x = np.random.default_rng(0).integers(1 << 24, size=4000)
    assert_same(signal.convolve(x, x), np.convolve(x, x))


def test_a_nan_reaches_only_its_windows(on_cpu):
    agrees("convolve", np.array([1, 2, np.nan]), np.ones(6))


@pytest.mark.sampled
@each("name", "medfilt", "medfilt2d", "order_filter")
def test_medians(device, name):
    options = (Host(np.eye(3)), 1) if name == "order_filter" else ((3, 5),)
    agrees(name, moderate((6, 9), "f4"), *options, ulp=0)


def test_medians_check_their_windows(on_cpu):
    with pytest.warns(UserWarning, match="exceeds volume extent"):
        agrees("medfilt", moderate(4, "i2"), 5)
    with pytest.raises(ValueError, match="should be odd"):
        signal.medfilt(sr.ones(9), 4)
    with pytest.raises(ValueError, match="dtype=complex128 is not supported"):
        signal.medfilt(sr.ones(9, complex))


def test_a_small_kernel_takes_one_pass_after_the_border():
    x = sr.asarray(np.ones((300, 300), "f4"), device="webgpu")
    assert len(sr.explain(signal.convolve2d(x, x[:5, :5], "same", "symm")).kernels) == 2


def test_long_kernels_take_transforms():
    x = sr.asarray(np.ones(50_000, "f4"), device="webgpu")
    assert ["fft" in str(sr.explain(signal.convolve(x, x[:taps]))) for taps in (50, 5000)] == [False, True]


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("convolve", [(3,), (3, 1)], {}, "same dimensionality"),
        ("correlate", [(3, 1), (1, 3)], {"mode": "valid"}, "at least as large"),
        ("convolve", [(3,), (3,)], {"method": "quick"}, "'quick'"),
        ("convolve", [(3,), (0,)], {}, "cannot be empty"),
        ("fftconvolve", [(3, 4), (2, 4)], {"axes": 1}, "incompatible shapes"),
        ("convolve2d", [(3, 4), (2, 4)], {"boundary": "edge"}, "boundary flags"),
    ],
)
def test_bad_arguments_are_named(on_cpu, name, shapes, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(signal, name)(*map(sr.ones, shapes), **options)
