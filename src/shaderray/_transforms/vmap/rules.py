"""The rules of `vmap`: `rule(node, size, *inputs)` repeats a node for `size` examples.

Each input has a leading axis for the examples, with stride 0 if they share it. So has the result.
"""

from collections.abc import Callable

from shaderray._array import build
from shaderray._array.ndarray import Array, new_array
from shaderray._compiler.reuse import mark_reused
from shaderray._graph import primitives
from shaderray._graph.dtypes import INT32
from shaderray._graph.node import Cell, Node
from shaderray._graph.view import View, contiguous
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.scatter_reduce import scatter_reduce
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import isnan
from shaderray._numpy.math.complex_parts import from_parts
from shaderray._numpy.math.sliding_products import sliding_products


def of_each(memory: Node, size: int, view: View) -> Array:
    """Return `view` of each of the `size` examples that lie one after another in `memory`."""
    stride, rest = divmod(memory.nbytes // size, view.dtype.itemsize)
    if rest:
        raise NotImplementedError(f"vmap: examples of {memory.nbytes // size} bytes cannot be viewed as {view.dtype}")
    return new_array(Cell(memory), View(view.dtype, (size, *view.shape), (stride, *view.strides), view.offset))


def shared(node: Node, size: int, view: View) -> Array:
    return new_array(Cell(node), View(view.dtype, (size, *view.shape), (0, *view.strides), view.offset))


def _is_shared(x: Array) -> bool:
    return not x._view.strides[0]


def _remade(node: Node, size: int, inputs: list[Array], attr: object) -> Array:
    return build.make(node.op, node.dtype, (size, *node.shape), node.device, map(build.operand, inputs), attr)


def with_leading_axis(node: Node, size: int, *inputs: Array) -> Array:
    """The rule of whatever is elementwise, or works on the last axes."""
    return _remade(node, size, list(inputs), node.attr)


def _of_gather(node: Node, size: int, source: Array, *indices: Array) -> Array:
    return _remade(node, size, [moveaxis(source, 0, len(indices)), *indices], None)


def _of_write(node: Node, size: int, region: Array, value: Array, *indices: Array) -> Array:
    old, view = node.inputs[0]
    if _is_shared(region):
        copies = shared(old, size, contiguous(old.dtype, (old.size,))).copy()
        region = of_each(copies._cell.node, size, view)
    inputs = map(build.operand, [moveaxis(region, 0, len(indices)), value, *indices])
    return build.make(node.op, node.dtype, (size * node.size,), node.device, inputs)


def _of_scatter_reduce(node: Node, size: int, values: Array, initial: Array, *indices: Array) -> Array:
    count = len(indices)
    return moveaxis(scatter_reduce(node.attr, moveaxis(initial, 0, count), indices, values), count, 0)


def _of_matmul(node: Node, size: int, a: Array, b: Array) -> Array:
    """Against one shared matrix, the examples are just more rows or columns."""
    rows, inner, columns = node.attr
    if len(node.shape) > rows + columns or _is_shared(a) == _is_shared(b):
        return algorithms.matmul(a, b, rows, inner, columns)
    if _is_shared(b):
        return algorithms.matmul(a, b[0, ...], rows + 1, inner, columns)
    left = moveaxis(b, range(1, 1 + inner), range(-inner, 0))
    right = moveaxis(a[0, ...], range(rows), range(-rows, 0))
    return moveaxis(algorithms.matmul(left, right, columns + 1, inner, rows), range(-rows, 0), range(1, 1 + rows))


def _of_solve(node: Node, size: int, *inputs: Array) -> Array:
    """The examples share one flag, as an error is raised for them all."""
    if len(inputs) == 1 and not node.attr.inverts:
        return with_leading_axis(node, size, *inputs)
    flag = primitives.FLAG_BYTES // node.dtype.itemsize
    shape = (size * (node.size - flag) + flag,)
    both = build.make(node.op, node.dtype, shape, node.device, map(build.operand, inputs), node.attr)
    return concatenate(
        [reshaped(both[:-flag], (size, node.size - flag)), build.stretch(both[-flag:], (size, flag))], axis=1
    )


def _precedes(a: Array, b: Array) -> Array:
    """Tell whether `a` sorts before `b`. NaN comes last, and a complex one by its real part first."""
    if a.dtype.kind != "c":
        return (a < b) | (isnan(b) & ~isnan(a))
    kinds = [2 * build.cast(isnan(z.real), INT32) + isnan(z.imag) for z in (a, b)]
    left, right = (from_parts(*(where(isnan(part), 0, part) for part in (z.real, z.imag))) for z in (a, b))
    return where(kinds[0] == kinds[1], left < right, kinds[0] < kinds[1])


def _of_search(node: Node, size: int, ordered: Array, values: Array) -> Array:
    if _is_shared(ordered):
        return algorithms.search(ordered[0], values, *node.attr)
    length, wanted = ordered.shape[1], reshaped(values, (size, node.size))
    count = build.stretch(build.constant(0, INT32, node.device), wanted.shape)
    for level in reversed(range(length.bit_length())):
        tried = count + (1 << level)
        found = pick(ordered, 1, tried - 1, batch_dims=1)
        is_passed = _precedes(found, wanted) if node.attr.side == "left" else ~_precedes(wanted, found)
        count = where((tried <= length) & is_passed, tried, count)
        mark_reused(count._cell.node)  # stored, so that all turns share one shader
    return count


BATCHING: dict[str, Callable[..., Array]] = {
    **dict.fromkeys((primitives.REDUCE, primitives.SCAN, primitives.SORT, primitives.SORTED), with_leading_axis),
    **dict.fromkeys(primitives.FACTORISATIONS, with_leading_axis),
    **dict.fromkeys(primitives.WRITES, _of_write),
    primitives.ENVELOPE: with_leading_axis,
    primitives.SOLVE: _of_solve,
    primitives.GATHER: _of_gather,
    primitives.SCATTER_REDUCE: _of_scatter_reduce,
    primitives.PAD: lambda node, size, *inputs: _remade(node, size, list(inputs), (0, *node.attr)),
    primitives.MATMUL: _of_matmul,
    primitives.CORRELATE: lambda node, size, signal, taps: sliding_products(signal, taps, node.shape[-1]),
    primitives.SEARCH: _of_search,
    primitives.FFT: lambda node, size, z, *tables: algorithms.fft(z, *node.attr),
}
