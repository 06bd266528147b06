"""The streams, arguments and errors of the distributions whose bits are the same on every device."""

import copy
import hashlib
import pickle
from contextlib import nullcontext

import numpy as np
import pytest

import shaderray as sr
from shaderray._array import build

from paths import taking
from support import assert_same, assert_within_ulp, counting, each

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)

# Each with parameters from all over its range, and the start of the SHA-256 of its first 500 rows.
STREAMS = {
    "beta": ([[1e-310, 0.01, 2, 1e20], [1e-310, 0.5, 1, 3e20]], "9fd5733ca461"),
    "binomial": ([[0, 3, 100, 10**12, 2**63 - 1], [0.5, 1, 0.7, 1e-12, 0.3]], "8b6d7f9c34d0"),
    "chisquare": ([[0.01, 2, 30]], "f47a52f4f738"),
    "dirichlet": ([[0.01, 0, 2, 30, 1]], "9efc6ce548e3"),
    "f": ([[0.01, 3, 1e9], [0.02, 1, 1e9]], "f5c8a1cb16d4"),
    "gamma": ([[0, 1e-3, 1, 2.5, 1e300], [1, 1, 2, 3, 1e-9]], "b62521799eaf"),
    "geometric": ([[1e-300, 1e-9, 0.2, 1]], "a5b1a43e7bfe"),
    "gumbel": ([[0, 1], [1, 2]], "667337611eff"),
    "hypergeometric": ([[0, 5, 50, 10**9 - 1], [0, 3, 300, 10**8], [0, 6, 60, 10**9]], "b408273d5ed3"),
    "laplace": ([[0, 1], [1, 2]], "5a029c259e32"),
    "logistic": ([[0, 1], [1, 2]], "8223a14c035a"),
    "lognormal": ([[0, -730, 700], [1, 10, 10]], "6227994537c2"),
    "logseries": ([[0, 0.6, 1 - 1e-15]], "72a40cc21faa"),
    "multinomial": ([10**9, [0.2, 0, 1e-9, 0.5]], "cb23e4018eb1"),
    "multivariate_hypergeometric": ([[5, 0, 600, 70], 80], "2b8f32728eaa"),
    "negative_binomial": ([[0.1, 3, 1e9], [1e-15, 1, 0.3]], "6e0aa8da694f"),
    "noncentral_chisquare": ([[0.1, 3, 3], [0, 20, 1e25]], "ae6cfe9efccb"),
    "noncentral_f": ([[0.5, 3], [1, 20], [0.1, 30]], "433a320c791e"),
    "pareto": ([[1e-3, 3, 1e30]], "a600a87e5917"),
    "poisson": ([[0, 0.1, 4.5, 1e3, 1e9, 9e18]], "518d6ef4d350"),
    "power": ([[1e-3, 3]], "bccced71461d"),
    "rayleigh": ([[0, 3]], "40b6a5e30c50"),
    "standard_cauchy": ([], "eb4dbcfc15dc"),
    "standard_gamma": ([[1, 7]], "0692338b2477"),
    "standard_t": ([[0.01, 2, 1e20]], "730ece3cbcaa"),
    "triangular": ([[-3, 0, 0], [0, 0, 1e200], [8, 1, 1e200]], "c4f54e845336"),
    "vonmises": ([[0, 3, -20, 0], [0, 2, 0.1, 1e40]], "230e5cb60802"),
    "wald": ([[3, 1e9], [2, 1e-3]], "fcce82ca0629"),
    "weibull": ([[0, 1e-3, 3]], "92c639a853ef"),
    "zipf": ([[1 + 1e-12, 1.2, 2.5, 2000]], "900b613756ba"),
}
VECTORS = {"dirichlet", "multinomial", "multivariate_hypergeometric"}
ELEMENTWISE = sorted(STREAMS.keys() - VECTORS)
# Between them these have every elementwise operation that only the distributions use.
MAKINGS = {"lognormal", "poisson", "standard_gamma", "vonmises", "zipf"}


@pytest.fixture
def rng(device):
    return sr.random.default_rng(2024)


def drawn(rng, name, rows, place=lambda x: x):
    parameters = STREAMS[name][0]
    size = (rows, len(parameters[0])) if parameters and name not in VECTORS else rows
    return getattr(rng, name)(*map(place, parameters), size=size)


def digest(x):
    return hashlib.sha256(np.asarray(x).tobytes()).hexdigest()[:12]


