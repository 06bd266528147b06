"""Schedules a lower envelope: a launch for each stride, from the coarsest down to 1."""

from math import prod

import numpy as np

from shaderray._compiler.parameters import Parameters
from shaderray._compiler.schedule import Schedule
from shaderray._compiler.schedules.map import whole_buffer
from shaderray._compiler.sizing import ceil_divide
from shaderray._graph.dtypes import INT32
from shaderray._kernels.envelope import REFINEMENT, Envelope, envelope_kernel

_FIRST_PLACES = 2 * REFINEMENT  # at most; each of them searches its whole line


def schedule_envelope(schedule: Schedule, position: int) -> int:
    record = schedule.graph[position]
    (edge,), (metric, axis, spacing) = record.edges, record.attr
    lines, length, columns = prod(record.shape[:axis]), record.shape[axis], prod(record.shape[axis:][1:])
    strides, inputs = [1], [whole_buffer(schedule, edge)]
    while length > strides[-1] * _FIRST_PLACES:
        strides.append(strides[-1] * REFINEMENT)
    for stride in reversed(strides):
        parameters, places = Parameters(), ceil_divide(length, stride)
        parameters.inputs += inputs
        words = tuple(parameters.add("spacing", word) for word in np.array([spacing]).view(np.uint32).tolist())
        size = lines * places * columns
        sizes = parameters.sizes(size=size, length=length, columns=columns, stride=stride, places=places)
        kernel = schedule.kernel(envelope_kernel, Envelope(metric, edge.view.dtype, len(inputs) == 1, words, *sizes))
        inputs[1:] = [schedule.fill(kernel, size, INT32, parameters)]
    return inputs[1]
