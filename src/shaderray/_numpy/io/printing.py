"""Arrays as text, in NumPy's format and under its print options."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.tracing import Purpose
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where

__all__ = [
    "array2string", "array_repr", "array_str", "format_float_positional", "format_float_scientific", "get_printoptions",
    "printoptions", "set_printoptions",
]  # fmt: skip


def _shown(x: Array) -> tuple[NDArray[Any], int]:
    """Return the elements that NumPy would print, and the threshold under which it prints them so."""
    options = np.get_printoptions()
    if x.size <= options["threshold"]:
        return x._read("printing", Purpose.LOOKING), options["threshold"]
    edge = options["edgeitems"]
    for axis, size in enumerate(x.shape):
        if size > 2 * edge + 1:
            places = build.iota(2 * edge + 1, x.device)
            x = pick(x, axis, where(places <= edge, places, places - places.size))
    return x._read("printing", Purpose.LOOKING), 0


def _with_threshold(threshold: int) -> AbstractContextManager[Any]:
    """NumPy resets the formatter whenever options are set without one."""
    return np.printoptions(threshold=threshold, formatter=np.get_printoptions()["formatter"])


def array_repr(arr: ArrayLike, *args: Any, **keywords: Any) -> str:
    """Return `repr(arr)`. The arguments are NumPy's.

    >>> sr.array_repr(sr.asarray([1 / 3]), precision=2)
    'Array([0.33])'
    """
    if not isinstance(arr, Array):
        return np.array_repr(arr, *args, **keywords)
    if callable(override := np.get_printoptions().get("override_repr")):
        return str(override(arr))
    data, threshold = _shown(arr)
    with _with_threshold(threshold):
        text = np.array_repr(data, *args, **keywords)
    return "A" + text[1:].replace(f"shape={data.shape}", f"shape={arr.shape}")


def array_str(a: ArrayLike, *args: Any, **keywords: Any) -> str:
    """Return `str(a)`. The arguments are NumPy's.

    >>> sr.array_str(sr.asarray([1 / 3]), precision=2)
    '[0.33]'
    """
    if not isinstance(a, Array):
        return np.array_str(a, *args, **keywords)
    data, threshold = _shown(a)
    with _with_threshold(threshold):
        return np.array_str(data, *args, **keywords)


def array2string(a: ArrayLike, *args: Any, **keywords: Any) -> str:
    """Return the elements as text. The arguments are NumPy's.

    >>> sr.array2string(sr.arange(3), separator=",")
    '[0,1,2]'
    """
    return np.array2string(to_host(a, "array2string", Purpose.LOOKING), *args, **keywords)


def _number(x: ArrayLike) -> Any:
    return to_host(x, "formatting", Purpose.LOOKING)[()]


def format_float_positional(x: ArrayLike, *args: Any, **keywords: Any) -> str:
    """Return one float as text, without an exponent. The arguments are NumPy's.

    >>> sr.format_float_positional(sr.asarray(0.1, sr.float32))
    '0.1'
    """
    return np.format_float_positional(_number(x), *args, **keywords)


def format_float_scientific(x: ArrayLike, *args: Any, **keywords: Any) -> str:
    """Return one float as text, with an exponent. The arguments are NumPy's.

    >>> sr.format_float_scientific(sr.asarray(0.1, sr.float32))
    '1.e-01'
    """
    return np.format_float_scientific(_number(x), *args, **keywords)
