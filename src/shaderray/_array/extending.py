"""The one way by which the core's classes get the methods that need the library above them.

The library defines those in a class of its own, under `extends`. Type checkers see that class as a base.
"""

from collections.abc import Callable
from typing import TypeVar

_Extension = TypeVar("_Extension", bound=type)


def extends(core: type) -> Callable[[_Extension], _Extension]:
    """Add the methods and properties of the decorated class to `core`."""

    def bind(extension: _Extension) -> _Extension:
        for name, member in vars(extension).items():
            if callable(member) or isinstance(member, property):
                setattr(core, name, member)
        return extension

    return bind
