"""What every device does: it holds memory, remembers plans, and counts its work."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, TypeAlias
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from shaderray._compiler.plan import Plan
from shaderray._compiler.planner import make_plan
from shaderray._compiler.snapshot import Key, as_graph
from shaderray._devices.cache import Cache
from shaderray._devices.pool import Buffer, Pool, Storage
from shaderray._devices.profiling import open_profiles, record
from shaderray._graph.node import Node
from shaderray._shader.target import Target

Bytes: TypeAlias = NDArray[np.uint8]

_storage_of = attrgetter("storage")


@dataclass(slots=True)
class Stats:
    """A device's counters since the process began. `plans` counts those made, not those used again."""

    launches: int = 0
    compiles: int = 0
    bytes_in_use: int = 0
    peak_bytes: int = 0
    bytes_uploaded: int = 0
    bytes_downloaded: int = 0
    plans: int = 0

    def __getitem__(self, name: str) -> int:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return int(getattr(self, name))


class Device:
    """A place for arrays. `kind` is webgpu, webgpu-baseline, webgl or cpu, and `name` is the driver's."""

    def __init__(self, kind: str, index: int, name: str, backend: "Backend") -> None:
        self.kind, self.name = kind, name
        self._index, self._backend = index, backend

    def __str__(self) -> str:
        return f"{self.kind}:{self._index}"

    def __repr__(self) -> str:
        return f"<Device {self} ({self.name})>"


class Backend(ABC):
    """The working part of a `Device`. Hold `lock` around any use."""

    def __init__(self, target: Target, is_hardware: bool, driver: str) -> None:
        self.target, self.is_hardware, self.driver = target, is_hardware, driver
        self.lock = threading.RLock()
        self.pool = Pool(self._create, self._discard, target.max_bytes)
        # Pending nodes that are much smaller than what they read, and `pool.taken_bytes` when they were last seen to.
        self.excerpts: list[ref[Node]] = []
        self.excerpts_since = 0
        self._counts = Stats()
        self._plans: Cache[Key, Plan] = Cache(512)

    @abstractmethod
    def _create(self, capacity: int) -> Any:
        """Return the handle of new memory, or raise MemoryError."""

    @abstractmethod
    def _discard(self, storages: list[Storage]) -> None: ...

    @abstractmethod
    def _write(self, storage: Storage, data: Bytes) -> None: ...

    @abstractmethod
    def _read(self, storage: Storage, start: int, stop: int) -> Bytes: ...

    @abstractmethod
    def _launch(self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int]) -> None: ...

    @abstractmethod
    def _launch_timed(self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int]) -> list[float]:
        """Run the plan to its end, and return the seconds of each launch."""

    @abstractmethod
    def synchronize(self) -> None: ...

    def stats(self) -> Stats:
        self.pool.collect()
        return replace(self._counts, bytes_in_use=self.pool.bytes_in_use, peak_bytes=self.pool.peak_bytes)

    def upload(self, data: Bytes) -> Buffer:
        buffer = self.pool.take(data.nbytes)
        self._write(buffer.storage, data)
        self._counts.bytes_uploaded += data.nbytes
        return buffer

    def download(self, buffer: Buffer, start: int, stop: int) -> Bytes:
        self._counts.bytes_downloaded += stop - start
        return self._read(buffer.storage, start, stop)

    def plan(self, key: Key) -> Plan:
        plan = self._plans.get(key)
        if plan is None:
            plan = self._plans.put(key, make_plan(as_graph(key), self.target))
            self._counts.plans += 1
        return plan

    def run(self, plan: Plan, inputs: list[Buffer], arguments: list[int]) -> list[Buffer]:
        """Queue a plan, and return all its buffers. Whatever can fail comes before the first launch."""
        buffers = [*inputs, *map(self.pool.take, plan.allocations)]
        storages = tuple(map(_storage_of, buffers))
        if open_profiles:
            record(self, plan, buffers, self._launch_timed(plan, storages, arguments))
        else:
            self._launch(plan, storages, arguments)
        self._counts.launches += len(plan.kernels)
        return buffers
