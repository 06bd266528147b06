"""A device that makes plans and runs nothing, so that its arrays can have any size."""

from contextlib import contextmanager

import numpy as np

import shaderray as sr
from shaderray._devices.cpu.backend import CpuBackend
from shaderray._runtime.backend import Device
from shaderray._shader.target import Target
from shaderray._shader.tuning import ROOMY

# The limits of a large card, and what it has without optional features.
LARGE_TARGETS = {
    "webgpu": Target("wgsl", 1 << 31, 23, int64=True, float64=True, subgroups=True, shared_bytes=49152, tuning=ROOMY),
    "webgpu-baseline": Target("wgsl", 1 << 31, 7, tuning=ROOMY),
    "webgl": Target("glsl", 1 << 31, 16),
}


class _Planning(CpuBackend):
    def __init__(self, target):
        super().__init__()
        self.target, self.launches, self._sources = target, [], set()

    def _create(self, capacity):
        return None

    def _write(self, storage, data):
        pass

    def _read(self, storage, start, stop):
        return np.zeros(stop - start, np.uint8)

    def _launch(self, plan, storages, arguments, commit, buffers):
        self.launches += plan.launches
        self._sources.update(launch.kernel.source for launch in plan.launches)
        self._counts.compiles = len(self._sources)
        commit(buffers)


@contextmanager
def planning(kind):
    """Make such a device the default, and yield the list of its launches."""
    backend = _Planning(LARGE_TARGETS[kind])
    with sr.default_device(Device(kind, 0, "plans only", backend)):
        yield backend.launches


def stored(*shape, dtype="f4"):
    x = sr.zeros(shape, dtype)
    sr.compute(x)
    return x
