"""Caches of bounded size."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")

_MOST_BYTES = 1 << 30


class Cache(dict[Key, Item]):
    """Forgets the oldest item when it is full, so that a hit costs no more than a dict's."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def put(self, key: Key, item: Item) -> Item:
        if len(self) >= self._capacity:
            del self[next(iter(self))]
        self[key] = item
        return item


class WeighedCache(Cache[Key, Item]):
    """For items that hold device memory, which is bounded too. The newest is kept whatever it holds."""

    def __init__(self, capacity: int, bytes_of: Callable[[Item], int]) -> None:
        super().__init__(capacity)
        self._bytes_of = bytes_of

    def put(self, key: Key, item: Item) -> Item:
        super().put(key, item)
        nbytes = sum(map(self._bytes_of, self.values()))
        while nbytes > _MOST_BYTES and len(self) > 1:
            nbytes -= self._bytes_of(self.pop(next(iter(self))))
        return item
