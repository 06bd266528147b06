"""Schedules the two steps from a mask to the places of its true elements."""

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import rows_in_order
from shaderray._compiler.sizing import SMALL, ceil_divide, copies
from shaderray._graph.primitives import MARKED_TILE
from shaderray._kernels.compaction import Listing, Marking, listing_kernel, marking_kernel

_LANES = 16


def schedule_marks(schedule: Schedule, position: int) -> int:
    record, parameters = schedule.graph[position], Parameters()
    mask, size = rows_in_order(schedule, record.edges[0]), record.edges[0].view.size
    lanes = 1 if size < SMALL else min(_LANES, copies(mask.cost(schedule.target)))
    run, tiles = mask.aligned_run(lanes), ceil_divide(size, MARKED_TILE)
    spec = Marking(mask.program(parameters, run), run, lanes, *parameters.sizes(size=size, tiles=tiles))
    return schedule.fill(schedule.kernel(marking_kernel, spec), record.shape[0], record.dtype, parameters, tiles, 1)


def schedule_places(schedule: Schedule, position: int) -> int:
    record, parameters = schedule.graph[position], Parameters()
    parameters.inputs += [schedule.buffers[edge.source] for edge in record.edges]
    kernel = schedule.kernel(listing_kernel, Listing(parameters.add("size", record.shape[0])))
    return schedule.fill(kernel, record.shape[0], record.dtype, parameters, record.edges[1].view.size, 1)
