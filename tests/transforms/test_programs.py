"""Random programs of views, writes and reads, under each transform."""

import numpy as np
import pytest

import shaderray as sr

from differences import check_gradient
from differentiables import inputs_of

SIDE = 4


def random_index(rng):
    """Return an index that gives a vector of two."""
    row, start = (int(number) for number in rng.integers(0, SIDE - 1, 2))
    pair = [slice(start, start + 2), slice(None, None, -2), rng.integers(-SIDE, SIDE, 2)][rng.integers(3)]
    return [(row, pair), (pair, row)][rng.integers(2)]


def program(seed, x, y):
    rng, arrays = np.random.default_rng(seed), [x.copy(), y.copy()]
    for _ in range(14):
        a, b = (arrays[number] for number in rng.integers(len(arrays), size=2))
        here, there = random_index(rng), random_index(rng)
        match rng.integers(10):
            case 0:
                arrays.append([a.T, a[::-1], a.real, a.copy()][rng.integers(4)])
            case 1:
                arrays.append(sr.sin(a.real) * b[1])
            case 2:
                arrays.append(sr.where(np.tri(SIDE, dtype=bool), a, b * b) / 2)
            case 3:
                arrays.append(a @ b / 8)
            case 4:
                a[here] = b.real[there]
            case 5:
                a[here] *= sr.cos(b.real[there])
            case 6:
                a[1:] += b.real[:-1] / 2
            case 7:
                sr.add.at(a, here, b.real[there])
            case _:
                sr.compute(a)
    return arrays


@pytest.mark.parametrize("seed", [*range(5), 50, *(pytest.param(n, marks=pytest.mark.full_only) for n in range(5, 11))])
def test_a_random_program_has_the_right_gradients(seed):
    with sr.default_device("cpu"):
        x, y = (inputs_of([(2, SIDE, SIDE)], kind, (-1, 1), seed=seed)[0] for kind in "fc")
        check_gradient(lambda x, y: program(seed, x, y), x[0], y[0], order=2, tolerance=1e-5)
        gradient = sr.grad(lambda x, y: sum((a * a).real.sum() for a in program(seed, x, y)), (0, 1))
        expected = zip(*map(gradient, x, y))
        for found, parts in zip(sr.jit(sr.vmap(gradient))(sr.asarray(x), sr.asarray(y)), expected):
            np.testing.assert_allclose(np.asarray(found), np.stack([np.asarray(part) for part in parts]), 1e-9, 1e-11)
