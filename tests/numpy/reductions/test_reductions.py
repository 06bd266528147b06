import numpy as np
import pytest

import shaderray as sr

from chapters import MILLION, assert_both_raise, on_cpu
from support import agree, assert_close, assert_same, assert_within_ulp, counting, each_dtype, moderate

EXACT = ["max", "min", "any", "all", "argmax", "argmin", "count_nonzero"]
ROUNDED = ["sum", "prod", "mean", "var", "std"]


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("name", EXACT + ROUNDED)
def test_each_reduction_of_each_dtype(device, name, dtype):
    x = moderate((5, 7), dtype)
    agree(lambda xp, x: getattr(xp, name)(x, axis=1), x, check=assert_same if name in EXACT else assert_close)


@on_cpu
@pytest.mark.parametrize("name", ["ptp", *EXACT, *ROUNDED])
@pytest.mark.parametrize("axis", [None, 0, 1, -1, (), (0, 2), (3, 0, 1)], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_of_any_layout(device, name, axis, keepdims):
    if name.startswith("arg") and isinstance(axis, tuple):
        with pytest.raises(TypeError):
            getattr(sr, name)(sr.ones((1, 1, 1, 1)), axis)
        return

    def reduce(xp, x):
        layouts = x, x.T, x.transpose(2, 0, 3, 1)[::-1, :, ::2], xp.broadcast_to(x[0], x.shape)
        return [getattr(xp, name)(view, axis=axis, keepdims=keepdims) for view in layouts]

    agree(reduce, moderate((2, 3, 1, 4), "f8"), check=assert_close)


@pytest.mark.sampled
def test_several_axes_of_a_transposed_array(device):
    agree(lambda xp, x: [xp.sum(x.T, axis) for axis in ((0, 2), (1, 2), None)], moderate((3, 40, 9), "i4"))


@on_cpu
def test_the_result_keeps_the_memory_order_and_is_no_view(device):
    host = np.asfortranarray(moderate((3, 4, 5), "f4"))
    x = sr.asarray(host)
    assert sr.sum(x, 1).strides == host.sum(1).strides
    sr.sum(x, ())[...] = 0
    sr.max(x[:1], 0)[...] = 0
    assert_same(x, host)
    assert hash(sr.argmax(x)) == hash(host.argmax())


@on_cpu
@pytest.mark.parametrize("name", EXACT + ROUNDED)
def test_no_dimensions_and_no_rows(device, name):
    agree(lambda xp, x: getattr(xp, name)(x), np.float32(2.5))
    agree(lambda xp, x: getattr(xp, name)(x, axis=1), np.ones((0, 3), "f4"))


def test_empty_axes_give_the_identity(device):
    def reduce(xp, x):
        return xp.sum(x, 0), xp.prod(x), xp.any(x, 0), xp.all(x, 0), xp.count_nonzero(x, 0), xp.max(x, 0, initial=3)

    agree(reduce, np.ones((0, 3), "f4"))


@on_cpu
@pytest.mark.parametrize(("name", "message"), [("mean", "empty slice"), ("var", "freedom"), ("std", "freedom")])
def test_the_moments_of_nothing_are_nan(device, name, message):
    with pytest.warns(RuntimeWarning, match=message):
        assert_same(getattr(sr, name)(sr.ones((0, 2)), 0), np.full(2, np.nan), any_nan=True)


@pytest.mark.sampled
def test_initial_and_where(device):
    def reduce(xp, x, mask):
        return (
            xp.sum(x, 1, initial=5, where=mask),
            xp.prod(x, 1, initial=2, where=mask[0]),
            xp.max(x, 1, initial=-1, where=mask),
            xp.min(x, 1, initial=-2.5),
            xp.any(x > 1, 1, where=mask),
            xp.all(x > -3, 1, where=mask),
            xp.mean(x, 1, where=mask),
            xp.std(x, 1, where=mask, ddof=1),
        )

    agree(reduce, moderate((4, 20), "f4"), moderate((4, 20), bool), check=assert_close)


@on_cpu
@pytest.mark.parametrize("name", ROUNDED)
@pytest.mark.parametrize(("source", "dtype"), [("i1", "f4"), ("f4", "f8"), ("f8", "f4"), ("f4", "c8"), ("u1", "i8")])
def test_dtype(device, name, source, dtype):
    agree(lambda xp, x: getattr(xp, name)(x, dtype=dtype), moderate(6, source), check=assert_close)


@on_cpu
@pytest.mark.parametrize("name", ["sum", "prod", "max", "mean", "var", "std", "ptp", "any"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_out(device, name, keepdims):
    def reduce(xp, x):
        out = xp.zeros((1, 4) if keepdims else 4, "f4")
        assert getattr(xp, name)(x, 0, out=out, keepdims=keepdims) is out
        return out

    agree(reduce, moderate((3, 4), "f8"), check=assert_close)


@on_cpu
def test_minmax(device):
    host = moderate((3, 4), "i2")
    x, options = sr.asarray(host), {"keepdims": True, "where": host > 0}
    low, high = sr.minmax(x, 1, initial=(5, 7), **options)
    assert_same(low, host.min(1, initial=5, **options))
    assert_same(high, host.max(1, initial=7, **options))
    sr.minmax(x, 0, (x[0], x[1]))
    assert_same(x[:2], np.stack([host.min(0), host.max(0)]))
    for error, bad in ((TypeError, {"out": x[0]}), (ValueError, {"initial": (1, 2, 3)})):
        with pytest.raises(error, match="minmax"):
            sr.minmax(x, 0, **bad)


@on_cpu
def test_ddof_correction_and_a_known_mean(device):
    def spreads(xp, x):
        centre = xp.mean(x, 1, keepdims=True)
        return xp.var(x, ddof=1), xp.std(x, 0, correction=1.5), xp.var(x, 1, mean=centre), xp.std(x, 1, mean=centre + 1)

    agree(spreads, moderate((3, 4), "c16"), check=assert_close)


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_nan_wins_and_ties_go_to_the_first(device, dtype):
    x = np.array([[1, np.nan, 7, np.nan], [3, 7, 7, 3], [-np.inf] * 4, [np.inf, 0, -0.0, np.inf]], dtype)
    agree(lambda xp, x: (xp.argmax(x, 1), xp.argmin(x, 1), xp.max(x, 1)), x, any_nan=True)


@on_cpu
@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp: xp.max(xp.ones(0))),
        (ValueError, lambda xp: xp.argmin(xp.ones((2, 0)), 1)),
        (ValueError, lambda xp: xp.min(xp.ones(2), where=[True, False])),
        (ValueError, lambda xp: xp.sum(xp.ones(2), where=[True] * 3)),
        (TypeError, lambda xp: xp.sum(xp.ones(2), where=xp.ones(2))),
        (ValueError, lambda xp: xp.sum(xp.ones((2, 2)), (0, -2))),
        (np.exceptions.AxisError, lambda xp: xp.sum(xp.ones(2), 1)),
        (TypeError, lambda xp: xp.sum(xp.ones(2), 0.0)),
        (ValueError, lambda xp: xp.sum(xp.ones((2, 2)), 0, out=xp.ones(3))),
        (TypeError, lambda xp: xp.argmax(xp.ones((2, 2)), 0, out=xp.ones(2))),
        (ValueError, lambda xp: xp.var(xp.ones(3), ddof=1, correction=1)),
        (TypeError, lambda xp: xp.ptp(xp.ones(3, bool))),
    ],
)
def test_errors_are_numpys(device, error, call):
    assert_both_raise(error, call)


