"""Each kind of rule on each device, in float32, against PyTorch."""

import numpy as np
import pytest
import torch

import shaderray as sr

from differentiables import inputs_of
from support import assert_close

ROWS = np.random.default_rng(0).integers(-300, 300, 500)
ORDER = np.array([3, 0, 4])


def assigned(xp, x, v):
    y = x * x
    y[1:, ::2] *= v
    y[ORDER[:2], 0] = v[:2]
    return y


def windows(xp, x, length, hop):
    return x.unfold(0, length, hop) if xp is torch else sr.lib.stride_tricks.sliding_window_view(x, length)[::hop]


def in_turn(xp, x):
    return sum(x[row] * x[row - 1] for row in range(len(x)))


PROGRAMS = {
    "elementwise": (lambda xp, x, y: xp.tanh(x) * xp.exp(y) / (1 + x * x), (5, 3), (3,)),
    "where": (lambda xp, x: xp.where(x > 0, x * x, xp.maximum(x, -x * x)), (9,)),
    "slices": (lambda xp, x: x[1:, ::2] * x[:-1, 2:] + x.T[::2, 1:].T, (4, 5)),
    "many slices": (in_turn, (6, 3)),
    "pads": (lambda xp, x, y: xp.concatenate([x, y * y]), (2, 3), (1, 3)),
    "few windows": (lambda xp, x: windows(xp, x, 3, 2), (9,)),
    "many windows": (lambda xp, x: windows(xp, x, 20, 1), (50,)),
    "writes": (assigned, (4, 5), (3,)),
    "few picks": (lambda xp, x: x[ORDER], (5, 2)),
    "sorted picks": (lambda xp, x: x[ROWS], (300, 8)),
    "reductions": (lambda xp, x: xp.amax(x, 0) * xp.prod(x, 0) + xp.sum(x), (4, 3)),
    "scans": (lambda xp, x: xp.cumsum(x, 1) + xp.cumprod(x, 1), (2, 4)),
    "sort": (lambda xp, x: sr.sort(x) if xp is sr else x.sort().values, (2, 5)),
    "matmul": (lambda xp, a, b: a @ b.T, (2, 20, 18), (17, 18)),
    "fft": (lambda xp, x: xp.fft.irfft(xp.fft.rfft(x) ** 2), (8,)),
    "complex": (lambda xp, x: xp.abs((x + 1j * x * x) ** 2) + (1j * x).imag, (4,)),
    "solve": (lambda xp, a, b: xp.linalg.solve(a @ a.T, b), (2, 9), (2,)),
    "cholesky": (lambda xp, a: xp.linalg.cholesky(a @ a.T), (2, 9)),
    "special": (lambda xp, x: xp.special.softmax(xp.special.erf(x), -1), (2, 4)),
}


def by_torch(program, inputs, cotangent):
    tensors = [torch.tensor(x.astype(float), requires_grad=True) for x in inputs]
    gradients = torch.autograd.grad(program(torch, *tensors), tensors, torch.tensor(cotangent.astype(float)))
    return [gradient.numpy().astype(np.float32) for gradient in gradients]


def pulled(program, cotangent, *arrays):
    return sr.vjp(lambda *given: program(sr, *given), *arrays)[1](cotangent)


def inputs_and_cotangent(name, batch=()):
    program, *shapes = PROGRAMS[name]
    shape = program(torch, *(torch.tensor(x) for x in inputs_of(shapes, "f", None))).shape
    return inputs_of([(*batch, *sizes) for sizes in (*shapes, shape)], "f", None, np.float32)


@pytest.mark.sampled
@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_match_pytorch(device, name):
    program, (*inputs, cotangent) = PROGRAMS[name][0], inputs_and_cotangent(name)
    for found, expected in zip(pulled(program, cotangent, *inputs), by_torch(program, inputs, cotangent), strict=True):
        assert_close(found, expected, ulp=32)


@pytest.mark.sampled
@pytest.mark.parametrize("name", ["elementwise", "writes", "sorted picks", "matmul", "sort", "pads"])
def test_gradients_of_each_example_match_pytorch_under_jit(device, name):
    program, (*inputs, cotangents) = PROGRAMS[name][0], inputs_and_cotangent(name, (2,))
    batched = sr.jit(sr.vmap(lambda *arrays: pulled(program, *arrays)))
    expected = zip(*(by_torch(program, example, cotangent) for cotangent, *example in zip(cotangents, *inputs)))
    for found, parts in zip(batched(*map(sr.asarray, (cotangents, *inputs))), expected, strict=True):
        assert_close(found, np.stack(parts), ulp=32)


@pytest.mark.sampled
def test_float64_gradients_keep_their_digits(device):
    (x,) = inputs_of([(5,)], "f", None)
    assert_close(sr.grad(lambda x: (x[1:] * x[:-1]).sum())(x), np.pad(x[1:], (0, 1)) + np.pad(x[:-1], (1, 0)), ulp=1)


def test_float16_cotangents_are_summed_in_float32(device):
    gradient = sr.grad(lambda w: (sr.ones((5000, 2), "f2") * w).astype("f4").sum())(sr.ones(2, "f2"))
    assert_close(gradient, np.full(2, 5000, "f2"), ulp=0)


@pytest.mark.parametrize("seed", range(150))
def test_any_chain_of_views_is_transposed(seed):
    """The gradient of a sum of weighted elements is NumPy's count of those weights, by the elements' numbers."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, rng.choice([7, 40], p=[0.7, 0.3]), rng.integers(1, 4)))
    numbers, steps = np.arange(np.prod(shape)).reshape(shape), []
    picked = numbers
    for _ in range(rng.integers(1, 6)):
        steps.append(random_view(rng, picked.shape if picked.size < 3000 else (*picked.shape, None)))
        picked = steps[-1](np, picked)
    weights = rng.integers(-9, 9, picked.shape).astype(float)

    def function(x):
        for step in steps:
            x = step(sr, x)
        return (x * weights).sum()

    expected = np.bincount(picked.ravel(), weights.ravel(), numbers.size).reshape(shape)
    assert_close(sr.grad(function)(sr.zeros(shape, device="cpu")), expected.astype(float), ulp=0)


def random_view(rng, shape):
    """A shape that ends in None is large enough already."""
    kind, shape = rng.integers(4 if None in shape else 7), [size for size in shape if size is not None]
    axis, order = int(rng.integers(len(shape))), rng.permutation(len(shape)).tolist()
    start, step, length = rng.integers(shape[axis]), rng.choice([1, 2, 3, 5, -1, -2]), rng.integers(shape[axis]) + 1
    return [
        lambda xp, x: x[(slice(None),) * axis + (slice(start, None, step),)],
        lambda xp, x: x.transpose(order),
        lambda xp, x: x.reshape([shape[place] for place in order]),
        lambda xp, x: x.diagonal(0, 0, -1) if x.ndim > 1 else x[:: abs(step)],
        lambda xp, x: xp.broadcast_to(x, (2, *shape)),
        lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, length, axis),
        lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, length, axis)[:: abs(step)],
    ][kind]
