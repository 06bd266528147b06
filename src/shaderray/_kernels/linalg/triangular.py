"""Solves with the triangle of one panel, in place. Each column of unknowns has a thread for each of its rows."""

from typing import Literal, NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_workgroup
from shaderray._kernels.linalg.numbers import Number, NumberVariable, SharedNumbers
from shaderray._kernels.program import Param
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, minimum, parameter, select
from shaderray._shader.memory import WORKGROUP_SIZE, Shared, barrier, storage_barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32

MOST_PARTS = 16

Form: TypeAlias = Literal[
    "lower",  # with ones on the diagonal, after the swaps of rows that `extra` lists
    "swaps",  # just those swaps
    "upper",
    "adjoint",  # of the upper triangle, whose diagonal is real
    # These turn the projections of columns on a panel's normals into the multiples of those to subtract. The triangle
    # holds the normals' inner products, and `extra` their factors. Both operands are sums of `parts` matrices.
    "first to last",
    "last to first",
]


class Triangular(NamedTuple):
    form: Form
    dtype: DType
    width: int  # the most that `size` can be
    unknowns: Block
    triangle: Block
    extra: Block
    size: Param
    columns: Param
    parts: Param


def _swapped(unknowns: Matrix, swaps: Matrix, size: Value, width: int, column: Value, is_real: Value) -> Number:
    """Do all of a panel's swaps at once. Return what lands in this thread's row, and store what leaves the panel."""
    row, partners = minimum(thread() % width, size - 1), Shared("partners", U32, width)
    with when(thread() < size):
        partners[thread()] = swaps.word(thread(), 0)
    barrier()
    partner = partners[row]
    sources = Variable(row), Variable(partner)
    with loop(size, most=width) as turn:
        one = size - 1 - turn
        other = partners[one]
        for source in sources:
            at = source.get()
            source.set(select(at.eq(one), other, select(at.eq(other), one, at)))
    arriving, leaving = (unknowns[source.get(), column] for source in sources)
    storage_barrier()
    with when(is_real & (partner >= size)):
        unknowns[partner, column] = leaving
    return arriving


@kept
def triangular_kernel(spec: Triangular, target: Target) -> Kernel:
    form, dtype, width = spec[:3]
    size, columns, parts = (parameter(*param) for param in spec[6:])
    buffers, at_once = bindings(max(spec.triangle.buffer, spec.extra.buffer)), WORKGROUP_SIZE // width
    is_reflecting, is_backward = form in ("first to last", "last to first"), form in ("upper", "last to first")
    triangle = SharedNumbers("triangle", dtype, width * (width + 1))  # the padding spreads a row over the banks
    solved = SharedNumbers("solved", dtype, WORKGROUP_SIZE)

    def summed(block: Block, number: Value, places: list[tuple[Value, Value]]) -> list[Number]:
        totals = [NumberVariable(Matrix.of(block, buffers, dtype, number * parts)[at]) for at in places]
        if is_reflecting:
            with loop(parts - 1, most=MOST_PARTS) as part:
                for total, at in zip(totals, places):
                    total.set(total.get() + Matrix.of(block, buffers, dtype, number * parts + part + 1)[at])
        return [total.get() for total in totals]

    def solve(number: Value, wanted: Value) -> None:
        own, team = thread() % width, thread() // width
        row, column, is_real = minimum(own, size - 1), minimum(wanted, columns - 1), (own < size) & (wanted < columns)
        unknowns, extra = (
            Matrix.of(spec.unknowns, buffers, dtype, number * parts),
            Matrix.of(spec.extra, buffers, dtype, number),
        )
        if form == "swaps":
            arriving = _swapped(unknowns, extra, size, width, column, is_real)
            with when(is_real):
                unknowns[row, column] = arriving
            return
        staged = [team + first for first in range(0, width, at_once)]
        for j, x in zip(staged, summed(spec.triangle, number, [(row, minimum(j, size - 1)) for j in staged])):
            if form == "adjoint":
                triangle[own * (width + 1) + j] = x.conjugate()
            else:
                triangle[j * (width + 1) + own] = x
        if form == "lower":
            value = NumberVariable(_swapped(unknowns, extra, size, width, column, is_real))
        else:
            value = NumberVariable(*summed(spec.unknowns, number, [(row, column)]))
            barrier()
        diagonal = extra[row, 0] if is_reflecting else triangle[row * (width + 2)]

        with loop(size, most=width) as turn:
            k = size - 1 - turn if is_backward else turn
            with when(own.eq(k)):
                x = value.get()
                if is_reflecting:
                    x = x * (diagonal if is_backward else diagonal.conjugate())
                elif form != "lower":
                    x = x.over(diagonal.real) if form == "adjoint" else x / diagonal
                solved[thread()] = x
            barrier()
            with when(own < k if is_backward else own > k):
                value.set(value.get().minus(triangle[k * (width + 1) + own], solved[team * width + k]))
        with when(is_real):
            unknowns[row, column] = solved[thread()]

    def build() -> None:
        groups = (columns + at_once - 1) // at_once
        with item_of_workgroup() as item:
            solve(item // groups, item % groups * at_once + thread() // width)

    return make_kernel(f"triangular solve {dtype}: {form}", buffers, target, build, is_trusted=True)
