"""A Plan: shaders, buffers and launches, as plain data."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from shaderray._graph.node import Node

if TYPE_CHECKING:
    from shaderray._kernels.kernel import Kernel


def scalar_words(scalar: NDArray[Any]) -> memoryview:
    """Return the arguments that hold a 0-d array."""
    return memoryview(scalar.tobytes().ljust(4, b"\0")).cast("I")


def words_of_scalar(node: Node) -> tuple[int, ...]:
    """Return the words of a scalar node, which keeps them in place of a buffer."""
    words = node.buffer = tuple(scalar_words(node.attr))
    return words


class Launch(NamedTuple):
    kernel: "Kernel"
    buffers: tuple[int, ...]  # the plan's buffers, in the order of the kernel's
    words: "array[int]"  # its parameters, which are copied before they are patched
    patches: tuple[tuple[int, int, int], ...]  # words[index] += factor * arguments[argument], modulo 2**32
    workgroups: int
    is_counted: bool = True
    group: Any = None  # on the cpu device: the records to evaluate
    seconds: float = 0.0  # on a small GPU, at most
    share: float = 1.0  # of the kernel's items, if those are split over several launches

    def parameters(self, arguments: list[int]) -> "array[int]":
        words = self.words[:]
        for index, argument, factor in self.patches:
            words[index] = (words[index] + factor * arguments[argument]) & 0xFFFFFFFF
        return words


class Seams(NamedTuple):
    """What it takes to cut a launch that has a buffer past one binding: see seams.py."""

    build: "Callable[[Any, Any], Kernel]"
    spec: Any
    sizes: tuple[int, ...]  # the bytes of each of its buffers
    per_workgroup: int  # items


@dataclass(frozen=True, eq=False)
class Plan:
    """The buffers are numbered: first the inputs, then those to allocate. Positions are a snapshot's."""

    inputs: tuple[int, ...]  # the position of each input
    allocations: tuple[int, ...]  # bytes
    launches: tuple[Launch, ...]
    outputs: tuple[tuple[int, int], ...]  # (position, buffer) of what is kept
    consumed: tuple[int, ...]  # positions of the inputs that are overwritten
    reused: tuple[int, ...]  # positions that are fused here, and still pending afterwards
    traffic: int  # a rough count of the bytes that it moves
    seams: tuple[Seams | None, ...] = ()  # for each launch, if any has some

    @cached_property
    def kernels(self) -> list["Kernel"]:
        """The kernels that count as launches, in order."""
        return [launch.kernel for launch in self.launches if launch.is_counted]
