"""One pass of Stockham's FFT, which joins `radix` transforms of length `done` into each longer one.

The twiddles are the n-th roots of unity, in a table. The plain form takes any radix, at run time, and sums its
terms for each output. In a compute shader a thread makes all the outputs of a butterfly of 2 or 4.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from shaderray._graph.dtypes import DType
from shaderray._kernels import elements
from shaderray._kernels.elements import Element, select_element
from shaderray._kernels.kernel import Kernel, input_buffers, make_kernel
from shaderray._kernels.operations import apply
from shaderray._kernels.plain import write_elements, write_pieces
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._kernels.reduce import fold
from shaderray._shader.ir import Value, parameter
from shaderray._shader.math.complexes import Complex
from shaderray._shader.memory import Buffer
from shaderray._shader.target import Target

LARGEST_RADIX = 61


class Pass(NamedTuple):
    """The program's axes are those that number the rows, and the one along a row."""

    program: Program
    dtype: DType
    butterfly: int  # 2 or 4, or 0 for the plain form
    is_inverse: bool
    size: Param
    length: Param
    done: Param
    radix: Param


@lru_cache(maxsize=1024)
def fft_kernel(spec: Pass, target: Target) -> Kernel:
    program, dtype, butterfly, is_inverse = spec[:4]
    size, length, done, radix = (parameter(*param) for param in spec[4:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), Buffer("twiddles")]

    def do(op: str, *args: Element) -> Element:
        return apply(op, args, dtype, dtype)

    def term(row: Value, place: Value, power: Value) -> Element:
        """Return an input, turned by a power of the root of unity of the joined length."""
        (z,) = evaluate(program, buffers, [*unravel(row, program.sizes[0]), place])
        twiddle = elements.load(buffers[-1], power * (length // (done * radix)), dtype)
        return select_element(power.eq(0), z, do("multiply", z, twiddle))

    def output(index: Value) -> Element:
        row, place, joined = index // length, index % length, done * radix
        first, step = place // joined * done + place % done, length // radix
        # The power is taken modulo `joined` in two parts, so that it cannot overflow.
        low, high = place % done, place % joined // done

        def summand(turn: Value) -> Element:
            return term(row, first + turn * step, (turn * low + turn * high % radix * done) % joined)

        return fold("add", dtype, radix, LARGEST_RADIX, summand)

    def join(item: Value) -> Callable[[], None]:
        step = length // butterfly
        row, first = item // step, item % step
        low = first % done
        terms = [term(row, first + k * step, low * k) for k in range(butterfly)]
        half = butterfly // 2
        sums = [do("add", a, b) for a, b in zip(terms, terms[half:])]
        gaps = [do("subtract", a, b) for a, b in zip(terms, terms[half:])]
        outputs = [sums[0], gaps[0]]
        if butterfly == 4:
            quarter = do("conjugate", gaps[1]) if is_inverse else gaps[1]
            assert isinstance(quarter, Complex)
            swapped = Complex(quarter.imag, quarter.real)
            turned = swapped if is_inverse else do("conjugate", swapped)
            outputs = [do(op, *pair) for op in ("add", "subtract") for pair in (sums, (gaps[0], turned))]

        def write() -> None:
            for k, z in enumerate(outputs):
                elements.store(buffers[0], row * length + (first - low) * butterfly + low + k * done, z, dtype)

        return write

    def build() -> None:
        if butterfly:
            write_pieces(target, 1, join)
        else:
            write_elements(buffers[0], dtype, size, target, output)

    return make_kernel(f"fft {dtype}: {program.describe()}", buffers, target, build)
