"""The shader devices under Pyodide: the browser's WebGPU and WebGL2, through web/pyodide.js."""

import json
from array import array
from collections import deque
from functools import cache, partial
from time import perf_counter
from typing import Any
from weakref import ref

import numpy as np
from pyodide.code import run_js
from pyodide.ffi import can_run_sync, run_sync

from shaderray._devices.browser.scripts import joined
from shaderray._devices.browser.waiting import require_waiting, wait_alone
from shaderray._devices.webgl.renderers import TEXEL, TEXTURE_UNITS, is_software
from shaderray._errors import CompileError, DeviceError
from shaderray._kernels.custom import CustomKernel
from shaderray._kernels.kernel import Kernel
from shaderray._runtime.backend import Bytes, Device
from shaderray._runtime.pool import Storage
from shaderray._runtime.queue import Batch, BatchingBackend, grid_of
from shaderray._runtime.threads import together
from shaderray._shader.glsl import VERTEX_SHADER
from shaderray._shader.target import Target
from shaderray._shader.tuning import RDNA, ROOMY, TIGHT

_BASELINE = Target("wgsl", max_bytes=1 << 27, max_inputs=7)
_MOST_INPUTS = 23
_CHUNK_BYTES = 1 << 25  # of a read, which bounds the staging buffers
_CHECKED_BYTES = 1 << 16  # to ask whether an allocation failed is a round trip, which smaller ones are spared
_BATCHES_AHEAD = 16
_SUBGROUPS = "enable subgroups; diagnostic(off, subgroup_uniformity); "  # with no new line, for the numbers in errors


@cache
def _client() -> Any:
    return run_js(f'(() => {{ "use strict";\n{joined(["webgpu", "webgl", "pyodide"], "return pyodideClient;")}}})()')


def find_devices(kind: str) -> list[Device]:
    """A browser offers one GPU."""
    if kind == "webgl":
        facts = json.loads(_client().describeWebGl())
        return [Device(kind, 0, facts["name"], _webgl(facts))] if facts else []
    require_waiting()
    if not (facts := json.loads(run_sync(_client().describeWebGpu()))):
        return []
    name = facts["description"] or f"{facts['vendor']} {facts['architecture']}".strip() or "unnamed"
    return [Device(kind, 0, name, _webgpu(facts, kind == "webgpu-baseline"))]


def _webgl(facts: dict[str, Any]) -> "PyodideBackend":
    target = Target("glsl", min(facts["side"] ** 2 * TEXEL, 1 << 30), TEXTURE_UNITS)
    return PyodideBackend(target, not is_software(facts["name"]), facts["version"], VERTEX_SHADER)


def _webgpu(facts: dict[str, Any], is_baseline: bool) -> "PyodideBackend":
    target, request, limits = _BASELINE, {}, facts["limits"]
    if not is_baseline:
        request = {"requiredLimits": limits, "requiredFeatures": ["subgroups"] * facts["subgroups"]}
        tuning = ROOMY if facts["vendor"] == "nvidia" else RDNA if facts["architecture"].startswith("rdna") else TIGHT
        widest = min(limits["maxComputeInvocationsPerWorkgroup"], limits["maxComputeWorkgroupSizeX"])
        target = Target(
            "wgsl",
            max_bytes=min(limits["maxStorageBufferBindingSize"], limits["maxBufferSize"], 1 << 31) & -256,
            max_inputs=min(limits["maxStorageBuffersPerShaderStage"] - 1, _MOST_INPUTS),
            subgroups=facts["subgroups"],
            shared_bytes=limits["maxComputeWorkgroupStorageSize"],
            threads=tuning.threads if widest >= tuning.threads else _BASELINE.threads,
            tuning=tuning,
        )
    return PyodideBackend(target, not facts["isSoftware"], "the browser's WebGPU", json.dumps(request))


class _Handle:
    """The engine's number for a buffer or a shader, which is freed once this is dropped."""

    __slots__ = ("__weakref__", "number")

    def __init__(self, number: int) -> None:
        self.number = number


class _Handles:
    def __init__(self) -> None:
        self._numbers: dict[ref[_Handle], int] = {}
        self.dropped: deque[ref[_Handle]] = deque()

    def new(self, number: int) -> _Handle:
        handle = _Handle(number)
        self._numbers[ref(handle, self.dropped.append)] = number
        return handle

    def take_dropped(self) -> "array[int]":
        return array("I", [self._numbers.pop(self.dropped.popleft()) for _ in range(len(self.dropped))])


