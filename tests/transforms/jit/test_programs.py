"""Random programs, and every public function, replayed on arguments that lie elsewhere than when they were traced."""

import re
import runpy
from pathlib import Path

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr
from shaderray._transforms.containers import flatten
from shaderray._transforms.export.targets import browser
from shaderray._transforms.export.tracer import trace

from differentiables import CASES, UNBATCHED, inputs_of
from support import assert_same, moderate

draw_step = runpy.run_path(str(Path(__file__).parents[2] / "numpy" / "test_programs.py"))["draw_step"]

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


_IS_LONG = re.compile(r"special\.(betainc.|gammainc.*inv|[jyi]ve$|[yik]v$|yn)")  # betainc and jv stand for their kin


def _within(x, start):
    """Return `x` as a view of more memory."""
    x = np.asarray(x)
    return sr.asarray(np.pad(x.ravel(), (start, 2 * start)))[start : start + x.size].reshape(x.shape)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full_only] if _IS_LONG.match(name) else []) for name in CASES]
)
def test_every_function_gives_the_same_bits_or_says_why_not(device, name, full):
    function, shapes, kinds, within = CASES[name][0]

    def with_gradient(*arrays):
        result, pull = sr.vjp(function, *arrays)
        return result, pull(result)

    jitted = sr.jit(with_gradient)
    for seed, start in enumerate((0, 3, 8) if full else (0, 3)):
        arrays = [_within(x, start) for x in inputs_of(shapes, kinds[0], within, seed=seed)]
        try:
            found = flatten(jitted(*arrays))[0]
        except TypeError as error:
            assert "needs the values of a traced array" in str(error)
            assert UNBATCHED.search(name)
            return
        for one, other in zip(found, flatten(with_gradient(*arrays))[0], strict=True):
            assert_same(one, np.asarray(other), any_nan=True)


@pytest.mark.parametrize("name", CASES)
def test_every_function_sees_the_present_values_of_what_it_closes_over(device, name):
    function, shapes, kinds, within = CASES[name][0]
    arrays = [sr.array(x) for x in inputs_of(shapes, kinds[0], within)]
    jitted = sr.jit(lambda: function(*arrays))
    try:
        jitted()
    except TypeError as error:
        assert "needs the values of a traced array" in str(error)
        assert UNBATCHED.search(name)
        return
    for x, new in zip(arrays, inputs_of(shapes, kinds[0], within, seed=1)):
        x[...] = new
    for one, other in zip(flatten(jitted())[0], flatten(function(*arrays))[0], strict=True):
        assert_same(one, np.asarray(other), any_nan=True)
    if "random" not in name:
        trace(lambda: function(*arrays), [], browser("webgl"))  # raises if a node is left on the arrays' own device


def _assign(x, index, value):
    x[index] = value


@pytest.mark.parametrize(
    "body",
    [
        lambda x, at, p: x[at],
        lambda x, at, p: x**p,
        lambda x, at, p: x.copy(),
        lambda x, at, p: p.view("i8") + 1,
        lambda x, at, p: _assign(x, at, p),
        lambda x, at, p: _assign(x, ..., x[::-1]),
        lambda x, at, p: _assign(p, ..., x[0]),
        lambda x, at, p: x.__imul__(p),
        lambda x, at, p: sr.add.at(x, at, p),
        lambda x, at, p: sr.compute(x) or sr.stop_gradient(x),
        lambda x, at, p: sr.vmap(lambda row: (x, row * p))(x),
        lambda x, at, p: sr.vmap(lambda row, shared: row * shared, (0, None))(x, p),
        lambda x, at, p: sr.value_and_grad(lambda y: p)(x),
    ],
)
def test_indices_exponents_writes_and_transforms_of_what_is_closed_over(device, body):
    ours, plain = ([sr.arange(4.0), sr.asarray([0, 1]), sr.asarray(2.0)] for _ in range(2))
    jitted = sr.jit(lambda: body(*ours))
    ours[0][ours[1]].tolist()  # which leaves the range of the indices known
    for step in range(3):
        found, expected = flatten([jitted(), ours])[0], flatten([body(*plain), plain])[0]
        for one, other in zip(found, expected, strict=True):
            assert_same(one, np.asarray(other))
        for x, at, p in (ours, plain):
            x[...], at[...], p[...] = x[::-1] + step, at + 1, 5.0 + step
