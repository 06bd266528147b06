"""One pass of Stockham's FFT, which joins `radix` transforms of length `done` into each longer one.

This is the plain form: it takes any radix, at run time, and sums its terms for each output. The twiddles are the
n-th roots of unity, in a table.
"""

from collections.abc import Callable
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
from shaderray._kernels.products import as_element, as_term, plus_product
from shaderray._kernels.program import Param, Program, evaluate, unravel
from shaderray._shader.ir import Value, const, parameter, select
from shaderray._shader.math.complexes import Complex
from shaderray._shader.math.floats import choose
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


class Mirror(NamedTuple):
    """The step between a transform of real numbers and the complex one of half their count, which has `length`."""

    program: Program
    is_inverse: bool
    size: Param
    length: Param
    inner: Param


def as_number(z: Element, dtype: DType) -> Complex:
    return Complex(*as_term(z, dtype))


def mirrored(ahead: Complex, behind: Complex, weight: Complex, is_inverse: bool) -> Complex:
    """Mix terms k and `length - k`. Between them they hold term k for the even samples, and for the odd ones."""
    image, weight = (behind.real, -behind.imag), Complex(weight.real, -weight.imag) if is_inverse else weight
    return Complex(*plus_product(image, (ahead.real - behind.real, ahead.imag + behind.imag), weight))


def packed_term(term: Callable[[Value], Complex], place: Value, length: Value, weight: Complex) -> Complex:
    """Return an input of the inverse transform of half the length. The two ends count only with their real parts."""
    zero, terms = const(weight.real.type, 0), (term(place), term(length - place))
    ahead, behind = (Complex(z.real, choose(place.eq(0), zero, z.imag)) for z in terms)
    return mirrored(ahead, behind, weight, is_inverse=True)


def real_ends(first: Complex) -> tuple[Complex, Complex]:
    """Return the terms at frequency 0 and at the highest, from the first of the transform of half the length."""
    zero = const(first.real.type, 0)
    return Complex(first.real + first.imag, zero), Complex(first.real - first.imag, zero)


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


@kept
def mirror_kernel(spec: Mirror, target: Target) -> Kernel:
    program, is_inverse, dtype = spec.program, spec.is_inverse, spec.program.dtype
    size, length, inner = (parameter(*param) for param in spec[2:])
    buffers = [Buffer("result", "write"), *input_buffers(program.inputs), Buffer("weights")]

    def output(index: Value) -> Element:
        along, count = index // inner, length if is_inverse else length + 1
        row, place = unravel(along // count * inner + index % inner, program.sizes[0]), along % count
        weight = as_number(elements.load(buffers[-1], place, dtype), dtype)

        def term(at: Value) -> Complex:
            return as_number(evaluate(program, buffers, [*row, at])[0], dtype)

        if is_inverse:
            return as_element(packed_term(term, place, length, weight), dtype)
        is_end = place.eq(0) | place.eq(length)
        ahead, behind = (term(select(is_end, 0, at)) for at in (place, length - place))
        first, last, other = (as_element(z, dtype) for z in (*real_ends(ahead), mirrored(ahead, behind, weight, False)))
        return select_element(is_end, select_element(place.eq(0), first, last), other)

    def build() -> None:
        write_elements(buffers[0], dtype, size, target, output)

    return make_kernel(f"fft {dtype}, mirror: {program.describe()}", buffers, target, build)
