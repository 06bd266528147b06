"""The stream of random bits, and all the state that a generator has."""

from math import prod
from threading import Lock

import numpy as np

from shaderray._devices.device import Device
from shaderray._graph.dtypes import UINT64
from shaderray._graph.tracing import stack
from shaderray._graph.view import Shape
from shaderray._numpy import build
from shaderray._numpy.ndarray import Array

_advancing = Lock()  # one for all streams, so that they can be pickled and copied


class Stream:
    """Its blocks of 64 bits are Threefry of `counter`, `counter + 1` ... under `key`.

    Both reach kernels as run-time parameters, so a draw uploads nothing and a loop of draws compiles once.
    """

    def __init__(self, seeds: np.random.SeedSequence) -> None:
        self.key, self.counter = map(int, seeds.generate_state(2, np.uint64))

    def _advance(self, blocks: int, device: Device) -> tuple[Array, Array]:
        """Set aside some blocks; return the key and their first counter."""
        for trace in stack():
            trace.see_draw()
        with _advancing:
            first, self.counter = self.counter, (self.counter + blocks) % 2**64
        return build.constant(self.key, UINT64, device), build.constant(first, UINT64, device)

    def draw(self, shape: Shape, device: Device, each: int = 1) -> list[Array]:
        """Deal `each` consecutive blocks to every element of `shape`, in C order, as that many uint64 arrays."""
        places = build.cast(build.iota(prod(shape), device), UINT64).reshape(shape)
        key, first = self._advance(each * places.size, device)
        counters = first + (places * each if each > 1 else places)
        return [build.apply("threefry", UINT64, counters + k if k else counters, key) for k in range(each)]
