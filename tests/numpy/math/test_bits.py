import numpy as np
import pytest

import shaderray as sr

from chapters import assert_both_raise, on_cpu
from support import agree, each, each_dtype, edge_values, random_bits


@pytest.mark.sampled
@each_dtype("biu")
def test_bitwise_count(device, dtype):
    agree(lambda xp, x: xp.bitwise_count(x), np.r_[edge_values(dtype), random_bits(9000, dtype)])


@pytest.mark.sampled
@each_dtype("f")
def test_spacing_is_exact_for_any_bits(device, dtype):
    x = np.r_[edge_values(dtype), random_bits(20000, dtype)]
    with np.errstate(all="ignore"):
        agree(lambda xp, x: xp.spacing(x), x, any_nan=True)


def test_bits_are_packed_and_unpacked(device):
    agree(lambda xp, x: (xp.packbits(x), xp.unpackbits(xp.packbits(x), count=-3)), random_bits(9001, bool))


@on_cpu
@each("shape", (), (0,), (3, 0), (3, 17))
@each("axis", None, 0, -1)
def test_packing_along_an_axis(device, shape, axis):
    def results(xp, x):
        for order in ("big", "little"):
            yield xp.packbits(x % 3, axis, order)
            yield from (xp.unpackbits(x, axis, count, order) for count in (None, *[0, 5, -2, 999][: 4 * bool(x.size)]))

    agree(lambda xp, x: list(results(xp, x)), random_bits(shape, "u1"))


@on_cpu
def test_packing_errors(device):
    assert_both_raise(TypeError, lambda xp: xp.packbits(xp.ones(2)))
    assert_both_raise(TypeError, lambda xp: xp.unpackbits(xp.ones(2, "i1")))
    assert_both_raise(ValueError, lambda xp: xp.packbits([1], bitorder="middle"))
    assert_both_raise(ValueError, lambda xp: xp.unpackbits(xp.ones(1, "u1"), count=-9))
    assert sr.unpackbits(sr.zeros(0, "u1"), count=2).tolist() == [0, 0]
