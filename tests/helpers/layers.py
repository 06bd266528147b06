"""PyTorch's layers with channels last, as references, and what else the tests of `nn` and `image` share."""

import itertools

import numpy as np
import torch
import torch.nn.functional as F

import shaderray as sr

from support import assert_close

torch.set_num_threads(1)


def normal(*shape, dtype="f8", seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def channels_first(function, x, *args, **options):
    return function(x.movedim(-1, 1), *args, **options).movedim(1, -1)


def each_axis(value, rank):
    return tuple(value) if isinstance(value, tuple | list) else (value,) * rank


def padded(x, window, stride, padding, dilation, fill=0.0):
    """Pad the spatial axes as TensorFlow documents it: "same" keeps ceil(size / stride), with any odd one after."""
    rank = x.ndim - 2
    if padding == "same":
        axes = zip(x.shape[1:-1], *(each_axis(value, rank) for value in (window, stride, dilation)))
        totals = [max((taps - 1) * gap + 1 - (size % step or step), 0) for size, taps, step, gap in axes]
        padding = [(total // 2, (total + 1) // 2) for total in totals]
    pairs = [each_axis(pair, 2) for pair in each_axis(0 if padding == "valid" else padding, rank)]
    return F.pad(x, [0, 0, *itertools.chain(*reversed(pairs))], value=fill)


def conv(x, kernel, stride=1, padding="valid", dilation=1, groups=1):
    rank = x.ndim - 2
    x, weights = padded(x, kernel.shape[:-2], stride, padding, dilation), kernel.movedim((-1, -2), (0, 1))
    return channels_first(getattr(F, f"conv{rank}d"), x, weights, stride=stride, dilation=dilation, groups=groups)


def patches(x, window, stride=None, padding="valid", dilation=1, fill=np.nan):
    """Return (batch, *counts, channels, taps)."""
    rank, stride = x.ndim - 2, stride or window
    x = padded(x, window, stride, padding, dilation, fill)
    for axis, (taps, step, gap) in enumerate(zip(*(each_axis(v, rank) for v in (window, stride, dilation))), 1):
        x = x.unfold(axis, (taps - 1) * gap + 1, step)[..., ::gap]
    return x.flatten(rank + 2)


def max_pool(x, window, stride=None, padding="valid", dilation=1):
    x = padded(x, window, stride or window, padding, dilation, -np.inf)
    return channels_first(getattr(F, f"max_pool{x.ndim - 2}d"), x, window, stride or window, dilation=dilation)


def avg_pool(x, window, **options):
    return patches(x, window, **options).nanmean(-1)


def morphological_dilation(x, kernel, stride=1, **options):
    taps = kernel.flatten(0, -2).T
    return (patches(x, kernel.shape[:-1], stride, fill=-np.inf, **options) + taps).max(-1).values


def as_tensors(inputs):
    """Floats become float64, so that the reference is the more exact."""
    return [
        torch.tensor(x.astype("f8"), requires_grad=True) if x.dtype.kind == "f" else torch.tensor(x) for x in inputs
    ]


def matches(ours, theirs, *inputs, gradients=False, ulp=8, **options):
    """Compare `ours` with PyTorch's `theirs`, and if asked their gradients, in the dtype of the first input."""
    dtype, tensors, arrays = inputs[0].dtype, as_tensors(inputs), [sr.asarray(x) for x in inputs]
    expected = theirs(*tensors, **options)
    if not gradients:
        assert_close(ours(*arrays, **options), expected.detach().numpy().astype(dtype), ulp)
        return
    result, pull = sr.vjp(lambda *arrays: ours(*arrays, **options), *arrays)
    cotangent = normal(*expected.shape, dtype=dtype, seed=1)
    wanted = torch.autograd.grad(expected, tensors, torch.tensor(cotangent.astype("f8")))
    for found, exact in zip([result, *pull(sr.asarray(cotangent))], [expected, *wanted], strict=True):
        assert_close(found, exact.detach().numpy().astype(dtype), ulp)
