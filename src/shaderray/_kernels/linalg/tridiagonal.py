"""Householder's reduction of a Hermitian matrix to a real tridiagonal one, in two launches for each column.

A reflection by `v` changes the rest of the matrix to `A - v w' - w v'`, where `w` follows from `A v`. One pass over
memory makes that change, and multiplies by the next `v`. The matrix is whole, and its largest element is near 1.
"""

from typing import NamedTuple

import numpy as np

from shaderray._graph.dtypes import DType, real_dtype
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import MOST_SIZE, Block, Matrix, bindings, item_of_workgroup
from shaderray._kernels.linalg.numbers import (
    Number,
    NumberVariable,
    SharedNumbers,
    either,
    in_groups,
    loads_in_flight,
    summed,
)
from shaderray._kernels.program import Param
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, minimum, parameter, select
from shaderray._shader.math import arithmetic
from shaderray._shader.math.floats import copysign, is_within
from shaderray._shader.memory import WORKGROUP_SIZE, barrier, thread
from shaderray._shader.target import Target

# The columns beside the matrix, which start as zeros. The first has each reflection's factor, in the row of its head.
SIDE_COLUMNS = 5
_TAUS, _NORMAL, _PRODUCT, _OLD_NORMAL, _PARTNER = range(SIDE_COLUMNS)


class Reflection(NamedTuple):
    """Column `step` gets its element of the diagonal, then that of the next diagonal, and below those the normal."""

    dtype: DType
    threads: int
    work: Block
    size: Param
    step: Param


class Pass(NamedTuple):
    """A team takes each column after `step`."""

    dtype: DType
    work: Block
    size: Param
    step: Param
    levels: Param


@kept
def reflection_kernel(spec: Reflection, target: Target) -> Kernel:
    dtype, threads, size, k = spec.dtype, spec.threads, parameter(*spec.size), parameter(*spec.step)
    buffers, zero, group = bindings(0), Number.constant(0, dtype), min(loads_in_flight(dtype, target), 4)
    heads = SharedNumbers("heads", dtype, 1)

    def total(x: Value) -> Value:
        team = Team(threads.bit_length() - 1, target, threads=threads)
        return summed(team, Number((x,)), real_dtype(dtype)).real

    def update_column(column: Matrix, side: Matrix, tau: Number) -> Value:
        """Find `w`, and change this column by it. Return the sum of the squares below its head. Row 0 is row `k`."""
        inner, squares = NumberVariable(zero), Variable(zero.real)
        with in_groups(size - k, MOST_SIZE, group, thread(), threads) as rows:
            for v, p, is_row in [(side[i, _NORMAL], side[i, _PRODUCT], is_row) for i, is_row in rows]:
                inner.set(either(is_row, inner.get().plus(v.conjugate(), p), inner.get()))
        share = arithmetic.multiply(arithmetic.multiply(tau.squares_added_to(zero.real), -0.5), total(inner.get().real))
        first = (tau * side[0, _PRODUCT]) + zero.like(share)
        with in_groups(size - k, MOST_SIZE, group, thread(), threads) as rows:
            for (i, is_row), (v, p, old) in zip(
                rows, [(side[i, _NORMAL], side[i, _PRODUCT], column[i, 0]) for i, _ in rows]
            ):
                with when(is_row):
                    side[i, _OLD_NORMAL], side[i, _PARTNER] = v, (w := v.scaled(share).plus(tau, p))
                    column[i, 0] = x = old.minus(v, first.conjugate()) + -w
                    squares.set(select(i > 1, x.squares_added_to(squares.get()), squares.get()))
                    with when(i.eq(1)):
                        heads[0] = x
        return total(squares.get())

    def reflect(column: Matrix, side: Matrix, squares: Value) -> None:
        head, one = heads[0], zero.like(1)
        unwanted = Number(head.parts[1:]).squares_added_to(squares)
        # What is left alone is far below an epsilon of the matrix, and any other sum is far from underflow.
        is_done = is_within(unwanted, float(np.finfo(dtype).tiny) ** 0.75)
        length = copysign(arithmetic.sqrt(head.squares_added_to(squares)), head.real)
        lead = head + head.like(length)
        image, tau = either(is_done, head, head.like(-length)), either(is_done, zero, lead.over(length))
        factor = either(is_done, zero, one / lead)
        with in_groups(size - k, MOST_SIZE, group, thread(), threads) as rows:
            for (i, is_row), x in zip(rows, [column[i, 0] * factor for i, _ in rows]):
                with when(is_row & (i > 0)):
                    column[i, 0], side[i, _NORMAL] = either(i.eq(1), image, x), either(i.eq(1), one, x)
                    with when(i.eq(1)):
                        side[1, _TAUS] = tau

    def build() -> None:
        with item_of_workgroup() as number:
            work = Matrix.of(spec.work, buffers, dtype, number)
            column, side = work.at(k, k), work.at(k, size)
            squares = update_column(column, side, side[0, _TAUS])
            barrier()
            reflect(column, side, squares)

    return make_kernel(f"tridiagonal {dtype}: reflection", buffers, target, build, True, threads)


@kept
def pass_kernel(spec: Pass, target: Target) -> Kernel:
    dtype, size, k, buffers = spec.dtype, parameter(*spec.size), parameter(*spec.step), bindings(0)
    group, zero = loads_in_flight(dtype, target), Number.constant(0, dtype)

    def build() -> None:
        team, rest = Team(spec.levels, target), size - k - 1
        with team.item() as (item, is_real):
            work, j = Matrix.of(spec.work, buffers, dtype, item // rest), item % rest
            column, side, total = work.at(k + 1, k + 1 + j), work.at(k + 1, size), NumberVariable(zero)
            v_j, w_j = side[j, _OLD_NORMAL].conjugate(), side[j, _PARTNER].conjugate()
            span = team.size * group
            with loop((rest + span - 1) // span, most=MOST_SIZE // WORKGROUP_SIZE) as turn:
                wanted = [turn * span + team.size * lane + team.member for lane in range(group)]
                rows = [minimum(i, rest - 1) for i in wanted]
                # Both products are rounded before their sum, which keeps the matrix exactly Hermitian.
                changed = [column[i, 0] + -(side[i, _OLD_NORMAL] * w_j + side[i, _PARTNER] * v_j) for i in rows]
                for i, x, v in zip(wanted, changed, [side[i, _NORMAL] for i in rows]):
                    with when(is_real & (i < rest)):
                        column[i, 0] = x
                        total.set(total.get().plus(x.conjugate(), v))
            product = summed(team, total.get(), dtype)
            with when(is_real & team.member.eq(0)):
                side[j, _PRODUCT] = product

    return make_kernel(f"tridiagonal {dtype}: pass", buffers, target, build, is_trusted=True)
