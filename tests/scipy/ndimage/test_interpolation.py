import numpy as np
import pytest
import scipy.ndimage

import shaderray as sr
from shaderray.scipy import ndimage

from chapters import on_cpu
from images import MODES, agree, any_shape, on_devices, seeds
from support import assert_close, each, moderate

CALLS = {
    "map_coordinates": {"coordinates": moderate((2, 40), "f4") * 3 + 6},
    "affine_transform": {"matrix": [[0.9, 0.2], [-0.3, 1.1]], "offset": (1, -2), "order": 1, "mode": "mirror"},
    "shift": {"shift": (1.25, -3), "order": 2, "mode": "grid-wrap", "prefilter": False},
    "zoom": {"zoom": (1.5, 0.7), "order": 1, "mode": "nearest", "grid_mode": True},
    "rotate": {"angle": 25, "order": 0},
    "spline_filter": {"order": 2, "output": "f4"},
    "spline_filter1d": {"output": "f4", "mode": "reflect"},
}


@on_devices("name", CALLS, webgpu=["affine_transform"], baseline=["rotate"], webgl=["map_coordinates"])
def test_each_function(name, device):
    agree(name, moderate((13, 18), "f4"), ulp=8, **CALLS[name])


@on_devices("name", CALLS)
def test_a_large_array_twice(name, device):
    for seed in range(2):
        agree(name, moderate((131, 129), "f4", seed), ulp=8, **CALLS[name])


@on_cpu
@pytest.mark.sampled("order mode")
@each("order", *range(6))
@each("mode", *MODES)
@each("length", 1, 2, 5, 24)
def test_every_order_and_mode(order, mode, length, device):
    """In the mode "reflect" SciPy's coefficients for a short array are inexact."""
    places, prefilter = np.arange(-60, 80, 0.25)[None], length in (1, 24) or mode not in ("reflect", "grid-mirror")
    x = moderate((length,), "f8")
    agree("map_coordinates", x, places, order=order, mode=mode, cval=2.5, prefilter=prefilter, ulp=256)


@on_cpu
@seeds()
def test_transforms_with_any_arguments(seed, device, full):
    rng = np.random.default_rng(seed)
    for _ in range(20 if full else 1):
        x = moderate(np.add(any_shape(rng, 6), 1), rng.choice(["u1", "i2", "i8", "f4", "f8", "c16"]), rng.integers(99))
        mode, rank = str(rng.choice(MODES)), x.ndim
        options = {"order": int(rng.integers(6 - rank)), "mode": mode, "cval": -2.25, "ulp": 256}
        options["prefilter"] = mode not in ("reflect", "grid-mirror")
        agree("shift", x, rng.uniform(-4, 4, rank), **options)
        # SciPy forgets `grid_mode` for complex numbers. And of a curve through a half, rounding errors decide.
        output = np.float64 if x.dtype.kind in "iu" and options["order"] > 1 else None
        agree("zoom", x.real, rng.uniform(0.3, 2, rank), output, grid_mode=mode.startswith("grid"), **options)
        matrix, shape = np.eye(rank + 1), tuple(rng.integers(1, 7, rank).tolist())
        matrix[:-1] += rng.uniform(-0.5, 0.5, (rank, rank + 1))
        agree("affine_transform", x, matrix, output_shape=shape, **options)
        agree("affine_transform", x, np.diag(np.diag(matrix)[:-1]), rng.random(rank), **options)
        if rank > 1:
            agree("rotate", x, rng.uniform(-400, 400), rng.permutation(rank)[:2], rng.random() < 0.5, **options)


@on_cpu
@each("angle", 90, -180, 270, 45, 30, -60)
def test_the_edges_of_a_rotation(angle, device):
    agree("rotate", moderate((6, 7), "f8"), angle, order=1, ulp=64)


@on_cpu
def test_integers_are_rounded_and_clipped(device):
    x = np.array([[0, 255, 255, 0, 3], [1, 0, 254, 255, 0]], "u1")
    agree("zoom", x, (1, 2.3))
    agree("zoom", moderate((30, 31), "u1"), (1.5, 3), order=1)
    agree("shift", x, (0, 0.5), order=1, cval=300)
    agree("shift", np.array([2**63 - 1, -(2**63), 5]), 0, order=0, output="i4")


@on_cpu
def test_a_place_that_is_no_number_gives_the_fill_value(device):
    for mode in MODES:
        assert ndimage.map_coordinates(sr.ones(4), [[np.nan]], mode=mode, cval=7).tolist() == [7]


@on_cpu
def test_the_geometry_may_be_on_the_device(device):
    x, matrix = moderate((6, 7), "f8"), np.array([[0.9, 0.2, 1], [-0.3, 1.1, 0], [0, 0, 1]])
    for name, given, options in (("affine_transform", matrix, {}), ("rotate", 20.0, {"reshape": False})):
        expected = getattr(scipy.ndimage, name)(x, given, **options)
        assert_close(getattr(ndimage, name)(x, sr.asarray(given), **options), expected, 256)
    with pytest.raises(ValueError, match="bottom row"):
        np.asarray(ndimage.affine_transform(x, sr.asarray(matrix + 1)))
