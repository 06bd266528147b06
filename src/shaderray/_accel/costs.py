"""What work and transfers cost, in nanoseconds. The figures are fixed, so a program takes the same path on every run.

They stand for a modest discrete GPU beside a desktop processor, whose BLAS uses several cores.
"""

from collections.abc import Callable, Sequence
from math import log2, prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shaderray._array.indexing import is_mask

LARGE = 100_000  # elements; a smaller array is NumPy's own
LARGE_BYTES = 800_000  # so is one that NumPy makes of fewer, which it passes over sooner than we place a call
LAUNCH = 35_000.0  # Python's time for one operation on the device
WAIT = 250_000.0  # for a value, with the launch that makes it
FIRST_USE = 5_000_000.0  # planning, and loading shaders, for a line that has not run on the device yet

_LINK, _HOST_BYTES, _DEVICE_BYTES = 12.0, 6.0, 200.0  # bytes in a nanosecond
_CACHE, _CACHED_BYTES = 1 << 22, 11.0  # the host passes faster over the first so many bytes of an array
_BLAS_FLOPS, _LOOP_FLOPS = 200.0, 1.0  # on the host, in single precision; double takes twice as long
_SINGLE_FLOPS, _DOUBLE_FLOPS, _EMULATED_FLOPS = 4000.0, 1000.0, 50.0  # on the device
_EMULATED_PASS = 6.0  # how much longer a pass over emulated float64 takes

Shapes: TypeAlias = Sequence[tuple[int, ...]]


class Work(NamedTuple):
    elements: float  # that are passed over
    effort: float = 1.0  # of NumPy for each, where an addition is 1
    flops: float = 0.0  # in matrix products
    launches: int = 1
    waits: int = 0
    is_double: bool = False  # whatever the operands are


# From the shapes of a call's operands, and all of its positional arguments.
Estimate: TypeAlias = Callable[[Shapes, Sequence[Any]], Work]


def transfer(nbytes: float) -> float:
    return nbytes / _LINK


def gain(work: Work, dtype: np.dtype[Any], has_float64: bool) -> float:
    """Return how much sooner the device is done than NumPy, if both have the operands. It may be negative."""
    is_double = work.is_double or dtype.char in "dD"
    is_emulated = is_double and not has_float64
    nbytes = work.elements * dtype.itemsize
    host = (min(nbytes, _CACHE) / _CACHED_BYTES + max(nbytes - _CACHE, 0) / _HOST_BYTES) * work.effort
    device: float = nbytes * (_EMULATED_PASS * work.effort if is_emulated else work.effort**0.5) / _DEVICE_BYTES
    if work.flops:
        flops = work.flops * (4 if dtype.kind == "c" else 1)
        host += flops * (1 + is_double) / (_BLAS_FLOPS if dtype.char in "fdFD" else _LOOP_FLOPS)
        device += flops / (_EMULATED_FLOPS if is_emulated else _DOUBLE_FLOPS if is_double else _SINGLE_FLOPS)
    return host - device - work.launches * LAUNCH - work.waits * WAIT


def _broadcast(shapes: Shapes) -> int:
    first = shapes[0]
    return prod(first if shapes.count(first) == len(shapes) else np.broadcast_shapes(*shapes))


def elementwise(effort: float = 1.0, launches: int = 1) -> Estimate:
    return lambda shapes, _: Work(_broadcast(shapes), effort, launches=launches)


def passes(effort: float = 1.0, launches: int = 2, waits: int = 0) -> Estimate:
    """For a function that goes over each of its operands."""
    return lambda shapes, _: Work(sum(map(prod, shapes)), effort, launches=launches, waits=waits)


def lookups(which: slice, effort: float, launches: int, waits: int = 0) -> Estimate:
    """For a function that goes over some of its arguments, and touches only as much of the others."""

    def elements(x: Any) -> int:
        return sum(map(elements, x)) if type(x) in (tuple, list) else getattr(x, "size", 1)

    return lambda _, args: Work(elements(args[which]), effort, launches=launches, waits=waits)


def diagonal(shapes: Shapes, _: Sequence[Any]) -> Work:
    return Work(min(shapes[0]), launches=4)


def gathering(shapes: Shapes, args: Sequence[Any]) -> Work:
    """The array comes first, and each index takes one of its rows.

    NumPy is quick with a mask that is mostly true or mostly false, while the device must count it, and wait for that.
    """
    first, *indices = shapes
    if len(args) > 1 and is_mask(args[1]):
        return Work(prod(first), launches=6, waits=2)
    if not indices:  # they are in lists
        return Work(prod(first[1:]), 3, launches=3)
    axes = max(len(indices), len(indices[0]) if first[: len(indices[0])] == indices[0] else 1)
    return Work(max(map(prod, indices)) * prod(first[axes:]), 3, launches=3, waits=1)


def outer(shapes: Shapes, _: Sequence[Any]) -> Work:
    return Work(prod(map(prod, shapes[:2])), launches=2)


def filling(_: Shapes, args: Sequence[Any]) -> Work:
    return Work(prod(args[0]) if isinstance(args[0], tuple | list) else int(args[0]))


def product(shapes: Shapes, _: Sequence[Any]) -> Work:
    a, b = shapes[:2] if len(shapes) > 1 else (shapes[0], ())
    if not a or not b:
        return Work(prod(a) * prod(b))
    rows, columns = a[-2] if len(a) > 1 else 1, b[-1] if len(b) > 1 else 1
    results = max(prod(a[:-2]), prod(b[:-2])) * rows * columns
    return Work(prod(a) + prod(b) + results, 0.4, 2.0 * results * a[-1], launches=2, waits=results < LARGE)


def contraction(shapes: Shapes, args: Sequence[Any]) -> Work:
    """For `einsum`, whose own loops use no BLAS."""
    terms = args[0].partition("->")[0].replace(" ", "").split(",") if isinstance(args[0], str) else []
    sizes = {letter: size for term, shape in zip(terms, shapes) for letter, size in zip(term[::-1], shape[::-1])}
    return Work(max(prod(sizes.values()) / 2, *map(prod, shapes)), launches=3 * len(shapes))


def gram(shapes: Shapes, _: Sequence[Any]) -> Work:
    return Work(prod(shapes[0]), 3, 2.0 * prod(shapes[0]) * min(shapes[0]), launches=10)


def factorisation(products: float, launches_per_row: float, is_double: bool = False) -> Estimate:
    """For one that takes NumPy as long as so many matrix products of its size."""

    def estimate(shapes: Shapes, _: Sequence[Any]) -> Work:
        shape = shapes[0]
        side = min(shape[-2:])
        flops = 2.0 * products * prod(shape) * side
        return Work(prod(shape), 20, flops, launches=10 + int(side * launches_per_row), waits=1, is_double=is_double)

    return estimate


def convolution(shapes: Shapes, _: Sequence[Any]) -> Work:
    longer, shorter = sorted([*map(prod, shapes[:2]), 8], reverse=True)[:2]  # a list may hold the weights
    return Work(longer, 2 + shorter / 4, launches=4)


def fourier(shapes: Shapes, _: Sequence[Any]) -> Work:
    size = prod(shapes[0])
    return Work(size, log2(size + 1), launches=6)
