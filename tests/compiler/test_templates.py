"""A new size costs no new plan, and a template gives the plan that the planner would have made."""

import gc
import operator
import random

import numpy as np
import pytest

import shaderray as sr
from shaderray._compiler import templates
from shaderray._compiler.planner import make_plan
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.snapshot import as_graph, take_snapshot
from shaderray._compiler.symbolic import Symbol, maximum, minimum
from shaderray._compiler.template import make_template
from shaderray._devices.cpu.backend import CpuBackend

from planning import LARGE_TARGETS, planning, stored
from support import assert_same, counting

RANDOM = np.random.default_rng(0)
DATA, WEIGHTS = RANDOM.uniform(-1, 1, (400, 200)).astype("f4"), RANDOM.uniform(-0.1, 0.1, (200, 200)).astype("f4")


@pytest.fixture
def device(device, monkeypatch):
    """A device that has no templates yet."""
    monkeypatch.setattr(device._backend, "_templates", templates.Templates())
    return device


def covariances(xp, data, weights, turn):
    return data[:, turn] @ data[:, turn + 1 :]


def substitution(xp, data, weights, turn):
    rows, x = data.reshape(4, -1), weights.reshape(-1)
    length = 17_000 + 3 * turn
    return rows[1, :length] @ x[:length]


def masked_mean(xp, data, weights, turn):
    return data[:60][data[:60] > turn / 200 - 0.9].mean()


def survivors(xp, data, weights, turn):
    z = data.reshape(-1)[: 12_000 - 7 * turn] * 2
    return z[z < 1]


def network(xp, data, weights, turn):
    return abs(xp.maximum(data[: 300 + turn, :32] @ weights[:32, :3], 0) @ weights[:3, :3]).sum(axis=1)


def attention(xp, data, weights, turn):
    cache = data[: 300 + turn, :32]
    scores = weights[:2, :32] @ cache.T
    shares = xp.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True) @ cache


@pytest.mark.parametrize("loop", [covariances, substitution, masked_mean, survivors, network, attention])
def test_a_loop_over_new_sizes_stops_planning(device, loop):
    data, weights, plans = sr.asarray(DATA), sr.asarray(WEIGHTS), []
    for turn in range(24):
        with counting() as work:
            found = np.asarray(loop(sr, data, weights, turn))
        plans.append(work.plans)
        np.testing.assert_allclose(found, loop(np, DATA, WEIGHTS, turn), rtol=1e-3, atol=1e-3)
    assert sum(plans) <= 16
    assert sum(plans[16:]) <= 1


def test_jit_traces_a_new_shape_but_does_not_plan_it(device):
    layer, weights, plans = sr.jit(lambda x, w: sr.maximum(x @ w, 0)), sr.asarray(WEIGHTS[0]), []
    for batch in range(300, 310):
        for scale in (1, 2, 3):
            with counting() as work:
                found = np.asarray(layer(sr.asarray(DATA[:batch] * scale), weights))
            plans.append(work.plans)
            np.testing.assert_allclose(found, np.maximum(DATA[:batch] * scale @ WEIGHTS[0], 0), atol=1e-3)
    assert sum(plans) <= 4


def test_passing_sizes_push_out_no_plan(shader_device):
    backend, x = shader_device._backend, sr.asarray(DATA.reshape(-1))
    for size in range(20_000, 20_016, 4):
        sr.compute(x[:size] + 1)
    kept = list(backend._plans.values()), list(backend._commands)
    for size in range(20_016, 20_400, 4):
        sr.compute(x[:size] + 1)
    assert (list(backend._plans.values()), list(backend._commands)) == kept


