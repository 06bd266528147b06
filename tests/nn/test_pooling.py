import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import shaderray as sr

import layers
from chapters import on_cpu
from differences import check_gradient
from layers import matches, normal
from support import assert_same, counting, each_dtype, moderate

POOLS = pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
CASES = [
    ((2, 9, 8, 3), 3, {"stride": 2, "padding": 1}),
    ((2, 9, 8, 3), 2, {}),
    ((2, 9, 8, 1), (2, 3), {"stride": 1, "padding": "same", "dilation": (2, 1)}),
    ((1, 5, 6, 7, 2), (2, 3, 1), {"stride": (1, 2, 3), "padding": "same"}),
    ((2, 4, 4, 2), 4, {}),
    ((2, 4, 4, 2), 1, {}),
]


@pytest.mark.sampled
@POOLS
def test_pools_and_their_gradients_are_pytorchs(device, name):
    shape, window, options = CASES[0]
    x = normal(*shape, dtype="f4")
    matches(getattr(sr.nn, name), getattr(layers, name), x, gradients=True, window=window, **options)


@POOLS
@on_cpu
@pytest.mark.parametrize(("shape", "window", "options"), CASES)
def test_pools_pass_finite_differences_to_second_order(device, name, shape, window, options):
    matches(getattr(sr.nn, name), getattr(layers, name), normal(*shape), window=window, **options)
    check_gradient(lambda x: getattr(sr.nn, name)(x, window, **options), normal(*shape), order=2)


@POOLS
@on_cpu
def test_every_way_along_one_axis_with_ties(device, name):
    x = np.round(normal(2, 11, 2))
    for window, stride, dilation, padding in itertools.product(*[(1, 2, 3, 4)] * 2, (1, 2, 3), ("same", "valid")):
        options = {"window": window, "stride": stride, "dilation": dilation, "padding": padding}
        matches(getattr(sr.nn, name), getattr(layers, name), x, gradients=True, **options)


@pytest.mark.sampled
def test_the_first_of_equal_maxima_is_found_and_padding_never(device):
    x = np.round(normal(2, 7, 6, 3, dtype="f4")) + 0
    x[0, :3, :3], x[1, 3, 3] = -np.inf, np.nan
    values, positions = F.max_pool2d(torch.tensor(x).movedim(-1, 1), 3, 2, 1, return_indices=True)
    assert_same(sr.nn.max_pool(x, 3, stride=2, padding=1), values.movedim(1, -1).numpy(), any_nan=True)
    assert_same(sr.nn.argmax_pool(x, 3, stride=2, padding=1), positions.movedim(1, -1).numpy())


@on_cpu
@each_dtype("biuf")
def test_every_real_dtype(device, dtype):
    x = moderate((2, 5, 3), dtype)
    exact = torch.tensor(x.astype("f8"))
    assert_same(sr.nn.max_pool(x, 3, padding=1), layers.max_pool(exact, 3, padding=1).numpy().astype(dtype))
    means = sr.nn.avg_pool(x, 2, padding="same")
    assert_same(means, layers.avg_pool(exact, 2, padding="same").numpy().astype(means.dtype))
    assert means.dtype == (dtype if dtype.kind == "f" else np.result_type(dtype, "f4"))
    assert sr.nn.max_pool(x[:0], 2).shape == sr.nn.avg_pool(x[:0], 2).shape == (0, 2, 3)
    assert sr.nn.argmax_pool(x[..., :0], 2).shape == sr.nn.avg_pool(x[..., :0], 2).shape == (2, 2, 0)


@on_cpu
def test_padding_first_counts_the_zeros(device):
    matches(
        lambda x: sr.nn.avg_pool(sr.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), 3, stride=2),
        lambda x: layers.channels_first(F.avg_pool2d, x, 3, 2, 1),
        normal(2, 7, 6, 3),
    )


@pytest.mark.sampled
def test_morphological_dilation_and_its_gradients(device):
    x, kernel = normal(2, 7, 6, 3, dtype="f4"), normal(3, 2, 3, dtype="f4")
    options = {"stride": (2, 1), "padding": "same", "dilation": (1, 2)}
    matches(sr.nn.morphological_dilation, layers.morphological_dilation, x, kernel, gradients=True, **options)


@on_cpu
def test_morphological_dilation_passes_finite_differences(device):
    def function(x, kernel):
        return sr.nn.morphological_dilation(x, kernel, stride=2, padding=1)

    check_gradient(function, normal(2, 7, 6, 3), normal(3, 2, 3), order=2)


@pytest.mark.sampled
@POOLS
def test_no_windows_are_stored_and_nothing_is_sorted(shader_device, name):
    x = sr.asarray(normal(2, 32, 32, 8, dtype="f4"))
    with counting() as moved:
        y, pull = sr.vjp(lambda x: getattr(sr.nn, name)(x, 3, stride=1, padding=1), x)
        sr.compute(*pull(y))
    assert moved.launches <= 4
    assert moved.peak_bytes <= 5 * x.nbytes


@on_cpu
@pytest.mark.parametrize("name", ["max_pool", "argmax_pool", "avg_pool"])
def test_wrong_windows_name_both_shapes(device, name):
    pool, x = getattr(sr.nn, name), sr.ones((1, 4, 4, 2))
    for window, options in (
        ((5, 2), {}),
        ((2, 2, 2), {}),
        ((0, 1), {}),
        ((2, 2), {"padding": 2}),
        ((2, 2), {"padding": 10**12}),
    ):
        with pytest.raises(ValueError, match=f"^{name}: ") as caught:
            pool(x, window, **options)
        assert str(window) in str(caught.value)
        assert str(x.shape) in str(caught.value)
    with pytest.raises(ValueError, match=r"\(batch, \*space, channels\), not \(4, 4\)"):
        pool(sr.ones((4, 4)), 2)
    with pytest.raises(ValueError, match=r"shapes \(1, 4, 4, 2\) and \(2, 2, 3\)"):
        sr.nn.morphological_dilation(x, sr.ones((2, 2, 3)))
