"""Polynomials as arrays of coefficients, the highest power first."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import to_host
from shaderray._array.conversion import as_arrays, asarray, with_rank
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64, INTP
from shaderray._graph.tracing import Purpose
from shaderray._numpy.creation.arrays import arange, eye, ones, zeros, zeros_like
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.inspection import isscalar
from shaderray._numpy.linalg.dot_products import dot, outer
from shaderray._numpy.linalg.lu_cholesky import inv
from shaderray._numpy.linalg.svd_eig import eigvals
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._numpy.manipulation.padding import pad
from shaderray._numpy.manipulation.trimming import span
from shaderray._numpy.math.comparisons import array_equal
from shaderray._numpy.math.interpolation_calculus import convolve
from shaderray._numpy.polynomial.coefficients import may_decide, trimseq
from shaderray._numpy.polynomial.fitting import best_fit, samples
from shaderray._numpy.reductions.cumulative import cumprod
from shaderray._numpy.sorting.sorts import sort

__all__ = [
    "poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub", "polyval", "roots",
    "vander",
]  # fmt: skip


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """Return the polynomial with coefficients `p` at `x`, by Horner's rule.

    >>> sr.polyval([1, 0, 2], [0, 1, 2])
    Array([2, 3, 6])
    """
    given = p.coeffs if isinstance(p, poly1d) else p
    if isinstance(x, poly1d | np.poly1d):  # then the result is one too
        inner, outer_coefficients = poly1d(x), _vectors("polyval", given, x)[0]
        return reduce(lambda total, c: inner * total + c, outer_coefficients, inner * 0)  # type: ignore[return-value]
    coefficients, points = as_arrays("polyval", given, x)
    total = zeros_like(points)
    for coefficient in coefficients:
        total = total * points + coefficient
    return total


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """Return a matrix whose rows hold the first `N` powers of each element.

    >>> sr.vander([2, 3], 3).tolist()
    [[4, 2, 1], [9, 3, 1]]
    """
    points = asarray(x)
    count = points.size if N is None else operator.index(N)
    if points.ndim != 1 or count < 0:
        raise ValueError(f"vander: takes a vector and a count of columns, not shape {points.shape} and N={N}")
    points = build.cast(points, np.promote_types(points.dtype, INTP))
    powers = cumprod(where(build.iota(count, points.device) == 0, 1, points[:, None]), axis=1)
    return powers if decide(increasing) else powers[:, ::-1].copy()


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """Return the coefficients of the polynomial that fits best, by `linalg.lstsq`.

    >>> [round(c, 9) for c in sr.polyfit([0, 1, 2], [1, 3, 5], 1).tolist()]
    [2.0, 1.0]
    """
    count = int(deg) + 1
    if deg < 0:
        raise ValueError(f"polyfit: deg must not be negative, as {deg} is")
    points, values, weights = samples(x, y, w, "polyfit")
    found = best_fit(vander(points, count), points, values, weights, rcond)
    if decide(full):
        return found[:5]
    found.warn_of_rank("Polyfit may be poorly conditioned")
    if not decide(cov):
        return found.coefficients

    if cov != "unscaled" and len(points) <= count:
        raise ValueError(f"polyfit: scaling the covariance takes more than {count} points, not {len(points)}")
    covariance = inv(dot(found.design.T, found.design)) / outer(found.lengths, found.lengths)
    variance = 1 if cov == "unscaled" else found.residuals / (len(points) - count)
    return found.coefficients, (covariance if values.ndim == 1 else covariance[..., None]) * variance


def _vectors(operation: str, *polynomials: ArrayLike) -> list[Array]:
    given = [p.coeffs if isinstance(p, poly1d) else p for p in polynomials]
    return [with_rank(x, 1) for x in as_arrays(operation, *given)]


def _like(result: Array, *operands: Any) -> Any:
    """Return a `poly1d` if an operand is one."""
    return poly1d(result) if any(isinstance(x, poly1d | np.poly1d) for x in operands) else result


def _without_leading_zeros(p: Array) -> Array:
    if not p.size:
        return zeros(1, p.dtype, device=p.device)
    return trimseq(p[::-1])[::-1]  # type: ignore[no-any-return]


def poly(seq_of_zeros: ArrayLike) -> Array:
    """Return the polynomial that has these roots, or the eigenvalues of this matrix, which are found on the host.

    >>> sr.poly([1, 2])
    Array([ 1., -3.,  2.])
    """
    given = _vectors("poly", seq_of_zeros)[0]
    is_matrix = given.ndim == 2 and given.shape[0] == given.shape[1] != 0
    if not is_matrix and given.ndim != 1:
        raise ValueError(f"poly: input must be 1d or non-empty square 2d array, not of shape {given.shape}")
    found = eigvals(given) if is_matrix else build.cast(given, np.dtype(np.mintypecode(given.dtype.char)))
    if not found.size:
        return build.as_result(ones((), device=given.device))
    result = ones(1, found.dtype, device=found.device)
    for root in found:
        result = pad(result, (0, 1)) - pad(result * root, (1, 0))
    if found.dtype.kind != "c":
        return result
    is_real = (is_matrix and given.dtype.kind != "c") or (
        may_decide(found) and (sort(found) == sort(found.conj())).all()
    )
    return result.real.copy() if is_real else result


def roots(p: ArrayLike) -> Array:
    """Return the roots of a polynomial. Computes on the host.

    >>> sr.roots([1, -3, 2])
    Array([2., 1.])
    """
    given = _vectors("roots", p)[0]
    if given.ndim != 1:
        raise ValueError(f"roots: Input must be a rank-1 array, not of shape {given.shape}")
    if may_decide(given):
        return asarray(np.roots(to_host(given, "roots")), device=given.device)
    if len(given) < 2:
        return zeros(0, device=given.device)
    companion = eye(len(given) - 1, k=-1, dtype=np.result_type(given.dtype, 0.0), device=given.device)
    companion[0] = -(given[1:] / given[0])
    return eigvals(companion)


def _aligned(operation: str, a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    operands = _vectors(operation, a1, a2)
    return [pad(x, {0: (max(map(len, operands)) - len(x), 0)}) for x in operands]


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Any:
    """Return the sum of two polynomials.

    >>> sr.polyadd([1, 2], [9, 5, 4])
    Array([9, 6, 6])
    """
    first, second = _aligned("polyadd", a1, a2)
    return _like(first + second, a1, a2)


def polysub(a1: ArrayLike, a2: ArrayLike) -> Any:
    """Return the difference of two polynomials.

    >>> sr.polysub([1, 2], [9, 5, 4])
    Array([-9, -4, -2])
    """
    first, second = _aligned("polysub", a1, a2)
    return _like(first - second, a1, a2)


def polymul(a1: ArrayLike, a2: ArrayLike) -> Any:
    """Return the product of two polynomials.

    >>> sr.polymul([1, 2], [1, -2])
    Array([ 1,  0, -4])
    """
    first, second = (poly1d(x).coeffs for x in _vectors("polymul", a1, a2))
    return _like(convolve(first, second), a1, a2)


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Any, Any]:
    """Return the quotient and the remainder of two polynomials.

    >>> sr.polydiv([1, 0, -3], [1, 2])
    (Array([ 1., -2.]), Array([1.]))
    """
    dividend, divisor = (x + 0.0 for x in _vectors("polydiv", u, v))
    rest, factors = dividend.astype(np.promote_types(dividend.dtype, divisor.dtype)), []
    scale, width = 1.0 / divisor[0], len(divisor)
    for place in range(len(rest) - width + 1):
        factors.append(scale * rest[place])
        rest[place : place + width] -= factors[-1] * divisor
    if may_decide(rest):
        start, stop = span(~(abs(rest) <= 1e-8), "polydiv")  # NumPy's tolerance
        rest = rest[start if stop else -1 :]
    else:
        rest = rest[min(len(factors), len(rest) - 1) :]
    return _like(stack(factors) if factors else zeros_like(rest[:1]), u, v), _like(rest, u, v)


def polyder(p: ArrayLike, m: int = 1) -> Any:
    """Return the `m`-th derivative of a polynomial.

    >>> sr.polyder([1, 1, 1, 1], 2)
    Array([6, 2])
    """
    result, count = _vectors("polyder", p)[0], int(m)
    if count < 0:
        raise ValueError(f"polyder: Order of derivative must be positive, not {m} (see polyint)")
    for _ in range(count):
        result = result[:-1] * arange(len(result) - 1, 0, -1, device=result.device)
    return _like(result, p)


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike = None) -> Any:
    """Return the `m`-th integral of a polynomial, with a constant `k` for each step, or one for all.

    >>> sr.polyint([3, 2], k=5)
    Array([1.5, 2. , 5. ])
    """
    (result, constants), count = _vectors("polyint", p, 0.0 if k is None else k), int(m)
    if count < 0:
        raise ValueError(f"polyint: Order of integral must be positive, not {m} (see polyder)")
    if len(constants) != 1 and len(constants) < count:
        raise ValueError(f"polyint: k must be a scalar or a vector of at least {count}, not of {len(constants)}")
    for step in range(count):
        constant = constants + FLOAT64.type(0) if len(constants) == 1 and count > 1 else constants[step : step + 1]
        result = concatenate([result / arange(len(result), 0, -1, device=result.device), constant])
    return _like(result, p)


class poly1d:
    """A polynomial, from its coefficients with the highest power first, or from its roots if `r` is true.

    >>> p = sr.poly1d([1, 2])
    >>> p * p, p(3)
    (poly1d([1, 4, 4]), Array(5))
    """

    def __init__(self, c_or_r: ArrayLike, r: bool = False, variable: str | None = None) -> None:
        is_polynomial = isinstance(c_or_r, poly1d | np.poly1d)
        given = _vectors("poly1d", poly(c_or_r) if r and not is_polynomial else c_or_r)[0]
        if given.ndim > 1:
            raise ValueError(f"poly1d: Polynomial must be 1d only, not of shape {given.shape}")
        self._coeffs = _without_leading_zeros(given)
        self._variable: str = variable or (c_or_r.variable if is_polynomial else "x")

    @property
    def coeffs(self) -> Array:
        """The coefficients, the highest power first."""
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: Array) -> None:
        if value is not self._coeffs:  # it is that after an operator in place
            raise AttributeError("poly1d: the coefficients can be written to, but not replaced")

    @property
    def order(self) -> int:
        """The degree."""
        return len(self._coeffs) - 1

    @property
    def roots(self) -> Array:
        """The roots. Computes on the host."""
        return roots(self._coeffs)

    @property
    def variable(self) -> str:
        """The name of the variable, in text."""
        return self._variable

    c = coef = coefficients = coeffs
    o, r = order, roots

    def deriv(self, m: int = 1) -> poly1d:
        """Return the `m`-th derivative."""
        return poly1d(polyder(self._coeffs, m))

    def integ(self, m: int = 1, k: ArrayLike = 0) -> poly1d:
        """Return the `m`-th integral, with the constants `k`."""
        return poly1d(polyint(self._coeffs, m, k))

    def __call__(self, val: ArrayLike) -> Array:
        return polyval(self._coeffs, val)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> Any:
        return self._coeffs.__array__(dtype, copy)

    def _on_host(self) -> np.poly1d:
        return np.poly1d(self._coeffs._read("printing", Purpose.LOOKING), variable=self._variable)

    def __repr__(self) -> str:
        return repr(self._on_host())

    def __str__(self) -> str:
        return str(self._on_host())

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self._coeffs)

    def __getitem__(self, power: int) -> Array:
        if 0 <= power <= self.order:
            return self._coeffs[self.order - power]
        return build.as_result(build.constant(0, self._coeffs.dtype, self._coeffs.device))

    def __setitem__(self, power: int, value: ArrayLike) -> None:
        if power < 0:
            raise ValueError(f"poly1d: Does not support negative powers, such as {power}")
        if power > self.order:
            self._coeffs = pad(self._coeffs, (power - self.order, 0))
        self._coeffs[self.order - power] = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d | np.poly1d):
            return NotImplemented
        return bool(array_equal(self._coeffs, other.coeffs))

    def __neg__(self) -> poly1d:
        return poly1d(-self._coeffs)

    def __pos__(self) -> poly1d:
        return self

    def __add__(self, other: ArrayLike) -> poly1d:
        return poly1d(polyadd(self, other))

    def __sub__(self, other: ArrayLike) -> poly1d:
        return poly1d(polysub(self, other))

    def __rsub__(self, other: ArrayLike) -> poly1d:
        return poly1d(polysub(other, self))

    def __mul__(self, other: ArrayLike) -> poly1d:
        return poly1d(self._coeffs * other if isscalar(other) else polymul(self, other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: ArrayLike) -> Any:
        return poly1d(self._coeffs / other) if isscalar(other) else polydiv(self, self._as_operand(other))

    def __rtruediv__(self, other: ArrayLike) -> Any:
        return poly1d(other / self._coeffs) if isscalar(other) else polydiv(self._as_operand(other), self)

    def _as_operand(self, other: ArrayLike) -> poly1d:
        return poly1d(_vectors("poly1d", self, other)[1])

    def __pow__(self, power: int) -> poly1d:
        if not isscalar(power) or int(power) != power or power < 0:
            raise ValueError(f"poly1d: Power to non-negative integers only, not {power}")
        return poly1d(reduce(polymul, [self._coeffs] * int(power), ones(1, int, device=self._coeffs.device)))
