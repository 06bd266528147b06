"""Writes through views, by pointing the cell that they share at a new node."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import ref

import numpy as np

from shaderray._array import build
from shaderray._array.checks import all_hold, checks_of
from shaderray._array.conversion import WEAK, as_arrays, common_device, on_device, require_cast
from shaderray._array.ndarray import SCALAR, WRITEABLE, Array, ArrayLike, new_array, view_of
from shaderray._array.traced_numbers import type_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, DType
from shaderray._graph.node import Cell, Node, in_use
from shaderray._graph.recipe import recipe_of_forms
from shaderray._graph.tracing import running
from shaderray._graph.view import Shape, View, collapse, contiguous, new_view
from shaderray._runtime.known_values import window_after
from shaderray._runtime.laziness import bound, overwritten_at_once
from shaderray._runtime.pool import GONE

__all__ = ["copyto"]


def require_writeable(target: Any, operation: str) -> None:
    if not isinstance(target, Array):
        raise TypeError(f"{operation}: can only write to a shaderray array, not to {type(target).__name__}")
    if target._mode == SCALAR:
        raise TypeError(f"{operation}: a scalar cannot be written to; make an array of it with asarray")
    if target._mode != WRITEABLE:
        raise ValueError(f"{operation}: the destination, of shape {target.shape}, is read-only")


def as_value(value: ArrayLike, target: Array, operation: str = "assignment") -> Array:
    """Return `value` with the dtype and the device of `target`."""
    if type(value) in WEAK:
        return build.constant(value, target._view.dtype, target.device)
    device = common_device((target, value), operation)
    if issubclass(type_of(value), np.generic) and value.dtype.kind in "iuf" and target.dtype.kind == "i":
        value = value.item()  # NumPy refuses to wrap these, as it does Python's numbers
    return on_device(value, device, operation, target.dtype)


def fitted(value: Array, shape: tuple[int, ...], operation: str) -> Array:
    """Broadcast `value` to `shape`, first dropping leading axes of size 1, as assignment does."""
    dtype, sizes, strides, offset = value._view
    extra = max(len(sizes) - len(shape), 0)
    if any(size != 1 for size in sizes[:extra]) or not build.fits_broadcast(sizes[extra:], shape):
        raise ValueError(f"{operation}: could not broadcast input array from shape {sizes} into shape {shape}")
    return view_of(value, View(dtype, sizes[extra:], strides[extra:], offset).broadcast_to(shape))


def write(target: Array, value: ArrayLike, operation: str = "assignment") -> None:
    """Do `target[...] = value`."""
    if type(target) is not Array or target._mode != WRITEABLE:
        require_writeable(target, operation)
    cell, view = target._cell, target._view
    if type(value) is Array and value._view[0] is view[0] and value._cell.node.device is cell.node.device:
        if value._cell is cell and value._view == view:
            return
        source = value
    else:
        source = as_value(value, target, operation)
    if source._view[1] != view[1]:
        source = fitted(source, view.shape, operation)
    if 0 in view[1]:
        return
    if running:
        cell, source = in_use(cell, is_write=True), new_array(in_use(source._cell), source._view)
    with cell.node.device._backend.lock:
        if cell.node.checks or source._cell.node.checks:
            write_if_checks_hold(cell, source, target, lambda new: _updated(cell.node, view, new._cell.node, new._view))
        else:
            write_node(cell, view, source._cell.node, source._view)


def write_node(cell: Cell, region: View, node: Node, value: View) -> None:
    """As `write`, for a value with the region's shape and dtype and no checks, and a cell `in_use`. Hold the lock."""
    window = None if cell.node.host is None or running else window_after(cell.node, region, (node, value))
    is_queued = node.device._backend.is_eager and overwritten_at_once(
        cell, region, recipe_of_forms(primitives.COPY, value[0], value[1], None, value[:3]), ((node, value),)
    )
    if not is_queued:
        _replace(cell, _updated(cell.node, region, node, value))
    if window:
        cell.node.host = window


def _replace(cell: Cell, node: Node) -> None:
    """Point `cell` at `node`. A write that raises MemoryError has not happened, so it can be tried again."""
    before = ref(cell.node)
    cell.point_at(node)
    try:
        bound(node)
    except MemoryError:
        # If the old value is no more, the write stands, and whoever reads it finds out.
        if (old := before()) and old.buffer is not GONE:
            cell.point_at(old)
            raise


