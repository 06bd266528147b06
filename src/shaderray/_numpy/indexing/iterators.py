"""Iterators over elements. Each step is a call of its own, so they suit small arrays."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, Self

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import refuse
from shaderray._array.assignment import require_writeable
from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.view import Shape, host_view
from shaderray._numpy.indexing.flat import Flat
from shaderray._numpy.manipulation.shapes import broadcast_to

__all__ = ["broadcast", "flatiter", "ndenumerate", "nditer"]

flatiter = Flat


class ndenumerate:
    """An iterator over the index and the value of each element, in C order.

    >>> list(sr.ndenumerate([[5], [6]]))
    [((0, 0), Array(5)), ((1, 0), Array(6))]
    """

    def __init__(self, arr: ArrayLike) -> None:
        self._array = asarray(arr)
        self._indices = np.ndindex(self._array.shape)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Shape, Array]:
        index = next(self._indices)
        return index, self._array[index]


class broadcast:
    """The `shape`, `ndim` and `size` to which some arrays broadcast, and an iterator over tuples of their elements.

    >>> sr.broadcast([[1], [2]], [3, 4, 5]).shape
    (2, 3)
    """

    iters: tuple[Flat, ...]

    def __init__(self, *arrays: ArrayLike) -> None:
        listed = [y for x in arrays for y in ([flat.base for flat in x.iters] if isinstance(x, broadcast) else [x])]
        operands = as_arrays("broadcast", *listed)
        self.shape = build.broadcast_shapes([x.shape for x in operands], "broadcast")
        self.ndim = self.nd = len(self.shape)
        self.size, self.numiter, self.index = prod(self.shape), len(operands), 0
        self.iters = tuple(Flat(broadcast_to(x, self.shape)) for x in operands)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Array, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple([next(flat) for flat in self.iters])

    def reset(self, /) -> None:
        """Go back to the first element."""
        self.index = 0
        for flat in self.iters:
            flat.index = 0


_FLAGS = {"multi_index", "c_index", "f_index", "zerosize_ok", "refs_ok", "reduce_ok"}


def _likeness(x: Array) -> Any:
    """Return a NumPy array with the layout of `x`. Its memory is never touched, and never becomes real."""
    return host_view(np.empty(x._cell.node.nbytes, np.uint8), x._view) if x.size else np.empty(x.shape, x.dtype)


class nditer:
    """An iterator over 0-d views of the elements of some arrays, in memory order. It has no buffers or outer loops.

    >>> [int(x) for x in sr.nditer(sr.arange(4).reshape(2, 2).T)]
    [0, 1, 2, 3]
    """

    def __init__(
        self,
        op: Any,
        flags: Sequence[str] | None = None,
        op_flags: Any = None,
        op_dtypes: None = None,
        order: Any = "K",
        casting: str = "safe",
        op_axes: None = None,
        itershape: None = None,
        buffersize: int = 0,
    ) -> None:
        given, chosen = list(op) if isinstance(op, list | tuple) else [op], {*(flags or ())}
        refuse("nditer", flags=sorted(chosen - _FLAGS) or None, op_dtypes=op_dtypes, op_axes=op_axes)
        refuse("nditer", itershape=itershape, op=[None] if any(x is None for x in given) else None)
        self.operands, self.nop = tuple(as_arrays("nditer", *given)), len(given)
        # NumPy's iterator chooses the order, and checks the arguments.
        likenesses, wanted = [_likeness(x) for x in self.operands], [*chosen, "multi_index"]
        self._walk: Any = np.nditer(likenesses, wanted, op_flags, order=order)  # type: ignore[arg-type]
        self.shape, self.ndim, self.itersize = self._walk.shape, self._walk.ndim, self._walk.itersize
        each = op_flags if op_flags and not isinstance(op_flags[0], str) else [op_flags or ()] * self.nop
        self._views = []
        for original, x, own in zip(given, self.operands, each):
            is_written = "readwrite" in own or "writeonly" in own
            if is_written:
                require_writeable(original, "nditer")
            self._views.append((build.stretch if is_written else broadcast_to)(x, self.shape))
        self._has_begun = False

    @property
    def multi_index(self) -> Shape:
        """The index of the present element."""
        return tuple(self._walk.multi_index)

    @property
    def index(self) -> int:
        """The flat index of the present element, under the flag `c_index` or `f_index`."""
        return int(self._walk.index)

    @property
    def finished(self) -> bool:
        """Whether the last element has been passed."""
        return bool(self._walk.finished)

    @property
    def value(self) -> Any:
        """A view of the present element; of several arrays, a tuple of those."""
        return self[0] if self.nop == 1 else tuple(self[number] for number in range(self.nop))

    def __getitem__(self, number: int) -> Array:
        return self._views[number][(*self.multi_index, ...)]

    def __setitem__(self, number: int, value: ArrayLike) -> None:
        self[number][...] = value

    def iternext(self) -> bool:
        """Go to the next element, and tell whether there is one."""
        return bool(self._walk.iternext())

    def reset(self) -> None:
        """Go back to the first element."""
        self._walk.reset()
        self._has_begun = False

    def close(self) -> None:
        """End the iteration. Writes have reached the arrays already."""
        self._walk.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.finished or (self._has_begun and not self.iternext()):
            raise StopIteration
        self._has_begun = True
        return self.value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
