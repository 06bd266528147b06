"""The special functions that are ufuncs. tools/coefficients.py fits their polynomials, in the same variables."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import FLOAT32, FLOAT64, DType
from shaderray._graph.primitives import GAMMA_FARTHEST, GAMMA_NEAREST
from shaderray._numpy.custom_gradients import has_derivative
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import copysign, isfinite, isnan, minimum, rint, sqrt
from shaderray._numpy.math.transcendental import exp, expm1, log, log1p, sin_of_half_turns

_ERF_CENTRE = 0.75  # the error function has one polynomial up to here, and its complement another beyond
_ERF_END, _ERFC_END = 6, 28  # past these they are 1 and 0 in every dtype
_HEADROOM = 2.0**32  # keeps the steps toward a tiny result from underflowing


class _Model:
    """Stands for one of SciPy's ufuncs in settling dtypes: any real one but float32 becomes float64."""

    nout, identity, signature = 1, None, None

    def __init__(self, name: str, nin: int, takes_complex: bool) -> None:
        self.__name__, self.nin, self._takes_complex = name, nin, takes_complex
        self.types = [f"{code * nin}->{code}" for code in ("fdFD" if takes_complex else "fd")]

    def resolve_dtypes(self, dtypes: tuple[Any, ...], signature: tuple[Any, ...], casting: Any) -> tuple[DType, ...]:
        common = np.result_type(*(kind() if isinstance(kind, type) else kind for kind in dtypes[:-1]))
        natural = common if common.kind == "c" or common == FLOAT32 else FLOAT64
        loop = natural if signature[-1] is None else signature[-1]
        if loop not in (FLOAT32, FLOAT64) and not (loop.kind == "c" and self._takes_complex):
            raise TypeError(f"{self.__name__}: shaderray cannot compute this in {loop}, only in float32 or float64")
        checker: np.ufunc = np.positive if self.nin == 1 else np.add
        return checker.resolve_dtypes(dtypes, signature=(loop,) * (self.nin + 1), casting=casting)


def _special(nin: int = 1, takes_complex: bool = False) -> Callable[[Callable[..., Array]], ufunc]:
    """Make a ufunc of the decorated body, with its name and docstring."""

    def make(body: Callable[..., Array]) -> ufunc:
        whole = macro(body)

        def evaluate(*arrays: Array) -> Array:
            # NumPy's own float32 exp and log use up nearly all of the error that is allowed.
            is_coarse = arrays[0].dtype == FLOAT32 and arrays[0].device.kind == "cpu"
            return whole(*(build.cast(x, FLOAT64) if is_coarse else x for x in arrays))

        model: Any = _Model(body.__name__, nin, takes_complex)
        function = ufunc(model, body.__doc__ or "", has_derivative(body.__name__, evaluate))
        function.__module__ = "shaderray.special"
        return function

    return make


def _fitted(name: str, t: Array) -> Array:
    return build.apply(name, t.dtype, t)


def _erf_excess(x: Array) -> Array:
    """Return `erf(x) - x` in the centre."""
    return x * _fitted("erf_centre", x * x)


def _erfc_tail(size: Array, rate: float = 1, weight: float = 1) -> Array:
    """Return `weight * erfc(sqrt(rate) * size)` beyond the centre, for a `rate` that is a power of two.

    exp would magnify any rounding of its large argument, so that is built from a short number, exactly.
    """
    stretch = math.sqrt(rate)
    x = minimum(size, _ERFC_END / stretch)
    grid = 2.0 ** (7 if x.dtype == FLOAT32 else 20)
    short = rint(x * grid) * (1 / grid)
    # The polynomial is centred by 0.75. The part of the constant factor that is not short joins its argument.
    factor = weight / stretch * _HEADROOM
    short_offset = round(math.log(factor) * 128) / 128 - 0.75
    offset_rest = math.log(factor / math.exp(short_offset + 0.75))
    leading = exp(short_offset - rate * short * short)
    fit = _fitted("erfc_tail", (x - 2 / stretch) / (x + 2 / stretch))
    rest = expm1(fit + (offset_rest - rate * (x - short) * (x + short)))
    return (leading + leading * rest) / x * (1 / _HEADROOM)


