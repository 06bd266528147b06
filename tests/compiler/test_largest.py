"""Every family is right on the largest array that one binding holds. Without --full, the limit is lowered.

Each array is a formula of its positions. So NumPy can check both ends, and the device all that lies between.
"""

from contextlib import nullcontext

import numpy as np
import pytest

import shaderray as sr

from paths import binding
from support import SHADER_DEVICES, assert_close, assert_same, edge_values

END = 70  # elements that are downloaded from each place
ROW = 64  # divides every limit


@pytest.fixture
def limit(kind, full):
    """The bytes of one binding on a device, which becomes the default."""
    with sr.default_device(kind) as device, nullcontext() if full else binding(1 << 17):
        yield device._backend.target.max_bytes
        sr.free_memory()


def pytest_generate_tests(metafunc):
    """Without --full, there is one dtype, and one device for each printer."""
    full = metafunc.config.getoption("--full")
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind", SHADER_DEVICES if full else SHADER_DEVICES[1:])
    if "dtype" in metafunc.fixturenames:
        codes = ["u1", "i4"] if full else ["u1"]
        metafunc.parametrize("dtype", [np.dtype(code) for code in codes], ids=codes)


@pytest.fixture
def n(limit, dtype):
    return limit // dtype.itemsize


@pytest.fixture
def noise(dtype):
    """A number from 1 to 128 for each position, which depends on all of its bits."""
    return lambda i: ((i * 2654435761 >> 25) + 1).astype(dtype)


@pytest.fixture
def x(n, noise):
    return filled(n, noise)


def filled(size, formula):
    array = formula(sr.arange(size, dtype="u4"))
    sr.compute(array)
    return array


