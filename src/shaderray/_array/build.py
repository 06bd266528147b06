"""Makes arrays of new graph nodes. Callers have settled the dtypes and the device."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import prod
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from shaderray._array.ndarray import SCALAR, WRITEABLE, Array, new_array, view_of
from shaderray._array.traced_numbers import TracedNumber
from shaderray._compiler.limits import MOST_ELEMENTS, MOST_POSITIONS, index_dtype, require_countable
from shaderray._graph import primitives
from shaderray._graph.dtypes import ALL, DType
from shaderray._graph.node import Cell, Input, Node, in_use
from shaderray._graph.recipe import Form, Recipe, indices_first, recipe_of
from shaderray._graph.tracing import running, stack
from shaderray._graph.view import Shape, View, broadcast_strides, contiguous, inverse_permutation, packed
from shaderray._graph.wording import calling_operation
from shaderray._runtime.backend import Device
from shaderray._runtime.known_values import computed_on_host, is_literal, known_element, learnt_scalar
from shaderray._runtime.laziness import bound, queued_at_once

Operand: TypeAlias = tuple[Cell, View]

operand: Callable[[Array], Operand] = attrgetter("_cell", "_view")
_reduction = lru_cache(maxsize=256)(primitives.Reduction)


def capture(operands: Iterable[Operand]) -> tuple[Input, ...]:
    """Return the present values, as a node's inputs. Hold the device's lock until that node has been made.

    Until then nothing tells another thread that they are needed, and it might overwrite them in place.
    """
    inputs: tuple[Input, ...] = ()
    for cell, view in operands:
        inputs += (((in_use(cell) if running else cell).node, view),)
    return inputs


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
    backend, node = device._backend, None
    with backend.lock:
        inputs = capture(operands)
        if 0 in shape:
            node = Node(primitives.EMPTY, dtype, shape, device)
        elif backend.is_eager:
            ordered = indices_first(op, inputs)
            node = queued_at_once(recipe_of(op, dtype, shape, attr, ordered), device, ordered)
        node = node or Node(op, dtype, shape, device, inputs, attr)
        array = new_array(Cell(node), view or contiguous(dtype, shape))
        if node.pending:
            bound(node)
    return array


def _scalar(value: Any, dtype: DType, device: Device) -> Node:
    return Node(primitives.SCALAR, dtype, (), device, (), np.array(value, dtype))


def _number(value: Any, dtype: DType, device: Device) -> Input:
    return _scalar(value, dtype, device), contiguous(dtype, ())


_shared_number = lru_cache(maxsize=256, typed=True)(_number)


def _input(x: Any, dtype: DType, device: Device) -> Input:
    if type(x) is Array:
        return in_use(x._cell).node, x._view
    # Equal numbers may differ in the sign of a zero, and a trace must see its nodes made.
    is_shared = not running and (type(x) is int or (x and dtype.kind != "c"))
    return (_shared_number if is_shared else _number)(x, dtype, device)


def inputs_for(recipe: Recipe, device: Device, a: Any, b: Any) -> tuple[Input, ...]:
    """As `capture`, for one or two arrays or numbers. Return none, if their devices differ or a number does not fit."""
    try:
        first = (a._cell.node, a._view) if type(a) is Array and not running else _input(a, recipe.forms[0][0], device)
        if b is None:
            return (first,)
        second = (b._cell.node, b._view) if type(b) is Array and not running else _input(b, recipe.forms[1][0], device)
    except OverflowError:
        return ()
    return (first, second) if first[0].device is second[0].device else ()


def constant(value: Any, dtype: DType, device: Device) -> Array:
    """Return a host number as a 0-d array, which is never uploaded: kernels take it as a parameter."""
    if running and isinstance(value, TracedNumber):
        node = value._trace.node_of(value, dtype, device)
    else:
        node = _scalar(value, dtype, device)
    return new_array(Cell(node), contiguous(dtype, ()))


def literal_of(x: Array) -> Any:
    """Return the number from the user's code that `x` is, or None. It may be traced."""
    node = in_use(x._cell).node
    return node.attr.item() if is_literal(node) and not x.shape else None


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
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return tuple(shapes[0])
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
def elementwise_recipe(op: str, dtype: DType, *given: Form) -> Recipe:
    """Broadcast the operands together, in their memory order."""
    shapes = {form[1] for form in given if form[1]}
    shape = shapes.pop() if len(shapes) == 1 else broadcast_shapes([form[1] for form in given], op)
    strides = [
        steps if sizes == shape and 1 not in sizes else broadcast_strides(sizes, steps, len(shape))
        for _, sizes, steps in given
    ]
    view = packed(dtype, shape)
    if len(shape) > 1:
        order = _common_order(shape, strides)
        shape, strides = tuple(shape[axis] for axis in order), [tuple(s[axis] for axis in order) for s in strides]
        view = contiguous(dtype, shape).transpose(inverse_permutation(order))
    forms = tuple([(form[0], shape, steps) for form, steps in zip(given, strides)])
    return Recipe(op, dtype, shape, None, forms, view, given)