def _complement(x: Array, rate: float = 1, weight: float = 1) -> Array:
    """Return `weight * erfc(sqrt(rate) * x)`."""
    z = x if rate == 1 else x * math.sqrt(rate)
    tail = _erfc_tail(abs(x), rate, weight)
    return where(abs(z) < _ERF_CENTRE, weight * (1 - z - _erf_excess(z)), where(x < 0, 2 * weight - tail, tail))


@_special()
def erf(x: Array) -> Array:
    """Return the error function."""
    # Near underflow the excess is flushed, or rounded coarsely.
    size = abs(x)
    centre = where(size < 2.0**-30, x * (2 / math.sqrt(math.pi)), x + _erf_excess(x))
    # Beside 1 the complement needs few digits where it is small, which is much cheaper than `_erfc_tail`.
    tail = 1 - exp(_fitted("erf_tail", minimum(size, _ERF_END) - _ERF_CENTRE))
    return where(size < _ERF_CENTRE, centre, copysign(tail, x))


@_special()
def erfc(x: Array) -> Array:
    """Return `1 - erf(x)`, accurately where that is tiny."""
    return _complement(x)


@_special()
def ndtr(x: Array) -> Array:
    """Return the distribution function of the standard normal distribution."""
    return _complement(-x, rate=0.5, weight=0.5)


@_special()
def erfinv(y: Array) -> Array:
    """Return the inverse of the error function."""
    size = abs(y)
    w = -where(size < 0.5, log1p(-y * y), log((1 - size) * (1 + size)))
    root = sqrt(w)
    centre = where(size < 2.0**-30, size * (math.sqrt(math.pi) / 2), size + size * _fitted("erfinv_centre", w))
    return copysign(where(w < 5, centre, root + _fitted("erfinv_tail", 1 / root - 0.25)), y)


@_special()
def expit(x: Array) -> Array:
    """Return the logistic function, `1 / (1 + exp(-x))`."""
    small = exp(-abs(x))
    return where(x < 0, small, 1) / (1 + small)


@_special()
def logit(p: Array) -> Array:
    """Return `log(p / (1 - p))`, the inverse of `expit`."""
    lead = 2 * p - 1
    return where(p < 0.25, log(p / (1 - p)), copysign(log1p(abs(lead) / minimum(p, 1 - p)), lead))


@_special()
def gammaln(x: Array) -> Array:
    """Return the logarithm of the magnitude of the gamma function."""
    size = abs(x)
    logarithm, inverse, is_small = log(size), 1 / size, size < 0.5
    # Each polynomial leaves out the zeros near it, at 1 and 2, which keeps the error relative.
    t = where(is_small, x, size - 1)
    near_1 = t * (t - 1) * _fitted("gammaln_near_1", t)
    past_2 = size - 2
    middle = past_2 * where(size < 3, _fitted("gammaln_near_2", past_2), _fitted("gammaln_near_5", size - 5))
    correction = inverse * _fitted("gammaln_tail", inverse * inverse) + (math.log(2 * math.pi) - 1) / 2
    stirling = (size - 0.5) * (logarithm - 1) + correction
    of_size = where(size < 1.5, near_1, where(size < 8, middle, stirling))
    reflected = -log(abs(sin_of_half_turns(x)) * size * (1 / math.pi)) - of_size
    is_cancelling = (size > GAMMA_NEAREST) & (size < GAMMA_FARTHEST)
    reflected = where(is_cancelling, build.apply("gammaln_negative", x.dtype, x), reflected)
    result = where(is_small, near_1 - logarithm, where(x < 0, reflected, of_size))
    # Adding zero makes the zeros positive. A pole stays infinite, even where the other term overflows.
    return where(isfinite(x), where((x <= 0) & (x == rint(x)), math.inf, result + 0), x)


@_special(nin=2, takes_complex=True)
def xlogy(x: Array, y: Array) -> Array:
    """Return `x * log(y)`, or 0 where `x` is 0 and `y` is not NaN."""
    return where((x == 0) & ~isnan(y), 0, x * log(y))
