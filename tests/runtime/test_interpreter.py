"""Small operations run as instructions of one kernel, and give the bits that fused kernels give."""

import numpy as np
import pytest

import shaderray as sr
from shaderray._array.ufuncs import BY_NAME
from shaderray._runtime import interpreter

from paths import taking
from support import DTYPES, agree, assert_same, counting, edge_values, moderate, random_bits

pytestmark = [pytest.mark.parametrize("device", ["webgpu", "webgpu-baseline"], indirect=True), pytest.mark.sampled]

UFUNCS = sorted(name for name, f in BY_NAME.items() if type(f._model) is np.ufunc and not f._model.signature)
EVERYDAY = "add subtract multiply divide sqrt maximum less absolute exp floor_divide".split()


def usually(codes):
    """Run on these dtypes, and on all with --full: each takes seconds to compile on a software driver."""
    usual = [*map(np.dtype, codes.split())]
    cases = [pytest.param(dtype, marks=() if dtype in usual else pytest.mark.full_only) for dtype in DTYPES]
    return pytest.mark.parametrize("dtype", cases, ids=str)


def assert_as_fused(function, *inputs):
    """Results are put side by side in a launch, where each must leave the others alone."""
    found = {}
    for path in ("eager", "fused"):
        with taking(path):
            results = function(*map(sr.asarray, inputs))
            sr.compute(*results)
            found[path] = results
    for interpreted, fused in zip(found["eager"], found["fused"], strict=True):
        assert_same(interpreted, np.asarray(fused), any_nan=True)


def takes(name, dtype):
    try:
        getattr(np, name).resolve_dtypes((dtype,) * BY_NAME[name].nin + (None,) * BY_NAME[name].nout)
    except TypeError:
        return False
    return True


@usually("f4 u1")
def test_ufuncs(device, dtype, full):
    a = np.concatenate([edge_values(dtype), moderate(40, dtype)])
    b = np.random.default_rng(0).permutation(a)
    names = [name for name in (UFUNCS if full else EVERYDAY) if takes(name, dtype) and BY_NAME[name].nout == 1]
    if dtype.kind == "i":
        names = [name for name in names if name != "power"]  # which raises for a negative exponent
    assert_as_fused(lambda x, y: [BY_NAME[name](*(x, y)[: BY_NAME[name].nin]) for name in names], a, b)


@usually("i2")
def test_casts(device, dtype):
    data = abs(moderate(37, dtype)).astype(dtype)
    others = [other for other in DTYPES if other.kind == "c" or dtype.kind != "c"]
    with taking("eager"):
        agree(lambda xp, x: [x.astype(other) for other in others], data)


@usually("f4")
def test_folds_add_in_the_order_of_a_fused_kernel(device, dtype):
    def folds(x):
        found = [x[:length].sum(dtype=dtype) for length in (1, 2, 7, 33, 257, 1000, 4000)]
        matrix = x.reshape(40, 100)
        return [*found, matrix.sum(0), matrix.max(1), matrix[::-2, 1::3].min(), matrix[:9] @ x[:100], x[:77] @ x[5:82]]

    assert_as_fused(folds, moderate(4000, dtype))


@usually("u1 c16")
def test_moves_keep_every_bit_and_leave_the_neighbours(device, dtype):
    def program(xp, x, order):
        x[1:4, 3:20:2] = x[2:5, 1:10]
        x[5, ::-1] = x[5]
        x[order[:3], 7] = x[0, :3]
        return x, x.T[order], x[order, order], xp.where(order[:, None] > 2, x[:6], x[1:]), xp.pad(x, 1), x[3, 4]

    with taking("eager"):
        agree(program, random_bits((7, 21), dtype), np.array([4, -1, 0, 2, 1, -4]))


def test_small_operations_share_launches_and_need_no_plan(device):
    def program(xp, x):
        for k in range(1, 200):
            x[k] -= x[:k] @ x[199 : 199 - k : -1] % 7
        return x

    with taking("lazy"), counting() as work:
        agree(program, moderate(200, "i4"))
    assert work.launches < 40
    assert work.plans <= 1


def test_a_write_through_an_index_of_no_dimension(device):
    def program(xp, x, at):
        x[at] = 7
        return x

    with taking("lazy"):
        agree(program, moderate(5, "i4"), np.array(2))


def test_results_outlive_a_full_arena(device, monkeypatch):
    monkeypatch.setattr(interpreter, "_ARENA_BYTES", 1 << 12)

    def program(xp, x):
        kept = [x[k:] * k for k in range(60)]
        kept[0][:5] += kept[1][:5]
        return kept

    with taking("eager"):
        agree(program, moderate(100, "i4"))


def test_more_arrays_than_a_launch_can_bind(device):
    def program(xp, *arrays):
        for k, x in enumerate(arrays):
            x += xp.where(arrays[k - 1] > 0, arrays[k - 2], arrays[k - 3])
        return arrays

    with taking("eager"):
        agree(program, *(moderate(50, "i4", seed) for seed in range(20)))


def test_a_small_write_to_a_large_array_is_in_place_and_spares_its_readers(device):
    data = moderate(1 << 16, "i4")
    x = sr.asarray(data)
    with taking("eager"), counting() as work:
        before = x[:9] // 3
        x[3:7] += 1
        assert_same(before, data[:9] // 3)
    assert work.peak_bytes < data.nbytes
    data[3:7] += 1
    assert_same(x, data)


def test_a_wrong_index_raises_from_a_streak_and_writes_nothing(device):
    x, total = sr.arange(10, dtype="i4") + 0, sr.zeros(50, "i4")
    places = sr.asarray(np.r_[np.arange(45) % 10, 10, 1, 1, 1, 1])
    with taking("eager"):
        for k in range(50):
            total[k : k + 1] = x[places[k : k + 1]] + 1
        with pytest.raises(IndexError, match="index 10 is out of bounds"):
            total.tolist()
    assert total.tolist() == [*(np.arange(45) % 10 + 1), 0, 2, 2, 2, 2]


def test_a_streak_does_not_begin_with_a_wait_for_a_check(device):
    with taking("lazy"), counting() as moved:
        x = sr.arange(10, dtype="i4")[sr.asarray([3, 1])]
        for _ in range(150):
            x = x + 1
    assert moved.bytes_downloaded == 0
    assert x.tolist() == [153, 151]
