"""Launches on arrays past one binding. Each is cut into ranges that bind only the parts which they can touch.

Most ranges lie within one part of each array, and then their shader picks nothing. Where the seams fall depends on the
offsets of views, which are a plan's arguments. So this is done as the plan runs, and again when those change.
"""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest
from math import ceil
from typing import NamedTuple, NoReturn, TypeAlias

from shaderray._compiler.limits import IN_CHUNKS, TooManyParts
from shaderray._compiler.plan import Launch, Plan, Seams
from shaderray._compiler.sizing import ceil_divide
from shaderray._compiler.watchdog import LONGEST
from shaderray._kernels.kernel import Kernel
from shaderray._shader.ir import HEADER_WORDS
from shaderray._shader.reach import touched
from shaderray._shader.target import Target

_TEXEL_BYTES = 16
_NEAR_A_SEAM = 32  # a range that still picks is narrowed until it is about this share of a part
_MOST_RANGES = 4096  # of one launch

_Parts: TypeAlias = tuple[frozenset[int], ...]  # of each of the kernel's buffers; a whole buffer has just part 0


class Piece(NamedTuple):
    launch: Launch  # with its final words; its `buffers` has an entry for each slot
    parts: tuple[int | None, ...]  # for each slot: the part of its buffer, or None for the whole
    number: int  # of the plan's launch that it belongs to


class _Range(NamedTuple):
    first: int
    items: int
    parts: _Parts


# For each of a plan's launches: the parameters that its indices last rested on, and its pieces for those.
Cuts: TypeAlias = dict[int, tuple[list[int], list[Piece]]]


def pieces_of(plan: Plan, arguments: list[int], target: Target, cuts: Cuts) -> list[Piece]:
    """Return what is launched for a plan. Raise TooManyParts if the device has too few bindings."""
    found = []
    for number, (launch, seams) in enumerate(zip_longest(plan.launches, plan.seams)):
        launch = launch._replace(words=launch.parameters(arguments), patches=())
        if seams is None:
            found.append(Piece(launch, (None,) * len(launch.buffers), number))
            continue
        cutter = _Cutter(launch, seams, target)
        if number not in cuts or cuts[number][0] != cutter.words:
            cuts[number] = cutter.words, [Piece(*piece, number) for piece in cutter.pieces()]
        own = slice(HEADER_WORDS, launch.kernel.parameters)  # with the scalars, which may have changed
        for piece, parts, _ in cuts[number][1]:
            words = piece.words[:]
            words[own] = launch.words[own]
            found.append(Piece(piece._replace(words=words), parts, number))
    return found


