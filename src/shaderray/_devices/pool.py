"""Device memory that is handed back by dropping it, and used again."""

from collections import OrderedDict, deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_SMALLEST = 256
_MOST_IDLE = 1024
_IDLE_BYTES = (1 << 28, 1 << 32)  # the pool keeps as much as was ever in use at once, within these bounds


class Storage:
    """One allocation from the driver."""

    __slots__ = ("capacity", "handle")

    def __init__(self, handle: Any, capacity: int) -> None:
        self.handle, self.capacity = handle, capacity


class Buffer:
    """The use of a storage, which ends when the last reference goes."""

    __slots__ = ("_returned", "nbytes", "storage")

    def __init__(self, storage: Storage, nbytes: int, returned: deque[tuple[Storage, int]]) -> None:
        self.storage, self.nbytes, self._returned = storage, nbytes, returned

    def __del__(self) -> None:
        # This can run in any thread at any time, so it only leaves a note.
        self._returned.append((self.storage, self.nbytes))


@lru_cache(maxsize=1024)
def _capacity(nbytes: int, limit: int) -> int:
    """Round up to one of eight sizes for each power of two: near sizes share storages, and little is wasted."""
    step = max(_SMALLEST, 1 << max(nbytes.bit_length() - 4, 0))
    return min(-(-nbytes // step) * step, limit)


class Pool:
    def __init__(self, create: Callable[[int], Any], discard: Callable[[list[Storage]], None], limit: int) -> None:
        self._create, self._discard, self._limit = create, discard, limit
        self._returned: deque[tuple[Storage, int]] = deque()
        # Without this, the cycle collector would finalise a handle along with the buffer that returns it.
        self._owned: set[Storage] = set()
        self._idle: OrderedDict[Storage, None] = OrderedDict()  # the longest idle first
        self._by_capacity: dict[int, list[Storage]] = {}
        self.idle_bytes = self.bytes_in_use = self.peak_bytes = self.taken_bytes = 0

    def take(self, nbytes: int) -> Buffer:
        if self._returned:
            self.collect()
        capacity = _capacity(nbytes, self._limit)
        fitting = self._by_capacity.get(capacity)
        if fitting:
            storage = fitting.pop()
            del self._idle[storage]
            self.idle_bytes -= capacity
        else:
            storage = self._allocate(capacity)
        self.bytes_in_use += nbytes
        self.taken_bytes += nbytes
        if self.bytes_in_use > self.peak_bytes:
            self.peak_bytes = self.bytes_in_use
        return Buffer(storage, nbytes, self._returned)

    def _allocate(self, capacity: int) -> Storage:
        self.trim(min(max(self.peak_bytes, _IDLE_BYTES[0]), _IDLE_BYTES[1]))
        try:
            storage = Storage(self._create(capacity), capacity)
        except MemoryError:
            self.trim(0)
            storage = Storage(self._create(capacity), capacity)
        self._owned.add(storage)
        return storage

    def collect(self) -> None:
        """Take back the storages of the buffers that were dropped."""
        while self._returned:
            storage, nbytes = self._returned.popleft()
            self.bytes_in_use -= nbytes
            self.idle_bytes += storage.capacity
            self._idle[storage] = None
            self._by_capacity.setdefault(storage.capacity, []).append(storage)

    def trim(self, idle_bytes: int) -> None:
        """Give storages back to the driver until no more than `idle_bytes` are idle."""
        surplus = []
        while self.idle_bytes > idle_bytes or len(self._idle) > _MOST_IDLE:
            storage, _ = self._idle.popitem(last=False)
            self._by_capacity[storage.capacity].remove(storage)
            self.idle_bytes -= storage.capacity
            self._owned.remove(storage)
            surplus.append(storage)
        if surplus:
            self._discard(surplus)
