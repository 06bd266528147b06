"""No launch or submission would outlast a driver's watchdog on a small GPU, and splitting changes no bit."""

import numpy as np
import pytest

import shaderray as sr
from shaderray._array import build
from shaderray._compiler import watchdog
from shaderray._compiler.linear import Linear
from shaderray._compiler.templates import Templates
from shaderray._graph import primitives
from shaderray._runtime.cache import Cache
from shaderray._shader.ir import HEADER_WORDS

from planning import LARGE_TARGETS, planning, stored
from support import assert_same, counting, moderate

pytestmark = pytest.mark.filterwarnings("ignore:this device has no float64")

MESA_TURNS = 65535


def slow_down(monkeypatch, backend, factor):
    """Plan for a GPU that is so much slower than the small one."""
    monkeypatch.setattr(watchdog, "INSTRUCTIONS_A_SECOND", watchdog.INSTRUCTIONS_A_SECOND / factor)
    monkeypatch.setattr(watchdog, "BYTES_A_SECOND", watchdog.BYTES_A_SECOND / factor)
    monkeypatch.setattr(backend, "_plans", Cache(512))
    monkeypatch.setattr(backend, "_templates", Templates())


def updated(x, index, value):
    x = x + 0
    sr.compute(x)
    x[index] += value
    return x


def summed_at(size, index, values):
    x = sr.zeros(size, values.dtype)
    sr.add.at(x, index, values)
    return x


FAMILIES = {
    "map": lambda x: x[1:, 3:] * 2,
    "update": lambda x: updated(x, np.s_[7:50], 1),
    "update of bytes": lambda x: updated(x.astype("i1"), np.s_[7:50, ::2], 1),
    "scatter": lambda x: updated(x, np.arange(0, 130, 2), 1),
    "scatter-reduce": lambda x: summed_at(7, (x > 0).astype("u1"), x),
    "transpose": lambda x: sr.ascontiguousarray(x.T),
    "reduce": lambda x: x.reshape(-1, 4).sum(axis=1),
    "reduce in passes": lambda x: (x[:, None] * x[:4]).sum(),
    "scan": lambda x: x.cumsum(axis=1),
    "sort": lambda x: sr.sort(x.reshape(-1)),
    "search": lambda x: sr.searchsorted(sr.arange(-5, 5, dtype="f4"), x),
    "matmul": lambda x: x @ x.T[:, :128],
    "correlate": lambda x: sr.convolve(x.ravel(), x[0, :9]),
    "fft": lambda x: sr.fft.fft(x.astype("c8").reshape(-1, 16)),
    "solve": lambda x: sr.linalg.solve(x[:40, :40], x[:40]),
}


@pytest.mark.sampled("device")
@pytest.mark.parametrize("family", FAMILIES)
def test_pieces_give_the_bits_of_one_launch(shader_device, monkeypatch, family):
    x = sr.asarray(moderate((130, 176), "f4"))
    with counting() as whole:
        expected = np.asarray(FAMILIES[family](x))
    slow_down(monkeypatch, shader_device._backend, 1e6)
    with counting() as split:
        assert_same(FAMILIES[family](x), expected)
    assert split.launches > whole.launches
    assert split.compiles == 0


@pytest.mark.parametrize("kind", ["webgpu", "webgpu-baseline"])
def test_a_users_elementwise_kernel_is_split_too(kind, monkeypatch):
    data = moderate((70, 99), "i4")
    with sr.default_device(kind) as device:
        x, row = sr.asarray(data), sr.asarray(data[0])
        slow_down(monkeypatch, device._backend, 1e5)
        with counting() as work:
            assert_same(sr.kernel("(x: i32, y: i32) -> i32", "x * y")(x, row), data * data[0])
    assert work.launches > 2


def test_a_profile_counts_the_bytes_of_a_split_kernel_once(shader_device, monkeypatch):
    x = sr.asarray(np.zeros(1 << 14, "f4"))
    slow_down(monkeypatch, shader_device._backend, 1e6)
    with sr.profile() as profile:
        sr.compute(x + 1)
    (kernel,) = profile.kernels
    assert kernel.launches > 1
    assert kernel.bytes == 2 * x.nbytes


