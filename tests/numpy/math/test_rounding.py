import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, each_dtype, edge_values, moderate, random_bits


def any_bits(dtype):
    return np.concatenate([edge_values(dtype), random_bits(3000, dtype), moderate(300, dtype)])


@pytest.mark.sampled
@pytest.mark.parametrize("decimals", [0, 2, -1])
@each_dtype("iufc")
def test_round(device, dtype, decimals):
    ties = np.arange(0, 25, 0.125)
    x = np.concatenate([moderate(300, dtype), ties.astype(dtype)])
    agree(lambda xp, x: xp.round(x, decimals), x)


@pytest.mark.sampled
def test_round_delivers_new_arrays_and_scalars(device):
    def program(xp, whole, x, out):
        rounded = xp.around(whole + 0)
        rounded += 1
        assert xp.round(x, 1, out=out) is out
        fix = sr.fix if xp is sr else np.trunc  # NumPy has deprecated its own
        return whole, rounded, out, xp.round(x[0], 1), xp.round(x > 0), fix(x), fix(whole)

    agree(program, moderate(4, "i4"), moderate(4, "f4"), np.zeros(4, "f4"))


def test_round_refuses_what_numpy_does():
    for xp in (np, sr):
        with sr.default_device("cpu"):
            with pytest.raises(TypeError):
                xp.round(xp.ones(2), 1.5)
            with pytest.raises(TypeError):
                xp.round(xp.ones(2, bool), 1)


@pytest.mark.sampled
@each_dtype("f")
def test_modf_and_frexp_are_exact(device, dtype):
    x = any_bits(dtype)
    agree(lambda xp, x: (*xp.modf(x), *xp.frexp(x)), x, any_nan=True)


@pytest.mark.sampled
@each_dtype("f")
def test_ldexp_rounds_subnormals_and_overflows(device, dtype):
    x, reach = any_bits(dtype), 2 * np.finfo(dtype).maxexp + 60
    powers = np.random.default_rng(0).integers(-reach, reach, x.size)
    powers[100:104] = [2**40, -(2**40), 2**31 - 1, -(2**31)]
    agree(lambda xp, x, powers: xp.ldexp(x, powers), x, powers, any_nan=True)
    assert_same(sr.ldexp(*sr.frexp(x)), x, any_nan=True)


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_divmod(device, dtype):
    agree(lambda xp, a, b: (*xp.divmod(a, b), *xp.divmod(a, 7)), moderate((5, 9), dtype), moderate(9, dtype, 1))


@pytest.mark.sampled
def test_two_results_go_to_out_even_where_it_is_an_input(device):
    def program(xp, x, other, powers):
        assert xp.divmod(x, 2, out=(x, other))[1] is other
        first = x * 1
        xp.frexp(other, other, powers, where=x > 0)
        fraction, _ = xp.modf(other * 3, out=(None, x))
        return first, other, powers, fraction, x, *xp.modf(2.5), *xp.frexp(powers, dtype=None)

    agree(program, moderate(6, "f4"), np.zeros(6, "f4"), np.zeros(6, "i4"))


def test_two_results_need_a_pair_as_out():
    x = sr.ones(2, device="cpu")
    for arguments, keywords in (((x,), {"out": x}), ((x, x, x, x), {}), ((), {})):
        with pytest.raises(TypeError, match="modf"):
            sr.modf(*arguments, **keywords)


def test_numpy_hands_over_a_ufunc_with_two_results():
    x = moderate(5, "f8")
    for ours, expected in zip(np.modf(sr.asarray(x, device="cpu")), np.modf(x), strict=True):
        assert_same(ours, expected)
