"""The stream of random bits, and all the state that a generator has."""

import os
from collections.abc import Callable
from math import prod
from operator import index
from typing import Any

import numpy as np

from shaderray._array import build
from shaderray._array.ndarray import Array
from shaderray._array.traced_numbers import TracedNumber, host_trace
from shaderray._graph.dtypes import UINT64
from shaderray._graph.tracing import running, stack
from shaderray._graph.view import Shape
from shaderray._runtime.backend import Device
from shaderray._runtime.process import fork_safe_lock

_advancing = fork_safe_lock()  # one for all streams, so that they can be pickled and copied


def _require_seed(seed: Any) -> Any:
    if type(seed) is not int or seed < 0:
        np.random.SeedSequence(seed)
    return seed


class Stream:
    """Its blocks of 64 bits are Threefry of `counter`, `counter + 1` ... under `key`.

    Both reach kernels as run-time parameters, so a draw uploads nothing and a loop of draws compiles once.
    Under jit its state stays as it is: each call of the traced function does what is asked of it here.
    """

    children = 0  # spawned so far

    def __init__(self, seed: Any) -> None:
        """`seed` is a SeedSequence, or what makes one."""
        if (trace := host_trace()) is not None:
            if isinstance(seed, TracedNumber):
                trace.check(_require_seed, seed)  # an effect would raise only where the function cannot catch it
            trace.streams[self] = trace.effect(self, Stream, seed)
            seed = 0 if isinstance(seed, TracedNumber) else seed
        seeds = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self.key, self.counter = map(int, seeds.generate_state(2, np.uint64))

    @classmethod
    def unseeded(cls) -> "Stream":
        """As `Stream(None)`, but without `numpy.random`, which is slow to import."""
        return cls.of_words(*memoryview(os.urandom(16)).cast("Q"))

    @classmethod
    def of_words(cls, key: int, counter: int) -> "Stream":
        stream = cls.__new__(cls)
        stream.key, stream.counter = index(key) % 2**64, index(counter) % 2**64
        return stream

    def words(self) -> tuple[int, int]:
        if (trace := host_trace()) is not None:
            message = f"{trace.name}: the state of a generator differs from call to call; read it outside the function"
            raise trace.refused(TypeError(message))
        with _advancing:
            return self.key, self.counter

    def _do(self, example: Any, method: Callable[..., Any], *operands: Any) -> Any:
        if not running or (trace := host_trace()) is None:
            return method(self, *operands)
        given = [trace.streams.get(x, x) if isinstance(x, Stream) else x for x in (self, *operands)]
        return trace.effect(example, method, *given)

    def restart_as(self, other: "Stream") -> None:
        self._do(None, Stream._copy_state, other)

    def _copy_state(self, other: "Stream") -> None:
        with _advancing:
            self.key, self.counter = other.key, other.counter

    def spawn(self) -> "Stream":
        child = Stream(0)
        child._do(None, Stream._become_child, self)
        return child

    def _become_child(self, parent: "Stream") -> None:
        with _advancing:
            number, parent.children = parent.children, parent.children + 1
        seeds = np.random.SeedSequence(parent.key, spawn_key=(number,))
        self.key, self.counter = map(int, seeds.generate_state(2, np.uint64))

    def _key(self) -> int:
        return self.key

    def _take(self, blocks: int) -> int:
        with _advancing:
            first, self.counter = self.counter, (self.counter + blocks) % 2**64
        return first

    def advance(self, blocks: int, device: Device) -> tuple[Array, Array]:
        """Set aside some blocks; return the key and their first counter."""
        for trace in stack():
            trace.see_draw()
        key, first = self._do(0, Stream._key), self._do(0, Stream._take, blocks)
        return build.constant(key, UINT64, device), build.constant(first, UINT64, device)


def counters_of(first: Array, shape: Shape, each: int) -> Array:
    """Deal `each` consecutive blocks to every element of `shape`, in C order. Return the counter of its first."""
    places = build.cast(build.iota(prod(shape), first.device), UINT64).reshape(shape)
    return first + (places * each if each > 1 else places)


def blocks_of(key: Array, first: Array, shape: Shape, each: int = 1) -> list[Array]:
    """As `counters_of`, but return the blocks, as `each` uint64 arrays."""
    counters = counters_of(first, shape, each)
    return [build.apply("threefry", UINT64, counters + k if k else counters, key) for k in range(each)]
