import numpy as np
import pytest

import shaderray as sr

from chapters import assert_both_raise, on_cpu
from support import agree, counting, moderate


def test_select(device):
    agree(lambda xp, x: xp.select([x < -1, x[0] > 1, x > 0], [x, 2, x[:, :1]], 7), moderate((3, 4), "f4"))


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_choose_and_put(device, mode):
    def program(xp, x, numbers):
        chosen = xp.choose(numbers[:4], [x, x[0] * 2, 5], mode=mode)
        xp.put(x.T, numbers, [1, 2, 3], mode=mode)
        xp.put(x, [-1], [], mode=mode)
        return chosen, x

    agree(program, moderate((3, 4), "f4"), moderate(7, "i4") % 3 if mode == "raise" else moderate(7, "i4"))


@pytest.mark.sampled
def test_putmask_and_put_along_axis(device):
    def program(xp, x, order):
        xp.putmask(x, x > 0, [1, 2, 3, 4, 5])
        xp.putmask(x.T, x < -50, 0)
        xp.put_along_axis(x, order, x[:, :2] * 3, axis=-1)
        xp.put_along_axis(x, order[0], 9, axis=None)
        return x

    agree(program, moderate((3, 4), "i4"), moderate((3, 2), "i8") % 4)


@pytest.mark.sampled
def test_bad_numbers_raise_as_in_numpy(device):
    x = sr.arange(3)
    with pytest.raises(ValueError, match="choose"):
        sr.choose([0, -1], [1, 2]).tolist()
    with pytest.raises(IndexError, match="3"):
        sr.put(x, [3], 0)
    with pytest.raises(TypeError, match="select"):
        sr.select([x], [x])
    np.testing.assert_array_equal(np.asarray(x), [0, 1, 2])


def test_place_does_not_wait(device):
    def placed(xp, x, values):
        xp.place(x.T, x.T > 0, values)
        return x

    agree(placed, moderate((3, 5), "i4"), np.arange(3, dtype="i2"))
    x = sr.arange(5, dtype="i4")
    with counting() as moved:
        sr.place(x, x > 1, x[:2])
    assert moved.bytes_downloaded == 0


@on_cpu
def test_piecewise_and_the_methods(device):
    def results(xp, x):
        yield xp.piecewise(x, [x < 0, x > 1], [lambda v, k: v.cumsum() * k, 5, lambda v, k: -v], 2)
        yield from (
            xp.piecewise(x[0], x[0] > 0, [1]),
            xp.piecewise(2, [True, False], [7, 8]),
            xp.piecewise(0, True, [3]),
        )
        yield from ((x > 0).choose(x, 9), (x > 0).choose([x, -x]), *xp.mask_indices(3, xp.tril, -1))
        x.put([0, 9], [5], mode="clip")
        xp.place(x, x < 0, 4)
        xp.place(x, x < 0, [])
        yield x

    agree(lambda xp, x: list(results(xp, x)), moderate((2, 4), "f8"))
    assert_both_raise(ValueError, lambda xp: xp.place(xp.ones(2), [1, 0], []))
    assert_both_raise(ValueError, lambda xp: xp.piecewise(xp.ones(2), [[True, False]], [1, 2, 3]))
