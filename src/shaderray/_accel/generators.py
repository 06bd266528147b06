"""NumPy's random generators, whose large draws are accelerated arrays. The numbers are NumPy's own."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from shaderray._accel.proxies import Proxy, call_lending


class _AsItsBase(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return (
            isinstance(instance, cls.__mro__[-2])
            if type(cls.__mro__[1]) is type
            else super().__instancecheck__(instance)
        )


def _lending(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def draw(self: Any, /, *args: Any, **keywords: Any) -> Any:
        return call_lending(method.__get__(self), args, keywords)

    return draw


@cache
def accelerated(real: type) -> type:
    methods = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    members = {name: _lending(method) for name, method in methods.items() if callable(method)}
    return _AsItsBase(real.__name__, (real,), {**members, "__module__": real.__module__, "__doc__": real.__doc__})


class Seeding(Proxy):
    """For `default_rng`."""

    def __call__(self, /, seed: Any = None) -> Any:
        made = call_lending(self._real, (seed,), {})
        return made if made is seed else accelerated(np.random.Generator)(made.bit_generator)
