"""A cache of bounded size."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class Cache(dict[Key, Item]):
    """Forgets the oldest item when it is full, so that a hit costs no more than a dict's."""

    def __init__(self, capacity: int, on_evict: Callable[[Item], None] = lambda item: None) -> None:
        self._capacity, self._on_evict = capacity, on_evict

    def put(self, key: Key, item: Item) -> Item:
        if len(self) >= self._capacity:
            self._on_evict(self.pop(next(iter(self))))
        self[key] = item
        return item
