import numpy as np
import pytest

import shaderray as sr

from support import agree, assert_same, moderate

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


def test_apply_along_axis(device):
    agree(lambda xp, x: xp.apply_along_axis(lambda v, k, by: v[:k] * by, 0, x, 2, by=3), moderate((4, 3), "f4"))


@on_cpu
@pytest.mark.parametrize("function", [np.sum, np.sort, np.diag, lambda v: [v[0], 1], lambda v: 1.5 if v[0] > 0 else 2])
@pytest.mark.parametrize(("shape", "axis"), [((3,), 0), ((2, 3, 4), 0), ((2, 3, 4), 1), ((2, 3, 4), -1), ((1, 3), 1)])
def test_the_axes_of_the_results_replace_the_axis(device, function, shape, axis):
    agree(lambda xp, x: xp.apply_along_axis(function, axis, x), moderate(shape, "i8"))


@on_cpu
def test_a_function_may_reuse_its_result(device):
    total = sr.zeros(2, "i8")
    assert_same(np.apply_along_axis(total.__iadd__, 1, sr.asarray([[1, 2], [3, 4]])), np.array([[1, 2], [4, 6]]))


@on_cpu
def test_there_must_be_a_vector(device):
    with pytest.raises(ValueError, match=r"apply_along_axis.*\(0, 3\)"):
        sr.apply_along_axis(sr.sum, 1, sr.zeros((0, 3)))
    with pytest.raises(np.exceptions.AxisError, match="apply_along_axis"):
        sr.apply_along_axis(sr.sum, 2, sr.zeros((2, 3)))
