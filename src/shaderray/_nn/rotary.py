"""Rotary position embedding."""

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import require_rank
from shaderray._array.assignment import as_value
from shaderray._array.conversion import as_arrays
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import TracedNumber, decide
from shaderray._nn.operands import finished, floats, require_fit
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math import transcendental


def turned(x: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    """Turn the first pairs of the last axis, one for each element of that of `cos` and `sin`. The rest stay."""
    pairs = cos.shape[-1]
    if 2 * pairs > x.shape[-1]:
        raise ValueError(f"rotary_embedding: an array of shape {x.shape} has fewer than {pairs} pairs to turn")
    part, is_first = x[..., : 2 * pairs], build.iota(2, x.device) == 0
    if interleaved:
        own = reshaped(part, (*x.shape[:-1], pairs, 2))
        other, cos, sin = own[..., ::-1], cos[..., None], sin[..., None]
    else:
        own = reshaped(part, (*x.shape[:-1], 2, pairs))
        other, cos, sin, is_first = own[..., ::-1, :], cos[..., None, :], sin[..., None, :], is_first[:, None]
    result = reshaped(own * cos + where(is_first, -other, other) * sin, part.shape)
    return result if part.shape == x.shape else concatenate([result, x[..., 2 * pairs :]], -1)


def _frequencies(x: Array, base: float) -> Array:
    pairs, is_odd = divmod(x.shape[-1], 2)
    if is_odd:
        raise ValueError(f"rotary_embedding: the last axis holds pairs, so shape {x.shape} needs `frequencies`")
    if not decide(base > 0):
        raise ValueError("rotary_embedding: base must be positive")
    powers = np.arange(pairs) / -max(pairs, 1)
    return base ** as_value(powers, x) if isinstance(base, TracedNumber) else as_value(base**powers, x)


def rotary_embedding(
    x: ArrayLike,
    positions: ArrayLike = None,
    *,
    base: float = 10000,
    frequencies: ArrayLike = None,
    interleaved: bool = False,
) -> Array:
    """Turn each pair of features of `x`, (..., length, depth), by its position times its frequency.

    `positions` broadcast to (..., length), and count from 0 by default. Pair `i` is the features `i` and `i + pairs`,
    or `2 * i` and `2 * i + 1` if `interleaved`. Its frequency is `base ** (-i / pairs)`, unless a vector of
    `frequencies` is given; features past those pairs stay as they are.

    >>> sr.nn.rotary_embedding([[1.0, 0.0], [1.0, 0.0]]).round(4).tolist()
    [[1.0, 0.0], [0.5403, 0.8415]]
    """
    name = "rotary_embedding"
    dtype, (x,) = floats(name, as_arrays(name, x, *(y for y in (positions, frequencies) if y is not None))[0])
    require_rank(x, 1 if positions is not None else 2, name)
    places = as_value(build.iota(x.shape[-2], x.device) if positions is None else positions, x, name)
    require_fit(name, "positions", places, x.shape[:-1])
    rates = _frequencies(x, base) if frequencies is None else as_value(frequencies, x, name)
    if rates.ndim != 1:
        raise ValueError(f"{name}: frequencies must be a vector, not of shape {rates.shape}")
    angles = places[..., None] * rates
    return finished(turned(x, transcendental.cos(angles), transcendental.sin(angles), decide(interleaved)), dtype)
