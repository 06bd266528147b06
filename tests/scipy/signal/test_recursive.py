"""Recursive filters, against SciPy's loops, and against those in higher precision where they lose digits."""

import mpmath
import numpy as np
import pytest
import scipy.signal

import shaderray as sr
from shaderray.scipy import signal

from paths import binding
from signals import Host, agrees
from support import assert_close, counting, each, each_dtype, moderate

B, A = scipy.signal.butter(3, 0.3)
SOS = scipy.signal.cheby1(5, 1, 0.3, output="sos")
POLYNOMIALS = {
    "short": (B, A),
    "unscaled": (np.array([1.0, 2]), np.array([2, -1, 0.3, 0.1])),
    "gain": (np.array([3.0]), np.array([2.0])),
    "finite": (moderate(7, "f8"), np.array([2.0])),
    "long numerator": (moderate(40, "f8"), A),
    "comb": (np.array([1, 0.5]), np.array([2, *[0] * 29, -1, *[0] * 29, 0.3])),
    "long denominator": (np.array([1.0]), np.array([1, *moderate(70, "f8") / 200])),
    "complex": (np.array([1, 1j]), np.poly([0.9j, 0.5 + 0.1j])),
}
PLACES = pytest.mark.parametrize("place", [Host, np.asarray], ids=["host", "device"])


@pytest.mark.sampled
@each("name", "lfilter", "sosfilt", "filtfilt", "sosfiltfilt")
@each("dtype", np.dtype("f4"), *(pytest.param(np.dtype(code), marks=pytest.mark.full_only) for code in "dF"))
def test_each_filter(device, name, dtype):
    design = (SOS,) if "sos" in name else (B, A)
    agrees(name, *(Host(c.astype(dtype)) for c in design), moderate((2, 700), dtype), ulp=64)


@pytest.mark.sampled
@each("dtype", np.dtype("f4"), pytest.param(np.dtype("f8"), marks=pytest.mark.full_only))
def test_a_long_signal_with_a_long_memory(device, dtype):
    sos, x = scipy.signal.butter(4, 2e-4, output="sos").astype(dtype), moderate((3, 70_001), dtype) + 1
    zi = np.zeros((2, 3, 2))
    exact, final = scipy.signal.sosfilt(sos.astype("f8"), x, zi=zi)
    y, zf = signal.sosfilt(sos, sr.asarray(x), zi=zi.astype(dtype))
    for ours, theirs in (y, exact), (zf, final):
        assert np.abs(np.asarray(ours) - theirs).max() < (1e-5 if dtype == "f4" else 1e-8) * np.abs(theirs).max()


@pytest.mark.sampled
@each("kind", *POLYNOMIALS)
@PLACES
def test_lfilter_at_any_length_and_with_delays(on_cpu, full, kind, place):
    b, a = POLYNOMIALS[kind]
    for n in (1, 2, 64, 65, 1100) if full or place is Host else (130,):
        x, zi = moderate((2, n, 3), "f8"), moderate((1, max(len(a), len(b)) - 1, 3), "f8", seed=1)
        agrees("lfilter", place(b), place(a), x, axis=1, ulp=256)
        agrees("lfilter", place(b), place(a), x, axis=1, zi=zi, ulp=256)


@each("order", 1, 5, 14)
@PLACES
def test_sections_at_any_length_and_with_delays(on_cpu, full, order, place):
    sos = scipy.signal.butter(order, 0.4, output="sos")
    for n in (1, 63, 128, 1100) if full or place is Host else (130,):
        zi = moderate((len(sos), 2, 3), "f8", seed=1)
        agrees("sosfilt", place(sos), moderate((n, 3), "f8"), axis=0, zi=zi, ulp=128)


@pytest.mark.sampled
@each("padtype", "odd", "even", "constant", None)
@PLACES
def test_the_edges_of_both_ways(on_cpu, full, padtype, place):
    x = moderate((130, 2), "f8") + 5
    for padlen in (None, 0, 7) if full or place is Host else (None,):
        options = {"axis": 0, "padtype": padtype, "padlen": padlen, "ulp": 256}
        agrees("sosfiltfilt", place(SOS), x, **options)
        for kind in ("short", "long numerator", "finite", "complex") if full or place is Host else ("finite",):
            agrees("filtfilt", *map(place, POLYNOMIALS[kind]), x, **options)
    agrees("sosfiltfilt", place(SOS), x[:19, 0], padtype=padtype, ulp=256)


@each("irlen", None, 40)
def test_gustafssons_method(on_cpu, irlen):
    agrees("filtfilt", Host(B), Host(A), moderate((2, 150), "f8"), method="gust", irlen=irlen, ulp=256)


@each_dtype()
def test_dtypes_are_scipys(on_cpu, dtype):
    agrees("lfilter", Host(B.astype("f4")), Host(A.astype("f4")), moderate(30, dtype))
    agrees("sosfilt", Host(SOS), moderate(30, dtype))


