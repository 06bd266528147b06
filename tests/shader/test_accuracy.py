"""The math functions over their whole range, against a higher precision."""

import mpmath
import numpy as np
import pytest

import shaderray as sr

from hard_inputs import exact_log_sum, exact_power
from support import assert_same, assert_within_ulp, each_dtype, every_pair, moderate
from sweeps import CASES, higher, measure, sweep
from systems import on_linux, on_posix, require_higher_precision


@on_linux("a long double that is longer on every processor")
def test_the_reference_has_a_higher_precision():
    assert np.finfo(np.longdouble).nmant >= 63


@pytest.fixture
def count(full):
    return 100_000 if full else 3_000


def names(kind):
    return pytest.mark.parametrize("name", dict.fromkeys(name for name, dtype in CASES if dtype == kind))


def assert_accurate(name, dtype, count, device):
    require_higher_precision(dtype)
    ((error, inputs),) = measure(name, dtype, count, [device])
    assert error <= CASES[name, dtype].limit, f"{error} ULP at {inputs}"


@pytest.mark.sampled("name device", "dtype device")
@names("f4")
@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_real_functions(device, count, name, dtype):
    assert_accurate(name, dtype, count, device)


def test_float16_functions(device, full, count):
    """They are float32's between two casts, so a few stand for all."""
    for name in [name for name, dtype in CASES if dtype == "f2"] if full else ["log1p", "arctan2", "sinc", "rad2deg"]:
        assert_accurate(name, np.dtype("f2"), count, device)


@on_posix("C99's complex functions, without which NumPy is wrong at infinities and near overflow")
@pytest.mark.sampled("dtype device")
@names("c8")
@each_dtype("c")
def test_complex_functions(device, count, name, dtype):
    assert_accurate(name, dtype, count, device)


@pytest.mark.sampled("device")
@each_dtype("f")
def test_power_near_the_ends_of_the_range(device, count, dtype):
    require_higher_precision(dtype)
    base = np.abs(sweep(dtype, count))
    reach = np.random.default_rng(0).uniform(-0.999, 0.999, base.size) * np.finfo(dtype).maxexp
    exponent = (reach / np.log2(higher(base))).astype(dtype)
    assert_within_ulp(sr.power(base, exponent), higher(base) ** higher(exponent), 4)


@pytest.mark.sampled("device")
@each_dtype("f")
def test_representable_results_are_exact(device, dtype):
    limit = int(2 ** (np.finfo(dtype).nmant / 2))
    a, b = np.random.default_rng(0).integers(1, limit, (2, 20_000)).astype(dtype)
    assert_same(sr.divide(a * b, b), a)
    assert_same(sr.sqrt(a * a), a)
    base, exponent = every_pair(np.arange(12, dtype=dtype))
    is_exact = base.astype(float) ** exponent < limit**2
    assert_same(sr.power(base[is_exact], exponent[is_exact]), (base**exponent)[is_exact])


@pytest.mark.sampled("device")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_logarithms_roots_and_eighth_turns_are_exact(shader_device, dtype):
    info = np.finfo(dtype)
    twos, tens, roots = (np.arange(*ends, dtype=dtype) for ends in ((info.minexp, info.maxexp), (-30, 30), (-250, 250)))
    assert_same(sr.exp2(twos), np.ldexp(np.ones_like(twos), twos.astype(int)))
    assert_same(sr.log2(np.exp2(twos)), twos)
    assert_same(sr.log10(np.array([f"1e{power:.0f}" for power in tens], dtype)), tens)
    assert_same(sr.cbrt(roots * roots * roots), roots)
    y, x = np.array([[0, 3, 3, 3, 0], [3, 3, 0, -3, -3]], dtype)
    assert_same(sr.arctan2(y, x), (np.arange(5) * np.pi / 4).astype(dtype))


