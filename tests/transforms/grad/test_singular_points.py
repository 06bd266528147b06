"""Gradients where a derivative is not finite: at unused elements, at the tips of cones, and far out."""

from functools import reduce

import numpy as np
import pytest
import scipy.special
import torch
from numpy import inf, nan

import shaderray as sr

from differentiables import inputs_of
from support import assert_close

LOST = 1e-9  # a harmless value in the place of a bad one, whose logarithm loses every choice below
APART = ~np.eye(3, dtype=bool)


def nn(xp):
    return torch.nn.functional if xp is torch else sr.nn


def overwritten(xp, v):
    y = xp.log(v) * 1
    y[0] = 1
    return y


def distances(xp, x):
    """PyTorch needs a diagonal other than zero."""
    return xp.sqrt(((x[:, None] - x) ** 2).sum(-1) + (torch.eye(3) if xp is torch else 0))


def with_diagonal_filled(xp, x):
    y = distances(xp, x) * 1
    y.fill_diagonal_(0) if xp is torch else sr.fill_diagonal(y, 0)
    return y


def convolved(xp, x, w):
    if xp is torch:
        return nn(xp).conv1d(x.mT, w.permute(2, 1, 0)).mT
    return sr.nn.conv(x, w)


def pooled(xp, x):
    return nn(xp).max_pool1d(x.mT, 2).mT if xp is torch else sr.nn.max_pool(x, 2)


def attended(xp, q, k):
    if xp is torch:
        return nn(xp).scaled_dot_product_attention(q, k[1:], q[1:])
    return sr.nn.attention(q, k, q, mask=np.arange(3) > 0)


def layer_norm(xp, x, w):
    return nn(xp).layer_norm(x, (3,), w) if xp is torch else sr.nn.layer_norm(x, w)


