"""Counting, packing and unpacking bits, and the step from one float to the next."""

import operator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from shaderray._array import build
from shaderray._array.conversion import as_arrays
from shaderray._array.macros import macro
from shaderray._array.ndarray import Array, ArrayLike
from shaderray._array.ufuncs import ufunc
from shaderray._graph.dtypes import BOOL, FLOAT16, UINT8, UINT32
from shaderray._numpy.indexing.where_clip import where
from shaderray._numpy.manipulation.padding import pad_to
from shaderray._numpy.manipulation.shapes import along, section
from shaderray._numpy.math.arithmetic import isfinite, nextafter
from shaderray._numpy.math.rounding import frexp, ldexp

__all__ = ["bitwise_count", "packbits", "spacing", "unpackbits"]


def _ones_in_word(word: Array) -> Array:
    pairs = word - ((word >> 1) & 0x55555555)
    nibbles = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333)
    return (((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24


@macro
def _ones(x: Array) -> Array:
    size = build.cast(abs(x), np.dtype(f"u{x.itemsize}"))
    count = _ones_in_word(build.cast(size, UINT32))
    return build.cast(count + _ones_in_word(build.cast(size >> 32, UINT32)) if x.itemsize == 8 else count, UINT8)


@macro
def _spacing(x: Array) -> Array:
    """A subtraction of neighbours might flush its result to zero, so this scales 1 instead."""
    info, is_half = np.finfo(x.dtype), x.dtype == FLOAT16
    size = where(x < 0, nextafter(-x, 0), x) if is_half else abs(x)  # for float16 alone, NumPy always steps upward
    exponent = where(size < info.tiny, info.minexp, frexp(size)[1] - 1) - info.nmant
    step = where(size == info.max, np.inf, ldexp(build.constant(1, x.dtype, x.device), exponent))
    return where(isfinite(x), step if is_half else where(x < 0, -step, step), np.nan)


bitwise_count = ufunc(np.bitwise_count, "Return the number of bits that are 1 in `abs(x)`.", _ones)
spacing = ufunc(np.spacing, "Return the step from `x` to the next float away from zero.", _spacing)


def _with_axis(x: Array, axis: int | None, operation: str) -> tuple[Array, int]:
    x = x.ravel() if axis is None or not x.ndim else x
    return x, normalize_axis_index(0 if axis is None else axis, x.ndim, operation)


def _with_length(x: Array, axis: int, *sizes: int) -> tuple[int, ...]:
    return (*x.shape[:axis], *sizes, *x.shape[axis + 1 :])


def _is_big(bitorder: str, operation: str) -> bool:
    if not isinstance(bitorder, str):
        raise TypeError(f"{operation}: bitorder must be a string, not {bitorder!r}")
    # Of the word, NumPy's unpackbits looks only at the first letter.
    if not bitorder.startswith(("big", "little") if operation == "packbits" else ("b", "l")):
        raise ValueError(f"{operation}: bitorder must be 'big' or 'little', not {bitorder!r}")
    return bitorder[0] == "b"


@macro
def _packed(x: Array, axis: int, is_big: bool) -> Array:
    count = -(-x.shape[axis] // 8)
    bits = pad_to(build.cast(build.cast(x, BOOL), UINT8), _with_length(x, axis, 8 * count))
    first, *others = (
        bits[(*[slice(None)] * axis, slice(place, None, 8))] << (7 - place if is_big else place) for place in range(8)
    )
    return sum(others, first)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Return each eight truth values along an axis as one byte. Zeros fill the last.

    >>> sr.packbits([1, 0, 1])
    Array([160], dtype=uint8)
    """
    is_big, (x,) = _is_big(bitorder, "packbits"), as_arrays("packbits", a)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits: takes integers or bool, not {x.dtype}")
    return _packed(*_with_axis(x, axis, "packbits"), is_big)


def unpackbits(a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Array:
    """Return the bits of each byte along an axis: `count` of them, or all but `-count`.

    >>> sr.unpackbits(sr.asarray([160], sr.uint8), count=3)
    Array([1, 0, 1], dtype=uint8)
    """
    is_big, (x,) = _is_big(bitorder, "unpackbits"), as_arrays("unpackbits", a)
    if x.dtype != UINT8:
        raise TypeError(f"unpackbits: takes uint8, not {x.dtype}")
    x, axis = _with_axis(x, axis, "unpackbits")
    total = 8 * x.shape[axis]
    length = total if count is None else operator.index(count)
    if length < -total:
        raise ValueError(f"unpackbits: -count larger than number of elements, {-length} for {total}")
    length += total if length < 0 else 0
    places = along(build.cast(build.iota(8, x.device), UINT8), axis + 1, x.ndim + 1)
    bits = (x.reshape(_with_length(x, axis, x.shape[axis], 1)) >> (7 - places if is_big else places)) & 1
    kept = section(bits.reshape(_with_length(x, axis, total)), axis, 0, length)
    return pad_to(kept, _with_length(x, axis, length))
