"""Chooses the tiles of a matrix product, and the parts into which its inner axis is cut."""

from math import prod
from typing import NamedTuple

from shaderray._compiler.sizing import ceil_divide, power_above
from shaderray._compiler.symbolic import maximum, minimum
from shaderray._graph.dtypes import FLOAT64, DType, real_dtype
from shaderray._kernels.matmul import SIDE, pitch
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target

# With few tiles the inner axis is split, to even out the cores' shares. With very few, they are made smaller too.
_EVEN_WORKGROUPS, _LEAST_WORKGROUPS = 512, 128
_SHORT_CHUNK, EFFICIENT_CHUNK = 64, 384
_LONG_CHUNK = 8192  # terms that are summed in turn, which bounds the growth of rounding errors where memory allows
_DEPTH = 16
_NARROW_THREADS, _LONG_SIDE = 128, 1024
_CHEAP = 64**2  # programs that allow so many cells also let a thread stage a larger share of each slab


class Tiling(NamedTuple):
    """Pairs are down and across. Every number is a power of two."""

    cells: tuple[int, int]  # of a thread
    threads: tuple[int, int]
    depth: int  # of a slab

    @property
    def sides(self) -> tuple[int, int]:
        return self.cells[0] * self.threads[0], self.cells[1] * self.threads[1]

    def share(self, side: int) -> int:
        """Return how many elements of an operand's slab a thread stages."""
        return ceil_divide(self.sides[side] * self.depth, prod(self.threads))


def choose_tiling(batches: int, sizes: tuple[int, int], inner: int, dtype: DType, most: int, target: Target) -> Tiling:
    """A thread may have `most` cells, for the cost of the programs around the product."""
    part, is_cheap, deepest = real_dtype(dtype), most >= _CHEAP, _DEPTH
    is_double = part == FLOAT64
    if is_cheap and minimum(*sizes) <= SIDE and maximum(*sizes) >= _LONG_SIDE:
        cells, threads = _narrow(sizes, dtype)
    else:
        largest = max(target.tuning.cell_bytes // dtype.itemsize // (2 if is_double or dtype.kind == "c" else 1), 4)
        # The epilogue stages a row of cells for each row of threads.
        widest = next(n for n in (8, 4, 2) if SIDE * pitch(n, part) * dtype.itemsize <= target.shared_bytes)
        cells, threads = _square(batches, sizes, inner, minimum(most, largest), widest), (SIDE, SIDE)
        # A core has registers for just one large tile of float64, and would idle at its barriers. It holds three of
        # these, with half the threads.
        if is_cheap and is_double and largest >= 8 and cells == (4, largest // 4):
            cells, threads, deepest = (4, largest // 2), (SIDE, SIDE // 2), _DEPTH // 2
    line = sum(pitch(count, part, along) for count, along in zip(cells, threads)) * dtype.itemsize
    return Tiling(cells, threads, next(depth for depth in (deepest, 8, 4) if depth * line <= target.shared_bytes))


def _narrow(sizes: tuple[int, int], dtype: DType) -> tuple[tuple[int, int], tuple[int, int]]:
    """With few rows, or few columns, the threads spread along the other side, and stream that operand from memory."""
    short = int(power_above(maximum(minimum(*sizes), 4)))
    few = 2 if short <= 8 else 4
    cells, threads = (short // few, 16 // dtype.itemsize), (few, _NARROW_THREADS // few)
    return (cells, threads) if sizes[0] <= SIDE else (cells[::-1], threads[::-1])


def _square(batches: int, sizes: tuple[int, int], inner: int, most: int, widest: int) -> tuple[int, int]:
    cells = [int(minimum(power_above(ceil_divide(size, SIDE)), limit)) for size, limit in zip(sizes, (8, widest))]
    for side, size in enumerate(sizes):
        if cells[side] == 8 and -size % (8 * SIDE) - -size % (4 * SIDE) > size // 6:
            cells[side] = 4
    while True:
        tiles = batches * prod(ceil_divide(size, SIDE * count) for size, count in zip(sizes, cells))
        is_full = tiles * maximum(1, inner // EFFICIENT_CHUNK) >= _LEAST_WORKGROUPS * 3 // 4
        if prod(cells) <= most and (is_full or max(cells) <= 4):
            return cells[0], cells[1]
        cells[cells[1] >= cells[0]] //= 2


def inner_parts(threads: int, inner: int) -> int:
    """Return into how many parts to cut the inner axis, if each takes so many threads."""
    return maximum(
        minimum(_EVEN_WORKGROUPS * WORKGROUP_SIZE // threads, inner // EFFICIENT_CHUNK),
        minimum(_LEAST_WORKGROUPS * WORKGROUP_SIZE // threads, inner // _SHORT_CHUNK),
        ceil_divide(inner, _LONG_CHUNK),
    )
