"""Numbers that are narrower than any dtype. These expressions are cheap enough to fuse into a product's loads."""

import shaderray as sr
from shaderray import Array
from shaderray._array import build
from shaderray._graph import primitives
from shaderray._graph.dtypes import FLOAT32


def fields(packed: Array, bits: int, is_signed: bool = False) -> Array:
    """Return the int32 fields of each unsigned element along a new last axis, the lowest first."""
    starts = build.iota(8 * packed.itemsize // bits, packed.device).astype(sr.uint32) * bits
    words = packed[..., None].astype(sr.uint32, copy=False)
    if is_signed:
        return (words << (32 - bits - starts)).astype(sr.int32) >> (32 - bits)
    return sr.asarray((words >> starts) & (2**bits - 1), sr.int32)


def unpacked(packed: Array, bits: int, count: int, is_signed: bool = False) -> Array:
    """Return the first `count` fields along the last axis."""
    found = fields(packed, bits, is_signed)
    if (held := found.shape[-2] * found.shape[-1]) < count:
        raise ValueError(f"rows of shape {packed.shape} hold {held} numbers of {bits} bits, not {count}")
    rows: Array = found.reshape(*packed.shape[:-1], held)
    return rows[..., :count]


def from_bfloat16(halves: Array) -> Array:
    """Return the float32 values whose upper halves are these uint16."""
    return build.apply(primitives.FROM_BFLOAT16, FLOAT32, halves)
