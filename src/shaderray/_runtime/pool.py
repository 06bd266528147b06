"""Device memory that is handed back by dropping it, and used again."""

import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Container
from functools import lru_cache
from typing import Any, NoReturn
from weakref import ref

import numpy as np

from shaderray._errors import GoneError

_SMALLEST = 256
_MOST_IDLE = 1024
_IDLE_BYTES = (1 << 28, 1 << 32)  # the pool keeps as much as was ever in use at once, within these bounds


class Buffer:
    """The use of a storage, which ends when the last reference goes."""

    __slots__ = ("__weakref__", "storage")

    storage: "Storage"


class BufferInParts(Buffer):
    """The interpreter, which binds a storage whole, takes only what is exactly a `Buffer`."""

    __slots__ = ()


class Storage:
    """One allocation from the driver. `nbytes` of it are in use.

    Past one binding it is several, and its `handle` is the list of their storages.
    """

    __slots__ = ("capacity", "handle", "kind", "nbytes")

    def __init__(self, handle: Any, capacity: int, kind: type[Buffer] = Buffer) -> None:
        self.handle, self.capacity, self.kind, self.nbytes = handle, capacity, kind, 0


class Gone(Buffer):
    """What a buffer turns into when its device is lost. So the others need no test."""

    __slots__ = ()

    @property
    def storage(self) -> NoReturn:  # type: ignore[override]
        raise GoneError(
            "this array's values were lost with its device, as when the driver resets the GPU. "
            "The device works again: make the array anew"
        )


GONE = Gone()  # the buffer of a node that was overwritten, or that cannot be computed


@lru_cache(maxsize=1024)
def _capacity(nbytes: int, limit: int) -> int:
    """Round up to one of eight sizes for each power of two: near sizes share storages, and little is wasted."""
    step = max(_SMALLEST, 1 << max(nbytes.bit_length() - 4, 0))
    if nbytes <= limit:
        return min(-(-nbytes // step) * step, limit)
    step = min(step, max(_SMALLEST, 1 << limit.bit_length() - 4))  # an eighth of a part, however many there are
    return -(-nbytes // step) * step


def _allocations(storage: Storage) -> list[Storage]:
    return storage.handle if storage.kind is BufferInParts else [storage]


class Pool:
    """`_owned` and `_lent` say all. The rest follows from them, and is counted anew after an interrupt."""

    def __init__(
        self, create: Callable[[int], Any], discard: Callable[[list[Storage]], None], limit: int, is_on_host: bool
    ) -> None:
        self._create, self._discard, self._limit, self._is_on_host = create, discard, limit, is_on_host
        self._owned: set[Storage] = set()
        self._lent: dict[ref[Buffer], Storage] = {}
        # A buffer can be dropped in any thread at any time, so that only leaves a note. It runs no Python code,
        # as `__del__` would, in which a Ctrl-C is swallowed.
        self._returned: deque[ref[Buffer]] = deque()
        self._give_back = self._returned.append
        self._idle: OrderedDict[Storage, None] = OrderedDict()  # the longest idle first
        self._by_capacity: dict[int, list[Storage]] = {}
        self.idle_bytes = self.bytes_in_use = self.peak_bytes = 0
        self.taken_bytes = 0.0  # ever; each new node looks at it, and Python compares floats faster than long integers

    def take(self, nbytes: int, avoided: Container[Storage] = ()) -> Buffer:
        try:
            if self._returned:
                self.collect()
            capacity = _capacity(nbytes, self._limit)
            fitting = self._by_capacity.get(capacity)
            place = 0 if avoided and fitting and fitting[-1] in avoided else -1  # the longest idle, or the latest
            if fitting and (place or fitting[0] not in avoided):
                storage = fitting.pop(place)
                del self._idle[storage]
                self.idle_bytes -= capacity
            else:
                self.trim(min(max(self.peak_bytes, _IDLE_BYTES[0]), _IDLE_BYTES[1]))
                storage = self._new(capacity)
                self._owned.add(storage)
            buffer = storage.kind()
            buffer.storage, storage.nbytes = storage, nbytes
            self._lent[ref(buffer, self._give_back)] = storage
            self.bytes_in_use += nbytes
        except BaseException:
            self._recount()
            raise
        self.taken_bytes += nbytes
        if self.bytes_in_use > self.peak_bytes:
            self.peak_bytes = self.bytes_in_use
        return buffer

    def _new(self, capacity: int) -> Storage:
        if capacity <= self._limit:
            return Storage(self._create(capacity), capacity)
        if self._is_on_host:  # the system grants any number of parts, and ends the process when they are filled
            if capacity > sys.maxsize:  # for which NumPy raises ValueError
                raise MemoryError(f"{capacity:,} bytes are more than this platform can address")
            np.empty(capacity, np.uint8)
        size, parts = 1 << self._limit.bit_length() - 1, []
        try:
            for start in range(0, capacity, size):
                parts.append(self._new(min(size, capacity - start)))
        except MemoryError:
            self._discard(parts)
            raise
        return Storage(parts, capacity, BufferInParts)

    def collect(self) -> None:
        """Take back the storages of the buffers that were dropped."""
        try:
            while self._returned:
                if storage := self._lent.pop(self._returned.popleft(), None):
                    self.bytes_in_use -= storage.nbytes
                    self._shelve(storage)
        except BaseException:
            self._recount()
            raise

    def _shelve(self, storage: Storage) -> None:
        self.idle_bytes += storage.capacity
        self._idle[storage] = None
        self._by_capacity.setdefault(storage.capacity, []).append(storage)

    def trim(self, idle_bytes: int) -> None:
        """Give storages back to the driver until no more than `idle_bytes` are idle."""
        surplus = []
        try:
            while self.idle_bytes > idle_bytes or len(self._idle) > _MOST_IDLE:
                storage, _ = self._idle.popitem(last=False)
                self._by_capacity[storage.capacity].remove(storage)
                self.idle_bytes -= storage.capacity
                self._owned.remove(storage)
                surplus += _allocations(storage)
        except BaseException:
            self._recount()
            raise
        if surplus:
            self._discard(surplus)

    def abandon(self) -> None:
        """Let go of every storage, and make the buffers that are still in use raise."""
        for lease in self._lent:
            if buffer := lease():
                buffer.__class__ = Gone
        for storage in [each for owned in self._owned for each in _allocations(owned)]:
            storage.handle = None
        self._lent, self._owned = {}, set()
        self._recount()

    def _recount(self) -> None:
        self._lent = {lease: storage for lease, storage in self._lent.items() if lease()}
        self._idle, self._by_capacity, self.idle_bytes = OrderedDict(), {}, 0
        self.bytes_in_use = sum(storage.nbytes for storage in self._lent.values())
        for storage in self._owned.difference(self._lent.values()):
            self._shelve(storage)
