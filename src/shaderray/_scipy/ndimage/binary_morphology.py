"""Binary morphology. An erosion is a minimum filter, and what spreads until it stops is a connected component."""

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shaderray._array import build
from shaderray._array.conversion import on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import BOOL
from shaderray._graph.view import Shape
from shaderray._numpy.indexing.where_clip import where
from shaderray._scipy.ndimage.arguments import (
    Output,
    chosen_axes,
    host_mask,
    is_array,
    output_for,
    reaches_before,
    real_image,
    spread_axes,
)
from shaderray._scipy.ndimage.components import reached
from shaderray._scipy.ndimage.extremes import over_footprint
from shaderray._scipy.ndimage.structures import neighbourhood
from shaderray._scipy.ndimage.windows import stored

_STEPS = 16  # before a wait, where only repeating finds the end
_MOST_NEIGHBOURS = 128  # of a search for components, whose memory grows with them


class _Step(NamedTuple):
    """One erosion or dilation."""

    name: str
    grows: bool
    footprint: NDArray[np.bool_]
    before: Shape
    border: Array
    mask: Array | None

    def once(self, x: Array) -> Array:
        changed = build.stretch(build.constant(not self.grows, BOOL, x.device), x.shape)
        if self.footprint.any():
            op = "maximum" if self.grows else "minimum"
            changed = over_footprint(op, x, self.footprint, self.before, "constant", self.border)
        return changed if self.mask is None else where(self.mask, changed, x)

    def repeated(self, x: Array, iterations: int) -> Array:
        """With fewer than one iteration, go on until nothing changes."""
        if iterations < 1 and x.size:
            offsets = np.argwhere(self.footprint) - self.before
            is_mutual = x.ndim and self.footprint[self.before] and np.array_equal(offsets, -offsets[::-1])
            return self._flooded(x, offsets) if is_mutual and len(offsets) <= _MOST_NEIGHBOURS else self._settled(x)
        for _ in range(iterations):
            x = self.once(x)
        return x

    def _flooded(self, x: Array, offsets: NDArray[Any]) -> Array:
        mask = build.stretch(build.constant(True, BOOL, x.device), x.shape) if self.mask is None else self.mask
        if self.grows:
            return x | reached(self.name, self.once(x), mask, offsets)
        return x & ~reached(self.name, ~self.once(x), mask, offsets)

    def _settled(self, x: Array) -> Array:
        """A structure without its centre may go round in a cycle, which a state that is kept ever longer shows."""
        kept, turn = x, 0
        while True:
            last = stored(self.repeated(x, _STEPS - 1))
            x, turn = stored(self.once(last)), turn + 1
            is_changing, is_new = (x != last).any(), (x != kept).any()
            if not is_changing:
                return x
            if not is_new:
                raise RuntimeError(f"{self.name}: with this structure the result never stops changing")
            kept = kept if turn & turn - 1 else x


def _step(name: str, x: Array, grows: bool, structure: Any, mask: Any, border: Any, origin: Any, axes: Any) -> _Step:
    axes = chosen_axes(name, axes, x.ndim)
    given = neighbourhood(len(axes), 1) if structure is None else host_mask(name, structure)
    footprint = spread_axes(name, "structure", np.asarray(np.flip(given)) if grows else given, axes, x.ndim)
    if mask is not None and (mask := build.cast(on_device(mask, x.device, name), BOOL)).shape != x.shape:
        raise RuntimeError(f"{name}: mask and input must have equal sizes, not shapes {mask.shape} and {x.shape}")
    before = reaches_before(name, footprint.shape, origin, axes, is_flipped=grows)
    return _Step(name, grows, footprint, before, build.constant(bool(border), BOOL, x.device), mask)


def _operands(name: str, input: ArrayLike, mask: ArrayLike, output: Any) -> tuple[Array, Output]:
    """The result is of bools, unless `output` is an array."""
    x = build.cast(real_image(name, input, mask, output), BOOL)
    out = output_for(name, output if is_array(name, output) else None, x)
    if out.dtype.kind == "c":
        raise TypeError(f"{name}: Complex output type not supported")
    return x, out


def _morphed(
    name: str,
    growths: tuple[bool, ...],
    input: Any,
    structure: Any,
    iterations: int,
    mask: Any,
    output: Any,
    *options: Any,
) -> Array:
    if not hasattr(iterations, "__index__"):
        raise TypeError(f"{name}: iterations parameter should be an integer, not {iterations!r}")
    x, out = _operands(name, input, mask, output)
    for grows in growths:
        x = _step(name, x, grows, structure, mask, *options).repeated(x, operator.index(iterations))
    return out.of(x)


