"""What the operators and the layers over pictures have in common."""

from collections.abc import Callable
from typing import Any

import shaderray as sr
from shaderray._models.values import Value

_CHANNELS_FIRST = {
    **dict.fromkeys(("NCHW", "NCDHW", "channels_first"), True),
    **dict.fromkeys(("NHWC", "NDHWC", "channels_last"), False),
}


def is_channels_first(data_format: str) -> bool:
    if data_format not in _CHANNELS_FIRST:
        raise NotImplementedError(f"the data_format {data_format!r} is not supported")
    return _CHANNELS_FIRST[data_format]


def with_channels_last(data_format: str, x: Value, function: Callable[[sr.Array], Value]) -> Value:
    """Return `function(x)` for a function that takes and gives its channels last, wherever `x` has them."""
    if not is_channels_first(data_format):
        return function(sr.asarray(x))
    return sr.moveaxis(function(sr.moveaxis(x, 1, -1)), -1, 1)


def grouped_conv(x: Value, kernel: Value, **options: Any) -> sr.Array:
    """Convolve in as many groups as the kernel's inputs go into the channels."""
    return sr.nn.conv(x, kernel, groups=max(x.shape[-1] // kernel.shape[-2], 1), **options)


def depthwise_conv(x: Value, kernel: Value, **options: Any) -> sr.Array:
    """Convolve each channel alone, by a kernel of shape (*window, channels, multiplier)."""
    return sr.nn.conv(x, sr.reshape(kernel, (*kernel.shape[:-2], 1, -1)), groups=kernel.shape[-2], **options)


def cropped(x: Value, margins: Any) -> Value:
    """Return `x` without a (before, after) pair of margins on each axis after the batch."""
    if any(min(pair) < 0 or sum(pair) > size for pair, size in zip(margins, x.shape[1:])):
        raise ValueError(f"cannot crop {margins} from an array of shape {x.shape}")
    return x[:, *(slice(before, size - after) for (before, after), size in zip(margins, x.shape[1:]))]