class _Cutter:
    def __init__(self, launch: Launch, seams: Seams, target: Target) -> None:
        self._launch, self._seams, self._target = launch, seams, target
        self._totals = [target.parts(size) for size in seams.sizes]
        self._reach = self._kernel([1] * len(self._totals)).reach
        self._narrow = launch.words[2] // (_NEAR_A_SEAM * max(self._totals))
        self._unit = 1 if target.draws else seams.per_workgroup  # of a cut, in items
        self.words = [*launch.words[1:3], *(launch.words[step[1]] for step in self._reach if step[0] == "param")]

    def _kernel(self, slots: Sequence[int]) -> Kernel:
        counts = tuple(count * (total > 1) for count, total in zip(slots, self._totals))
        target = replace(self._target, slots=(counts, self._launch.kernel.parameters))
        return self._seams.build(self._seams.spec, target)

    def _fits(self, slots: Sequence[int]) -> bool:
        return sum(slots) <= self._target.max_inputs + 1

    def _range(self, first: int, count: int) -> _Range:
        words, size = self._launch.words[:], self._target.part_bytes
        words[1:3] = array("I", [first, count])
        workgroups = ceil_divide(count, self._seams.per_workgroup)
        places = {
            "workgroup": (0, workgroups - 1 + (workgroups >> 15)),  # a grid of several rows has a few to spare
            "thread": (0, self._launch.kernel.threads - 1),
            "texel": (first, first + count - 1),
        }
        parts = [set[int]() for _ in self._totals]
        for buffer, low, high in touched(self._reach, words, places):
            if low < self._seams.sizes[buffer]:  # only a guarded load lies further, and it may read anything
                parts[buffer].update(range(low // size, min(high // size + 1, self._totals[buffer])))
        if self._target.draws and self._totals[0] > 1:
            parts[0] = {first * _TEXEL_BYTES // size}
        return _Range(first, count, tuple(frozenset(each or [0]) for each in parts))

    def _narrowed(self, whole: _Range) -> Iterator[_Range]:
        """Halve a range for as long as it has too many parts, or that spares much of it some picking."""
        first, count, parts = whole
        slots = [*map(len, parts)]
        fits = self._fits(slots)
        if count <= self._unit and not fits:
            self._refuse(slots)
        if not fits or (max(slots) > 1 and count > max(self._narrow, self._unit)):
            half = ceil_divide(count, 2 * self._unit) * self._unit
            halves = self._range(first, half), self._range(first + half, count - half)
            if not fits or any(each.parts != parts for each in halves):
                for each in halves:
                    yield from self._narrowed(each)
                return
        yield whole

    def _refuse(self, slots: Sequence[int]) -> NoReturn:
        raise TooManyParts(
            f"{self._launch.kernel.name}: this reaches all over arrays that lie in {sum(slots)} buffers of up to "
            f"{self._target.part_bytes:,} bytes, past the device's limit of {self._target.max_inputs + 1} bindings; "
            f"use a smaller dtype, {IN_CHUNKS}"
        )

    def _ranges(self) -> list[_Range]:
        first, count = self._launch.words[1:3]
        edges = [first, first + count]
        if self._target.draws and self._totals[0] > 1:  # a draw writes one texture
            texels = self._target.part_bytes // _TEXEL_BYTES
            edges[1:1] = range(first // texels * texels + texels, first + count, texels)
        narrowed = chain.from_iterable(self._narrowed(self._range(a, b - a)) for a, b in pairwise(edges))
        found: list[_Range] = []
        for done, each in enumerate(narrowed):
            if done > _MOST_RANGES + len(edges):
                self._refuse(self._totals)
            if found and found[-1].parts == each.parts:
                last = found.pop()
                each = last._replace(items=last.items + each.items)
            found.append(each)
        return found

    def pieces(self) -> Iterator[tuple[Launch, tuple[int | None, ...]]]:
        ranges = self._ranges()
        # Where the bindings allow, two shaders serve all: one for the ranges with the fewest parts, one for the rest.
        needs = [[*map(len, each.parts)] for each in ranges]
        fewest, most = ([*map(extreme, zip(*needs))] for extreme in (min, max))
        for each, slots in zip(ranges, needs):
            yield from self._launches(each, most if slots != fewest and self._fits(most) else slots)

    def _launches(self, whole: _Range, slots: Sequence[int]) -> Iterator[tuple[Launch, tuple[int | None, ...]]]:
        launch, kernel, size = self._launch, self._kernel(slots), self._target.part_bytes
        # Spare slots get other parts, since WebGPU forbids binding one twice for writing.
        bound = [
            [*sorted(parts), *islice((k for k in range(total) if k not in parts), count - len(parts))]
            for parts, total, count in zip(whole.parts, self._totals, slots)
        ]
        buffers = tuple(buffer for buffer, parts in zip(launch.buffers, bound) for _ in parts)
        parts = tuple(part if total > 1 else None for each, total in zip(bound, self._totals) for part in each)
        origin = [bound[0][0] * size // _TEXEL_BYTES] * (self._target.draws and self._totals[0] > 1)
        picks = [part for each in bound if len(each) > 1 for part in each]
        words = [*launch.words[: launch.kernel.parameters], *origin, *picks, 0, 0, 0][: kernel.parameters]

        # Picking takes instructions, which the plan's estimate of the time has not counted.
        known = [(word, word) for word in words]
        slowdown = kernel.work.totals(known).instructions / launch.kernel.work.totals(known).instructions
        seconds_each = launch.seconds * max(slowdown if picks else 1, 1) / launch.words[2]
        cuts = max(ceil(seconds_each * whole.items / LONGEST), 1)
        step, stop = ceil_divide(whole.items, cuts * self._unit) * self._unit, whole.first + whole.items
        for first in range(whole.first, stop, step):
            count = min(step, stop - first)
            words[1:3] = first - sum(origin), count
            piece = launch._replace(
                kernel=kernel,
                buffers=buffers,
                words=array("I", [*words, *kernel.constants]),
                workgroups=ceil_divide(count, self._seams.per_workgroup),
                seconds=seconds_each * count,
            )
            yield piece, parts
