"""Threads, exits, forks and lost devices neither abort nor hang the interpreter."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shaderray as sr
from shaderray._devices.webgl import backend as webgl
from shaderray._devices.webgpu import backend as webgpu

from children import python
from support import DEVICES, assert_close, assert_same, moderate
from systems import needs_fork, on_linux

DATA = moderate(2048, "i4")


def _eight_threads(work):
    barrier, interval = threading.Barrier(8), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda number: (barrier.wait(), work(number)), range(8)))
    finally:
        sys.setswitchinterval(interval)


def test_eight_threads_compute_at_once(device, full):
    shared, counts, turns = sr.asarray(DATA), sr.zeros(8, "i4"), 200 if full else 8
    step, slope = sr.jit(lambda x, by: x.__iadd__(shared * by)), sr.grad(lambda x: (x * x).sum())

    def work(number):
        own = sr.asarray(DATA, device=device)
        for turn in range(1, turns + 1):
            step(own, number)
            counts[number] += 1
            assert_same(own[::-1] - shared, (DATA * (1 + number * turn))[::-1] - DATA)
            assert_close(slope(shared.astype("f4")), 2 * DATA.astype("f4"))
            (sr.free_memory, sr.synchronize, sr.devices, tuple)[(number + turn) % 4]()

    _eight_threads(work)
    assert counts.tolist() == [turns] * 8


def test_eight_threads_move_arrays_among_all_devices():
    def work(number):
        x = sr.asarray(DATA, device="cpu")
        for turn in range(8):
            x = x.to_device(DEVICES[(number + turn) % 4]) + 1
        assert_same(x, DATA + 8)

    _eight_threads(work)


def test_exit_with_work_pending_and_daemon_threads_busy():
    code = f"""
        import atexit, itertools, threading, time, numpy as np
        atexit.register(lambda: (asked.set(), last.join()))  # the earliest handler is the last to run
        import shaderray as sr
        arrays = [sr.asarray(np.ones(1 << 16, "i4"), device=name) for name in {DEVICES}]
        asked, started = threading.Event(), threading.Barrier(len(arrays) + 1)
        last = threading.Thread(target=lambda: asked.wait() and print([x[0].item() for x in pending]), daemon=True)
        last.start()

        def work(x):
            started.wait()
            for turn in itertools.count():
                x = x + 1
                for bit in bin(turn)[2:]:  # each turn compiles a new shader
                    x = -x if bit == "1" else ~x
                x[0].item()
                time.sleep(0)

        queued, pending = [x + 1 for x in arrays for _ in range(200)], [x * 2 for x in arrays]
        for x in queued:
            sr.compute(x)
        for x in arrays:
            threading.Thread(target=work, args=[x], daemon=True).start()
        started.wait()
    """
    assert python(code) == "[2, 2, 2, 2]\n"


@needs_fork
def test_a_forked_child_is_told_to_spawn_and_leaves_its_parent_unharmed():
    code = f"""
        import multiprocessing, os, sys, warnings, numpy as np, shaderray as sr
        warnings.simplefilter("ignore")

        def outcome(action):
            try:
                action()
            except sr.DeviceError as error:
                return "spawn" in str(error) and "refused"
            return "works"

        def forked(*actions):
            if not (child := os.fork()):
                print(*map(outcome, actions), flush=True)
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0

        def use(name):
            return lambda: (sr.ones(3, "i4", device=name) + 1).tolist()

        forked(use("webgpu"))
        use("webgpu")()
        forked(use(None), use("webgl"), use("cpu"), sr.synchronize, sr.free_memory)
        arrays = [sr.asarray(np.ones(3, "i4"), device=name) + 1 for name in {DEVICES}]
        sr.compute(*arrays)
        forked(*(x.tolist for x in arrays), arrays.clear)
        with multiprocessing.get_context("fork").Pool(1) as workers:
            print(*(outcome(lambda: workers.apply(sr.Array.tolist, [x])) for x in arrays))
        print([(x + 1).tolist() for x in arrays] == [[3, 3, 3]] * 4)
    """
    assert python(code).splitlines() == [
        "works",
        "refused refused works works works",
        "refused refused refused works works",
        "refused refused refused works",
        "True",
    ]


@needs_fork
def test_a_forked_child_ends_with_its_own_status_and_flushes_its_files(shader_device):
    code = f"""
        import os, sys, warnings, shaderray as sr
        warnings.simplefilter("ignore")
        (sr.ones(3, "i4", device="{shader_device}") + 1).tolist()
        if not (child := os.fork()):
            print("child")
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert python(code) == "child\n3\n"


def _destroy(backend):
    backend._gpu.destroy()


def _release(backend):
    backend._context.on_thread(backend._context._gl.release)


def _stop_drawing(backend):
    """With no current context every call does nothing, and reports nothing, as after some drivers' resets."""
    backend._context.on_thread(backend._context._gl.__exit__, None, None, None)


def _profiled(x):
    with sr.profile():
        sr.compute(x + 1)
    x.tolist()


@pytest.mark.parametrize(
    ("kind", "lose"),
    [
        ("webgpu", _destroy),
        ("webgpu-baseline", _destroy),
        ("webgl", _release),
        pytest.param("webgl", _stop_drawing, marks=on_linux("EGL, by which the test takes the context away")),
    ],
)
def test_after_a_lost_device_its_arrays_raise_and_new_ones_work(kind, lose):
    device = (webgl if kind == "webgl" else webgpu).find_devices(kind)[0]  # not the one that other tests use
    add_constant = sr.jit(lambda x: x + DATA)
    first_uses = [
        lambda x: x.tolist(),
        lambda x: (x + 1).tolist(),
        lambda x: (x ^ 5).tolist(),  # a new shader
        lambda x: sr.asarray(np.ones(1 << 18, "i4")).tolist(),
        _profiled,
    ]
    with sr.default_device(device):
        for first_use in first_uses:
            x, read = sr.asarray(DATA), sr.asarray(DATA)
            assert_same(add_constant(read), 2 * DATA)
            assert_same(read, DATA)
            sr.compute(queued := x + 1)
            pending = x[:4] + 1
            if first_use is not first_uses[0]:
                device._backend.synchronize()
            lose(device._backend)
            with pytest.raises(sr.DeviceError, match="lost"):
                first_use(x)

            new = sr.asarray(DATA)
            mixed = new[:4] + x[:4]
            new[:4] = 0
            assert_same(add_constant(new), np.r_[DATA[:4], 2 * DATA[4:]])
            for old in (x, read, queued, pending, mixed, x + new, x[3]):
                with pytest.raises(sr.DeviceError, match="lost"):
                    old.tolist()
            for action in (add_constant, lambda x: sr.compute(x + 1)):
                with pytest.raises(sr.DeviceError, match="lost"):
                    action(x)
            x[...] = new
            assert_same(x, np.asarray(new))
