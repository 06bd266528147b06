"""The cpu device: NumPy evaluates the same groups of nodes that a GPU would run as kernels."""

import sys
from collections.abc import Callable
from math import prod
from time import perf_counter

import numpy as np

from shaderray._compiler.groups import Group
from shaderray._compiler.plan import Plan
from shaderray._compiler.snapshot import ALIGNMENT, Edge
from shaderray._devices import cpu_primitives
from shaderray._devices.cpu_elementwise import Host
from shaderray._devices.device import Backend, Bytes, Device
from shaderray._devices.pool import Storage
from shaderray._graph import primitives
from shaderray._graph.view import View
from shaderray._shader.target import Target


def find_devices(kind: str) -> list[Device]:
    return [Device(kind, 0, f"NumPy {np.__version__}", CpuBackend())]


def host_view(memory: Host, view: View, moved_bytes: int = 0) -> Host:
    """Return `view` of contiguous `memory`, as a NumPy array."""
    size = view.dtype.itemsize
    strides = [stride * size for stride in view.strides]
    return np.ndarray(view.shape, view.dtype, memory, view.offset * size + moved_bytes, strides)


class CpuBackend(Backend):
    def __init__(self) -> None:
        target = Target("numpy", max_bytes=sys.maxsize, max_inputs=sys.maxsize, int64=True, float64=True)
        super().__init__(target, is_hardware=False, driver="NumPy")

    def _create(self, capacity: int) -> Bytes:
        return np.empty(capacity, np.uint8)

    def _discard(self, storages: list[Storage]) -> None:
        """Dropping a NumPy array frees it."""

    def _write(self, storage: Storage, data: Bytes) -> None:
        storage.handle[: data.nbytes] = data

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        return np.array(storage.handle[start:stop])

    def synchronize(self) -> None:
        """Work is done as it is launched."""

    def _launch(self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int]) -> None:
        self._launch_timed(plan, storages, arguments)

    def _launch_timed(self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int]) -> list[float]:
        times = []
        with np.errstate(all="ignore"):
            for launch in plan.launches:
                out, *inputs = (storages[buffer].handle for buffer in launch.buffers)
                start = perf_counter()
                _run_group(launch.group, out, inputs, arguments)
                times.append(perf_counter() - start)
        return times


def _run_group(group: Group, out: Bytes, inputs: list[Bytes], arguments: list[int]) -> None:
    memory: dict[int, Host] = dict(zip(group.inputs, inputs))
    last_reader = {edge.source: position for position, record in group.records for edge in record.edges}

    def read(edge: Edge, source: Host | None = None) -> Host:
        moved = 0 if edge.argument is None else arguments[edge.argument] * ALIGNMENT
        return host_view(memory[edge.source] if source is None else source, edge.view, moved)

    for position, record in group.records:
        nbytes = prod(record.shape) * record.dtype.itemsize
        if record.op == primitives.SCALAR:
            memory[position] = np.array(arguments[record.attr : record.attr + 4], np.uint32)
        elif record.op in primitives.WRITES:
            region, *operands = record.edges
            if not group.in_place:
                out[:nbytes] = memory[region.source][:nbytes]
            write: Callable[..., None] = (
                cpu_primitives.update if record.op == primitives.UPDATE else cpu_primitives.scatter
            )
            write(read(region, out), *map(read, operands))
        else:
            is_last = position == group.records[-1][0]
            result = np.ndarray(record.shape, record.dtype, out if is_last else None)
            cpu_primitives.evaluate(record, result, *map(read, record.edges))
            memory[position] = result
        for source in {edge.source for edge in record.edges if last_reader[edge.source] == position}:
            del memory[source]
