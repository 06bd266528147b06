import numpy as np
import pytest

from support import agree, each_dtype, edge_values, moderate


@pytest.mark.sampled
@each_dtype()
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(device, dtype, side):
    values = np.concatenate([edge_values(dtype), moderate(99, dtype)])
    agree(lambda xp, a, v: xp.searchsorted(a, v, side), np.sort(values[::2].repeat(2)), values[None, ::-1])


@pytest.mark.sampled
def test_searchsorted_with_a_sorter_a_scalar_or_nothing(device):
    def program(xp, a, order):
        return xp.searchsorted(a, 0.5, sorter=order), xp.searchsorted(a[:0], a), xp.searchsorted(a[order], a[:0])

    a = moderate(50, "i4")
    agree(program, a, np.argsort(a))


@pytest.mark.sampled
@pytest.mark.parametrize("shape", [(0,), (1,), (5, 0), (3, 40, 7), (1_000_001,)])
def test_nonzero(device, shape):
    x = np.maximum(moderate(shape, "f4"), 0)
    agree(lambda xp, x: (*xp.nonzero(x), *xp.where(x.T), xp.flatnonzero(x), xp.argwhere(x), xp.extract(x, -x)), x)


@pytest.mark.sampled
def test_compress(device):
    def program(xp, x):
        return xp.compress(x[0] > 0, x, axis=1), xp.compress([1, 0, 1], x), xp.argwhere(x[0, 0])

    agree(program, moderate((3, 9), "i4"))
