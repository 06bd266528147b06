"""`dask.array` with our arrays as chunks, on Dask's threaded scheduler."""

import dask
import dask.array as da
import numpy as np
import pytest

import shaderray as sr

from support import assert_close, assert_same, counting, moderate

DATA = moderate((12, 8), "f4")


@pytest.fixture(autouse=True)
def backend():
    with dask.config.set({"array.backend": "shaderray"}):
        yield


@pytest.fixture
def on_cpu():
    with sr.default_device("cpu") as chosen:
        yield chosen


def chunked(data=DATA, chunks=(4, 4)):
    return da.from_array(sr.asarray(data), chunks)


def computed(x, downloads=0):
    """Return the value of `x`, all of whose chunks must be ours, and be made without downloading."""
    with counting() as moved:
        value, *blocks = dask.compute(x, *x.to_delayed().flat)
    assert {type(block) for block in blocks} == {sr.Array}
    assert moved.bytes_downloaded <= downloads
    return value


def assigned(x):
    x = x.copy()
    x[2:9, 3], x[x < -4] = 5, 0
    return x


EXACT = {
    "slice": lambda x: x[2:9, ::-3],
    "element": lambda x: x[5, 6],
    "list": lambda x: x[[9, 1, 5]],
    "assignment": assigned,
    "arithmetic": lambda x: (x * x - 2 * x[0]).T,
    "where": lambda x: np.where(x > 0, x, x[:, :1]).astype("i4"),
    "joining": lambda x: np.concatenate([x, np.zeros_like(x)]).reshape(3, 8, 8),
    "max": lambda x: x.max(axis=0),
    "argmin": lambda x: x.argmin(axis=1),
    "any": lambda x: (x > 5).any(),
}
ROUNDED = {
    "tanh": np.tanh,
    "sum": lambda x: abs(x).sum(),
    "mean": lambda x: x.mean(axis=0),
    "std": lambda x: x.std(axis=1, ddof=1),
    "nanmean": lambda x: np.nanmean(np.where(x > 5, np.nan, x), axis=0),
    "cumsum": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x @ x.T,
    "matrix by vector": lambda x: x @ x[0],
    "tensordot": lambda x: np.tensordot(x, x, (0, 0)),
    "einsum": lambda x: np.einsum("ij,kj->ik", x, x),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["slice", "arithmetic", "sum", "matmul"])
def test_each_kind_of_work_stays_on_the_device(device, name):
    function = {**EXACT, **ROUNDED}[name]
    result = computed(function(chunked()))
    assert result.device is device
    assert_close(result, function(DATA))


@pytest.mark.parametrize("name", [*EXACT, *ROUNDED])
def test_uneven_chunks_give_numpys_results(on_cpu, name):
    function, check = (EXACT[name], assert_same) if name in EXACT else (ROUNDED[name], assert_close)
    check(computed(function(chunked(chunks=(5, 3)))), function(DATA))


@pytest.mark.parametrize("function", [np.argmax, np.nanmean, np.nanvar, lambda x: x[x > 0]])
def test_some_work_downloads_a_few_numbers_for_each_chunk(on_cpu, function):
    data = moderate((60, 80), "f4")
    assert_close(computed(function(chunked(data, (30, 80))), downloads=2 * 64), function(data))


def test_percentiles_are_dasks_own(on_cpu):
    found, expected = (da.percentile(x.ravel(), [25, 50]) for x in (chunked(), da.from_array(DATA, (4, 4))))
    assert_close(found.compute(), expected.compute())


def laplacian(x):
    return np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1) - 4 * x


@pytest.mark.sampled
def test_map_overlap(device):
    assert_same(computed(chunked().map_overlap(laplacian, depth=1, boundary="periodic")), laplacian(DATA))


@pytest.mark.parametrize(("boundary", "mode"), [("reflect", "symmetric"), ("nearest", "edge"), (0, "constant")])
def test_the_boundaries_of_map_overlap(on_cpu, boundary, mode):
    result = chunked(chunks=(5, 3)).map_overlap(lambda x: laplacian(laplacian(x)), depth=2, boundary=boundary)
    assert_same(computed(result), laplacian(laplacian(np.pad(DATA, 2, mode)))[2:-2, 2:-2])


