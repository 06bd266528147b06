"""A formula: several elementwise operations that one node stands for.

The node's `op` spells them out. So it is plain data like any other name of an operation, and keys plans and shaders.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shaderray._graph.dtypes import DType

OPERAND, WORDS = "operand", "words"  # their `args` are the number of the node's input, and the words of a constant
_MARK = "="


class Line(NamedTuple):
    op: str
    dtype: DType
    args: tuple[int, ...]  # earlier lines


def spelt(name: str, lines: Sequence[Line]) -> str:
    """Return the operation whose result is the last of `lines`."""
    return name + _MARK + ";".join(" ".join(map(str, (op, dtype, *args))) for op, dtype, args in lines)


def is_formula(op: str) -> bool:
    return _MARK in op


def name_of(op: str) -> str:
    return op.partition(_MARK)[0]


@lru_cache(maxsize=256)
def lines_of(op: str) -> list[Line]:
    words = map(str.split, op.partition(_MARK)[2].split(";"))
    return [Line(name, np.dtype(dtype), tuple(map(int, args))) for name, dtype, *args in words]
