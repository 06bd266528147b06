"""What random programs expect of `nn`, `image`, `special` and `scipy`: SciPy, and plain definitions in NumPy.

Pictures have the shape (batch, height, width, channels), and `padding` is a (before, after) pair for each spatial axis.
"""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import scipy.ndimage
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view


def _windows(x, window, stride, padding, dilation, fill):
    """Return the axes (batch, height, width, channels, *window)."""
    padded = np.pad(x, [(0, 0), *padding, (0, 0)], constant_values=fill)
    spans = [(taps - 1) * dilation + 1 for taps in window]
    return sliding_window_view(padded, spans, (1, 2))[:, ::stride, ::stride, :, ::dilation, ::dilation]


def conv(x, kernel, stride, padding, dilation, groups=1):
    windows = _windows(x, kernel.shape[:2], stride, padding, dilation, 0)
    pairs = zip(np.split(windows, groups, 3), np.split(kernel, groups, 3))
    return np.concatenate([np.tensordot(part, taps, ((4, 5, 3), (0, 1, 2))) for part, taps in pairs], 3)


def conv_transpose(x, kernel, stride):
    spaced = np.zeros((len(x), *((size - 1) * stride + 1 for size in x.shape[1:3]), x.shape[3]))
    spaced[:, ::stride, ::stride] = x
    return conv(spaced, kernel[::-1, ::-1].mT, 1, [(taps - 1, taps - 1) for taps in kernel.shape[:2]], 1)


def max_pool(x, window, stride, padding, dilation):
    return _windows(x, window, stride, padding, dilation, -np.inf).max((4, 5))


def avg_pool(x, window, stride, padding, dilation):
    return np.nanmean(_windows(x, window, stride, padding, dilation, np.nan), (4, 5))


def argmax_pool(x, window, stride, padding, dilation):
    numbers = np.arange(x.shape[1] * x.shape[2]).reshape(1, *x.shape[1:3], 1)
    values, places = (_windows(y, window, stride, padding, dilation, -99) for y in (x, numbers))
    return np.where(values == values.max((4, 5), keepdims=True), places, numbers.size).min((4, 5))


def morphological_dilation(x, kernel, stride, padding, dilation):
    return (_windows(x, kernel.shape[:2], stride, padding, dilation, -np.inf) + kernel.transpose(2, 0, 1)).max((4, 5))


def space_to_depth(x, block):
    return np.concatenate([x[:, row::block, column::block] for row in range(block) for column in range(block)], 3)


def layer_norm(x, scale=1, offset=0, *, axis, epsilon):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon) * scale + offset


def rms_norm(x, scale, *, axis, epsilon):
    return x / np.sqrt((x * x).mean(axis, keepdims=True) + epsilon) * scale


def attention(query, key, value, causal):
    scores = query @ key.mT / np.sqrt(query.shape[-1])
    is_seen = np.tri(*scores.shape[-2:], dtype=bool) | (not causal)
    return scipy.special.softmax(np.where(is_seen, scores, -np.inf), -1) @ value


def cross_entropy(logits, labels):
    return -np.take_along_axis(scipy.special.log_softmax(logits, -1), labels[..., None], -1)[..., 0]


def segment_sum(x, ids, count):
    return np.stack([x[ids == segment].sum(0) for segment in range(count)])


def scatter_nd(x, indices, updates, combine):
    result = x.copy()
    getattr(np, combine).at(result, tuple(indices.T), updates)
    return result


def top_k(x, k, axis):
    places = np.take(np.argsort(-x, axis, stable=True), range(k), axis)
    return np.take_along_axis(x, places, axis), places


