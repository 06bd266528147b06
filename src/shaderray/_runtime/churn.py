"""Notices a loop whose graphs never come out the same, as with a random branch or slices that grow.

A plan for each would cost more than it saves, and may compile shaders without end. Such a graph is run in pieces,
which do repeat. All that is decided here rests on counts, so a program is cut alike on every run.
"""

from enum import Enum
from typing import Any

from shaderray._compiler.snapshot import Key
from shaderray._graph.primitives import DATA, WRITES
from shaderray._runtime.cache import Cache

_RECORDS = 1600  # a loop's first graphs get a plan each, up to this length in all
_LEAST_RECORDS = 64  # that one graph counts for
_STEADY = 8  # graphs
_COMPILES = 12  # that the statements of the later ones may take
_RETURNS = 24  # graphs that may then earn a plan by coming back, and as many statements


class Grain(Enum):
    WHOLE = "one plan"
    STATEMENTS = "a plan for each write"
    NODES = "a plan for each operation"


class _Returns:
    """A regular loop has a few graphs, which soon return. A random one has many, so later ones must return oftener."""

    def __init__(self) -> None:
        self._sightings: Cache[int, int] = Cache(_RETURNS)
        self._planned = 0

    def earns_plan(self, key: Key) -> bool:
        name = hash(key)
        sightings = self._sightings.put(name, self._sightings.pop(name, 0) + 1)
        has_earned = self._planned < _RETURNS and sightings >= 2 + self._planned // 4
        self._planned += has_earned
        return has_earned


class Churn:
    """`compiles` is always the device's count."""

    def __init__(self) -> None:
        self._kinds: set[tuple[Any, ...]] = set()
        self._largest: Any = None  # the shape of the last graph's largest input, and the graphs in a row that had it
        self._steady = 0
        self._last: tuple[int, set[Any]] = 0, set()  # the last graph's length and shapes
        self._begin()

    def _begin(self) -> None:
        self._records = self._compiles_before = 0
        self._graphs, self._statements = _Returns(), _Returns()

    def _notice_new_loop(self, key: Key) -> None:
        """It shows in a new kind of operation, or in arrays of another size where the size had been steady."""
        kinds = {record[:2] for record in key}
        largest = max([record[2] for record in key if record[0] == DATA], default=None)
        is_resized = largest != self._largest
        if not kinds <= self._kinds or (is_resized and self._steady > _STEADY):
            is_same_loop = self._records < _RECORDS and 2 * len(kinds) > len(self._kinds)
            self._kinds = kinds | self._kinds if is_same_loop else kinds
            self._begin()
        self._largest, self._steady = largest, 0 if is_resized else self._steady + 1

    def grain(self, key: Key, compiles: int) -> Grain:
        """Choose how to run a graph that has no plan yet."""
        self._notice_new_loop(key)
        if self._records <= _RECORDS:
            self._compiles_before = compiles
        length, shapes = len(key), {record[2] for record in key}
        is_growing = length == self._last[0] and shapes != self._last[1]
        self._records += _RECORDS // 2 if is_growing else max(length, _LEAST_RECORDS)
        self._last = length, shapes
        if self._records <= _RECORDS or self._graphs.earns_plan(key):
            return Grain.WHOLE
        if any(record[0] in WRITES for record in key[:-1]):
            return Grain.STATEMENTS
        return Grain.NODES if compiles - self._compiles_before > _COMPILES else Grain.STATEMENTS

    def grain_of_statement(self, key: Key, compiles: int) -> Grain:
        """The same, for a piece of such a graph."""
        is_affordable = compiles - self._compiles_before <= _COMPILES
        return Grain.STATEMENTS if is_affordable or self._statements.earns_plan(key) else Grain.NODES
