"""The gradients of the factorisations, in terms of their factors.

They are written, as is usual, with adjoints and conjugated cotangents; `conjugated` turns that into our convention.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from shaderray._array.ndarray import Array
from shaderray._numpy.custom_gradients import Rule, is_differentiated
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.linalg.matmul import multiplied
from shaderray._numpy.linalg.stacks import numbering
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.unused_gradients import any_used, if_used


def stacked(rule: Rule) -> Rule:
    """Return a rule for stacks, by which a matrix whose results are unused gets zeros, though it be singular or NaN."""

    def of_used(cotangent: Any, *args: Any, **options: Any) -> Array:
        term = rule(cotangent, *args, **options)
        batch, parts = term.shape[:-2], cotangent if isinstance(cotangent, tuple) else (cotangent,)
        used = [any_used(x, tuple(range(len(batch), x.ndim))) for x in parts if x is not None and x.size]
        return if_used(reduce(or_, (reshaped(x, (*batch, 1, 1)) for x in used)), term)

    return of_used


def conjugated(rule: Callable[..., Array]) -> Rule:
    def converted(cotangent: Any, *args: Any, **options: Any) -> Array:
        mirror = tuple(part.conj() for part in cotangent) if isinstance(cotangent, tuple) else cotangent.conj()
        return rule(mirror, *args, **options).conj()

    return converted


def adjoint(x: Array) -> Array:
    return x.conj().mT


def chain(first: Array, *others: Array) -> Array:
    for other in others:
        first = multiplied(first, other)
    return first


def from_lower(x: Array) -> Array:
    """Return the Hermitian matrices that have the lower triangles of `x`."""
    rows, columns = numbering(x)
    return where(rows > columns, x, where(rows == columns, x.real, adjoint(x)))


def as_read(x: Array, is_upper: bool = False) -> Array:
    """Return the argument of a function that reads one triangle, such that the other gets no gradient."""
    return x if not is_differentiated(x) else from_lower(adjoint(x) if is_upper else x)


def _over(x: Array, gap: Array) -> Array:
    """Divide. A gap of zero does no harm where nothing depends on the vectors that it leaves open."""
    return where((x == 0) & (gap == 0), 0, x / gap)


def _gaps(values: Array) -> Array:
    return values[..., None, :] - values[..., None]


def _with_diagonal(x: Array, diagonal: Array) -> Array:
    rows, columns = numbering(x)
    return where(rows == columns, diagonal[..., None, :], x)


def _diagonal(x: Array) -> Array:
    return x.diagonal(0, -2, -1)


def of_cholesky(cotangent: Array, lower: Array, inverse: Array) -> Array:
    rows, columns = numbering(lower)
    inner = multiplied(adjoint(lower), where(rows >= columns, cotangent, 0))
    return chain(adjoint(inverse), 0.5 * from_lower(inner), inverse)


def of_qr(cotangents: tuple[Array, Array], q: Array, r: Array, inverse: Array) -> Array:
    inner = from_lower(multiplied(r, adjoint(cotangents[1])) - multiplied(adjoint(cotangents[0]), q))
    return multiplied(cotangents[0] + multiplied(q, inner), adjoint(inverse))


@stacked
@conjugated
def of_eigh(cotangents: tuple[Array, Array], results: tuple[Array, Array], *args: Any, **options: Any) -> Array:
    values, vectors = results
    turns = multiplied(adjoint(vectors), cotangents[1])
    inner = _with_diagonal(_over(0.5 * (turns - adjoint(turns)), _gaps(values)), cotangents[0])
    return chain(vectors, inner, adjoint(vectors))


def of_eig(cotangents: tuple[Array, Array], values: Array, vectors: Array, inverse: Array) -> Array:
    turns = multiplied(adjoint(vectors), cotangents[1])
    turns = turns - multiplied(adjoint(vectors), vectors) * _diagonal(turns).real[..., None, :]  # they stay unit long
    return chain(adjoint(inverse), _with_diagonal(_over(turns, _gaps(values).conj()), cotangents[0]), adjoint(vectors))


@stacked
@conjugated
def of_svd(cotangents: tuple[Array, ...], results: tuple[Array, ...], *args: Any, **options: Any) -> Array:
    (to_u, to_s, to_vh), (u, s, vh) = cotangents, results
    across, down = s[..., None, :], s[..., None]
    left, right = multiplied(adjoint(u), to_u), multiplied(vh, adjoint(to_vh))
    turns = (left - adjoint(left)) * across + down * (right - adjoint(right))
    diagonal = to_s + 1j * _over(_diagonal(left).imag, s) if u.dtype.kind == "c" else to_s
    total = chain(u, _with_diagonal(_over(turns, _gaps(s) * (across + down)), diagonal), vh)
    if u.shape[-2] > vh.shape[-1]:
        return total + multiplied(_over(to_u - multiplied(u, left), across), vh)
    if u.shape[-2] < vh.shape[-1]:
        return total + multiplied(u, _over(to_vh - multiplied(adjoint(right), vh), down))
    return total


@stacked
@conjugated
def of_pinv(cotangent: Array, inverse: Array, a: Array, *args: Any) -> Array:
    """This holds where the rank stays as it is, and whether or not singular values repeat."""
    mirror = adjoint(inverse)
    left, right = chain(adjoint(cotangent), inverse, mirror), chain(mirror, inverse, adjoint(cotangent))
    outside = left - multiplied(a, multiplied(inverse, left)) + right - chain(right, inverse, a)
    return outside - chain(mirror, cotangent, mirror)
