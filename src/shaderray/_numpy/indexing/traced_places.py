"""`x[i] = value` and `x[i : i + n] = value`, where `i` is a number that differs between the calls of a traced function.

The host checks the bounds in each call, so no check waits on the device. To kernels the place is a parameter.
"""

from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import as_value, fitted, require_writeable, write_where
from shaderray._array.indexing import INDEXING, IndexArray, Selection, basic_view, select
from shaderray._array.ndarray import Array, ArrayLike, new_array, view_of
from shaderray._array.traced_numbers import TracedNumber, decide, example_of, type_of
from shaderray._compiler.limits import index_dtype
from shaderray._numpy.indexing.alignment import align
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.scatter import Scatter
from shaderray._numpy.indexing.where_clip import clip
from shaderray._numpy.manipulation.shapes import along, moveaxis


class _Span(NamedTuple):
    axis: int  # of the view that keeps all of it
    start: Any
    count: Any
    is_slice: bool


def _is_integer(item: Any) -> bool:
    return issubclass(type_of(item), int | np.integer) and type_of(item) is not bool


def _is_traced(item: Any) -> bool:
    if type(item) is not slice:
        return isinstance(item, TracedNumber) and _is_integer(item)
    ends = [end for end in (item.start, item.stop) if end is not None]
    is_plain = all(map(_is_integer, ends)) and (item.step is None or (type(item.step) is int and item.step == 1))
    return is_plain and any(map(_is_traced, ends))


def has_traced_place(x: Array, index: Any) -> bool:
    """Tell whether `index` is a basic one but for some traced integers, alone or as the ends of slices."""
    items = index if isinstance(index, tuple) else (index,)
    if not any(map(_is_traced, items)):
        return False
    return not select(x, tuple(slice(None) if _is_traced(item) else item for item in items)).arrays


def _as_int(number: Any) -> Any:
    """NumPy's small integers would overflow in the arithmetic on places."""
    return number if type_of(number) is int else number.item()


def _end(end: Any, size: int, default: int) -> Any:
    """Return one end of a slice as `slice.indices` does."""
    if end is None:
        return default
    end = _as_int(end)
    if decide((end >= 0) & (end <= size)):
        return end
    return size if decide(end > 0) else end + size if decide(end > -size) else 0


def _span(item: Any, axis: int, size: int) -> _Span:
    if type(item) is slice:
        start = _end(item.start, size, 0)
        return _Span(axis, start, _end(item.stop, size, size) - start, True)
    item = _as_int(item)
    if not decide((item >= -size) & (item < size)):
        raise IndexError(f"{INDEXING}: index {example_of(item)} is out of bounds for an axis with size {size}")
    return _Span(axis, item % size, 1, False)


def _spans(x: Array, items: tuple[Any, ...]) -> tuple[Array, list[_Span]]:
    """Return the view of `x` that keeps each traced axis whole, and the places on those."""
    whole = tuple(slice(None) if _is_traced(item) else item for item in items)
    view = basic_view(x._view, whole) or select(x, whole).view
    kept = [item for item in items if _is_traced(item) or item is None or item is Ellipsis or type(item) is slice]
    spans, skipped = [], 0
    for number, item in enumerate(kept):
        if item is Ellipsis:
            skipped = len(view.shape) - len(kept)
        elif _is_traced(item):
            spans.append(_span(item, number + skipped, view.shape[number + skipped]))
    return new_array(x._cell, view, x._mode), spans


def assign_at_traced_place(x: Array, index: Any, value: ArrayLike) -> None:
    require_writeable(x, "assignment")
    target, spans = _spans(x, index if isinstance(index, tuple) else (index,))
    values, dropped = as_value(value, x), [span.axis for span in spans if not span.is_slice]
    axes = [axis for axis in range(target.ndim) if axis not in dropped]
    lengths, shape, fits = dict(zip(axes[::-1], values.shape[::-1])), list(target.shape), True
    for span in spans:
        shape[span.axis] = length = lengths.get(span.axis, 1)
        if not decide(span.count == length if length else span.count <= 0):
            fits, shape[span.axis] = False, 1 if length == 1 else max(example_of(span.count), 0)
    values = fitted(values, tuple(shape[axis] for axis in axes), "assignment")
    for axis in dropped:
        values = view_of(values, values._view.insert_axes(axis, 1))
    if values.size and target.size:
        (_scatter if fits and not x.device._backend.target.draws else _rewrite)(target, spans, values)


def _places(count: int, size: int, x: Array) -> Array:
    return build.cast(build.iota(count, x.device), index_dtype(size))


def _scatter(target: Array, spans: list[_Span], values: Array) -> None:
    axes = [span.axis for span in spans]
    arrays = []
    for number, (axis, start, _, _) in enumerate(spans):
        places = _places(values.shape[axis], target.shape[axis], target) + start
        arrays.append(IndexArray(along(places, number, len(spans)), axis, -1))
    scatter = Scatter(*align(target, Selection(target._view, arrays, 0, False)), 0)
    scatter.write(moveaxis(values, axes, range(len(axes))), is_distinct=True)


def _rewrite(target: Array, spans: list[_Span], values: Array) -> None:
    """Let each element look for its own value. This also serves a value that is spread over a slice of any length."""
    insides = []
    for axis, start, count, _ in spans:
        places = _places(target.shape[axis], target.shape[axis], target) - start
        insides.append(along((places >= 0) & (places < count), axis, target.ndim))
        if values.shape[axis] > 1:
            values = pick(values, axis, clip(places, 0, values.shape[axis] - 1))
    write_where(target, values, reduce(and_, insides), "assignment")
