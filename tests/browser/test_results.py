"""Exported functions give NumPy's results in Chromium, on both back ends."""

import numpy as np
import pytest

import shaderray as sr

from chromium import BACKENDS, run_exported
from support import DTYPES, assert_close, assert_same, moderate, random_bits


@pytest.fixture
def agrees(page, exported):
    """Export `function(xp, *inputs)`, and compare it with NumPy for each list of inputs."""

    def compare(function, *calls, check=assert_same, expected=None, **options):
        url = exported(lambda *inputs: function(sr, *inputs), *calls[0])
        for backend in BACKENDS:
            for inputs, outputs in zip(calls, run_exported(page, url, backend, *calls), strict=True):
                wanted = expected(*inputs) if expected else function(np, *inputs)
                for found, one in zip(outputs, wanted, strict=True):
                    check(sr.asarray(found, device="cpu"), one, **options)

    return compare


def floats(*shapes, dtype="f4"):
    """Return the inputs of two calls."""
    return [[moderate(shape, dtype, 10 * call + k) for k, shape in enumerate(shapes)] for call in range(2)]


def test_the_five_core_operations(agrees):
    def function(xp, x, z, index):
        padded = xp.pad(x[1:, ::-2], ((1, 2), (3, 0)), constant_values=7)
        return x[2:30:3, 5:].T, x[index], padded, (z * z.conj()).real // 1, (x * 3).astype("i4")

    calls = [(x, (10 * z).round(), np.array([3, -1, 0, k], "i4")) for k, (x, z) in enumerate(floats((33, 41), 50))]
    agrees(function, *[(x, z + 1j * z[::-1], index) for x, z, index in calls])


def test_every_dtype_goes_in_and_out(agrees):
    agrees(lambda xp, *arrays: [x[::-1] for x in arrays], [random_bits(7, dtype) for dtype in DTYPES])


def test_int64_and_float64(agrees):
    def function(xp, a, b, x, y):
        return a * b + (a >> 7), a // (b | 1), x * y - x, (x * 1e6).astype("i8"), a.sum()

    agrees(function, [random_bits(99, "i8", 1), random_bits(99, "i8", 2), *floats(99, 99, dtype="f8")[0]])


def test_a_long_float64_shader_compiles_in_time(agrees):
    agrees(lambda xp, x: (xp.tanh(x),), *floats(40, dtype="f8"), check=assert_close)


def test_a_draw_by_rejection_may_end_its_loop_before_a_barrier(agrees):
    def totals(xp, means, seed):
        return (sr.random.default_rng(seed).poisson(means, (3, 600)).sum(1),)

    def on_cpu(means, seed):
        return map(np.asarray, totals(sr, sr.asarray(means, device="cpu"), seed))

    agrees(totals, [np.linspace(0, 50, 600, dtype="f4"), 7], expected=on_cpu)


def test_math_functions(agrees):
    def function(xp, x):
        return xp.exp(x) * xp.sin(x), xp.log1p(abs(x)) / xp.sqrt(x * x + 1)

    agrees(function, *floats(300), check=assert_close)


def _written(xp, x, index):
    y = x.copy()
    y[1:-1] += x[2:]
    y[index] = x[:3]
    xp.add.at(y, index, 1)
    return (y,)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        pytest.param(lambda xp, x: (x.sum(), x.max(axis=0), x.var(axis=1), x.argmin(axis=1)), [(70, 300)], id="reduce"),
        pytest.param(lambda xp, x: (x.cumsum(axis=1), x.cumsum(axis=0)), [(5, 3000)], id="scan"),
        pytest.param(lambda xp, x: (xp.sort(x), xp.argsort(x[:50])), [5000], id="sort"),
        pytest.param(lambda xp, x, y: (xp.searchsorted(xp.sort(x), y),), [60, 30], id="search"),
        pytest.param(lambda xp, a, b: (xp.maximum(a @ b, 0), a @ b[:, 0]), [(70, 90), (90, 130)], id="matmul"),
        pytest.param(lambda xp, x: (xp.fft.rfft(x), xp.fft.ifft(x[:, :15])), [(3, 256)], id="fft"),
        pytest.param(
            lambda xp, x: (xp.linalg.inv(x + 99 * xp.eye(35, dtype="f4")), xp.linalg.qr(x[:, :9])[1]),
            [(35, 35)],
            id="factorisations",
            marks=pytest.mark.full_only,
        ),
        pytest.param(
            lambda xp, x: (xp.linalg.eigvalsh(x), xp.linalg.svdvals(x[:, :2, :2])),
            [(4, 5, 5)],
            id="spectra",
            marks=pytest.mark.full_only,
        ),
        pytest.param(lambda xp, x: (x.T.copy(), xp.concatenate([x, -x])), [(130, 70)], id="transpose"),
        pytest.param(lambda xp, x: _written(xp, x, xp.asarray([5, 0, 5])), [40], id="update and scatter"),
    ],
)
def test_every_family_of_kernels(agrees, function, shapes):
    agrees(function, *floats(*shapes), check=assert_close, ulp=64)


