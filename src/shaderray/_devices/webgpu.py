"""The webgpu and webgpu-baseline devices, through wgpu."""

from collections import deque
from functools import cache, cached_property
from itertools import zip_longest
from time import perf_counter
from typing import Any

import numpy as np
import wgpu

from shaderray._devices import wgpu_native
from shaderray._devices.batching import PARAMETER_BYTES, PARAMETER_WINDOW, BatchingBackend, Command, grid_of
from shaderray._devices.cache import Cache
from shaderray._devices.device import Bytes, Device
from shaderray._devices.pool import Storage
from shaderray._devices.staging import Staging
from shaderray._devices.wgpu_native import Dispatch
from shaderray._errors import CompileError
from shaderray._kernels.custom import CustomKernel
from shaderray._kernels.kernel import Kernel
from shaderray._shader.target import Target

# WebGPU's default limits, which is all that a browser guarantees.
_BASELINE_LIMITS = {
    "max-storage-buffer-binding-size": 1 << 27,
    "max-buffer-size": 1 << 28,
    "max-storage-buffers-per-shader-stage": 8,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-workgroups-per-dimension": 65535,
    "min-uniform-buffer-offset-alignment": 256,
}
_FEATURES = {"shader-int64", "shader-f64", "subgroup", "timestamp-query"}
_ADAPTER_TYPES = ["DiscreteGPU", "IntegratedGPU", "Unknown", "CPU"]
_MOST_BINDINGS = 24
_SUBMISSIONS_AHEAD = 16  # the host waits rather than run further ahead, which bounds the driver's memory


@cache
def _adapters() -> list[Any]:
    """Return the adapters, the best first. wgpu's OpenGL ones are left to the webgl device."""
    found = [adapter for adapter in wgpu.gpu.enumerate_adapters_sync() if adapter.info["backend_type"] != "OpenGL"]
    return sorted(found, key=lambda adapter: _ADAPTER_TYPES.index(adapter.info["adapter_type"]))


def find_devices(kind: str) -> list[Device]:
    devices = []
    for index, adapter in enumerate(_adapters()):
        features = set() if kind == "webgpu-baseline" else _FEATURES & adapter.features
        backend = WebGpuBackend(adapter, features, _BASELINE_LIMITS if kind == "webgpu-baseline" else {})
        devices.append(Device(kind, index, f"{adapter.info['device']}, {adapter.info['backend_type']}", backend))
    return devices


