"""Arrays past one binding give NumPy's results across their seams. Most tests make the binding small."""

import numpy as np
import pytest

import shaderray as sr

from paths import binding, taking
from planning import planning, stored
from support import assert_close, assert_same, counting, moderate, random_bits

PART = 1 << 16
SHAPE = 250, 260  # in float32, nearly four parts
WHOLE = np.random.default_rng(0).integers(-4, 5, SHAPE).astype("f4")
ROWS = np.random.default_rng(1).integers(-250, 250, 90)


@pytest.fixture
def small_binding(shader_device):
    with binding(PART):
        yield


def assigned(x, index, value):
    x[index] = value
    return x


def added_at(xp, x):
    xp.add.at(x, (ROWS, ROWS // 2), 3)
    return x


OPERATIONS = {
    "slice": lambda xp, x: x[1:-3, 2:-1].copy(),
    "opposite ends": lambda xp, x: x[::-1] * x,
    "three flat views": lambda xp, x: x.ravel()[4:] + x.ravel()[:-4] * (x + 1).ravel()[:3:-1],
    "bytes": lambda xp, x: x.view("u1")[:, 3:].copy(),
    "complex": lambda xp, x: x[:200, :200].astype("c8") * 1j,
    "pad": lambda xp, x: xp.pad(x, 7),
    "transpose": lambda xp, x: x.T.copy(),
    "gather": lambda xp, x: x[ROWS],
    "update": lambda xp, x: assigned(x, np.s_[60:130, ::3], x[120:190, 1::3]),
    "update of bytes": lambda xp, x: assigned(x.view("u1"), np.s_[::7, 5::31], 9),
    "scatter": lambda xp, x: assigned(x, ROWS, 5),
    "fold at indices": added_at,
    "sum": lambda xp, x: x.sum(),
    "columns": lambda xp, x: x.max(axis=0),
    "scan": lambda xp, x: xp.cumsum(x, axis=1),
    "product": lambda xp, x: x @ x[:200].T,
    "mask": lambda xp, x: x[x > 3],
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", OPERATIONS)
def test_work_across_the_seams(small_binding, name):
    assert_same(OPERATIONS[name](sr, sr.asarray(WHOLE)), OPERATIONS[name](np, WHOLE.copy()))


@pytest.mark.parametrize("size", [PART + 1, 2 * PART, 3 * PART - 5])
def test_transfers(small_binding, size):
    data = random_bits(size, "u1")
    x = sr.asarray(data)
    assert_same(x, data)
    assert_same(x[PART - 3 : PART + 1], data[PART - 3 : PART + 1])
    assert x[-1].item() == data[-1]


def test_a_binding_need_not_be_a_power_of_two(shader_device):
    with binding(2 * PART - 256):
        for size in (2 * PART - 256, 2 * PART - 255):
            data = random_bits(size, "u1")
            assert_same(~sr.asarray(data), ~data)


def test_one_plan_serves_views_on_either_side_of_a_seam(small_binding):
    x, doubled = sr.asarray(WHOLE), sr.jit(lambda rows, factor: rows * factor)
    for turn, start in enumerate((0, 40, 40, 100, 200)):
        assert_same(x[start : start + 50] * turn, WHOLE[start : start + 50] * turn)
        assert_same(doubled(x[start : start + 50], 0.5 * turn), WHOLE[start : start + 50] * (0.5 * turn))


def test_templates_tell_arrays_in_parts_from_whole_ones(small_binding):
    for rows in (40, 44, 48, 100, 104, 108, 52, 240):
        assert_same(-sr.asarray(WHOLE[:rows]), -WHOLE[:rows])


def test_the_interpreter_leaves_arrays_in_parts_alone():
    with sr.default_device("webgpu-baseline"), binding(PART), taking("eager"):
        x, expected = sr.asarray(WHOLE), WHOLE.copy()
        for array in (x, expected):
            for row in (0, 249, 63):
                array[row, :8] = array[-1 - row, -8:] + 1
        assert_same(x, expected)


def test_gradients():
    with sr.default_device("webgpu-baseline"), binding(PART):
        expected = np.zeros_like(WHOLE)
        np.add.at(expected, ROWS, 2 * WHOLE[ROWS])
        assert_same(sr.grad(lambda x: (x[ROWS] ** 2).sum())(sr.asarray(WHOLE)), expected)


def test_work_in_order_needs_few_bindings_and_other_work_is_refused(shader_device):
    data = np.tile(WHOLE, (7, 1))  # 28 parts
    with binding(PART):
        x, rows = sr.asarray(data), sr.asarray(ROWS)
        picked = x[rows]
        with counting() as work, pytest.raises(MemoryError, match=r"limit of \d+ bindings.*slices.*Dask"):
            sr.compute(picked)
        assert work.launches == 0
        x[-1, 0] = data[-1, 0] = 9  # the refused reader does not hold this up
        assert_same(x * 2, data * 2)
        assert_same(x[-250:][rows], data[-250:][ROWS])


def test_the_pool_and_profiles_take_the_parts_as_one_array(small_binding):
    x, before = sr.asarray(WHOLE), sr.stats().bytes_in_use
    with counting() as work, sr.profile() as profile:
        sr.compute(y := -x)
    assert work.launches >= 4
    assert [(row.launches, row.bytes) for row in profile.kernels] == [(1, 2 * x.nbytes)]
    assert sr.stats().bytes_in_use == before + y.nbytes
    del y
    sr.free_memory()
    assert sr.stats().bytes_in_use == before


def test_a_long_loop_does_not_stay_pending(small_binding):
    x = sr.asarray(WHOLE)
    with counting() as work:
        for _ in range(600):
            x = x + 1
    assert work.launches


def test_your_own_kernel_takes_one_binding():
    with sr.default_device("webgpu-baseline"), binding(PART), pytest.raises(MemoryError, match="binding limit"):
        sr.kernel("(x: f32) -> f32", "x")(sr.asarray(WHOLE))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: stored(3 << 30, dtype="c8").real + 1, r"viewing an array of complex64: .* 2\*\*32"),
        (lambda: sr.sort(stored(3, 1 << 29)), "4 GiB"),
        (lambda: sr.cumsum(stored(1 << 32)), "4,278,190,080"),
        (lambda: sr.add.reduceat(stored(3 << 30), [5 << 29]), r"2\*\*31"),
        (lambda: sr.nn.segment_sum(stored(2), [0, 5 << 29], 3 << 30), r"2\*\*31"),
    ],
)
def test_what_would_wrap_around_is_refused(function, message):
    with planning("webgpu"), pytest.raises(MemoryError, match=message):
        sr.compute(function())


