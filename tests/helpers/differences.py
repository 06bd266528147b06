"""Checks gradients against central finite differences in float64."""

import numpy as np

import shaderray as sr

_STEP = 1e-5


def _like(x, rng):
    real, imag = rng.standard_normal((2, *x.shape))
    return np.asarray(real + 1j * imag if x.dtype.kind == "c" else real, x.dtype)


def inexact_results(result):
    results = result if isinstance(result, tuple | list) else [result]
    return [x for x in results if x.dtype.kind in "fc"]


def _pair(cotangents, changes):
    """Complex cotangents are not conjugated, as in JAX."""
    return sum(np.sum(np.asarray(cotangent) * change).real for cotangent, change in zip(cotangents, changes))


def check_gradient(function, *inputs, order=1, tolerance=1e-6, seed=0):
    """Assert that `sr.vjp` of `function` matches its differences, along a random direction in each input.

    `inputs` are NumPy arrays of float64 or complex128, away from any kink; close over all else. `function` returns
    an array or several. With `order=2`, the gradient's own gradient is checked too.
    """
    rng = np.random.default_rng(seed)
    inputs = [np.asarray(x) for x in inputs]

    def outputs(*arrays):
        return inexact_results(function(*arrays))

    def moved(place, change):
        arrays = [sr.asarray(x + change if number == place else x) for number, x in enumerate(inputs)]
        return [np.asarray(y) for y in outputs(*arrays)]

    results, pull = sr.vjp(outputs, *map(sr.asarray, inputs))
    assert results, "there is no inexact result to differentiate"
    cotangents = [_like(y, rng) for y in results]
    gradients = pull([sr.asarray(cotangent) for cotangent in cotangents])
    for place, (x, gradient) in enumerate(zip(inputs, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        direction = _like(x, rng)
        above, below = moved(place, _STEP * direction), moved(place, -_STEP * direction)
        expected = _pair(cotangents, [(high - low) / (2 * _STEP) for high, low in zip(above, below)])
        found = _pair([gradient], [direction])
        assert abs(found - expected) <= tolerance * max(abs(expected), 1), f"input {place}: {found}, not {expected}"
    if order > 1:

        def pulled(*arrays):
            return sr.vjp(outputs, *arrays[: len(inputs)])[1](list(arrays[len(inputs) :]))

        check_gradient(pulled, *inputs, *cotangents, order=order - 1, tolerance=tolerance, seed=seed + 1)
