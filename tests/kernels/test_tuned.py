"""The tuned forms, at sizes that reach each of their branches. Terms are small whole numbers, so sums are exact."""

import numpy as np
import pytest
import scipy.special

import shaderray as sr

from support import (
    agree,
    assert_close,
    assert_equal,
    assert_same,
    counting,
    each,
    each_dtype,
    edge_values,
    moderate,
    random_bits,
    whole,
)


def launches(function, *inputs):
    return len(sr.explain(function(sr, *map(sr.asarray, inputs))).kernels)


@pytest.mark.sampled("device")
@each("dtype", "f4", "i1", "f8", "c8")
@each("axis", None, 0, 1)
@each("shape", (3, 70_001), (4, 65_536), (20_001, 3), (700, 36), (301, 257), (300_000, 2))
def test_sums_in_every_layout(device, shape, axis, dtype):
    agree(lambda xp, x: x.sum(axis), whole(shape, dtype))


@pytest.mark.sampled("device")
@each("axis", (0, 2), (1,), (0, 1), (1, 2))
def test_sums_of_views_over_several_axes(device, axis):
    agree(lambda xp, x: (x[1:, ::-1, 4:] * x[0, 0, 4:]).sum(axis), whole((30, 41, 52)))


@pytest.mark.sampled("device")
@each("name", "maximum", "minimum", "multiply", "bitwise_xor", "bitwise_and")
def test_spare_threads_change_no_fold(device, name):
    x = random_bits((9, 2501), "u4") | np.uint32(0x80000001)
    agree(lambda xp, x: getattr(xp, name).reduce(x, 1, dtype="u4"), x)


@pytest.mark.sampled("device")
@each("name", "max", "min", "fmax", "fmin", "argmax", "argmin")
@each_dtype("f")
def test_extremes_rank_every_kind_of_number(device, dtype, name):
    edges = edge_values(dtype)
    x = np.repeat(np.repeat(edges, len(edges))[:, None], 40, axis=1)
    x[:, 37] = np.tile(edges, len(edges))
    agree(
        lambda xp, x: getattr(xp, name).reduce(x, 1) if name[0] == "f" else getattr(x, name)(1), x, check=assert_equal
    )


@each("name", "nanmean", "nanmax", "argmin")
def test_skipping_nan_or_finding_a_place_takes_no_second_pass(device, name):
    x = whole((700, 360))
    x[::7, ::5] = np.nan
    agree(lambda xp, x: getattr(xp, name)(x, 0), x, check=assert_close)
    assert launches(lambda xp, x: getattr(xp, name)(x, 0), x) == launches(lambda xp, x: x.sum(0), x)


@pytest.mark.sampled("device")
@each("size", 8191, 8193, 40_000, 70_001)
def test_places_in_full_empty_and_sparse_tiles(device, size):
    x = np.random.default_rng(0).random(size, "f4")
    x[:9000], x[16_000:33_000], x[-1] = 0, 1, 0
    agree(lambda xp, x: [xp.flatnonzero(x < share) for share in (0, 0.002, 0.5, 2)], x)


def softmax(xp, x):
    e = xp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(xp, x):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / xp.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * x.reshape(-1)[: x.shape[-1]] + 1


def variance(xp, x):
    return x.var(axis=-1)


def place_of_largest(xp, x):
    return x.argmax(axis=-1)


@pytest.mark.sampled("device")
@each("shape", (5, 3), (2, 3, 100), (130, 128), (5, 4097), (3, 8192), (2, 20_000))
@pytest.mark.parametrize("function", [softmax, layer_norm, variance, place_of_largest], ids=lambda f: f.__name__)
def test_a_row_that_fits_in_registers_is_read_once(device, function, shape):
    x = moderate(shape, "f4")
    if shape[-1] <= 8192 and device.kind != "webgl":
        assert launches(function, x) == 1
    agree(function, x, check=assert_close)


@pytest.mark.sampled("device")
@each("length", 96, 97)
@each("dtype", "f2", "f8")
def test_softmax_of_other_floats(device, dtype, length):
    x = moderate((200, length), dtype)
    assert_close(softmax(sr, sr.asarray(x)), scipy.special.softmax(x.astype("f8"), axis=-1).astype(dtype))


def test_a_fold_that_is_read_from_another_row_is_stored(device):
    agree(lambda xp, x: (x - x.max(1), x - x.sum(1, keepdims=True)[::-1], x.T - x.min(0)[:, None]), whole((50, 50)))


def test_the_same_fold_twice_over_long_rows_of_costly_terms(device):
    def program(xp, x):
        y = xp.rint(xp.sin(xp.exp(xp.tan(x / 4))) * 2)
        return y.sum(1) * y.sum(1)

    agree(program, whole((8, 2500)))


