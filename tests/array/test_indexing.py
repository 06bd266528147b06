import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr

from support import DTYPES, agree, assert_same, counting, each_dtype, index_expressions, moderate, random_bits

shapes = hnp.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=6)


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(DTYPES), on_device=st.booleans())
def test_random_index_expressions(device, data, shape, dtype, on_device):
    host = random_bits(shape, dtype)
    ours = sr.asarray(host)
    for _ in range(2):
        index = data.draw(index_expressions(host.shape))
        moved = tuple(sr.asarray(i) if on_device and isinstance(i, np.ndarray) else i for i in index)
        host, ours = np.asarray(host[index]), ours[moved]
    assert_same(ours.copy(), host)
    assert_same(ours, host)


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(DTYPES))
def test_random_assignments(device, data, shape, dtype):
    host = random_bits(shape, dtype)
    index = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    value = random_bits(np.shape(host[index])[data.draw(st.integers(0, 2)) :], dtype, 1)
    ours = sr.asarray(host)
    ours[index] = sr.asarray(value)
    host[index] = value
    assert_same(ours, host)


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize(
    "index",
    [np.s_[1:-3, 2:-2, 3:-1], np.s_[:, :, 16:], np.s_[::-2, 3, 1::3], np.s_[None, ..., -1], np.s_[[4, 0, 4], :, 2:]],
    ids=str,
)
def test_moving_data_keeps_every_bit(device, dtype, index):
    agree(lambda xp, x: x[index].copy(), random_bits((9, 11, 48), dtype))


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("index", [np.s_[7], np.s_[3:5, 1:-1:2], np.s_[:, 5], np.s_[::-1, 1:], np.s_[2, 3]], ids=str)
def test_assignment_leaves_the_neighbours(device, dtype, index):
    def program(xp, x, y):
        before = x.copy()
        y[index] = x[index]
        x[index] = y[::-1][index]
        return x, y, before

    agree(program, random_bits((41, 37), dtype), random_bits((41, 37), dtype, 1))


@pytest.mark.sampled
def test_index_arrays_move_to_the_front_when_they_are_apart(device):
    def program(xp, x):
        rows, columns = xp.asarray([[0], [2]]), xp.asarray([1, -1, 0], dtype="i2")
        return (
            x[rows, :, columns],
            x[:, rows, columns],
            x[1, :, columns],
            x[rows, ..., columns, :, :],
            x[:, rows, None, 0],
        )

    agree(program, moderate((3, 4, 5, 2), "i4"))


@pytest.mark.sampled
def test_more_index_arrays_than_bindings(device):
    picks = [moderate(7, "i8", seed) % 3 - 1 for seed in range(18)]
    agree(lambda xp, x, *picks: x[::-1][picks], moderate((2,) * 18, "f4"), *picks)


@pytest.mark.sampled
def test_masks_on_the_host(device):
    x = moderate((3, 4, 2), "f4")
    mask = x[..., 0] > 0
    agree(lambda xp, x: (x[mask], x[:, mask[0], 1], x[True], x[..., False], x[[]], x[range(2)]), x)


def test_the_largest_rank(device):
    x = moderate((2, 3, *(1,) * 61, 2), "i4")
    agree(lambda xp, x: (x[::-1, 1:] + x[..., :1][:, :1], xp.pad(x[0, 0], [(0, 0)] * 61 + [(1, 1)])), x)


@pytest.mark.sampled
def test_an_element_is_a_scalar(device):
    x = sr.asarray([1, 2, 3])
    element = kept = x[0]
    x[0] = 9
    element += 1
    assert (int(element), int(kept), x.tolist()) == (2, 1, [9, 2, 3])
    assert {kept: "found"}[1] == "found"
    with pytest.raises(TypeError, match="scalar"):
        kept[...] = 0
    view = x[1, ...]
    view += 5
    assert x.tolist() == [9, 7, 3]


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_take(device, dtype, mode):
    indices = np.array([[0, -1], [2, -3]]) * (1 if mode == "raise" else 2**33 + 1)
    x = random_bits((3, 4, 5), dtype)
    if mode == "wrap":  # NumPy wraps by repeated subtraction, which would take minutes
        assert_same(sr.take(x, indices, 2, mode=mode), np.take(x, indices % 5, 2))
        indices //= 2**30
    agree(lambda xp, x, i: [xp.take(x, i, axis, mode=mode) for axis in (None, 1)], x, indices)


@pytest.mark.sampled
@each_dtype("iu")
def test_indices_of_any_integer_dtype(device, dtype):
    x, indices = moderate(300, "f4"), np.array([0, 127, 5], dtype)
    agree(lambda xp, x, i: (x[i], x.take(i, mode="wrap"), x[:9].take(i, mode="clip")), x, indices)


@pytest.mark.sampled
def test_take_fills_and_writes_to_out(device):
    x, out = sr.asarray([[1.0, 2.0], [3.0, 4.0]]), sr.zeros((2, 4))
    assert sr.take(x, [-1, 2, -3, 2**32], 1, out, "fill", fill_value=-np.inf) is out
    assert_same(out, np.array([[2, -np.inf, -np.inf, -np.inf], [4, -np.inf, -np.inf, -np.inf]]))
    assert_same(sr.take(sr.zeros(0), [0, 1], mode="fill", fill_value=7), np.full(2, 7.0))


@pytest.mark.sampled
@each_dtype()
def test_take_along_axis(device, dtype):
    def program(xp, x, i):
        return xp.take_along_axis(x, i, 1), xp.take_along_axis(x[:1], i, -1), xp.take_along_axis(x, i[0, 0], None)

    agree(program, random_bits((3, 4, 4), dtype), moderate((3, 4, 1), "i8") % 8 - 4)


def tensorflow_gather(x, indices, axis, batch_dims):
    if batch_dims:
        return np.stack([tensorflow_gather(a, i, axis - 1, batch_dims - 1) for a, i in zip(x, indices)])
    with_zero = np.concatenate([x, np.zeros_like(np.take(x, [0], axis))], axis)
    return np.take(with_zero, np.where((indices >= 0) & (indices < x.shape[axis]), indices, -1), axis)


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize(("axis", "batch_dims"), [(0, 0), (2, 0), (1, 1), (2, 1), (3, 2)])
def test_gather(device, dtype, axis, batch_dims):
    x, indices = random_bits((2, 3, 4, 5), dtype), moderate((2, 3, 6), "i8") % 8 - 2
    assert_same(sr.gather(x, indices, axis, batch_dims), tensorflow_gather(x, indices, axis, batch_dims))


@pytest.mark.sampled
def test_an_integer_scalar_indexes_as_an_int_does(device):
    def program(xp, x):
        for i in xp.arange(3):
            x[i][i] = 1
        row = x[x[:, 0].argmax(), ::2]
        row += 7
        return x, x[xp.asarray(1)] * 1

    agree(program, moderate((3, 4), "i4"))
    x = sr.asarray([1, 5, 2])
    with counting() as work:
        sr.compute(x[x.argmax()])
    assert work.bytes_downloaded == 0