@pytest.mark.parametrize("device", ["webgl"], indirect=True)
def test_the_oldest_templates_make_room_for_new_ones(device, monkeypatch):
    def plans_for(function, sizes):
        with counting() as work:
            for size in sizes:
                assert_same(function(x[:size]), function(host[:size]))
        return work.plans

    monkeypatch.setattr(templates, "_MOST_RECORDS", 4)
    host = DATA.reshape(-1)
    x = sr.asarray(host)
    plans_for(abs, range(30_000, 30_016, 4))
    assert plans_for(abs, [30_016]) == 0
    plans_for(operator.neg, range(30_000, 30_016, 4))
    assert plans_for(operator.neg, [30_016]) == 0
    assert plans_for(abs, [30_020]) == 1


def test_sizes_that_share_no_class_are_seldom_traced(monkeypatch):
    traced = []
    monkeypatch.setattr(templates, "make_template", lambda *given: traced.append(given) or make_template(*given))
    with planning("webgl"):
        x = stored(200, 200, dtype="c8")
        for length in sorted({2**a * 3**b * 5**c for a in range(8) for b in range(5) for c in range(3)})[2:42]:
            sr.compute(sr.fft.fft(x[:, :length]))
    assert 0 < len(traced) < 24


def test_a_size_past_a_limit_is_refused_though_a_template_fits_the_rest():
    with planning("webgpu"):
        for side in (20_000, 20_004, 20_008):
            sr.compute(stored(side, 1) + stored(side))
        with pytest.raises(MemoryError, match="4,900,000,000 elements of float32"):
            sr.compute(stored(70_000, 1) + stored(70_000))


def written(x, index, value):
    x = x + 1
    sr.compute(x)
    x[index] = value(x)
    return x


