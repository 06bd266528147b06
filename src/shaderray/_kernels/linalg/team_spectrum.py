"""The eigenvalues or the singular values of a small matrix, and their vectors, all by one workgroup.

It is Jacobi's method, with a team for each pair of columns. Everything is a loop, so the shader is quick to compile.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from shaderray._graph.dtypes import UINT32, real_dtype
from shaderray._graph.primitives import MOST_SMALL_COLUMNS, MOST_SMALL_ELEMENTS, Spectrum
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import float_format, scalar
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Matrix, bindings, item_of_workgroup, read
from shaderray._kernels.linalg.numbers import (
    Number,
    NumberVariable,
    SharedNumbers,
    either,
    is_emulated,
    larger,
    level_of,
    power_of_level,
    summed,
)
from shaderray._kernels.linalg.rotations import Rotation, Tolerance, opponents
from shaderray._kernels.program import Param, Program
from shaderray._kernels.team import Team
from shaderray._shader.control import Variable, loop, when
from shaderray._shader.ir import Like, Value, const, maximum, minimum, parameter, select
from shaderray._shader.math.arithmetic import multiply, sqrt
from shaderray._shader.math.floats import is_zero, power_of_two
from shaderray._shader.memory import Shared, barrier, storage_barrier, thread
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL, U32

_MOST_SWEEPS = 40
_ROW_BITS = MOST_SMALL_ELEMENTS.bit_length()


class TeamSpectrum(NamedTuple):
    """The work is the matrix over the product of the rotations. Without a `pitch` it is in the result, at `spare`."""

    wanted: Spectrum
    teams: int
    members: int
    pitch: int  # in workgroup memory
    matrix: Program
    rows: Param
    columns: Param
    spare: Param


class _SharedMatrix:
    def __init__(self, numbers: SharedNumbers, pitch: int) -> None:
        self._numbers, self._pitch = numbers, pitch

    def __getitem__(self, at: tuple[Like, Value]) -> Number:
        return self._numbers[at[1] * self._pitch + at[0]]

    def __setitem__(self, at: tuple[Like, Value], x: Number) -> None:
        self._numbers[at[1] * self._pitch + at[0]] = x


class _Workgroup:
    def __init__(self, spec: TeamSpectrum, target: Target, number: Value) -> None:
        self._spec, self._number, self._dtype, self._target = spec, number, spec.matrix.dtype, target
        self._m, self._n, self._threads = parameter(*spec.rows), parameter(*spec.columns), spec.teams * spec.members
        self._is_hermitian, self._has_vectors, _ = spec.wanted
        self._is_emulated = is_emulated(self._dtype, target)
        self._height, self._zero = self._m + self._n * self._has_vectors, Number.constant(0, self._dtype)
        self._buffers, self._tolerance = bindings(spec.matrix.inputs), Tolerance(self._dtype, self._is_hermitian)
        self._values = Shared("values", self._zero.real.type, 2 * spec.teams)  # of singular values, the squares
        self._order, self._notice = Shared("order", U32, 2 * spec.teams), Shared("notice", U32, 1)
        self._work: _SharedMatrix | Matrix
        if spec.pitch:
            self._work = _SharedMatrix(SharedNumbers("work", self._dtype, 2 * spec.teams * spec.pitch), spec.pitch)
        else:
            start = parameter(*spec.spare) + number * self._height * self._n
            self._work = Matrix(self._buffers[0], self._dtype, start, self._height)

    def _meet(self) -> None:
        if not self._spec.pitch:
            storage_barrier()
        barrier()

    @contextmanager
    def _share(self, count: Value, threads: int) -> Iterator[Value]:
        """Loop over this thread's share of a range, among so many neighbours."""
        with loop((count + (threads - 1)) // threads, most=2 * MOST_SMALL_ELEMENTS // threads) as turn:
            i = turn * threads + thread() % threads
            with when(i < count):
                yield i

    def _post_largest(self, word: Value) -> None:
        team = Team(self._threads.bit_length() - 1, self._target, threads=self._threads)
        found = scalar(team.total(word, UINT32, larger))
        with when(thread().eq(0)):
            self._notice[0] = found

    def _largest(self, word: Value) -> Value:
        """Return the largest of the threads' words, such that a branch on it may hold barriers."""
        self._post_largest(word)
        return self._notice.uniform(0)

    def load(self) -> Value:
        """Scale the matrix to elements near 1. Return the level of the largest, as it was."""
        work, m, level = self._work, self._m, Variable(const(U32, 0))
        with self._share(m * self._n, self._threads) as k:
            i, j = k // self._n, k % self._n
            at = (maximum(i, j), minimum(i, j)) if self._is_hermitian else (i, j)
            x = read(self._spec.matrix, self._buffers, self._number, *at)
            if self._is_hermitian:
                x = either(i > j, x, either(i.eq(j), x.like(x.real), x.conjugate()))
            work[i, j] = x
            level.set(maximum(level.get(), level_of(*x.parts)))
        largest = self._largest(level.get())
        factor = power_of_two(-power_of_level(largest, self._dtype), self._zero.real)
        with self._share(self._height * self._n, self._threads) as k:
            i, j = k // self._n, k % self._n
            work[i, j] = either(i < m, work[i, j].scaled(factor), either(i.eq(m + j), self._zero.like(1), self._zero))
        self._meet()
        return largest

    def _inner_products(self, pairs: list[tuple[Value, Value]]) -> list[Number]:
        """Return this thread's share of each."""
        totals = [NumberVariable(self._zero) for _ in pairs]
        with self._share(self._m, self._spec.members) as i:
            found = {j: self._work[i, j] for j in dict.fromkeys(chain(*pairs))}
            for total, (p, q) in zip(totals, pairs):
                total.set(total.get().plus(found[p].conjugate(), found[q]))
        return [total.get() for total in totals]

    def _block(self, p: Value, q: Value) -> tuple[Number, Number, Number]:
        """Return `a`, `b` and `g` of the matrix `[[a, g], [g', b]]` that a rotation is to make diagonal."""
        work, members, zero = self._work, self._spec.members, self._zero
        if self._is_hermitian:
            return work[p, p], work[q, q], work[p, q]
        team = Team(members.bit_length() - 1, self._target, threads=self._threads)
        if self._is_emulated:  # one after another, in a third of the code
            found = [NumberVariable(zero) for _ in range(3)]
            with loop(3, most=3) as turn:
                (part,) = self._inner_products([(select(turn.eq(1), q, p), select(turn.eq(0), p, q))])
                for variable, x in zip(found, [found[1].get(), found[2].get(), summed(team, part, self._dtype)]):
                    variable.set(x)
            return found[0].get(), found[1].get(), found[2].get()
        *squares, inner = self._inner_products([(p, p), (q, q), (p, q)])
        a, b = (zero.like(summed(team, Number((x.real,)), real_dtype(self._dtype)).real) for x in squares)
        return a, b, summed(team, inner, self._dtype)

    def _rotate(self, round: Value, worst: Value) -> Value:
        """Rotate this team's pair of the round, and return its excess. Of an odd number, one column has no opponent."""
        work, n, members, table = self._work, self._n, self._spec.members, thread() // self._spec.members
        p, wanted = opponents(round, minimum(table, (n - 1) // 2), n + n % 2)
        q, is_seated = minimum(wanted, n - 1), table <= (n - 1) // 2
        (a, b, g), is_pair = self._block(p, q), is_seated & (wanted < n)
        is_due = is_pair & self._tolerance.is_due(a.real, b.real, g, worst)
        rotation = Rotation.clearing(a.real, b.real, g, is_due)
        diagonal = rotation.of_diagonal(a, b)
        if self._is_hermitian:
            self._meet()
        with when(is_seated & (thread() % members).eq(0)):
            self._values[p], self._values[wanted] = (x.real for x in diagonal)
        with when(is_due), self._share(self._height, members) as i:
            work[i, p], work[i, q] = rotation.of_row(work[i, p], work[i, q])
        self._meet()
        if self._is_hermitian:
            with when(is_due), self._share(n, members) as j:
                for row, x, own in zip((p, q), rotation.of_column(work[p, j], work[q, j]), diagonal):
                    work[row, j] = either(j.eq(row), own, either(j.eq(p) | j.eq(q), self._zero, x))
            self._meet()
        return select(is_pair, self._tolerance.excess(a.real, b.real, g), 0)

    def sweep(self) -> Value:
        """Tell whether the sweeps have failed to converge. Each knows the worst excess of the one before."""
        with when(thread().eq(0)):
            self._notice[0] = const(U32, 0)
        with loop(_MOST_SWEEPS, most=_MOST_SWEEPS) as number:
            worst = self._notice.uniform(0)
            with when(number.eq(0) | self._tolerance.is_clear(worst)):
                excess = Variable(const(U32, 0))
                with loop((self._n + 1) // 2 * 2 - 1, most=MOST_SMALL_COLUMNS) as round:
                    excess.set(maximum(excess.get(), self._rotate(round, worst)))
                self._post_largest(excess.get())
        return self._tolerance.is_clear(self._notice.uniform(0))

    def sort(self) -> None:
        """Count the values that come before each, which gives each place to one even among NaNs."""
        rank, own, place = float_format(self._dtype).rank, thread(), Variable(const(U32, 0))
        with when(own < self._n):
            with loop(self._n, most=MOST_SMALL_COLUMNS) as j:
                other, key = rank(self._values[j].bits), rank(self._values[own].bits)
                is_before = other < key if self._is_hermitian else key < other
                place.set(place.get() + (is_before | other.eq(key) & (j < own)).to(U32))
            self._order[place.get()] = own
        barrier()

    def _replace_column(self, k: Value) -> None:
        """Make column `k` of `U` from the axis that those before it cover least, by Gram-Schmidt, twice."""
        work, m, order, zero = self._work, self._m, self._order, self._zero
        own, best, shares = order[k], Variable(const(U32, 0)), SharedNumbers("shares", self._dtype, MOST_SMALL_COLUMNS)
        with self._share(m, self._threads) as i:
            covered = Variable(zero.real)
            with loop(k, most=MOST_SMALL_COLUMNS) as j:
                covered.set(work[i, order[j]].squares_added_to(covered.get()))
            best.set(maximum(best.get(), ~level_of(covered.get()) >> _ROW_BITS << _ROW_BITS | i))
        axis = self._largest(best.get()) & (1 << _ROW_BITS) - 1
        with self._share(m, self._threads) as i:
            work[i, own] = either(i.eq(axis), zero.like(1), zero)
        with loop(2, most=2):
            self._meet()
            with when(thread() <= k):
                total = NumberVariable(zero)
                with loop(m, most=MOST_SMALL_ELEMENTS) as i:
                    total.set(total.get().plus(work[i, order[thread()]].conjugate(), work[i, own]))
                shares[thread()] = total.get()
            self._meet()
            with self._share(m, self._threads) as i:
                rest = NumberVariable(work[i, own])
                with loop(k, most=MOST_SMALL_COLUMNS) as j:
                    rest.set(rest.get().minus(shares[j], work[i, order[j]]))
                work[i, own] = rest.get().over(sqrt(shares[k].real))  # the second time, the length hardly changes
        self._meet()

    def normalise(self) -> None:
        """Turn the columns into those of `U`."""
        with self._share(self._m * self._n, self._threads) as k:
            i, j = k % self._m, k // self._m
            length = sqrt(self._values[j])
            self._work[i, j] = either(is_zero(length), self._zero, self._work[i, j].over(length))
        self._meet()

    def complete(self) -> None:
        """Replace the columns past the rank, which were left alone and are not orthogonal."""
        counts = (thread() < self._n) & self._tolerance.counts(
            self._values[self._order[minimum(thread(), self._n - 1)]]
        )
        rank = self._largest(select(counts, thread() + 1, 0))
        with loop(self._n, most=MOST_SMALL_COLUMNS) as k, when(k >= rank):
            self._replace_column(k)

    def store(self, level: Value, is_moving: Value) -> None:
        m, n, work, zero, layout = self._m, self._n, self._work, self._zero, float_format(self._dtype)
        first = m if self._is_hermitian else const(U32, 0)  # of the rows that are wanted
        count = (m + n - first) * n * self._has_vectors
        out = Matrix(self._buffers[0], self._dtype, self._number * (n + count + 1), 0)
        with when(thread() < n):
            value, unit = (
                self._values[self._order[thread()]],
                power_of_two(power_of_level(level, self._dtype), zero.real),
            )
            out[thread(), 0] = zero.like(multiply(value if self._is_hermitian else sqrt(value), unit))
        if self._has_vectors:
            with self._share(count, self._threads) as k:
                i, j = k // n + first, k % n
                is_turned = (i >= m) & const(BOOL, not self._is_hermitian)
                x = work[select(is_turned, m + j, i), self._order[select(is_turned, i - m, j)]]
                out[n + k, 0] = either(is_turned, x.conjugate(), x)
        with when(thread().eq(0)):
            is_infinite = level >= layout.infinity >> layout.width - 32
            out[n + count, 0] = either(is_moving | is_infinite, zero.like(1), zero)


@kept
def team_spectrum_kernel(spec: TeamSpectrum, target: Target) -> Kernel:
    def build() -> None:
        with item_of_workgroup() as number:
            workgroup = _Workgroup(spec, target, number)
            level, is_moving = workgroup.load(), workgroup.sweep()
            workgroup.sort()
            if spec.wanted.has_vectors and not spec.wanted.is_hermitian:
                workgroup.normalise()
                if spec.wanted.is_complete:
                    workgroup.complete()
            workgroup.store(level, is_moving)

    name = f"{'eigh' if spec.wanted.is_hermitian else 'svd'} {spec.matrix.dtype}, by teams: {spec.matrix.describe()}"
    return make_kernel(name, bindings(spec.matrix.inputs), target, build, True, spec.teams * spec.members)