# The function, what the first row of its first argument holds, and the shapes of its arguments.
EVERYWHERE = {
    "slice": (lambda xp, v: xp.sqrt(v)[1:], 0, (3,)),
    "maximum": (lambda xp, v: xp.maximum(xp.log(v), xp.full_like(v, -5)), 0, (3,)),
    "mask": (lambda xp, x: distances(xp, x)[APART], 1, (3, 2)),
    "fill_diagonal": (with_diagonal_filled, 1, (3, 2)),
    "logsumexp": (lambda xp, x: xp.special.logsumexp(x, 1)[1:], -inf, (2, 3)),
    "row of a product": (lambda xp, x, w: (x @ w)[1:], nan, (3, 2), (2, 2)),
    "row behind relu": (lambda xp, x, w: nn(xp).relu(x @ w), -inf, (3, 2), (2, 2)),
}
UNUSED = EVERYWHERE | {
    "write": (overwritten, 0, (3,)),
    "gather": (lambda xp, v, w: (w / v)[[2, 1, 1]], 0, (3,), ()),
    "where, then a sum": (lambda xp, x: xp.where(xp.arange(2) > 0, xp.log(x).sum(1), 0), 0, (2, 3)),
    "factor of zero": (lambda xp, x: distances(xp, x) * xp.asarray(APART), 1, (3, 2)),
    "clip": (lambda xp, v: xp.clip(1 / v, 0, 50), 0, (3,)),
    "relu": (lambda xp, v: nn(xp).relu(xp.log(v) + 5), 0, (3,)),
    "max": (lambda xp, v: xp.log(v).max(), 0, (3,)),
    "sort": (lambda xp, v: (sr.sort(sr.log(v)) if xp is sr else v.log().sort().values)[1:], 0, (3,)),
    "cumsum": (lambda xp, v: xp.cumsum(xp.flip(xp.log(v), (0,)), 0)[:2], 0, (3,)),
    "cumprod": (lambda xp, v: xp.cumprod(xp.flip(v, (0,)), 0)[:3], nan, (4,)),
    "prod": (lambda xp, x: x.prod(1)[1:], inf, (2, 3)),
    "power": (lambda xp, v, p: (v**p)[1:], -1, (3,), ()),
    "complex": (lambda xp, v: xp.abs(xp.log(v * (1 + 1j)))[1:], 0, (3,)),
    "fft": (lambda xp, x: xp.abs(xp.fft.fft(x))[1:], nan, (2, 4)),
    "special": (lambda xp, v: xp.special.erf(xp.special.gammaln(v) * xp.special.expit(v))[1:], nan, (3,)),
    "softmax": (lambda xp, x: xp.special.softmax(x, 1)[1:], -inf, (2, 3)),
    "log_softmax": (lambda xp, x: nn(xp).log_softmax(x, 1)[1:], -inf, (2, 3)),
    "activations": (lambda xp, v: nn(xp).softplus(nn(xp).gelu(nn(xp).silu(nn(xp).elu(v))))[1:], nan, (3,)),
    "layer_norm": (lambda xp, x, w: layer_norm(xp, x, w)[1:], nan, (2, 3), (3,)),
    "norm": (lambda xp, x: xp.linalg.norm(x, None, 1)[1:], inf, (2, 3)),
    "var": (lambda xp, x: x.var(1, correction=1)[1:], nan, (2, 3)),
    "column of a product": (lambda xp, w, x: (x @ w.T)[:, 1:], inf, (3, 2), (2, 2)),
    "outer product": (lambda xp, x, w: (x @ w)[1:], inf, (3, 1), (1, 2)),
    "stack of products": (lambda xp, x, w: (x @ w)[1:], nan, (2, 3, 2), (2, 2)),
    "two layers": (lambda xp, x, w: (xp.tanh(x @ w) @ w).sum(1)[[1, 2]], nan, (3, 2), (2, 2)),
    "example of conv": (lambda xp, x, w: convolved(xp, x, w)[1:], nan, (2, 4, 2), (2, 2, 3)),
    "pixel of conv": (lambda xp, x, w: convolved(xp, x[None], w)[:, 1:], nan, (4, 2), (2, 2, 3)),
    "channel of conv": (lambda xp, w, x: convolved(xp, x, w.swapaxes(0, 2))[..., 1:], nan, (3, 2, 2), (1, 4, 2)),
    "row behind maximum": (lambda xp, x, w: xp.clip(x @ w, 0, None), -inf, (3, 2), (2, 2)),
    "row behind exp": (lambda xp, x, w: xp.exp(x @ w), -inf, (3, 2), (2, 2)),
    "pixel behind a pool": (lambda xp, x, w: pooled(xp, convolved(xp, x[None], w)), -inf, (5, 2), (2, 2, 3)),
    "masked key": (lambda xp, k, q: attended(xp, q, k), nan, (3, 2), (3, 2)),
    "slogdet": (lambda xp, a: xp.linalg.slogdet(a)[1][1:], 0, (2, 2, 2)),
    "det": (lambda xp, a: xp.linalg.det(a)[1:], nan, (2, 2, 2)),
    "inv": (lambda xp, a: xp.linalg.inv(a)[1:], nan, (2, 2, 2)),
    "solve": (lambda xp, a, b: xp.linalg.solve(a, b)[1:], nan, (2, 2, 2), (2,)),
    "right side": (lambda xp, b, a: xp.linalg.solve(a, b.T)[:, 1:], inf, (3, 2), (2, 2)),
    "qr": (lambda xp, a: xp.linalg.qr(a)[1][1:] ** 2, 0, (2, 3, 2)),
}


def two_orders(program):
    """Return a function for the gradients of a loss, and for those of their sum."""

    def loss(*arrays):
        return (program(sr, *arrays) ** 2).sum()

    def both(*arrays):
        numbers = tuple(range(len(arrays)))
        first = sr.grad(loss, numbers)
        return *first(*arrays), *sr.grad(lambda *given: sum(x.sum() for x in first(*given)), numbers)(*arrays)

    return both


