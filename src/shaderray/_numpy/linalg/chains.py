"""Products of many matrices, and tensors taken as matrices."""

import operator
from collections.abc import Sequence
from math import prod

from numpy.linalg import LinAlgError

from shaderray._array.conversion import as_arrays, asarray
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.linalg.dot_products import dot, matmul
from shaderray._numpy.linalg.lu_cholesky import inv, solve
from shaderray._numpy.linalg.stacks import identities, require_matrices
from shaderray._numpy.manipulation.shapes import moveaxis


def matrix_power(a: ArrayLike, n: int) -> Array:
    """Return each matrix to an integer power, by repeated squaring.

    >>> sr.linalg.matrix_power([[1, 1], [1, 0]], 10).tolist()
    [[89, 55], [55, 34]]
    """
    x = asarray(a)
    require_matrices(x, "matrix_power", square=True)
    exponent = operator.index(n)
    if not exponent:
        return identities(x).copy()
    result = base = inv(x) if exponent < 0 else x
    for bit in f"{abs(exponent):b}"[1:]:
        result = matmul(result, result)
        result = matmul(result, base) if bit == "1" else result
    return result


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Return where best to split each run of factors. Factor `i` has `sizes[i]` rows and `sizes[i + 1]` columns."""
    count = len(sizes) - 1
    costs, splits = {(start, start + 1): 0 for start in range(count)}, {}
    for length in range(2, count + 1):
        for start, stop in enumerate(range(length, count + 1)):
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + sizes[start] * sizes[at] * sizes[stop], at)
                for at in range(start + 1, stop)
            )
    return splits


def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """Return the product of matrices, grouped in the cheapest way. The first and the last may be vectors.

    >>> int(sr.linalg.multi_dot([[1, 1], [[1, 2], [3, 4]], [1, 1]]))
    10
    """
    if len(arrays) < 2:
        raise ValueError(f"multi_dot: takes at least two arrays, not {len(arrays)}")
    factors = as_arrays("multi_dot", *arrays)
    if len(factors) == 2:
        return dot(factors[0], factors[1], out)
    first, *middle, last = factors
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot: shapes {[x.shape for x in factors]} must be 2-d, or 1-d at either end")
    splits = _cheapest_splits([prod(first.shape[:-1]), *map(len, factors[1:]), prod(last.shape[1:])])
    return _product(factors, splits, 0, len(factors), out)


def _product(
    factors: list[Array], splits: dict[tuple[int, int], int], start: int, stop: int, out: Array | None = None
) -> Array:
    if stop - start == 1:
        return factors[start]
    split = splits[start, stop]
    return dot(_product(factors, splits, start, split), _product(factors, splits, split, stop), out)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """Return the inverse of `a` under `tensordot` over `ind` axes.

    >>> sr.linalg.tensorinv(sr.eye(6).reshape(2, 3, 6)).shape
    (6, 2, 3)
    """
    x = asarray(a)
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, not {ind}")
    rows, columns = x.shape[:ind], x.shape[ind:]
    return inv(x.reshape(prod(rows), prod(columns))).reshape(columns + rows)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Return `x` such that `tensordot(a, x, x.ndim) == b`, once `axes` of `a` have been moved to its end.

    >>> sr.linalg.tensorsolve(sr.eye(4).reshape(4, 2, 2), [1, 2, 3, 4]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    x, right = as_arrays("tensorsolve", a, b)
    if axes is not None:
        x = moveaxis(x, axes, range(-len(axes), 0))
    shape = x.shape[right.ndim :]
    if x.size != prod(shape) ** 2:
        raise LinAlgError(f"tensorsolve: shape {x.shape} is not square when split after {right.ndim} axes")
    return solve(x.reshape(prod(shape), prod(shape)), right.ravel()).reshape(shape)
