"""Windows that slide over the spatial axes of an array of shape (batch, *space, channels).

`windows` is a view of a lazily padded array, so no kernel stores the patches. `spread` goes the other way.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from math import gcd
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.ndarray import Array, view_of
from shaderray._graph.dtypes import DType
from shaderray._graph.view import Shape
from shaderray._nn.operands import per_axis
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.manipulation.shapes import reshaped, transpose


class Slide(NamedTuple):
    """One axis. Tap `k` of window `o` lies on the element `o * stride + k * dilation - before`."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    windows: int

    @property
    def extent(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    def elements_covered(self) -> NDArray[np.int64]:
        """Return, for each window, how many of its taps lie on the array and not on the padding."""
        start = np.arange(self.windows) * self.stride - self.before
        first, last = np.maximum(-(start // self.dilation), 0), (self.size - 1 - start) // self.dilation
        covered: NDArray[np.int64] = np.maximum(np.minimum(last, self.taps - 1) - first + 1, 0)
        return covered


Slides: TypeAlias = tuple[Slide, ...]


def padding_pairs(operation: str, padding: Any, shape: Shape) -> list[tuple[int, int]]:
    """Return any `padding` but "same" as the widths before and after each spatial axis."""
    count = len(shape) - 2
    given = 0 if isinstance(padding, str) and padding == "valid" else padding
    try:
        items = [given] * count if isinstance(given, int | np.integer) else list(given)
        pairs = [np.broadcast_to(item, 2) for item in items]
    except (TypeError, ValueError):
        pairs = []
    if len(pairs) != count or any(pair.dtype.kind not in "iu" or pair.min() < 0 for pair in pairs):
        raise ValueError(
            f"{operation}: padding must be 'valid', 'same', a width that is not negative, or a width or a (before, "
            f"after) pair for each of the {count} spatial axes of an array of shape {shape}; not {padding!r}"
        )
    return [(int(before), int(after)) for before, after in pairs]


def is_same(padding: Any) -> bool:
    return isinstance(padding, str) and padding == "same"


def slides_over(operation: str, shape: Shape, window: Shape, stride: Any, padding: Any, dilation: Any) -> Slides:
    """Return how a `window` moves over an array of `shape`, given a user's arguments."""
    space = shape[1:-1]
    strides = per_axis(operation, "stride", stride, shape, len(space))
    dilations = per_axis(operation, "dilation", dilation, shape, len(space))
    slides = [Slide(*numbers, 0, 0) for numbers in zip(space, window, strides, dilations)]
    if is_same(padding):
        totals = [max((s.size - 1) // s.stride * s.stride + s.extent - s.size, 0) for s in slides]
        pairs = [(total // 2, total - total // 2) for total in totals]
    else:
        pairs = padding_pairs(operation, padding, shape)
    slides = [
        s._replace(before=before, windows=(before + s.size + after - s.extent) // s.stride + 1)
        for s, (before, after) in zip(slides, pairs)
    ]
    if any(min(s.size, s.taps, s.windows) < 1 for s in slides):
        raise ValueError(
            f"{operation}: a window of shape {window}, with dilation {dilations} and padding {pairs}, does not fit "
            f"an array of shape {shape}"
        )
    return tuple(slides)


def window_axes(slides: Sequence[Any]) -> Shape:
    """Return where the taps lie in the result of `windows`."""
    return tuple(range(1 + len(slides), 1 + 2 * len(slides)))


def windows(x: Array, slides: Slides, fill: Any = 0) -> Array:
    """Return the axes (batch, *counts, *taps, channels), with `fill` beyond the edges. `before` may be negative."""
    spans = [(s.windows - 1) * s.stride + s.extent for s in slides]
    used = x[(slice(None), *(slice(max(-s.before, 0), max(span - s.before, 0)) for s, span in zip(slides, spans)))]
    padded, shape = used, (x.shape[0], *spans, x.shape[-1])
    if used.shape != shape:
        corner = (0, *(max(s.before, 0) for s in slides), 0)
        padded = place(used, corner, build.constant(fill, x.dtype, x.device), shape)
    batch, *steps, channel = padded._view.strides
    sizes = (shape[0], *(s.windows for s in slides), *(s.taps for s in slides), shape[-1])
    moves = [step * s.stride for step, s in zip(steps, slides)] + [step * s.dilation for step, s in zip(steps, slides)]
    return view_of(padded, padded._view._replace(shape=sizes, strides=(batch, *moves, channel)))


class Phases(NamedTuple):
    """Some neighbouring phases of one axis that have equally many taps.

    Place `p` of the padded axis is phase `p % stride` of round `p // stride`. Only the taps that fall on a phase add
    to it, and within a phase the windows that they belong to slide by one for each round.
    """

    first: int
    number: int
    first_round: int  # counted from the round of the array's first element
    slide: Slide  # over the windows: a step for each round
    first_tap: int
    tap_step: int


def _rounds(slide: Slide) -> range:
    return range(slide.before // slide.stride, (slide.before + slide.size - 1) // slide.stride + 1)


def _phases(slide: Slide) -> Iterator[Phases]:
    size, taps, stride, dilation, before, count = slide
    period, spacing = stride // gcd(stride, dilation), dilation // gcd(stride, dilation)
    leaders = min(period, taps)  # each of these first taps begins a phase of its own
    cuts = sorted({0, taps % period, leaders}) if dilation == 1 else range(leaders + 1)
    for tap, stop in pairwise(cuts):
        shift, phase = divmod(tap * dilation, stride)
        low, high = -((phase + stop - tap - 1 - before) // stride), (before + size - 1 - phase) // stride
        own_taps = len(range(tap, taps, period))
        if low <= high:
            moving = Slide(count, own_taps, 1, spacing, shift + (own_taps - 1) * spacing - low, high - low + 1)
            yield Phases(phase, stop - tap, low - _rounds(slide).start, moving, tap + (own_taps - 1) * period, -period)


def taps_of(kernel: Array, phases: Sequence[Phases]) -> Array:
    """Return the view (*taps, *phases, ...) of an array whose first axes are those of a window."""
    _, sizes, strides, offset = kernel._view
    rank = len(phases)
    sizes = (*(p.slide.taps for p in phases), *(p.number for p in phases), *sizes[rank:])
    steps = (*(p.tap_step * step for p, step in zip(phases, strides)), *strides)
    offset += sum(p.first_tap * step for p, step in zip(phases, strides))
    return view_of(kernel, kernel._view._replace(shape=sizes, strides=steps, offset=offset))


def spread(
    y: Array, slides: Slides, channels: int, dtype: DType, part: Callable[[Slides, Sequence[Phases]], Array]
) -> Array:
    """Return, for each element under the windows, a sum over the taps that lie on it. `y` has a value a window.

    `part(slides, phases)` makes those sums for some phases, as (batch, *rounds, *phases, channels), from
    `windows(y, slides)` and `taps_of(..., phases)`. So nothing is scattered, and no zeros are put between the values.
    """
    rank, batch = len(slides), y.shape[0]
    interleaved = [0, *(axis + shift for axis in range(1, rank + 1) for shift in (0, rank)), 2 * rank + 1]
    shape = (batch, *(size for s in slides for size in (len(_rounds(s)), s.stride)), channels)
    result = build.stretch(build.constant(0, dtype, y.device), shape)
    for phases in product(*map(_phases, slides)):
        piece = transpose(part(tuple(p.slide for p in phases), phases), interleaved)
        result = place(piece, (0, *(at for p in phases for at in (p.first_round, p.first)), 0), result, shape)
    whole = reshaped(result, (batch, *(len(_rounds(s)) * s.stride for s in slides), channels))
    return whole[(slice(None), *(slice(s.before % s.stride, s.before % s.stride + s.size) for s in slides))].copy()
