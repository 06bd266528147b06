"""The parameters of a draw. Those on the host are checked at once, and those on a device when the result is read."""

from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import as_shape, unless
from shaderray._array.conversion import arrays_within, asarray, common_device, on_device, require_cast
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, on_host
from shaderray._errors import warn_user
from shaderray._graph.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from shaderray._graph.view import Shape


def known_at_least(least: float, *values: Any) -> bool:
    """Tell whether all of `values` are on the host, and none is below `least`."""
    return all(not isinstance(x, Array) and decide(np.all(x >= least)) for x in values)


def is_plainly(x: Any, number: int) -> bool:
    """Tell whether a parameter is this one number, on the host and not traced."""
    return type(x) in (np.ndarray, np.float64) and not x.ndim and x.item() == number


class Parameters:
    """Reads the arguments of one call, and leaves each where it is: in a NumPy array, or in ours."""

    def __init__(self, name: str, *arguments: ArrayLike) -> None:
        self.name, self.device = name, common_device(arguments, name)
        self._checks: list[tuple[Array, Exception]] = []

    def _array(self, value: ArrayLike) -> Any:
        if type(value) is float:
            return np.asarray(value)
        is_ours = next(arrays_within(value), None) is not None
        x = on_device(value, self.device, self.name) if is_ours else on_host(np.asarray, value)
        if value is None or x.dtype.kind != "O":
            require_cast(x.dtype, FLOAT64, "same_kind", self.name)
        return x

    def real(self, value: ArrayLike) -> Any:
        return self._array(value).astype(FLOAT64, copy=False)

    def vector(self, value: ArrayLike, name: str) -> Any:
        x = self.real(value)
        if x.ndim != 1:
            error = ValueError if x.ndim else TypeError
            raise error(f"{self.name}: {name} must be a 1-d sequence, not of shape {x.shape}")
        return x

    def positive(self, value: ArrayLike, name: str) -> Any:
        """As in NumPy, NaN passes here and in `not_negative`."""
        x = self.real(value)
        self.forbid(x <= 0, f"{name} <= 0")
        return x

    def not_negative(self, value: ArrayLike, name: str) -> Any:
        x = self.real(value)
        self.forbid(np.signbit(x) & ~np.isnan(x), f"{name} < 0")
        return x

    def chance(self, value: ArrayLike, name: str, may_be_zero: bool = True) -> Any:
        p, below = self.real(value), "<" if may_be_zero else "<="
        self.forbid(~((p >= 0 if may_be_zero else p > 0) & (p <= 1)), f"{name} {below} 0, {name} > 1 or {name} is NaN")
        return p

    def count(self, value: ArrayLike, name: str) -> Any:
        """Return int64 that are not negative. As in NumPy, floats are truncated, but an array of them is refused."""
        x = self._array(value)
        if isinstance(value, Array | np.ndarray) and x.ndim and x.dtype.kind == "f":
            require_cast(x.dtype, INT64, "safe", self.name)
        x = x.astype(INT64) if isinstance(x, Array) else on_host(np.asarray, value, INT64)
        self.forbid(x < 0, f"{name} < 0")
        return x

    def integers(self, value: ArrayLike, name: str, ndim: int) -> Any:
        """As `count`, but only for integers with so many dimensions."""
        x = self._array(value)
        if x.ndim != ndim or (x.size and x.dtype.kind not in "iu"):
            raise ValueError(f"{self.name}: {name} must be {'a vector of int64' if ndim else 'an int64'}")
        return self.count(x.astype(INT64), name)

    def whole(self, value: ArrayLike) -> Any:
        """Return integers. On the host they may be Python's, since no dtype holds all the bounds that are valid."""
        x = self._array(value)
        if x.dtype.kind in "iu":
            return x
        return x.astype(INT64) if isinstance(x, Array) else np.vectorize(int, [object])(np.asarray(value, object))

    def require_order(self, low: Any, high: Any, may_meet: bool, has_low: bool) -> None:
        if isinstance(low, Array) or isinstance(high, Array):
            low, high = (x.tolist() if x.dtype.kind == "O" else x for x in (low, high))
        if may_meet:
            self.forbid(low > high, "low > high" if has_low else "high < 0")
        else:
            self.forbid(low >= high, "low >= high" if has_low else "high <= 0")

    def wrapped(self, whole: Any) -> Array:
        """Return integers modulo 2**64, on the device."""
        unsigned = np.asarray(whole % 2**64, UINT64) if whole.dtype.kind == "O" else whole.astype(UINT64)
        return self.placed(unsigned)

    def placed(self, value: ArrayLike) -> Array:
        return on_device(value, self.device, self.name)

    def probabilities(self, value: ArrayLike, population: int) -> Any:
        p = self._array(value)
        if p.shape != (population,):
            raise ValueError(f"{self.name}: p must have shape ({population},), one for each choice, not {p.shape}")
        tolerance = float(np.finfo(p.dtype if p.dtype.kind == "f" else FLOAT64).eps) ** 0.5
        p = p.astype(FLOAT32 if p.dtype.kind == "f" and p.itemsize <= 4 else FLOAT64, copy=False)
        self.forbid(~(p >= 0), "the probabilities must not be negative or NaN")
        self.forbid(abs(p.sum() - 1) > tolerance, "the probabilities do not sum to 1")
        return p

    def shape(self, size: Any, *values: Any) -> Shape:
        """Return the shape of the result: `size`, to which `values` must broadcast, or else their own."""
        common = build.broadcast_shapes([value.shape for value in values], self.name)
        shape = common if size is None else as_shape(size, self.name)
        if not build.fits_broadcast(common, shape):
            raise ValueError(f"{self.name}: parameters of shape {common} do not broadcast to size {shape}")
        return shape

    def forbid(self, is_wrong: Any, message: str, error: type[Exception] = ValueError) -> None:
        if is_wrong is np.False_:
            return
        failure = error(f"{self.name}: {message}")
        if not isinstance(is_wrong, Array):
            if decide(np.any(is_wrong)):
                raise failure
        elif is_wrong.size:
            self._checks.append((is_wrong, failure))

    def warn(self, is_wrong: Any, message: str) -> None:
        """Only what is on the host can be warned of without a wait."""
        if not isinstance(is_wrong, Array) and np.any(is_wrong):
            warn_user(f"{self.name}: {message}", RuntimeWarning)

    def checked(self, result: Array) -> Array:
        for is_wrong, failure in self._checks:
            result = unless(is_wrong, result, failure)
        return result

    def finish(self, result: Array, size: Any) -> Array:
        """Return `result` with the checks attached. Without a `size`, a single number is a scalar."""
        result = self.checked(result).copy()
        return build.as_result(result) if size is None else asarray(result)