@on_cpu
@each("name", *STREAMS)
def test_the_streams_never_change(rng, name):
    assert digest(drawn(rng, name, 500)) == STREAMS[name][1]


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in MAKINGS else pytest.mark.full_only) for name in STREAMS]
)
def test_every_device_gives_those_bits_with_no_wait(shader_device, name):
    with counting() as moved:
        ours = drawn(sr.random.default_rng(2024), name, 500, sr.asarray)
        sr.compute(ours)
    assert moved.bytes_downloaded == 0
    assert digest(ours) == STREAMS[name][1]


@pytest.mark.full_only
@each("path", "eager", "fused", "hasty")
@each("name", "beta", "geometric", "multinomial", "standard_cauchy")
def test_every_path_gives_those_bits(path, name):
    with sr.default_device("webgpu"), taking(path):
        assert digest(drawn(sr.random.default_rng(2024), name, 500)) == STREAMS[name][1]


@on_cpu
def test_the_other_streams_never_change(rng):
    assert rng.bytes(9).hex() == "e25866b4b9de207da9"
    assert rng.permuted([[0, 1, 2, 3], [4, 5, 6, 7]], axis=1).tolist() == [[3, 1, 0, 2], [5, 4, 7, 6]]
    assert [child.integers(10**6).item() for child in rng.spawn(2)] == [426614, 821570]
    assert_within_ulp(
        rng.multivariate_normal([10, 20, 30], [[4, 3, 0], [3, 4, 1], [0, 1, 2]]),
        [8.571213865642601, 18.711404826556496, 29.690265336933948],
        4,
    )


@on_cpu
@each("name", "log", "log1p", "exp", "expm1")
def test_the_repeatable_functions_are_accurate(device, name):
    sizes = np.concatenate([np.geomspace(1e-320, 1e308, 5000), np.linspace(0, 3, 5000), np.linspace(3, 760, 5000)])
    x = np.concatenate([sizes, -sizes, [np.inf, -np.inf, np.nan, -1]])
    ours = build.apply(f"repeatable_{name}", x.dtype, sr.asarray(x))
    assert_within_ulp(ours, getattr(np, name)(x), 4)


@on_cpu
@each("name", *STREAMS)
def test_draws_continue_one_another_and_work_under_jit(rng, name):
    whole, traced = drawn(copy.deepcopy(rng), name, 5), sr.jit(lambda rng: drawn(rng, name, 2))
    assert_same(sr.concatenate([drawn(rng, name, 1), traced(rng), traced(rng)]), whole)


@on_cpu
@each("name", *ELEMENTWISE)
def test_single_numbers_are_parameters_of_a_trace(rng, full, name):
    twin, traced = copy.deepcopy(rng), sr.jit(lambda *values: getattr(rng, name)(*values))
    for values in list(zip(*STREAMS[name][0]))[0 if full else -2 :]:
        assert_same(traced(*values), getattr(twin, name)(*map(sr.asarray, values)))


@on_cpu
@each("name", *STREAMS)
def test_shapes_and_dtypes_are_numpys(rng, name):
    parameters = STREAMS[name][0]
    if name in VECTORS or not parameters:
        calls = [(parameters, size) for size in (None, (), 0, (2, 1))]
    else:
        last = [values[-1] for values in parameters]
        calls = [(last, None), (last, ()), (last, 0), ([[last[:1]] * 2, *[[x] * 3 for x in last[1:]]], None)]
    for values, size in calls:
        ours, expected = (getattr(x, name)(*values, size=size) for x in (rng, np.random.default_rng(0)))
        assert (ours.shape, ours.dtype) == (np.shape(expected), np.asarray(expected).dtype)
        with nullcontext() if isinstance(expected, np.ndarray) else pytest.raises(TypeError):
            ours[...] = 1


