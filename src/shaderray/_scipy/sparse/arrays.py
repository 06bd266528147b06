"""The classes of sparse arrays. They differ only in the axis, if any, along which their entries are compressed."""

from __future__ import annotations

import operator
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from numbers import Number
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.assignment import deliver
from shaderray._array.conversion import as_arrays, asarray, common_device
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._devices.registry import using
from shaderray._graph.dtypes import FLOAT64, INT32, DType
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.indexing.gather import gather_elements
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math import arithmetic
from shaderray._numpy.reductions.reduce import folded_dtype
from shaderray._scipy.lacking import lacking
from shaderray._scipy.sparse import arguments, entries, patterns
from shaderray._scipy.sparse.entries import Entries
from shaderray._scipy.sparse.indexing import indexed
from shaderray._scipy.sparse.patterns import Pattern, coordinates
from shaderray._scipy.sparse.products import line_sums, product

_Binary = Callable[[Array, Array], Array]


def issparse(x: Any) -> bool:
    """Tell whether `x` is one of our sparse arrays, or one of SciPy's.

    >>> sr.scipy.sparse.issparse(sr.scipy.sparse.eye_array(2)), sr.scipy.sparse.issparse(sr.eye(2))
    (True, False)
    """
    return isinstance(x, sparray) or arguments.is_scipys(x)


def _is_scalar(x: Any) -> bool:
    return isinstance(x, Number | np.generic) or (isinstance(x, Array | np.ndarray) and not x.ndim)


def _is_dense(x: Any) -> bool:
    return isinstance(x, Array | np.ndarray | list | tuple)


def _read(given: Any, shape: tuple[int, int] | None, dtype: DType | None, format: str) -> Entries:
    """Return the entries that the first argument of a constructor stands for, with the rows as their lines."""
    name = f"{format}_array"
    if isinstance(given, sparray):
        return given._in_format(format)
    if arguments.is_scipys(given):
        size = arguments.as_matrix_shape(given.shape, name)
        if given.format in ("csr", "csc"):
            return CLASSES[given.format]((given.data, given.indices, given.indptr), size)._in_format(format)
        given = given.tocoo()
        return coo_array((given.data, given.coords), size)._in_format(format)
    if not isinstance(given, tuple):
        x = asarray(asarray(given), dtype)
        if not x.ndim:
            raise ValueError(f"{name}: sparse arrays are not made from a scalar")
        arguments.as_matrix_shape(x.shape, name)
        return entries.from_dense(x.T).T if format == "csc" else entries.from_dense(x)
    if all(isinstance(size, int | np.integer) for size in given):
        size, none = arguments.as_matrix_shape(given, name), zeros(0, INT32)
        return coo_array((zeros(0, dtype), (none, none)), size)._in_format(format)
    if len(given) == 2 and hasattr(given[1], "__len__"):
        arguments.as_matrix_shape((0,) * len(given[1]), name)
        found = arguments.from_triplets(given[0], given[1][0], given[1][1], shape, dtype, name)
        return coo_array._of(found)._in_format(format)
    if len(given) != 3 or format == "coo":
        raise ValueError(f"{name}: unrecognized constructor input, a tuple of {len(given)} items")
    data, indices, indptr = given
    if format == "csr":
        return arguments.from_pointers(data, indices, indptr, shape, dtype, name)
    return arguments.from_pointers(data, indices, indptr, shape and (shape[1], shape[0]), dtype, name).T


