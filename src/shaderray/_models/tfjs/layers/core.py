"""Dense layers, embeddings, attention, and the layers that reshape or merge."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Any

import shaderray as sr
from shaderray._models.tfjs.layers.activations import linear
from shaderray._models.tfjs.layers.options import Activation, Inner, Masked, Weight, each_axis, masked, unmasked
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.tfjs.spatial import is_channels_first
from shaderray._models.values import Value

# These do something only in training.
IDLE = """
    ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise Identity RandomBrightness RandomContrast
    RandomFlip RandomHeight RandomRotation RandomTranslation RandomWidth RandomZoom SpatialDropout1D SpatialDropout2D
    SpatialDropout3D
""".split()


def biased(x: Value, bias: Value) -> Value:
    return x if bias is None else x + bias


def dense(x: Value, *, kernel: Weight, bias: Weight = None, activation: Activation = linear) -> Value:
    return activation(biased(sr.matmul(x.astype(kernel.dtype, copy=False), kernel), bias))


def embedding(x: Value, *, embeddings: Weight, mask_zero: bool = False) -> Value:
    return masked(sr.take(embeddings, x.astype(sr.int32, copy=False), 0), x != 0 if mask_zero else None)


def masking(x: Value, *, mask_value: float = 0) -> Value:
    mask = sr.any(x != mask_value, -1)
    return Masked(sr.where(mask[..., None], x, 0), mask)


def flatten(x: Value, *, data_format: str = "channels_last") -> Value:
    ordered = sr.moveaxis(x, 1, -1) if is_channels_first(data_format) and x.ndim > 1 else x
    return ordered.reshape(len(x), prod(x.shape[1:]))


def reshape(x: Value, *, target_shape: Sequence[int | None]) -> Value:
    return x.reshape(len(x), *(-1 if size is None else size for size in target_shape))


def time_distributed(x: Value, *, layer: Inner) -> Value:
    y = unmasked(layer(x.reshape(prod(x.shape[:2]), *x.shape[2:])))
    return y.reshape(*x.shape[:2], *y.shape[1:])


def category_encoding(x: Value, *, num_tokens: int, output_mode: str = "multi_hot") -> Value:
    hot = sr.nn.one_hot(x.astype(sr.int32, copy=False), num_tokens)
    if output_mode == "one_hot":
        return hot[..., 0, :] if x.ndim > 1 and x.shape[-1] == 1 else hot
    pooled: dict[str, Operator] = {"multi_hot": sr.max, "count": sr.sum}
    return pooled[output_mode](hot, -2)


def _merging(function: Operator) -> Operator:
    def merge(*inputs: Value) -> Value:
        rank = max(x.ndim for x in inputs)  # the batch axes stay together, and the rest broadcast
        return reduce(function, (x[:, *[None] * (rank - x.ndim)] for x in inputs))

    return merge


def concatenate(*inputs: Value, axis: int = -1, masks: Sequence[Value]) -> Value:
    joined = sr.concatenate(inputs, axis)
    if all(mask is None for mask in masks):
        return joined
    rank = next(mask.ndim for mask in masks if mask is not None)
    each = [sr.ones(x.shape[:rank], bool) if mask is None else mask for x, mask in zip(inputs, masks)]
    along = axis % joined.ndim
    return Masked(joined, sr.concatenate(each, along) if along < rank else reduce(sr.logical_and, each))


def dot(a: Value, b: Value, *, axes: Any, normalize: bool = False) -> Value:
    a, b = (sr.moveaxis(x, axis, -1) for x, axis in zip((a, b), each_axis(axes, 2), strict=True))
    if normalize:
        a, b = (unit_length(x) for x in (a, b))
    products = sr.matmul(a.reshape(len(a), -1, a.shape[-1]), b.reshape(len(b), -1, b.shape[-1]).mT)
    return products.reshape(len(a), *(a.shape[1:-1] + b.shape[1:-1] or (1,)))


def unit_length(x: Value, *, axis: Any = -1) -> Value:
    return x / sr.sqrt(sr.maximum(sr.sum(x * x, tuple(each_axis(axis, 1)), keepdims=True), 1e-12))


def multi_head_attention(
    query: Value,
    value: Value,
    key: Value = None,
    *,
    query__kernel: Weight,
    key__kernel: Weight,
    value__kernel: Weight,
    attention_output__kernel: Weight,
    query__bias: Weight = None,
    key__bias: Weight = None,
    value__bias: Weight = None,
    attention_output__bias: Weight = None,
    use_causal_mask: bool = False,
    attention_mask: Value = None,
    masks: Sequence[Value],
) -> Value:
    if query.ndim != 3:
        raise NotImplementedError(f"attention is over one axis of steps, and not in the shape {query.shape}")
    heads = [
        sr.swapaxes(biased(sr.tensordot(x, kernel, 1), bias), 1, 2)
        for x, kernel, bias in (
            (query, query__kernel, query__bias),
            (value if key is None else key, key__kernel, key__bias),
            (value, value__kernel, value__bias),
        )
    ]
    limits = [mask[:, None, :] if k else mask[:, :, None] for k, mask in enumerate(masks) if mask is not None]
    limits += [] if attention_mask is None else [attention_mask != 0]
    limits += [sr.tri(query.shape[1], value.shape[1], dtype=bool)] if use_causal_mask else []
    # A finite penalty, so that a query which may see no key gets the mean of them all, as in Keras.
    penalties = (~reduce(sr.logical_and, limits))[..., None, :, :] * sr.float32(-1e9) if limits else None
    mixed = sr.swapaxes(sr.nn.attention(*heads, mask=penalties), 1, 2)
    return masked(biased(sr.tensordot(mixed, attention_output__kernel, 2), attention_output__bias), masks[0])


LAYERS: dict[str, Operator] = {
    **dict.fromkeys(IDLE, linear),
    "Add": _merging(sr.add),
    "Average": lambda *inputs: _merging(sr.add)(*inputs) / len(inputs),
    "CategoryEncoding": category_encoding,
    "Concatenate": concatenate,
    "Dense": dense,
    "Dot": dot,
    "Embedding": embedding,
    "Flatten": flatten,
    "Masking": masking,
    "Maximum": _merging(sr.maximum),
    "Minimum": _merging(sr.minimum),
    "MultiHeadAttention": multi_head_attention,
    "Multiply": _merging(sr.multiply),
    "Permute": lambda x, *, dims: sr.transpose(x, (0, *dims)),
    "RepeatVector": lambda x, *, n: sr.broadcast_to(x[:, None], (len(x), n, *x.shape[1:])),
    "Reshape": reshape,
    "Subtract": lambda a, b: _merging(sr.subtract)(a, b),
    "TimeDistributed": time_distributed,
    "UnitNormalization": unit_length,
}
