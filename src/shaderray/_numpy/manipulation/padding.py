"""Copying with padding."""

from collections.abc import Callable, Sequence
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
from shaderray._numpy.inspection import where_it_is
from shaderray._numpy.manipulation import borders
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.math.arithmetic import maximum, minimum

__all__ = ["pad", "pad_to"]

# Each mode, and the keyword that it takes.
_MODES = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("edge", "wrap", "empty")),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(borders.STATISTICS, "stat_length"),
}


def _pairs(value: Any, rank: int, name: str) -> Any:
    """Return `value`, a NumPy array or ours, as a (before, after) pair for each axis."""
    if not build.fits_broadcast(value.shape, (rank, 2)) and value.size > 1:
        raise ValueError(
            f"pad: operands could not be broadcast together: {name} of shape {value.shape} does not give a pair "
            f"for each of {rank} axes"
        )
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
        raise TypeError(f"pad: `pad_width` must be of integral type. It is {pad_width!r}")
    if (widths < 0).any():
        raise ValueError(f"pad: index can't contain negative values, as pad_width {widths.tolist()} does")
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


def _stat_lengths(value: Any, rank: int, mode: str) -> Any:
    if value is None:
        return [[None, None]] * rank
    lengths = np.round(np.asarray(value)).astype(np.intp)
    if (lengths < 0).any():
        raise ValueError(f"pad: index can't contain negative values, as stat_length {lengths.tolist()} does")
    if mode in ("maximum", "minimum") and not lengths.all():
        raise ValueError("pad: stat_length of 0 yields no value for padding")
    return _pairs(lengths, rank, "stat_length").tolist()


def _pad_axis(x: Array, axis: int, widths: list[int], mode: str, option: Any) -> Array:
    if mode == "linear_ramp":
        return borders.with_ramps(x, axis, widths, option[axis])
    if mode in borders.STATISTICS:
        return borders.with_statistic(x, axis, widths, option[axis], mode)
    if option == "odd" and x.shape[axis] > 1:
        return borders.with_odd_reflections(x, axis, widths, skipped=int(mode == "reflect"))
    return pick(x, axis, _source_positions(x, axis, widths[0], widths[1], mode))


def pad(array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any) -> Array:
    """Return `array` with a border, in any of NumPy's modes.

    >>> sr.pad(sr.asarray([1, 2, 3]), (2, 1), mode="reflect")
    Array([3, 2, 1, 2, 3, 2])
    """
    x = asarray(array)
    widths = _widths(pad_width, x.ndim)
    shape = tuple(before + size + after for size, (before, after) in zip(x.shape, widths))
    if callable(mode):
        padded = _pad_constant(x, widths, shape, 0)
        borders.fill_by_function(padded, widths, mode, kwargs)
        return padded
    if mode not in _MODES:
        raise ValueError(f"pad: mode '{mode}' is not supported; the modes are {tuple(_MODES)}")
    if unknown := set(kwargs) - {_MODES[mode]}:
        raise ValueError(f"pad: unsupported keyword arguments for mode {mode!r}: {sorted(unknown)}")
    if mode in ("constant", "empty"):
        return _pad_constant(x, widths, shape, kwargs.get("constant_values", 0))
    axes = [axis for axis, pair in enumerate(widths) if any(pair)]
    if empty := [axis for axis in axes if not x.shape[axis]]:
        raise ValueError(
            f"pad: can't extend empty axis {empty[0]} using modes other than 'constant' or 'empty'; "
            f"the shape is {x.shape}"
        )
    x, option = x.copy(), next(iter(kwargs.values()), None)
    if mode == "linear_ramp":
        option = _pairs(where_it_is(0 if option is None else option), x.ndim, "end_values")
    elif mode in borders.STATISTICS:
        option = _stat_lengths(option, x.ndim, mode)
    for axis in axes:
        x = _pad_axis(x, axis, widths[axis], mode, option)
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
