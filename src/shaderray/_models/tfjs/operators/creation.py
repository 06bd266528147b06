"""Arrays made from a shape: filled, counted or drawn at random."""

from math import ceil, erf, sqrt

import shaderray as sr
from shaderray._models.tfjs.nodes import Type
from shaderray._models.tfjs.signatures import Operator
from shaderray._models.values import Value, known_item, known_list


def arange(start: Value, limit: Value, delta: Value) -> Value:
    first, last, step = map(known_item, (start, limit, delta))
    if step == 0 or (last - first) * step < 0:
        raise ValueError(f"steps of {step} do not lead from {first} to {last}")
    # The count is rounded as the dtype rounds: in float32, 0.3 is three steps of 0.1, and not a little more.
    count = -((first - last) // step) if start.dtype.kind == "i" else ceil(start.dtype.type((last - first) / step))
    return first + sr.arange(count, dtype=start.dtype) * step


def linspace(start: Value, stop: Value, count: Value) -> Value:
    steps = sr.arange(known_item(count), dtype=start.dtype)
    return start + steps * (sr.subtract(stop, start) / max(len(steps) - 1, 1))


def one_hot(indices: Value, depth: Value, on: Value, off: Value, *, axis: int = -1) -> Value:
    return sr.where(sr.nn.one_hot(indices, known_item(depth), axis=axis, dtype=bool), on, off)


def uniform(shape: Value, *, rng: sr.random.Generator) -> Value:
    return rng.random(known_list(shape), sr.float32)


def uniform_integers(shape: Value, low: Value, high: Value, *, rng: sr.random.Generator) -> Value:
    return rng.integers(known_item(low), known_item(high), known_list(shape), sr.int32)


def truncated_normal(shape: Value, *, rng: sr.random.Generator) -> Value:
    """Draw within two standard deviations, by inverting the distribution function."""
    return sqrt(2) * sr.special.erfinv((2 * uniform(shape, rng=rng) - 1) * erf(sqrt(2)))


def multinomial(logits: Value, count: Value, *, rng: sr.random.Generator) -> Value:
    """Draw classes as the largest of the logits with Gumbel noise."""
    noise = -sr.log(-sr.log(rng.random((len(logits), known_item(count), logits.shape[1]), sr.float32)))
    return sr.argmax(logits[:, None] + noise, -1).astype(sr.int32)


def empty(shape: Value, *, dtype: Type) -> Value:
    return sr.zeros(known_list(shape), dtype.dtype)


OPERATORS: dict[str, Operator] = {
    "Empty": empty,
    "Fill": lambda shape, value: sr.broadcast_to(value, known_list(shape)),
    "LinSpace": linspace,
    "Multinomial": multinomial,
    "OneHot": one_hot,
    "OnesLike": lambda x: sr.ones(x.shape, x.dtype),
    "RandomStandardNormal": lambda shape, *, rng: rng.standard_normal(known_list(shape), sr.float32),
    "RandomUniform": uniform,
    "RandomUniformInt": uniform_integers,
    "Range": arange,
    "TruncatedNormal": truncated_normal,
    "ZerosLike": lambda x: sr.zeros(x.shape, x.dtype),
}
