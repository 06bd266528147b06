"""Keeps the drivers out of a forked child, and lets the interpreter exit only while no thread is inside one."""

import atexit
import ctypes
import os
import threading
from typing import Any, NoReturn, Protocol
from weakref import WeakSet

from shaderray._errors import ForkError
from shaderray._runtime.forked_exit import skip_drivers_exit_handlers


class Driven(Protocol):
    """A backend that has a driver."""

    lock: Any

    def prepare_to_exit(self) -> None: ...


driven: WeakSet[Driven] = WeakSet()


def keep_forever(thing: object) -> None:
    """See to it that `thing` is never finalised, not even as the interpreter exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def fork_safe_lock() -> threading.RLock:
    """Return a lock that a fork waits for, so that the child finds it free and what it guards whole."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


class Refusal:
    """Stands for the lock of a GPU in a forked child. Every use of a device takes its lock, so each of them raises."""

    def __enter__(self) -> NoReturn:
        raise ForkError(
            "a GPU cannot be used in a process that was forked after its driver was loaded. Start workers with "
            "spawn, as in multiprocessing.get_context('spawn'), or use the cpu device"
        )

    def __exit__(self, *error: object) -> None: ...


def disown_drivers() -> None:
    """In a forked child, the driver's threads are gone, and to free its objects could free the parent's."""
    for backend in driven:
        keep_forever(backend)
        backend.lock = Refusal()
    driven.clear()
    skip_drivers_exit_handlers()


opening = fork_safe_lock()  # held while a driver is loaded


class _LastWord:
    """A driver crashes if it is torn down while it works, and a daemon thread can keep it working to the end.

    So the exiting thread takes each lock for good. Other exit handlers may still wait for such threads; therefore
    this is left to the finaliser, which runs when `atexit` drops its handlers, after the last of them.
    """

    is_exiting = False

    def note_exit(self) -> None:
        self.is_exiting = True

    def __del__(self) -> None:
        if self.is_exiting:
            with opening:
                backends = list(driven)
            for backend in backends:
                backend.lock.acquire()
                backend.prepare_to_exit()
            opening.acquire()


atexit.register(_LastWord().note_exit)
