"""What the accelerator knows of SciPy's functions. `scipy.special` needs no entry, since its ufuncs dispatch."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from shaderray._accel import costs
from shaderray._accel.catalog import Kind, Routine, routine_for
from shaderray._accel.costs import Estimate, passes


def _each(module: str, names: str, estimate: Estimate) -> dict[str, Estimate]:
    return {f"scipy.{module}.{name}": estimate for name in names.split()}


_FORWARD = "fft fft2 fftn rfft rfft2 rfftn dct dctn dst dstn"

FUNCTIONS = {
    **_each("fft", f"{_FORWARD} i{_FORWARD.replace(' ', ' i')}", costs.fourier),
    **_each(
        "ndimage",
        "convolve convolve1d correlate correlate1d gaussian_filter gaussian_filter1d gaussian_gradient_magnitude "
        "gaussian_laplace laplace prewitt sobel uniform_filter uniform_filter1d maximum_filter maximum_filter1d "
        "minimum_filter minimum_filter1d grey_closing grey_dilation grey_erosion grey_opening black_tophat "
        "white_tophat morphological_gradient morphological_laplace spline_filter spline_filter1d",
        passes(25, 20),
    ),
    **_each("ndimage", "binary_closing binary_dilation binary_erosion binary_opening", passes(80, 20)),
    **_each("ndimage", "median_filter percentile_filter rank_filter", passes(150, 40)),
    **_each("ndimage", "affine_transform map_coordinates rotate shift zoom", passes(100, 80)),
    **_each("ndimage", "binary_fill_holes distance_transform_edt label", passes(100, 100, waits=4)),
    **_each("ndimage", "mean sum_labels variance standard_deviation", passes(12, 20, waits=2)),
    **_each("signal", "convolve correlate fftconvolve oaconvolve hilbert resample", passes(30, 20)),
    **_each("signal", "convolve2d correlate2d medfilt medfilt2d", passes(80, 20)),
    **_each("signal", "lfilter sosfilt filtfilt sosfiltfilt savgol_filter detrend", passes(10, 40)),
    **_each("signal", "resample_poly upfirdn decimate", passes(15, 40)),
    **_each("signal", "welch periodogram csd coherence spectrogram stft istft", passes(25, 30, waits=1)),
}


def of_function(path: str, real: Callable[..., Any]) -> Routine:
    module, _, name = path.rpartition(".")
    ours = getattr(import_module(f"shaderray.{module}"), name)
    routine = routine_for(path, (Kind.COMPUTING, FUNCTIONS[path]), real, ours)
    return replace(routine, device=_with_python_integers(ours)) if name == "label" else routine


def _with_python_integers(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose last result is a count, which SciPy gives as Python's integer."""

    def call(*args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        return (*result[:-1], int(result[-1])) if isinstance(result, tuple) else int(result)

    return call
