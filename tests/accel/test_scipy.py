"""Under the accelerator, SciPy's functions run on the device for large arrays, and give what SciPy's own give."""

from pkgutil import resolve_name

import numpy
import pytest
import scipy.ndimage
import scipy.signal
import scipy.sparse.linalg

import shaderray.accel.numpy as np
from shaderray._accel import lines, scipy_catalog
from shaderray._accel.mirrors import mirrored

from accelerating import accelerated, assert_alike, counting, is_on_device

DATA = numpy.random.default_rng(0).random((20, 300))
SOS = scipy.signal.butter(2, 0.3, output="sos")

# The arguments, where they are not just the image.
ARGUMENTS = {
    "x, [1, 2]": "convolve1d correlate1d",
    "x, 3": "gaussian_filter gaussian_filter1d gaussian_gradient_magnitude gaussian_laplace uniform_filter rotate "
    "uniform_filter1d maximum_filter maximum_filter1d minimum_filter minimum_filter1d grey_closing grey_dilation "
    "grey_erosion grey_opening black_tophat white_tophat morphological_gradient morphological_laplace median_filter "
    "shift zoom resample decimate",
    "x > 0.5": "binary_closing binary_dilation binary_erosion binary_opening binary_fill_holes "
    "distance_transform_edt label",
    "x, 2, 3": "percentile_filter rank_filter resample_poly",
    "x, w": "convolve correlate convolve2d correlate2d fftconvolve oaconvolve affine_transform",
    "x, [x * 9, x * 99]": "map_coordinates",
    "x, (x * 4).astype(int), [1, 2]": "mean sum_labels variance standard_deviation",
    "[1, 2], [1, 0.5], x": "lfilter filtfilt",
    "SOS, x": "sosfilt sosfiltfilt",
    "x, 5, 2": "savgol_filter",
    "[1, 2], x, 2, 3": "upfirdn",
    "x, x * x": "csd",
    "x, x * x, nperseg=32": "coherence",
    "x + 1j": "istft",
    "x @ x.T": "lu_factor cho_factor",
    "x[:, :20] / 9": "expm",
    "(x @ x.T, False), x": "cho_solve",
    "(x @ x.T, np.arange(20, dtype='i')), x": "lu_solve",
    "x @ x.T, x": "solve_triangular",
    "x, x + 1": "cdist",
}
CALLS = {name: arguments for arguments, names in ARGUMENTS.items() for name in names.split()}


@pytest.mark.parametrize("path", scipy_catalog.FUNCTIONS)
def test_the_catalog_runs_on_the_device(path):
    module, _, name = path.rpartition(".")
    text, names = f"module.{name}({CALLS.get(name, 'x')})", {"np": numpy, "SOS": SOS, "w": DATA[:2, :2]}
    expected = eval(text, {**names, "module": resolve_name(module), "x": DATA})
    with accelerated("cpu", large=8):
        lines.seen.clear()
        found = eval(text, {**names, "module": mirrored(resolve_name(module)), "x": np.array(DATA)})
        assert [line.reasons for line in lines.seen.values() if line.on_device] == [{}]
        if name == "cho_factor":  # SciPy's versions differ in the unused triangle, and in the type of the flag
            expected = numpy.triu(expected[0]), bool(expected[1])
        assert_alike(found, expected)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])
def test_a_solver_takes_scipys_matrix_to_the_device(name):
    matrix = scipy.sparse.diags_array([-1.0, 4.0, -1.0], offsets=[-1, 0, 1], shape=(300, 300))
    with accelerated("cpu", large=8):
        found = getattr(mirrored(scipy.sparse.linalg), name)(matrix, DATA[0], rtol=1e-9)
        assert is_on_device(found[0])
        assert_alike(found, getattr(scipy.sparse.linalg, name)(matrix, DATA[0], rtol=1e-9))


def test_a_pipeline_stays_on_the_device_and_outputs_are_filled(eager):
    def pipeline(xp, ndimage, special):
        out = xp.empty(DATA.shape, "f")
        ndimage.sobel(special.erf(xp.array(DATA, "f")), output=out)
        return out

    with counting(eager) as counts:
        found = pipeline(np, mirrored(scipy).ndimage, mirrored(scipy).special)
    assert is_on_device(found)
    assert not counts["bytes_downloaded"]
    assert_alike(found, pipeline(numpy, scipy.ndimage, scipy.special))


def test_small_arrays_and_what_we_lack_go_to_scipy(thrifty):
    ndimage, large = mirrored(scipy.ndimage), np.array(numpy.tile(DATA, (20, 1)))
    with counting(thrifty) as counts:
        assert type(ndimage.sobel(DATA)) is numpy.ndarray
        assert_alike(ndimage.fourier_shift(large, 2), scipy.ndimage.fourier_shift(numpy.array(large), 2))
    assert not counts["launches"]


@pytest.mark.parametrize("by_name", [True, False])
def test_a_distance_transform_fills_the_arrays_that_it_is_given(by_name):
    def filled(xp, ndimage):
        outputs = {"distances": xp.zeros(DATA.shape), "indices": xp.zeros((2, *DATA.shape), "i4")}
        given = () if by_name else outputs.values()
        ndimage.distance_transform_edt(
            xp.arange(6000).reshape(20, 300), None, True, True, *given, **outputs if by_name else {}
        )
        return [x.tolist() for x in outputs.values()]

    with accelerated("cpu", large=8):
        assert filled(np, mirrored(scipy.ndimage)) == filled(numpy, scipy.ndimage)
