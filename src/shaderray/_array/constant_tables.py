"""Keeps the constant tables that some functions build on the host and upload."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

from shaderray._array.ndarray import Array

Tables = TypeVar("Tables", bound=Array | Sequence[Array])


def kept_on_device(make: Callable[..., Tables]) -> Callable[..., Tables]:
    """Cache a function whose last argument is a device. That bounds their bytes, and drops them when it needs room."""

    @wraps(make)
    def tables(*arguments: Any) -> Tables:
        backend, key = arguments[-1]._backend, (make, *arguments)
        with backend.lock:
            if key not in backend.tables:
                made = make(*arguments)
                arrays: Sequence[Array] = [made] if isinstance(made, Array) else made
                backend.tables.put(key, (made, sum(x.nbytes for x in arrays)))
            found: Tables = backend.tables[key][0]
        return found

    return tables
