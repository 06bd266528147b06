"""Arrays that exported functions write to, and their random generators, stay on the GPU from call to call."""

import re

import numpy as np
import pytest

import shaderray as sr

from chromium import BACKENDS, run, run_exported
from support import assert_same, whole

_IN_TURN = """
  const module = await load({ backend }), pending = [];
  for (const name of NAMES) pending.push(module[name]());
  return (await Promise.all(pending).finally(module.dispose)).map(listed);"""


def writers(xp, size):
    """Return functions that write to the same arrays, in each way that may end up in other memory."""
    a, b, c = (xp.asarray(whole(size, "i4", seed)) for seed in range(3))
    count, unread, nothing = xp.zeros((), "i4"), xp.zeros(size, "u1"), xp.zeros(0, "f4")
    twin = c.copy()  # it has the same bytes, and is never written

    def stencil():
        a[1:-1] = a[2:] - a[:-2]
        count[...] += 1
        nothing[...] += 1

    def patch():
        old = a.copy()
        a[3:5] += count
        b[xp.asarray([1, 7], "i4")] = a[:2]
        unread[2] = 9
        return old[:9], a[:9]

    def exchange():
        a[...], b[...] = b.copy(), a.copy()

    def share():
        a[...] = b[...] = a + c
        return (a,)

    def borrow():
        a[...] = c
        a[0] = 5
        c[1] = 6
        b[...] = twin

    def leave():
        old = c.copy()
        c[...] = 2
        count[...] = 7
        old[4] = 8
        return (old,)

    def read():
        return a.copy(), b.copy(), c.copy(), count[None].copy(), unread.copy(), twin

    return {function.__name__: function for function in (stencil, patch, exchange, share, borrow, leave, read)}


@pytest.mark.parametrize("size", [21, pytest.param(9001, marks=pytest.mark.full_only)])
def test_functions_share_their_state_as_they_do_in_numpy(page, exported, small_binding, size):
    with sr.default_device("cpu"):
        url = exported(writers(sr, size))
    functions = writers(np, size)
    order = np.random.default_rng(0).permutation(4 * list(functions)).tolist()
    names = [name for each in order for name in (each, "read")]
    expected = [[x.tolist() for x in functions[name]() or ()] for name in names]
    for backend in BACKENDS:
        assert run(page, url, _IN_TURN.replace("NAMES", str(names)), backend) == expected


def test_state_is_not_read_back_and_each_load_has_its_own(page, exported, backend):
    total = sr.ones(4, "f4", device="cpu")

    def add(x):
        total[: len(x)] += x

    url = exported({"add": [(add, np.ones(n, "f4")) for n in (2, 4)], "read": lambda: total})
    body = """
      const [one, other] = [await load({ backend }), await load({ backend })];
      const reads = await readsIn(async () => {
        for (let k = 0; k < 9; k++) await one.add(k % 3 ? floats(1, 2, 3, 4) : floats(10, 20));
      });
      const found = [reads, listed(await one.read()), listed(await other.read()), await readsIn(one.read)];
      one.dispose();
      other.dispose();
      return found;"""
    assert run(page, url, body, backend) == [0, [[37, 73, 19, 25]], [[1, 1, 1, 1]], 1]


@pytest.mark.sampled
@pytest.mark.parametrize("kind", ["number", "slice", "array"])
def test_a_cache_is_written_at_a_position_that_is_an_input_unless_that_is_refused(page, exported, backend, kind):
    cache, expected, length = sr.zeros((5, 2), "f4", device="cpu"), np.zeros((5, 2), "f4"), 1 + (kind == "slice")

    def append(value, position):
        rows = sr.full((2, 2)[-length:], value)
        cache[slice(position, position + 2) if kind == "slice" else position] = rows

    position = np.array(1, "i4") if kind == "array" else np.int32(1)
    url = exported({"append": (append, np.float32(0), position), "read": lambda: cache})
    body = """
      const module = await load({ backend }), found = [];
      for (const [k, position] of [0, 5, 3, 900, -9, 1].entries()) {
        found.push([await refusal(module.append(k + 1, position)), listed(await module.read())[0]]);
      }
      module.dispose();
      return found;"""
    for k, (position, (error, values)) in enumerate(
        zip([0, 5, 3, 900, -9, 1], run(page, url, body, backend), strict=True)
    ):
        if 0 <= position < 5:
            expected[position : position + length] = k + 1
        assert re.match("no error" if 0 <= position < 5 else "RangeError: append: .* out of (range|bounds)", error)
        assert values == expected.ravel().tolist()


def _assert_draws(page, url, calls, expected, compare=assert_same):
    for backend in BACKENDS:
        for outputs, wanted in zip(run_exported(page, url, backend, *calls), expected, strict=True):
            for found, one in zip(outputs, wanted, strict=True):
                compare(one, found)


def draws(rng):
    return rng.random(5, "f4"), rng.integers(0, 1000, 3, "i4"), rng.spawn(1)[0].random(2, "f4")


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_a_generator_goes_on_where_it_stood_in_python(page, exported, device):
    rng = sr.random.default_rng(7)
    draws(rng)
    url = exported(draws, rng)
    _assert_draws(page, url, [()] * 3, [draws(rng) for _ in range(3)])


@pytest.mark.full_only
@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_other_distributions_and_the_legacy_functions(page, exported, device):
    def function():
        rng = sr.random.default_rng(sr.random.RandomState(3))
        return sr.random.randn(9), sr.random.permutation(6), rng.poisson(4, 5), rng.standard_normal(7, "f4")

    def compare(wanted, found):  # a normal draw takes a logarithm and a cosine, each good to 4 ULP
        np.testing.assert_allclose(found, wanted, rtol=8 * np.finfo(found.dtype).eps if found.dtype.kind == "f" else 0)

    sr.random.seed(5)
    url = exported(function)
    _assert_draws(page, url, [()] * 2, [function() for _ in range(2)], compare)


@pytest.mark.full_only
@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_a_seed_may_be_an_input(page, exported, device):
    def function(seed):
        return (sr.random.default_rng(seed).random(5, "f4"),)

    seeds, url = [0, 5, 5, 2**63 - 1], exported(function, 1)
    _assert_draws(page, url, [(np.int64(seed),) for seed in seeds], [function(seed) for seed in seeds])
    body = "const fn = await load(); return refusal(fn(-1)).finally(fn.dispose);"
    assert run(page, url, body) == "RangeError: function: a seed must not be negative"


@pytest.mark.parametrize("backend", ["webgl", pytest.param("webgpu", marks=pytest.mark.full_only)])
@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_load_restarts_the_generators_from_a_seed(page, exported, backend, device):
    first, second = sr.random.default_rng(), sr.random.default_rng()
    url = exported(lambda: [rng.random(3, "f4") for rng in (first, second, sr.random.default_rng())])
    body = """
      const found = [];
      for (const seed of [42, 2n ** 64n - 1n, 42]) {
        const fn = await load({ backend, seed });
        found.push([listed(await fn()), listed(await fn())]);
        fn.dispose();
      }
      return [found, await Promise.all([-1, 0.5, "1", 2n ** 64n].map((seed) => refusal(load({ seed }))))];"""
    found, refused = run(page, url, body, backend)
    found = np.array(found, "f4")
    for seed, drawn in zip((42, 2**64 - 1), found):
        assert_same(sr.random.default_rng(seed).random((2, 3), "f4"), drawn[:, 0])
    assert (np.array_equal(found[0], found[2]), np.unique(found).size) == (True, found[:2].size)
    assert all(message.startswith("RangeError: <lambda>: seed is a whole number from 0") for message in refused)
