"""Counts launches, compiles, plans and bytes."""

import gc

import numpy as np
import pytest

import shaderray as sr

from planning import planning, stored
from support import agree, assert_same, counting, moderate

CHECK_BYTES = 128  # the range check of an index array keeps a few partial results


def core_expression(xp, x, rows, scale):
    return xp.pad(x[1:-1, ::2], ((1, 2), (3, 0)), constant_values=scale)[rows] * scale + 1


def test_the_core_operations_fuse_into_one_launch(device):
    x, rows = moderate((300, 400), "f4"), moderate(500, "i4")
    ours = sr.asarray(x), sr.asarray(rows)
    with counting() as work:
        result = core_expression(sr, *ours, 0.5)
        sr.compute(result)
    assert work.launches == 1
    assert result.nbytes <= work.peak_bytes <= result.nbytes + CHECK_BYTES
    assert work.bytes_uploaded == work.bytes_downloaded == 0
    assert_same(result, core_expression(np, x, rows, 0.5))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_they_fuse_with_what_feeds_them_too(device, mode):
    def program(xp, z, rows):
        return abs(xp.pad((z * z[0]).real[::-1, 1:], 2, mode)[rows])[:, ::3] + 1

    inputs = moderate((200, 300), "c8").round(), moderate(50, "i8")
    assert len(sr.explain(program(sr, *map(sr.asarray, inputs))).kernels) == 1
    agree(program, *inputs)


def test_other_sizes_and_scalars_need_few_other_shaders(device):
    rng = np.random.default_rng(0)

    def run(height, width, count, scale):
        rows = rng.integers(0, height, count, "i4")
        agree(lambda xp, x, rows: core_expression(xp, x, rows, scale), moderate((height, width), "f4"), rows)

    run(300, 400, 500, 0.5)
    with counting() as work:
        for _ in range(50):
            run(*rng.integers(5, 700, 3).tolist(), rng.random())
    assert work.compiles <= 4


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_assigning_a_row_allocates_no_second_copy(device, dtype):
    host = moderate((1000, 999), dtype)
    a, v = sr.asarray(host), sr.asarray(host[0])
    with counting() as work:
        for i in (5, 6, 999):
            earlier = a[i] + 1  # a small pending reader runs first
            a[i] = v
            a[i, 3] = a[i - 1, 0]
            sr.compute(a)
    assert work.peak_bytes < a.nbytes / 100
    assert_same(earlier, host[999] + 1)
    for i in (5, 6, 999):
        host[i] = host[0]
        host[i, 3] = host[i - 1, 0]
    assert_same(a, host)


def test_a_loop_over_rows_reuses_its_plan(device):
    a = sr.asarray(moderate((200, 8), "f4"))
    with counting() as work:
        for i in range(1, 200):
            a[i] = a[i - 1] * 0.5 + i
            sr.compute(a)
    assert work.plans <= 2


@pytest.mark.sampled
def test_a_long_loop_with_no_read_runs_in_flat_memory_and_stops_planning(device):
    def diffuse(u, steps):
        for _ in range(steps):
            u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])

    host = moderate(10_000, "f4")  # too long for the interpreter
    u = sr.asarray(host)
    diffuse(u, 200)
    gc.collect()
    objects = len(gc.get_objects())
    with counting() as work:
        diffuse(u, 9800)
    assert work.plans == work.compiles == work.bytes_downloaded == 0
    assert work.peak_bytes <= 3 * u.nbytes
    assert len(gc.get_objects()) - objects < 5000
    diffuse(host, 10_000)
    assert_same(u, host)


@pytest.mark.sampled
def test_a_long_chain_is_cut_and_stays_right(device):
    def program(xp, x):
        for step in range(1500):
            x = x * 3 + step
        return x

    agree(program, moderate(9, "i4"))


@pytest.mark.sampled
def test_shifted_reads_do_not_multiply(device):
    def program(xp, x):
        for step in range(1, 30):
            x = (x + 1)[step:] ^ (x * 3)[:-step]
        return x

    agree(program, moderate(500, "i4"))


@pytest.mark.sampled
def test_a_pending_graph_keeps_few_bytes_alive(device):
    block = np.ones(1 << 22, "f4")
    total = sr.zeros(block.size, "f4")
    with counting() as work:
        for _ in range(48):
            total = total + sr.asarray(block)
    assert work.peak_bytes < 24 * block.nbytes
    assert_same(total, block * 48)


def test_a_value_that_is_wanted_again_is_stored(device):
    x = sr.asarray(moderate(999, "f4"))
    kept = sr.tanh(x)
    for _ in range(2):
        sr.compute(kept + 1)
    assert sr.explain(kept).kernels == []


