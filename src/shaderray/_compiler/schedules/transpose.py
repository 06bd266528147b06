"""Schedules a map in tiles, where it reads across memory."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.limits import MOST_POSITIONS
from shaderray._compiler.linear import Linear
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.sizing import SMALL, ceil_divide, copies
from shaderray._compiler.symbolic import minimum
from shaderray._kernels.transpose import Transpose, transpose_kernel
from shaderray._shader.memory import WORKGROUP_SIZE

_TILES = ((32, 64), (32, 32), (16, 32), (16, 16))
_SECTOR = 32  # bytes that memory delivers together
_SHORT_SIDE = 12
_MOST_STAGED = 4
_SHARED_BYTES = 1 << 14  # with more, too few workgroups run at once


def launch_tiles(schedule: Schedule, fusion: Fusion, result: int, out: int, place: Linear | None) -> bool:
    """As `launch_map`, if tiles would help. Tell whether they do."""
    target = schedule.target
    if target.draws or prod(fusion.groups[0]) < SMALL:
        return False
    expression = Expression(fusion, [result, fusion.position(fusion.flat(0) if place is None else place)], out)
    (shape,) = expression.shapes
    across = [
        load
        for load in expression.layouts()
        if load.strides[load.near] < _SECTOR <= load.strides[-1]
        and 4 * load.size > prod(shape)
        and minimum(shape[load.near], shape[-1]) >= _SHORT_SIDE
    ]
    if not across:
        return False
    near = across[0].near
    staged = [load for load in across if load.near == near][:_MOST_STAGED]
    cell_bytes, most = sum(max(load.dtype.itemsize, 4) for load in staged), copies(expression.cost(target))
    fitting = [
        (tall, wide)
        for tall, wide in _TILES
        if tall * (wide + 1) * cell_bytes <= _SHARED_BYTES
        and tall * wide <= most * WORKGROUP_SIZE
        and tall < 2 * shape[near]
        and wide < 2 * shape[-1]
    ]
    if not fitting:
        return False

    tile, sharing = fitting[0], max(1, 4 // expression.dtype.itemsize)
    run = sharing if place is None and shape[-1] % sharing == 0 and sharing * WORKGROUP_SIZE <= prod(tile) else 1
    others, parameters = [*shape[:near], *shape[near + 1 : -1]], Parameters(MOST_POSITIONS)
    program = expression.program(parameters)
    height, width = parameters.sizes(height=shape[near], width=shape[-1])
    sizes = tuple(parameters.add("size", size) for size in others)
    spec = Transpose(program, tuple(load.step for load in staged), near, tile, run, height, width, sizes)
    tiles = prod(others) * ceil_divide(shape[near], tile[0]) * ceil_divide(shape[-1], tile[1])
    schedule.launch(
        schedule.kernel(transpose_kernel, spec), [out, *parameters.inputs], parameters, tiles, per_workgroup=1
    )
    return True
