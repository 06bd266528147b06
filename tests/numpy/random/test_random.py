import copy
import pickle
from collections import Counter
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import shaderray as sr
from shaderray._array import build

from support import assert_same, assert_within_ulp, counting, each_dtype

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
each_float = pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)

UNLIKELY = 1e-3  # the p-value below which a seeded statistical test fails


@pytest.fixture
def rng(device):
    return sr.random.default_rng(2024)


def threefry(counter, key):
    return build.apply("threefry", np.dtype("u8"), *(sr.asarray(x, "u8") for x in (counter, key)))


def blocks(count):
    """Return the first blocks of the `rng` fixture as docs/random.md defines them, made on the cpu device."""
    key, first = np.random.SeedSequence(2024).generate_state(2, np.uint64)
    with sr.default_device("cpu"):
        return np.asarray(threefry(first + np.arange(count, dtype="u8"), key))


def negative_log(bits, dtype):
    digits = {4: 40, 8: 53}[dtype.itemsize]
    return -np.log((((bits >> 64 - digits) + 1).astype(dtype) * 2.0**-digits).astype(np.longdouble))


def fraction(bits, dtype):
    digits = np.finfo(dtype).nmant + 1
    return (bits >> 64 - digits).astype(dtype) * 2.0**-digits


def test_the_namespace_has_numpys_names():
    assert {name for name in dir(sr.random) if not name.startswith("_")} == set(sr.random.__all__)
    assert set(sr.random.__all__) == set(np.random.__all__)
    for kind in ("Generator", "RandomState"):
        ours, theirs = ({name for name in dir(getattr(xp.random, kind)) if name[0] != "_"} for xp in (sr, np))
        assert ours == theirs


@pytest.mark.sampled
def test_threefry_gives_the_known_answers_of_random123(device):
    counters, keys = [0, 2**64 - 1, 0x85A308D3_243F6A88], [0, 2**64 - 1, 0x03707344_13198A2E]
    answers = [0x99BA4EFE_6B200159, 0xBB002BE7_1CB996FC, 0x483DF7A0_C4923A9C]
    assert threefry(counters, keys).tolist() == answers


def test_the_stream_never_changes(rng):
    assert rng.random(2).tolist() == [0.48878280671888186, 0.6097093091886843]
    assert rng.random(2, "f4").tolist() == [0.23114001750946045, 0.22296500205993652]
    assert rng.integers(-1000, 1000, 4).tolist() == [728, -118, 971, -23]
    assert rng.permutation(6).tolist() == [4, 3, 0, 5, 2, 1]
    assert rng.choice(4, 8, p=[0.1, 0.2, 0.3, 0.4]).tolist() == [1, 2, 0, 3, 2, 3, 3, 3]
    assert rng.choice(4, 4, False, [0.1, 0.2, 0.3, 0.4]).tolist() == [1, 3, 2, 0]
    assert rng.choice(10**9, 2, False).tolist() == [333609596, 472550749]
    assert_within_ulp(rng.standard_normal(2), [0.2724213671272521, 2.172036987601707], 8)
    assert_within_ulp(rng.standard_normal(2, "f4"), [-0.7846686244010925, 0.6660007834434509], 8)
    assert_within_ulp(rng.standard_exponential(2), [0.9167179533986916, 1.9741547562687127], 8)
    assert_within_ulp(rng.standard_exponential(2, "f4"), [1.1330106258392334, 0.9017801284790039], 8)


@each_float
def test_uniform_numbers_are_the_highest_bits(rng, dtype):
    assert_same(rng.random((50, 100), dtype), fraction(blocks(5000), dtype).reshape(50, 100))


@pytest.mark.sampled
@each_float
def test_exponential_numbers_follow_their_formula(rng, dtype):
    ours = rng.standard_exponential(5000, dtype)
    assert ours.dtype == dtype
    assert_within_ulp(ours, negative_log(blocks(5000), dtype), 4)


@pytest.mark.sampled
@each_float
def test_normal_numbers_follow_their_formula(rng, dtype):
    radius, angle = (blocks(5000), blocks(5000) << 40) if dtype == np.float32 else blocks(10000).reshape(-1, 2).T
    exact = np.sqrt(2 * negative_log(radius, dtype)) * np.cos((fraction(angle, dtype) * (2 * np.pi)).astype("g"))
    ours = rng.standard_normal(5000, dtype)
    assert ours.dtype == dtype
    assert_within_ulp(ours, exact, 8)


