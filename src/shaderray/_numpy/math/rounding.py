"""Rounding to decimals, and splitting numbers in two: whole and fraction, quotient and rest, exponent and mantissa."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.assignment import deliver
from shaderray._array.conversion import as_arrays
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import FLOAT64, INT32, INT64, DType
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.math.arithmetic import copysign, floor_divide, isinf, remainder, rint, trunc
from shaderray._numpy.math.complex_parts import from_parts

__all__ = ["around", "divmod", "fix", "frexp", "ldexp", "modf", "round"]


@macro
def _rounded(x: Array, decimals: int) -> Array:
    """As in NumPy, the scaling itself rounds, so a number near a tie may go either way."""
    if x.dtype.kind == "c":
        return from_parts(_rounded(x.real, decimals), _rounded(x.imag, decimals))
    unit = float(f"1e{abs(decimals)}")
    return rint(x * unit) / unit if decimals > 0 else rint(x / unit) * unit


def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """Round to a number of decimals, and a tie to the even neighbour.

    >>> sr.round(sr.asarray([0.125, 2.5]), 2)
    Array([0.12, 2.5 ])
    """
    (x,) = as_arrays("round", a)
    decimals = operator.index(decimals)
    if x.dtype.kind in "iu":
        result = x.copy("K") if decimals >= 0 else build.cast(_rounded(build.cast(x, FLOAT64), decimals), x.dtype)
    elif x.dtype.kind == "b" and decimals:
        raise TypeError(f"round: an array of bool cannot be rounded to {decimals} decimals")
    else:
        result = _rounded(x, decimals) if decimals else rint(x)
    return deliver(result, out, "round")


around = round


def fix(x: ArrayLike, out: Array | None = None) -> Array:
    """Round toward zero to a whole number.

    >>> sr.fix(sr.asarray([1.5, -1.5]))
    Array([ 1., -1.])
    """
    return trunc(x, out=out)


@dataclass(frozen=True)
class _OneResult:
    """Stands for a NumPy ufunc that would give just one of the two results of `model`."""

    model: np.ufunc
    number: int
    nout = 1

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def resolve_dtypes(self, dtypes: tuple[Any, ...], signature: tuple[Any, ...], casting: Any) -> tuple[DType, ...]:
        def both(values: tuple[Any, ...]) -> tuple[Any, ...]:
            return (*values[:-1], *(values[-1] if number == self.number else None for number in (0, 1)))

        loop = self.model.resolve_dtypes(both(dtypes), signature=signature + signature[-1:], casting=casting)
        return (*loop[:-2], loop[self.number - 2])


class _TwoResults(ufunc):
    """A ufunc with two results, each made by an ordinary one."""

    def __init__(self, model: np.ufunc, doc: str, *bodies: Callable[..., Array]) -> None:
        models: list[Any] = [_OneResult(model, number) for number in (0, 1)]
        self._halves = [ufunc(half, doc, body) for half, body in zip(models, bodies)]
        super().__init__(model, doc)

    def __call__(self, *args: ArrayLike, out: Any = None, **keywords: Any) -> tuple[Array, Array]:  # type: ignore[override]
        outs = (*args[self.nin :], None, None)[:2] if out is None else out
        if not self.nin <= len(args) <= self.nin + 2 * (out is None) or not isinstance(outs, tuple) or len(outs) != 2:
            raise TypeError(f"{self.__name__}: takes {self.nin} arrays, and optionally two more or a pair as out")
        # Writing the first result must not change what the second is made of. These copies cost nothing.
        inputs = [x.copy("K") if isinstance(x, Array) and outs[0] is not None else x for x in args[: self.nin]]
        first, second = (half(*inputs, out=target, **keywords) for half, target in zip(self._halves, outs))
        return first, second


@macro
def _fraction(x: Array) -> Array:
    # Arithmetic may flush a subnormal, so what has no whole part is passed on untouched.
    return where(abs(x) < 1, x, copysign(where(isinf(x), 0, x - trunc(x)), x))


@macro
def _scaled(x: Array, power: Array) -> Array:
    if power.dtype == INT64:
        power = build.cast(clip(power, -(1 << 30), 1 << 30), INT32)
    return build.apply("scale", x.dtype, power, x)


divmod = _TwoResults(np.divmod, "Return `x1 // x2` and `x1 % x2`.", floor_divide, remainder)
modf = _TwoResults(np.modf, "Return the fraction and the whole part, both with the sign of `x`.", _fraction, trunc)
frexp = _TwoResults(
    np.frexp,
    "Return a mantissa from 0.5 to below 1 and an exponent, such that `x` is `mantissa * 2**exponent`.",
    lambda x: build.apply("mantissa", x.dtype, x),
    lambda x: build.apply("exponent", INT32, x),
)
ldexp = ufunc(np.ldexp, "Return `x1 * 2**x2`, for integers `x2`.", _scaled)
