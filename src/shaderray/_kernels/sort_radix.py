"""Radix sort, for compute shaders.

A team sorts a tile in workgroup memory, four bits at a time. A row that fits in a tile is sorted so outright.
A longer one takes a round for each byte of the key: each tile counts its bytes, the counts are scanned, and then
each tile sorts itself by that byte and writes its entries where the scan says.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from shaderray._graph.dtypes import UINT32
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, from_words, scalar, to_words
from shaderray._kernels.fold import Fold
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._kernels.sort import entry_key, sort_keys
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, minimum, parameter, select, vector
from shaderray._shader.memory import WORKGROUP_SIZE, Buffer, Shared, barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32

BYTES = WORKGROUP_SIZE  # the values of a byte, for each of which a tile has a thread

Form: TypeAlias = Literal["whole", "count", "scatter"]
_Words: TypeAlias = list[Value]
_SUM = Fold("add", UINT32)


class Radix(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row. Counts are [row][byte][tile]."""

    form: Form
    program: Program
    is_entries: bool  # the program yields keys with their places, not values
    pieces: int  # for each thread: an odd number, which spreads the threads over the memory banks; it counts in 4 bits
    levels: Param | int
    length: Param
    tiles: Param
    shift: Param  # the first bit to sort by
    digits: Param


def _padded(index: Value) -> Value:
    return index + (index >> 5)


def _rank(team: Team, line: Shared, digits: Sequence[Value]) -> list[Value]:
    """Return the places in the team's stable order of each member's neighbouring `digits`, all below 16."""
    low, high, ranks = const(U32, 0), const(U32, 0), []
    for digit in digits:
        shift, is_low = (digit & 7) << 2, digit < 8
        ranks.append(select(is_low, low, high) >> shift & 15)
        one = const(U32, 1) << shift
        low, high = low + select(is_low, one, 0), high + select(is_low, 0, one)

    # The table is [digit][member], with digit d + 8 in the upper half of the word of digit d.
    column = (thread() - team.member) * 8 + team.member
    for d in range(8):
        line[_padded(column + d * team.size)] = low >> 4 * d & 15 | (high >> 4 * d & 15) << 16
    barrier()
    slots = [_padded(thread() * 8) + k for k in range(8)]
    running = list(accumulate([line[slot] for slot in slots], initial=const(U32, 0)))
    before, total = map(scalar, team.scan(running[-1], UINT32, _SUM.join))
    for slot, earlier in zip(slots, running):
        line[slot] = before + (total << 16) + earlier
    barrier()
    starts = [line[_padded(column + (digit & 7) * team.size)] >> ((digit & 8) << 1) & 0xFFFF for digit in digits]
    barrier()
    return [start + rank for start, rank in zip(starts, ranks)]


def _exchange(
    line: Shared, entries: Sequence[_Words], leaving: Sequence[Value], taking: Sequence[Value]
) -> list[_Words]:
    """Leave entries at some places of `line`, and take those at others, a word at a time."""
    taken = []
    for words in zip(*entries):
        for place, word in zip(leaving, words):
            line[place] = word
        barrier()
        taken.append([line[place] for place in taking])
        barrier()
    return [list(words) for words in zip(*taken)]


@kept
def radix_kernel(spec: Radix, target: Target) -> Kernel:
    form, program, is_entries, pieces, levels = spec[:5]
    length, tiles, shift, digits = (parameter(*param) for param in spec[5:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), *[Buffer("ends")] * (form == "scatter")]
    dtype = program.dtype
    spare = [const(U32, 0)] * (dtype.itemsize == 16)  # the upper half of a place

    def bits_of(words: _Words, first: Value, mask: int) -> Value:
        x: Element = from_words(words + spare, dtype)
        key = entry_key(x) if is_entries else sort_keys(x, dtype)[0]
        return (key if key.type is U32 else select(first < 32, key[0], key[1])) >> (first & 31) & mask

    def sort_tile(team: Team, line: Shared, entries: list[_Words], count: Value) -> list[_Words]:
        """Sort entries that are dealt to the members in turn, and deal them so again. Only `count` are real."""
        start = (thread() - team.member) * pieces
        dealt, owned = start + team.member, thread() * pieces
        entries = _exchange(
            line, entries, *([a + k * b for k in range(pieces)] for a, b in ((dealt, team.size), (owned, 1)))
        )
        held = [[Variable(word) for word in words] for words in entries]
        with loop(digits, most=16) as turn:
            entries = [[word.get() for word in words] for words in held]
            found = [bits_of(words, shift + 4 * turn, 15) for words in entries]
            ranks = _rank(team, line, [select(owned - start + k < count, digit, 15) for k, digit in enumerate(found)])
            is_last = (turn + 1).eq(digits)
            taking = [select(is_last, dealt, owned) + k * select(is_last, team.size, 1) for k in range(pieces)]
            for variables, words in zip(held, _exchange(line, entries, [start + rank for rank in ranks], taking)):
                for variable, word in zip(variables, words):
                    variable.set(word)
        return [[word.get() for word in words] for words in held]

    def do_tile(team: Team, item: Value, has_item: Value) -> None:
        row, tile = item // tiles, item % tiles
        first, places = tile * team.size * pieces, [team.member + k * team.size for k in range(pieces)]
        count, kept = length - first, unravel(row, program.sizes[0])
        read = [evaluate(program, buffers, [*kept, minimum(first + place, length - 1)])[0] for place in places]
        entries = [to_words(x, dtype)[:3] for x in read]
        in_row = thread() * tiles + tile
        counter = row * BYTES * tiles + in_row

        if form == "count":
            counts = Shared("counts", U32, BYTES, is_atomic=True)
            counts[thread()] = const(U32, 0)
            barrier()
            for place, words in zip(places, entries):
                with when(place < count):
                    counts.atomic("Add", bits_of(words, shift, BYTES - 1), 1)
            barrier()
            buffers[0].store(counter, counts[thread()])
            return

        line = Shared("line", U32, WORKGROUP_SIZE * max(pieces, 9))
        if form == "scatter":  # read early, to be there when the tile is sorted
            begin = select(in_row.eq(0), 0, buffers[-1].load(counter - 1, guarded=True))
            tally = buffers[-1].load(counter) - begin
        entries, targets = sort_tile(team, line, entries, count), places
        if form == "scatter":
            line[thread()] = begin - scalar(team.scan(tally, UINT32, _SUM.join)[0])
            barrier()
            targets = [line[bits_of(words, shift, BYTES - 1)] + place for place, words in zip(places, entries)]
        for place, moved, words in zip(places, targets, entries):
            with when(has_item & (place < count)):
                buffers[0].store(row * length + moved, vector(words + spare))

    def build() -> None:
        team = Team(levels, target)
        with team.item() as (item, has_item):
            do_tile(team, item, has_item)

    return make_kernel(f"sort {dtype}, {form}: {program.describe()}", buffers, target, build, is_trusted=True)