@pytest.mark.parametrize(
    ("b", "a"),
    [
        scipy.signal.butter(8, 0.03),
        scipy.signal.butter(4, [0.1, 0.12], "bandpass"),
        scipy.signal.butter(5, 0.005, "highpass"),
        scipy.signal.ellip(10, 0.1, 80, 0.2),
        ([1, 0, 0], [1, -2, 1]),
        ([1, 0, 0], [1, -2, 1.001]),
    ],
    ids=["narrow", "band", "high", "elliptic", "marginal", "unstable"],
)
def test_ill_conditioned_filters_are_about_as_accurate_as_a_loop(on_cpu, b, a):
    b, a, x = np.array(b, float), np.array(a, float), moderate(1200, "f8") + 1
    with mpmath.workdps(40):
        y, padded = [0] * len(a), [0] * len(b) + x.tolist()
        for k in range(len(x)):
            y.append(mpmath.fdot(b[::-1], padded[k + 1 : k + 1 + len(b)]) - mpmath.fdot(a[:0:-1], y[k + 1 :]))
    exact = np.array(y[len(a) :], float)
    errors = [
        np.abs(np.asarray(y) - exact).max() / np.abs(exact).max()
        for y in (scipy.signal.lfilter(b, a, x), signal.lfilter(b, a, x), signal.lfilter(sr.asarray(b), a, x))
    ]
    assert max(errors[1:]) < 30 * errors[0]


@pytest.mark.sampled
@each("bad", np.nan, np.inf)
def test_a_sample_that_is_not_finite_spoils_only_what_follows(device, bad):
    x, b, a = moderate((2, 700), "f4"), B.astype("f4"), A.astype("f4")
    x[0, 300] = bad
    y, expected = signal.lfilter(b, a, sr.asarray(x)), scipy.signal.lfilter(b, a, x)
    assert_close(y, np.where(np.isfinite(expected), expected, np.nan), 64)


def test_an_unstable_filter_is_right_until_it_overflows(on_cpu):
    x = np.ones(20_000)
    y, expected = np.asarray(signal.lfilter([1], [1, -1.1], x)), scipy.signal.lfilter([1], [1, -1.1], x)
    np.testing.assert_allclose(y[:7000], expected[:7000], rtol=1e-11)
    assert not np.isfinite(y[8000:]).any()


def test_empty_signals_keep_their_delays(on_cpu):
    y, zf = signal.lfilter(B, A, np.zeros(0), zi=[1.0, 2, 3])
    assert (y.shape, zf.tolist(), signal.sosfilt(SOS, np.zeros((0, 9))).shape) == ((0,), [1, 2, 3], (0, 9))


def test_launches_do_not_grow_with_the_length():
    x, sos = sr.asarray(np.zeros((2, 10**6), "f4"), device="webgpu"), SOS.astype("f4")
    assert len(sr.explain(signal.sosfilt(sos, x)).kernels) <= 7
    with sr.default_device("webgpu"), counting() as moved:
        signal.sosfilt(sos, x)
    assert moved.bytes_uploaded == 0


@pytest.mark.full_only
def test_a_signal_past_one_binding():
    x, sos = moderate((3, 9001), "f4"), SOS.astype("f4")
    with sr.default_device("webgpu"), binding(1 << 16):
        agrees("sosfilt", Host(sos), x, ulp=64)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: signal.lfilter([1], [0, 1], x), ValueError, r"a\[0\] must not be 0"),
        (lambda x: signal.lfilter([1], sr.asarray([0, 1]), x).tolist(), ValueError, r"a\[0\] must not be 0"),
        (lambda x: signal.lfilter([[1]], [1], x), ValueError, "b is not a non-empty 1d array"),
        (lambda x: signal.lfilter(B, A, x, zi=[0]), ValueError, r"expected \(3,\), found \(1,\)"),
        (lambda x: signal.lfilter([1], np.ones(2000), x), NotImplementedError, "order above 1024"),
        (lambda x: signal.sosfilt(2 * SOS, x), ValueError, "should be all ones"),
        (lambda x: signal.sosfilt(SOS, x, zi=np.zeros(2)), ValueError, r"must be \(3, 2\)"),
        (lambda x: signal.sosfiltfilt(SOS, x[:18]), ValueError, "padlen, which is 18"),
        (lambda x: signal.sosfiltfilt(sr.asarray(SOS), x[:18]).tolist(), ValueError, "greater than padlen"),
        (lambda x: signal.filtfilt(B, A, x, padtype="wrap"), ValueError, "'wrap' given to padtype"),
        (lambda x: signal.filtfilt([1], [1, -1], x), np.linalg.LinAlgError, "pole at 1"),
    ],
)
def test_bad_arguments_are_named(on_cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(sr.ones(50))
