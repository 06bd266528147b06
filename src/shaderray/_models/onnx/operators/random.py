"""Random draws. `rng` is the node's own generator if it has a `seed`, and else that of `sr.random`."""

from collections.abc import Sequence

import numpy as np

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._graph.dtypes import FLOAT32, DType
from shaderray._models.onnx.table import operator
from shaderray._models.values import Value
from shaderray.random import Generator


def _drawn_as(dtype: DType) -> DType:
    if dtype.kind != "f":
        raise ValueError(f"draws are floats, not {dtype}")
    return np.result_type(dtype, FLOAT32)


@operator("RandomNormal")
def normal(*, shape: Sequence[int], dtype: DType = FLOAT32, mean: float = 0, scale: float = 1, rng: Generator) -> Array:
    return sr.asarray(rng.standard_normal(tuple(shape), _drawn_as(dtype)) * scale + mean, dtype)


@operator("RandomUniform")
def uniform(*, shape: Sequence[int], dtype: DType = FLOAT32, low: float = 0, high: float = 1, rng: Generator) -> Array:
    draws = sr.asarray(rng.random(tuple(shape), _drawn_as(dtype)) * (high - low) + low, dtype)
    # Rounding may reach the upper end, which is not in the range.
    return sr.minimum(draws, np.nextafter(dtype.type(high), dtype.type(low))) if low < high else draws


@operator("RandomNormalLike")
def normal_like(x: Value, *, dtype: DType | None = None, rng: Generator, **law: float) -> Array:
    return normal(shape=x.shape, dtype=x.dtype if dtype is None else dtype, rng=rng, **law)


@operator("RandomUniformLike")
def uniform_like(x: Value, *, dtype: DType | None = None, rng: Generator, **law: float) -> Array:
    return uniform(shape=x.shape, dtype=x.dtype if dtype is None else dtype, rng=rng, **law)


@operator("Bernoulli")
def bernoulli(chances: Array, *, dtype: DType | None = None, rng: Generator) -> Array:
    is_one = rng.random(chances.shape, _drawn_as(chances.dtype)) < chances
    return sr.asarray(is_one, chances.dtype if dtype is None else dtype)


@operator("Multinomial")
def multinomial(logits: Array, *, dtype: DType | None = None, sample_size: int = 1, rng: Generator) -> Array:
    totals = sr.cumsum(sr.nn.softmax(widened(logits)), -1)[:, None]
    draws = rng.random((len(logits), sample_size, 1), totals.dtype) * totals[..., -1:]
    return sr.sum(totals[..., :-1] <= draws, -1, np.int32 if dtype is None else dtype)
