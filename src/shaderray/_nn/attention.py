"""Scaled dot-product attention."""

from math import inf, sqrt
from typing import Any

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide, type_of
from shaderray._nn.operands import finished, floats, require_fit
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.transcendental import exp
from shaderray._numpy.reductions import sums_extremes
from shaderray._scipy.special.softmax import of_softmax


@has_gradient(of_softmax)
def shares(scores: Array) -> Array:
    """As softmax, but a row that is wholly masked gives zeros."""
    top = sums_extremes.max(scores, -1, keepdims=True, initial=None if scores.size else 0)
    is_masked = top == -inf
    terms = exp(scores - where(is_masked, 0, top))
    return terms * where(is_masked, 0, 1 / sums_extremes.sum(terms, -1, keepdims=True))


def _heads_in_group(query: Array, key: Array, value: Array) -> int:
    if min(query.ndim, key.ndim, value.ndim) > 2 and (groups := key.shape[-3]) == value.shape[-3] > 0:
        share, rest = divmod(query.shape[-3], groups)
        if share and not rest:
            return share
    raise ValueError(
        "attention: grouped arrays are (..., heads, length, depth), with a multiple of the key's and value's heads in "
        f"the query, not {query.shape}, {key.shape} and {value.shape}"
    )


def _by_group(x: Array, share: int) -> Array:
    if share == 1:
        return x
    *batch, heads, rows, columns = x.shape
    return reshaped(x, (*batch, heads // share, share * rows, columns))


def by_head(a: Array, b: Array, share: int) -> Array:
    """Return `a @ b`, where `share` heads of `a` have one of `b`. Those make one matrix, so nothing is repeated."""
    product: Array = _by_group(a, share) @ b
    return product if share == 1 else reshaped(product, (*product.shape[:-3], *a.shape[-3:-1], b.shape[-1]))


def _offset_for(scores: Array, offset: Any) -> Any:
    if type_of(offset) is int:  # it stays weakly typed, so that the mask needs no 64-bit integers
        return offset
    _, offsets = as_arrays("attention", scores, offset)
    if offsets.dtype.kind not in "iu":
        raise TypeError(f"attention: offset must hold integers, not {offsets.dtype}")
    require_fit("attention", "offset", offsets, scores.shape[:-2])
    return offsets[..., None, None]


def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    mask: ArrayLike = None,
    causal: bool = False,
    scale: float | None = None,
    offset: ArrayLike = None,
    grouped: bool = False,
) -> Array:
    """Return `softmax(scale * query @ key.mT) @ value`, for arrays of shape (..., length, depth).

    The leading axes, such as batch and heads, broadcast. `scale` is by default `1 / sqrt(depth)`. A `mask` broadcasts
    to (..., queries, keys): bools say which keys may be seen, and floats are added to the scores. If `causal`, query
    `i` sees no key after key `i + offset`: with a cache, `offset` is the number of keys before the first query's own.
    It is 0 by default, and broadcasts to the leading axes. A query that sees no key gives zeros.

    If `grouped`, the last leading axis holds heads, and each head of keys and values serves several successive heads
    of queries.

    >>> sr.nn.attention(sr.ones((2, 1)), sr.ones((2, 1)), [[1.0], [3.0]], causal=True).tolist()
    [[1.0], [2.0]]
    """
    name = "attention"
    dtype, (query, key, value) = floats(name, query, key, value)
    if (
        min(query.ndim, key.ndim, value.ndim) < 2
        or query.shape[-1] != key.shape[-1]
        or key.shape[-2] != value.shape[-2]
    ):
        raise ValueError(
            f"{name}: query, key and value need the shapes (..., queries, depth), (..., keys, depth) and "
            f"(..., keys, any), not {query.shape}, {key.shape} and {value.shape}"
        )
    if offset is not None and not decide(causal):
        raise ValueError(f"{name}: an offset moves the causal mask, so it needs causal=True")
    share = _heads_in_group(query, key, value) if decide(grouped) else 1
    scale = 1 / sqrt(max(query.shape[-1], 1)) if scale is None else scale
    build.broadcast_shapes([(*x.shape[:-2], 1, 1) for x in (_by_group(query, share), key, value)], name)
    scores = by_head(query, key.mT, share) * as_value(scale, query, name)
    if mask is not None:
        _, mask = as_arrays(name, scores, mask)
        if mask.dtype.kind not in "bf":
            raise TypeError(f"{name}: a mask holds bools, or floats to add to the scores, not {mask.dtype}")
        require_fit(name, "mask", mask, scores.shape)
        scores = where(mask, scores, -inf) if mask.dtype.kind == "b" else scores + build.cast(mask, scores.dtype)
    if decide(causal):
        queries, keys = (build.iota(size, scores.device) for size in scores.shape[-2:])
        ahead = keys - queries[:, None]
        scores = where(ahead <= (0 if offset is None else _offset_for(scores, offset)), scores, -inf)
    return finished(by_head(shares(scores), value, share), dtype)
