"""What the accelerator knows of SciPy's functions. `scipy.special` needs no entry, since its ufuncs dispatch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from pkgutil import resolve_name
from typing import Any

from shaderray._accel import costs
from shaderray._accel.catalog import Kind, Routine, routine_for
from shaderray._accel.costs import Estimate, Shapes, Work, factorisation, passes


def _each(module: str, names: str, estimate: Estimate) -> dict[str, Estimate]:
    return {f"scipy.{module}.{name}": estimate for name in names.split()}


def _substitution(shapes: Shapes, _: Sequence[Any]) -> Work:
    side = max(shapes[0])
    return Work(prod(shapes[0]), 3, float(side * prod(shapes[-1])), launches=10 + side // 8, waits=1)


def _pairs(shapes: Shapes, _: Sequence[Any]) -> Work:
    return Work(prod(shapes[0]) * shapes[1][0], launches=4)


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
    **_each("ndimage", "affine_transform rotate shift zoom", passes(100, 80)),
    **_each("ndimage", "map_coordinates", costs.lookups(slice(1, 2), 50, 80)),
    **_each("ndimage", "binary_fill_holes distance_transform_edt label", passes(100, 100, waits=4)),
    **_each("ndimage", "mean sum_labels variance standard_deviation", passes(12, 20, waits=2)),
    **_each("signal", "convolve correlate fftconvolve oaconvolve hilbert resample", passes(30, 20)),
    **_each("signal", "convolve2d correlate2d medfilt medfilt2d", passes(80, 20)),
    **_each("signal", "lfilter sosfilt filtfilt sosfiltfilt savgol_filter detrend", passes(10, 40)),
    **_each("signal", "resample_poly upfirdn decimate", passes(15, 40)),
    **_each("signal", "welch periodogram csd coherence spectrogram stft istft", passes(25, 30, waits=1)),
    **_each("special", "logsumexp softmax", passes(12, 10, waits=1)),
    **_each("linalg", "lu_factor cho_factor", factorisation(0.7, 0.3)),
    **_each("linalg", "expm", factorisation(8, 0.4)),
    **_each("linalg", "lu_solve cho_solve solve_triangular", _substitution),
    **_each("spatial.distance", "cdist", _pairs),
}
SOLVERS = {f"scipy.sparse.linalg.{name}" for name in ("cg", "bicgstab", "gmres")}
FACTORISATIONS = {f"scipy.sparse.linalg.{name}" for name in ("splu", "spilu", "factorized")}
_ITERATIONS = 50  # that a solver is taken to need


def of_function(path: str, real: Callable[..., Any]) -> Routine:
    ours = resolve_name(f"shaderray.{path}")
    routine = routine_for(path, (Kind.COMPUTING, FUNCTIONS[path]), real, ours)
    return replace(routine, device=_with_python_integers(ours)) if path == "scipy.ndimage.label" else routine


def of_solver(path: str, real: Callable[..., Any], matrix: Any) -> Routine:
    """Return the routine that takes the arguments after a sparse matrix of SciPy's."""
    work = Work(_ITERATIONS * matrix.nnz, 1.2, launches=10 * _ITERATIONS, waits=10)
    ours = partial(resolve_name(f"shaderray.{path}"), matrix)
    return Routine(path, Kind.COMPUTING, partial(real, matrix), ours, lambda *_: work)


def _with_python_integers(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose last result is a count, which SciPy gives as Python's integer."""

    def call(*args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        return (*result[:-1], int(result[-1])) if isinstance(result, tuple) else int(result)

    return call