def assert_follows(array, formula):
    sr.compute(array)
    flat, size = array.reshape(-1), array.size
    for start in (0, size // 2 - END // 2, size - END):
        assert_same(flat[start : start + END], formula(np.arange(start, start + END, dtype="u4")))
    assert (flat == formula(sr.arange(size, dtype="u4"))).all()


def test_map(x, n, noise):
    assert_follows(x, noise)
    assert_follows(x[::-1] + x, lambda i: noise(n - 1 - i) + noise(i))
    assert_follows(x[:2:-3].copy(), lambda i: noise(n - 1 - 3 * i))


def test_map_of_ragged_rows(x, n, noise):
    inner = x[n % 1001 :].reshape(-1, 1001)[::-1, 2:]
    assert_follows(inner.copy(), lambda i: noise(n - 1001 * (i // 999 + 1) + 2 + i % 999))


def test_update(x, n, noise):
    x[-3:] = 0
    x[-5::-7] = 0
    x[-6::-1001] = 0
    assert_follows(x, lambda i: noise(i) * (i < n - 3) * ~(is_step(i, n - 5, 7) | is_step(i, n - 6, 1001)))


def is_step(i, start, step):
    return (i <= start) & ((start - i) % step == 0)


def test_scatter(x, n, noise):
    x[sr.asarray([-1, 0, n - 3, -1], dtype="i4")] = sr.asarray([9, 0, 0, 0], dtype=x.dtype)
    assert_follows(x, lambda i: noise(i) * ((i != 0) & (i != n - 1) & (i != n - 3)))


def test_gather(x, n, noise):
    places = np.array([n - 1, -1, -n, n // 2])
    for indices in (places, sr.asarray(places, dtype="i4")):
        assert_same(x[indices], noise((places % n).astype("u4")))
    assert_same(sr.take(x, sr.asarray([-1], dtype="i4"), mode="wrap"), noise(np.array([n - 1], "u4")))
    assert_follows(sr.roll(x, 3), lambda i: noise((i + (n - 3)) % n))
    with pytest.raises(IndexError, match=f"index {n} is out of bounds"):
        x[sr.asarray([n])].tolist()


def test_pad(x, n, noise):
    assert_follows(sr.pad(x[5:], (2, 3)), lambda i: noise(i + 3) * ((i >= 2) & (i < n - 3)))
    assert_follows(sr.pad(x[3:], (3, 0), "reflect"), lambda i: noise(i + (i < 3) * (6 - 2 * i)))


def test_transpose(x, n, noise):
    columns = n // 257
    turned = sr.ascontiguousarray(x[n % 257 :].reshape(257, columns).T)
    assert_follows(turned, lambda i: noise(n % 257 + i % 257 * columns + i // 257))


def test_reduce(n, dtype):
    ones = filled(n, lambda i: 1 + (i == n - 1).astype(dtype))
    assert ones.sum() == n + 1
    assert ones.reshape(-1, ROW).sum(axis=0, dtype="u4").tolist() == [n // ROW] * (ROW - 1) + [n // ROW + 1]
    assert_follows(ones.reshape(-1, 2).max(axis=1), lambda i: 1 + (i == n // 2 - 1).astype(dtype))


def test_argmax(x, n):
    x[-1] = 200
    assert x.argmax() == n - 1


def test_scan(n, dtype):
    threes = filled(n, lambda i: (i % 3 == 0).astype(dtype))
    assert_follows(sr.cumsum(threes, dtype=dtype), lambda i: (i // 3 + 1).astype(dtype))


def test_sort_of_rows(n, dtype):
    falling = filled(n, lambda i: (i >> 2 & 63 | (3 - i % 4) << 6).astype(dtype))
    assert_follows(sr.sort(falling.reshape(-1, 4)), lambda i: (i >> 2 & 63 | i % 4 << 6).astype(dtype))


def test_sort(limit, dtype, kind):
    if kind == "webgl":  # a pass for each bit of the length would take minutes
        limit = min(limit, 1 << 24)
    n = limit // dtype.itemsize
    falling = filled(n, lambda i: (ROW - 1 - i % ROW).astype(dtype))
    assert_follows(sr.sort(falling), lambda i: (i // (n // ROW)).astype(dtype))


@pytest.mark.parametrize("shape", [(1021,), (3, 339), (2, 5, 101)])
@pytest.mark.parametrize("code", ["?", "i1", "u2", "f2"])
def test_work_in_pieces_keeps_numpys_order(code, shape):
    data = np.random.default_rng(0).choice(edge_values(code), shape)
    with sr.default_device("cpu"), binding(1024 * data.itemsize):
        x, table = sr.asarray(data), np.sort(edge_values(code))
        assert_same(sr.sort(x), np.sort(data, kind="stable"))
        assert_same(sr.searchsorted(table, x).astype("u1"), np.searchsorted(table, data).astype("u1"))
        few = np.random.default_rng(1).random(shape) < 0.05
        assert_same(x[sr.asarray(few)], data[few])


def test_search(n, dtype):
    ordered = filled(n, lambda i: (i >= 5).astype(dtype) + (i == n - 1))
    wanted = sr.asarray([0, 1, 2, 3], dtype=dtype)
    assert sr.searchsorted(ordered, wanted).tolist() == [0, 5, n - 1, n]
    assert sr.searchsorted(ordered, wanted, "right").tolist() == [5, n - 1, n, n]


def test_nonzero(n, dtype):
    marks = filled(n, lambda i: ((i == 1) | (i == n // 2) | (i == n - 1)).astype(dtype))
    assert sr.flatnonzero(marks).tolist() == [1, n // 2, n - 1]


def test_count(n, dtype):
    assert sr.bincount(filled(n, lambda i: (i >> 31).astype(dtype))).tolist() == [n]


def test_matmul(x, n, dtype, noise):
    reversal = sr.asarray(np.eye(16, dtype=dtype)[::-1])
    assert_follows(x.reshape(-1, 16) @ reversal, lambda i: noise(i ^ 15))


def test_matmul_along_the_longest_axis(n, dtype):
    last = filled(n, lambda i: (i == n - 1).astype(dtype) * 3)
    assert last @ last == 9
    assert_same(last.reshape(16, -1) @ last.reshape(16, -1).T, np.diag([0] * 15 + [9]).astype(dtype))


def test_fft(limit):
    def signal(i):
        return (i * 2654435761 >> 25).astype("f4").astype("c8")

    n = limit // 8 // ROW * ROW
    spectra = sr.fft.fft(filled(n, signal).reshape(-1, ROW))
    sr.compute(spectra)
    for row in (0, n // ROW // 2, n // ROW - 1):
        assert_close(spectra[row], np.fft.fft(signal(np.arange(row * ROW, (row + 1) * ROW, dtype="u4"))))


def test_random(n, dtype):
    """A stream is the same on every device, and skipping to its end costs nothing."""

    def draw(generator, size):
        return generator.integers(0, 128, size, dtype=dtype)

    drawn = draw(sr.random.default_rng(5), n)
    sr.compute(drawn)
    generator = sr.random.default_rng(5)
    draw(generator, n - END)
    with sr.default_device("cpu"):
        expected = np.asarray(draw(generator, END))
    assert_same(drawn[-END:], expected)


@pytest.mark.parametrize("short", [0, 1])
def test_transfers(limit, short):
    data = np.zeros(limit - short, "u1")  # pages that are only read take no memory
    data[-END:] = data[:END] = np.arange(1, END + 1)
    uploaded = sr.asarray(data)
    assert_same(uploaded[-END:] + 1, data[-END:] + 1)
    back = np.asarray(uploaded)
    assert np.count_nonzero(back) == 2 * END
    assert back[-END:].tolist() == back[:END].tolist() == data[:END].tolist()
