"""The webgpu and webgpu-baseline devices, through wgpu."""

import platform
import re
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache, cached_property, partial, wraps
from itertools import zip_longest
from time import perf_counter
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import wgpu

from shaderray._devices.webgpu import wgpu_native
from shaderray._devices.webgpu.staging import Staging
from shaderray._devices.webgpu.wgpu_native import Copy, Dispatch
from shaderray._errors import CompileError, DeviceError
from shaderray._kernels.custom import CustomKernel
from shaderray._kernels.kernel import Kernel
from shaderray._runtime.backend import Bytes, Device
from shaderray._runtime.cache import Cache
from shaderray._runtime.pool import Storage
from shaderray._runtime.process import keep_forever
from shaderray._runtime.queue import PARAMETER_BYTES, PARAMETER_WINDOW, Batch, BatchingBackend, grid_of
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target
from shaderray._shader.tuning import tuning_for

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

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
# A wait polls first, as CUDA's does. A thread that sleeps wakes 0.1 to 0.3 ms late, and on Metal up to 1 ms.
_SPIN_SECONDS = 0.004
_SUBMISSIONS_AHEAD = 16  # the host waits rather than run further ahead, which bounds the driver's memory


@cache
def _adapters() -> list[Any]:
    """Return the adapters, the best first. wgpu's OpenGL ones are left to the webgl device."""
    wgpu_native.parse_types()
    wgpu_native.leave_opengl_unloaded()
    found = [adapter for adapter in wgpu.gpu.enumerate_adapters_sync() if adapter.info["backend_type"] != "OpenGL"]
    return sorted(found, key=lambda adapter: _ADAPTER_TYPES.index(adapter.info["adapter_type"]))


def _identities(adapters: list[Any]) -> Iterator[Hashable]:
    """Tell which adapters are one GPU. wgpu gives no serial number, so each driver's identical cards are counted."""
    seen: Counter[Hashable] = Counter()
    for info in (adapter.info for adapter in adapters):
        model, driver = (info["vendor_id"], info["device_id"]), (info["backend_type"], info["vendor"])
        seen[model, driver] += 1
        yield model, seen[model, driver]


def _driver(info: Any) -> str:
    """wgpu puts the driver's name in "vendor"; on Direct3D 12 its version; on Metal, a part of macOS, nothing."""
    words = [info["vendor"], info["description"]]
    if info["backend_type"] == "Metal":
        words.append(f"macOS {platform.mac_ver()[0]}")
    return f"{info['backend_type']}, {' '.join(filter(None, words)) or 'unnamed'}"


def _features(adapter: Any) -> set[str]:
    # No probe could survive this: set to vectors of over 256 bits, Mesa 26 aborts as it compiles 64-bit integers.
    aborts = re.match(r"llvmpipe .* (512|1024) bits", adapter.info["device"])
    return set(adapter.features) & _FEATURES - ({"shader-int64", "shader-f64"} if aborts else set())


def find_devices(kind: str) -> list[Device]:
    devices = []
    for index, (adapter, gpu) in enumerate(zip(_adapters(), _identities(_adapters()))):
        features = set() if kind == "webgpu-baseline" else _features(adapter)
        backend = WebGpuBackend(adapter, features, _BASELINE_LIMITS if kind == "webgpu-baseline" else {})
        backend.gpu = gpu
        devices.append(Device(kind, index, f"{adapter.info['device']}, {adapter.info['backend_type']}", backend))
    return devices


def _message(error: wgpu.GPUError) -> str:
    error.__traceback__ = None  # wgpu makes a cycle of it, which would keep the arrays of every caller alive
    return str(error)


def _is_loss(message: str) -> bool:
    return message.endswith("device is lost")


