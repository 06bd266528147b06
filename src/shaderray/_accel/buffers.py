"""Gives a class the buffer protocol on Python 3.11, which has no `__buffer__`, by filling the slot of its type."""

import ctypes
from collections.abc import Callable
from typing import Any

_GET_BUFFER = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_AS_BUFFER = 20  # words from the start of a type object to `tp_as_buffer`

_kept: list[Any] = []


def export_buffers(cls: type, exporter: Callable[[Any], Any]) -> None:
    """Make an instance give the buffer of `exporter(instance)`, which that buffer then keeps alive."""
    fill = _GET_BUFFER(("PyObject_GetBuffer", ctypes.pythonapi))

    def get_buffer(instance: Any, view: int, flags: int) -> int:
        try:
            return int(fill(exporter(instance), view, flags))
        except Exception:  # none can pass through a callback, so the caller learns only that it has failed
            return -1

    callback = _GET_BUFFER(get_buffer)
    _kept.append(callback)
    table = ctypes.c_void_p.from_address(id(cls) + _AS_BUFFER * ctypes.sizeof(ctypes.c_void_p)).value
    assert table is not None
    ctypes.c_void_p.from_address(table).value = ctypes.cast(callback, ctypes.c_void_p).value
