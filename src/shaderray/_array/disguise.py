"""Lets a traced number pass `isinstance(dt, float)`, so that a user's function takes the branch that it would plainly.

There is no plain equal. A true subclass of `float` or `int` holds a value, which `math.sqrt`, `range` and NumPy read
without asking, so the first call's number would silently serve all calls; and `bool` has no subclasses. This is for
users' code alone. Ours asks `traced_numbers.type_of`.
"""

from typing import Any


class Disguised:
    __slots__ = ("_example",)

    _example: Any

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._example)
