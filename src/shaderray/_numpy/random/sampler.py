"""The distributions that `Generator` and `RandomState` share: NumPy's signatures and errors, around the laws."""

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT64, DType, supported
from shaderray._graph.view import Shape
from shaderray._numpy.random import continuous, counts, covariance, distributions
from shaderray._numpy.random.parameters import Parameters, is_plainly, known_at_least
from shaderray._numpy.random.source import Law
from shaderray._numpy.random.stream import Stream


@cache
def _bounds(dtype: DType) -> tuple[int, int, str]:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return least, most, f"is out of bounds for {dtype}"


class Sampler:
    _stream: Stream

    def _values(self, given: Parameters, law: Law, shape: Shape, *values: Any, options: tuple[Any, ...] = ()) -> Array:
        return law.draw(self._stream, shape, given.device, *map(given.placed, values), *options)

    def _draw(self, given: Parameters, law: Law, size: Any, *values: Any, options: tuple[Any, ...] = ()) -> Array:
        return given.finish(self._values(given, law, given.shape(size, *values), *values, options=options), size)

    def _scaled(self, given: Parameters, draw: Callable[..., Array], loc: Any, scale: Any, size: Any) -> Array:
        values = draw(self._stream, given.shape(size, loc, scale), FLOAT64, given.device)
        is_standard = is_plainly(loc, 0) and is_plainly(scale, 1)
        return given.finish(values if is_standard else given.placed(loc) + given.placed(scale) * values, size)

    def _between(self, low: ArrayLike, high: ArrayLike, size: Any, may_descend: bool) -> Array:
        given = Parameters("uniform", low, high)
        start = given.real(low)
        with np.errstate(all="ignore"):
            width = given.real(high) - start
        given.forbid(~np.isfinite(width), "high - low is not finite", OverflowError)
        if not may_descend:
            given.forbid(width < 0, "high - low < 0")
        return self._scaled(given, distributions.uniform, start, width, size)

    def _unscaled(self, name: str, draw: Callable[..., Array], size: Any) -> Array:
        given = Parameters(name)
        return given.finish(draw(self._stream, given.shape(size), FLOAT64, given.device), size)

    def _integers(
        self, name: str, low: ArrayLike, high: ArrayLike, size: Any, dtype: DTypeLike, endpoint: bool = False
    ) -> Array:
        given, wanted = Parameters(name, low, high), supported(dtype, name)
        if wanted.kind not in "biu":
            raise TypeError(f"{name}: dtype must be bool or an integer, not {wanted}")
        is_closed, has_low = bool(decide(endpoint)), high is not None
        low, high = map(given.whole, (low, high) if has_low else (0, low))
        shape = given.shape(size, low, high)
        if prod(shape):
            least, most, complaint = _bounds(wanted)
            given.forbid(low < least, f"low {complaint}")
            given.forbid(high > most + (not is_closed), f"high {complaint}")
            given.require_order(low, high, is_closed, has_low)
        if is_plainly(low, 0) and not is_closed:
            values = distributions.below(self._stream, shape, given.wrapped(high))
        else:
            start = given.wrapped(low)
            values = start + distributions.below(self._stream, shape, given.wrapped(high) - start + int(is_closed))
        return given.finish(build.cast(values, wanted), size)

    def _gamma(self, given: Parameters, shape: Any, result_shape: Shape) -> Array:
        return self._values(given, continuous.gamma, result_shape, shape, options=(known_at_least(1, shape),))

    def _multivariate_normal(
        self, mean: ArrayLike, cov: ArrayLike, size: Any, check_valid: str, tol: float, is_definite: bool = False
    ) -> Array:
        given = Parameters("multivariate_normal", mean, cov)
        mean, cov = given.real(mean), given.real(cov)
        if mean.ndim != 1:
            raise ValueError(f"{given.name}: mean must be 1 dimensional, not of shape {mean.shape}")
        if cov.ndim != 2 or cov.shape[0] != cov.shape[1]:
            raise ValueError(f"{given.name}: cov must be 2 dimensional and square, not of shape {cov.shape}")
        if len(mean) != len(cov):
            raise ValueError(f"{given.name}: mean and cov must have same length, not {len(mean)} and {len(cov)}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(f"{given.name}: check_valid must equal 'warn', 'raise', or 'ignore', not {check_valid!r}")
        shape = given.shape(size)
        given.forbid(~np.isfinite(cov), "cov is not finite", np.linalg.LinAlgError)
        rows, rest = covariance.factor(cov)
        if is_definite:
            given.forbid(~rows.any(1), "cov is not positive definite", np.linalg.LinAlgError)
        elif check_valid != "ignore":
            spreads, report = np.sqrt(abs(cov.diagonal())), given.forbid if check_valid == "raise" else given.warn
            is_wrong = abs(rest) > tol + tol * spreads[:, None] * spreads
            report(is_wrong, "covariance is not symmetric positive-semidefinite.")
        normals = self._values(given, continuous.normals, shape, options=(len(mean),))
        return given.finish(given.placed(mean) + normals @ given.placed(rows), shape)

    def _hypergeometric(self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Any, legacy: bool) -> Array:
        given = Parameters("hypergeometric", ngood, nbad, nsample)
        good, bad, sample = given.count(ngood, "ngood"), given.count(nbad, "nbad"), given.count(nsample, "nsample")
        given.shape(size, good, bad, sample)
        if legacy:
            given.forbid(sample < 1, "nsample < 1")
            given.forbid(good > 2**63 - 1 - bad, "ngood + nbad does not fit in int64")
        else:
            given.forbid((good >= 10**9) | (bad >= 10**9), "both ngood and nbad must be less than 1000000000")
        given.forbid(good < sample - bad, "ngood + nbad < nsample")
        return self._draw(given, counts.hypergeometric, size, sample, good, bad)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return normal numbers of mean `loc` and standard deviation `scale`.

        >>> sr.random.default_rng(0).normal([1.5, 100.5], 0.01).astype(int)
        Array([  1, 100])
        """
        given = Parameters("normal", loc, scale)
        return self._scaled(given, distributions.normal, given.real(loc), given.not_negative(scale, "scale"), size)

    def exponential(self, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return exponential numbers of mean `scale`.

        >>> sr.random.default_rng(0).exponential([1, 10], size=(3, 2)).shape
        (3, 2)
        """
        given = Parameters("exponential", scale)
        return self._scaled(given, distributions.exponential, given.real(0.0), given.not_negative(scale, "scale"), size)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return gamma numbers, of mean `shape * scale`.

        >>> sr.random.default_rng(0).gamma([0.5, 2, 9], 2).shape
        (3,)
        """
        given = Parameters("gamma", shape, scale)
        shape, scale = given.not_negative(shape, "shape"), given.not_negative(scale, "scale")
        return given.finish(given.placed(scale) * self._gamma(given, shape, given.shape(size, shape, scale)), size)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Any = None) -> Array:
        """Return beta numbers in [0, 1], of mean `a / (a + b)`.

        >>> sr.random.default_rng(0).beta(2, 5, size=4).shape
        (4,)
        """
        given = Parameters("beta", a, b)
        a, b = given.positive(a, "a"), given.positive(b, "b")
        return self._draw(given, continuous.beta, size, a, b, options=(known_at_least(1, a, b),))

    def chisquare(self, df: ArrayLike, size: Any = None) -> Array:
        """Return chi-square numbers with `df` degrees of freedom.

        >>> sr.random.default_rng(0).chisquare([1, 2]).shape
        (2,)
        """
        given = Parameters("chisquare", df)
        df = given.positive(df, "df")
        return given.finish(2 * self._gamma(given, df * 0.5, given.shape(size, df)), size)

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Any = None) -> Array:
        """Return noncentral chi-square numbers, of mean `df + nonc`.

        >>> sr.random.default_rng(0).noncentral_chisquare(3, 20, size=4).shape
        (4,)
        """
        given = Parameters("noncentral_chisquare", df, nonc)
        df, nonc = given.positive(df, "df"), given.not_negative(nonc, "nonc")
        return self._draw(given, counts.noncentral_chisquare, size, df, nonc, options=(known_at_least(2, df),))

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Any = None) -> Array:
        """Return numbers of Fisher's F distribution: ratios of two mean squares.

        >>> sr.random.default_rng(0).f(1, 48, size=4).shape
        (4,)
        """
        given = Parameters("f", dfnum, dfden)
        dfnum, dfden = given.positive(dfnum, "dfnum"), given.positive(dfden, "dfden")
        return self._draw(given, continuous.f, size, dfnum, dfden, options=(known_at_least(2, dfnum, dfden),))

    def noncentral_f(self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Any = None) -> Array:
        """As `f`, with a noncentral chi-square number in the numerator.

        >>> sr.random.default_rng(0).noncentral_f(3, 20, 3.0, size=4).shape
        (4,)
        """
        given = Parameters("noncentral_f", dfnum, dfden, nonc)
        dfnum, dfden = given.positive(dfnum, "dfnum"), given.positive(dfden, "dfden")
        nonc, is_large = given.not_negative(nonc, "nonc"), known_at_least(2, dfnum, dfden)
        return self._draw(given, counts.noncentral_f, size, dfnum, dfden, nonc, options=(is_large,))

    def standard_t(self, df: ArrayLike, size: Any = None) -> Array:
        """Return numbers of Student's t distribution with `df` degrees of freedom.

        >>> sr.random.default_rng(0).standard_t(10, size=4).shape
        (4,)
        """
        given = Parameters("standard_t", df)
        df = given.positive(df, "df")
        return self._draw(given, continuous.standard_t, size, df, options=(known_at_least(2, df),))

    def standard_cauchy(self, size: Any = None) -> Array:
        """Return Cauchy numbers, with quartiles at -1 and 1.

        >>> sr.random.default_rng(0).standard_cauchy((2, 3)).shape
        (2, 3)
        """
        given = Parameters("standard_cauchy")
        return self._draw(given, continuous.standard_cauchy, size)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return numbers whose logarithms are normal, with that `mean` and the standard deviation `sigma`.

        >>> sr.random.default_rng(0).lognormal([0, 1], 0.5).shape
        (2,)
        """
        given = Parameters("lognormal", mean, sigma)
        return self._draw(given, continuous.lognormal, size, given.real(mean), given.not_negative(sigma, "sigma"))

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return Gumbel numbers, the limit of the largest of many, with their mode at `loc`.

        >>> sr.random.default_rng(0).gumbel([0, 10], 2).shape
        (2,)
        """
        given = Parameters("gumbel", loc, scale)
        return self._draw(given, continuous.gumbel, size, given.real(loc), given.not_negative(scale, "scale"))

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return numbers that fall off exponentially on both sides of `loc`.

        >>> sr.random.default_rng(0).laplace([0, 10], 2).shape
        (2,)
        """
        given = Parameters("laplace", loc, scale)
        return self._draw(given, continuous.laplace, size, given.real(loc), given.not_negative(scale, "scale"))

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return logistic numbers of mean `loc`.

        >>> sr.random.default_rng(0).logistic([0, 10], 2).shape
        (2,)
        """
        given = Parameters("logistic", loc, scale)
        return self._draw(given, continuous.logistic, size, given.real(loc), given.not_negative(scale, "scale"))

    def pareto(self, a: ArrayLike, size: Any = None) -> Array:
        """Return numbers of the Lomax distribution: Pareto's, less 1.

        >>> sr.random.default_rng(0).pareto(3, size=4).shape
        (4,)
        """
        given = Parameters("pareto", a)
        return self._draw(given, continuous.pareto, size, given.positive(a, "a"))

    def power(self, a: ArrayLike, size: Any = None) -> Array:
        """Return numbers in [0, 1] whose density is `a * x**(a - 1)`.

        >>> sr.random.default_rng(0).power(5, size=4).shape
        (4,)
        """
        given = Parameters("power", a)
        return self._draw(given, continuous.power, size, given.positive(a, "a"))

    def rayleigh(self, scale: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return the lengths of pairs of normal numbers whose standard deviation is `scale`.

        >>> sr.random.default_rng(0).rayleigh([1, 3]).shape
        (2,)
        """
        given = Parameters("rayleigh", scale)
        return self._draw(given, continuous.rayleigh, size, given.not_negative(scale, "scale"))

    def weibull(self, a: ArrayLike, size: Any = None) -> Array:
        """Return Weibull numbers: exponential ones to the power `1 / a`.

        >>> sr.random.default_rng(0).weibull(5, size=4).shape
        (4,)
        """
        given = Parameters("weibull", a)
        return self._draw(given, continuous.weibull, size, given.not_negative(a, "a"))

    def triangular(self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Any = None) -> Array:
        """Return numbers whose density rises in a line from `left` to `mode`, and falls in one to `right`.

        >>> sr.random.default_rng(0).triangular(-3, 0, 8, size=4).shape
        (4,)
        """
        given = Parameters("triangular", left, mode, right)
        left, mode, right = given.real(left), given.real(mode), given.real(right)
        given.forbid(left > mode, "left > mode")
        given.forbid(mode > right, "mode > right")
        given.forbid(left == right, "left == right")
        return self._draw(given, continuous.triangular, size, left, mode, right)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Any = None) -> Array:
        """Return angles in [-pi, pi] that gather around `mu`, the more closely the larger `kappa` is.

        >>> sr.random.default_rng(0).vonmises(0, 4, size=4).shape
        (4,)
        """
        given = Parameters("vonmises", mu, kappa)
        return self._draw(given, continuous.vonmises, size, given.real(mu), given.not_negative(kappa, "kappa"))

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Any = None) -> Array:
        """Return inverse Gaussian numbers, of variance `mean**3 / scale`.

        >>> sr.random.default_rng(0).wald(3, 2, size=4).shape
        (4,)
        """
        given = Parameters("wald", mean, scale)
        return self._draw(given, continuous.wald, size, given.positive(mean, "mean"), given.positive(scale, "scale"))

    def poisson(self, lam: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return Poisson counts of mean `lam`.

        >>> sr.random.default_rng(0).poisson([0, 4, 1000])
        Array([  0,   3, 982])
        """
        given = Parameters("poisson", lam)
        lam = given.real(lam)
        given.forbid(~(lam >= 0), "lam < 0 or lam is NaN")
        given.forbid(lam > counts.LARGEST_MEAN, "lam value too large")
        return self._draw(given, counts.poisson, size, lam)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Any = None) -> Array:
        """Return the successes in `n` trials, each of which has the chance `p`.

        >>> sr.random.default_rng(0).binomial(10, [0.1, 0.5, 1]).shape
        (3,)
        """
        given = Parameters("binomial", n, p)
        return self._draw(given, counts.binomial, size, given.count(n, "n"), given.chance(p, "p"))

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Any = None) -> Array:
        """Return the failures before `n` successes, in trials that each have the chance `p`.

        >>> sr.random.default_rng(0).negative_binomial(3, 0.1, size=4).shape
        (4,)
        """
        given = Parameters("negative_binomial", n, p)
        n, p = given.real(n), given.chance(p, "p", may_be_zero=False)
        given.forbid(~(n > 0), "n <= 0 or n is NaN")
        with np.errstate(all="ignore"):
            is_too_large = (1 - p) / p * (n + 10 * np.sqrt(n)) > counts.LARGEST_MEAN
        given.forbid(is_too_large, "n too large or p too small")
        return self._draw(given, counts.negative_binomial, size, n, p, options=(known_at_least(1, n),))

    def geometric(self, p: ArrayLike, size: Any = None) -> Array:
        """Return the trials up to and with the first success, if each has the chance `p`.

        >>> sr.random.default_rng(0).geometric(0.35, size=4).shape
        (4,)
        """
        given = Parameters("geometric", p)
        return self._draw(given, counts.geometric, size, given.chance(p, "p", may_be_zero=False))

    def logseries(self, p: ArrayLike, size: Any = None) -> Array:
        """Return counts `k` from 1 up, with chances in proportion to `p**k / k`.

        >>> sr.random.default_rng(0).logseries(0.6, size=4).shape
        (4,)
        """
        given = Parameters("logseries", p)
        p = given.real(p)
        given.forbid(~((p >= 0) & (p < 1)), "p < 0, p >= 1 or p is NaN")
        return self._draw(given, counts.logseries, size, p)

    def zipf(self, a: ArrayLike, size: Any = None) -> Array:
        """Return counts `k` from 1 up that fit in int64, with chances in proportion to `k**-a`.

        >>> sr.random.default_rng(0).zipf(2, size=4).shape
        (4,)
        """
        given = Parameters("zipf", a)
        a = given.real(a)
        given.forbid(~(a > 1), "a <= 1 or a is NaN")
        return self._draw(given, counts.zipf, size, a)

    def dirichlet(self, alpha: ArrayLike, size: Any = None) -> Array:
        """Return vectors that sum to 1, along a last axis. Their mean is in proportion to `alpha`.

        >>> sr.random.default_rng(0).dirichlet([10, 5, 3], size=2).shape
        (2, 3)
        """
        given = Parameters("dirichlet", alpha)
        alpha = given.vector(alpha, "alpha")
        given.forbid(alpha < 0, "alpha < 0")
        return given.finish(self._values(given, continuous.dirichlet, given.shape(size), alpha), size)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Any = None) -> Array:
        """Return how often each outcome comes up in `n` trials. Their chances lie along the last axis of `pvals`.

        >>> sr.random.default_rng(0).multinomial([10, 20], [1 / 6] * 6).shape
        (2, 6)
        """
        given = Parameters("multinomial", n, pvals)
        n, pvals = given.count(n, "n"), given.chance(pvals, "pvals")
        if not pvals.ndim or not pvals.shape[-1]:
            raise ValueError("multinomial: pvals must have at least 1 dimension, and the last must not be empty")
        given.forbid(pvals[..., :-1].sum(-1) > 1 + 1e-12, "sum(pvals[:-1]) > 1.0, once they are cast to float64")
        shape = given.shape(size, n, pvals[..., 0])
        return given.finish(self._values(given, counts.multinomial, shape, n, pvals), size)

    def bytes(self, length: int) -> bytes:
        """Return random bytes, which are downloaded.

        >>> len(sr.random.default_rng(0).bytes(10))
        10
        """
        given = Parameters("bytes")
        (length,) = given.shape(length)
        return distributions.blocks(self._stream, -(-length // 8), given.device).tobytes()[:length]
