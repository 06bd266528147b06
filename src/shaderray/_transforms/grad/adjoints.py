"""The rules of the primitives that are not elementwise: `rule(cotangent, step, number of the input)`.

A rule returns the cotangent of that input's view. An axis that the view broadcasts may be summed to size 1 already.
Products of floats never come here: `scaled_products` has rules of its own.
"""

from collections.abc import Callable, Sequence
from math import prod

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array
from shaderray._compiler.limits import index_dtype
from shaderray._graph import primitives
from shaderray._graph.dtypes import INT32, real_dtype
from shaderray._graph.view import View, inverse_permutation
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import flat_positions, gather_elements
from shaderray._numpy.indexing.scatter_reduce import scatter_reduce
from shaderray._numpy.indexing.segments import segment_sums
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import place
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import isnan
from shaderray._numpy.math.sliding_products import windows, without_padding
from shaderray._numpy.unused_gradients import by_used, weighted
from shaderray._transforms.grad.tape import TapeEntry
from shaderray._transforms.grad.transposition import overwritten, permuted, summed, viewed, zero


def _of_pad(cotangent: Array, step: TapeEntry, number: int) -> Array:
    shape = step.inputs[1].view.shape
    if number:
        return cotangent[tuple(slice(start, start + size) for start, size in zip(step.attr, shape))]
    return place(build.stretch(zero(cotangent), shape), step.attr, cotangent, cotangent.shape)


def _of_update(cotangent: Array, step: TapeEntry, number: int) -> Array:
    region = step.inputs[0].view
    if number:
        return viewed(cotangent, region).copy()  # a small reader runs first, so the other rule works in place
    return overwritten(cotangent, region, build.stretch(zero(cotangent), region.shape))


class _Picks:
    """The axes of a gather, in three groups: those of both source and indices, of the indices, and of the source."""

    def __init__(self, source: View, indices: Sequence[Array]) -> None:
        count = len(indices)
        self._sizes, self._shape = source.shape[:count], source.shape[count:]
        own = [axis for axis, stride in enumerate(source.strides[count:]) if stride and self._shape[axis] > 1]
        shared = [axis for axis in own if any(index._view.strides[axis] for index in indices)]
        self._groups = shared, [a for a in range(len(self._shape)) if a not in own], [a for a in own if a not in shared]
        self.lengths = tuple(prod(self._shape[axis] for axis in group) for group in self._groups)
        first = tuple(slice(1 if axis in self._groups[2] else None) for axis in range(len(self._shape)))
        steps = [prod(self._sizes[axis + 1 :]) for axis in range(count)]
        self.numbers = self._listed(flat_positions([x[(*first, ...)] for x in indices], self._sizes, steps), 1)[..., 0]

    def _listed(self, values: Array, width: int) -> Array:
        return reshaped(
            permuted(values, [axis for group in self._groups for axis in group]), (*self.lengths[:2], width)
        )

    def totals(self, values: Array) -> Array:
        """Return, in the shape of the source, the sum of the `values` that were picked from each place."""
        sums = segment_sums(self._listed(values, self.lengths[2]), self.numbers, prod(self._sizes))
        shared, picking, own = self._groups
        shape = [self._shape[axis] for axis in shared], self._sizes, [self._shape[axis] for axis in own]
        axes = [*shared, *range(-len(self._sizes), 0), *own, *picking]
        return permuted(
            reshaped(sums, (*shape[0], *shape[1], *shape[2], *(1,) * len(picking))), inverse_permutation(axes)
        )

    def repeats(self, like: Array) -> Array:
        """Return, for each pick, how many there are of its place."""
        ones = build.stretch(build.constant(1, INT32, like.device), (*self.lengths[:2], 1))
        counts = algorithms.permute_last(segment_sums(ones, self.numbers, prod(self._sizes))[..., 0], self.numbers)
        axes = [axis for group in self._groups for axis in group]
        shape = tuple(1 if axis in self._groups[2] else self._shape[axis] for axis in axes)
        return permuted(reshaped(build.cast(counts, real_dtype(like.dtype)), shape), inverse_permutation(axes))


