"""Ways to the host: CuPy's names for a download, and `vectorize`, which calls Python for each element."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._array.arguments import refuse, to_host
from shaderray._array.conversion import common_device, on_device
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._devices import registry
from shaderray._graph.tracing import Purpose

__all__ = ["asnumpy", "get_array_module", "vectorize"]


def asnumpy(
    a: ArrayLike, stream: None = None, order: Any = "C", out: NDArray[Any] | None = None, *, blocking: bool = True
) -> NDArray[Any]:
    """Return `a` as a NumPy array, as CuPy's function does. It always waits.

    >>> sr.asnumpy(sr.arange(2))
    array([0, 1])
    """
    refuse("asnumpy", stream=stream)
    data = to_host(a, "asnumpy", Purpose.NUMBERS | Purpose.HANDING_OVER)
    if out is None:
        return np.asarray(data, order=order)
    if not isinstance(out, np.ndarray) or out.dtype != data.dtype:
        raise TypeError(f"asnumpy: out must be a NumPy array of {data.dtype}")
    if out.shape != data.shape:
        raise ValueError(f"asnumpy: out has shape {out.shape}, but the array has shape {data.shape}")
    out[...] = data
    return out


def get_array_module(*args: Any) -> ModuleType:
    """Return shaderray if any argument is one of its arrays, and otherwise NumPy, as CuPy's function does.

    >>> sr.get_array_module(1, sr.arange(2)) is sr
    True
    """
    return sys.modules["shaderray"] if any(isinstance(x, Array) for x in args) else np


class vectorize(np.vectorize):
    """Make a function of Python's numbers take arrays, as NumPy's class does. Computes on the host.

    The function is called once for each element, so it may branch. `vmap` stays on the device, and is far faster.

    >>> sr.vectorize(lambda a, b: a - b if a > b else a + b)(sr.arange(4), 2)
    Array([2, 3, 4, 1])
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not callable(self.pyfunc):  # as a decorator with arguments, it is given the function now
            return super().__call__(*args, **kwargs)
        device = common_device([x for x in (*args, *kwargs.values()) if isinstance(x, Array)], "vectorize")

        def moved(key: int | str, x: Any) -> Any:
            return to_host(x, "vectorize") if isinstance(x, Array) and key not in self.excluded else x

        with registry.using(device):
            found = super().__call__(*map(moved, range(len(args)), args), **{k: moved(k, x) for k, x in kwargs.items()})
        if isinstance(found, tuple):
            return tuple(on_device(x, device, "vectorize") for x in found)
        return on_device(found, device, "vectorize")
