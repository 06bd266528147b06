"""Activations, norms, attention and losses."""

from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import shaderray as sr

import layers
from chapters import on_cpu
from differences import check_gradient
from layers import matches, normal
from support import assert_close, assert_same, assert_within_ulp

nn = sr.nn
ACTIVATIONS = {
    "relu": (nn.relu, F.relu),
    "relu6": (nn.relu6, F.relu6),
    "leaky_relu": (nn.leaky_relu, F.leaky_relu),
    "elu": (partial(nn.elu, alpha=0.5), partial(F.elu, alpha=0.5)),
    "selu": (nn.selu, F.selu),
    "gelu": (nn.gelu, F.gelu),
    "gelu by tanh": (partial(nn.gelu, approximate=True), partial(F.gelu, approximate="tanh")),
    "sigmoid": (nn.sigmoid, F.sigmoid),
    "silu": (nn.silu, F.silu),
    "softplus": (nn.softplus, partial(F.softplus, threshold=50)),
    "softmax": (nn.softmax, partial(F.softmax, dim=-1)),
    "log_softmax": (partial(nn.log_softmax, axis=0), partial(F.log_softmax, dim=0)),
}
CAUSAL = np.tril(np.ones((4, 6), bool))


def batch_norm(x, scale=None, offset=None, mean=None, variance=None):
    return layers.channels_first(F.batch_norm, x, mean, variance, scale, offset, training=mean is None)


def rotated(x, positions, frequencies, interleaved=False):
    """Each pair is a complex number, which is multiplied by one of magnitude 1."""
    angles, size = torch.tensor(np.multiply.outer(positions, frequencies)), 2 * len(frequencies)
    parts = (x[..., :size:2], x[..., 1:size:2]) if interleaved else x[..., :size].chunk(2, -1)
    z = torch.complex(*parts) * torch.exp(1j * angles)
    turned = torch.view_as_real(z).flatten(-2) if interleaved else torch.cat([z.real, z.imag], -1)
    return torch.cat([turned.to(x.dtype), x[..., size:]], -1)


