"""Means and variances. Callers name the operation, so that the functions that skip NaN can share these."""

import warnings
from typing import Any

from shaderray._graph.dtypes import FLOAT16, FLOAT32, FLOAT64, DType, real_dtype, supported
from shaderray._graph.view import Shape
from shaderray._numpy import build
from shaderray._numpy.conversion import cast, common_device, on_device
from shaderray._numpy.elementwise import add, maximum, sqrt
from shaderray._numpy.folding import as_mask, axes_of, finish, length_along, reduce_by, restore_axes, widened
from shaderray._numpy.ndarray import Array, ArrayLike, DTypeLike
from shaderray._numpy.reductions import count_true


def inexact(dtype: DType) -> DType:
    """Return the dtype of the mean of such elements."""
    return dtype if dtype.kind in "fc" else FLOAT64


def _quotient(operation: str, x: Array, axes: Shape, dtype: DType, where: ArrayLike, ddof: Any = 0) -> Array:
    """Return the sum in `dtype` over the count less `ddof`. It stays in float32 if `dtype` is float16."""
    total = reduce_by(add, operation, x, axes, FLOAT32 if dtype == FLOAT16 else dtype, where=where)
    if where is not True:
        count = build.cast(count_true(as_mask(where, x, operation), axes), real_dtype(inexact(total.dtype)))
        return build.cast(total / maximum(count - float(ddof), 0), total.dtype)
    return build.cast(total / max(length_along(x, axes) - float(ddof), 0), total.dtype)


def mean_of(
    operation: str, a: ArrayLike, axis: Any, dtype: DTypeLike, out: Array | None, keepdims: bool, where: ArrayLike
) -> Array:
    x = on_device(a, common_device((a, out, where), operation), operation)
    axes = axes_of(x, axis, operation)
    wanted = inexact(x.dtype) if dtype is None else supported(dtype, operation)
    if not length_along(x, axes):
        warnings.warn("Mean of empty slice", RuntimeWarning, stacklevel=3)
    return finish(build.cast(_quotient(operation, x, axes, wanted, where), wanted), axes, keepdims, out, operation)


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
    """Return the variance; or its root, for an `operation` whose name ends in "std"."""
    if correction is not None and ddof != 0:
        raise ValueError(f"{operation}: takes ddof or correction, but not both: {ddof} and {correction}")
    ddof = ddof if correction is None else correction
    x = on_device(a, common_device((a, out, where, mean), operation), operation)
    axes = axes_of(x, axis, operation)
    summed = inexact(x.dtype) if dtype is None else supported(dtype, operation)
    if length_along(x, axes) <= ddof:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=3)
    if mean is None:
        mean = restore_axes(_quotient(operation, x, axes, summed, where), axes)
    deviations = widened(x) - mean
    squares = deviations.real**2 + deviations.imag**2 if deviations.dtype.kind == "c" else deviations**2
    wanted = real_dtype(summed) if dtype is None else summed
    result = _quotient(operation, squares, axes, wanted, where, ddof)
    return finish(cast(sqrt(result) if operation.endswith("std") else result, wanted), axes, keepdims, out, operation)
