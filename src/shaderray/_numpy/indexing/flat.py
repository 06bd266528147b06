"""An array read and written as if it had one dimension: `x.flat`."""

from collections.abc import Callable
from math import prod
from typing import Any

from numpy.typing import NDArray

from shaderray._array.assignment import as_value, require_writeable
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._numpy.manipulation.rearranging import resize


def _comparison(name: str) -> Callable[["Flat", ArrayLike], Any]:
    return lambda self, other: getattr(self.copy(), name)(other.copy() if isinstance(other, Flat) else other)


class Flat:
    """An iterator over the elements of `base` in C order, which can also be indexed."""

    __slots__ = ("base", "index")

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "Flat":
        return self

    def __next__(self) -> Array:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def _element(self, position: int) -> tuple[int, ...]:
        """Return the index of one element, which spares flattening a strided array for it."""
        if not -len(self) <= position < len(self):
            raise IndexError(f"flat: index {position} is out of bounds for size {len(self)}")
        index = []
        for size in reversed(self.base.shape):
            position, place = divmod(position, size)
            index.append(place)
        return tuple(reversed(index))

    def __getitem__(self, index: Any) -> Array:
        return self.base[self._element(index)] if type(index) is int else self.base.reshape(-1)[index].copy()

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        x = self.base
        require_writeable(x, "flat")
        if type(index) is int:
            x[self._element(index)] = value
            return
        flat, values = x.reshape(-1), as_value(value, x, "flat")
        if values.size:
            is_listed = type(index) is Array and index.dtype.kind in "iu"  # then no gather is needed for the shape
            shape = () if values.size == 1 else (index if is_listed else flat[index]).shape
            flat[index] = values.reshape(shape) if values.size == prod(shape) else resize(values, shape)
            if flat._cell is not x._cell:
                x[...] = flat.reshape(x.shape)

    __eq__, __ne__ = _comparison("__eq__"), _comparison("__ne__")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("__lt__", "__le__", "__gt__", "__ge__"))

    def copy(self) -> Array:
        """Return a copy of the elements, as a vector."""
        return self.base.flatten()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        return self.base.reshape(-1).__array__(dtype, copy)
