"""int64 and float64 equal NumPy bit for bit, whether the device has them or emulates them."""

import dataclasses

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices.webgpu import backend

from support import agree, assert_same, edge_values, every_pair, random_bits

MILLION = 1_000_000
INTEGER = """add subtract multiply floor_divide remainder negative absolute left_shift right_shift bitwise_and
    bitwise_or bitwise_xor invert less less_equal equal""".split()
FLOAT = "add subtract multiply divide sqrt less less_equal equal".split()


def integer_operands(dtype):
    """Return random patterns, the same shortened to every length, and the edge values."""
    edges = every_pair(edge_values(dtype))
    bits = [random_bits(MILLION, dtype, k) for k in (0, 1)]
    short = [x[:200_000] >> (random_bits(200_000, "u1", 2 + k) % 64).astype(dtype) for k, x in enumerate(bits)]
    return [np.concatenate(parts) for parts in zip(bits, short, edges)]


def float_operands():
    """Random patterns are seldom close in size, so add pairs that cancel, tie, or end among the subnormals."""
    a, b = (random_bits(MILLION, "u8", k) for k in (0, 1))
    count = 200_000
    lengths = (random_bits(count, "u1", 2) % 58).astype("u8")
    near = a[:count] ^ (b[:count] >> 63 << 63) ^ (b[:count] & (np.uint64(1) << lengths) - 1)
    tiny, ordinary = a[:count] & 0x803F_FFFF_FFFF_FFFF, b[:count] & 0x803F_FFFF_FFFF_FFFF | 0x3FC0 << 48
    short = [x[:count] >> 26 << 26 & 0x83FF_FFFF_FFFF_FFFF | 0x3C00 << 48 for x in (a, b)]
    edges = [x.view("u8") for x in every_pair(edge_values("f8"))]
    firsts, seconds = (
        [a, a[:count], tiny, tiny, short[0], edges[0]],
        [b, near, ordinary, tiny[::-1], short[1], edges[1]],
    )
    return np.concatenate(firsts).view("f8"), np.concatenate(seconds).view("f8")


@pytest.mark.sampled("device")
@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("name", INTEGER)
def test_int64(device, name, dtype):
    agree(lambda xp, *args: getattr(xp, name)(*args), *integer_operands(dtype)[: getattr(np, name).nin])


@pytest.mark.sampled("device")
@pytest.mark.parametrize("name", FLOAT)
def test_float64(device, name):
    agree(lambda xp, *args: getattr(xp, name)(*args), *float_operands()[: getattr(np, name).nin], any_nan=True)


@pytest.mark.sampled("device")
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_int64_power_and_fmod(device, dtype):
    a, b = integer_operands(dtype)
    agree(lambda xp, a, b, exponent: (xp.power(a, exponent), xp.fmod(a, b)), a, b, b & np.iinfo(dtype).max)


@pytest.mark.sampled("device")
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_float64_remainders(device, name):
    agree(lambda xp, a, b: getattr(xp, name)(a, b), *float_operands(), any_nan=True)


@pytest.mark.parametrize("wanted", ["f4", "f8"])
@pytest.mark.parametrize("source", ["i8", "u8"])
def test_integers_round_once_to_floats(device, source, wanted):
    agree(lambda xp, x: x.astype(wanted), integer_operands(source)[0])


def test_float64_casts(device):
    x = float_operands()[0]
    in_reach = np.ldexp(np.frexp(x)[0], random_bits(x.size, "i1").astype(int) * 5 // 4)
    agree(lambda xp, x: (x.astype("f4"), x.astype("f2")), np.concatenate([x, in_reach]), any_nan=True)
    agree(lambda xp, x: x.astype("f8"), random_bits(MILLION, "f4"), any_nan=True)
    agree(lambda xp, x: x.astype("i8"), in_reach[np.abs(in_reach) < 2.0**63])
    agree(lambda xp, x: x.astype("u8"), in_reach[(in_reach > -1) & (in_reach < 2.0**64)])


@pytest.mark.parametrize("name", FLOAT[:5])
def test_float64_over_native_int64(name):
    """Apple's GPUs have int64 and no float64."""
    device = backend.find_devices("webgpu")[0]
    device._backend.target = dataclasses.replace(device._backend.target, float64=False)
    inputs = [x[-300_000:] for x in float_operands()][: getattr(np, name).nin]
    with sr.default_device(device), np.errstate(all="ignore"):
        assert_same(getattr(sr, name)(*inputs), getattr(np, name)(*inputs), any_nan=True)
