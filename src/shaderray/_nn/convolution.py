"""Convolution, as a matrix product of a view of windows. Three products are each other's gradients."""

from collections.abc import Sequence
from typing import Any

from shaderray._array import build
from shaderray._array.conversion import widened
from shaderray._array.ndarray import Array, ArrayLike, view_of
from shaderray._graph.view import Shape
from shaderray._nn.operands import per_axis, real_arrays, whole_number
from shaderray._nn.windows import Phases, Slides, is_same, padding_pairs, slides_over, spread, taps_of, windows
from shaderray._numpy import algorithms
from shaderray._numpy.creation.arrays import zeros
from shaderray._numpy.custom_gradients import has_gradient
from shaderray._numpy.manipulation.shapes import moveaxis, reshaped
from shaderray._numpy.reductions.reduce import fold
from shaderray._numpy.unused_gradients import by_used


def _grouped(x: Array, groups: int) -> Array:
    """Return the view (groups, ..., channels of a group)."""
    return moveaxis(reshaped(x, (*x.shape[:-1], groups, x.shape[-1] // groups)), -2, 0)


def _product(a: Array, b: Array, rows: int, inner: int, is_depthwise: bool) -> Array:
    """Return (*rows, *columns), with the groups merged into the last column axis.

    `a` has the axes (groups, *rows, *inner), and `b` has (groups, *inner, *columns).
    """
    columns = b.ndim - 1 - inner
    shape = (*a.shape[1 : 1 + rows], *b.shape[1 + inner : -1], len(b) * b.shape[-1])
    if not a.size or not b.size:
        return zeros(shape, a.dtype, device=a.device)
    if not is_depthwise:
        return reshaped(moveaxis(algorithms.matmul(a, b, rows, inner, columns), 0, -2), shape)
    # Matrices this thin would leave their tiles empty, and it is the groups that lie side by side in memory.
    left, right = view_of(a, a._view.insert_axes(a.ndim, columns)), view_of(b, b._view.insert_axes(1, rows))
    terms = moveaxis(widened(left) * widened(right), 0, -2)
    return build.cast(reshaped(fold("add", terms, tuple(range(rows, rows + inner))), shape), a.dtype)


def _is_depthwise(groups: int, inputs: int, outputs: int) -> bool:
    return groups > 1 and groups in (inputs, outputs)


def _of_input(g: Array, _: Array, x: Array, kernel: Array, **options: Any) -> Array:
    return by_used(g, kernel, lambda kernel: _to_input(g, kernel, **options))


def _of_kernel(g: Array, _: Array, x: Array, kernel: Array, **options: Any) -> Array:
    return by_used(g, x, lambda x: _to_kernel(x, g, **options))


def _of_transposed_input(g: Array, _: Array, y: Array, kernel: Array, **options: Any) -> Array:
    return by_used(g, kernel, lambda kernel: correlate(g, kernel, **options))


def _of_transposed_kernel(g: Array, _: Array, y: Array, kernel: Array, **options: Any) -> Array:
    return by_used(g, y, lambda y: _to_kernel(g, y, **options))


@has_gradient(_of_input, _of_kernel)
def correlate(x: Array, kernel: Array, *, slides: Slides, groups: int) -> Array:
    """Return `conv` of operands that have been checked."""
    axes, is_depthwise = len(slides) + 1, _is_depthwise(groups, x.shape[-1], kernel.shape[-1])
    return _product(_grouped(windows(x, slides), groups), _grouped(kernel, groups), axes, axes, is_depthwise)


@has_gradient(_of_transposed_input, _of_transposed_kernel)
def _to_input(y: Array, kernel: Array, *, slides: Slides, groups: int) -> Array:
    rank, channels = len(slides), kernel.shape[-2] * groups
    is_depthwise = _is_depthwise(groups, channels, y.shape[-1])

    def part(moving: Slides, phases: Sequence[Phases]) -> Array:
        weights = moveaxis(_grouped(taps_of(kernel, phases), groups), -1, 1 + rank)
        return _product(_grouped(windows(y, moving), groups), weights, rank + 1, rank + 1, is_depthwise)

    return spread(y, slides, channels, y.dtype, part)


@has_gradient(
    lambda g, _, x, y, **options: _to_input(y, g, **options),
    lambda g, _, x, y, **options: correlate(x, g, **options),
)
def _to_kernel(x: Array, y: Array, *, slides: Slides, groups: int) -> Array:
    axes, is_depthwise = len(slides) + 1, _is_depthwise(groups, x.shape[-1], y.shape[-1])
    patches = moveaxis(_grouped(windows(x, slides), groups), range(1, axes + 1), range(-axes, 0))
    return _product(patches, _grouped(y, groups), axes, axes, is_depthwise)


def _operands(operation: str, x: ArrayLike, kernel: ArrayLike, groups: int) -> tuple[Array, Array, int]:
    x, kernel = real_arrays(operation, x, kernel)
    if x.dtype.kind == "b":
        raise TypeError(f"{operation}: needs numbers, not bool")
    if x.ndim < 3 or kernel.ndim != x.ndim:
        raise ValueError(
            f"{operation}: needs an array of shape (batch, *space, channels) and a kernel of the same rank, at least "
            f"3, not shapes {x.shape} and {kernel.shape}"
        )
    groups = whole_number(operation, "groups", groups, 1)
    channels = kernel.shape[-2] * groups if operation == "conv" else kernel.shape[-1]
    if x.shape[-1] != channels or kernel.shape[-1] % groups:
        cause = f"takes {channels} channels" if x.shape[-1] != channels else "has a last axis that they do not divide"
        raise ValueError(
            f"{operation}: with groups={groups} a kernel of shape {kernel.shape} {cause}; the array has shape {x.shape}"
        )
    return x, kernel, groups


def conv(
    x: ArrayLike, kernel: ArrayLike, *, stride: Any = 1, padding: Any = "valid", dilation: Any = 1, groups: int = 1
) -> Array:
    """Convolve `x`, (batch, *space, inputs), with `kernel`, (*window, inputs // groups, outputs), which is not flipped.

    `padding` is "valid", "same", a width, or for each spatial axis a width or a (before, after) pair. With as many
    `groups` as inputs it is depthwise. A bias and an activation that follow it are fused into it.

    >>> x, kernel = sr.asarray([[[1.0], [2.0], [4.0]]]), sr.asarray([[[-1.0]], [[1.0]]])
    >>> sr.nn.conv(x, kernel, padding="same").ravel()
    Array([ 1.,  2., -4.])
    """
    x, kernel, groups = _operands("conv", x, kernel, groups)
    slides = slides_over("conv", x.shape, kernel.shape[:-2], stride, padding, dilation)
    return correlate(x, kernel, slides=slides, groups=groups)


def _smallest_input(shape: Shape, window: Shape, stride: Any, padding: Any, dilation: Any) -> Shape:
    """Return the space that `conv` takes to that of `shape`: the smallest, or for "same" the largest."""
    name, space = "conv_transpose", shape[1:-1]
    strides = per_axis(name, "stride", stride, shape, len(space))
    if is_same(padding):
        return tuple(count * step for count, step in zip(space, strides))
    axes = zip(space, strides, window, per_axis(name, "dilation", dilation, shape, len(space)))
    spans = [(count - 1) * step + (taps - 1) * spacing + 1 for count, step, taps, spacing in axes]
    return tuple(span - sum(pair) for span, pair in zip(spans, padding_pairs(name, padding, shape)))


def conv_transpose(
    x: ArrayLike,
    kernel: ArrayLike,
    *,
    stride: Any = 1,
    padding: Any = "valid",
    dilation: Any = 1,
    groups: int = 1,
    size: Any = None,
) -> Array:
    """Apply the transpose of `conv` with these arguments, so `kernel` is (*window, outputs // groups, inputs).

    With a stride, `conv` takes several spatial sizes to that of `x`, and `size` chooses among them. By default it
    is the smallest, or for "same" the size of `x` times the stride.

    >>> x, kernel = sr.asarray([[[1.0], [10.0]]]), sr.asarray([[[1.0]], [[2.0]], [[3.0]]])
    >>> sr.nn.conv_transpose(x, kernel, stride=2).ravel()
    Array([ 1.,  2., 13., 20., 30.])
    """
    name = "conv_transpose"
    x, kernel, groups = _operands(name, x, kernel, groups)
    space, window = x.shape[1:-1], kernel.shape[:-2]
    if size is None:
        size = _smallest_input(x.shape, window, stride, padding, dilation)
        if min(*size, *space, *window) < 1:
            raise ValueError(f"{name}: with padding={padding!r}, shapes {x.shape} and {kernel.shape} leave no result")
    shape = (len(x), *per_axis(name, "size", size, x.shape, len(space)), kernel.shape[-2] * groups)
    slides = slides_over(name, shape, window, stride, padding, dilation)
    if (counts := tuple(slide.windows for slide in slides)) != space:
        raise ValueError(
            f"{name}: size={size} does not suit an array of shape {x.shape}: a kernel of shape {kernel.shape} takes "
            f"that size to {counts}"
        )
    return _to_input(x, kernel, slides=slides, groups=groups)
