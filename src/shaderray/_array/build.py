"""Makes arrays of new graph nodes. Callers have settled the dtypes and the device."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from math import prod
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from shaderray._array.ndarray import SCALAR, Array, new_array, view_of
from shaderray._array.traced_numbers import TracedNumber
from shaderray._compiler.limits import MOST_ELEMENTS, MOST_POSITIONS, index_dtype, require_countable
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType
from shaderray._graph.node import Cell, Input, Node, cell_for, in_use
from shaderray._graph.tracing import running, stack
from shaderray._graph.view import Shape, View, broadcast_strides, contiguous, inverse_permutation
from shaderray._graph.wording import calling_operation
from shaderray._runtime.backend import Device
from shaderray._runtime.laziness import bound

Operand: TypeAlias = tuple[Cell, View]

_view_of, _cell_of = attrgetter("_view"), attrgetter("_cell")


def operand(x: Array) -> Operand:
    return x._cell, x._view


def capture(operands: Iterable[Operand]) -> tuple[Input, ...]:
    """Return the present values, as a node's inputs. Hold the device's lock until that node has been made.

    Until then nothing tells another thread that they are needed, and it might overwrite them in place.
    """
    return tuple([((in_use(cell) if running else cell).node, view) for cell, view in operands])


def make(
    op: str,
    dtype: DType,
    shape: Shape,
    device: Device,
    operands: Iterable[Operand] = (),
    attr: Any = None,
    view: View | None = None,
) -> Array:
    """Return an array of a new node; by default the whole of it, in C order."""
    with device._backend.lock:
        node = Node(op, dtype, shape, device, capture(operands), attr)
        if not node.size:
            node = Node(primitives.EMPTY, dtype, shape, device)
        array = new_array(cell_for(node), view or contiguous(dtype, shape))
        bound(node)
    return array


def _scalar(value: Any, dtype: DType, device: Device) -> Node:
    return Node(primitives.SCALAR, dtype, (), device, (), np.array(value, dtype))


_shared_scalar = lru_cache(maxsize=256, typed=True)(_scalar)


def constant(value: Any, dtype: DType, device: Device) -> Array:
    """Return a host number as a 0-d array, which is never uploaded: kernels take it as a parameter."""
    if running and isinstance(value, TracedNumber):
        node = value._trace.node_of(value, dtype, device)
    else:
        node = _scalar(value, dtype, device)
    return new_array(Cell(node), contiguous(dtype, ()))


def iota(size: int, device: Device) -> Array:
    """Return 0, 1 ... size - 1, as int32 if that can hold them."""
    if size > MOST_POSITIONS:
        require_countable(size, calling_operation(), MOST_POSITIONS)
    return make(primitives.IOTA, index_dtype(size), (size,), device)


def as_result(x: Array) -> Array:
    """Return a new array as NumPy would: as a scalar, if it has no dimension."""
    if not x._view.shape:
        x._mode = SCALAR
    return x


def broadcast_shapes(shapes: Sequence[Shape], operation: str, error: type[Exception] = ValueError) -> Shape:
    """As NumPy's, which however stops at 32 dimensions."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if size != 1 and result[axis] not in (1, size):
                listed = " ".join(map(str, shapes))
                raise error(f"{operation}: operands could not be broadcast together with shapes {listed}")
            result[axis] = result[axis] if size == 1 else size
    return tuple(result)


def fits_broadcast(shape: Shape, wanted: Shape) -> bool:
    return len(shape) <= len(wanted) and all(a in (1, b) for a, b in zip(reversed(shape), reversed(wanted)))


def stretch(x: Array, shape: Shape) -> Array:
    """Broadcast `x` to a shape that it is known to fit."""
    return view_of(x, x._view.broadcast_to(shape))


def _common_order(shape: Shape, strides: Sequence[Shape]) -> Shape:
    """Sort the axes as NumPy's iterator does: by stride where all operands agree, else in C order."""
    order = list(reversed(range(len(shape))))  # innermost first
    for placed in range(1, len(order)):
        axis, position = order[placed], placed
        for earlier in reversed(range(placed)):
            other = order[earlier]
            votes = [abs(steps[other]) > abs(steps[axis]) for steps in strides if steps[axis] and steps[other]]
            if votes and not all(votes):
                break
            position = earlier if votes else position
        order.insert(position, order.pop(placed))
    return tuple(reversed(order))


