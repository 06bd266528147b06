"""Householder's reflections, with LAPACK's signs: of a panel by a workgroup, and of a small matrix by one thread."""

from functools import reduce
from typing import NamedTuple

from shaderray._graph.dtypes import UINT32, DType
from shaderray._graph.primitives import MOST_REFLECTED_ROWS
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import float_format, scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_thread, item_of_workgroup, read
from shaderray._kernels.linalg.numbers import (
    Number,
    NumberVariable,
    SharedNumbers,
    either,
    in_groups,
    larger,
    level_of,
    loads_in_flight,
    power_of_level,
    summed,
)
from shaderray._kernels.program import Param, Program
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, maximum, minimum, parameter, select
from shaderray._shader.math import arithmetic
from shaderray._shader.math.floats import copysign, power_of_two
from shaderray._shader.memory import barrier, storage_barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import U32


class Panel(NamedTuple):
    dtype: DType
    width: int  # the most that `size` can be
    threads: int
    panel: Block
    taus: Block
    rows: Param
    size: Param


class SmallQR(NamedTuple):
    rows: int
    columns: int
    matrix: Program


class SmallQ(NamedTuple):
    dtype: DType
    rows: int
    columns: int  # of the matrix that was factored
    wanted: Param  # columns of Q


class _Reflection:
    """Takes a column to a real multiple of its first axis. `level` is that of the elements below its `head`.

    Past the rank of a matrix its columns dwindle to subnormals. Scaled by `unit`, they keep Q orthogonal.
    """

    def __init__(self, head: Number, level: Value, dtype: DType) -> None:
        layout, self._head = float_format(dtype), head
        unwanted = maximum(level, level_of(head.parts[1])) if dtype.kind == "c" else level
        self._is_done = unwanted < (layout.implicit if layout.width == 32 else 1)  # float32 subnormals may be flushed
        self._exponent = power_of_level(maximum(unwanted, level_of(head.real)), dtype)
        self.unit = power_of_two(-self._exponent, head.real)

    def finish(self, squares: Value) -> tuple[Number, Number, Number]:
        """Return the head's image, `tau`, and the factor that makes the normal of the elements below, times `unit`.

        `squares` sums those elements' squares.
        """
        head, first = self._head, self._head.scaled(self.unit)
        length = copysign(arithmetic.sqrt(first.squares_added_to(squares)), head.real)
        lead, zero = first + first.like(length), head.like(0)
        image = head.like(-arithmetic.multiply(length, power_of_two(self._exponent, length)))
        results = (head, image), (zero, lead.over(length)), (zero, head.like(1) / lead)
        image, tau, factor = (either(self._is_done, *pair) for pair in results)
        return image, tau, factor


@kept
def panel_kernel(spec: Panel, target: Target) -> Kernel:
    """Each column has a team. All read the present column as it is, so it becomes a normal only at the end."""
    (dtype, width, threads), most_rows = spec[:3], MOST_REFLECTED_ROWS
    rows, size, buffers = parameter(*spec.rows), parameter(*spec.size), bindings(0)
    group, members, zero = loads_in_flight(dtype, target), threads // width, Number.constant(0, dtype)
    heads, lengths = SharedNumbers("heads", dtype, width), SharedNumbers("lengths", dtype, 1)

    def level_below(panel: Matrix, k: Value) -> Value:
        level = Variable(const(U32, 0))
        with in_groups(rows - k - 1, most_rows, min(group, 4), thread(), threads) as terms:
            for x in [panel[k + 1 + i, k] for i, _ in terms]:
                level.set(maximum(level.get(), level_of(*x.parts)))
        return scalar(Team(threads.bit_length() - 1, target, threads=threads).total(level.get(), UINT32, larger))

    def factor(panel: Matrix, taus: Matrix) -> None:
        team, own = Team(members.bit_length() - 1, target, threads=threads), thread() // members
        column, own_unit, own_factor = minimum(own, size - 1), Variable(zero.real), NumberVariable(zero)
        with loop(size, most=width) as k:
            with when(team.member.eq(0)):
                heads[own] = panel[k, column]
            level, below = level_below(panel, k), rows - k - 1
            barrier()
            reflection, head, total = _Reflection(heads[k], level, dtype), heads[own], NumberVariable(zero)
            unit = reflection.unit
            with when((own >= k) & (own < size)), in_groups(below, most_rows, group, team.member, members) as terms:
                part = zero
                for x, y, is_term in [(panel[k + 1 + i, k], panel[k + 1 + i, own], is_term) for i, is_term in terms]:
                    y = y.scaled(select(own.eq(k), unit, 1))
                    part = either(is_term, part.plus(x.scaled(unit).conjugate(), y), part)
                total.set(total.get() + part)
            product = summed(team, total.get(), dtype)
            with when(own.eq(k) & team.member.eq(0)):
                lengths[0] = product
            barrier()
            image, tau, to_normal = reflection.finish(lengths[0].real)
            multiple = tau.conjugate() * head.plus(to_normal.conjugate(), product)
            with when(own.eq(k)):
                own_unit.set(unit)
                own_factor.set(to_normal)
                with when(team.member.eq(0)):
                    panel[k, k], taus[k, 0] = image, tau
            with when((own > k) & (own < size) & ~tau.is_zero()):
                with when(team.member.eq(0)):
                    panel[k, own] = head + -multiple
                step = multiple * to_normal
                with in_groups(below, most_rows, group, team.member, members) as terms:
                    moved = [panel[k + 1 + i, own].minus(step, panel[k + 1 + i, k].scaled(unit)) for i, _ in terms]
                    for x, (i, is_term) in zip(moved, terms):
                        with when(is_term):
                            panel[k + 1 + i, own] = x
            storage_barrier()
            barrier()
        with when(own < size), in_groups(rows - own - 1, most_rows, group, team.member, members) as terms:
            for x, (i, is_term) in zip([panel[own + 1 + i, own] for i, _ in terms], terms):
                with when(is_term):
                    panel[own + 1 + i, own] = x.scaled(own_unit.get()) * own_factor.get()

    def build() -> None:
        with item_of_workgroup() as number:
            factor(*(Matrix.of(block, buffers, dtype, number) for block in (spec.panel, spec.taus)))

    return make_kernel(f"QR panel {dtype}", buffers, target, build, True, threads)