def inputs_and_expected(name, dtype):
    """Unused elements may be anything, so PyTorch is given harmless ones."""
    program, bad, *shapes = UNUSED[name]
    rng = np.random.default_rng(0)
    inputs = [np.asarray(rng.uniform(0.5, 2, shape), dtype) for shape in shapes]
    harmless = [x.astype(float) for x in inputs]
    inputs[0][0] = bad
    harmless[0][0] = bad if bad == 1 else harmless[0][0] * (LOST if harmless[0].ndim == 1 else 1)
    if "behind" in name:
        harmless[0][0] = -1e3
    tensors = [torch.tensor(x, requires_grad=True) for x in harmless]
    first = torch.autograd.grad((program(torch, *tensors) ** 2).sum(), tensors, create_graph=True)
    second = torch.autograd.grad(sum(x.sum() for x in first), tensors)
    return [sr.asarray(x) for x in inputs], [x.detach().numpy() for x in (*first, *second)]


@pytest.mark.parametrize("name", EVERYWHERE)
def test_an_unused_element_contributes_nothing(device, name):
    inputs, expected = inputs_and_expected(name, "f4")
    gradients = sr.grad(lambda *arrays: (UNUSED[name][0](sr, *arrays) ** 2).sum(), range(len(inputs)))(*inputs)
    for found, wanted in zip(gradients, expected):
        assert_close(found, wanted.astype("f4"), ulp=32)


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("name", UNUSED)
def test_an_unused_element_contributes_nothing_to_second_order_under_jit_and_vmap(name):
    (program, bad, *_), (inputs, expected) = UNUSED[name], inputs_and_expected(name, "f8")
    both = two_orders(program)
    batched = [x[1] for x in sr.jit(sr.vmap(both))(*(sr.stack([x, x]) for x in inputs))]
    for results in (both(*inputs), batched):
        for found, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(np.asarray(found), wanted, rtol=1e-9, atol=1e-9)
        assert bad == 1 or not (results[0][0].any() or results[len(inputs)][0].any())


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("inner", [sr.jit, sr.vmap])
@pytest.mark.parametrize("name", ["slice", "row of a product"])
def test_an_element_is_unused_through_an_inner_transform(inner, name):
    (x, *others), expected = inputs_and_expected(name, "f8")
    function = inner(lambda x, *w: x @ w[0] if w else sr.sqrt(x), *[(0, *[None] * len(others))] * (inner is sr.vmap))
    gradients = sr.grad(lambda *arrays: (function(*arrays)[1:] ** 2).sum(), range(1 + len(others)))(x, *others)
    for found, wanted in zip(gradients, expected):
        assert_close(found, wanted, ulp=32)


@pytest.mark.parametrize(
    ("function", "at", "curvature"),
    [
        (lambda x: (x - 1) ** 2, 1, 2),
        (lambda x: (sr.exp(x) - 1) ** 2, 0, 2),
        (lambda x: (sr.sqrt(x) - 2) ** 2, 4, 1 / 8),
        (lambda x: (sr.nn.silu(x) @ sr.eye(2, dtype="f4"))[::-1] ** 2, 0, 1 / 2),
    ],
)
def test_a_cotangent_that_passes_through_zero_keeps_its_derivative(device, function, at, curvature):
    _, pull = sr.vjp(sr.grad(lambda x: function(x).sum()), sr.full(2, at, "f4"))
    assert_close(sr.vmap(pull)(sr.eye(2, dtype="f4"))[0], np.eye(2, dtype="f4") * curvature)


def test_a_factor_that_jit_traces_may_turn_out_to_be_zero(device):
    gradient = sr.jit(lambda x, k: sr.grad(lambda x: sr.sqrt(k * x).sum())(x))
    assert [gradient(sr.ones(1, "f4"), k).tolist() for k in (4.0, 0.0)] == [[1], [0]]


def test_a_used_element_keeps_its_nan_or_infinity(device):
    found = sr.grad(lambda v: sr.sqrt(v)[1:].sum())(np.array([0, 0, -1, 4], "f4"))
    np.testing.assert_array_equal(np.asarray(found), [0, inf, nan, 0.25])


