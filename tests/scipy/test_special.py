"""`sr.special` against SciPy. tests/shader/test_accuracy.py holds its ufuncs to their ULP."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
import scipy.special

import shaderray as sr

from support import assert_close, assert_within_ulp, by_default_on, each, each_dtype, every_pair, moderate

UFUNCS = "entr erf erfc erfinv expit expm1 gammaln kl_div log1p logit ndtr rel_entr xlogy".split()


def agree_with_scipy(name, *inputs, **options):
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*inputs, **options)
    ours = getattr(sr.special, name)(*map(sr.asarray, inputs), **options)
    for one, other in zip(*((ours, expected) if isinstance(expected, tuple) else ([ours], [expected])), strict=True):
        assert_close(one, other)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_ufuncs_have_scipys_dtypes_and_shapes(name, dtype):
    x = np.array([[0, 0.25, 1], [-1, 3, 0.5]]).astype(dtype)
    with sr.default_device("cpu"):
        for given in (x, x[0, 1], x[:0]):
            agree_with_scipy(name, *[given] * getattr(sr.special, name).nin)


def test_ufuncs_take_numbers_and_keywords():
    x, out = sr.asarray([0, 2], "f4", device="cpu"), sr.ones(2, device="cpu")
    assert sr.special.xlogy(2, x).dtype == sr.special.expit(out, dtype="f4").dtype == np.float32
    assert sr.special.expit(x, out=out, where=x == 0) is out
    assert out.tolist() == [0.5, 1]


def test_scipy_hands_its_ufuncs_to_us():
    x = moderate(5, "f8")
    assert_close(scipy.special.erf(sr.asarray(x, device="cpu")), scipy.special.erf(x))


@pytest.mark.parametrize("name", ["erfinv", "expit", "gammaln", "logit"])
def test_complex_numbers_are_taken_as_by_scipy(name):
    with sr.default_device("cpu"):
        agree_with_scipy("xlogy", np.array([0, 1j, 2]), np.array([0, 2 - 1j, -1]))
        with pytest.raises(TypeError, match=f"{name}.*complex128"):
            getattr(sr.special, name)([1j])


def test_a_function_that_we_lack_says_so():
    with pytest.raises(AttributeError, match=r"lacks scipy\.special\.airy"):
        sr.special.airy(1)


def test_scipy_is_not_imported():
    program = "import sys, shaderray; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@each_dtype("ifc")
def test_logsumexp_and_softmax_over_any_axes(dtype, axis):
    a, b = moderate((3, 4, 5), dtype) / (1 if dtype.kind == "i" else 2), np.abs(moderate((4, 1), "f4"))
    a = (a % 5 if dtype.kind == "i" else a).astype(dtype)
    with sr.default_device("cpu"):
        agree_with_scipy("logsumexp", a, axis=axis)
        agree_with_scipy("logsumexp", a, axis=axis, b=b.astype(dtype) + 1, keepdims=True)
        agree_with_scipy("softmax", a, axis=axis)
        agree_with_scipy("log_softmax", a, axis=axis)


@pytest.mark.sampled
def test_logsumexp_at_the_edges(device):
    inf, nan = np.inf, np.nan
    a = np.array([[1000, 1000], [-inf, -inf], [inf, 1], [nan, 1], [-inf, 2], [3, 3], [1, 2], [0, -40]], "f4")
    b = np.array([[1, 2], [1, 1], [0, 1], [1, 1], [1, -1], [1, -1], [1, -1], [1, 1]], "f4")
    assert_within_ulp(sr.special.logsumexp(a, 1), scipy.special.logsumexp(a.astype(float), 1), 4)
    for ours, exact in zip(*(xp.logsumexp(a, 1, b, return_sign=True) for xp in (sr.special, scipy.special))):
        assert_within_ulp(ours, exact, 4)


def test_logsumexp_of_little_or_nothing():
    with sr.default_device("cpu"):
        agree_with_scipy("logsumexp", np.float32(3))
        agree_with_scipy("logsumexp", np.zeros((2, 0)), axis=1)
        agree_with_scipy("logsumexp", np.array([1.0, 2]), b=[1, -1])
        agree_with_scipy("logsumexp", moderate(5, "c16"), return_sign=True)


@pytest.mark.sampled
def test_softmax_does_not_overflow(device):
    agree_with_scipy("softmax", moderate((7, 300), "f4") + 1000, axis=1)


@by_default_on("cpu", "webgpu")
def test_log_softmax_at_the_edges(device):
    inf, nan = np.inf, np.nan
    x = np.array([[1000, 999], [-inf, -inf], [inf, 1], [nan, 1], [-inf, 2], [0, -200]], "f4")
    agree_with_scipy("log_softmax", x, axis=1)


def test_log_softmax_of_little_or_nothing():
    with sr.default_device("cpu"):
        agree_with_scipy("log_softmax", np.float32(3))
        agree_with_scipy("log_softmax", np.zeros((0, 2)), axis=1)
        with pytest.raises(ValueError):
            sr.special.log_softmax([])


@by_default_on("cpu", "webgpu")
@each("dtype", "f4", pytest.param("f8", marks=pytest.mark.full_only))
def test_the_terms_of_entropies_at_the_edges(device, dtype):
    x, y = every_pair(np.array([-np.inf, -1, -0.0, 0, 0.3, 1, 1.5, 7, np.inf, np.nan], dtype))
    agree_with_scipy("entr", x)
    agree_with_scipy("rel_entr", x, y)
    agree_with_scipy("kl_div", x, y)


@by_default_on("cpu")
def test_rel_entr_keeps_its_digits_at_any_ratio(device):
    x, y = every_pair(np.array([1e-30, 1e-3, 0.6, 0.9999, 1, 1.0001, 1.9, 2.1, 1e30], "f4"))
    with mpmath.workdps(40):
        exact = np.array([p * mpmath.log(mpmath.mpf(p) / q) for p, q in zip(x.tolist(), y.tolist())], float)
    assert_within_ulp(sr.special.rel_entr(x, y), exact, 4)


@each("name", "entr", "rel_entr", "kl_div", "log1p", "expm1")
@each("dtype", "?", "i1", "u2", "f2")
def test_narrow_dtypes_give_scipys(name, dtype):
    """They count as float32. For `log1p` and `expm1`, SciPy does so from 1.18."""
    inputs = [np.array([0, 1], dtype)] * getattr(sr.special, name).nin
    with sr.default_device("cpu"), np.errstate(all="ignore"):
        assert_close(getattr(sr.special, name)(*inputs), getattr(scipy.special, name)(*inputs, dtype="f4"))


@by_default_on("cpu")
@each("name", "log1p", "expm1")
def test_log1p_and_expm1_leave_numpys_as_they_are(device, name):
    for dtype in "f4", "c8":
        agree_with_scipy(name, moderate(9, dtype) / 1000)
    assert getattr(np, name)(sr.ones(2, "f2")).dtype == np.float16


def test_an_empty_bin_has_a_gradient_in_the_other_distribution():
    with sr.default_device("cpu"):
        found = sr.grad(lambda q: sr.special.rel_entr([0, 0, 1], q).sum())(sr.asarray([0, 0.5, 0.5]))
    assert found.tolist() == [0, 0, -2]
