"""The cpu device: NumPy evaluates the same groups of nodes that a GPU would run as kernels."""

import sys
from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shaderray._compiler.groups import Group
from shaderray._compiler.plan import Plan
from shaderray._compiler.snapshot import ALIGNMENT, Edge, Record
from shaderray._devices.device import Backend, Bytes, Device
from shaderray._devices.pool import Storage
from shaderray._graph import primitives
from shaderray._graph.view import View
from shaderray._shader.target import Target

Host: TypeAlias = NDArray[Any]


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
        super().__init__(target, is_hardware=False)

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

    def _launch(self, plan: Plan, storages: list[Storage], arguments: list[int]) -> None:
        with np.errstate(all="ignore"):
            for launch in plan.launches:
                out, *inputs = (storages[buffer].handle for buffer in launch.buffers)
                _run_group(launch.group, out, inputs, arguments)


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
        elif record.op == primitives.UPDATE:
            region, value = record.edges
            if not group.in_place:
                out[:nbytes] = memory[region.source][:nbytes]
            np.copyto(read(region, out), read(value))
        else:
            is_last = position == group.records[-1][0]
            result = np.ndarray(record.shape, record.dtype, out if is_last else None)
            evaluate: Callable[..., None] = _PRIMITIVES.get(record.op, _elementwise)
            evaluate(record, result, *map(read, record.edges))
            memory[position] = result
        for source in {edge.source for edge in record.edges if last_reader[edge.source] == position}:
            del memory[source]


def _elementwise(record: Record, out: Host, *args: Host) -> None:
    getattr(np, record.op)(*args, out=out)


def _cast(record: Record, out: Host, x: Host) -> None:
    np.copyto(out, x.real if x.dtype.kind == "c" and out.dtype.kind not in "bc" else x, casting="unsafe")


def _gather(record: Record, out: Host, source: Host, *indices: Host) -> None:
    picks = []
    for index, size in zip(indices, source.shape):
        compact = index[tuple(slice(None if stride else 1) for stride in index.strides)].astype(np.intp)
        picks.append(np.clip(np.where(compact < 0, compact + size, compact), 0, size - 1))
    strides = source.strides[len(indices) :]
    others = np.indices([size if stride else 1 for size, stride in zip(out.shape, strides)], sparse=True)
    out[...] = source[(*picks, *others)]


def _pad(record: Record, out: Host, background: Host, piece: Host) -> None:
    out[...] = background
    out[tuple(slice(corner, corner + size) for corner, size in zip(record.attr, piece.shape))] = piece


def _power(record: Record, out: Host, base: Host, exponent: Host) -> None:
    # NumPy would raise here for a negative integer exponent; a check reports that when the result is read.
    np.power(base, np.maximum(exponent, 0) if out.dtype.kind == "i" else exponent, out=out)


def _reduce(record: Record, out: Host, x: Host) -> None:
    # NumPy sums pairwise only along the contiguous axis.
    rows = np.ascontiguousarray(x).reshape(out.size, -1)
    getattr(np, record.attr.op).reduce(rows, axis=1, dtype=out.dtype, out=out.reshape(-1))


_PRIMITIVES: dict[str, Callable[..., None]] = {
    primitives.COPY: _cast,
    primitives.CAST: _cast,
    primitives.IOTA: lambda record, out: np.copyto(out, np.arange(out.size), casting="unsafe"),
    primitives.WHERE: lambda record, out, *args: np.copyto(out, np.where(*args)),
    primitives.GATHER: _gather,
    primitives.PAD: _pad,
    primitives.REDUCE: _reduce,
    "power": _power,
    "real": lambda record, out, z: np.copyto(out, z.real),
    "imag": lambda record, out, z: np.copyto(out, z.imag),
}
