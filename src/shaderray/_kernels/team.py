"""Teams: the threads of a workgroup in equal groups, each of which shares one row of the work.

Members combine their values pairwise, at distances 1, 2, 4 ... Within a subgroup they trade registers; further
apart, or where there are no subgroups, they go through workgroup memory. The order, and so the bits, are the same.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._kernels.elements import Element, ElementVariable, from_words, select_element, to_words, words_of
from shaderray._kernels.program import Param
from shaderray._shader.control import loop, when
from shaderray._shader.ir import COUNT, FIRST, Value, clamp, const, leading_zeros, minimum, parameter, vector
from shaderray._shader.memory import WORKGROUP_SIZE, Shared, barrier, shuffle, subgroup_size, thread, workgroup
from shaderray._shader.target import Target
from shaderray._shader.types import U32

MOST_LEVELS = WORKGROUP_SIZE.bit_length() - 1

Join: TypeAlias = Callable[[Element, Element], Element]


def row_and_part(item: Value, rows: Value, parts: Value, is_columns: bool) -> tuple[Value, Value]:
    """Return what an item stands for, such that neighbouring items lie side by side in memory."""
    return (item % rows, item // rows) if is_columns else (item // parts, item % parts)


class Team:
    """It has `2 ** levels` members: neighbouring threads, or if `is_interleaved` as far apart as can be.

    Every thread of the workgroup must reach each call that combines values.
    """

    def __init__(
        self, levels: Param | int, target: Target, is_interleaved: bool = False, threads: int = WORKGROUP_SIZE
    ) -> None:
        self._threads, self._most_levels = threads, threads.bit_length() - 1
        self._has_subgroups, self._is_alone = target.subgroups, levels == 0
        self._levels = const(U32, levels) if isinstance(levels, int) else parameter(*levels)
        self._first_level = self._most_levels - self._levels if is_interleaved else const(U32, 0)
        self.size = const(U32, 1) << self._levels
        self.member = thread() >> self._first_level & self.size - 1
        self._teams = const(U32, threads) >> self._levels
        self._number = thread() & self._teams - 1 if is_interleaved else thread() >> self._levels

    @contextmanager
    def item(self) -> Iterator[tuple[Value, Value]]:
        """Yield the team's item of the launch, and whether it has one. If not, it repeats the last."""
        first = workgroup() * self._teams
        with when(first < COUNT):
            yield FIRST + minimum(first + self._number, COUNT - 1), first + self._number < COUNT

    def total(self, x: Element, dtype: DType, join: Join) -> Element:
        """Return the fold of the members' values."""
        return self._combine(x, dtype, join, None)

    def scan(self, x: Element, dtype: DType, join: Join) -> tuple[Element, Element]:
        """Return the fold of the earlier members' values (zero for the first member), and the fold of all."""
        before = ElementVariable(dtype)
        total = self._combine(x, dtype, join, before)
        return before.get(), total

    def _combine(self, x: Element, dtype: DType, join: Join, before: ElementVariable | None) -> Element:
        if self._is_alone:
            return x
        total = ElementVariable(dtype, x)

        def climb(start: Value, stop: Value, trade: Callable[[Value, Value], Value]) -> None:
            with loop(stop - start, most=self._most_levels) as turn:
                distance, own = const(U32, 1) << start + turn, total.get()
                other = from_words(words_of(trade(vector(to_words(own, dtype)), distance)), dtype)
                is_upper = (thread() & distance).ne(0)
                total.set(join(select_element(is_upper, other, own), select_element(is_upper, own, other)))
                if before is not None:
                    nearer = before.get()
                    is_first_of_half = (self.member & (distance >> self._first_level) - 1).eq(0)
                    longer = select_element(is_first_of_half, other, join(other, nearer))
                    before.set(select_element(is_upper, longer, nearer))

        start, stop = self._first_level, self._first_level + self._levels
        if self._has_subgroups:
            within = clamp(31 - leading_zeros(subgroup_size()), start, stop)
            climb(start, within, shuffle)
            start = within
        climb(start, stop, partial(_trade_through_memory, self._threads))
        return total.get()


def _trade_through_memory(threads: int, words: Value, distance: Value) -> Value:
    board = Shared(f"board_{words.type.name}", words.type, threads)
    board[thread()] = words
    barrier()
    other = board[thread() ^ distance]
    barrier()
    return other
