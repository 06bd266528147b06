"""Folds over windows. The gradient of a maximum goes to the first tap that holds it."""

from collections.abc import Sequence
from functools import reduce
from math import inf, prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.constant_tables import kept_on_device
from shaderray._array.conversion import from_host
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.dtypes import INT64, DType
from shaderray._nn.convolution import correlate
from shaderray._nn.operands import finished, floats, per_axis, real_arrays, space_of
from shaderray._nn.windows import Phases, Slides, slides_over, spread, taps_of, window_axes, windows
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import isnan
from shaderray._numpy.reductions.reduce import fold, restore_axes
from shaderray._numpy.reductions.sums_extremes import sum as sum_of
from shaderray._runtime.backend import Device


def _slides(operation: str, x: Array, window: Any, stride: Any, padding: Any, dilation: Any) -> Slides:
    window = per_axis(operation, "window", window, x.shape, len(space_of(operation, x)))
    slides = slides_over(operation, x.shape, window, window if stride is None else stride, padding, dilation)
    # The first test spares the second a table as long as an absurd padding.
    if any((s.windows - 1) * s.stride >= s.size + s.extent or not s.elements_covered().all() for s in slides):
        raise ValueError(
            f"{operation}: with padding={padding!r}, a window of shape {window} would hold no element of an array "
            f"of shape {x.shape}"
        )
    return slides


def _lowest(dtype: DType) -> Any:
    return -inf if dtype.kind == "f" else False if dtype.kind == "b" else np.iinfo(dtype).min


def _candidates(x: Array, slides: Slides, kernel: Array | None = None) -> Array:
    """Return the windows of `x` plus any `kernel`, with the lowest value there is on the padding."""
    if kernel is None:
        return windows(x, slides, _lowest(x.dtype))
    return where(_is_inside(slides, x.device), windows(x, slides) + kernel, _lowest(x.dtype))


def _is_inside(slides: Slides, device: Device) -> Array:
    everywhere = build.stretch(build.constant(True, np.dtype(bool), device), (1, *(s.size for s in slides), 1))
    return windows(everywhere, slides, False)


def _tap_numbers(slides: Slides, device: Device) -> Array:
    """Return (*taps, 1), numbered in C order."""
    taps = tuple(slide.taps for slide in slides)
    return reshaped(build.iota(prod(taps), device), (*taps, 1))


def _first_best(candidates: Array, best: Array, labels: Array, slides: Slides) -> Array:
    """Return, for each window, the least label of the taps on the array that hold its `best`."""
    axes = window_axes(slides)
    is_best = (candidates == restore_axes(best, axes)) | isnan(candidates)
    return fold("minimum", where(is_best & _is_inside(slides, best.device), labels, np.iinfo(labels.dtype).max), axes)


def _winners(best: Array, x: Array, slides: Slides, kernel: Array | None = None) -> Array:
    return _first_best(_candidates(x, slides, kernel), best, _tap_numbers(slides, x.device), slides)


def _at_winners(values: Array, winners: Array, slides: Slides) -> Array:
    """Return (batch, *counts, *taps, channels): `values` at each window's winning tap, and zero at the others."""
    return where(restore_axes(winners, window_axes(slides)) == _tap_numbers(slides, winners.device), values, 0)


@has_gradient(lambda g, _, x, winners, slides: _to_winners(g, winners, slides=slides), None)  # type: ignore[has-type]
def _from_winners(x: Array, winners: Array, *, slides: Slides) -> Array:
    return fold("add", _at_winners(windows(x, slides), winners, slides), window_axes(slides))


@has_gradient(lambda g, _, y, winners, slides: _from_winners(g, winners, slides=slides), None)
def _to_winners(y: Array, winners: Array, *, slides: Slides) -> Array:
    """Add each window's value in `y` to the element under its winning tap."""
    axes = window_axes(slides)

    def part(moving: Slides, phases: Sequence[Phases]) -> Array:
        values, taps = (
            view_of(v, v._view.insert_axes(v.ndim - 1, len(slides)))
            for v in (windows(y, moving), windows(winners, moving))
        )
        return fold("add", where(taps == taps_of(_tap_numbers(slides, y.device), phases), values, 0), axes)

    return spread(y, slides, y.shape[-1], y.dtype, part)


@has_gradient(lambda g, best, x, slides: _to_winners(g, _winners(best, x, slides), slides=slides))
def _largest(x: Array, *, slides: Slides) -> Array:
    return fold("maximum", _candidates(x, slides), window_axes(slides))


