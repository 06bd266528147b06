"""Schedules maps, choosing how the elements are dealt to threads."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import Schedule, ceil_divide
from shaderray._compiler.snapshot import ALIGNMENT, Edge
from shaderray._graph.dtypes import DType
from shaderray._graph.view import contiguous
from shaderray._kernels.map import Map, map_kernel
from shaderray._kernels.plain import smallest_run
from shaderray._shader.control import Cost
from shaderray._shader.memory import WORKGROUP_SIZE

_UNROLLED_SIZE = 1000  # instructions; past this, arithmetic and not memory sets the pace
_LANES = 4  # elements in flight in each thread, which is what it takes to fill a GPU's memory bus


def schedule_elementwise(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    return store_edge(schedule, Edge(position, contiguous(record.dtype, record.shape)))


def store_edge(schedule: Schedule, edge: Edge) -> int:
    """Write the elements of `edge` to a new buffer, in C order."""
    out = schedule.allocate(edge.view.size, edge.view.dtype)
    fusion = schedule.fusion(edge.view.shape)
    cost = Cost() if edge.source in schedule.buffers else schedule.storing.cost(edge.source)
    launch_map(schedule, fusion, fusion.read(edge, fusion.coordinates), out, cost)
    return out


def _copies(cost: Cost) -> int:
    """Return how many times a program's code may be repeated in a shader: a power of two."""
    return 1 if cost.loops else 1 << max(_UNROLLED_SIZE // max(cost.size, 1), 1).bit_length() - 1


def launch_map(
    schedule: Schedule, fusion: Fusion, result: int, out: int, cost: Cost, start: Linear | None = None
) -> None:
    """Write step `result` over the fusion's shape to `out`.

    Given a `start`, which counts `ALIGNMENT` bytes, the fusion's one coordinate begins there and not at 0.
    """
    target, dtype = schedule.target, fusion.steps[result].dtype
    expression, parameters = Expression(fusion, [result], out), Parameters()
    (shape,) = expression.shapes
    size, copies, narrow = prod(shape), _copies(cost), smallest_run(dtype, target)
    wide = max(narrow, min(16 // dtype.itemsize, copies, max(_LANES, 16 // expression.widest_load())))

    has_whole_rows = len(shape) == 1 or shape[-1] % wide == 0
    shares_loads = target.draws or expression.lane_patterns(wide) <= {"aligned"}
    origin = combine(0, [(start or Linear(), ALIGNMENT // dtype.itemsize)])
    end = parameters.add("size", combine(size, [(origin, 1)]))
    if narrow > copies:
        spec = Map("loop", expression.program(parameters), dtype, end, narrow)
    elif has_whole_rows and shares_loads and wide > 1:
        spec = Map("rows", expression.program(parameters, wide), dtype, end, wide)
    else:
        pieces = 1 if target.draws else _pieces(dtype, copies, narrow)
        spec = Map("ragged", expression.program(parameters), dtype, end, narrow, pieces)
    first = combine(0, [(start or Linear(), ALIGNMENT // (spec.run * dtype.itemsize))])
    items = ceil_divide(size, spec.run)
    buffers = [out, *expression.inputs]
    schedule.launch(map_kernel(spec, target), buffers, parameters, items, spec.pieces * WORKGROUP_SIZE, first)


def launch_strided(schedule: Schedule, fusion: Fusion, result: int, place: Linear, out: int, cost: Cost) -> None:
    """Write step `result` to the elements of `out` at `place`. Only a compute shader can."""
    dtype = fusion.steps[result].dtype
    expression, parameters = Expression(fusion, [result, fusion.position(place)], out), Parameters()
    size, pieces = prod(expression.shapes[0]), _pieces(dtype, _copies(cost), 1)
    spec = Map("strided", expression.program(parameters), dtype, parameters.add("size", size), 1, pieces)
    kernel = map_kernel(spec, schedule.target)
    schedule.launch(kernel, [out, *expression.inputs], parameters, size, pieces * WORKGROUP_SIZE)


def _pieces(dtype: DType, copies: int, run: int) -> int:
    return max(1, min(min(_LANES, copies) // run, 32 // dtype.itemsize))
