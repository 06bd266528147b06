import numpy as np

import shaderray as sr

from chapters import on_cpu
from support import agree, assert_close, each, each_dtype


@on_cpu
@each_dtype("ifc")
@each("values", [0.5, 0.25], [-3, 2, 4])
def test_every_function(device, dtype, values):
    def results(xp, x):
        pairs = [xp.emath.logn(2, x), xp.emath.power(x, 2), xp.emath.power(x + 5, -1)]
        return pairs + [getattr(xp.emath, name)(x) for name in sr.emath.__all__ if name not in ("logn", "power")]

    with np.errstate(all="ignore"):
        agree(results, np.array(values).astype(dtype), check=assert_close)


def test_numpys_function_comes_to_ours(device):
    assert_close(np.emath.sqrt(sr.asarray([-4, 9], "f4")), np.array([2j, 3], "c8"))
