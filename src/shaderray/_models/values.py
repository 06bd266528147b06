"""The values that pass between operators: NumPy arrays for shapes and small constants, and our arrays for all else."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array
from shaderray._devices.registry import resolve, using

# An Array or a NumPy array. None stands for an input that is left out, and formats add their own, such as lists.
Value: TypeAlias = Any

# Sizes, axes and indices are integers. Of floats, operators need to know only a few: scales, limits, thresholds.
_HOST_INTEGERS, HOST_FLOATS = 512, 16


def is_small(x: Array | NDArray[Any]) -> bool:
    return x.dtype.kind not in "biufc" or x.size <= (HOST_FLOATS if x.dtype.kind in "fc" else _HOST_INTEGERS)


def placed(value: Value) -> Value:
    """Return host data where it belongs: a small constant stays, and a weight goes to the default device."""
    if not isinstance(value, np.ndarray | np.generic):
        return value
    return np.asarray(value) if is_small(np.asarray(value)) else asarray(value)


def known(value: Value) -> Any:
    """Return a value that decides a shape or a branch as Python's numbers, in nested lists. None stays None.

    If it was computed on the device this downloads it, and the model runs without replay.
    """
    return None if value is None else np.asarray(value).tolist()


def known_list(value: Value) -> Any:
    """As `known`, as one flat list. A matrix has no one order to be read in, so it is refused."""
    if sum(size > 1 for size in np.shape(value)) > 1:
        raise ValueError(f"needs a list of numbers, not an array of shape {value.shape}")
    return None if value is None else np.asarray(value).ravel().tolist()


def known_item(value: Value, default: Any = None) -> Any:
    """As `known`, for a value of one element."""
    return default if value is None else np.asarray(value).item()


def results_of(function: Callable[..., Any], values: Sequence[Value]) -> tuple[Value, ...]:
    results = function(*values)
    return tuple(map(placed, results if isinstance(results, tuple) else (results,)))


def folded(function: Callable[..., Any], values: Sequence[Value]) -> tuple[Value, ...]:
    """As `results_of`, but small results of host values are computed on the host, and stay there.

    The cpu device does that, so no operator is written twice. Being lazy, it has done nothing for a large result.
    """
    if all(value is None or isinstance(value, np.ndarray) for value in values):
        with using(resolve("cpu")):
            results = results_of(function, values)
        if all(x is None or (isinstance(x, Array | np.ndarray) and is_small(x)) for x in results):
            return tuple(None if x is None else np.asarray(x) for x in results)
    return results_of(function, values)
