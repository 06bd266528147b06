"""The matrix product of fragment shaders. Terms are small whole numbers, so sums are exact."""

import numpy as np
import pytest

import shaderray as sr

from support import assert_same

pytestmark = pytest.mark.parametrize("device", ["webgl"], indirect=True)


@pytest.mark.parametrize(
    ("dtype", "sizes", "view"),
    [
        ("f4", (3, 37, 132, 20), lambda x: x),
        ("f4", (1, 90, 131, 12), lambda x: x),
        ("f4", (1, 44, 128, 24), lambda x: x.mT.copy().mT),
        ("i4", (2, 30, 261, 17), lambda x: x[:, 1:, 1:]),
        ("f4", (1, 256, 520, 256), lambda x: x[:, ::-1]),
    ],
)
def test_four_columns_a_fragment(device, dtype, sizes, view):
    (batch, rows, inner, columns), rng = sizes, np.random.default_rng(0)
    inputs = [rng.integers(-3, 4, shape).astype(dtype) for shape in [(batch, rows, inner), (batch, inner, columns)]]

    def layer(a, b):
        a, b = view(a), view(b)
        return abs((a + 1) @ b - b[:, :1])

    result = layer(*map(sr.asarray, inputs))
    assert [kernel.name.split(":")[0] for kernel in sr.explain(result).kernels][-1].endswith("1x4")
    assert_same(result, layer(*inputs))
