"""Scaled dot-product attention."""

from math import inf, sqrt

from shaderray._array import build
from shaderray._array.assignment import as_value
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._nn.operands import finished, floats, require_fit
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.math.transcendental import exp
from shaderray._numpy.reductions import sums_extremes
from shaderray._scipy.special.softmax import of_softmax


@has_gradient(of_softmax)
def _weights(scores: Array) -> Array:
    """As softmax, but a row that is wholly masked gives zeros."""
    top = sums_extremes.max(scores, -1, keepdims=True, initial=None if scores.size else 0)
    is_masked = top == -inf
    terms = exp(scores - where(is_masked, 0, top))
    return terms * where(is_masked, 0, 1 / sums_extremes.sum(terms, -1, keepdims=True))


def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    mask: ArrayLike = None,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """Return `softmax(scale * query @ key.mT) @ value`, for arrays of shape (..., length, depth).

    The leading axes, such as batch and heads, broadcast. `scale` is by default `1 / sqrt(depth)`. A `mask` broadcasts
    to (..., queries, keys): bools say which keys may be seen, and floats are added to the scores. If `causal`, query
    `i` sees no key after key `i`. A query that sees no key gives zeros.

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
    build.broadcast_shapes([(*x.shape[:-2], 1, 1) for x in (query, key, value)], name)
    scale = 1 / sqrt(max(query.shape[-1], 1)) if scale is None else scale
    scores = query @ key.mT * as_value(scale, query, name)
    if mask is not None:
        _, mask = as_arrays(name, scores, mask)
        if mask.dtype.kind not in "bf":
            raise TypeError(f"{name}: a mask holds bools, or floats to add to the scores, not {mask.dtype}")
        require_fit(name, "mask", mask, scores.shape)
        scores = where(mask, scores, -inf) if mask.dtype.kind == "b" else scores + build.cast(mask, scores.dtype)
    if decide(causal):
        queries, keys = (build.iota(size, scores.device) for size in scores.shape[-2:])
        scores = where(queries[:, None] >= keys, scores, -inf)
    return finished(_weights(scores) @ value, dtype)
