"""What the laws of `continuous.py` and `counts.py` are made of. Each step has the same bits on every device."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT32, FLOAT64, UINT64, DType
from shaderray._graph.view import Shape
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.random.stream import Stream, counters_of
from shaderray._runtime.backend import Device

log, log1p, exp, expm1 = (
    partial(build.apply, f"repeatable_{name}", FLOAT64) for name in ("log", "log1p", "exp", "expm1")
)


def single(x: Array) -> Array:
    return build.cast(x, FLOAT32)


def double(x: Array) -> Array:
    return build.cast(x, FLOAT64)


class Source:
    """Deals out the blocks of each element, in the order of its calls."""

    def __init__(self, key: Array, counters: Array) -> None:
        self._key, self._counters, self._used = key, counters, 0

    @property
    def shape(self) -> Shape:
        return self._counters.shape

    def _take(self, blocks: int) -> Array:
        first, self._used = self._used, self._used + blocks
        return self._counters + first if first else self._counters

    def skip(self, blocks: int) -> None:
        self._used += blocks

    def several(self, count: int, each: int) -> "Source":
        """Return a source with a further axis, of `count` elements that take `each` blocks."""
        return Source(self._key, counters_of(self._take(count * each)[..., None], (count,), each))

    def uniform(self) -> Array:
        """Return odd multiples of 2**-53 in (0, 1), from one block."""
        return build.apply("random_fraction", FLOAT64, build.apply("threefry", UINT64, self._take(1), self._key) | 2048)

    def exponential(self) -> Array:
        return -log(self.uniform())

    def accepted(self, op: str, dtype: DType, *parameters: Array) -> Array:
        """Return a draw by rejection, from two blocks."""
        return build.apply(op, dtype, self._take(2), self._key, *parameters)

    def normal(self) -> Array:
        return self.accepted("random_normal", FLOAT64)


class Law:
    """A formula of a source and some parameters, with the blocks that it takes for each element."""

    def __init__(self, formula: Callable[..., Array], blocks: int | Callable[..., int]) -> None:
        def from_state(key: Array, first: Array, *parameters: Any, shape: Shape, each: int) -> Array:
            return formula(Source(key, counters_of(first, shape, each)), *parameters)

        self._formula, self._blocks, self._from_state = formula, blocks, macro(from_state)

    def __call__(self, source: Source, *parameters: Any) -> Array:
        return self._formula(source, *parameters)

    def draw(self, stream: Stream, shape: Shape, device: Device, *parameters: Any) -> Array:
        each = self._blocks(*parameters) if callable(self._blocks) else self._blocks
        return self._from_state(*stream.advance(each * prod(shape), device), *parameters, shape=shape, each=each)


def law(blocks: int | Callable[..., int]) -> Callable[[Callable[..., Array]], Law]:
    """`blocks` is a number, or a function of the shapes of the parameters."""
    return partial(Law, blocks=blocks)


def leaves(count: int) -> int:
    """Return the least power of two that is not below `count`."""
    return 1 << max(count - 1, 0).bit_length()


def sums_in_pairs(x: Array) -> list[Array]:
    """Return a tree of sums along the last axis, from the total down to `x` padded with zeros.

    A reduction would add in an order of the device's own.
    """
    *others, count = x.shape
    zeros = build.stretch(build.constant(0, x.dtype, x.device), (*others, leaves(count) - count))
    levels = [concatenate([x, zeros], -1) if zeros.shape[-1] else x]
    while levels[0].shape[-1] > 1:
        levels.insert(0, levels[0][..., ::2] + levels[0][..., 1::2])
    return levels
