"""Threads that serve a device."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from shaderray._devices.device import Bytes

Result = TypeVar("Result")

_COPIERS = min(os.cpu_count() or 1, 8)
_LEAST_SHARE = 1 << 21  # bytes; copying fewer takes no longer than waking a thread


class ServingThread:
    """Runs calls one at a time. Unlike an executor's, its thread still serves while the interpreter exits."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._serve, name=f"shaderray-{name}", daemon=True).start()

    def _serve(self) -> None:
        for call, future in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            del call, future

    def submit(self, function: Callable[..., Result], *args: Any, **keywords: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((partial(function, *args, **keywords), future))
        return future

    def __call__(self, function: Callable[..., Result], *args: Any, **keywords: Any) -> Result:
        return self.submit(function, *args, **keywords).result()

    def stop(self) -> None:
        self._calls.put(None)


@cache
def _copier(number: int) -> ServingThread:
    return ServingThread(f"copy-{number}")


def copy_bytes(destination: Bytes, source: Bytes) -> None:
    """Copy on several cores. One alone fills neither the bus nor fresh pages as fast as a GPU moves data."""
    shares = min(source.nbytes // _LEAST_SHARE, _COPIERS)
    if shares <= 1:
        destination[:] = source
        return
    own, *others = zip(np.array_split(destination, shares), np.array_split(source, shares))
    futures = [_copier(number).submit(np.copyto, *pair) for number, pair in enumerate(others)]
    try:
        np.copyto(*own)
    finally:
        wait(futures)  # even after an interrupt, since the caller is about to unmap the memory
    for future in futures:
        future.result()
