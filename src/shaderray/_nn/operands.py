"""Checks of the arguments that layers and image functions share."""

import operator
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.conversion import WEAK, common_device, on_device, promote, widened
from shaderray._array.indexing import as_indices
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT32, FLOAT64, DType
from shaderray._graph.view import Shape
from shaderray._runtime.backend import Device


def real_arrays(operation: str, *values: ArrayLike) -> list[Array]:
    """Return `values` as arrays of one dtype, which is not complex."""
    arrays = promote(operation, *values)
    if arrays[0].dtype.kind == "c":
        raise TypeError(f"{operation}: needs real numbers, not {arrays[0].dtype}")
    return arrays


def floats(operation: str, *values: ArrayLike) -> tuple[DType, list[Array]]:
    """Return the dtype of a result, and `values` in the dtype to compute it in.

    Bools and integers of up to 16 bits give float32, and wider ones float64. float16 is computed in float32.
    """
    device = common_device(values, operation)
    given: list[Any] = [value if type(value) in WEAK else on_device(value, device, operation) for value in values]
    dtype = np.result_type(*([x.dtype for x in given if isinstance(x, Array)] or [FLOAT64]))
    dtype = dtype if dtype.kind in "fc" else np.result_type(dtype, FLOAT32)
    arrays = real_arrays(operation, *(build.cast(x, dtype) if isinstance(x, Array) else x for x in given), 0.0)
    return dtype, [widened(x) for x in arrays[:-1]]


def finished(result: Array, dtype: DType) -> Array:
    return build.as_result(build.cast(result, dtype))


def host_or_device_indices(operation: str, name: str, value: ArrayLike, device: Device) -> Any:
    """Return integers, and leave them where they are: those on the host can be checked at once."""
    indices = as_indices(value, device, operation)
    if indices.dtype.kind == "b":
        raise TypeError(f"{operation}: {name} must be integers, not bool")
    return indices


def index_array(operation: str, name: str, value: ArrayLike, device: Device) -> Array:
    return on_device(host_or_device_indices(operation, name, value, device), device, operation)


def whole_number(operation: str, name: str, value: Any, least: int = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{operation}: {name} must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"{operation}: {name} must be at least {least}, not {number}")
    return number


def space_of(operation: str, x: Array) -> Shape:
    """Return the sizes of the axes between the batch and the channels."""
    if x.ndim < 3:
        raise ValueError(f"{operation}: needs an array of shape (batch, *space, channels), not {x.shape}")
    return x.shape[1:-1]


def per_axis(operation: str, name: str, value: Any, shape: Shape, count: int) -> Shape:
    """Return a positive integer for each of the `count` spatial axes of `shape`, given one or all of them."""
    try:
        numbers = integers(value)
    except TypeError:
        raise TypeError(
            f"{operation}: {name} must be an integer, or one for each spatial axis, not {value!r}"
        ) from None
    if not hasattr(value, "__iter__") or getattr(value, "ndim", None) == 0:
        numbers *= count
    if len(numbers) != count or min(numbers) < 1:
        raise ValueError(
            f"{operation}: {name} {numbers} must hold a positive integer for each of the {count} spatial axes of an "
            f"array of shape {shape}"
        )
    return numbers


def require_choice(operation: str, name: str, value: Any, choices: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{operation}: {name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def require_fit(operation: str, name: str, given: Array, shape: Shape) -> None:
    """Raise unless `given` broadcasts to `shape` without enlarging it."""
    if not build.fits_broadcast(given.shape, shape):
        raise ValueError(f"{operation}: {name} of shape {given.shape} does not broadcast to shape {shape}")