def test_a_submission_holds_no_more_than_a_launch_may(shader_device, monkeypatch):
    backend, x, sent = shader_device._backend, sr.asarray(np.zeros(1 << 14, "f4")), []
    sr.synchronize()
    slow_down(monkeypatch, backend, 2.5e4)
    submit = backend._submit

    def note(batch):
        sent.append([launch.seconds for *_, launch in batch.commands])
        submit(batch)

    monkeypatch.setattr(backend, "_submit", note)
    for _ in range(40):
        sr.compute(x := x + 1)
    assert_same(x, np.full(1 << 14, 40, "f4"))
    assert sum(map(sum, sent)) > 3 * watchdog.LONGEST
    assert max(map(sum, sent)) <= watchdog.LONGEST
    assert max(map(len, sent)) > 1


def outer(rows, columns, dtype="f4"):
    return stored(rows, 1, dtype=dtype) + stored(columns, dtype=dtype)


def looping(*shape):
    """Return a broadcast that is too large to be worth storing, with a loop of 2,000 turns for each element."""
    return sr.fmod(outer(*shape, "f8"), 3)


HEAVY = {
    "map": lambda: sr.sin(stored(1 << 28, dtype="f8")),
    "complex power": lambda: stored(1 << 20, dtype="c16") ** stored(1 << 20, dtype="c16"),
    "narrow complex power": lambda: stored(1 << 24, dtype="c8") ** stored(1 << 24, dtype="c8"),
    "gather": lambda: stored(1 << 29)[stored(1 << 29, dtype="i4")],
    "reduce": lambda: sr.exp(outer(1 << 18, 1 << 18)).sum(),
    "scan": lambda: stored(1 << 31, dtype="i1").cumsum(dtype="i1"),
    "sort": lambda: sr.argsort(stored(1 << 28)),
    "search": lambda: sr.searchsorted(stored(1 << 28), stored(1 << 28)),
    "scatter-reduce": lambda: summed_at(1 << 20, stored(1 << 27, dtype="i4"), stored(1 << 27)),
    "loops in a scatter-reduce": lambda: summed_at(9, outer(1 << 12, 1 << 12, "i4"), looping(1 << 12, 1 << 12)),
    "matmul": lambda: stored(16384, 16384) @ stored(16384, 16384),
    "matmul of float64": lambda: stored(4096, 4096, dtype="f8") @ stored(4096, 4096, dtype="f8"),
    "long matmul": lambda: outer(32, 1 << 27) @ outer(32, 1 << 27).T,
    "narrow matmul": lambda: stored(8, 1 << 16) @ sr.broadcast_to(stored(1 << 20), (1 << 16, 1 << 20)),
    "correlate": lambda: sr.convolve(stored(1 << 20, dtype="c8"), stored(1 << 18, dtype="c8")),
    "fft": lambda: sr.fft.fft(stored(1 << 16, 61 * 61, dtype="c8")),
    "loops in a reduction": lambda: looping(1 << 12, 1 << 12).sum(axis=0),
    "loops in a scan": lambda: looping(2, 1 << 24).cumsum(axis=1),
    "loops in a scan of bytes": lambda: looping(1 << 14, 1 << 13).astype("i1").cumsum(axis=1, dtype="i1"),
    "loops in a scan down columns": lambda: looping(1 << 12, 1 << 15).astype("f4").cumsum(axis=0),
    "loops in an fft": lambda: sr.fft.fft(looping(1 << 13, 61 * 61).astype("c8")),
    "loops in an fft down columns": lambda: sr.fft.fft(looping(61 * 61, 1 << 13).astype("c8"), axis=0),
    "loops in a sort": lambda: sr.sort(looping(1 << 12, 1 << 13)),
    "loops in a search": lambda: sr.searchsorted(looping(1 << 12, 1 << 12).ravel(), stored(9, dtype="f8")),
    "costly matmul": lambda: sr.tanh(sr.sin(outer(4096, 1 << 16))) @ sr.exp(outer(1 << 16, 1024)),
    "loops in a matmul": lambda: looping(512, 1 << 15).astype("f4") @ stored(1 << 15, 16),
}


