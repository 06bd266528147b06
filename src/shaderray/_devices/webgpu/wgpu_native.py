"""The few calls that reach below wgpu's public API: for speed, and to wait on a submission.

An error inside a submit or a poll aborts the process, so all that can fail is `checked` before. Each object is
released when it is dropped, by no Python code, so that a Ctrl-C neither leaks it nor is swallowed.
"""

import sys
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from cffi import CDefError
from wgpu import GPUError
from wgpu.backends.wgpu_native._api import GPUShaderModule
from wgpu.backends.wgpu_native._api import libf as checked
from wgpu.backends.wgpu_native._ffi import ffi, lib
from wgpu.backends.wgpu_native.extras import set_instance_extras

from shaderray._runtime.process import keep_forever
from shaderray._runtime.threads import Action, together

Dispatch: TypeAlias = tuple[Any, Any, int, tuple[int, int, int]]  # pipeline, bind group, parameter offset, grid
Copy: TypeAlias = tuple[Any, int, Any, int, int]  # source and its offset, destination and its offset, bytes

# The C types that wgpu and this module name between listing the adapters and reading a result.
_STRUCTS = """
    AdapterInfo BindGroupDescriptor BindGroupLayoutDescriptor BindGroupLayoutEntry BufferBindingLayout BufferDescriptor
    BufferMapCallbackInfo ChainedStruct ComputePipelineDescriptor ComputeState DeviceDescriptor DeviceExtras
    DeviceLostCallbackInfo InstanceDescriptor InstanceExtras Limits NativeLimits PipelineLayoutDescriptor
    QueueDescriptor RequestDeviceCallbackInfo ShaderModuleDescriptor ShaderSourceWGSL UncapturedErrorCallbackInfo
"""
_ARRAYS = "Adapter BindGroupEntry BindGroupLayout BindGroupLayoutEntry FeatureName"
_OTHER_TYPES = "char []", "uint32_t[1]", "WGPUBufferMapCallback", "WGPUChainedStruct * "
_CALLBACKS = (
    "void(WGPUDevice const *, WGPUDeviceLostReason, WGPUStringView, void *, void *)",
    "void(WGPUDevice const *, WGPUErrorType, WGPUStringView, void *, void *)",
    "void(WGPURequestDeviceStatus, WGPUDevice, WGPUStringView, void *, void *)",
    "void(WGPUMapAsyncStatus)",
)


def parse_types() -> None:
    """Parse those types all at once, and leave them in cffi's cache. This only saves time.

    For each type that is new to it, cffi parses all of WebGPU's typedefs again, which comes to a second in all.
    """
    names = [f"WGPU{name} *" for name in _STRUCTS.split()] + [f"WGPU{name}[]" for name in _ARRAYS.split()]
    names += _OTHER_TYPES
    pointers = [name.replace("[", "(*)[") if "[" in name else f"{name} *" for name in names]
    pointers += [name.replace("(", "(**)(") for name in _CALLBACKS]
    with suppress(AttributeError, CDefError):
        for name, pointer in zip([*names, *_CALLBACKS], ffi.typeof(f"void(*)({', '.join(pointers)})").args):
            ffi._parsed_types.setdefault(name, (pointer.item, name in _CALLBACKS))


def leave_opengl_unloaded() -> None:
    """Mesa's OpenGL driver shows its LLVM to libraries that are loaded later, and PyTorch's Triton crashes on that."""
    if sys.platform == "linux":
        with suppress(RuntimeError):  # the program has started wgpu already
            set_instance_extras(["Vulkan"])


def shader_module(device: Any, source: str, is_trusted: bool, loops_end: bool = False) -> Any:
    """Compile WGSL. Trusted code gets no bounds checks, and no counter that ends its loops."""
    if not is_trusted and not loops_end:
        return device.create_shader_module(code=source)
    checks = lib.WGPUShaderRuntimeChecks_None if is_trusted else lib.WGPUShaderRuntimeChecks_BoundsChecks
    text = ffi.from_buffer(source.encode())
    wgsl = ffi.new(
        "WGPUShaderSourceWGSL *", {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": [text, len(text)]}
    )
    descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(wgsl.chain)})
    handle = checked.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, checks)
    return GPUShaderModule("", handle, device)


def new_buffer(device: Any, size: int, usage: str) -> Any:
    flags = sum(getattr(lib, f"WGPUBufferUsage_{name}") for name in usage.split("|"))
    descriptor = ffi.new("WGPUBufferDescriptor *", {"usage": flags, "size": size})
    return ffi.gc(checked.wgpuDeviceCreateBuffer(device._internal, descriptor), lib.wgpuBufferRelease)


def bind_group(device: Any, layout: Any, bindings: Sequence[tuple[Any, int]]) -> Any:
    """Bind the first bytes of each buffer, as (buffer, bytes)."""
    entries = ffi.new("WGPUBindGroupEntry[]", len(bindings))
    for number, (entry, (buffer, size)) in enumerate(zip(entries, bindings)):
        entry.binding, entry.buffer, entry.size = number, buffer, size
    descriptor = ffi.new("WGPUBindGroupDescriptor *")
    descriptor.layout, descriptor.entryCount, descriptor.entries = layout._internal, len(bindings), entries
    return ffi.gc(checked.wgpuDeviceCreateBindGroup(device._internal, descriptor), lib.wgpuBindGroupRelease)


