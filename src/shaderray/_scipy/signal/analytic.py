"""The analytic signal, whose spectrum has no negative frequencies."""

import operator

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.fft.transforms import ifft, rfft
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import along
from shaderray._scipy.fft.arguments import as_floats


@macro
def _analytic(x: Array, n: int, axis: int) -> Array:
    z = rfft(x, n, axis)
    frequencies = along(build.iota(n // 2 + 1, x.device), axis, x.ndim)
    return ifft(where((frequencies == 0) | (frequencies == (n + 1) // 2), z, z + z), n, axis)


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """Return the analytic signal of `N` points: `x`, with its Hilbert transform as the imaginary part.

    >>> sr.scipy.signal.hilbert([2.0, 1, 0, 1]).imag
    Array([ 0.,  1.,  0., -1.])
    """
    (x,) = as_arrays("hilbert", x)
    if x.dtype.kind == "c":
        raise ValueError(f"hilbert: x must be real, not {x.dtype}")
    axis = normalize_axis_index(axis, x.ndim, "hilbert")
    if (n := x.shape[axis] if N is None else operator.index(N)) < 1:
        raise ValueError(f"hilbert: N must be positive, not {n}")
    return _analytic(as_floats(x), n, axis)
