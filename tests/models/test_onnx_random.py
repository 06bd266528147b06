"""ONNX's random operators draw from the right laws, afresh in each call, and alike from one seed."""

import numpy as np
import pytest
from onnx import TensorProto
from scipy import special, stats

import shaderray as sr

from onnx_files import one_node, parsed, saved
from support import assert_same

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)
COUNT, LEAST = 4000, 1e-3  # draws, and the p-value that they must reach


def draws(model, x):
    return np.asarray(model(x)["y0"])


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("operator", "law"),
    [("RandomNormal<mean = 2.0, scale = 3.0", stats.norm(2, 3)), ("RandomUniform<low = -1.0", stats.uniform(-1, 2))],
    ids=["normal", "uniform"],
)
@pytest.mark.parametrize("is_like", [False, True])
def test_continuous_laws(device, tmp_path, operator, law, is_like):
    call = (
        f"{operator.replace('<', 'Like<')}, seed = 1.5>(x)" if is_like else f"{operator}, seed = 1.5, shape = [2, N]>()"
    )
    text = f"g (float[2, N] x) => (float[2, N] y0) {{ y0 = {call} }}".replace("N]", f"{COUNT // 2}]")
    path, x = saved(parsed(text), tmp_path), np.zeros((2, COUNT // 2), "f4")
    model = sr.models.load(path)
    first, second = draws(model, x), draws(model, x)
    assert (first.shape, first.dtype) == (x.shape, x.dtype)
    assert min(stats.kstest(y.ravel(), law.cdf).pvalue for y in (first, second)) > LEAST
    assert stats.pearsonr(first.ravel(), second.ravel()).pvalue > LEAST
    assert_same(sr.models.load(path)(x)["y0"], first)


@pytest.mark.sampled
def test_bernoulli_and_multinomial(device, tmp_path):
    chances = np.float32([[0], [0.3], [1]]).repeat(COUNT, 1)
    model = sr.models.load(saved(one_node("Bernoulli", chances, seed=0.0, dtype=TensorProto.BOOL), tmp_path))
    never, some, always = draws(model, chances).sum(1)
    assert (never, always) == (0, COUNT) and stats.binomtest(some, COUNT, 0.3).pvalue > LEAST
    logits = np.float32([[0, 1, -np.inf, 2], [101, 100, 100, -np.inf]])
    model = sr.models.load(saved(one_node("Multinomial", logits, seed=0.0, sample_size=COUNT), tmp_path))
    found = draws(model, logits)
    assert found.dtype == "i4"
    for row, shares in zip(found, special.softmax(logits.astype("f8"), 1)):
        counts = np.bincount(row, minlength=4)
        assert stats.chisquare(counts[shares > 0], COUNT * shares[shares > 0]).pvalue > LEAST


@on_cpu
def test_a_node_with_no_seed_follows_the_global_one(device, tmp_path):
    x = np.zeros(40_000, "f2")
    model = sr.models.load(saved(one_node("RandomUniformLike", x), tmp_path))
    sr.random.seed(3)
    first, second = draws(model, x), draws(model, x)
    sr.random.seed(3)
    assert_same(model(x)["y0"], first)
    assert first.dtype == x.dtype and (first != second).any() and 0 <= first.min() <= first.max() < 1