@pytest.mark.sampled
@each_dtype("biu")
def test_integers_are_a_fraction_of_their_range(rng, dtype):
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ranges = [(least, most), (least, most - 1), (most, most), (least // 3, most // 3 * 2), (0, 1)]
    for (low, high), pairs in zip(ranges, blocks(4000).reshape(5, 400, 2).tolist()):
        expected = [low + ((upper << 64 | lower) * (high - low + 1) >> 128) for upper, lower in pairs]
        assert_same(rng.integers(low, high, 400, dtype, endpoint=True), np.array(expected, dtype))


@pytest.mark.sampled
def test_an_integer_that_two_blocks_leave_undecided_takes_a_third(rng):
    """Each span is the denominator of the best fraction for its two blocks, so their product is nearly whole."""
    key, first = np.random.SeedSequence(2024).generate_state(2, np.uint64)
    with sr.default_device("cpu"):
        thirds = threefry(first + np.arange(1, 400, 2, dtype="u8"), key + 1).tolist()
    heads = [Fraction(upper << 64 | lower, 2**128) for upper, lower in blocks(400).reshape(-1, 2).tolist()]
    spans = [head.limit_denominator(2**64 - 1).denominator for head in heads]
    expected = [int(span * (head + Fraction(third, 2**192))) for span, head, third in zip(spans, heads, thirds)]
    assert expected != [int(span * head) for span, head in zip(spans, heads)]
    assert_same(rng.integers(np.array(spans, "u8"), dtype="u8"), np.array(expected, "u8"))


def test_the_cosine_of_every_angle_has_the_bits_of_cos(shader_device):
    angles = sr.arange(1 << 24, dtype="i4").astype("f4") * 2.0**-24 * (2 * np.pi)
    assert (build.apply("cos_within_turn", angles.dtype, angles).view("u4") == sr.cos(angles).view("u4")).all()


@pytest.mark.sampled("device")
@pytest.mark.parametrize("n", [0, 1, 3000, 8192, 8193, 300_000])
def test_a_permutation_sorts_blocks(rng, n):
    """Long ones are sorted by their leading bytes. Of 300,000 blocks, some share their whole upper word."""
    assert_same(rng.permutation(n), np.argsort(blocks(n), stable=True))


@pytest.mark.parametrize(
    "arguments",
    [{}, {"replace": False}, {"p": np.arange(100) / 4950}, {"p": np.arange(100) / 4950, "replace": False}],
    ids=["plain", "distinct", "weighted", "weighted distinct"],
)
def test_choices_are_the_same_on_every_device(rng, arguments):
    with sr.default_device("cpu"):
        expected = copy.deepcopy(rng).choice(100, 50, **arguments)
    with counting() as moved:
        ours = rng.choice(100, 50, **arguments)
        sr.compute(ours)
    assert moved.bytes_downloaded == 0
    assert_same(ours, expected)


def test_a_sample_of_a_large_population_is_the_first_draws_that_differ(rng):
    draws = copy.deepcopy(rng).integers(70_000, size=2064).tolist()
    assert len(set(draws[:1000])) < 1000
    assert rng.choice(70_000, 1000, replace=False).tolist() == list(dict.fromkeys(draws))[:1000]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(5000, "f4") * 2,
        lambda rng: rng.standard_normal(5000, "f4"),
        lambda rng: rng.integers(10, size=5000),
    ],
    ids=["random", "standard_normal", "integers"],
)
def test_a_draw_is_one_launch_with_no_transfer(rng, draw):
    sr.compute(draw(rng))
    with counting() as moved:
        sr.compute(draw(rng))
    assert (moved.launches, moved.compiles, moved.plans) == (1, 0, 0)
    assert moved.bytes_uploaded == moved.bytes_downloaded == 0