class PyodideBackend(BatchingBackend):
    def __init__(self, target: Target, is_hardware: bool, driver: str, settings: str) -> None:
        super().__init__(target, is_hardware, driver)
        self._settings, self._has_subgroups = settings, target.subgroups
        self._checked_bytes = _CHECKED_BYTES
        self._methods: dict[str, Any] = {}
        self._forget_driver()

    def _forget_driver(self) -> None:
        methods, self._methods = self._methods, {}
        self._buffers, self._shaders = _Handles(), _Handles()
        self._is_idle, self._batches_ahead = True, 0
        if methods:
            methods["dispose"]()

    def _answer(self, function: Any, *args: Any) -> Any:
        """Call a function that WebGPU answers with a promise, and WebGL at once."""
        if self.target.draws:
            return function(*args)
        require_waiting()
        return wait_alone(self, function(*args))

    def _method(self, name: str) -> Any:
        if not self._methods:
            opened = self._answer(_client().webgl if self.target.draws else _client().webgpu, self._settings)
            if isinstance(opened, str):
                raise DeviceError(f"the browser refuses to open its GPU: {opened.partition(' ')[2]}")
            self._methods = {name: getattr(opened, name) for name in opened.object_keys()}
        return self._methods[name]

    def _checked(self, result: Any) -> Any:
        if not isinstance(result, str):
            return result
        fault, _, message = result.partition(" ")
        if fault == "memory":
            self._checked_bytes = 0
            raise MemoryError(message)
        raise CompileError(message) if fault == "shader" else self._lose(message)

    def _call(self, name: str, *args: Any) -> Any:
        return self._checked(self._method(name)(*args))

    def _ask(self, name: str, *args: Any) -> Any:
        return self._checked(self._answer(self._method(name), *args))

    def _free_dropped(self) -> None:
        if self._buffers.dropped or self._shaders.dropped:
            self._call("free", self._buffers.take_dropped(), self._shaders.take_dropped())

    def _create(self, capacity: int) -> _Handle:
        self._free_dropped()
        is_checked = capacity >= self._checked_bytes
        number = self._ask("createChecked", capacity) if is_checked else self._call("create", capacity)
        return self._buffers.new(number)

    def _discard(self, storages: list[Storage]) -> None:
        self.flush()
        for storage in storages:
            storage.handle = None
        self._free_dropped()

    def _release_spares(self) -> None:
        if self._methods:
            self._free_dropped()
            self._call("trim")

    def _compile(self, kernel: Kernel) -> _Handle:
        self._free_dropped()
        source = _SUBGROUPS * (self._has_subgroups and "subgroup" in kernel.source) + kernel.source
        number = self._ask("compile", source, " ".join(buffer.name for buffer in kernel.buffers), kernel.written)
        return self._shaders.new(number)

    def _submit(self, batch: Batch) -> None:
        if not batch.commands:
            return
        words: list[int] = []
        for (shader, storages, _, launch), offset in zip(batch.commands, batch.offsets):
            kernel = launch.kernel
            grid, sizes = (kernel.grid, kernel.sizes) if isinstance(kernel, CustomKernel) else (None, ())
            words += (shader.number, offset, *(grid or grid_of(launch.workgroups)), len(storages), len(sizes))
            words += [storage.handle.number for storage in storages]
            words += sizes
        self._is_idle = False
        self._checked(together(partial(self._method("run"), array("I", words), batch.parameters), batch.sent)[0])
        self._batches_ahead += 1
        if self._batches_ahead >= _BATCHES_AHEAD and not self.target.draws and can_run_sync():
            self._batches_ahead = 0
            self._ask("catchUp")  # which bounds the browser's memory; WebGL's calls block by themselves

    def _submit_timed(self, launches: int) -> list[float]:
        times = []
        for _ in range(launches):
            start = perf_counter()
            self._submit(self._batch(1))
            self._wait()
            times.append(perf_counter() - start)
        return times

    def _transfer(self, storage: Storage, data: Bytes) -> None:
        self._is_idle = False
        self._call("write", storage.handle.number, data.data)

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        self.flush()
        origin = start & -TEXEL
        data = np.empty(stop - origin + TEXEL - 1 & -TEXEL, np.uint8)
        for at in range(0, data.size, _CHUNK_BYTES):
            self._ask("read", storage.handle.number, origin + at, data[at : at + _CHUNK_BYTES].data)
        self._is_idle, self._batches_ahead = True, 0
        return data[start - origin : stop - origin]

    def _wait(self) -> None:
        if not self._is_idle:
            self._ask("read", 0, 0, bytearray(TEXEL))
            self._is_idle, self._batches_ahead = True, 0

    def prepare_to_exit(self) -> None:
        """The browser ends its GPU's work by itself."""
