"""Folding values into indexed places by atomics, with no sort and with the same bits on every run."""

from collections.abc import Sequence
from math import prod

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import MOST_ELEMENTS
from shaderray._graph import primitives
from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.view import contiguous_strides
from shaderray._numpy.indexing.gather import flat_positions
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.complex_parts import from_parts, imag, real
from shaderray._runtime.backend import Device

_MOST_INDICES = 4  # in one node; every device can bind that many beside the values and the accumulators
_ON_BOOLS = {
    **dict.fromkeys(("add", "maximum", "fmax", "logical_or"), "bitwise_or"),
    **dict.fromkeys(("multiply", "minimum", "fmin", "logical_and"), "bitwise_and"),
    "logical_xor": "bitwise_xor",
}


def _atomic_name(op: str, dtype: DType) -> str:
    if dtype.kind in "iu":
        return primitives.SKIPPING_NAN.get(op, op)
    return _ON_BOOLS.get(op, op) if dtype.kind == "b" else op


def can_scatter_reduce(op: str, dtype: DType, size: int, device: Device) -> bool:
    """Tell whether `scatter_reduce` can fold by the ufunc `op` into `size` places."""
    target, op, part = device._backend.target, _atomic_name(op, dtype), real_dtype(dtype) if op == "add" else dtype
    if target.draws or part.kind not in primitives.ATOMIC_FOLDS.get(op, ""):
        return False
    return size < MOST_ELEMENTS and 4 * primitives.accumulator_words(op, part) * size <= target.max_bytes


def scatter_reduce(op: str, initial: Array, indices: Sequence[Array], values: Array) -> Array:
    """Return `initial`, with each `values[c]` folded into its place `[indices[0][c], ..., indices[k - 1][c], c]`.

    The indices, and the axes of `initial` after the first k, broadcast to `values`. Nothing is checked.
    """
    count = len(indices)
    if values.dtype.kind == "c":
        return from_parts(*(scatter_reduce(op, part(initial), indices, part(values)) for part in (real, imag)))
    if count > _MOST_INDICES:
        sizes = initial.shape[:count]
        numbers = flat_positions(indices, sizes, contiguous_strides(sizes))
        listed = reshaped(initial, (prod(sizes), *initial.shape[count:]))
        return reshaped(scatter_reduce(op, listed, [numbers], values), initial.shape)
    spread = [(index._cell, index._view.broadcast_to(values.shape)) for index in indices]
    inputs, op = [build.operand(values), build.operand(initial), *spread], _atomic_name(op, values.dtype)
    return build.make(primitives.SCATTER_REDUCE, values.dtype, initial.shape, values.device, inputs, op)
