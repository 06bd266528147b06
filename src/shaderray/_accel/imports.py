"""Makes imports give the mirrors, in the user's own files."""

import builtins
import sys
from typing import Any

from shaderray._accel import device
from shaderray._accel.mirrors import PACKAGES, mirrored
from shaderray._array.libraries import is_users

_previous = builtins.__import__


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    module = _previous(name, globals, locals, fromlist, level)
    if level or not name.startswith(PACKAGES) or not globals or not is_users(globals):
        return module
    # Numba compiles the functions that it finds in a module's globals, and knows only the real ones.
    is_compiled = any(used.partition(".")[0] == "numba" for used in sys._getframe(1).f_code.co_names)
    return module if is_compiled else mirrored(module)


def install() -> bool:
    """Tell whether there is a device. If there is none, NumPy stays as it is."""
    global _previous
    if device.chosen() is None:
        return False
    if builtins.__import__ is not _import:
        _previous, builtins.__import__ = builtins.__import__, _import
    return True


def uninstall() -> None:
    if builtins.__import__ is _import:
        builtins.__import__ = _previous
