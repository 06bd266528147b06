"""Small inputs that GPU array libraries are known to get wrong."""

import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, assert_within_ulp, every_pair, moderate, random_bits


def f(values):
    return np.array(values, "f4")


def test_an_index_past_the_end_raises(device):
    with pytest.raises(IndexError, match="10000"):
        sr.ones(128)[[10000]]


def test_a_negative_index_counts_from_the_end(device):
    assert sr.array([[1, 2], [3, 4]])[[-1]].tolist() == [[3, 4]]


def test_gather_does_not_mask_by_multiplying(device):
    assert_same(sr.gather(f([np.nan, 20, np.inf]), [1, 3, -1]), f([20, 0, 0]))


def test_integers_do_not_pass_through_floats(device):
    agree(lambda xp, x: x[::-1].copy(), np.int32([17378479, 2147483647]))


def test_an_integer_beside_a_step(device):
    assert sr.arange(12).reshape(3, 4)[1, ::2].copy().tolist() == [4, 6]


def test_reversed_and_empty_slices(device):
    assert (sr.arange(5)[3:0:-1].copy().tolist(), sr.arange(5)[3:1].copy().tolist()) == ([3, 2, 1], [])


@pytest.mark.sampled("device")
@pytest.mark.parametrize("rank", range(5, 13))
def test_there_is_no_rank_limit(device, rank):
    def program(xp, x):
        return xp.pad(x, (1, 0)), x[(slice(None, None, -1), slice(None)) * (rank // 2)].copy(), xp.tile(x, (2, 1, 2))

    agree(program, moderate((2,) * rank, "f4"))


def test_a_value_is_not_pasted_into_the_shader(device):
    assert_same(sr.pad(f([0, 1]), (1, 0), constant_values=-np.inf), f([-np.inf, 0, 1]))


def test_empty_input_and_full_output(device):
    assert_same(sr.pad(sr.zeros((0, 4)), [(0, 2), (0, 0)]), np.zeros((2, 4)))


def test_complex_is_no_afterthought(device):
    z = moderate((4, 5), "c8")
    ours, exact = sr.asarray(z), z.astype("c16")
    assert_same(ours[1:, ::2][[2, 0]], z[1:, ::2][[2, 0]])
    assert_within_ulp(ours / ours[0], exact / exact[0], 8)
    assert_within_ulp(sr.exp(ours), np.exp(exact), 8)


def test_more_than_65535_workgroups(device):
    assert_same(sr.zeros(30_000_000, "f4") + 1, np.ones(30_000_000, "f4"))
    assert_same(sr.arange(70_000_000, dtype="u1")[::-1].copy(), np.arange(70_000_000, dtype="u1")[::-1])


def test_more_arrays_than_bindings(device):
    agree(lambda xp, *arrays: sum(arrays), *(moderate(33, "f4", seed) for seed in range(40)))


def test_nan_is_not_optimised_away(device):
    assert sr.isnan(f([np.inf, 0.5, np.nan])).tolist() == [False, False, True]
    agree(lambda xp, x: (x != x, xp.maximum(x, 1)), f([np.nan, 0]))


def test_the_drivers_pow_is_not_used(device):
    assert np.isnan((sr.asarray(f([-4])) ** 1.5).item())
    assert (sr.asarray(f([-2000])) ** 2).item() == sr.power(f([-2000]), f([2])).item() == 4e6
    assert sr.power(f([-2]), f([3])).item() == -8


def test_the_drivers_range_reduction_is_not_used(device):
    assert_within_ulp(sr.cos(f([222031363.0])), f([-0.97648376]), 4)
    x = f([1e-5, 1e7])
    assert_within_ulp(sr.sin(x), np.sin(x.astype("f8")), 4)
    assert_within_ulp(sr.tanh(x), np.tanh(x.astype("f8")), 4)


def test_the_drivers_division_is_not_used(device):
    agree(lambda xp, a, b: a % b, np.int32([-7, 7]), np.int32([3, -3]))
    agree(lambda xp, x: x / 3e38, f([3e38]))


def test_laziness_meets_mutation(device):
    a = sr.asarray([1, 2])
    c = a + 1
    a += 10
    assert (a.tolist(), c.tolist()) == ([11, 12], [2, 3])


def test_overlapping_assignment(device):
    def program(xp, a, b):
        a[1:] = a[:-1] + a[1:]
        a[5:900] = a[4:899]
        b += b.T
        b[:9, :9] += b[:9, :9].T
        return a, b

    agree(program, moderate(5000, "i4"), moderate((70, 70), "i4"))


def test_overlapping_vectors_with_different_steps(device):
    a, expected = sr.arange(40), np.arange(40)
    a[2:32:3] = a[4:14]
    expected[2:32:3] = expected[4:14].copy()
    assert_same(a, expected)


def test_neighbours_in_one_word(device):
    a = sr.zeros(9, sr.uint8)
    a[1::2] = 7
    assert a.tolist() == [0, 7, 0, 7, 0, 7, 0, 7, 0]


def test_a_zero_factor_is_not_lost_to_overflow_in_another_block(device):
    agree(lambda xp, x: (xp.prod(x), xp.cumprod(x)), np.arange(1000, dtype="f4"))
    agree(lambda xp, x: (xp.prod(x), xp.cumprod(x)), f([0, 2, np.inf]), any_nan=True)


def test_a_convolution_does_not_multiply_its_padding(device):
    agree(lambda xp, x, kernel: xp.convolve(x, kernel), f([1, 2, 3]), f([1, np.inf]), any_nan=True)
    agree(lambda xp, x, kernel: xp.correlate(x, kernel, "same"), f([1, 2, 3, 4]), f([np.nan, 1, 2]), any_nan=True)


def test_a_negative_fill_wraps_into_an_unsigned_array(device):
    agree(lambda xp, x: xp.pad(x, 1, constant_values=-1), np.uint8([1, 2]))


@pytest.mark.parametrize("name", ["maximum", "minimum"])
@pytest.mark.parametrize("dtype", ["i4", "u4"])
def test_the_extreme_of_three_keeps_its_negations(device, dtype, name):
    def program(xp, a, b, c):
        return getattr(xp, name)(c, getattr(xp, name)(-a, -b))

    agree(program, *random_bits((3, 64), dtype))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_an_array_with_no_dimension_is_taken_as_numpy_takes_it(device):
    def program(xp, x):
        flipped, found = xp.flip(x), xp.isin(x, [2])
        x += 1
        found[...] = ~found
        return flipped, found, xp.compress([True], x, axis=0), xp.squeeze(x, -1)

    agree(program, np.array(2))


@pytest.mark.sampled("device")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_zero_that_a_function_makes_is_not_folded_away(device, dtype):
    def program(xp, x, y, z):
        zeros = xp.sign(x), xp.heaviside(x, x)
        return [x + z, x - z, x * z, *(result for zero in zeros for result in (zero + y, zero - y, zero * y))]

    x, y = every_pair(np.array([0.0, -0.0, -1, 2, np.inf], dtype))
    agree(program, x, y, np.stack([y, y], -1).view(f"c{2 * x.itemsize}")[:, 0], any_nan=True)
