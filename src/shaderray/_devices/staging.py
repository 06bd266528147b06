"""Moves data between the host and a WebGPU buffer, through staging buffers that are kept.

Each direction has two, which take turns: the GPU copies one chunk while the host copies the other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shaderray._devices import wgpu_native
from shaderray._devices.device import Bytes
from shaderray._devices.threads import copy_bytes

CHUNK_BYTES = 1 << 25
_SMALLEST = 1 << 16
_STAGED_UPLOAD_BYTES = 1 << 20  # a smaller upload travels with the next batch of launches


@dataclass(slots=True)
class _Stage:
    buffer: Any = None
    ticket: int | None = None  # of the last submission that used it


class _Turns:
    def __init__(self, create: Callable[[int, str], Any], usage: str) -> None:
        self._create, self._usage, self._stages = create, usage, [_Stage(), _Stage()]

    def next(self, nbytes: int) -> _Stage:
        self._stages.reverse()
        stage = self._stages[0]
        if stage.buffer is None or stage.buffer.size < nbytes:
            stage.buffer = self._create(max(_SMALLEST, 1 << (nbytes - 1).bit_length()), self._usage)
        return stage


class Staging:
    def __init__(self, gpu: Any, create: Callable[[int, str], Any]) -> None:
        self._gpu = gpu
        self._up, self._down = _Turns(create, "MAP_WRITE|COPY_SRC"), _Turns(create, "MAP_READ|COPY_DST")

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
        stage = self._up.next(chunk.nbytes)
        with wgpu_native.mapped(self._gpu, stage.buffer, chunk.nbytes, stage.ticket, for_writing=True) as memory:
            copy_bytes(memory, chunk)
        stage.ticket = wgpu_native.submit_copy(self._gpu, stage.buffer, 0, buffer, offset, chunk.nbytes)

    def read(self, buffer: Any, start: int, stop: int) -> Bytes:
        first = start & -4
        data = np.empty(stop + 3 - first & -4, np.uint8)
        under_way: list[tuple[_Stage, Bytes]] = []
        for done in range(0, data.nbytes, CHUNK_BYTES):
            chunk = data[done : done + CHUNK_BYTES]
            stage = self._down.next(chunk.nbytes)
            stage.ticket = wgpu_native.submit_copy(self._gpu, buffer, first + done, stage.buffer, 0, chunk.nbytes)
            if under_way:
                self._receive(*under_way.pop())
            under_way.append((stage, chunk))
        self._receive(*under_way.pop())
        return data[start - first : stop - first]

    def _receive(self, stage: _Stage, chunk: Bytes) -> None:
        with wgpu_native.mapped(self._gpu, stage.buffer, chunk.nbytes, stage.ticket, for_writing=False) as memory:
            copy_bytes(chunk, memory)