class sparray:
    """The base of the sparse arrays, which have two dimensions. Their indices are int32, and read-only."""

    __module__ = "shaderray.scipy.sparse"
    __array_priority__ = 10.1  # so that NumPy's operators leave the work to ours
    __hash__ = None  # type: ignore[assignment]

    _format: ClassVar[str]
    _pattern: Pattern  # whose lines are the rows
    _data: Array

    def __init__(
        self, arg1: Any, shape: Any = None, dtype: DTypeLike = None, copy: bool = False, *, maxprint: int | None = None
    ) -> None:
        if type(self) is sparray:
            raise ValueError("sparray: this class is only a base; make a csr_array, a csc_array or a coo_array")
        name = f"{self._format}_array"
        wanted = None if dtype is None else arguments.as_dtype(dtype, name)
        size = None if shape is None else arguments.as_matrix_shape(shape, name)
        self._pattern, data = _read(arg1, size, wanted, self._format)
        if size not in (None, self.shape):
            raise ValueError(f"{name}: inconsistent shapes, {size} and {self.shape}")
        self._data = data.astype(wanted or arguments.as_dtype(data.dtype, name), copy=copy)

    @classmethod
    def _of(cls, found: Entries) -> Self:
        result = cls.__new__(cls)
        result._pattern, result._data = found
        return result

    @property
    def _entries(self) -> Entries:
        return Entries(self._pattern, self._data)

    def _turned(self, found: Entries) -> Entries:
        """Go from rows to the lines of this format, or back."""
        return found.T if self._format == "csc" else found

    def _changed(self, function: Callable[[Entries], Entries]) -> Entries:
        return self._turned(function(self._turned(self._entries)))

    def _in_format(self, format: str) -> Entries:
        if format in ("coo", self._format):
            return self._entries
        arrange = entries.summed if self._format == "coo" else entries.grouped
        return arrange(self._entries) if format == "csr" else arrange(self._entries.T).T

    def _with(self, data: Array) -> Self:
        return self._of(Entries(self._pattern, data))

    def _deduplicated(self, operation: str) -> Self:
        return self._of(self._changed(lambda found: entries.canonical(found, operation)))

    def _beside(self, other: Any, operation: str) -> sparray:
        """Return a sparse operand on this device."""
        if not isinstance(other, sparray):
            with using(self._data.device):
                return CLASSES.get(other.format, csr_array)(other)
        common_device((self._data, other._data), operation)
        return other

    @property
    def data(self) -> Array:
        """The values of the entries, which may be written or replaced."""
        return self._data

    @data.setter
    def data(self, value: ArrayLike) -> None:
        _, data = as_arrays("data", self._data, value)
        if data.shape != self._data.shape:
            raise ValueError(f"data: an array of shape {data.shape} cannot be the values of {self.nnz} entries")
        arguments.as_dtype(data.dtype, "data")
        self._data = data

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._pattern.shape

    @property
    def ndim(self) -> int:
        """Always 2."""
        return 2

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self._data.dtype

    @property
    def format(self) -> str:
        """One of "csr", "csc" and "coo"."""
        return self._format

    @property
    def nnz(self) -> int:
        """The number of entries, with explicit zeros and duplicates."""
        return self._data.size

    size = nnz

    @property
    def T(self) -> sparray:
        """The transpose, which shares the entries."""
        return self.transpose()

    @property
    def real(self) -> Self:
        """The real parts."""
        return self._with(self._data.real)

    @property
    def imag(self) -> Self:
        """The imaginary parts."""
        return self._with(self._data.imag)

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted, and have no duplicates."""
        return patterns.is_canonical(self._turned(self._entries).pattern)

    def _arguments(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arguments(), self.shape)

    def __repr__(self) -> str:
        return (
            f"<{self._format}_array of dtype '{self.dtype}' with {self.nnz} stored elements "
            f"and shape {self.shape}, on {self._data.device}>"
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            kind = type(self).__name__
            if name[0] != "_" and find_spec("scipy") and name in dir(getattr(import_module("scipy.sparse"), kind, 0)):
                raise AttributeError(str(lacking(kind, f"{name}; .get() returns SciPy's array")), name=name)
            raise AttributeError(f"{kind!r} object has no attribute {name!r}", name=name, obj=self)

    def get(self) -> Any:
        """Download the array, as SciPy's of the same format.

        >>> sr.scipy.sparse.csr_array([[0, 2]]).get().toarray()
        array([[0, 2]])
        """
        data, *rest = self._arguments()
        given = (tuple(map(np.asarray, rest[0])),) if self._format == "coo" else map(np.asarray, rest)
        return getattr(import_module("scipy.sparse"), f"{self._format}_array")((np.asarray(data), *given), self.shape)

    def toarray(self, order: str | None = None, out: Array | None = None) -> Array:
        """Return the dense array, on the device.

        >>> sr.scipy.sparse.coo_array(([1, 2], ([0, 0], [1, 1]))).toarray()
        Array([[0, 3]])
        """
        if out is not None and (order is not None or (out.shape, out.dtype) != (self.shape, self.dtype)):
            raise ValueError(f"toarray: out must be {self.dtype} of shape {self.shape}, and come without order")
        is_fortran = self._format == "csc" if order is None else order in ("F", "f")
        dense = entries.to_dense(self._entries.T).T if is_fortran else entries.to_dense(self._entries)
        return deliver(dense, out, "toarray")

    todense = toarray

    def asformat(self, format: str | None, copy: bool = False) -> sparray:
        """Return the array in the format "csr", "csc" or "coo". Leaving "coo" sums the duplicates."""
        if format in (None, self._format):
            return self.copy() if copy else self
        if format in ("bsr", "dia", "dok", "lil"):
            raise lacking("asformat", f"the sparse format {format!r}")
        if format not in CLASSES:
            raise ValueError(f"asformat: Format {format} is unknown")
        pattern, data = self._in_format(format)
        return CLASSES[format]._of(Entries(pattern, data if format == "coo" and not copy else data.copy()))

    def tocsr(self, copy: bool = False) -> sparray:
        """Return the array with compressed rows."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> sparray:
        """Return the array with compressed columns."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> sparray:
        """Return the array with coordinates for each entry."""
        return self.asformat("coo", copy)

    def copy(self) -> Self:
        """Return a copy."""
        return self._with(self._data.copy())

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = True) -> Self:
        """Return the array in another dtype. Duplicates are summed after the cast."""
        if (wanted := arguments.as_dtype(dtype, "astype")) == self.dtype:
            return self.copy() if copy else self
        result = self._with(self._data.astype(wanted, casting=casting))
        return self._of(result._changed(entries.summed))

    def transpose(self, axes: Any = None, copy: bool = False) -> sparray:
        """Return the transpose. That of a `csr_array` is a `csc_array` of the same entries."""
        if axes is not None and integers(axes) != (1, 0):
            raise ValueError(f"transpose: a sparse array takes no axes but (1, 0), not {axes}")
        kind = CLASSES[{"csr": "csc", "csc": "csr"}.get(self._format, "coo")]
        return kind._of(Entries(self._pattern.T, self._data.copy() if copy else self._data))

    def conjugate(self, copy: bool = True) -> Self:
        """Return the complex conjugate."""
        return self._with(self._data.conj()) if self.dtype.kind == "c" else self.copy() if copy else self

    conj = conjugate

    def sum_duplicates(self) -> None:
        """Sort the entries, and add those that share a place."""
        self._pattern, self._data = self._changed(entries.summed)

    def eliminate_zeros(self) -> None:
        """Remove the entries that are zero."""
        self._pattern, self._data = entries.without_zeros(self._entries)

    def nonzero(self) -> tuple[Array, Array]:
        """Return the rows and the columns of the entries that are not zero."""
        pattern = entries.without_zeros(self._in_format("csr") if self._format == "csc" else self._entries).pattern
        return coordinates(pattern).copy(), coordinates(pattern.T).copy()

    def count_nonzero(self, axis: Any = None) -> Array:
        """Count the elements that are not zero."""
        distinct = self._deduplicated("count_nonzero")
        return distinct._with(distinct._data != 0).sum(axis)

    def _axes(self, axis: Any, operation: str) -> tuple[int, ...]:
        return (0, 1) if axis is None else normalize_axis_tuple(axis, 2, operation)

    def sum(self, axis: Any = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
        """Return the sum of all elements, or the dense sums along an axis.

        >>> sr.scipy.sparse.csr_array([[1, 2], [0, 4]]).sum(axis=0)
        Array([1, 6])
        """
        axes, data = self._axes(axis, "sum"), self._data
        data = data.astype(folded_dtype(np.add, self.dtype, dtype, None), copy=False)
        if len(axes) == 1:
            result = line_sums(data, self._pattern if axes == (1,) else self._pattern.T)
        else:
            result = data.sum(dtype=data.dtype) if axes else self._with(data).toarray()
        if out is not None and out.shape != result.shape:
            raise ValueError(f"sum: out dimensions do not match shape {result.shape}")
        return deliver(result, out, "sum", "unsafe")

    def mean(self, axis: Any = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
        """Return the mean of all elements, zeros included, or the dense means along an axis."""
        count = np.prod([self.shape[number] for number in self._axes(axis, "mean")]).item()
        data = self._data if self.dtype.kind in "fc" else self._data.astype(FLOAT64)
        result = self._with(data).sum(axis) / count
        if out is not None and out.shape != result.shape:
            raise ValueError(f"mean: out dimensions do not match shape {result.shape}")
        return deliver(result if dtype is None else result.astype(dtype), out, "mean", "unsafe")

    def diagonal(self, k: int = 0) -> Array:
        """Return a diagonal, dense."""
        (m, n), k, found = self.shape, operator.index(k), self._entries
        steps = build.iota(max(min(m + k, n - k, m, n), 0), self._data.device)
        if not steps.size:
            return zeros(0, self.dtype, device=steps.device)
        if self._format != "coo" and self.has_canonical_format:
            shift = -k if self._format == "csc" else k
            return entries.looked_up(self._turned(found), steps + max(-shift, 0), steps + max(shift, 0), "diagonal")
        is_on = coordinates(self._pattern.T) - coordinates(self._pattern) == k
        pattern, data = self._turned(Entries(self._pattern, where(is_on, self._data, self.dtype.type(0))))
        return line_sums(data, pattern)[max(k if self._format == "csc" else -k, 0) :][: steps.size].copy()

    def trace(self, offset: int = 0) -> Array:
        """Return the sum of a diagonal."""
        return self.diagonal(offset).sum()

    def __getitem__(self, index: Any) -> Any:
        found = indexed(self._entries, index, self._format == "csc")
        return found if isinstance(found, Array) else self._of(found)

    def __iter__(self) -> NoReturn:
        raise lacking("iter", "sparse arrays of one dimension, which the rows would be")

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise lacking("assignment", "writes by index to a sparse array; write to its data, or make another")

    def __len__(self) -> NoReturn:
        raise TypeError("sparse array length is ambiguous; use nnz or shape[0]")

    def __bool__(self) -> bool:
        if self.shape != (1, 1):
            raise ValueError("The truth value of an array with more than one element is ambiguous")
        return bool(self.toarray())

    def _times(self, other: Any, is_reflected: bool) -> Any:
        """Return `self @ other`, or `other @ self`."""
        if _is_scalar(other):
            raise ValueError("matmul: Scalar operands are not allowed, use '*' instead")
        if type(other) is not Array and not _is_dense(other):
            if not issparse(other):
                return NotImplemented
            x: Any = self._beside(other, "matmul")
        else:
            x = as_arrays("matmul", self._data, other)[1]
        if x.ndim > 2:
            raise lacking("matmul", "products of a sparse array with a stack of matrices")
        left, right = (x, self) if is_reflected else (self, x)
        if left.shape[-1] != right.shape[0]:
            raise ValueError(f"matmul: dimension mismatch between shapes {left.shape} and {right.shape}")
        if isinstance(x, sparray):
            if left._format == "csc":
                return csc_array._of(entries.multiplied(right._entries.T, left._entries.T).T)
            return csr_array._of(entries.multiplied(left._entries, right._entries))
        x = build.cast(x, np.promote_types(self.dtype, x.dtype))
        if x.ndim == 1:
            return product(self._data, x, self._pattern.T if is_reflected else self._pattern)
        if is_reflected:
            return product(self._data, asarray(x.T, order="C"), self._pattern.T).T
        return product(self._data, asarray(x, order="C"), self._pattern)

    def __matmul__(self, other: Any) -> Any:
        return self._times(other, False)

    def __rmatmul__(self, other: Any) -> Any:
        return self._times(other, True)

    def dot(self, other: Any) -> Any:
        """Return the matrix product: dense, unless `other` is sparse too.

        >>> sr.scipy.sparse.csr_array([[1, 2], [0, 4]]).dot([1, 1])
        Array([3, 4])
        """
        return self * other if _is_scalar(other) else self @ other

    def _combined(self, function: _Binary, other: Any, operation: str) -> sparray:
        second = self._beside(other, operation)
        if second.shape != self.shape:
            if operation == "multiply" and all(a == b or 1 in (a, b) for a, b in zip(self.shape, second.shape)):
                raise lacking(operation, f"broadcasting between sparse arrays, of {self.shape} and {second.shape}")
            raise ValueError(f"{operation}: inconsistent shapes, {self.shape} and {second.shape}")
        found = entries.combined(function, self._turned(self._entries), self._turned(second._entries), operation)
        return (csc_array if self._format == "csc" else csr_array)._of(self._turned(found))

    def _at_entries(self, other: Any, operation: str) -> Array:
        """Return the elements of a dense operand that lie at the entries."""
        x = as_arrays(operation, self._data, other)[1]
        if build.broadcast_shapes([self.shape, x.shape], operation) != self.shape:
            raise lacking(operation, f"broadcasting a sparse array of shape {self.shape} against {x.shape}")
        if not self.nnz:
            return zeros(0, x.dtype, device=x.device)
        places = [coordinates(self._pattern), coordinates(self._pattern.T)]
        return gather_elements(build.stretch(x, self.shape)[..., None], places, operation)

    def multiply(self, other: Any) -> Any:
        """Return the elementwise product with a number, a sparse array, or a dense one that broadcasts to this."""
        if _is_scalar(other):
            return self._with(self._data * other)
        if issparse(other):
            return self._combined(arithmetic.multiply, other, "multiply")
        if not _is_dense(other):
            return NotImplemented
        return coo_array._of(Entries(self._pattern, self._data * self._at_entries(other, "multiply")))

    __mul__ = __rmul__ = multiply

    def __truediv__(self, other: Any) -> Any:
        if _is_scalar(other):
            wide = self.astype(FLOAT64, copy=False) if np.can_cast(self.dtype, FLOAT64) else self
            return wide._with(wide._data / other)
        if issparse(other):
            raise lacking("divide", "division by a sparse array")
        if not _is_dense(other):
            return NotImplemented
        return coo_array._of(Entries(self._pattern, self._data / self._at_entries(other, "divide")))

    def __imul__(self, other: Any) -> Self:  # type: ignore[misc]
        if not _is_scalar(other):
            return NotImplemented
        self._data *= other
        return self

    def __itruediv__(self, other: Any) -> Self:
        if not _is_scalar(other):
            return NotImplemented
        self._data /= other
        return self

    def __add__(self, other: Any) -> Any:
        if _is_scalar(other):
            if other != 0:
                raise NotImplementedError("add: adding a nonzero scalar to a sparse array is not supported")
            return self.copy()
        if issparse(other):
            return self._combined(arithmetic.add, other, "add")
        return self.toarray("C") + other if _is_dense(other) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if _is_scalar(other):
            return self + other
        if not issparse(other):
            return self.toarray("C") - other if _is_dense(other) else NotImplemented
        second = self._beside(other, "subtract")
        dtype = np.promote_types(self.dtype, second.dtype)
        if dtype.kind == "b":
            return self._combined(arithmetic.not_equal, second, "subtract")
        return self._combined(arithmetic.add, second._with(-build.cast(second._data, dtype)), "subtract")

    def __rsub__(self, other: Any) -> Any:
        if _is_scalar(other):
            return -self + other
        if issparse(other):
            return self._beside(other, "subtract") - self
        return other - self.toarray("C") if _is_dense(other) else NotImplemented

    def __neg__(self) -> Self:
        if self.dtype.kind == "b":
            raise NotImplementedError("negative: negating a boolean sparse array is not supported")
        return self._with(-self._data)

    def __abs__(self) -> Self:
        distinct = self._deduplicated("abs")
        return distinct._with(abs(distinct._data))

    def power(self, n: Any, dtype: DTypeLike = None) -> Self:
        """Raise each entry to a power, which is a number other than zero."""
        if not _is_scalar(n) or not n:
            raise NotImplementedError("power: the exponent must be a scalar, and not zero, or the result is dense")
        distinct = self._deduplicated("power")
        return distinct._with((distinct._data if dtype is None else distinct._data.astype(dtype)) ** n)

    __pow__ = power

    def _elementwise(self, function: Any, other: Any) -> Any:
        """Apply a ufunc that is not linear. The result is sparse unless `other` is dense."""
        name = function.__name__
        if _is_dense(other) and not _is_scalar(other):
            return function(self.toarray("C"), other)
        if issparse(other) and not getattr(np, name)(0, 0):
            return self._combined(function, other, name)
        if not issparse(other) and not _is_scalar(other):
            return NotImplemented
        if issparse(other) or getattr(np, name)(0, other.item() if isinstance(other, Array) else other):
            raise lacking(name, "sparse results in which the zeros become entries")
        distinct = self._deduplicated(name)
        found = entries.pruned(Entries(distinct._pattern, function(distinct._data, other)))
        return (csc_array if self._format == "csc" else csr_array)._of(found)

    def maximum(self, other: Any) -> Any:
        """Return the elementwise maximum."""
        return self._elementwise(arithmetic.maximum, other)

    def minimum(self, other: Any) -> Any:
        """Return the elementwise minimum."""
        return self._elementwise(arithmetic.minimum, other)

    def __eq__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.equal, other)

    def __ne__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.not_equal, other)

    def __lt__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.less, other)

    def __gt__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.greater, other)

    def __le__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.less_equal, other)

    def __ge__(self, other: Any) -> Any:
        return self._elementwise(arithmetic.greater_equal, other)


class _Compressed(sparray):
    def _arguments(self) -> tuple[Any, ...]:
        return self._data, self.indices, self.indptr

    @property
    def indptr(self) -> Array:
        """Where the entries of each row or column start, and where the last end."""
        return arguments.lend(self._turned(self._entries).pattern, True)[0]

    @property
    def indices(self) -> Array:
        """The place of each entry within its row or column."""
        return arguments.lend(self._turned(self._entries).pattern, True)[1]

    @property
    def has_sorted_indices(self) -> bool:
        """Whether the indices ascend within each row or column."""
        return patterns.is_sorted(self._turned(self._entries).pattern)

    def sort_indices(self) -> None:
        """Sort the entries within each row or column."""
        if not self.has_sorted_indices:
            self._pattern, self._data = self._changed(entries.in_order)

    def sorted_indices(self) -> Self:
        """Return a copy with sorted indices."""
        result = self.copy()
        result.sort_indices()
        return result


class csr_array(_Compressed):
    """Compressed rows, from a dense or sparse array, a shape, `(data, (row, col))` or `(data, indices, indptr)`.

    >>> a = sr.scipy.sparse.csr_array(([1.0, 2.0, 3.0], ([0, 1, 1], [1, 0, 1])))
    >>> a.indptr, a @ sr.ones(2)
    (Array([0, 1, 3], dtype=int32), Array([1., 5.]))
    """

    __module__ = "shaderray.scipy.sparse"
    _format = "csr"


class csc_array(_Compressed):
    """Compressed columns, from the same arguments as `csr_array`.

    >>> sr.scipy.sparse.csc_array([[1, 2], [0, 4]]).indices
    Array([0, 0, 1], dtype=int32)
    """

    __module__ = "shaderray.scipy.sparse"
    _format = "csc"


class coo_array(sparray):
    """Entries in any order, from a dense or sparse array, a shape, or `(data, (row, col))`. Duplicates add up.

    >>> sr.scipy.sparse.coo_array([[0, 2], [3, 0]]).col
    Array([1, 0], dtype=int32)
    """

    __module__ = "shaderray.scipy.sparse"
    _format = "coo"

    def _arguments(self) -> tuple[Any, ...]:
        return self._data, self.coords

    @property
    def coords(self) -> tuple[Array, Array]:
        """The row and the column of each entry."""
        return arguments.lend(self._pattern, False)

    @property
    def row(self) -> Array:
        """The row of each entry."""
        return self.coords[0]

    @property
    def col(self) -> Array:
        """The column of each entry."""
        return self.coords[1]


CLASSES: dict[str, type[sparray]] = {"csr": csr_array, "csc": csc_array, "coo": coo_array}
