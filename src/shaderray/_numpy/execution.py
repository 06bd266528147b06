"""Choosing devices, and starting, awaiting and inspecting work."""

from contextlib import AbstractContextManager
from operator import attrgetter

from shaderray._array.conversion import common_device
from shaderray._array.ndarray import Array, DeviceLike
from shaderray._devices import registry
from shaderray._graph.node import Cell, in_use
from shaderray._numpy.explanation import Explanation
from shaderray._runtime import evaluation, profiling
from shaderray._runtime.backend import Device, Stats

__all__ = ["compute", "default_device", "devices", "explain", "free_memory", "profile", "stats", "synchronize"]

_node_of = attrgetter("node")


def devices() -> list[Device]:
    """Return every device of this machine. Each has a `.kind` and a `.name`.

    >>> sr.devices()[-1].kind
    'cpu'
    """
    return registry.all_devices()


def default_device(device: Device | str) -> AbstractContextManager[Device]:
    """Make new arrays on `device` within a `with` block, in this thread.

    >>> with sr.default_device("cpu"):
    ...     print(sr.zeros(3).device)
    cpu:0
    """
    return registry.using(registry.resolve(device))


def _cell(x: Array, operation: str) -> Cell:
    if not isinstance(x, Array):
        raise TypeError(f"{operation}: takes shaderray arrays, not {type(x).__name__}")
    return in_use(x._cell)


def compute(*arrays: Array) -> None:
    """Queue the work for `arrays`, without waiting for it.

    >>> sr.compute(sr.arange(3) + 1)
    """
    if len(arrays) == 1:
        cell = _cell(arrays[0], "compute")
        evaluation.compute(cell.node.device, map(_node_of, (cell,)))
        return
    by_device: dict[Device, list[Cell]] = {}
    for x in arrays:
        cell = _cell(x, "compute")
        by_device.setdefault(cell.node.device, []).append(cell)
    for device, cells in by_device.items():
        evaluation.compute(device, map(_node_of, cells))  # read under the device's lock


def synchronize() -> None:
    """Wait for all queued work, on every device.

    >>> sr.synchronize()
    """
    for device in registry.opened_devices():
        with device._backend.lock:
            device._backend.synchronize()


def free_memory() -> None:
    """Give back to the driver all the memory that no array uses, on every device. This waits for queued work.

    Dropped arrays leave their memory in a pool for the next ones. Call this to make room for another library.

    >>> sr.free_memory()
    """
    for device in registry.opened_devices():
        with device._backend.lock:
            device._backend.free_memory()


def explain(*arrays: Array) -> Explanation:
    """Return the plan that would compute `arrays`. It prints as a list, and each of its `.kernels` has a `.source`.

    >>> len(sr.explain(sr.exp(sr.arange(9.0))[::2] + 1).kernels)
    1
    """
    nodes = map(_node_of, [_cell(x, "explain") for x in arrays])
    return Explanation(evaluation.plan_for(common_device(arrays, "explain"), nodes))


def profile() -> AbstractContextManager[profiling.Profile]:
    """Time each kernel that is launched within a `with` block, on any device. The result prints as a table.

    Each of its `.kernels` has a `.name`, a `.source`, and totals of `.launches`, `.seconds` and `.bytes`.

    >>> x = sr.asarray([1.0, 2.0, 3.0])
    >>> with sr.profile() as found:
    ...     sr.compute(x * 2 + 1)
    >>> [(kernel.launches, kernel.bytes) for kernel in found.kernels]
    [(1, 48)]
    """
    return profiling.recording()


def stats(device: DeviceLike = None) -> Stats:
    """Return the counters of a device, as they stand now.

    They are `launches`, `compiles`, `bytes_in_use`, `peak_bytes`, `bytes_uploaded`, `bytes_downloaded` and `plans`.

    >>> before = sr.stats().launches
    >>> sr.compute(sr.arange(3) * 2 + 1)
    >>> sr.stats().launches - before
    1
    """
    backend = registry.resolve(device)._backend
    with backend.lock:
        return backend.stats()
