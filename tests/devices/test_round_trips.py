"""How often the WebGPU devices submit, write and wait."""

from collections import Counter

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices import registry
from shaderray._devices.webgpu import wgpu_native
from shaderray._devices.webgpu.staging import CHUNK_BYTES

from adapters import NVIDIA_VULKAN, pretend
from support import assert_same, moderate

DATA = np.arange(1 << 16, dtype="i4")


@pytest.fixture(params=["webgpu", "webgpu-baseline"])
def calls(request, monkeypatch):
    """Counts the calls of the functions that reach the driver."""
    counts = Counter()

    def counted(name, function):
        return lambda *args: counts.update([name]) or function(*args)

    for name in ("_submit", "write", "wait"):
        monkeypatch.setattr(wgpu_native, name, counted(name.strip("_"), getattr(wgpu_native, name)))
    with sr.default_device(request.param):
        sr.free_memory()  # so that no trimming of the pool is counted
        yield counts


READS = {
    "pending": lambda xp, x: x[5] + 1,
    "several launches": lambda xp, x: (x - x.max()).min(),
    "stored": lambda xp, x: x[5],
    "just uploaded": lambda xp, x: xp.asarray(DATA[:9]).sum(),
}


@pytest.mark.parametrize("read", READS)
def test_reading_a_number_is_one_submission_and_one_wait(calls, read):
    for _ in range(3):
        x = sr.asarray(DATA)  # of which the host has seen nothing
        sr.synchronize()
        calls.clear()
        assert int(READS[read](sr, x)) == READS[read](np, DATA)
        sr.synchronize()
        assert (calls["submit"], calls["wait"]) == (1, 1)


def test_parameters_are_written_only_when_they_change(calls):
    x, writes = sr.asarray(DATA), []
    for step in (1, 1, 2, 1):
        calls.clear()
        assert_same(x + step, DATA + step)
        writes.append(calls["write"])
    assert writes[1:] == [0, 1, 1]


def test_small_uploads_do_not_cut_a_batch_short(calls):
    total = sr.asarray(DATA[:2048])
    calls.clear()
    for step in range(40):
        sr.compute(total := total + sr.asarray(DATA[step : step + 2048]))
    assert_same(total, 41 * DATA[:2048] + sum(range(40)))
    assert calls["submit"] == 1


def test_a_long_plan_reaches_an_idle_gpu_in_pieces(calls):
    @sr.jit
    def chain(x):
        for _ in range(300):
            x = x.reshape(8, 8) @ step
        return x

    step = sr.asarray(np.roll(np.eye(8, dtype="f4"), 1, 1))
    x = sr.asarray(DATA[:64], "f4")
    np.asarray(chain(x))
    calls.clear()
    y = chain(x)
    assert calls["submit"] == 2
    assert_same(y, np.roll(DATA[:64].reshape(8, 8), 300, 1).astype("f4"))


def test_the_two_stages_of_a_large_upload_do_not_fill_a_block_of_wgpus(calls, monkeypatch):
    sizes, create = [], wgpu_native.new_buffer
    monkeypatch.setattr(wgpu_native, "new_buffer", lambda *args: sizes.append(args[1:]) or create(*args))
    data = np.arange(CHUNK_BYTES // 2, dtype="i4")
    assert_same(sr.asarray(data)[::4096], data[::4096])
    stages = [size for size, usage in sizes if "MapWrite" in usage]
    assert len(stages) == 2
    assert sum(stages) % (64 << 20)


@pytest.mark.parametrize("seconds", [1e-6, 10])
@pytest.mark.parametrize("size", [3, 3 << 20, CHUNK_BYTES // 2 + 5])
def test_a_wait_that_polls_first_gives_the_same_values(monkeypatch, seconds, size):
    pretend(monkeypatch, NVIDIA_VULKAN)
    monkeypatch.setattr("shaderray._devices.webgpu.backend._SPIN_SECONDS", seconds)
    x = sr.asarray(data := moderate(size, "i4"), device=registry.find("webgpu"))
    for _ in range(3):
        sr.compute(x := x[::-1] + 1)
        x.device._backend.flush()
    assert_same(x, data[::-1] + 3)
    sr.compute(x := x * 2)
    x.device._backend.synchronize()
    assert_same(x, 2 * data[::-1] + 6)
