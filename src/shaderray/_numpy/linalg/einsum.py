"""Einstein summation, as diagonal views, sums, and matrix products of two operands at a time."""

import operator
import re
import string
import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import deliver, require_writeable
from shaderray._array.conversion import as_arrays, cast, convert, require_cast
from shaderray._array.ndarray import Array, DTypeLike, view_of
from shaderray._array.traced_numbers import type_of
from shaderray._graph.dtypes import supported
from shaderray._graph.view import View
from shaderray._numpy.linalg.dot_products import contracted
from shaderray._numpy.manipulation.shapes import reshaped, transpose
from shaderray._numpy.reductions import sums_extremes

__all__ = ["einsum", "einsum_path"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of the numbers of the sublist form
_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")

# A letter; or, for an axis under the ellipsis, its negative position from the end of those.
_Label = str | int


class _Tensor(NamedTuple):
    array: Array
    labels: list[_Label]

    def arranged(self, labels: Sequence[_Label]) -> Array:
        return transpose(self.array, [self.labels.index(label) for label in labels])


def _spelled(sublist: Any) -> str:
    numbers = [item if item is Ellipsis else operator.index(item) for item in sublist]
    if not all(number is Ellipsis or 0 <= number < len(_LETTERS) for number in numbers):
        raise ValueError(f"einsum: the subscripts in {numbers} must be in the range [0, {len(_LETTERS)})")
    return "".join("..." if number is Ellipsis else _LETTERS[number] for number in numbers)


def _as_subscripts(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Return the subscripts and the operands of either form of call."""
    if len(arguments) < 2:
        raise ValueError("einsum: takes subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]
    output = "->" + _spelled(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(_spelled, arguments[1::2])) + output, arguments[:-1:2]


def _labels(term: str, rank: int) -> list[_Label]:
    """Return a label for each of `rank` axes."""
    match = _TERM.fullmatch(term)
    if match is None:
        raise ValueError(f"einsum: the subscripts {term!r} must be letters, with at most one '...'")
    before, ellipsis, after = match.groups()
    extra = rank - len(before + after)
    if extra < 0 or (extra and not ellipsis):
        raise ValueError(f"einsum: the subscripts {term!r} do not fit {rank} dimensions")
    return [*before, *range(-extra, 0), *after]


def _parse(subscripts: str, arrays: Sequence[Array]) -> tuple[list[_Tensor], list[_Label]]:
    """Return the operands with their labels, and the labels of the result."""
    inputs, arrow, output = subscripts.partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        raise ValueError(f"einsum: the subscripts {subscripts!r} are for {len(terms)} operands, not {len(arrays)}")
    tensors = [_Tensor(x, _labels(term, x.ndim)) for x, term in zip(arrays, terms)]
    if not arrow:
        output = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    known = {label for tensor in tensors for label in tensor.labels}
    labels = _labels(output, sum(isinstance(label, int) for label in known) + len(output.replace("...", "")))
    if len(set(labels)) != len(labels) or not known.issuperset(labels):
        raise ValueError(f"einsum: each output subscript of {subscripts!r} must be unique, and occur in an input")
    return tensors, labels


def _sizes(tensors: Sequence[_Tensor]) -> dict[_Label, int]:
    """Return the size of each label. Axes of size 1 broadcast between operands, but not within one."""
    sizes: dict[_Label, int] = {}
    for x, labels in tensors:
        for label, size in zip(labels, x.shape):
            known = sizes.get(label, 1)
            if size != x.shape[labels.index(label)] or (size != 1 and known not in (1, size)):
                shapes = " ".join(str(tensor.array.shape) for tensor in tensors)
                raise ValueError(f"einsum: the sizes for subscript {label!r} differ in operands of shapes {shapes}")
            sizes[label] = known if size == 1 else size
    return sizes


def _diagonal(tensor: _Tensor) -> _Tensor:
    """Return a view with one axis for each label. Axes of size 1 go, which is all that broadcasting takes."""
    x, labels = tensor
    sizes = {label: size for label, size in zip(labels, x.shape) if size != 1}
    strides = [sum(step for other, step in zip(labels, x._view.strides) if other == label) for label in sizes]
    return _Tensor(view_of(x, View(x.dtype, tuple(sizes.values()), tuple(strides), x._view.offset)), list(sizes))


def _summed(tensor: _Tensor, kept: Collection[_Label]) -> _Tensor:
    x, labels = tensor
    axes = tuple(axis for axis, label in enumerate(labels) if label not in kept)
    total = sums_extremes.sum(x, axis=axes, dtype=x.dtype) if axes else x
    return _Tensor(total, [label for label in labels if label in kept])


def _paired(a: _Tensor, b: _Tensor, kept: set[_Label]) -> _Tensor:
    a, b = _summed(a, {*kept, *b.labels}), _summed(b, {*kept, *a.labels})
    shared = [label for label in a.labels if label in b.labels]
    batch, inner = [label for label in shared if label in kept], [label for label in shared if label not in kept]
    rows, columns = ([label for label in tensor.labels if label not in shared] for tensor in (a, b))
    product = contracted(a.arranged(batch + rows + inner), b.arranged(batch + inner + columns), len(inner), len(batch))
    return _Tensor(product, batch + rows + columns)


def _path(subscripts: str, arrays: Sequence[Array], optimize: Any) -> list[tuple[int, ...]]:
    """Return which operands to contract at each step. Their product goes to the end of the list."""
    if issubclass(type_of(optimize), bool | None):
        if len(arrays) <= 2:
            return [tuple(range(len(arrays)))]
        # Past its memory limit NumPy gives up ordering, and runs one big loop, which we don't have.
        optimize = ("greedy", sys.maxsize)
    return einsum_path(subscripts, *arrays, optimize=optimize)[0][1:]


def _contract(tensors: list[_Tensor], output: list[_Label], path: Sequence[tuple[int, ...]]) -> _Tensor:
    for step in path:
        product, *waiting = [tensors[position] for position in sorted(step)]
        tensors = [tensor for position, tensor in enumerate(tensors) if position not in step]
        while waiting:
            factor = waiting.pop(0)
            kept = set(output).union(*(tensor.labels for tensor in tensors + waiting))
            product = _paired(product, factor, kept)
        tensors.append(product)
    if len(tensors) != 1:
        raise RuntimeError(f"einsum: the path {path} leaves {len(tensors)} operands, not one")
    return _summed(tensors[0], output)


def einsum(
    *operands: Any,
    out: Array | None = None,
    optimize: Any = False,
    dtype: DTypeLike = None,
    order: str = "K",
    casting: Any = "safe",
) -> Array:
    """Sum products over labelled axes. Without a path in `optimize`, a greedy search orders the products.

    >>> sr.einsum("ij,kj->ik", [[1, 2], [3, 4]], [[1, 1]]).tolist()
    [[3], [7]]
    """
    subscripts, given = _as_subscripts(operands)
    arrays = as_arrays("einsum", *given)
    if out is not None:
        require_writeable(out, "einsum")
    if dtype is None:
        dtype = np.result_type(*{x.dtype for x in (*arrays, out) if x is not None})
    wanted = supported(dtype, "einsum")
    for x in arrays:
        require_cast(x.dtype, wanted, casting, "einsum")

    tensors, output = _parse(subscripts, [cast(x, wanted) for x in arrays])
    sizes = _sizes(tensors)
    product = _contract([_diagonal(tensor) for tensor in tensors], output, _path(subscripts, arrays, optimize))
    result = product.arranged([label for label in output if label in product.labels])
    result = reshaped(result, tuple(sizes[label] for label in output))
    if out is not None:
        return deliver(result, out, "einsum", casting)
    if result._cell is arrays[0]._cell:  # NumPy returns a view here too, whatever the order
        return result if result.ndim else build.as_result(result.copy())
    return build.as_result(convert(result, wanted, order, copy=False))


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """Return a cheap order of the products for `einsum`, and a report on it. It reads only shapes.

    >>> sr.einsum_path("ij,jk,k", sr.ones((9, 9)), sr.ones((9, 9)), sr.ones(9))[0]
    ['einsum_path', (1, 2), (0, 1)]
    """
    subscripts, given = _as_subscripts(operands)
    dummies = [np.broadcast_to(False, x.shape if isinstance(x, Array) else np.shape(x)) for x in given]
    return np.einsum_path(subscripts, *dummies, optimize=optimize)
