"""Each kind of loop stops planning, compiling and waiting. test_templates.py has those over large, changing sizes."""

import random

import numpy as np
import pytest

import shaderray as sr
from shaderray._runtime import laziness

from paths import taking
from planning import planning, stored
from support import agree, assert_close, assert_same, counting, moderate


@pytest.fixture
def device(device):
    """A device that interprets as a GPU does."""
    with taking("lazy"):
        yield device


@pytest.fixture
def waits(device, monkeypatch):
    """Lists the downloads."""
    found, download = [], device._backend.download
    monkeypatch.setattr(device._backend, "download", lambda *args: found.append(args[1:]) or download(*args))
    return found


@pytest.mark.sampled("device")
def test_small_slices_that_grow(device):
    lower, x = np.tril(moderate((400, 400), "f4")) / 400 + np.eye(400, dtype="f4"), moderate(400, "f4")
    ours = sr.asarray(lower), sr.asarray(x)
    for turns in (range(200), range(200, 400)):
        with counting() as work:
            for i in turns:
                for matrix, vector in ((lower, x), ours):
                    vector[i] = (vector[i] - matrix[i, :i] @ vector[:i]) / matrix[i, i]
            assert_close(ours[1], x, 64)
    assert work.plans <= (0 if device._backend.interpreter else 25)
    assert work.compiles <= (0 if device._backend.interpreter else 8)


@pytest.mark.sampled("device")
def test_a_mask_that_shrinks(device, waits):
    ours, theirs = [(xp.arange(20_000, dtype="i4"), xp.zeros(20_000, "i4")) for xp in (sr, np)]

    def turn(step, x, counts):
        is_kept = (x + step) % 997 != 0
        return x[is_kept], counts[is_kept] + 1

    for steps in (range(30), range(30, 60)):
        waits.clear()
        with counting() as work:
            for step in steps:
                ours, theirs = turn(step, *ours), turn(step, *theirs)
    assert work.plans <= 3
    assert work.compiles <= 2
    assert len(waits) == 30  # a mask is counted once
    for found, expected in zip(ours, theirs):
        assert_same(found, expected)


@pytest.mark.sampled
def test_a_mask_is_counted_anew_after_a_write(device):
    def program(xp, x):
        mask, found = x > 0, []
        for change in (lambda: None, lambda: xp.logical_not(mask, mask), lambda: mask[1].fill(True)):
            change()
            found += [x[mask], x.T[mask.T], x[::2][mask[::2]], xp.flatnonzero(mask)]
            found[-1] += 1
            x[mask] = x[mask] * 2
        return [x, *found]

    agree(program, moderate((6, 7), "i4"))


BRANCHES = {
    "periodic": lambda turn, draw: turn % 7 == 0,
    "random": lambda turn, draw: draw.random() < 0.5,
    "rare": lambda turn, draw: draw.random() < 0.05,
}


def branching(x, y, turns, branch, is_written):
    draw = random.Random(turns[0])
    for turn in turns:
        x = x * 3 + y
        x = x * x if branch(turn, draw) else x - y
        if is_written:
            y[1:] = x[:-1] + y[1:]
    return x


@pytest.mark.sampled
@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_over_large_arrays_stops_compiling(name, is_written):
    with planning("webgpu"):
        x, y, shaders = stored(20_000), stored(20_000), []
        for part in range(3):
            x = branching(x, y, range(2500 * part, 2500 * part + 2500), BRANCHES[name], is_written)
            shaders.append(sr.stats().compiles)
    assert shaders[2] <= min(shaders[1] + 4, 80)


@pytest.mark.sampled("device")
@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_over_small_arrays(device, name):
    with counting() as work:
        agree(lambda xp, x, y: branching(x, y, range(300), BRANCHES[name], True), *moderate((2, 100), "i4"))
    assert work.compiles <= (3 if device._backend.interpreter else 30)


def test_a_regular_loop_is_fused_whole_after_an_irregular_one():
    with planning("webgpu") as launches:
        branching(stored(20_000), stored(20_000), range(1000), BRANCHES["random"], False)
        x, y = stored(30_000), stored(30_000)
        for _ in range(2):
            launches.clear()
            x = branching(x, y, range(1000), lambda *_: False, False)
    assert len(launches) < 100