def _encoder(device: Any) -> Any:
    return ffi.gc(lib.wgpuDeviceCreateCommandEncoder(device._internal, ffi.NULL), lib.wgpuCommandEncoderRelease)


def submit_launches(device: Any, launches: Sequence[Dispatch], sent: Action, copy: Copy | None = None) -> int:
    """Run the launches in one pass, then the copy, and return a ticket. The step `sent` is taken together with that."""
    encoder = _encoder(device)
    if launches:
        _encode_pass(encoder, launches, ffi.NULL)
    if copy:
        lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, *copy)
    return _submit(device, encoder, sent)


def submit_stamped(device: Any, launches: Iterable[Dispatch], sent: Action, stamps: Any, resolved: Any) -> float:
    """Run the launches, and write the ticks at which each starts and ends to `resolved`. Return a tick's seconds."""
    encoder = _encoder(device)
    writes = ffi.new("WGPUPassTimestampWrites *", {"querySet": stamps._internal})
    for number, launch in enumerate(launches):
        writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex = 2 * number, 2 * number + 1
        _encode_pass(encoder, [launch], ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes}))
    checked.wgpuCommandEncoderResolveQuerySet(encoder, stamps._internal, 0, stamps.count, resolved, 0)
    _submit(device, encoder, sent)
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) / 1e9


def _encode_pass(encoder: Any, launches: Iterable[Dispatch], descriptor: Any) -> None:
    compute = ffi.gc(lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor), lib.wgpuComputePassEncoderRelease)
    offsets = ffi.new("uint32_t[1]")
    bind, dispatch, current = lib.wgpuComputePassEncoderSetBindGroup, lib.wgpuComputePassEncoderDispatchWorkgroups, None
    for pipeline, group, offsets[0], (x, y, z) in launches:
        if pipeline is not current:
            current = pipeline
            lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
        bind(compute, 0, group, 1, offsets)
        dispatch(compute, x, y, z)
    checked.wgpuComputePassEncoderEnd(compute)


def _submit(device: Any, encoder: Any, *steps: Action) -> int:
    commands = ffi.gc(checked.wgpuCommandEncoderFinish(encoder, ffi.NULL), lib.wgpuCommandBufferRelease)
    ticket: int = together(partial(lib.wgpuQueueSubmitForIndex, device.queue._internal, 1, [commands]), *steps)[0]
    return ticket


def write(device: Any, buffer: Any, offset: int, data: Any) -> None:
    source = ffi.from_buffer(data)
    checked.wgpuQueueWriteBuffer(device.queue._internal, buffer, offset, source, len(source))


def wait(device: Any, ticket: int | None = None) -> None:
    """Wait for one submission, or for all."""
    lib.wgpuDevicePoll(device._internal, True, ffi.NULL if ticket is None else [ticket])


def spin(device: Any, seconds: float, until: Sized = ()) -> None:
    """Poll for so long at most, until all submissions are done or `until` has an item."""
    deadline = perf_counter() + seconds
    while not until and perf_counter() < deadline and not lib.wgpuDevicePoll(device._internal, False, ffi.NULL):
        pass


def submit_copy(device: Any, copy: Copy) -> int:
    encoder = _encoder(device)
    lib.wgpuCommandEncoderCopyBufferToBuffer(encoder, *copy)
    return _submit(device, encoder)


class Mapper:
    """Maps the staging buffers of a device, one at a time. It polls for `spin_seconds` before it waits."""

    def __init__(self, device: Any, spin_seconds: float) -> None:
        self._device, self._spin_seconds = device, spin_seconds
        self._statuses: list[int] = []
        # A Ctrl-C during the wait would be raised, and lost, in a callback written in Python. This one is in C, and
        # looks at its first argument alone.
        keep_forever(note := ffi.callback("void(WGPUMapAsyncStatus)", self._statuses.append))
        request = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": ffi.cast("WGPUBufferMapCallback", note)}
        self._request = ffi.new("WGPUBufferMapCallbackInfo *", request)

    def map(self, buffer: Any, nbytes: int, ticket: int | None, for_writing: bool) -> Any:
        """Return the first bytes of `buffer`, once the submission that last used it is done."""
        mode = lib.WGPUMapMode_Write if for_writing else lib.WGPUMapMode_Read
        self._statuses.clear()
        checked.wgpuBufferMapAsync(buffer, mode, 0, nbytes, self._request[0])
        spin(self._device, self._spin_seconds, until=self._statuses)
        wait(self._device, ticket)
        while not self._statuses:  # a Ctrl-C kept a ticket from being noted, or another thread has polled
            wait(self._device)
        if self._statuses != [lib.WGPUMapAsyncStatus_Success]:
            raise GPUError("its memory cannot be reached")
        return np.frombuffer(ffi.buffer(lib.wgpuBufferGetMappedRange(buffer, 0, nbytes), nbytes), np.uint8)

    def unmap(self, buffer: Any) -> None:
        checked.wgpuBufferUnmap(buffer)
