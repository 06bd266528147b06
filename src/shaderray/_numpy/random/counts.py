"""The laws of whole numbers, and those built on them. They define the streams of docs/random.md, so none may change."""

from collections.abc import Callable
from math import log as host_log

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import COMPLEX64, FLOAT64, INT64, UINT64
from shaderray._graph.primitives import COMPLEX
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate, stack
from shaderray._numpy.math.arithmetic import maximum, minimum, sqrt
from shaderray._numpy.random.continuous import gamma
from shaderray._numpy.random.source import Source, double, exp, expm1, law, leaves, log, log1p, single, sums_in_pairs

LARGEST_MEAN = 2.0**63 - 10 * 2.0**31.5  # of a Poisson number, as in NumPy
_TINY = 1e-300


def _whole(x: Array) -> Array:
    """Round a positive number down to an int64. From 2**63 on it is the largest."""
    return where(x < 2.0**63, build.cast(x, INT64), 2**63 - 1)


def _pair(a: Array, b: Array) -> Array:
    """Two operands as one, since a kernel has few inputs."""
    return build.apply(COMPLEX, COMPLEX64, single(a), single(b))


def _near_mode(source: Source, mode: Array, mean: Array, variance: Array, ratio: Array, *counts: Array) -> Array:
    """The logarithm of `ratio` is the slope of `count_offset`. The width is Stadlober's, rounded up."""
    hat = _pair(mean - double(mode) + 0.5, 0.8578 * sqrt(variance + 0.5) + 0.4495)
    return mode + source.accepted("random_count_offset", INT64, hat, single(log(maximum(ratio, _TINY))), *counts)


@law(2)
def poisson(source: Source, lam: Array) -> Array:
    mode = build.cast(lam, INT64)
    return _near_mode(source, mode, lam, lam, lam / double(mode + 1), single(mode))


def _successes(source: Source, n: Array, good: Array, bad: Array) -> Array:
    """Return a binomial number, for chances in the proportion of `good` to `bad`."""
    rare, common = minimum(good, bad), maximum(maximum(good, bad), _TINY)
    p = rare / (rare + common)
    mean = double(n) * p
    mode = minimum(build.cast(mean + p, INT64), n)
    ratio = rare / common * ((double(n - mode) + 1) / double(mode + 1))
    count = _near_mode(source, mode, mean, mean * (1 - p), ratio, _pair(mode, n - mode))
    return where(good > bad, n - count, count)


@law(2)
def binomial(source: Source, n: Array, p: Array) -> Array:
    return _successes(source, n, p, 1 - p)


@law(2)
def hypergeometric(source: Source, sample: Array, good: Array, bad: Array) -> Array:
    """It counts the rarer kind, in the smaller of the sample and the rest."""
    rare, common, rest = minimum(good, bad), maximum(good, bad), good + bad - sample
    n = minimum(sample, rest)
    size, total = double(n), maximum(double(good + bad), 2.0)
    mean = size * (double(rare) / total)
    variance = mean * (double(common) / total) * ((total - size) / (total - 1))
    mode = build.cast((size + 1) * (double(rare) + 1) / (total + 2), INT64)
    rare_left, common_taken, common_left = rare - mode, n - mode, common - n + mode
    ratio = double(rare_left + 1) / double(mode + 1) * (double(common_taken + 1) / double(common_left + 1))
    count = _near_mode(source, mode, mean, variance, ratio, _pair(mode, rare_left), _pair(common_left, common_taken))
    count = where(good > bad, n - count, count)
    return where(sample > rest, good - count, count)


def _shared_out(source: Source, n: Array, weights: Array, first_part: Callable[..., Array]) -> Array:
    """Share `n` between the two halves of the last axis of `weights`, then between their halves, and so on."""
    counts = build.stretch(n, source.shape)[..., None]
    for level in sums_in_pairs(weights)[1:]:
        first = first_part(source.several(counts.shape[-1], 2), counts, level[..., ::2], level[..., 1::2])
        counts = stack([first, counts - first], -1).reshape(*source.shape, level.shape[-1])
    return counts[..., : weights.shape[-1]]


def _blocks_to_share(n: Array, weights: Array) -> int:
    return 2 * (leaves(weights.shape[-1]) - 1)


@law(_blocks_to_share)
def multinomial(source: Source, n: Array, pvals: Array) -> Array:
    """As in NumPy, the last chance is whatever the others leave."""
    others = pvals[..., :-1]
    return _shared_out(source, n, concatenate([others, maximum(1 - sums_in_pairs(others)[0], 0.0)], -1), _successes)


@law(_blocks_to_share)
def multivariate_hypergeometric(source: Source, n: Array, colors: Array) -> Array:
    return _shared_out(source, n, colors, hypergeometric)


@law(5)
def negative_binomial(source: Source, n: Array, p: Array, is_large: bool) -> Array:
    return poisson(source, minimum(gamma(source, n, is_large) * ((1 - p) / p), LARGEST_MEAN))


@law(5)
def noncentral_chisquare(source: Source, df: Array, nonc: Array, is_large: bool) -> Array:
    """A gamma number of a Poisson shape. Past 2**62 that is as good as normal, so a smaller one is stretched."""
    lam = nonc * 0.5
    modest = where(lam < 2.0**62, lam, 2.0**62)
    count = double(poisson(source, modest))
    count = where(lam < 2.0**62, count, lam + (count - modest) * sqrt(minimum(lam, 1e308) * 2.0**-62))
    return 2 * gamma(source, df * 0.5 + count, is_large)


@law(8)
def noncentral_f(source: Source, dfnum: Array, dfden: Array, nonc: Array, is_large: bool) -> Array:
    above = noncentral_chisquare(source, dfnum, nonc, is_large) / dfnum
    return above / (2 * gamma(source, dfden * 0.5, is_large) / dfden)


@law(1)
def geometric(source: Source, p: Array) -> Array:
    return minimum(_whole(source.exponential() / -log1p(-p)), 2**63 - 2) + 1


@law(2)
def logseries(source: Source, p: Array) -> Array:
    """Kemp's method: a geometric number, whose chance of success is `(1 - p)**u`."""
    e = source.exponential()
    return _whole(e / -log1p(-exp(source.uniform() * log1p(-p)))) + 1


@law(2)
def zipf(source: Source, a: Array) -> Array:
    b = minimum(a - 1, 1024.0)
    u = build.apply("random_fraction", FLOAT64, source.accepted("random_zipf_block", UINT64, single(b)))
    return _whole(exp(-log1p(u * expm1(b * (-63 * host_log(2)))) / b))
