"""Runs under Pyodide in Chromium, and asserts how a device treats memory, faults and other tasks."""

import asyncio
import gc
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pyodide_js
import pytest
from pyodide.code import run_js
from pyodide.ffi import run_sync

import shaderray as sr
from shaderray._devices import registry
from shaderray._errors import CompileError

spy = run_js(Path(__file__).with_name("spy.js").read_text())
_SIZE = 20_000


def _work(device, size=_SIZE):
    x = np.arange(size, dtype="f4")
    np.testing.assert_array_equal(sr.asarray(x, device=device) * 2 + 1, x * 2 + 1)


def a_batch_is_one_call(device):
    _work(device)
    x, calls = sr.asarray(np.zeros(_SIZE, "f4"), device=device), Counter()
    backend = x.device._backend

    def steps():
        y = x
        for _ in range(50):
            sr.compute(y := y * 2 + 1)
        return y

    def counted(name, method):
        return lambda *args: calls.update([name]) or method(*args)

    np.asarray(steps())
    before = sr.stats(device).launches
    with mock.patch.dict(backend._methods, {name: counted(name, x) for name, x in backend._methods.items()}):
        assert (np.asarray(steps()) == 2.0**50).all()
    assert sr.stats(device).launches - before == 50
    assert calls == {"run": 1, "read": 1}


def transfers_keep_every_byte(device):
    data = np.random.default_rng(0).integers(0, 256, (34 << 20) + 3, np.uint8)  # a read of two chunks
    for part in (data[:1], data[1:18], data[3:5000], data[:9000:3], data):
        x = sr.asarray(part, device=device)
        assert np.array_equal(np.asarray(x[len(x) // 2 :]), part[len(x) // 2 :])
        assert np.array_equal(np.asarray(x), part)


def nothing_leaks(device):
    module = pyodide_js._module

    def held_after(sizes):
        for size in sizes:
            _work(device, size)
        gc.collect()
        sr.free_memory()
        return spy.held.size, module._hiwire_num_refs(), module.pyproxy_alloc_map.size

    module.enable_pyproxy_allocation_tracing()
    try:
        first = held_after([_SIZE] * 2)
        assert held_after(range(_SIZE, 8 * _SIZE, 4000)) == first
    finally:
        module.disable_pyproxy_allocation_tracing()


def a_lost_device_raises_and_opens_again(device):
    x = sr.asarray(np.ones(_SIZE, "f4"), device=device)
    spy.lose(device)
    with pytest.raises(sr.DeviceError, match="lost"):
        np.asarray(x * 2 + 1)
    with pytest.raises(sr.DeviceError):
        np.asarray(x)
    _work(device)


def a_refused_shader_raises(device):
    x = sr.asarray(np.ones(_SIZE, "i2"), device=device)
    spy.isGarbling = True
    try:
        with pytest.raises(CompileError, match="nonsense"):
            np.asarray((x ^ 5) - (x << 3))
    finally:
        spy.isGarbling = False
    assert (np.asarray((x ^ 5) - (x << 3)) == -4).all()


def a_full_memory_raises(device):
    x = sr.asarray(np.ones(1 << 20, "f4"), device=device)
    sr.free_memory()
    spy.room = 1 << 20
    try:
        with pytest.raises(MemoryError, match="no room"):
            np.asarray(y := x * 2 + 1)
    finally:
        spy.room = float("inf")
    assert (np.asarray(y) == 3).all()
    for place in (device, "cpu"):
        with pytest.raises((MemoryError, ValueError), match=r"too big|allocate|room|address"):
            np.asarray(sr.broadcast_to(sr.ones(1, "f4", device=place), (1 << 15, 1 << 15)))


def tasks_take_turns(device):
    async def task(start):
        x = sr.asarray(np.full(_SIZE, start, "f4"), device=device)
        for _ in range(4):
            x = x * 2 + 1
            start = start * 2 + 1
            assert (np.asarray(x) == start).all()
            await asyncio.sleep(0)

    run_sync(asyncio.gather(*map(task, range(3))))


def an_error_in_a_users_kernel_names_its_line():
    with pytest.raises(SyntaxError, match="missing") as raised:
        np.asarray(sr.kernel("(x: f32) -> f32", "let y = x;\nreturn y + missing;")(sr.ones(3, "f4", device="webgpu")))
    assert (raised.value.lineno, raised.value.offset) == (2, 12)


def default():
    """Return the kind of the device that a new interpreter would choose, and the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught, mock.patch.dict(registry._found):
        registry._found.pop("webgpu", None)
        device = registry.best()
    _work(device)
    return device.kind, [str(warning.message) for warning in caught]