class WebGpuBackend(BatchingBackend):
    def __init__(self, adapter: Any, features: set[str], limits: dict[str, int]) -> None:
        self._adapter, self._features, self._limits = adapter, features, limits
        limits = {**adapter.limits, **limits}
        target = Target(
            "wgsl",
            max_bytes=min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], 1 << 31) & -256,
            max_inputs=min(limits["max-storage-buffers-per-shader-stage"], _MOST_BINDINGS) - 1,
            int64="shader-int64" in features,
            float64={"shader-int64", "shader-f64"} <= features,
            subgroups="subgroup" in features,
            shared_bytes=limits["max-compute-workgroup-storage-size"],
        )
        super().__init__(target, adapter.info["adapter_type"] != "CPU", adapter.info["description"])
        self._layouts: dict[int, tuple[Any, Any]] = {}
        self._bind_groups: Cache[tuple[Storage | int, ...], Any] = Cache(4096)
        self._tickets: deque[int] = deque()

    @cached_property
    def _gpu(self) -> Any:
        return self._adapter.request_device_sync(required_features=self._features, required_limits=self._limits)

    @cached_property
    def _parameters(self) -> Any:
        return self._gpu.create_buffer(size=PARAMETER_BYTES, usage="UNIFORM|COPY_DST")

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self._gpu, self._create)

    def _create(self, capacity: int, usage: str = "STORAGE|COPY_SRC|COPY_DST") -> Any:
        try:
            return self._gpu.create_buffer(size=capacity, usage=usage)
        except (wgpu.GPUValidationError, wgpu.GPUOutOfMemoryError) as error:
            raise MemoryError(
                f"the GPU has no room for {capacity:,} bytes; arrays hold {self.pool.bytes_in_use:,}"
            ) from error

    def _discard(self, storages: list[Storage]) -> None:
        # wgpu frees a buffer once nothing uses it. Destroying one that a submission needs would abort.
        self.flush()
        self._bind_groups.clear()
        for storage in storages:
            storage.handle = None
        wgpu_native.wait(self._gpu)

    def _layout(self, buffers: int) -> tuple[Any, Any]:
        """Return the layouts of a bind group and a pipeline: the parameters, the output, then the inputs."""
        if buffers not in self._layouts:
            kinds = [{"type": "uniform", "has_dynamic_offset": True}, {"type": "storage"}]
            kinds += [{"type": "read-only-storage"}] * (buffers - 1)
            entries = [{"binding": k, "visibility": "COMPUTE", "buffer": kind} for k, kind in enumerate(kinds)]
            group = self._gpu.create_bind_group_layout(entries=entries)
            self._layouts[buffers] = group, self._gpu.create_pipeline_layout(bind_group_layouts=[group])
        return self._layouts[buffers]

    def _compile(self, kernel: Kernel) -> Any:
        try:
            module = wgpu_native.shader_module(self._gpu, kernel.source, kernel.is_trusted)
            layout = self._layout(len(kernel.buffers))[1]
            return self._gpu.create_compute_pipeline(layout=layout, compute={"module": module, "entry_point": "main"})
        except wgpu.GPUValidationError as error:
            raise CompileError(str(error)) from error

    def _bind_group(self, storages: tuple[Storage, ...], sizes: tuple[int, ...] = ()) -> Any:
        """Bind the storages: whole, or just the first `sizes` bytes of each."""
        if group := self._bind_groups.get(storages + sizes):
            return group
        bindings = [(self._parameters, PARAMETER_WINDOW)]
        bindings += [(each.handle, size or each.capacity) for each, size in zip_longest(storages, sizes)]
        group = wgpu_native.bind_group(self._gpu, self._layout(len(storages))[0], bindings)
        return self._bind_groups.put(storages + sizes, group)

    def _prepare(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> list[Dispatch]:
        if commands:
            wgpu_native.write(self._gpu, self._parameters, 0, parameters)
        return [
            (pipeline, self._bind_group(storages, launch.kernel.sizes), offset, launch.kernel.grid)
            if isinstance(launch.kernel, CustomKernel)
            else (pipeline, self._bind_group(storages), offset, grid_of(launch.workgroups))
            for (pipeline, storages, _, launch), offset in zip(commands, offsets)
        ]

    def _submit(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> None:
        self._tickets.append(wgpu_native.submit_launches(self._gpu, self._prepare(commands, offsets, parameters)))
        if len(self._tickets) > _SUBMISSIONS_AHEAD:
            wgpu_native.wait(self._gpu, self._tickets.popleft())

    def _submit_timed(self, commands: list[Command], offsets: list[int], parameters: bytearray) -> list[float]:
        launches = self._prepare(commands, offsets, parameters)
        if "timestamp-query" not in self._features:
            return [self._clock(launch) for launch in launches]
        stamps = self._gpu.create_query_set(type="timestamp", count=2 * len(launches))
        resolved = Storage(self._create(8 * stamps.count, "QUERY_RESOLVE|COPY_SRC"), 8 * stamps.count)
        tick = wgpu_native.submit_stamped(self._gpu, launches, stamps, resolved.handle)
        starts, ends = self._read(resolved, 0, resolved.capacity).view(np.int64).reshape(-1, 2).T
        return [max(ticks, 0) * tick for ticks in (ends - starts).tolist()]

    def _clock(self, launch: Dispatch) -> float:
        """Time a launch from the host, which counts its submission too."""
        start = perf_counter()
        wgpu_native.wait(self._gpu, wgpu_native.submit_launches(self._gpu, [launch]))
        return perf_counter() - start

    def _transfer(self, storage: Storage, data: Bytes) -> None:
        self._staging.write(storage.handle, data)

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        data = self._staging.read(storage.handle, start, stop)
        self._tickets.clear()
        return data

    def _wait(self) -> None:
        if self._tickets:
            wgpu_native.wait(self._gpu)
            self._tickets.clear()
