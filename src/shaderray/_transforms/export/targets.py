"""Devices that stand for browsers. They need no GPU."""

from functools import cache

from shaderray._compiler.plan import Plan
from shaderray._compiler.snapshot import Key
from shaderray._devices.cpu.backend import CpuBackend
from shaderray._runtime.backend import Device
from shaderray._shader.target import Target

# What every browser guarantees. WebGL2 gets WebGPU's limit on a binding, which a texture of side 4096 holds.
# It is a power of two, so the runtime takes it for the size of a part too.
TARGETS = {"webgl": Target("glsl", 1 << 27, max_inputs=16), "webgpu": Target("wgsl", 1 << 27, max_inputs=7)}


class BrowserBackend(CpuBackend):
    """Graphs are built for its target, but what must be computed during a trace is computed by NumPy."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.target, self._host = target, CpuBackend()

    def known_plan(self, key: Key) -> Plan:
        return self._host.plan(key)


class Browser(Device):
    def __str__(self) -> str:
        return f"an export's {self.kind} plan"


@cache
def browser(backend: str) -> Device:
    return Browser(backend, 0, "any browser", BrowserBackend(TARGETS[backend]))
