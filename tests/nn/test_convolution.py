import itertools
import re

import numpy as np
import pytest
import torch

import shaderray as sr

import layers
from chapters import on_cpu
from differences import check_gradient
from layers import matches, normal
from support import assert_close, assert_same, counting

# The shapes of an array and a kernel, and the other arguments.
CASES = {
    "plain": ((2, 9, 8, 16), (3, 3, 16, 20), {"padding": "same"}),
    "strided": ((2, 9, 8, 3), (3, 3, 3, 5), {"stride": 2, "padding": 1}),
    "depthwise": ((2, 7, 8, 4), (3, 3, 1, 4), {"groups": 4, "stride": (2, 1), "padding": "same"}),
    "line": ((3, 17, 4), (4, 2, 6), {"groups": 2, "dilation": 3, "padding": [(5, 0)]}),
    "volume": ((1, 4, 5, 6, 2), (2, 3, 2, 2, 3), {"stride": (1, 1, 2)}),
}
MORE_CASES = {
    "multiplier": ((2, 6, 5, 3), (2, 3, 1, 6), {"groups": 3, "stride": 2, "padding": "same"}),
    "one output a group": ((2, 6, 5, 6), (2, 3, 2, 3), {"groups": 3, "dilation": (2, 1)}),
    "pointwise, strided": ((2, 6, 7, 3), (1, 1, 3, 4), {"stride": 2}),
    "patches": ((2, 8, 8, 3), (4, 4, 3, 5), {"stride": 4}),
    "one window": ((1, 3, 3, 1), (3, 3, 1, 1), {}),
    "mostly padding": ((1, 1, 2, 2), (3, 3, 2, 2), {"padding": [(4, 3), 5], "stride": 3, "dilation": 2}),
}


def transposed(y, kernel, size, groups=1, **options):
    """PyTorch's gradient of the convolution is its transpose, whatever the padding."""
    x = torch.zeros(len(y), *size, kernel.shape[-2] * groups, dtype=y.dtype, requires_grad=True)
    return torch.autograd.grad(layers.conv(x, kernel, groups=groups, **options), x, y, create_graph=True)[0]


@pytest.mark.sampled
@pytest.mark.parametrize("case", CASES)
def test_convolutions_and_their_gradients_are_pytorchs(device, case):
    x, kernel, options = CASES[case]
    matches(sr.nn.conv, layers.conv, normal(*x, dtype="f4"), normal(*kernel, dtype="f4"), gradients=True, **options)


@on_cpu
@pytest.mark.parametrize("case", CASES | MORE_CASES)
def test_convolutions_pass_finite_differences_to_second_order(device, case):
    x, kernel, options = (CASES | MORE_CASES)[case]
    x, kernel = normal(*x), normal(*kernel)
    matches(sr.nn.conv, layers.conv, x, kernel, **options)
    check_gradient(lambda x, kernel: sr.nn.conv(x, kernel, **options), x, kernel, order=2)
    y, size = normal(*sr.nn.conv(x, kernel, **options).shape), x.shape[1:-1]
    matches(sr.nn.conv_transpose, transposed, y, kernel, size=size, **options)
    check_gradient(lambda y, kernel: sr.nn.conv_transpose(y, kernel, size=size, **options), y, kernel, order=2)


