"""Values between elements, which lie at whole numbers. Both the splines and `sr.image` sample in this way."""

from collections.abc import Callable, Sequence
from functools import partial

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import INT32
from shaderray._numpy.math.arithmetic import floor


def cell_of(place: Array) -> tuple[Array, Array]:
    """Return the element at or before a place that int32 holds, and how far on towards the next one it is."""
    whole = floor(place)
    return build.cast(whole, INT32), place - whole


def blended(read: Callable[..., Array], taps: int, mixes: Sequence[Callable[..., Array]]) -> Array:
    """Mix the values `read(i, j, ...)`, with so many `taps` along each axis, from the last axis to the first."""
    return mixes[0](*[blended(partial(read, k), taps, mixes[1:]) for k in range(taps)]) if mixes else read()