def _of_gather(cotangent: Array, step: TapeEntry, number: int) -> Array:
    return _Picks(step.inputs[0].view, [index.value for index in step.inputs[1:]]).totals(cotangent)


def _of_scatter(cotangent: Array, step: TapeEntry, number: int) -> Array:
    region, shape = step.inputs[0].view, step.inputs[1].view.shape
    memory, indices = (cotangent.copy()._cell, region), [index.value for index in step.inputs[2:]]
    dtype, device, operands = cotangent.dtype, cotangent.device, list(map(build.operand, indices))
    if number:
        # Where indices repeat so do the values, which share the cotangent.
        picked = build.make(primitives.GATHER, dtype, shape, device, [memory, *operands])
        return picked / _Picks(region, indices).repeats(picked)
    zeros = build.operand(build.stretch(zero(cotangent), shape))
    return build.make(primitives.SCATTER, dtype, (cotangent.size,), device, [memory, zeros, *operands])


def _is_chosen(op: str, x: Array, extreme: Array) -> Array:
    return x == extreme if op in primitives.SKIPPING_NAN else (x == extreme) | isnan(x)


def _of_scatter_reduce(cotangent: Array, step: TapeEntry, number: int) -> Array:
    indices = [index.value for index in step.inputs[2:]]

    def of_terms(x: Array) -> Array:
        return gather_elements(x, indices, "grad")

    if step.attr == "add":
        return cotangent if number else of_terms(cotangent)
    values, initial, result = step.inputs[0].value, step.inputs[1].value, step.result.value
    is_chosen, is_kept = _is_chosen(step.attr, values, of_terms(result)), _is_chosen(step.attr, initial, result)
    ties = scatter_reduce("add", build.cast(is_kept, INT32), indices, build.cast(is_chosen, INT32))
    share = widened(cotangent) / build.cast(ties, widened(cotangent).dtype)
    return where(is_kept, share, 0) if number else where(is_chosen, of_terms(share), 0)


def _flipped(x: Array) -> Array:
    return x[..., ::-1]


def _of_reduce(cotangent: Array, step: TapeEntry, number: int) -> Array:
    (operand,), kept = step.inputs, cotangent.ndim
    shape, behind = operand.view.shape, (..., *(None,) * step.attr.axes)
    if step.attr.op == "add":
        return build.stretch(cotangent[behind], shape)
    x = operand.value
    is_chosen = _is_chosen(step.attr.op, x, step.result.value[behind])
    ties = summed(build.cast(is_chosen, index_dtype(x.size)), tuple(range(kept, x.ndim)))
    return where(is_chosen, widened(cotangent)[behind] / build.cast(ties, real_dtype(widened(cotangent).dtype)), 0)


