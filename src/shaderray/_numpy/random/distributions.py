"""From random bits to numbers. These formulas define the streams of docs/random.md, so none may change."""

from math import tau

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT32, FLOAT64, UINT64, DType
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.formulas import formula
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._numpy.math.transcendental import log
from shaderray._numpy.random.stream import Stream
from shaderray._runtime.backend import Device


def _fraction(bits: Array, dtype: DType) -> Array:
    return build.apply("random_fraction", dtype, bits)


def _negative_log(bits: Array, dtype: DType) -> Array:
    return abs(log(build.apply("random_positive_fraction", dtype, bits)))


def uniform(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    return _fraction(stream.draw(shape, device)[0], dtype)


def exponential(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    return _negative_log(stream.draw(shape, device)[0], dtype)


@formula
def _box_muller(radius: Array, *others: Array, dtype: DType) -> Array:
    angle = _fraction(others[0] if others else radius << 40, dtype) * tau
    cosine = build.apply("cos_within_turn" if dtype == FLOAT32 else "cos", dtype, angle)
    return sqrt(2 * _negative_log(radius, dtype)) * cosine


def normal(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    """Box and Muller's method, which needs no rejection. For float32 one block holds the radius and the angle."""
    return _box_muller(*stream.draw(shape, device, 1 if dtype == FLOAT32 else 2), dtype=dtype)


def below(stream: Stream, shape: Shape, span: Array) -> Array:
    """Return uint64 below `span`, in which 0 stands for 2**64, each as likely as any other."""
    return build.apply("random_below", UINT64, *stream.deal(shape, span.device, 2), span)


def orders(stream: Stream, shape: Shape, device: Device) -> Array:
    """Return, as int32, a permutation along the last axis of `shape`."""
    (keys,) = stream.draw(shape, device)
    return algorithms.argsort(keys, is_random=keys.ndim == 1) if keys.size else keys.astype(np.int32)


def distinct(stream: Stream, count: int, population: int, device: Device) -> Array:
    """Return `count` different integers below `population`, in random order."""
    drawn = 2 * count + 64
    if population <= 32 * drawn:
        return orders(stream, (population,), device)[:count]
    # Too many to sort: keep the first that differ of a few draws. The chance that they run out is below 2**-256.
    candidates = below(stream, (drawn,), build.constant(population, UINT64, device))
    turns = algorithms.argsort(candidates)
    ordered = pick(candidates, 0, turns)
    turns = concatenate([turns[:1], where(ordered[1:] == ordered[:-1], drawn, turns[1:])])
    return pick(ordered, 0, algorithms.argsort(turns)[:count])


def weighted(stream: Stream, count: int, p: Array) -> Array:
    """Return `count` positions in `p`, each with its probability."""
    # In fixed point the running sum is exact, so that it is the same in whatever order a device adds.
    bounds = algorithms.scan("add", build.cast(p * 2.0**62, UINT64))
    return algorithms.search(bounds, below(stream, (count,), bounds[-1]), "right")


def weighted_distinct(stream: Stream, count: int, p: Array) -> Array:
    """As `weighted`, with no position twice: the first to ring of clocks that wait exponentially, at rates `p`."""
    return algorithms.argsort(-build.cast(p, FLOAT64) / exponential(stream, p.shape, FLOAT64, p.device))[:count]
