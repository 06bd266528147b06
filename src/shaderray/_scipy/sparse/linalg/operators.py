"""Matrices that are known only by their products."""

from __future__ import annotations

import operator
import sys
import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from shaderray._array.conversion import asarray, common_device, on_device, with_rank
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._devices.registry import resolve, using
from shaderray._graph.dtypes import DType
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.manipulation.joining import stack
from shaderray._runtime.backend import Device
from shaderray._scipy.lacking import lacking
from shaderray._scipy.sparse.arrays import csr_array, issparse, sparray

Product = Callable[[Array], Array]


def _is_number(x: Any) -> bool:
    return isinstance(x, Number | np.generic) or (isinstance(x, Array) and not x.ndim)


def conjugate(x: Array) -> Array:
    return x.conj() if x.dtype.kind == "c" else x


class LinearOperator:
    """A matrix that is given by functions of device arrays: `LinearOperator(shape, matvec, rmatvec=None, ...)`.

    A subclass calls `__init__(dtype, shape)`, and defines `_matvec` or `_matmat`, and perhaps `_rmatvec` or `_adjoint`.

    >>> doubling = sr.scipy.sparse.linalg.LinearOperator((2, 2), lambda x: 2 * x, dtype=float)
    >>> (doubling + doubling @ doubling) @ sr.ones(2)
    Array([6., 6.])
    """

    __module__ = "shaderray.scipy.sparse.linalg"
    __array_ufunc__ = None

    _device: Device | None = None  # of the arrays that it holds, if they are known
    dtype: Any
    shape: tuple[int, int]

    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        if (
            cls is not LinearOperator
            and cls._matvec is LinearOperator._matvec
            and cls._matmat is LinearOperator._matmat
        ):
            message = "LinearOperator subclass should implement at least one of _matvec and _matmat."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return super().__new__(OfFunctions if cls is LinearOperator else cls)

    def __init__(self, dtype: DTypeLike, shape: Any) -> None:
        sizes = tuple(shape)
        if len(sizes) != 2 or not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
            raise ValueError(f"LinearOperator: invalid shape {sizes} (must be 2-d)")
        self.dtype, self.shape = None if dtype is None else np.dtype(dtype), (int(sizes[0]), int(sizes[1]))

    @property
    def ndim(self) -> int:
        """Always 2."""
        return 2

    def __repr__(self) -> str:
        dtype = "unspecified dtype" if self.dtype is None else f"dtype={self.dtype}"
        return f"<{self.shape[0]}x{self.shape[1]} {type(self).__name__} with {dtype}>"

    def _init_dtype(self) -> None:
        if self.dtype is None:
            self.dtype = self._known_dtype()

    def _known_dtype(self) -> DType:
        dtype: DType | None = self.dtype
        if dtype is not None:
            return np.dtype(dtype)
        try:
            return self.matvec(zeros(self.shape[1], np.int8, device=self._device)).dtype
        except OverflowError:
            return np.dtype(int)

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Array) -> Any:
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, x: Array) -> Any:
        return stack([self.matvec(column) for column in x.T], axis=1)

    def _rmatvec(self, x: Array) -> Any:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if self._defines("_rmatmat"):
            return self._rmatmat(x.reshape(-1, 1))
        raise NotImplementedError("LinearOperator: rmatvec is not defined")

    def _rmatmat(self, x: Array) -> Any:
        if self._defines("_adjoint"):
            return self.H.matmat(x)
        return stack([self.rmatvec(column) for column in x.T], axis=1)

    def _adjoint(self) -> LinearOperator:
        return _composed(self.shape[::-1], self.dtype, self._rproduct, self._product, self)

    def _transpose(self) -> LinearOperator:
        forward, backward = (conjugated(function) for function in (self._rproduct, self._product))
        return _composed(self.shape[::-1], self.dtype, forward, backward, self)

    def _product(self, x: Array) -> Array:
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    def _rproduct(self, x: Array) -> Array:
        return self.rmatvec(x) if x.shape[1:] in ((), (1,)) else self.rmatmat(x)

    def _operand(self, x: Any) -> Array:
        if issparse(x):
            raise TypeError("LinearOperator: cannot multiply by a sparse array; wrap that in aslinearoperator first")
        return x if type(x) is Array else on_device(x, resolve(self._device), "LinearOperator")

    def _applied(self, function: Callable[[Array], Any], given: Any, shape: tuple[int, int], is_vector: bool) -> Array:
        x = self._operand(given)
        if x.shape[:1] != shape[1:] or not (x.shape[1:] in ((), (1,)) if is_vector else x.ndim == 2):
            raise ValueError(f"LinearOperator: dimension mismatch between shapes {shape} and {x.shape}")
        y, wanted = on_device(function(x), x.device, "LinearOperator"), (shape[0], *x.shape[1:])
        return y if y.shape == wanted else y.reshape(wanted)

    def matvec(self, x: ArrayLike) -> Array:
        """Return the product with a vector or a column."""
        return self._applied(self._matvec, x, self.shape, True)

    def rmatvec(self, x: ArrayLike) -> Array:
        """Return the product of the adjoint with a vector or a column."""
        return self._applied(self._rmatvec, x, self.shape[::-1], True)

    def matmat(self, X: ArrayLike) -> Array:
        """Return the product with a matrix."""
        return self._applied(self._matmat, X, self.shape, False)

    def rmatmat(self, X: ArrayLike) -> Array:
        """Return the product of the adjoint with a matrix."""
        return self._applied(self._rmatmat, X, self.shape[::-1], False)

    def adjoint(self) -> LinearOperator:
        """Return the conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        """Return the transpose."""
        return self._transpose()

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        """Return the product with an array, or the operator that is the product with a number or an operator."""
        if _is_number(x):
            dtype, mirror = np.result_type(self._known_dtype(), getattr(x, "dtype", type(x))), x.conjugate()
            return _composed(
                self.shape, dtype, lambda v: x * self._product(v), lambda v: mirror * self._rproduct(v), self
            )
        if not isinstance(x, LinearOperator):
            return self._product(self._operand(x))
        if self.shape[1] != x.shape[0]:
            raise ValueError(f"LinearOperator: cannot multiply {self} and {x}: shape mismatch")
        forward, backward = _chained(x._product, self._product), _chained(self._rproduct, x._rproduct)
        return _composed((self.shape[0], x.shape[1]), _common_dtype(self, x), forward, backward, self, x)

    def __call__(self, x: Any) -> Any:
        return self @ x

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if _is_number(x) else self.T.dot(self._operand(x).T).T

    def __matmul__(self, x: Any) -> Any:
        return self * _not_a_number(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_a_number(x))

    def __truediv__(self, x: Any) -> Any:
        if not _is_number(x):
            raise ValueError("LinearOperator: Can only divide a linear operator by a scalar")
        return self.dot(1.0 / x)

    def __neg__(self) -> Any:
        return self.dot(np.int8(-1))

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if self.shape != x.shape:
            raise ValueError(f"LinearOperator: cannot add {self} and {x}: shape mismatch")
        forward, backward = _added(self._product, x._product), _added(self._rproduct, x._rproduct)
        return _composed(self.shape, _common_dtype(self, x), forward, backward, self, x)

    def __sub__(self, x: Any) -> Any:
        return self + -x if isinstance(x, LinearOperator) else NotImplemented

    def __pow__(self, p: Any) -> Any:
        if not _is_number(p):
            return NotImplemented
        if self.shape[0] != self.shape[1] or not isinstance(p, int | np.integer) or p < 0:
            raise ValueError(f"LinearOperator: a power needs a square operator and an integer >= 0, not {self} and {p}")
        forward, backward = (_chained(Array.copy, *[f] * operator.index(p)) for f in (self._product, self._rproduct))
        return _composed(self.shape, self.dtype, forward, backward, self)


class OfFunctions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Product | None,
        rmatvec: Product | None = None,
        matmat: Product | None = None,
        dtype: DTypeLike = None,
        rmatmat: Product | None = None,
    ) -> None:
        super().__init__(dtype, shape)
        self._functions = matvec, rmatvec, matmat, rmatmat
        self._init_dtype()

    def _matvec(self, x: Array) -> Any:
        if not (self._functions[0] or self._functions[2]):
            raise TypeError("LinearOperator: matvec is not defined")
        return (self._functions[0] or super()._matvec)(x)

    def _rmatvec(self, x: Array) -> Any:
        if self._functions[1] is None:
            raise NotImplementedError("LinearOperator: rmatvec is not defined")
        return self._functions[1](x)

    def _matmat(self, x: Array) -> Any:
        return (self._functions[2] or super()._matmat)(x)

    def _rmatmat(self, x: Array) -> Any:
        return (self._functions[3] or super()._rmatmat)(x)


class OfMatrix(LinearOperator):
    def __init__(self, matrix: Array | sparray) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.A, self._device = matrix, (matrix if isinstance(matrix, Array) else matrix.data).device

    def _matmat(self, x: Array) -> Any:
        return self.A @ x

    def _rmatmat(self, x: Array) -> Any:
        return conjugate(self.A.T @ conjugate(x))

    _matvec, _rmatvec = _matmat, _rmatmat


def _not_a_number(x: Any) -> Any:
    if _is_number(x):
        raise ValueError("LinearOperator: Scalar operands are not allowed, use '*' instead")
    return x


def conjugated(function: Product) -> Product:
    return _chained(conjugate, function, conjugate)


def _chained(*functions: Product) -> Product:
    def in_turn(x: Array) -> Array:
        for function in functions:
            x = function(x)
        return x

    return in_turn


def _added(first: Product, second: Product) -> Product:
    return lambda x: first(x) + second(x)


def _common_dtype(a: LinearOperator, b: LinearOperator) -> DType:
    return np.promote_types(a._known_dtype(), b._known_dtype())


def _composed(shape: Any, dtype: Any, forward: Product, backward: Product, *parts: LinearOperator) -> LinearOperator:
    result = OfFunctions(shape, forward, backward, forward, dtype or np.int8, backward)
    result.dtype, result._device = dtype, next((part._device for part in parts if part._device), None)
    return result


def aslinearoperator(A: Any) -> LinearOperator:
    """Return a dense or sparse matrix, or any object with a `shape` and a `matvec`, as a `LinearOperator`.

    >>> sr.scipy.sparse.linalg.aslinearoperator(sr.asarray([[1, 2]])).T @ [3]
    Array([3, 6])
    """
    if isinstance(A, LinearOperator):
        return A
    if issparse(A):
        return OfMatrix(A if isinstance(A, sparray) else csr_array(A))
    if isinstance(A, Array | np.ndarray):
        if A.ndim > 2:
            raise ValueError(f"aslinearoperator: array must have ndim <= 2, not the shape {A.shape}")
        return OfMatrix(with_rank(asarray(A), 2))
    if isinstance(A, getattr(sys.modules.get("scipy.sparse.linalg._interface"), "LinearOperator", ())):
        raise lacking("aslinearoperator", "SciPy's own LinearOperator, which computes on the host")
    if not (hasattr(A, "shape") and hasattr(A, "matvec")):
        raise TypeError(f"aslinearoperator: type not understood, {type(A).__name__}")
    optional = {name: getattr(A, name, None) for name in ("rmatvec", "rmatmat", "dtype")}
    return OfFunctions(A.shape, A.matvec, **optional)


def operators_of(operation: str, matrices: list[Any], vectors: list[Any]) -> tuple[list[Any], Device]:
    """Return each matrix that is not None as an operator, and the device of whichever argument has one."""
    held = [x.data if isinstance(x, sparray) else x for x in (*matrices, *vectors)]
    known = next((x._device for x in matrices if isinstance(x, LinearOperator) and x._device), None)
    with using(device := common_device(held, operation, known)):
        return [None if x is None else aslinearoperator(x) for x in matrices], device
