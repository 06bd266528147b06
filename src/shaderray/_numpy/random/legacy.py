"""NumPy's module-level functions, which share one generator."""

from typing import Any

from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._numpy.random.generator import Generator, default_rng
from shaderray._numpy.random.parameters import Parameters
from shaderray._numpy.random.stream import Stream

_shared = Generator.__new__(Generator)
_shared._stream = Stream.unseeded()


def seed(seed: Any = None) -> None:
    """Start the module's functions again, on the stream of `default_rng(seed)`.

    >>> sr.random.seed(0)
    >>> sr.random.rand().item() == sr.random.default_rng(0).random().item()
    True
    """
    _shared._stream.restart_as(default_rng(seed)._stream)


def random(size: Any = None) -> Array:
    """Return numbers that are uniform in [0, 1).

    >>> sr.random.random((2, 3)).shape
    (2, 3)
    """
    return _shared.random(size)


random_sample = random


def rand(*args: int) -> Array:
    """As `random`, with the sizes as separate arguments.

    >>> sr.random.rand(2, 3).shape
    (2, 3)
    """
    return _shared.random(args or None)


def standard_normal(size: Any = None) -> Array:
    """Return normal numbers of mean 0 and standard deviation 1.

    >>> sr.random.standard_normal((2, 3)).shape
    (2, 3)
    """
    return _shared.standard_normal(size)


def randn(*args: int) -> Array:
    """As `standard_normal`, with the sizes as separate arguments.

    >>> sr.random.randn(2, 3).shape
    (2, 3)
    """
    return _shared.standard_normal(args or None)


def randint(low: ArrayLike, high: ArrayLike = None, size: Any = None, dtype: DTypeLike = int) -> Array:
    """Return integers that are uniform in [low, high). One bound is `high`.

    >>> sr.random.randint(3, 4, size=2)
    Array([3, 3])
    """
    return _shared.integers(low, high, size, dtype)


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Any = None) -> Array:
    """Return numbers that are uniform between `low` and `high`, which may come in either order.

    >>> sr.random.uniform(3.25, 3.75, size=2).astype(int)
    Array([3, 3])
    """
    return _shared._between(low, high, size, may_descend=True)


def normal(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Array:
    """Return normal numbers of mean `loc` and standard deviation `scale`.

    >>> sr.random.normal([0, 10], 2).shape
    (2,)
    """
    return _shared.normal(loc, scale, size)


def exponential(scale: ArrayLike = 1.0, size: Any = None) -> Array:
    """Return exponential numbers of mean `scale`.

    >>> sr.random.exponential(2, size=3).shape
    (3,)
    """
    return _shared.exponential(scale, size)


def choice(a: ArrayLike, size: Any = None, replace: bool = True, p: ArrayLike = None) -> Array:
    """Return a sample of the 1-d `a`, or of `range(a)`, with the probabilities `p`.

    >>> sr.random.choice(3, size=2, p=[0, 0, 1])
    Array([2, 2])
    """
    population = Parameters("choice", a, p).placed(a)
    if population.ndim > 1:
        raise ValueError(f"choice: a must be 1-dimensional, not of shape {population.shape}")
    return _shared.choice(population, size, replace, p)


def permutation(x: ArrayLike) -> Array:
    """Return a copy of `x` in random order along its first axis; or, for an integer, `arange(x)` in random order.

    >>> sorted(sr.random.permutation(3).tolist())
    [0, 1, 2]
    """
    return _shared.permutation(x)


def shuffle(x: ArrayLike) -> None:
    """Put `x` in random order along its first axis, in place.

    >>> x = sr.arange(3)
    >>> sr.random.shuffle(x)
    >>> sorted(x.tolist())
    [0, 1, 2]
    """
    _shared.shuffle(x)
