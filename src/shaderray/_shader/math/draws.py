"""From a block of random bits to a float. Each is exact, or is rounded once, so it is the same on every device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._shader.ir import Value, fma, opaque
from shaderray._shader.types import F32, F64, Type


def fraction(bits: Value, type: Type) -> Value:
    """Return as many of the highest bits as `type` holds exactly, as a number in [0, 1)."""
    return (bits[1] >> 8).to(F32) * 2.0**-24 if type is F32 else (bits >> 11).to(F64) * 2.0**-53


def positive_fraction(bits: Value, type: Type) -> Value:
    """Return a number in (0, 1]. With only its own 24 bits, float32 would cut off its logarithm at -16.6."""
    if type is F64:
        return ((bits >> 11) + 1).to(F64) * 2.0**-53
    further = ((bits[1] << 8 | bits[0] >> 24) & 0xFFFF) + 1
    return fma(further.to(F32), 2.0**-40, opaque(fraction(bits, F32)))


def fraction_in_numpy(bits: NDArray[np.uint64], dtype: np.dtype[Any], is_positive: bool) -> Any:
    digits = 53 if dtype.itemsize == 8 else 40 if is_positive else 24
    return ((bits >> 64 - digits) + is_positive).astype(dtype) * 2.0**-digits
