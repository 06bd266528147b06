"""The functions that every module of `polynomial` has, written once for any basis.

What rests on the degree alone, such as the matrix of the derivative, is a table that NumPy builds on the host.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import WEAK, as_arrays, asarray, common_device, on_device, with_rank
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.creation.arrays import ones, zeros
from shaderray._numpy.inspection import ndim
from shaderray._numpy.linalg.svd_eig import eigvals
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.manipulation.shapes import moveaxis
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._numpy.math.transcendental import exp
from shaderray._numpy.polynomial import recurrences
from shaderray._numpy.polynomial.coefficients import (
    as_count,
    as_series,
    linear_map,
    may_decide,
    real_if_all_are,
    trimseq,
)
from shaderray._numpy.polynomial.fitting import best_fit, samples
from shaderray._numpy.polynomial.recurrences import POWERS, RECURRENCES
from shaderray._numpy.sorting.sorts import sort

_P = ParamSpec("_P")
_R = TypeVar("_R")

_WEIGHTS: dict[str, Callable[[Array], Array]] = {
    "cheb": lambda x: 1.0 / (sqrt(1.0 + x) * sqrt(1.0 - x)),
    "leg": lambda x: x * 0.0 + 1.0,
    "lag": lambda x: exp(-x),
    "herm": lambda x: exp(-(x * x)),
    "herme": lambda x: exp(-0.5 * (x * x)),
}


def _inexact(c: Array) -> Array:
    return with_rank(c if c.dtype.kind in "fc" else build.cast(c, FLOAT64), 1)


def _is_zero(c: Array) -> bool:
    return len(c) == 1 and may_decide(c) and not c.any()


def _operands(x: ArrayLike, c: ArrayLike, tensor: bool, operation: str) -> tuple[Array, Array]:
    """Return the points and the coefficients, which under `tensor` get an axis for each of the points'."""
    device = common_device((x, c), operation)
    series = _inexact(on_device(c, device, operation))
    points = on_device(x, device, operation, np.result_type(series.dtype, x) if type(x) in WEAK else None)
    return points, series[(..., *[None] * points.ndim)] if decide(tensor) else series


