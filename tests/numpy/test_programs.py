"""Random programs: some that mix just views, assignments and reads in any order, and fused ones of every family."""

from itertools import count, islice

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr

from generator.programs import check, is_fused
from support import DEVICES, SHADER_DEVICES, assert_same, moderate


def same_shaped_view(draw, x, shape):
    """Draw an index that cuts `x` to `shape`, or None."""
    if x.ndim != len(shape) or any(size < wanted for size, wanted in zip(x.shape, shape)):
        return None
    starts = [draw(st.integers(0, size - wanted)) for size, wanted in zip(x.shape, shape)]
    return (*(slice(start, start + wanted) for start, wanted in zip(starts, shape)), Ellipsis)


def draw_step(draw, arrays):
    """Return a function of (xp, arrays). What it returns joins the arrays."""
    first, second = (draw(st.integers(0, len(arrays) - 1)) for _ in range(2))
    x = arrays[first]
    index = draw(hnp.basic_indices(x.shape, allow_ellipsis=False))
    index = (*(index if isinstance(index, tuple) else (index,)), Ellipsis)
    cut = same_shaped_view(draw, arrays[second], x[index].shape)
    number = draw(st.integers(1, 3))

    def other(arrays):
        return number if cut is None else arrays[second][cut]

    def assign(xp, arrays):
        # NumPy itself can go wrong when the two sides overlap with different steps.
        arrays[first][index] = np.copy(other(arrays)) if xp is np and cut is not None else other(arrays)

    def assign_sum(xp, arrays):
        arrays[first][index] = arrays[first][index] + other(arrays)

    def subtract_in_place(xp, arrays):
        arrays[first][index] -= other(arrays)

    steps = [
        assign,
        assign_sum,
        subtract_in_place,
        lambda xp, arrays: arrays[first][index],
        lambda xp, arrays: arrays[first].T,
        lambda xp, arrays: arrays[first].copy(),
        lambda xp, arrays: xp.asarray(arrays[first][index] + other(arrays)),
        lambda xp, arrays: xp.pad(xp.reshape(arrays[first], -1, copy=True), number)[::2],
    ]
    if x.flags.c_contiguous and x.size % 2 == 0:
        steps.append(lambda xp, arrays: arrays[first].reshape(2, x.size // 2))
    if x.ndim and x.size:
        steps.append(lambda xp, arrays: arrays[first][xp.asarray([-1, 0, 0])].copy())
    return draw(st.sampled_from(steps))


@given(data=st.data(), dtype=st.sampled_from(["u1", "i2", "i4", "i8", "f4", "c8"]))
def test_random_programs(device, data, dtype):
    hosts = [moderate((7, 9), dtype), moderate((9, 9), dtype, 1)]
    ours = [sr.asarray(host) for host in hosts]
    for _ in range(data.draw(st.integers(3, 14))):
        step = draw_step(data.draw, hosts)
        for xp, arrays in ((np, hosts), (sr, ours)):
            arrays += [result for result in [step(xp, arrays)] if result is not None]
        chosen = data.draw(st.integers(0, len(hosts) - 1))
        action = data.draw(st.sampled_from(["wait", "wait", "wait", "read", "compute", "drop"]))
        if action == "read":
            assert_same(ours[chosen], hosts[chosen])
        elif action == "compute":
            sr.compute(ours[chosen])
        elif action == "drop" and len(hosts) > 1:
            del hosts[chosen], ours[chosen]
    for position in data.draw(st.permutations(range(len(hosts)))):
        assert_same(ours[position], hosts[position])


def seeds_of(name):
    return count(1_000_000 * DEVICES.index(name))  # each device gets programs of its own


def assert_programs_agree(name, seeds, is_brief, has_seams=False):
    reports = [report for seed in seeds for report in check(seed, [name], is_brief, has_seams).values()]
    assert not reports, "\n\n".join(reports)


@pytest.mark.parametrize("chunk", range(4))
@pytest.mark.parametrize("name", DEVICES)
def test_brief_fused_programs(name, chunk, full):
    assert_programs_agree(
        name, islice(filter(is_fused, seeds_of(name)), chunk, 1000 if full else 200, 4), is_brief=True
    )


@pytest.mark.parametrize("name", SHADER_DEVICES)
def test_programs_across_seams(name, full):
    assert_programs_agree(name, islice(seeds_of(name), 300 if full else 7), is_brief=True, has_seams=True)
    assert_programs_agree(name, islice(seeds_of(name), 30 if full else 0), is_brief=False, has_seams=True)


@pytest.mark.parametrize("name", DEVICES)
def test_programs_of_every_family(name, full):
    programs = (30 if name == "cpu" else 3) * (20 if full else 1)
    assert_programs_agree(name, islice(seeds_of(name), programs), is_brief=False)
