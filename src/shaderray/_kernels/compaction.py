"""Finding the places of a mask's true elements. For compute shaders; the plain form searches the mask's running sum.

A workgroup packs a tile of the mask into bits, and counts them. Once those counts have been scanned, it lists the
places of its bits. The marks are a word for each thread of each tile, and after those a count for each tile.
"""

from functools import reduce
from operator import or_
from typing import NamedTuple

from shaderray._graph.dtypes import UINT32
from shaderray._graph.primitives import MARKED_TILE
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import scalar
from shaderray._kernels.fold import Fold
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import Param, Program, evaluate
from shaderray._kernels.team import MOST_LEVELS, Team
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Value, const, count_ones, minimum, parameter, select
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Shared, barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32

_SUM = Fold("add", UINT32)


class Marking(NamedTuple):
    """The program's axes are one of size 1, and that of the mask. A thread reads `lanes` neighbours at a time."""

    program: Program
    run: int
    lanes: int
    size: Param
    tiles: Param


@kept
def marking_kernel(spec: Marking, target: Target) -> Kernel:
    program, run, lanes = spec[:3]
    size, tiles = (parameter(*param) for param in spec[3:])
    buffers = [Buffer("marks", "write"), *input_buffers(program.inputs)]
    stride = WORKGROUP_SIZE * lanes

    def bit(first: Value, lane: int) -> Value:
        start = first + lane // run * run
        (is_true,) = evaluate(program, buffers, [const(U32, 0), minimum(start, size - run)], lane % run, run)
        return select(is_true & (start < size), 1 << lane, 0)

    def build() -> None:
        team, words = Team(MOST_LEVELS, target), Shared("words", U32, WORKGROUP_SIZE, is_atomic=True)
        with team.item() as (tile, _):
            words[thread()] = const(U32, 0)
            barrier()
            length = minimum(size - tile * MARKED_TILE, MARKED_TILE)
            with loop((length + (stride - 1)) // stride, most=MARKED_TILE // stride) as turn:
                place = turn * stride + thread() * lanes
                bits = reduce(or_, (bit(tile * MARKED_TILE + place, lane) for lane in range(lanes)))
                with when(bits.ne(0)):
                    words.atomic("Or", place >> 5, bits << (place & 31))
            barrier()
            word = words[thread()]
            buffers[0].store(tile * WORKGROUP_SIZE + thread(), word)
            count = scalar(team.total(count_ones(word), UINT32, _SUM.join))
            with when(thread().eq(0)):
                buffers[0].store(tiles * WORKGROUP_SIZE + tile, count)

    return make_kernel(f"marks: {program.describe()}", buffers, target, build, is_trusted=True)


class Listing(NamedTuple):
    size: Param


def _place_of_bit(word: Value, number: Value) -> Value:
    """Return the place of the set bit that has `number` others below it."""
    place = const(U32, 0)
    for width in (16, 8, 4, 2, 1):
        lower = count_ones(word >> place & (1 << width) - 1)
        is_above = lower <= number
        place, number = place + select(is_above, width, 0), number - select(is_above, lower, 0)
    return place


@kept
def listing_kernel(spec: Listing, target: Target) -> Kernel:
    """Each thread looks for the bit of its own output, so that neighbouring threads write side by side."""
    out, marks, ends = Buffer("places", "write"), Buffer("marks"), Buffer("ends")

    def build() -> None:
        team = Team(MOST_LEVELS, target)
        words, starts = Shared("words", U32, WORKGROUP_SIZE), Shared("starts", U32, WORKGROUP_SIZE)
        with team.item() as (tile, _):
            word, end = marks.load(tile * WORKGROUP_SIZE + thread()), ends.load(tile)
            before, count = map(scalar, team.scan(count_ones(word), UINT32, _SUM.join))
            words[thread()], starts[thread()] = word, before
            barrier()
            with loop((count + (WORKGROUP_SIZE - 1)) // WORKGROUP_SIZE, most=MARKED_TILE // WORKGROUP_SIZE) as turn:
                number, owner = turn * WORKGROUP_SIZE + thread(), const(U32, 0)
                for level in reversed(range(MOST_LEVELS)):
                    tried = owner + (1 << level)
                    owner = select(starts[tried] <= number, tried, owner)
                place = tile * MARKED_TILE + owner * 32 + _place_of_bit(words[owner], number - starts[owner])
                with when(number < count):
                    out.store(minimum(end - count + number, parameter(*spec.size) - 1), place)

    return make_kernel("places of marks", [out, marks, ends], target, build, is_trusted=True)