def assert_short(launches):
    for launch in launches:
        assert launch.seconds <= watchdog.LONGEST
    for launch in {launch.kernel: launch for launch in reversed(launches)}.values():
        thread = watchdog.thread_work(launch.kernel, list(map(Linear, launch.words[HEADER_WORDS:])))
        assert thread.instructions <= watchdog.THREAD_INSTRUCTIONS, launch.kernel.name
        assert thread.turns <= MESA_TURNS, launch.kernel.name


@pytest.mark.sampled
@pytest.mark.parametrize("kind", LARGE_TARGETS)
@pytest.mark.parametrize("work", HEAVY)
def test_heavy_work_is_split_into_short_launches_of_short_threads(kind, work):
    with planning(kind) as launches:
        sr.compute(HEAVY[work]())
    assert sum(launch.seconds for launch in launches) > watchdog.LONGEST
    assert_short(launches)


@pytest.mark.sampled
@pytest.mark.parametrize("kind", [kind for kind, target in LARGE_TARGETS.items() if not target.draws])
@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("f4", "f8", "c16")], ids=str)
@pytest.mark.parametrize(("name", "shape"), [("det", (11_000, 11_000)), ("qr", (16_384, 4000)), ("qr", (1 << 22, 20))])
def test_the_panels_of_a_large_factorisation_are_short(kind, dtype, name, shape):
    with planning(kind) as launches:
        result = getattr(sr.linalg, name)(stored(*shape, dtype=dtype))
        sr.compute(result if name == "det" else result.Q)
    assert_short(launches)


@pytest.mark.sampled
@pytest.mark.parametrize("kind", [kind for kind, target in LARGE_TARGETS.items() if not target.draws])
@pytest.mark.parametrize("shape", [(32, 32), (2000, 32, 32), (2000, 64, 32), (2048, 1), (128, 16), (512, 4)])
def test_the_sweeps_of_a_small_matrix_are_short(kind, shape):
    with planning(kind) as launches:
        sr.compute(*sr.linalg.svd(stored(*shape, dtype="c16"), full_matrices=False))
        sr.compute(*sr.linalg.eigh(stored(*shape[:-2], shape[-1], shape[-1], dtype="c16")))
    assert_short(launches)


@pytest.mark.full_only
@pytest.mark.parametrize("kind", [kind for kind, target in LARGE_TARGETS.items() if not target.draws])
@pytest.mark.parametrize(("dtype", "n"), [("f4", 16_000), ("c16", 7900)])
def test_the_steps_to_large_eigenvectors_are_short(kind, dtype, n):
    with planning(kind) as launches:
        sr.compute(*sr.linalg.eigh(stored(n, n, dtype=dtype)))
    assert_short(launches)


@pytest.mark.sampled
@pytest.mark.parametrize("kind", [kind for kind, target in LARGE_TARGETS.items() if not target.draws])
def test_the_rounds_of_a_large_sweep_are_short(kind):
    with planning(kind) as launches:
        a, problem = stored(8000, 8000, dtype="c16"), primitives.Jacobi(8000, True, True, 1)
        shape = (2 * a.size + primitives.JACOBI_FLAGS,)
        sr.compute(build.make(primitives.JACOBI, a.dtype, shape, a.device, [build.operand(a)], problem))
    assert_short(launches)


def test_the_estimate_of_a_product_is_near_its_count_of_multiplications():
    with planning("webgpu") as launches:
        x = stored(4096, 4096)
        sr.compute(x @ x)
    (product,) = launches[1:]
    assert product.workgroups == 1024
    assert 1 < product.seconds / (4096**3 / watchdog.INSTRUCTIONS_A_SECOND) < 3


@pytest.mark.parametrize("kind", LARGE_TARGETS)
def test_loads_that_cross_memory_count_as_whole_lines(kind):
    with planning(kind) as launches:
        x, y = stored(16384, 16384), stored(16384, 16384)
        launches.clear()
        sr.compute((x * y.T).sum())
    assert sum(launch.seconds for launch in launches) > 64 * y.size / watchdog.BYTES_A_SECOND


def test_pieces_fill_a_large_gpu_evenly():
    with planning("webgpu") as launches:
        x = stored(8192, 8192)
        sr.compute(x @ x)
    *whole, _ = sizes = [launch.workgroups for launch in launches[1:]]
    assert (len(sizes), sum(sizes)) == (8, 64 * 64)
    assert {size % 132 for size in whole} == {0}
