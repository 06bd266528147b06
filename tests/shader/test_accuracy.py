"""The math functions over their whole range, against a higher precision."""

import mpmath
import numpy as np
import pytest
from sweeps import CASES, higher, measure, sweep

import shaderray as sr

from support import assert_same, assert_within_ulp, each_dtype, every_pair, moderate


def test_the_reference_has_a_higher_precision():
    assert np.finfo(np.longdouble).nmant >= 63


@pytest.fixture
def count(full):
    return 100_000 if full else 3_000


def names(kind):
    return pytest.mark.parametrize("name", dict.fromkeys(name for name, dtype in CASES if dtype == kind))


def assert_accurate(name, dtype, count, device):
    ((error, inputs),) = measure(name, dtype, count, [device])
    assert error <= CASES[name, dtype].limit, f"{error} ULP at {inputs}"


@pytest.mark.sampled
@names("f4")
@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_real_functions(device, count, name, dtype):
    assert_accurate(name, dtype, count, device)


def test_float16_functions(device, full, count):
    """They are float32's between two casts, so a few stand for all."""
    for name in [name for name, dtype in CASES if dtype == "f2"] if full else ["log1p", "arctan2", "sinc", "rad2deg"]:
        assert_accurate(name, np.dtype("f2"), count, device)


@pytest.mark.sampled
@names("c8")
@each_dtype("c")
def test_complex_functions(device, count, name, dtype):
    assert_accurate(name, dtype, count, device)


@each_dtype("f")
def test_power_near_the_ends_of_the_range(device, count, dtype):
    base = np.abs(sweep(dtype, count))
    reach = np.random.default_rng(0).uniform(-0.999, 0.999, base.size) * np.finfo(dtype).maxexp
    exponent = (reach / np.log2(higher(base))).astype(dtype)
    assert_within_ulp(sr.power(base, exponent), higher(base) ** higher(exponent), 4)


@each_dtype("f")
def test_representable_results_are_exact(device, dtype):
    limit = int(2 ** (np.finfo(dtype).nmant / 2))
    a, b = np.random.default_rng(0).integers(1, limit, (2, 20_000)).astype(dtype)
    assert_same(sr.divide(a * b, b), a)
    assert_same(sr.sqrt(a * a), a)
    base, exponent = every_pair(np.arange(12, dtype=dtype))
    is_exact = base.astype(float) ** exponent < limit**2
    assert_same(sr.power(base[is_exact], exponent[is_exact]), (base**exponent)[is_exact])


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
    rng, reach = np.random.default_rng(0), np.finfo(dtype).maxexp * (0.45 if name == "multiply" else 0.9)
    a, b = ((moderate(count, dtype, k) * 2 ** rng.uniform(-reach, reach, count)).astype(dtype) for k in (0, 1))
    exact = getattr(np, name)(higher(a), higher(b))
    fits = (np.abs(exact) < np.finfo(dtype).max) & (np.abs(exact) > np.finfo(dtype).tiny * 2.0**24)
    assert_within_ulp(getattr(sr, name)(a[fits], b[fits]), exact[fits], 8)
