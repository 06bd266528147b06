"""Scores and labels of classes."""

from math import inf

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.conversion import as_arrays, common_device
from shaderray._array.ndarray import Array, ArrayLike, DTypeLike
from shaderray._graph.dtypes import FLOAT32, INT64, supported
from shaderray._nn.activations import log_shares
from shaderray._nn.operands import finished, floats, index_array, real_arrays, whole_number
from shaderray._numpy import algorithms
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.shapes import along, expand_dims, moveaxis
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.sorting.sorts import order_of


def _is_class(labels: Array, classes: int, axis: int) -> Array:
    return expand_dims(labels, axis) == along(build.iota(classes, labels.device), axis, labels.ndim + 1)


def one_hot(labels: ArrayLike, classes: int, *, axis: int = -1, dtype: DTypeLike = FLOAT32) -> Array:
    """Return a new `axis` of length `classes`, with 1 at each label. A label outside `[0, classes)` gives only zeros.

    >>> sr.nn.one_hot([2, -1], 3).tolist()
    [[0.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    name = "one_hot"
    labels = index_array(name, "labels", labels, common_device([labels], name))
    is_class = _is_class(
        labels, whole_number(name, "classes", classes), normalize_axis_index(axis, labels.ndim + 1, name)
    )
    return is_class.astype(supported(dtype, name), order="C")


def cross_entropy(logits: ArrayLike, labels: ArrayLike, *, axis: int = -1) -> Array:
    """Return, for each example, the cross-entropy of `softmax(logits)` along `axis`.

    `labels` holds the numbers of the classes, and lacks that axis; or their probabilities, in the shape of `logits`.

    >>> sr.nn.cross_entropy([[0.0, 0.0], [0.0, 2.0]], [1, 0]).round(4)
    Array([0.6931, 2.1269])
    """
    name = "cross_entropy"
    logits, given = as_arrays(name, logits, labels)
    axis = normalize_axis_index(axis, logits.ndim, name)
    classes, examples = logits.shape[axis], logits.shape[:axis] + logits.shape[axis + 1 :]
    dtype, (scores,) = floats(name, logits)
    logarithms = log_shares(scores, axis=axis)
    if given.shape == logits.shape and given.dtype.kind != "c":
        shares = build.cast(given, scores.dtype)
        terms = shares * where((shares == 0) & (logarithms == -inf), 0, logarithms)
    elif given.shape == examples and (given.dtype.kind in "iu" or not given.size):
        checked = given if isinstance(labels, Array) else np.asarray(labels)
        error = IndexError(f"{name}: a label is outside [0, {classes}), for logits of shape {logits.shape}")
        given = unless((checked < 0) | (checked >= classes), given, error)
        terms = where(_is_class(given, classes, axis), logarithms, 0)
    else:
        raise ValueError(
            f"{name}: logits of shape {logits.shape} need integer labels of shape {examples} or probabilities of "
            f"their own shape, not {given.dtype} of shape {given.shape}"
        )
    return finished(0 - sums_extremes.sum(terms, axis), dtype)


def top_k(x: ArrayLike, k: int, *, axis: int = -1) -> tuple[Array, Array]:
    """Return the `k` largest elements along `axis`, the largest first, and their positions.

    Equal elements keep their order. As for `max`, NaN is the largest.

    >>> sr.nn.top_k([1, 5, 3, 5], 3)
    (Array([5, 5, 3]), Array([1, 3, 2]))
    """
    (x,) = real_arrays("top_k", x)
    axis, k = normalize_axis_index(axis, x.ndim, "top_k"), whole_number("top_k", "k", k)
    if k > x.shape[axis]:
        raise ValueError(f"top_k: k={k} is more than axis {axis} of an array of shape {x.shape} holds")
    rows = moveaxis(x, axis, -1)
    # Reversed twice, so that NaN, which sorts last, comes first, and ties are still in order.
    positions = x.shape[axis] - 1 - order_of(rows[..., ::-1])[..., ::-1][..., :k]
    values = algorithms.permute_last(rows, positions)
    return moveaxis(values, -1, axis), moveaxis(build.cast(positions, INT64), -1, axis)