def write_if_checks_hold(cell: Cell, source: Array, present: Array, make_node: Callable[[Array], Node]) -> None:
    """Point `cell` at `make_node(source)`, which writes over the elements `present`.

    If either rests on a check that fails, NumPy would have raised before writing. So then the cell keeps its
    values, and raises once.
    """
    cell = in_use(cell, is_write=True)
    with cell.node.device._backend.lock:
        own = tuple(check for check in cell.node.checks if not check.passed)
        new = [
            c
            for c in dict.fromkeys(checks_of(source) + checks_of(present))
            if not (c.passed or c.raises_once or c in own)
        ]
        if new:
            source = build.apply(primitives.WHERE, source.dtype, all_hold(new), source, present)
        node = make_node(source)
        kept = [check for check in node.checks if check not in new]
        kept += [check for check in own if check.raises_once and check not in kept]
        checks = (*kept, *(replace(check, raises_once=True) for check in new))
        if checks != node.checks:
            if node.op not in primitives.WRITES or node is source._cell.node:
                whole = contiguous(node.dtype, node.shape)
                node = Node(primitives.COPY, node.dtype, node.shape, node.device, ((node, whole),))
            node.checks = checks
        _replace(cell, node)


@lru_cache(maxsize=4096)
def _in_memory_order(dtype: DType, shape: Shape, strides: Shape, value_strides: Shape) -> tuple[int, View, View, View]:
    """Return the bytes written, and the value's view in the region's order; then both over the fewest axes.

    The offsets are those by which this moves them.
    """
    region, value = new_view((dtype, shape, strides, 0)), new_view((dtype, shape, value_strides, 0))
    if len(shape) == 1 and shape[0] > 1 and strides[0] > 0:
        return shape[0] * dtype.itemsize, value, region, value
    if not region.is_contiguous():
        backward = [axis for axis, stride in enumerate(region.strides) if stride < 0]
        order = region.memory_order()
        region, value = region.flip(backward).transpose(order), value.flip(backward).transpose(order)
    shape, (steps, value_steps) = collapse(region.shape, [region.strides, value.strides])
    short = View(dtype, shape, steps, region.offset), View(dtype, shape, value_steps, value.offset)
    return region.size * dtype.itemsize, value, *short


def _moved(view: View, elements: int) -> View:
    return new_view((view[0], view[1], view[2], view[3] + elements)) if elements else view


def _updated(old: Node, region: View, new: Node, value: View) -> Node:
    written, whole, place, source = _in_memory_order(*region[:3], value[2])
    dtype, nbytes = region[0], old.size * old.dtype.itemsize
    if written != nbytes:
        inputs = (old, _moved(place, region[3])), (new, _moved(source, value[3]))
        return Node(primitives.UPDATE, dtype, (-(-nbytes // dtype.itemsize),), old.device, inputs)
    whole = _moved(whole, value[3])
    return (
        new if build.covers_node(new, whole) else Node(primitives.COPY, dtype, whole.shape, old.device, ((new, whole),))
    )


def deliver(result: Array, out: Array | None, operation: str, casting: Any = "same_kind") -> Array:
    """Finish a function that takes `out`: write the new `result` to it, or return that as NumPy would."""
    if out is None:
        return build.as_result(result)
    require_writeable(out, operation)
    if out.shape != result.shape:
        raise ValueError(f"{operation}: out has shape {out.shape}, but the result has shape {result.shape}")
    require_cast(result.dtype, out.dtype, casting, operation)
    write(out, result, operation)
    return out


def write_where(target: Array, value: ArrayLike, where: ArrayLike, operation: str) -> None:
    """Do `target[...] = value` for the elements at which `where` is true."""
    if where is not True:
        _, mask = as_arrays(operation, target, where)
        require_cast(mask.dtype, BOOL, "safe", f"{operation}, where")
        mask, source = (fitted(x, target.shape, operation) for x in (mask, as_value(value, target, operation)))
        value = build.apply(primitives.WHERE, target.dtype, mask, source, target)
    write(target, value, operation)


def copyto(dst: Array, src: ArrayLike, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    """Copy `src` into `dst`, broadcasting it.

    >>> a = sr.zeros(3)
    >>> sr.copyto(a, 7, where=[True, False, True])
    >>> a
    Array([7., 0., 7.])
    """
    require_writeable(dst, "copyto")
    if type_of(src) in (int, float, complex):
        require_cast(np.result_type(dst.dtype, src), dst.dtype, casting, "copyto")
    else:
        _, src = as_arrays("copyto", dst, src)
        require_cast(src.dtype, dst.dtype, casting, "copyto")
    write_where(dst, src, where, "copyto")