def test_a_large_draw_by_rejection_is_made_once_for_two_readers(shader_device):
    rng = sr.random.default_rng(0)
    for result in (sr.diff(rng.standard_gamma(2.5, 12_000_000)), rng.dirichlet([1, 2, 3, 4], 3_000_000)):
        names = {kernel.source: kernel.name for kernel in sr.explain(result).kernels}
        draws = ["random_gamma_root" in name for name in names.values()]
        assert (sum(draws), draws[-1]) == (1, False)


@pytest.mark.sampled
def test_a_draw_that_is_stored_for_its_loop_keeps_its_values(shader_device, monkeypatch):
    monkeypatch.setattr("shaderray._compiler.materialize._SMALL_BYTES", 0)
    found = sr.diff(sr.random.default_rng(0).standard_gamma(2.5, 20_011))
    assert "random_gamma_root" not in sr.explain(found).kernels[-1].name
    with sr.default_device("cpu"):
        draws = np.asarray(sr.random.default_rng(0).standard_gamma(2.5, 20_011))
    assert_same(found, np.diff(draws))


def test_a_fused_broadcast_may_pass_the_size_limit(shader_device):
    x = sr.arange(200_000, dtype="i4")
    assert (x[:, None] - x)[199_999, -3:].tolist() == [2, 1, 0]


def test_dropping_an_array_frees_it_without_the_cycle_collector(device):
    gc.disable()
    try:
        with counting() as work:
            x, rows = sr.asarray(np.ones(999, "f4")), sr.asarray([1, 2])
            y, pending = x + 1, x[rows]
            y[3] = 0
            sr.compute(y)
            del x, y, rows, pending
    finally:
        gc.enable()
    assert work.bytes_in_use == 0


def test_views_cost_nothing_and_small_arrays_download_once(device):
    x = sr.asarray(np.arange(24).reshape(4, 6))
    with counting() as work:
        sr.compute(x[1:, ::-2].T[None])
        assert [int(element) for row in x for element in row] == list(range(24))
    assert (work.launches, work.bytes_downloaded) == (0, x.itemsize + x.nbytes)  # the first alone, then all


def test_explain_shows_the_source_and_runs_nothing(device):
    result = sr.exp(sr.asarray([1.0, 2.0], dtype="f4"))
    with counting() as work:
        plan = sr.explain(result)
    assert work.launches == 0
    assert "exp" in str(plan)
    assert {"webgl": "#version 300 es", "cpu": "exp("}.get(device.kind, "@compute") in plan.kernels[0].source


def test_an_old_result_that_is_assigned_whole_needs_no_more_work(device, monkeypatch):
    old, target = sr.arange(4, dtype="f4") + 1, sr.zeros(4, "f4")
    sr.compute(old)
    monkeypatch.setattr("shaderray._runtime.laziness._KEPT_BYTES", 0)
    target[...] = old
    monkeypatch.setattr(device._backend, "known_plan", None)
    assert target.tolist() == [1, 2, 3, 4]


def added_in_place(a):
    totals = sr.zeros(3, "f4")
    totals[1:] += a[:2]
    return totals[1]


@pytest.mark.sampled
@pytest.mark.parametrize(
    "excerpt", [lambda a: a[0], lambda a: a.max() * 1, added_in_place], ids=["element", "reduction", "in place"]
)
def test_a_history_of_numbers_does_not_keep_the_history_of_arrays(device, excerpt):
    a, history = sr.zeros(1 << 20, "f4"), []
    with counting() as work:
        for _ in range(100):
            a = a + 1
            history.append(excerpt(a))
            sr.compute(a)
    assert work.peak_bytes < 40 * a.nbytes
    assert sr.asarray(history).tolist() == list(range(1, 101))


def test_a_chain_that_is_tapped_at_every_step_needs_few_shaders(device):
    def program(xp, a):
        history = []
        for _ in range(100):
            a = a * 3
            history.append(a.max())
        return xp.asarray(history)

    with counting() as work:
        agree(program, moderate(100, "i4"))
    assert work.compiles <= 16


def test_two_chains_that_advance_together_take_few_launches(device):
    def escape_times(xp, c):
        x, steps = xp.zeros_like(c), xp.zeros(c.shape, "i4")
        for _ in range(20):
            is_inside = abs(x) <= 2
            x = xp.where(is_inside, x * x + c, x)
            steps += is_inside
        return steps

    c = np.linspace(-2, 1, 300, dtype="f4")
    with counting() as work:
        assert_same(escape_times(sr, sr.asarray(c)), escape_times(np, c))
    assert work.launches <= 6


def test_many_chains_that_advance_together_take_few_shaders():
    with planning("webgpu") as launches:
        ring = [stored(1024) for _ in range(5)]
        for _ in range(200):
            ring = [x + 0.1 * ring[k - 1] * x for k, x in enumerate(ring)]
        sr.compute(*ring)
    assert len({launch.kernel.source for launch in launches}) < 30
