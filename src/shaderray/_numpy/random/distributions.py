"""From random bits to numbers. These formulas define the streams of docs/random.md, so none may change."""

from math import prod, tau

import numpy as np

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array
from shaderray._graph.dtypes import FLOAT32, FLOAT64, UINT64, DType
from shaderray._graph.view import Shape
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.gather import pick
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.joining import concatenate
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._numpy.math.transcendental import log
from shaderray._numpy.random.stream import Stream, blocks_of, counters_of
from shaderray._runtime.backend import Device


def _fraction(bits: Array, dtype: DType) -> Array:
    return build.apply("random_fraction", dtype, bits)


def _negative_log(bits: Array, dtype: DType) -> Array:
    return abs(log(build.apply("random_positive_fraction", dtype, bits)))


def blocks(stream: Stream, count: int, device: Device) -> Array:
    return blocks_of(*stream.advance(count, device), (count,))[0]


@macro
def _uniform(key: Array, first: Array, shape: Shape, dtype: DType) -> Array:
    return _fraction(blocks_of(key, first, shape)[0], dtype)


def uniform(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    return _uniform(*stream.advance(prod(shape), device), shape=shape, dtype=dtype)


@macro
def _exponential(key: Array, first: Array, shape: Shape, dtype: DType) -> Array:
    return _negative_log(blocks_of(key, first, shape)[0], dtype)


def exponential(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    return _exponential(*stream.advance(prod(shape), device), shape=shape, dtype=dtype)


@macro
def _box_muller(key: Array, first: Array, shape: Shape, dtype: DType, each: int) -> Array:
    radius, *others = blocks_of(key, first, shape, each)
    angle = _fraction(others[0] if others else radius << 40, dtype) * tau
    cosine = build.apply("cos_within_turn" if dtype == FLOAT32 else "cos", dtype, angle)
    return sqrt(2 * _negative_log(radius, dtype)) * cosine


def normal(stream: Stream, shape: Shape, dtype: DType, device: Device) -> Array:
    """Box and Muller's method, which needs no rejection. For float32 one block holds the radius and the angle."""
    each = 1 if dtype == FLOAT32 else 2
    return _box_muller(*stream.advance(each * prod(shape), device), shape=shape, dtype=dtype, each=each)


@macro
def _below(key: Array, first: Array, span: Array, shape: Shape) -> Array:
    return build.apply("random_below", UINT64, counters_of(first, shape, 2), key, span)


def below(stream: Stream, shape: Shape, span: Array) -> Array:
    """Return uint64 below `span`, in which 0 stands for 2**64, each as likely as any other."""
    key, first = stream.advance(2 * prod(shape), span.device)
    return _below(key, first, span, shape=shape)


def orders(stream: Stream, shape: Shape, device: Device) -> Array:
    """Return, as int32, a permutation along the last axis of `shape`."""
    (keys,) = blocks_of(*stream.advance(prod(shape), device), shape)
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
