"""Softmax, and the normalisations. These compute in float32 or wider, so that is the one `stash_type`."""

from collections.abc import Callable
from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.table import operator
from shaderray._numpy.manipulation.shapes import along


def _from(axis: int, x: Array) -> tuple[int, ...]:
    return tuple(range(normalize_axis_index(axis, x.ndim), x.ndim))


def _hardmax(x: Array, axis: int) -> Array:
    return sr.nn.one_hot(sr.argmax(x, axis), x.shape[axis], axis=axis, dtype=x.dtype)


def _softmax(x: Array, axis: int) -> Array:
    """The standard defines it by steps in the type of `x`, so float16 is rounded after each."""
    if x.dtype != sr.float16:
        return sr.nn.softmax(x, axis)
    terms = sr.exp(x - sr.stop_gradient(x).max(axis, keepdims=True))
    total = widened(terms).sum(axis, keepdims=True)
    rounded = total.astype(x.dtype)
    # The sum of a long row may pass the largest float16, which would make every share zero.
    return (terms / sr.where(sr.isinf(rounded), total, rounded)).astype(x.dtype)


def _log_softmax(x: Array, axis: int) -> Array:
    """Unlike a logarithm of the sum, `logsumexp` keeps the digits of a share near 1."""
    shifted = widened(x) - sr.stop_gradient(x).max(axis, keepdims=True)
    return sr.asarray(shifted - sr.special.logsumexp(shifted, axis, keepdims=True), x.dtype)


def _along_rows(function: Callable[[Array, int], Array]) -> Callable[..., Array]:
    def apply(x: Array, *, axis: int | None = None, opset: int) -> Array:
        if not x.size:
            return x
        if opset >= 13:
            return function(x, -1 if axis is None else axis)
        first = _from(1 if axis is None else axis, x)[0]  # a row was all axes from there on
        return function(x.reshape(*x.shape[:first], -1), -1).reshape(x.shape)

    return apply


operator("Hardmax")(_along_rows(_hardmax))
operator("LogSoftmax")(_along_rows(_log_softmax))
operator("Softmax")(_along_rows(_softmax))


@operator("BatchNormalization", since=9)
def batch_norm(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> tuple[Array, ...]:
    running = []
    if training_mode:
        moments = [moment(widened(x), (0, *range(2, x.ndim))) for moment in (sr.mean, sr.var)]
        running = [(a * momentum + b * (1 - momentum)).astype(a.dtype) for a, b in zip((mean, variance), moments)]
        mean, variance = moments
    y = sr.nn.batch_norm(sr.moveaxis(x, 1, -1), scale, bias, mean=mean, variance=variance, epsilon=epsilon)
    return sr.moveaxis(y, -1, 1).astype(x.dtype, copy=False), *running


@operator("InstanceNormalization")
def instance_norm(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    return sr.nn.layer_norm(x, along(scale, 1, x.ndim), along(bias, 1, x.ndim), axis=_from(2, x), epsilon=epsilon)


@operator("GroupNormalization")
def group_norm(
    x: Array, scale: Array, bias: Array, *, num_groups: int, epsilon: float = 1e-5, stash_type: Literal[1] = 1
) -> Array:
    groups = x.reshape(len(x), num_groups, -1, *x.shape[2:])
    # Before opset 21 these had a value for each group, and not for each channel.
    scale, bias = (factor.reshape(num_groups, -1, *[1] * (x.ndim - 2)) for factor in (scale, bias))
    return sr.nn.layer_norm(groups, scale, bias, axis=_from(2, groups), epsilon=epsilon).reshape(x.shape)


@operator("LayerNormalization")
def layer_norm(
    x: Array,
    scale: Array,
    bias: Array | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
    outputs: int,
) -> Any:
    axes = _from(axis, x)
    y = sr.nn.layer_norm(x, scale, bias, axis=axes, epsilon=epsilon)
    if outputs == 1:
        return y
    x = x.astype(sr.float32, copy=False)
    return y, x.mean(axes, keepdims=True), 1 / sr.sqrt(x.var(axes, keepdims=True) + epsilon)


@operator("RMSNormalization")
def rms_norm(x: Array, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: Literal[1] = 1) -> Array:
    if scale.ndim > x.ndim:
        raise ValueError(f"a scale of shape {scale.shape} has more axes than an input of shape {x.shape}")
    return sr.nn.rms_norm(widened(x), scale, axis=_from(axis, x), epsilon=epsilon).astype(scale.dtype, copy=False)


@operator("LpNormalization")
def lp_norm(x: Array, *, axis: int = -1, p: Literal[1, 2] = 2) -> Array:
    norms = sr.linalg.vector_norm(widened(x), axis=axis, keepdims=True, ord=p)
    return (x / sr.where(norms == 0, 1, norms)).astype(x.dtype, copy=False)


@operator("LRN")
def local_response_norm(x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> Array:
    y = sr.nn.local_response_norm(sr.moveaxis(x, 1, -1), size, bias=bias, alpha=alpha / size, beta=beta)
    return sr.moveaxis(y, -1, 1)