def _fatal(
    method: Callable[Concatenate["WebGpuBackend", Parameters], Result],
) -> Callable[Concatenate["WebGpuBackend", Parameters], Result]:
    """Take any error of wgpu's for the loss of the device: work that arrays count on may be left undone."""

    @wraps(method)
    def guarded(backend: "WebGpuBackend", /, *args: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return method(backend, *args, **keywords)
        except wgpu.GPUError as error:
            raise backend._lose(f"the GPU was lost ({_message(error).splitlines()[-1].strip()})") from None

    return guarded


class WebGpuBackend(BatchingBackend):
    def __init__(self, adapter: Any, features: set[str], limits: dict[str, int]) -> None:
        self._adapter, self._features, self._limits = adapter, features, limits
        limits = {**adapter.limits, **limits}
        widest = min(limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"])
        is_hardware, is_metal = adapter.info["adapter_type"] != "CPU", adapter.info["backend_type"] == "Metal"
        tuning = tuning_for(adapter.info, adapter.features)
        # Software runs idle threads too. Metal allows a long shader fewer threads, and silently drops a launch of more.
        is_wide = widest >= tuning.threads and is_hardware and not is_metal
        target = Target(
            "wgsl",
            max_bytes=min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], 1 << 31) & -256,
            max_inputs=min(limits["max-storage-buffers-per-shader-stage"], _MOST_BINDINGS) - 1,
            int64="shader-int64" in features,
            float64={"shader-int64", "shader-f64"} <= features,
            subgroups="subgroup" in features,
            shared_bytes=limits["max-compute-workgroup-storage-size"],
            threads=tuning.threads if is_wide else WORKGROUP_SIZE,
            tuning=tuning,
        )
        super().__init__(target, is_hardware, _driver(adapter.info))
        self._spin_seconds = _SPIN_SECONDS if is_hardware else 0  # a software driver needs the core
        self._layouts: dict[tuple[int, int], tuple[Any, Any]] = {}
        self._bind_groups: Cache[tuple[Storage | int, ...], Any] = Cache(4096)
        self._tickets: deque[int] = deque()
        self._sent_parameters: bytearray | None = None
        self._is_idle = True  # nothing has gone to the driver since all was waited for
        self._wanted_copy: Copy | None = None  # for a read; it joins the submission that empties the queue
        self._is_copy_sent = False

    @cached_property
    def _gpu(self) -> Any:
        try:
            return self._adapter.request_device_sync(required_features=self._features, required_limits=self._limits)
        except RuntimeError as error:
            raise DeviceError(f"the driver refuses to open {self._adapter.info['device']}: {error}") from error

    @cached_property
    def _parameters(self) -> Any:
        return wgpu_native.new_buffer(self._gpu, PARAMETER_BYTES, "Uniform|CopyDst")

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self._gpu, partial(self._allocate, self._create), self._spin_seconds)

    def _forget_driver(self) -> None:
        keep_forever(vars(self).get("_gpu"))  # releasing it would poll it, and an error in that aborts
        self._sent_parameters = self._wanted_copy = None
        for kept in (self._layouts, self._bind_groups, self._tickets):
            kept.clear()
        for name in ("_staging", "_parameters", "_gpu"):
            vars(self).pop(name, None)

    @_fatal
    def _create(self, capacity: int, usage: str = "Storage|CopySrc|CopyDst") -> Any:
        try:
            _ = self._parameters  # made first, so that queued work never waits for memory
            return wgpu_native.new_buffer(self._gpu, capacity, usage)
        except wgpu.GPUError as error:
            if _is_loss(_message(error)):
                raise
            raise MemoryError from None

    def _discard(self, storages: list[Storage]) -> None:
        # wgpu frees a buffer once nothing uses it. Destroying one that a submission needs would abort.
        self.flush()
        self._bind_groups.clear()
        for storage in storages:
            storage.handle = None
        self._is_idle = False  # it takes a poll to free them
        self._wait()

    def _release_spares(self) -> None:
        if "_staging" in vars(self):
            self._staging.release()

    def _layout(self, kernel: Kernel) -> tuple[Any, Any]:
        """Return the layouts of a bind group and a pipeline: the parameters, the output, then the inputs."""
        buffers, written = len(kernel.buffers), kernel.written
        if (buffers, written) not in self._layouts:
            kinds: list[Any] = [{"type": "uniform", "has_dynamic_offset": True}]
            kinds += [{"type": "storage" if k < written else "read-only-storage"} for k in range(buffers)]
            entries = [{"binding": k, "visibility": "COMPUTE", "buffer": kind} for k, kind in enumerate(kinds)]
            group = self._gpu.create_bind_group_layout(entries=entries)
            self._layouts[buffers, written] = group, self._gpu.create_pipeline_layout(bind_group_layouts=[group])
        return self._layouts[buffers, written]

    @_fatal
    def _compile(self, kernel: Kernel) -> Any:
        loops_end = self.target.tuning.is_fxc and not isinstance(kernel, CustomKernel)  # FXC is slow on wgpu's counter
        try:
            module = wgpu_native.shader_module(self._gpu, kernel.source, kernel.is_trusted, loops_end)
            layout = self._layout(kernel)[1]
            return self._gpu.create_compute_pipeline(layout=layout, compute={"module": module, "entry_point": "main"})
        except wgpu.GPUValidationError as error:
            if _is_loss(_message(error)):
                raise
            raise CompileError(str(error)) from None

    def _bind_group(self, kernel: Kernel, storages: tuple[Storage, ...], sizes: tuple[int, ...] = ()) -> Any:
        """Bind the storages: whole, or just the first `sizes` bytes of each."""
        if group := self._bind_groups.get(storages + sizes):
            return group
        bindings = [(self._parameters, PARAMETER_WINDOW)]
        bindings += [(each.handle, size or each.capacity) for each, size in zip_longest(storages, sizes)]
        group = wgpu_native.bind_group(self._gpu, self._layout(kernel)[0], bindings)
        return self._bind_groups.put(storages + sizes, group)

    def _prepare(self, batch: Batch) -> list[Dispatch]:
        self._is_idle = False
        if batch.commands and batch.parameters != self._sent_parameters:
            self._sent_parameters = None
            wgpu_native.write(self._gpu, self._parameters, 0, batch.parameters)
            self._sent_parameters = batch.parameters
        return [
            (
                pipeline,
                self._bind_group(launch.kernel, storages, launch.kernel.sizes),
                offset,
                launch.kernel.grid or grid_of(launch.workgroups),
            )
            if isinstance(launch.kernel, CustomKernel)
            else (pipeline, self._bind_group(launch.kernel, storages), offset, grid_of(launch.workgroups))
            for (pipeline, storages, _, launch), offset in zip(batch.commands, batch.offsets)
        ]

    @_fatal
    def _submit(self, batch: Batch) -> None:
        copy = self._wanted_copy if len(batch.commands) == len(self._queue) else None
        self._tickets.append(wgpu_native.submit_launches(self._gpu, self._prepare(batch), batch.sent, copy))
        self._is_copy_sent = copy is not None
        self._catch_up(_SUBMISSIONS_AHEAD)

    def _catch_up(self, ahead: int) -> None:
        """Wait for the older submissions one by one, since a Ctrl-C cannot cut a wait short."""
        while len(self._tickets) > ahead:
            wgpu_native.wait(self._gpu, self._tickets.popleft())

    @_fatal
    def _submit_timed(self, launches: int) -> list[float]:
        times: list[float] = []
        while len(times) < launches:
            times += (
                self._stamp(self._batch()) if "timestamp-query" in self._features else [self._clock(self._batch(1))]
            )
        return times

    def _stamp(self, batch: Batch) -> list[float]:
        stamps = self._gpu.create_query_set(type="timestamp", count=2 * len(batch.commands))
        resolved = Storage(self._create(8 * stamps.count, "QueryResolve|CopySrc"), 8 * stamps.count)
        tick = wgpu_native.submit_stamped(self._gpu, self._prepare(batch), batch.sent, stamps, resolved.handle)
        data = self._staging.read(resolved.handle, 0, resolved.capacity, partial(wgpu_native.submit_copy, self._gpu))
        starts, ends = data.view(np.int64).reshape(-1, 2).T
        return [max(ticks, 0) * tick for ticks in (ends - starts).tolist()]

    def _clock(self, batch: Batch) -> float:
        """Time a launch from the host, which counts its submission too."""
        launches, start = self._prepare(batch), perf_counter()
        wgpu_native.wait(self._gpu, wgpu_native.submit_launches(self._gpu, launches, batch.sent))
        return perf_counter() - start

    @_fatal
    def _transfer(self, storage: Storage, data: Bytes) -> None:
        self._is_idle = False
        self._staging.write(storage.handle, data)

    @_fatal
    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        data = self._staging.read(storage.handle, start, stop, self._flush_and_copy)
        self._tickets.clear()
        self._is_idle = True
        return data

    def _flush_and_copy(self, copy: Copy) -> int:
        """Send the queue with a copy at its end, so that a read is one round trip. Return the copy's ticket."""
        self._is_idle = self._is_copy_sent = False
        try:
            self._wanted_copy = copy
            self.flush()
            self._wanted_copy = None
        except BaseException:
            self._wanted_copy = None
            raise
        ticket = self._tickets[-1] if self._is_copy_sent else wgpu_native.submit_copy(self._gpu, copy)
        if len(self._tickets) > 1:
            wgpu_native.spin(self._gpu, self._spin_seconds)
        self._catch_up(1)
        return ticket

    def _wait(self) -> None:
        if not self._is_idle and "_gpu" in vars(self):
            wgpu_native.spin(self._gpu, self._spin_seconds)
            self._catch_up(1)
            wgpu_native.wait(self._gpu)
            self._tickets.clear()
            self._is_idle = True