@on_cpu
@each("name", *ELEMENTWISE)
def test_bad_and_odd_parameters_are_met_as_numpy_meets_them(rng, full, name):
    usual = [values[1] for values in STREAMS[name][0]]
    for place, value in enumerate(usual):
        is_count = name == "hypergeometric" or (name, place) == ("binomial", 0)
        for odd in (-1, 10**9) if is_count else (-1.0, -0.0, 0.0, 1.5, np.nan):
            values = [*usual[:place], [value, odd], *usual[place + 1 :]]
            try:
                expected = getattr(np.random.default_rng(0), name)(*values)
            except ValueError:
                with pytest.raises(ValueError, match=name):
                    getattr(rng, name)(*values)
                if full or name in ("lognormal", "standard_gamma", "zipf"):
                    late = getattr(rng, name)(*map(sr.asarray, values))
                    with pytest.raises(ValueError, match=name):
                        late.tolist()
            else:
                ours = getattr(rng, name)(*values)
                assert not np.isnan(odd) or np.isnan(ours[1].item()) == np.isnan(expected[1])


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp, rng: rng.poisson(1e19)),
        (ValueError, lambda xp, rng: rng.poisson([1, 2], size=3)),
        (TypeError, lambda xp, rng: rng.binomial(xp.ones(2), 0.5)),
        (OverflowError, lambda xp, rng: rng.binomial(2**63, 0.5)),
        (ValueError, lambda xp, rng: rng.negative_binomial(2**62, 0.1)),
        (ValueError, lambda xp, rng: rng.normal(0, -0.0)),
        (ValueError, lambda xp, rng: rng.dirichlet([1, -1])),
        (ValueError, lambda xp, rng: rng.dirichlet([[1, 2]])),
        (ValueError, lambda xp, rng: rng.multinomial(3, [0.6, 0.6, 0])),
        (ValueError, lambda xp, rng: rng.multinomial([1, 2], [0.5, 0.5], size=3)),
        (ValueError, lambda xp, rng: rng.multinomial(3, [])),
        (ValueError, lambda xp, rng: rng.multivariate_hypergeometric([1, 2], 4)),
        (ValueError, lambda xp, rng: rng.multivariate_hypergeometric([1.5, 2], 1)),
        (ValueError, lambda xp, rng: rng.multivariate_hypergeometric([10**9], 1)),
        (ValueError, lambda xp, rng: rng.multivariate_normal([0], xp.eye(2))),
        (ValueError, lambda xp, rng: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")),
        (np.linalg.LinAlgError, lambda xp, rng: rng.multivariate_normal([0, 0], [[1, 1], [1, 1]], method="cholesky")),
        (TypeError, lambda xp, rng: rng.standard_gamma(1, dtype=int)),
        (ValueError, lambda xp, rng: rng.standard_gamma([1, 2], out=xp.ones(3))),
        (ValueError, lambda xp, rng: rng.permuted(xp.ones(2), out=xp.ones(3))),
        (TypeError, lambda xp, rng: rng.permuted(xp.ones(2), out=xp.ones(2, int))),
        (np.exceptions.AxisError, lambda xp, rng: rng.permuted(xp.ones(2), axis=1)),
        (np.exceptions.AxisError, lambda xp, rng: rng.shuffle(np.ones(2), axis=1)),
        (ValueError, lambda xp, rng: xp.random.dirichlet([1, 0])),
        (ValueError, lambda xp, rng: xp.random.multinomial(3, [[0.5, 0.5]])),
        (ValueError, lambda xp, rng: xp.random.hypergeometric(1, 1, 0)),
        (ValueError, lambda xp, rng: xp.random.set_state({"bit_generator": "other"})),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp, xp.random.default_rng(0))


@pytest.mark.parametrize("device", ["cpu", pytest.param("webgpu", marks=pytest.mark.full_only)], indirect=True)
def test_a_covariance_on_the_device_gives_the_same_vectors_with_no_wait(rng):
    mixing = np.random.default_rng(0).standard_normal((4, 3))
    expected = copy.deepcopy(rng).multivariate_normal(np.ones(4), mixing @ mixing.T, 5)
    with counting() as moved:
        ours = rng.multivariate_normal(np.ones(4), sr.asarray(mixing @ mixing.T), 5)
        sr.compute(ours)
    assert moved.bytes_downloaded == 0
    assert_same(ours, expected)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]])


@on_cpu
def test_parameters_that_the_host_knows_change_no_bit(device):
    calls = {"noncentral_chisquare": (2, 5), "noncentral_f": (3, 2, 0), "normal": (0, 1), "integers": (0, 99)}
    for name, values in calls.items():
        plain, placed = (getattr(sr.random.default_rng(0), name)(*x, 50) for x in (values, map(sr.asarray, values)))
        assert_same(plain, np.asarray(placed))


@on_cpu
def test_float32_gamma_numbers_are_rounded(rng):
    expected, out = copy.deepcopy(rng).standard_gamma([0.5, 3]), sr.empty(2, "f4")
    assert rng.standard_gamma([0.5, 3], dtype="f4", out=out) is out
    assert_same(out, expected.astype("f4"))


