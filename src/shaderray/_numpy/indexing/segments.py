"""Sums of the rows that share a number."""

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array
from shaderray._numpy.algorithms import argsort, search
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.running_folds import running_folds
from shaderray._numpy.indexing.scatter import Scatter
from shaderray._numpy.indexing.scatter_reduce import can_scatter_reduce
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import add, maximum
from shaderray._numpy.reductions.reduce import fold

# With so few values or segments, or so few pairs of them, comparing every pair is the cheapest.
_FEW, _FEW_PAIRS = 16, 1 << 20


@has_gradient(lambda cotangent, result, values, numbers, count: pick(cotangent, 1, numbers, batch_dims=1), None)
def segment_sums(values: Array, numbers: Array, count: int) -> Array:
    """Return `out[b, k]`, the sum of the rows `values[b, i]` whose `numbers[b, i]`, below `count`, are k."""
    (batch, length, width), device = values.shape, values.device
    if min(length, count) <= _FEW or values.size * count <= _FEW_PAIRS:
        is_member = numbers[:, None, :, None] == build.iota(count, device)[:, None, None]
        terms = where(is_member, widened(values)[:, None], 0)
        return build.cast(terms[:, :, 0] if length == 1 else fold("add", terms, (2,)), values.dtype)
    if not can_scatter_reduce("add", values.dtype, batch * min(length, count) * width, device):
        return _by_sorting(values, numbers, count)
    sums = build.stretch(build.constant(0, values.dtype, device), (batch, count, 1, 1, width)).copy()
    indices = [build.iota(batch, device)[:, None, None], numbers[..., None]]
    target = Scatter(sums, indices, (batch, length), 0) if batch > 1 else Scatter(sums[0], indices[1:], (1, length), 0)
    target.combine(values, add)
    return reshaped(sums, (batch, count, width))


def _by_sorting(values: Array, numbers: Array, count: int) -> Array:
    batch, length, width = values.shape
    order = argsort(numbers)
    ordered = pick(numbers, 1, order, batch_dims=1) + count * build.iota(batch, values.device)[:, None]
    ordered, rows = reshaped(ordered, (batch * length,)), pick(widened(values), 1, order, batch_dims=1)
    totals = running_folds(reshaped(rows, (batch * length, width)), ordered, 0, length, add)
    wanted = build.iota(batch * count, values.device)
    last = maximum(search(ordered, wanted, "right") - 1, 0)
    sums = where((pick(ordered, 0, last) == wanted)[:, None], pick(totals, 0, last), 0)
    return reshaped(build.cast(sums, values.dtype), (batch, count, width))
