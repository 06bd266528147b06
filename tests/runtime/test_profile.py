import numpy as np
import pytest

import shaderray as sr

from support import assert_same, counting, moderate


def test_a_profile_tallies_each_kernel_and_leaves_results_alone(device):
    data = moderate(5000, "i4")
    x = sr.asarray(data)
    sr.compute(x + 3)  # queued before the block, so not its work
    with counting() as moved, sr.profile() as found:
        for _ in range(3):
            sr.compute(doubled := x * 2)
        sr.compute(ordered := sr.sort(doubled))
    sr.compute(x * 2)
    assert_same(ordered, np.sort(data * 2))
    assert sum(kernel.launches for kernel in found.kernels) == moved.launches
    (row,) = [kernel for kernel in found.kernels if kernel.source == sr.explain(x * 2).kernels[0].source]
    assert (row.launches, row.bytes) == (3, 3 * 2 * data.nbytes)
    seconds = [kernel.seconds for kernel in found.kernels]
    assert seconds == sorted(seconds, reverse=True)
    assert min(seconds) > 0
    assert all(kernel.name in str(found) for kernel in found.kernels)


def test_a_profile_sees_the_replays_of_jit(device):
    x, step = sr.asarray(moderate(8, "i4")), sr.jit(lambda x, n: x * n)
    step(x, 1)
    with sr.profile() as found:
        results = [step(x, n) for n in (2, 3)]
    assert [kernel.launches for kernel in found.kernels] == [2]
    assert_same(results[1], moderate(8, "i4") * 3)


def test_profiles_nest_and_an_error_ends_them(device):
    x = sr.asarray(moderate(8, "i4"))
    with sr.profile() as outer:
        with pytest.raises(KeyError), sr.profile() as inner:
            sr.compute(x * 2)
            raise KeyError
        sr.compute(x * 2)
    assert [[kernel.launches for kernel in found.kernels] for found in (inner, outer)] == [[1], [2]]


def test_pending_work_is_not_started(device):
    with sr.profile() as found:
        pending = sr.arange(3) + 1
    assert found.kernels == []
    assert "sr.compute" in str(found)
    assert pending.tolist() == [1, 2, 3]
