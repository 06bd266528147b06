"""Gaussian elimination with partial pivoting: of a panel by a workgroup, and of a small system by one thread."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from shaderray._graph.dtypes import UINT32, DType
from shaderray._graph.primitives import Elimination
from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_thread, item_of_workgroup, read
from shaderray._kernels.linalg.numbers import LocalNumbers, Number, SharedNumbers, either, larger
from shaderray._kernels.program import Param, Program
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, minimum, pack, parameter, select
from shaderray._shader.memory import Local, Shared, barrier, storage_barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32, U64

MOST_SIDES = 64  # of a small system, which its thread solves one after another
_ROW_MASK = 0xFFFF  # no buffer holds a square matrix with more rows
_NEIGHBOURS = 32  # threads that choose among their candidates first, where they can do so by shuffles


class Panel(NamedTuple):
    """`notes` gets the row that each was swapped with, and in a second column the pivots, negated by a swap."""

    dtype: DType
    width: int  # the most that `size` can be
    threads: int
    each: int  # the most rows that a thread has
    held: int  # the columns of those that it holds at a time
    is_unrolled: bool  # over the rows, which can then be in registers
    mends: bool
    panel: Block
    notes: Block
    rows: Param
    size: Param


class SmallSystem(NamedTuple):
    """Without `lanes` it finds the pivots. The flag is only ever set, so it must have been cleared."""

    size: int
    wanted: Elimination
    run: int  # the elements of a row of the matrix that are loaded together
    lanes: int  # the sides that are solved, and stored, together
    matrix: Program
    right: Program | None
    sides: Param
    flag: Param


class ZeroPivots(NamedTuple):
    """Sets a flag, which must have been cleared, if a pivot is zero."""

    dtype: DType
    flag: Block
    pivots: Block
    size: Param


def _mended(pivot: Number, dtype: DType, mends: bool) -> Number:
    return either(pivot.is_zero(), pivot.like(float(np.finfo(dtype).eps)), pivot) if mends else pivot


def _divisor(pivot: Number) -> Number:
    """Below a pivot of zero there are only zeros, which must stay so."""
    return either(pivot.is_zero(), pivot.like(1), pivot)


def _candidate(x: Number, row: Value) -> Value:
    """Return a key that is largest for the first of the largest elements. The row takes a float64's last bits."""
    size = x.rough_size()
    if size.type is U32:
        return pack(U64, _ROW_MASK - row, size)
    return pack(U64, size[0] & ~_ROW_MASK | minimum(size[0] & _ROW_MASK, 1) << 16 | _ROW_MASK - row, size[1])


