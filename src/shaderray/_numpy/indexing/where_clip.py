"""Choosing among elements."""

from typing import Any, overload

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays, common_device, on_device, promote
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, type_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._numpy.math.arithmetic import maximum, minimum, positive

__all__ = ["clip", "where"]


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Array | tuple[Array, ...]:
    """Return `x` where `condition` is true, and `y` elsewhere. Without them, it is `nonzero`.

    >>> sr.where(sr.asarray([True, False]), 1.5, -1)
    Array([ 1.5, -1. ])
    """
    if x is None and y is None:
        return as_arrays("where", condition)[0].nonzero()
    if x is None or y is None:
        raise ValueError("where: give both of x and y, or neither")
    device = common_device((condition, x, y), "where")
    mask = build.cast(on_device(condition, device, "where"), BOOL)
    are_alike = type(x) is type(y) is Array and x._view[0] is y._view[0]
    chosen, otherwise = (x, y) if are_alike else promote("where", x, y, device=device)
    return build.apply(primitives.WHERE, chosen.dtype, mask, chosen, otherwise)


def clip(
    a: ArrayLike,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    out: Array | None = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
    **keywords: Any,
) -> Array:
    """Return `a` limited to a range. A bound of None is no bound.

    >>> sr.clip(sr.arange(5), 1, 3)
    Array([1, 1, 2, 3, 3])
    """
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("clip: give the bounds as a_min and a_max, or as min and max, but not both ways")
    low, high = a_min if min is None else min, a_max if max is None else max
    x = on_device(a, common_device((a, low, high), "clip"), "clip")
    if x.dtype.kind in "iu":
        low = None if issubclass(type_of(low), int) and decide(low <= np.iinfo(x.dtype).min) else low
        high = None if issubclass(type_of(high), int) and decide(high >= np.iinfo(x.dtype).max) else high
    if low is None:
        return positive(x, out=out, **keywords) if high is None else minimum(x, high, out=out, **keywords)
    if high is None:
        return maximum(x, low, out=out, **keywords)
    x, low, high = promote("clip", x, low, high)
    return minimum(maximum(x, low), high, out=out, **keywords)
