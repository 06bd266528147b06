"""onnxruntime's attention operators, and its rotary embedding. Heads are (batch, heads, length, depth)."""

from math import inf, sqrt
from typing import Any, Literal, NamedTuple

import shaderray as sr
from shaderray import Array
from shaderray._array.arguments import unless
from shaderray._array.conversion import widened
from shaderray._models.onnx.operators.fused import biased
from shaderray._models.onnx.operators.shapes import padded
from shaderray._models.onnx.table import Number, operator
from shaderray._nn.attention import by_head, shares
from shaderray._nn.rotary import turned

HIDDEN_SCORE = -10000


def _heads(x: Array, count: int) -> Array:
    batch, length, width = x.shape
    if count < 1 or width % count:
        raise ValueError(f"shape {x.shape} does not hold {count} heads")
    return x.reshape(batch, length, count, width // count).swapaxes(1, 2)


def _joined(heads: Array) -> Array:
    batch, count, length, depth = heads.shape
    return heads.swapaxes(1, 2).reshape(batch, length, count * depth)


def _counting(count: int) -> Array:
    return sr.arange(count, dtype=sr.int32)


def _seen(mask: Array, batch: int, keys: int) -> Array:
    """A mask holds where each example ends, and perhaps then where each starts; or else a flag for each key."""
    if mask.shape in ((batch,), (2 * batch,)):
        ends, *starts = mask.reshape(-1, batch, 1, 1, 1)
        return (_counting(keys) < ends) & (_counting(keys) >= (starts[0] if starts else 0))
    if mask.ndim not in (2, 3):
        raise ValueError(f"shape {mask.shape} is no mask for {batch} examples of {keys} keys")
    return (mask[:, None, None] if mask.ndim == 2 else mask[:, None]) > 0


class Scoring(NamedTuple):
    heads: int
    scale: float  # 0 for the usual one
    is_causal: int
    hidden_score: float  # is added where a mask hides a key


def _attended(
    query: Array, key: Array, value: Array, mask: Array | None, bias: Array | None, earlier: int, scoring: Scoring
) -> Array:
    added = None if bias is None else widened(bias)
    if mask is not None:
        hidden = sr.where(_seen(mask, len(key), key.shape[2]), sr.float32(0), sr.float32(scoring.hidden_score))
        added = biased(hidden, added)
    causal: dict[str, Any] = {"causal": True, "offset": earlier} if scoring.is_causal and query.shape[2] > 1 else {}
    return _joined(sr.nn.attention(query, key, value, mask=added, scale=scoring.scale or None, **causal))


def self_attention(
    projected: Array,
    mask: Array | None,
    past: Array | None,
    bias: Array | None,
    scoring: Scoring,
    outputs: int,
    sizes: list[int] | None = None,
) -> tuple[Array, ...]:
    """`projected` holds the queries, keys and values side by side."""
    cuts = 3 if sizes is None else [sizes[0], sum(sizes[:2])]
    query, key, value = (_heads(part, scoring.heads) for part in sr.split(projected, cuts, -1))
    if past is not None:
        key, value = (sr.concatenate(pair, 2) for pair in zip(past, (key, value), strict=True))
    y = _attended(query, key, value, mask, bias, key.shape[2] - query.shape[2], scoring)
    return (y, sr.stack([key, value])) if outputs > 1 else (y,)


@operator("com.microsoft.Attention")
def attention(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    mask: Array | None = None,
    past: Array | None = None,
    attention_bias: Array | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
    mask_filter_value: float = HIDDEN_SCORE,
    qkv_hidden_sizes: list[int] | None = None,
    rotary_embedding_dim: int = 0,
    scale: float = 0,
    unidirectional: int = 0,
    outputs: int,
) -> tuple[Array, ...]:
    scoring = Scoring(num_heads, scale, unidirectional, mask_filter_value)
    return self_attention(biased(x @ weights, bias), mask, past, attention_bias, scoring, outputs, qkv_hidden_sizes)


def _apart(packed: Array, count: int) -> list[Array]:
    if packed.ndim != 5 or packed.shape[3] != count:
        raise ValueError(f"a packed input is (batch, length, heads, {count}, depth), not {packed.shape}")
    return [part.reshape(*packed.shape[:2], -1) for part in sr.unstack(packed, axis=3)]


@operator("com.microsoft.MultiHeadAttention", most_outputs=3)
def multi_head_attention(
    query: Array,
    key: Array | None = None,
    value: Array | None = None,
    bias: Array | None = None,
    mask: Array | None = None,
    attention_bias: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = HIDDEN_SCORE,
    scale: float = 0,
    unidirectional: int = 0,
) -> tuple[Array, ...]:
    if key is None:
        query, key, value = _apart(query, 3)
    elif value is None:
        key, value = _apart(key, 2)
    width = query.shape[-1]
    biases = [None] * 3 if bias is None else sr.split(bias, [width, 2 * width])
    # Keys and values that come as heads are those of an earlier call, and have their bias.
    query, key, value = (
        x if x.ndim == 4 else _heads(biased(x, own), num_heads) for x, own in zip((query, key, value), biases)
    )
    if past_key is not None:
        key, value = sr.concatenate([past_key, key], 2), sr.concatenate([past_value, value], 2)
    earlier = 0 if past_key is None else past_key.shape[2]
    scoring = Scoring(num_heads, scale, unidirectional, mask_filter_value)
    return _attended(query, key, value, mask, attention_bias, earlier, scoring), key, value


def _rotated(heads: Array, positions: Array, cos: Array, sin: Array, interleaved: int) -> Array:
    """`positions` are (batch, length), and choose rows of `cos` and `sin`."""
    cos, sin = (widened(sr.take(table, positions, 0))[:, None] for table in (cos, sin))
    return turned(widened(heads), cos, sin, bool(interleaved)).astype(heads.dtype, copy=False)


@operator("com.microsoft.RotaryEmbedding")
def rotary_embedding(
    x: Array,
    positions: Array,
    cos: Array,
    sin: Array,
    *,
    interleaved: int = 0,
    is_packed_batching: Literal[0] = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: Literal[1] = 1,
) -> Array:
    pairs = rotary_embedding_dim // 2 or cos.shape[1]
    heads = x if x.ndim == 4 else _heads(x, num_heads or x.shape[2] // (2 * pairs))
    if positions.size == 1:  # that of the first token
        positions = positions.reshape(1, 1) + _counting(heads.shape[2])
    y = _rotated(heads, positions, cos[:, :pairs], sin[:, :pairs], interleaved)
    return y if x.ndim == 4 else _joined(y)


def _cached(past: Array | None, new: Array, starts: Array, length: int) -> Array:
    """Return `length` rows for each head: those of `past` up to its example's start, then the `new`, then zeros."""
    rows, count = _counting(length)[:, None] - starts, new.shape[2]
    fresh = new if count == 1 else sr.gather(new, sr.clip(rows[:, 0, :, 0], 0, count - 1), axis=2, batch_dims=1)
    old = 0 if past is None else padded(past, [(0, 0), (0, 0), (0, length - past.shape[2]), (0, 0)])
    return sr.where(rows < 0, old, sr.where(rows < count, fresh, 0))


@operator("com.microsoft.GroupQueryAttention", most_outputs=3)
def group_query_attention(
    query: Array,
    key: Array | None,
    value: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    last_places: Array,
    total_length: Number,
    cos: Array | None = None,
    sin: Array | None = None,
    positions: Array | None = None,
    attention_bias: Array | None = None,
    head_sink: Array | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: Literal[1] = 1,
    do_rotary: int = 0,
    k_quant_type: Literal["NONE"] = "NONE",
    local_window_size: int = -1,
    qk_output: Literal[0] = 0,
    rotary_interleaved: int = 0,
    scale: float = 0,
    sliding_window_cache: Literal[0] = 0,
    smooth_softmax: int = -1,
    softcap: float = 0,
    v_quant_type: Literal["NONE"] = "NONE",
) -> tuple[Array, ...]:
    if kv_num_heads < 1 or num_heads % kv_num_heads:
        raise ValueError(f"{num_heads} heads do not make {kv_num_heads} groups")
    if key is None or value is None:
        query, key, value = sr.split(_heads(query, num_heads + 2 * kv_num_heads), [num_heads, -kv_num_heads], 1)
    else:
        query, key, value = _heads(query, num_heads), _heads(key, kv_num_heads), _heads(value, kv_num_heads)
    batch, _, count, depth = query.shape
    length, last = max(total_length, 0 if past_key is None else past_key.shape[2]), last_places.reshape(batch, 1, 1, 1)
    # A first prompt is padded on the right. Later tokens end at the last place of their example.
    starts = sr.zeros_like(last) if count == total_length else last + 1 - count
    error = ValueError(f"GroupQueryAttention: seqlens_k does not fit {count} new tokens and {length} in all")
    starts = unless((starts < 0) | (last < 0) | (last >= length), starts, error)
    places = starts + _counting(count)[:, None]
    if do_rotary:
        if cos is None or sin is None:
            raise ValueError("do_rotary needs the tables of cosines and sines")
        if positions is None:
            positions = places[:, 0, :, 0]
        elif count == total_length:
            positions = positions.reshape(-1)[:1] + _counting(count)[None]
        query, key = (_rotated(x, positions, cos, sin, rotary_interleaved) for x in (query, key))
    key, value = _cached(past_key, key, starts, length), _cached(past_value, value, starts, length)

    share, keys = num_heads // kv_num_heads, _counting(length)
    scores = by_head(widened(query), widened(key).mT, share) * (scale or 1 / sqrt(depth))
    scores = softcap * sr.tanh(scores / softcap) if softcap > 0 else scores
    if attention_bias is not None:
        scores = scores + padded(attention_bias, [(0, 0)] * 3 + [(0, length - attention_bias.shape[-1])])
    is_seen = (keys <= places) & (keys <= last)
    is_seen = is_seen & (keys > places - local_window_size) if local_window_size > 0 else is_seen
    scores = sr.where(is_seen, scores, -inf)
    if head_sink is not None or smooth_softmax == 1:  # one more score, whose share goes to no value
        sink = sr.asarray(0 if head_sink is None else head_sink[:, None, None], scores.dtype)
        scores = sr.concatenate([scores, sr.broadcast_to(sink, (*scores.shape[:3], 1))], -1)
    mixed = by_head(shares(scores)[..., :length], widened(value), share)
    return _joined(mixed).astype(query.dtype, copy=False), key, value
