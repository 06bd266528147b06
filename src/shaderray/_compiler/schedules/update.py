"""Schedules updates and scatters: in place where nothing needs the old value, so that they cost the slice."""

from math import prod

from shaderray._compiler.fusion import Fusion, address
from shaderray._compiler.limits import MOST_POSITIONS
from shaderray._compiler.linear import Linear, combine, variable
from shaderray._compiler.schedule import STAGED, Schedule
from shaderray._compiler.schedules.map import launch_map, store_edge
from shaderray._compiler.sizing import ceil_divide
from shaderray._compiler.snapshot import ALIGNMENT, Edge
from shaderray._graph.primitives import WHERE
from shaderray._graph.view import packed, reach


def schedule_update(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    region, value = record.edges
    old, size = schedule.buffers[region.source], prod(record.shape)
    low, high = _extent(region)
    draws = schedule.target.draws
    # A fragment shader cannot read what it writes, so for it every update is a clash.
    clashes = draws or _reads_what_it_writes(schedule, position)
    rewritten = high - low if draws else region.view.size
    if not schedule.storing.may_overwrite(position) or (clashes and 2 * rewritten >= size):
        out = schedule.allocate(size, record.dtype)
        fusion = schedule.fusion((size,))
        launch_map(schedule, fusion, _merge(fusion, region, value, old, fusion.coordinates[0]), out)
        return out
    if draws:
        _draw_and_copy_back(schedule, region, value, old)
        return old
    if clashes:
        value = _staged(schedule, value)
    if record.dtype.itemsize < 4 and high - low <= 8 * region.view.size:
        # Rewriting the whole words of a dense range costs less than an atomic for each element.
        start, length = _aligned_range(region)
        fusion = schedule.fusion((length,))
        launch_map(schedule, fusion, _merge(fusion, region, value, old, fusion.coordinates[0]), old, start)
    else:
        fusion = schedule.fusion(region.view.shape)
        result = fusion.read(value, fusion.coordinates)
        launch_map(schedule, fusion, result, old, place=address(region, fusion.coordinates))
    return old


def schedule_scatter(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    region, value, *indices = record.edges
    out = schedule.buffers[region.source]

    def reads_old(edges: list[Edge]) -> bool:
        fusion = schedule.fusion(value.view.shape)
        for edge in edges:
            fusion.read(edge, fusion.coordinates)
        return any(edge.source == region.source for edge, _ in fusion.loads)

    if not schedule.storing.may_overwrite(position) or reads_old(indices):
        out = store_edge(schedule, Edge(region.source, packed(record.dtype, record.shape)))
    elif reads_old([value]):
        value = _staged(schedule, value)
    fusion = schedule.fusion(value.view.shape)
    picked = fusion.picked([fusion.read(index, fusion.coordinates) for index in indices], region.view.shape)
    place = address(region, picked + fusion.coordinates)
    launch_map(schedule, fusion, fusion.read(value, fusion.coordinates), out, place=place)
    return out


def _extent(region: Edge) -> tuple[int, int]:
    below, above = reach(region.view.shape, region.view.strides)
    return region.view.offset + below, region.view.offset + above + 1


def _staged(schedule: Schedule, value: Edge) -> Edge:
    schedule.staged = store_edge(schedule, value)
    return Edge(STAGED, packed(value.view.dtype, value.view.shape))


def _reads_what_it_writes(schedule: Schedule, position: int) -> bool:
    """Tell whether one thread could read an element that another writes."""
    record = schedule.graph[position]
    region, value = record.edges
    fusion = schedule.fusion(region.view.shape)
    fusion.read(value, fusion.coordinates)
    own = address(region, fusion.coordinates)
    return any(
        (edge.argument, edge.view.offset * edge.view.dtype.itemsize) in record.attr
        and (at != own or edge.view.dtype != record.dtype)
        for edge, at in fusion.loads
    )


def _aligned_range(region: Edge) -> tuple[Linear, int]:
    """Return where the region's range starts, in units of `ALIGNMENT`, and its length in elements."""
    assert region.argument is not None
    lanes = ALIGNMENT // region.view.dtype.itemsize
    low, high = _extent(region)
    length = (ceil_divide(high, lanes) - low // lanes) * lanes
    return combine(low // lanes, [(variable(~region.argument), 1)]), length


def _merge(fusion: Fusion, region: Edge, value: Edge, old: int, index: Linear) -> int:
    """Return the step for element `index` after the update, found by inverting the region's view.

    The axes of a region are sorted by falling stride, all positive, and each stride passes the reach of the
    axes after it.
    """
    rest = combine(0, [(index, 1), (address(region, []), -1)])
    low, high = _extent(region)
    coordinates, bounds = [], [(rest, high - low) if high - low < MOST_POSITIONS else (Linear(), 1)]
    for axis, (size, stride) in enumerate(zip(region.view.shape, region.view.strides)):
        if stride == 1:
            at, rest = rest, Linear()
        else:
            at, rest = fusion.divide(rest, stride, 1 << 32)
        coordinates.append(fusion.assume_below(at, size))
        if axis:
            bounds.append((at, size))
    if region.view.shape and rest != Linear():
        bounds.append((rest, 1))
    dtype = region.view.dtype
    arms = fusion.read(value, coordinates, guarded=True), fusion.load(old, dtype, index)
    return fusion.step(WHERE, dtype, (fusion.all_below(bounds), *arms))


def _draw_and_copy_back(schedule: Schedule, region: Edge, value: Edge, old: int) -> None:
    dtype = region.view.dtype
    start, length = _aligned_range(region)
    lanes = ALIGNMENT // dtype.itemsize
    scratch = schedule.allocate(length, dtype)
    fusion = schedule.fusion((length,))
    index = combine(0, [(fusion.coordinates[0], 1), (start, lanes)])
    launch_map(schedule, fusion, _merge(fusion, region, value, old, index), scratch)
    fusion = schedule.fusion((length,))
    # A lone element has no coordinate to subtract the start from.
    index = combine(0, [(fusion.coordinates[0], 1), (start, -lanes)]) if length > 1 else Linear()
    launch_map(schedule, fusion, fusion.load(scratch, dtype, index), old, start)