@pytest.mark.parametrize("bad", [inf, nan])
def test_a_used_entry_of_a_factor_spoils_only_its_own_examples_gradient(device, bad):
    x, w = sr.asarray([[-inf, 0], [1, 2], [1, bad]], "f4"), sr.ones((2, 2), "f4")
    gradient = sr.grad(lambda w, is_used: sr.where(is_used, x @ w, 0).sum())
    rows = sr.eye(3, dtype=bool)[1:, :, None]
    for found in (sr.stack([gradient(w, row) for row in rows]), sr.vmap(gradient, (None, 0))(w, rows)):
        assert found[0].tolist() == [[1, 1], [2, 2]]
        assert not np.isfinite(np.asarray(found[1, 1])).any()
    assert not np.isfinite(np.asarray(sr.grad(lambda w: sr.nn.relu(x @ w).sum())(w))[1]).any()


def test_a_jacobian_leaves_out_the_rows_that_each_cotangent_does(device):
    x = sr.asarray([[nan, inf], [1, 2]], "f4")
    _, pull = sr.vjp(lambda w: x @ w, sr.ones(2, "f4"))
    np.testing.assert_array_equal(np.asarray(sr.vmap(pull)(sr.eye(2, dtype="f4"))[0]), [[nan, inf], [1, 2]])


def test_unused_rows_cost_no_launch_for_each_layer():
    x, w = (sr.asarray(part, device="webgpu") for part in inputs_of([(40, 32), (32, 32)], "f", None, np.float32))

    def loss(weights):
        return reduce(lambda x, w: sr.nn.relu(x @ w), weights, x)[1:].sum()

    few, many = (len(sr.explain(*sr.grad(loss)([w] * layers)).kernels) for layers in (2, 3))
    assert many - few <= 3  # the products