def binary_erosion(
    input: ArrayLike,
    structure: ArrayLike = None,
    iterations: int = 1,
    mask: ArrayLike = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Keep the elements around which all of `structure` is true. With no `iterations`, repeat until nothing changes.

    >>> sr.scipy.ndimage.binary_erosion(sr.asarray([0, 1, 1, 1, 0, 1, 0, 0, 0])).astype(int)
    Array([0, 0, 1, 0, 0, 0, 0, 0, 0])
    """
    return _morphed("binary_erosion", (False,), input, structure, iterations, mask, output, border_value, origin, axes)


def binary_dilation(
    input: ArrayLike,
    structure: ArrayLike = None,
    iterations: int = 1,
    mask: ArrayLike = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Lay `structure` around each true element. With no `iterations`, repeat until nothing changes.

    >>> sr.scipy.ndimage.binary_dilation(sr.asarray([0, 1, 1, 1, 0, 1, 0, 0, 0])).astype(int)
    Array([1, 1, 1, 1, 1, 1, 1, 0, 0])
    """
    return _morphed("binary_dilation", (True,), input, structure, iterations, mask, output, border_value, origin, axes)


def binary_opening(
    input: ArrayLike,
    structure: ArrayLike = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: ArrayLike = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Erode and then dilate, which removes what is narrower than `structure`.

    >>> sr.scipy.ndimage.binary_opening(sr.asarray([0, 1, 1, 1, 0, 1, 0, 0, 0])).astype(int)
    Array([0, 1, 1, 1, 0, 0, 0, 0, 0])
    """
    return _morphed(
        "binary_opening", (False, True), input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_closing(
    input: ArrayLike,
    structure: ArrayLike = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: ArrayLike = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Dilate and then erode, which fills gaps that are narrower than `structure`.

    >>> sr.scipy.ndimage.binary_closing(sr.asarray([0, 1, 1, 1, 0, 1, 0, 0, 0])).astype(int)
    Array([0, 1, 1, 1, 1, 1, 0, 0, 0])
    """
    return _morphed(
        "binary_closing", (True, False), input, structure, iterations, mask, output, border_value, origin, axes
    )


def binary_propagation(
    input: ArrayLike,
    structure: ArrayLike = None,
    mask: ArrayLike = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilate within `mask` until nothing changes.

    >>> sr.scipy.ndimage.binary_propagation(sr.asarray([1, 0, 0, 0]), mask=[1, 1, 0, 1]).astype(int)
    Array([1, 1, 0, 0])
    """
    return _morphed("binary_propagation", (True,), input, structure, 0, mask, output, border_value, origin, axes)


def binary_fill_holes(
    input: ArrayLike, structure: ArrayLike = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """Set the false elements that are not connected to the border. As in SciPy, with an `output` nothing is returned.

    >>> sr.scipy.ndimage.binary_fill_holes(sr.asarray([0, 1, 0, 1, 0])).astype(int)
    Array([0, 1, 1, 1, 0])
    """
    name = "binary_fill_holes"
    x, out = _operands(name, input, None, output)
    nothing = build.stretch(build.constant(False, BOOL, x.device), x.shape)
    result = out.of(~_step(name, x, True, structure, ~x, True, origin, axes).repeated(nothing, 0))
    return result if out.array is None else None


def binary_hit_or_miss(
    input: ArrayLike,
    structure1: ArrayLike = None,
    structure2: ArrayLike = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """Tell where `structure1` lies on true elements, and `structure2` on false ones; by default, its opposite.

    As in SciPy, with an `output` nothing is returned.

    >>> sr.scipy.ndimage.binary_hit_or_miss(sr.asarray([1, 0, 1, 1]), [0, 1, 0]).astype(int)
    Array([1, 0, 0, 0])
    """
    name = "binary_hit_or_miss"
    x, out = _operands(name, input, None, output)
    if structure2 is None:
        rank = len(chosen_axes(name, axes, x.ndim))
        structure2 = ~(neighbourhood(rank, 1) if structure1 is None else host_mask(name, structure1))
    hits = _step(name, x, False, structure1, None, False, origin1, axes).once(x)
    misses = _step(name, x, False, structure2, None, True, origin1 if origin2 is None else origin2, axes).once(~x)
    result = out.of(hits & misses)
    return result if out.array is None else None
