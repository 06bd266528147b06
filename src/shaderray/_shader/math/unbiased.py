"""A random integer below a span: the whole part of the span times a random fraction of endless digits.

The digits are blocks of Threefry. One more is read only while it could still carry into the whole part, so no
value is favoured, none is rejected, and a small span nearly always takes a single block.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaderray._shader.control import Variable, function, loop_while
from shaderray._shader.ir import Value, select
from shaderray._shader.math import threefry
from shaderray._shader.math.integer import full_product
from shaderray._shader.types import U64

# A draw would need more than these with a chance of 2**-256, and there are only 2**128 keys and counters.
_FURTHER_BLOCKS = 4


@function
def below(counter: Value, key: Value, span: Value) -> Value:
    """A span of 0 stands for 2**64."""
    block = threefry.block(counter, key)
    low, high = full_product(block, span)
    may_carry = low + span < low
    whole, rest, is_open = Variable(high), Variable(low), Variable(may_carry)
    with loop_while(is_open, select(may_carry, _FURTHER_BLOCKS, 0), most=_FURTHER_BLOCKS) as turn:
        low, high = full_product(threefry.block(counter + 1, key + turn.to(U64)), span)
        total = rest.get() + high
        whole.set(whole.get() + (total < high).to(U64))
        rest.set(low)
        is_open.set((~total).eq(0))
    return select(span.eq(0), block, whole.get())


def _high_product(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> Any:
    a_low, a_high, b_low, b_high = a & 0xFFFFFFFF, a >> 32, b & 0xFFFFFFFF, b >> 32
    first = a_high * b_low + (a_low * b_low >> 32)
    return a_high * b_high + (first >> 32) + (a_low * b_high + (first & 0xFFFFFFFF) >> 32)


def below_in_numpy(counter: NDArray[np.uint64], key: NDArray[np.uint64], span: NDArray[np.uint64]) -> Any:
    first = threefry.block_in_numpy(counter, key)
    whole, rest = _high_product(first, span), first * span
    is_open = rest + span < rest
    for turn in range(_FURTHER_BLOCKS):
        if is_open.any():
            block = threefry.block_in_numpy(counter + 1, key + turn)
            total = rest + _high_product(block, span)
            whole, rest, is_open = whole + (is_open & (total < rest)), block * span, is_open & (~total == 0)
    return np.where(span == 0, first, whole)
