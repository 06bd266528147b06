import itertools
import operator
import warnings

import numpy as np
import pytest

import shaderray as sr

from support import (
    DTYPES,
    agree,
    assert_close,
    assert_same,
    assert_within_ulp,
    each_dtype,
    edge_values,
    every_pair,
    moderate,
    random_bits,
)
from systems import require_higher_precision

ON_BITS = """equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not
    isnan isinf isfinite signbit copysign negative positive conjugate floor ceil trunc bitwise_and bitwise_or
    bitwise_xor invert left_shift right_shift fmod rint fabs heaviside nextafter gcd lcm""".split()
ARITHMETIC = "add subtract multiply square floor_divide remainder absolute".split()


def loops(names):
    """Pair each function with the dtypes that NumPy has a loop for, short of complex arithmetic."""
    return [
        pytest.param(name, dtype, id=f"{name}-{dtype}")
        for name in names
        for dtype in DTYPES
        if any(np.dtype(types[0]) == dtype for types in getattr(np, name).types)
        and not (dtype.kind == "c" and name in ("multiply", "square", "absolute"))
    ]


def operands(dtype, subnormals):
    edges = every_pair(edge_values(dtype, subnormals))
    return [
        np.concatenate([edges[k], random_bits(2001, dtype, k), moderate(2000, dtype, k)], dtype=dtype) for k in (0, 1)
    ]


def flushable(*arrays):
    """Tell where float32 arithmetic meets a subnormal, which it may flush."""
    parts = [np.abs(part) for x in arrays if x.real.dtype == np.float32 for part in (x.real, x.imag)]
    return np.any([(part > 0) & (part <= np.finfo("f4").tiny) for part in parts], axis=0)


@pytest.mark.sampled("name device", "dtype device")
@pytest.mark.parametrize(("name", "dtype"), loops(ON_BITS))
def test_exact_operations_match_on_any_bits(device, name, dtype):
    inputs = operands(dtype, subnormals=True)[: getattr(np, name).nin]
    agree(lambda xp, *args: getattr(xp, name)(*args), *inputs, any_nan=True)


@pytest.mark.sampled("name device", "dtype device")
@pytest.mark.parametrize(("name", "dtype"), loops(ARITHMETIC))
def test_arithmetic_rounds_as_numpy_does(device, name, dtype):
    model = getattr(np, name)
    inputs = operands(dtype, subnormals=True)[: model.nin]
    if dtype.kind == "f" and name == "floor_divide":  # past 2**precision, its quotient may be off by 1 ULP
        inputs = [x[~(np.abs(inputs[0] / inputs[1]) > 0.25 / np.finfo(dtype).eps) | (inputs[1] == 0)] for x in inputs]
    on_the_way = [np.fmod(*inputs)] if name in ("floor_divide", "remainder") else []
    kept = ~np.broadcast_to(flushable(*inputs, *on_the_way, model(*inputs)), inputs[0].shape)
    agree(lambda xp, *args: getattr(xp, name)(*args), *(x[kept] for x in inputs), any_nan=True)


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax", "fmin"])
@each_dtype()
def test_maximum_and_minimum_pass_nan_on_or_over(device, name, dtype):
    a, b = operands(dtype, subnormals=True)
    if dtype.kind == "f":  # C's fmax passes over quiet NaNs only
        a, b = (np.where(np.isnan(x), np.nan, x) for x in (a, b))
    # By value: which of two zeros NumPy returns depends on the processor.
    np.testing.assert_array_equal(np.asarray(getattr(sr, name)(a, b)), getattr(np, name)(a, b), strict=True)


@pytest.mark.sampled
@each_dtype("iuf")
def test_sign(device, dtype):
    agree(lambda xp, x: xp.sign(x), operands(dtype, subnormals=True)[0], any_nan=True)