@on_cpu
@each("axis", None, 0, -1)
def test_permuted_orders_each_slice(rng, axis):
    x, twin = np.arange(42).reshape(6, 7), copy.deepcopy(rng)
    rows = [twin.permutation(row) for row in (x.reshape(1, -1) if axis is None else x.swapaxes(axis, -1))]
    expected = rows[0].reshape(6, 7) if axis is None else sr.stack(rows).swapaxes(axis, -1)
    assert_same(copy.deepcopy(rng).permuted(x, axis=axis), expected)
    ours = sr.asarray(x)
    assert rng.permuted(ours, axis=axis, out=ours) is ours
    assert_same(ours, expected)


@on_cpu
def test_children_are_new_each_time_and_leave_the_parent_as_it_was(rng):
    twin, traced = copy.deepcopy(rng), sr.jit(lambda parent: parent.spawn(2)[1].random())
    firsts = [child.random().item() for child in (*rng.spawn(1), *pickle.loads(pickle.dumps(rng)).spawn(3))]
    assert [traced(twin).item(), traced(twin).item()] == firsts[1::2]
    assert rng.random().item() == sr.random.default_rng(2024).random().item() not in firsts
    assert len({*firsts, rng.spawn(1)[0].spawn(1)[0].random().item()}) == 5


@on_cpu
def test_a_state_can_be_saved_and_put_back(rng):
    state, first = rng.bit_generator.state, rng.random()
    rng.bit_generator.state = state
    sr.random.set_state(state)
    assert sr.random.get_state() == state
    assert sr.random.Generator(rng.bit_generator).random() == sr.random.rand() == first != rng.random()
    with pytest.raises(TypeError, match="differs from call to call"):
        sr.jit(lambda: sr.random.get_state()["state"]["counter"])()


@on_cpu
def test_a_random_state_and_the_module_draw_what_a_generator_does(rng):
    own = sr.random.RandomState(2024)
    sr.random.seed(2024)
    for name in sorted(STREAMS.keys() - {"dirichlet", "hypergeometric", "multivariate_hypergeometric"}):
        assert (
            len({digest(drawn(source, name, 0 if "central" in name else 1)) for source in (own, sr.random, rng)}) == 1
        )
    assert_same(sr.jit(lambda state: state.randn(3))(own), rng.standard_normal(3))
    assert_same(own.dirichlet([1, 2]), rng.dirichlet([1, 2]))
    assert_same(own.hypergeometric(5, 6, 7), rng.hypergeometric(5, 6, 7))
    assert_same(own.tomaxint(2), rng.integers(2**63, size=2))
    with pytest.warns(DeprecationWarning, match="randint"):
        assert_same(own.random_integers(6, size=9), rng.integers(1, 7, 9))


def test_a_pickled_function_of_the_module_carries_no_state():
    assert pickle.loads(pickle.dumps(sr.random.poisson)) == sr.random.poisson


@on_cpu
@each("name", "gumbel", "laplace", "logistic", "lognormal", "pareto", "power", "rayleigh", "wald", "weibull")
def test_a_draw_without_rejection_on_its_parameters_has_their_gradient(device, name):
    def total(x):
        return getattr(sr.random.default_rng(0), name)(*x, size=4).sum()

    x = np.array([1.5, 2.0])[: len(STREAMS[name][0])]
    slopes = [(total(x + step) - total(x - step)).item() / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert np.allclose(np.asarray(sr.grad(total)(sr.asarray(x))), slopes)


@on_cpu
def test_a_shape_has_no_gradient(rng):
    assert sr.grad(lambda scale: rng.gamma(2, scale))(sr.asarray(1.0)) > 0
    with pytest.raises(NotImplementedError, match="standard_gamma has no gradient"):
        sr.grad(rng.standard_gamma)(sr.asarray(2.0))


@on_cpu
@each("name", "beta", "chisquare", "f", "gamma", "noncentral_chisquare", "noncentral_f", "standard_t", "vonmises")
def test_a_missing_gradient_names_the_call(rng, name):
    for source in (rng, sr.random):

        def draw(x, source=source):
            return getattr(source, name)(*[x] * len(STREAMS[name][0]))

        for function in (draw, sr.jit(draw)):
            with pytest.raises(NotImplementedError, match=f"grad: {name} has no gradient.*stop_gradient"):
                sr.grad(function)(sr.asarray(2.0))
