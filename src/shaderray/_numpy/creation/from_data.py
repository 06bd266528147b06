"""The public `asarray` and `array`. To call them is to ask for bare values, so they drop labels without a warning.

Our own functions convert their operands with those in `conversion`, which warn.
"""

from typing import Any

import numpy as np

from shaderray._array import conversion
from shaderray._array.arguments import refuse
from shaderray._array.labels import is_labelled
from shaderray._array.ndarray import SCALAR, Array, ArrayLike, DeviceLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import supported

__all__ = ["array", "asanyarray", "asarray"]


def _bare(value: Any, dtype: DTypeLike) -> Any:
    if is_labelled(value):
        return np.asarray(value, None if dtype is None else supported(dtype, "asarray"))
    if isinstance(value, list | tuple) and next(conversion.arrays_within(value), None) is not None:
        return [_bare(item, dtype) for item in value]  # beside one of our arrays, each item is converted alone
    return value


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    like: None = None,
) -> Array:
    """Return `a` as an array. Host data is copied to the device at once, so later changes to it are not seen.

    >>> sr.asarray([1, 2], dtype=sr.float32)
    Array([1., 2.], dtype=float32)
    """
    if type(a) is Array and a._mode != SCALAR and dtype is order is device is like is copy is None:
        return a
    return conversion.asarray(_bare(a, dtype), dtype, order, device=device, copy=copy, like=like)


asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: None = None,
    device: DeviceLike = None,
) -> Array:
    """Return a new array of `object`.

    >>> sr.array([1, 2], ndmin=2)
    Array([[1, 2]])
    """
    refuse("array", ndmax=ndmax if decide(ndmax) else None)
    x = asarray(object, dtype, order, device=device, copy=copy, like=like)
    return conversion.with_rank(x, ndmin)