# Each has a slope at 0, which no product of its steps' derivatives can give.
LIMITS = {
    "square": lambda x: sr.sqrt(x) ** 2,
    "logarithm": lambda x: sr.exp(sr.log(x)),
    "power": lambda x: sr.cos(x**0.5),
    "reciprocal": lambda x: 1 / (1 / x),
    "sum": lambda x: sr.cbrt(x).cumsum() ** 3,
    "broadcast": lambda x: ((sr.sqrt(x)[:, None] * np.array([0, 1, -1], "f4")) ** 2).sum(1),
    "gather": lambda x: sr.maximum(sr.sqrt(x)[[0, 1, 1]], -1) ** 2,
    "logsumexp": lambda x: sr.special.logsumexp(sr.stack([sr.log(x), sr.zeros_like(x)]), 0),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", LIMITS)
def test_a_computed_zero_at_a_pole_gives_nan_only_where_it_is_used(device, name):
    found = sr.grad(lambda x: LIMITS[name](x)[:1].sum())(sr.zeros(2, "f4"))
    np.testing.assert_array_equal(np.asarray(found), [nan, 0])


CONES = {
    "norm": sr.linalg.norm,
    "squared norm": lambda x: sr.linalg.norm(x) ** 2,
    "std": lambda x: sr.std(x + 3, axis=0),
    "nanstd": lambda x: sr.nanstd(x + np.array([[nan, 1], [1, 1]], "f4")),
    "written out": lambda x: sr.sqrt((x * x).sum()) + sr.sqrt(x[0] ** 2 + x[1] ** 2),
    "hypot": lambda x: sr.hypot(sr.hypot(x[0], x[1]), x[0]),
}
ALL_CONES = (
    CONES
    | {f"vectors {p}": lambda x, p=p: sr.linalg.norm(x, p, 1) for p in (0, 0.5, 1, 1.5, 3, -1, -2, inf, -inf)}
    | {f"matrix {p}": lambda x, p=p: sr.linalg.norm(x, p) for p in ("fro", "nuc", 1, -1, 2, -2, inf, -inf)}
)


@pytest.mark.parametrize("name", CONES)
def test_the_tip_of_a_cone_is_flat(device, name):
    assert sr.grad(lambda x: CONES[name](x).sum())(sr.zeros((2, 2), "f4")).tolist() == [[0, 0], [0, 0]]


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("name", [name for name in ALL_CONES if name not in ("written out", "hypot")])
def test_every_norm_is_flat_at_zero_to_second_order(name, dtype):
    first = sr.grad(lambda x: ALL_CONES[name](x).sum())
    for gradient in (first, sr.grad(lambda x: first(x).real.sum())):
        assert gradient(sr.zeros((2, 2), dtype)).tolist() == [[0, 0], [0, 0]]


def test_a_constant_vector_is_standardized(device):
    weights = np.array([1, 2, 6], "f4")
    found = sr.grad(lambda v: ((v - v.mean()) / (v.std() + 0.125) * weights).sum())(sr.full(3, 2, "f4"))
    assert_close(found, 8 * (weights - weights.mean()))


# Each function, and its slopes far to the left, at zero, and far to the right.
ACTIVATIONS = {
    "gelu": (sr.nn.gelu, 0, 0.5, 1),
    "approximate gelu": (lambda x: sr.nn.gelu(x, approximate=True), 0, 0.5, 1),
    "silu": (sr.nn.silu, 0, 0.5, 1),
    "softplus": (sr.nn.softplus, 0, 0.5, 1),
    "logaddexp": (lambda x: sr.logaddexp(x, x), 1, 1, 1),
}
SATURATING = ACTIVATIONS | {
    "sigmoid": (sr.nn.sigmoid, 0, 0.25, 0),
    "relu": (sr.nn.relu, 0, None, 1),
    "relu6": (sr.nn.relu6, 0, None, 0),
    "leaky_relu": (lambda x: sr.nn.leaky_relu(x, 0.25), 0.25, None, 1),
    "elu": (sr.nn.elu, 0, 1, 1),
    "selu": (sr.nn.selu, 0, None, 1.0507009873554805),
    "tanh": (sr.tanh, 0, 1, 0),
    "arctan": (sr.arctan, 0, 1, 0),
    "arcsinh": (sr.arcsinh, 0, 1, 0),
    "arctan2": (lambda x: sr.arctan2(x, 1) + sr.arctan2(1, x) / 2, 0, 0.5, 0),
    "hypot": (lambda x: sr.hypot(x, 1), -1, 0, 1),
    "sinc": (sr.sinc, 0, 0, 0),
    "logaddexp2": (lambda x: sr.logaddexp2(x, 0), 0, 0.5, 1),
    "zeroth power": (lambda x: x ** sr.zeros_like(x), 0, 0, 0),
    "erf": (sr.special.erf, 0, 2 / np.pi**0.5, 0),
    "erfc": (sr.special.erfc, 0, -2 / np.pi**0.5, 0),
    "ndtr": (sr.special.ndtr, 0, (2 * np.pi) ** -0.5, 0),
    "logsumexp": (lambda x: sr.special.logsumexp(sr.stack([x, sr.zeros_like(x)]), 0), 0, 0.5, 1),
    "written out": (lambda x: 1 / (1 + sr.exp(-x)), 0, 0.25, 0),
}


def check_limits(name, dtype):
    function, left, middle, right = SATURATING[name]
    info = np.finfo(dtype)
    far = np.array([inf, info.max, max(float(info.max) ** 0.53, 1e4), max(float(info.max) ** 0.35, 1e4)], dtype)
    near = np.array([] if middle is None else [-info.tiny, 0, info.smallest_subnormal, info.tiny], dtype)
    x, expected = np.concatenate([-far, near, far]), [left] * 4 + [middle] * len(near) + [right] * 4
    first = sr.grad(lambda x: function(x).sum())
    np.testing.assert_allclose(np.asarray(first(x)), expected, rtol=0, atol=4 * info.eps)
    return first, np.concatenate([-far, far])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activations_gradient_reaches_its_limits(device, name):
    check_limits(name, "f4")


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("name", SATURATING)
def test_every_limit_is_reached_and_is_straight(name, dtype):
    first, far = check_limits(name, dtype)
    np.testing.assert_allclose(np.asarray(sr.grad(lambda x: first(x).sum())(far)), 0, atol=np.finfo(dtype).eps)


def test_the_gradient_of_gammaln_stays_finite(device):
    x = np.array([1e-30, 1e20, 3e38], "f4")
    found = sr.grad(lambda x: sr.special.gammaln(x).sum())(x)
    np.testing.assert_allclose(np.asarray(found), scipy.special.digamma(x), rtol=1e-6)