# Our function, PyTorch's, and the shapes of the arguments.
LAYERS = {
    "prelu": (nn.leaky_relu, partial(layers.channels_first, F.prelu), [(2, 5, 3), (3,)]),
    "batch_norm": (nn.batch_norm, batch_norm, [(4, 5, 6, 3), (3,), (3,)]),
    "layer_norm": (nn.layer_norm, lambda x, *more: F.layer_norm(x, [8], *more), [(4, 5, 8), (8,), (8,)]),
    "rms_norm": (nn.rms_norm, lambda x, scale: F.rms_norm(x, [8], scale, 1e-5), [(4, 5, 8), (8,)]),
    "rotary_embedding": (
        partial(nn.rotary_embedding, base=100),
        lambda x: rotated(x, np.arange(5), 100 ** -np.arange(0, 1, 0.25)),
        [(2, 5, 8)],
    ),
    "local_response_norm": (
        partial(nn.local_response_norm, window=3, bias=2, alpha=0.5, beta=0.75),
        lambda x: layers.channels_first(F.local_response_norm, x, 3, alpha=1.5, beta=0.75, k=2),
        [(2, 3, 4, 7)],
    ),
    "attention": (
        partial(nn.attention, causal=True),
        partial(F.scaled_dot_product_attention, is_causal=True),
        [(2, 3, 4, 8), (2, 3, 6, 8), (2, 3, 6, 5)],
    ),
    "cross_entropy": (
        lambda x: nn.cross_entropy(x, [2, 0, 4]),
        lambda x: F.cross_entropy(x, torch.tensor([2, 0, 4]), reduction="none"),
        [(3, 5)],
    ),
}
MORE_LAYERS = {
    "bare batch_norm": (nn.batch_norm, batch_norm, [(6, 3)]),
    "batch_norm with statistics": (
        lambda x, scale, offset: nn.batch_norm(x, scale, offset, mean=x.mean((0, 1)), variance=x.var((0, 1))),
        batch_norm,
        [(4, 5, 3), (3,), (3,)],
    ),
    "instance norm": (
        partial(nn.layer_norm, axis=(1, 2), epsilon=0.1),
        lambda x, scale, offset: layers.channels_first(F.instance_norm, x, None, None, scale, offset, eps=0.1),
        [(2, 4, 5, 3), (3,), (3,)],
    ),
    "an even window of channels": (
        lambda x: nn.local_response_norm(x, 4),
        lambda x: F.local_response_norm(x.flip(-1)[..., None], 4, alpha=4, beta=0.5)[..., 0].flip(-1),
        [(3, 7)],
    ),
    "attention with added scores and shared keys": (
        lambda q, k, v, mask: nn.attention(q, k, v, mask=mask, scale=0.3),
        partial(F.scaled_dot_product_attention, scale=0.3),
        [(2, 3, 4, 8), (2, 1, 6, 8), (2, 1, 6, 5), (4, 6)],
    ),
    "grouped attention after a cache": (
        partial(nn.attention, causal=True, offset=2, grouped=True),
        partial(F.scaled_dot_product_attention, attn_mask=torch.tensor(np.tri(4, 6, 2, bool)), enable_gqa=True),
        [(2, 6, 4, 8), (2, 2, 6, 8), (2, 2, 6, 5)],
    ),
    "attention with an offset for each example": (
        partial(nn.attention, causal=True, offset=[[0], [2]]),
        partial(
            F.scaled_dot_product_attention, attn_mask=torch.tensor(np.array([[np.tri(4, 6, k, bool)] for k in (0, 2)]))
        ),
        [(2, 3, 4, 8), (2, 3, 6, 8), (2, 3, 6, 5)],
    ),
    "rotary_embedding of some interleaved pairs": (
        partial(nn.rotary_embedding, positions=[[3], [1]], frequencies=[1, 0.25], interleaved=True),
        lambda x: rotated(x, [[3], [1]], [1, 0.25], interleaved=True),
        [(2, 3, 7)],
    ),
    "attention with a query that sees nothing": (
        lambda q, k, v: nn.attention(q, k, v, mask=np.tril(CAUSAL, -1)),
        partial(F.scaled_dot_product_attention, attn_mask=torch.tensor(np.tril(CAUSAL, -1))),
        [(2, 4, 8), (2, 6, 8), (2, 6, 5)],
    ),
    "cross_entropy of probabilities": (
        partial(nn.cross_entropy, axis=1),
        partial(F.cross_entropy, reduction="none"),
        [(3, 5, 2), (3, 5, 2)],
    ),
    "top_k": (lambda x: nn.top_k(x, 2, axis=0)[0], lambda x: x.topk(2, 0).values, [(5, 3)]),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_their_gradients_are_pytorchs(device, name):
    x = np.array([[0, 6, -6, 1e-3, 12], [-12, 0.5, -0.5, 2, -2]], "f4")
    matches(*ACTIVATIONS[name], x, gradients=True)


@on_cpu
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_at_the_extremes_and_in_other_dtypes(device, name):
    ours, theirs = ACTIVATIONS[name]
    check_gradient(ours, 4 * normal(5, 7), order=2)
    for size in (200, 1e4, 1e10):
        matches(ours, theirs, np.array([size, -size], "f4"), gradients=True)
    matches(ours, theirs, normal(4, 5, dtype="f2"), ulp=1)
    assert sr.isnan(ours([np.nan])).all()
    assert ours(sr.zeros((0, 0))).shape == (0, 0)
    assert ours(sr.ones(3, "u1")).dtype == ("u1" if name.startswith("relu") else "f4")
    with pytest.raises(TypeError, match="needs real numbers"):
        ours([1j])


@on_cpu
def test_small_tails_keep_their_relative_accuracy(device):
    x = np.array([-3, -9, -20], "f4")
    assert_within_ulp(nn.softplus(x), np.log1p(np.exp(x.astype("f8"))), 4)
    assert_within_ulp(nn.elu(x * 1e-9), np.expm1((x * 1e-9).astype("f8")), 4)


@pytest.mark.sampled
@pytest.mark.parametrize("name", LAYERS)
def test_layers_and_their_gradients_are_pytorchs(device, name):
    ours, theirs, shapes = LAYERS[name]
    matches(ours, theirs, *(normal(*shape, dtype="f4", seed=k) for k, shape in enumerate(shapes)), gradients=True)


@on_cpu
@pytest.mark.parametrize("name", LAYERS | MORE_LAYERS)
def test_layers_pass_finite_differences_to_second_order(device, name):
    ours, theirs, shapes = (LAYERS | MORE_LAYERS)[name]
    inputs = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    matches(ours, theirs, *inputs, gradients=True, ulp=16)
    matches(ours, theirs, *(x.astype("f2") for x in inputs), ulp=1)
    check_gradient(ours, *inputs, order=2)


@on_cpu
def test_batch_norm_with_given_statistics(device):
    def ours(x, scale, offset, mean, variance):
        return nn.batch_norm(x, scale, offset, mean=mean, variance=variance)

    inputs = normal(4, 5, 3), *normal(3, 3), 1 + normal(3) ** 2
    matches(ours, lambda x, *more: batch_norm(x, *(y.detach() for y in more)), *inputs)
    check_gradient(ours, *inputs)


def test_a_float64_option_does_not_widen_the_work():
    with sr.default_device("webgpu"):
        x, half = sr.asarray(normal(4, 3, dtype="f4")), 1 / np.sqrt(4)
        for y in (nn.attention(x, x, x, scale=half), nn.layer_norm(x, epsilon=half)):
            assert not any("f64" in kernel.source for kernel in sr.explain(y).kernels)


@on_cpu
def test_a_large_mean_does_not_swamp_the_variance(device):
    x = (1000 + normal(64, 2)).astype("f4")
    assert np.allclose(np.asarray(nn.batch_norm(x)).std(0), 1, atol=1e-4)


@on_cpu
def test_a_class_that_is_ruled_out_costs_nothing(device):
    logits = np.array([[0, -np.inf, 0]])
    for labels in ([0], [[0.5, 0, 0.5]], [[1, 0, 0]]):
        assert_close(nn.cross_entropy(logits, labels), np.log([2.0]))
    assert_close(sr.grad(lambda x: nn.cross_entropy(x, [0]).sum())(sr.asarray(logits)), np.array([[-0.5, 0, 0.5]]))


@pytest.mark.sampled
@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_out_of_range_raises(device, label):
    logits = sr.zeros((2, 3), "f4")
    with pytest.raises(IndexError, match=r"outside \[0, 3\)"):
        nn.cross_entropy(logits, [0, label])
    with pytest.raises(IndexError, match=r"outside \[0, 3\)"):
        nn.cross_entropy(logits, sr.asarray([0, label], "i4")).tolist()


def test_one_hot(device):
    labels = np.array([[2, 0], [-1, 3]], "i4")
    assert_same(nn.one_hot(labels, 3), np.eye(4, 3, dtype="f4")[labels])
    assert_same(nn.one_hot(labels, 3, axis=0, dtype=bool), np.moveaxis(np.eye(4, 3, dtype=bool)[labels], -1, 0))


@pytest.mark.sampled
def test_top_k_keeps_ties_in_order_and_puts_nan_first(device):
    x = np.round(normal(3, 40, dtype="f4")) + 0
    x[1, 7] = np.nan
    expected = torch.tensor(x).sort(descending=True, stable=True)
    values, positions = nn.top_k(x, 9)
    assert_same(values, expected.values[:, :9].numpy())
    assert_same(positions, expected.indices[:, :9].numpy())


@on_cpu
def test_empty_arrays(device):
    assert [y.shape for y in nn.top_k(sr.ones((2, 3)), 0)] == [(2, 0)] * 2
    assert [y.shape for y in nn.top_k(sr.ones((0, 3)), 2)] == [(0, 2)] * 2
    assert nn.cross_entropy(sr.ones((0, 3)), []).shape == (0,)
    assert nn.one_hot([], 3).shape == nn.layer_norm(sr.ones((0, 3))).shape == (0, 3)
    assert nn.batch_norm(sr.ones((0, 3))).shape == nn.local_response_norm(sr.ones((0, 3)), 3).shape == (0, 3)
    assert_same(nn.attention(sr.ones((2, 3)), sr.ones((0, 3)), sr.ones((0, 4))), np.zeros((2, 4)))


@on_cpu
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: nn.batch_norm(x, x[0, :2]), ValueError, r"batch_norm: scale of shape \(2,\).*\(4, 3\)"),
        (lambda x: nn.batch_norm(x, mean=x[0]), ValueError, "both of mean and variance"),
        (lambda x: nn.batch_norm(x[0, 0]), ValueError, r"batch_norm: .*shape \(\)"),
        (lambda x: nn.layer_norm(x, None, x[None]), ValueError, r"layer_norm: offset of shape \(1, 4, 3\).*\(4, 3\)"),
        (lambda x: nn.layer_norm(x, axis=2), np.exceptions.AxisError, "layer_norm"),
        (lambda x: nn.softmax(x, 2), np.exceptions.AxisError, "^softmax"),
        (lambda x: nn.leaky_relu(x, x.T), ValueError, r"leaky_relu: slope of shape \(3, 4\).*\(4, 3\)"),
        (lambda x: nn.local_response_norm(x, 0), ValueError, "window must be at least 1"),
        (lambda x: nn.rms_norm(x, x.T), ValueError, r"rms_norm: scale of shape \(3, 4\)"),
        (lambda x: nn.rotary_embedding(x), ValueError, r"rotary_embedding: .*pairs.*\(4, 3\)"),
        (lambda x: nn.rotary_embedding(x.T, [1, 2]), ValueError, r"positions of shape \(2,\).*\(3,\)"),
        (lambda x: nn.rotary_embedding(x, frequencies=[1, 2]), ValueError, "fewer than 2 pairs"),
        (lambda x: nn.rotary_embedding(x.T, base=0), ValueError, "base must be positive"),
        (lambda x: nn.attention(x, x, x, offset=1), ValueError, "needs causal=True"),
        (lambda x: nn.attention(x, x, x, causal=True, offset=0.5), TypeError, "offset must hold integers"),
        (lambda x: nn.attention(x[:, None], *[x[:3, None]] * 2, grouped=True), ValueError, "multiple of the key's"),
        (lambda x: nn.attention(x, x.T, x), ValueError, r"attention: .*\(4, 3\), \(3, 4\) and \(4, 3\)"),
        (lambda x: nn.attention(x, x, x, mask=x > 0), ValueError, r"mask of shape \(4, 3\).*\(4, 4\)"),
        (lambda x: nn.attention(x, x, x, mask=[1, 1, 0, 0]), TypeError, "mask holds bools"),
        (lambda x: nn.cross_entropy(x, [0, 1]), ValueError, r"cross_entropy: .*\(4, 3\).*shape \(2,\)"),
        (lambda x: nn.cross_entropy(x, x[:, 0]), ValueError, r"integer labels.*float64 of shape \(4,\)"),
        (lambda x: nn.one_hot(x, 3), TypeError, "one_hot: .*integers"),
        (lambda x: nn.top_k(x, 4), ValueError, r"top_k: k=4 .*\(4, 3\)"),
    ],
)
def test_wrong_arguments_are_named(device, call, error, words):
    with pytest.raises(error, match=words):
        call(sr.ones((4, 3)))