def test_a_fold_that_is_still_held_has_the_bits_that_were_used(device):
    x = sr.asarray(moderate((40, 700), "f4"))
    total = x.sum(axis=1, keepdims=True)
    assert_same(x - total, np.asarray(x) - np.asarray(total))


def test_a_fold_does_not_wait_for_an_update_of_what_it_reads(device):
    def program(xp, x):
        total = x.sum(axis=1, keepdims=True)
        x[3] = 100
        return x - total

    agree(program, whole((20, 60)))


@pytest.mark.sampled("device")
@each("shape", (130, 257), (128, 256), (5, 70, 67), (13, 2000))
@each("dtype", "u1", "f2", "f4", "f8", "c16")
def test_transposes(device, dtype, shape):
    agree(lambda xp, x: xp.ascontiguousarray(x.mT), random_bits(shape, dtype))


def test_transposed_loads_mix_with_others_and_with_updates(device):
    def program(xp, a, b, rows):
        c = a + a.T * b.T[:, ::-1] + a[0]
        b[1:, 2:] = a.T[:-1, 2:]
        return c, b, xp.ascontiguousarray(a[rows].T)

    agree(program, whole((150, 150), "i4"), whole((150, 150), "i2", 1), moderate(140, "i4"))


@pytest.mark.sampled("device")
@each("dtype", "f4", "i8", "c16")
@each("shape", (300_001,), (3, 9000), (700, 33), (9000, 2), (50, 4097), (5, 100))
@each("axis", 0, -1)
def test_running_sums(device, axis, shape, dtype):
    agree(lambda xp, x: x.cumsum(axis), whole(shape, dtype), check=assert_equal)


@pytest.mark.sampled("device")
@each("axis", 0, 1, 2)
def test_running_sums_along_any_axis_are_written_in_place(device, axis):
    x = whole((40, 1, 30, 33))[:, 0]
    if device.kind != "webgl":
        assert launches(lambda xp, x: x.cumsum(axis), x) == 1
    agree(lambda xp, x: (x.cumsum(axis), x[:, None].cumsum(axis) + 1, x.T.cumsum(axis)), x, check=assert_equal)