@lru_cache(maxsize=4096)
def _layout(op: str, dtype: DType, *operands: tuple[Shape, Shape]) -> tuple[Shape, list[Shape], View]:
    """Return a result's shape in memory, the operands' strides over that, and the result's own view."""
    shape = broadcast_shapes([sizes for sizes, _ in operands], op)
    strides = [broadcast_strides(sizes, steps, len(shape)) for sizes, steps in operands]
    order = _common_order(shape, strides)
    in_memory = tuple(shape[axis] for axis in order)
    view = contiguous(dtype, in_memory).transpose(inverse_permutation(order))
    return in_memory, [tuple(steps[axis] for axis in order) for steps in strides], view


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to make an elementwise node from operands that have certain views."""

    op: str
    dtype: DType
    shape: Shape  # of the node, in its memory order
    view: View  # of the result
    views: tuple[View, ...]  # of the operands, over that shape
    casts: "tuple[Recipe | None, ...]"  # for each operand, if any needs one


@lru_cache(maxsize=4096)
def recipe_for(op: str, dtypes: tuple[DType, ...], *views: View) -> Recipe:
    """`dtypes` are those to cast the operands to, if any, and the result's. A loop usually repeats its offsets too."""
    casts = [None if v.dtype == new else recipe_for(primitives.CAST, (new,), v) for v, new in zip(views, dtypes[:-1])]
    views = tuple(view if cast is None else cast.view for view, cast in zip_longest(views, casts))
    shape, strides, result = _layout(op, dtypes[-1], *[view[1:3] for view in views])
    aligned = tuple(View(old.dtype, shape, steps, old.offset) for old, steps in zip(views, strides))
    return Recipe(op, dtypes[-1], shape, result, aligned, tuple(casts) if any(casts) else ())


def apply(op: str, dtype: DType, *arrays: Array) -> Array:
    """Return an elementwise operation on `arrays`, broadcast together, in their memory order."""
    recipe = recipe_for(op, (dtype,), *map(_view_of, arrays))
    operands = zip(map(_cell_of, arrays), recipe.views)
    return make(op, dtype, recipe.shape, arrays[0].device, operands, None, recipe.view)


def node_by(recipe: Recipe, device: Device, a: Any, b: Any) -> Node | None:
    """Return the node for one or two arrays or Python numbers; None if their devices differ. Hold the lock.

    It is written out flat, being the hot path.
    """
    views = recipe.views
    first = (in_use(a._cell) if running else a._cell).node if type(a) is Array else _number(a, views[0][0], device)
    inputs: tuple[Input, ...]
    if b is None:
        inputs = ((first, views[0]),)
    else:
        second = (in_use(b._cell) if running else b._cell).node if type(b) is Array else _number(b, views[1][0], device)
        if second.device is not device:
            return None
        inputs = (first, views[0]), (second, views[1])
    if recipe.casts:
        inputs = tuple(map(_cast_input, inputs, recipe.casts))
    return Node(recipe.op, recipe.dtype, recipe.shape, device, inputs)


def _cast_input(given: Input, cast: Recipe | None) -> Input:
    if cast is None:
        return given
    source, view = given
    node = Node(cast.op, cast.dtype, cast.shape, source.device, ((source, cast.views[0]),))
    bound(node)
    return node, view


def _number(value: complex, dtype: DType, device: Device) -> Node:
    # Equal numbers may differ in the sign of a zero, and a trace must see its nodes made.
    is_shared = value and type(value) is not complex and not running
    return (_shared_scalar if is_shared else _scalar)(value, dtype, device)


def cast(x: Array, dtype: DType) -> Array:
    """Return `x` as `dtype`: itself, if it is that already."""
    return x if x._view[0] == dtype else apply(primitives.CAST, dtype, x)


def covers_node(node: Node, view: View) -> bool:
    """Tell whether `view` is the whole of an ordinary node, in its own order."""
    return _run_length(view) == node.size and view[0] == node.dtype and node.op != primitives.SCALAR


@lru_cache(maxsize=4096)
def _run_length(view: View) -> int | None:
    return view.size if view.is_contiguous() else None


@lru_cache(maxsize=4096)
def _reordered(view: View, order: Shape) -> tuple[View, View]:
    """Return `view` with its axes in `order`, and the view of a copy of that with the axes back in place."""
    ordered = view.transpose(order)
    return ordered, contiguous(view.dtype, ordered.shape).transpose(inverse_permutation(order))


def copy_in_order(x: Array, order: Sequence[int]) -> Array:
    """Return a copy whose axes lie in memory in `order`."""
    cell, (ordered, view) = x._cell, _reordered(x._view, tuple(order))
    may_share = True
    if running:
        cell, may_share = in_use(cell), bool(stack())  # another thread's trace can tell a copy only by its node
    with cell.node.device._backend.lock:
        if may_share and covers_node(cell.node, ordered):
            return new_array(Cell(cell.node), view)  # nodes never change, so two cells can share one
    return make(primitives.COPY, view.dtype, ordered.shape, cell.node.device, ((cell, ordered),), None, view)


def reduce(op: str, x: Array, axes: int, is_check: bool = False) -> Array:
    """Fold the last `axes` axes of `x`, none of them empty, by an associative elementwise `op`."""
    if axes > 1 and prod(x.shape[-axes:]) > MOST_ELEMENTS:  # too many for one kernel, so the longest axes go first
        kept = x.ndim - axes
        order = [*range(kept), *sorted(range(kept, x.ndim), key=x.shape.__getitem__)]
        x, axes = reduce(op, view_of(x, x._view.transpose(order)), axes - 1, is_check), 1
    reduction = primitives.Reduction(op, axes, is_check)
    return make(primitives.REDUCE, x.dtype, x.shape[: x.ndim - axes], x.device, (operand(x),), reduction)
