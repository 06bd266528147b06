"""What every device does: it holds memory, remembers plans, and counts its work."""

import gc
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from shaderray._compiler.macros import through_macros
from shaderray._compiler.plan import Plan
from shaderray._compiler.snapshot import Key
from shaderray._graph.node import Node
from shaderray._runtime.cache import Cache, WeighedCache
from shaderray._runtime.churn import Churn
from shaderray._runtime.pool import Buffer, BufferInParts, Pool, Storage
from shaderray._runtime.profiling import open_profiles, record
from shaderray._shader.target import Target

if TYPE_CHECKING:
    from shaderray._runtime.interpreter import Interpreter

Bytes: TypeAlias = NDArray[np.uint8]
Commit: TypeAlias = Callable[[list[Buffer]], None]
Result = TypeVar("Result")

_storage_of = attrgetter("storage")


@dataclass(slots=True)
class Stats:
    """A device's counters since the process began. `plans` counts the runs of the planner."""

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
        # With the kernels and the shader library it is half of our import time, so it waits for a device.
        from shaderray._compiler.templates import Templates

        self.target, self.is_hardware, self.driver = target, is_hardware, driver
        self.gpu: Hashable = object()  # equal for the backends that reach one GPU through different drivers
        self.is_open = True  # false until a shader device has passed the probe
        self.fault = ""  # what the probe found
        self.switched_off: tuple[str, ...] = ()  # the features that were given up for it
        self.lock: Any = threading.RLock()
        self.pool = Pool(partial(self._allocate, self._create), self._discard, target.max_bytes, not is_hardware)
        # Pending nodes that are much smaller than what they read, and `pool.taken_bytes` when they were last seen to.
        self.excerpts: list[ref[Node]] = []
        self.excerpts_since = 0.0
        self.since_count: list[ref[Node]] | None = None  # the gathers and writes since a mask was counted, if lately
        self.tables: Cache[Any, tuple[Any, int]] = WeighedCache(256, itemgetter(1))  # each with its bytes
        self.macros: Cache[Any, Any] = Cache(1024)  # by function, options and layouts
        self.macro_misses: Counter[Any] = Counter()  # of each function, in a row
        self.losses = 0
        self.churn = Churn()
        self.interpreter: Interpreter | None = None
        self.largest_small = 0  # elements; no larger result is the interpreter's, unless it is a write
        self.streak = 0  # small operations in a row since the last wait
        self.is_eager = False  # the streak is so long that each is queued as it is called
        self._counts = Stats()
        self._plans: Cache[Key, Plan] = Cache(512)
        self._templates = Templates()
        self._met: Cache[int, bool] = Cache(512)  # hashes of the keys that templates have lately served
        self._passing: Plan | None = None  # the last plan that was not worth keeping

    @abstractmethod
    def _create(self, capacity: int) -> Any:
        """Return the handle of new memory, or raise MemoryError."""

    @abstractmethod
    def _discard(self, storages: list[Storage]) -> None: ...

    @abstractmethod
    def _write(self, storage: Storage, data: Bytes) -> None: ...

    @abstractmethod
    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        """Return the bytes as they are after all the launches so far, queued ones too."""

    @abstractmethod
    def _launch(
        self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int], commit: Commit, buffers: list[Buffer]
    ) -> None:
        """Queue the plan and call `commit(buffers)`: both or neither, whatever is raised."""

    @abstractmethod
    def _launch_timed(
        self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int], commit: Commit, buffers: list[Buffer]
    ) -> list[float]:
        """As `_launch`, but run the plan to its end, and return the seconds of each launch."""

    @abstractmethod
    def _release_spares(self) -> None:
        """Give back what memory is kept for later, other than the pool's."""

    @abstractmethod
    def synchronize(self) -> None: ...

    def free_memory(self) -> None:
        self.tables.clear()
        self.pool.collect()
        self.pool.trim(0)
        self._release_spares()

    def _with_room(self, attempt: Callable[..., Result], *args: Any) -> Result:
        """If memory runs out, free all that can be freed and try once more."""
        try:
            return attempt(*args)
        except MemoryError:
            pass
        gc.collect()  # the user's own cycles may hold arrays
        self.free_memory()
        return attempt(*args)

    def _allocate(self, create: Callable[..., Any], capacity: int, *args: Any) -> Any:
        try:
            return self._with_room(create, capacity, *args)
        except MemoryError:
            raise MemoryError(
                f"the device has no room for {capacity:,} bytes beside the {self.pool.bytes_in_use:,} in use, even "
                "with its pool emptied; drop some arrays, or work in smaller pieces"
            ) from None

    def stats(self) -> Stats:
        self.pool.collect()
        return replace(self._counts, bytes_in_use=self.pool.bytes_in_use, peak_bytes=self.pool.peak_bytes)

    def _take_for_upload(self, nbytes: int) -> Buffer:
        return self.pool.take(nbytes)

    def upload(self, data: Bytes) -> Buffer:
        buffer = self._take_for_upload(data.nbytes)
        if type(buffer) is Buffer:
            self._write(buffer.storage, data)
        else:
            for part, start in zip(buffer.storage.handle, range(0, data.nbytes, self.target.part_bytes)):
                self._write(part, data[start : start + self.target.part_bytes])
        self._counts.bytes_uploaded += data.nbytes
        return buffer

    def download(self, node: Node, start: int, stop: int) -> Bytes:
        if self.interpreter and type(node.buffer) is int:
            data = self._read(self.interpreter.arena, node.buffer + start, node.buffer + stop)
        elif type(node.buffer) is BufferInParts:
            data = self._read_parts(node.buffer.storage.handle, start, stop)
        else:
            data = self._read(node.buffer.storage, start, stop)
        self._counts.bytes_downloaded += stop - start
        return data

    def _read_parts(self, parts: list[Storage], start: int, stop: int) -> Bytes:
        data, size = np.empty(stop - start, np.uint8), self.target.part_bytes
        for origin in range(start // size * size, stop, size):
            low, high = max(start, origin), min(stop, origin + size)
            data[low - start : high - start] = self._read(parts[origin // size], low - origin, high - origin)
        return data

    @property
    def compiles(self) -> int:
        return self._counts.compiles

    def known_plan(self, key: Key) -> Plan | None:
        """Return the plan for `key`, if that takes no run of the planner."""
        plan = self._plans.get(key)
        if plan is not None or (plan := through_macros(self._templates.find, key)) is None:
            return plan
        if (mark := hash(key)) in self._met:
            return self._plans.put(key, plan)
        self._met.put(mark, True)  # sizes that come just once must not push out those that come back
        self._passing = plan
        return plan

    def new_plan(self, key: Key) -> Plan:
        plan = through_macros(partial(self._templates.make, target=self.target), key)
        assert plan is not None
        self._counts.plans += 1
        return self._plans.put(key, plan)

    def plan(self, key: Key) -> Plan:
        return self.known_plan(key) or self.new_plan(key)

    def run(self, plan: Plan, inputs: Iterable[Node], arguments: list[int], commit: Commit) -> None:
        """Queue a plan, and pass all its buffers to `commit`, which tells the graph.

        Whatever is raised, a Ctrl-C too, either both happen or the inputs are as they were. For that, `commit`
        must be fit to be cut short and called again.
        """
        interpreter = self.interpreter
        buffers = [interpreter.move_out(x) if type(x.buffer) is int and interpreter else x.buffer for x in inputs]
        buffers += map(self.pool.take, plan.allocations)
        storages = tuple(map(_storage_of, buffers))
        if open_profiles:
            record(self, plan, storages, self._launch_timed(plan, storages, arguments, commit, buffers))
        else:
            self._launch(plan, storages, arguments, commit, buffers)
        self._counts.launches += len(plan.kernels)
