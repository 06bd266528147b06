"""The gamma, beta, error and Bessel families of `sr.special`, against mpmath and SciPy."""

import itertools
import math
import pickle
import warnings

import mpmath
import numpy as np
import pytest
import scipy.special as sc

import shaderray as sr

import special_sweeps
from paths import taking
from special_sweeps import CASES, measure
from support import DEVICES, SHADER_DEVICES, assert_same, assert_within_ulp, counting
from systems import require_higher_precision

UFUNCS = """
    beta betainc betaincc betainccinv betaincinv betaln digamma erf erfc erfcinv erfcx gamma gammainc gammaincc
    gammainccinv gammaincinv gammaln gammasgn i0 i0e i1 i1e iv ive j0 j1 jn jv jve k0 k0e k1 k1e kn kv kve log_ndtr
    loggamma ndtr ndtri poch rgamma y0 y1 yn yv yve""".split()
inf, nan = math.inf, math.nan

# Without --full, the shaders take one function for each of their loops.
USUAL = {
    "webgpu": "polygamma-f betainc-f j1-d",
    "webgpu-baseline": "yv-f ndtri-f",
    "webgl": "gammaincc-f iv-f erfcx-f",
}


def every_case():
    for (name, dtype), device in itertools.product(CASES, DEVICES):
        label = f"{name}-{dtype.char}"
        is_usual = label in USUAL[device].split() if device in USUAL else dtype.char in "dD"
        yield pytest.param(name, dtype, device, id=f"{label}-{device}", marks=() if is_usual else pytest.mark.full_only)


@pytest.mark.parametrize(("name", "dtype", "device"), list(every_case()), indirect=["device"])
def test_errors_are_within_their_limits(name, dtype, device, full):
    require_higher_precision(dtype)
    ((error, inputs),) = measure(name, dtype, 20_000 if full else 600, [device])
    assert error <= CASES[name, dtype].limit, f"{error} at {inputs}"


BY_ORDER = {"jv": (0, 1), "iv": (0, 1), "ive": (0, 1), **dict.fromkeys(("yv", "kv", "kve"), (0, 1, 2, 7, 16))}


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("name", "order"), [(name, order) for name, orders in BY_ORDER.items() for order in orders])
def test_a_small_whole_order_keeps_the_limits(device, name, order, dtype, full):
    require_higher_precision(np.dtype(dtype))
    entry, rng = CASES[name, np.dtype(dtype)], np.random.default_rng(order)
    x = special_sweeps.spread(rng, 400 if full else 40, (1e-9, 1), (0, 40), (0.3, 800)).astype(dtype)
    inputs = np.full_like(x, order), x
    with np.errstate(all="ignore"):
        exact = special_sweeps.reference(name, entry, *inputs)
        slack = special_sweeps.slack_of(entry, exact, *inputs)
        errors = special_sweeps.ulp_errors(np.asarray(getattr(sr.special, name)(order, sr.asarray(x))), exact) / slack
    assert errors.max() <= entry.limit, x[errors.argmax()]


@pytest.mark.sampled
@pytest.mark.parametrize("name", BY_ORDER)
def test_a_small_whole_order_takes_none_of_the_general_loops(shader_device, name):
    x = sr.asarray(np.linspace(1, 30, 20_000, dtype="f4"))
    names = [kernel.name for kernel in sr.explain(getattr(sr.special, name)(BY_ORDER[name][-1], x)).kernels]
    assert names and not any("bessel_" in each for each in names)


def agree_with_scipy(name, *inputs, rtol=1e-12):
    found = getattr(sr.special, name)(*map(sr.asarray, inputs))
    with warnings.catch_warnings(action="ignore"):  # of an order that is not whole
        expected = getattr(sc, name)(*inputs)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(np.asarray(found), expected, rtol, equal_nan=True)


@pytest.fixture
def on_cpu():
    with sr.default_device("cpu"), np.errstate(all="ignore"):
        yield


def grid(*axes, dtype=float):
    return [x.ravel().astype(dtype) for x in np.meshgrid(*axes)]