class Basis:
    """The polynomials of one kind. A method's public name has the `prefix` before it."""

    def __init__(self, prefix: str, module: str) -> None:
        self.prefix, self._module = prefix, module

    def publish(self, method: Callable[_P, _R], name: str = "") -> Callable[_P, _R]:
        """Return a method as a function of the public module."""

        def function(*args: _P.args, **keywords: _P.kwargs) -> _R:
            return method(*args, **keywords)

        function.__name__ = function.__qualname__ = name or self.prefix + method.__name__.rstrip("_")
        function.__module__, function.__doc__ = self._module, method.__doc__
        vars(function)["__signature__"] = inspect.signature(method)
        return function

    def _table(self, name: str, *args: Any) -> Any:
        module = getattr(np.polynomial, self._module.rpartition(".")[2])
        return getattr(module, self.prefix + name)(*args)

    def line(self, off: ArrayLike, scl: ArrayLike) -> Array:
        """Return the series of `off + scl * x`."""
        offset, scale = as_arrays(self.prefix + "line", off, scl)
        return offset[None].copy() if _is_zero(scale[None]) else self._line(offset, scale)

    def _line(self, offset: Array, scale: Array) -> Array:
        a, b, _, _ = RECURRENCES[self.prefix](0)
        slope = scale * a if abs(a) == 1 else scale / a
        return stack([offset - slope * b if b else offset, slope])

    def fromroots(self, roots: ArrayLike) -> Array:
        """Return the series that has these roots, and a leading power of x with the factor 1."""
        if not len(roots):
            return ones(1, device=common_device([roots], self.prefix + "fromroots"))
        points = sort(as_series([roots], trim=False)[0])
        one, times = build.constant(1, points.dtype, points.device), partial(recurrences.product, self.prefix)
        factors = [self._line(-root, one) for root in points]
        while half := len(factors) // 2:  # pairs of roots that lie far apart keep the terms small
            pairs = list(map(times, factors[:half], factors[half:]))
            factors = [reduce(times, factors[2 * half :], pairs[0]), *pairs[1:]]
        return factors[0]

    def add(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """Return the sum of two series."""
        first, second = as_series([c1, c2], trim=False)
        shape = max(first.shape, second.shape)
        return trimseq(pad_to(first, shape) + pad_to(second, shape))  # type: ignore[no-any-return]

    def sub(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """Return the difference of two series."""
        first, second = as_series([c1, c2], trim=False)
        return self.add(first, -second)

    def mulx(self, c: ArrayLike) -> Array:
        """Return a series times x."""
        (series,) = as_series([c])
        return series if _is_zero(series) else recurrences.raised(self.prefix, pad_to(series, (len(series) + 1,)))

    def mul(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """Return the product of two series."""
        return trimseq(recurrences.product(self.prefix, *as_series([c1, c2])))  # type: ignore[no-any-return]

    def div(self, c1: ArrayLike, c2: ArrayLike) -> tuple[Array, Array]:
        """Return the quotient and the remainder of two series."""
        dividend, divisor = as_series([c1, c2])
        if _is_zero(divisor):
            raise ZeroDivisionError(f"{self.prefix}div: the divisor is zero")
        if len(dividend) < len(divisor):
            return dividend[:1] * 0, dividend
        if len(divisor) == 1:
            return dividend / divisor, dividend[:1] * 0
        quotient, rest = recurrences.quotient(self.prefix, dividend, divisor)
        return quotient, trimseq(rest)

    def pow(self, c: ArrayLike, pow: int, maxpower: int | None = 16) -> Array:
        """Return a series to a whole power, of at most `maxpower`."""
        (series,), count = as_series([c]), int(pow)
        if count != pow or count < 0:
            raise ValueError(f"{self.prefix}pow: Power must be a non-negative integer, not {pow}")
        if maxpower is not None and count > maxpower:
            raise ValueError(f"{self.prefix}pow: Power is too large: {count} is over {maxpower}")
        if not count:
            return ones(1, series.dtype, device=series.device)
        return reduce(partial(recurrences.product, self.prefix), [series] * count)

    def der(self, c: ArrayLike, m: int = 1, scl: ArrayLike = 1, axis: int = 0) -> Array:
        """Return the `m`-th derivative of the series along an axis, multiplied by `scl` at each step."""
        series, count = _inexact(asarray(c)), as_count(m, "the order of derivation")
        series = moveaxis(series.copy(), axis := normalize_axis_index(axis, series.ndim), 0)
        if count >= len(series):
            return moveaxis(series[:1] * 0, 0, axis)
        for _ in range(count):
            series *= scl
            series = linear_map(self._table("der", np.eye(len(series))), series)
        return moveaxis(series, 0, axis)

    def int_(
        self, c: ArrayLike, m: int = 1, k: Any = (), lbnd: ArrayLike = 0, scl: ArrayLike = 1, axis: int = 0
    ) -> Array:
        """Return the `m`-th integral of the series along an axis. Each step has its constant in `k` at `lbnd`."""
        series, count = _inexact(asarray(c)), as_count(m, "the order of integration")
        constants = list(k) if np.iterable(k) else [k]
        if len(constants) > count:
            raise ValueError(f"{self.prefix}int: Too many integration constants, {len(constants)} for m={count}")
        if ndim(lbnd) or ndim(scl):
            raise ValueError(f"{self.prefix}int: lbnd and scl must be scalars")
        series = moveaxis(series.copy(), axis := normalize_axis_index(axis, series.ndim), 0)
        for constant in constants + [0] * (count - len(constants)):
            series *= scl
            if _is_zero(series):
                series[0] += constant
            else:
                series = linear_map(self._table("int", np.eye(len(series))), series)
                series[0] += constant - self.val(lbnd, series)
        return moveaxis(series, 0, axis)

    def val(self, x: ArrayLike, c: ArrayLike, tensor: bool = True) -> Array:
        """Return the series at `x`. Further axes of `c` hold several: each for all points, or else for its own."""
        if hasattr(x, "basis_name"):  # a series in the place of x, which gives a series
            *terms, last = _inexact(asarray(c))
            return recurrences.clenshaw(self.prefix, [*terms, x * 0 + last], lambda total: x * total)  # type: ignore[no-any-return]
        points, series = _operands(x, c, tensor, self.prefix + "val")
        if not len(series):
            raise IndexError(f"{self.prefix}val: there is no coefficient")
        return build.as_result(recurrences.values(self.prefix, points, series))

    def valnd(self, pts: Any, c: ArrayLike) -> Array:
        """Return a series in several variables at points, of which `pts` has the coordinates for each variable."""
        if not len(pts):
            raise IndexError(f"{self.prefix}valnd: there are no coordinates")
        series, first, *others = as_arrays(f"{self.prefix}val{len(pts)}d", c, *pts)
        if any(x.shape != first.shape for x in others):
            names = ", ".join("xyz"[: len(pts)]) if len(pts) <= 3 else "the coordinates"
            raise ValueError(f"{names} are incompatible: their shapes differ")
        return reduce(lambda total, x: self.val(x, total, tensor=False), others, self.val(first, series))

    def val2d(self, x: ArrayLike, y: ArrayLike, c: ArrayLike) -> Array:
        """Return a series in two variables at the points `(x, y)`."""
        return self.valnd((x, y), c)

    def val3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, c: ArrayLike) -> Array:
        """Return a series in three variables at the points `(x, y, z)`."""
        return self.valnd((x, y, z), c)

    def grid2d(self, x: ArrayLike, y: ArrayLike, c: ArrayLike) -> Array:
        """Return a series in two variables at every pair of an `x` and a `y`."""
        return self.val(y, self.val(x, c))

    def grid3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, c: ArrayLike) -> Array:
        """Return a series in three variables at every triple of an `x`, a `y` and a `z`."""
        return self.val(z, self.grid2d(x, y, c))

    def vander(self, x: ArrayLike, deg: int) -> Array:
        """Return the basis polynomials up to a degree at `x`, along a new last axis."""
        return recurrences.vandermonde(self.prefix, with_rank(asarray(x), 1) + 0.0, as_count(deg, "deg"))

    def _products(self, degrees: Sequence[int], *coordinates: ArrayLike) -> Array:
        if len(degrees) != len(coordinates):
            raise ValueError(f"Expected {len(coordinates)} dimensions of degrees, got {len(degrees)}")
        points = stack(as_arrays(f"{self.prefix}vander{len(coordinates)}d", *coordinates))
        total, *others = map(self.vander, points, degrees)
        for factor in others:
            pairs = total[..., None] * factor[..., None, :]
            total = pairs.reshape(*pairs.shape[:-2], pairs.shape[-2] * pairs.shape[-1])
        return total

    def vander2d(self, x: ArrayLike, y: ArrayLike, deg: Sequence[int]) -> Array:
        """Return the products of the basis polynomials in two variables, along a new last axis."""
        return self._products(deg, x, y)

    def vander3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, deg: Sequence[int]) -> Array:
        """Return the products of the basis polynomials in three variables, along a new last axis."""
        return self._products(deg, x, y, z)

    def fit(
        self, x: ArrayLike, y: ArrayLike, deg: Any, rcond: float | None = None, full: bool = False, w: ArrayLike = None
    ) -> Any:
        """Return the series that fits best, by `linalg.lstsq`. `deg` is its degree, or a list of those to use."""
        name, degrees = self.prefix + "fit", np.asarray(deg)
        if degrees.ndim > 1 or degrees.dtype.kind not in "iu" or not degrees.size:
            raise TypeError(f"{name}: deg must be an int or a non-empty vector of int, not {deg!r}")
        if degrees.min() < 0:
            raise ValueError(f"{name}: deg must not be negative, as {deg} is")
        points, values, weights = samples(x, y, w, name)
        design, used = self.vander(points, degrees.max()), np.sort(degrees) if degrees.ndim else slice(None)
        found = best_fit(design[:, used], points, values, weights, rcond)
        series = zeros((design.shape[1], *values.shape[1:]), found.coefficients.dtype, device=points.device)
        series[used] = found.coefficients
        if decide(full):
            return series, list(found[1:5])
        found.warn_of_rank("The fit may be poorly conditioned")
        return series

    def companion(self, c: ArrayLike) -> Array:
        """Return a matrix whose eigenvalues are the roots of a series."""
        (series,) = as_series([c])
        if len(series) < 2:
            raise ValueError(f"{self.prefix}companion: Series must have maximum degree of at least 1")
        # It is that of the last basis polynomial, but for a last column that is linear in the other coefficients.
        plain, of_ones = (self._table("companion", x) for x in (np.eye(len(series))[-1], np.ones(len(series))))
        matrix, slopes = (asarray(x, series.dtype, device=series.device) for x in (plain, (of_ones - plain)[:, -1]))
        return concatenate([matrix[:, :-1], (matrix[:, -1] + slopes * (series[:-1] / series[-1]))[:, None]], axis=1)

    def roots(self, c: ArrayLike) -> Array:
        """Return the sorted roots of a series. Computes on the host."""
        (series,) = as_series([c])
        if len(series) < 3:
            return self.companion(series)[0] if len(series) == 2 else series[:0]
        matrix = self.companion(series)
        found = sort(eigvals(matrix if self.prefix == POWERS else matrix[::-1, ::-1]))  # which is the more accurate
        return found if series.dtype.kind == "c" else real_if_all_are(found)

    def gauss(self, deg: int) -> tuple[Array, Array]:
        """Return the points and the weights of Gauss's quadrature. Computes on the host."""
        points, weights = self._table("gauss", deg)
        return asarray(points), asarray(weights)

    def weight(self, x: ArrayLike) -> Array:
        """Return the weight function under which the basis is orthogonal."""
        return _WEIGHTS[self.prefix](asarray(x))

    def to_powers(self, c: ArrayLike) -> Array:
        """Return a series as the coefficients of the powers of x."""
        return recurrences.converted(as_series([c])[0], self.prefix, POWERS)

    def from_powers(self, pol: ArrayLike) -> Array:
        """Return the coefficients of the powers of x as a series."""
        return recurrences.converted(as_series([pol])[0], POWERS, self.prefix)


