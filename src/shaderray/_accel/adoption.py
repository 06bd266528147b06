"""Makes accelerated arrays of NumPy's large results, with no copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._accel import costs, device
from shaderray._accel.array import AcceleratedArray, wrap
from shaderray._accel.memory import Memory
from shaderray._accel.operands import DTYPES
from shaderray._graph.view import View, new_view


def adopt(data: NDArray[Any], leaning: float = 0.0, is_blank: bool = False) -> Any:
    """Return a large numeric array as an accelerated one, and any other as it is. `leaning` is from 0 to 1."""
    is_small = data.size < costs.LARGE or data.nbytes < costs.LARGE_BYTES
    if is_small or device.chosen() is None or (array := as_accelerated(data)) is None:
        return data
    array._memory.lean, array._memory.is_blank = leaning * array._memory.price, is_blank
    return array


def as_accelerated(data: NDArray[Any]) -> AcceleratedArray | None:
    """Whoever else holds the array that owns the bytes pins them to the host, so it need not be new."""
    owner = data if data.base is None else data.base
    if (
        type(owner) is not np.ndarray
        or owner.dtype not in DTYPES
        or not (owner.flags.owndata and owner.flags.writeable)
    ):
        return None
    flat = owner.ravel("K")
    view = _view_within(flat, data) if flat.base is owner else None
    if view is None:
        return None
    return wrap(Memory(flat, None, DTYPES[owner.dtype], flat.nbytes), view, data.flags.writeable, None)


def adopt_result(data: NDArray[Any], operands: Sequence[AcceleratedArray], leaning: float, is_wanted: bool) -> Any:
    """As `adopt`, for what may be a view of an operand. A library does not want accelerated arrays."""
    if data.base is not None:
        for x in operands:
            memory = x._memory
            if memory.host is not None and memory.host.base is data.base:
                is_wanted &= data.size >= costs.LARGE or not memory.is_settled
                if is_wanted and (view := _view_within(memory.host, data)):
                    return x._viewed(view, data.flags.writeable)
                memory.lend(x._view)
                return data
    return adopt(data, leaning) if is_wanted else data


def _view_within(flat: NDArray[Any], data: NDArray[Any]) -> View | None:
    size = data.itemsize
    if data.dtype not in DTYPES or not data.size or data.dtype.metadata:
        return None
    start = 0 if data.base is None else data.__array_interface__["data"][0] - flat.__array_interface__["data"][0]
    if start % size or any(stride % size for stride in data.strides):
        return None
    return new_view((DTYPES[data.dtype], data.shape, tuple([stride // size for stride in data.strides]), start // size))
