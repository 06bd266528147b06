"""Notices a loop whose graphs never come out the same, as with a random branch or slices that grow.

A plan for each would cost more than it saves, and may compile shaders without end. Such a graph is run in pieces,
which do repeat. All that is decided here rests on counts, so a program is cut alike on every run.
"""

from enum import Enum
from typing import Any

from shaderray._compiler.snapshot import Key
from shaderray._runtime.cache import Cache

_MISSES, _COMPILES = 4, 12  # in a row, with no new kind of operation among them
_SIGHTINGS = 3  # after which a graph is worth its own plan in any case


class Grain(Enum):
    WHOLE = "one plan"
    STATEMENTS = "a plan for each write"
    NODES = "a plan for each operation"


class Churn:
    def __init__(self) -> None:
        self._kinds: set[tuple[Any, ...]] = set()
        self._misses = self._compiles_before = 0
        self._sightings: Cache[int, int] = Cache(1024)

    def grain(self, key: Key, compiles: int) -> Grain:
        """Choose how to run a graph that has no plan yet. `compiles` is the device's count."""
        kinds = {record[:2] for record in key}
        if not kinds <= self._kinds:
            self._kinds = kinds | self._kinds if self._misses < _MISSES and 2 * len(kinds) > len(self._kinds) else kinds
            self._misses, self._compiles_before = 0, compiles
        self._misses += 1
        if self._misses <= _MISSES:
            return Grain.WHOLE
        name = hash(key)
        if self._sightings.put(name, self._sightings.pop(name, 0) + 1) > _SIGHTINGS + self._spent(compiles):
            return Grain.WHOLE
        return Grain.NODES if self._spent(compiles) > _COMPILES else Grain.STATEMENTS

    def _spent(self, compiles: int) -> int:
        return compiles - self._compiles_before