@pytest.mark.sampled("device")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_angles_beside_multiples_of_a_quarter_turn(shader_device, dtype):
    hardest = [16367173 * 2.0**72] if dtype == "f4" else [6381956970095103 * 2.0**797]
    x = np.array([*(np.arange(1, 300) * np.pi / 2), *hardest], dtype)
    with mpmath.workprec(1200):
        for name in ("sin", "cos", "tan"):
            exact = [mpmath.nstr(getattr(mpmath, name)(mpmath.mpf(float(angle))), 25) for angle in x]
            assert_within_ulp(getattr(sr, name)(x), np.array(exact, np.longdouble), 4)


@pytest.mark.parametrize("name", ["multiply", "divide"])
@each_dtype("c")
def test_complex_products_and_quotients(device, count, name, dtype):
    require_higher_precision(dtype)
    rng, reach = np.random.default_rng(0), np.finfo(dtype).maxexp * (0.45 if name == "multiply" else 0.9)
    a, b = ((moderate(count, dtype, k) * 2 ** rng.uniform(-reach, reach, count)).astype(dtype) for k in (0, 1))
    exact = getattr(np, name)(higher(a), higher(b))
    fits = (np.abs(exact) < np.finfo(dtype).max) & (np.abs(exact) > np.finfo(dtype).tiny * 2.0**24)
    assert_within_ulp(getattr(sr, name)(a[fits], b[fits]), exact[fits], 8)


@each_dtype("c")
def test_complex_quotients_of_the_largest_and_smallest_numbers(device, dtype):
    require_higher_precision(dtype)
    info = np.finfo(dtype)
    least = info.tiny if dtype == "c8" else info.smallest_subnormal
    sizes = np.array([info.max, info.max, 1, least, least], dtype)
    a, b = every_pair(sizes * np.array([1 - 1j, 0.5 + 0.75j, 3 + 4j, 7 + 2j, 3 - 5j], dtype))
    assert_within_ulp(sr.divide(a, b), higher(a) / higher(b), 8)


@pytest.mark.sampled("device")
@pytest.mark.parametrize(
    ("name", "base", "dtype", "a", "b"),
    [
        # For float32, the closest of all pairs: they cancel by up to 56 bits.
        ("logaddexp", np.e, "f4", [-0.63457745, -0.0039613717, -1.442817e-20], [-0.7553619, -5.533145, -45.685104]),
        ("logaddexp2", 2, "f4", [-0.8063834, -1 + 2**-23, -1], [-1.2236888, -1 - 2**-23, -1]),
        ("logaddexp2", 2, "f8", [-1 + 2**-52, -1], [-1 - 2**-52, -1]),
    ],
)
def test_log_sums_that_cancel_most(device, name, base, dtype, a, b):
    require_higher_precision(dtype)
    a, b = np.array([a, b], dtype)
    assert_within_ulp(getattr(sr, name)(a, b), exact_log_sum(getattr(np, name), base, a, b), 4)


def test_complex_power_keeps_small_parts(device):
    """Results on an axis stay on it, and a tiny step off it gives the derivative."""
    base = np.array([-2.5, 2.5j, -4, 1.7 + 1e-25j, -1.7 + 1e-25j, 1.7], "c8")
    exponent = np.array([7, 6, 1.5, 2.5, 7, 2.5 + 1e-25j], "c8")
    found, exact = sr.power(base, exponent), exact_power(base, exponent)
    assert [float(found[0].imag), float(found[1].imag), float(found[2].real)] == [0, 0, 0]
    assert_within_ulp(found[3:].imag, exact[3:].imag, 8)


def test_complex_power_of_what_is_not_finite(device):
    base = np.array([np.inf, np.inf, 0.5j, 3, 3, np.nan, 2, 1, 0], "c8")
    exponent = np.array([-0.25, 0.25, np.inf, np.inf, -np.inf, 2.5, np.nan, np.inf, np.inf], "c8")
    assert_same(abs(sr.power(base, exponent)), np.array([0, np.inf, 0, np.inf, 0, *[np.nan] * 3, 0], "f4"), True)


def test_the_longest_power_is_not_cut_short_when_sixteen_results_share_a_texel(device):
    base, exponent = np.linspace(0.9, 3, 32, dtype="c8"), 1j * np.linspace(1e38, 3e38, 32, dtype="f4")
    assert_same(sr.power(base, exponent).real > 0, exact_power(base, exponent).real > 0)
