"""Gives a worker of `distributed` one adapter, and keeps what it stores as small as it reports."""

import os
import re
from typing import Any

from distributed import WorkerPlugin

from shaderray._array.ndarray import Array
from shaderray._devices import registry
from shaderray._numpy.io import pickling
from shaderray._runtime.backend import Device


def _adapter(worker_name: object) -> Device:
    """Return the device that SHADERRAY_DEVICE numbers, or else take the GPUs in turn. No other GPU is opened."""
    setting = os.environ.get("SHADERRAY_DEVICE", "")
    number = re.fullmatch(r"(?:[^:]*-)?(\d+)", str(worker_name))  # a worker without a name goes by its address
    if number is None or ":" in setting:
        return registry.resolve(None)
    return registry.best_of(setting, int(number[1])) if setting else registry.best(int(number[1]))


class _CopyExcerpts(WorkerPlugin):  # type: ignore[misc]
    """Replaces a result that is a small view, such as a halo of `map_overlap`, so that it frees the whole chunk."""

    name = "shaderray"

    def __init__(self, worker: Any) -> None:
        self._worker = worker

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        stored = self._worker.data
        if start == "executing" and finish == "memory" and self._worker.state.tasks[key].type is Array:
            x = stored.get(key)
            if x is not None and 2 * x.nbytes <= x._cell.node.nbytes:
                stored[key] = x.copy("K")


async def dask_setup(worker: Any) -> None:
    """Give `worker` one device, to which every array that it receives goes. Dask calls this as the worker starts."""
    os.environ["SHADERRAY_DEVICE"] = str(_adapter(worker.name))  # unlike `default_device`, it holds in every thread
    pickling.names_devices = False
    await worker.plugin_add(_CopyExcerpts(worker), catch_errors=False)
