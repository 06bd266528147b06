"""Where work runs, with the real thresholds, and what that moves."""

import dataclasses
from unittest.mock import patch

import numpy
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal

import shaderray.accel.numpy as np
from shaderray import accel
from shaderray._accel import costs
from shaderray._accel.mirrors import mirrored

from accelerating import accelerated, assert_alike, counting, is_on_device

SIDE = 1000


def smoothed(xp, steps=20):
    x = xp.random.default_rng(0).random((SIDE, SIDE))
    for _ in range(steps):
        x[1:-1] = (x[2:] + x[:-2]) / 2
    return x


def test_a_loop_of_large_work_uploads_once_and_downloads_only_its_answer(thrifty):
    with counting(thrifty) as counts:
        total = smoothed(np).sum()
    assert_allclose(total, smoothed(numpy).sum())
    assert SIDE**2 * 8 <= counts["bytes_uploaded"] <= 2 * SIDE**2 * 8
    assert counts["bytes_downloaded"] == 8


def test_one_cheap_operation_and_small_arrays_stay_in_numpy(thrifty):
    with counting(thrifty) as counts:
        (np.random.rand(SIDE, SIDE) + 1).tobytes()
        for _ in range(100):
            np.sin(np.ones(costs.LARGE - 1)).sum()
    assert not any(counts.values())


