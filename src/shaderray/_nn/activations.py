"""Activations. At a kink, the gradient is that of the flatter side."""

import math

from shaderray._array import build
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.traced_numbers import decide
from shaderray._nn.operands import finished, floats, real_arrays, require_fit
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.indexing.where_clip import clip, where
from shaderray._numpy.math.arithmetic import maximum, minimum
from shaderray._numpy.math.transcendental import exp, expm1, log, log1p
from shaderray._numpy.reductions import sums_extremes
from shaderray._numpy.reductions.reduce import axes_of
from shaderray._numpy.unused_gradients import weighted
from shaderray._scipy.special import softmax as normalizing
from shaderray._scipy.special.error_functions import ndtr
from shaderray._scipy.special.logistic import expit

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_SLOPE, _GELU_CUBIC = math.sqrt(8 / math.pi), 0.044715
_STRAIGHT = 1000  # past this, gelu and silu have their last slope in every dtype, and their rules could overflow


# These rules read the result, which the next layer keeps in any case, so the argument need not be kept.
@has_gradient(lambda g, result, x: where(result > 0, g, 0))
def _relu(x: Array) -> Array:
    return maximum(x, 0)


@has_gradient(lambda g, result, x: where((result > 0) & (result < 6), g, 0))
def _relu6(x: Array) -> Array:
    return minimum(maximum(x, 0), 6)


def relu(x: ArrayLike) -> Array:
    """Return `max(x, 0)`.

    >>> sr.nn.relu([-1.0, 2.0])
    Array([0., 2.])
    """
    return build.as_result(_relu(*real_arrays("relu", x)))


def relu6(x: ArrayLike) -> Array:
    """Return `x` limited to the range from 0 to 6.

    >>> sr.nn.relu6([-1.0, 2.0, 7.0])
    Array([0., 2., 6.])
    """
    return build.as_result(_relu6(*real_arrays("relu6", x)))


def leaky_relu(x: ArrayLike, slope: ArrayLike = 0.01) -> Array:
    """Return `x` where it is positive, and `slope * x` elsewhere. With an array of slopes this is PReLU.

    >>> sr.nn.leaky_relu([-1.0, 2.0], 0.25)
    Array([-0.25,  2.  ])
    """
    dtype, (x, slope) = floats("leaky_relu", x, slope)
    require_fit("leaky_relu", "slope", slope, x.shape)
    return finished(where(x > 0, x, slope * x), dtype)


@macro
def _exponential_linear(x: Array, alpha: ArrayLike) -> Array:
    return where(x > 0, x, alpha * expm1(x))


def elu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """Return `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.

    >>> sr.nn.elu([-sr.inf, 2.0])
    Array([-1.,  2.])
    """
    dtype, (x, alpha) = floats("elu", x, alpha)
    require_fit("elu", "alpha", alpha, x.shape)
    return finished(_exponential_linear(x, alpha), dtype)


def selu(x: ArrayLike) -> Array:
    """Return `elu`, scaled such that it keeps a mean of 0 and a variance of 1.

    >>> sr.nn.selu([-sr.inf, 1.0]).round(4)
    Array([-1.7581,  1.0507])
    """
    dtype, (x,) = floats("selu", x)
    return finished(_SELU_SCALE * _exponential_linear(x, _SELU_ALPHA), dtype)


def _of_gelu(g: Array, _: Array, x: Array) -> Array:
    x = clip(x, -_STRAIGHT, _STRAIGHT)
    return weighted(g, ndtr(x) + x * (1 / math.sqrt(2 * math.pi) * exp(-0.5 * x * x)))


@has_gradient(_of_gelu)
@macro
def _gelu(x: Array) -> Array:
    return x * ndtr(x)


def _rough_share(x: Array) -> Array:
    # (1 + tanh(u)) / 2 is expit(2 * u), which does not cancel for negative u.
    return expit(_GELU_SLOPE * (x + _GELU_CUBIC * (x * x * x)))


def _of_rough_gelu(g: Array, _: Array, x: Array) -> Array:
    x = clip(x, -_STRAIGHT, _STRAIGHT)
    share, slope = _rough_share(x), _GELU_SLOPE + 3 * _GELU_SLOPE * _GELU_CUBIC * (x * x)
    return weighted(g, share * (1 + x * (1 - share) * slope))


@has_gradient(_of_rough_gelu)
@macro
def _rough_gelu(x: Array) -> Array:
    return x * _rough_share(x)


def gelu(x: ArrayLike, *, approximate: bool = False) -> Array:
    """Return `x` times the normal distribution function of `x`; if `approximate`, by the usual formula with tanh.

    >>> sr.nn.gelu([-1.0, 1.0]).round(4)
    Array([-0.1587,  0.8413])
    """
    dtype, (x,) = floats("gelu", x)
    return finished(_rough_gelu(x) if decide(approximate) else _gelu(x), dtype)


def sigmoid(x: ArrayLike) -> Array:
    """Return `1 / (1 + exp(-x))`.

    >>> sr.nn.sigmoid([0.0, sr.inf])
    Array([0.5, 1. ])
    """
    dtype, (x,) = floats("sigmoid", x)
    return finished(expit(x), dtype)


def _of_silu(g: Array, _: Array, x: Array) -> Array:
    x = clip(x, -_STRAIGHT, _STRAIGHT)
    share = expit(x)
    return weighted(g, share * (1 + x * (1 - share)))


@has_gradient(_of_silu)
@macro
def _silu(x: Array) -> Array:
    return x * expit(x)


def silu(x: ArrayLike) -> Array:
    """Return `x * sigmoid(x)`, which is also called swish.

    >>> sr.nn.silu([0.0, 1.0]).round(4)
    Array([0.    , 0.7311])
    """
    dtype, (x,) = floats("silu", x)
    return finished(_silu(x), dtype)


@has_gradient(lambda g, _, x: weighted(g, expit(x)))
@macro
def _softplus(x: Array) -> Array:
    return maximum(x, 0) + log1p(exp(-abs(x)))


def softplus(x: ArrayLike) -> Array:
    """Return `log(1 + exp(x))`, without overflow.

    >>> sr.nn.softplus([0.0, 1000.0]).tolist()
    [0.6931471805599453, 1000.0]
    """
    dtype, (x,) = floats("softplus", x)
    return finished(_softplus(x), dtype)


def softmax(x: ArrayLike, axis: int | tuple[int, ...] = -1) -> Array:
    """Return `exp(x) / sum(exp(x))` along `axis`; by default, the last.

    >>> sr.nn.softmax([[0.0, 0.0], [0.0, -sr.inf]]).tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """
    dtype, (x,) = floats("softmax", x)
    axes = axes_of(x, axis, "softmax")
    return finished(normalizing.softmax(x, axes) if x.size else x.copy(), dtype)


@has_gradient(normalizing.of_log_softmax)
@macro
def log_shares(x: Array, *, axis: int | tuple[int, ...]) -> Array:
    shifted = x - sums_extremes.max(x, axis, keepdims=True, initial=None if x.size else 0)
    return shifted - log(sums_extremes.sum(exp(shifted), axis, keepdims=True))


def log_softmax(x: ArrayLike, axis: int | tuple[int, ...] = -1) -> Array:
    """Return the logarithm of `softmax`, also where that underflows.

    >>> sr.nn.log_softmax([0.0, -1000.0]).tolist()
    [0.0, -1000.0]
    """
    dtype, (x,) = floats("log_softmax", x)
    return finished(log_shares(x, axis=axes_of(x, axis, "log_softmax")), dtype)
