"""Numbers that are evenly spaced on a logarithmic scale."""

import math

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import asarray, common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64, supported
from shaderray._numpy.creation.arrays import linspace
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.inspection import ndim, where_it_is
from shaderray._numpy.manipulation.shapes import along, moveaxis
from shaderray._numpy.math.transcendental import exp, power

__all__ = ["geomspace", "logspace"]


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """Return `base` to the powers `linspace(start, stop, num)`.

    >>> sr.logspace(0, 3, 4, base=2)
    Array([1., 2., 4., 8.])
    """
    device = common_device((start, stop, base), "logspace")
    if ndim(base):  # then NumPy gives Python's numbers dtypes of their own
        start, stop, base = where_it_is(start), where_it_is(stop), on_device(base, device, "logspace")[..., None]
    exponents = linspace(start, stop, num, endpoint, axis=-1, device=device)
    is_narrow = dtype is not None and np.dtype(dtype).char in "ef" and exponents.dtype == FLOAT64
    if is_narrow and type(base) in (int, float) and 1 < base < math.inf:
        # The spare precision covers the error of this, which compiles several times faster where it is emulated.
        return asarray(moveaxis(exp(exponents * math.log(base)), -1, axis), dtype)
    return asarray(moveaxis(power(base, exponents), -1, axis), dtype)


def geomspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, dtype: DTypeLike = None, axis: int = 0
) -> Array:
    """Return `num` numbers from `start` to `stop`, each a constant multiple of the one before.

    >>> sr.geomspace(-1, -100, 3)
    Array([  -1.,  -10., -100.])
    """
    device, error = common_device((start, stop), "geomspace"), ValueError("geomspace: an end cannot be zero")
    ends = [unless(end == 0, end, error) for end in map(where_it_is, (start, stop))]
    working = supported(np.result_type(*(end.dtype for end in ends), np.dtype(dtype), 1.0), "geomspace")
    first, last = (end.astype(working) for end in ends)
    # Turning the start onto the positive axis keeps the logarithms of negative ends real. NumPy's functions leave
    # ends that are on the host there.
    with np.errstate(all="ignore"):
        turn = np.sign(first)
        logarithms = [on_device(np.log10(end / turn), device, "geomspace") for end in (first, last)]
    narrow = dtype if dtype is not None and np.dtype(dtype).kind == working.kind == "f" else None
    numbers = logspace(logarithms[0], logarithms[1], num, endpoint, dtype=narrow) * turn
    places = along(build.iota(len(numbers), device), 0, numbers.ndim)
    if decide(endpoint):
        numbers = where(places == num - 1, last, numbers)
    return asarray(moveaxis(where(places == 0, first, numbers), 0, axis), dtype)