def _of_scan(cotangent: Array, step: TapeEntry, number: int) -> Array:
    length = cotangent.shape[-1]
    if step.attr == "add":
        return _flipped(algorithms.scan("add", _flipped(cotangent)))
    x = step.inputs[0].value
    is_record = (x == step.result.value) | isnan(x)
    holders = algorithms.scan("maximum", where(is_record, build.iota(length, x.device), 0))
    rows = (x.size // length, length)
    return reshaped(segment_sums(reshaped(cotangent, (*rows, 1)), reshaped(holders, rows), length), x.shape)


def _of_sorted(cotangent: Array, step: TapeEntry, number: int) -> Array:
    return algorithms.permute_last(cotangent, algorithms.argsort(algorithms.argsort(step.inputs[0].value)))


def _of_matmul(cotangent: Array, step: TapeEntry, number: int) -> Array:
    return by_used(cotangent, step.inputs[1 - number].value, lambda other: _of_factor(cotangent, other, step, number))


def _of_factor(cotangent: Array, other: Array, step: TapeEntry, number: int) -> Array:
    """Axes are named by numbers: those of the result come first, and the inner ones last."""
    own = step.inputs[number].view
    rank, (row_count, inner_count, column_count) = cotangent.ndim, step.attr
    batch = list(range(rank - row_count - column_count))
    rows, columns = list(range(len(batch), rank - column_count)), list(range(rank - column_count, rank))
    inner = list(range(rank, rank + inner_count))
    names = batch + rows + inner, batch + inner + columns
    ordered = [names[number][axis] for axis in own.memory_order()]
    # A batch axis that the operand only broadcasts is summed within the product.
    kept = [axis for axis in ordered if axis in batch and own.strides[axis]]
    spent = [axis for axis in batch if axis not in kept]
    folded = spent + (columns, rows)[number]
    sides = [
        (cotangent, list(range(rank)), [axis for axis in ordered if axis in (rows, columns)[number]]),
        (other, names[1 - number], [axis for axis in ordered if axis in inner]),
    ]
    long = [axis for axis in ordered if own.shape[names[number].index(axis)] > 1 and axis not in batch]
    if long and long[-1] not in inner:  # the product is to lie in memory as the operand does
        sides.reverse()
    (a, a_names, a_free), (b, b_names, b_free) = sides
    a = permuted(a, [a_names.index(axis) for axis in kept + a_free + folded])
    b = permuted(b, [b_names.index(axis) for axis in kept + folded + b_free])
    result = _product(a, b, primitives.Product(len(a_free), len(folded), len(b_free)))
    found = kept + a_free + b_free + spent
    return permuted(result[(..., *(None,) * len(spent))], [found.index(axis) for axis in names[number]])


def _product(a: Array, b: Array, axes: primitives.Product) -> Array:
    batch, height, depth, width = axes.groups(a.shape, b.shape)
    if prod(depth) > 1:
        return algorithms.matmul(a, b, *axes)
    # An outer product is better fused than stored.
    return reshaped(a, batch + height + (1,) * len(width)) * reshaped(b, batch + (1,) * len(height) + width)


def _of_correlate(cotangent: Array, step: TapeEntry, number: int) -> Array:
    """These are correlations too, but in the plain form, which can test each term for a cotangent of zero."""
    signal, taps = (operand.value for operand in step.inputs)
    samples, width, length = signal.shape[-1], taps.shape[-1], cotangent.shape[-1]
    before = primitives.overhang(samples, width, length)
    if number:
        terms = weighted(cotangent[..., None], windows(signal, before, length, width))
        return build.reduce("add", without_padding(terms, samples, before).mT, 1)
    terms = weighted(windows(cotangent, width - 1 - before, samples, width), taps[..., None, ::-1])
    return build.reduce("add", terms, 1)


def _of_fft(cotangent: Array, step: TapeEntry, number: int) -> Array:
    is_inverse, axis, factor, is_real = step.attr
    if not is_real:
        return algorithms.fft(cotangent, *step.attr)  # its matrix is symmetric
    # Every term but the two at the ends stands for its mirror image too.
    count = (step.inputs[0].view.shape if is_inverse else cotangent.shape)[axis]
    is_end = (build.iota(count, cotangent.device) % (count - 1) == 0)[(..., *(None,) * ~axis)]
    z = (algorithms.fft(cotangent, False, axis, factor, is_real) if is_inverse else cotangent).conj()
    if is_inverse:
        return where(is_end, z, z + z)
    return algorithms.fft(where(is_end, z + z, z), True, axis, factor / 2, is_real)


# The rule of a write gives, for the old value, the cotangent of all its memory.
ADJOINTS: dict[str, Callable[[Array, TapeEntry, int], Array]] = {
    primitives.PAD: _of_pad,
    primitives.UPDATE: _of_update,
    primitives.GATHER: _of_gather,
    primitives.SCATTER: _of_scatter,
    primitives.SCATTER_REDUCE: _of_scatter_reduce,
    primitives.REDUCE: _of_reduce,
    primitives.SCAN: _of_scan,
    primitives.SORTED: _of_sorted,
    primitives.MATMUL: _of_matmul,
    primitives.CORRELATE: _of_correlate,
    primitives.FFT: _of_fft,
}
