"""Schedules maps, choosing how the elements are dealt to threads."""

from math import prod

from shaderray._compiler.fusion import Fusion
from shaderray._compiler.limits import MOST_ELEMENTS, MOST_POSITIONS
from shaderray._compiler.linear import Linear, combine
from shaderray._compiler.materialize import nbytes
from shaderray._compiler.parameters import Expression, Parameters
from shaderray._compiler.schedule import STAGED, Schedule
from shaderray._compiler.schedules.transpose import launch_tiles
from shaderray._compiler.sizing import SMALL, ceil_divide, copies, may_reread
from shaderray._compiler.snapshot import ALIGNMENT, Edge
from shaderray._graph.dtypes import DType
from shaderray._graph.view import is_packed, packed
from shaderray._kernels.map import Form, Map, map_kernel
from shaderray._kernels.plain import smallest_run
from shaderray._kernels.program import LOAD
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

_LANES = 8  # elements in flight in each thread, which is what it takes to fill a GPU's memory bus
_PIECES = 4
_THREAD_BYTES = 32
_SHORT_ROW = 16  # runs
_SPAN_ALIGNMENT = 32
_LONG_ROW_BYTES = 1024  # of a part, for each run of a row: with fewer, many rows lie across a seam


def schedule_elementwise(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    return store_edge(schedule, Edge(position, packed(record.dtype, record.shape)))


def store_edge(schedule: Schedule, edge: Edge) -> int:
    """Write the elements of `edge` to a new buffer, in C order."""
    out = schedule.allocate(edge.view.size, edge.view.dtype)
    fusion = schedule.fusion(edge.view.shape)
    launch_map(schedule, fusion, fusion.read(edge, fusion.coordinates), out)
    return out


def whole_buffer(schedule: Schedule, edge: Edge) -> int:
    """Return a buffer that holds just the elements of `edge`, in C order: its own, if that does."""
    view, source = edge.view, schedule.graph[edge.source]
    is_whole = is_packed(view.shape, view.strides) and view.size * view.dtype.itemsize == nbytes(source)
    return schedule.buffers[edge.source] if is_whole and edge.source in schedule.buffers else store_edge(schedule, edge)


def rows_in_order(schedule: Schedule, edge: Edge) -> Expression:
    return schedule.rows_of(edge_to_reread(schedule, edge, in_order=True))


def edge_to_reread(schedule: Schedule, edge: Edge, in_order: bool) -> Edge:
    """Return an edge of which a thread can load many elements: one with long loops is first stored.

    With `in_order`, so are large rows that lie across memory.
    """
    rows = schedule.rows_of(edge)
    lies_well = not in_order or schedule.target.draws or edge.view.size < SMALL or rows.is_near_last_group()
    if lies_well and may_reread(rows.cost(schedule.target)):
        return edge
    schedule.staged = store_edge(schedule, edge)
    return Edge(STAGED, packed(edge.view.dtype, edge.view.shape))


def _deal(expression: Expression, dtype: DType, most: int, target: Target, is_placed: bool) -> tuple[Form, int, int]:
    """Return the form of a map, the elements in a run, and the runs that a thread takes."""
    (shape,) = expression.shapes
    run = 1 if is_placed else smallest_run(dtype, target)
    wide = max(run, min(16 // dtype.itemsize, most, max(4, 16 // expression.widest_load())))
    patterns = expression.lane_patterns(wide)
    if not is_placed and (len(shape) == 1 or shape[-1] % wide == 0) and (run > 1 or "scattered" not in patterns):
        run = wide
    if run > most:
        return "loop", run, 1
    # Wide runs that are loaded a word at a time already keep the cache as busy as it can be.
    is_single = target.draws or (run > 1 and "unaligned" in patterns)
    pieces = 1 if is_single else max(1, min(min(most, _LANES, _THREAD_BYTES // dtype.itemsize) // run, _PIECES))
    if len(shape) == 1 or (shape[-1] % run == 0 and shape[-1] >= _SHORT_ROW * run):
        return "rows", run, pieces
    return ("rows", run, 1) if run > 1 and shape[-1] % run == 0 else ("ragged", run, pieces)


def launch_map(
    schedule: Schedule,
    fusion: Fusion,
    result: int,
    out: int,
    start: Linear | None = None,
    place: Linear | None = None,
) -> None:
    """Write step `result` over the fusion's shape to `out`: in C order, or in a compute shader at any `place`.

    Given a `start`, which counts `ALIGNMENT` bytes, the fusion's one coordinate begins there and not at 0.
    """
    target, dtype = schedule.target, fusion.steps[result].dtype
    if start is None and launch_tiles(schedule, fusion, result, out, place):
        return
    expression = Expression(fusion, [result] if place is None else [result, fusion.position(place)], out)
    (shape,) = expression.shapes
    size = prod(shape)
    form, run, pieces = _deal(expression, dtype, copies(expression.cost(target)), target, is_placed=place is not None)
    pieces, runs = pieces if start is None or form == "ragged" else 1, ceil_divide(shape[-1], run)
    buffers = [out, *(step.attr[0] for step in fusion.steps if step.op == LOAD)]
    if schedule.in_parts.intersection(buffers) or size > MOST_ELEMENTS:  # past that, a span could wrap around
        if form == "rows" and pieces > 1 and (len(shape) == 1 or runs * _LONG_ROW_BYTES > target.part_bytes):
            form = "near"
        elif form == "ragged" and run > 1 and size == MOST_POSITIONS:  # its lanes are compared with the size
            form, run, pieces = "loop", smallest_run(dtype, target), 1
    is_in_rows = form in ("rows", "near")

    parameters, first = Parameters(MOST_POSITIONS), start or Linear()
    end = combine(size, [(first, ALIGNMENT // dtype.itemsize)])
    span = runs if form == "near" else ceil_divide(runs, pieces)
    if form == "rows" and pieces > 1 and span > _SPAN_ALIGNMENT**2:
        span = ceil_divide(span, _SPAN_ALIGNMENT) * _SPAN_ALIGNMENT
    sizes = parameters.add("size", runs if is_in_rows else end), parameters.add("span", span)
    # Lanes that share unaligned texels count words.
    shares_texels = target.draws and not schedule.has_more_words(MOST_POSITIONS)
    program = expression.program(parameters, run if is_in_rows else 1, shares_texels)
    kernel = schedule.kernel(map_kernel, Map(form, program, dtype, *sizes, run, pieces))
    items = size // shape[-1] * span if is_in_rows else ceil_divide(size, run)
    per_workgroup = WORKGROUP_SIZE * (1 if form == "rows" else pieces)
    first = combine(0, [(first, ALIGNMENT // (run * dtype.itemsize))])
    schedule.launch(kernel, [out, *parameters.inputs], parameters, items, per_workgroup, first)
