"""Deals the factors of an FFT's length to tuned kernels, and those of each kernel to its passes and threads."""

from functools import lru_cache
from math import prod

from shaderray._compiler.sizing import ceil_divide, power_below
from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import LARGEST_RADIX
from shaderray._kernels.fft_workgroup import BANKS, Layout
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

_USUAL_ELEMENTS = 16  # of a thread, unless more save a kernel
_SHARED_ELEMENTS = 2048  # of a workgroup with several columns; more threads would wait longer at its barriers
_LINE_BYTES = 64  # that a workgroup's columns should span
_SUBGROUP = 32
_PRIMES = frozenset(n for n in range(2, LARGEST_RADIX + 1) if all(n % k for k in range(2, n)))


@lru_cache(maxsize=4096)
def _factored(number: int, count: int, largest: int) -> tuple[int, ...] | None:
    """Return `number` as the most even product of `count` factors, the greatest first. Only primes pass `largest`."""
    if count == 1:
        return (number,) if number <= largest or number in _PRIMES else None
    for first in range(2, max(largest, LARGEST_RADIX) + 1):
        is_allowed = number % first == 0 and first**count >= number and (first <= largest or first in _PRIMES)
        if is_allowed and (rest := _factored(number // first, count - 1, min(largest, first))) and rest[0] <= first:
            return first, *rest
    return None


def _fewest_factors(number: int, largest: int) -> tuple[int, ...]:
    return next(filter(None, (_factored(number, count, largest) for count in range(1, number.bit_length()))))


def _threads(radices: tuple[int, ...], columns: int, most: int) -> int:
    """Return the size of workgroup that leaves the fewest threads idle."""
    elements = prod(radices) * columns

    def work(threads: int) -> int:
        return sum(ceil_divide(elements // radix, threads) * radix * threads for radix in radices)

    sizes = [n for n in range(WORKGROUP_SIZE, 0, -_SUBGROUP) if n % columns == 0 and n * most >= elements]
    return min(sizes, key=work, default=WORKGROUP_SIZE)


def kernel_layouts(length: int, inner: int, dtype: DType, target: Target) -> list[Layout]:
    """Return the kernels for transforms of `length`, of which `inner` lie side by side."""
    in_line = power_below(target.shared_bytes // 4 * BANKS // (BANKS + 1))
    most = min(WORKGROUP_SIZE * target.tuning.point_bytes // dtype.itemsize, in_line)
    usual = min(most, WORKGROUP_SIZE * _USUAL_ELEMENTS)
    # Lengths other than powers of two leave threads idle, so that the others hold more.
    uneven = WORKGROUP_SIZE * target.tuning.point_bytes // 16
    is_whole = inner == 1 and length <= (min(usual, uneven) if length & length - 1 else most)
    layouts, longest = [], _SHARED_ELEMENTS * dtype.itemsize // _LINE_BYTES
    most_held = target.tuning.point_bytes * 5 // 64  # elements of a thread, if that leaves fewer threads idle
    for size in (length,) if is_whole else _fewest_factors(length, longest):
        radices = _fewest_factors(size, max(usual, size) // WORKGROUP_SIZE)
        columns = min(power_below(_SHARED_ELEMENTS // size), WORKGROUP_SIZE)
        layouts.append(Layout(radices, columns, _threads(radices, columns, most_held)))
    return layouts
