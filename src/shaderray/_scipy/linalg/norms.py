"""SciPy's norm, which is NumPy's with a check, and with a length that does not overflow."""

from math import inf
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, is_among
from shaderray._graph.dtypes import FLOAT16
from shaderray._numpy.custom_gradients import detached
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg import norms
from shaderray._numpy.linalg.spectra import near_one
from shaderray._numpy.linalg.stacks import as_matrices, divided
from shaderray._numpy.manipulation.shapes import expand_dims, moveaxis
from shaderray._numpy.math.arithmetic import isfinite
from shaderray._numpy.unused_gradients import flat_at_zero
from shaderray._scipy.linalg.arguments import finite
from shaderray._scipy.linalg.singular_values import singular_values


def _length(x: Array) -> Array:
    """Scale by a power of two first, as BLAS does, so that the squares stay in range."""
    unit = near_one(detached(x)[None])[1][0]
    unit = where(isfinite(unit), unit, 1)
    return build.as_result(norms.norm(divided(x, unit)) * unit)


def _spectral(x: Array, order: Any, axes: tuple[int, ...]) -> Array:
    """Each of these norms is one of the vector of singular values."""
    values = flat_at_zero(singular_values(as_matrices(moveaxis(x, axes, (-2, -1)), "norm"), "norm"))
    return norms.norm(values, 1 if order == "nuc" else inf if decide(order > 0) else -inf, axis=-1)


def norm(a: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True) -> Array:
    """Return the norms of the vectors along one axis, or of the matrices along two.

    >>> sr.scipy.linalg.norm([3 * 2.0**600, 4 * 2.0**600]).item() / 2.0**600
    5.0
    """
    x = finite("norm", check_finite, as_arrays("norm", a)[0])
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim, "norm")
    if len(axes) == 2 and is_among(ord, 2, -2, "nuc"):
        found = _spectral(x, ord, axes)
        return expand_dims(found, axes) if decide(keepdims) else found
    is_scaled = x.ndim == 1 and x.size > 0 and x.dtype.kind in "fc" and x.dtype != FLOAT16
    if is_scaled and axis is None and is_among(ord, None, 2) and not decide(keepdims):
        return _length(x)
    return norms.norm(x, ord, axis, keepdims)