def _sampled(images, y, x, method, mode, fill_value):
    """Return the values at the places (y, x)."""
    reach = int(max(np.abs(y).max(), np.abs(x).max())) + 2
    options = {"constant_values": fill_value} if mode == "constant" else {}
    padded = np.pad(images, [(0, 0), (reach, reach), (reach, reach), (0, 0)], mode, **options)
    if method == "nearest":
        y, x = np.floor(y + 0.5), np.floor(x + 0.5)
    (top, down), (left, right) = np.divmod(y, 1), np.divmod(x, 1)
    return sum(
        padded[:, top.astype(int) + reach + row, left.astype(int) + reach + column] * (high * wide)[..., None]
        for row, high in enumerate((1 - down, down))
        for column, wide in enumerate((1 - right, right))
    )


def resize(images, size, method):
    y, x = (((2 * np.arange(new) + 1) * old - new) / (2 * new) for old, new in zip(images.shape[1:3], size))
    return _sampled(images, y[:, None], x[None], method, "edge", 0)


def transform(images, matrix, size, method, mode, fill_value):
    rows, columns = np.indices(size)
    x, y, depth = (across * columns + down * rows + shift for across, down, shift in matrix)
    return _sampled(images, y / depth, x / depth, method, mode, fill_value)


def rotate(images, angle, mode):
    middle = complex(images.shape[2] - 1, images.shape[1] - 1) / 2
    rows, columns = np.indices(images.shape[1:3])
    places = (columns + 1j * rows - middle) * np.exp(1j * angle) + middle
    return _sampled(images, places.imag, places.real, "bilinear", mode, 0)


def _precise(function):
    """Compute in float64, and round the results to the dtype of the first array."""

    def narrowed(result, dtype):
        if isinstance(result, tuple):
            return tuple(narrowed(part, dtype) for part in result)
        return result.astype(dtype) if np.result_type(result).kind == dtype.kind == "f" else result

    def call(*arguments, **options):
        wide = [x.astype("f8") if getattr(x, "dtype", None) == "f4" else x for x in arguments]
        return narrowed(function(*wide, **options), next(x.dtype for x in arguments if hasattr(x, "dtype")))

    return call


def _library(*functions, **named):
    named |= {function.__name__: function for function in functions}
    return SimpleNamespace(**{name: _precise(function) for name, function in named.items()})


_SPECIAL = "erf erfc erfinv expit gammaln logit logsumexp ndtr softmax xlogy".split()


class _Precise:
    """One of SciPy's modules, with each function as `_precise` makes it."""

    def __init__(self, name):
        self._module = import_module(f"scipy.{name}")

    def __getattr__(self, name):
        return _precise(getattr(self._module, name))


_EXACT = {name: _Precise(name)._module for name in ("linalg", "sparse")}  # their forms make whole numbers

LIBRARIES = {
    "scipy": SimpleNamespace(**{name: _Precise(name) for name in ("fft", "ndimage", "signal", "special")}, **_EXACT),
    "special": _library(**{name: getattr(scipy.special, name) for name in _SPECIAL}),
    "ndimage": scipy.ndimage,
    "image": _library(resize, transform, rotate),
    "nn": _library(
        *(conv, conv_transpose, max_pool, avg_pool, argmax_pool, morphological_dilation, space_to_depth),
        *(layer_norm, rms_norm, attention, cross_entropy, segment_sum, scatter_nd, top_k),
        batch_norm=lambda x, epsilon: layer_norm(x, axis=tuple(range(x.ndim - 1)), epsilon=epsilon),
        one_hot=lambda labels, classes: (labels[..., None] == np.arange(classes)).astype("f4"),
        gather_nd=lambda x, indices: x[tuple(np.moveaxis(indices, -1, 0))],
        relu=lambda x: np.maximum(x, 0),
        relu6=lambda x: np.clip(x, 0, 6),
        leaky_relu=lambda x, slope: np.where(x > 0, x, slope * x),
        elu=lambda x: np.where(x > 0, x, np.expm1(x)),
        gelu=lambda x: x * scipy.special.ndtr(x),
        silu=lambda x: x * scipy.special.expit(x),
        softplus=lambda x: np.logaddexp(x, 0),
        sigmoid=scipy.special.expit,
        softmax=scipy.special.softmax,
        log_softmax=scipy.special.log_softmax,
    ),
}