@pytest.mark.parametrize("function", [np.add, lambda a, b: a - b, lambda a, b: np.concatenate([a, b])])
def test_dask_wraps_our_array_on_either_side(on_cpu, function):
    for lazy in (chunked(), da.from_array(DATA, (4, 4))):
        assert_same(function(lazy, sr.asarray(2 * DATA)).compute(), function(DATA, 2 * DATA))
        assert_same(function(sr.asarray(2 * DATA), lazy).compute(), function(2 * DATA, DATA))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("ones", [(5, 4)]), ("zeros", [5]), ("full", [(5, 4), 2.5]), ("arange", [1, 9, 0.5]), ("arange", [7])],
)
def test_the_backend_makes_chunks_on_the_device_of_that_moment(on_cpu, name, arguments):
    x = getattr(da, name)(*arguments, chunks=3)
    with sr.default_device("webgpu"):
        result = computed(x)
    assert result.device is on_cpu
    assert_same(result, getattr(np, name)(*arguments))


def test_empty_and_a_range_far_from_zero(on_cpu):
    assert computed(da.empty((5, 4), dtype="i2", chunks=3)).dtype == "i2"
    assert_same(computed(da.arange(2.0**60, 2.0**60 + 512, 100.0, chunks=2)), np.arange(0, 512, 100.0) + 2.0**60)


@pytest.mark.parametrize("make", [da.ones, da.arange, lambda *a, **k: da.random.default_rng(0).random(*a, **k)])
def test_the_backends_share_no_keys(on_cpu, make):
    with dask.config.set({"array.backend": "numpy"}):
        theirs = make(6, chunks=3)
    assert [type(x) for x in dask.compute(theirs, make(6, chunks=3))] == [np.ndarray, sr.Array]
    assert make(6, chunks=3).name == make(6, chunks=3).name


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda **k: da.random.default_rng(1).standard_normal(dtype="f4", **k), 0, 1),
        (lambda **k: da.random.default_rng(1).integers(2, **k), 0.5, 0.5),
        (lambda **k: da.random.RandomState(1).random_sample(**k), 0.5, 12**-0.5),
        (lambda **k: da.random.RandomState(1).uniform(3, 1, **k), 2, 3**-0.5),
        (lambda **k: da.random.RandomState(1).randint(2, 4, **k), 2.5, 0.5),
    ],
)
def test_random_chunks_are_drawn_on_the_device(on_cpu, draw, mean, deviation):
    with counting() as moved:
        x = np.asarray(computed(draw(size=(2, 5000), chunks=(1, 5000))))
    assert moved.bytes_uploaded == 0
    assert abs(x.mean() - mean) < 4 * deviation / 100
    assert abs(x.std() / deviation - 1) < 0.03
    assert abs(np.corrcoef(x)[0, 1]) < 4 / 70
    assert_same(draw(size=(2, 5000), chunks=(1, 5000)).compute(), x)


def test_dasks_threads_see_the_callers_default_device(device):
    assert da.random.default_rng(0).random(4, "f4", chunks=2).compute().device is device


@pytest.mark.sampled
def test_to_backend_moves_the_chunks(device):
    x = da.from_array(DATA, 5).to_backend()
    assert_same(computed(x), DATA)
    assert x.to_backend("shaderray", device="cpu").to_backend().compute().device.kind == "cpu"
    back = x.to_backend("numpy").compute()
    assert type(back) is np.ndarray
    assert np.array_equal(back, DATA)


def test_an_array_of_several_buffers_is_reduced_and_stored_chunk_by_chunk(full):
    with sr.default_device("webgpu-baseline") as device:
        rows, columns = 10 if full else 3, device._backend.target.max_bytes // 8
        x = da.arange(rows * columns, dtype="i4", chunks=columns).reshape(rows, columns)
        with counting() as moved:
            assert x.max().compute(num_workers=2) == rows * columns - 1
        assert moved.peak_bytes <= device._backend.target.max_bytes
        stored = np.empty((rows, 2), "i4")
        x[:, -2:].store(stored)
        assert np.array_equal(stored, np.arange(1, rows + 1)[:, None] * columns + [-2, -1])
