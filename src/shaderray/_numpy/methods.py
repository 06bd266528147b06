"""The array's methods that need the library. Most pass it on to the function of the same name."""

# mypy: disable-error-code="misc"

import operator
import os
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array import arguments, assignment, conversion, dtype_views, raw_memory
from shaderray._array.extending import extends
from shaderray._array.flags import Flags
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._graph.dtypes import supported
from shaderray._graph.tracing import Purpose
from shaderray._numpy.creation import constructor, diagonals
from shaderray._numpy.indexing import choose_put, gather, masks, where_clip
from shaderray._numpy.indexing.flat import Flat
from shaderray._numpy.interop import host
from shaderray._numpy.linalg import dot_products
from shaderray._numpy.manipulation import joining, rearranging, shapes
from shaderray._numpy.math import arithmetic, complex_parts, rounding
from shaderray._numpy.reductions import cumulative, sums_extremes
from shaderray._numpy.sorting import sorts
from shaderray._numpy.statistics import averages
from shaderray._runtime.backend import Device

Out = Array | None


def _require_bool(dtype: DTypeLike, operation: str) -> None:
    if dtype is not None and np.dtype(dtype).kind != "b":
        raise TypeError(f"{operation}: the dtype must be bool, not {np.dtype(dtype)}")


@extends(Array)
class Methods:
    """Further keywords, such as `where` and `initial`, are those of the function."""

    _stack = staticmethod(joining.stack)  # for lists that hold arrays, which the core must convert

    def __init__(
        self: Array,
        shape: Any,
        dtype: DTypeLike = None,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: str | None = None,
    ) -> None:
        """Make an array as `empty` does, or a view of the bytes of `buffer`. Host bytes are copied."""
        constructor.initialize(self, shape, dtype, buffer, offset, strides, order)

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return shapes.transpose(self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        return shapes.matrix_transpose(self)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """Return the elements in a new shape."""
        return shapes.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self, order: str = "C") -> Array:
        """Return the elements in one dimension."""
        return shapes.ravel(self, order)

    def flatten(self, order: str = "C") -> Array:
        """Return a copy in one dimension."""
        return shapes.ravel(self, order).copy()

    def transpose(self, *axes: Any) -> Array:
        """Return a view with the axes permuted."""
        return shapes.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """Return a view with two axes exchanged."""
        return shapes.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Any = None) -> Array:
        """Return a view without axes of size 1."""
        return shapes.squeeze(self, axis)

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> Array:
        """Return each element several times."""
        return rearranging.repeat(self, repeats, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """Return a read-only view of a diagonal."""
        return diagonals.diagonal(self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None, out: Out = None) -> Array:
        """Return the sum along a diagonal."""
        return diagonals.trace(self, offset, axis1, axis2, dtype, out)

    def take(self, indices: ArrayLike, axis: int | None = None, out: Out = None, mode: Any = "raise") -> Array:
        """Return the elements at `indices` along an axis."""
        return gather.take(self, indices, axis, out, mode)

    def compress(self, condition: ArrayLike, axis: int | None = None, out: Out = None) -> Array:
        """Return the positions along an axis at which `condition` is true."""
        return masks.compress(condition, self, axis, out)

    def nonzero(self) -> tuple[Array, ...]:
        """Return the indices of the elements that are not zero, an array for each axis."""
        return masks.nonzero(self)

    def searchsorted(self, v: ArrayLike, side: Any = "left", sorter: ArrayLike = None) -> Array:
        """Return where `v` would go in this sorted vector."""
        return sorts.searchsorted(self, v, side, sorter)

    def clip(self, min: ArrayLike = None, max: ArrayLike = None, out: Out = None, **keywords: Any) -> Array:
        """Return the elements limited to a range."""
        return where_clip.clip(self, min, max, out, **keywords)

    def round(self, decimals: int = 0, out: Out = None) -> Array:
        """Return the elements rounded to some decimals, with halves going to the even neighbour."""
        return rounding.round(self, decimals, out)

    def dot(self, b: ArrayLike = None, out: Out = None, *, other: ArrayLike = None) -> Array:
        """Return the dot product. `other` is a second name for `b`."""
        if (b is None) == (other is None):
            raise TypeError("dot: takes one operand, b")
        return dot_products.dot(self, other if b is None else b, out)

    def sum(self, axis: Any = None, dtype: DTypeLike = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the sum."""
        return sums_extremes.sum(self, axis, dtype, out, *more, **keywords)

    def prod(self, axis: Any = None, dtype: DTypeLike = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the product."""
        return sums_extremes.prod(self, axis, dtype, out, *more, **keywords)

    def max(self, axis: Any = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the largest element."""
        return sums_extremes.max(self, axis, out, *more, **keywords)

    def min(self, axis: Any = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the smallest element."""
        return sums_extremes.min(self, axis, out, *more, **keywords)

    def all(
        self,
        axis: Any = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
    ) -> Array:
        """Tell whether every element is true."""
        _require_bool(dtype, "all")
        return sums_extremes.all(self, axis, out, keepdims, where=where)

    def any(
        self,
        axis: Any = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
    ) -> Array:
        """Tell whether some element is true."""
        _require_bool(dtype, "any")
        return sums_extremes.any(self, axis, out, keepdims, where=where)

    def argmax(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
        """Return the index of the first largest element."""
        return sums_extremes.argmax(self, axis, out, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
        """Return the index of the first smallest element."""
        return sums_extremes.argmin(self, axis, out, keepdims=keepdims)

    def mean(self, axis: Any = None, dtype: DTypeLike = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the mean."""
        return averages.mean(self, axis, dtype, out, *more, **keywords)

    def var(self, axis: Any = None, dtype: DTypeLike = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the variance."""
        return averages.var(self, axis, dtype, out, *more, **keywords)

    def std(self, axis: Any = None, dtype: DTypeLike = None, out: Out = None, *more: Any, **keywords: Any) -> Array:
        """Return the standard deviation."""
        return averages.std(self, axis, dtype, out, *more, **keywords)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike = None, out: Out = None) -> Array:
        """Return the running sums."""
        return cumulative.cumsum(self, axis, dtype, out)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike = None, out: Out = None) -> Array:
        """Return the running products."""
        return cumulative.cumprod(self, axis, dtype, out)

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool | None = False,
    ) -> Array:
        """Return the indices that sort the array."""
        return sorts.argsort(self, axis, kind, order, stable=stable, descending=descending)

    def argpartition(
        self,
        kth: Any,
        axis: int | None = -1,
        kind: str = "introselect",
        order: None = None,
        descending: bool | None = False,
    ) -> Array:
        """Return indices that put element `kth` in its sorted place, with no larger one before it."""
        return sorts.argpartition(self, kth, axis, kind, order, descending)

    @property
    def flags(self: Array) -> Flags:
        """How the array lies in memory, and whether it is `writeable`."""
        return Flags(self)

    @property
    def flat(self: Array) -> Flat:
        """The elements in C order, to iterate over, index or assign to."""
        return Flat(self)

    @flat.setter
    def flat(self: Array, value: ArrayLike) -> None:
        Flat(self)[:] = value

    @property
    def real(self: Array) -> Array:
        """A view of the real parts."""
        return complex_parts.real(self)

    @real.setter
    def real(self: Array, value: ArrayLike) -> None:
        complex_parts.real(self)[...] = value

    @property
    def imag(self: Array) -> Array:
        """A view of the imaginary parts."""
        return complex_parts.imag(self)

    @imag.setter
    def imag(self: Array, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        complex_parts.imag(self)[...] = value

    def to_device(self: Array, device: Device | str, /, *, stream: None = None) -> Array:
        """Return the array on `device`: itself if it is there, or else a copy made by way of the host."""
        if stream is not None:
            raise ValueError(f"to_device: there are no streams, so stream must be None, not {stream!r}")
        return conversion.asarray(self, device=device)

    def astype(
        self: Array, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Array:
        """Return the array as `dtype`."""
        return conversion.convert(self, dtype, order, casting, copy)

    def copy(self: Array, order: str = "C") -> Array:
        """Return a copy."""
        return conversion.convert(self, self.dtype, order)

    def view(self: Array, dtype: DTypeLike = ..., type: type | None = None) -> Array:
        """Return a view of the same bytes, by default in the same dtype."""
        if dtype is Array or dtype is np.ndarray:
            dtype, type = ..., dtype
        arguments.refuse("view", type=None if type is Array else type)
        return dtype_views.view_as(self, self.dtype if dtype is ... else supported(dtype, "view", True))

    def setflags(self: Array, write: bool | None = None, align: None = None, uic: None = None) -> None:
        """Allow or forbid writing through this array."""
        arguments.refuse("setflags", align=align, uic=uic)
        if write is not None:
            self.flags.writeable = write

    def conj(self: Array, out: Array | None = None, /) -> Array:
        """Return the complex conjugate."""
        if out is not None:
            return arithmetic.conjugate(self, out=out)
        return arithmetic.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def fill(self: Array, value: ArrayLike) -> None:
        """Set every element to one value."""
        self[...] = assignment.as_value(value, self).reshape(())

    def sort(
        self: Array,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool | None = False,
    ) -> None:
        """Sort in place."""
        assignment.write(
            self, sorts.sort(self, operator.index(axis), kind, order, stable=stable, descending=descending), "sort"
        )

    def partition(
        self: Array,
        kth: Any,
        axis: int = -1,
        kind: str = "introselect",
        order: None = None,
        descending: bool | None = False,
    ) -> None:
        """Move element `kth` to its sorted place, with no larger one before it and no smaller one after."""
        assignment.write(self, sorts.partition(self, kth, operator.index(axis), kind, order, descending), "partition")

    def item(self: Array, *index: Any) -> Any:
        """Return one element as a Python number."""
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.flat[operator.index(index[0])].item()
        element = self[index[0] if len(index) == 1 else index] if index else self
        if element.size != 1:
            raise ValueError(f"item: an array of shape {element.shape} is not one element")
        return element._read("item", Purpose.NUMBERS).item()

    def choose(self, *choices: Any, out: Out = None, mode: Any = "raise") -> Array:
        """Return, for each element, that of the choice which it numbers. They come as one sequence, or singly."""
        return choose_put.choose(self, choices[0] if len(choices) == 1 else choices, out, mode)

    def put(self: Array, indices: ArrayLike, values: ArrayLike, mode: Any = "raise") -> None:
        """Write `values`, repeated as needed, at positions in the flattened array."""
        choose_put.put(self, indices, values, mode)

    def resize(self: Array, *new_shape: Any, refcheck: bool = True) -> None:
        """Change the shape and the size in place, filling up with zeros. Views keep the old memory."""
        if new_shape and new_shape[0] is not None:
            raw_memory.resize(self, arguments.as_shape(new_shape[0] if len(new_shape) == 1 else new_shape, "resize"))

    def byteswap(self: Array, inplace: bool = False) -> Array:
        """Return the array with the bytes of each number reversed."""
        return raw_memory.byteswap(self, inplace)

    def getfield(self: Array, dtype: DTypeLike, offset: int = 0) -> Array:
        """Return a view of `dtype`, at `offset` bytes into each element."""
        return raw_memory.field(self, supported(dtype, "getfield", True), offset, "getfield")

    def setfield(self: Array, val: ArrayLike, /, dtype: DTypeLike, offset: int = 0) -> None:
        """Write `val` as `dtype`, at `offset` bytes into each element."""
        assignment.require_writeable(self, "setfield")
        assignment.write(
            raw_memory.field(self, supported(dtype, "setfield", True), offset, "setfield"), val, "setfield"
        )

    def dumps(self) -> bytes:
        """Return a pickle of the array."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write a pickle of the array to a path or an open file."""
        if hasattr(file, "write"):
            file.write(self.dumps())
        else:
            data = self.dumps()  # first, so that an error leaves the file as it was
            with open(os.fspath(file), "wb") as opened:
                opened.write(data)

    def get(self, stream: None = None, order: str = "C", out: Any = None, blocking: bool = True) -> NDArray[Any]:
        """Return a copy on the host, as CuPy's method does."""
        return host.asnumpy(self, stream, order, out)
