"""Schedules an FFT: a pass for each factor of its length, or in a compute shader several passes to a kernel."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.plan import scalar_words
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.fft_factors import kernel_layouts
from shaderray._compiler.schedules.map import edge_to_reread, launch_map
from shaderray._compiler.sizing import SMALL
from shaderray._compiler.snapshot import Edge
from shaderray._graph.dtypes import real_dtype
from shaderray._graph.primitives import CAST, COMPLEX, WHERE, radices
from shaderray._graph.view import Shape
from shaderray._kernels.fft import Mirror, Pass, fft_kernel, mirror_kernel
from shaderray._kernels.fft_workgroup import Butterflies, Layout, Tables, butterflies_kernel
from shaderray._kernels.program import Param


class _Rows(NamedTuple):
    """Complex numbers to transform. `read` takes the coordinates of a row and a place in it, as `Fusion.read` does."""

    shape: Shape  # of the axes that number the rows
    length: int
    read: Callable[[Fusion, list[Linear], Linear, bool], int]


def schedule_fft(schedule: Schedule, position: int) -> int:
    return _Transform(schedule, position).launch()


class _Transform:
    """Each step takes `_Rows`, and returns a buffer in which `inner` rows lie side by side."""

    def __init__(self, schedule: Schedule, position: int) -> None:
        record, self.schedule = schedule.graph[position], schedule
        self.edge, *tables = record.edges
        self.is_inverse, self.axis, self.factor, self.is_real = record.attr
        buffers = [schedule.buffers[table.source] for table in tables]
        self.roots, self.weights = buffers[0], buffers.pop() if self.is_real else None
        self.chirp = buffers[1] if buffers[1:] else None
        self.response = buffers[2] if buffers[1:] else None
        self.dtype, self.working_length = tables[0].view.dtype, int(tables[0].view.size)
        points = max(int(shape[self.axis]) for shape in (record.shape, self.edge.view.shape))
        self.length = points // 2 if self.is_real else points  # the kernels are made for its factors
        self.factor *= 2 if self.is_real and self.is_inverse else 1
        self.inner = prod(record.shape[self.axis :][1:])
        self.count = prod(record.shape[: self.axis]) * self.inner  # of rows

    def launch(self) -> int:
        rows, has_chirp = self._input(), self.chirp is not None
        # A butterfly has too many operations to inline when they are emulated.
        target, length = self.schedule.target, self.working_length
        is_tuned = target.multiplies_in_tiles(self.dtype) and self.count * length >= SMALL
        is_tuned = is_tuned and max(radices(length) or [1]) <= target.tuning.largest_radix
        layouts = kernel_layouts(length, self.inner, self.dtype, target) if is_tuned else []
        takes_mirror = self.is_real and not has_chirp and (is_tuned if self.is_inverse else len(layouts) == 1)
        if self.is_real and self.is_inverse and not takes_mirror:
            rows = self._written(self._mirror(rows), self.length)
        if has_chirp:
            out = self._by_chirps(rows, layouts)
        elif is_tuned:
            out = self._in_workgroups(rows, layouts, self.factor, takes_mirror=takes_mirror)
        else:
            out = self._in_passes(rows, self.factor)
        is_left = self.is_real and not self.is_inverse and not takes_mirror
        return self._mirror(self._written(out, self.length)) if is_left else out

    def _input(self) -> _Rows:
        """Two neighbouring real numbers count as a complex one."""
        axes = list(range(len(self.edge.view.shape)))
        axes.append(axes.pop(self.axis))
        turned = Edge(self.edge.source, self.edge.view.transpose(axes), self.edge.argument)
        edge = edge_to_reread(self.schedule, turned, in_order=self.inner == 1)

        def read(fusion: Fusion, row: list[Linear], place: Linear, guarded: bool) -> int:
            if edge.view.dtype == self.dtype:
                return fusion.read(edge, [*row, place], guarded)
            parts = tuple(fusion.read(edge, [*row, combine(part, [(place, 2)])], guarded) for part in (0, 1))
            return fusion.step(COMPLEX, self.dtype, parts)

        return _Rows(edge.view.shape[:-1], self.length + (self.is_real and self.is_inverse), read)

    def _written(self, buffer: int, length: int) -> _Rows:
        def read(fusion: Fusion, row: list[Linear], place: Linear, guarded: bool) -> int:
            at = combine(0, zip([*row, place], (length * self.inner, 1, self.inner)))
            return fusion.load(buffer, self.dtype, at, guarded)

        return _Rows((self.count // self.inner, self.inner), length, read)

    def _expression(self, rows: _Rows) -> Expression:
        fusion = self.schedule.fusion(rows.shape, (rows.length,))
        return Expression(fusion, [rows.read(fusion, fusion.coordinates[:-1], fusion.coordinates[-1], False)])

    def _scale(self, parameters: Parameters, factor: float) -> tuple[Param, ...]:
        return tuple(parameters.add("factor", word) for word in scalar_words(np.array(factor, real_dtype(self.dtype))))

    def _mirror(self, rows: _Rows) -> int:
        size, parameters = self.count * (self.length + (not self.is_inverse)), Parameters()
        program = self._expression(rows).program(parameters)
        assert self.weights is not None
        parameters.inputs.append(self.weights)
        spec = Mirror(program, self.is_inverse, *parameters.sizes(size=size, length=self.length, inner=self.inner))
        return self.schedule.fill(self.schedule.kernel(mirror_kernel, spec), size, self.dtype, parameters)

    def _in_passes(self, rows: _Rows, factor: float) -> int:
        length, inner = self.working_length, self.inner
        factors, size = radices(length) or [], self.count * length
        for number, radix in enumerate(factors):
            parameters = Parameters()
            program = self._expression(rows).program(parameters)
            parameters.inputs.append(self.roots)
            sizes = parameters.sizes(size=size, length=length, inner=inner, done=prod(factors[:number]), radix=radix)
            scale = self._scale(parameters, factor if number == len(factors) - 1 else 1)
            kernel = self.schedule.kernel(fft_kernel, Pass(program, scale, *sizes))
            out = self.schedule.fill(kernel, size, self.dtype, parameters)
            rows = self._written(out, length)
        return out

    def _in_workgroups(
        self,
        rows: _Rows,
        layouts: list[Layout],
        factor: float,
        takes_mirror: bool = False,
        takes_chirp: bool = False,
    ) -> int:
        length, done, is_inverse = self.working_length, 1, self.is_inverse and self.chirp is None
        for layout in layouts:
            size, parameters = prod(layout.radices), Parameters()
            program = self._expression(rows).program(parameters)
            is_first, is_last = done == 1, done * size == length
            weights = self.weights if takes_mirror and is_first else None
            chirp = self.chirp if takes_chirp and is_last else None
            wanted = self.roots, weights, chirp, self.response if takes_chirp and len(layouts) == 1 else None
            parameters.inputs += [table for table in wanted if table is not None and table not in parameters.inputs]
            spec = Butterflies(
                program,
                layout,
                Tables(*(0 if table is None else parameters.inputs.index(table) + 1 for table in wanted)),
                is_inverse,
                is_first,
                is_last,
                parameters.add("length", length),
                parameters.add("done", done),
                parameters.add("results", self.length),
                parameters.add("inner", self.inner) if self.inner > 1 else None,
                self._scale(parameters, factor) if is_last and factor != 1 else (),
            )
            written = length + (takes_mirror and not is_inverse) if chirp is None else self.length
            kernel, items = self.schedule.kernel(butterflies_kernel, spec), self.count * length // size
            out = self.schedule.fill(kernel, self.count * written, self.dtype, parameters, items, layout.columns)
            rows, done = self._written(out, length), done * size
        return out

    def _by_chirps(self, rows: _Rows, layouts: list[Layout]) -> int:
        """Bluestein's algorithm: 2jk = j^2 + k^2 - (k - j)^2 turns the transform into a convolution with a chirp.

        That takes two longer transforms. The second is an inverse, made as a forward one between conjugates.
        """
        dtype, length, working = self.dtype, self.length, self.working_length

        def times(fusion: Fusion, z: int, table: int | None, place: Linear, guarded: bool = False) -> int:
            assert table is not None
            return fusion.step("multiply", dtype, (z, fusion.load(table, dtype, place, guarded)))

        def padded(fusion: Fusion, row: list[Linear], place: Linear, _: bool) -> int:
            inside = fusion.assume_below(place, length)
            z = times(fusion, rows.read(fusion, row, inside, True), self.chirp, inside, True)
            is_inside = fusion.all_below([(place, length)])
            # Where it is taken the condition is false, which casts to zero.
            return fusion.step(WHERE, dtype, (is_inside, z, fusion.step(CAST, dtype, (is_inside,))))

        first = _Rows(rows.shape, working, padded)
        if len(layouts) == 1:
            return self._in_workgroups(first, layouts, self.factor, takes_chirp=True)
        out = self._in_workgroups(first, layouts, 1) if layouts else self._in_passes(first, 1)
        spectrum = self._written(out, working)

        def filtered(fusion: Fusion, row: list[Linear], place: Linear, _: bool) -> int:
            z = times(fusion, spectrum.read(fusion, row, place, False), self.response, place)
            return fusion.step("conjugate", dtype, (z,))

        second = spectrum._replace(read=filtered)
        if layouts:
            return self._in_workgroups(second, layouts, self.factor, takes_chirp=True)
        convolved = self._written(self._in_passes(second, self.factor), working)
        fusion = self.schedule.fusion((self.count // self.inner, length, self.inner))
        block, place, row = fusion.coordinates
        z = fusion.step("conjugate", dtype, (convolved.read(fusion, [block, row], place, False),))
        out = self.schedule.allocate(self.count * length, dtype)
        launch_map(self.schedule, fusion, times(fusion, z, self.chirp, place), out)
        return out
