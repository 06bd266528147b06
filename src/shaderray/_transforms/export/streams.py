"""Random generators without a host: a stream's state is three numbers on the GPU, and so is the work on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shaderray._array import build
from shaderray._array.arguments import unless
from shaderray._array.ndarray import Array, new_array
from shaderray._devices.registry import resolve
from shaderray._graph.dtypes import UINT32, UINT64
from shaderray._graph.node import Cell
from shaderray._graph.view import contiguous
from shaderray._numpy.random.stream import Stream, blocks_of
from shaderray._runtime.backend import Device
from shaderray._transforms.export.signatures import Call, Port

_POOL = 4  # words
_APART = 0x9E3779B97F4A7C15  # odd, so each generator of a module gets another seed


class Stored(NamedTuple):
    key: Cell
    counter: Cell
    children: Cell


class Generators:
    """The streams that outlive a call. All the traces of an export share them."""

    def __init__(self) -> None:
        self.stored: dict[Stream, Stored] = {}
        self.used: dict[Stream, None] = {}  # in order, and without those that are only copied
        self.entropy = Stream.of_words(0, 0)  # stands in for the operating system

    def seeding(self) -> Call:
        """Return the function that restarts them all from one seed: the first as `default_rng(seed)` starts."""
        streams = sorted(self.used, key=lambda stream: stream is self.entropy)

        def restart(seed: Any) -> None:
            for number, stream in enumerate(streams):
                stream.restart_as(Stream(seed ^ np.uint64(number * _APART % 2**64) if number else seed))

        return Call(restart, [Port("seed", (), UINT64, np.uint64(0))])


def _hasher(factor: int, growth: int) -> Callable[[Array], Array]:
    def hashed(word: Array) -> Array:
        nonlocal factor
        earlier, factor = factor, factor * growth % 2**32
        word = (word ^ earlier) * factor
        return word ^ (word >> 16)

    return hashed


def seeded(seed: Array, child: Array | None = None) -> tuple[Array, Array]:
    """Return `SeedSequence(seed, spawn_key=(child,)).generate_state(2, uint64)`, for a seed of uint64."""
    zero, hashed = build.constant(0, UINT32, seed.device), _hasher(0x43B0D7E5, 0x931E8875)
    words = [hashed(build.cast(word, UINT32)) for word in (seed, seed >> 32, zero, zero)]
    words += [] if child is None else [build.cast(child, UINT32)]
    for source in range(len(words)):
        for target in range(_POOL):
            if target != source:
                mixed = words[target] * 0xCA01F9DD - hashed(words[source]) * 0x4973F715
                words[target] = mixed ^ (mixed >> 16)
    a, b, c, d = (build.cast(word, UINT64) for word in map(_hasher(0x8B51F9DD, 0x58F38DED), words[:_POOL]))
    return a | b << 32, c | d << 32


@dataclass
class TracedStream:
    key: Array
    start: Array
    children: Array
    taken: int = 0  # blocks since `start`. Counted here, so that no draw waits for the one before

    @property
    def counter(self) -> Array:
        return self.start + self.taken % 2**64 if self.taken else self.start

    def take(self, blocks: int) -> Array:
        first = self.counter
        self.taken += blocks
        return first

    def restart(self, key: Array, counter: Array) -> None:
        self.key, self.start, self.taken = key, counter, 0


class Streams:
    """Does in one trace what `Stream`'s methods would do on the host."""

    def __init__(self, generators: Generators, device: Device, source_of: Callable[[Cell], Cell]) -> None:
        self._generators, self._device, self._source_of = generators, device, source_of
        self._lasting: dict[Stream, tuple[TracedStream, list[Array]]] = {}

    def _traced(self, stream: Stream | TracedStream, is_used: bool = True) -> TracedStream:
        if isinstance(stream, TracedStream):
            return stream
        stored = self._generators.stored
        if stream not in stored:
            words = stream.key, stream.counter, stream.children
            stored[stream] = Stored(*(build.constant(word, UINT64, resolve("cpu"))._cell for word in words))
        if is_used:
            self._generators.used[stream] = None
        if stream not in self._lasting:
            sources = [new_array(self._source_of(cell), contiguous(UINT64, ())) for cell in stored[stream]]
            key, counter, children = sources
            self._lasting[stream] = TracedStream(key, counter, children), sources
        return self._lasting[stream][0]

    def new(self, seed: Any) -> TracedStream:
        if seed is None:
            entropy = self._traced(self._generators.entropy)
            key, counter = blocks_of(entropy.key, entropy.take(2), (), 2)
        elif isinstance(seed, Array):
            if seed.dtype.kind == "i":
                seed = unless(seed < 0, seed, ValueError("a seed must not be negative"))
            key, counter = seeded(build.cast(seed, UINT64))
        else:
            seeds = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
            key, counter = (build.constant(word, UINT64, self._device) for word in seeds.generate_state(2, np.uint64))
        return TracedStream(key, counter, build.constant(0, UINT64, self._device))

    def apply(self, method: Callable[..., Any], operands: Sequence[Any]) -> Array | None:
        stream = self._traced(operands[0])
        if method is Stream._key:
            return stream.key
        if method is Stream._take:
            return stream.take(operands[1])
        if method is Stream._copy_state:
            other = self._traced(operands[1], is_used=False)
            stream.restart(other.key, other.counter)
        else:
            assert method is Stream._become_child
            parent = self._traced(operands[1])
            stream.restart(*seeded(parent.key, parent.children))
            parent.children = parent.children + 1
        return None

    def write_back(self) -> None:
        """Leave each lasting stream where the function has brought it."""
        writes = [
            (source, value.copy())
            for stream, sources in self._lasting.values()
            for source, value in zip(sources, (stream.key, stream.counter, stream.children))
            if value is not source
        ]
        for source, value in writes:
            source._cell.point_at(value._cell.node)
