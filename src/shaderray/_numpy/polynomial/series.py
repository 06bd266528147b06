"""What the classes of `polynomial` share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from numbers import Number
from typing import Any, ClassVar, Self

import numpy as np
from numpy.polynomial import polyutils
from numpy.typing import NDArray

from shaderray._array.arguments import to_host
from shaderray._array.conversion import WEAK, as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.tracing import Purpose
from shaderray._numpy.creation.arrays import linspace
from shaderray._numpy.math.comparisons import array_equal
from shaderray._numpy.polynomial.basis import Basis
from shaderray._numpy.polynomial.coefficients import as_series, getdomain, mapdomain, mapparms, trimcoef


def _interval(ends: ArrayLike, what: str) -> NDArray[Any]:
    found: NDArray[Any] = polyutils.as_series([to_host(ends, f"the {what.lower()} of a series")], trim=False)[0]
    if len(found) != 2:
        raise ValueError(f"{what} has wrong number of elements: {len(found)}, not 2")
    return found


def _binary(name: str, is_reflected: bool = False, part: int | None = None) -> Callable[[Any, Any], Any]:
    """Return an operator that calls a method of the basis, and may keep one `part` of its results."""

    def method(self: Series, other: Any) -> Any:
        operands = self.coef, self._coefficients_of(other)
        try:
            found = getattr(self._basis, name)(*(operands[::-1] if is_reflected else operands))
        except (TypeError, ValueError):  # the other is no vector of numbers
            return NotImplemented
        found = found if part is None else found[part]
        return tuple(map(self._with, found)) if isinstance(found, tuple) else self._with(found)

    return method


class Series:
    """A series `coef`, in a variable that maps `domain` linearly to `window`. Those two are NumPy's arrays."""

    __array_ufunc__ = None  # so that an array on the left of an operator leaves it to us
    _basis: ClassVar[Basis]
    _model: ClassVar[Any]  # NumPy's class, which writes the text

    basis_name: ClassVar[str | None]
    domain: NDArray[Any]
    window: NDArray[Any]
    maxpower = 100

    def __init__(self, coef: ArrayLike, domain: ArrayLike = None, window: ArrayLike = None, symbol: str = "x") -> None:
        (self.coef,) = as_series([coef], trim=False)
        self.domain = _interval(self.domain if domain is None else domain, "Domain")
        self.window = _interval(self.window if window is None else window, "Window")
        if not isinstance(symbol, str):
            raise TypeError(f"Symbol must be a non-empty string, not {symbol!r}")
        if not symbol.isidentifier():
            raise ValueError(f"Symbol string must be a valid Python identifier, not {symbol!r}")
        self._symbol = symbol

    @property
    def symbol(self) -> str:
        """The name of the variable, in text."""
        return self._symbol

    def _with(self, coef: ArrayLike) -> Self:
        return type(self)(coef, self.domain, self.window, self.symbol)

    def _coefficients_of(self, other: Any) -> Any:
        if not hasattr(other, "basis_name"):
            return other
        if not self.has_sametype(other):
            raise TypeError("Polynomial types differ")
        if not (self.has_samedomain(other) and self.has_samewindow(other)):
            raise TypeError("Windows differ" if self.has_samedomain(other) else "Domains differ")
        if self.symbol != other.symbol:
            raise ValueError("Polynomial symbols differ")
        return other.coef

    def has_samecoef(self, other: Series) -> bool:
        """Tell whether two series have equal coefficients."""
        return bool(array_equal(self.coef, other.coef))

    def has_samedomain(self, other: Series) -> bool:
        """Tell whether two series have one domain."""
        return np.array_equal(self.domain, other.domain)

    def has_samewindow(self, other: Series) -> bool:
        """Tell whether two series have one window."""
        return np.array_equal(self.window, other.window)

    def has_sametype(self, other: object) -> bool:
        """Tell whether `other` is a series of this kind."""
        return isinstance(other, type(self))

    def __eq__(self, other: Any) -> bool:
        is_alike = self.has_sametype(other) and self.has_samedomain(other) and self.has_samewindow(other)
        return is_alike and self.symbol == other.symbol and self.has_samecoef(other)

    def _on_host(self) -> Any:
        return self._model(self.coef._read("printing", Purpose.LOOKING), self.domain, self.window, self.symbol)

    def __repr__(self) -> str:
        return repr(self._on_host())

    def __str__(self) -> str:
        return str(self._on_host())

    def __format__(self, spec: str) -> str:
        return format(self._on_host(), spec)

    def _repr_latex_(self) -> str:
        return str(self._on_host()._repr_latex_())

    def __call__(self, arg: ArrayLike) -> Array:
        offset, scale = self.mapparms()
        x = arg if type(arg) in WEAK or hasattr(arg, "basis_name") else asarray(arg, device=self.coef.device)
        return self._basis.val(x * scale + offset, self.coef)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coef)

    def __len__(self) -> int:
        return len(self.coef)

    def __neg__(self) -> Self:
        return self._with(-self.coef)

    def __pos__(self) -> Self:
        return self

    __add__, __radd__ = _binary("add"), _binary("add", is_reflected=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", is_reflected=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", is_reflected=True)
    __divmod__, __rdivmod__ = _binary("div"), _binary("div", is_reflected=True)
    __floordiv__, __rfloordiv__ = _binary("div", part=0), _binary("div", is_reflected=True, part=0)
    __mod__, __rmod__ = _binary("div", part=1), _binary("div", is_reflected=True, part=1)

    def __truediv__(self, other: Any) -> Any:
        is_number = not other.ndim if isinstance(other, Array) else isinstance(other, Number)
        return self // other if is_number and not isinstance(other, bool) else NotImplemented

    def __pow__(self, other: int) -> Self:
        return self._with(self._basis.pow(self.coef, other, self.maxpower))

    def copy(self) -> Self:
        """Return a copy."""
        return self._with(self.coef)

    def degree(self) -> int:
        """Return the number of coefficients, less one."""
        return len(self) - 1

    def cutdeg(self, deg: int) -> Self:
        """Return the series without its terms above a degree."""
        return self.truncate(deg + 1)

    def truncate(self, size: int) -> Self:
        """Return the series of the first `size` coefficients."""
        if int(size) != size or size < 1:
            raise ValueError(f"truncate: size must be a positive integer, not {size}")
        return self._with(self.coef[: int(size)])

    def trim(self, tol: float = 0) -> Self:
        """Return the series without the trailing coefficients that are at most `tol` in size."""
        return self._with(trimcoef(self.coef, tol))

    def mapparms(self) -> tuple[Any, Any]:
        """Return the offset and the scale of the map from the domain to the window."""
        return mapparms(self.domain, self.window)

    def convert(self, domain: ArrayLike = None, kind: Any = None, window: ArrayLike = None) -> Any:
        """Return the same function as a series of another class, domain or window."""
        variable = (kind or type(self)).identity(domain, window, self.symbol)
        variable.coef = asarray(variable.coef, device=self.coef.device)
        return self(variable)

    def integ(self, m: int = 1, k: Any = (), lbnd: ArrayLike = None) -> Self:
        """Return the `m`-th integral. Each step has its constant in `k` at `lbnd`."""
        offset, scale = self.mapparms()
        return self._with(self._basis.int_(self.coef, m, k, 0 if lbnd is None else offset + scale * lbnd, 1 / scale))

    def deriv(self, m: int = 1) -> Self:
        """Return the `m`-th derivative."""
        return self._with(self._basis.der(self.coef, m, self.mapparms()[1]))

    def roots(self) -> Array:
        """Return the roots. Computes on the host."""
        return mapdomain(self._basis.roots(self.coef), self.window, self.domain)

    def linspace(self, n: int = 100, domain: ArrayLike = None) -> tuple[Array, Array]:
        """Return `n` evenly spaced points of the domain, and the values there."""
        start, stop = self.domain if domain is None else domain
        points = linspace(start, stop, n, device=self.coef.device)
        return points, self(points)

    @classmethod
    def fit(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        deg: Any,
        domain: ArrayLike = None,
        rcond: float | None = None,
        full: bool = False,
        w: ArrayLike = None,
        window: ArrayLike = None,
        symbol: str = "x",
    ) -> Any:
        """Return the series that fits best. By default its domain is that of the points, for which this waits."""
        if domain is None:
            domain = _interval(getdomain(x), "Domain")
            domain += (-1, 1) if domain[0] == domain[1] else 0
        frame = cls(0, domain if len(domain) else None, window, symbol)
        points = mapdomain(as_arrays("fit", x, y)[0], frame.domain, frame.window)
        found = cls._basis.fit(points, y, deg, rcond, full, w)
        return (frame._with(found[0]), found[1]) if full else frame._with(found)

    @classmethod
    def fromroots(cls, roots: ArrayLike, domain: ArrayLike = (), window: ArrayLike = None, symbol: str = "x") -> Self:
        """Return the series that has these roots. For a `domain` of None, it takes that of the roots."""
        (points,) = as_series([roots], trim=False)
        frame = cls(0, getdomain(points) if domain is None else domain if len(domain) else None, window, symbol)
        offset, scale = frame.mapparms()
        return frame._with(cls._basis.fromroots(points * scale + offset) / scale ** len(points))

    @classmethod
    def identity(cls, domain: ArrayLike = None, window: ArrayLike = None, symbol: str = "x") -> Self:
        """Return the series whose value is x."""
        frame = cls(0, domain, window, symbol)
        return frame._with(cls._basis.line(*mapparms(frame.window, frame.domain)))

    @classmethod
    def basis(cls, deg: int, domain: ArrayLike = None, window: ArrayLike = None, symbol: str = "x") -> Self:
        """Return the basis polynomial of a degree."""
        if int(deg) != deg or deg < 0:
            raise ValueError(f"basis: deg must be a non-negative integer, not {deg}")
        return cls([0] * int(deg) + [1], domain, window, symbol)

    @classmethod
    def cast(cls, series: Series, domain: ArrayLike = None, window: ArrayLike = None) -> Self:
        """Return a series of any class as one of this class."""
        return series.convert(domain, cls, window)  # type: ignore[no-any-return]
