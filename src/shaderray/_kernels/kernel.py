"""A finished shader, and the one road from IR to its text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from shaderray._shader.fxc import FxcPrinter
from shaderray._shader.glsl import GlslPrinter
from shaderray._shader.ir import recording
from shaderray._shader.lower import has_float64_arithmetic, lower
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer
from shaderray._shader.parts import in_parts
from shaderray._shader.printer import Shader
from shaderray._shader.reach import Reach, reach_of
from shaderray._shader.target import Target
from shaderray._shader.wgsl import WgslPrinter
from shaderray._shader.work import Work, measure


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    source: str
    buffers: tuple[Buffer, ...] = ()  # in the order of binding; the output is the first
    emulates_float64: bool = False
    parameters: int = 0  # how many words it reads before its constants
    constants: tuple[int, ...] = ()
    is_trusted: bool = False  # it stays in bounds and its loops end, so the driver need not see to either
    work: Work = Work()  # noqa: RUF009 - a tuple
    threads: int = WORKGROUP_SIZE  # of a workgroup
    reach: Reach = ()  # into the buffers that are in parts

    @cached_property
    def written(self) -> int:
        """How many of the first buffers are bound for writing."""
        return sum(buffer.access != "read" for buffer in self.buffers)


def input_buffers(count: int) -> list[Buffer]:
    return [Buffer(f"in{number}") for number in range(count)]


def make_kernel(
    name: str,
    buffers: Sequence[Buffer],
    target: Target,
    build: Callable[[], None],
    is_trusted: bool = False,
    threads: int = WORKGROUP_SIZE,
) -> Kernel:
    """Record what `build` emits, lower it for `target`, and print it."""
    with recording() as body:
        build()
    reach: Reach = ()
    if slots := target.slots[0]:
        reach = reach_of(body, buffers, slots)
        body, buffers = in_parts(body, buffers, target)
    lowered, is_fxc = lower(body, target), target.tuning.is_fxc
    shader = Shader(name, tuple(buffers), lower(body, target, rolls=True) if is_fxc else lowered, threads)
    printer = (GlslPrinter if target.draws else FxcPrinter if is_fxc else WgslPrinter)(shader)
    source, is_emulated = printer.source(), not target.float64 and has_float64_arithmetic(body)
    parameters = -(-len(printer.parameter_names()) // 4) * 4  # the constants start at a multiple of 16 bytes
    work = measure(lowered, target.draws)
    constants = tuple(printer.constants)
    return Kernel(name, source, shader.buffers, is_emulated, parameters, constants, is_trusted, work, threads, reach)
