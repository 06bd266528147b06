"""The rules of the ufuncs of `sr.special`, in the form of `derivatives.py`.

A derivative by a shape or by the order of a Bessel function has no closed form. It is a central difference of the sixth
order, in float64, which leaves about ten digits.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.custom_gradients import Rule, detached
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import floor, fmin, sign, sqrt
from shaderray._numpy.math.transcendental import exp, exp2, log, log1p, log2
from shaderray._numpy.reductions import sums_extremes
from shaderray._scipy.special import bessel
from shaderray._scipy.special import bessel_orders as orders
from shaderray._scipy.special.entropy import log_ratio
from shaderray._scipy.special.error_functions import erfcx
from shaderray._scipy.special.gamma import gamma, is_pole
from shaderray._scipy.special.incomplete import beta_density, betainc, betaincc, gamma_density, gammainc, gammaincc
from shaderray._scipy.special.polygamma import polygamma_of_floats, psi, trigamma
from shaderray._scipy.special.ufuncs import by_width, is_odd, negated_where, number

_Function: TypeAlias = Callable[..., Array]

_ROOT_PI = math.sqrt(math.pi)


def _difference(function: _Function, place: int, rate: Array, *operands: Array) -> Array:
    """Return the derivative by one operand. The function changes by a factor of about e in `1 / rate`."""
    wide = [build.cast(x, FLOAT64)[..., None] for x in operands]
    step = exp2(-5 - floor(log2(build.cast(detached(rate), FLOAT64))))
    offsets = build.cast(build.iota(6, rate.device), FLOAT64) - 3
    offsets = where(offsets < 0, offsets, offsets + 1)
    weights = sign(offsets) * where(abs(offsets) == 1, 3 / 4, where(abs(offsets) == 2, -3 / 20, 1 / 60))
    wide[place] = wide[place] + offsets * step[..., None]
    return build.cast(sums_extremes.sum(weights * function(*wide), -1) / step, rate.dtype)


def _by_shape(tails: tuple[_Function, _Function], place: int, is_lower: Array, *operands: Array) -> Array:
    """Return the derivative of the lower tail. The smaller tail has the digits for it."""
    *shapes, x = operands
    a = shapes[place]
    mean = x if len(shapes) == 1 else (1 - x if place else x) * (shapes[0] + shapes[1])
    rate = 1 / a + 1 / sqrt(a) + fmin(abs(log(mean / (a + 1))), 1000)
    lower, upper = (_difference(tail, place, rate, *operands) for tail in tails)
    return where(is_lower, lower, -upper)


def _of_tails(tails: tuple[_Function, _Function], density: _Function, shapes: int) -> dict[str, tuple[Rule, ...]]:
    """Return the rules of both tails of a distribution, and of their inverses."""

    def of_tail(place: int, side: int) -> Rule:
        def rule(ct: Array, result: Array, *operands: Array) -> Array:
            is_lower = side * (result - 0.5) < 0
            return side * ct * (density(*operands) if place == shapes else _by_shape(tails, place, is_lower, *operands))

        return rule

    def of_inverse(place: int, side: int) -> Rule:
        def rule(ct: Array, result: Array, *operands: Array) -> Array:
            point, is_lower = (*operands[:-1], result), side * (operands[-1] - 0.5) < 0
            return ct * (side if place == shapes else -_by_shape(tails, place, is_lower, *point)) / density(*point)

        return rule

    return {
        tail.__name__ + suffix: tuple(make(place, side) for place in range(shapes + 1))
        for tail, side in zip(tails, (1, -1))
        for suffix, make in (("", of_tail), ("inv", of_inverse))
    }


def _of_bessel(function: _Function, below: int, above: int, scaling: int = 0) -> tuple[Rule, Rule]:
    """The derivative by `x` is the mean of the two neighbouring orders, with these signs."""

    def by_order(ct: Array, result: Array, v: Array, x: Array) -> Array:
        return ct * _difference(function, 0, 3 + fmin(abs(log(abs(x) / (1 + abs(v)))), 1000), v, x)

    def by_x(ct: Array, result: Array, v: Array, x: Array) -> Array:
        slope = 0.5 * below * function(v - 1, x) + 0.5 * above * function(v + 1, x)
        return ct * (slope + scaling * sign(x) * result if scaling else slope)

    return by_order, by_x


def _of_whole_order(rules: tuple[Rule, Rule]) -> tuple[None, Rule]:
    return None, lambda ct, result, n, x: rules[1](ct, result, sign(n) * floor(abs(n)), x)


def _over(first_order: Array, x: Array) -> Array:
    return where(x == 0, 0.5, first_order / x)


def _of_erfcx(ct: Array, result: Array, x: Array) -> Array:
    """The two terms cancel for a large `x`, where the asymptotic series takes over."""
    inverse, series = 1 / (x * x), number(1, x)
    for odd in range(17, 1, -2):
        series = 1 - 0.5 * odd * inverse * series
    return ct * where(x > by_width(x, 6, 20), -inverse * series / _ROOT_PI, 2 * x * result - 2 / _ROOT_PI)


def _of_rgamma(ct: Array, result: Array, x: Array) -> Array:
    at_pole = negated_where(is_odd(x.real), gamma(1 - x.real))
    return ct * where(is_pole(x.real) & (x == x.real), at_pole, -result * psi(x))


def _quotient(x: Array, y: Array) -> Array:
    return x / where((x == 0) & (y == 0), 1, y)


def _lean(a: Array, x: Array) -> Array:
    return where(a == 1, 0, (a - 1) / x)


SPECIAL_DERIVATIVES: dict[str, tuple[Rule | None, ...]] = {
    "erf": (lambda ct, _, x: ct * (2 / _ROOT_PI * exp(-x * x)),),
    "erfc": (lambda ct, _, x: ct * (-2 / _ROOT_PI * exp(-x * x)),),
    "erfcx": (_of_erfcx,),
    "erfinv": (lambda ct, result, y: ct * (_ROOT_PI / 2 * exp(result * result)),),
    "erfcinv": (lambda ct, result, y: ct * (-_ROOT_PI / 2 * exp(result * result)),),
    "ndtr": (lambda ct, _, x: ct * (1 / math.sqrt(2 * math.pi) * exp(-0.5 * x * x)),),
    "log_ndtr": (lambda ct, _, x: ct * (math.sqrt(2 / math.pi) / erfcx(x * -math.sqrt(0.5))),),
    "ndtri": (lambda ct, result, p: ct * (math.sqrt(2 * math.pi) * exp(0.5 * result * result)),),
    "expit": (lambda ct, result, x: ct * (result * (1 - result)),),
    "logit": (lambda ct, _, p: ct / (p * (1 - p)),),
    "xlogy": (lambda ct, _, x, y: ct * log(y), lambda ct, _, x, y: ct * _quotient(x, y)),
    "entr": (lambda ct, _, x: ct * (-1 - log(x)),),
    "rel_entr": (lambda ct, _, x, y: ct * (1 + log_ratio(x, y)), lambda ct, _, x, y: ct * -_quotient(x, y)),
    "kl_div": (lambda ct, _, x, y: ct * log_ratio(x, y), lambda ct, _, x, y: ct * (1 - _quotient(x, y))),
    "gamma": (lambda ct, result, x: ct * (result * psi(x)),),
    "rgamma": (_of_rgamma,),
    "gammasgn": (None,),
    **dict.fromkeys(("gammaln", "loggamma"), (lambda ct, _, x: ct * psi(x),)),
    "psi": (lambda ct, _, x: ct * trigamma(x),),
    "trigamma": (lambda ct, _, x: ct * polygamma_of_floats(number(2, x), x),),
    "polygamma_of_floats": (None, lambda ct, _, n, x: ct * polygamma_of_floats(n + 1, x)),
    "poch": (lambda ct, r, z, m: ct * r * (psi(z + m) - psi(z)), lambda ct, r, z, m: ct * r * psi(z + m)),
    "beta": (lambda ct, r, a, b: ct * r * (psi(a) - psi(a + b)), lambda ct, r, a, b: ct * r * (psi(b) - psi(a + b))),
    "betaln": (lambda ct, _, a, b: ct * (psi(a) - psi(a + b)), lambda ct, _, a, b: ct * (psi(b) - psi(a + b))),
    **_of_tails((gammainc, gammaincc), gamma_density, shapes=1),
    **_of_tails((betainc, betaincc), beta_density, shapes=2),
    "gamma_density": (lambda ct, r, a, x: ct * r * (log(x) - psi(a)), lambda ct, r, a, x: ct * r * (_lean(a, x) - 1)),
    "beta_density": (
        lambda ct, r, a, b, x: ct * r * (log(x) - psi(a) + psi(a + b)),
        lambda ct, r, a, b, x: ct * r * (log1p(-x) - psi(b) + psi(a + b)),
        lambda ct, r, a, b, x: ct * r * (_lean(a, x) - _lean(b, 1 - x)),
    ),
    "j0": (lambda ct, _, x: -ct * bessel.j1(x),),
    "y0": (lambda ct, _, x: -ct * bessel.y1(x),),
    "i0": (lambda ct, _, x: ct * bessel.i1(x),),
    "k0": (lambda ct, _, x: -ct * bessel.k1(x),),
    "i0e": (lambda ct, result, x: ct * (bessel.i1e(x) - sign(x) * result),),
    "k0e": (lambda ct, result, x: ct * (result - bessel.k1e(x)),),
    "j1": (lambda ct, result, x: ct * (bessel.j0(x) - _over(result, x)),),
    "y1": (lambda ct, result, x: ct * (bessel.y0(x) - result / x),),
    "i1": (lambda ct, result, x: ct * (bessel.i0(x) - _over(result, x)),),
    "k1": (lambda ct, result, x: -ct * (bessel.k0(x) + result / x),),
    "i1e": (lambda ct, result, x: ct * (bessel.i0e(x) - _over(result, x) - sign(x) * result),),
    "k1e": (lambda ct, result, x: ct * (result - bessel.k0e(x) - result / x),),
    **dict.fromkeys(("jv", "jve"), _of_bessel(orders.jv, 1, -1)),
    **dict.fromkeys(("yv", "yve"), _of_bessel(orders.yv, 1, -1)),
    "yn": _of_whole_order(_of_bessel(orders.yv, 1, -1)),
    "iv": _of_bessel(orders.iv, 1, 1),
    "ive": _of_bessel(orders.ive, 1, 1, scaling=-1),
    "kv": _of_bessel(orders.kv, -1, -1),
    "kve": _of_bessel(orders.kve, -1, -1, scaling=1),
    "kn": _of_whole_order(_of_bessel(orders.kv, -1, -1)),
}