@on_cpu
@pytest.mark.parametrize("groups", [1, 2])
def test_every_way_along_one_axis(device, groups, full):
    paddings = ["same", "valid", [(0, 3)], [(1, 1)], [(7, 2)]]
    ways = list(itertools.product((1, 6, 13), *[(1, 2, 3, 4)] * 3, paddings))
    for size, taps, stride, dilation, padding in ways if full else ways[groups::3]:
        x, kernel = normal(1, size, 2), normal(taps, 2 // groups, 2)
        options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
        if layers.padded(torch.tensor(x), taps, stride, padding, dilation).shape[1] <= (taps - 1) * dilation:
            with pytest.raises(ValueError, match="does not fit"):
                sr.nn.conv(x, kernel, **options)
            continue
        matches(sr.nn.conv, layers.conv, x, kernel, **options)
        y = normal(*sr.nn.conv(x, kernel, **options).shape)
        matches(sr.nn.conv_transpose, transposed, y, kernel, size=(size,), **options)


@on_cpu
def test_the_default_size_of_a_transpose(device):
    y, kernel = normal(2, 4, 5, 6), normal(3, 2, 2, 6)

    def theirs(y, kernel, **options):
        weights = kernel.movedim((-1, -2), (0, 1))
        return layers.channels_first(torch.nn.functional.conv_transpose2d, y, weights, **options)

    matches(sr.nn.conv_transpose, theirs, y, kernel, stride=(2, 3), padding=(1, 2), dilation=(2, 1), groups=2)
    assert sr.nn.conv_transpose(y, kernel, stride=(2, 3), padding="same").shape == (2, 8, 15, 2)


@on_cpu
@pytest.mark.parametrize("groups", [1, 4])
def test_dtypes_views_and_empty_arrays(device, groups):
    x, kernel = normal(2, 4, 6, 5), normal(4, 4 // groups, 2, 3)
    options = {"groups": groups, "padding": 1}
    for dtype in ("f2", "f4"):
        ours = lambda x, kernel: sr.nn.conv(x.transpose(0, 2, 3, 1)[:, ::-1], kernel.T, **options)  # noqa: E731
        theirs = lambda x, k: layers.conv(x.permute(0, 2, 3, 1).flip(1), k.permute(3, 2, 1, 0), **options)  # noqa: E731
        matches(ours, theirs, x.astype(dtype), kernel.astype(dtype), ulp=2)
    x, kernel = (x.T[..., :1] * np.ones(4) * 9).astype("i4"), (kernel.T * 9).astype("i4")
    expected = layers.conv(*layers.as_tensors([x / 1, kernel / 1]), **options).detach().numpy()
    assert_same(sr.nn.conv(x, kernel, **options), expected.astype("i4"))
    assert_same(sr.nn.conv(x[:0], kernel, **options), expected[:0].astype("i4"))
    assert sr.nn.conv(x.astype("u1"), kernel.astype("f4"), **options).dtype == np.float32
    assert_same(sr.grad(lambda k: sr.nn.conv(x[:0], k, **options).sum())(sr.asarray(kernel / 1)), kernel * 0.0 + 0)


@on_cpu
def test_a_transpose_multiplies_by_no_inserted_zero(device):
    kernel = np.array([1, np.inf, 2]).reshape(3, 1, 1)
    assert sr.nn.conv_transpose(sr.ones((1, 2, 1)), kernel, stride=2).ravel().tolist() == [1, np.inf, 3, np.inf, 2]


@pytest.mark.sampled
@pytest.mark.parametrize("groups", [1, 3])
def test_bias_and_activation_are_fused_and_no_patches_are_stored(shader_device, groups):
    data = normal(2, 32, 32, 3, dtype="f4"), normal(3, 3, 3 // groups, 12, dtype="f4"), normal(12, dtype="f4")
    x, kernel, bias = map(sr.asarray, data)
    with counting() as moved:
        y = sr.nn.relu(sr.nn.conv(x, kernel, padding="same", groups=groups) + bias)
        sr.compute(y)
    assert (moved.launches, moved.peak_bytes) == (1, y.nbytes)
    x, kernel, bias = layers.as_tensors(data)
    assert_close(y, (layers.conv(x, kernel, padding=1, groups=groups) + bias).relu().detach().numpy().astype("f4"))


@pytest.mark.sampled
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("groups", [1, 16])
def test_gradients_store_no_patches(shader_device, groups, stride):
    x, kernel = sr.asarray(np.ones((32, 64, 64, 16), "f4")), sr.asarray(np.ones((7, 7, 16 // groups, 16), "f4"))
    y, pull = sr.vjp(lambda x, k: sr.nn.conv(x, k, stride=stride, padding="same", groups=groups), x, kernel)
    plan = sr.explain(*pull(sr.asarray(np.ones(y.shape, "f4"))))
    allocated = int(re.search(r"bytes allocated: ([\d,]+)", str(plan))[1].replace(",", ""))
    assert allocated < 49 * y.nbytes / 2


@pytest.mark.parametrize(
    ("x", "kernel", "options"),
    [
        ((8, 8, 3), (3, 3, 3, 4), {}),
        ((8, 3), (3, 4), {}),
        ((1, 8, 8, 5), (3, 3, 3, 4), {}),
        ((1, 8, 8, 6), (3, 3, 3, 4), {"groups": 4}),
        ((1, 8, 8, 9), (3, 3, 3, 9), {"groups": 2}),
        ((1, 8, 8, 4), (3, 3, 1, 6), {"groups": 4}),
    ],
)
@pytest.mark.parametrize("name", ["conv", "conv_transpose"])
@on_cpu
def test_wrong_ranks_and_channels_name_both_shapes(device, name, x, kernel, options):
    with pytest.raises(ValueError, match=f"^{name}: ") as caught:
        getattr(sr.nn, name)(sr.ones(x), sr.ones(kernel), **options)
    assert str(x) in str(caught.value)
    assert str(kernel) in str(caught.value)


@on_cpu
def test_other_arguments_are_checked(device):
    x, kernel = sr.ones((1, 4, 4, 2)), sr.ones((3, 3, 2, 2))
    with pytest.raises(ValueError, match=r"window of shape \(3, 3\).*shape \(1, 4, 4, 2\)"):
        sr.nn.conv(x, kernel, dilation=2)
    with pytest.raises(ValueError, match=r"size=9 does not suit an array of shape \(1, 4, 4, 2\).*\(3, 3, 2, 2\)"):
        sr.nn.conv_transpose(x, kernel, size=9)
    with pytest.raises(ValueError, match="leave no result"):
        sr.nn.conv_transpose(x, kernel, padding=3)
    wrong = {
        "stride": [0, -1, (1,), (1, 1, 1), 1.5, None, "1"],
        "dilation": [0, (2, 2, 2)],
        "groups": [0, 1.0],
        "padding": ["SAME", "ab", -1, 1.0, True, None, (1, 1, 1, 1), [(1, 1)], [(1, 1, 1), (1, 1, 1)], [(0, -1), 0]],
    }
    for (name, values), function in itertools.product(wrong.items(), (sr.nn.conv, sr.nn.conv_transpose)):
        for value in values:
            with pytest.raises((ValueError, TypeError), match=f"^{function.__name__}: {name}"):
                function(x, kernel, **{name: value})
    for dtype in (bool, complex):
        with pytest.raises(TypeError, match=r"^conv: needs"):
            sr.nn.conv(x.astype(dtype), kernel.astype(dtype))
