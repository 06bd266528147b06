"""The kernel of a user's own WGSL."""

from dataclasses import dataclass, replace

from shaderray._graph.primitives import Custom
from shaderray._kernels.kernel import Kernel, input_buffers
from shaderray._shader.custom import PIECES
from shaderray._shader.ir import HEADER_WORDS
from shaderray._shader.memory import Buffer
from shaderray._shader.work import Work

_ELEMENT_INSTRUCTIONS, _ELEMENT_BYTES = 1000, 8  # assumed, since there is no IR to measure


@dataclass(frozen=True, eq=False)
class CustomKernel(Kernel):
    """It is never trusted, and sees just the bytes of its arrays, so that bounds checks and lengths are exact."""

    grid: tuple[int, int, int] | None = None
    sizes: tuple[int, ...] = ()  # the bytes of each buffer


def custom_kernel(call: Custom, sizes: tuple[int, ...]) -> CustomKernel:
    buffers = Buffer("out", "write"), *input_buffers(len(sizes) - 1)
    kernel = CustomKernel(call.name, call.source, buffers, constants=call.words, grid=call.grid, sizes=sizes)
    if call.grid:  # a whole shader numbers its own workgroups, so it cannot be split
        return kernel
    work = Work(PIECES * _ELEMENT_INSTRUCTIONS, bytes=PIECES * _ELEMENT_BYTES * len(buffers))
    return replace(kernel, parameters=HEADER_WORDS, work=work)