def test_a_gradient(agrees):
    def function(xp, w, x):
        return sr.value_and_grad(lambda w: (sr.tanh(x @ w) ** 2).sum())(w)

    def by_hand(w, x):
        y = np.tanh(x @ w)
        return (y**2).sum(), x.T @ (2 * y * (1 - y**2))

    calls = [(w / 9, x) for w, x in floats((6, 4), (9, 6))]
    agrees(function, *calls, expected=by_hand, check=assert_close, ulp=32)


def test_numbers_are_inputs_and_keep_their_weak_types(agrees):
    def function(xp, x, dt, n, scale):
        counts = xp.arange(5, dtype="u1")
        return x * (dt * 3 - n), counts + n, counts < n, x * scale + abs(scale), xp.asarray(n + 1)

    (x,), (y,) = floats(5)
    agrees(function, (x, 0.1, 3, np.float32(2)), (y, -7.3, 200, np.float32(-0.3)))


def test_weights_are_frozen_and_results_may_be_anything(page, exported, folder):
    table = moderate((500, 100), "f4")
    weights, number = sr.asarray(table, device="cpu"), sr.asarray(2.5, "f4", device="cpu")

    def function(tree, unused, text):
        x, empty = tree["x"]
        return {"a": x * weights[7, 3:8] + number, text: [x, weights[8, :5], np.arange(3), 4, empty + 1, None, x]}

    x = moderate(5, "f4")
    url = exported(function, {"x": (x, np.zeros((0, 2), "i2"))}, x, "b")
    weights[...] = 0
    assert (folder / "weights.bin").stat().st_size < 1000
    expected = x * table[7, 3:8] + 2.5, x, table[8, :5], np.arange(3), 4, np.zeros((0, 2), "i2"), x
    for backend in BACKENDS:
        (outputs,) = run_exported(page, url, backend, (x, np.zeros(0, "i2"), x))
        for found, one in zip(outputs, expected, strict=True):
            assert_same(sr.asarray(found, device="cpu"), one)


def test_arrays_of_many_rows_of_texels(agrees):
    agrees(lambda xp, x: (x[::-1] + 1, x[5000:5003]), [random_bits(1_000_003, "u1")])


def test_arrays_past_one_binding(agrees, small_binding):
    table = np.arange(9003, dtype="f4").reshape(-1, 3)

    def function(xp, x, index):
        return x[::-1] + xp.asarray(table), xp.asarray(table)[index], x.T.copy(), x.max(axis=0)

    agrees(function, *[(x, np.array([3000, -1, 1365, k], "i4")) for k, (x,) in enumerate(floats(table.shape))])


@pytest.mark.full_only
def test_a_result_past_the_largest_buffer(page, exported, backend):
    size = (5 << 24) + 3  # 320 MiB
    url = exported(lambda first: sr.arange(size, dtype="i4") + first, np.int32(0))
    script = """async ([url, backend]) => {
      const fn = await (await import(url)).load({ backend });
      const [{ data }] = await fn(7).finally(fn.dispose);
      return [data.length, data.every((x, k) => x === k + 7)];
    }"""
    assert page.evaluate(script, [url, backend]) == [size, True]
