import numpy as np
import pytest

import shaderray as sr

from support import agree, moderate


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