@pytest.mark.sampled
@each_dtype("iuc")
def test_reciprocal(device, dtype):
    x = np.concatenate([moderate(99, dtype), np.array([1, -1]).astype(dtype)])
    agree(lambda xp, x: xp.reciprocal(x), x[x != 0], check=assert_close)


def test_gcd_of_numbers_with_large_common_factors(device):
    a, b, common = np.random.default_rng(0).integers(-(2**31), 2**31, (3, 999))
    agree(lambda xp, a, b: xp.gcd(a, b), a * common, b * common)


@pytest.mark.parametrize("name", [name for name in dir(sr) if isinstance(getattr(np, name, None), np.ufunc)])
def test_each_ufunc_has_numpys_dtypes_and_shapes(name):
    model = getattr(np, name)
    if model.signature:  # a product, which takes whole axes
        assert name in ("matmul", "matvec", "vecdot", "vecmat")
        return
    for dtype, shape in itertools.product(DTYPES, [(), (0,), (2, 3)]):
        inputs = [np.ones(shape, dtype)] * model.nin
        with sr.default_device("cpu"), np.errstate(all="ignore"):
            try:
                model(*inputs)
            except TypeError:
                with pytest.raises(TypeError):
                    getattr(sr, name)(*inputs)
            else:
                agree(lambda xp, *args: getattr(xp, name)(*args), *inputs, check=assert_close)


@pytest.mark.sampled
@pytest.mark.parametrize("exponent", [0, 5, -3, 99, 2.5, 1j, 100])
@each_dtype("c")
def test_complex_power_of_a_number(device, dtype, exponent):
    require_higher_precision(dtype)
    z = np.array([0, 1j, -1, 1 + 1j, 0.5 - 1.25j], dtype)
    assert_within_ulp(sr.asarray(z) ** exponent, z.astype(np.clongdouble) ** exponent, 8)


@pytest.mark.sampled
def test_whole_complex_powers_are_exact(device):
    base, exponent = every_pair(np.array([0, 1, 2, 3, 6, 8, 1j, 1 - 2j], "c8"))
    base, exponent = base[exponent.imag == 0], exponent[exponent.imag == 0]
    np.testing.assert_array_equal(np.asarray(sr.power(base, exponent)), base**exponent, strict=True)


@pytest.mark.sampled
def test_float_power_widens(device):
    agree(
        lambda xp, a, b: xp.float_power(a, b),
        np.array([2, 100, 3], "i1"),
        np.array([-1, 30, 2], "i1"),
        check=assert_close,
    )


@pytest.mark.sampled
@each_dtype()
def test_angle_and_the_tests_for_imaginary_parts(device, dtype):
    x = (
        np.concatenate([edge_values(dtype, subnormals=False), moderate(20, dtype)])
        if dtype.kind in "bfc"
        else moderate(20, dtype)
    )
    agree(lambda xp, x: (xp.angle(x), xp.angle(x, deg=True), xp.isreal(x), xp.iscomplex(x)), x, check=assert_close)


@each_dtype()
def test_sinc_has_numpys_dtypes(dtype):
    with sr.default_device("cpu"):
        agree(lambda xp, x: (xp.sinc(x), xp.sinc(x[0])), np.array([0, 0.5, 1, 2.25]).astype(dtype), check=assert_close)


@pytest.mark.sampled
def test_sinc_of_complex_numbers(device):
    z = moderate(99, "c8") / 4
    assert_within_ulp(sr.sinc(z), np.sinc(z.astype("c16")), 8 + 8 * np.abs(z))


@pytest.mark.sampled
@each_dtype("iu")
def test_integer_power_wraps(device, dtype):
    base, exponent = operands(dtype, subnormals=True)
    agree(lambda xp, a, b: a**b, base, np.maximum(exponent, 0))


@pytest.mark.sampled
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 5, 0.5, -1, -2.5])
@each_dtype("f")
def test_power_of_a_number(device, dtype, exponent):
    x = moderate(300, dtype)
    assert_within_ulp(sr.asarray(x) ** exponent, x.astype(np.longdouble) ** exponent, 4)


