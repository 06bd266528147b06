import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, counting, each_dtype, edge_values, every_pair, moderate


@pytest.mark.sampled
@each_dtype()
def test_isclose(device, dtype):
    a, b = every_pair(edge_values(dtype, subnormals=False))
    agree(lambda xp, a, b: (xp.isclose(a, b), xp.isclose(a, b, 0.3, 0.25, equal_nan=True)), a, b)


def test_isclose_with_python_numbers_and_arrays_of_tolerances():
    def program(xp, x):
        with_numbers = xp.isclose(x, 0.1, 0, 0), xp.isclose(0.1, x, 0, 0), xp.isclose(x, np.inf), xp.isclose(x, True)
        with_nan = xp.isclose(x, np.nan, equal_nan=True), xp.isclose(np.nan, np.nan, equal_nan=True)
        return *with_numbers, *with_nan, xp.isclose(1, 1 + 1e-9), xp.isclose(x, 2, atol=[[0], [1]])

    with sr.default_device("cpu"):
        agree(program, np.array([0.1, 1, np.inf, np.nan], "f4"))


PAIRS = [
    ([1, 2], [1.0, 2.0]),
    ([1, 2], [1, 2 + 1e-6]),
    ([1, 2], [[1, 2], [1, 2]]),
    ([1, np.nan], [1, np.nan]),
    ([], []),
    (3, 3),
]


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["allclose", "array_equal", "array_equiv"])
def test_whole_arrays_compare_to_a_bool(device, name):
    for a, b in PAIRS:
        for options in [{}] if name == "array_equiv" else [{}, {"equal_nan": True}]:
            assert getattr(sr, name)(sr.asarray(a), b, **options) is bool(getattr(np, name)(a, b, **options))


@pytest.mark.parametrize("other", [[1, 2, 3], [[1], [1, 2]], None, "ab"], ids=repr)
def test_what_does_not_fit_is_unequal(other):
    x = sr.ones(2, device="cpu")
    assert sr.array_equal(x, other) is sr.array_equiv(x, other) is np.array_equal(np.ones(2), other) is False


@pytest.mark.sampled
def test_allclose_downloads_only_its_answer(device):
    x = sr.asarray(moderate(100_000, "f4"))
    with counting() as moved:
        assert sr.allclose(x, x * 1.000001)
    assert moved.bytes_downloaded <= 64


@pytest.mark.sampled
@each_dtype("biuf")
def test_signed_infinities(device, dtype):
    agree(lambda xp, x: (xp.isposinf(x), xp.isneginf(x)), edge_values(dtype))


def test_a_complex_infinity_has_no_sign():
    with pytest.raises(TypeError, match="isposinf"):
        sr.isposinf(sr.asarray([1j], device="cpu"))


@pytest.mark.sampled
@each_dtype()
def test_nan_to_num(device, dtype):
    agree(lambda xp, x: (xp.nan_to_num(x), xp.nan_to_num(x, nan=np.inf, posinf=7, neginf=-2), x), edge_values(dtype))


def test_nan_to_num_in_place(device):
    x = sr.asarray(np.array([np.nan, 1, np.nan, np.inf], "f4"))
    half = x[:2]
    assert sr.nan_to_num(half, copy=False, nan=[5, 6]) is half
    assert_same(x, np.array([5, 1, np.nan, np.inf], "f4"))
    assert hash(sr.nan_to_num(x[2], copy=False)) == hash(0.0)
