"""Keeps what a result does not depend on out of its gradient.

The cotangent of such an element is zero, while its derivative may be infinite or NaN. So in a rule, zero times anything
is zero. Only a term that is NaN is replaced: any other stays a function of its cotangent, as second derivatives need
where that cotangent just passes through zero.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph import primitives
from shaderray._graph.dtypes import BOOL
from shaderray._graph.view import Shape
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import isfinite

# Rules are called through whatever `vmap` and `jit` have wrapped around them, so this cannot be an argument.
_is_selected = ContextVar("is_selected", default=True)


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
def selecting(is_selected: bool) -> Iterator[None]:
    """Tell the rules whether their result is read only through selections, such as slices, indices and `where`."""
    token = _is_selected.set(is_selected)
    try:
        yield
    finally:
        _is_selected.reset(token)


def cleared(factor: Array, is_used: Callable[[], Array]) -> Array:
    """Return a factor of a matrix product with a cotangent, made finite where it meets only zeros.

    The product has no test for each of its terms, and finding those places takes a pass over the cotangent. So that is
    done only behind a selection.
    """
    if not _is_selected.get() or not factor.size or is_ordinary(factor):
        return factor
    return where(is_used() | isfinite(factor), factor, 0)


@has_gradient(None, lambda g, _, mask, *__: where(mask, g, 0), lambda g, _, mask, *__: where(mask, 0, g))
def piecewise(mask: Array, x: ArrayLike, y: ArrayLike) -> Array:
    """Return `where(mask, x, y)`, for a caller that drops no whole row by it. It does not count as a selection."""
    return where(mask, x, y)


@has_gradient(lambda g, _, size: where(size == 0, 0, g))
def flat_at_zero(size: Array) -> Array:
    """Return `size`, with no gradient where it is zero. That is the tip of a cone, once its root is taken."""
    return size
