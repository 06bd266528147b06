"""The few calls that reach below wgpu's public API: for speed, and to wait on a submission."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from wgpu.backends.wgpu_native._api import GPUShaderModule
from wgpu.backends.wgpu_native._api import libf as checked
from wgpu.backends.wgpu_native._ffi import ffi, lib

from shaderray._errors import DeviceError

Dispatch: TypeAlias = tuple[Any, Any, int, tuple[int, int, int]]  # pipeline, bind group, parameter offset, grid


def shader_module(device: Any, source: str, is_trusted: bool) -> Any:
    """Compile WGSL. Trusted code gets no bounds checks, and no counter that ends its loops."""
    if not is_trusted:
        return device.create_shader_module(code=source)
    text = ffi.from_buffer(source.encode())
    wgsl = ffi.new(
        "WGPUShaderSourceWGSL *", {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": [text, len(text)]}
    )
    descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(wgsl.chain)})
    handle = checked.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, lib.WGPUShaderRuntimeChecks_None)
    return GPUShaderModule("", handle, device)


def bind_group(device: Any, layout: Any, bindings: Sequence[tuple[Any, int]]) -> Any:
    """Bind the first bytes of each buffer, as (buffer, bytes). The group is released when it is dropped."""
    entries = ffi.new("WGPUBindGroupEntry[]", len(bindings))
    for number, (entry, (buffer, size)) in enumerate(zip(entries, bindings)):
        entry.binding, entry.buffer, entry.size = number, buffer._internal, size
    descriptor = ffi.new("WGPUBindGroupDescriptor *")
    descriptor.layout, descriptor.entryCount, descriptor.entries = layout._internal, len(bindings), entries
    return ffi.gc(checked.wgpuDeviceCreateBindGroup(device._internal, descriptor), lib.wgpuBindGroupRelease)


def submit_launches(device: Any, launches: Iterable[Dispatch]) -> int:
    """Run the launches in one pass, and return its ticket."""
    encoder = lib.wgpuDeviceCreateCommandEncoder(device._internal, ffi.NULL)
    _encode_pass(encoder, launches, ffi.NULL)
    return _submit(device, encoder)


def submit_stamped(device: Any, launches: Iterable[Dispatch], stamps: Any, resolved: Any) -> float:
    """Run the launches, and write the ticks at which each starts and ends to `resolved`. Return a tick's seconds."""
    encoder = lib.wgpuDeviceCreateCommandEncoder(device._internal, ffi.NULL)
    writes = ffi.new("WGPUPassTimestampWrites *", {"querySet": stamps._internal})
    for number, launch in enumerate(launches):
        writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex = 2 * number, 2 * number + 1
        _encode_pass(encoder, [launch], ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes}))
    checked.wgpuCommandEncoderResolveQuerySet(encoder, stamps._internal, 0, stamps.count, resolved._internal, 0)
    _submit(device, encoder)
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) / 1e9


def _encode_pass(encoder: Any, launches: Iterable[Dispatch], descriptor: Any) -> None:
    compute = lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor)
    offsets = ffi.new("uint32_t[1]")
    for pipeline, group, offsets[0], grid in launches:
        lib.wgpuComputePassEncoderSetPipeline(compute, pipeline._internal)
        lib.wgpuComputePassEncoderSetBindGroup(compute, 0, group, 1, offsets)
        lib.wgpuComputePassEncoderDispatchWorkgroups(compute, *grid)
    checked.wgpuComputePassEncoderEnd(compute)
    lib.wgpuComputePassEncoderRelease(compute)


def _submit(device: Any, encoder: Any) -> int:
    # An invalid command must raise here: inside the submit it would abort the process.
    commands = checked.wgpuCommandEncoderFinish(encoder, ffi.NULL)
    ticket: int = lib.wgpuQueueSubmitForIndex(device.queue._internal, 1, [commands])
    lib.wgpuCommandBufferRelease(commands)
    lib.wgpuCommandEncoderRelease(encoder)
    return ticket


def write(device: Any, buffer: Any, offset: int, data: Any) -> None:
    source = ffi.from_buffer(data)
    checked.wgpuQueueWriteBuffer(device.queue._internal, buffer._internal, offset, source, len(source))


def wait(device: Any, ticket: int | None = None) -> None:
    """Wait for one submission, or for all."""
    lib.wgpuDevicePoll(device._internal, True, ffi.NULL if ticket is None else [ticket])


@ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)")  # type: ignore[untyped-decorator]
def _note_status(status: int, _message: Any, place: Any, _unused: Any) -> None:
    ffi.cast("uint32_t *", place)[0] = status


def submit_copy(device: Any, source: Any, source_offset: int, destination: Any, offset: int, nbytes: int) -> int:
    encoder = lib.wgpuDeviceCreateCommandEncoder(device._internal, ffi.NULL)
    lib.wgpuCommandEncoderCopyBufferToBuffer(
        encoder, source._internal, source_offset, destination._internal, offset, nbytes
    )
    return _submit(device, encoder)


@contextmanager
def mapped(device: Any, buffer: Any, nbytes: int, ticket: int | None, for_writing: bool) -> Iterator[Any]:
    """Yield the first bytes of a staging buffer, once the submission that last used it is done."""
    status = ffi.new("uint32_t *")
    request = {"mode": lib.WGPUCallbackMode_AllowProcessEvents, "callback": _note_status, "userdata1": status}
    callback = ffi.new("WGPUBufferMapCallbackInfo *", request)
    mode = lib.WGPUMapMode_Write if for_writing else lib.WGPUMapMode_Read
    try:
        lib.wgpuBufferMapAsync(buffer._internal, mode, 0, nbytes, callback[0])
        wait(device, ticket)
        if not status[0]:  # an interrupt came between a submission and the note of its ticket
            wait(device)
        if status[0] != lib.WGPUMapAsyncStatus_Success:
            raise DeviceError("could not reach the GPU's memory; the device may have been lost")
        address = lib.wgpuBufferGetMappedRange(buffer._internal, 0, nbytes)
        yield np.frombuffer(ffi.buffer(address, nbytes), np.uint8)
    finally:
        lib.wgpuBufferUnmap(buffer._internal)
