"""Indexing of accelerated arrays. On memory that is settled on the host, NumPy does it with no further thought."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import ref

from numpy import isscalar, ndarray

from shaderray._accel import costs, lines
from shaderray._accel.adoption import adopt_result
from shaderray._accel.array import AcceleratedArray
from shaderray._accel.catalog import Kind, Routine
from shaderray._accel.costs import Shapes, Work
from shaderray._accel.memory import lock
from shaderray._accel.placement import run
from shaderray._array.indexing import basic_view, has_ellipsis, is_mask
from shaderray._graph.view import View


def _basic(x: AcceleratedArray, index: Any) -> View | None:
    try:
        return basic_view(x._view, index)
    except TypeError:  # NumPy will word it
        return None


def _reading(shapes: Shapes, args: Sequence[Any]) -> Work:
    return Work(1, waits=1) if _basic(*args) else costs.gathering(shapes, args)


def _writing(shapes: Shapes, args: Sequence[Any]) -> Work:
    x, index, value = args
    if is_mask(index) and isscalar(value):  # which needs no count
        return Work(x.size, launches=2)
    view = _basic(x, index)
    return Work(view.size) if view else costs.gathering(shapes[: 1 + len(index) if type(index) is tuple else 2], args)


_GET = Routine("indexing", Kind.COMPUTING, operator.getitem, operator.getitem, _reading)
_SET = Routine("assignment", Kind.WRITING, operator.setitem, operator.setitem, _writing)


def _take_shortcut(x: AcceleratedArray) -> None:
    with lock:
        if x._memory.is_settled and x._shortcut is None:
            x._shortcut = x._lent()
            shortcuts = x._memory.shortcuts
            shortcuts[:] = [ref(x), *(entry for entry in shortcuts if entry() is not None)]


def getitem(x: AcceleratedArray, index: Any) -> Any:
    shortcut = x._shortcut
    if shortcut is not None and type(index) is not AcceleratedArray:
        found = shortcut[index]
        if type(found) is not ndarray or found.size < costs.LARGE:
            return found
        with lock:
            return adopt_result(found, [x], 0.0, not lines.current().is_library)
    del shortcut  # it would pin the memory
    view = _basic(x, index)
    if view is not None and view.size < costs.LARGE and x._memory.is_settled:
        _take_shortcut(x)
        if (shortcut := x._shortcut) is not None:
            return shortcut[index]
    if view is None or not view.size or not (view.shape or has_ellipsis(index)):
        found = run(_GET, (x, index), {}) if view is None or view.size else x._layout()[index].copy()
        _take_shortcut(x)
        return found
    found = x._viewed(view, x._writeable)
    return found._lent() if lines.current().is_library else found


def setitem(x: AcceleratedArray, index: Any, value: Any) -> None:
    shortcut = x._shortcut
    if shortcut is not None and type(value) is not AcceleratedArray and type(index) is not AcceleratedArray:
        shortcut[index] = value
        return
    del shortcut
    is_there = type(value) is AcceleratedArray and value._memory is x._memory and value._view == _basic(x, index)
    if not (is_there and x._writeable):  # as at the end of `x[1:] += 1`
        run(_SET, (x, index, value), {})
        _take_shortcut(x)


def iterate(x: AcceleratedArray) -> Iterator[Any]:
    return (getitem(x, row) for row in range(x._view.shape[0])) if x.ndim > 1 else iter(x._lent())
