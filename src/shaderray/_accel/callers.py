"""Puts NumPy's real array in the variables of a library that has asked for the class or the layout of ours.

Content with the answer, it would skip its conversion, and might keep our array or hand it to compiled code.
"""

import ctypes
import sys
from collections.abc import Callable
from inspect import CO_OPTIMIZED
from types import FrameType
from typing import Any

from shaderray._accel.lines import is_users_code


def _is_librarys(frame: FrameType) -> bool:
    """Of NumPy only the masked arrays count. The rest converts, or else needs no values, as `isscalar` does."""
    name = str(frame.f_globals.get("__name__"))
    is_exempt = name.partition(".")[0] in ("shaderray", "numpy") and not name.startswith("numpy.ma.")
    return not is_exempt and bool(frame.f_code.co_flags & CO_OPTIMIZED) and not is_users_code(frame.f_globals)


def replace_in_libraries(frame: FrameType | None, array: Any, real: Callable[[], Any]) -> None:
    """Do so in `frame` and its callers, as far as they are a library's functions."""
    twin = None
    while frame is not None and _is_librarys(frame):
        variables = frame.f_locals
        if names := [name for name, value in variables.items() if value is array]:
            twin = real() if twin is None else twin
            variables.update(dict.fromkeys(names, twin))
            if sys.version_info < (3, 13):
                ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
        frame = frame.f_back