# Each takes a matrix, and a number that is drawn anew for each size.
STEPS = [
    lambda x, k: sr.exp(x) * x,
    lambda x, k: x.T,
    lambda x, k: x[::-1, ::2],
    lambda x, k: x[k % x.shape[0] :, k % x.shape[1] :],
    lambda x, k: x[k % x.shape[0]] * x[k // 2 % x.shape[0]] + x,
    lambda x, k: sr.roll(x, k, axis=1) + x,
    lambda x, k: x.T.reshape(x.shape) + x,
    lambda x, k: x - x.max(axis=1, keepdims=True),
    lambda x, k: x / x.sum(axis=0),
    lambda x, k: x.var(axis=1, keepdims=True),
    lambda x, k: x.cumsum(axis=0),
    lambda x, k: x.cumsum(axis=1),
    lambda x, k: sr.sort(x, axis=1),
    lambda x, k: x @ stored(x.shape[1], 1 + k),
    lambda x, k: sr.pad(x, ((k % 5, 2), (1, k % 3))),
    lambda x, k: sr.concatenate([x, x[:, : 1 + k]], axis=1),
    lambda x, k: x[stored(1 + k, dtype="i4")],
    lambda x, k: sr.searchsorted(stored(2 + k), x).astype("f4"),
    lambda x, k: sr.fft.fft(x[:, :, None] + stored(16)).real[:, :, 3],
    lambda x, k: written(x, np.s_[k % x.shape[0] :, ::2], lambda x: x[:1, ::2] * 2),
    lambda x, k: written(x.astype("i1"), np.s_[:, k % x.shape[1] :], lambda x: 3).astype("f4"),
    lambda x, k: written(x, stored(1 + k, dtype="i4"), lambda x: 1),
    lambda x, k: written(x, stored(1 + k, dtype="i4"), lambda x: stored(1 + k, 1)),
    lambda x, k: sr.nn.scatter_nd(x, stored(len(x), 1, dtype="i4") // (1 + k), x, combine="add"),
    lambda x, k: x + sr.histogram(x, stored(2 + k), weights=x)[0][0],
]


def unshared(schedule, kept):
    return dict(enumerate(range(len(schedule._sizes)))), schedule._sizes[len(schedule._inputs) :]


def assert_same_plan(found, plain):
    """Each value of `plain` has a buffer of its own. In `found` it needs room, and to last until its last use."""
    first, places, holders = len(plain.inputs), {}, {}

    def use(ours, own):
        if own not in places:
            places[own], holders[ours] = ours, own
        assert (places[own], holders[ours]) == (ours, own)
        assert ours == own if own < first else found.allocations[ours - first] >= plain.allocations[own - first]

    def described(launch):
        return launch._replace(kernel=launch.kernel.source, buffers=len(launch.buffers))

    assert (found.inputs, found.consumed, found.reused) == (plain.inputs, plain.consumed, plain.reused)
    assert found.traffic == plain.traffic
    for ours, own in zip(found.launches, plain.launches, strict=True):
        assert described(ours) == described(own)
        for pair in zip(ours.buffers, own.buffers):
            use(*pair)
    for (position, ours), (wanted, own) in zip(found.outputs, plain.outputs, strict=True):
        assert position == wanted
        use(ours, own)


def compare_plans(kind, seed, monkeypatch):
    """Plan a random program at many sizes. Return how many plans came from templates."""
    draw, compared = random.Random(seed), 0
    steps = draw.choices(STEPS, k=draw.randint(1, 3))
    sizes = [int(2 ** draw.uniform(1, 12)) for _ in range(2)] + [draw.randrange(40)]
    with planning(kind):
        backend = sr.zeros(0).device._backend
        plan = backend.known_plan

        def checked(key):
            nonlocal compared
            if found := backend._templates.find(key):
                with monkeypatch.context() as patch:
                    patch.setattr(Schedule, "_share_buffers", unshared)
                    assert_same_plan(found, make_plan(as_graph(key), backend.target))
                compared += 1
            return plan(key)

        backend.known_plan = checked
        for _ in range(12):
            near = [max(2, size + draw.choice([0, 0, 1, -1, 4, 8, -16, size // 3])) for size in sizes]
            x = stored(*near[:2])
            for step in steps:
                x = step(x, near[2] - 2)
            sr.compute(x)
    return compared


@pytest.mark.parametrize("kind", [*LARGE_TARGETS, "cpu"])
def test_a_template_gives_the_plan_that_the_planner_would(kind, full, monkeypatch):
    monkeypatch.setitem(LARGE_TARGETS, "cpu", CpuBackend().target)
    first = 1000 * sorted(LARGE_TARGETS).index(kind)
    seeds = range(first, first + (300 if full else 4))
    assert sum(compare_plans(kind, seed, monkeypatch) for seed in seeds) > 2 * len(seeds)
    gc.collect()
    assert not any(type(found) is Symbol for found in gc.get_objects()), "a cache has kept a symbol"


OPERATIONS = [operator.add, operator.sub, operator.mul, minimum, maximum, min, operator.eq, operator.lt, operator.ge]
OPERATIONS += [lambda a, b: a // (b or 1), lambda a, b: a % (b or 1), lambda a, b: a << b % 4, lambda a, b: a >> b % 4]
OPERATIONS += [lambda a, b: abs(a).bit_length(), lambda a, b: -(-a // (abs(b) + 1)), lambda a, b: a & 7 | 1]


def test_symbols_compute_as_ints_do_wherever_their_guards_hold(monkeypatch):
    def planner(graph, target):
        draw = random.Random(seed)
        numbers = [*graph[0].shape, draw.randint(-4, 9)]
        for _ in range(8):
            numbers.append(0 + draw.choice(OPERATIONS)(draw.choice(numbers), draw.choice(numbers)))
        return type(plan)((), tuple(numbers), (), (), (), (), 0)

    with planning("webgpu"):
        key = take_snapshot([(stored(2) + 1)._cell.node])[0]
        plan, fitting = make_plan(as_graph(key), LARGE_TARGETS["webgpu"]), 0
    monkeypatch.setattr("shaderray._compiler.template.make_plan", planner)
    keys = [((*key[0][:2], (a, b), *key[0][3:]),) for a in range(9) for b in range(9)]
    for seed in range(300):
        template = make_template(random.Random(seed).choice(keys), None)
        for key in keys:
            if found := template(key):
                assert found.allocations == planner(as_graph(key), None).allocations, seed
                fitting += 1
    assert fitting > 3000
