"""Writing at positions that are given as arrays. The last write wins, and the bits are the same on every run."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import as_value, fitted, require_writeable, write, write_if_checks_hold, write_where
from shaderray._array.conversion import as_arrays, on_device
from shaderray._array.indexing import Selection, select
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._graph.node import Node
from shaderray._numpy.algorithms import argsort, search
from shaderray._numpy.indexing.alignment import align
from shaderray._numpy.indexing.gather import flat_positions, gather_elements, gather_inputs, pick
from shaderray._numpy.indexing.segments import running_folds
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import maximum


class _Scatter:
    """The targets of a selection: `count` index arrays over one block, between some axes that are sliced."""

    def __init__(self, x: Array, selection: Selection) -> None:
        self.source, self.indices, self.block = align(x, selection)
        self.axis, count = selection.place, len(self.indices)
        self.sizes, others = self.source.shape[:count], self.source.shape[count:]
        self.before, self.after = others[: self.axis], others[self.axis + len(self.block) :]
        self.shape = self.before + self.block + self.after

    def listed(self, values: Array) -> Array:
        """Return values of the selection's shape with the block as one axis."""
        return reshaped(values, (*self.before, prod(self.block), *self.after))

    def numbers(self) -> Array:
        """Return, for each place in the block, the number of its target among the indexed axes."""
        steps = [prod(self.sizes[axis + 1 :]) for axis in range(len(self.sizes))]
        numbers = flat_positions(self.indices, self.sizes, steps)
        return reshaped(build.stretch(numbers, self.block + (1,) * len(self.after)), (prod(self.block),))

    def along(self, vector: Array) -> Array:
        """Return an array over the block's axis, ready to broadcast with the axes after it."""
        return view_of(vector, vector._view.insert_axes(vector.ndim, len(self.after)))

    def write_sorted(self, ordered: Array, values: Array) -> None:
        """Write `values`, listed in the order of the sorted target numbers. The last of equal numbers wins."""
        if not self.source.device._backend.target.draws:
            winners = search(ordered, self.numbers(), "right") - 1
            self.write_distinct(reshaped(pick(values, self.axis, winners), self.shape))
            return
        # A fragment cannot choose where it writes, so each target looks for its own value.
        count, view = len(self.sizes), self.source._view
        start = count + self.axis
        axes = [*range(count, start), *range(count), *range(start + len(self.block), len(view.shape))]
        numbers = reshaped(build.iota(prod(self.sizes), ordered.device), self.sizes)
        winners = maximum(search(ordered, numbers, "right") - 1, 0)
        is_written = self.along(pick(ordered, 0, winners) == numbers)
        write_where(view_of(self.source, view.transpose(axes)), pick(values, self.axis, winners), is_written, "scatter")

    def write(self, values: Array, is_distinct: bool) -> None:
        steps = values._view.strides[self.axis : self.axis + len(self.block)]
        if (is_distinct or not any(steps)) and not self.source.device._backend.target.draws:
            self.write_distinct(values)
            return
        numbers = self.numbers()
        order = argsort(numbers)
        self.write_sorted(pick(numbers, 0, order), pick(self.listed(values), self.axis, order))

    def write_distinct(self, values: Array) -> None:
        """Write `values`, which are equal wherever their targets are."""
        source = self.source

        def scattered(guarded: Array) -> Node:
            region, *indices = gather_inputs(source, self.indices, "scatter")
            old, inputs = source._cell.node, build.capture([region, build.operand(guarded), *indices])
            return Node(primitives.SCATTER, source.dtype, (-(-old.nbytes // source.itemsize),), old.device, inputs)

        present = gather_elements(source, self.indices, "scatter")
        write_if_checks_hold(source._cell, values, present, scattered)


def _is_distinct(selection: Selection) -> bool:
    """Tell whether it is known, at little cost, that no target is named twice."""
    if len(selection.arrays) > 1:
        return False
    indices = selection.arrays[0].indices
    if indices.dtype == BOOL or indices.size == 1:
        return True
    if isinstance(indices, Array):
        return False
    size = max(selection.view.shape[selection.arrays[0].axis], 1)
    return bool(np.unique(indices.astype(np.intp) % size).size == indices.size)


def assign(x: Array, selection: Selection, value: ArrayLike) -> None:
    """Do `x[index] = value` for an index that has arrays."""
    require_writeable(x, "assignment")
    values = as_value(value, x)
    (mask, axis, _), *others = selection.arrays
    if not others and mask.dtype == BOOL and values.size == 1 and values.ndim <= 1:
        # This needs no count of the mask, and so no download.
        mask = on_device(mask, x.device, "assignment")
        spread = mask._view.insert_axes(mask.ndim, len(selection.view.shape) - axis - mask.ndim)
        write_where(view_of(x, selection.view), values.reshape(()), view_of(mask, spread), "assignment")
        return
    scatter = _Scatter(x, selection)
    values = fitted(values, scatter.shape, "assignment")
    if values.size:
        scatter.write(values, _is_distinct(selection))


def combine_at(x: Array, index: Any, values: ArrayLike, combine: Callable[[Array, Array], Array]) -> None:
    """Do `x[i] = combine(x[i], value)` for each position in `index`, however often it occurs there.

    `combine` must be associative and commutative: the values for one position are folded first, pairwise.
    """
    require_writeable(x, "at")
    selection, (_, given) = select(x, index), as_arrays("at", x, values)
    if not selection.arrays:
        target = view_of(x, selection.view)
        write(target, combine(target, fitted(given, target.shape, "at")), "at")
        return
    scatter = _Scatter(x, selection)
    given = fitted(given, scatter.shape, "at")
    if not given.size:
        return
    numbers, axis = scatter.numbers(), scatter.axis
    order = argsort(numbers)
    ordered, totals = pick(numbers, 0, order), pick(scatter.listed(given), axis, order)
    totals = running_folds(totals, ordered, axis, order.size, combine)
    present = scatter.listed(gather_elements(scatter.source, scatter.indices, "at"))
    scatter.write_sorted(ordered, as_value(combine(pick(present, axis, order), totals), x, "at"))
