"""The public `asarray` and `array`. To call them is to ask for bare values, so they drop labels without a warning.

Our own functions convert their operands with those in `conversion`, which warn.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shaderray._array import conversion
from shaderray._array.arguments import refuse, unless
from shaderray._array.labels import is_labelled
from shaderray._array.ndarray import SCALAR, Array, ArrayLike, DeviceLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import supported
from shaderray._graph.node import in_use
from shaderray._graph.tracing import hiding
from shaderray._numpy.math.arithmetic import isfinite

__all__ = ["array", "asanyarray", "asarray", "asarray_chkfinite", "require"]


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


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike = None, order: str | None = None) -> Array:
    """As `asarray`, but raise for a NaN or an infinity. This waits, except under `jit` and `vmap`.

    >>> sr.asarray_chkfinite([1.0, 2.0])
    Array([1., 2.])
    """
    x = asarray(a, dtype, order)
    if x.dtype.kind in "fc":
        is_wrong, error = ~isfinite(x).all(), ValueError("asarray_chkfinite: array must not contain infs or NaNs")
        if hiding(in_use(is_wrong._cell).node):
            x = unless(is_wrong, x, error)
        elif is_wrong:
            raise error
    return x


_REQUIREMENTS = {
    word: word[0]
    for word in "C C_CONTIGUOUS CONTIGUOUS F F_CONTIGUOUS FORTRAN A ALIGNED W WRITEABLE O OWNDATA E ENSUREARRAY".split()
}


def require(
    a: ArrayLike, dtype: DTypeLike = None, requirements: str | Iterable[str] | None = None, *, like: None = None
) -> Array:
    """Return `a` as an array whose `flags` meet some requirements, such as "C" and "W". It is copied only if need be.

    >>> sr.require(sr.ones((2, 3)), requirements="F").strides
    (8, 16)
    """
    letters = {_REQUIREMENTS[word.upper()] for word in requirements or ()} - {"E"}
    if letters >= {"C", "F"}:
        raise ValueError('require: cannot specify both "C" and "F" order')
    order = "F" if "F" in letters else "C" if "C" in letters else None
    x = asarray(a, dtype, order, like=like)
    return x if all(x.flags[letter] for letter in letters) else x.copy(order or "A")
