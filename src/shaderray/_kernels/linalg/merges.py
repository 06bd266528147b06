"""The eigenvalues of a real tridiagonal matrix, by Cuppen's divide and conquer, with Gu and Eisenstat's vectors.

The matrix is torn into single elements, and neighbouring parts are merged until one is left. In the eigenvectors of two
parts their union is `diag(poles) + u u'`, whose eigenvalues are the roots of `1 + sum(u**2 / (poles - x))`. The
elements of `u` are called pulls. A root is held as an offset from its nearer pole, so all gaps are accurate.

LAPACK first takes out equal poles and tiny pulls, which leaves sizes that depend on the data. Here the poles are moved
apart, and the pulls away from zero, by far less than an epsilon of the matrix. Its largest element was near 1.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from shaderray._graph.dtypes import UINT32, DType, real_dtype
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, float_format, scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import MOST_SIZE, Block, Matrix, bindings, item_of_thread
from shaderray._kernels.linalg.numbers import Number, summed
from shaderray._kernels.program import Param
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Value, const, fma, maximum, minimum, opaque, parameter, select
from shaderray._shader.math.arithmetic import add, divide, multiply, sqrt, subtract
from shaderray._shader.math.floats import choose, copysign, is_negative, is_within, is_zero, magnitude, negate_where
from shaderray._shader.memory import WORKGROUP_SIZE
from shaderray._shader.target import Target
from shaderray._shader.types import U32

# The columns of the table. For each eigenvalue of a part: it, and the first and last elements of its vector.
VALUE, _FIRST, _LAST = 0, 1, 2
_COUPLING = 3  # the element of the matrix that joins a row to the one above
_POLE, _PULL, _SOURCE = 4, 5, 6  # in the order of the poles; the source is a pole's place among the values
_END = 7  # the first element of a pole's vector if it is from the first part, and otherwise the last
_ORIGIN, _OFFSET = 8, 9  # of a root
MIXTURES = 10  # from here on, the vectors of each merge in terms of those of its parts, as blocks on a diagonal

_LEAST_PULL, _SPACING = 2.0**-8, 2.0**-15  # in epsilons
_FARTHEST = 2.0**20  # of the last root from its pole

Stage: TypeAlias = Literal["poles", "roots", "pulls", "ends", "vectors"]  # "vectors" finds the ends too


class Tear(NamedTuple):
    dtype: DType  # of the matrix; the table is real
    table: Block
    matrix: Block
    size: Param


class Merge(NamedTuple):
    """Merges parts of `half` rows, a power of two. The last part may be shorter, and may have no neighbour."""

    stage: Stage
    dtype: DType
    table: Block
    size: Param
    half: Param
    levels: Param


@kept
def tear_kernel(spec: Tear, target: Target) -> Kernel:
    size, buffers, dtype = parameter(*spec.size), bindings(1), real_dtype(spec.dtype)

    def build() -> None:
        with item_of_thread() as item:
            matrix, i = Matrix.of(spec.matrix, buffers, spec.dtype, item // size), item % size
            above = choose(i.eq(0), 0, matrix[i, maximum(i, 1) - 1].real)
            below = choose(i.eq(size - 1), 0, matrix[minimum(i + 1, size - 1), i].real)
            value, one = subtract(matrix[i, i].real, add(magnitude(above), magnitude(below))), const(above.type, 1)
            for column, x in ((VALUE, value), (_FIRST, one), (_LAST, one), (_COUPLING, above)):
                Matrix.of(spec.table, buffers, dtype, item // size)[i, column] = Number((x,))

    return make_kernel(f"eigenvalues {dtype}: tear", buffers, target, build, is_trusted=True)


class _Member:
    """A thread of the team that has place `own` in a merge. Places count from the start of the merge."""

    def __init__(self, spec: Merge, team: Team, table: Matrix, row: Value, is_real: Value) -> None:
        size, self._half = parameter(*spec.size), parameter(*spec.half)
        self._start, self._dtype, self._team, self._is_real = row & -(self._half * 2), spec.dtype, team, is_real
        self._table, self.own = table.at(self._start, 0), row - self._start
        self._count, self._eps = minimum(self._half * 2, size - self._start), float(np.finfo(spec.dtype).eps)
        self._last, self._zero = self._count - 1, Number.constant(0, spec.dtype).real
        self._coupling = choose(self._count <= self._half, 0, self._get(minimum(self._half, self._last), _COUPLING))

    def _get(self, i: Value, column: int) -> Value:
        return self._table[i, column].real

    def _place(self, i: Value, column: int) -> Value:
        return minimum(self._table.word(i, column), self._last)

    @contextmanager
    def _places(self) -> Iterator[tuple[Value, Value]]:
        """Loop over this thread's share of the places, and yield each with whether it exists."""
        team = self._team
        with loop(self._half * 2 // team.size, most=MOST_SIZE // WORKGROUP_SIZE) as turn:
            yield minimum(turn * team.size + team.member, self._last), turn * team.size + team.member < self._count

    def _sums(self, count: int, factors: Callable[[Value], Sequence[tuple[Value, Value]]]) -> list[Value]:
        totals = [Variable(self._zero) for _ in range(count)]
        with self._places() as (i, exists):
            for total, (x, y) in zip(totals, factors(i)):
                total.set(choose(exists, fma(x, y, total.get()), total.get()))
        return [summed(self._team, Number((total.get(),)), self._dtype).real for total in totals]

    def _write(self, i: Value, found: dict[int, Value]) -> None:
        with when(self._is_real & self._team.member.eq(0)):
            for column, x in found.items():
                if x.type is U32:
                    self._table.set_word(i, column, x)
                else:
                    self._table[i, column] = Number((x,))

    def _gap(self, i: Value, j: Value) -> Value:
        """Return pole `i` less pole `j`. Both terms have one sign, so this is accurate however near they are."""
        apart = (i - j).signed.to(self._zero.type)
        return opaque(fma(apart, _SPACING * self._eps, subtract(self._get(i, _POLE), self._get(j, _POLE))))

    def poles(self) -> None:
        """Sort by counting, which gives each place to one pole even among NaNs."""
        own, rank, layout = self.own, Variable(const(U32, 0)), float_format(self._dtype)
        value, is_first = self._get(own, VALUE), own < self._half
        with self._places() as (i, exists):
            other, key = layout.rank(self._get(i, VALUE).bits), layout.rank(value.bits)
            rank.set(rank.get() + (exists & ((other < key) | other.eq(key) & (i < own))).to(U32))
        place = scalar(self._team.total(rank.get(), UINT32, lambda a, b: scalar(a) + scalar(b)))
        first, last = self._get(own, _FIRST), self._get(own, _LAST)
        inner = choose(is_first, last, negate_where(is_negative(self._coupling), first))
        pull, least = multiply(inner, sqrt(magnitude(self._coupling))), _LEAST_PULL * self._eps
        pull = choose(is_within(pull, least), least, pull)
        self._write(place, {_POLE: value, _PULL: pull, _SOURCE: own, _END: choose(is_first, first, last)})

    def roots(self) -> None:
        """Bisect the bits of the offset. The first turn tries the middle between two poles, to choose the origin."""
        own, layout, is_last = self.own, float_format(self._dtype), self.own.eq(self._last)
        middle = choose(is_last, _FARTHEST, multiply(self._gap(minimum(own + 1, self._last), own), 0.5))
        low, high, origin = Variable(const(layout.word, layout.implicit)), Variable(middle.bits), Variable(own)
        with loop(layout.width, most=layout.width) as turn:
            tried, at = select(turn.eq(0), high.get(), low.get() + high.get() >> 1), origin.get()
            offset = negate_where(at.ne(own), tried.bitcast(layout.float))

            def term(i: Value) -> list[tuple[Value, Value]]:
                """The function is multiplied by the offset, which keeps its terms within range."""
                pull = self._get(i, _PULL)
                return [(multiply(pull, pull), divide(offset, subtract(self._gap(i, at), offset)))]

            is_past = ~is_negative(add(offset, *self._sums(1, term)))
            origin.set(select(turn.eq(0) & ~is_past & ~is_last, own + 1, at))
            low.set(select(turn.eq(0) | is_past, low.get(), tried))
            high.set(select(is_past, tried, high.get()))
        offset = negate_where(origin.get().ne(own), high.get().bitcast(layout.float))
        self._write(own, {_ORIGIN: origin.get(), _OFFSET: offset})

    def pulls(self) -> None:
        """Find the pulls for which the rounded roots are exact, by Loewner's formula. That makes vectors orthogonal."""
        own, product = self.own, Variable(const(self._zero.type, 1))
        with self._places() as (j, exists):
            to_root = add(self._gap(self._place(j, _ORIGIN), own), self._get(j, _OFFSET))
            to_pole = choose(j.eq(self._last), 1, self._gap(minimum(j + (j >= own).to(U32), self._last), own))
            product.set(choose(exists, multiply(product.get(), divide(to_root, to_pole)), product.get()))

        def times(a: Element, b: Element) -> Element:
            return (Number.of(a, self._dtype) * Number.of(b, self._dtype)).element

        square = Number.of(self._team.total(product.get().bits, self._dtype, times), self._dtype).real
        self._write(own, {_PULL: copysign(sqrt(magnitude(square)), self._get(own, _PULL))})

    def vectors(self, are_stored: bool) -> None:
        """Parts that nothing couples are only sorted, so a diagonal matrix has exact results."""
        own, origin, offset = self.own, self._place(self.own, _ORIGIN), self._get(self.own, _OFFSET)
        is_apart = is_zero(self._coupling)

        def element(i: Value) -> Value:
            x = multiply(self._get(i, _PULL), divide(offset, subtract(self._gap(i, origin), offset)))
            return choose(is_apart, select(i.eq(own), const(x.type, 1), 0), x)

        def terms(i: Value) -> list[tuple[Value, Value]]:
            x, end, is_first = element(i), self._get(i, _END), self._place(i, _SOURCE) < self._half
            return [(x, x), (x, choose(~is_first, 0, end)), (x, choose(is_first, 0, end))]

        squares, first, last = self._sums(3, terms)
        length = sqrt(squares)
        # The spacing is left out of the value, which must then be kept between its poles to stay in order.
        value, rank = add(self._get(origin, _POLE), offset), float_format(self._dtype).rank
        below, above = self._get(own, _POLE), self._get(minimum(own + 1, self._last), _POLE)
        value = choose((own < self._last) & (rank(above.bits) < rank(value.bits)), above, value)
        value = choose(is_apart | (rank(value.bits) < rank(below.bits)), below, value)
        self._write(own, {VALUE: value, _FIRST: divide(first, length), _LAST: divide(last, length)})
        if are_stored:
            with self._places() as (i, exists), when(exists & self._is_real):
                mixtures = self._table.at(0, MIXTURES + self._start)
                mixtures[self._place(i, _SOURCE), own] = Number((divide(element(i), length),))


@kept
def merge_kernel(spec: Merge, target: Target) -> Kernel:
    size, buffers = parameter(*spec.size), bindings(0)

    def build() -> None:
        team = Team(spec.levels, target)
        with team.item() as (item, is_real):
            member = _Member(spec, team, Matrix.of(spec.table, buffers, spec.dtype, item // size), item % size, is_real)
            if spec.stage in ("ends", "vectors"):
                member.vectors(are_stored=spec.stage == "vectors")
            else:
                {"poles": member.poles, "roots": member.roots, "pulls": member.pulls}[spec.stage]()

    return make_kernel(f"eigenvalues {spec.dtype}: {spec.stage}", buffers, target, build, is_trusted=True)
