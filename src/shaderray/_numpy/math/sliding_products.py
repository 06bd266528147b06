"""The inner products of a sequence's windows with some taps, on which `convolve` and `correlate` rest."""

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array, view_of
from shaderray._compiler.limits import MOST_ELEMENTS, SMALL
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._graph.view import View
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import place

_LEAST_RESULTS = 128  # fewer would leave most of a tile idle


def windows(x: Array, before: int, count: int, width: int) -> Array:
    """Return `count` windows along the last axis, of which the first starts `before` it. Zeros lie beyond the ends."""
    padded = place(x, (*[0] * (x.ndim - 1), before), as_value(0, x), (*x.shape[:-1], count + width - 1))
    dtype, shape, strides, offset = padded._view
    return view_of(padded, View(dtype, (*shape[:-1], count, width), (*strides, strides[-1]), offset))


def without_padding(terms: Array, samples: int, before: int) -> Array:
    """Clear the terms that come from the padding of `windows`: zero times an infinite factor is NaN."""
    everywhere = build.stretch(build.constant(True, BOOL, terms.device), (samples,))
    return where(windows(everywhere, before, *terms.shape[-2:]), terms, 0)


def sliding_products(signal: Array, taps: Array, length: int) -> Array:
    """Return `length` results, as the primitive `CORRELATE` defines them, for operands of any one dtype."""
    samples, width, shape = signal.shape[-1], taps.shape[-1], (*signal.shape[:-1], length)
    working, target = algorithms.product_dtype(signal.dtype), signal.device._backend.target
    partials = signal.size // samples * length * -(-width // primitives.MOST_TAPS)
    fits = partials * working.itemsize <= target.max_bytes and samples + width <= MOST_ELEMENTS
    if fits and length >= _LEAST_RESULTS and length * width >= SMALL and target.multiplies_in_tiles(working):
        operands = [build.operand(build.cast(x, working)) for x in (signal, taps)]
        return build.cast(build.make(primitives.CORRELATE, working, shape, signal.device, operands), signal.dtype)
    before = primitives.overhang(samples, width, length)
    rows = windows(signal, before, length, width)
    if not before or signal.dtype.kind not in "fc":
        return algorithms.matmul(rows, taps, columns=0)
    terms = without_padding(widened(rows) * taps[..., None, :], samples, before)
    return build.cast(build.reduce("add", terms, 1), signal.dtype)
