"""The exponential of a matrix, by Higham's scaling and squaring of a Padé approximant."""

from math import comb, log2, perm

import numpy as np
from numpy.linalg import LinAlgError

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.dtypes import INT32
from shaderray._graph.tracing import hiding
from shaderray._numpy.custom_gradients import detached
from shaderray._numpy.execution import compute
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.lu_cholesky import unchecked_solutions
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import identities
from shaderray._numpy.math import transcendental
from shaderray._numpy.math.arithmetic import ceil, isfinite, maximum
from shaderray._scipy.linalg.arguments import floating, inexact

# By the bits of a float: the degree of the approximant, and the norm up to which its error is below a rounding's.
_APPROXIMANTS = {32: (7, 3.92), 64: (13, 4.25)}
_TRACED_SQUARINGS = 16


def _squarings(a: Array, limit: float) -> Array:
    """Return how often each matrix must be halved.

    The error rests on high powers, so by Al-Mohy and Higham the roots of the norms of the fourth and fifth powers may
    stand for the norm. They can be far smaller. Those of `abs(a)` bound them, and take only products with a vector.
    """
    sizes = abs(a)
    sums, logarithms = sizes.sum(axis=-2, keepdims=True), list[Array]()
    for power in range(5):
        largest = sums.max(axis=-1, keepdims=True)
        logarithms.append(transcendental.log2(largest) + (logarithms[-1] if power else 0))
        sums = multiplied(sums / where(largest == 0, 1, largest), sizes)
    excess = ceil(maximum(logarithms[3] / 4, logarithms[4] / 5) - log2(limit))
    return build.cast(where(isfinite(excess) & (excess > 0), excess, 0), INT32)


def _approximant(a: Array, degree: int) -> Array:
    powers = [identities(a), multiplied(a, a)]
    for _ in range(2):
        powers.append(multiplied(powers[-1], powers[1]))

    def half(parity: int) -> Array:
        """Return the even terms of the numerator, or the odd ones over `a`."""
        factors = [comb(degree, k) / perm(2 * degree, k) for k in range(parity, degree + 1, 2)]
        low, high = (
            [factor * power for factor, power in zip(*pair)] for pair in ((factors, powers), (factors[4:], powers[1:]))
        )
        return sum(low[1:], low[0] + multiplied(powers[3], sum(high[1:], high[0])) if high else low[0])

    even, odd = half(0), multiplied(a, half(1))
    return powers[0] + unchecked_solutions(even - odd, 2 * odd)


def expm(A: ArrayLike) -> Array:
    """Return the exponential of each matrix. It waits for the number of squarings, of which `jit` makes 16.

    >>> sr.scipy.linalg.expm([[0, 1], [0, 0]]).tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    (a,) = floating("expm", inexact(asarray(A)))
    a = a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a
    if a.ndim < 2 or a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"expm: the last 2 dimensions of an array of shape {a.shape} must be square")
    if not a.size or a.shape[-1] == 1:
        return transcendental.exp(a)
    degree, limit = _APPROXIMANTS[np.finfo(a.dtype).bits]
    counts = _squarings(detached(a), limit)
    compute(counts)
    if hiding(counts._cell.node):
        error = ValueError(
            f"expm: a traced matrix needs over {_TRACED_SQUARINGS} squarings; call it outside of the trace"
        )
        most, counts = _TRACED_SQUARINGS, unless(counts > _TRACED_SQUARINGS, counts, error)
    else:
        most = int(counts.max())
    result = _approximant(a * transcendental.exp2(-build.cast(counts, a.real.dtype)), degree)
    for turn in range(most):
        result = where(counts > turn, multiplied(result, result), result)
    return result
