"""What the schedules of the factorisations share: blocks of a buffer, copies in and out, and common launches."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple, TypeAlias

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import launch_map, store_edge
from shaderray._compiler.sizing import ceil_divide, copies
from shaderray._compiler.snapshot import Edge
from shaderray._graph.dtypes import BOOL, INT32, DType, real_dtype
from shaderray._graph.primitives import CAST
from shaderray._graph.view import Shape
from shaderray._kernels.kernel import Kernel
from shaderray._kernels.linalg import triangular, update
from shaderray._kernels.linalg.blocks import Block
from shaderray._kernels.linalg.numbers import is_emulated
from shaderray._kernels.program import NUMBER, Program
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

_WIDTH = 32  # of a panel
_FEW_THREADS = 64
_SHARED_BYTES_OF_WIDE = 1 << 15

Element: TypeAlias = Callable[[Fusion, list[Linear], Linear, Linear], int]  # of (stack, row, column); returns a step


class Window(NamedTuple):
    """A `Block`, with its numbers."""

    buffer: int
    pitch: int
    step: int
    start: int = 0

    def at(self, row: int, column: int) -> "Window":
        return self._replace(start=self.start + column * self.pitch + row)

    def position(self, number: Linear, row: Linear, column: Linear) -> Linear:
        return combine(self.start, [(number, self.step), (column, self.pitch), (row, 1)])


def is_small(rows: int, columns: int, dtype: DType, target: Target) -> bool:
    """Tell whether a thread can keep such a matrix in its registers."""
    tuning = target.tuning
    return rows * columns * dtype.itemsize <= (
        tuning.emulated_bytes if is_emulated(dtype, target) else tuning.matrix_bytes
    )


def matrices_of(schedule: Schedule, edge: Edge, parameters: Parameters, loads: int, run: int = 1) -> Program:
    """Return a program over (stack, rows, columns), whose code may be repeated for this many `loads`."""
    *stack, rows, columns = edge.view.shape
    fusion = schedule.fusion(tuple(stack), (rows,), (columns,))
    expression = Expression(fusion, [fusion.read(edge, fusion.coordinates)])
    if copies(expression.cost(schedule.target)) < loads:
        expression = Expression(fusion, [fusion.load(store_edge(schedule, edge), edge.view.dtype, fusion.flat(0))])
    return expression.program(parameters, run)


def elements_of(edge: Edge) -> Element:
    return lambda fusion, stack, row, column: fusion.read(edge, [*stack, row, column])


def compared(fusion: Fusion, comparison: str, row: Linear, column: Linear) -> int:
    numbers = tuple(fusion.step(NUMBER, INT32, (fusion.position(at),)) for at in (row, column))
    return fusion.step(comparison, BOOL, numbers)


class Blocked:
    """Adds launches that work on each matrix of a stack."""

    def __init__(self, schedule: Schedule, stack: Shape, dtype: DType) -> None:
        self.schedule, self.stack, self.count, self.dtype = schedule, stack, prod(stack), dtype
        fits = 2 * _WIDTH**2 * dtype.itemsize <= schedule.target.shared_bytes
        self.width = _WIDTH if fits and not is_emulated(dtype, schedule.target) else _WIDTH // 2

    def allocate(self, pitch: int, step: int) -> Window:
        return Window(self.schedule.allocate(self.count * step, self.dtype), pitch, step)

    def panels(self, columns: int) -> list[tuple[int, int]]:
        """Return the start and the stop of each."""
        return [(start, min(start + self.width, columns)) for start in range(0, columns, self.width)]

    def threads(self, rows: int) -> int:
        """Return the size of the workgroups that take the panels of a matrix."""
        target = self.schedule.target
        is_wide = rows > WORKGROUP_SIZE and target.shared_bytes >= _SHARED_BYTES_OF_WIDE
        return target.threads if is_wide else WORKGROUP_SIZE if rows > _FEW_THREADS else _FEW_THREADS

    def fill(self, out: Window, rows: int, columns: int, element: Element) -> None:
        fusion = self.schedule.fusion((*self.stack, columns, rows))
        *stack, column, row = fusion.coordinates
        place = out.position(self.number(stack), row, column)
        is_whole = not out.start and out.pitch == rows and out.step == rows * columns
        result = element(fusion, stack, row, column)
        launch_map(self.schedule, fusion, result, out.buffer, place=None if is_whole else place)

    def identity(self, fusion: Fusion, stack: list[Linear], row: Linear, column: Linear) -> int:
        return fusion.step(CAST, self.dtype, (compared(fusion, "equal", row, column),))

    def zeros(self, fusion: Fusion, stack: list[Linear], row: Linear, column: Linear) -> int:
        return fusion.step(CAST, self.dtype, (compared(fusion, "less", row, Linear()),))

    def copied(self, source: Window) -> Element:
        return lambda fusion, stack, row, column: self.transposed(source)(fusion, stack, column, row)

    def transposed(self, source: Window) -> Element:
        return lambda fusion, stack, row, column: fusion.load(
            source.buffer, self.dtype, source.position(self.number(stack), column, row)
        )

    def widened(self, source: Window) -> Element:
        """Read real numbers, of the precision of this dtype."""

        def element(fusion: Fusion, stack: list[Linear], row: Linear, column: Linear) -> int:
            x = fusion.load(source.buffer, real_dtype(self.dtype), source.position(self.number(stack), row, column))
            return fusion.step(CAST, self.dtype, (x,)) if self.dtype.kind == "c" else x

        return element

    def number(self, stack: list[Linear]) -> Linear:
        return combine(0, [(at, prod(self.stack[axis + 1 :])) for axis, at in enumerate(stack)])

    def launch(
        self,
        build: Callable[[Any, Target], Kernel],
        spec: Callable[..., Any],
        windows: Sequence[Window],
        each: int = 1,
        per_workgroup: int = 1,
        /,
        **sizes: int,
    ) -> None:
        """Run `each` items for a matrix. `spec` takes the blocks and the sizes; the first block is written."""
        parameters, buffers = Parameters(), list(dict.fromkeys(window.buffer for window in windows))
        blocks = [
            Block(buffers.index(buffer), *parameters.sizes(start=start, pitch=pitch, step=step))
            for buffer, pitch, step, start in windows
        ]
        kernel = self.schedule.kernel(build, spec(*blocks, *parameters.sizes(**sizes)))
        self.schedule.launch(kernel, buffers, parameters, self.count * each, per_workgroup)

    def update(
        self,
        form: update.Form,
        out: Window,
        left: Window,
        right: Window,
        shape: tuple[int, int, int],
        parts: int = 1,
        chunk: int = 0,
    ) -> None:
        """`shape` has the rows, the inner length and the columns."""
        (rows, inner, columns), tile = shape, update.tile_shape(form, self.dtype, self.schedule.target)
        if rows and columns:
            self.launch(
                update.update_kernel,
                lambda *rest: update.Update(form, self.dtype, *rest),
                (out, left, right),
                parts * ceil_divide(rows, tile[0]) * ceil_divide(columns, tile[1]),
                rows=rows,
                columns=columns,
                inner=inner,
                chunk=chunk or ceil_divide(inner, parts),
                parts=parts,
            )

    def substitute(
        self,
        form: triangular.Form,
        unknowns: Window,
        triangle: Window,
        shape: tuple[int, int],
        extra: Window | None = None,
        parts: int = 1,
    ) -> None:
        if shape[1]:
            self.launch(
                triangular.triangular_kernel,
                lambda *rest: triangular.Triangular(form, self.dtype, self.width, *rest),
                (unknowns, triangle, extra or triangle),
                ceil_divide(shape[1], WORKGROUP_SIZE // self.width),
                size=shape[0],
                columns=shape[1],
                parts=parts,
            )
