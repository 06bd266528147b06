"""The groups of elements that share a label, and folds over them. Nothing here waits for the device."""

from math import inf, nan
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import arrays_within, from_host, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import BOOL, FLOAT64, INT32, INT64, UINT32, DType
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.scatter import Scatter
from shaderray._numpy.indexing.scatter_reduce import can_scatter_reduce, scatter_reduce
from shaderray._numpy.indexing.segments import segment_sums
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import minimum
from shaderray._numpy.reductions.reduce import fold
from shaderray._numpy.reductions.sums_extremes import sum as sum_of
from shaderray._scipy.ndimage.arguments import image

_SPARE_SLOTS = 1 << 12  # labels between those that are wanted, which may have slots to spare a search


def folded_at(function: ufunc, initial: Array, places: Array, values: Array) -> Array:
    """Return the vector `initial`, with `values` folded into their `places`. Nothing is checked."""
    places, values = build.stretch(places, values.shape).ravel(), values.ravel()
    if can_scatter_reduce(function.__name__, initial.dtype, initial.size, initial.device):
        return scatter_reduce(function.__name__, initial[:, None], [places], values)[:, 0]
    result = initial.copy()
    Scatter(result[:, None], [places], places.shape, 0).combine(values, function)
    return result


def _neutral(op: str, dtype: DType) -> Any:
    if dtype.kind == "f":
        return {"minimum": inf, "maximum": -inf}.get(op, nan)
    low, high = (False, True) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if op == "maximum" else high


class Groups:
    """The flattened elements `x`, each of which is a member of the group in its slot, or of none.

    A table has a value for each slot. If `index` is no sequence there is one group, and its tables are 0-d.
    """

    def __init__(self, name: str, input: ArrayLike, labels: ArrayLike, index: Any) -> None:
        x = image(name, input, labels, index)
        self.name, self.count = name, 1
        self._wanted: Array | None = None
        self.slots, self.is_member = build.constant(0, INT32, x.device), build.constant(True, BOOL, x.device)
        self.shape: Shape = x.shape
        if labels is not None:
            labels = on_device(labels, x.device, name)
            self.shape = build.broadcast_shapes([x.shape, labels.shape], name)
            labels = self.flat(labels)
            if index is not None and next(arrays_within(index), None) is None:
                index = np.asarray(index)
            elif index is not None:
                index = on_device(index, x.device, name)
            if index is None or not index.ndim:
                self.is_member = labels > 0 if index is None else labels == index
            else:
                self._assign(labels, index)
        self.x = self.flat(x)
        self.is_member = build.stretch(self.is_member, self.x.shape)

    def _assign(self, labels: Array, index: Any) -> None:
        device, is_whole = labels.device, labels.dtype.kind != "f" and index.dtype.kind in "iu"
        low, high = 0, 1 << 32
        if not index.size:
            self._wanted, self.is_member = build.iota(0, device).reshape(index.shape), ~self.is_member
            return
        if is_whole and not isinstance(index, Array):
            low, high = int(index.min()), int(index.max())
        if high - low < 2 * index.size + _SPARE_SLOTS and max(-low, high) < 1 << 30:
            self.count, self._wanted = high - low + 1, from_host(index.astype(INT32) - low, device, self.name)
            self.is_member, slots = (labels >= low) & (labels <= high), build.cast(labels, INT32) - low
        else:
            dtype = np.result_type(labels.dtype, index.dtype)
            labels, index = build.cast(labels, dtype), on_device(index, device, self.name, dtype)
            ordered = algorithms.sort(index.ravel())
            self.count, self._wanted = index.size, algorithms.search(ordered, index, "left")
            slots = minimum(algorithms.search(ordered, labels, "left"), self.count - 1) if labels.size else self.slots
            self.is_member = pick(ordered, 0, slots) == labels
        # The others bring neutral values, and are spread out, since atomics on one place take turns.
        spread = build.cast(build.iota(labels.size, device), UINT32) % self.count
        self.slots = where(self.is_member, slots, build.cast(spread, INT32))

    @property
    def is_single(self) -> bool:
        return self._wanted is None

    def flat(self, values: Array) -> Array:
        return build.stretch(values, self.shape).ravel()

    def listed(self, table: Array) -> Array:
        """Return the values for `index`."""
        return build.as_result(table.reshape(()).copy()) if self._wanted is None else pick(table, 0, self._wanted)

    def of_members(self, table: Array) -> Array:
        """Return the value of each element's group."""
        return table if self.is_single else pick(table, 0, self.slots)

    def sums(self, values: Array) -> Array:
        """As in SciPy, those of a single group have the dtype of `sum`, and the others are float64."""
        values = where(self.is_member, values, build.constant(0, values.dtype, values.device))
        if self.is_single:
            return sum_of(values)
        is_exact = values.dtype.kind in "biu" and values.itemsize <= 4
        wide = np.result_type(values.dtype, FLOAT64)
        return build.cast(self._totals(build.cast(values, INT64 if is_exact else wide)), wide)

    def counts(self) -> Array:
        return sum_of(self.is_member) if self.is_single else self._totals(build.cast(self.is_member, INT32))

    def _totals(self, values: Array) -> Array:
        if not values.size:
            return build.stretch(build.constant(0, values.dtype, values.device), (self.count,))
        return segment_sums(values[None, :, None], build.stretch(self.slots, values.shape)[None], self.count)[0, :, 0]

    def extremes(self, function: ufunc, values: Array, is_counted: Array) -> Array:
        neutral = build.constant(_neutral(function.__name__, values.dtype), values.dtype, values.device)
        values = where(is_counted, values, neutral)
        if self.is_single:
            return fold(function.__name__, values, (0,)) if values.size else neutral
        initial = build.stretch(neutral, (self.count,))
        return folded_at(function, initial, self.slots, values) if values.size else initial

    def in_order(self, order: Array) -> tuple[Array, Array]:
        """Sort the elements in `order` by group, stably. Return them, and the bounds between the groups."""
        slots = pick(where(self.is_member, self.slots, self.count), 0, order)
        turns = algorithms.argsort(slots)
        bounds = algorithms.search(pick(slots, 0, turns), build.iota(self.count + 1, order.device), "left")
        return pick(order, 0, turns), bounds
