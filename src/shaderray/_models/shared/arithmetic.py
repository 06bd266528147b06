"""Elementwise operators that NumPy and `nn` lack."""

import shaderray as sr
from shaderray import Array


def truncated_divide(a: Array, b: Array) -> Array:
    """Divide integers, rounding towards zero."""
    return (a - sr.fmod(a, b)) // b


def hard_sigmoid(x: Array, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return sr.clip(alpha * x + beta, 0, 1)


def hard_swish(x: Array) -> Array:
    return x * hard_sigmoid(x, 1 / 6)


def prelu(x: Array, slope: Array) -> Array:
    return sr.where(x > 0, x, slope * x)


def mish(x: Array) -> Array:
    return x * sr.tanh(sr.nn.softplus(x))


def softsign(x: Array) -> Array:
    return x / (1 + abs(x))
