"""The math functions over their whole range, against a higher precision."""

import mpmath
import numpy as np
import pytest

import shaderray as sr

from support import assert_same, assert_within_ulp, each_dtype, edge_values, every_pair, moderate, random_bits


def test_the_reference_has_a_higher_precision():
    assert np.finfo(np.longdouble).nmant >= 63


def sweep(dtype, count, seed=0):
    """Return any bit patterns, and values of every size near 1. float32 may flush subnormals, so it gets none."""
    rng = np.random.default_rng(seed)
    sizes = rng.standard_normal(count) * 10 ** rng.uniform(-4, 3, count)
    x = np.concatenate([random_bits(count, dtype, seed), sizes, 1 + sizes / 1000], dtype=dtype)
    return np.where((np.abs(x) < np.finfo(dtype).tiny) & (dtype == "f4"), 0, x)


def higher(x):
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


@pytest.fixture
def count(full):
    return 200_000 if full else 10_000


@pytest.mark.parametrize(("name", "ulp"), [("exp", 4), ("tanh", 4), ("sin", 4), ("cos", 4), ("sqrt", 1)])
@each_dtype("f")
def test_real_functions(device, count, name, ulp, dtype):
    x = np.concatenate([sweep(dtype, count), edge_values(dtype, dtype != "f4")])
    assert_within_ulp(getattr(sr, name)(x), getattr(np, name)(higher(x)), ulp)


@pytest.mark.parametrize(("name", "ulp"), [("divide", 1), ("hypot", 4), ("power", 4)])
@each_dtype("f")
def test_real_functions_of_two(device, count, name, ulp, dtype):
    edges = every_pair(edge_values(dtype, dtype != "f4"))
    a, b = (np.concatenate([sweep(dtype, count, k), edges[k]]) for k in (0, 1))
    assert_within_ulp(getattr(sr, name)(a, b), getattr(np, name)(higher(a), higher(b)), ulp)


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
def test_angles_beside_multiples_of_a_quarter_turn(shader_device, dtype):
    hardest = [16367173 * 2.0**72] if dtype == "f4" else [6381956970095103 * 2.0**797]
    x = np.array([*(np.arange(1, 300) * np.pi / 2), *hardest], dtype)
    with mpmath.workprec(1200):
        for name in ("sin", "cos"):
            exact = [mpmath.nstr(getattr(mpmath, name)(mpmath.mpf(float(angle))), 25) for angle in x]
            assert_within_ulp(getattr(sr, name)(x), np.array(exact, np.longdouble), 4)


def complex_sweep(dtype, count, seed=0):
    part = np.finfo(dtype).dtype
    z = np.empty(3 * count, dtype)
    z.real, z.imag = sweep(part, count, seed), np.random.default_rng(seed).permutation(sweep(part, count, seed + 9))
    return np.concatenate([z[np.isfinite(z)], moderate(count, dtype, seed)])


@pytest.mark.parametrize("name", ["exp", "sqrt", "tanh", "absolute"])
@each_dtype("c")
def test_complex_functions(device, count, name, dtype):
    z = np.concatenate([complex_sweep(dtype, count // 4), edge_values(dtype)])
    assert_within_ulp(getattr(sr, name)(z), getattr(np, name)(higher(z)), 8)


@pytest.mark.parametrize("name", ["multiply", "divide"])
@each_dtype("c")
def test_complex_products_and_quotients(device, count, name, dtype):
    rng, reach = np.random.default_rng(0), np.finfo(dtype).maxexp * (0.45 if name == "multiply" else 0.9)
    a, b = ((moderate(count, dtype, k) * 2 ** rng.uniform(-reach, reach, count)).astype(dtype) for k in (0, 1))
    exact = getattr(np, name)(higher(a), higher(b))
    fits = (np.abs(exact) < np.finfo(dtype).max) & (np.abs(exact) > np.finfo(dtype).tiny * 2.0**24)
    assert_within_ulp(getattr(sr, name)(a[fits], b[fits]), exact[fits], 8)