def test_a_short_script_compiles_a_few_shaders():
    def diffuse(xp, u, v):
        for _ in range(6):
            for x, other in ((u, v), (v, u)):
                x[1:-1, 1:-1] = (x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]) * 0.25 - other[1:-1, 1:-1]
                x[0], x[-1], x[:, 0], x[:, -1] = x[1], x[-2], -x[:, 1], -x[:, -2]
                x[0, 0] = xp.maximum(x[1, 0], x[0, 1])
            if u.max() > 1:
                u *= 0.5
        return u, v

    with sr.default_device("webgpu"), taking("lazy"), counting() as work:
        agree(diffuse, *moderate((2, 16, 16), "f4"))
    assert work.compiles <= 3


@pytest.mark.sampled("device")
def test_branches_on_elements_seldom_wait(device, waits):
    def longest_runs(xp, data):
        table = xp.zeros(len(data), "i4")
        for i in range(1, len(data)):
            for j in range(max(i - 4, 0), i):
                if data[j] + 1 > data[i]:
                    table[i] = max(table[i], table[j] + 1)
        return table * 1

    agree(longest_runs, moderate(100, "i4"))
    assert len(waits) < 12


@pytest.mark.sampled("device")
def test_slices_of_one_array_of_indices_seldom_wait(device, waits):
    def sparse_product(xp, starts, columns, values, x):
        y = xp.zeros(len(starts) - 1, "i4")
        for row in range(len(y)):
            part = slice(starts[row], starts[row + 1])
            y[row] = values[part] @ x[columns[part]]
        return y

    columns = np.random.default_rng(0).integers(0, 50, 600).astype("u4")
    agree(sparse_product, np.arange(0, 601, 3), columns, moderate(600, "i4"), moderate(50, "i4"))
    assert len(waits) < 30


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["i1", "i8", "u1", "u4", "u8"])
def test_an_index_out_of_range_in_a_late_slice_raises(device, dtype):
    x, places = sr.arange(9), sr.asarray(np.r_[np.arange(40) % 9, 9].astype(dtype))
    assert [x[places[k : k + 1]].item() for k in range(40)] == [k % 9 for k in range(40)]
    with pytest.raises(IndexError, match="index 9 is out of bounds for axis 0 with size 9"):
        x[places[40:]].item()


@pytest.mark.sampled
def test_an_element_that_became_known_leaves_its_array_free(device):
    def program(xp, x):
        first = x[0] + 1
        for k in range(1, 150):
            x[k] = x[k - 1] + 1 if k > 1 else int(first)
        return x, first

    agree(program, moderate(10_000, "i4"))


def test_float32_arithmetic_on_seen_elements_has_the_devices_bits(device, waits):
    values = np.array([1 + 2**-23, -3.3, 2**-24, 1e-20, 0, -0.0, 3e38, 1e-40, np.inf], "f4")
    seen, unseen = sr.asarray(values), sr.asarray(values)
    seen.tolist()
    for function in (sr.add, sr.subtract, sr.multiply):
        expected = np.asarray(function(unseen[:, None], unseen))
        waits.clear()
        assert_same(sr.asarray([[float(function(a, b)) for b in seen[:3]] for a in seen[:3]], "f4"), expected[:3, :3])
        assert len(waits) == 1
        assert_same(sr.asarray([[function(a, b) for b in seen] for a in seen]), expected)


def test_a_sweep_over_the_planes_of_an_array_is_cut_alike_each_time(monkeypatch):
    """Its slices read memory that no array holds, but pending writes will take that over, so they are left pending."""
    monkeypatch.setattr(laziness, "_EXCERPTS", 50)

    def sweep(xp, cube):
        for k in range(1, 100):
            cube[:, :, k] = (cube[:, :, k] - cube[:, :, k - 1]) * 0.5 + cube[:, :, 0] * cube[:, :, k]
        return cube

    with sr.default_device("cpu"):
        for _ in range(2):
            with counting() as work:
                agree(sweep, moderate((8, 8, 100), "f4"))
    assert work.plans == 0
