"""The types of IR values."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    kind: str  # as in NumPy: b, u, i or f; v for a vector of words
    bits: int

    def __repr__(self) -> str:
        return self.name


VOID = Type("void", "", 0)
BOOL = Type("bool", "b", 1)
U32 = Type("u32", "u", 32)
I32 = Type("i32", "i", 32)
F32 = Type("f32", "f", 32)
U64 = Type("u64", "u", 64)
I64 = Type("i64", "i", 64)
F64 = Type("f64", "f", 64)
PAIR = Type("pair", "v", 64)
QUAD = Type("quad", "v", 128)

UNSIGNED = {32: U32, 64: U64}
SIGNED = {32: I32, 64: I64}
VECTORS = {1: U32, 2: PAIR, 4: QUAD}  # by the number of words
