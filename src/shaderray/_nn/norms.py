"""Normalisation over a batch, over a layer, and over neighbouring channels."""

from math import prod
from typing import Any

from shaderray._array.arguments import require_rank
from shaderray._array.assignment import as_value
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._graph.view import Shape
from shaderray._nn.operands import finished, floats, require_fit, whole_number
from shaderray._nn.pooling import window_sums
from shaderray._nn.windows import slides_over
from shaderray._numpy.creation.arrays import zeros_like
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.manipulation.shapes import reshaped
from shaderray._numpy.math.arithmetic import sqrt
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.reductions.reduce import axes_of, length_along, restore_axes
from shaderray._numpy.unused_gradients import weighted


@macro
def _mean(x: Array, axes: Shape) -> Array:
    return restore_axes(sums_extremes.sum(x, axes), axes) / length_along(x, axes)


def _variance_gradient(g: Array, _: Array, x: Array, mean: Array, axes: Shape) -> Array:
    return weighted(g * (2 / max(length_along(x, axes), 1)), x - mean)


# About its own mean the variance is least, so it does not change with that mean: no sum is needed to find so.
@has_gradient(_variance_gradient, lambda g, _, x, mean, axes: zeros_like(g))
@macro
def _variance(x: Array, mean: Array, *, axes: Shape) -> Array:
    deviations = x - mean
    return _mean(deviations * deviations, axes)


def _moments(x: Array, axes: Shape) -> tuple[Array, Array]:
    mean = _mean(x, axes)
    return mean, _variance(x, mean, axes=axes)


def _operands(operation: str, x: ArrayLike, **others: ArrayLike) -> tuple[Any, Array, dict[str, Array]]:
    """Return the result's dtype, `x`, and those of the other arrays that were given."""
    given = {name: value for name, value in others.items() if value is not None}
    dtype, (x, *arrays) = floats(operation, x, *given.values())
    for name, array in zip(given, arrays):
        require_fit(operation, name, array, require_rank(x, 1, operation).shape)
    return dtype, require_rank(x, 1, operation), dict(zip(given, arrays))


def batch_norm(
    x: ArrayLike,
    scale: ArrayLike = None,
    offset: ArrayLike = None,
    *,
    mean: ArrayLike = None,
    variance: ArrayLike = None,
    epsilon: float = 1e-5,
) -> Array:
    """Return `(x - mean) / sqrt(variance + epsilon) * scale + offset`, with a value of each for each channel.

    Without `mean` and `variance` it takes those of `x`, over all axes but the last, as in training.

    >>> sr.nn.batch_norm([[1.0], [3.0]], [2.0], [10.0], epsilon=0).tolist()
    [[8.0], [12.0]]
    """
    if (mean is None) != (variance is None):
        raise ValueError("batch_norm: give both of mean and variance, or neither")
    dtype, x, given = _operands("batch_norm", x, scale=scale, offset=offset, mean=mean, variance=variance)
    mean, variance = _moments(x, tuple(range(x.ndim - 1))) if mean is None else (given["mean"], given["variance"])
    result = (x - mean) * (given.get("scale", 1) / sqrt(variance + as_value(epsilon, x, "batch_norm")))
    return finished(result if offset is None else result + given["offset"], dtype)


def layer_norm(
    x: ArrayLike, scale: ArrayLike = None, offset: ArrayLike = None, *, axis: Any = -1, epsilon: float = 1e-5
) -> Array:
    """Bring `x` to a mean of 0 and a variance of 1 along `axis`, then multiply by `scale` and add `offset`.

    Those two broadcast against `x`. With the spatial axes as `axis` this is instance normalisation.

    >>> sr.nn.layer_norm([[1.0, 3.0], [0.0, 10.0]], epsilon=0).tolist()
    [[-1.0, 1.0], [-1.0, 1.0]]
    """
    dtype, x, given = _operands("layer_norm", x, scale=scale, offset=offset)
    mean, variance = _moments(x, axes_of(x, axis, "layer_norm"))
    result = (x - mean) * (1 / sqrt(variance + as_value(epsilon, x, "layer_norm")))
    result = result if scale is None else result * given["scale"]
    return finished(result if offset is None else result + given["offset"], dtype)


def rms_norm(x: ArrayLike, scale: ArrayLike = None, *, axis: Any = -1, epsilon: float = 1e-5) -> Array:
    """Return `x / sqrt(mean(x * x, axis) + epsilon) * scale`. The scale broadcasts against `x`.

    >>> sr.nn.rms_norm([1.0, -7.0], epsilon=0)
    Array([ 0.2, -1.4])
    """
    dtype, x, given = _operands("rms_norm", x, scale=scale)
    result = x * (1 / sqrt(_mean(x * x, axes_of(x, axis, "rms_norm")) + as_value(epsilon, x, "rms_norm")))
    return finished(result if scale is None else result * given["scale"], dtype)


def local_response_norm(x: ArrayLike, window: int, *, bias: float = 1, alpha: float = 1, beta: float = 0.5) -> Array:
    """Return `x / (bias + alpha * total) ** beta`, where `total` sums the squares of `window` neighbouring channels.

    An even window reaches one channel further after the middle than before it.

    >>> sr.nn.local_response_norm([3.0, 4.0], 3, bias=0)
    Array([0.6, 0.8])
    """
    name = "local_response_norm"
    dtype, x, _ = _operands(name, x)
    window = whole_number(name, "window", window, 1)
    if not x.size:
        return finished(x.copy(), dtype)
    squares = reshaped(x * x, (prod(x.shape[:-1]), x.shape[-1], 1))
    totals = window_sums(squares, slides_over(name, squares.shape, (window,), 1, "same", 1))
    base, factor, power = (as_value(number, x, name) for number in (bias, alpha, beta))
    return finished(x / (base + factor * reshaped(totals, x.shape)) ** power, dtype)
