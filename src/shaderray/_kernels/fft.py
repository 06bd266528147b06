"""One pass of Stockham's FFT, which joins `radix` transforms of length `done` into each longer one.

This is the plain form: it takes any radix, at run time, and sums its terms for each output. The twiddles are the
n-th roots of unity, in a table.
"""

from typing import NamedTuple

from shaderray._graph.dtypes import DType, real_dtype
from shaderray._graph.primitives import LARGEST_RADIX
from shaderray._kernels import elements
from shaderray._kernels.disk_cache import kept
from shaderray._kernels.elements import Element, from_words, scalar, select_element
from shaderray._kernels.fold import Fold
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.ir import Value, parameter
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target


class Pass(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row. `inner` rows lie side by side."""

    program: Program
    factor: tuple[Param, ...]  # the words of a real number that scales the result
    size: Param
    length: Param
    inner: Param
    done: Param
    radix: Param


def scaled(z: Element, factor: tuple[Param, ...], dtype: DType) -> Element:
    assert isinstance(z, Complex)
    real = real_dtype(dtype)
    number = from_words([parameter(*word) for word in factor], real)
    return Complex(*(scalar(apply("multiply", [part, number], real, real)) for part in z))


@kept
def fft_kernel(spec: Pass, target: Target) -> Kernel:
    program, dtype = spec.program, spec.program.dtype
    size, length, inner, done, radix = (parameter(*param) for param in spec[2:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), Buffer("twiddles")]

    def term(row: Value, place: Value, power: Value) -> Element:
        """Return an input, turned by a power of the root of unity of the joined length."""
        (z,) = evaluate(program, buffers, [*unravel(row, program.sizes[0]), place])
        twiddle = elements.load(buffers[-1], power * (length // (done * radix)), dtype)
        return select_element(power.eq(0), z, apply("multiply", [z, twiddle], dtype, dtype))

    def output(index: Value) -> Element:
        along, joined = index // inner, done * radix
        row, place = along // length * inner + index % inner, along % length
        first, step = place // joined * done + place % done, length // radix
        # The power is taken modulo `joined` in two parts, so that it cannot overflow.
        low, high = place % done, place % joined // done

        def summand(turn: Value) -> Element:
            return term(row, first + turn * step, (turn * low + turn * high % radix * done) % joined)

        return scaled(Fold("add", dtype).in_turn(radix, LARGEST_RADIX, summand), spec.factor, dtype)

    def build() -> None:
        write_elements(buffers[0], dtype, size, target, output)

    return make_kernel(f"fft {dtype}: {program.describe()}", buffers, target, build)
