"""A cache of bounded size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


class Cache(Generic[Key, Item]):
    """Keeps the items that were used last."""

    def __init__(self, capacity: int, on_evict: Callable[[Item], None] = lambda item: None) -> None:
        self._capacity, self._on_evict = capacity, on_evict
        self._items: dict[Key, tuple[Key, Item]] = {}
        # Ordered by the identity of the entries, since hashing a large key a second time is slow.
        self._order: OrderedDict[int, tuple[Key, Item]] = OrderedDict()

    def get(self, key: Key) -> Item | None:
        entry = self._items.get(key)
        if entry is None:
            return None
        self._order.move_to_end(id(entry))
        return entry[1]

    def put(self, key: Key, item: Item) -> Item:
        entry = self._items[key] = (key, item)
        self._order[id(entry)] = entry
        if len(self._items) > self._capacity:
            oldest, evicted = self._order.popitem(last=False)[1]
            del self._items[oldest]
            self._on_evict(evicted)
        return item

    def clear(self) -> None:
        self._items.clear()
        self._order.clear()
