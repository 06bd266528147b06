"""A map in tiles, for when some of its loads run along another axis than its stores.

A workgroup reads those loads down the columns of a tile, into workgroup memory, and then computes along its rows.
"""

from typing import NamedTuple

from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import SharedElements, output_buffer, store_run
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.control import when
from shaderray._shader.ir import COUNT, FIRST, Value, minimum, parameter
from shaderray._shader.memory import WORKGROUP_SIZE, barrier, thread, workgroup
from shaderray._shader.target import Target


class Transpose(NamedTuple):
    """The program yields an element, and its place in the output. A tile spans the axis `near` and the last."""

    program: Program
    staged: tuple[int, ...]  # the steps that load along `near`
    near: int
    tile: tuple[int, int]
    run: int
    height: Param
    width: Param
    others: tuple[Param, ...]  # the sizes of all the other axes


@kept
def transpose_kernel(spec: Transpose, target: Target) -> Kernel:
    program, staged, near, (tall, wide), run = spec[:5]
    height, width = parameter(*spec.height), parameter(*spec.width)
    buffers = [output_buffer(program.dtype, run), *input_buffers(program.inputs)]
    pitch = wide + 1  # an odd pitch spreads a column over the memory banks
    tiles = {step: SharedElements(f"tile{step}", program.steps[step].dtype, tall * pitch) for step in staged}

    def make_tile() -> None:
        down, across, item = (height + tall - 1) // tall, (width + wide - 1) // wide, FIRST + workgroup()
        top, left = item // across % down * tall, item % across * wide
        others = unravel(item // across // down, spec.others)[1:]

        def coordinates(row: Value, column: Value, lanes: int) -> list[Value]:
            at = minimum(top + row, height - 1), minimum(left + column, width - lanes)
            return [*others[:near], at[0], *others[near:], at[1]]

        row = thread() % tall
        columns = [thread() // tall + first for first in range(0, wide, WORKGROUP_SIZE // tall)]
        loaded = [evaluate(program, buffers, coordinates(row, column, 1), wanted=staged) for column in columns]
        for column, values in zip(columns, loaded):
            for tile, x in zip(tiles.values(), values):
                tile[row * pitch + column] = x
        barrier()

        threads = wide // run
        column, finished = thread() % threads * run, []
        for row in (thread() // threads + first for first in range(0, tall, WORKGROUP_SIZE // threads)):
            lanes = []
            for lane in range(run):
                given = {step: tile[row * pitch + column + lane] for step, tile in tiles.items()}
                lanes.append(evaluate(program, buffers, coordinates(row, column, run), lane, given=given))
            finished.append((row, lanes[0][1].value, [x for x, _ in lanes]))
        for row, place, results in finished:
            with when((top + row < height) & (left + column < width)):
                store_run(buffers[0], place, results, program.dtype)

    def build() -> None:
        with when(workgroup() < COUNT):
            make_tile()

    return make_kernel(f"transpose {program.dtype}: {program.describe()}", buffers, target, build, is_trusted=True)