def _reflected(column: list[Number], normal: list[Number], tau: Number) -> list[Number]:
    """Reflect the end of a column. The `normal` lacks its first element, which is 1."""
    k = len(column) - len(normal) - 1
    total, below = column[k], column[k + 1 :]
    for v, x in zip(normal, below):
        total = total.plus(v.conjugate(), x)
    multiple = either(tau.is_zero(), tau, tau * total)
    return [*column[:k], column[k] + -multiple, *(x.minus(multiple, v) for v, x in zip(normal, below))]


def reflections_of(columns: list[list[Number]], dtype: DType) -> tuple[list[list[Number]], list[Number]]:
    """Return the packed columns of a matrix that is in registers, and the taus."""
    work, taus = [column.copy() for column in columns], list[Number]()
    for k in range(min(len(work), len(work[0]))):
        below, squares = work[k][k + 1 :], Number.constant(0, dtype).real
        if not below and dtype.kind == "f":
            return work, [*taus, Number.constant(0, dtype)]
        level = reduce(maximum, (level_of(*x.parts) for x in below), const(U32, 0))
        reflection = _Reflection(work[k][k], level, dtype)
        below = [x.scaled(reflection.unit) for x in below]
        for x in below:
            squares = x.squares_added_to(squares)
        image, tau, to_normal = reflection.finish(squares)
        normal = [x * to_normal for x in below]
        work[k][k:] = image, *normal
        work[k + 1 :] = [_reflected(column, normal, tau.conjugate()) for column in work[k + 1 :]]
        taus.append(tau)
    return work, taus


def column_of_q(packed: list[list[Number]], taus: list[Number], j: Value, scales: list[Number]) -> list[Number]:
    """Return column `j` of the product of the reflections, times `scales[j]`."""
    column = [either(j.eq(i), scale, scale.like(0)) for i, scale in enumerate(scales)]
    for k in reversed(range(min(len(taus), len(column) - (len(column[0].parts) == 1)))):
        column = _reflected(column, packed[k][k + 1 :], taus[k])
    return column


@kept
def small_qr_kernel(spec: SmallQR, target: Target) -> Kernel:
    (m, n), dtype, buffers = spec[:2], spec.matrix.dtype, bindings(spec.matrix.inputs)

    def build() -> None:
        with item_of_thread() as number:
            out = Matrix(buffers[0], dtype, number * (m * n + min(m, n)), m)
            given = [[read(spec.matrix, buffers, number, i, j) for i in range(m)] for j in range(n)]
            packed, taus = reflections_of(given, dtype)
            for j, column in enumerate([*packed, taus]):
                for i, x in enumerate(column):
                    out[i, j] = x

    return make_kernel(f"QR {dtype}, {m}x{n}: {spec.matrix.describe()}", buffers, target, build, is_trusted=True)


@kept
def small_q_kernel(spec: SmallQ, target: Target) -> Kernel:
    (dtype, m, n), wanted, buffers = spec[:3], parameter(*spec.wanted), bindings(1)

    def build() -> None:
        with item_of_thread() as number:
            both, count = Matrix(buffers[1], dtype, number * (m * n + min(m, n)), m), min(m, n)
            packed, taus = [[both[i, k] for i in range(m)] for k in range(count)], [both[k, n] for k in range(count)]
            with loop(wanted, most=m) as j:
                for i, x in enumerate(column_of_q(packed, taus, j, [Number.constant(1, dtype)] * m)):
                    Matrix(buffers[0], dtype, number * wanted * m, m)[i, j] = x

    return make_kernel(f"Q of QR {dtype}, {m}x{n}", buffers, target, build, is_trusted=True)
