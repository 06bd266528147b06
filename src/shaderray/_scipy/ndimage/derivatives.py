"""Filters that estimate derivatives."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from shaderray._array.ndarray import Array, ArrayLike
from shaderray._numpy.math.arithmetic import add, sqrt
from shaderray._scipy.ndimage.arguments import Output, chosen_axes, image, output_for, per_axis
from shaderray._scipy.ndimage.correlation import along_axis
from shaderray._scipy.ndimage.smoothing import gaussian_filter
from shaderray._scipy.ndimage.windows import on_axis


def _edges(name: str, across: Sequence[int], input: ArrayLike, axis: int, output: Any, mode: Any, cval: Any) -> Array:
    x = image(name, input, output)
    out, axis = output_for(name, output, x), normalize_axis_index(axis, x.ndim, name)
    modes = per_axis(name, "mode", mode, x.ndim)
    x = along_axis(name, x, (-1, 0, 1), axis, modes[axis], cval, out.dtype)
    for other in range(x.ndim):
        if other != axis:
            x = along_axis(name, x, across, other, modes[other], cval, out.dtype)
    return out.of(x)


def prewitt(input: ArrayLike, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """Return the central differences along an axis, summed over three neighbours along each other axis.

    >>> sr.scipy.ndimage.prewitt(sr.asarray([[0, 1, 3]])).tolist()
    [[3, 9, 6]]
    """
    return _edges("prewitt", (1, 1, 1), input, axis, output, mode, cval)


def sobel(input: ArrayLike, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """As `prewitt`, with twice the weight on the middle neighbour.

    >>> sr.scipy.ndimage.sobel(sr.asarray([[0, 1, 3]])).tolist()
    [[4, 12, 8]]
    """
    return _edges("sobel", (1, 2, 1), input, axis, output, mode, cval)


def _along_each(
    x: Array, out: Output, derivative: Callable[..., Any], mode: Any, cval: Any, axes: Any, extras: Any, keywords: Any
) -> Iterator[Array]:
    """Each derivative gets an array to write to, which it need not return."""
    axes = chosen_axes(out.name, axes, x.ndim)
    for axis, edge in zip(axes, per_axis(out.name, "mode", mode, len(axes))):
        target = out._replace(array=None).of(x)
        derivative(x, axis, target, edge, cval, *extras, **keywords or {})
        yield target


def generic_laplace(
    input: ArrayLike,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: dict[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Array:
    """Return the sum over the axes of `derivative2(input, axis, output, mode, cval, ...)`.

    >>> sr.scipy.ndimage.generic_laplace(sr.asarray([0, 1, 3]), sr.scipy.ndimage.sobel)
    Array([1, 3, 2])
    """
    x = image("generic_laplace", input, output)
    out = output_for("generic_laplace", output, x)
    terms = list(_along_each(x, out, derivative2, mode, cval, axes, extra_arguments, extra_keywords))
    return out.of(reduce(add, terms) if terms else x)


def laplace(input: ArrayLike, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None) -> Array:
    """Return the sum of the second differences along each axis.

    >>> sr.scipy.ndimage.laplace(sr.asarray([0, 1, 3]))
    Array([ 1,  1, -2])
    """

    def second(x: Array, axis: int, target: Array, edge: str, fill: Any) -> None:
        target[...] = along_axis("laplace", x, (1, -2, 1), axis, edge, fill, target.dtype)

    return generic_laplace(input, second, output, mode, cval, axes=axes)


def _gaussian_derivative(order: int, sigma: Any, options: dict[str, Any]) -> Callable[..., Array]:
    return lambda x, axis, *others: gaussian_filter(x, sigma, on_axis(order, axis, x.ndim), *others, **options)


def gaussian_laplace(
    input: ArrayLike,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """Return the Laplacian of `input` as smoothed by a Gaussian. Further arguments go to `gaussian_filter`.

    >>> sr.scipy.ndimage.gaussian_laplace(sr.asarray([0, 100, 0]), 1)
    Array([ 16, -32,  16])
    """
    name = "gaussian_laplace"
    x = image(name, input, output)
    axes = chosen_axes(name, axes, x.ndim)
    sigmas = per_axis(name, "sigma", sigma, len(axes))
    if len(axes) < x.ndim:
        sigmas = [sigmas[axes.index(axis)] if axis in axes else 0 for axis in range(x.ndim)]
    return generic_laplace(x, _gaussian_derivative(2, sigmas, kwargs), output, mode, cval, axes=axes)


def generic_gradient_magnitude(
    input: ArrayLike,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: dict[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Array:
    """Return the root of the sum of the squares of `derivative(input, axis, output, mode, cval, ...)`.

    >>> sr.scipy.ndimage.generic_gradient_magnitude(sr.asarray([3.0, 1.0, 0.0]), sr.scipy.ndimage.sobel)
    Array([2., 3., 1.])
    """
    x = image("generic_gradient_magnitude", input, output)
    out = output_for("generic_gradient_magnitude", output, x)
    terms = [d * d for d in _along_each(x, out, derivative, mode, cval, axes, extra_arguments, extra_keywords)]
    return out.of(sqrt(reduce(add, terms)) if terms else x)


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """Return the steepness of `input` as smoothed by a Gaussian. Further arguments go to `gaussian_filter`.

    >>> sr.scipy.ndimage.gaussian_gradient_magnitude(sr.asarray([0, 100, 0]), 1)
    Array([13,  0, 13])
    """
    x = image("gaussian_gradient_magnitude", input, output)
    return generic_gradient_magnitude(x, _gaussian_derivative(1, sigma, kwargs), output, mode, cval, axes=axes)
