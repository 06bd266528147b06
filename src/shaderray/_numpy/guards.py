"""Errors that depend on the values on the device."""

from shaderray._graph.dtypes import UINT32
from shaderray._numpy import build
from shaderray._numpy.ndarray import Array


def unless(is_wrong: Array, x: Array, message: str, error: type[Exception] = ValueError) -> Array:
    """Return `x`, such that reading it or anything made of it raises if any of `is_wrong` is true."""
    if not is_wrong.size:
        return x
    return build.checked(x, build.largest(build.cast(is_wrong[None], UINT32)), 1, lambda _: error(message))
