"""Random programs, and every public function, replayed on arguments that lie elsewhere than when they were traced."""

import runpy
from pathlib import Path

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr
from shaderray._transforms.containers import flatten

from differentiables import CASES, UNBATCHED, inputs_of
from support import assert_same, moderate

draw_step = runpy.run_path(str(Path(__file__).parents[1] / "numpy" / "test_programs.py"))["draw_step"]

pytestmark = pytest.mark.parametrize("device", ["cpu"], indirect=True)


@given(data=st.data(), dtype=st.sampled_from(["u1", "i4", "c8"]))
def test_random_programs(device, data, dtype):
    scratch, steps = [np.zeros((9, 9), dtype) for _ in range(3)], []
    for _ in range(data.draw(st.integers(1, 8))):
        steps.append(draw_step(data.draw, scratch))
        scratch += [result for result in [steps[-1](np, scratch)] if result is not None]

    def program(xp, *arrays):
        arrays = list(arrays)
        for step in steps:
            arrays += [result for result in [step(xp, arrays)] if result is not None]
        return arrays[3:]

    hosts = [moderate(size, dtype, size) for size in (100, 81, 170)]
    ours = [sr.asarray(host) for host in hosts]
    state = ours[0][:81].reshape(9, 9)
    jitted = sr.jit(lambda a, b: program(sr, state, a, b))
    for _ in range(4):
        places = [(k := data.draw(st.integers(0, 2)), data.draw(st.integers(0, hosts[k].size - 81))) for _ in range(2)]
        theirs, mine = ([side[k][start : start + 81].reshape(9, 9) for k, start in places] for side in (hosts, ours))
        read = data.draw(st.sampled_from([lambda x: x.copy(), lambda x: x[:5] + 1, lambda x: x + 1]))
        k = data.draw(st.integers(0, 2))
        readers = read(hosts[k]), read(ours[k])
        expected, found = program(np, hosts[0][:81].reshape(9, 9), *theirs), jitted(*mine)
        for one, other in zip([*found, *ours, readers[1]], [*expected, *hosts, readers[0]], strict=True):
            assert_same(one, other)


def _within(x, start):
    """Return `x` as a view of more memory."""
    x = np.asarray(x)
    return sr.asarray(np.pad(x.ravel(), (start, 2 * start)))[start : start + x.size].reshape(x.shape)


@pytest.mark.parametrize("name", CASES)
def test_every_function_gives_the_same_bits_or_says_why_not(device, name):
    function, shapes, kinds, within = CASES[name][0]

    def with_gradient(*arrays):
        result, pull = sr.vjp(function, *arrays)
        return result, pull(result)

    jitted = sr.jit(with_gradient)
    for seed, start in enumerate((0, 3, 8)):
        arrays = [_within(x, start) for x in inputs_of(shapes, kinds[0], within, seed=seed)]
        try:
            found = flatten(jitted(*arrays))[0]
        except TypeError as error:
            assert "needs the values of a traced array" in str(error)
            assert UNBATCHED.search(name)
            return
        for one, other in zip(found, flatten(with_gradient(*arrays))[0], strict=True):
            assert_same(one, np.asarray(other), any_nan=True)
