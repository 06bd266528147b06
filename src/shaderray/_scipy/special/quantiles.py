"""The inverses of the incomplete gamma and beta functions.

The logarithm of either tail is concave in `log(x)`, or in `logit(x)`. So Halley's method converges there, in a fixed
number of steps from a guess that bounds on the tails confine.
"""

import math
from collections.abc import Callable

import numpy as np

from shaderray._array.ndarray import Array
from shaderray._compiler.reuse import mark_reused
from shaderray._graph.tracing import running
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import isfinite, isnan, maximum, minimum, sqrt
from shaderray._numpy.math.transcendental import exp, expm1, log, log1p
from shaderray._runtime.evaluation import compute_early
from shaderray._scipy.special.beta import log_beta
from shaderray._scipy.special.error_functions import ndtri
from shaderray._scipy.special.incomplete import Tail, beta_tail, gamma_tail
from shaderray._scipy.special.logistic import expit
from shaderray._scipy.special.stirling import log_excess
from shaderray._scipy.special.ufuncs import by_width, negated_where, special


def _within(x: Array, low: Array | float, high: Array | float) -> Array:
    return minimum(maximum(x, low), high)


def _stored(x: Array) -> Array:
    """Each step then starts from memory, and so has the shaders of the step before."""
    node = x._cell.node
    if not running and node.pending:
        with node.device._backend.lock:
            compute_early(node.device, [node])
    mark_reused(node)
    return x


def _stepper(p: Array, q: Array) -> Callable[[Tail], Array]:
    """Return what gives the factor on `x`, or on its odds, toward the point whose tails are `p` and `q`."""
    wants_lower, goal = _stored(p < q), _stored(log(minimum(p, q)))

    def factor(tail: Tail) -> Array:
        logarithm = where(tail.is_lower == wants_lower, tail.logarithm, log(-expm1(tail.logarithm)))
        slope = negated_where(~wants_lower, exp(tail.log_density - logarithm))
        newton = (goal - logarithm) / slope
        step = newton / _within(1 + 0.5 * newton * (tail.slope - slope), 0.25, 4)
        return exp(where(isfinite(step), _within(step, -40, 40), 0))

    return factor


def _chernoff(a: Array, q: Array) -> Array:
    """Return a number above which lies less than `q` of a gamma distribution."""
    depth = -log(q)
    return a + sqrt(a) * sqrt(2 * depth) + depth


def _normal(p: Array, q: Array) -> Array:
    return negated_where(q < p, ndtri(minimum(p, q)))


def _of_gamma(a: Array, p: Array, q: Array) -> Array:
    log_p = where(p < q, log(p), log1p(-q))
    least = a * exp((log_p + log_excess(a)) / a - 1)
    root = 1 - 1 / (9 * a) + _normal(p, q) / (3 * sqrt(a))  # Wilson and Hilferty's
    guess = where(a < 1, log(a) - log(q) - 2, a * root * root * root)
    x, factor = _stored(maximum(minimum(guess, _chernoff(a, q)), least)), _stepper(p, q)
    for _ in range(int(by_width(a, 3, 4))):
        x = _stored(x * factor(gamma_tail(a, x)))
    result = where(p == 0, 0, where(q == 0, math.inf, where((a == 0) | (a == math.inf), math.nan, x)))
    return where((a >= 0) & (p >= 0) & (q >= 0), result, math.nan)


@special()
def gammaincinv(a: Array, y: Array) -> Array:
    """Return the `x` for which `gammainc(a, x)` is `y`."""
    return _of_gamma(a, y, 1 - y)


@special()
def gammainccinv(a: Array, y: Array) -> Array:
    """Return the `x` for which `gammaincc(a, x)` is `y`."""
    return _of_gamma(a, 1 - y, y)


def _least_logit(a: Array, b: Array, p: Array, q: Array, log_norm: Array) -> Array:
    """Return a bound on the quantile: the tail is below a power of the odds, and below that of a gamma number."""
    spread = _chernoff(maximum(b, 1), p) / a
    log_p = where(p < q, log(p), log1p(-q))
    return maximum((log_p + log(a) + log_norm) / a, -spread - log(-expm1(-spread)))


def _of_beta(a: Array, b: Array, p: Array, q: Array) -> Array:
    log_norm, limit = log_beta(a, b), -math.log(np.finfo(a.dtype).tiny) - 1
    guess = log(a) - log(b) + _normal(p, q) * sqrt(1 / a + 1 / b)
    low, high = _least_logit(a, b, p, q, log_norm), -_least_logit(b, a, q, p, log_norm)
    # Far out, the tail is nearly that power.
    logit = where(
        low < log((a + 1) / (a + b + 1)) - 1,
        low,
        where(high > log((a + b + 1) / (b + 1)) + 1, high, _within(guess, low, high)),
    )
    logit, factor = _within(logit, -limit, limit), _stepper(p, q)
    x, y = _stored(expit(logit)), _stored(expit(-logit))
    for _ in range(int(by_width(a, 6, 8))):
        grown = x * factor(beta_tail(a, b, x, y))
        x, y = _stored(grown / (grown + y)), _stored(y / (grown + y))
    is_undefined = (a <= 0) | (b <= 0) | (p < 0) | (q < 0) | isnan(a + b + p)
    return where(is_undefined, math.nan, where(p == 0, 0, where(q == 0, 1, x)))


@special()
def betaincinv(a: Array, b: Array, y: Array) -> Array:
    """Return the `x` for which `betainc(a, b, x)` is `y`."""
    return _of_beta(a, b, y, 1 - y)


@special()
def betainccinv(a: Array, b: Array, y: Array) -> Array:
    """Return the `x` for which `betaincc(a, b, x)` is `y`."""
    return _of_beta(a, b, 1 - y, y)
