"""The 14 dtypes. They are NumPy's own objects."""

from typing import Any, TypeAlias

import numpy as np

from shaderray._errors import ADVICE, warn_user

DType: TypeAlias = np.dtype[Any]

ALL: tuple[DType, ...] = tuple(
    np.dtype(code) for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
)
BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64 = ALL[:9]
FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 = ALL[9:]
INTP = INT64 if np.dtype(np.intp).itemsize == 8 else INT32  # NumPy's default integer, and that of its indices

_NATIVE = {variant: dtype for dtype in ALL for variant in (dtype, dtype.newbyteorder())}


def native(dtype: DType, operation: str) -> DType:
    """Return the one of the 14 that holds the values of `dtype`, in the machine's byte order."""
    found = _NATIVE.get(dtype)
    if found is None:
        raise TypeError(
            f"{operation}: dtype {dtype} is not supported; arrays hold bool, integers, "
            f"float16 to float64, complex64 or complex128; {ADVICE}"
        )
    return found


def supported(dtype: Any, operation: str, reads_bytes: bool = False) -> DType:
    """As `native`, for a dtype that was asked for. The other byte order is dropped, unless it `reads_bytes`."""
    wanted = np.dtype(dtype)
    found = native(wanted, operation)
    if not wanted.isnative:
        message = f"{operation}: arrays have the machine's byte order, so the bytes are those of {found}, not {wanted}"
        if reads_bytes:
            raise TypeError(f"{message}; take that dtype, and then byteswap()")
        warn_user(f"{message}; the values are the same. To write the other order, use byteswap()", UserWarning)
    return found


def real_dtype(dtype: DType) -> DType:
    """Return the dtype of one part of a complex dtype, and any other dtype as it is."""
    if dtype.kind != "c":
        return dtype
    return FLOAT32 if dtype.itemsize == 8 else FLOAT64
