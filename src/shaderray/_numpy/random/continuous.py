"""The laws of real numbers. These formulas define the streams of docs/random.md, so none may change.

Each takes its blocks in the order in which it is written, and float64 parameters.
"""

from math import inf, pi, tau

from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT64
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.arithmetic import minimum, sqrt
from shaderray._numpy.random.source import Source, exp, expm1, law, log, single, sums_in_pairs

_VON_MISES_WIDTH = 1.35  # pi / sqrt(2 e), rounded up


@law(2)
def large_gamma(source: Source, shape: Array) -> Array:
    """For a shape of 1 or more."""
    d = shape - 1 / 3
    skew = 1 / (3 * sqrt(d))
    root = 1 + skew * source.accepted("random_gamma_root", FLOAT64, single(skew))
    return d * (root * root * root)


def _gamma_parts(source: Source, shape: Array) -> tuple[Array, Array]:
    """Return `g` and `e`, for a gamma number of `g * exp(-e / shape)`. Small shapes make that underflow."""
    is_small = shape < 1
    return large_gamma(source, where(is_small, shape + 1, shape)), where(is_small, source.exponential(), 0.0)


@law(3)
def gamma(source: Source, shape: Array, is_large: bool = False) -> Array:
    """If the host knows that no shape is below 1, `is_large` spares work, and changes no bit."""
    if is_large:
        result = large_gamma(source, shape)
        source.skip(1)
        return result
    g, e = _gamma_parts(source, shape)
    return g * exp(-e / shape)


def _two_gammas(source: Source, a: Array, b: Array, is_large: bool) -> tuple[Array, Array]:
    """Return gamma numbers times a common factor, such that they do not both underflow."""
    if is_large:
        return gamma(source, a, True), gamma(source, b, True)
    (x, x_fall), (y, y_fall), least = _gamma_parts(source, a), _gamma_parts(source, b), minimum(minimum(a, b), 1.0)
    lead = (y_fall * (least / b) - x_fall * (least / a)) / least
    factor = exp(-abs(lead))
    return where(lead < 0, x * factor, x), where(lead < 0, y, y * factor)


@law(6)
def beta(source: Source, a: Array, b: Array, is_large: bool) -> Array:
    x, y = _two_gammas(source, a, b, is_large)
    return x / (x + y)


@law(6)
def f(source: Source, dfnum: Array, dfden: Array, is_large: bool) -> Array:
    x, y = _two_gammas(source, dfnum * 0.5, dfden * 0.5, is_large)
    return (x / dfnum) / (y / dfden)


@law(5)
def standard_t(source: Source, df: Array, is_large: bool) -> Array:
    z, half = source.normal(), df * 0.5
    if is_large:
        return z * sqrt(half / gamma(source, half, True))
    g, e = _gamma_parts(source, half)
    return z * sqrt(half / g) * exp(e / df)


@law(lambda alpha: 3 * alpha.shape[0])
def dirichlet(source: Source, alpha: Array) -> Array:
    g, e = _gamma_parts(source.several(len(alpha), 3), alpha)
    least = where(alpha > 0, alpha, 1.0).min(initial=1.0)
    fall = where(alpha == 0, inf, e * (least / alpha))
    parts = where(alpha == 0, 0.0, g * exp((fall.min(-1, keepdims=True, initial=inf) - fall) / least))
    return where(alpha == 0, 0.0, parts / sums_in_pairs(parts)[0])


@law(lambda length: 2 * length)
def normals(source: Source, length: int) -> Array:
    return source.several(length, 2).normal()


@law(2)
def lognormal(source: Source, mean: Array, sigma: Array) -> Array:
    return exp(mean + sigma * source.normal())


@law(4)
def standard_cauchy(source: Source) -> Array:
    return source.normal() / source.normal()


@law(3)
def wald(source: Source, mean: Array, scale: Array) -> Array:
    """The method of Michael, Schucany and Haas, with the root of their equation that does not cancel."""
    z = source.normal()
    w = mean / scale * (0.5 * z * z)
    ratio = 1 + w + sqrt(w) * sqrt(w + 2)
    return where(source.uniform() * (1 + 1 / ratio) <= 1, mean / ratio, mean * ratio)


@law(2)
def vonmises(source: Source, mu: Array, kappa: Array) -> Array:
    unit = minimum(_VON_MISES_WIDTH / sqrt(kappa), pi)
    sharpness = minimum(kappa * (pi * pi), _VON_MISES_WIDTH * _VON_MISES_WIDTH)
    angle = mu + unit * source.accepted("random_von_mises", FLOAT64, single(unit), single(sharpness))
    return where(abs(angle) <= pi, angle, (angle + pi) % tau - pi)


@law(1)
def gumbel(source: Source, loc: Array, scale: Array) -> Array:
    return loc - scale * log(source.exponential())


@law(1)
def laplace(source: Source, loc: Array, scale: Array) -> Array:
    u = source.uniform()
    fall = scale * log(2 * minimum(u, 1 - u))
    return loc + where(u < 0.5, fall, -fall)


@law(1)
def logistic(source: Source, loc: Array, scale: Array) -> Array:
    u = source.uniform()
    return loc + scale * log(u / (1 - u))


@law(1)
def pareto(source: Source, a: Array) -> Array:
    return expm1(source.exponential() / a)


@law(1)
def power(source: Source, a: Array) -> Array:
    return exp(-source.exponential() / a)


@law(1)
def rayleigh(source: Source, scale: Array) -> Array:
    return scale * sqrt(2 * source.exponential())


@law(1)
def weibull(source: Source, a: Array) -> Array:
    return where(a == 0, 0.0, exp(log(source.exponential()) / a))


@law(1)
def triangular(source: Source, left: Array, mode: Array, right: Array) -> Array:
    u, base = source.uniform(), right - left
    rise, fall = (mode - left) / base, (right - mode) / base
    distance = base * sqrt(where(u <= rise, u * rise, (1 - u) * fall))
    return where(u <= rise, left + distance, right - distance)