LOOKUPS = {
    "searchsorted": lambda x, k: np.searchsorted(x, k),
    "interp": lambda x, k: np.interp(k, x, x),
    "digitize": lambda x, k: np.digitize([k], x),
    "put": lambda x, k: np.put(x, [k], k),
    "at": lambda x, k: np.add.at(x, numpy.arange(8), 1),
    "take_along_axis": lambda x, k: np.take_along_axis(x, numpy.arange(8), 0),
    "fill_diagonal": lambda x, k: np.fill_diagonal(x.reshape(SIDE, SIDE), k),
    "map_coordinates": lambda x, k: mirrored(scipy.ndimage).map_coordinates(x, [[k]], order=1),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_a_few_lookups_in_a_large_array_stay_in_numpy(thrifty, name):
    x = np.arange(SIDE**2, dtype=float)
    with counting(thrifty) as counts:
        for k in range(40):
            LOOKUPS[name](x, k)
    assert not any(counts.values())


def test_selections_by_a_mask_from_a_few_megabytes_stay_in_numpy(thrifty):
    x, mask = np.random.rand(300_000), numpy.arange(300_000) > 9
    with counting(thrifty) as counts:
        for _ in range(100):
            assert len(x[mask]) == len(x) - 10
    assert not any(counts.values())


def test_an_array_of_few_bytes_is_numpys_own(thrifty):
    assert type(np.zeros((500, 500), "u1")) is numpy.ndarray
    assert type(np.zeros((500, 500), "f4")) is not numpy.ndarray


@pytest.mark.parametrize("dtype", ["f", "F"])
@pytest.mark.parametrize("name", ["solve", "inv", "cholesky", "slogdet"])
def test_single_precision_is_factored_in_double_as_numpy_does(name, dtype):
    t = numpy.linspace(0, 1, 60)
    matrix = (numpy.exp(-10 * (t[:, None] - t) ** 2) + 1e-4 * numpy.eye(60)).astype(dtype)
    others = [numpy.sin(6 * t, dtype="f")] if name == "solve" else []
    with accelerated("cpu", large=8) as chosen, counting(chosen) as counts:
        found = getattr(np.linalg, name)(np.array(matrix), *others)
        assert_alike(found, getattr(numpy.linalg, name)(matrix, *others))
    assert counts["launches"]


def test_zeros_are_not_uploaded(thrifty):
    with counting(thrifty) as counts:
        x = np.cos(np.zeros((SIDE, SIDE)))
    assert is_on_device(x)
    assert not counts["bytes_uploaded"]


def test_a_few_elements_come_alone_and_many_bring_the_array_back(thrifty):
    x, expected = smoothed(np), smoothed(numpy)
    assert x[3, 4] == expected[3, 4]
    assert is_on_device(x)
    with counting(thrifty) as counts:
        for array in (x, expected):
            for row in range(1, SIDE):
                array[row, :9] += array[row - 1, 0]
    assert type(x[0]) is numpy.ndarray
    assert counts["launches"] < 50
    assert x.nbytes <= counts["bytes_downloaded"] < 2 * x.nbytes
    assert_array_equal(x, expected)


def test_small_work_between_two_large_arrays_brings_each_back_once(thrifty):
    x, y = smoothed(np), smoothed(np)
    with counting(thrifty) as counts:
        for row in range(1, SIDE):
            y[row] = 2 * x[row] + y[row - 1] / 2 + y[row - 1] / 3
    assert counts["bytes_uploaded"] < x.nbytes
    assert counts["bytes_downloaded"] < 3 * x.nbytes


def test_a_chain_of_small_results_soon_leaves_the_device(thrifty):
    small = smoothed(np)[0, :3] * 2
    for _ in range(20):
        small = small * 0.99
    assert type(small) is numpy.ndarray


@pytest.mark.parametrize(("size", "ends_on_device"), [(150_000, False), (3_000_000, True)])
def test_the_wait_for_a_sum_counts_against_the_work_before_it(thrifty, size, ends_on_device):
    x = np.random.rand(size)
    for turn in range(120 if size < SIDE**2 else 12):
        with counting(thrifty) as counts:
            total = (x * turn).sum()
    assert_allclose(total, turn * numpy.array(x).sum())
    assert bool(counts["launches"]) == ends_on_device


def test_memory_stays_on_the_host_just_as_long_as_numpy_points_into_it(thrifty):
    x = smoothed(np)
    corner = numpy.asarray(x)[:2, :2]
    for _ in range(20):
        x += 1
    assert corner[0, 0] == x[0, 0] > 20
    del corner
    for _ in range(20):
        x += 1
    assert is_on_device(x)


def test_memory_that_keeps_coming_back_goes_ever_less_often(thrifty):
    x = np.random.rand(SIDE, SIDE)
    with counting(thrifty) as counts:
        for _ in range(40):
            x *= 1.01
            numpy.asarray(x)
    assert counts["bytes_uploaded"] <= 3 * x.nbytes


@pytest.mark.parametrize(("has_float64", "dtype", "is_moved"), [(1, "d", True), (0, "d", False), (0, "f", True)])
def test_emulated_float64_counts(thrifty, has_float64, dtype, is_moved):
    x = np.random.rand(700, 700).astype(dtype)
    with patch.object(thrifty._backend, "target", dataclasses.replace(thrifty._backend.target, float64=has_float64)):
        assert is_on_device(x @ x @ x) == is_moved


@pytest.mark.parametrize("room", [0, 2, 5])
def test_work_goes_on_when_the_device_runs_out_of_memory(shader_device, room):
    def program(xp):
        x = xp.array(numpy.arange(30_000, dtype="f").reshape(300, 100))
        kept = [x := (x + 1).cumsum(axis=1) % 7 for _ in range(8)]
        x[::2] = kept[0][1::2]
        return x.std(), *kept

    backend = shader_device._backend
    backend.free_memory()
    create, most = backend.pool._create, backend.pool.bytes_in_use + room * 131_072

    def create_within_limit(capacity):
        if backend.pool.bytes_in_use + capacity > most:
            raise MemoryError
        return create(capacity)

    with accelerated(shader_device, large=8), patch.object(backend.pool, "_create", create_within_limit):
        for found, expected in zip(program(np), program(numpy), strict=True):
            assert_allclose(numpy.array(found), expected, rtol=1e-5)
        assert "the device's memory ran out" in accel.report() or room


def test_the_report_names_lines_places_bytes_and_reasons(thrifty):
    x = smoothed(np)
    np.linalg.eigvalsh(x[:400, :400])
    rows = accel.report().splitlines()
    (loop,) = [row.split() for row in rows if row.endswith("x[1:-1] = (x[2:] + x[:-2]) / 2")]
    assert int(loop[1]) > 50
    assert loop[4] == "MB"
    (place,) = [number for number, row in enumerate(rows) if row.endswith("np.linalg.eigvalsh(x[:400, :400])")]
    assert rows[place].split()[1:6] == ["-", "1", "-", "1.3", "MB"]
    assert rows[place + 1].strip() == "linalg.eigvalsh: only NumPy does this (1)"
