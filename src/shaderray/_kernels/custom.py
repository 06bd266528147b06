"""The kernel of a user's own WGSL."""

from dataclasses import dataclass

from shaderray._graph.primitives import Custom
from shaderray._kernels.kernel import Kernel, input_buffers
from shaderray._shader.memory import Buffer


@dataclass(frozen=True, eq=False)
class CustomKernel(Kernel):
    """It is never trusted, and sees just the bytes of its arrays, so that bounds checks and lengths are exact."""

    grid: tuple[int, int, int] = (1, 1, 1)
    sizes: tuple[int, ...] = ()  # the bytes of each buffer


def custom_kernel(call: Custom, sizes: tuple[int, ...]) -> CustomKernel:
    buffers = Buffer("out", "write"), *input_buffers(len(sizes) - 1)
    return CustomKernel(call.name, call.source, buffers, constants=call.words, grid=call.grid, sizes=sizes)
