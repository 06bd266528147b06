"""Moves data between the host and a WebGPU buffer, through staging buffers that are kept.

Each direction has two, which take turns: the GPU copies one chunk while the host copies the other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaderray._devices.webgpu import wgpu_native
from shaderray._runtime.backend import Bytes
from shaderray._runtime.threads import copy_bytes

CHUNK_BYTES = 1 << 25
_SMALLEST = 1 << 16
# wgpu takes memory from Vulkan in blocks of 64 MiB and more. If two stages filled one exactly, it would make and free
# another block for the parameters of each submission, which takes milliseconds.
_SPARE = 256
_STAGED_UPLOAD_BYTES = 1 << 20  # a smaller upload travels with the next batch of launches


@dataclass(slots=True)
class _Stage:
    buffer: Any = None
    size: int = 0
    ticket: int | None = None  # of the last submission that used it


class _Turns:
    def __init__(self, create: Callable[[int, str], Any], usage: str) -> None:
        self._create, self._usage, self._stages = create, usage, [_Stage(), _Stage()]

    def next(self, nbytes: int) -> _Stage:
        self._stages.reverse()
        if self._stages[0].size < nbytes:
            size = max(_SMALLEST, 1 << (nbytes - 1).bit_length())
            self._stages[0] = _Stage(self._create(size + _SPARE, self._usage), size)
        return self._stages[0]

    def release(self) -> None:
        self._stages = [_Stage(), _Stage()]


class Staging:
    def __init__(self, gpu: Any, create: Callable[[int, str], Any], spin_seconds: float) -> None:
        self._gpu, self._mapper = gpu, wgpu_native.Mapper(gpu, spin_seconds)
        self._up, self._down = _Turns(create, "MapWrite|CopySrc"), _Turns(create, "MapRead|CopyDst")
        self._may_be_mapped = False

    def release(self) -> None:
        """Give the staging buffers back to the driver."""
        self._up.release()
        self._down.release()
        wgpu_native.wait(self._gpu)
        self._may_be_mapped = False

    def _next(self, turns: _Turns, nbytes: int) -> _Stage:
        if self._may_be_mapped:  # after a Ctrl-C; to submit a mapped buffer would abort the process
            self.release()
        return turns.next(nbytes)

    def _exchange(self, stage: _Stage, chunk: Bytes, is_upload: bool) -> None:
        self._may_be_mapped = True
        memory = self._mapper.map(stage.buffer, chunk.nbytes, stage.ticket, for_writing=is_upload)
        destination, source = (memory, chunk) if is_upload else (chunk, memory)
        copy_bytes(destination, source, stage.buffer)
        self._mapper.unmap(stage.buffer)
        self._may_be_mapped = False

    def write(self, buffer: Any, data: Bytes) -> None:
        whole = data.nbytes & -4  # copies are in whole words
        if whole >= _STAGED_UPLOAD_BYTES:
            for start in range(0, whole, CHUNK_BYTES):
                self._send(buffer, start, data[start : min(start + CHUNK_BYTES, whole)])
        elif whole:
            wgpu_native.write(self._gpu, buffer, 0, data[:whole])
        if whole < data.nbytes:
            wgpu_native.write(self._gpu, buffer, whole, data[whole:].tobytes().ljust(4, b"\0"))

    def _send(self, buffer: Any, offset: int, chunk: Bytes) -> None:
        stage = self._next(self._up, chunk.nbytes)
        self._exchange(stage, chunk, is_upload=True)
        stage.ticket = wgpu_native.submit_copy(self._gpu, (stage.buffer, 0, buffer, offset, chunk.nbytes))

    def read(self, buffer: Any, start: int, stop: int, submit: Callable[[wgpu_native.Copy], int]) -> Bytes:
        """`submit` sends a copy behind whatever must come before it, and returns its ticket."""
        first = start & -4
        data = np.empty(stop + 3 - first & -4, np.uint8)
        under_way: list[tuple[_Stage, Bytes]] = []
        for done in range(0, data.nbytes, CHUNK_BYTES):
            chunk = data[done : done + CHUNK_BYTES]
            stage = self._next(self._down, chunk.nbytes)
            stage.ticket = submit((buffer, first + done, stage.buffer, 0, chunk.nbytes))
            if under_way:
                self._exchange(*under_way.pop(), is_upload=False)
            under_way.append((stage, chunk))
        self._exchange(*under_way.pop(), is_upload=False)
        return data[start - first : stop - first]
