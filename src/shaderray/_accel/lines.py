"""The lines of code that use accelerated arrays: whose they are, and what happened on each."""

import os
import sys
from collections import Counter, defaultdict
from types import FrameType, FunctionType
from typing import Any

from shaderray._array.libraries import is_users

PACKAGE = os.path.dirname(__file__)
STAND_IN = "<NumPy>"  # the name of the frame from which a line calls NumPy
_GIVEN_BY_HAND = ("shaderray._accel.mirrors", "shaderray._accel.proxies")
_CALL = (lambda function, args, keywords: function(*args, **keywords)).__code__


_is_by_hand: dict[Any, bool] = {}


def is_users_code(names: dict[str, Any]) -> bool:
    """An installed module counts too, if it has imported the accelerated module by hand."""
    if is_users(names):
        return True
    module = names.get("__name__")
    if module not in _is_by_hand:
        _is_by_hand[module] = any(type(value).__module__ in _GIVEN_BY_HAND for value in [*names.values()])
    return _is_by_hand[module]


class Debt:
    """What the reader of a call's last result has lost by that lying on the device, as a sum does by its wait."""

    nanoseconds = 0.0


class Line:
    """`call` runs a function as if from this line, so that NumPy's warnings name it."""

    def __init__(self, file: str, number: int, names: dict[str, Any]) -> None:
        self.file, self.number = file, number
        self.is_library = not is_users_code(names)
        self.call = FunctionType(_CALL.replace(co_filename=file, co_firstlineno=number, co_name=STAND_IN), names)
        self.forgone = 0.0  # nanoseconds that the device would have saved here
        self.debts: defaultdict[str, Debt] = defaultdict(Debt)  # of each routine that it calls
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
