"""The cpu device: NumPy evaluates the same groups of nodes that a GPU would run as kernels."""

import sys
from contextlib import suppress
from contextvars import copy_context
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from shaderray._compiler.plan import Plan
from shaderray._compiler.schedules.cpu import Group
from shaderray._compiler.snapshot import ALIGNMENT, Edge, Record
from shaderray._devices.cpu import routines
from shaderray._devices.cpu.elementwise import Host
from shaderray._graph import primitives
from shaderray._graph.view import host_view
from shaderray._runtime.backend import Backend, Bytes, Commit, Device
from shaderray._runtime.pool import Buffer, Storage
from shaderray._runtime.process import fork_safe_lock
from shaderray._shader.target import Target


def find_devices(kind: str) -> list[Device]:
    backend = CpuBackend()
    backend.lock = fork_safe_lock()
    return [Device(kind, 0, f"NumPy {np.__version__}", backend)]


class CpuBackend(Backend):
    def __init__(self) -> None:
        target = Target("numpy", max_bytes=sys.maxsize, max_inputs=sys.maxsize, int64=True, float64=True)
        super().__init__(target, is_hardware=False, driver="NumPy")

    def _create(self, capacity: int) -> Bytes:
        return np.empty(capacity, np.uint8)

    def _discard(self, storages: list[Storage]) -> None:
        """Dropping a NumPy array frees it."""

    def _release_spares(self) -> None:
        """There are none."""

    def _write(self, storage: Storage, data: Bytes) -> None:
        storage.handle[: data.nbytes] = data

    def _read(self, storage: Storage, start: int, stop: int) -> Bytes:
        return np.array(storage.handle[start:stop])

    def synchronize(self) -> None:
        """Work is done as it is launched."""

    def _launch_timed(
        self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int], commit: Commit, buffers: list[Buffer]
    ) -> list[float]:
        journal, times = _Journal(), None
        try:
            times = self._with_room(_run_plan, plan, storages, arguments, journal)
            commit(buffers)
            return times
        except BaseException:
            if times is None:
                journal.undo()
            else:
                commit(buffers)
            raise

    _launch = _launch_timed  # type: ignore[assignment]


class _Journal:
    """What a plan has overwritten in its inputs. NumPy can run out of memory, or be interrupted, halfway through."""

    def __init__(self) -> None:
        self._saved: list[tuple[Host, Any, Host]] = []
        self._bytes: dict[int, int] = {}  # saved so far, of each input

    def save(self, memory: Bytes, region: Host, index: Any) -> None:
        """Keep `region[index]`; or once that comes to more, the whole of its `memory` and then nothing further."""
        earlier = self._bytes.get(id(memory), 0)
        if earlier < memory.nbytes:
            part = region[index]
            if earlier + part.nbytes >= memory.nbytes:
                region, index, part = memory, ..., memory
            self._saved.append((region, index, part.copy()))
            self._bytes[id(memory)] = earlier + part.nbytes

    def undo(self) -> None:
        while self._saved:
            with suppress(KeyboardInterrupt):  # this can take long enough for a second one
                region, index, part = self._saved[-1]
                region[index] = part
                self._saved.pop()
        self._bytes.clear()


def _run_plan(plan: Plan, storages: tuple[Storage, ...], arguments: list[int], journal: _Journal) -> list[float]:
    journal.undo()  # of an attempt that ran out of memory
    times = []
    for launch in plan.launches:
        out, *inputs = [storages[buffer].handle for buffer in launch.buffers]
        start, is_input = perf_counter(), launch.buffers[0] < len(plan.inputs)
        copy_context().run(_run_group, launch.group, out, inputs, arguments, journal if is_input else None)
        times.append(perf_counter() - start)
    return times


def _first_edge(record: Record) -> Edge:
    """What is indexed is stretched over all its indices, which can pass the largest array of a 32-bit NumPy."""
    edge = record.edges[0]
    if record.op not in (primitives.GATHER, primitives.SCATTER):
        return edge
    shape = tuple(size if stride else min(size, 1) for size, stride in zip(edge.view.shape, edge.view.strides))
    return edge._replace(view=edge.view._replace(shape=shape))


def _run_group(group: Group, out: Bytes, inputs: list[Bytes], arguments: list[int], journal: _Journal | None) -> None:
    np.seterr(all="ignore")  # for this context alone, which is a copy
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
            target, (value, *indices) = read(_first_edge(record), out), map(read, operands)
            index = routines.written(target, value, indices)
            if journal:
                journal.save(out, target, index)
            # NumPy's own handling of overlap misses vectors whose strides differ.
            target[index] = value.copy() if np.may_share_memory(target, value) else value
        else:
            is_last = position == group.records[-1][0]
            result = np.ndarray(record.shape, record.dtype, out if is_last else None)
            edges = (_first_edge(record), *record.edges[1:]) if record.op == primitives.GATHER else record.edges
            routines.evaluate(record, result, *map(read, edges))
            memory[position] = result
        for source in {edge.source for edge in record.edges if last_reader[edge.source] == position}:
            del memory[source]
