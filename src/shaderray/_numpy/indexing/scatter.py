"""Writing at positions that are given as arrays. The last write wins, and the bits are the same on every run."""

from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import as_value, fitted, require_writeable, write, write_if_checks_hold, write_where
from shaderray._array.conversion import as_arrays, on_device
from shaderray._array.indexing import Selection, select
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._array.ufuncs import ufunc
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL, UINT32
from shaderray._graph.node import Node
from shaderray._graph.view import Shape
from shaderray._numpy.algorithms import argsort, search
from shaderray._numpy.indexing.alignment import align
from shaderray._numpy.indexing.gather import flat_positions, gather_elements, gather_inputs, pick
from shaderray._numpy.indexing.running_folds import running_folds
from shaderray._numpy.indexing.scatter_reduce import can_scatter_reduce, scatter_reduce
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.math.arithmetic import maximum

# Work on every target is worth its time up to a few targets for each index, or while it costs no more than a launch.
_SMALL_TABLE, _TABLE_SHARE = 1 << 22, 32  # of a word for each target, which is only cleared
_SMALL_REWRITE, _REWRITE_SHARE = 1 << 18, 2
_FEW_INDICES = 1 << 12  # every pair of these is compared in less time than a sort takes


class Scatter:
    """The targets of index arrays, as `align` returns them. Their block lies at `axis` among the sliced axes."""

    def __init__(self, source: Array, indices: list[Array], block: Shape, axis: int) -> None:
        self.source, self.indices, self.block, self.axis = source, indices, block, axis
        self.sizes, others = source.shape[: len(indices)], source.shape[len(indices) :]
        self.before, self.after = others[:axis], others[axis + len(block) :]
        self.shape = self.before + block + self.after
        self._count, self._targets, self._device = prod(block), prod(self.sizes), source.device

    def _listed(self, values: Array) -> Array:
        """Return values of the selection's shape with the block as one axis."""
        return reshaped(values, (*self.before, self._count, *self.after))

    def _numbers(self) -> Array:
        """Return, for each place in the block, the number of its target among the indexed axes."""
        steps = [prod(self.sizes[axis + 1 :]) for axis in range(len(self.sizes))]
        numbers = flat_positions(self.indices, self.sizes, steps)
        return reshaped(build.stretch(numbers, self.block + (1,) * len(self.after)), (self._count,))

    def _along(self, vector: Array) -> Array:
        """Return an array over the block's axes, ready to broadcast with the axes after them."""
        return view_of(vector, vector._view.insert_axes(vector.ndim, len(self.after)))

    def _has_table(self) -> bool:
        """Tell whether the targets are few enough for `_latest`."""
        is_modest = self._targets <= max(_SMALL_TABLE, _TABLE_SHARE * self._count)
        return is_modest and can_scatter_reduce("maximum", UINT32, self._targets, self._device)

    def _latest(self, first: int) -> Array:
        """Return, for each target, the last place in the block that names it, counted from `first`; or else 0."""
        turns = self._along(reshaped(build.make(primitives.IOTA, UINT32, (self._count,), self._device), self.block))
        none = build.stretch(build.constant(0, UINT32, self._device), self.sizes + (1,) * turns.ndim)
        return scatter_reduce("maximum", none, self.indices, turns + first if first else turns)

    def _winners(self) -> Array:
        """Return, for each place in the block, the last that names the same target."""
        if self._has_table():
            return reshaped(gather_elements(self._latest(0), self.indices, "scatter"), self.block)
        numbers = self._numbers()
        if self._count <= _FEW_INDICES:
            rivals = where(numbers[:, None] == numbers, build.iota(self._count, self._device), 0)
            return reshaped(build.reduce("maximum", rivals, 1), self.block)
        order = argsort(numbers)
        return reshaped(pick(order, 0, search(pick(numbers, 0, order), numbers, "right") - 1), self.block)

    def _rewrite(self, values: Array, winners: Array, is_written: Array) -> None:
        """Let each target that `is_written` fetch its own from the listed `values`."""
        count, view = len(self.sizes), self.source._view
        start = count + self.axis
        axes = [*range(count, start), *range(count), *range(start + len(self.block), len(view.shape))]
        target = view_of(self.source, view.transpose(axes))
        write_where(target, pick(values, self.axis, winners), self._along(is_written), "scatter")

    def _write_sorted(self, ordered: Array, values: Array) -> None:
        """Write `values`, listed in the order of the sorted target numbers. The last of equal numbers wins."""
        if not self._device._backend.target.draws:
            winners = search(ordered, self._numbers(), "right") - 1
            self._write_distinct(reshaped(pick(values, self.axis, winners), self.shape))
            return
        # A fragment cannot choose where it writes, so each target looks for its own value.
        numbers = reshaped(build.iota(self._targets, self._device), self.sizes)
        winners = maximum(search(ordered, numbers, "right") - 1, 0)
        self._rewrite(values, winners, pick(ordered, 0, winners) == numbers)

    def _sorted(self, *values: Array) -> list[Array]:
        """Return the target numbers in their order, and each of `values` listed in that."""
        numbers = self._numbers()
        order = argsort(numbers)
        return [pick(numbers, 0, order), *(pick(self._listed(x), self.axis, order) for x in values)]

    def write(self, values: Array, is_distinct: bool) -> None:
        if self._device._backend.target.draws:
            self._write_sorted(*self._sorted(values))
        elif is_distinct or not any(values._view.strides[self.axis : self.axis + len(self.block)]):
            self._write_distinct(values)
        elif self._targets <= _REWRITE_SHARE * self._count and self._has_table():
            latest = reshaped(self._latest(1), self.sizes)
            self._rewrite(self._listed(values), latest - 1, build.cast(latest, BOOL))
        else:
            self._write_distinct(pick(self._listed(values), self.axis, self._winners()))

    def combine(self, values: Array, function: ufunc) -> None:
        """Fold `values` into their targets, by a function that is associative and commutative."""
        source, op = self.source, function.__name__
        is_dense = source.size <= max(_SMALL_REWRITE, _REWRITE_SHARE * values.size)
        if is_dense and can_scatter_reduce(op, source.dtype, source.size, self._device):
            write(source, scatter_reduce(op, source, self.indices, values), "at")
            return
        present = gather_elements(source, self.indices, "at")
        if can_scatter_reduce(op, source.dtype, values.size, self._device):
            # The values for one target meet at the place of the last of them.
            winners, initial = [self._along(self._winners())], moveaxis(self._listed(present), self.axis, 0)
            initial = view_of(initial, initial._view.insert_axes(1 + self.axis, len(self.block)))
            self._write_distinct(gather_elements(scatter_reduce(op, initial, winners, values), winners, "at"))
            return
        ordered, values, present = self._sorted(values, present)
        totals = running_folds(values, ordered, self.axis, self._count, function)
        self._write_sorted(ordered, as_value(function(present, totals), source, "at"))

    def _write_distinct(self, values: Array) -> None:
        """Write `values`, which are equal wherever their targets are."""
        source = self.source

        def scattered(guarded: Array) -> Node:
            region, *indices = gather_inputs(source, self.indices, "scatter")
            inputs = build.capture([region, build.operand(guarded), *indices])
            old = inputs[0][0]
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
    scatter = Scatter(*align(x, selection), selection.place)
    values = fitted(values, scatter.shape, "assignment")
    if values.size:
        scatter.write(values, _is_distinct(selection))


def combine_at(x: Array, index: Any, values: ArrayLike, combine: ufunc) -> None:
    """Do `x[i] = combine(x[i], value)` for each position in `index`, however often it occurs there.

    `combine` must be associative and commutative: the values for one position are folded first.
    """
    require_writeable(x, "at")
    selection, (_, given) = select(x, index), as_arrays("at", x, values)
    if not selection.arrays:
        target = view_of(x, selection.view)
        write(target, combine(target, fitted(given, target.shape, "at")), "at")
        return
    scatter = Scatter(*align(x, selection), selection.place)
    given = fitted(given, scatter.shape, "at")
    if given.size:
        scatter.combine(given, combine)
