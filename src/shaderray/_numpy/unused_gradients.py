"""Keeps what a result does not depend on out of its gradient.

The cotangent of such an element is zero, while its derivative may be infinite or NaN. So in a rule, zero times anything
is zero. Only a term that is NaN is replaced: any other stays a function of its cotangent, as second derivatives need
where that cotangent just passes through zero.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from itertools import starmap
from math import inf
from operator import or_

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._graph.view import Shape
from shaderray._numpy.custom_gradients import followers, has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import isfinite

# Rules are called through whatever `vmap` and `jit` have wrapped around them, so this cannot be an argument.
_is_spoilt: ContextVar[Callable[[], Array]] = ContextVar("is_spoilt")  # whether a used result is not finite


def is_ordinary(x: Array) -> bool:
    """Tell whether `x` is a fixed number that is finite and not zero, so that a product with it needs no test."""
    node = x._cell.node
    is_fixed = node.op == primitives.SCALAR and type(node.attr) is np.ndarray and x.dtype == node.dtype
    return is_fixed and 0 < abs(node.attr.item()) < inf


def if_used(cotangent: Array, term: Array) -> Array:
    """Return `term`, which is proportional to `cotangent`, with 0 for NaN where that is zero."""
    dtype = term.dtype
    if is_ordinary(cotangent) or dtype.kind not in "fc":
        return term
    if cotangent.dtype != dtype:
        cotangent = build.cast(build.cast(cotangent, BOOL), dtype)  # a narrower dtype might make it zero
    return build.apply(primitives.IF_USED, dtype, cotangent, term)


def weighted(cotangent: Array, derivative: Array) -> Array:
    """Return the product, which is zero wherever `cotangent` is."""
    return if_used(cotangent, cotangent * derivative)


def times(a: Array, b: Array) -> Array:
    """Return the product, which is zero wherever either factor is.

    It is not for a factor that may have underflowed, where that would hide a gradient that is lost.
    """
    dtype = np.promote_types(a.dtype, b.dtype)
    if is_ordinary(a) or is_ordinary(b) or dtype.kind not in "fc":
        return a * b
    return build.apply(primitives.TIMES, dtype, build.cast(a, dtype), build.cast(b, dtype))


def any_used(cotangent: Array, axes: Shape) -> Array:
    """Tell whether there is an element other than zero along `axes`, which stay with size 1."""
    is_used = build.cast(cotangent, BOOL)
    if all(is_used.shape[axis] == 1 for axis in axes):
        return is_used
    kept = [axis for axis in range(is_used.ndim) if axis not in axes]
    found = build.reduce("maximum", view_of(is_used, is_used._view.transpose([*kept, *axes])), len(axes))
    return reshaped(found, tuple(1 if axis in axes else size for axis, size in enumerate(is_used.shape)))


@contextmanager
def pulling_back(seeds: list[tuple[Array, Array]]) -> Iterator[None]:
    """Tell the rules of products the function's results, each with its cotangent."""

    def spoils(result: Array, cotangent: Array) -> Array:
        is_bad = ~isfinite(result) if is_ordinary(cotangent) else ~isfinite(result) & build.cast(cotangent, BOOL)
        return reshaped(any_used(is_bad, tuple(range(is_bad.ndim))), ())

    token = _is_spoilt.set(cache(lambda: reduce(or_, starmap(spoils, seeds))))
    try:
        yield
    finally:
        _is_spoilt.reset(token)


def by_used(cotangent: Array, factor: Array, product: Callable[[Array], Array]) -> Array:
    """Return `product(factor)`, a matrix product with `cotangent`, without the entries that are unused and not finite.

    A product has no test for each of its terms, and finding the unused rows would take a pass over the cotangent. But
    a used entry that is not finite makes the function's result so too. If that is finite, they can all be left out.
    """
    if not factor.size or is_ordinary(factor) or is_ordinary(cotangent):
        return product(factor)
    is_spoilt, is_finite = _is_spoilt.get()(), isfinite(factor)
    mapping = [trace for trace in followers() if not trace.differentiates and trace.follows(is_spoilt._cell.node)]
    if all(trace.follows(factor._cell.node) for trace in mapping):
        return product(where(is_finite | is_spoilt, factor, 0))
    # The examples of a `vmap` share the factor, and two products cost less than a copy of it for each.
    return where(is_spoilt, product(factor), product(where(is_finite, factor, 0)))


@has_gradient(lambda g, _, size: where(size == 0, 0, g))
def flat_at_zero(size: Array) -> Array:
    """Return `size`, with no gradient where it is zero. That is the tip of a cone, once its root is taken."""
    return size
