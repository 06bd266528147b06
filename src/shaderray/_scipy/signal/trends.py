"""Least-squares polynomials: taken out of a signal, or slid along it."""

import math
import operator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import integers
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import FLOAT32, FLOAT64
from shaderray._numpy import algorithms
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import along, moveaxis, section
from shaderray._scipy.signal.coefficients import uploaded
from shaderray._scipy.signal.polyphase import filtered

_MODES = {"mirror": "reflect", "constant": "constant", "nearest": "edge", "wrap": "wrap", "interp": "constant"}


def _without_line(x: Array, axis: int) -> Array:
    """About its middle, a line is orthogonal to a constant, so the two are fitted in turn."""
    n, x = x.shape[axis], x - x.mean(axis, keepdims=True)
    ramp = along((build.cast(build.iota(n, x.device), x.real.dtype) - (n - 1) / 2) / n, axis, x.ndim)
    return x if n < 2 else x - ramp * ((x * ramp).sum(axis, keepdims=True) * (12 / (n - 1 / n)))


def detrend(data: ArrayLike, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False) -> Array:
    """Take the mean out of an axis; or the best line, which starts anew at each of the places `bp`.

    >>> sr.scipy.signal.detrend([1.0, 5.0, 3.0]).round(6)
    Array([-1.,  2., -1.])
    """
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError(f"detrend: Trend type must be 'linear' or 'constant', not {type!r}")
    (x,) = as_arrays("detrend", data)
    axis = normalize_axis_index(axis, x.ndim, "detrend")
    if type in ("constant", "c"):
        return x - x.mean(axis, keepdims=True)
    x, n = x if x.dtype.char in "fdFD" else build.cast(x, FLOAT64), x.shape[axis]
    cuts = sorted({0, n, *integers(bp)})
    if cuts[0] < 0 or cuts[-1] > n:
        raise ValueError(
            f"detrend: Breakpoints must be less than length of data along given axis, {n}, and not negative"
        )
    pieces = [_without_line(section(x, axis, *ends), axis) for ends in pairwise(cuts)] or [x.copy()]
    return pieces[0] if len(pieces) == 1 else concatenate(pieces, axis)


@lru_cache(maxsize=32)
def _fits(length: int, degree: int, deriv: int) -> tuple[Any, Any]:
    """Return matrices from a window to its polynomial, and from that to a derivative at each place and midway."""
    legendre, reach = np.polynomial.legendre, max(length - 1, 1) / 2
    places = (np.arange(length) - (length - 1) / 2) / reach
    slopes = legendre.legder(np.eye(degree + 1), deriv) * math.pow(reach, -deriv)
    return np.linalg.pinv(legendre.legvander(places, degree)).T, legendre.legval(np.append(places, 0), slopes)


def savgol_filter(
    x: ArrayLike, window_length: int, polyorder: int, deriv: int = 0, delta: float = 1.0, axis: int = -1,
    mode: str = "interp", cval: float = 0.0,
) -> Array:  # fmt: skip
    """Replace each sample by the polynomial that best fits the window around it, or by a derivative of that.

    >>> sr.scipy.signal.savgol_filter([0.0, 3, 0, 3, 0], 3, 1).round(6)
    Array([1., 1., 2., 1., 1.])
    """
    name = "savgol_filter"
    if mode not in _MODES:
        raise ValueError(f"{name}: mode must be one of {tuple(_MODES)}, not {mode!r}")
    length, degree, deriv = map(operator.index, (window_length, polyorder, deriv))
    if not 0 <= degree < length:
        raise ValueError(f"{name}: polyorder must be less than window_length and not negative, unlike {degree}")
    (x,) = as_arrays(name, x)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: takes real numbers, not {x.dtype}")
    axis = normalize_axis_index(axis, x.ndim, name)
    x = build.cast(moveaxis(x, axis, -1), FLOAT32 if x.dtype == FLOAT32 else FLOAT64)
    n, half, (fit, values) = x.shape[-1], length // 2, _fits(length, degree, deriv)
    if mode == "interp" and length > n:
        raise ValueError(f"{name}: If mode is 'interp', window_length must be less than or equal to the size of x, {n}")
    taps = uploaded((fit @ values[:, -1])[::-1], x.dtype, x.device)
    y = filtered(taps * delta**-deriv if deriv else taps, x, half, n, mode=_MODES[mode], fill=cval)
    if mode == "interp" and half and x.size:
        fit, values = (uploaded(matrix, x.dtype, x.device) for matrix in (fit, values[:, :-1]))
        for given, made in (slice(length), slice(half)), (slice(-length, None), slice(-half, None)):
            polynomials = algorithms.matmul(x[..., given], fit, x.ndim - 1)
            y[..., made] = algorithms.matmul(polynomials, values[:, made], x.ndim - 1) * delta**-deriv
    return moveaxis(y, -1, axis)
