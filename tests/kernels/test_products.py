"""The tuned sums of products, in the tilings and forms that only some shapes reach. Terms are small whole numbers."""

from inspect import unwrap

import numpy as np
import pytest

import shaderray as sr
from shaderray._kernels import matmul, prefetch
from shaderray._shader.ir import ZERO

from planning import planning, stored
from support import agree, assert_equal, each, whole


@pytest.mark.sampled
@each("is_turned", False, True)
@each("dtype", "f4", "f2", "f8", "c8", "i8")
@each("sizes", (4, 70, 1030), (8, 300, 1024), (1100, 37, 13), (1028, 64, 7))
def test_products_with_few_rows_or_columns(shader_device, sizes, dtype, is_turned):
    rows, inner, columns = sizes
    a, b = whole((rows, inner), dtype), whole((inner, columns), dtype, 1)
    a, b = (x.T.copy().T if is_turned else x for x in (a, b))
    agree(lambda xp, a, b: a @ b + 1, a, b, check=assert_equal)


@pytest.mark.sampled
@each("dtype", "c8", "c16")
@each("sizes", (68, 44, 72), (65, 33, 130), (16, 40, 512))
def test_complex_products(device, sizes, dtype):
    rows, inner, columns = sizes
    a, b = whole((rows, inner), dtype), whole((columns, inner), dtype, 1)
    agree(lambda xp, a, b: (2j * a) @ b.conj().T - 1, a, b, check=assert_equal)


@pytest.mark.sampled
@each("dtype", "f4", "f8")
@each("size", 450, 512)
def test_a_product_with_its_own_transpose(device, size, dtype):
    if device.kind in ("webgl", "webgpu-baseline") and dtype == "f8":
        size //= 10  # emulated, and so not in tiles
    agree(lambda xp, a: (a.T @ a + a[0], a[1:].T @ a[:-1]), whole((390, size), dtype), check=assert_equal)


def test_half_of_a_symmetric_product_is_made():
    def workgroups(product):
        with planning("webgpu") as launches:
            sr.compute(product(stored(2049, 4096)))
        return sum(launch.workgroups for launch in launches if launch.kernel.name.startswith("matmul"))

    assert workgroups(lambda a: a[1:].T @ a[1:]) < 0.6 * workgroups(lambda a: a[1:].T @ a[:-1])


@pytest.mark.parametrize("flushes", [False, True])
def test_a_product_reads_every_float16_exactly(monkeypatch, flushes):
    if flushes:
        monkeypatch.setattr(prefetch, "_widened_by_driver", lambda half: ZERO)
        monkeypatch.setattr("shaderray._compiler.schedules.matmul.matmul_kernel", unwrap(matmul.matmul_kernel))
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    # Each row has one number, so that those which are not finite spoil no other.
    a, b = np.zeros((1 << 16, 4 + 4 * flushes), "f2"), np.ones((4 + 4 * flushes, 4), "f2")
    a[np.arange(1 << 16), np.arange(1 << 16) % 3] = halves
    product = sr.asarray(a, device="webgpu") @ sr.asarray(b, device="webgpu")
    assert len(sr.explain(product).kernels) == 1
    assert_equal(product[:, 0], halves)


@pytest.mark.sampled
@each("mode", "full", "same", "valid")
@each("dtype", "f4", "f8", "c8", "c16", "i1", "i8", "?")
@each("sizes", (9000, 2), (4001, 30), (2500, 265), (700, 900))
def test_convolutions_in_tiles(device, sizes, dtype, mode):
    a, v = (whole(size, dtype, seed) for seed, size in enumerate(sizes))
    agree(lambda xp, a, v: (xp.convolve(a, v, mode), xp.correlate(a, v, mode)), a, v, check=assert_equal)


def test_taps_that_are_not_finite_meet_no_padding(device):
    a, v = abs(whole(4000)) + 1, whole(300, seed=1)
    a[2000], v[[3, 280]] = np.nan, np.inf
    agree(lambda xp, a, v: [xp.convolve(a, v, mode) for mode in ("full", "same")], a, v, check=assert_equal)


@pytest.mark.sampled
@each("mode", "full", "same", "valid")
def test_convolutions_in_tiles_under_vmap_and_grad(device, mode):
    signals, taps = whole((3, 600)), whole((3, 40), seed=1)

    def function(a, v):
        return sr.convolve(a, v, mode)

    assert_equal(sr.vmap(function)(signals, taps), np.stack([np.convolve(*pair, mode) for pair in zip(signals, taps)]))
    assert_equal(
        sr.vmap(lambda a: function(a, taps[0]))(signals), np.stack([np.convolve(a, taps[0], mode) for a in signals])
    )

    # It is linear in each operand, so each derivative is its result for a unit vector.
    a, v = signals[0], taps[0]
    weights = whole(len(np.convolve(a, v, mode)), seed=2)
    by_a, by_v = sr.grad(lambda a, v: function(a, v) @ weights, (0, 1))(sr.asarray(a), sr.asarray(v))
    assert_equal(by_a, np.array([np.convolve(unit, v, mode) @ weights for unit in np.eye(len(a), dtype="f4")]))
    assert_equal(by_v, np.array([np.convolve(a, unit, mode) @ weights for unit in np.eye(len(v), dtype="f4")]))


def test_a_factor_that_many_tiles_would_convert_is_stored():
    def launches_before(columns):
        with planning("webgpu") as launches:
            sr.compute(stored(256, 256) @ stored(256, columns, dtype="f8"))
        return [launch.kernel.name.split()[0] for launch in launches].index("matmul")

    assert launches_before(2048) == launches_before(64) + 1