class Powers(Basis):
    """The powers of x, with the functions that only they have."""

    def pow(self, c: ArrayLike, pow: int, maxpower: int | None = None) -> Array:
        """Return a series to a whole power, of at most `maxpower`."""
        return super().pow(c, pow, maxpower)

    def valfromroots(self, x: ArrayLike, r: ArrayLike, tensor: bool = True) -> Array:
        """Return the product of `x - root` over the first axis of `r`. Further axes are as in `polyval`."""
        points, roots = _operands(x, r, tensor, "polyvalfromroots")
        if points.ndim >= roots.ndim:
            raise ValueError("polyvalfromroots: x.ndim must be < r.ndim when tensor == False")
        return (points - roots).prod(axis=0)


class Chebyshevs(Basis):
    """Chebyshev's polynomials, with the functions that only they have."""

    def pts1(self, npts: int) -> Array:
        """Return the roots of a Chebyshev polynomial. Computes on the host."""
        return asarray(self._table("pts1", npts))

    def pts2(self, npts: int) -> Array:
        """Return the places of the extremes of a Chebyshev polynomial. Computes on the host."""
        return asarray(self._table("pts2", npts))

    def interpolate(self, func: Callable[..., ArrayLike], deg: int, args: Sequence[Any] = ()) -> Array:
        """Return the series that agrees with `func(x, *args)` at the points `chebpts1(deg + 1)`."""
        count = as_count(deg, "deg") + 1
        points = self.pts1(count)
        series = self.vander(points, deg).T.dot(func(points, *args))
        series[0] /= count
        series[1:] /= 0.5 * count
        return series