@pytest.mark.full_only
def test_a_language_models_table_is_gathered_from_and_multiplied():
    table, hidden = moderate((50_257, 768), "f4"), moderate((8, 768), "f4", seed=1)
    tokens = np.array([0, 43_690, 43_691, 50_256, -1, 7])  # the seam is in row 43,690
    with sr.default_device("webgpu-baseline"):
        ours = sr.asarray(table)
        assert_same(ours[sr.asarray(tokens)], table[tokens])
        logits = sr.asarray(hidden) @ ours.T
        np.testing.assert_allclose(logits, hidden.astype("f8") @ table.T, atol=1e-5 * float(abs(logits).max()))
        assert_close(ours @ sr.asarray(np.eye(768, 4, dtype="f4")), table[:, :4])


@pytest.mark.full_only
def test_the_far_end_of_2_to_the_32_elements():
    def noise(places):
        return (places * 2654435761 >> 25).astype("u1")

    size = 1 << 32
    with sr.default_device("webgpu"):
        x = noise(sr.arange(size, dtype="u4"))
        sr.compute(x)
        for start in (0, size // 2 - 20, size - 40):
            assert_same(x[start : start + 40], noise(np.arange(start, start + 40, dtype="u4")))
        assert x.sum() == size // 2 * 127
        x[:: size - 1] = 200
        assert x[-1] == x[0] == 200
        del x
        sr.free_memory()