class _Elimination:
    """Each thread keeps the same rows throughout, and only notes the places to which swaps take them.

    So it can hold a strip of their columns, and the others see just the pivots' rows, in workgroup memory.
    """

    def __init__(self, spec: Panel, target: Target, number: Value) -> None:
        self._spec, self._target, self._rows, self._size = spec, target, parameter(*spec.rows), parameter(*spec.size)
        self._panel, self._notes = (Matrix.of(x, bindings(0), spec.dtype, number) for x in (spec.panel, spec.notes))
        self._strip, self._places = LocalNumbers(spec.dtype, spec.each * spec.held), Local(U32, spec.each)
        self._upper = SharedNumbers("upper", spec.dtype, spec.width**2 + spec.held)  # the pivots' rows
        self._origins = Shared("origins", U32, spec.width)  # of those rows
        self._keys = Shared("keys", U32, 2 * spec.width, is_atomic=True)  # the halves of each pivot's

    def _for_rows(self, visit: Callable[[Value, Value], None]) -> None:
        """Pass the number that each of this thread's rows has among them, and in the panel, if it is there."""
        threads, each = self._spec.threads, self._spec.each
        if self._spec.is_unrolled:
            for own in range(each):
                visit(const(U32, own), thread() + own * threads)
            return
        with loop((self._rows + threads - 1) // threads, most=each) as turn:
            visit(turn, thread() + turn * threads)

    def _is_below(self, own: Value, k: Value) -> Value:
        return (self._places[own] > k) & (self._places[own] < self._rows)

    def _publish(self, own: Value, k: Value, first: Value) -> None:
        for j in range(self._spec.held):
            self._upper[k * self._spec.width + first + j] = self._strip[own * self._spec.held + j]

    def _load(self, first: Value) -> None:
        """Take up the strip that starts at column `first`, and repeat on it the steps so far."""
        held, width, strip = self._spec.held, self._spec.width, self._strip

        def fetch(own: Value, row: Value) -> None:
            for j in range(held):
                strip[own * held + j] = self._panel[minimum(row, self._rows - 1), minimum(first + j, self._size - 1)]

        def offer(own: Value, row: Value) -> None:
            with when(self._places[own].eq(k)):
                self._publish(own, k, first)

        def subtract(own: Value, row: Value) -> None:
            """Rows that are done take part too, to no effect: the loads of a thread can then overlap."""
            factor = self._panel[minimum(row, self._rows - 1), k]
            for j, x in enumerate(upper):
                strip[own * held + j] = strip[own * held + j].minus(factor, x)

        self._for_rows(fetch)
        if held < width:
            with loop(first, most=width // 2) as k:
                self._for_rows(offer)
                barrier()
                upper = [self._upper[k * width + first + j] for j in range(held)]
                self._for_rows(subtract)

    def _partner(self, k: Value) -> Value:
        """Return the place of the pivot of column `k`, which is the first of the strip."""
        best, keys = Variable(const(U64, 0)), self._keys

        def compare(own: Value, row: Value) -> None:
            place = self._places[own]
            key = _candidate(self._strip[own * self._spec.held], place)
            best.set(larger(best.get(), select((place >= k) & (place < self._rows), key, 0)))

        self._for_rows(compare)
        key, neighbours = best.get(), _NEIGHBOURS if self._target.subgroups else 1
        team = Team(neighbours.bit_length() - 1, self._target, threads=self._spec.threads)
        high = elements.scalar(team.total(key[1], UINT32, larger))
        with when(team.member.eq(0)):
            keys.atomic("Max", 2 * k, high)
        barrier()
        with when(key[1].eq(keys[2 * k])):
            keys.atomic("Max", 2 * k + 1, key[0])
        barrier()
        return _ROW_MASK - (keys[2 * k + 1] & _ROW_MASK)

    def _step(self, k: Value) -> None:
        """Eliminate the first column of the strip, and move the others up to take its place."""
        spec, strip, places, partner = self._spec, self._strip, self._places, self._partner(k)

        def swap(own: Value, row: Value) -> None:
            place = places[own]
            with when(place.eq(partner)):
                strip[own * spec.held] = pivot = _mended(strip[own * spec.held], spec.dtype, spec.mends)
                self._publish(own, k, k)
                self._origins[k], self._notes[k, 1] = row, either(partner.eq(k), pivot, -pivot)
                self._notes.set_word(k, 0, partner)
            places[own] = select(place.eq(partner), k, select(place.eq(k), partner, place))

        def subtract(own: Value, row: Value) -> None:
            with when(self._is_below(own, k)):
                self._panel[row, k] = factor = strip[own * spec.held] / divisor
                for j in range(1, spec.held):
                    x = self._upper[k * (spec.width + 1) + j]
                    strip[own * spec.held + j - 1] = strip[own * spec.held + j].minus(factor, x)

        self._for_rows(swap)
        barrier()
        divisor = _divisor(self._upper[k * (spec.width + 1)])
        self._for_rows(subtract)

    def _move_rows(self) -> None:
        """Only the pivots' rows move, and those that they displace."""
        (width, threads), size, panel = self._spec[1:3], self._size, self._panel
        ends, i = Shared("ends", U32, width), minimum(thread() % width, size - 1)
        with when(thread() < size):
            ends[thread()] = self._places[0]
        storage_barrier()
        barrier()
        with loop((size * width + threads - 1) // threads, most=width) as turn:
            wanted = (turn * threads + thread()) // width
            j = minimum(wanted, size - 1)
            rising, sinking = panel[minimum(self._origins[i], self._rows - 1), j], panel[i, j]
            storage_barrier()
            with when((thread() % width < size) & (wanted < size)):
                panel[i, j] = either(j < i, rising, self._upper[i * width + j])
                with when(ends[i] >= size):
                    panel[minimum(ends[i], self._rows - 1), j] = sinking

    def run(self) -> None:
        held, width = self._spec.held, self._spec.width
        with when(thread() < 2 * width):
            self._keys[thread()] = const(U32, 0)
        self._for_rows(self._places.__setitem__)
        barrier()
        with loop((self._size + held - 1) // held, most=width // held) as strip:
            self._load(strip * held)
            with loop(minimum(self._size - strip * held, held), most=held) as step:
                self._step(strip * held + step)
        self._move_rows()


@kept
def panel_kernel(spec: Panel, target: Target) -> Kernel:
    def build() -> None:
        with item_of_workgroup() as number:
            _Elimination(spec, target, number).run()

    return make_kernel(f"LU panel {spec.dtype}", bindings(0), target, build, True, spec.threads)


@kept
def zero_pivots_kernel(spec: ZeroPivots, target: Target) -> Kernel:
    size, buffers = parameter(*spec.size), bindings(1)

    def build() -> None:
        with (
            item_of_thread() as item,
            when(Matrix.of(spec.pivots, buffers, spec.dtype, item // size)[item % size, 0].is_zero()),
        ):
            Matrix.of(spec.flag, buffers, spec.dtype, const(U32, 0))[0, 0] = Number.constant(1, spec.dtype)

    return make_kernel(f"zero pivots {spec.dtype}", buffers, target, build, is_trusted=True)


def _swap(rows: list[list[Number]], partner: Value) -> None:
    """Swap the first row with another. Registers have no addresses, so each is asked whether it is the one."""
    for i in range(1, len(rows)):
        pairs, is_it = list(zip(rows[0], rows[i])), partner.eq(i)
        rows[0], rows[i] = [either(is_it, b, a) for a, b in pairs], [either(is_it, a, b) for a, b in pairs]


@kept
def small_system_kernel(spec: SmallSystem, target: Target) -> Kernel:
    n, run, lanes, dtype, sides = spec.size, spec.run, spec.lanes, spec.matrix.dtype, parameter(*spec.sides)
    buffers = bindings((spec.right or spec.matrix).inputs)

    def right_side(number: Value, i: int, side: Value) -> Number:
        if spec.right is None:
            return either(side.eq(i), Number.constant(1, dtype), Number.constant(0, dtype))
        return read(spec.right, buffers, number, i, side)

    def store(index: Value, run: list[Number]) -> None:
        elements.store_run(buffers[0], index, [x.element for x in run], dtype)

    def solve(number: Value) -> None:
        rest = [[read(spec.matrix, buffers, number, i, j - j % run, j % run, run) for j in range(n)] for i in range(n)]
        partners, factors, upper = [], [], []
        for k in range(n):
            partner, largest = const(U32, 0), rest[0][0].rough_size()
            for i, row in enumerate(rest[1:], 1):
                partner = select(row[0].rough_size() > largest, i, partner)
                largest = larger(largest, row[0].rough_size())
            _swap(rest, partner)
            pivot = _mended(rest[0][0], dtype, spec.wanted.mends)
            if not lanes:
                store(number * n + k, [either(partner.eq(0), pivot, -pivot)])
            partners.append(partner)
            upper.append([pivot, *rest[0][1:]])
            factors.append([row[0] / _divisor(pivot) for row in rest[1:]])
            rest = [[x.minus(f, u) for x, u in zip(row[1:], rest[0][1:])] for f, row in zip(factors[k], rest[1:])]
        if not lanes:
            return
        with when(reduce(or_, (row[0].is_zero() for row in upper))):
            store(parameter(*spec.flag), [Number.constant(1, dtype)] * lanes)
        with loop(sides // lanes, most=MOST_SIDES) as turn:
            rest, values = [[right_side(number, i, turn * lanes + lane) for lane in range(lanes)] for i in range(n)], []
            for partner, column in zip(partners, factors):
                _swap(rest, partner)
                values.append(rest[0])
                rest = [[x.minus(factor, y) for x, y in zip(row, rest[0])] for factor, row in zip(column, rest[1:])]
            for k in reversed(range(n)):
                unknowns = [x / upper[k][0] for x in values[k]]
                store((number * n + k) * sides + turn * lanes, unknowns)
                values = [[x.minus(upper[i][k - i], y) for x, y in zip(values[i], unknowns)] for i in range(k)]

    def build() -> None:
        with item_of_thread() as number:
            solve(number)

    return make_kernel(f"solve {dtype}, {n}x{n}: {spec.matrix.describe()}", buffers, target, build, is_trusted=True)
