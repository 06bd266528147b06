"""The Generator: NumPy's signatures around the distributions."""

import operator
from collections.abc import Callable, MutableSequence
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.assignment import deliver, require_writeable, write
from shaderray._array.conversion import asarray, require_cast
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._array.traced_numbers import decide
from shaderray._graph.dtypes import FLOAT32, FLOAT64, INT64, INTP, UINT64, DType
from shaderray._graph.view import Shape
from shaderray._numpy.indexing.gather import pick, take_along_axis
from shaderray._numpy.random import counts, distributions
from shaderray._numpy.random.bit_generator import Threefry
from shaderray._numpy.random.parameters import Parameters
from shaderray._numpy.random.sampler import Sampler
from shaderray._numpy.random.stream import Stream
from shaderray._runtime.backend import Device


class Generator(Sampler):
    """A source of random arrays. Make one with `default_rng`.

    It belongs to no device: a draw is made on the device of its arguments, or else on the default one.
    """

    __module__ = "shaderray.random"

    def __init__(self, bit_generator: "np.random.BitGenerator | np.random.SeedSequence | Threefry") -> None:
        """One of NumPy's bit generators serves only to draw a seed."""
        if isinstance(bit_generator, Threefry):
            self._stream = bit_generator._stream
            return
        if isinstance(bit_generator, np.random.BitGenerator):
            bit_generator = np.random.SeedSequence(bit_generator.random_raw(4).tolist())
        if isinstance(bit_generator, type):
            raise ValueError(f"Generator: takes an instance, such as {bit_generator.__name__}(seed), not the class")
        if not isinstance(bit_generator, np.random.SeedSequence):
            raise TypeError(
                f"Generator: takes a BitGenerator or a SeedSequence, not {bit_generator!r}; see default_rng"
            )
        self._stream = Stream(bit_generator)

    def __repr__(self) -> str:
        return "Generator(Threefry)"

    @property
    def bit_generator(self) -> Threefry:
        """The stream, whose `state` can be saved and put back.

        >>> sr.random.default_rng(0).bit_generator.state["bit_generator"]
        'Threefry'
        """
        return Threefry(self._stream)

    def spawn(self, n_children: int) -> "list[Generator]":
        """Return new generators, which are independent of this one and of each other.

        >>> sr.random.default_rng(0).spawn(2)
        [Generator(Threefry), Generator(Threefry)]
        """
        if operator.index(n_children) < 0:
            raise ValueError(f"spawn: n_children must be non-negative, not {n_children}")
        return [generator_on(self._stream.spawn()) for _ in range(n_children)]

    def _standard(
        self,
        given: Parameters,
        draw: Callable[..., Array],
        size: Any,
        dtype: DTypeLike,
        out: Array | None,
        *values: Any,
    ) -> Array:
        wanted = np.dtype(dtype)
        if wanted not in (FLOAT32, FLOAT64):
            raise TypeError(f"{given.name}: dtype must be float32 or float64, not {wanted}")
        if out is None:
            return given.finish(draw(self._stream, given.shape(size, *values), wanted, given.device), size)
        require_writeable(out, given.name)
        shape = given.shape(out.shape if size is None else size, *values)
        return deliver(given.checked(draw(self._stream, shape, wanted, given.device)), out, given.name, casting="no")

    def random(self, size: Any = None, dtype: DTypeLike = np.float64, out: Array | None = None) -> Array:
        """Return numbers that are uniform in [0, 1).

        >>> sr.random.default_rng(0).random(2, dtype=sr.float32)
        Array([0.37983137, 0.7538724 ], dtype=float32)
        """
        return self._standard(Parameters("random", out), distributions.uniform, size, dtype, out)

    def standard_normal(self, size: Any = None, dtype: DTypeLike = np.float64, out: Array | None = None) -> Array:
        """Return normal numbers of mean 0 and standard deviation 1.

        >>> sr.random.default_rng(0).standard_normal((2, 3), dtype=sr.float32).shape
        (2, 3)
        """
        return self._standard(Parameters("standard_normal", out), distributions.normal, size, dtype, out)

    def standard_exponential(
        self, size: Any = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Array | None = None
    ) -> Array:
        """Return exponential numbers of mean 1. NumPy's two methods, `zig` and `inv`, are one here.

        >>> bool(sr.random.default_rng(0).standard_exponential() >= 0)
        True
        """
        if method not in ("zig", "inv"):
            raise ValueError(f"standard_exponential: method must be 'zig' or 'inv', not {method!r}")
        return self._standard(Parameters("standard_exponential", out), distributions.exponential, size, dtype, out)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Any = None) -> Array:
        """Return numbers that are uniform in [low, high).

        >>> sr.random.default_rng(0).uniform([0, 10], [1, 11]).astype(int)
        Array([ 0, 10])
        """
        return self._between(low, high, size, may_descend=False)

    def standard_gamma(
        self, shape: ArrayLike, size: Any = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Return gamma numbers of mean `shape`. float32 ones are the float64 ones, rounded.

        >>> sr.random.default_rng(0).standard_gamma([0.5, 2], dtype=sr.float32).dtype
        dtype('float32')
        """
        given = Parameters("standard_gamma", shape, out)
        shape = given.not_negative(shape, "shape")

        def draw(stream: Stream, sizes: Shape, wanted: DType, device: Device) -> Array:
            return build.cast(self._gamma(given, shape, sizes), wanted)

        return self._standard(given, draw, size, dtype, out, shape)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Return normal vectors with that `mean` and the covariance matrix `cov`, along a last axis.

        NumPy's three methods are one here, except that `cholesky` refuses a singular matrix.

        >>> sr.random.default_rng(0).multivariate_normal([0, 0], [[2, 1], [1, 2]], size=5).shape
        (5, 2)
        """
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"multivariate_normal: method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
        return self._multivariate_normal(mean, cov, size, check_valid, tol, is_definite=method == "cholesky")

    def hypergeometric(self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Any = None) -> Array:
        """Return the good items among `nsample` that are taken without replacement.

        >>> sr.random.default_rng(0).hypergeometric(15, 15, [5, 15]).shape
        (2,)
        """
        return self._hypergeometric(ngood, nbad, nsample, size, legacy=False)

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Any = None, method: str = "marginals"
    ) -> Array:
        """Return the items of each colour among `nsample` that are taken without replacement, along a last axis.

        NumPy's two methods are one here, except that `marginals` refuses 10**9 items or more.

        >>> sr.random.default_rng(0).multivariate_hypergeometric([16, 8, 4], 6, size=2).shape
        (2, 3)
        """
        given = Parameters("multivariate_hypergeometric", colors, nsample)
        if method not in ("count", "marginals"):
            raise ValueError(f"{given.name}: method must be 'count' or 'marginals', not {method!r}")
        colors, n = given.integers(colors, "colors", 1), given.integers(nsample, "nsample", 0)
        most = 10**9 if method == "marginals" else 2**60
        given.forbid(colors.sum(dtype=FLOAT64) >= most, f"sum(colors) must be less than {most} for method {method!r}")
        given.forbid(n > colors.sum(), "nsample must not exceed sum(colors)")
        return given.finish(self._values(given, counts.multivariate_hypergeometric, given.shape(size), n, colors), size)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: Any = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Return integers that are uniform in [low, high), or with `endpoint` in [low, high]. One bound is `high`.

        >>> sr.random.default_rng(0).integers(1, 6, size=4, endpoint=True)
        Array([3, 2, 3, 6])
        """
        return self._integers("integers", low, high, size, dtype, endpoint)

    def choice(
        self,
        a: ArrayLike,
        size: Any = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """Return a sample of `a` along an axis, or of `range(a)`, with the probabilities `p`.

        Its order is random even without `shuffle`, which in NumPy only permits an order that is not.

        >>> sr.random.default_rng(0).choice([10, 20, 30], size=2, p=[0, 1, 0])
        Array([20, 20])
        """
        given = Parameters("choice", a, p)
        x, shape = given.placed(a), given.shape(size)
        if x.ndim:
            axis = normalize_axis_index(axis, x.ndim, "choice")
        elif x.dtype.kind not in "iu":
            raise ValueError(f"choice: a must be a sequence or an integer, not {a!r}")
        population, count = x.shape[axis] if x.ndim else operator.index(x), prod(shape)
        if count and population < (1 if decide(replace) else count):
            raise ValueError(f"choice: cannot take {count} of a population of {population} with replace={replace}")
        if p is not None:
            p = given.probabilities(p, population)
            if not decide(replace):
                given.forbid((p > 0).sum() < count, f"p has fewer entries above zero than the {count} to be taken")

        if not count:
            positions = build.iota(0, given.device)
        elif p is not None:
            draw = distributions.weighted if decide(replace) else distributions.weighted_distinct
            positions = draw(self._stream, count, given.placed(p))
        elif decide(replace):
            positions = distributions.below(self._stream, (count,), build.constant(population, UINT64, given.device))
        else:
            positions = distributions.distinct(self._stream, count, population, given.device)
        positions = positions.reshape(shape)
        return given.finish(pick(x, axis, positions) if x.ndim else build.cast(positions, INT64), size)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """Return a copy of `x` in random order along an axis; or, for an integer, `arange(x)` in random order.

        >>> sr.random.default_rng(0).permutation(5)
        Array([2, 0, 4, 1, 3])
        """
        x = asarray(x)
        if not x.ndim and x.dtype.kind in "iu":
            normalize_axis_index(axis, 1, "permutation")
            return build.cast(distributions.orders(self._stream, (max(int(x), 0),), x.device), INTP)
        axis = normalize_axis_index(axis, x.ndim, "permutation")
        return pick(x, axis, distributions.orders(self._stream, (x.shape[axis],), x.device))

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Array | None = None) -> Array:
        """Return `x` with each slice along an axis in a random order of its own; by default, all its elements.

        >>> sr.random.default_rng(0).permuted(sr.arange(6).reshape(2, 3), axis=1)
        Array([[2, 0, 1],
               [5, 4, 3]])
        """
        x = Parameters("permuted", x, out).placed(x)
        if out is not None:
            require_writeable(out, "permuted")
            if out.shape != x.shape:
                raise ValueError(f"permuted: out must have the same shape as x, {x.shape}, not {out.shape}")
            require_cast(x.dtype, out.dtype, "safe", "permuted")
        if axis is None:
            result = self.permutation(x.ravel()).reshape(x.shape)
        else:
            rows = x.swapaxes(normalize_axis_index(axis, x.ndim, "permuted"), -1)
            result = take_along_axis(rows, distributions.orders(self._stream, rows.shape, x.device)).swapaxes(axis, -1)
        return result.copy() if out is None else deliver(result, out, "permuted", casting="safe")

    def shuffle(self, x: ArrayLike, axis: int = 0) -> None:
        """Put `x` in random order along an axis, in place. For a list or a NumPy array, the order is downloaded.

        >>> x = sr.arange(5)
        >>> sr.random.default_rng(0).shuffle(x)
        >>> x
        Array([2, 0, 4, 1, 3])
        """
        if not isinstance(x, Array | np.ndarray | MutableSequence):
            raise TypeError(f"shuffle: takes an array or a list, not {type(x).__name__}")
        length = len(x)
        if isinstance(x, Array):
            require_writeable(x, "shuffle")
            write(x, self.permutation(x, axis), "shuffle")
        elif isinstance(x, np.ndarray):
            axis = normalize_axis_index(axis, x.ndim, "shuffle")
            x[...] = x.take(np.asarray(self.permutation(x.shape[axis])), axis)
        elif axis:
            raise NotImplementedError(f"shuffle: only an array can be shuffled along axis={axis}")
        else:
            for place, item in enumerate([x[source] for source in self.permutation(length).tolist()]):
                x[place] = item


def generator_on(stream: Stream) -> Generator:
    return Generator(Threefry(stream))


def default_rng(seed: Any = None) -> Generator:
    """Return a generator, seeded by whatever NumPy's `default_rng` takes; by default, by the operating system.

    >>> sr.random.default_rng(7).integers(1000).item() == sr.random.default_rng(7).integers(1000).item()
    True
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, Sampler | Threefry):
        return generator_on(seed._stream)
    if isinstance(seed, np.random.Generator | np.random.RandomState | np.random.BitGenerator):
        return Generator(np.random.default_rng(seed).bit_generator)
    # The stream gets the seed as it is, so that under jit each call takes its own, or new entropy.
    return generator_on(Stream(_downloaded(seed)))


def _downloaded(seed: Any) -> Any:
    if isinstance(seed, list | tuple):
        return [*map(_downloaded, seed)] if any(isinstance(x, Array) for x in seed) else seed
    return seed.tolist() if isinstance(seed, Array) else seed
