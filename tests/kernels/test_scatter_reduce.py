"""Folds by atomics: straight into memory, by way of workgroup memory, and into a few of very many places."""

from fractions import Fraction

import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, assert_within_ulp, counting, each_dtype, edge_values, moderate, random_bits

# Places, and values.
each_form = pytest.mark.parametrize(
    ("size", "count"), [(301, 500), (37, 20_001), (300_000, 700)], ids=["direct", "local", "sparse"]
)


@pytest.fixture(params=["webgpu", "webgpu-baseline"])
def atomic_device(request):
    with sr.default_device(request.param) as chosen, np.errstate(all="ignore"):
        yield chosen


def places(size, count, seed=0):
    """Return indices of either sign, which repeat however large the array is."""
    rng = np.random.default_rng(seed)
    return rng.choice(rng.integers(-size, size, min(size, 200)), count)


def at(name):
    def program(xp, x, index, values):
        getattr(xp, name).at(x, index, values)
        return x

    return program


@pytest.mark.sampled
@each_form
@each_dtype("biu")
@pytest.mark.parametrize("name", ["add", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"])
def test_integers_fold_as_in_numpy(device, name, dtype, size, count):
    values = random_bits(count, dtype, 1)
    if name in ("bitwise_and", "bitwise_or"):  # or every place would end up with all its bits alike
        values[100:] = ~np.zeros((), dtype) if name == "bitwise_and" else 0
    agree(at(name), random_bits(size, dtype), places(size, count), values)


@pytest.mark.sampled
@each_dtype("f")
@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax", "fmin"])
def test_extremes_of_floats(device, name, dtype):
    x, values = random_bits(301, dtype), random_bits(500, dtype, 1)
    values[:250] = np.nextafter(values[250:], 0)  # so that only the lower word decides
    x[::7], values[::5] = np.nan, np.nan
    x[np.isnan(x)], values[np.isnan(values)] = np.nan, np.nan  # NumPy's `fmax` skips only a quiet one
    agree(at(name), x, np.tile(places(301, 250), 2), values, any_nan=True)


@pytest.mark.sampled
@each_form
@each_dtype("fc")
def test_sums_of_whole_floats_are_exact(device, dtype, size, count):
    x, values = (np.round(moderate(length, dtype, length)) + 0 for length in (size, count))
    agree(at("add"), x, places(size, count), values)


@pytest.mark.sampled
@each_dtype("f")
def test_sums_of_special_values(device, dtype):
    edges = edge_values(dtype, subnormals=dtype != "f4")
    edges = edges[~np.isfinite(edges) | (abs(edges) < 8)]
    pairs = np.stack(np.meshgrid(edges, edges)).reshape(2, -1)
    index = np.tile(np.arange(pairs.shape[1]), 2)
    agree(at("add"), np.full(pairs.shape[1], -0.0, dtype), index, pairs.ravel(), any_nan=True)


@pytest.mark.sampled
@each_dtype("f")
def test_places_that_are_not_named_keep_their_bits(device, dtype):
    x = np.concatenate([edge_values(dtype), random_bits(3000, dtype), np.zeros(1, dtype)])
    agree(at("add"), x, np.array([-1, -1]), np.ones(2, dtype))


@pytest.mark.parametrize(("dtype", "count"), [("f4", 17_000), ("f8", 3000)])
def test_each_place_is_summed_on_its_own_scale_and_rounded_once(atomic_device, dtype, count):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    index, scales = rng.integers(0, 40, count), np.linspace(info.minexp + 40, info.maxexp - 9, 40).astype(int)
    values = np.ldexp(rng.standard_normal(count), scales[index] - rng.integers(0, 20, count)).astype(dtype)
    exact = [float(sum(map(Fraction, values[index == k].tolist()))) for k in range(40)]
    for order in (slice(None), rng.permutation(count)):
        found = at("add")(sr, sr.zeros(40, dtype), sr.asarray(index[order]), sr.asarray(values[order]))
        assert_same(found, np.array(exact, dtype))


@pytest.mark.sampled
def test_many_small_terms_are_not_lost_beside_a_large_one(device):
    values = np.full(1 << 16, 2.0**-36, "f4")
    values[0] = 1
    found = at("add")(sr, sr.zeros(2, "f4"), sr.zeros(values.size, int), sr.asarray(values))
    assert_within_ulp(found, [values.sum(dtype="f8"), 0], 1)


@pytest.mark.sampled
@pytest.mark.parametrize("rows", [9, 30_000])
def test_sliced_axes_and_several_index_arrays(device, rows):
    def program(xp, x, i, j, values):
        xp.add.at(x[::-1], (slice(None), i, j, slice(1, None)), values)
        xp.maximum.at(x, (0, i[:, 0], slice(None), -1), values[0, :, :3, 0])
        return x

    i, j = places(rows, 50)[:, None] // 2, places(3, 4)
    agree(program, moderate((2, rows, 3, 3), "i4"), i, j, moderate((2, 50, 4, 2), "i4", 1))


@pytest.mark.sampled
@pytest.mark.parametrize("size", [3, 300_000])
def test_a_bad_index_folds_nothing_and_raises_once(device, size):
    x = sr.ones(size, "i4")
    sr.add.at(x, sr.asarray([0, size]), 1)
    with pytest.raises(IndexError, match=f"index {size}"):
        x.tolist()
    assert_same(x, np.ones(size, "i4"))


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["add", "maximum", "fmax"])
@pytest.mark.parametrize("size", [7, 300_000])
def test_transforms(device, name, size):
    def folded(x, index, values):
        return at(name)(sr, x.copy(), index, values)

    rng, index = np.random.default_rng(0), np.stack([places(7, 20, seed) % 7 for seed in range(2)])
    x, values = rng.permutation(size).astype("f4") % 30, rng.permutation(20).astype("f4") + 0.5
    expected = np.stack([at(name)(np, x.copy(), row, values) for row in index])
    each = sr.vmap(folded, (None, 0, None))
    assert_same(sr.jit(each)(*map(sr.asarray, (x, index, values))), expected)

    slopes = sr.grad(lambda x, values: each(x, sr.asarray(index), values).sum(), (0, 1))(*map(sr.asarray, (x, values)))
    wins = (expected == x) | (name == "add"), (np.take_along_axis(expected, index, 1) == values) | (name == "add")
    for found, counted in zip(slopes, wins):
        assert_same(found, counted.sum(0, "f4"))


def test_nothing_is_sorted_and_few_values_need_little_memory(atomic_device):
    x, index, values = sr.zeros(5_000_000, "f4"), sr.asarray(places(5_000_000, 99)), sr.ones(99, "f4")
    sr.compute(x, values)
    with counting() as work, sr.profile() as profile:
        x[index] = values
        sr.add.at(x, index, values)
        sr.fmax.at(x, index, values)
        sr.compute(x, sr.bincount(index % 500, values))
    assert not any("sort" in kernel.name for kernel in profile.kernels)
    assert work.peak_bytes < x.nbytes // 4


@pytest.mark.full_only
@pytest.mark.parametrize("size", [1024, 1025, 2048, 3072, 3073, 70_000])
def test_weights_around_the_limits_of_workgroup_memory(device, size):
    index, weights = np.random.default_rng(0).integers(0, size, 400_001), moderate(400_001, "i4") * 2.0**-30
    agree(lambda xp, index, weights: (xp.bincount(index, weights), xp.bincount(index)), index, weights)
