"""Loops whose count of turns is a float, and tables of floats for them to read."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from shaderray._shader.control import loop
from shaderray._shader.ir import Value, opaque, pack, select
from shaderray._shader.math.floats import choose, is_negative, is_within
from shaderray._shader.memory import Table
from shaderray._shader.types import F32, F64, U32, U64


def turns_of(count: Value, most: int) -> Value:
    """Return the whole part of `count` as a word; or 0, if it is negative, NaN or past `most`."""
    return choose(is_negative(count) | ~is_within(count, most + 1), 0.0, count).to(F32).to(U32)


def turns_if(count: Value, turns: int) -> Value:
    """Return a fixed number of `turns` where `count` is 1, and else none."""
    return select(turns_of(count, 1).ne(0), turns, 0)


def as_float(word: Value, like: Value) -> Value:
    return opaque(word.to(F32).to(like.type))


@contextmanager
def counting_down(count: Value, most: int) -> Iterator[Value]:
    """Yield the floats from `count` down to 1. A sum that starts at its smallest term rounds least."""
    turns = turns_of(count, most)
    with loop(turns, most) as turn:
        yield as_float(turns - turn, count)


def entry(table: Mapping[int, Sequence[float]], index: Value, like: Value) -> Value:
    """Return a number from the row of `table` for the width of `like`."""
    row = table[like.type.bits]
    if like.type is F32:
        return Table(struct.unpack(f"<{len(row)}I", struct.pack(f"<{len(row)}f", *row)))[index].bitcast(F32)
    words = Table(struct.unpack(f"<{2 * len(row)}I", struct.pack(f"<{len(row)}d", *row)))
    return pack(U64, words[2 * index], words[2 * index + 1]).bitcast(F64)
