"""Checks of the arguments that many functions share."""

import operator
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build, checks
from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import UINT32
from shaderray._graph.tracing import Purpose
from shaderray._graph.view import Shape

MOST_DIMENSIONS = 64  # NumPy's
_INDEX_MODES = ("clip", "wrap", "raise")  # in the order of NumPy's numbers for them


def integers(value: Any) -> Shape:
    """Return one integer, or a sequence of them, as a tuple."""
    if type(value) is tuple:
        return tuple(map(operator.index, value))
    if getattr(value, "ndim", None) == 0 or not hasattr(value, "__iter__"):
        return (operator.index(value),)
    return tuple(map(operator.index, value.tolist() if isinstance(value, Array) else value))


def as_shape(value: Any, operation: str) -> Shape:
    shape = integers(value)
    if shape and min(shape) < 0:
        raise ValueError(f"{operation}: negative dimensions are not allowed, as in {shape}")
    if len(shape) > MOST_DIMENSIONS:
        raise ValueError(f"{operation}: {len(shape)} dimensions are more than the {MOST_DIMENSIONS} supported")
    return shape


def require_rank(x: Array, least: int, operation: str) -> Array:
    if x.ndim < least:
        raise ValueError(f"{operation}: needs an array of {least} or more dimensions, not one of shape {x.shape}")
    return x


def axis_order(x: Array, order: str | None, operation: str) -> Shape:
    """Return the axes of `x` in the order that NumPy's `order` argument lays them out, outermost first."""
    letter = order.upper() if isinstance(order, str) else "K" if order is None else order
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"{operation}: order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    forward = tuple(range(len(x._view[1])))
    if letter == "C" or (letter != "F" and x._view.is_contiguous()):
        return forward
    if letter == "F" or x._view.transpose(forward[::-1]).is_contiguous():
        return forward[::-1]
    return forward if letter == "A" else x._view.memory_order()


def mode_name(mode: Any, numbered: tuple[str, ...] = _INDEX_MODES) -> Any:
    """Return the name of a `mode` that is given by NumPy's number for it, and any other as it is."""
    if mode is None and numbered is _INDEX_MODES:
        return "raise"
    is_number = isinstance(mode, Integral) and not isinstance(mode, bool) and 0 <= int(mode) < len(numbered)
    return numbered[mode] if is_number else mode


def refuse(operation: str, **arguments: Any) -> None:
    """Raise for any of these arguments of NumPy's that was given, since none of them is supported."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{operation}: shaderray does not support the argument {name}={value!r}")


def to_host(value: Any, operation: str, purpose: Purpose = Purpose.COMPUTING) -> NDArray[Any]:
    """Return an argument as a NumPy array. By default a result rests on it, so `grad` refuses one that it follows."""
    return value._read(operation, purpose) if isinstance(value, Array) else np.asarray(value)


def as_float(value: Any, operation: str) -> float:
    """Return an option that has no gradient, such as `ddof`."""
    return float(value._number(operation, Purpose.COMPUTING) if isinstance(value, Array) else value)


def unless(is_wrong: Any, value: Any, error: Exception) -> Any:
    """Return `value`, or raise if any of `is_wrong` is true: at once on the host, and on a device when it is read."""
    if not isinstance(is_wrong, Array):
        if decide(is_wrong.any()):
            raise error
    elif is_wrong.size:
        return checks.checked(value, checks.largest(build.cast(is_wrong, UINT32)), 1, lambda _: copy(error))
    return value
