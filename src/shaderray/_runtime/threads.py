"""Threads that serve a device."""

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from operator import call
from queue import SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from shaderray._runtime.backend import Bytes

Result = TypeVar("Result")
Action: TypeAlias = Callable[[], object]

_COPIERS = min(os.cpu_count() or 1, 8)
_LEAST_SHARE = 1 << 21  # bytes; copying fewer takes no longer than waking a thread


def together(*steps: Action) -> list[Any]:
    """Take all the steps or none. Each must be written in C: then a Ctrl-C finds no bytecode between them."""
    return list(map(call, steps))


class Call(Generic[Result]):
    """As a `Future`, but with no lock that a Ctrl-C could leave held."""

    def __init__(self, function: Callable[..., Result], *args: Any, **keywords: Any) -> None:
        self._work = [partial(function, *args, **keywords)]
        self._errors: list[Exception] = []
        self._results: SimpleQueue[Any] = SimpleQueue()

    def run(self) -> None:
        try:
            result = self._work.pop()()
        except Exception as error:
            result = None
            self._errors.append(error)
        self._results.put(result)

    def result(self) -> Result:
        result: Result = self._results.get()
        if self._errors:
            raise self._errors.pop()  # kept here, it would make a cycle with this frame
        return result


class ServingThread:
    """Runs calls one at a time. Unlike an executor's, its thread still serves while the interpreter exits."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[Call[Any] | None] = SimpleQueue()
        self.submit = self._calls.put
        threading.Thread(target=self._serve, name=f"shaderray-{name}", daemon=True).start()

    def _serve(self) -> None:
        for work in iter(self._calls.get, None):
            work.run()
            del work

    def __call__(self, function: Callable[..., Result], *args: Any, **keywords: Any) -> Result:
        self.submit(work := Call(function, *args, **keywords))
        return work.result()

    def stop(self) -> None:
        self.submit(None)


@cache
def _copier(number: int) -> ServingThread:
    return ServingThread(f"copy-{number}")


def _copy(destination: Bytes, source: Bytes, owner: object) -> None:
    destination[:] = source


def copy_bytes(destination: Bytes, source: Bytes, owner: object) -> None:
    """Copy on several cores. One alone fills neither the bus nor fresh pages as fast as a GPU moves data.

    The threads go on after a Ctrl-C, so they hold on to the `owner` of the memory.
    """
    shares = min(source.nbytes // _LEAST_SHARE, _COPIERS)
    if shares <= 1:
        destination[:] = source
        return
    own, *others = zip(np.array_split(destination, shares), np.array_split(source, shares))
    calls = [Call(_copy, *pair, owner) for pair in others]
    for number, work in enumerate(calls):
        _copier(number).submit(work)
    _copy(*own, owner)
    for work in calls:
        work.result()
