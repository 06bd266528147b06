"""Views and methods that treat an array as bytes in memory."""

import pickle

import numpy as np
import pytest

import shaderray as sr
from shaderray.lib.stride_tricks import as_strided

from chapters import assert_both_raise, on_cpu
from support import agree, assert_same, despite_deprecation, each, each_dtype, moderate, random_bits


def test_as_strided_reaches_all_the_memory_beneath(device):
    def views(xp, x):
        strided = xp.lib.stride_tricks.as_strided
        strided(x[1:], (2, 2), (24, 4))[...] = 0
        return x, strided(x[4:6], (3, 3), (-8, 4)) + 1, strided(x, (2, 3)), strided(x[::2])

    agree(views, moderate(12, "i4"))


@on_cpu
def test_as_strided_refuses_what_leaves_the_memory(device):
    x = sr.arange(6, dtype="i4")
    for shape, strides in [((7,), (4,)), ((2,), (-4,)), ((3, 3), (8, 4))]:
        with pytest.raises(ValueError, match="of a memory of 24"):
            as_strided(x, shape, strides)
    with pytest.raises(NotImplementedError, match="unaligned"):
        as_strided(x, (2,), (3,))
    assert not as_strided(x, (2, 2), (4, 4)).flags.writeable
    assert not as_strided(x, writeable=False).flags.writeable


@on_cpu
def test_as_strided_under_jit_is_right_or_refuses(device):
    def pairs(x):
        return as_strided(x, (len(x) - 1, 2), x.strides * 2) + 0

    x, jitted = sr.arange(12), sr.jit(pairs)
    for part in (x, x[2:8], x[5:11], x[1::2]):
        assert jitted(part).tolist() == pairs(part).tolist()


@pytest.mark.sampled
@each_dtype()
def test_byteswap(device, dtype):
    def swapped(xp, x):
        before = x.T.byteswap(), x[0, 1].byteswap()
        x[:, ::2].byteswap(inplace=True)
        return *before, x

    agree(swapped, random_bits((3, 5), dtype))


def test_fields(device):
    def results(xp, x):
        x[::2].setfield(7, "i2", 6)
        return x, x[1:].getfield("u4", 4)

    agree(results, random_bits(5, "c8"))
    assert_both_raise(ValueError, lambda xp: xp.ones(2, "f4").getfield("f4", 4))


@on_cpu
@each("order", "C", "F")
@each("shape", (3, 2), (2, 2), (3, 4), (0,), ())
def test_resize(device, order, shape):
    def resized(xp, x):
        y = x.copy(order)
        y.resize(shape, refcheck=False)
        return y

    agree(resized, moderate((2, 3), "i4"))


@on_cpu
def test_resize_needs_memory_of_its_own(device):
    assert_both_raise(ValueError, lambda xp: xp.ones(4)[:2].resize(3))
    assert_both_raise(ValueError, lambda xp: xp.ones(4)[::2].resize(2))
    with pytest.raises(TypeError, match="under jit"):
        sr.jit(lambda x: x.resize(5))(sr.ones(2))


@on_cpu
@despite_deprecation("Passing several requirements")
def test_require(device):
    def flags(xp, wanted):
        x = xp.ones((2, 3), "f4")
        found = [(y, xp.require(y, None, wanted)) for y in (x, x.T, x[:, ::2], xp.broadcast_to(x[0], (2, 3)))]
        return [(y is z, z.flags.writeable, z.flags.owndata, z.flags.fnc) for y, z in found]

    for wanted in (None, "C", "f", "W", ["OWNDATA", "A", "E"]):
        assert flags(sr, wanted) == flags(np, wanted)
    assert_both_raise(ValueError, lambda xp: xp.require([1], None, "CF"))
    assert_both_raise(KeyError, lambda xp: xp.require([1], None, "Q"))


@on_cpu
def test_dump(device, tmp_path):
    x = sr.arange(3)
    x.dump(tmp_path / "x")
    assert (tmp_path / "x").read_bytes() == x.dumps()
    assert_same(pickle.loads(x.dumps()), np.arange(3))
