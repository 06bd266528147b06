"""`RandomState`, and NumPy's module-level functions, which are the methods of one."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._errors import warn_user
from shaderray._graph.dtypes import INT64, INTP
from shaderray._graph.view import Shape
from shaderray._numpy.random import distributions
from shaderray._numpy.random.generator import Generator, default_rng, generator_on
from shaderray._numpy.random.parameters import Parameters
from shaderray._numpy.random.sampler import Sampler
from shaderray._numpy.random.source import Law
from shaderray._numpy.random.stream import Stream

_P = ParamSpec("_P")
_T = TypeVar("_T")


class RandomState(Sampler):
    """NumPy's older interface. It draws what `default_rng(seed)` would.

    >>> sr.random.RandomState(0).rand().item() == sr.random.default_rng(0).random().item()
    True
    """

    __module__ = "shaderray.random"

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, type):
            raise ValueError(f"RandomState: takes an instance, such as {seed.__name__}(seed), not the class")
        self._stream = default_rng(seed)._stream

    def __repr__(self) -> str:
        return "RandomState(Threefry)"

    @property
    def _generator(self) -> Generator:
        return generator_on(self._stream)

    def _values(self, given: Parameters, law: Law, shape: Shape, *values: Any, options: tuple[Any, ...] = ()) -> Array:
        """Its counts are of NumPy's default integer, where a `Generator`'s are int64 on every platform."""
        drawn = super()._values(given, law, shape, *values, options=options)
        return build.cast(drawn.clip(max=np.iinfo(INTP).max), INTP) if drawn.dtype == INT64 != INTP else drawn

    def seed(self, seed: Any = None) -> None:
        """Start again, on the stream of `default_rng(seed)`.

        >>> sr.random.seed(0)
        >>> sr.random.rand().item() == sr.random.default_rng(0).random().item()
        True
        """
        self._stream.restart_as(default_rng(seed)._stream)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """Return the state, for `set_state`. It is always a dict, as NumPy's is for any stream but MT19937.

        >>> sr.random.get_state()["bit_generator"]
        'Threefry'
        """
        return self._generator.bit_generator.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Go back to a state that `get_state` gave.

        >>> state, first = sr.random.get_state(), sr.random.rand()
        >>> sr.random.set_state(state)
        >>> bool(sr.random.rand() == first)
        True
        """
        self._generator.bit_generator.state = state

    def random(self, size: Any = None) -> Array:
        """Return numbers that are uniform in [0, 1).

        >>> sr.random.random((2, 3)).shape
        (2, 3)
        """
        return self._generator.random(size)

    random_sample = random

    def rand(self, *args: int) -> Array:
        """As `random`, with the sizes as separate arguments.

        >>> sr.random.rand(2, 3).shape
        (2, 3)
        """
        return self._unscaled("rand", distributions.uniform, args or None)

    def standard_normal(self, size: Any = None) -> Array:
        """Return normal numbers of mean 0 and standard deviation 1.

        >>> sr.random.standard_normal((2, 3)).shape
        (2, 3)
        """
        return self._generator.standard_normal(size)

    def randn(self, *args: int) -> Array:
        """As `standard_normal`, with the sizes as separate arguments.

        >>> sr.random.randn(2, 3).shape
        (2, 3)
        """
        return self._unscaled("randn", distributions.normal, args or None)

    def standard_exponential(self, size: Any = None) -> Array:
        """Return exponential numbers of mean 1.

        >>> sr.random.standard_exponential(3).shape
        (3,)
        """
        return self._generator.standard_exponential(size)

    def standard_gamma(self, shape: ArrayLike, size: Any = None) -> Array:
        """Return gamma numbers of mean `shape`.

        >>> sr.random.standard_gamma([0.5, 2]).shape
        (2,)
        """
        return self._generator.standard_gamma(shape, size)

    def randint(self, low: ArrayLike, high: ArrayLike = None, size: Any = None, dtype: DTypeLike = int) -> Array:
        """Return integers that are uniform in [low, high). One bound is `high`.

        >>> sr.random.randint(3, 4, size=2)
        Array([3, 3])
        """
        return self._integers("randint", low, high, size, dtype)

    def random_integers(self, low: ArrayLike, high: ArrayLike = None, size: Any = None) -> Array:
        """Return integers that are uniform in [low, high], or in [1, low]. Deprecated, as in NumPy: use `randint`."""
        warn_user("random_integers is deprecated; call randint(low, high + 1)", DeprecationWarning)
        low, high = (1, low) if high is None else (low, high)
        return self._integers("random_integers", low, high, size, INTP, endpoint=True)

    def tomaxint(self, size: Any = None) -> Array:
        """Return int64 from 0 to the largest of NumPy's default integer.

        >>> sr.random.RandomState(0).tomaxint(3).shape
        (3,)
        """
        return self._integers("tomaxint", 0, np.iinfo(INTP).max + 1, size, INT64)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return numbers that are uniform between `low` and `high`, which may come in either order.

        >>> sr.random.uniform(3.25, 3.75, size=2).astype(int)
        Array([3, 3])
        """
        return self._between(low, high, size, may_descend=True)

    def hypergeometric(self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Any = None) -> Array:
        """Return the good items among `nsample`, at least one, that are taken without replacement.

        >>> sr.random.hypergeometric(100, 2, 10, size=4).shape
        (4,)
        """
        return self._hypergeometric(ngood, nbad, nsample, size, legacy=True)

    def dirichlet(self, alpha: ArrayLike, size: Any = None) -> Array:
        """Return vectors that sum to 1, along a last axis. Their mean is in proportion to the positive `alpha`.

        >>> sr.random.dirichlet([10, 5, 3], size=2).shape
        (2, 3)
        """
        given = Parameters("dirichlet", alpha)
        return given.checked(super().dirichlet(given.positive(alpha, "alpha"), size))

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Any = None) -> Array:
        """Return how often each outcome comes up in `n` trials, if their chances are the vector `pvals`.

        >>> sr.random.multinomial(20, [1 / 6] * 6, size=2).shape
        (2, 6)
        """
        given = Parameters("multinomial", n, pvals)
        chances = given.vector(pvals, "pvals")
        return super().multinomial(n, chances if len(chances) else [1], size)[..., : len(chances)]

    def multivariate_normal(
        self, mean: ArrayLike, cov: ArrayLike, size: Any = None, check_valid: str = "warn", tol: float = 1e-8
    ) -> Array:
        """Return normal vectors with that `mean` and the covariance matrix `cov`, along a last axis.

        >>> sr.random.multivariate_normal([0, 0], [[1, 0], [0, 100]], size=5).shape
        (5, 2)
        """
        return self._multivariate_normal(mean, cov, size, check_valid, tol)

    def choice(self, a: ArrayLike, size: Any = None, replace: bool = True, p: ArrayLike = None) -> Array:
        """Return a sample of the 1-d `a`, or of `range(a)`, with the probabilities `p`.

        >>> sr.random.choice(3, size=2, p=[0, 0, 1])
        Array([2, 2])
        """
        population = Parameters("choice", a, p).placed(a)
        if population.ndim > 1:
            raise ValueError(f"choice: a must be 1-dimensional, not of shape {population.shape}")
        chosen = self._generator.choice(population, size, replace, p)
        return chosen if population.ndim else chosen.astype(INTP, copy=False)

    def permutation(self, x: ArrayLike) -> Array:
        """Return a copy of `x` in random order along its first axis; or, for an integer, `arange(x)` in random order.

        >>> sorted(sr.random.permutation(3).tolist())
        [0, 1, 2]
        """
        return self._generator.permutation(x)

    def shuffle(self, x: ArrayLike) -> None:
        """Put `x` in random order along its first axis, in place.

        >>> x = sr.arange(3)
        >>> sr.random.shuffle(x)
        >>> sorted(x.tolist())
        [0, 1, 2]
        """
        self._generator.shuffle(x)


_shared = RandomState.__new__(RandomState)
_shared._stream = Stream.unseeded()


def shared_generator() -> Generator:
    """Return a generator on the stream of the module-level functions, which `seed` restarts."""
    return _shared._generator


def _function(method: Callable[_P, _T]) -> Callable[_P, _T]:
    """A method would be pickled with its state, and then draw the same numbers in every process that it is sent to."""

    @wraps(method)
    def shared_draw(*args: _P.args, **keywords: _P.kwargs) -> _T:
        return method(*args, **keywords)

    return shared_draw


beta = _function(_shared.beta)
binomial = _function(_shared.binomial)
bytes = _function(_shared.bytes)
chisquare = _function(_shared.chisquare)
choice = _function(_shared.choice)
dirichlet = _function(_shared.dirichlet)
exponential = _function(_shared.exponential)
f = _function(_shared.f)
gamma = _function(_shared.gamma)
geometric = _function(_shared.geometric)
get_state = _function(_shared.get_state)
gumbel = _function(_shared.gumbel)
hypergeometric = _function(_shared.hypergeometric)
laplace = _function(_shared.laplace)
logistic = _function(_shared.logistic)
lognormal = _function(_shared.lognormal)
logseries = _function(_shared.logseries)
multinomial = _function(_shared.multinomial)
multivariate_normal = _function(_shared.multivariate_normal)
negative_binomial = _function(_shared.negative_binomial)
noncentral_chisquare = _function(_shared.noncentral_chisquare)
noncentral_f = _function(_shared.noncentral_f)
normal = _function(_shared.normal)
pareto = _function(_shared.pareto)
permutation = _function(_shared.permutation)
poisson = _function(_shared.poisson)
power = _function(_shared.power)
rand = _function(_shared.rand)
randint = _function(_shared.randint)
randn = _function(_shared.randn)
random_integers = _function(_shared.random_integers)
rayleigh = _function(_shared.rayleigh)
seed = _function(_shared.seed)
set_state = _function(_shared.set_state)
shuffle = _function(_shared.shuffle)
standard_cauchy = _function(_shared.standard_cauchy)
standard_exponential = _function(_shared.standard_exponential)
standard_gamma = _function(_shared.standard_gamma)
standard_normal = _function(_shared.standard_normal)
standard_t = _function(_shared.standard_t)
triangular = _function(_shared.triangular)
uniform = _function(_shared.uniform)
vonmises = _function(_shared.vonmises)
wald = _function(_shared.wald)
weibull = _function(_shared.weibull)
zipf = _function(_shared.zipf)
random = random_sample = ranf = sample = _function(_shared.random)
