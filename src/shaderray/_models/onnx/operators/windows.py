"""Convolution and pooling. ONNX's channels come second; the views here leave them last in memory."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, Literal, NamedTuple

import shaderray as sr
from shaderray import Array
from shaderray._array.conversion import widened
from shaderray._models.onnx.operators.shapes import padded
from shaderray._models.onnx.table import Numbers, operator
from shaderray._nn.pooling import window_sums
from shaderray._nn.windows import slides_over

AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]
Sizes = list[int] | None
Pairs = list[tuple[int, int]]


def _last(x: Array) -> Array:
    return sr.moveaxis(x, 1, -1)


def _second(x: Array) -> Array:
    return sr.moveaxis(x, -1, 1)


def _halves(totals: list[int], is_upper: bool) -> Pairs:
    return [(n // 2, n - n // 2) if is_upper else (n - n // 2, n // 2) for n in totals]


class _Window(NamedTuple):
    space: tuple[int, ...]
    taps: list[int]
    strides: list[int]
    dilations: list[int]
    pairs: Pairs

    @property
    def extents(self) -> list[int]:
        return [(taps - 1) * dilation + 1 for taps, dilation in zip(self.taps, self.dilations, strict=True)]

    def overhangs(self) -> list[int]:
        """Return how far a last, partial window reaches past the padding. It may not begin in the padding."""
        found = []
        for size, extent, stride, (low, high) in zip(self.space, self.extents, self.strides, self.pairs):
            extra = -(low + size + high - extent) % stride
            found.append(extra if high + extra < extent else 0)
        return found

    def options(self, ceil_mode: int = 0) -> dict[str, Any]:
        extras = self.overhangs() if ceil_mode else [0] * len(self.space)
        padding = [(low, high + extra) for (low, high), extra in zip(self.pairs, extras)]
        return {"stride": self.strides, "dilation": self.dilations, "padding": padding}


def _window(
    space: tuple[int, ...],
    kernel_shape: Any,
    strides: Sizes = None,
    dilations: Sizes = None,
    pads: Sizes = None,
    auto_pad: str = "NOTSET",
) -> _Window:
    rank = len(space)
    pairs = list(zip(pads[:rank], pads[rank:], strict=True)) if pads and auto_pad == "NOTSET" else [(0, 0)] * rank
    window = _Window(space, list(kernel_shape), strides or [1] * rank, dilations or [1] * rank, pairs)
    if not auto_pad.startswith("SAME"):
        return window
    totals = [
        max((n - 1) // step * step + extent - n, 0) for n, step, extent in zip(space, window.strides, window.extents)
    ]
    return window._replace(pairs=_halves(totals, auto_pad == "SAME_UPPER"))


def _taps(kernel: Array, declared: Sizes) -> tuple[int, ...]:
    if declared and tuple(declared) != kernel.shape[2:]:
        raise ValueError(f"kernel_shape is {declared}, but the weights have shape {kernel.shape}")
    return kernel.shape[2:]


def _channels_last(kernel: Array) -> Array:
    return sr.moveaxis(kernel, (0, 1), (-1, -2))


@operator("Conv")
def conv(
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    group: int = 1,
    kernel_shape: Sizes = None,
    **moves: Any,
) -> Array:
    window = _window(x.shape[2:], _taps(kernel, kernel_shape), auto_pad=auto_pad, **moves)
    y = sr.nn.conv(_last(x), _channels_last(kernel), groups=group, **window.options())
    return _second(y if bias is None else y + bias)


@operator("ConvTranspose")
def conv_transpose(
    x: Array,
    kernel: Array,
    bias: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    group: int = 1,
    kernel_shape: Sizes = None,
    output_padding: Sizes = None,
    output_shape: Sizes = None,
    **moves: Any,
) -> Array:
    window = _window(x.shape[2:], _taps(kernel, kernel_shape), **moves)
    y = sr.nn.conv_transpose(
        _last(x), _channels_last(kernel), stride=window.strides, dilation=window.dilations, groups=group
    )
    extras, pairs = output_padding or [0] * len(window.space), window.pairs
    if output_shape or auto_pad.startswith("SAME"):
        wanted = output_shape or [size * stride for size, stride in zip(window.space, window.strides)]
        totals = [own + extra - size for own, extra, size in zip(y.shape[1:-1], extras, wanted[-len(extras) :])]
        halves = _halves(totals, auto_pad == "SAME_UPPER")
        pairs = [pair if total >= 0 else (0, total) for pair, total in zip(halves, totals)]
    y = padded(y, [(0, 0), *((-low, extra - high) for (low, high), extra in zip(pairs, extras, strict=True)), (0, 0)])
    return _second(y if bias is None else y + bias)


@operator("MaxPool")
def max_pool(
    x: Array, *, auto_pad: AutoPad = "NOTSET", ceil_mode: int = 0, storage_order: int = 0, outputs: int, **moves: Any
) -> tuple[Array, ...]:
    window = _window(x.shape[2:], auto_pad=auto_pad, **moves)
    options = window.options(ceil_mode and auto_pad == "NOTSET")
    y = _second(sr.nn.max_pool(_last(x), window.taps, **options))
    if outputs == 1:
        return (y,)
    places, area = _second(sr.nn.argmax_pool(_last(x), window.taps, **options)), prod(window.space)
    if storage_order:
        places = sr.arange(area).reshape(window.space[::-1]).T.ravel()[places]
    return y, places + area * sr.arange(prod(x.shape[:2])).reshape(*x.shape[:2], *[1] * len(window.space))


@operator("MaxUnpool")
def max_unpool(x: Array, places: Array, output_shape: Numbers = None, **moves: Any) -> Array:
    window = _window(x.shape[2:], **moves)
    axes = zip(window.space, window.strides, window.taps, window.pairs)
    shape = output_shape or [*x.shape[:2], *((n - 1) * step + taps - sum(pair) for n, step, taps, pair in axes)]
    flat = sr.zeros(prod(shape), x.dtype)
    flat[places] = x
    return flat.reshape(shape)


@operator("AveragePool")
def average_pool(
    x: Array, *, auto_pad: AutoPad = "NOTSET", ceil_mode: int = 0, count_include_pad: int = 0, **moves: Any
) -> Array:
    window = _window(x.shape[2:], auto_pad=auto_pad, **moves)
    x, options = _last(x), window.options(ceil_mode and auto_pad == "NOTSET")
    if count_include_pad:  # but what overhangs is never counted
        if max(window.dilations) > 1 and options["padding"] != window.pairs:  # runtimes disagree on the divisor
            raise NotImplementedError("a dilated window that overhangs is unsupported with count_include_pad")
        x = padded(x, [(0, 0), *window.pairs, (0, 0)])
        options["padding"] = [(0, end - high) for (_, end), (_, high) in zip(options["padding"], window.pairs)]
    return _second(sr.nn.avg_pool(x, window.taps, **options))


def _lp(total: Callable[[Array], Array], x: Array, p: int) -> Array:
    return (total(abs(widened(x)) ** p) ** (1 / p)).astype(x.dtype, copy=False)


@operator("LpPool")
def lp_pool(x: Array, *, auto_pad: AutoPad = "NOTSET", ceil_mode: int = 0, p: int = 2, **moves: Any) -> Array:
    window = _window(x.shape[2:], auto_pad=auto_pad, **moves)
    options = window.options(ceil_mode and auto_pad == "NOTSET")
    slides = slides_over("LpPool", _last(x).shape, tuple(window.taps), **options)
    return _second(_lp(partial(window_sums, slides=slides), _last(x), p))


def _over_space(fold: Callable[..., Array], x: Array) -> Array:
    return fold(x, tuple(range(2, x.ndim)), keepdims=True)


@operator("GlobalAveragePool")
def global_average_pool(x: Array) -> Array:
    return _over_space(sr.mean, x)


@operator("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return _over_space(sr.max, x)


@operator("GlobalLpPool")
def global_lp_pool(x: Array, *, p: int = 2) -> Array:
    return _lp(partial(_over_space, sr.sum), x, p)


@operator("Col2Im")
def columns_to_image(x: Array, image_shape: Numbers, block_shape: Numbers, **moves: Any) -> Array:
    window, taps = _window(tuple(image_shape), block_shape, **moves), prod(block_shape)
    slides = slides_over("Col2Im", (1, *image_shape, 1), tuple(block_shape), **window.options())
    blocks = _last(x.reshape(-1, taps, *(slide.windows for slide in slides)))
    kernel = sr.eye(taps, dtype=x.dtype).reshape(*block_shape, 1, taps)
    images = sr.nn.conv_transpose(blocks, kernel, size=image_shape, **window.options())
    return images.reshape(len(x), x.shape[1] // taps, *image_shape)