@pytest.mark.sampled("device")
@each("length", 3, 16, 17, 1000, 1024)
def test_large_work_has_shaders_of_its_own(device, length):
    x = whole(((1 << 22) // length + 1, length))
    agree(lambda xp, x: (x.sum(1), x - x.max(1, keepdims=True), x[:, ::-1].cumsum(1)), x, check=assert_equal)


@pytest.mark.sampled("device")
@each("axis", 0, 1)
@each("name", "multiply", "minimum")
def test_running_folds_to_which_zero_is_not_neutral(device, name, axis):
    x = random_bits((3001, 7), "u4") | np.uint32(1)
    agree(lambda xp, x: getattr(xp, name).accumulate(x, axis, dtype="u4"), x)


def test_a_running_sum_of_negative_zeros_stays_negative(device):
    agree(lambda xp, x: x.cumsum(), np.full(40_000, -0.0, "f4"))


@pytest.mark.sampled("device")
@each("dtype", "f4", "i2", "f8", "i8", "?")
@each("shape", (40_001,), (3, 3841), (6, 3840), (600, 31), (7, 100))
def test_sorts_are_stable(device, shape, dtype):
    x = random_bits(shape, dtype)
    x.flat[::3] = np.resize(edge_values(dtype), x.flat[::3].size)
    agree(lambda xp, x: (xp.sort(x, stable=True), xp.argsort(x, stable=True)), x)


def test_sorting_columns(device):
    agree(lambda xp, x: xp.sort(x, axis=0), moderate((300, 70), "i4"))


@pytest.mark.sampled("device")
@each("dtype", "c8", "c16")
@each("name", "fft", "ifft")
@each("shape", (3, 8192), (17, 1024), (1, 1 << 16), (5, 4095), (2100, 8), (2, 9000), (500, 34))
def test_transforms_in_workgroups(device, shape, name, dtype):
    z = moderate(shape, dtype)
    assert_close(getattr(sr.fft, name)(sr.asarray(z)), getattr(np.fft, name)(z.astype("c32")).astype(dtype))


@pytest.mark.sampled("device")
@each("name", "fft", "ifft")
@each("shape", (1, 1024, 33), (7, 60, 50), (2, 600, 16), (3, 12, 9))
def test_transforms_across_memory_take_no_copy(shader_device, shape, name):
    z = moderate(shape, "c8")
    assert_close(
        getattr(sr.fft, name)(sr.asarray(z), axis=1), getattr(np.fft, name)(z.astype("c16"), axis=1).astype("c8")
    )
    kernels = sr.explain(getattr(sr.fft, name)(sr.asarray(z), axis=1)).kernels
    assert all(kernel.name.startswith("fft") for kernel in kernels)


@pytest.mark.sampled
@each("dtype", "f4", "f8")
@each(("shape", "axis"), ((300, 120), 1), ((130, 256), 1), ((100, 400), 0), ((33_600,), 0), ((140, 134), 1))
def test_real_transforms_in_workgroups(shader_device, shape, axis, dtype):
    x = moderate(shape, dtype)
    spectrum = np.fft.rfft(x.astype("g"), axis=axis).astype(np.result_type(dtype, 1j))
    assert_close(sr.fft.rfft(sr.asarray(x), axis=axis), spectrum)
    assert_close(sr.fft.irfft(sr.asarray(spectrum), axis=axis), x, ulp=16)


@pytest.mark.sampled
@each("name", "fft", "ifft")
@each(("shape", "axis"), ((70, 127), 1), ((67, 120), 0), ((2, 4201), 1))
def test_transforms_by_chirps_in_workgroups(shader_device, shape, axis, name):
    z = moderate(shape, "c8")
    assert_close(
        getattr(sr.fft, name)(sr.asarray(z), axis=axis), getattr(np.fft, name)(z.astype("c16"), axis=axis).astype("c8")
    )


@each(("name", "length"), ("rfft", 3000), ("irfft", 1501), ("fft", 2039))
def test_a_row_that_fits_in_registers_is_transformed_in_one_launch(name, length):
    x = sr.asarray(np.ones((16, length), "f4" if name == "rfft" else "c8"), device="webgpu")
    assert len(sr.explain(getattr(sr.fft, name)(x)).kernels) == 1


@pytest.mark.sampled("device")
@each("layout", "plain", "left", "right", "both")
@each("dtype", "f4", "i4", "f8")
@each("sizes", (1, 68, 72, 76), (1, 65, 33, 130), (1, 20, 3001, 9), (40, 17, 16, 32), (3000, 3, 4, 3), (1, 1, 500, 300))
def test_products(device, sizes, dtype, layout):
    batch, rows, inner, columns = sizes
    a, b = whole((batch, rows, inner), dtype), whole((batch, inner, columns), dtype, 1)
    a = a.mT.copy().mT if layout in ("left", "both") else a
    b = b.mT.copy().mT if layout in ("right", "both") else b
    agree(lambda xp, a, b: a @ b, a, b, check=assert_equal)


@pytest.mark.sampled("device")
@each("columns", 128, 127)
def test_products_in_the_largest_tiles(device, columns):
    agree(lambda xp, a, b: a @ b, whole((97, 128, 20)), whole((20, columns), seed=1), check=assert_equal)


def test_what_lies_past_the_end_of_a_slab_counts_for_nothing(device):
    a, b = whole((64, 37)), whole((37, 64), seed=1)
    a[5, -1], b[-1] = np.inf, 1
    agree(lambda xp, a, b: a @ b, a, b, check=assert_equal)


@pytest.mark.sampled("device")
@each("dtype", "f4", "f2")
@each("sizes", (70, 40, 72), (70, 40, 71), (3, 5, 4), (16, 2000, 16))
def test_the_work_around_a_product_takes_no_launch(device, sizes, dtype):
    def layer(xp, x, w, bias):
        return xp.maximum(x[::-1] @ w + bias, 0) * 2

    rows, inner, columns = sizes
    inputs = whole((rows, inner), dtype), whole((inner, columns), dtype, 1), whole(columns, dtype, 2)
    assert launches(layer, *inputs) == launches(lambda xp, x, w, _: x @ w, *inputs)
    agree(layer, *inputs, check=assert_equal)


def test_a_costly_operand_is_stored_though_the_product_has_an_epilogue(device):
    def program(xp, x, w):
        return xp.tanh(xp.exp(xp.sin(x))) @ w + 1

    inputs = moderate((64, 32), "f4"), moderate((32, 64), "f4", 1)
    assert launches(program, *inputs) == 2
    agree(program, *inputs, check=assert_close)


def test_each_layer_of_a_chain_is_one_launch_that_stores_its_activation(device):
    x, w = sr.asarray(whole((64, 32))), sr.asarray(whole((32, 32), seed=1))
    for _ in range(3):
        x = sr.tanh(x @ w + 1)
    with counting() as work:
        sr.compute(x)
    assert work.launches == 3
