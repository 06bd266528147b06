"""Reductions, scans and orderings."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.table import Number, Numbers, operator


def _limits(x: Array) -> tuple[Any, Any]:
    if x.dtype.kind in "iu":
        return np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return (False, True) if x.dtype.kind == "b" else (-inf, inf)


def _logsumexp(x: Array, axis: Any, keepdims: bool) -> Any:
    return sr.special.logsumexp(x, axis, keepdims=keepdims) if x.size else sr.log(x.sum(axis, keepdims=keepdims))


_REDUCTIONS: dict[str, Callable[..., Array]] = {
    "ReduceL1": lambda x, **options: sr.sum(abs(x), **options),
    "ReduceL2": lambda x, **options: sr.sqrt(sr.sum(x * x, **options)),
    "ReduceLogSum": lambda x, **options: sr.log(sr.sum(x, **options)),
    "ReduceLogSumExp": _logsumexp,
    "ReduceMax": lambda x, **options: sr.max(x, initial=None if x.size else _limits(x)[0], **options),
    "ReduceMean": lambda x, **options: (sr.mean if x.size else sr.sum)(x, **options),
    "ReduceMin": lambda x, **options: sr.min(x, initial=None if x.size else _limits(x)[1], **options),
    "ReduceProd": lambda x, **options: sr.prod(x, dtype=x.dtype, **options),
    "ReduceSum": lambda x, **options: sr.sum(x, dtype=x.dtype, **options),
    "ReduceSumSquare": lambda x, **options: sr.sum(x * x, dtype=x.dtype, **options),
}


def _reduction(fold: Callable[..., Array]) -> Callable[..., Array]:
    def reduce(x: Array, axes: Numbers = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Array:
        axis = tuple(axes) if axes else () if noop_with_empty_axes else None
        return fold(widened(x), axis=axis, keepdims=bool(keepdims)).astype(x.dtype, copy=False)

    return reduce


def _position(find: Callable[..., Array]) -> Callable[..., Array]:
    def position(x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Array:
        if select_last_index:
            return x.shape[axis] - 1 - find(sr.flip(x, axis), axis, keepdims=bool(keepdims))
        return find(x, axis, keepdims=bool(keepdims))

    return position


def _scan(accumulate: Callable[..., Array]) -> Callable[..., Array]:
    def scan(x: Array, axis: Number, *, exclusive: int = 0, reverse: int = 0) -> Array:
        rows = sr.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        totals = accumulate(rows, axis=0, dtype=x.dtype, include_initial=bool(exclusive))[: len(rows)]
        return sr.moveaxis(totals[:: -1 if reverse else 1], 0, axis)

    return scan


for _name, _fold in _REDUCTIONS.items():
    operator(_name)(_reduction(_fold))
operator("ArgMax")(_position(sr.argmax))
operator("ArgMin")(_position(sr.argmin))
operator("CumProd")(_scan(sr.cumulative_prod))
operator("CumSum")(_scan(sr.cumulative_sum))


@operator("LogCumSumExp")
def log_cumulative_sum_exp(x: Array, *, axis: int = 0) -> Array:
    totals = sr.moveaxis(widened(x), axis, 0)
    for doublings in range(max(len(totals) - 1, 0).bit_length()):
        reach = 1 << doublings
        totals = sr.concatenate([totals[:reach], sr.logaddexp(totals[reach:], totals[:-reach])])
    return sr.moveaxis(totals, 0, axis).astype(x.dtype, copy=False)


@operator("TopK")
def top_k(x: Array, k: Number, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Array, Array]:
    if largest:
        return sr.nn.top_k(x, k, axis=axis)
    reverse = sr.negative if x.dtype.kind == "f" else sr.invert
    values, positions = sr.nn.top_k(reverse(x), k, axis=axis)
    return reverse(values), positions


@operator("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, ...]:
    values, firsts, inverse, counts = sr.unique(x, True, True, True, axis)
    if sorted:
        return values, firsts, inverse.ravel(), counts
    order = sr.argsort(firsts)
    return sr.take(values, order, axis), firsts[order], sr.argsort(order)[inverse.ravel()], counts[order]
