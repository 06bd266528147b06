import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr

from support import DTYPES, agree, assert_same, counting, each_dtype, index_expressions, moderate, random_bits


@given(data=st.data(), shape=hnp.array_shapes(max_dims=4), dtype=st.sampled_from(DTYPES), on_device=st.booleans())
def test_random_assignments_through_index_arrays(device, data, shape, dtype, on_device):
    host = random_bits(shape, dtype)
    ours, index = sr.asarray(host), data.draw(index_expressions(shape))
    value = random_bits(np.shape(host[index])[data.draw(st.integers(0, 2)) :], dtype, 1)
    ours[tuple(sr.asarray(i) if on_device and isinstance(i, np.ndarray) else i for i in index)] = value
    host[index] = value
    assert_same(ours, host)


@pytest.mark.sampled
@each_dtype()
def test_the_last_write_wins(device, dtype):
    def program(xp, x, rows, values):
        before = x.copy()
        x[rows, ::2] = values
        return x, before

    agree(program, random_bits((150, 5), dtype), moderate(3000, "i2"), random_bits((3000, 3), dtype, 1))


@pytest.mark.sampled
def test_a_scatter_may_read_what_it_writes(device):
    def program(xp, x, order):
        x[order] = x
        x[order[:99]] += x[:99]
        order[order[:500]] = order[500:]
        return x, order

    agree(program, moderate(1000, "i4"), np.random.default_rng(0).permutation(1000))


@pytest.mark.sampled
def test_more_index_arrays_than_bindings(device):
    def program(xp, x, *picks):
        x[::-1][picks] = xp.arange(7)
        return x

    agree(program, moderate((2,) * 10, "f4"), *(moderate(7, "i8", seed) % 3 - 1 for seed in range(10)))


@pytest.mark.sampled
def test_masks(device):
    def program(xp, x):
        mask = x[..., 0] > 0
        read = x[mask], x[:, mask[0], 1], x[x > 99], x[mask[0, 0]], x[mask[:, 0], :, [1]]
        x[mask] = xp.asarray([7, 8])
        x[x < -1] *= 2
        x[:, mask[1]] = 0
        x[mask[0, 0]] += 1
        return *read, x

    agree(program, moderate((3, 4, 2), "f4"))


def test_assigning_a_scalar_through_a_mask_downloads_nothing(device):
    host = moderate((40, 50), "f4")
    x = sr.asarray(host)
    with counting() as work:
        x[x < 0] = 0
        sr.compute(x)
    assert (work.bytes_downloaded, work.launches) == (0, 1)
    assert_same(x, np.maximum(host, 0))


@pytest.mark.sampled
def test_a_scatter_with_a_bad_index_writes_nothing_and_raises_once(device):
    x = sr.asarray([1, 2, 3])
    for value in (0, sr.asarray([7, 8])):
        x[sr.asarray([0, 3])] = value
        with pytest.raises(IndexError, match="index 3"):
            x.tolist()
        assert x.tolist() == [1, 2, 3]


@pytest.mark.sampled
def test_a_million_indices(device):
    def program(xp, places):
        x = xp.zeros(50_000, "i4")
        x[places] = xp.arange(places.size, dtype="i4")
        return x

    agree(program, np.random.default_rng(0).integers(0, 50_000, 1_000_000, "i4"))


@pytest.mark.sampled
@pytest.mark.parametrize(("side", "count"), [(9, 20_000), (70, 900), (2100, 300), (2100, 5000)])
def test_the_last_write_wins_however_many_targets_there_are(device, side, count):
    def program(xp, i, j, values):
        x = xp.zeros((side, side), "i1")
        x[i, j] = values
        return x

    i, j = np.random.default_rng(0).integers(-9, 9, (2, count)) * (side // 9)
    agree(program, i, j, random_bits(count, "i1"))
