"""Means and variances. The name of the operation picks the variant: "nan..." skips NaN, "...std" takes the root."""

import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import as_float
from shaderray._array.conversion import cast, common_device, on_device, widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, DType, real_dtype, supported
from shaderray._graph.view import Shape
from shaderray._numpy.indexing import where_clip
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.arithmetic import add, sqrt
from shaderray._numpy.reductions.reduce import as_mask, axes_of, finish, fold, length_along, reduce_by, restore_axes
from shaderray._numpy.reductions.sums_extremes import count_true
from shaderray._numpy.unused_gradients import flat_at_zero


def inexact(dtype: DType) -> DType:
    """Return the dtype of the mean of such elements."""
    return dtype if dtype.kind in "fc" else FLOAT64


def spread_weights(operation: str, weights: ArrayLike, x: Array, axis: Any) -> Array:
    """Return in the shape of `x` weights that have that shape, or the shape of its axes `axis`."""
    given = on_device(weights, x.device, operation)
    if given.shape == x.shape:
        return given
    if axis is None:
        raise TypeError(f"{operation}: weights of shape {given.shape}, for an array of shape {x.shape}, need an axis")
    axes = normalize_axis_tuple(axis, x.ndim, operation)
    if given.shape != tuple(x.shape[place] for place in axes):
        raise ValueError(f"{operation}: weights of shape {given.shape} do not match axis={axis} of shape {x.shape}")
    return build.stretch(moveaxis(given[(..., *(None,) * (x.ndim - given.ndim))], range(given.ndim), axes), x.shape)


def _counted(operation: str, x: Array, dtype: DType, where: ArrayLike) -> Array | None:
    """Return which elements count, or None for all."""
    mask = None if where is True else as_mask(where, x, operation)
    if not operation.startswith("nan") or x.dtype.kind not in "fc":
        return mask
    if dtype.kind not in "fc":
        raise TypeError(f"{operation}: for an array of {x.dtype}, dtype must be able to hold NaN, unlike {dtype}")
    is_number = build.apply("equal", BOOL, x, x)
    return is_number if mask is None else mask & is_number


def _quotient(operation: str, x: Array, axes: Shape, dtype: DType, mask: Array | None, ddof: Any = 0) -> Array:
    """Return the sum in `dtype` over the count less `ddof`. It stays in float32 if `dtype` is float16."""
    dtype, ddof = FLOAT32 if dtype == FLOAT16 else dtype, as_float(ddof, operation)
    if mask is None:
        total = reduce_by(add, operation, x, axes, dtype)
        return build.cast(total / max(length_along(x, axes) - ddof, 0), total.dtype)
    # Where float64 is emulated, counting in it would cost more than a second pass.
    if x.size and (dtype == FLOAT32 or (dtype == FLOAT64 and x.device._backend.target.float64)):
        terms = build.apply(primitives.TALLY, COMPLEX64 if dtype == FLOAT32 else COMPLEX128, mask, cast(x, dtype))
        both = fold("add", terms, axes)
        if not ddof:
            return build.apply(primitives.TALLIED_MEAN, dtype, both)
        total, count = (build.apply(part, dtype, both) for part in ("real", "imag"))
    else:
        total = reduce_by(add, operation, x, axes, dtype, where=mask)
        count = build.cast(count_true(as_mask(mask, x, operation), axes), real_dtype(inexact(total.dtype)))
    divisor = where_clip.where(count > ddof, count - ddof, np.nan if operation.startswith("nan") else 0)
    return build.cast(total / divisor, total.dtype)


def _mean(operation: str, x: Array, axes: Shape, dtype: DType, where: ArrayLike) -> Array:
    return build.cast(_quotient(operation, x, axes, dtype, _counted(operation, x, dtype, where)), dtype)


def _spread(
    operation: str, x: Array, axes: Shape, dtype: DTypeLike, where: ArrayLike, ddof: float, mean: ArrayLike
) -> Array:
    summed = inexact(x.dtype) if dtype is None else supported(dtype, operation)
    mask = _counted(operation, x, summed, where)
    if mean is None:
        mean = restore_axes(_quotient(operation, x, axes, summed, mask), axes)
    deviations = widened(x) - mean
    squares = deviations.real**2 + deviations.imag**2 if deviations.dtype.kind == "c" else deviations**2
    wanted = real_dtype(summed) if dtype is None else summed
    result = _quotient(operation, squares, axes, wanted, mask, ddof)
    return cast(sqrt(flat_at_zero(result)) if operation.endswith("std") else result, wanted)


_mean_at_once, _spread_at_once = macro(_mean), macro(_spread)


def mean_of(
    operation: str, a: ArrayLike, axis: Any, dtype: DTypeLike, out: Array | None, keepdims: bool, where: ArrayLike
) -> Array:
    x = on_device(a, common_device((a, out, where), operation), operation)
    axes = axes_of(x, axis, operation)
    wanted = inexact(x.dtype) if dtype is None else supported(dtype, operation)
    if not length_along(x, axes):
        warnings.warn("Mean of empty slice", RuntimeWarning, stacklevel=3)
    average = _mean_at_once if dtype is None else _mean  # a cast to `dtype` may have to warn
    return finish(average(operation, x, axes, wanted, where), axes, keepdims, out, operation)


def spread_of(
    operation: str,
    a: ArrayLike,
    axis: Any,
    dtype: DTypeLike,
    out: Array | None,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike,
    correction: float | None,
) -> Array:
    if correction is not None and decide(ddof != 0):
        raise ValueError(f"{operation}: takes ddof or correction, but not both: {ddof} and {correction}")
    ddof = ddof if correction is None else correction
    x = on_device(a, common_device((a, out, where, mean), operation), operation)
    axes = axes_of(x, axis, operation)
    if decide(length_along(x, axes) <= ddof):
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=3)
    spread = _spread_at_once if dtype is None else _spread
    return finish(spread(operation, x, axes, dtype, where, ddof, mean), axes, keepdims, out, operation)
