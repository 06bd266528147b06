"""NumPy's own dtypes, constants and exceptions, which need no device."""

from numpy import (
    bool, bool_, complex64, complex128, complexfloating, double, dtype, e, euler_gamma, exceptions, float16, float32,
    float64, floating, generic, half, inexact, inf, int8, int16, int32, int64, int_, integer, intc, intp, issubdtype,
    nan, newaxis, number, pi, promote_types, signedinteger, single, uint, uint8, uint16, uint32, uint64, uintp,
    unsignedinteger,
)  # fmt: skip

__all__ = [
    "bool", "bool_", "complex64", "complex128", "complexfloating", "double", "dtype", "e", "euler_gamma",
    "exceptions", "float16", "float32", "float64", "floating", "generic", "half", "inexact", "inf", "int8", "int16",
    "int32", "int64", "int_", "integer", "intc", "intp", "issubdtype", "nan", "newaxis", "number", "pi",
    "promote_types", "signedinteger", "single", "uint", "uint8", "uint16", "uint32", "uint64", "uintp",
    "unsignedinteger",
]  # fmt: skip
