import numpy as np
import pytest

import shaderray as sr

from chapters import on_cpu
from support import agree, each, moderate

pytestmark = on_cpu


def test_ndenumerate_and_broadcast(device):
    def walked(xp):
        x = xp.arange(6).reshape(2, 3).T
        both = xp.broadcast(x, xp.broadcast([7, 8], 1))
        first = next(both), both.index, both.reset()
        return list(xp.ndenumerate(x)), first, list(both), (both.shape, both.nd, both.size, both.numiter)

    assert walked(sr) == walked(np)
    assert isinstance(sr.ones(1).flat, sr.flatiter)


@each("order", "K", "C", "F")
def test_nditer_goes_in_numpys_order(device, order):
    def walked(xp):
        walk = xp.nditer([xp.arange(6).reshape(2, 3).T[::-1], xp.arange(2)], ["multi_index", "f_index"], order=order)
        return [(int(a), int(b), walk.multi_index, walk.index) for a, b in walk], walk.finished

    assert walked(sr) == walked(np)


def test_nditer_writes(device):
    def doubled(xp, x):
        with xp.nditer(x.T, op_flags=["readwrite"]) as walk:
            for element in walk:
                element[...] = 2 * element
            walk.reset()
            walk.iternext()
            walk[0] = walk.value + 1
        return x

    agree(doubled, moderate((2, 3), "i4"))
    with pytest.raises(ValueError, match="read-only"):
        next(sr.nditer(sr.ones(2)))[...] = 0
    with pytest.raises(NotImplementedError, match="external_loop"):
        sr.nditer(sr.ones(2), ["external_loop"])
