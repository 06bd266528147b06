"""Cholesky's factorisation: of a block on the diagonal by a workgroup, and of a small matrix by one thread."""

from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.kernel import Kernel, make_kernel
from shaderray._kernels.linalg.blocks import Block, Matrix, bindings, item_of_thread, item_of_workgroup, read
from shaderray._kernels.linalg.numbers import Number, SharedNumbers, either
from shaderray._kernels.program import Param, Program
from shaderray._shader.control import loop, when
from shaderray._shader.ir import Value, minimum, parameter
from shaderray._shader.math.arithmetic import sqrt
from shaderray._shader.math.floats import choose, is_nan, is_negative
from shaderray._shader.memory import WORKGROUP_SIZE, barrier, thread
from shaderray._shader.target import Target


class Diagonal(NamedTuple):
    """The block's upper triangle becomes `U`, with `U' U` equal to it. Read by rows, that is the lower factor."""

    dtype: DType
    width: int  # the most that `size` can be
    block: Block
    size: Param


class SmallCholesky(NamedTuple):
    size: int
    matrix: Program


def _root(pivot: Value) -> Value:
    """A negative pivot stays on the diagonal, to be told from a NaN of the input."""
    return choose(is_negative(pivot) & ~is_nan(pivot), pivot, sqrt(pivot))


@kept
def diagonal_kernel(spec: Diagonal, target: Target) -> Kernel:
    """The square roots are left to the end, so that a step has one division to wait for, and one barrier."""
    dtype, width, size, buffers = spec.dtype, spec.width, parameter(*spec.size), bindings(0)
    work, pitch = SharedNumbers("work", dtype, width * (width + 1)), width + 1

    def build() -> None:
        with item_of_workgroup() as number:
            block, i = Matrix.of(spec.block, buffers, dtype, number), thread() % width
            columns = [thread() // width + first for first in range(0, width, WORKGROUP_SIZE // width)]
            for j in columns:
                work[j * pitch + i] = block[minimum(i, size - 1), minimum(j, size - 1)]
            barrier()
            with loop(size - 1, most=width) as k:
                with when(i > k):
                    factor = work[i * pitch + k].conjugate().over(work[k * pitch + k].real)
                    for j, x in [(j, work[j * pitch + i].minus(factor, work[j * pitch + k])) for j in columns]:
                        work[j * pitch + i] = x
                barrier()
            root = _root(work[i * pitch + i].real)
            for j in columns:
                with when((i <= j) & (j < size)):
                    x = work[j * pitch + i]
                    block[i, j] = either(i.eq(j), x.like(root), x.over(root))

    return make_kernel(f"Cholesky block {dtype}", buffers, target, build, is_trusted=True)


@kept
def small_cholesky_kernel(spec: SmallCholesky, target: Target) -> Kernel:
    n, dtype, buffers = spec.size, spec.matrix.dtype, bindings(spec.matrix.inputs)

    def build() -> None:
        with item_of_thread() as number:
            work = [[read(spec.matrix, buffers, number, i, j) for j in range(i + 1)] for i in range(n)]
            for k in range(n):
                pivot = work[k][k].real
                for j in range(k + 1, n):
                    factor = work[j][k].conjugate().over(pivot)
                    for row in work[j:]:
                        row[j] = row[j].minus(factor, row[k])
                work[k][k] = work[k][k].like(_root(pivot))
                for row in work[k + 1 :]:
                    row[k] = row[k].over(work[k][k].real)
            out = Matrix(buffers[0], dtype, number * (n * n), n)
            for i in range(n):
                for j in range(n):
                    out[j, i] = work[i][j] if j <= i else Number.constant(0, dtype)

    return make_kernel(f"Cholesky {dtype}, {n}x{n}: {spec.matrix.describe()}", buffers, target, build, is_trusted=True)