_ENDS, _ORDERS = [0, 0.5, 1, 2, -1, inf, nan], [0, 0.25, 1, 2, -0.25, -1, -2, nan]
EDGES = {
    "gammainc gammaincc gammaincinv gammainccinv": (_ENDS, _ENDS),
    "betainc betaincc": (_ENDS, _ENDS, _ENDS),
    "betaincinv betainccinv": ([0, 0.5, 2, -1, nan], [0, 0.5, 2, -1, nan], _ENDS),
    "beta betaln": ([0, 0.5, 3, -0.5, -2, -2.5, inf], [0, 0.5, 2, 2.5, 40]),
    "poch": ([0, 0.5, 1, -0.5, -1, -3, nan], [0, 0.5, 2, 5, -0.5, -2, 1000, nan]),
    "polygamma": ([0, 1, 2, -1, nan], [0, 0.5, -0.25, -2, inf, nan]),
    "jv yv yn iv kn": (_ORDERS, [0, 1, -1, inf, -inf, nan]),
    "jve yve ive kv kve": (_ORDERS, [1, -1, inf, -inf, nan]),
}
EDGES_OF = {name: axes for names, axes in EDGES.items() for name in names.split()}
EDGES_OF |= {
    name: ([0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 1e-30, -1e-30, -300.5, -301.5, 1000, inf, -inf, nan],)
    for name in UFUNCS
    if getattr(sr.special, name).nin == 1
}


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("name", EDGES_OF)
def test_poles_and_ends_are_scipys(name):
    agree_with_scipy(name, *grid(*EDGES_OF[name]))


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.filterwarnings("ignore:floating point number truncated")
@pytest.mark.parametrize("name", "jv jve yv yve yn iv ive kv kve kn".split())
def test_ends_are_scipys_for_an_order_that_is_a_number(name):
    x, ours = np.array(EDGES_OF[name][1], float), getattr(sr.special, name)
    jitted = sr.jit(lambda order, x: ours(order, x))
    for order in (0, 1, 2, 3.0, 16, 17, -1, 2.5):
        np.testing.assert_allclose(np.asarray(ours(order, x)), getattr(sc, name)(order, x), 1e-12)
        assert_same(jitted(order, sr.asarray(x)), np.asarray(ours(order, x)))


@pytest.mark.full_only
@pytest.mark.parametrize("name", EDGES_OF)
def test_poles_and_ends_are_the_same_in_shaders(shader_device, name):
    inputs = grid(*EDGES_OF[name], dtype="f4")
    found, expected = (getattr(sr.special, name)(*(sr.asarray(x, device=d) for x in inputs)) for d in (None, "cpu"))
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), 3e-5, 1e-37)


@pytest.mark.parametrize("name", UFUNCS)
def test_dtypes_are_scipys(name):
    ours, theirs = getattr(sr.special, name), getattr(sc, name)
    if getattr(sc._ufuncs, "psi" if name == "digamma" else name).types[0].startswith("d"):
        theirs = sc.ndtri if ours.nin == 1 else sc.poch  # in 1.17 some have the float32 loop first, and in 1.18 all
    for kinds in itertools.product([*map(np.dtype, ("i1", "i8", "f2", "f4", "f8")), int, float], repeat=ours.nin):
        if not all(isinstance(kind, type) for kind in kinds):
            with warnings.catch_warnings(action="ignore"):
                expected = theirs(*(kind(1) if isinstance(kind, type) else np.ones(1, kind) for kind in kinds)).dtype
            if name in ("erf", "erfc", "gammaln", "ndtr") and kinds[0] != np.float32:
                expected = np.float64
            assert ours.resolve_dtypes((*kinds, None))[-1] == expected, kinds


@pytest.mark.usefixtures("on_cpu")
def test_three_operands_broadcast_and_take_keywords():
    a, x, out = np.array([[0.5], [3]]), np.array([0.1, 0.5, 0.9]), sr.ones((2, 3))
    assert sr.special.betainc(a, 2, x, out, where=x < 0.7) is out
    np.testing.assert_allclose(np.asarray(out), np.where(x < 0.7, sc.betainc(a, 2, x), 1), 1e-14)
    assert isinstance(sc.betainc(0.5, 2, sr.asarray(x)), sr.Array)
    assert sr.special.betainc(a, 2, x[:0]).shape == (2, 0)
    assert pickle.loads(pickle.dumps(sr.special.digamma)) is sr.special.psi
    with pytest.raises(ValueError, match=r"betainc.*\(3,\).*\(2,\)"):
        sr.special.betainc(x, x[:2], 0.5)
    with pytest.raises(TypeError, match=r"jv.*complex128"):
        sr.special.jv(1, 1j)


@pytest.mark.sampled
def test_factorials_are_exact(device):
    n = np.arange(1, 15, dtype="f4")
    assert_same(sr.special.gamma(n), sc.gamma(n))


