"""The `shaderray` backend of `dask.array`, and our lines in its dispatch tables."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.array.chunk_types import register_chunk_type
from dask.array.dispatch import nannumel_lookup, percentile_lookup, to_numpy_dispatch
from dask.base import tokenize  # older releases, which must still import, have no dask.tokenize

from shaderray._array.conversion import asarray, common_device
from shaderray._array.ndarray import Array, DeviceLike
from shaderray._devices.registry import resolve
from shaderray._numpy.creation.arrays import empty
from shaderray._numpy.random.legacy import RandomState

# Given a `meta` or a `like`, NumPy's backend makes its chunks through `__array_function__`, and so on that device.
_numpy = array_creation_dispatch.dispatch("numpy")


class _BitGenerator(np.random.PCG64):
    """Dask draws from the `random.default_rng` of the package that defines this class. It only seeds our stream."""


def _filled(function: str, /, *args: Any, meta: Any = None, **keywords: Any) -> Any:
    return getattr(_numpy, function)(*args, meta=empty(0) if meta is None else meta, **keywords)


def _count_numbers(x: Array, **keywords: Any) -> Any:
    """Count what is not NaN. A lone count goes to the host: `nanvar` writes to any that is no Python number."""
    count = nannumel_lookup.dispatch(np.ndarray)(x, **keywords)
    return np.asarray(count) if count.size == 1 else count


class Backend(ArrayBackendEntrypoint):  # type: ignore[misc]
    RandomState, default_bit_generator = RandomState, _BitGenerator

    empty, full, ones, zeros = (staticmethod(partial(_filled, name)) for name in ("empty", "full", "ones", "zeros"))

    @staticmethod
    def arange(*args: Any, like: Any = None, **keywords: Any) -> Any:
        numbers = _numpy.arange(*args, like=empty(0) if like is None else like, **keywords)
        if len(numbers.dask.layers) > 1:  # it is a shifted range, which this function made
            return numbers
        # Dask leaves `like` out of the keys, so it would take a range on the host or another device for this one.
        name = f"arange-{tokenize(numbers.name, numbers._meta)}"
        tasks = {(name, part): task.substitute({}, key=(name, part)) for (_, part), task in numbers.dask.items()}
        return da.Array(tasks, name, numbers.chunks, meta=numbers._meta)

    @staticmethod
    def to_backend(data: Any, device: DeviceLike = None) -> Any:
        place = common_device([data._meta], "to_backend") if device is None else resolve(device)
        return data.map_blocks(asarray, device=place, meta=empty(0, data.dtype, device=place))


register_chunk_type(Array)
array_creation_dispatch.register_backend("shaderray", Backend())
to_numpy_dispatch.register(Array, np.asarray)
nannumel_lookup.register(Array, _count_numbers)
percentile_lookup.register(Array, percentile_lookup.dispatch(np.ndarray))
# The other tables fall back on NumPy's functions, which reach ours.
