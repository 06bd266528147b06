"""Strided views of a node's flat memory. Strides and offsets count elements, not bytes."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from shaderray._graph.dtypes import DType, real_dtype

Shape: TypeAlias = tuple[int, ...]


class View(NamedTuple):
    dtype: DType
    shape: Shape
    strides: Shape
    offset: int

    @property
    def size(self) -> int:
        return prod(self.shape)

    def extent(self) -> tuple[int, int]:
        """Return the lowest element that the view touches, and one past the highest."""
        below, above = _reach(self.shape, self.strides)
        return self.offset + below, self.offset + above + 1

    def byte_extent(self) -> tuple[int, int]:
        low, high = self.extent()
        return low * self.dtype.itemsize, high * self.dtype.itemsize

    def is_contiguous(self) -> bool:
        """Tell whether the elements lie in C order with no gaps."""
        return _is_contiguous(self.shape, self.strides)

    def transpose(self, axes: Sequence[int]) -> "View":
        dtype, shape, strides, offset = self
        return new_view((dtype, (*map(shape.__getitem__, axes),), (*map(strides.__getitem__, axes),), offset))

    def flip(self, axes: Sequence[int]) -> "View":
        dtype, shape, strides, offset = self
        flipped = list(strides)
        for axis in axes:
            flipped[axis] = -strides[axis]
            offset += strides[axis] * (shape[axis] - 1 if shape[axis] else 0)
        return new_view((dtype, shape, tuple(flipped), offset))

    def insert_axes(self, place: int, count: int) -> "View":
        dtype, shape, strides, offset = self
        sizes, steps = shape[:place] + (1,) * count + shape[place:], strides[:place] + (0,) * count + strides[place:]
        return new_view((dtype, sizes, steps, offset))

    def broadcast_to(self, shape: Shape) -> "View":
        """Stretch to `shape`, which the caller has checked."""
        if shape == self.shape:
            return self
        return new_view((self.dtype, shape, broadcast_strides(self.shape, self.strides, len(shape)), self.offset))

    def reshape(self, shape: Shape) -> "View | None":
        """Return the same elements, in C order, as `shape`; or None where no strides can do that."""
        if self.is_contiguous():
            return new_view((self.dtype, shape, contiguous_strides(shape), self.offset))
        sizes, (steps,) = collapse(self.shape, [self.strides])
        runs = list(zip(sizes, steps))
        left, step = runs.pop()
        strides = []
        for size in reversed(shape):
            if left == 1 and runs:
                left, step = runs.pop()
            if left % size:
                return None
            strides.append(step)
            left, step = left // size, step * size
        return View(self.dtype, shape, tuple(reversed(strides)), self.offset)

    def memory_order(self) -> Shape:
        """Return the axes from the largest stride to the smallest."""
        return tuple(sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis])))


# As `View(*fields)`, in half the time.
new_view: Callable[[tuple[DType, Shape, Shape, int]], View] = partial(tuple.__new__, View)


def packed(dtype: DType, shape: Shape) -> View:
    """Return the view of elements that lie in C order with no gaps."""
    return new_view((dtype, shape, packed_strides(shape), 0))


def packed_strides(shape: Shape) -> Shape:
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= max(size, 1)
    return tuple(reversed(strides))


@lru_cache(maxsize=4096)
def broadcast_strides(shape: Shape, strides: Shape, rank: int) -> Shape:
    return (0,) * (rank - len(shape)) + tuple([0 if size == 1 else step for size, step in zip(shape, strides)])


def is_part(view: View, whole: DType) -> bool:
    """Tell whether `view` takes only the real, or only the imaginary, parts of complex memory."""
    is_half = whole.kind == "c" and view.dtype == real_dtype(whole)
    return is_half and all(size == 1 or stride % 2 == 0 for size, stride in zip(view.shape, view.strides))


def inverse_permutation(axes: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


def collapse_axes(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, Shape]:
    """Merge the neighbouring axes that every set of `strides` walks as one, and drop those of size 1.

    Returns the merged sizes and, for each, the innermost of the axes that it stands for.
    """
    sizes: list[int] = []
    axes: list[int] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if axes and all(steps[axes[-1]] == steps[axis] * size for steps in strides):
            sizes[-1] *= size
            axes[-1] = axis
        else:
            sizes.append(size)
            axes.append(axis)
    return tuple(sizes), tuple(axes)


def collapse(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """Return `shape` and each set of `strides` over the fewest axes."""
    sizes, axes = collapse_axes(shape, strides)
    return sizes, [tuple(steps[axis] for axis in axes) for steps in strides]


def reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    """Return how far the lowest and the highest element lie from the first."""
    below = above = 0
    for size, stride in zip(shape, strides):
        if (move := (size - 1) * stride) < 0:
            below += move
        elif move > 0:
            above += move
    return below, above


def is_packed(shape: Shape, strides: Shape) -> bool:
    return 0 in shape or all(
        size == 1 or stride == wanted for size, stride, wanted in zip(shape, strides, packed_strides(shape))
    )


# The same, remembered. The planner's sizes may be symbols, which no cache should compare or keep, so it avoids these.
contiguous = lru_cache(maxsize=4096)(packed)
contiguous_strides = lru_cache(maxsize=4096)(packed_strides)
_reach = lru_cache(maxsize=4096)(reach)
_is_contiguous = lru_cache(maxsize=4096)(is_packed)


def host_view(memory: NDArray[Any], view: View, moved_bytes: int = 0) -> NDArray[Any]:
    """Return `view` of contiguous `memory`, as a NumPy array."""
    size = view.dtype.itemsize
    strides = [stride * size for stride in view.strides]
    return np.ndarray(view.shape, view.dtype, memory, view.offset * size + moved_bytes, strides)


def host_layout(view: View) -> NDArray[Any]:
    """Return a NumPy array of this dtype, shape and strides, whose elements must not be touched."""
    return as_strided(np.empty(1, view.dtype), view.shape, [stride * view.dtype.itemsize for stride in view.strides])
