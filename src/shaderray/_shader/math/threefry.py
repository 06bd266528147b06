"""Threefry-2x32-20, the block function of the random numbers: a keyed bijection of 64-bit counters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._shader.control import function
from shaderray._shader.ir import Value, pack
from shaderray._shader.types import U64

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def _rounds(low: Any, high: Any, key_low: Any, key_high: Any) -> tuple[Any, Any]:
    """The words are 32-bit unsigned integers: values of a shader, or NumPy arrays."""
    keys = key_low, key_high, key_low ^ key_high ^ _PARITY
    low, high = low + key_low, high + key_high
    for group in range(1, 6):
        for count in _ROTATIONS[(group - 1) % 2]:
            low = low + high
            high = (high << count | high >> 32 - count) ^ low
        low, high = low + keys[group % 3], high + (keys[(group + 1) % 3] + group)
    return low, high


@function
def block(counter: Value, key: Value) -> Value:
    return pack(U64, *_rounds(counter[0], counter[1], key[0], key[1]))


def block_in_numpy(counter: NDArray[np.uint64], key: NDArray[np.uint64]) -> Any:
    low, high = _rounds(*((x >> shift).astype(np.uint32) for x in (counter, key) for shift in (0, 32)))
    return high.astype(np.uint64) << 32 | low