@on_cpu
@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda rng, n: rng.random(n, "f4"), stats.uniform()),
        (lambda rng, n: rng.uniform(-2, 5, n), stats.uniform(-2, 7)),
        (lambda rng, n: rng.standard_normal(n, "f4"), stats.norm()),
        (lambda rng, n: rng.normal(3, 0.5, n), stats.norm(3, 0.5)),
        (lambda rng, n: rng.standard_exponential(n, "f4"), stats.expon()),
        (lambda rng, n: rng.exponential(4, n), stats.expon(0, 4)),
    ],
    ids=["random", "uniform", "standard_normal", "normal", "standard_exponential", "exponential"],
)
def test_continuous_distributions(rng, draw, law):
    sample = np.asarray(draw(rng, 500_000), float)
    assert stats.kstest(sample, law.cdf).pvalue > UNLIKELY
    assert stats.pearsonr(sample[1:], sample[:-1]).pvalue > UNLIKELY
    assert stats.binomtest(int((sample > law.isf(1e-4)).sum()), sample.size, 1e-4).pvalue > UNLIKELY


@on_cpu
@pytest.mark.parametrize("span", [3, 3 << 30, 3 << 62])
def test_integers_have_no_bias_in_their_high_or_low_digits(rng, span):
    """At these spans a remainder, or a product with too few bits, favours one third twice as much as another."""
    sample = np.asarray(rng.integers(span, size=100_000, dtype="u8"))
    for third in (sample // (span // 3), sample % 3):
        assert stats.chisquare(np.bincount(third.astype(int), minlength=3)).pvalue > UNLIKELY


@on_cpu
def test_all_permutations_are_equally_likely(rng):
    counts = Counter(tuple(rng.permutation(4).tolist()) for _ in range(1500))
    assert stats.chisquare([counts[order] for order in permutations(range(4))]).pvalue > UNLIKELY


@on_cpu
def test_weighted_choices(rng):
    p = np.array([0, 0.5, 0.3, 0, 0.2, 0])
    counts = np.bincount(np.asarray(rng.choice(6, 100_000, p=p)), minlength=6)
    assert not counts[p == 0].any()
    assert stats.chisquare(counts[p > 0], 100_000 * p[p > 0]).pvalue > UNLIKELY

    counts = Counter(tuple(rng.choice(6, 2, replace=False, p=p).tolist()) for _ in range(1000))
    chances = {(a, b): p[a] * p[b] / (1 - p[a]) for a, b in permutations([1, 2, 4], 2)}
    assert set(counts) == set(chances)
    assert stats.chisquare([counts[pair] for pair in chances], [1000 * c for c in chances.values()]).pvalue > UNLIKELY


@on_cpu
def test_neighbouring_seeds_are_unrelated(device):
    first, second = (np.asarray(sr.random.default_rng(seed).random(100_000)) for seed in (0, 1))
    assert stats.pearsonr(first, second).pvalue > UNLIKELY
    assert not np.intersect1d(first, second).size


@on_cpu
@pytest.mark.parametrize("name", ["random", "standard_normal", "standard_exponential"])
def test_draws_continue_one_another_and_fill_out(rng, name):
    whole, draw, out = getattr(copy.deepcopy(rng), name)(11), getattr(rng, name), sr.empty((2, 3))
    assert_same(draw(4), whole[:4])
    assert_same(draw(), whole[4])
    assert draw(out=out) is out
    assert_same(out, whole[5:].reshape(2, 3))


@on_cpu
def test_seeds(rng):
    def first(seed):
        return sr.random.default_rng(seed).random().item()

    assert sr.random.default_rng(rng) is rng
    assert first(5) == first(np.uint8(5)) == first([5]) == first(sr.asarray([5])) == first(np.random.SeedSequence(5))
    assert first([5, 1]) == first((sr.asarray(5), 1))
    assert first(np.random.PCG64(5)) == first(np.random.default_rng(5))
    numpys = np.random.RandomState(5)
    assert len({first(seed) for seed in (None, None, 5, [5, 1], 2**200, numpys, numpys)}) == 7
    assert pickle.loads(pickle.dumps(rng)).random().item() == rng.random().item()


@on_cpu
@pytest.mark.parametrize("on_device", [False, True])
def test_parameters_broadcast(rng, on_device):
    twin, place = copy.deepcopy(rng), sr.asarray if on_device else np.asarray
    a, b = np.array([[1], [20]]), np.array([30, 40, 50], "u1")
    assert_same(rng.uniform(place(a), place(b)), a + (b - a) * np.asarray(twin.random((2, 3))))
    assert_same(rng.normal(place(a), b, (4, 2, 3)), a + b * np.asarray(twin.standard_normal((4, 2, 3))))
    assert_same(rng.exponential(place(b)), b * np.asarray(twin.standard_exponential(3)))
    expected = [[twin.integers(low, high).item() for high in b] for (low,) in a]
    assert_same(rng.integers(place(a), place(b)), expected)
    assert_same(
        rng.integers(place(b), 2**64, dtype="u8"), [np.uint64(twin.integers(low, 2**64, None, "u8")) for low in b]
    )


@on_cpu
@pytest.mark.parametrize(
    "call",
    [
        lambda rng: rng.random(),
        lambda rng: rng.random(()),
        lambda rng: rng.random((2, 0), "f4"),
        lambda rng: rng.normal(np.ones(3, "f4")),
        lambda rng: rng.normal(size=()),
        lambda rng: rng.normal(0, np.nan, 0),
        lambda rng: rng.uniform(1, 1),
        lambda rng: rng.integers(5.5),
        lambda rng: rng.integers(0, size=0),
        lambda rng: rng.integers(2, size=(), dtype=bool),
        lambda rng: rng.integers([-1, 0], [2**63, 1]),
        lambda rng: rng.integers(256, size=(2, 3), dtype="u1"),
        lambda rng: rng.choice(5),
        lambda rng: rng.choice(5, ()),
        lambda rng: rng.choice(0, 0),
        lambda rng: rng.choice([], (0, 2)),
        lambda rng: rng.choice([1.5, 2.5]),
        lambda rng: rng.choice(3, p=np.full(3, 1 / 3, "f4")),
        lambda rng: rng.choice(10**15, (2, 3), replace=False, shuffle=False),
        lambda rng: rng.choice(np.ones((2, 3, 4), "i1")),
        lambda rng: rng.choice(np.ones((2, 3, 4), "c8"), (5, 6), axis=-2),
        lambda rng: rng.permutation(np.ones((2, 0), "f2")),
        lambda rng: rng.permutation(range(4)),
    ],
)
def test_shapes_and_dtypes_are_numpys(rng, call):
    ours, expected = call(rng), call(np.random.default_rng(0))
    assert (np.asarray(ours).shape, ours.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    if isinstance(expected, np.ndarray):
        ours[...] = 1
    else:
        assert hash(ours) == hash(ours.item())


@on_cpu
@pytest.mark.parametrize("axis", [0, -1])
def test_arrays_are_reordered_along_an_axis(rng, axis):
    x = np.arange(42.0).reshape(6, 7)
    expected = x.take(np.asarray(copy.deepcopy(rng).permutation(x.shape[axis])), axis)
    assert_same(copy.deepcopy(rng).permutation(x, axis), expected)
    assert_same(copy.deepcopy(rng).choice(x, x.shape[axis], replace=False, axis=axis), expected)
    ours = sr.asarray([x, x])
    copy.deepcopy(rng).shuffle(ours[1], axis)
    assert_same(ours, [x, expected])
    rng.shuffle(x, axis)
    assert (x == expected).all()


@on_cpu
def test_a_list_is_shuffled_in_place(rng):
    letters, order = list("abcdefg"), copy.deepcopy(rng).permutation(7).tolist()
    rng.shuffle(letters)
    assert letters == ["abcdefg"[place] for place in order]


@on_cpu
def test_the_modules_functions_share_a_generator(rng):
    sr.random.seed(2024)
    assert_same(sr.random.rand(2, 3), rng.random((2, 3)))
    assert_same(sr.random.rand(), rng.random())
    assert_same(sr.random.randn(2, 3), rng.standard_normal((2, 3)))
    assert_same(sr.random.random_sample(3), rng.random(3))
    assert_same(sr.random.randint(2, 9, 5, "i2"), rng.integers(2, 9, 5, "i2"))
    assert_same(sr.random.uniform(1, 0, 3), 1 - rng.random(3))
    calls = {"random": [3], "standard_normal": [3], "uniform": [1, 2, 3], "normal": [1, 2, 3], "exponential": [2, 3]}
    for name, args in {**calls, "choice": [4, 2, False, [0.1, 0.2, 0.3, 0.4]], "permutation": [9]}.items():
        assert_same(getattr(sr.random, name)(*args), getattr(rng, name)(*args))
    x = sr.arange(9)
    sr.random.shuffle(x)
    assert_same(x, rng.permutation(9))


def test_a_draw_is_made_on_the_device_of_its_arguments(rng, device):
    x = sr.ones(2)
    with sr.default_device("cpu"):
        assert rng.random(2).device.kind == "cpu"
        assert {draw(x).device for draw in (rng.normal, rng.integers, rng.choice, rng.permutation)} == {device}


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp, rng: xp.random.default_rng(-1)),
        (TypeError, lambda xp, rng: xp.random.default_rng(1.5)),
        (ValueError, lambda xp, rng: xp.random.Generator(xp.random.PCG64)),
        (ValueError, lambda xp, rng: xp.random.RandomState(xp.random.MT19937)),
        (ValueError, lambda xp, rng: rng.random(-1)),
        (TypeError, lambda xp, rng: rng.random(2.0)),
        (TypeError, lambda xp, rng: rng.random(2, "f2")),
        (TypeError, lambda xp, rng: rng.random(out=xp.ones(2, "f4"))),
        (ValueError, lambda xp, rng: rng.random(3, out=xp.ones(2))),
        (ValueError, lambda xp, rng: rng.normal(0, -1)),
        (ValueError, lambda xp, rng: rng.normal([0, 1], size=3)),
        (ValueError, lambda xp, rng: rng.normal(xp.ones((2, 3)), size=3)),
        (TypeError, lambda xp, rng: rng.normal(1j)),
        (ValueError, lambda xp, rng: rng.exponential([1, -1])),
        (ValueError, lambda xp, rng: rng.uniform(1, 0)),
        (OverflowError, lambda xp, rng: rng.uniform(-1e308, 1e308)),
        (ValueError, lambda xp, rng: rng.integers(0)),
        (ValueError, lambda xp, rng: rng.integers(3, 2, endpoint=True)),
        (ValueError, lambda xp, rng: rng.integers([1, 5], 5)),
        (ValueError, lambda xp, rng: rng.integers(-1, 5, dtype="u1")),
        (ValueError, lambda xp, rng: rng.integers(257, dtype="u1")),
        (ValueError, lambda xp, rng: rng.integers(2**64, dtype="u8", endpoint=True)),
        (TypeError, lambda xp, rng: rng.integers(5, dtype=float)),
        (ValueError, lambda xp, rng: rng.choice(0)),
        (ValueError, lambda xp, rng: rng.choice([])),
        (ValueError, lambda xp, rng: rng.choice(2.5)),
        (ValueError, lambda xp, rng: rng.choice(2, 3, replace=False)),
        (ValueError, lambda xp, rng: rng.choice(2, p=[1])),
        (ValueError, lambda xp, rng: rng.choice(2, p=[0.5, 0.6])),
        (ValueError, lambda xp, rng: rng.choice(2, p=[1.5, -0.5])),
        (ValueError, lambda xp, rng: rng.choice(2, p=[1, np.nan])),
        (ValueError, lambda xp, rng: rng.choice(2, 2, replace=False, p=[1, 0])),
        (ValueError, lambda xp, rng: xp.random.choice(xp.ones((2, 2)))),
        (np.exceptions.AxisError, lambda xp, rng: rng.permutation(2.5)),
        (np.exceptions.AxisError, lambda xp, rng: rng.shuffle(xp.ones(2), 1)),
        (ValueError, lambda xp, rng: rng.shuffle(xp.broadcast_to(1, 3))),
        (TypeError, lambda xp, rng: rng.shuffle(3)),
        (NotImplementedError, lambda xp, rng: rng.shuffle([[1, 2]], 1)),
    ],
)
def test_errors_are_numpys(device, error, call):
    for xp in (np, sr):
        with pytest.raises(error):
            call(xp, xp.random.default_rng(0))


@on_cpu
@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [("randint", [0], "high <= 0"), ("randint", [3, 3], "low >= high"), ("rand", [-1], ""), ("randn", [2, -1], "")],
)
def test_an_error_names_the_function_of_the_module(device, name, arguments, cause):
    with pytest.raises(ValueError, match=f"^{name}: {cause}"):
        getattr(sr.random, name)(*arguments)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("low >= high", lambda rng, x: rng.integers(x, 1)),
        ("do not sum to 1", lambda rng, x: rng.choice(2, 3, p=x.astype("f4") / 2)),
    ],
)
def test_a_bad_parameter_on_the_device_raises_when_the_result_is_read(rng, message, call):
    with counting() as moved:
        result = call(rng, sr.asarray([0, 1], "i4"))
    assert moved.bytes_downloaded == 0
    with pytest.raises(ValueError, match=message):
        result.tolist()
