"""Copying with padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import as_shape
from shaderray._array.assignment import as_value
from shaderray._array.conversion import WEAK, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, on_host, type_of
from shaderray._compiler.limits import MOST_POSITIONS
from shaderray._graph.dtypes import INT64, UINT32
from shaderray._graph.view import Shape
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.math.arithmetic import maximum, minimum

__all__ = ["pad", "pad_to"]

_KEYWORDS = {"constant": {"constant_values"}, "reflect": {"reflect_type"}, "symmetric": {"reflect_type"}}
_MODES = ("constant", "edge", "reflect", "symmetric", "wrap", "empty")
_OTHER_NUMPY_MODES = ("linear_ramp", "maximum", "mean", "median", "minimum")


def _pairs(value: Any, rank: int, name: str) -> Any:
    """Return `value`, a NumPy array or ours, as a (before, after) pair for each axis."""
    if not build.fits_broadcast(value.shape, (rank, 2)) and value.size > 1:
        raise ValueError(f"pad: {name} of shape {value.shape} does not give a pair for each of {rank} axes")
    stretch = build.stretch if isinstance(value, Array) else np.broadcast_to
    return stretch(value.reshape(()) if value.size == 1 else value, (rank, 2))


def _widths(pad_width: Any, rank: int) -> list[list[int]]:
    pair = (pad_width,) * 2 if type(pad_width) is int else pad_width
    if type(pair) is tuple and len(pair) == 2 and type(pair[0]) is type(pair[1]) is int and min(pair) >= 0:
        return [list(pair)] * rank
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, rank, "pad"): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(rank)]
    widths = np.asarray(pad_width)
    if not rank and not widths.size:
        return []
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must be of integral type, not {pad_width!r}")
    if (widths < 0).any():
        raise ValueError(f"pad: pad_width cannot contain negative values, as {widths.tolist()} does")
    return _pairs(widths, rank, "pad_width").tolist()  # type: ignore[no-any-return]


def _source_positions(x: Array, axis: int, before: int, after: int, mode: str) -> Array:
    """Return, for each place along the padded axis, the element of `x` that goes there."""
    size = x.shape[axis]
    places = build.iota(before + size + after, x.device)
    if mode == "edge":
        return minimum(maximum(places - before, 0), size - 1)
    period = {"wrap": size, "reflect": max(2 * size - 2, 1), "symmetric": 2 * size}[mode]
    phase = (build.cast(places, UINT32 if places.size + period < MOST_POSITIONS else INT64) + -before % period) % period
    return phase if mode == "wrap" else minimum(phase, period - (mode == "symmetric") - phase)


def _pad_constant(x: Array, widths: list[list[int]], shape: Shape, values: ArrayLike) -> Array:
    if not issubclass(type_of(values), (Array, np.generic, *WEAK)):
        values = np.asarray(values)
        values = values.reshape(())[()] if values.size == 1 else values
    if x.dtype.kind == "u" and issubclass(type_of(values), int) and decide(values < 0):
        values = on_host(np.int64, values)  # NumPy lets it wrap into an unsigned dtype
    if not getattr(values, "ndim", 0):
        return place(x, [before for before, _ in widths], as_value(values, x, "pad"), shape)
    fills = _pairs(values, x.ndim, "constant_values")
    for axis, pair in enumerate(widths):
        for side, width in enumerate(pair):
            corner = [width if (other, side) == (axis, 0) else 0 for other in range(x.ndim)]
            grown = (*x.shape[:axis], x.shape[axis] + width, *x.shape[axis + 1 :])
            x = place(x, corner, as_value(fills[axis, side], x, "pad"), grown)
    return x


def pad(array: ArrayLike, pad_width: Any, mode: str = "constant", **kwargs: Any) -> Array:
    """Return `array` with a border, in the mode constant, edge, reflect, symmetric, wrap or empty.

    >>> sr.pad(sr.asarray([1, 2, 3]), (2, 1), mode="reflect")
    Array([3, 2, 1, 2, 3, 2])
    """
    if callable(mode) or mode in _OTHER_NUMPY_MODES or kwargs.get("reflect_type", "even") != "even":
        raise NotImplementedError(f"pad: shaderray has the modes {_MODES} with even reflection, not {mode!r} {kwargs}")
    if mode not in _MODES:
        raise ValueError(f"pad: mode {mode!r} is not supported; the modes are {_MODES}")
    if unknown := set(kwargs) - _KEYWORDS.get(mode, set()):
        raise ValueError(f"pad: unsupported keyword arguments for mode {mode!r}: {sorted(unknown)}")
    x = asarray(array)
    widths = _widths(pad_width, x.ndim)
    shape = tuple(before + size + after for size, (before, after) in zip(x.shape, widths))
    if mode in ("constant", "empty"):
        return _pad_constant(x, widths, shape, kwargs.get("constant_values", 0))
    axes = [axis for axis, pair in enumerate(widths) if any(pair)]
    if empty := [axis for axis in axes if not x.shape[axis]]:
        raise ValueError(f"pad: can't extend empty axis {empty[0]} of shape {x.shape} in mode {mode!r}")
    x = x.copy()
    for axis in axes:
        x = pick(x, axis, _source_positions(x, axis, widths[axis][0], widths[axis][1], mode))
    return x


def pad_to(x: ArrayLike, shape: Sequence[int], fill_value: ArrayLike = 0) -> Array:
    """Return `x` in the leading corner of an array of `shape`.

    >>> sr.pad_to(sr.asarray([1, 2]), (4,)).tolist()
    [1, 2, 0, 0]
    """
    x, sizes = asarray(x), as_shape(shape, "pad_to")
    if len(sizes) != x.ndim or any(new < old for new, old in zip(sizes, x.shape)):
        raise ValueError(f"pad_to: an array of shape {x.shape} does not fit in {sizes}")
    return place(x, (0,) * x.ndim, as_value(fill_value, x, "pad_to").reshape(()), sizes)
