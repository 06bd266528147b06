"""The eigenvalues or the singular values of a small square matrix, and their vectors, all by one thread."""

from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple, TypeAlias

from shaderray._graph.dtypes import DType
from shaderray._graph.primitives import Spectrum
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import float_format
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Matrix, bindings, item_of_thread, read
from shaderray._kernels.linalg.numbers import Number, NumberVariable, either, level_of, power_of_level
from shaderray._kernels.linalg.qr import column_of_q, reflections_of
from shaderray._kernels.linalg.rotations import Rotation, Tolerance
from shaderray._kernels.program import Program
from shaderray._shader.control import Variable, loop, loop_while
from shaderray._shader.ir import Value, const, maximum
from shaderray._shader.math.arithmetic import multiply, sqrt
from shaderray._shader.math.floats import copysign, is_finite, power_of_two
from shaderray._shader.target import Target
from shaderray._shader.types import BOOL

_MOST_SWEEPS = 24

Columns: TypeAlias = list[list[Number]]


class SmallSpectrum(NamedTuple):
    size: int
    wanted: Spectrum
    matrix: Program


def _inner(x: list[Number], y: list[Number]) -> Number:
    return reduce(lambda total, k: total.plus(x[k].conjugate(), y[k]), range(1, len(x)), x[0].conjugate() * y[0])


def _rotate(a: Columns, vectors: Columns, p: int, q: int, dtype: DType, is_hermitian: bool) -> Value:
    """Rotate two columns, and tell whether that was clearly needed."""
    tolerance, zero = Tolerance(dtype, is_hermitian), Number.constant(0, dtype)
    first, second, g = (a[j][i] if is_hermitian else _inner(a[i], a[j]) for i, j in ((p, p), (q, q), (p, q)))
    rotation = Rotation.clearing(first.real, second.real, g, tolerance.is_due(first.real, second.real, g))
    for columns in (a, vectors) if vectors else (a,):
        for i in range(len(a)):
            columns[p][i], columns[q][i] = rotation.of_row(columns[p][i], columns[q][i])
    if is_hermitian:
        for i in range(len(a)):
            a[i][p], a[i][q] = a[p][i].conjugate(), a[q][i].conjugate()
        (a[p][p], a[q][q]), a[p][q], a[q][p] = rotation.of_diagonal(first, second), zero, zero
    return tolerance.is_clear(tolerance.excess(first.real, second.real, g))


def _swept(given: dict[tuple[int, int], Number], spec: SmallSpectrum) -> tuple[Columns, Columns, Value]:
    """Return the matrix after all sweeps, the product of the rotations, and whether more are needed."""
    n, (is_hermitian, has_vectors, _), dtype = spec.size, spec.wanted, spec.matrix.dtype
    matrix = {at: NumberVariable(x) for at, x in given.items()}
    vectors = [[NumberVariable(Number.constant(i == j, dtype)) for i in range(n)] for j in range(n * has_vectors)]

    def present() -> tuple[Columns, Columns]:
        a = [
            [matrix[i, j].get() if (i, j) in matrix else matrix[j, i].get().conjugate() for i in range(n)]
            for j in range(n)
        ]
        return a, [[x.get() for x in column] for column in vectors]

    # Neighbours are rotated, and then all but one of an even number change seats. So the code has just one round.
    seats = [0] * (1 - n % 2) + [*range(2 - n % 2, n), 1 - n % 2]
    rounds, is_moving = n - 1 + n % 2, Variable(const(BOOL, True))
    with loop_while(is_moving, _MOST_SWEEPS, most=_MOST_SWEEPS):
        is_moving.set(const(BOOL, False))
        with loop(rounds, most=rounds):
            a, turned = present()
            needed = [_rotate(a, turned, p, p + 1, dtype, is_hermitian) for p in range(0, n - 1, 2)]
            is_moving.set(reduce(or_, needed, is_moving.get()))
            for (i, j), variable in matrix.items():
                variable.set(a[seats[j]][seats[i] if is_hermitian else i])
            for j, column in enumerate(vectors):
                for variable, x in zip(column, turned[seats[j]]):
                    variable.set(x)
    return *present(), is_moving.get()


def _sort(records: Columns, dtype: DType, is_descending: bool) -> None:
    """Sort by the first number of each, keeping the order of equals."""
    for k in chain(*(reversed(range(stop)) for stop in range(len(records)))):
        one, other = (float_format(dtype).rank(record[0].real.bits) for record in records[k : k + 2])
        is_crossed, pairs = one < other if is_descending else other < one, list(zip(*records[k : k + 2]))
        records[k : k + 2] = [either(is_crossed, b, a) for a, b in pairs], [either(is_crossed, a, b) for a, b in pairs]


def _write_normalised(orthogonal: Columns, out: Matrix, dtype: DType) -> None:
    """Write unit columns, in C order. Reflections give them in the place of those past the rank too."""
    n, (packed, taus) = len(orthogonal), reflections_of(orthogonal, dtype)
    signs = [
        column[j].like(copysign(Number.constant(1, dtype).real, column[j].real)) for j, column in enumerate(packed)
    ]
    with loop(n, most=n) as j:
        for i, x in enumerate(column_of_q(packed, taus, j, signs)):
            out[j, i] = x


@kept
def small_spectrum_kernel(spec: SmallSpectrum, target: Target) -> Kernel:
    n, (is_hermitian, has_vectors, _), dtype = spec.size, spec.wanted, spec.matrix.dtype
    buffers, zero = bindings(spec.matrix.inputs), Number.constant(0, dtype)

    def solve(number: Value) -> None:
        places = [(i, j) for j in range(n) for i in range(j if is_hermitian else 0, n)]
        given = {at: read(spec.matrix, buffers, number, *at) for at in places}
        parts = [part for x in given.values() for part in x.parts]
        exponent = power_of_level(reduce(maximum, map(level_of, parts)), dtype)
        unit, inverse = power_of_two(exponent, zero.real), power_of_two(-exponent, zero.real)
        a, vectors, is_moving = _swept({at: x.scaled(inverse) for at, x in given.items()}, spec)

        values = [a[j][j].real if is_hermitian else sqrt(_inner(a[j], a[j]).real) for j in range(n)]
        records = [[zero.like(x), *(vectors[j] + a[j] if has_vectors else ())] for j, x in enumerate(values)]
        _sort(records, dtype, is_descending=not is_hermitian)
        matrices = has_vectors * (1 if is_hermitian else 2)
        out = Matrix(buffers[0], dtype, number * (n + matrices * n * n + 1), n)
        for k, (value, *rest) in enumerate(records):
            out[k, 0] = zero.like(multiply(value.real, unit))
            for i, x in enumerate(rest[:n]):
                if is_hermitian:
                    out[k, 1 + i] = x
                else:
                    out[i, 1 + n + k] = x.conjugate()
        if matrices == 2:
            _write_normalised([record[n + 1 :] for record in records], out.at(0, 1), dtype)
        is_wrong = reduce(or_, (~is_finite(part) for part in parts), is_moving)
        out[0, 1 + matrices * n] = either(is_wrong, zero.like(1), zero)

    def build() -> None:
        with item_of_thread() as number:
            solve(number)

    name = f"{'eigh' if is_hermitian else 'svd'} {dtype}, {n}x{n}: {spec.matrix.describe()}"
    return make_kernel(name, buffers, target, build, is_trusted=True)