@pytest.mark.sampled
@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv, operator.eq, operator.ne])
@each_dtype(name="other")
@each_dtype("c")
def test_complex_mixes_and_broadcasts(device, op, dtype, other):
    z, x = moderate((5, 1, 3), dtype), moderate((4, 1), other, 1)
    agree(lambda xp, z, x: (op(z, x), op(x, z)), z, np.where(x == 0, 1, x).astype(other), check=assert_close)


@pytest.mark.sampled
@each_dtype("c")
def test_a_complex_product_rounds_each_of_its_terms(device, dtype):
    a, b = moderate(999, dtype), moderate(999, dtype, 1)
    product = sr.multiply(a, b)
    assert_same(product.real, a.real * b.real - a.imag * b.imag)
    assert_same(product.imag, a.real * b.imag + a.imag * b.real)


@pytest.mark.sampled
@each_dtype("c")
def test_complex_special_values(device, dtype):
    a, b = every_pair(edge_values(dtype))
    assert_within_ulp(sr.divide(a, b), a / b, 8)
    assert_within_ulp(sr.multiply(a, b), a * b, 8)
    assert_within_ulp(sr.absolute(a), np.abs(a), 4)


@pytest.mark.sampled
@each_dtype("c")
def test_parts_are_writeable_views(device, dtype):
    def program(xp, z):
        doubled = z + z
        real = doubled.real
        first = real * 1
        doubled.imag[::2] = 7
        real += 1
        z.real = 0
        return first, doubled, real, z, z.conj(), xp.imag(real), z[1, 2].imag, xp.real(z.T)

    agree(program, moderate((3, 5), dtype))


@pytest.mark.sampled("source device", "wanted device")
@each_dtype(name="source")
@each_dtype(name="wanted")
def test_casts(device, source, wanted):
    x = np.concatenate([edge_values(source), random_bits(3000, source), moderate(300, source)], dtype=source)
    if source.kind in "fc" and wanted.kind in "iu":  # only values that fit are defined
        scaled = moderate(300, "f8") * (np.iinfo(wanted).max / 8)
        x = np.concatenate([x, scaled.astype(source)])
        whole = np.trunc(x.real.astype("f8"))
        x = x[(whole >= np.iinfo(wanted).min) & (whole < float(np.iinfo(wanted).max + 1))]
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        agree(lambda xp, x: x.astype(wanted), x, any_nan=True)


@pytest.mark.sampled
def test_every_float16_survives_the_round_trip_and_ties_go_to_even(device):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    finite = np.sort(halves[np.isfinite(halves)]).astype("f4")
    ties = finite[1:] / 2 + finite[:-1] / 2
    agree(lambda xp, x: x.astype("f4"), halves, any_nan=True)
    for dtype in ("f4", "f8"):
        near = ties.astype(dtype)
        agree(lambda xp, x: x.astype("f2"), np.stack([near, np.nextafter(near, 0), np.nextafter(near, 2 * near)]))


@each_dtype(name="first")
def test_promotion(first):
    for other in [*(np.ones(2, dtype) for dtype in DTYPES), True, 2, 2.5, 2j, np.float32(2), np.array(2, "i8")]:
        for op in (operator.add, operator.truediv, operator.lt):
            ours = sr.ones(2, first, device="cpu")
            assert op(ours, other).dtype == op(other, ours).dtype == op(np.ones(2, first), other).dtype


@pytest.mark.sampled
@pytest.mark.parametrize("first, second", [("i4", "?"), ("f8", "f4"), ("f4", "i2"), ("i2", "u1"), ("f4", "f8")])
def test_operators_on_arrays_of_two_dtypes(device, first, second):
    a, b = np.arange(6).reshape(2, 3).astype(first), np.array([3, 0, 100]).astype(second)
    agree(
        lambda xp, a, b: (a * b, b - a, a < b, operator.iadd(a.copy(), b), operator.imul(a.copy()[:, 1:], b[1:])), a, b
    )


