"""Sums of exponentials along axes, shifted by the largest so that none overflows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.conversion import as_arrays, promote, widened
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import real_dtype
from shaderray._numpy.custom_gradients import detached, has_derivative, has_gradient, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import squeeze
from shaderray._numpy.math.arithmetic import isfinite, sign
from shaderray._numpy.math.transcendental import exp, log, log1p
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.unused_gradients import weighted


def logsumexp(
    a: ArrayLike, axis: Any = None, b: ArrayLike = None, keepdims: bool = False, return_sign: bool = False
) -> Array | tuple[Array, Array]:
    """Return `log(sum(b * exp(a)))`; with `return_sign`, the logarithm of the sum's magnitude, and its sign.

    >>> sr.special.logsumexp(sr.asarray([1000.0, 1000.0])).item()
    1000.6931471805599
    """
    given = promote("logsumexp", *([a] if b is None else [a, b]))
    dtype = np.result_type(given[0].dtype, 1.0)
    shape = build.broadcast_shapes([(1,), *(x.shape for x in given)], "logsumexp")
    powers, *weights = (build.stretch(widened(build.cast(x, dtype)), shape) for x in given)
    x = where(weights[0] == 0, -math.inf, powers) if weights else powers
    top = sums_extremes.max(detached(x).real, axis, keepdims=True, initial=-math.inf)
    if is_differentiated(x) and dtype.kind == "f" and not weights and not decide(return_sign):
        below = has_derivative("subtract", _below)(x, top)  # infinite terms share the gradient, as in `max`
        shift, terms = top, exp(below)
    else:
        shift = where(isfinite(top), top, 0)
        terms = math.prod(weights, start=exp(x - shift))
    if is_differentiated(*weights):  # a weight of zero has a gradient all the same
        dropped = exp(powers - shift)
        terms = where((weights[0] == 0) & isfinite(dropped), weights[0] * dropped, terms)

    # The largest terms are summed apart, or a 1 among them would round the small ones away.
    is_top = x.real == top
    leading, rest = (sums_extremes.sum(where(mask, terms, 0), axis, keepdims=True) for mask in (is_top, ~is_top))
    total, excess = leading + rest, leading - 1 + rest
    logarithm = where(abs(excess) < 0.5, log1p(excess), log(abs(total) if decide(return_sign) else total)) + shift

    def finish(result: Array, wanted: Any) -> Array:
        return build.as_result(build.cast(result if decide(keepdims) else squeeze(result, axis), wanted))

    if decide(return_sign):
        return finish(logarithm, real_dtype(dtype)), finish(sign(total), dtype)
    return finish(logarithm, dtype)


def _below(x: Array, top: Array) -> Array:
    return where(x == top, 0, x - top)


def softmax(x: ArrayLike, axis: Any = None) -> Array:
    """Return `exp(x) / sum(exp(x))` along `axis`.

    >>> sr.special.softmax(sr.asarray([[0.0, 0.0], [0.0, -sr.inf]]), axis=1)
    Array([[0.5, 0.5],
           [1. , 0. ]])
    """
    return _along(_softmax, x, axis, "softmax")


def _along(function: Callable[[Array, Any], Array], x: ArrayLike, axis: Any, operation: str) -> Array:
    (scores,) = as_arrays(operation, x)
    dtype = np.exp.resolve_dtypes((scores.dtype, None))[-1]
    return build.as_result(build.cast(function(widened(build.cast(scores, dtype)), axis), dtype))


def of_softmax(cotangent: Array, shares: Array, scores: Array, axis: Any = -1) -> Array:
    return weighted(cotangent - sums_extremes.sum(weighted(cotangent, shares), axis, keepdims=True), shares)


@has_gradient(of_softmax)
@macro
def _softmax(scores: Array, axis: Any) -> Array:
    terms = exp(scores - sums_extremes.max(scores, axis, keepdims=True))
    return terms / sums_extremes.sum(terms, axis, keepdims=True)


def log_softmax(x: ArrayLike, axis: Any = None) -> Array:
    """Return the logarithm of `softmax`, also where that underflows.

    >>> sr.special.log_softmax(sr.asarray([0.0, -1000.0])).tolist()
    [0.0, -1000.0]
    """
    return _along(_log_softmax, x, axis, "log_softmax")


def of_log_softmax(cotangent: Array, logarithms: Array, scores: Array, axis: Any) -> Array:
    return cotangent - weighted(sums_extremes.sum(cotangent, axis, keepdims=True), exp(logarithms))


@has_gradient(of_log_softmax)
@macro
def _log_softmax(scores: Array, axis: Any) -> Array:
    top = sums_extremes.max(scores, axis, keepdims=True)
    shifted = scores - where(isfinite(top), top, 0)  # beside an infinite score, the others get -inf and not NaN
    return shifted - log(sums_extremes.sum(exp(shifted), axis, keepdims=True))