@pytest.mark.sampled
@pytest.mark.parametrize(("shape", "axis"), [((MILLION,), 0), ((MILLION, 2), 0), ((2, MILLION), 1)], ids=str)
def test_axes_of_a_million_elements(device, shape, axis):
    host = moderate(shape, "f4")
    x = sr.asarray(host)
    for name in ("max", "min", "ptp", "argmax", "argmin"):
        assert_same(getattr(sr, name)(x, axis), getattr(np, name)(host, axis))
    for name, mask in (("any", host == host.max()), ("all", host != host.max()), ("count_nonzero", host > 0)):
        agree(lambda xp, mask, name=name: getattr(xp, name)(mask, axis), mask)
    for name in ("sum", "mean", "var", "std"):
        assert_within_ulp(getattr(sr, name)(x + 9, axis), getattr(np, name)(host + 9, axis, "f8"), 8)
    agree(lambda xp, odd: xp.prod(odd, axis, "i4"), moderate(shape, "i4") | 1)


@pytest.mark.sampled
def test_a_sum_has_the_same_bits_on_every_run(device):
    x = sr.asarray(moderate(MILLION, "f4"))
    assert len({np.asarray(sr.sum(x)).tobytes() for _ in range(5)}) == 1


@pytest.mark.sampled
def test_float32_sums_of_millions_stay_accurate(device):
    count = 20_000_000  # past 2**24, where a running sum of ones stops growing
    assert_same(sr.sum(sr.ones(count, "f4")), np.float32(count))
    host = np.random.default_rng(0).random(count // 4, "f4")
    assert_within_ulp(sr.sum(host), host.sum(dtype="f8"), 4)
    # Equal terms are the worst case, since their rounding errors all lean one way.
    assert_within_ulp(sr.sum(sr.full(count, 0.1, "f4")), count * np.float64(np.float32(0.1)), 16)


def test_a_sum_of_negative_zeros_is_positive(device):
    agree(lambda xp, x: (xp.sum(x), xp.sum(x[:1], axis=0), xp.cumsum(x)), np.full((300, 2), -0.0, "f4"))


@pytest.mark.sampled
def test_float16_accumulates_in_float32(device):
    assert_same(sr.sum(sr.ones((5000, 2), "f2"), 0), np.full(2, 5000, "f2"))
    assert_same(sr.mean(sr.full(5000, 60_000, "f2")), np.float16(60_000))


@pytest.mark.sampled
def test_values_less_their_maximum_hold_a_zero(device):
    x = sr.asarray(moderate(5000, "f4"))
    d = sr.exp(x * 0.3) * x + x / 7
    assert np.asarray(d - sr.max(d)).max() == 0


def test_reducing_downloads_nothing(device):
    x = sr.asarray(moderate((5, 7), "f4"))
    with counting() as moved:
        sr.compute(sr.argmax(x, axis=1), sr.std(x, axis=1))
    assert moved.bytes_downloaded == 0


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("f4", "f8", "c8")], ids=str)
@pytest.mark.parametrize("length", [40, 2002, 40_000])
def test_a_product_stays_in_range_wherever_numpys_does(device, dtype, length):
    large = 2.0 ** (np.finfo(dtype).maxexp * 3 // 4)
    alternating = np.tile([2, 0.5], length // 2), np.tile([large, 1 / large], length // 2)
    # No running product leaves the range, but that of the two factors in the middle does.
    rows = np.stack([*alternating, np.resize([1 / large, large, large, 1 / large], length)]).astype(dtype)
    agree(lambda xp, x: (x.prod(1), x[0].prod(), xp.nanprod(x.T, 0), x.cumprod(1)), rows)


def test_a_product_leaves_the_range_where_its_result_does(device):
    rows = np.array([[1e30], [-1e30], [1e-30], [np.inf], [np.nan]], "f4").repeat(5001, 1)
    agree(lambda xp, x: (x.prod(1), x.cumprod(1)), rows, any_nan=True)


@pytest.mark.sampled
@pytest.mark.parametrize(("dtype", "offset"), [("f4", 3e6), ("f8", 1.6e15)])
@pytest.mark.parametrize(("shape", "axis"), [((300_000,), 0), ((5, 30_000), 1), ((30_000, 5), 0)], ids=str)
def test_the_variance_of_data_far_from_zero(device, dtype, offset, shape, axis):
    x = (offset + 8 * np.random.default_rng(0).normal(size=shape)).astype(dtype)
    near_zero, ours = x.astype(float) - offset, sr.asarray(x)
    np.testing.assert_allclose(np.asarray(ours.var(axis)), near_zero.var(axis), rtol=0.005)
    np.testing.assert_allclose(np.asarray(ours.mean(axis) - offset), near_zero.mean(axis), atol=2 * np.spacing(x.max()))


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [2, 33, 9001])
def test_a_product_comes_back_from_far_outside_the_range(device, dtype, length):
    rng, most = np.random.default_rng(0), np.finfo(dtype).maxexp - 2
    powers = np.sort(rng.integers(-most, most, (3, length)))
    powers, signs = np.hstack([powers, -powers[:, :-1]]), rng.choice([-1.0, 1.0], (3, 2 * length - 1))
    x = sr.asarray(np.ldexp(signs, powers).astype(dtype))
    with np.errstate(over="ignore"):
        expected = np.ldexp(signs.cumprod(1).astype(dtype), powers.cumsum(1))
    assert_same(x.cumprod(1), expected)
    assert_same(x.prod(1), expected[:, -1].copy())
    assert_same(x.T.copy().prod(0), expected[:, -1].copy())
