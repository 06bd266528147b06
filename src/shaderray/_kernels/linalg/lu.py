"""Gaussian elimination with partial pivoting: of a panel by a workgroup, and of a small system by one thread."""

from typing import NamedTuple

import numpy as np

from shaderray._graph.dtypes import UINT64, DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_thread, item_of_workgroup, read
from shaderray._kernels.linalg.numbers import (
    Number,
    NumberVariable,
    SharedNumbers,
    either,
    in_groups,
    larger,
    loads_in_flight,
)
from shaderray._kernels.program import Param, Program
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, maximum, minimum, pack, parameter, select
from shaderray._shader.memory import barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32, U64

MOST_SIDES = 64  # of a small system, which its thread solves one after another
_ROW_MASK = 0xFFFF  # no buffer holds a square matrix with more rows


class Panel(NamedTuple):
    """`notes` gets the row that each was swapped with, and in a second column the pivots, negated by a swap."""

    dtype: DType
    width: int  # the most that `size` can be
    threads: int
    mends: bool  # see `primitives.SOLVE`
    panel: Block
    notes: Block
    rows: Param
    size: Param


class SmallSystem(NamedTuple):
    size: int
    mends: bool
    matrix: Program
    right: Program | None
    sides: Param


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


@kept
def panel_kernel(spec: Panel, target: Target) -> Kernel:
    """Each column is brought up to date only when its turn comes, which writes it once.

    A row is touched by its own thread alone, and the others see it in workgroup memory. That needs no storage barrier.
    """
    dtype, width, threads, mends = spec[:4]
    rows, size, buffers = parameter(*spec.rows), parameter(*spec.size), bindings(0)
    group = loads_in_flight(dtype, target)
    finished = SharedNumbers("finished", dtype, width * width)  # the rows of the pivots
    rising, sinking = SharedNumbers("rising", dtype, width), SharedNumbers("sinking", dtype, width)

    def advance(panel: Matrix, k: Value) -> Value:
        """Divide column `k - 1` by its pivot, and update column `k`. Return this thread's best candidate."""
        best, last, column = Variable(const(U64, 0)), maximum(k, 1) - 1, minimum(k, size - 1)
        with loop((rows + threads - 1) // threads, most=_ROW_MASK // threads) as turn:
            row = turn * threads + thread()
            with when((row >= k) & (row < rows)):
                value, undivided = NumberVariable(panel[row, column]), panel[row, last]
                with in_groups(minimum(last, size), width, group) as terms:
                    for factor, (j, is_term) in zip([panel[row, j] for j, _ in terms], terms):
                        x = value.get()
                        value.set(either(is_term, x.minus(factor, finished[j * width + column]), x))
                with when(k > 0):
                    panel[row, last] = factor = undivided / _divisor(finished[last * (width + 1)])
                    value.set(value.get().minus(factor, finished[last * width + column]))
                with when(k < size):
                    panel[row, k] = value.get()
                best.set(larger(best.get(), _candidate(value.get(), row)))
        return best.get()

    def publish(panel: Matrix, row: Value, to: SharedNumbers) -> None:
        with when(thread().eq(row % threads)), in_groups(size, width, min(width, 128 // dtype.itemsize)) as columns:
            for x, (j, _) in zip([panel[row, j] for j, _ in columns], columns):
                to[j] = x

    def finish_row(notes: Matrix, k: Value, partner: Value) -> None:
        column = thread()
        value = NumberVariable(rising[column])
        with when(column > k), in_groups(k, width, group) as terms:
            for j, is_term in terms:
                x = value.get()
                value.set(either(is_term, x.minus(rising[j], finished[j * width + column]), x))
        with when(column.eq(k)):
            value.set(pivot := _mended(value.get(), dtype, mends))
            notes.set_word(k, 0, partner)
            notes[k, 1] = either(partner.eq(k), pivot, -pivot)
        finished[k * width + column] = value.get()

    def build() -> None:
        with item_of_workgroup() as number:
            panel, notes = (Matrix.of(block, buffers, dtype, number) for block in (spec.panel, spec.notes))
            team = Team(threads.bit_length() - 1, target, threads=threads)
            with loop(size + 1, most=width + 1) as k:
                best = advance(panel, k)
                with when(k < size):
                    partner = _ROW_MASK - (scalar(team.total(best, UINT64, larger))[0] & _ROW_MASK)
                    publish(panel, partner, rising)
                    publish(panel, k, sinking)
                    barrier()
                    with when(thread() < size):
                        finish_row(notes, k, partner)
                    with when(thread().eq(partner % threads)), in_groups(size, width, 8) as columns:
                        for j, _ in columns:
                            panel[partner, j] = sinking[j]
                    barrier()
            with when(thread() < size), loop(size, most=width) as j:
                panel[thread(), j] = finished[thread() * width + j]

    return make_kernel(f"LU panel {dtype}", buffers, target, build, True, threads)


def _swap(rows: list[list[Number]], partner: Value) -> None:
    """Swap the first row with another. Registers have no addresses, so each is asked whether it is the one."""
    for i in range(1, len(rows)):
        pairs, is_it = list(zip(rows[0], rows[i])), partner.eq(i)
        rows[0], rows[i] = [either(is_it, b, a) for a, b in pairs], [either(is_it, a, b) for a, b in pairs]


@kept
def small_system_kernel(spec: SmallSystem, target: Target) -> Kernel:
    n, dtype, sides = spec.size, spec.matrix.dtype, parameter(*spec.sides)
    buffers = bindings((spec.right or spec.matrix).inputs)

    def solve(number: Value) -> None:
        out = Matrix(buffers[0], dtype, number * (sides + 1) * n, sides)
        rest = [[read(spec.matrix, buffers, number, i, j) for j in range(n)] for i in range(n)]
        partners, factors, upper = [], [], []
        for k in range(n):
            partner, largest = const(U32, 0), rest[0][0].rough_size()
            for i, row in enumerate(rest[1:], 1):
                partner = select(row[0].rough_size() > largest, i, partner)
                largest = larger(largest, row[0].rough_size())
            _swap(rest, partner)
            pivot = _mended(rest[0][0], dtype, spec.mends)
            out[k, n] = either(partner.eq(0), pivot, -pivot)
            partners.append(partner)
            upper.append([pivot, *rest[0][1:]])
            factors.append([row[0] / _divisor(pivot) for row in rest[1:]])
            rest = [[x.minus(f, u) for x, u in zip(row[1:], rest[0][1:])] for f, row in zip(factors[k], rest[1:])]
        if spec.right is None:
            return
        with loop(sides, most=MOST_SIDES) as side:
            rest, values = [[read(spec.right, buffers, number, i, side)] for i in range(n)], []
            for partner, column in zip(partners, factors):
                _swap(rest, partner)
                values.append(rest[0][0])
                rest = [[x.minus(factor, values[-1])] for factor, (x,) in zip(column, rest[1:])]
            for k in reversed(range(n)):
                out[side, k] = unknown = values[k] / upper[k][0]
                values = [x.minus(upper[i][k - i], unknown) for i, x in enumerate(values[:k])]

    def build() -> None:
        with item_of_thread() as number:
            solve(number)

    return make_kernel(f"solve {dtype}, {n}x{n}: {spec.matrix.describe()}", buffers, target, build, is_trusted=True)
