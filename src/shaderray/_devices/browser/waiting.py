"""Waits for JavaScript's promises from plain Python calls, through JSPI, which suspends the caller's whole stack."""

from asyncio import Event
from collections.abc import Awaitable
from typing import Any

from pyodide.ffi import can_run_sync, run_sync

from shaderray._errors import DeviceError
from shaderray._runtime.backend import Backend


def require_waiting() -> None:
    if not can_run_sync():
        raise DeviceError(
            "WebGPU answers only later, and Python cannot wait here. That takes a browser with JSPI, and code that "
            "runs under runPythonAsync, callPromising or an async function, not under runPython or a plain callback. "
            "The webgl device works anywhere"
        )


class _Turn:
    """Stands for the lock of a device whose holder is suspended.

    Other tasks and callbacks run meanwhile. They are on the same thread, so the lock itself would let them in.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend, self.lock, self.is_over = backend, backend.lock, Event()

    def __enter__(self) -> None:
        while (turn := self._backend.lock) is not self.lock:
            require_waiting()
            run_sync(turn.is_over.wait())
        self.lock.acquire()

    def __exit__(self, *error: object) -> None:
        self.lock.release()


def wait_alone(backend: Backend, promise: Awaitable[Any]) -> Any:
    """Return the value of `promise`. Until then no other task may use the device."""
    turn = _Turn(backend)
    try:
        backend.lock = turn
        return run_sync(promise)
    finally:
        backend.lock = turn.lock
        turn.is_over.set()