def by_recipe(recipe: Recipe, device: Device, inputs: tuple[Input, ...], scalar_mode: str = WRITEABLE) -> Array:
    """Return the result of a map, which has `scalar_mode` if it has no dimension. Hold the lock."""
    mode = WRITEABLE
    if not recipe.shape:
        mode, first = scalar_mode, inputs[0][0]
        is_known = (first.host or first.op == primitives.SCALAR) and not running
        if is_known and (node := computed_on_host(recipe.op, recipe.dtype, inputs)):
            return new_array(Cell(node), recipe.view, mode)
    if device._backend.is_eager and (node := queued_at_once(recipe, device, inputs)):
        return new_array(Cell(node), recipe.view, mode)
    if recipe.size:
        node = Node(
            recipe.op, recipe.dtype, recipe.shape, device, recipe.inputs(inputs) if recipe.stretched else inputs
        )
    else:
        node = Node(primitives.EMPTY, recipe.dtype, recipe.shape, device)
    array = new_array(Cell(node), recipe.view, mode)
    bound(node)
    return array


def apply(op: str, dtype: DType, *arrays: Array) -> Array:
    """Return an elementwise operation on `arrays`, broadcast together, in their memory order."""
    device, recipe = arrays[0].device, elementwise_recipe(op, dtype, *[x._view[:3] for x in arrays])
    with device._backend.lock:
        return by_recipe(recipe, device, capture(map(operand, arrays)))


_COPIES = {dtype: elementwise_recipe(primitives.COPY, dtype, (dtype, (), ())) for dtype in ALL}


def element(x: Array, view: View) -> Array:
    """Return, as a scalar, the one element of `x` that `view` names."""
    cell = in_use(x._cell) if running else x._cell
    device = cell.node.device
    with device._backend.lock:
        node = cell.node
        if node.host and not running and (value := known_element(node, view)) is not None:
            return new_array(Cell(learnt_scalar(value, device)), contiguous(view[0], ()), SCALAR)
        return by_recipe(_COPIES[view[0]], device, ((node, view),), SCALAR)


def cast(x: Array, dtype: DType) -> Array:
    """Return `x` as `dtype`: itself, if it is that already."""
    return x if x._view[0] == dtype else apply(primitives.CAST, dtype, x)


def covers_node(node: Node, view: View) -> bool:
    """Tell whether `view` is the whole of an ordinary node, in its own order."""
    return (
        prod(view[1]) == node.size and view[0] == node.dtype and view.is_contiguous() and node.op != primitives.SCALAR
    )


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


def reduce(op: str, x: Array, axes: int, is_check: bool = False, view: View | None = None) -> Array:
    """Fold the last `axes` axes of `x`, none of them empty, by an associative `op`. `view` is as in `make`."""
    dtype, shape, _, _ = x._view
    if axes > 1 and prod(shape[-axes:]) > MOST_ELEMENTS:  # too many for one kernel, so the longest axes go first
        kept = x.ndim - axes
        order = [*range(kept), *sorted(range(kept, x.ndim), key=x.shape.__getitem__)]
        x, axes = reduce(op, view_of(x, x._view.transpose(order)), axes - 1, is_check), 1
        shape = x.shape
    reduction = _reduction(op, axes, is_check)
    return make(primitives.REDUCE, dtype, shape[: len(shape) - axes], x.device, (operand(x),), reduction, view)
