"""SciPy's rules for the dtypes, lengths and axes of a transform, which are not quite NumPy's."""

import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.conversion import as_arrays, widened
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT64
from shaderray._graph.view import Shape
from shaderray._numpy.fft.transforms import Norm, require_norm
from shaderray._scipy.lacking import lacking


def as_floats(x: Array) -> Array:
    """Return float16 as float32, and integers as float64."""
    return widened(x) if x.dtype.kind in "fc" else build.cast(x, FLOAT64)


def operand(name: str, x: ArrayLike, norm: Norm, workers: int | None, plan: Any = None) -> Array:
    """Check the options that every transform has, and return its array."""
    if plan is not None:
        raise lacking(name, "precomputed plans")
    if workers == 0:
        raise ValueError(f"{name}: workers must not be zero")
    require_norm(name, norm)
    return as_floats(*as_arrays(name, x))


def _whole_numbers(name: str, what: str, value: Any) -> Shape:
    try:
        return integers(value)
    except TypeError:
        raise ValueError(f"{name}: {what} must be a scalar or iterable of integers, not {value!r}") from None


def _points(name: str, lengths: Shape) -> Shape:
    if min(lengths, default=1) < 1:
        raise ValueError(f"{name}: invalid number of data points ({list(lengths)}) specified")
    return lengths


def chosen_axes(name: str, x: Array, axes: Any) -> Shape:
    """Return `axes`, none of them negative; by default, all."""
    given = range(x.ndim) if axes is None else _whole_numbers(name, "axes", axes)
    if not all(-x.ndim <= axis < x.ndim for axis in given):
        raise ValueError(f"{name}: axes exceeds dimensionality of input: {tuple(given)} for shape {x.shape}")
    if len(set(found := tuple(axis % x.ndim for axis in given))) < len(found):
        raise ValueError(f"{name}: all axes must be unique, not {tuple(given)}")
    return found


def lengths_and_axes(name: str, x: Array, s: Any, axes: Any) -> tuple[Shape, Shape]:
    """Return the number of points along each axis that is transformed, and those axes."""
    chosen = chosen_axes(name, x, axes)
    lengths = (-1,) * len(chosen) if s is None else _whole_numbers(name, "shape", s)
    if axes is None and len(lengths) > x.ndim:
        raise ValueError(f"{name}: shape requires more axes than are present: s={lengths} for shape {x.shape}")
    if axes is not None and len(lengths) != len(chosen):
        raise ValueError(
            f"{name}: when given, axes and shape arguments have to be of the same length, not {chosen} and {lengths}"
        )
    chosen = chosen[len(chosen) - len(lengths) :]
    return _points(name, tuple(x.shape[axis] if n == -1 else n for n, axis in zip(lengths, chosen))), chosen


def length_and_axis(name: str, x: Array, n: int | None, axis: int) -> tuple[Shape, Shape]:
    """As `lengths_and_axes`, for one axis."""
    axis = normalize_axis_index(axis, x.ndim, name)
    return _points(name, (x.shape[axis] if n is None else operator.index(n),)), (axis,)
