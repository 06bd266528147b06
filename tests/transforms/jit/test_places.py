"""Writes at a place that is a run-time number do what NumPy's do, from one trace."""

import numpy as np
import pytest

import shaderray as sr

from support import assert_same, counting, moderate

on_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)

# The index into an array of shape (3, 8, 5), and the shape of the value.
WRITES = {
    "row": (lambda i: np.s_[:, i], (3, 5)),
    "element": (lambda i: (i % 3, i, 2), ()),
    "spread row": (lambda i: np.s_[1, i], ()),
    "one-row slice": (lambda i: np.s_[:, i : i + 1], (3, 1, 5)),
    "block": (lambda i: np.s_[::-2, i : i + 3, 1:], (3, 4)),
    "after an ellipsis": (lambda i: np.s_[None, ..., i : i + 2, i - 1], (1, 1, 3, 2)),
    "two slices": (lambda i: np.s_[i // 2 : i // 2 + 2, i : i + 2], (2, 2, 1)),
    "head": (lambda i: np.s_[:, :i], (5,)),
    "tail": (lambda i: np.s_[:, i:], (3, 1, 1)),
}


def writer(index):
    def write(x, i, value):
        write.calls += 1
        x[index(i)] = value

    write.calls = 0
    return write


@pytest.mark.sampled
@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("f4", "u1", "i8")])
@pytest.mark.parametrize("name", WRITES)
def test_one_trace_writes_at_every_place(device, name, dtype):
    index, shape = WRITES[name]
    write, x = writer(index), moderate((3, 8, 5), dtype, 0)
    jitted, ours = sr.jit(write), sr.asarray(x)
    for i in (2, 3, 2):
        x[index(i)] = value = moderate(shape, dtype, i)
        jitted(ours, i, sr.asarray(value))
        assert_same(ours, x)
    assert write.calls == 1


@on_cpu
@pytest.mark.parametrize("kind", [int, np.int8])
@pytest.mark.parametrize("name", WRITES)
def test_negative_and_outlying_places_are_numpys(device, name, kind):
    index, shape = WRITES[name]
    jitted, x = sr.jit(writer(index)), moderate((3, 8, 5), "f4", 0)
    ours = sr.asarray(x)
    for i in map(kind, range(-10, 11)):
        value = moderate(shape, "f4", int(i) + 10)
        try:
            x[index(i)] = value
        except (IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                jitted(ours, i, sr.asarray(value))
        else:
            jitted(ours, i, sr.asarray(value))
        assert_same(ours, x)


@pytest.mark.sampled("device")
def test_a_cache_is_written_by_one_launch_and_no_wait(device):
    cache, rows = sr.asarray(np.zeros((2, 64, 8), "f4")), sr.asarray(moderate((2, 1, 8), "f4", 0))
    write = writer(lambda i: np.s_[:, i : i + 1])
    step = sr.jit(lambda i: write(cache, i, rows))
    step(0)
    with counting() as counted:
        for i in range(1, 41):
            step(i)
    assert (counted.plans, counted.compiles, counted.bytes_downloaded) == (0, 0, 0)
    assert counted.launches <= 40 or device.kind == "cpu"
    assert_same(cache, np.where(np.arange(64)[:, None] <= 40, np.asarray(rows), np.float32(0)))


@on_cpu
def test_gradients_and_batches_pass_through_such_a_write(device):
    def total(x, value, i):
        x = x.copy()
        x[i : i + 2] = value
        return (x * sr.arange(5)).sum()

    found = sr.jit(sr.grad(total, argnums=(0, 1)))(sr.ones(5), sr.ones(2), 2)
    assert [part.tolist() for part in found] == [[0, 1, 0, 0, 4], [2, 3]]
    batched = sr.jit(lambda x, i: sr.vmap(lambda row: total(row, 0, i))(x))
    assert [batched(sr.ones((2, 5)), i).tolist() for i in (0, 3)] == [[9, 9], [3, 3]]
