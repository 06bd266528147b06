"""Reductions, scans, counts, orderings and spectra."""

from math import inf, prod

import numpy as np

import shaderray as sr
from shaderray._models.tfjs.operators.elementwise import divide
from shaderray._models.tfjs.signatures import Operator, unary
from shaderray._models.values import Value, known_item, known_list


def _reduction(function: Operator) -> Operator:
    def reduction(x: Value, axes: Value, *, keep_dims: bool = False) -> Value:
        return function(x, axis=tuple(known_list(axes)), keepdims=keep_dims)

    return reduction


def _extreme(function: Operator, of_nothing: float) -> Operator:
    def extreme(x: Value, axis: tuple[int, ...], keepdims: bool) -> Value:
        if x.size:
            return function(x, axis=axis, keepdims=keepdims)
        limit = of_nothing if x.dtype.kind == "f" else np.clip(of_nothing, -(2**31), 2**31 - 1).astype(x.dtype)
        return function(x, axis=axis, keepdims=keepdims, initial=limit)

    return extreme


def _mean(x: Value, axis: tuple[int, ...], keepdims: bool) -> Value:
    return divide(sr.sum(x, axis, x.dtype, keepdims=keepdims), prod(x.shape[one] for one in axis))


def _scan(function: Operator) -> Operator:
    def scan(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
        rows = sr.moveaxis(x, known_item(axis), 0)[:: -1 if reverse else 1]
        totals = function(rows, axis=0, dtype=x.dtype, include_initial=exclusive)[: len(rows)]
        return sr.moveaxis(totals[:: -1 if reverse else 1], 0, known_item(axis))

    return scan


def top_k(x: Value, k: Value) -> tuple[Value, Value]:
    values, indices = sr.nn.top_k(x, known_item(k))
    return values, indices.astype(sr.int32)


def bincount(x: Value, size: Value, weights: Value) -> Value:
    if weights.size and weights.shape != x.shape:
        raise ValueError(f"values of shape {x.shape} cannot have weights of shape {weights.shape}")
    return sr.nn.segment_sum(weights if weights.size else sr.ones(x.shape, weights.dtype), x, known_item(size))


def dense_bincount(x: Value, size: Value, weights: Value, *, binary_output: bool = False) -> Value:
    bins, rows = known_item(size), prod(x.shape[:-1])
    firsts = sr.arange(rows, dtype=sr.int32).reshape(*x.shape[:-1], 1) * bins
    ids = sr.where((x >= 0) & (x < bins), x + firsts, -1)
    counts = bincount(ids, rows * bins, np.ones(0, weights.dtype) if binary_output else weights)
    return (sr.minimum(counts, 1) if binary_output else counts).reshape(*x.shape[:-1], bins)


def _sparse_segments(function: Operator) -> Operator:
    return lambda data, indices, ids: function(
        sr.take(data, indices, 0), ids, known_item(ids[-1]) + 1 if ids.size else 0
    )


def _bound(side: str) -> Operator:
    def bound(rows: Value, values: Value) -> Value:
        places = [sr.searchsorted(row, wanted, side) for row, wanted in zip(rows, values, strict=True)]
        return sr.stack(places).astype(sr.int32)

    return bound


def unique(x: Value, axis: Value = None) -> tuple[Value, Value]:
    """Return the distinct elements or slices in the order in which they first appear, and the number of each."""
    along = next(iter(known_list(axis) or []), 0)
    values, first, inverse = sr.unique(x, return_index=True, return_inverse=True, axis=None if x.ndim == 1 else along)
    order = sr.argsort(first)
    return sr.take(values, order, along), sr.argsort(order)[inverse].astype(sr.int32)


def list_diff(x: Value, y: Value) -> tuple[Value, Value]:
    places = sr.flatnonzero(~sr.isin(x, y))
    return sr.take(x, places), places.astype(sr.int32)


OPERATORS: dict[str, Operator] = {
    "All": _reduction(sr.all),
    "Any": _reduction(sr.any),
    "ArgMax": lambda x, axis: sr.argmax(x, known_item(axis)).astype(sr.int32),
    "ArgMin": lambda x, axis: sr.argmin(x, known_item(axis)).astype(sr.int32),
    "Bincount": bincount,
    "Cumprod": _scan(sr.cumulative_prod),
    "Cumsum": _scan(sr.cumulative_sum),
    "DenseBincount": dense_bincount,
    "EuclideanNorm": _reduction(lambda x, **over: sr.sqrt(sr.sum(sr.square(sr.abs(x)), **over)).astype(x.dtype)),
    "FFT": unary(sr.fft.fft),
    "FFT2D": unary(sr.fft.fft2),
    "IFFT": unary(sr.fft.ifft),
    "IFFT2D": unary(sr.fft.ifft2),
    "IRFFT": lambda x, length: sr.fft.irfft(x, known_item(length)),
    "IRFFT2D": lambda x, lengths: sr.fft.irfft2(x, known_list(lengths)),
    "ListDiff": list_diff,
    "LowerBound": _bound("left"),
    "Max": _reduction(_extreme(sr.max, -inf)),
    "Mean": _reduction(_mean),
    "Min": _reduction(_extreme(sr.min, inf)),
    "Prod": _reduction(lambda x, **over: sr.prod(x, dtype=x.dtype, **over)),
    "RFFT": lambda x, length: sr.fft.rfft(x, known_item(length)),
    "RFFT2D": lambda x, lengths: sr.fft.rfft2(x, known_list(lengths)),
    "SparseSegmentMean": _sparse_segments(sr.nn.segment_mean),
    "SparseSegmentSum": _sparse_segments(sr.nn.segment_sum),
    "Sum": _reduction(lambda x, **over: sr.sum(x, dtype=x.dtype, **over)),
    "TopKV2": top_k,
    "Unique": unique,
    "UniqueV2": unique,
    "UnsortedSegmentSum": lambda x, ids, count: sr.nn.segment_sum(x, ids, known_item(count)),
    "UpperBound": _bound("right"),
}
