import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import shaderray as sr

from support import DTYPES, agree, assert_same, each_dtype, moderate, random_bits

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("mode", MODES)
def test_pad(device, dtype, mode):
    agree(lambda xp, x: xp.pad(x, ((1, 0), (9, 11), (2, 3)), mode), random_bits((1, 4, 3), dtype))


@given(data=st.data(), shape=hnp.array_shapes(max_dims=4), mode=st.sampled_from(MODES), dtype=st.sampled_from(DTYPES))
def test_random_pads(device, data, shape, mode, dtype):
    widths = data.draw(hnp.arrays(int, (len(shape), 2), elements=st.integers(0, 9)))
    agree(lambda xp, x: xp.pad(x[::-1], widths, mode)[1:].copy(), random_bits(shape, dtype))


@pytest.mark.sampled
def test_pad_with_a_value_for_each_side(device):
    def program(xp, x):
        return (
            xp.pad(x, (1, 2), constant_values=((1, 2), (3, 4))),
            xp.pad(x, 1, constant_values=(-1.5, 7)),
            xp.pad(x, {1: (0, 2)}, constant_values=x[0, 0]),
            xp.pad(x[0, 0, ...], 3),
        )

    agree(program, moderate((2, 3), "i4"))


@pytest.mark.sampled
@each_dtype()
def test_pad_to(device, dtype):
    x = random_bits((2, 3, 5), dtype)
    assert_same(sr.pad_to(x, (4, 3, 16), 1), np.pad(x, ((0, 2), (0, 0), (0, 11)), constant_values=1))
    assert_same(sr.pad_to(x[:0], (1, 3, 5)), np.zeros((1, 3, 5), dtype))
    assert_same(sr.pad_to(x[0, 0, 0], ()), x[0, 0, 0])


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("count", [1, 3, 7])
def test_concatenate_and_stack(device, dtype, count):
    pieces = [random_bits((3, (2 * k + 1) % 5, 2), dtype, k) for k in range(count)]
    agree(lambda xp, *pieces: xp.concatenate(pieces, axis=1), *pieces)
    agree(lambda xp, *pieces: xp.stack([piece.ravel()[:0] for piece in pieces], -1), *pieces)
    agree(lambda xp, x: xp.stack([x[k % 3] for k in range(count)], -1), pieces[0])


@pytest.mark.sampled
def test_concatenate_promotes_and_flattens(device):
    agree(lambda xp, a, b: xp.concatenate([a, b, [1]], axis=None), moderate((2, 2), "u1"), moderate(3, "f4"))
    agree(lambda xp, a: xp.asarray([a, [a[0], 5]]), moderate(2, "i4"))


VIEWS = {
    "reshape": lambda xp, x: x.reshape(6, -1),
    "reshape of a slice": lambda xp, x: x[:, :, ::2].reshape(-1),
    "reshape that copies": lambda xp, x: x[:, :2].reshape(4, 4)[1:].reshape(2, 6),
    "reshape in F order": lambda xp, x: x.T.reshape((12, 2), order="F"),
    "ravel": lambda xp, x: x.T.ravel("K"),
    "flatten": lambda xp, x: x.flatten(),
    "transpose": lambda xp, x: x.transpose(1, 2, 0),
    "swapaxes": lambda xp, x: x.swapaxes(0, -1),
    "moveaxis": lambda xp, x: xp.moveaxis(x, (0, 1), (2, 0)),
    "expand and squeeze": lambda xp, x: xp.expand_dims(x[:1], (1, -1)).squeeze(0),
    "flip": lambda xp, x: xp.flip(x, (0, 2)),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 1, 3)),
    "ascontiguousarray": lambda xp, x: xp.ascontiguousarray(x[1:]),
    "asfortranarray": lambda xp, x: xp.asfortranarray(x),
    "copy": lambda xp, x: xp.copy(x.T),
    "astype without a copy": lambda xp, x: x.T.astype(x.dtype, copy=False),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", VIEWS)
def test_a_result_is_a_view_just_where_numpy_makes_one(device, name):
    def program(xp, x):
        result = VIEWS[name](xp, x)
        fused = VIEWS[name](xp, x + x[0, 0])
        result += 1000
        return result, x, fused

    agree(program, moderate((2, 3, 4), "i4"))


def test_a_broadcast_is_read_only_and_follows_its_source(device):
    x = sr.asarray([1, 2])
    wide, _ = sr.broadcast_arrays(x, sr.zeros((3, 1)))
    x[0] = 5
    assert wide.tolist() == sr.broadcast_to(x, (3, 2)).tolist() == [[5, 2]] * 3
    with pytest.raises(ValueError, match="read-only"):
        wide[0] = 0