def test_arrays_of_two_dtypes_must_broadcast():
    for function in (sr.add, sr.ldexp, operator.iadd):
        with pytest.raises(ValueError, match="broadcast"):
            function(sr.ones(2, "f4", device="cpu"), sr.ones(3, "i2", device="cpu"))


@pytest.mark.sampled
def test_integers_compare_by_value(device):
    signed, unsigned = np.array([-1, 2**63 - 1, 5, -(2**63)]), np.array([2**64 - 1, 2**63, 5, 0], "u8")
    for op in (operator.lt, operator.eq, operator.ge, operator.ne):
        agree(lambda xp, a, b, op=op: (op(a, b), op(b, a)), signed, unsigned)
        agree(lambda xp, x, op=op: (op(x, 300), op(-1, x), op(x, 2**70)), np.array([0, 255], "u1"))


@each_dtype("f")
def test_the_driver_does_no_algebra(device, dtype):
    def program(xp, x):
        large = 4 / float(np.finfo(dtype).eps)
        return (x + large) - large, x - x, x * 0, x + -x, x * x - x * x, (x > 2) * x, x + 0, x / x, xp.negative(-x) - x

    agree(program, np.array([1, np.inf, -0.0, np.nan, 1.001], dtype), any_nan=True)


@pytest.mark.sampled
@each_dtype("f")
def test_a_product_rounds_before_it_is_added(device, dtype):
    a, b = moderate(999, dtype), moderate(999, dtype, 1)
    agree(lambda xp, a, b, c: a * b - c, a, b, a * b)


@pytest.mark.sampled
def test_a_value_has_the_same_bits_in_every_kernel(device):
    x = sr.asarray(moderate(999, "f4"))
    stored = sr.tanh(x * 1.1) * sr.exp(x)
    sr.compute(stored)
    assert not np.asarray(sr.tanh(x * 1.1) * sr.exp(x) - stored).any()


@pytest.mark.sampled
def test_out_where_and_dtype(device):
    def program(xp, a, b, out):
        assert xp.add(a, b, out=out, where=a > 0) is out
        xp.multiply(a[0], 2, a[1])
        return out, a, xp.add(a, 1, dtype="f4"), xp.negative(a, order="F")

    agree(program, moderate((3, 4), "i2"), moderate(4, "f4"), np.zeros((3, 4)))


def test_numpy_hands_its_ufuncs_to_us(device):
    host = np.arange(3, dtype="f4")
    ours = sr.asarray(host)
    assert_same(host * ours + np.float32(1), host * host + 1)
    assert_same(np.negative(ours), -host)
    host += ours
    assert host.tolist() == [0, 2, 4]


@pytest.mark.sampled
@each_dtype()
def test_where_and_clip(device, dtype):
    a, b = random_bits((3, 7), dtype), random_bits(7, dtype, 1)
    agree(lambda xp, c, a, b: xp.where(c, a, b), moderate((3, 1), "i1") % 2, a, b)
    low, high = np.sort(moderate(2, dtype))
    agree(lambda xp, x: (xp.clip(x, low, high), x.clip(max=high), xp.clip(x, -1000, 1000.5)), moderate(9, dtype))


@pytest.mark.sampled
def test_results_keep_the_memory_order(device):
    x = moderate((3, 4, 5), "f4")
    for function in (lambda x: x.T + 1, lambda x: x.transpose(1, 0, 2) * x[0, 0], lambda x: x.T + x.T.copy()):
        assert function(sr.asarray(x)).strides == function(x).strides
        agree(lambda xp, x, function=function: function(x), x)


def test_degrees_and_radians(device):
    agree(lambda xp, x: (xp.degrees(x), xp.radians(x)), moderate(9, "f4"), check=assert_close)
