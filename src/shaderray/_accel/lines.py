"""The lines of code that use accelerated arrays: whose they are, and what happened on each."""

import os
import sys
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import PurePath
from types import FrameType, FunctionType
from typing import Any

PACKAGE = os.path.dirname(__file__)
STAND_IN = "<NumPy>"  # the name of the frame from which a line calls NumPy
_LIBRARIES = ("numpy", "scipy", "shaderray")  # even where they are not installed in the usual place
_GIVEN_BY_HAND = ("shaderray._accel.mirrors", "shaderray._accel.proxies")
_CALL = (lambda function, args, keywords: function(*args, **keywords)).__code__


class Line:
    """`call` runs a function as if from this line, so that NumPy's warnings name it."""

    def __init__(self, file: str, number: int, names: dict[str, Any]) -> None:
        self.file, self.number = file, number
        is_by_hand = any(type(value).__module__ in _GIVEN_BY_HAND for value in [*names.values()])
        self.is_library = not is_users(names) and not is_by_hand
        self.call = FunctionType(_CALL.replace(co_filename=file, co_firstlineno=number, co_name=STAND_IN), names)
        self.forgone = 0.0  # nanoseconds that the device would have saved here
        self.on_device = self.on_host = self.uploaded = self.downloaded = 0
        self.reasons: Counter[str] = Counter()


seen: dict[tuple[str, int], Line] = {}


def _of(frame: FrameType) -> Line:
    key = frame.f_code.co_filename, frame.f_lineno or 0
    return seen.get(key) or seen.setdefault(key, Line(*key, frame.f_globals))


def current() -> Line:
    """Return the innermost line outside the accelerator."""
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(PACKAGE) and frame.f_back is not None:
        frame = frame.f_back
    return _of(frame)


def responsible() -> Line:
    """Return the line to report on: the user's own, also from within a library that it has called."""
    frame = sys._getframe(1)
    while frame.f_back is not None and not is_users(frame.f_globals):
        frame = frame.f_back
    return _of(frame)


def is_users(names: Mapping[str, Any]) -> bool:
    """Tell by its globals whether a module is the program's own, rather than an installed library."""
    name, file = names.get("__name__"), names.get("__file__")
    return name in ("__main__", "__mp_main__") or not _is_installed(str(name), str(file))


@lru_cache(maxsize=4096)
def _is_installed(name: str, file: str) -> bool:
    is_in_library_folder = not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)
    return is_in_library_folder or name.partition(".")[0] in _LIBRARIES