def max_pool(x: ArrayLike, window: Any, *, stride: Any = None, padding: Any = "valid", dilation: Any = 1) -> Array:
    """Return the largest element of each window of `x`, (batch, *space, channels). Padding never wins.

    By default the `stride` is the `window`.

    >>> sr.nn.max_pool(sr.asarray([[[1], [5], [3], [2]]]), 2).ravel()
    Array([5, 3])
    """
    (x,) = real_arrays("max_pool", x)
    return _largest(x, slides=_slides("max_pool", x, window, stride, padding, dilation))


def argmax_pool(x: ArrayLike, window: Any, *, stride: Any = None, padding: Any = "valid", dilation: Any = 1) -> Array:
    """Return where `max_pool` finds each of its results first, as a position in the flattened spatial axes.

    >>> sr.nn.argmax_pool(sr.asarray([[[1], [5], [3], [2]]]), 2).ravel()
    Array([1, 2])
    """
    (x,) = real_arrays("argmax_pool", x)
    slides, space = _slides("argmax_pool", x, window, stride, padding, dilation), x.shape[1:-1]
    positions = windows(reshaped(build.iota(prod(space), x.device), (1, *space, 1)), slides)
    return build.cast(_first_best(_candidates(x, slides), _largest(x, slides=slides), positions, slides), INT64)


@kept_on_device
def _elements_covered(slides: Slides, dtype: DType, device: Device) -> Array:
    counts = reduce(np.multiply.outer, [slide.elements_covered() for slide in slides]).astype(dtype)
    return from_host(counts.flat[0] if counts.min() == counts.max() else counts[..., None], device, "avg_pool")


def window_sums(x: Array, slides: Slides) -> Array:
    channels = x.shape[-1]
    ones = build.stretch(build.constant(1, x.dtype, x.device), (*(slide.taps for slide in slides), 1, channels))
    return correlate(x, ones, slides=slides, groups=max(channels, 1))


def avg_pool(x: ArrayLike, window: Any, *, stride: Any = None, padding: Any = "valid", dilation: Any = 1) -> Array:
    """Return the mean of each window of `x`, (batch, *space, channels). Padding is not counted.

    By default the `stride` is the `window`. To count zeros beyond the edges, `pad` first; that stores nothing.

    >>> sr.nn.avg_pool(sr.asarray([[[1.0], [5.0], [4.0]]]), 2, padding="same").ravel()
    Array([3., 4.])
    """
    dtype, (x,) = floats("avg_pool", x)
    slides = _slides("avg_pool", x, window, stride, padding, dilation)
    return finished(window_sums(x, slides) / _elements_covered(slides, x.dtype, x.device), dtype)


def _to_structure(g: Array, best: Array, x: Array, kernel: Array, slides: Slides) -> Array:
    shares = _at_winners(restore_axes(g, window_axes(slides)), _winners(best, x, slides, kernel), slides)
    return sum_of(shares, tuple(range(len(slides) + 1)))


@has_gradient(
    lambda g, best, x, kernel, slides: _to_winners(g, _winners(best, x, slides, kernel), slides=slides), _to_structure
)
def _dilated(x: Array, kernel: Array, *, slides: Slides) -> Array:
    return fold("maximum", _candidates(x, slides, kernel), window_axes(slides))


def morphological_dilation(
    x: ArrayLike, kernel: ArrayLike, *, stride: Any = 1, padding: Any = "valid", dilation: Any = 1
) -> Array:
    """Return the largest sum of each window of `x`, (batch, *space, channels), and `kernel`, (*window, channels).

    As in `conv`, the kernel is not flipped. Padding never wins.

    >>> sr.nn.morphological_dilation(sr.asarray([[[1], [5], [3]]]), [[0], [3]]).ravel()
    Array([8, 6])
    """
    name = "morphological_dilation"
    x, kernel = real_arrays(name, x, kernel)
    if x.ndim < 3 or kernel.ndim != x.ndim - 1 or kernel.shape[-1] != x.shape[-1] or not all(kernel.shape[:-1]):
        raise ValueError(
            f"{name}: needs an array of shape (batch, *space, channels) and a kernel of shape (*window, channels), "
            f"not shapes {x.shape} and {kernel.shape}"
        )
    return _dilated(x, kernel, slides=_slides(name, x, kernel.shape[:-1], stride, padding, dilation))