@pytest.mark.usefixtures("on_cpu")
def test_whole_numbers_give_exact_results():
    n = np.arange(1, 24)
    assert sr.special.gamma(n).tolist() == [math.factorial(k - 1) for k in n]
    assert sr.special.poch(3, n[:18]).tolist() == [math.factorial(k + 2) // 2 for k in n[:18]]
    assert sr.special.beta(1, 1).item() == sr.special.j0(0).item() == sr.special.iv(0, 0).item() == 1


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_digamma_keeps_its_digits_beside_its_zero(device, dtype):
    x = np.array(1.4616321449683622, dtype) + np.arange(-3, 4, dtype=dtype) * np.finfo(dtype).eps
    with mpmath.workprec(150):
        assert_within_ulp(sr.special.digamma(x), np.array([float(mpmath.digamma(each)) for each in x.tolist()]), 12)


@pytest.mark.usefixtures("on_cpu")
def test_huge_shapes():
    a, z = grid([1e3, 1e6, 1e9], [-8, -1, 0, 0.1, 3, 20])
    agree_with_scipy("betaincc", a, 3 * a, 0.25 + z * np.sqrt(3 / 64 / a), rtol=1e-9)
    agree_with_scipy("betainc", a, 0.5, 1 - np.exp(z / 4) / a, rtol=1e-9)
    a, z = grid([1e6, 1e12], [-4, 0, 0.1, 4])
    agree_with_scipy("gammainc", a, a + z * np.sqrt(a), rtol=1e-9)


@pytest.mark.usefixtures("on_cpu")
def test_quantiles_of_the_deepest_tails():
    a, b, p = grid([3, 70, 5000], [0.01, 1, 4000], [1e-300, 1e-200])
    np.testing.assert_allclose(sc.betainc(a, b, np.asarray(sr.special.betaincinv(a, b, p))), p, 1e-10)


@pytest.mark.usefixtures("on_cpu")
def test_large_orders_near_the_turning_point():
    v, z = grid([300, 5000.5], [-12, -3, 0, 2, 12])
    agree_with_scipy("jv", v, v + z * np.cbrt(v), rtol=1e-9)
    agree_with_scipy("yv", v, v + z * np.cbrt(v), rtol=1e-9)
    assert math.isnan(sr.special.jv(1e9, 1e9))


@pytest.mark.usefixtures("on_cpu")
def test_multigammaln():
    agree = np.testing.assert_allclose
    for a in (np.array([[2.5, 3], [10, 1e4]]), np.array([2, 7]), np.float32([2.5]), np.zeros(0)):
        found = sr.special.multigammaln(a, 3)
        assert found.dtype == sc.multigammaln(a, 3).dtype
        agree(np.asarray(found), sc.multigammaln(a, 3), 8 * np.finfo(np.result_type(a, 1.0)).eps)
    with pytest.raises(ValueError, match="d should be a positive integer"):
        sr.special.multigammaln(3.0, 1.5)
    with pytest.raises(ValueError, match=r"a > 0.5 \* \(d - 1\)"):
        sr.special.multigammaln([3.0, 1.0], 3).tolist()


DERIVATIVES = {
    "gammaincc": (lambda a, x: special_sweeps.gamma_tails(a, x)[1], [0.01, 3, 40, 900], [2, 1, 90, 880]),
    "betainc": (lambda *x: special_sweeps.beta_tails(*x)[0], [0.2, 3, 50], [4, 0.5, 70], [0.1, 0.9, 0.2]),
    "jv": (mpmath.besselj, [0, 2.5, -1.5], [1, 30, 0.01]),
    "kve": (lambda v, x: mpmath.besselk(v, x) * mpmath.exp(x), [0.3, 40.5], [2, 7]),
    "erfcx": (lambda x: mpmath.erfc(x) * mpmath.exp(x * x), [-3, 0, 19, 21, 1e4]),
    "log_ndtr": (lambda x: mpmath.log(mpmath.ncdf(x)), [-1e3, -1, 5]),
    "rgamma": (mpmath.rgamma, [-3, -2, 0, 1.5]),
    "digamma": (mpmath.digamma, [-2.3, 0.01, 1e6]),
    "beta": (mpmath.beta, [0.5, -1.5], [30, 2.25]),
    "i1": (lambda x: mpmath.besseli(1, x), [0, -2, 30]),
}


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("name", DERIVATIVES)
def test_gradients_are_mpmaths(name):
    exact, *inputs = DERIVATIVES[name]
    result, pull = sr.vjp(getattr(sr.special, name), *(sr.asarray(x, float) for x in inputs))
    for place, found in enumerate(pull(sr.ones_like(result))):
        orders = [int(other == place) for other in range(len(inputs))]
        with mpmath.workprec(100):
            expected = [float(mpmath.diff(exact, point, orders, h=2.0**-40)) for point in zip(*inputs)]
        np.testing.assert_allclose(np.asarray(found), expected, 1e-9)


def likelihood(a, x):
    return (sr.special.gammainc(a, x) * sr.special.i0e(x)).sum()


@pytest.mark.sampled
def test_jit_and_grad_stay_on_the_device(device):
    a, x = np.float32([0.5, 3, 2000]), np.float32([0.2, 5, 1990])
    given, step = [sr.asarray(a), sr.asarray(x)], sr.jit(sr.grad(likelihood, 1))
    with counting() as moved:
        found = step(*given)
    assert moved.bytes_downloaded == 0
    a, x = a.astype(float), x.astype(float)
    density = np.exp(special_sweeps.log_gamma_density(a, x)) / x
    expected = density * sc.i0e(x) + sc.gammainc(a, x) * (sc.i1e(x) - sc.i0e(x))
    np.testing.assert_allclose(np.asarray(found), expected, 1e-4)


@pytest.mark.full_only
@pytest.mark.parametrize("device", SHADER_DEVICES[:1], indirect=True)
def test_the_interpreter_gives_the_same_results(device):
    v, x = np.float32([0.5, 3, 40]), np.float32([0.2, 5, 39])
    with taking("eager"):
        agree_with_scipy("kv", v, x, rtol=1e-5)
        agree_with_scipy("gammainc", v, x, rtol=1e-5)
